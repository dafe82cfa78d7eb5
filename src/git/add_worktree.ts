// Making a worktree for a branch.
import { runLocking } from "./locks.ts";
import type { GitResult } from "./process.ts";
import { branchRef } from "./refs.ts";
import type { Repository } from "./repository.ts";

/** The worktree stays locked with `reason`, which marks it as unfinished until `unlockWorktree`. */
export function addLockedWorktree(
  repo: Repository,
  path: string,
  branch: string,
  reason: string,
): Promise<GitResult> {
  const args = ["worktree", "add", "--quiet", "--lock", "--reason", reason, "--", path, branch];
  return runLocking(repo, args, { writes: [branchRef(branch)] });
}

export async function unlockWorktree(repo: Repository, path: string): Promise<void> {
  await repo.git.bytes(["worktree", "unlock", "--", path]);
}
