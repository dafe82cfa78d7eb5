// Says who holds a package: its builder while it is being built, and its reviewer during a review.
// The holder is read from the log, so every clone that has the ledger agrees on it.
import { type HoldfastError, refusal, type Remedy, sentence } from "../../system/errors.ts";
import { listed, printable } from "../../system/text.ts";
import type { EventLog, Transition } from "../files/events.ts";
import type { Mission } from "../mission.ts";

/** The package's builder after each of its events. Null while it is free. A rejection keeps the builder. */
function builderAfterEach(history: readonly Transition[]): (string | null)[] {
  let builder: string | null = null;
  return history.map(({ from, to, actor, policy }) => {
    const isTakeOver = "taken_from" in policy && to !== "in_review";
    const isStart = to === "in_progress" && (builder === null || from === "claimed");
    if (to === "planned") builder = null;
    else if (to === "claimed" || isStart || isTakeOver) builder = actor;
    return builder;
  });
}

/** Null for a package that nobody is working on, such as one that is planned or waits for a reviewer. */
export function holderOf(log: EventLog, wp: string): string | null {
  const state = log.stateOf(wp);
  if (state === "in_review") return log.lastEvent(wp)?.actor ?? null;
  const isBeingBuilt = state === "claimed" || state === "in_progress" || state === "blocked";
  return isBeingBuilt ? builderAfterEach(log.historyOf(wp)).at(-1) ?? null : null;
}

/** Everyone who has built the package or handed it in, the most recent last. None of them may review it. */
export function buildersOf(log: EventLog, wp: string): string[] {
  const history = log.historyOf(wp);
  const builders = builderAfterEach(history);
  const names = history.flatMap(({ from, to, actor }, at) =>
    [builders[at], from === "in_progress" && to === "for_review" ? actor : null].flatMap((name) => name ?? [])
  );
  return [...new Set(names.reverse())].reverse();
}

/** Refuses an actor the review of a package that it has worked on. */
export function refuseOwnWork(mission: Mission, wp: string, actor: string): void {
  if (!buildersOf(mission.log, wp).includes(actor)) return;
  const handIn = mission.command(
    ["move", wp, "--to", "for_review", "--actor", actor],
    "hands it in for review",
  );
  throw refusal(
    "own-work",
    `${listed([actor])} has worked on ${wp}, so another must review it.`,
    mission.log.stateOf(wp) === "in_progress" && holderOf(mission.log, wp) === actor
      ? handIn
      : mission.command(["next", "--any", "--actor", actor], "takes another package"),
  );
}

/** A holder whose package has moved more recently than this is most likely still at work. */
const QUIET_FOR_MS = 60 * 60 * 1000;

/**
 * Advice on taking a package from its holder. It is no command to run, because only a person can know that an agent
 * is dead. There is none for a package that has moved in the last hour, or for the review of the actor's own work.
 */
export function takeOverAdvice(mission: Mission, wp: string, actor: string): Remedy[] {
  const isReview = mission.log.stateOf(wp) === "in_review";
  if (isReview && buildersOf(mission.log, wp).includes(actor)) return [];
  if (Date.now() - (mission.log.lastEvent(wp)?.time ?? 0) / 1000 < QUIET_FOR_MS) return [];
  const review = isReview ? ["--review"] : [];
  const holder = holderOf(mission.log, wp) ?? "";
  // Every idle agent gets this advice. Without `--from`, a second agent would take the package from the first.
  const command = mission.command(["next", wp, ...review, "--take-over", "--from", holder, "--actor", actor]);
  return [sentence(`If ${holder} has stopped for good, and only then: `, command)];
}

export function heldByAnother(mission: Mission, wp: string, actor: string): HoldfastError {
  const { log } = mission;
  const [holder, state] = [holderOf(log, wp), log.stateOf(wp)];
  const review = state === "in_review" ? ["--review"] : [];
  return refusal(
    "held",
    printable(`${wp} is ${state} and held by ${holder}, not by ${actor}.`),
    mission.command(["next", ...review, "--actor", actor], "takes another package"),
    ...takeOverAdvice(mission, wp, actor),
  ).withDetails({ mission: mission.slug, package: wp, holder });
}
