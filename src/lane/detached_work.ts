// Commits that were made on a linked worktree's detached HEAD. No branch holds them, so no landing takes them.
import { auditLanes } from "../audit/audit.ts";
import { laneRecords } from "../audit/lane_record.ts";
import { commitsOnNoBranch } from "../git/holders.ts";
import { isOid } from "../git/objects.ts";
import { readReflogs } from "../git/refs.ts";
import { type Repository, withoutKeepingObjects } from "../git/repository.ts";
import { gitIn, type Worktree } from "../git/worktrees.ts";
import { mapLimited } from "../system/async.ts";
import { count, quote, short } from "../system/text.ts";

export interface DetachedWork {
  path: string;
  tip: string;
  /** The branch that the worktree was on before it was detached, if that is known. */
  lane: string | null;
  /** What is there, in words. */
  reason: string;
  /** The command that puts the commits on a branch. */
  remedy: string;
}

/** It makes no git call unless a worktree is detached. Without a target, nothing counts as landed. */
export async function findDetachedWork(
  repo: Repository,
  worktrees: readonly Worktree[],
  targetTip: string | undefined,
): Promise<DetachedWork[]> {
  const detached = worktrees.flatMap((worktree) => {
    const { isMain, ref, head, link } = worktree;
    return !isMain && ref === null && head !== null && link !== "foreign" ? [{ ...worktree, tip: head }] : [];
  });
  const loose = await commitsOnNoBranch(repo, detached.map(({ tip }) => tip));
  const withCommits = detached.filter(({ tip }) => loose.has(tip));
  if (withCommits.length === 0) return [];

  const lanes = withCommits.map(({ path, tip }) => ({ name: path, tip, hasBranch: false }));
  const audits = targetTip === undefined
    ? []
    : (await withoutKeepingObjects(repo, (view) => auditLanes(view, targetTip, lanes))).audits;
  const records = [...laneRecords(repo).values()];
  const found = await mapLimited(withCommits, async (worktree): Promise<DetachedWork[]> => {
    const { path, tip, isMissing } = worktree;
    const audit = audits.find(({ name }) => name === path);
    if (audit?.state === "landed") return [];
    const lane = await lastBranchOf(repo, worktree) ?? records.find((one) => one.path === path)?.name ?? null;
    const commits = audit?.ahead ? count(audit.ahead, "commit") : "commits";
    const branch = `detached-${short(tip)}`;
    const remedy = isMissing ? `git branch ${branch} ${tip}` : `git -C ${quote(path)} switch -c ${branch}`;
    const origin = lane === null ? "" : `, after leaving ${lane}`;
    return [{
      path,
      tip,
      lane,
      remedy,
      reason: `it has ${commits} on no branch, up to ${short(tip)}${origin}`,
    }];
  });
  return found.flat();
}

async function lastBranchOf(repo: Repository, { gitDir }: Worktree): Promise<string | undefined> {
  const logs = await readReflogs({ ...repo, git: gitIn(repo, { path: gitDir, gitDir }) }, ["HEAD"]);
  return logs.get("HEAD")?.map(({ message }) => /^checkout: moving from (\S+) to /.exec(message)?.[1])
    .find((from) => from !== undefined && !isOid(from));
}
