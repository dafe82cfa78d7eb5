// Counts the lines that differ between commits. One git process answers for many pairs.
import type { Pair } from "./diff.ts";
import { IN_BULK, lines } from "./process.ts";
import type { Repository } from "./repository.ts";

export interface LineCount {
  added: number;
  deleted: number;
}

/** As `git diff --shortstat` counts them: a renamed file only by its edits, and a binary file not at all. */
export async function countLines(repo: Repository, pairs: readonly Pair[]): Promise<LineCount[]> {
  if (pairs.length === 0) return [];
  const options = ["--always", "-r", "--shortstat", "--find-renames", "--no-ext-diff", "--no-textconv"];
  const output = await repo.git.text(["diff-tree", "--stdin", ...options], {
    ...IN_BULK,
    input: lines(pairs.map(([from, to]) => `${to} ${from}`)),
  });
  // git does not translate these words.
  return output.split(/^[0-9a-f]{40,}$/m).slice(1).map((summary) => ({
    added: Number(/(\d+) insertion/.exec(summary)?.[1] ?? 0),
    deleted: Number(/(\d+) deletion/.exec(summary)?.[1] ?? 0),
  }));
}
