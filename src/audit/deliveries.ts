// A delivery is a range of a lane that reached the target in one go. This file says what one is, and what is left of a
// lane once its deliveries are taken off.
import { must } from "../system/errors.ts";
import type { Found } from "./arrival.ts";
import type { History } from "./history.ts";
import type { LaneTip } from "./lanes.ts";
import type { Ownership, Range } from "./ownership.ts";

/** How many of a lane's earlier merges are followed, and how many of its commits are looked for by content. */
export const MOST_EARLIER_TIPS = 30;

/** A range that may begin at two commits, of which neither has the other. Its real fork is then their merge. */
export interface ForkedRange extends Range {
  otherFork?: string;
}

export interface Delivery extends ForkedRange {
  /** The commits of the range. */
  commits: string[];
  /** The depths of the target's last and first commit that brought it. They differ for a rebase or a fast-forward. */
  depth: number;
  firstDepth: number;
  /** How it is known to have arrived, in words. */
  evidence: string;
  /** Neither the target's history nor a trailer names it. */
  isFoundByContent?: boolean;
  /** Another tool merged it, and only the lane's ancestry says that it is the lane's own work. */
  isOnlyByAncestry?: boolean;
  /** The depths at which a later delivery may have brought these commits a second time, as git knows of no copy. */
  repeatedAt?: number[];
}

/** A lane, and the deliveries of it that have been found so far. */
export interface TracedLane extends LaneTip {
  ownership: Ownership;
  /** The lane did not make its tip, but was moved to it by hand, or was landed at it under its own name. */
  hasAdoptedTip?: boolean;
  /** Oldest first. */
  deliveries: Delivery[];
  /** For a tip that has not arrived: a commit of the target that made most of its changes. */
  nearest?: Found["nearest"];
}

/** What is left of a lane at some tip, once its deliveries are taken off. */
export interface Remainder extends ForkedRange {
  commits: string[];
  /** The merge base with the target. */
  base: string;
  /** The newest delivery among the tip's ancestors that `base` lacks, because the target has only a copy of it. */
  copy: Delivery | undefined;
}

export function hasCommitsToLand(history: History, { tip, deliveries }: TracedLane): boolean {
  return history.isBeyondTarget(tip) && !deliveries.some((delivery) => delivery.tip === tip);
}

/** Whether `tip` descends neither from the delivery, nor from the target's commit that brought it. */
export function isRewrittenSince(history: History, tip: string, delivery: Delivery): boolean {
  const inLane = history.reachedFrom([tip]);
  return !inLane.has(delivery.tip) && !inLane.has(must(history.firstParents[delivery.depth]));
}

/** Null where the tip shares no history with the target. */
export function remainderAt(
  history: History,
  tip: string,
  deliveries: readonly Delivery[],
): Remainder | null {
  const { commits, boundary } = history.sideOf(tip);
  const [base, otherBase] = history.newestOf(boundary);
  if (base === undefined) return null;
  const all = new Set(commits.map(({ oid }) => oid).reverse());
  const copy = deliveries.findLast((delivery) => delivery.tip !== tip && all.has(delivery.tip));
  const below = history.reachedFrom(copy ? [copy.tip] : []);
  const isFromCopy = copy && !history.reachedFrom([base]).has(must(history.firstParents[copy.depth]));
  const forks = isFromCopy
    ? { fork: copy.tip, otherFork: below.has(base) ? undefined : base }
    : { fork: base, otherFork: otherBase };
  return { ...forks, tip, base, copy, commits: [...all].filter((oid) => !below.has(oid)) };
}
