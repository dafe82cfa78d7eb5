// Finds what the target lacks of the work that a lane has delivered.
import { groupBy } from "../system/collections.ts";
import { must } from "../system/errors.ts";
import {
  type Delivery,
  hasCommitsToLand,
  isRewrittenSince,
  remainderAt,
  type TracedLane,
} from "./deliveries.ts";
import type { History } from "./history.ts";
import { type Part, partsIn, partsOnTarget } from "./parts.ts";
import type { Timeline } from "./timeline.ts";

/** A change that the target lacks. */
export interface Missing extends Part {
  /** The lane has taken the part back by rewriting its commits, so what the target lacks is its removal. */
  isTakenBack?: boolean;
}

export interface Findings {
  missing: Missing[];
  /** The target has lost every part of every delivery. */
  isAllLost: boolean;
}

/** The parts of a delivery, with their fate at some commit. */
type View = (delivery: Delivery) => Part[];

interface Views {
  onTarget: View;
  /** At the lane's tip. */
  atTip: View;
  /** Where the lane's commits to land begin. */
  atFork: View;
}

export async function findMissing(
  timeline: Timeline,
  allLanes: readonly TracedLane[],
): Promise<Map<TracedLane, Findings>> {
  const { history } = timeline;
  const lanes = allLanes.filter(({ deliveries }) => deliveries.length > 0);
  for (const { deliveries } of lanes) noteRepeats(history, deliveries);
  const onTarget = viewOf(await partsOnTarget(timeline, lanes.flatMap(({ deliveries }) => deliveries)));
  for (const { deliveries } of lanes) loseLinesOfLostFiles(deliveries.flatMap(onTarget));

  // A lane that has moved since a delivery may have taken a part of it back, or have made a lost part again.
  const [tips, forks] = [new Map<Delivery, string>(), new Map<Delivery, string>()];
  for (const lane of lanes) {
    const { tip, deliveries } = lane;
    const earlier = deliveries.filter((delivery) => delivery.tip !== tip);
    const inLane = history.reachedFrom([tip]);
    const fork = hasCommitsToLand(history, lane) ? must(remainderAt(history, tip, deliveries)).fork : tip;
    for (const delivery of earlier.filter((one) => !inLane.has(one.tip) || onTarget(one).some(isLost))) {
      tips.set(delivery, tip);
      forks.set(delivery, fork);
    }
  }
  const atTip = viewOf(await partsIn(timeline, tips));
  const views = { onTarget, atTip, atFork: viewOf(await partsIn(timeline, forks)) };

  return new Map(lanes.map((lane) => {
    const lacking = lane.deliveries.flatMap((delivery) =>
      tips.has(delivery)
        ? [...stillLost(history, lane, delivery, views), ...takenBack(history, lane, delivery, views)]
        : onTarget(delivery).filter(isLost)
    );
    const settledAt = depthOfSettlingMerge(history, lane);
    const missing = lacking.filter(({ delivery, depth }) => !delivery.isOnlyByAncestry || depth < settledAt);
    const isAllLost = lane.deliveries.flatMap(onTarget).every((part) => part.isInner || isLost(part));
    return [lane, { missing, isAllLost }];
  }));
}

function noteRepeats(history: History, deliveries: readonly Delivery[]): void {
  for (const delivery of deliveries) {
    const isRepeat = ({ depth, isFoundByContent }: Delivery): boolean =>
      depth < delivery.depth && (isFoundByContent === true || history.arrival(delivery.tip) === depth);
    delivery.repeatedAt = deliveries.filter(isRepeat).map(({ depth }) => depth);
  }
}

function viewOf(parts: Part[]): View {
  const groups = groupBy(parts, ({ delivery }) => delivery);
  return (delivery) => groups.get(delivery) ?? [];
}

function isLost({ fate }: Part): boolean {
  return fate === "lost";
}

/** Deleting a file is later work on the lines in it, unless the same lane had added the file. */
function loseLinesOfLostFiles(parts: Part[]): void {
  const lostFiles = new Map(
    parts.filter((part) => part.kind === "added" && isLost(part)).map(({ path, depth }) => [path, depth]),
  );
  for (const part of parts.filter(({ hunk, lastPath, fate }) => hunk && !lastPath && fate === "kept")) {
    const depth = lostFiles.get(part.path);
    if (depth !== undefined) Object.assign(part, { fate: "lost", depth });
  }
}

/**
 * A long-lived branch is merged again and again, and each merge leaves out what does not fit, such as a version
 * number. Once the branch has gone on from a merge, the losses up to that merge are settled, for work that only
 * ancestry ties to the lane. A merge that took nothing settles nothing.
 */
