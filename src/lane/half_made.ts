// Worktrees that a killed `git worktree add` left behind. One of them can break git for the whole repository.
import { join } from "../deps.ts";
import { unlockWorktree } from "../git/add_worktree.ts";
import type { Repository } from "../git/repository.ts";
import { adminFolders } from "../git/worktrees.ts";
import { lockEntries } from "../repo/lock.ts";
import { exists, lstat, readText } from "../system/files.ts";
import { trashWorktree } from "./teardown.ts";

/** While git makes a worktree, `start` keeps it locked. The lock's reason is this, followed by the lane's name. */
export const START_MARK = "holdfast is starting ";

/** Another program's `git worktree add` counts as killed once its folders have not changed for this long. */
const QUIET_FOR_MS = 60_000;

export interface HalfMade {
  gitDir: string;
  path: string | null;
  /** The lane that `start` was making. */
  lane: string | null;
  /** git finished making it, and only the lock is left to remove. */
  isWhole: boolean;
}

export function halfMadeWorktrees(repo: Repository, ownId?: string): HalfMade[] {
  const atWork = new Set(
    lockEntries(repo).filter(({ liveness, caller }) => liveness !== "dead" && caller?.id !== ownId).map((
      { caller },
    ) => caller?.name),
  );
  return adminFolders(repo).flatMap(({ gitDir, path }): HalfMade[] => {
    const reason = readText(join(gitDir, "locked"))?.trim();
    const lane = reason?.startsWith(START_MARK) ? reason.slice(START_MARK.length) : null;
    const isLinked = path !== null && !!readText(join(gitDir, "commondir"))?.trim() &&
      exists(join(gitDir, "HEAD"));
    const isWhole = isLinked && exists(join(gitDir, "index")) && exists(join(path, ".git"));
    if (lane !== null) return atWork.has(laneLockName(lane)) ? [] : [{ gitDir, path, lane, isWhole }];
    const lastSign = Math.max(...[gitDir, path ?? gitDir].map((folder) => lstat(folder)?.mtimeMs ?? 0));
    const isAbandoned = reason === "initializing" && !isWhole && Date.now() - lastSign > QUIET_FOR_MS;
    return !isLinked || isAbandoned ? [{ gitDir, path, lane, isWhole: false }] : [];
  });
}

export function laneLockName(lane: string): string {
  return `lane ${lane}`;
}

/** Unlocks a worktree that is whole. Moves any other to the trash, with whatever is in its folder. */
export async function clearHalfMade(
  repo: Repository,
  id: string,
  { gitDir, path, isWhole }: HalfMade,
): Promise<void> {
  if (isWhole && path !== null) await unlockWorktree(repo, path);
  else trashWorktree(repo, id, { gitDir, path: path ?? `${gitDir}-files` });
}
