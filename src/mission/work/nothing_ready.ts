// The refusal of `mission next` when it has no package to give: what is awaited, and what to do meanwhile.
import { type HoldfastError, refusal, type Remedy, remedy, sentence } from "../../system/errors.ts";
import { printable } from "../../system/text.ts";
import { reasonFor } from "../files/rejections.ts";
import type { Mission } from "../mission.ts";
import { buildersOf, holderOf, takeOverAdvice } from "./holder.ts";
import { waitsFor } from "./readiness.ts";

const MOST_LINES = 12;

export interface IdleActor {
  actor: string;
  /** Whether the actor asks for a package to review, and not for one to build. */
  review: boolean;
}

/** `hasOtherWork` says that the actor would get a package by asking for the other kind of work. */
export function nothingReady(mission: Mission, asker: IdleActor, hasOtherWork: boolean): HoldfastError {
  const { log, slug } = mission;
  const awaited = mission.unfinished().map((wp) => ({
    package: wp,
    state: log.stateOf(wp),
    holder: holderOf(log, wp),
    since: log.lastEvent(wp)?.at ?? null,
    waitsFor: waitsFor(mission, wp),
  })).sort((a, b) => Number(a.waitsFor.length > 0) - Number(b.waitsFor.length > 0));
  // A pending `mission drop` may send packages back to review, so the mission does not count as finished yet.
  const finished = awaited.length === 0 && mission.packageIds().length > 0 &&
    mission.awaitingDrop().length === 0;
  const lines = [
    finished
      ? `Every package of ${slug} is approved, done or canceled.`
      : `No package of ${slug} is ready for ${asker.actor} to ${asker.review ? "review" : "build"}.`,
    ...awaited.slice(0, MOST_LINES).map(({ package: wp }) => `  ${wp} ${situation(mission, wp, asker)}`),
    ...awaited.length > MOST_LINES ? [`  and ${awaited.length - MOST_LINES} more`] : [],
  ];
  const remedies = finished ? closingRemedies(mission) : remediesMeanwhile(mission, asker, hasOtherWork);
  return refusal("nothing-ready", lines.map(printable).join("\n"), ...remedies)
    .withDetails({ mission: slug, finished, awaited });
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

function closingRemedies(mission: Mission): Remedy[] {
  const done = remedy("There is nothing left to build or review.");
  return mission.isOpen() ? [done, mission.command(["board"], "shows how the mission lands")] : [done];
}

function remediesMeanwhile(mission: Mission, { actor, review }: IdleActor, hasOtherWork: boolean): Remedy[] {
  const { log } = mission;
  const left = mission.unfinished();
  const needsPlan = mission.packageIds().length === 0 ||
    left.some((wp) => log.stateOf(wp) === "planned" && !(mission.laneOf(wp) && mission.packages.has(wp)));
  const blocked = left.filter((wp) => log.stateOf(wp) === "blocked");
  const held = left.filter((wp) => !blocked.includes(wp) && (holderOf(log, wp) ?? actor) !== actor);
  const otherWork = mission.command(
    ["next", ...review ? [] : ["--review"], "--actor", actor],
    `takes a package to ${review ? "build" : "review"}`,
  );
  const unblock = (wp: string): Remedy =>
    sentence(`Once ${wp} can go on: `, mission.command(["start", wp, "--take-over", "--actor", actor]));
  return [
    ...mission.dropRemedies(mission.awaitingDrop()),
    ...hasOtherWork ? [otherWork] : [],
    ...needsPlan ? [mission.command(["plan"], "gives every package its lane")] : [],
    remedy("Wait until one of these packages has moved, then run the same command again."),
    ...blocked.slice(0, MOST_LINES).map(unblock),
    ...held.slice(0, MOST_LINES).flatMap((wp) => takeOverAdvice(mission, wp, actor)),
  ];
}
