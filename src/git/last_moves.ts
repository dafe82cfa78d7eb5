// When refs last moved, and when commits were made. Times are in milliseconds.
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
