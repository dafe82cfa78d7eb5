// The errors for a branch that cannot move, or a checkout that cannot follow it. Each remedy is safe to follow
// literally: none says to commit, stash or discard what a lagging checkout shows.
import { linkProblem } from "../checkout/lane_work.ts";
import { indexLockPath, type Mover } from "../checkout/move_record.ts";
import { branchName } from "../git/refs.ts";
import type { Worktree } from "../git/worktrees.ts";
import type { Classification } from "../preflight.ts";
import { holdfast, type HoldfastError, refusal, type Remedy, remedy, sentence } from "../system/errors.ts";
import { listed } from "../system/text.ts";

const NOTHING_IS_LOST = "Nothing is lost. The staged changes that git shows there are not real changes.";

const branchOf = (checkout: Worktree): string => branchName(checkout.ref ?? "HEAD");

export function lockedIndex(checkout: Worktree): HoldfastError {
  return refusal(
    "index-locked",
    `${indexLockPath(checkout)} exists and is not holdfast's: another git process is at work in ` +
      `${checkout.path}, or was killed there.`,
    remedy("Let that process finish, then run the same command again."),
  );
}

export function busyCheckout(checkout: Worktree, what: string): HoldfastError {
  return refusal(
    "target-busy",
    `${branchOf(checkout)} is in the middle of ${what} in ${checkout.path}.`,
    remedy("Let whoever started that finish it, then run the same command again."),
  );
}

/**
 * Such a checkout could not follow its branch, and would show the move as deletions once it is linked again.
 * `needsFiles` is for a caller that works in the checkout. It also refuses one whose files are not this repository's.
 */
export function refuseBrokenLink(
  worktrees: readonly Worktree[],
  ref: string,
  { needsFiles = false } = {},
): void {
  const unlinked = worktrees.find((worktree) =>
    worktree.ref === ref && (needsFiles ? linkProblem(worktree) : worktree.link === "broken")
  );
  if (!unlinked) return;
  throw refusal(
    "broken-worktree",
    `The checkout of ${branchName(ref)} could not follow its branch: ${linkProblem(unlinked)}.`,
    unlinked.link === "broken"
      ? holdfast(["doctor", "--fix"], "fixes the link; then run the same command again")
      : holdfast(["doctor"], "says how to fix that"),
  );
}

export function heldByRebase(ref: string, worktree: Worktree): HoldfastError {
  const branch = branchName(ref);
  return refusal(
    "target-busy",
    `${branch} is held by a rebase in ${worktree.path}, which will move it when it ends (--update-refs).`,
    remedy("Let whoever started that rebase finish it, then run the same command again."),
  );
}

export function inTheWay(checkout: Worktree, paths: string[]): HoldfastError {
  return refusal(
    "in-the-way",
    `In ${checkout.path}, local edits, untracked or ignored files would be overwritten: ${listed(paths)}.`,
    remedy("Put that work somewhere safe, so that those paths are free, then run the same command again."),
  );
}

function finishRemedy(mover: Mover | null, flag?: string): Remedy {
  const command = mover?.isLanding ? ["resume", mover.id] : ["doctor", "--fix"];
  return holdfast(
    flag ? [...command, flag] : command,
    flag ? "finish, and keep those edits" : "update the checkout",
  );
}

/** The error for a checkout that is behind its branch, and that this command will not bring along. */
export function lagging(verdict: Classification, mover: Mover | null): HoldfastError {
  const { checkout, overlapping, newEdits } = verdict;
  const lag = `${branchOf(checkout)} moved, but the checkout in ${checkout.path} has not caught up`;
  const undo = mover?.isLanding
    ? [holdfast(["undo", mover.id], "take the landing back; the edits stay")]
    : [];
  if (verdict.class === "unknown-base") {
    return refusal(
      "unknown-base",
      `${lag}, and the branch has moved again since, so the commit that the checkout has is not known.`,
      ...undo,
      remedy("Copy what you need out of that checkout, and work in a new worktree of the branch."),
    );
  }
  if (overlapping.length > 0) {
    return refusal(
      "lagging-checkout",
      `${lag}, and incoming paths were changed there since: ${
        listed([...overlapping, ...newEdits])
      }.\n${NOTHING_IS_LOST}`,
      ...undo,
      sentence(
        `Move any of ${listed(overlapping)} that you changed out of the checkout, then run `,
        holdfast(["doctor", "--fix", "--keep-edits"]),
        ".",
      ),
    );
  }
  if (newEdits.length === 0) {
    return refusal("lagging-checkout", `${lag}.\n${NOTHING_IS_LOST}`, finishRemedy(mover));
  }
  return refusal(
    "lagging-checkout",
    `${lag}, and these were edited or deleted there since: ${listed(newEdits)}.\n${NOTHING_IS_LOST}`,
    finishRemedy(mover, "--keep-edits"),
    ...undo,
  );
}

export function syncFailed(checkout: Worktree, mover: Mover, cause: string): HoldfastError {
  const branch = branchOf(checkout);
  return refusal(
    "sync-failed",
    `${branch} moved, but the checkout in ${checkout.path} could not follow: ${cause}\n${NOTHING_IS_LOST}`,
    { ...finishRemedy(mover), effect: "finish, once that is fixed" },
    ...(mover.isLanding ? [holdfast(["undo", mover.id], "take the landing back")] : []),
  );
}
