// Commits that were made on a linked worktree's detached HEAD. A landing takes them only if the worktree is named.
import { auditLanes } from "../audit/audit.ts";
import { laneRecords } from "../audit/lane_record.ts";
import { detachedLanes } from "../audit/lanes.ts";
import { commitsOnNoBranch } from "../git/holders.ts";
import { isOid } from "../git/objects.ts";
import { readReflogs } from "../git/refs.ts";
import { type Repository, withoutKeepingObjects } from "../git/repository.ts";
import { gitIn, unlessRemoved, type Worktree } from "../git/worktrees.ts";
import { mapLimited } from "../system/async.ts";
import { must } from "../system/errors.ts";
import { count, short } from "../system/text.ts";

export interface DetachedWork {
  path: string;
  tip: string;
  /** The branch that the worktree was on before it was detached, if that is known. */
  lane: string | null;
  /** What is there, in words. */
  reason: string;
}

/** It makes no git call unless a worktree is detached. */
export async function findDetachedWork(
  repo: Repository,
  worktrees: readonly Worktree[],
  targetTip: string,
): Promise<DetachedWork[]> {
  const detached = detachedLanes(worktrees);
  const loose = await commitsOnNoBranch(repo, detached.map(({ tip }) => tip));
  const lanes = detached.filter(({ tip }) => loose.has(tip));
  if (lanes.length === 0) return [];

  const { audits } = await withoutKeepingObjects(repo, (view) => auditLanes(view, targetTip, lanes));
  const records = [...laneRecords(repo).values()];
  const unlanded = audits.filter(({ state }) => state !== "landed");
  const found = await mapLimited(unlanded, async ({ name: path, tip, ahead }) => {
    const worktree = must(worktrees.find((one) => one.path === path));
    const left = await unlessRemoved(worktree, lastBranchOf(repo, worktree));
    if (left === null) return [];
    const lane = left ?? records.find((one) => one.path === path)?.name ?? null;
    const origin = lane === null ? "" : `, after leaving ${lane}`;
    const commits = ahead ? count(ahead, "commit") : "commits";
    return {
      path,
      tip,
      lane,
      reason: `it has ${commits} on no branch, up to ${short(tip)}${origin}`,
    };
  });
  return found.flat();
}

async function lastBranchOf(repo: Repository, { gitDir }: Worktree): Promise<string | undefined> {
  const logs = await readReflogs({ ...repo, git: gitIn(repo, { path: gitDir, gitDir }) }, ["HEAD"]);
  return logs.get("HEAD")?.map(({ message }) => /^checkout: moving from (\S+) to /.exec(message)?.[1])
    .find((from) => from !== undefined && !isOid(from));
}
