// The second question of an audit: what does the target lack of the work that a lane has delivered?
import { must } from "../system/errors.ts";
import { type Delivery, hasCommitsToLand, remainderAt, type TracedLane } from "./deliveries.ts";
import type { Fate } from "./fate.ts";
import type { History } from "./history.ts";
import { fatesIn, fatesOnTarget, type Part } from "./parts.ts";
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

type PartsOf = Map<Delivery, Part[]>;

/** The parts of a delivery on the target, in the lane's tip, and where the lane's commits to land begin. */
interface Views {
  onTarget: Part[];
  atTip: Part[];
  atFork: Part[];
}

export async function findMissing(timeline: Timeline, lanes: readonly TracedLane[]): Promise<Findings[]> {
  const { history } = timeline;
  const byDelivery = (deliveries: Delivery[], parts: Part[][]): PartsOf =>
    new Map(deliveries.map((delivery, at) => [delivery, must(parts[at])]));
  const all = lanes.flatMap(({ deliveries }) => deliveries);
  const onTarget = byDelivery(all, await fatesOnTarget(timeline, all));
  const partsOf = ({ deliveries }: TracedLane): Part[] =>
    deliveries.flatMap((one) => must(onTarget.get(one)));
  for (const lane of lanes) loseLinesOfLostFiles(partsOf(lane));

  // A lane that has moved since a delivery may have taken a part of it back, or have made a lost part again.
  const earlier = lanes.flatMap((lane) => {
    const { tip, deliveries } = lane;
    const others = deliveries.filter((delivery) => delivery.tip !== tip);
    const inLane = history.ancestors(others.length > 0 ? [tip] : []);
    const fork = hasCommitsToLand(history, lane) ? must(remainderAt(history, tip, deliveries)).fork : tip;
    return others.filter((delivery) => !inLane.has(delivery.tip) || onTarget.get(delivery)?.some(isLost))
      .map((delivery) => ({ delivery, tip, fork }));
  });
  const partsAt = async (end: "tip" | "fork"): Promise<PartsOf> =>
    byDelivery(
      earlier.map(({ delivery }) => delivery),
      await fatesIn(timeline, earlier.map((one) => ({ delivery: one.delivery, commit: one[end] }))),
    );
  const [atTip, atFork] = [await partsAt("tip"), await partsAt("fork")];

  return lanes.map((lane) => {
    const missing = lane.deliveries.flatMap((delivery) => {
      const [there = [], tip, fork] = [onTarget, atTip, atFork].map((parts) => parts.get(delivery));
      return tip && fork
        ? missingOf(history, lane, delivery, { onTarget: there, atTip: tip, atFork: fork })
        : there.filter(isLost);
    });
    const settledAt = depthOfSettlingMerge(history, lane);
    return {
      missing: missing.filter(({ delivery, depth }) => !delivery.isOnlyByAncestry || depth < settledAt),
      isAllLost: partsOf(lane).every((part) => part.isInner || isLost(part)),
    };
  });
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

/** What the target lacks of an earlier delivery, given what the lane has done with its parts since. */
function missingOf(history: History, lane: TracedLane, delivery: Delivery, views: Views): Missing[] {
  const [onTarget, atTip, atFork] = [fateIn(views.onTarget), fateIn(views.atTip), fateIn(views.atFork)];
  const inLane = history.ancestors([lane.tip]);
  const hasMerged = (depth: number): boolean => inLane.has(must(history.firstParents[depth]));
  const isRewritten = !inLane.has(delivery.tip) && !hasMerged(delivery.depth);

  const isTakenBackByLane = (part: Part): boolean => {
    const isByLaterDelivery = lane.deliveries.some(({ depth, firstDepth }) =>
      depth < delivery.depth && depth <= part.depth && part.depth <= firstDepth
    );
    // A loss that an update carried into the lane is not the lane's doing.
    return isByLaterDelivery ? atTip(part) !== "kept" : atTip(part) === "lost" && !hasMerged(part.depth);
  };
  const willLandAgain = (part: Part): boolean =>
    isRewritten
      ? atFork(part) === "lost" && atTip(part) !== "lost"
      : atFork(part) !== "kept" && atTip(part) === "kept";
  const lost = views.onTarget.filter((part) =>
    isLost(part) && !isTakenBackByLane(part) && !willLandAgain(part)
  );

  // A lane that was reset, and kept nothing of the delivery, has begun other work. It takes nothing back.
  if (!isRewritten || (views.atTip.every(isLost) && lane.ownership.wasReset(delivery.tip))) return lost;
  // No commit of the lane takes these back, so no merge of it would.
  const takenBack = views.atTip.filter((part) =>
    isLost(part) && atFork(part) === "lost" && onTarget(part) === "kept"
  );
  return [...lost, ...takenBack.map((part) => ({ ...part, depth: delivery.depth, isTakenBack: true }))];
}

/** Looks up the fate that the same part has in another view. A view does not split a file that it left alone. */
function fateIn(parts: Part[]): (part: Part) => Fate {
  const keyOf = ({ kind, path, hunk, isInner }: Part): string =>
    [kind, hunk?.newStart, hunk?.added.length, isInner, path].join();
  const fates = new Map(parts.map((part) => [keyOf(part), part.fate]));
  return (part) => fates.get(keyOf(part)) ?? "kept";
}
