// When refs last moved or were fetched, and when commits were made. Times are in milliseconds.
import { join } from "../deps.ts";
import { listFolder, lstat, readText } from "../system/files.ts";
import { IN_BULK, lines } from "./process.ts";
import type { Repository } from "./repository.ts";

/** By the ref's reflog, or 0 where it has none. */
export async function lastUpdateOf(repo: Repository, ref: string): Promise<number> {
  const flags = ["--walk-reflogs", "--max-count=1", "--no-show-signature", "--date=unix", "--format=%gd"];
  const selector = await repo.git.line(["log", ...flags, "--ignore-missing", ref, "--"]);
  return Number(/@\{(\d+)\}$/.exec(selector)?.[1] ?? 0) * 1000;
}

/** The same for many refs, in one call. A ref that has no reflog is left out. */
export async function lastUpdatesOf(repo: Repository, refs: string[]): Promise<Map<string, number>> {
  if (refs.length === 0) return new Map();
  const flags = ["--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%gD", "--ignore-missing"];
  const listing = await repo.git.text(["log", ...flags, "--stdin"], {
    ...IN_BULK,
    input: lines(refs),
    config: { "core.warnAmbiguousRefs": "false" },
  });
  const newestLast = [...listing.matchAll(/^(.+)@\{(\d+)\}$/gm)].reverse();
  return new Map(newestLast.map(([, ref = "", time]) => [ref, Number(time) * 1000]));
}

/** When the commit was made that lies `depth` first parents below `tip`. Null where the history is shorter. */
export async function timeOfFirstParent(
  repo: Repository,
  tip: string,
  depth: number,
): Promise<number | null> {
  const flags = ["--first-parent", "--timestamp", `--skip=${depth}`, "--max-count=1"];
  const line = await repo.git.line(["rev-list", ...flags, tip, "--"]);
  return line ? parseInt(line) * 1000 : null;
}

export async function commitTimes(repo: Repository, commits: string[]): Promise<Map<string, number>> {
  if (commits.length === 0) return new Map();
  const listing = await repo.git.text(["rev-list", "--no-walk", "--timestamp", "--stdin"], {
    ...IN_BULK,
    input: lines(commits),
    config: { "core.warnAmbiguousRefs": "false" },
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
