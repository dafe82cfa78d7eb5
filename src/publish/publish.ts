// This folder moves a branch, and brings its checkouts and the remote along. This file is the publish seam:
// the only code that moves a user's ref. It does so only with a proof from a verifier.
import {
  MOVE,
  type Move,
  type Mover,
  pendingMove,
  releaseIndexLock,
  takeIndexLock,
} from "../checkout/move_record.ts";
import { obstacles } from "../checkout/obstacles.ts";
import { demandProof, type Proof } from "../claim/proof.ts";
import { indexStamp } from "../git/checkout.ts";
import { isAncestor } from "../git/commits.ts";
import { changesBetween, type CommitDiff } from "../git/diff.ts";
import { installedHooks, runHook } from "../git/hooks.ts";
import { branchName, readRef } from "../git/refs.ts";
import { type Repository, seenFrom } from "../git/repository.ts";
import { listWorktrees, rebaseHolding, type Worktree } from "../git/worktrees.ts";
import { setOrigHead, swapRef, updateRefs } from "../git/write_refs.ts";
import {
  checkoutsOf,
  type Classification,
  classify,
  editedPaths,
  hasForeignLock,
  isLagging,
} from "../preflight.ts";
import type { Context } from "../repo/context.ts";
import { withLock } from "../repo/lock.ts";
import { sleep } from "../system/async.ts";
import { EXIT, explained, type HoldfastError, must, refusal, RUN_AGAIN } from "../system/errors.ts";
import { short } from "../system/text.ts";
import {
  busyCheckout,
  heldByRebase,
  inTheWay,
  lagging,
  lockedIndex,
  refuseBrokenLink,
} from "./checkout_refusals.ts";
import {
  type Adopted,
  prepareSyncs,
  resumeSync,
  type ResumeSyncOptions,
  rollBack,
  stageAdopted,
  type Sync,
  syncCheckouts,
} from "./sync.ts";

/** How long to wait for someone else's index.lock. An editor's `git status` holds it for an instant. */
const INDEX_LOCK_PATIENCE_MS = 1500;

export interface PublishOptions extends Mover {
  /** For the reflog. */
  reason: string;
  /** What `inspectCheckouts` found a moment ago. A checkout whose index is unchanged is not read again. */
  inspected?: Classification[];
  /** Does not finish an unfinished move first. Its lagging checkouts go straight to the new tip. For `undo`. */
  overLag?: boolean;
  /** The user's uncommitted changes that the new commit contains. They do not count as being in the way. */
  adopted?: readonly Adopted[];
}

export function moveLockName(ref: string): string {
  return `moves of ${branchName(ref)}`;
}

/**
 * Runs `work` under the lock for moving a branch and its checkouts. No check runs under it, but a push and its hook do.
 * Calls may nest, so a caller can hold it while it reads the tip, builds on it and publishes.
 */
export async function withMoveLock<T>(
  context: Context,
  ref: string,
  id: string,
  work: () => Promise<T>,
): Promise<T> {
  const held = context.heldMoveLocks;
  if (held.has(ref)) return await work();
  return await withLock(context, moveLockName(ref), id, async () => {
    held.add(ref);
    try {
      return await work();
    } finally {
      held.delete(ref);
    }
  });
}

export interface SettleOptions extends ResumeSyncOptions {
  /** The move to finish if its record is lost. */
  fallback?: Pick<Move, "id" | "isLanding" | "from" | "to">;
}

/** Finishes a move of `ref` that was interrupted, if there is one. Refuses if that could overwrite work. */
export function finishInterruptedMove(
  context: Context,
  ref: string,
  id: string,
  options: SettleOptions = {},
): Promise<void> {
  const { repo } = context;
  return withMoveLock(context, ref, id, async () => {
    const [worktrees, head] = await Promise.all([listWorktrees(repo), readRef(repo, ref)]);
    refuseBrokenLink(worktrees, ref);
    const checkouts = checkoutsOf(worktrees, ref);
    const fallback = options.fallback && { ...options.fallback, ref, checkouts: [] };
    const move = pendingMove(repo, ref, checkouts) ?? fallback;
    if (!move) return MOVE.file(repo, ref).remove();
    await waitForIndexLocks(checkouts);
    await resumeSync(context, move, head ?? move.from, head === null ? [] : checkouts, options);
  });
}

