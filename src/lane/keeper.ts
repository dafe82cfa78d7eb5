// `git gc` does not look into the trash. A keeper is a commit that holds what only a trashed worktree refers to.
import { stagedChanges } from "../git/checkout.ts";
import { commitsOfOperation, commitsOfOwnRefs } from "../git/holders.ts";
import type { Repository } from "../git/repository.ts";
import type { Worktree } from "../git/worktrees.ts";
import { writeCommits } from "../git/write_commits.ts";
import { mapLimited } from "../system/async.ts";

/**
 * For each worktree, a commit with its staged files. Its parents are the worktree's HEAD, its own refs, and what a
 * merge or rebase that is under way there has set aside.
 */
export async function writeKeepers(repo: Repository, worktrees: readonly Worktree[]): Promise<string[]> {
  const commits = await mapLimited(worktrees, async (worktree) => {
    const { head, gitDir, operation } = worktree;
    if (head === null) return [];
    const setAside = operation ? await commitsOfOperation(repo, gitDir) : [];
    return [{
      parents: [...new Set([head, ...setAside, ...await commitsOfOwnRefs(repo, gitDir)])],
      edits: await stagedChanges(repo, gitDir, head),
    }];
  });
  return (await writeCommits(repo, commits.flat())).map(({ oid }) => oid);
}
