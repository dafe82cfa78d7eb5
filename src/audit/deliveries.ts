// The first question of an audit: which tips of a lane, the present one or earlier ones, have reached the target?
import type { Pair } from "../git/diff.ts";
import { groupBy } from "../system/collections.ts";
import { must } from "../system/errors.ts";
import { short } from "../system/text.ts";
import { findArrivals, type Found, type Sought } from "./arrival.ts";
import type { History, Span } from "./history.ts";
import type { LaneTip } from "./lanes.ts";
import type { Ownership, Range } from "./ownership.ts";
import type { Timeline } from "./timeline.ts";
import { readLandingTrailers } from "./trailers.ts";

/** How many of a lane's earlier merges are followed, and how many of its commits are looked for by content. */
const MOST_EARLIER_TIPS = 30;

/** A range of a lane that reached the target in one go. */
export interface Delivery extends Range {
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
}

/** A lane, and the deliveries of it that have been found so far. */
export interface TracedLane extends Pick<LaneTip, "tip" | "earlierTips"> {
  ownership: Ownership;
  /** The lane did not make its tip, but was moved to it by hand, or was merged at it under its own name. */
  hasAdoptedTip?: boolean;
  /** Oldest first. */
  deliveries: Delivery[];
  /** For a tip that has not arrived: a commit of the target that made most of its changes. */
  nearest?: Found["nearest"];
}

/** What is left of a lane at some tip, once its deliveries are taken off. */
export interface Remainder extends Range {
  commits: string[];
  /** The merge base with the target. */
  base: string;
  /** The newest delivery among the tip's ancestors that `base` lacks, because the target has only a copy of it. */
  copy: Delivery | undefined;
}

/** Fills in the deliveries of each lane. Reads more of the history where a lane was merged before. */
export async function findDeliveries(timeline: Timeline, lanes: readonly TracedLane[]): Promise<void> {
  const { history } = timeline;
  while (await history.readDownTo(lanes.flatMap((lane) => earlierLandedTips(history, lane))));
  const copies = copiesOnTarget(history);
  for (const lane of lanes) addRecorded(history, copies, lane);
  await addByContent(timeline, lanes);
  await dropNeedlessCopies(history, lanes);
}

/** A landing's move of the target, as a delivery that is looked for from `depth` on. */
export function deliveryOfMove(move: { before: string; after: string }, depth: number): Delivery {
  return { fork: move.before, tip: move.after, commits: [], depth, firstDepth: depth, evidence: "" };
}

export function hasCommitsToLand(history: History, { tip, deliveries }: TracedLane): boolean {
  return history.isBeyondTarget(tip) && !deliveries.some((delivery) => delivery.tip === tip);
}

/** Null where the tip shares no history with the target. */
export function remainderAt(
  history: History,
  tip: string,
  deliveries: readonly Delivery[],
): Remainder | null {
  const { commits, boundary } = spanOf(history, tip);
  const base = history.newestOf(boundary)[0];
  if (base === undefined) return null;
  const all = new Set(commits.map(({ oid }) => oid).reverse());
  const copy = deliveries.findLast((delivery) => delivery.tip !== tip && all.has(delivery.tip));
  const below = history.ancestors(copy ? [copy.tip] : []);
  const isFromCopy = copy && !history.ancestors([base]).has(must(history.firstParents[copy.depth]));
  const own = [...all].filter((oid) => !below.has(oid));
  return { fork: isFromCopy ? copy.tip : base, tip, base, copy, commits: own };
}

/** The commits that `tip` has beyond the target or, if it is merged, had beyond it then. */
function spanOf(history: History, tip: string): Span {
  return history.isBeyondTarget(tip) ? history.beyondTarget(tip) : history.mergedSide(tip);
}

/** `tip` and its first parents, as far as they are `isInside`, and then the first that is not. */
function lineFrom(history: History, tip: string, isInside: (oid: string) => boolean): string[] {
  const line = [tip];
  for (let oid: string | undefined = tip; oid && isInside(oid);) {
    oid = history.commit(oid).parents[0];
    if (oid) line.push(oid);
  }
  return line;
}

/**
 * The commits of the target at which the lane stood, newest first: where it leaves the target's history, then where
 * it stood before each merge of it. It ends on the target's first parents, or at a commit that another branch made.
 */
