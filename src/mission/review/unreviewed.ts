// Which commits of a mission no approval covers, and the package that each belongs to. Every landing, `status` and
// `mission drop` get their answer here.
import { type Commit, lookUpCommits, subjectOf } from "../../git/commits.ts";
import { mergeCommits, type MergeQuestion } from "../../git/merge.ts";
import type { Repository } from "../../git/repository.ts";
import { writeCommits } from "../../git/write_commits.ts";
import { mapLimited } from "../../system/async.ts";
import { groupBy } from "../../system/collections.ts";
import { must } from "../../system/errors.ts";
import { isWithin } from "../../system/files.ts";
import { listed, printable, short } from "../../system/text.ts";
import { byTime } from "../files/events.ts";
import { LOG } from "../files/file_names.ts";
import type { Mission } from "../mission.ts";
import { coveredBy } from "../planning/owned_files.ts";
import { coveredCommit, isStart, pathsTouchedBy, reviewedCommit } from "./lane_commits.ts";
import { type KnownLane, type LaneCommit, LaneGraph } from "./lane_graph.ts";

export interface UnreviewedCommit extends LaneCommit {
  /** Null in a lane that has no package. */
  wp: string | null;
  isCanceled: boolean;
  /** Its lane was amended, rebased or reset, and no longer has it. */
  isFormer: boolean;
}

export interface ReviewCoverage {
  graph: LaneGraph;
  /** Newest first. */
  unreviewed: UnreviewedCommit[];
  /** The approved commits and their ancestors, as far as the target lacks them. */
  belowApprovals: Set<string>;
}

export interface CoverageOptions {
  /** The tip that a landing builds on. Commits in its history, or in that of the mission's target, need no review. */
  target?: string;
  /** Replaces both of those tips: a commit from before the target had the work. */
  since?: string;
  /** Packages whose approval does not count, because the remote's ledger has taken it back. */
  rejected?: readonly string[];
}

export async function readReviewCoverage(
  mission: Mission,
  { target, since, rejected = [] }: CoverageOptions = {},
): Promise<ReviewCoverage> {
  const { branch, tip } = mission.home.place;
  const targets = [target, branch === mission.target ? tip : null].flatMap((oid) => oid ?? []);
  const graph = await LaneGraph.read(mission, since ? [since] : targets);
  // A log that is torn, or whose branch is missing, may lack a rejection.
  const isSure = mission.ledger !== null && !mission.problems.some(({ file }) => file.endsWith(LOG));
  const passed = mission.packageIds().filter((wp) => {
    const state = mission.log.stateOf(wp);
    return state === "done" || (state === "approved" && isSure && !rejected.includes(wp));
  });
  const covered = new Map(await mapLimited(passed, async (wp) => [wp, await coveredCommit(mission, wp)]));
  const approvedIn = (packages: string[]): Set<string> => graph.reach(packages.map((wp) => covered.get(wp)));
  const belowApprovals = approvedIn(passed);

  const found: UnreviewedCommit[] = [];
  const all = await withoutLedgerWrites(mission, graph, graph.laneCommits());
  for (const [lane, commits] of groupBy(all, (commit) => commit.lane)) {
    const [approved, current] = [approvedIn(lane.packages), graph.reach(lane.tips)];
    const begun = begunPackages(mission, lane);
    const open = begun.filter((wp) => !passed.includes(wp));
    const isWorkOf = open.length > 0
      ? await packageWorkTest(mission, graph, lane, begun, commits)
      : () => false;
    const latest = begun.findLast((wp) => mission.log.stateOf(wp) !== "canceled") ?? begun.at(-1);
    for (const commit of commits) {
      const isFormer = !current.has(commit.oid);
      const maker = open.find((wp) => isWorkOf(commit, wp));
      if (!maker && (isFormer ? belowApprovals : approved).has(commit.oid)) continue;
      const wp = maker ?? latest ?? lane.packages[0] ?? null;
      found.push({
        ...commit,
        wp,
        isFormer,
        isCanceled: wp !== null && mission.log.stateOf(wp) === "canceled",
      });
    }
  }
  const updates = await plainUpdates(mission, found, { graph, belowApprovals });
  return { graph, belowApprovals, unreviewed: found.filter(({ oid }) => !updates.has(oid)) };
}

/** The merges among `found` that only bring the target, or approved work, into approved work. They need no review. */
async function plainUpdates(
  mission: Mission,
  found: Commit[],
  { graph, belowApprovals }: Omit<ReviewCoverage, "unreviewed">,
): Promise<Set<string>> {
  const done = mission.packageIds().filter((wp) => mission.log.stateOf(wp) === "done");
  const landed = done.flatMap((wp) => reviewedCommit(mission, wp) ?? []);
  const updates = new Set<string>();
  const held = new Set(found.map(({ oid }) => oid));
  for (const merge of found.filter(({ parents }) => parents.length === 2).reverse()) {
    const [ours = "", theirs = ""] = merge.parents;
    // A merge on top of unreviewed work is held back with that work, so git need not be asked about it.
    const isOnHeld = held.has(ours) && !updates.has(ours);
    if (isOnHeld || (graph.has(theirs) && !belowApprovals.has(theirs))) continue;
    const copied = landed.filter((oid) => graph.reach([ours]).has(oid));
    if (await isGitsOwnMerge(mission.repo, merge, copied)) updates.add(merge.oid);
  }
  return updates;
}

