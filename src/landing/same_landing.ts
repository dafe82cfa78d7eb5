// Whether a `land` is one that was begun, or finished, before.
import { isLaneGlob, type LaneTip } from "../audit/lanes.ts";
import { branchName, type Refs } from "../git/refs.ts";
import {
  askedLanes,
  claimedLanes,
  hasOpenPullRequest,
  type Journal,
  type SavedOptions,
} from "../records/journal.ts";
import { globPattern } from "../system/glob.ts";

export type AskedLanes = Pick<SavedOptions, "selection" | "all" | "mission" | "approved" | "approvals">;

function namesBy({ selection }: AskedLanes): (lane: string) => boolean {
  const patterns = selection.filter(isLaneGlob).map((glob) => globPattern(glob, "branch"));
  const names = new Set(selection.map(branchName));
  return (lane) => names.has(lane) || patterns.some((pattern) => pattern.test(lane));
}

/** Whether only `--all` or a glob has selected the lane. */
export function isSwept({ selection, all }: AskedLanes, lane: string): boolean {
  return (all === true || selection.some(isLaneGlob)) && !selection.some((word) => branchName(word) === lane);
}

/** Whether the command names any lane of this landing. If so, it takes the landing's target. */
export function touches(journal: Journal, asked: AskedLanes): boolean {
  if (asked.mission !== undefined) return journal.request.mission === asked.mission;
  const names = namesBy(asked);
  return (asked.all === true && journal.request.all === true) ||
    claimedLanes(journal).some(({ name }) => names(name));
}

/** The same target and lane names, each absent or at its recorded tip. `lanes` are those that the words select now. */
export function isSameLanding(
  journal: Journal,
  asked: AskedLanes,
  target: string,
  lanes: LaneTip[],
  refs: Refs,
): boolean {
  if (journal.kind !== "land" || journal.target !== target || journal.request.mission !== asked.mission) {
    return false;
  }
  if (asked.mission !== undefined) return !journal.request.approved === !asked.approved;
  const recorded = new Map(
    journal.lanes.filter(({ parentOf }) => !parentOf).map((lane) => [lane.name, lane]),
  );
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
    askedLanes(journal).every(({ name, tip }) => isAsked(name) && (refs.lane(name) ?? tip) === tip);
}

/** Whether the landing of a mission was asked for after each of the approvals that the command finds. */
export function hasSeenApprovals(
  { request }: Journal,
  { approvals = [] }: Pick<AskedLanes, "approvals">,
): boolean {
  return approvals.every((id) => request.approvals?.includes(id));
}

/** Whether the command is for this landing's pull request: it names each of its lanes, at any tip, and maybe more. */
export function isSamePullRequest(
  journal: Journal,
  asked: AskedLanes,
  target: string,
  lanes: readonly LaneTip[],
): boolean {
  const { request } = journal;
  if (!hasOpenPullRequest(journal) || journal.target !== target || request.mission !== asked.mission) {
    return false;
  }
  if (asked.mission !== undefined || (asked.all && request.all)) return true;
  const selected = new Set(lanes.map(({ name }) => name));
  const names = namesBy(asked);
  return askedLanes(journal).every(({ name }) => selected.has(name) || names(name));
}