function earlierLandedTips(history: History, { tip, ownership, hasAdoptedTip }: TracedLane): string[] {
  const tips: string[] = [];
  let oid = must(lineFrom(history, tip, (one) => history.isBeyondTarget(one)).at(-1));
  while (!history.isBeyondTarget(oid) && !tips.includes(oid) && tips.length < MOST_EARLIER_TIPS) {
    if (ownership.owns(oid) === false && !(oid === tip && hasAdoptedTip)) break;
    tips.push(oid);
    if (history.isFirstParent(oid)) break;
    const side = new Set(history.mergedSide(oid).commits.map((commit) => commit.oid));
    oid = must(lineFrom(history, oid, (one) => side.has(one)).at(-1));
  }
  const start = history.isFirstParent(tip) ? ownership.unloggedRun(tip)?.fork : undefined;
  return start ? [...tips, start] : tips;
}

interface Copy {
  oid: string;
  landing: string;
}

/** For each commit that a landing squashed or rebased in, its oldest copy. */
function copiesOnTarget(history: History): Map<string, Copy> {
  const copies = new Map<string, Copy>();
  for (const { oid, message, parents } of history.targetCommits()) {
    const trailers = readLandingTrailers(message);
    for (const original of trailers ? [...trailers.original, ...trailers.covers] : []) {
      if (!parents.includes(original)) copies.set(original, { oid, landing: must(trailers).landing });
    }
  }
  return copies;
}

/** Adds the tips that the target has merged, has fast-forwarded to, or names in a trailer. */
function addRecorded(history: History, copies: Map<string, Copy>, lane: TracedLane): void {
  const { tip, ownership, deliveries } = lane;
  const logged = [...ownership.tipsUpTo(tip), ...lane.earlierTips ?? []];
  const tips = [...new Set([...earlierLandedTips(history, lane), ...logged])];
  const merged = tips.filter((oid) => !history.isBeyondTarget(oid) && !history.isFirstParent(oid));
  const inLane = [tip, ...merged].filter((oid) => !history.isFirstParent(oid))
    .flatMap((oid) => spanOf(history, oid).commits.map((commit) => commit.oid).reverse());
  const arrivals = [
    ...[...new Set([...inLane, ...logged])].flatMap((oid) => {
      const copy = copies.get(oid);
      return copy ? [{ oid, by: copy.landing, depth: history.arrival(copy.oid), how: "copied in as" }] : [];
    }),
    ...merged.map((oid) => {
      const depth = history.arrival(oid);
      return { oid, by: String(depth), depth, how: "merged in" };
    }),
  ];
  // Of the commits that one landing or merge brought, the newest stands for all.
  const groups = [...groupBy(arrivals, ({ by }) => by).values()].map((group) => {
    const [newest] = history.newestOf(group.map(({ oid }) => oid));
    const firstDepth = group.reduce((most, { depth }) => Math.max(most, depth), 0);
    return { ...must(group.find(({ oid }) => oid === newest)), firstDepth };
  });
  for (const { oid, depth, firstDepth, how } of groups.sort((a, b) => b.depth - a.depth)) {
    const rest = remainderAt(history, oid, deliveries);
    const by = history.firstParents[depth] ?? oid;
    const evidence = `${how} ${short(by)}`;
    const isOnlyByAncestry = !ownership.owns(oid) && !readLandingTrailers(history.commit(by).message);
    if (rest?.commits.length) deliveries.push({ ...rest, depth, firstDepth, evidence, isOnlyByAncestry });
  }

  for (const oid of tips.filter((one) => history.isFirstParent(one))) {
    const run = ownership.runEndingIn(oid) ?? (oid === tip ? ownership.unloggedRun(tip) : null);
    if (!run || deliveries.some(({ commits }) => commits.includes(oid))) continue;
    const [depth, end] = [history.arrival(oid), history.arrival(run.fork)];
    const commits = history.firstParents.slice(depth, Math.max(end, depth + 1));
    const firstDepth = depth + commits.length - 1;
    deliveries.push({ ...run, commits, depth, firstDepth, evidence: "fast-forwarded in" });
  }
  deliveries.sort((a, b) => b.depth - a.depth);
}

/**
 * Adds the tips whose changes some commit of the target holds. Each round takes a lane's oldest such tip and measures
 * the later ones from it, so a later commit that takes something back has to arrive too.
 */
