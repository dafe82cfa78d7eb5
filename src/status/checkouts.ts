// Inspects each checkout for uncommitted work, and for lag behind its branch.
import { pendingMove } from "../checkout/move_record.ts";
import { readCheckout, uncommittedPaths } from "../git/checkout.ts";
import { branchName } from "../git/refs.ts";
import { unlessRemoved, type Worktree } from "../git/worktrees.ts";
import { classify, isLagging } from "../preflight.ts";
import { lagging } from "../publish/checkout_refusals.ts";
import { moveLockName } from "../publish/publish.ts";
import type { Context } from "../repo/context.ts";
import type { LockEntry } from "../repo/lock.ts";
import { withoutCheckouts } from "../scratch/copy.ts";
import { mapLimited } from "../system/async.ts";
import { holdfast, sentence } from "../system/errors.ts";
import { printable } from "../system/text.ts";
import { orWarn, type Warn } from "./or_warn.ts";

/** A checkout whose branch moved while its index and files did not. */
export interface Lag {
  /** The classifier's word for it, such as `pure-lag` or `new-edits`. */
  class: string;
  /** The landing that moved the branch, if one did. */
  landing: string | null;
  /** What happened, in words. */
  message: string;
  /** What the user can do, best first. */
  remedies: string[];
  /** The best holdfast command to run about it. */
  command: string;
}

/** One worktree, the main one included. */
export interface CheckoutStatus {
  /** Its folder. */
  path: string;
  /** Null where its HEAD is detached. */
  branch: string | null;
  /** The paths with uncommitted work, not counting what a lag causes. An untracked folder ends in a slash. */
  inFlight: string[];
  /** The rebase, merge or the like that is under way there. */
  operation: string | null;
  /** Whether another process holds its `index.lock`, or was killed holding it. */
  indexLocked: boolean;
  /** Null unless it lags. */
  lag: Lag | null;
}

/** Whether a running process is moving this branch. Its checkouts then lag only for a moment. */
export function isBeingMoved(locks: LockEntry[], ref: string): boolean {
  return locks.some(({ caller, liveness }) => liveness !== "dead" && caller?.name === moveLockName(ref));
}

/** Inspects every worktree. One that cannot be read is left out, with a warning. */
export async function checkoutStatuses(
  context: Context,
  worktrees: Worktree[],
  locks: LockEntry[],
): Promise<CheckoutStatus[]> {
  const statuses = await mapLimited(worktrees.filter(({ isMissing }) => !isMissing), (worktree) => {
    context.safePoint();
    const warn: Warn = (message) => context.warn(sentence(`In ${printable(worktree.path)}: `, message));
    return orWarn<CheckoutStatus | null>(
      warn,
      null,
      () => checkoutStatus(context, worktree, worktrees, locks),
    );
  });
  return statuses.flatMap((found) => found ?? []);
}

async function checkoutStatus(
  { repo, spell }: Context,
  worktree: Worktree,
  all: Worktree[],
  locks: LockEntry[],
): Promise<CheckoutStatus> {
  const { path, ref, head, operation } = worktree;
  const plain = {
    path,
    branch: ref && branchName(ref),
    inFlight: [],
    operation,
    indexLocked: false,
    lag: null,
  };
  if (ref !== null && isBeingMoved(locks, ref)) return plain;
  const state = await unlessRemoved(
    worktree,
    readCheckout(repo, worktree, { others: true, isForReport: true }),
  );
  if (state === null) return plain;

  const move = ref === null ? null : pendingMove(repo, ref, [worktree]);
  const verdict = head === null ? null : await classify(repo, worktree, head, move, state);
  const indexLocked = verdict?.class === "locked";
  // In these two cases, the changes that a lag causes cannot be told from real work, so none is listed.
  const isAmbiguous = verdict?.class === "unknown-base" || (indexLocked && move !== null);
  const holdsOnlyWorktrees = (one: string): boolean =>
    one.endsWith("/") && withoutCheckouts(path, one.slice(0, -1), all.map(({ path }) => path)).length === 0;
  const notWork = new Set([
    ...verdict?.leftovers.map((leftover) => leftover.path) ?? [],
    ...state.untracked.filter(holdsOnlyWorktrees),
  ]);
  const paths = isAmbiguous ? [] : [...uncommittedPaths(verdict?.state ?? state), ...state.submodules];
  const found = { ...plain, indexLocked, inFlight: [...new Set(paths)].filter((one) => !notWork.has(one)) };
  if (verdict === null || !isLagging(verdict)) return found;
  const { message, remedies } = lagging(verdict, move);
  const command = spell(remedies.find(({ commands }) => commands) ?? holdfast(["doctor"]));
  const landing = move?.isLanding ? move.id : null;
  return {
    ...found,
    lag: { class: verdict.class, landing, message, remedies: remedies.map(spell), command },
  };
}
