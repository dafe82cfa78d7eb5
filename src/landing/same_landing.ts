// Whether a `land` is one that was begun, or finished, before.
import { isLaneGlob, type LaneTip } from "../audit/lanes.ts";
import { branchName, type Refs } from "../git/refs.ts";
import { claimedLanes, hasOpenRequest, type Journal, type Request } from "../records/journal.ts";
import { abortRemedy, resumeRemedy } from "../records/result.ts";
import { landForReview } from "../routes/pull_request/stops.ts";
import { groupBy } from "../system/collections.ts";
import { holdfast, type HoldfastError, must, refusal } from "../system/errors.ts";
import { globPattern } from "../system/glob.ts";
import { listed } from "../system/text.ts";

export type Asked = Pick<Request, "selection" | "all" | "mission" | "approved">;

function namesBy({ selection }: Asked): (lane: string) => boolean {
  const patterns = selection.filter(isLaneGlob).map((glob) => globPattern(glob, "branch"));
  const names = new Set(selection.map(branchName));
  return (lane) => names.has(lane) || patterns.some((pattern) => pattern.test(lane));
}

/** Whether the command names any lane of this landing. If so, it takes the landing's target. */
export function touches(journal: Journal, asked: Asked): boolean {
  if (asked.mission !== undefined) return journal.request.mission === asked.mission;
  const names = namesBy(asked);
  return (asked.all === true && journal.request.all === true) ||
    claimedLanes(journal).some(({ name }) => names(name));
}

/** The same target and lane names, each absent or at its recorded tip. `lanes` are those that the words select now. */
export function isSameLanding(
  journal: Journal,
  asked: Asked,
  target: string,
  lanes: LaneTip[],
  refs: Refs,
): boolean {
  if (journal.kind !== "land" || journal.target !== target || journal.request.mission !== asked.mission) {
    return false;
  }
  if (asked.mission !== undefined) return !journal.request.approved === !asked.approved;
  const recorded = new Map(journal.lanes.map((lane) => [lane.name, lane]));
  const selected = new Set(lanes.map(({ name }) => name));
  const names = namesBy(asked);
  const isAsked = (name: string): boolean =>
    selected.has(name) || names(name) || (!!asked.all && !!journal.request.all);
  const isUnmoved = ({ name, tip, hasBranch }: LaneTip): boolean => {
    const lane = recorded.get(name);
    // Once an open landing has deleted a branch, its name finds the remote's branch, which may be older.
    return lane?.tip === tip ||
      (journal.ending === null && !!lane && (lane.isLeftOut || (lane.hasBranch && !hasBranch)));
  };
  return lanes.every(isUnmoved) &&
    asked.selection.every((word) =>
      isLaneGlob(word) || selected.has(word) || recorded.has(branchName(word))
    ) &&
    claimedLanes(journal).every(({ name, tip }) => isAsked(name) && (refs.lane(name) ?? tip) === tip);
}

/** Whether the command is for this landing's pull request: it names each of its lanes, at any tip, and maybe more. */
export function isSameRequest(
  journal: Journal,
  asked: Asked,
  target: string,
  lanes: readonly LaneTip[],
): boolean {
  const { request } = journal;
  if (!hasOpenRequest(journal) || journal.target !== target || request.mission !== asked.mission) {
    return false;
  }
  if (asked.mission !== undefined || (asked.all && request.all)) return true;
  const selected = new Set(lanes.map(({ name }) => name));
  const names = namesBy(asked);
  return claimedLanes(journal).every(({ name }) => selected.has(name) || names(name));
}

/** Whether the command asks for a pull request where the open landing has none, or the other way round. */
export function takesOtherWay({ request }: Journal, { pr, push }: Request): boolean {
  return request.pr ? push !== undefined : pr === true;
}

/** Refuses lanes that another open landing holds. */
export function refuseHeldLanes(open: readonly Journal[], lanes: readonly { name: string }[]): void {
  const wanted = new Set(lanes.map(({ name }) => name));
  for (const journal of open) {
    const held = claimedLanes(journal).map(({ name }) => name).filter((name) => wanted.has(name));
    if (held.length > 0) throw heldBy(journal, held);
  }
}

function heldBy(journal: Journal, held: string[]): HoldfastError {
  const { id, target, phase } = journal;
  return refusal(
    "landing-open",
    `The open landing ${id} on ${target} (phase: ${phase}) holds ${listed(held)}.`,
    ...hasOpenRequest(journal) ? [holdfast(landForReview(journal), "update its pull request")] : [],
    resumeRemedy(id, "finish that landing first"),
    abortRemedy(id),
  ).withDetails({ id });
}

/** The lanes that finished landings on `target` have landed, each at its latest tip. `landings` are newest first. */
export function landedLanes(landings: Journal[], target: string): Map<string, LaneTip> {
  const finished = landings.filter((journal) => journal.ending === "landed" && journal.target === target);
  return new Map(
    [...groupBy(finished.flatMap(claimedLanes), ({ name }) => name)].map(([name, [latest, ...earlier]]) => {
      // If an earlier landing removed a lane of this name, that was another lane.
      const end = earlier.findIndex(({ kept }) => !kept);
      const earlierTips = earlier.slice(0, end < 0 ? undefined : end).map(({ tip }) => tip);
      return [name, { name, tip: must(latest).tip, hasBranch: false, earlierTips }];
    }),
  );
}