async function addByContent(timeline: Timeline, lanes: readonly TracedLane[]): Promise<void> {
  const { history } = timeline;
  for (let open = lanes; open.length > 0;) {
    const ranges = open.map((lane) => rangesToSeek(history, lane));
    const sought = ranges.flat().filter(({ since, until }) => since - until > 1);
    const answers = await findArrivals(timeline, sought);
    const found = new Map(sought.map((range, at) => [range, answers[at]]));
    open = open.filter((lane, at) => {
      for (const range of must(ranges[at])) {
        const depth = found.get(range)?.depth ?? depthOfEmptyUpdate(history, range, lane);
        if (range.tip === lane.tip) lane.nearest = found.get(range)?.nearest;
        if (depth === undefined) continue;
        const { deliveries } = lane;
        const evidence = `its changes arrived by ${short(must(history.firstParents[depth]))}`;
        const holder = deliveries.find(({ commits }) => commits.includes(range.tip));
        deliveries.push({ ...range, depth, firstDepth: depth, evidence, isFoundByContent: true });
        deliveries.sort((a, b) => b.depth - a.depth);
        if (holder) Object.assign(holder, remainderAt(history, holder.tip, deliveries));
        return true;
      }
      return false;
    });
  }
}

/** The remainder at each tip within a recorded delivery, which may have been copied earlier, and at each other tip. */
function rangesToSeek(history: History, { tip, ownership, deliveries }: TracedLane): (Remainder & Sought)[] {
  const rangeAt = (oid: string, until: number): (Remainder & Sought)[] => {
    const rest = remainderAt(history, oid, deliveries);
    if (!rest) return [];
    const since = history.arrival(rest.base) + (history.isFirstParent(rest.base) ? 0 : 1);
    return [{ ...rest, since, until, notBefore: rest.copy?.depth ?? since }];
  };
  const logged = ownership.tipsUpTo(tip).slice(0, MOST_EARLIER_TIPS);
  const recorded = deliveries.filter((one) => !one.isFoundByContent && !history.isFirstParent(one.tip));
  const held = recorded.flatMap((one) =>
    logged.filter((oid) => oid !== one.tip && one.commits.includes(oid)).reverse()
      .flatMap((oid) => rangeAt(oid, one.firstDepth))
  );
  const delivered = history.beyondTarget(deliveries.map((one) => one.tip)).commits.map(({ oid }) => oid);
  const line = lineFrom(history, tip, (oid) => history.isBeyondTarget(oid)).slice(0, MOST_EARLIER_TIPS);
  const others = new Set([...line, ...logged].filter((oid) => history.isBeyondTarget(oid)));
  for (const oid of delivered) others.delete(oid);
  return [...held, ...history.parentsFirst(others).flatMap((oid) => rangeAt(oid, -1))];
}

/** A lane that has only merged the target since its last delivery has nothing new. */
function depthOfEmptyUpdate(
  history: History,
  range: Remainder & Sought,
  { deliveries }: TracedLane,
): number | undefined {
  const { fork, tip, base, until } = range;
  const last = deliveries.at(-1);
  const isSame = [base, fork].some((oid) => history.tree(oid) === history.tree(tip));
  const isEmptyMerge = until < 0 && history.commit(tip).parents.length > 1 && isSame;
  return last && isEmptyMerge ? Math.min(last.depth, history.arrival(base)) : undefined;
}

/**
 * Another tool's copy of a lane's first commits matters only if the lane goes on in the same files. Otherwise git's
 * plain merge is right, and it also brings back a copy that was reverted.
 */
async function dropNeedlessCopies(history: History, lanes: readonly TracedLane[]): Promise<void> {
  const cases = lanes.flatMap((lane) => {
    const { tip, deliveries } = lane;
    const rest = hasCommitsToLand(history, lane) ? remainderAt(history, tip, deliveries) : null;
    if (!rest?.copy?.isFoundByContent || rest.fork === rest.base) return [];
    const inLane = history.ancestors([tip]);
    const copies = deliveries.filter((one) => one.isFoundByContent && inLane.has(one.tip));
    return [{ lane, copies, pairs: [rest, ...copies].map(({ fork, tip }): Pair => [fork, tip]) }];
  });
  const diffs = await history.changes(cases.flatMap(({ pairs }) => pairs));
  for (const { lane, copies, pairs } of cases) {
    const [ofRest = [], ...ofCopies] = diffs.splice(0, pairs.length);
    const paths = new Set(ofRest.map(({ path }) => path));
    if (ofCopies.flat().some(({ path }) => paths.has(path))) continue;
    lane.deliveries = lane.deliveries.filter((delivery) => !copies.includes(delivery));
  }
}
