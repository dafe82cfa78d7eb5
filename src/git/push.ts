// Pushing. Nothing is ever forced.
import { runLocking } from "./locks.ts";
import type { GitResult } from "./process.ts";
import { branchRef } from "./refs.ts";
import type { Repository } from "./repository.ts";

export function pushCommit(
  repo: Repository,
  remote: string,
  oid: string,
  branch: string,
): Promise<GitResult> {
  return runLocking(repo, [
    "push",
    "--porcelain",
    "--no-follow-tags",
    "--",
    remote,
    `${oid}:${branchRef(branch)}`,
  ], {
    writes: [`refs/remotes/${remote}/${branch}`],
    values: [oid],
    // ssh and credential helpers may have to ask on the terminal.
    ownProcessGroup: false,
    config: { [`remote.${remote}.mirror`]: "false" },
  });
}
