// Sets apart the branches that were left behind long ago. An audit of one would read all history since.
import { holdOn } from "../audit/holds.ts";
import { type LaneTip, MISSION_BRANCH_PREFIX } from "../audit/lanes.ts";
import { commitTimes, timeOfFirstParent } from "../git/last_moves.ts";
import { branchesMergedInto } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import type { Target } from "../repo/target.ts";
import { must } from "../system/errors.ts";

/** A branch is old if its tip is older than both of these. */
const OLD_AFTER_MS = 14 * 24 * 60 * 60 * 1000;
const OLD_AFTER_COMMITS = 100;

/** A branch with no worktree that was left behind long ago. Nothing was checked of its content. */
export interface OldBranch {
  /** Its name. */
  name: string;
  /** Its tip. */
  tip: string;
  /** When that was committed, in ISO 8601. */
  committedAt: string;
  /** Whether the target's history has the tip, as for `git branch --merged`. A squash or a revert does not show. */
  isMerged: boolean;
}

/** By name, the times of the tips of those `idle` branches that are old. */
export async function findOld(
  repo: Repository,
  target: Target,
  idle: LaneTip[],
): Promise<Map<string, number>> {
  const free = idle.filter(({ name }) => !name.startsWith(MISSION_BRANCH_PREFIX));
  const times = await commitTimes(repo, free.map(({ tip }) => tip));
  const olderThan = (time: number): LaneTip[] => free.filter(({ tip }) => must(times.get(tip)) < time);
  const lately = Date.now() - OLD_AFTER_MS;
  if (olderThan(lately).length === 0) return new Map();
  const horizon = await timeOfFirstParent(repo, target.tip, OLD_AFTER_COMMITS) ?? 0;
  const old = olderThan(Math.min(lately, horizon)).filter(({ name }) => !holdOn(repo, name));
  return new Map(old.map(({ name, tip }) => [name, must(times.get(tip))]));
}

export async function oldBranches(
  repo: Repository,
  target: Target,
  branches: LaneTip[],
  times: Map<string, number>,
): Promise<OldBranch[]> {
  if (times.size === 0) return [];
  const merged = await branchesMergedInto(repo, target.tip);
  return branches.flatMap(({ name, tip }) => {
    const time = times.get(name);
    return time === undefined
      ? []
      : { name, tip, committedAt: new Date(time).toISOString(), isMerged: merged.has(name) };
  });
}
