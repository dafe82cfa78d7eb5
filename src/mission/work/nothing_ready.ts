// The refusal of `mission next` when it has no package to give: what is awaited, and what to do meanwhile.
import { type HoldfastError, refusal, type Remedy, remedy, sentence } from "../../system/errors.ts";
import { printable } from "../../system/text.ts";
import { reasonFor } from "../files/rejections.ts";
import { closingStep } from "../landing/accept.ts";
import type { Mission } from "../mission.ts";
import { buildersOf, holderOf, takeOverAdvice } from "./holder.ts";
import { waitsFor } from "./readiness.ts";

const MOST_LINES = 12;

export interface IdleActor {
  actor: string;
  /** The kinds of work that the actor asks for, the preferred one first. */
  kinds: readonly WorkKind[];
}

export type WorkKind = "review" | "build";

/** Whether nothing is left to build or review. A `mission drop` that is due may send packages back to review. */
export function isFinished(mission: Mission): boolean {
  return mission.unfinished().length === 0 && mission.packageIds().length > 0 &&
    mission.awaitingDrop().length === 0;
}

/** Whether waiting is in vain: the mission is finished, or nothing will move before a `mission drop`. */
export function isAtRest(mission: Mission): boolean {
  const isStuck = (wp: string): boolean => waitsFor(mission, wp).length > 0;
  return isFinished(mission) || (mission.awaitingDrop().length > 0 && mission.unfinished().every(isStuck));
}

/** `otherWork` is a kind of work that the actor did not ask for, and would get. */
export function nothingReady(mission: Mission, asker: IdleActor, otherWork?: WorkKind): HoldfastError {
  const { log, slug } = mission;
  const awaited = mission.unfinished().map((wp) => ({
    package: wp,
    state: log.stateOf(wp),
    holder: holderOf(log, wp),
    since: log.lastEvent(wp)?.at ?? null,
    waitsFor: waitsFor(mission, wp),
  })).sort((a, b) => Number(a.waitsFor.length > 0) - Number(b.waitsFor.length > 0));
  const finished = isFinished(mission);
  const next = finished ? closingStep(mission, asker.actor) : null;
  const lines = [
    finished
      ? `Every package of ${slug} is approved, done or canceled.`
      : `No package of ${slug} is ready for ${asker.actor} to ${asker.kinds.join(" or ")}.`,
    ...awaited.slice(0, MOST_LINES).map(({ package: wp }) => `  ${wp} ${situation(mission, wp, asker)}`),
    ...awaited.length > MOST_LINES ? [`  and ${awaited.length - MOST_LINES} more`] : [],
  ];
  const remedies = finished
    ? [next ?? remedy("There is nothing left to do.")]
    : remediesMeanwhile(mission, asker.actor, otherWork);
  return refusal("nothing-ready", lines.map(printable).join("\n"), ...remedies)
    .withDetails({ mission: slug, finished, next: next && mission.context.spell(next), awaited });
}

function situation(mission: Mission, wp: string, { actor }: IdleActor): string {
  const { log } = mission;
  const [state, holder, others] = [log.stateOf(wp), holderOf(log, wp), waitsFor(mission, wp)];
  if (others.length > 0) return `waits for ${log.withStates(others)}`;
  if (state === "blocked") return `is blocked: ${reasonFor(log, wp) ?? "no reason was given"}`;
  if (holder !== null) return `is ${state}, held by ${holder} (last move ${log.lastEvent(wp)?.at})`;
  if (state === "for_review") {
    return `waits for a reviewer${buildersOf(log, wp).includes(actor) ? ` other than ${actor}` : ""}`;
  }
  return mission.laneOf(wp) && mission.packages.has(wp) ? "waits for a builder" : "waits for a new plan";
}

function remediesMeanwhile(mission: Mission, actor: string, otherWork?: WorkKind): Remedy[] {
  const { log } = mission;
  const left = mission.unfinished();
  const needsPlan = mission.packageIds().length === 0 ||
    left.some((wp) => log.stateOf(wp) === "planned" && !(mission.laneOf(wp) && mission.packages.has(wp)));
  const blocked = left.filter((wp) => log.stateOf(wp) === "blocked");
  const held = left.filter((wp) => (holderOf(log, wp) ?? actor) !== actor);
  const takeOther = mission.command(
    ["next", ...otherWork === "review" ? ["--review"] : [], "--actor", actor],
    `takes a package to ${otherWork}`,
  );
  // The move gives the package back to its holder.
  const unblock = (wp: string): Remedy => {
    const words = held.includes(wp) ? ["move", wp, "--to", "in_progress"] : ["start", wp];
    return sentence(`Once ${wp} can go on: `, mission.command([...words, "--actor", actor]));
  };
  return [
    ...mission.dropRemedies(mission.awaitingDrop()),
    ...otherWork ? [takeOther] : [],
    ...needsPlan ? [mission.command(["plan"], "gives every package its lane")] : [],
    remedy("Run the same command again, with --timeout SECONDS to wait for a package."),
    ...blocked.slice(0, MOST_LINES).map(unblock),
    ...held.slice(0, MOST_LINES).flatMap((wp) => takeOverAdvice(mission, wp, actor)),
  ];
}
