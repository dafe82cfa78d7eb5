// Finds the commits that belong to a mission's lane, or to one package in it.
import type { LaneTip } from "../../audit/lanes.ts";
import { type Commit, isAncestor, readCommits } from "../../git/commits.ts";
import { diffCommits } from "../../git/diff.ts";
import type { Repository } from "../../git/repository.ts";
import type { Transition } from "../files/events.ts";
import { type Lane, PLANNING_LANE } from "../files/lanes_file.ts";
import { hasPassed } from "../files/states.ts";
import type { Mission } from "../mission.ts";
import { inDependencyOrder, reachableFrom } from "../planning/graph.ts";

export function laneTip(mission: Mission, lane: Lane | undefined): string | null {
  return lane && lane.id !== PLANNING_LANE ? mission.snapshot.tipOf(mission.laneBranch(lane.id)) : null;
}

/** The lane's tip. If the branch is gone and the package was handed in, the commit that its events name last. */
export function packageTip(mission: Mission, wp: string): string | null {
  const { log } = mission;
  const isHandedIn = ["for_review", "in_review", "approved"].includes(log.stateOf(wp));
  const recorded = isHandedIn ? log.historyOf(wp).findLast(({ laneHead }) => laneHead)?.laneHead : null;
  return laneTip(mission, mission.laneOf(wp)) ?? recorded ?? null;
}

export function isStart({ to }: Transition): boolean {
  return to === "claimed" || to === "in_progress";
}

/** The packages in other lanes that `wp` or its lane depends on, nearest first. */
export function upstreamPackages(mission: Mission, wp: string): string[] {
  const own = mission.laneOf(wp);
  const edges = (id: string): string[] => mission.dependenciesOf(id);
  const dependencies = (id: string): string[] => [...reachableFrom(id, edges)];
  const named = new Set(own?.packages.flatMap(dependencies));
  const [latest, state] = [mission.log.lastEvent(wp), mission.log.stateOf(wp)];
  // Lanes can form a cycle. A package that was approved after `wp` cannot be one that `wp` built on.
  const cameFirst = (other: string): boolean =>
    !(hasPassed(state) || state === "canceled") ||
    (mission.log.lastApproval(other)?.time ?? Infinity) < (latest?.time ?? 0);
  const byLane = mission.lanes
    .filter(({ id, packages }) => own?.dependsOn.includes(id) && !packages.some((other) => named.has(other)))
    .flatMap(({ packages }) => packages.filter(cameFirst));
  const upstream = [...dependencies(wp), ...byLane].filter((other) => mission.laneOf(other) !== own);
  return inDependencyOrder(upstream, edges).reverse();
}

/**
 * The commits at which the dependencies of `packages` were handed in or approved. For a dependency with no such
 * event, its lane's tip.
 */
export function upstreamHeads(mission: Mission, packages: readonly string[]): string[] {
  return [...new Set(packages.flatMap((wp) => upstreamPackages(mission, wp)))].flatMap((wp) => {
    const moves = mission.log.historyOf(wp).filter(({ to }) => to === "approved" || to === "for_review");
    const heads = moves.flatMap(({ laneHead }) => laneHead ?? []);
    return heads.length > 0 ? heads : laneTip(mission, mission.laneOf(wp)) ?? [];
  });
}

/** The non-merge commits that `head` has and no base has. An id that git does not have is ignored. */
export function commitsBeyond(repo: Repository, head: string, bases: readonly string[]): Promise<Commit[]> {
  const revisions = [head, ...bases.map((base) => `^${base}`)];
  return readCommits(repo, revisions, ["--no-merges", "--ignore-missing"]);
}

/**
 * The event at which work on the package began. `in_progress` is preferred, because at `claimed` the lane has not
 * merged its dependencies yet.
 */
export function startEventOf({ log }: Mission, wp: string): Transition | undefined {
  return log.historyOf(wp).find(({ to }) => to === "in_progress") ?? log.historyOf(wp).find(isStart);
}

/** The package's lane at `tip`. Without its branch, only the events tell a fast-forwarded lane from an empty one. */
export async function packageLaneAt(mission: Mission, wp: string, tip: string): Promise<LaneTip> {
  const lane = mission.laneAt(mission.laneBranch(mission.laneOf(wp)?.id ?? ""), tip);
  const startedAt = lane.hasBranch ? null : startEventOf(mission, wp)?.laneHead;
  return startedAt && await isAncestor(mission.repo, startedAt, tip).catch(() => false)
    ? { ...lane, startedAt }
    : lane;
}

/** Whether the package has a commit of its own at `head`. */
export async function hasOwnCommits(mission: Mission, wp: string, head: string): Promise<boolean> {
  const start = startEventOf(mission, wp);
  const target = mission.homeBranch().tip;
  if (await isAncestor(mission.repo, head, target)) {
    if (start?.laneHead) return start.laneHead !== head;
    // No start is recorded. If `head` is on the target's first-parent line, the lane has added nothing.
    const since = await readCommits(mission.repo, [target, `^${head}`], ["--first-parent"]);
    return since.length > 0 && since.at(-1)?.parents[0] !== head;
  }
  return (await commitsBeyond(mission.repo, head, await foreignHeads(mission, wp, head))).length > 0;
}

/** The commits whose history is not the package's work: the target, the ledger, and the packages before it. */
export async function foreignHeads(mission: Mission, wp: string, head: string): Promise<string[]> {
  const { log } = mission;
  const start = startEventOf(mission, wp);
  const ledger = mission.ledger?.place.tip;
  const ledgerBase = ledger && !await isAncestor(mission.repo, head, ledger) ? [ledger] : [];
  const finishedBefore = (mission.laneOf(wp)?.packages ?? []).flatMap((other) => {
    const approval = log.historyOf(other).findLast(({ to, time }) =>
      to === "approved" && start !== undefined && time < start.time
    );
    return other !== wp && approval?.laneHead ? approval.laneHead : [];
  });
  return [mission.home.place.tip ?? [], ledgerBase, upstreamHeads(mission, [wp]), finishedBefore].flat();
}

function recordedApproval({ log }: Mission, wp: string): string | null {
  return log.lastEvent(wp)?.laneHead ?? log.lastApproval(wp)?.laneHead ?? null;
}

/** The commit at which a package was approved or done. If no event records one, its lane's tip. */
export function reviewedCommit(mission: Mission, wp: string): string | null {
  return recordedApproval(mission, wp) ?? laneTip(mission, mission.laneOf(wp));
}

/**
 * The newest commit that a package's approval covers. An approval that names no commit, as spec-kitty's, covers what
 * had been committed in the lane by its time.
 */
export async function coveredCommit(mission: Mission, wp: string): Promise<string | null> {
  const { log, repo, home } = mission;
  const tip = reviewedCommit(mission, wp);
  if (tip === null || recordedApproval(mission, wp)) return tip;
  const verdict = log.historyOf(wp).findLast(({ from, to }) => to === "approved" || from !== "approved");
  const seconds = (verdict?.time ?? 0) / 1e6;
  const bases = home.place.tip ? [`^${home.place.tip}`] : [];
  const late = (await readCommits(repo, [tip, ...bases], ["--first-parent"]))
    .findLast(({ committedAt }) => committedAt > seconds);
  return late ? late.parents[0] ?? null : tip;
}

/** The paths that each commit changes. */
export async function pathsTouchedBy(repo: Repository, commits: readonly Commit[]): Promise<string[][]> {
  const diffs = await diffCommits(repo, commits.map(({ oid, parents }) => [parents[0] ?? oid, oid]));
  return diffs.map((changes) => changes.map(({ path }) => path));
}
