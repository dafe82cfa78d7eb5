// Finds the deliveries that history records: tips that the target has merged, has fast-forwarded to, or names in a trailer.
import { groupBy } from "../system/collections.ts";
import { must } from "../system/errors.ts";
import { short } from "../system/text.ts";
import { MOST_EARLIER_TIPS, remainderAt, type TracedLane } from "./deliveries.ts";
import type { History } from "./history.ts";
import { SQUASHED_LANE } from "./squashed.ts";
import { readLandingTrailers } from "./trailers.ts";

/** Adds them to each lane. Reads more of the history where a lane was merged before. */
export async function addRecorded(history: History, lanes: readonly TracedLane[]): Promise<void> {
  while (await history.readDownTo(lanes.flatMap((lane) => earlierLandedTips(history, lane))));
  const copies = copiesOnTarget(history);
  for (const lane of lanes) addRecordedOf(history, copies, lane);
}

/**
 * The commits of the target at which the lane stood, newest first: where it leaves the target's history, then where
 * it stood before each merge of it. It ends on the target's first parents, or at a commit that another branch made.
 */
function earlierLandedTips(history: History, { tip, ownership, hasAdoptedTip }: TracedLane): string[] {
  const tips: string[] = [];
  let oid = must(history.lineFrom(tip).at(-1));
  while (!history.isBeyondTarget(oid) && !tips.includes(oid) && tips.length < MOST_EARLIER_TIPS) {
    if (ownership.owns(oid) === false && !(oid === tip && hasAdoptedTip)) break;
    tips.push(oid);
    if (history.isFirstParent(oid)) break;
    const side = new Set(history.sideOf(oid).commits.map((commit) => commit.oid));
    oid = must(history.lineFrom(oid, (one) => side.has(one)).at(-1));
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
  const squashed = groupBy(SQUASHED_LANE.readAll(history.repo), ({ by }) => by);
  for (const { oid, message, parents } of history.targetCommits()) {
    for (const { tip, landing } of squashed.get(oid) ?? []) copies.set(tip, { oid, landing });
    const trailers = readLandingTrailers(message);
    for (const original of trailers ? [...trailers.original, ...trailers.covers] : []) {
      if (!parents.includes(original)) copies.set(original, { oid, landing: must(trailers).landing });
    }
  }
  return copies;
}

function addRecordedOf(history: History, copies: Map<string, Copy>, lane: TracedLane): void {
  const { tip, ownership, deliveries } = lane;
  const logged = [...ownership.tipsUpTo(tip), ...lane.earlierTips ?? []];
  const tips = [...new Set([...earlierLandedTips(history, lane), ...logged])];
  const merged = tips.filter((oid) => !history.isBeyondTarget(oid) && !history.isFirstParent(oid));
  const inLane = [tip, ...merged].filter((oid) => !history.isFirstParent(oid))
    .flatMap((oid) => history.sideOf(oid).commits.map((commit) => commit.oid).reverse());
  const copied = [...new Set([...inLane, ...logged])].flatMap((oid) => {
    const copy = copies.get(oid);
    return copy ? [{ oid, by: copy.landing, depth: history.arrival(copy.oid), how: "copied in as" }] : [];
  });
  const arrivals = [
    ...copied,
    ...merged.flatMap((oid) => {
      const depth = history.arrival(oid);
      // A merge of a stacked lane can bring commits whose changes an earlier squash has delivered.
      const earlier = copied.filter((copy) => copy.depth > depth).map((copy) => copy.oid);
      const isNew = !history.reachedFrom(earlier).has(oid);
      return isNew ? [{ oid, by: String(depth), depth, how: "merged in" }] : [];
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
