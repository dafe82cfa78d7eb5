// When refs last moved or were fetched, and when commits were made. Times are in milliseconds.
import { join } from "../deps.ts";
import { listFolder, lstat, readText } from "../system/files.ts";
import { lines } from "./process.ts";
import type { Repository } from "./repository.ts";

/** By the ref's reflog, or 0 where it has none. */
export async function lastUpdateOf(repo: Repository, ref: string): Promise<number> {
  const flags = ["--walk-reflogs", "--max-count=1", "--no-show-signature", "--date=unix", "--format=%gd"];
  const selector = await repo.git.line(["log", ...flags, "--ignore-missing", ref, "--"]);
  return Number(/@\{(\d+)\}$/.exec(selector)?.[1] ?? 0) * 1000;
}

export async function commitTimes(repo: Repository, commits: string[]): Promise<Map<string, number>> {
  if (commits.length === 0) return new Map();
  const listing = await repo.git.text(["rev-list", "--no-walk", "--timestamp", "--stdin"], {
    input: lines(commits),
  });
  return new Map(
    Array.from(listing.matchAll(/^(\d+) (\w+)$/gm), ([, time, oid = ""]) => [oid, Number(time) * 1000]),
  );
}

/**
 * When a remote-tracking branch was last known to be right, or null where git has kept no trace. A fetch that finds
 * nothing new writes only the FETCH_HEAD of the worktree that it ran in. A push writes only the reflog, and a clone
 * only that of the remote's HEAD.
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
