// Making a worktree for a branch.
import { runLocking } from "./locks.ts";
import type { GitResult } from "./process.ts";
import { branchRef } from "./refs.ts";
import { type Repository, withTemporaryFolder } from "./repository.ts";

/** The worktree stays locked with `reason`, which marks it as unfinished until `unlockWorktree`. */
export function addLockedWorktree(
  repo: Repository,
  path: string,
  branch: string,
  reason: string,
): Promise<GitResult> {
  const args = ["worktree", "add", "--quiet", "--lock", "--reason", reason, "--", path, branch];
  // The post-checkout hook may leave a job in the background, which has to be able to print later.
  return withTemporaryFolder(
    repo,
    (outputFolder) => runLocking(repo, args, { writes: [branchRef(branch)], outputFolder }),
  );
}

export async function unlockWorktree(repo: Repository, path: string): Promise<void> {
  await repo.git.bytes(["worktree", "unlock", "--", path]);
}
