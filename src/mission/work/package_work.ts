// Finds what one package has changed, apart from the work that its lane took in from elsewhere.
import { inspectWorktree } from "../../checkout/lane_work.ts";
import { uncommittedPaths } from "../../git/checkout.ts";
import { type Commit, isAncestor, readCommits, subjectOf } from "../../git/commits.ts";
import { changesBetween, diffCommits } from "../../git/diff.ts";
import { isOid, missingObjects } from "../../git/objects.ts";
import { branchRef } from "../../git/refs.ts";
import type { Worktree } from "../../git/worktrees.ts";
import { checkoutsOf } from "../../preflight.ts";
import { isWithin } from "../../system/files.ts";
import { hasPassed } from "../files/states.ts";
import type { Mission } from "../mission.ts";
import { coveredBy } from "../planning/owned_files.ts";
import { needingOwner } from "../planning/ruled_files.ts";
import { foreignHeads, laneTip, packageTip, pathsTouchedBy, startEventOf } from "../review/lane_commits.ts";

/** A file that a package has changed. */
export interface ChangedFile {
  /** From the repository's root. */
  path: string;
  /** What became of it since the base. */
  change: "added" | "modified" | "deleted";
  /** Whether the package may change it: its `owned_files` cover it, or it has a conflict rule. */
  isOwned: boolean;
}

/** The committed work of a package. */
export interface PackageWork {
  /** The commit that its work builds on. Null before it starts. */
  base: string | null;
  /** Its lane's tip, or once it has passed review, the commit that was approved. */
  head: string | null;
  /** Its own commits, oldest first, without merges. */
  commits: { oid: string; subject: string }[];
  /** The files that those commits change between `base` and `head`. */
  changes: ChangedFile[];
  /** The files that a merge in its lane made from both sides. A resolved conflict is among them. */
  mergedFiles: string[];
}

const NO_WORK: PackageWork = { base: null, head: null, commits: [], changes: [], mergedFiles: [] };

export async function packageWorkOf(mission: Mission, wp: string): Promise<PackageWork> {
  const { repo } = mission;
  const found = mission.packages.get(wp);
  const isOwned = found?.isCodebaseWide ? () => true : coveredBy(found?.owned ?? []);
  const range = await rangeOf(mission, wp);
  if (!range) return NO_WORK;
  const { head, commits } = range;
  const plain = commits.filter(({ parents }) => parents.length < 2);
  // For a package that is built on the target, its commits are those that touch the files it owns.
  const isOnTarget = mission.worksOnTarget(wp);
  const counts = (path: string): boolean => isOnTarget ? isOwned(path) : true;
  const touched = (await pathsTouchedBy(repo, plain)).map((paths) => paths.filter(counts));
  const own = plain.filter((_, at) => !isOnTarget || touched[at]?.length);
  const base = own[0]?.parents[0] ?? head;
  const paths = new Set(touched.flat());
  const merges = isOnTarget ? [] : commits.filter(({ parents }) => parents.length > 1);
  const changes = (await changesBetween(repo, base, head)).filter(({ path }) => paths.has(path));
  const outside = changes.map(({ path }) => path).filter((path) =>
    !isOwned(path) && !isWithin(path, mission.folder)
  );
  const unowned = new Set(await needingOwner(mission, outside));
  return {
    base,
    head,
    commits: own.map((commit) => ({ oid: commit.oid, subject: subjectOf(commit) })),
    changes: changes.map(({ path, from, to }) => ({
      path,
      change: from === null ? "added" : to === null ? "deleted" : "modified",
      isOwned: !unowned.has(path),
    })),
    mergedFiles: await madeFromBothSides(mission, merges),
  };
}

/**
 * The package's last commit, and its own commits up to there, oldest first. Commits that were merged in are left out.
 */
async function rangeOf(mission: Mission, wp: string): Promise<{ head: string; commits: Commit[] } | null> {
  const { repo, log } = mission;
  const [state, start, target] = [log.stateOf(wp), startEventOf(mission, wp), mission.home.place.tip];
  if ((!start && state === "planned") || target === null) return null;
  const head = mission.worksOnTarget(wp) ? target : lastCommitOf(mission, wp);
  if (head === null || (await missingObjects(repo, [head])).length > 0) return null;

  // Once the work is on the target, the commit at which the package started is the only lower bound of its commits.
  const isOnTarget = await isAncestor(repo, head, target);
  const startedAt = [start?.laneHead, start?.policy.target_head].find(isOid);
  const isStartKnown = startedAt !== undefined && (await missingObjects(repo, [startedAt])).length === 0;
  const bases = isOnTarget ? [isStartKnown ? startedAt : head] : await foreignHeads(mission, wp, head);
  const options = ["--topo-order", "--reverse", "--ignore-missing", ...isOnTarget ? ["--first-parent"] : []];
  return { head, commits: await readCommits(repo, [head, ...bases.map((base) => `^${base}`)], options) };
}

/** Once a package has passed review or is canceled, its lane may go on with the next one. */
function lastCommitOf(mission: Mission, wp: string): string | null {
  const { log } = mission;
  const state = log.stateOf(wp);
  if (!hasPassed(state) && state !== "canceled") return packageTip(mission, wp);
  // The `done` of a landing names the lane's tip, and a drop leaves a canceled package no lane.
  const verdict = log.historyOf(wp).findLast(({ laneHead, policy }) =>
    laneHead && !policy.landing && !policy.dropped
  );
  return verdict?.laneHead ?? laneTip(mission, mission.laneOf(wp));
}

/** The paths at which a merge differs from each of its parents. */
async function madeFromBothSides({ repo }: Mission, merges: readonly Commit[]): Promise<string[]> {
  const against = (side: number): ReturnType<typeof diffCommits> =>
    diffCommits(repo, merges.map(({ oid, parents }) => [parents[side] ?? oid, oid]));
  const [ours, theirs] = await Promise.all([against(0), against(1)]);
  const paths = ours.flatMap((changes, at) => {
    const others = new Set(theirs[at]?.map(({ path }) => path));
    return changes.map(({ path }) => path).filter((path) => others.has(path));
  });
  return [...new Set(paths)].sort();
}

/** The branch that a package is built on, and that branch's worktree. For a planning package, the target's. */
export function workplaceOf(mission: Mission, wp: string): { branch: string | null; worktree?: Worktree } {
  if (mission.worksOnTarget(wp)) return { branch: mission.target, worktree: mission.home.place.checkout };
  const lane = mission.laneOf(wp);
  if (!lane) return { branch: null };
  const branch = mission.laneBranch(lane.id);
  return { branch, worktree: checkoutsOf(mission.snapshot.worktrees, branchRef(branch))[0] };
}

/** The paths with uncommitted work in the package's lane. */
export async function uncommittedIn(mission: Mission, wp: string): Promise<string[]> {
  const { worktree } = workplaceOf(mission, wp);
  if (!worktree || mission.worksOnTarget(wp)) return [];
  const { state } = await inspectWorktree(mission.repo, worktree);
  return state ? uncommittedPaths(state) : [];
}