export function hasInterruptedMove(repo: Repository, ref: string, worktrees: Worktree[]): boolean {
  return MOVE.file(repo, ref).exists() || pendingMove(repo, ref, checkoutsOf(worktrees, ref)) !== null;
}

async function waitForIndexLocks(checkouts: Worktree[]): Promise<void> {
  const deadline = Date.now() + INDEX_LOCK_PATIENCE_MS;
  while (checkouts.some(hasForeignLock) && Date.now() < deadline) await sleep(25);
}

/** Classifies every checkout of `ref`. Refuses if one is locked or busy, or lags because of another tool. */
export async function inspectCheckouts(
  repo: Repository,
  ref: string,
  head: string,
  worktrees: Worktree[],
  earlier: Classification[] = [],
): Promise<Classification[]> {
  const rebasing = rebaseHolding(worktrees, ref);
  if (rebasing) throw heldByRebase(ref, rebasing);
  refuseBrokenLink(worktrees, ref);
  const checkouts = checkoutsOf(worktrees, ref);
  await waitForIndexLocks(checkouts);
  const move = pendingMove(repo, ref, checkouts);
  return await Promise.all(checkouts.map(async (checkout) => {
    if (checkout.operation) throw busyCheckout(checkout, `a ${checkout.operation}`);
    const reading = earlier.find((verdict) =>
      verdict.class === "current" && verdict.checkout.gitDir === checkout.gitDir &&
      verdict.state.index.stamp === indexStamp(checkout)
    );
    const verdict = await classify(repo, checkout, head, move, reading?.state);
    if (verdict.class === "locked") throw lockedIndex(checkout);
    if (verdict.state.unmerged.length > 0) throw busyCheckout(checkout, "an unresolved conflict");
    if (verdict.class === "unknown-base" || (isLagging(verdict) && !move)) throw lagging(verdict, move);
    return verdict;
  }));
}

/** Refuses if moving the checkouts to `to` would overwrite anything. */
export async function refuseObstacles(
  repo: Repository,
  verdicts: Classification[],
  to: string,
  { adopted = [], diff }: { adopted?: readonly Adopted[]; diff?: CommitDiff } = {},
): Promise<void> {
  for (const { checkout, base, state, leftovers } of verdicts) {
    const taken = adopted.filter((change) => change.checkout === checkout.path);
    const ours = new Set([...leftovers, ...taken].map(({ path }) => path));
    const found = await obstacles(repo, checkout, state, await changesBetween(repo, base, to, diff));
    const paths = found.filter((path) => !ours.has(path));
    if (paths.length > 0) throw inTheWay(checkout, paths);
  }
}

/**
 * Moves a branch with one compare-and-swap, and brings its checkouts along.
 * An error with exit code 3 means that the ref has moved and a checkout has not followed;
 * after any other, nothing has changed. Returns the checkouts that followed.
 */
export function publish(context: Context, proof: Proof, options: PublishOptions): Promise<Worktree[]> {
  demandProof(proof);
  const { repo } = context;
  const { ref, to } = proof;
  const from = must(proof.from, "the old tip");
  return withMoveLock(context, ref, options.id, async () => {
    let worktrees = await listWorktrees(repo, ref);
    if (!options.overLag && hasInterruptedMove(repo, ref, worktrees)) {
      await finishInterruptedMove(context, ref, options.id);
      worktrees = await listWorktrees(repo, ref);
    }
    const checkouts = checkoutsOf(worktrees, ref);
    if (checkouts.some(({ head, operation }) => head !== from && !operation)) throw targetMoved(ref, from);
    const verdicts = await inspectCheckouts(repo, ref, from, worktrees, options.inspected);
    const diff = checkouts.length === 0
      ? undefined
      : { from, to, changes: await changesBetween(repo, from, to, proof.diff) };
    await refuseObstacles(repo, verdicts, to, { adopted: options.adopted, diff });
    for (const { path } of worktrees.filter((worktree) => worktree.ref === ref && worktree.isMissing)) {
      context.warn(`The checkout of ${branchName(ref)} in ${path} is missing, so it does not follow.`);
    }

    const earlier = pendingMove(repo, ref, checkouts);
    if (earlier) { for (const verdict of verdicts) await rollBack(context, verdict, earlier); }
    const move = moveOf(proof, from, options, verdicts);
    let syncs: Sync[];
    try {
      if (checkouts.length > 0) MOVE.file(repo, move.ref).write(move);
      await lockIndexes(checkouts, move);
      context.safePoint();
      for (const checkout of checkouts) await stageAdopted(repo, checkout, options.adopted ?? []);
      syncs = prepareSyncs(repo, move, checkouts);
      await compareAndSwap(repo, proof, options.reason);
    } catch (error) {
      if (earlier && verdicts.some(isLagging)) MOVE.file(repo, earlier.ref).write(earlier);
      else cancelMove(repo, move);
      throw error;
    }
    await syncCheckouts(context, move, syncs, diff).catch((error: unknown) => {
      throw explained(error).with({ exitCode: EXIT.stopped });
    });
    return checkouts;
  });
}

