// When a remote-tracking branch was last known to be right.
import { join } from "../deps.ts";
import { listFolder, lstat, readText } from "../system/files.ts";
import { lastUpdateOf } from "./last_moves.ts";
import type { Repository } from "./repository.ts";

/**
 * The time in milliseconds, or null where git has kept no trace. A fetch that finds nothing new writes only the
 * FETCH_HEAD of the worktree that it ran in. A push writes only the reflog, and a clone only that of the remote's HEAD.
 */
export async function lastFetchOf(
  repo: Repository,
  refs: readonly string[],
  tip: string,
): Promise<number | null> {
  const worktrees = join(repo.commonDir, "worktrees");
  const fetches = [repo.commonDir, ...listFolder(worktrees).map((name) => join(worktrees, name))]
    .map((gitDir) => join(gitDir, "FETCH_HEAD"))
    .flatMap((file) => readText(file)?.includes(tip) ? lstat(file)?.mtimeMs ?? [] : []);
  const updates = await Promise.all(refs.map((ref) => lastUpdateOf(repo, ref)));
  return Math.max(0, ...fetches, ...updates) || null;
}