/** The unreviewed commits that `tip` has in its history. */
export function unreviewedBelow({ graph, unreviewed }: ReviewCoverage, tip: string): UnreviewedCommit[] {
  const reached = graph.reach([tip]);
  return unreviewed.filter(({ oid }) => reached.has(oid));
}

export function packagesOf(commits: readonly UnreviewedCommit[]): string[] {
  return [...new Set(commits.flatMap(({ wp }) => wp ?? []))].sort();
}

export function described(commits: readonly Commit[], most?: number): string {
  return listed(commits.map((commit) => `${short(commit.oid)} "${printable(subjectOf(commit))}"`), most);
}

/** The lane's packages that have left `planned`, with the one that moved last at the end. */
function begunPackages({ log }: Mission, lane: KnownLane): string[] {
  return lane.packages.flatMap((wp) => log.historyOf(wp).findLast(({ to }) => to !== "planned") ?? [])
    .sort(byTime).map(({ wp }) => wp);
}

/** Drops the ledger's own commits. spec-kitty forks lanes from the ledger, so they have some. */
async function withoutLedgerWrites(
  mission: Mission,
  graph: LaneGraph,
  commits: LaneCommit[],
): Promise<LaneCommit[]> {
  const onLedger = graph.reach([mission.ledger?.place.tip]);
  const shared = commits.filter(({ oid }) => onLedger.has(oid));
  const touched = await pathsTouchedBy(mission.repo, shared);
  const writes = new Set(
    shared.filter((_, at) => touched[at]?.every((path) => isWithin(path, mission.folder))),
  );
  return commits.filter((commit) => !writes.has(commit));
}

/**
 * Whether a merge's tree is what git makes of its parents, so that it adds nothing to review. `copied` are commits of
 * the lane that the target has only squashed or rebased. `update` takes those as the merge base.
 */
async function isGitsOwnMerge(
  repo: Repository,
  { tree, parents }: Commit,
  copied: string[],
): Promise<boolean> {
  const [ours = "", theirs = ""] = parents;
  const gives = async (question: MergeQuestion): Promise<boolean> => {
    const [answer] = await mergeCommits(repo, [question], { runsDrivers: false });
    return answer?.isClean === true && answer.tree === tree;
  };
  // Attributes take several processes to read, and seldom matter.
  if (await gives({ ours, theirs })) return true;
  const attributes = (await lookUpCommits(repo, [ours])).get(ours)?.tree;
  if (await gives({ ours, theirs, attributes })) return true;
  const [withCopies] = copied.length > 0
    ? await writeCommits(repo, [{ parents: [theirs, ...new Set(copied)] }])
    : [];
  return withCopies !== undefined && await gives({ ours, theirs: withCopies.oid, attributes });
}

/** The commits made while `wp` was in progress, by the lane tips that its events record. */
function madeDuring(mission: Mission, graph: LaneGraph, lane: KnownLane, wp: string): Set<string> {
  const history = mission.log.historyOf(wp);
  return new Set(history.flatMap((event, at) => {
    if (!isStart(event)) return [];
    const isUnderWay = at === history.length - 1 && event.laneHead !== null;
    const before = graph.reach([event.laneHead]);
    const ends = isUnderWay ? [mission.snapshot.tipOf(lane.branch)] : [history[at + 1]?.laneHead];
    return [...graph.reach(ends)].filter((oid) => !before.has(oid));
  }));
}

/**
 * Returns a test for whether a commit is a package's work, in a lane that the packages `begun` share. In doubt, the
 * test says yes.
 */
async function packageWorkTest(
  mission: Mission,
  graph: LaneGraph,
  lane: KnownLane,
  begun: string[],
  commits: Commit[],
): Promise<(commit: Commit, wp: string) => boolean> {
  if (begun.length === 1) return () => true;
  const touched = await pathsTouchedBy(mission.repo, commits);
  const pathsOf = new Map(commits.map(({ oid }, at) => [oid, touched[at] ?? []]));
  const facts = begun.map((id) => ({
    id,
    made: madeDuring(mission, graph, lane, id),
    owns: coveredBy(mission.packages.get(id)?.owned ?? []),
    // A dropped package has made no commit since.
    recorded: mission.isDropped(id) && graph.reach(mission.log.historyOf(id).map(({ laneHead }) => laneHead)),
  }));
  return (commit, wp) => {
    const own = must(facts.find(({ id }) => id === wp));
    if (own.recorded && !own.recorded.has(commit.oid)) return false;
    const others = facts.filter((other) => other !== own);
    const paths = pathsOf.get(commit.oid) ?? [];
    const isDuringOthers = others.some(({ made }) => made.has(commit.oid));
    const othersOwn = (path: string): boolean => others.some(({ owns }) => owns(path));
    if (own.made.has(commit.oid)) {
      return !isDuringOthers || paths.some((path) => own.owns(path) || !othersOwn(path));
    }
    if (isDuringOthers) return false;
    // spec-kitty's events record no lane tip, so go by the commit's paths and subject.
    const words = subjectOf(commit).split(/\W+/);
    return paths.some((path) => own.owns(path) && !othersOwn(path)) ||
      (words.includes(wp) && !others.some(({ id }) => words.includes(id)));
  };
}