function depthOfSettlingMerge(history: History, lane: TracedLane): number {
  const treeAt = (depth: number): string => history.tree(history.firstParents[depth] ?? history.target);
  const passed = hasCommitsToLand(history, lane) ? lane.deliveries : lane.deliveries.slice(0, -1);
  return passed.findLast(({ depth }) => treeAt(depth) !== treeAt(depth + 1))?.depth ?? Infinity;
}

/** The lost parts of an earlier delivery, but for those that the lane has since taken back or made again. */
function stillLost(history: History, lane: TracedLane, delivery: Delivery, views: Views): Part[] {
  const [atTip, atFork] = [sameIn(views.atTip(delivery)), sameIn(views.atFork(delivery))];
  const inLane = history.reachedFrom([lane.tip]);
  const isRewritten = isRewrittenSince(history, lane.tip, delivery);
  const addedAt = depthsOfAddedFiles(lane.deliveries.flatMap(views.onTarget));
  return views.onTarget(delivery).filter(isLost).filter((part) => {
    const [inTip, inFork] = [atTip(part)?.fate ?? "kept", atFork(part)?.fate ?? "kept"];
    const isByLaterDelivery = lane.deliveries.some(({ depth, firstDepth }) =>
      depth < delivery.depth && depth <= part.depth && part.depth <= firstDepth
    );
    // A loss that an update carried into the lane is not the lane's doing.
    const isCarriedIn = inLane.has(must(history.firstParents[part.depth]));
    const isTakenBack = isByLaterDelivery ? inTip !== "kept" : inTip === "lost" && !isCarriedIn;
    // The lane's other commits make it again or, after a rewrite, make another version of it. They answer for that.
    const isMadeAgain = inFork !== "kept" && (isRewritten ? inTip !== "lost" : inTip === "kept");
    // A later delivery has brought the file, or has renamed the one that came back, under another name.
    const newName = part.kind === "added"
      ? atTip(part)?.lastPath
      : part.kind === "deleted" && part.lastPath !== part.path
      ? part.lastPath
      : null;
    const isBackUnderNewName = (addedAt.get(newName ?? "") ?? Infinity) < part.depth;
    return !isTakenBack && !isMadeAgain && !isBackUnderNewName;
  });
}

/** The depth that last brought each added file, which the target has or is known to have lost. */
function depthsOfAddedFiles(parts: Part[]): Map<string, number> {
  const added = parts.filter((part) => part.kind === "added" && (part.lastPath !== null || isLost(part)));
  return new Map(added.map(({ path, delivery }) => [path, delivery.depth]));
}

/** The parts that the target still has, and a rewrite dropped from the lane. No merge of the lane would remove them. */
function takenBack(history: History, lane: TracedLane, delivery: Delivery, views: Views): Missing[] {
  const atTip = views.atTip(delivery);
  if (!isRewrittenSince(history, lane.tip, delivery)) return [];
  // A lane that was reset, and kept nothing of the delivery, has begun other work. It takes nothing back.
  if (atTip.every(isLost) && lane.ownership.wasReset(delivery.tip)) return [];
  const [onTarget, atFork] = [sameIn(views.onTarget(delivery)), sameIn(views.atFork(delivery))];
  const isDropped = (part: Part | undefined): boolean => !!part && (isLost(part) || isNewFileMoved(part));
  // A file that arrived under the lane's new name, and that the target renamed back, is the only copy of that work.
  const renamedByTarget = new Set(
    lane.deliveries.flatMap(views.onTarget).filter(isNewFileMoved).map(({ lastPath }) => lastPath),
  );
  return atTip.filter((part) => {
    if (isNewFileMoved(part) && renamedByTarget.has(part.path)) return false;
    const there = onTarget(part);
    const isStillThere = !there || (there.fate === "kept" && (isLost(part) || there.lastPath === part.path));
    return isDropped(part) && isDropped(atFork(part)) && isStillThere;
  }).map((part) => ({ ...part, depth: delivery.depth, isTakenBack: true }));
}

/** git's merge cannot see the rename of a file that its base lacks, and would keep the file under both names. */
function isNewFileMoved({ kind, change, path, lastPath }: Part): boolean {
  return kind === "added" && change.from === null && lastPath !== path;
}

/** Looks up the same part in another view. A view does not split a file that it left alone, whose hunks are all kept. */
function sameIn(parts: Part[]): (part: Part) => Part | undefined {
  const keyOf = ({ kind, path, hunk, isInner }: Part): string =>
    [kind, hunk?.newStart, hunk?.added.length, isInner, path].join();
  const byKey = new Map(parts.map((part) => [keyOf(part), part]));
  return (part) => byKey.get(keyOf(part));
}
