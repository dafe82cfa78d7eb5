// The part of verification that concerns a merge whose conflicts were resolved.
import { diffTrees } from "../git/diff.ts";
import type { MergeAnswer } from "../git/merge.ts";
import type { Repository } from "../git/repository.ts";
import type { ResolvedFile } from "./claim.ts";

/**
 * Compares `tree` with git's own merge. Returns the conflicts that `files` do not resolve, and the other paths
 * that differ although `files` do not name them.
 */
export async function unexplainedPaths(
  repo: Repository,
  merge: MergeAnswer,
  tree: string,
  files: readonly ResolvedFile[] = [],
): Promise<{ unresolved: string[] | null; differing: string[] }> {
  const named = new Set(files.map(({ path }) => path));
  const open = merge.conflicts.filter((path) => !named.has(path));
  if (!merge.isClean && (open.length > 0 || named.size === 0)) return { unresolved: open, differing: [] };
  const [changes = []] = merge.tree === tree ? [] : await diffTrees(repo, [[merge.tree, tree]]);
  return { unresolved: null, differing: changes.map(({ path }) => path).filter((path) => !named.has(path)) };
}
