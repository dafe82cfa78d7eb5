// What a command sees to before it moves a lane's branch.
import { inspectWorktree } from "../checkout/lane_work.ts";
import { branchRef } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { listWorktrees, type Worktree } from "../git/worktrees.ts";
import { checkoutsOf, type Classification } from "../preflight.ts";
import { refuseBrokenLink } from "../publish/checkout_refusals.ts";
import { inspectCheckouts } from "../publish/publish.ts";
import { refusal, remedy } from "../system/errors.ts";

/** The lane's checkouts. Throws unless each is at `tip`, and has no uncommitted work. */
export async function cleanCheckoutsOf(
  repo: Repository,
  lane: string,
  tip: string,
  worktrees: Worktree[],
): Promise<{ checkouts: Worktree[]; inspected: Classification[] }> {
  const ref = branchRef(lane);
  refuseBrokenLink(worktrees, ref, { needsFiles: true });
  const hasMoved = checkoutsOf(worktrees, ref).some(({ head }) => head !== tip);
  const checkouts = checkoutsOf(hasMoved ? await listWorktrees(repo, ref) : worktrees, ref);
  const inspected = await inspectCheckouts(repo, ref, tip, checkouts);
  for (const checkout of checkouts) {
    const { uncommitted } = await inspectWorktree(repo, checkout);
    if (uncommitted) {
      throw refusal(
        "dirty-lane",
        `${lane} has ${uncommitted}.`,
        remedy("Commit that work in the lane, then run the same command again."),
      );
    }
  }
  return { checkouts, inspected };
}
