// Turns the names and globs that a user gives into lanes with fixed tips, and defines the row that reports a lane.
import { basename, isAbsolute } from "../deps.ts";
import { branchName, branchRef, HEADS, type Refs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { currentWorktree, type Worktree } from "../git/worktrees.ts";
import { protectedBy } from "../repo/config.ts";
import type { Target } from "../repo/target.ts";
import { groupBy } from "../system/collections.ts";
import { holdfast, type HoldfastError, refusal, remedy } from "../system/errors.ts";
import { globPattern, isGlob } from "../system/glob.ts";
import { closest } from "../system/text.ts";

const LANE_LIMIT = 10_000;

/** How the names of a mission's branches begin. */
export const MISSION_BRANCH_PREFIX = "kitty/mission-";

/** Where a lane stands. The last six say why it did not land this time. */
export type LaneState =
  | "ready"
  | "landed"
  | "reverted"
  | "partial"
  | "empty"
  | "conflict"
  | "failed"
  | "dirty"
  | "held"
  | "skipped"
  | "excluded";

/** One lane in a result. */
export interface LaneRow {
  /** Its branch. For a worktree on a detached HEAD, its absolute path. */
  name: string;
  /** The commit that was looked at. */
  tip: string;
  /** Where it stands. */
  state: LaneState;
  /** False once its branch and worktree have been removed. */
  kept: boolean;
  /** The evidence for its state, or why it was kept. */
  reason: string;
}

export interface LaneTip {
  name: string;
  tip: string;
  /** False for a lane that exists only on the remote, or only in the record of a landing. A detached HEAD counts. */
  hasBranch: boolean;
  /** For a removed lane, which has no reflog: the tips at which earlier landings took it. */
  earlierTips?: readonly string[];
  /** For a removed lane: the commit in its history from which it started, where a mission has recorded that. */
  startedAt?: string;
}

/** A worktree on a detached HEAD is a lane whose name is its path. No branch's name starts with a slash. */
export function isDetachedLane(name: string): boolean {
  return isAbsolute(name);
}

export function isLaneGlob(word: string): boolean {
  return isGlob(word) && !isDetachedLane(word);
}

/** A lane's name for a commit message, where no path of this machine belongs. */
export function publicName(name: string): string {
  return isDetachedLane(name) ? basename(name) : name;
}

export function rowOf({ name, tip, state, kept, reason }: LaneRow): LaneRow {
  return { name, tip, state, kept, reason };
}

export function refuseTooManyLanes(amount: number): void {
  if (amount <= LANE_LIMIT) return;
  throw refusal(
    "limit",
    `${amount} lanes are more than the limit of 10,000 a landing.`,
    remedy("Name fewer lanes, and land them in several turns."),
  );
}

/** The branches that a glob, `--all` or `clean` may take: not the target, and none that is protected. */
export function unprotectedBranches(refs: Refs, target: Target): LaneTip[] {
  const isProtected = protectedBy(target.config);
  return [...refs.under(HEADS)].filter(([name]) => name !== target.name && !isProtected(name))
    .map(([name, tip]) => ({ name, tip, hasBranch: true }));
}

export function lanesInWorktrees(refs: Refs, target: Target, worktrees: readonly Worktree[]): LaneTip[] {
  const linked = new Set(worktrees.filter(({ isMain }) => !isMain).map(({ ref }) => ref));
  return unprotectedBranches(refs, target).filter(({ name }) => linked.has(branchRef(name)));
}

/** The linked worktrees that are on no branch. */
export function detachedLanes(worktrees: readonly Worktree[]): LaneTip[] {
  return worktrees.flatMap(({ path, head, ref, isMain, link }) =>
    !isMain && ref === null && head !== null && link !== "foreign"
      ? [{ name: path, tip: head, hasBranch: true }]
      : []
  );
}

/** A local branch or a detached worktree, else the remote's branch of that name. */
export function findLane(refs: Refs, target: Target, word: string): LaneTip | null {
  const name = branchName(refs.links.get(branchRef(branchName(word))) ?? word);
  const local = refs.lane(name);
  if (local) return { name, tip: local, hasBranch: true };
  const remote = refs.tips.get(`refs/remotes/${target.config.remote}/${name}`) ??
    refs.tips.get(`refs/remotes/${name}`);
  return remote ? { name, tip: remote, hasBranch: false } : null;
}

export interface Selection {
  lanes: LaneTip[];
  /** The names and globs that match no branch. */
  unmatched: string[];
}

/** In the order given, with each glob's matches in name order. A word that matches no branch may match a `removed` lane. */
export function selectLanes(
  refs: Refs,
  target: Target,
  words: readonly string[],
  removed: ReadonlyMap<string, LaneTip> = new Map(),
): Selection {
  const chosen = new Map<string, LaneTip>();
  const unmatched: string[] = [];
  for (const word of words) {
    const pattern = isLaneGlob(word) ? globPattern(word, "branch") : null;
    const isMeant = ({ name }: LaneTip): boolean => pattern ? pattern.test(name) : name === branchName(word);
    const living = pattern
      ? unprotectedBranches(refs, target).filter(isMeant)
      : [findLane(refs, target, word) ?? []].flat();
    const matches = living.length > 0 ? living : [...removed.values()].filter(isMeant);
    if (matches.length === 0) unmatched.push(word);
    for (const lane of matches) chosen.set(lane.name, lane);
  }
  if (chosen.has(target.name)) {
    throw refusal(
      "lane-is-target",
      `${target.name} is the target, on which lanes land, and not a lane itself.`,
      remedy("Name a lane, run this in a lane's folder, or name another target with --target BRANCH."),
      holdfast(["status"], "shows the lanes"),
    );
  }
  return { lanes: [...chosen.values()], unmatched };
}

export function unknownLane(refs: Refs, word: string): HoldfastError {
  const remedies = [
    holdfast(["status"], "shows the lanes"),
    holdfast(["log"], "shows those that have landed, or were dropped"),
  ];
  if (isDetachedLane(word)) {
    return refusal(
      "unknown-lane",
      `${word} is not the folder of a worktree of this repository.`,
      ...remedies,
    );
  }
  const meant = isGlob(word) ? undefined : closest(word, refs.under(HEADS).keys());
  return refusal(
    "unknown-lane",
    isGlob(word)
      ? `No branch matches ${word}. (A glob never takes the target or a protected branch.)`
      : `There is no branch ${word}.${meant ? ` Did you mean ${meant}?` : ""}`,
    ...remedies,
  );
}

/** The branch on which the caller stands. */
export function currentBranch(repo: Repository, worktrees: Worktree[]): string | null {
  const ref = currentWorktree(repo, worktrees)?.ref;
  return ref ? branchName(ref) : null;
}

/** The lane in which the caller stands: its branch, else its worktree if that is a linked one. */
export function currentLane(repo: Repository, worktrees: Worktree[]): string | null {
  const worktree = currentWorktree(repo, worktrees);
  return worktree && (worktree.ref || !worktree.isMain) ? laneNameOf(worktree) : null;
}

export function laneNameOf({ ref, path }: Worktree): string {
  return ref ? branchName(ref) : path;
}

export function worktreesByBranch(worktrees: readonly Worktree[]): (name: string) => Worktree[] {
  const byLane = groupBy(worktrees, laneNameOf);
  return (name) => byLane.get(name) ?? [];
}
