// Finds the files in which commits changed the number of matches of a pattern. One git process answers for all.
import { type Change, type Pair, parseRawDiffs, RAW_DIFF } from "./diff.ts";
import { IN_BULK, lines } from "./process.ts";
import type { Repository } from "./repository.ts";

/** Those files between each pair of trees, with renames followed. `pattern` is an extended regular expression. */
export async function changesMatching(
  repo: Repository,
  pairs: readonly Pair[],
  pattern: string,
): Promise<Change[][]> {
  if (pairs.length === 0) return [];
  const args = [...RAW_DIFF, "--find-renames", "--no-textconv", "--pickaxe-regex", `-S${pattern}`];
  const input = lines(pairs.map((pair) => pair.join(" ")));
  return parseRawDiffs(await repo.git.text(args, { ...IN_BULK, input }), pairs.length);
}
