// Finds the deliveries that only content shows: tips that another tool squashed, rebased or cherry-picked in.
import type { Pair } from "../git/diff.ts";
import { mergeTrees } from "../git/merge.ts";
import { must } from "../system/errors.ts";
import { findArrivals, type Found, type SearchedRange } from "./arrival.ts";
import {
  type Delivery,
  type ForkedRange,
  hasCommitsToLand,
  isRewrittenSince,
  MOST_EARLIER_TIPS,
  type Remainder,
  remainderAt,
  type TracedLane,
} from "./deliveries.ts";
import type { History } from "./history.ts";
import type { Timeline } from "./timeline.ts";

/** Adds them to each lane's recorded deliveries. */
export async function addCopies(timeline: Timeline, lanes: readonly TracedLane[]): Promise<void> {
  await addByContent(timeline, lanes);
  await joinForks(timeline.history, lanes.flatMap(({ deliveries }) => deliveries));
  await dropNeedlessCopies(timeline, lanes);
}

/** Measures each range that has two forks from their merge. What an update brought is then not the lane's change. */
async function joinForks(history: History, ranges: readonly ForkedRange[]): Promise<void> {
  const forked = ranges.filter(({ otherFork }) => otherFork !== undefined);
  const merges = await history.mergesOf(forked.map(({ fork, otherFork }) => [must(otherFork), fork]));
  forked.forEach((range, at) => Object.assign(range, { fork: must(merges[at]), otherFork: undefined }));
}

/**
 * Adds the tips whose changes some commit of the target holds. Each round takes a lane's oldest such tip and measures
 * the later ones from it, so a later commit that takes something back has to arrive too. No tip is found twice, so
 * the rounds end.
 */
async function addByContent(timeline: Timeline, lanes: readonly TracedLane[]): Promise<void> {
  const { history } = timeline;
  for (let open = lanes; open.length > 0;) {
    const ranges = open.map((lane) => rangesToSeek(history, lane));
    await joinForks(history, ranges.flat());
    const searched = ranges.flat().filter(({ since, until }) => since - until > 1);
    const answers = await findArrivals(timeline, searched);
    const found = new Map(searched.map((range, at) => [range, answers[at]]));
    await acceptNearCopies(history, open, ranges, found);
    open = open.filter((lane, at) => addOldestFound(history, lane, must(ranges[at]), found));
  }
}

/**
 * Counts a commit that made most of an earlier tip's changes as its copy, where the lane has taken some of them back
 * since. git's plain merge would be clean, and would leave those on the target.
 */
async function acceptNearCopies(
  history: History,
  lanes: readonly TracedLane[],
  ranges: SearchedRange[][],
  found: Map<SearchedRange, Found | undefined>,
): Promise<void> {
  const near = lanes.flatMap(({ tip }, at) =>
    must(ranges[at]).flatMap((range) => {
      const answer = found.get(range);
      const isEarlier = answer?.nearest && range.until < 0 && history.lineFrom(tip).indexOf(range.tip) > 0;
      return isEarlier && answer.depth === undefined ? [{ range, answer, theirs: history.tree(tip) }] : [];
    })
  );
  const plain = await mergeTrees(
    history.repo,
    near.map(({ range, theirs }) => ({
      base: history.tree(range.fork),
      ours: history.tree(history.target),
      theirs,
    })),
  );
  const clean = near.flatMap((one, at) => plain[at]?.isClean ? [{ ...one, ours: plain[at].tree }] : []);
  const laterChanges = await mergeTrees(
    history.repo,
    clean.map(({ range, ours, theirs }) => ({ base: history.tree(range.tip), ours, theirs })),
  );
  clean.forEach(({ answer, ours }, at) => {
    const { isClean, tree } = must(laterChanges[at]);
    if (!isClean || tree !== ours) answer.depth = answer.nearest?.depth;
  });
}

/** Makes a delivery of the first range that has arrived. False where none has. */
function addOldestFound(
  history: History,
  lane: TracedLane,
  ranges: (Remainder & SearchedRange)[],
  found: Map<SearchedRange, Found | undefined>,
): boolean {
  const { deliveries } = lane;
  for (const range of ranges) {
    const { depth: heldAt, nearest } = found.get(range) ?? {};
    if (range.tip === lane.tip) lane.nearest = nearest;
    const arrival = heldAt === undefined ? arrivalOfNothingNew(history, range, lane) : { depth: heldAt };
    if (!arrival) continue;
    const evidence = `its changes arrived by ${history.nameAt(arrival.depth)}`;
    const holders = deliveries.filter(({ commits }) => commits.includes(range.tip));
    deliveries.push({ ...range, ...arrival, firstDepth: arrival.depth, evidence, isFoundByContent: true });
    deliveries.sort((a, b) => b.depth - a.depth);
    for (const holder of holders) Object.assign(holder, remainderAt(history, holder.tip, deliveries));
    return true;
  }
  return false;
}