function moveOf(
  { ref, to }: Proof,
  from: string,
  { id, isLanding }: Mover,
  verdicts: Classification[],
): Move {
  const checkouts = verdicts.map(({ checkout: { path, gitDir }, base, state }) => (
    { path, gitDir, base, edits: editedPaths(state), progress: "waiting" as const }
  ));
  return { id, isLanding, ref, from, to, checkouts };
}

function cancelMove(repo: Repository, move: Move): void {
  for (const checkout of move.checkouts) releaseIndexLock(checkout, move.ref);
  MOVE.file(repo, move.ref).remove();
}

/** Takes each index.lock before the ref moves. Otherwise a `git commit` could record the old index on the new tip. */
async function lockIndexes(checkouts: Worktree[], move: Move): Promise<void> {
  for (const checkout of checkouts) {
    if (takeIndexLock(checkout, move)) continue;
    await waitForIndexLocks([checkout]);
    if (!takeIndexLock(checkout, move)) throw lockedIndex(checkout);
  }
}

function targetMoved(ref: string, from: string | null): HoldfastError {
  const fault = from === null ? "already exists" : `has moved on from ${short(from)}`;
  return refusal("target-moved", `${branchName(ref)} ${fault}.`, RUN_AGAIN);
}

/** Moves the ref, if it is still where the proof starts. Call it directly only for a branch with no checkout. */
export async function compareAndSwap(repo: Repository, proof: Proof, reason: string): Promise<void> {
  demandProof(proof);
  const { ref, from, to } = proof;
  const { code, failure } = await swapRef(repo, proof, `holdfast: ${reason}`);
  if (!failure) return;
  const now = await readRef(repo, ref);
  // git may have been killed after it moved the ref, and then the move counts.
  if (now !== null && now !== from && code !== 128 && await isAncestor(repo, to, now)) return;
  throw now === from ? failure : targetMoved(ref, from);
}

/** Moves a branch to the commit of a merge that is open in its checkout. The index and files there hold it already. */
export function publishStaged(
  context: Context,
  proof: Proof,
  { id, reason }: Pick<PublishOptions, "id" | "reason">,
): Promise<void> {
  return withMoveLock(context, proof.ref, id, () => compareAndSwap(context.repo, proof, reason));
}

/** Makes branches that must not exist yet, in one git call. */
export async function createBranches(repo: Repository, proofs: Proof[], reason: string): Promise<void> {
  proofs.forEach(demandProof);
  await updateRefs(repo, proofs.map(({ ref, to }) => ({ verb: "create", ref, oid: to })), reason);
}

/** Runs the post-merge hook as `git merge` would, and says if there was one. The branch has moved, so a failure only warns. */
export async function runPostMergeHook(
  context: Context,
  checkouts: Worktree[],
  oldTip: string,
  { isSquash = false } = {},
): Promise<boolean> {
  let hasRun = false;
  for (const checkout of checkouts) {
    const repo = await seenFrom(context.repo, checkout);
    if ((await installedHooks(repo, ["post-merge"])).length === 0) continue;
    await setOrigHead(repo, checkout, oldTip);
    const { isOk, output } = await runHook(repo, "post-merge", [isSquash ? "1" : "0"]);
    if (!isOk) context.warn(`The post-merge hook failed in ${checkout.path}. ${output}`.trim());
    else if (output) context.note(output);
    hasRun = true;
  }
  return hasRun;
}
