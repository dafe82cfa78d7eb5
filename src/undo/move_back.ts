// Decides whether `undo` may move the target back, or has to revert.
import { detachedLanes } from "../audit/lanes.ts";
import type { CompletedMove } from "../claim/proof.ts";
import { isAncestor, readCommits } from "../git/commits.ts";
import { branchRef, HEADS, refsContaining } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { readSurvey } from "../git/survey.ts";
import { claimedLanes, type Journal } from "../records/journal.ts";
import { mapLimited } from "../system/async.ts";
import { must } from "../system/errors.ts";

/** True if `moves` are the target's last commits, and nobody else has them. */
export async function canMoveBack(
  repo: Repository,
  journal: Journal,
  moves: CompletedMove[],
  tip: string | null,
): Promise<boolean> {
  const [first] = moves;
  const isUnbroken = moves.every(({ before }, at) => at === 0 || before === moves[at - 1]?.after);
  if (!first || !isUnbroken || moves.at(-1)?.after !== tip || journal.mayBePushed) return false;
  const oldest = (await readCommits(repo, [first.after, `^${first.before}`], ["--first-parent"])).at(-1);
  return !await isHeldElsewhere(repo, journal, must(oldest).oid);
}

/**
 * Whether a remote has `commit`, or a lane that was started or updated since the landing. Such a lane would bring
 * the undone work back when it lands, and only a revert prevents that.
 */
async function isHeldElsewhere(repo: Repository, journal: Journal, commit: string): Promise<boolean> {
  const [remotes, branches, { refs, worktrees }] = await Promise.all([
    refsContaining(repo, commit, "refs/remotes/"),
    refsContaining(repo, commit, HEADS),
    readSurvey(repo),
  ]);
  // A rebase lands a lane's own commits where it can, so a kept lane may have them without having gone on.
  const unmoved = claimedLanes(journal).filter(({ name, tip }) => refs.lane(name) === tip).map(({ name }) =>
    name
  );
  const harmless = new Set([journal.target, ...unmoved].map(branchRef));
  if (remotes.length > 0 || branches.some((ref) => !harmless.has(ref))) return true;
  const detached = detachedLanes(worktrees).filter(({ name }) => !unmoved.includes(name));
  return (await mapLimited(detached, ({ tip }) => isAncestor(repo, commit, tip))).includes(true);
}