/** The remainder at each tip within a recorded delivery, which may have been copied earlier, and at each other tip. */
function rangesToSeek(
  history: History,
  { tip, ownership, deliveries }: TracedLane,
): (Remainder & SearchedRange)[] {
  const rangeAt = (oid: string, until: number): (Remainder & SearchedRange)[] => {
    const rest = remainderAt(history, oid, deliveries);
    if (!rest) return [];
    const since = history.arrival(rest.base) + (history.isFirstParent(rest.base) ? 0 : 1);
    const renamesSince = Math.max(since, history.forkDepth(rest.base));
    return [{ ...rest, since, renamesSince, until, notBefore: rest.copy?.depth ?? since }];
  };
  const logged = ownership.tipsUpTo(tip).slice(0, MOST_EARLIER_TIPS);
  const recorded = deliveries.filter((one) => !one.isFoundByContent && !history.isFirstParent(one.tip));
  const held = recorded.flatMap((one) =>
    logged.filter((oid) => oid !== one.tip && one.commits.includes(oid)).reverse()
      .flatMap((oid) => rangeAt(oid, one.firstDepth))
  );
  const delivered = history.beyondTarget(deliveries.map((one) => one.tip)).commits.map(({ oid }) => oid);
  // An earlier tip may have taken back work of the lanes below it. So their commits are looked for too, and first.
  const forks = new Set(logged.flatMap((oid) => ownership.runEndingIn(oid)?.fork ?? []));
  const lines = [tip, ...forks].flatMap((oid) => history.lineFrom(oid).slice(0, MOST_EARLIER_TIPS));
  const others = new Set([...lines, ...logged].filter((oid) => history.isBeyondTarget(oid)));
  for (const oid of delivered) others.delete(oid);
  return [...held, ...history.parentsFirst(others).flatMap((oid) => rangeAt(oid, -1))]
    .filter((range) => !deliveries.some((one) => one.isFoundByContent && one.tip === range.tip));
}

/**
 * A tip arrives with the last delivery if the lane has only merged the target since, or reworded its commits. So does
 * a tip with the same files as one that another tool copied, since that copy may have been made of either. That does
 * not hold for a tip that takes back another lane's commits, which may yet land.
 */
function arrivalOfNothingNew(
  history: History,
  { fork, tip, base, until, commits }: Remainder & SearchedRange,
  { deliveries, ownership }: TracedLane,
): { fork: string; depth: number } | undefined {
  const last = deliveries.at(-1);
  if (!last || until >= 0) return undefined;
  const isSame = (oid: string): boolean => history.tree(oid) === history.tree(tip);
  if (commits.every((oid) => history.commit(oid).parents.length > 1) && isSame(fork)) {
    return { fork, depth: Math.min(last.depth, history.arrival(base)) };
  }
  if (!isSame(last.tip)) return undefined;
  if (!history.newestOf(commits.filter((oid) => ownership.owns(oid) === false)).every(isSame)) {
    return undefined;
  }
  // A tip that was made on top of the copy, and changes what it was made on, is new work with old files.
  const isOnCopy = history.reachedFrom([tip]).has(must(history.firstParents[last.depth])) && !isSame(fork);
  return !isOnCopy && (last.isFoundByContent || isRewrittenSince(history, tip, last))
    ? { fork: last.tip, depth: last.depth }
    : undefined;
}

/**
 * Forgets another tool's copies of a lane's first commits where git's plain merge is right. It is right if the lane
 * has not merged the copy, and neither side went on in its files. It would bring back a copy that was reverted.
 */
async function dropNeedlessCopies(timeline: Timeline, lanes: readonly TracedLane[]): Promise<void> {
  const { history } = timeline;
  const cases = lanes.flatMap((lane) => {
    const { tip, deliveries } = lane;
    const rest = hasCommitsToLand(history, lane) ? remainderAt(history, tip, deliveries) : null;
    if (!rest?.copy?.isFoundByContent || rest.fork === rest.base) return [];
    const inLane = history.reachedFrom([tip]);
    const copies = deliveries.filter(({ isFoundByContent, tip, depth }) =>
      isFoundByContent && inLane.has(tip) && !inLane.has(must(history.firstParents[depth]))
    );
    return [{ lane, copies, pairs: [rest, ...copies].map(({ fork, tip }): Pair => [fork, tip]) }];
  });
  const isIntact = (path: string, { depth }: Delivery): boolean => timeline.follow(path, depth).length === 0;
  const diffs = await history.changes(cases.flatMap(({ pairs }) => pairs));
  for (const { lane, copies, pairs } of cases) {
    const [ofRest = [], ...ofCopies] = diffs.splice(0, pairs.length);
    const paths = new Set(ofRest.map(({ path }) => path));
    const isNeedless = copies.every((copy, at) =>
      must(ofCopies[at]).every(({ path }) => !paths.has(path) && isIntact(path, copy))
    );
    if (isNeedless) lane.deliveries = lane.deliveries.filter((delivery) => !copies.includes(delivery));
  }
}
