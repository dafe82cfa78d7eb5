// Applies the rule to the histories of lanes.
import { History } from "../audit/history.ts";
import { groupBy } from "../system/collections.ts";
import { must } from "../system/errors.ts";
import type { RuleJudge } from "./by_rule.ts";
import { type LaneToJudge, resetsAsMerges, type Trace, traceOf } from "./lane_merges.ts";
import type { Loss } from "./loss.ts";
import { findMarkers, type LeftMarkers, mayHaveMarkers } from "./markers.ts";
import { isRead, remerge } from "./remerge.ts";
import { findLosses, type LaterHistory } from "./rule.ts";

/** For more commits, reading the lanes' tips first is quicker than searching each commit for markers. */
const FEW_COMMITS = 10;

export interface MergeMistakes {
  losses: Loss[];
  markers: LeftMarkers[];
}

export interface MistakeOptions {
  /** The tree that is to land. Default: that of each lane's tip. */
  candidate?: string;
  /** Without it, every path is judged by its hunks. */
  judge?: RuleJudge;
}

/**
 * By name, the lanes that have taken something back or left markers. `audited` is the history that `auditLanes` gave
 * for these lanes. Lanes of plain commits cost at most two git calls in all. Writes throw-away objects.
 */
export async function findMistakes(
  audited: History,
  lanes: readonly LaneToJudge[],
  { candidate, judge }: MistakeOptions = {},
): Promise<Map<string, MergeMistakes>> {
  const traces = lanes.map((lane) => traceOf(audited, lane));
  const history = await withOldTips(audited, traces);
  const ofResets = await resetsAsMerges(history, traces.flatMap(({ resets }) => resets));
  const laneOf = new Map(
    traces.flatMap(({ lane, merges, resets }) =>
      [...merges, ...resets.flatMap((reset) => ofResets.get(reset) ?? [])].map((merge) => [merge, lane])
    ),
  );
  const remerged = await remerge(history, [...laneOf.keys()]);
  const laterHistoryOf = ({ tip, copied, copiedAs }: LaneToJudge): LaterHistory => ({
    tip,
    copied,
    copiedAs,
    candidate: candidate ?? history.tree(tip),
  });

  const merged = new Map(
    remerged.filter(({ merge }) => merge.kind === "merge").map((one) => [one.merge.commit, one]),
  );
  const tips = lanes.map(({ tip }) => tip);
  const commitCount = traces.reduce((sum, { commits }) => sum + commits.size, 0);
  const marked = commitCount <= FEW_COMMITS ? new Set(tips) : await mayHaveMarkers(history, tips);
  const suspects = traces.filter(({ lane }) => marked.has(lane.tip)).flatMap(({ lane, commits }) =>
    [...commits].map((oid) => history.commit(oid))
      .filter((commit) => merged.has(commit.oid) || commit.parents.length === 1)
      .map((commit) => ({
        lane: lane.name,
        commit,
        remerged: merged.get(commit.oid),
        ...laterHistoryOf(lane),
      }))
  );
  const [losses, markers] = await Promise.all([
    findLosses(history, remerged, (merge) => laterHistoryOf(must(laneOf.get(merge))), judge),
    findMarkers(history, suspects),
  ]);

  const lossesOf = groupBy(losses, ({ merge }) => must(laneOf.get(merge)).name);
  const names = lanes.map(({ name }) => name).filter((name) => lossesOf.has(name) || markers.has(name));
  return new Map(names.map((name) => {
    // A merge that was amended or rebased is judged twice.
    const distinct = new Map(lossesOf.get(name)?.map((loss) => [loss.key, loss]));
    return [name, { losses: [...distinct.values()], markers: markers.get(name) ?? [] }];
  }));
}

/** The audit reads no tip that a lane did not make itself, such as the one that it started from. */
async function withOldTips(history: History, traces: readonly Trace[]): Promise<History> {
  const needed = traces.flatMap(({ merges, resets }) => [
    ...merges.flatMap(({ parents }) => parents),
    ...resets.flatMap(({ from, to }) => [from, to]),
  ]);
  if (needed.every((oid) => isRead(history, oid))) return history;
  const known = traces.flatMap(({ lane, commits }) => [lane.tip, ...commits]);
  return await History.read(history.repo, history.target, [...needed, ...known]);
}
