// The words and remedies for a lane that builds on commits which their lane has given up.
import { holdfast, type HoldfastError, laneArgs, refusal, type Remedy, sentence } from "../system/errors.ts";
import { listed } from "../system/text.ts";
import type { Child } from "./children.ts";
import type { Below } from "./graph.ts";

/** The lowest lane of `below` that was rewritten or dropped. */
export function staleIn(below: readonly Below[]): Below | undefined {
  return below.findLast(({ state, commits }) =>
    commits.length > 0 && (state === "rewritten" || state === "dropped")
  );
}

export function staleWords({ name, state, droppedBy, commits, log }: Below): string {
  const hadThem = log.length === 0 || log.some(({ oid }) => oid === commits.at(-1));
  if (state === "rewritten" && !hadThem) {
    return `is stacked on ${name}, and one of the two was rebased without the other`;
  }
  const fate = state === "rewritten"
    ? "has been amended, rebased or reset since"
    : droppedBy
    ? "was dropped"
    : "was deleted, and has not landed";
  return `is stacked on ${name}, which ${fate}`;
}

export function childWords({ name, parent, above }: Child): string {
  const others = above.length > 0 ? ` Nor can ${listed(above)}, further up the stack.` : "";
  return `${name} has commits of ${parent}, and cannot land until it leaves them out or adopts them.${others}`;
}

/** The two ways on for a lane whose own parent was dropped. `then` are the lanes above it, to update afterwards. */
export function waysAfterDrop(lane: string, parent: string, then: string[] = []): [Remedy, Remedy] {
  const update = (name: string, ...flags: string[]): string[] => laneArgs(["update"], [name], ...flags);
  return [
    holdfast(
      update(lane, "--without-parent"),
      `replays ${lane}'s own commits, without those of ${parent}`,
      ...then.map((name) => update(name)),
    ),
    sentence(`Or, if ${lane} is to keep that work as its own: `, holdfast(update(lane, "--adopt"))),
  ];
}

/** `below` must have a stale lane. The remedy updates each lane from that one's child up to `lane`. */
export function staleError(
  lane: string,
  below: readonly Below[],
  stale: Below,
  outcome: string,
): HoldfastError {
  const between = below.slice(0, below.indexOf(stale)).filter(({ tip }) => tip !== null).map(({ name }) =>
    name
  );
  const [child = lane, ...then] = [...between.reverse(), lane];
  const update = (name: string): string[] => laneArgs(["update"], [name]);
  const ways = stale.state === "dropped" ? waysAfterDrop(child, stale.name, then) : [
    holdfast(
      update(child),
      `replays the commits above ${stale.name} on its present work`,
      ...then.map(update),
    ),
  ];
  return refusal(
    stale.state === "dropped" ? "parent-dropped" : "parent-rewritten",
    `${lane} ${staleWords(stale)}. ${outcome}`,
    ...ways,
  ).withDetails({ parent: stale.name });
}
