// Classifies a checkout: do its index and files match its branch? When a branch is moved from outside, its
// checkout lags at the old commit, and git shows the difference as staged changes that nobody made.
import { Buffer } from "node:buffer";
import fs from "node:fs";
import {
  checkoutToSyncIn,
  hasFinishedItsMoves,
  indexLockPath,
  type Move,
  tokenIn,
} from "./checkout/move_record.ts";
import { obstacles } from "./checkout/obstacles.ts";
import { join } from "./deps.ts";
import { checkedOutBytes, type CheckoutState, filesUnlike, readCheckout } from "./git/checkout.ts";
import { isAncestor } from "./git/commits.ts";
import { byPath, type Change, changesBetween, diffCommits } from "./git/diff.ts";
import { isRegularFile, isSubmodule, oidOf } from "./git/objects.ts";
import { readReflogs } from "./git/refs.ts";
import type { Repository } from "./git/repository.ts";
import { type Checkout, gitIn, type Worktree } from "./git/worktrees.ts";
import { exists, foldersAbove, lstat, native } from "./system/files.ts";

export type CheckoutClass =
  | "locked" // Another program holds its index.lock.
  | "current" // It does not lag. It may have edits.
  | "unknown-base" // A sync was interrupted, and the commit that the files match cannot be found.
  | "pure-lag" // It lags, and has no edits.
  | "known-edits" // It lags, and has only the edits that it had before the move.
  | "torn" // It lags, and an interrupted sync has written some files.
  | "new-edits"; // It lags, and has later edits or files in the way.

export interface Classification {
  class: CheckoutClass;
  checkout: Worktree;
  /** The commit that the index and files match: HEAD, unless the checkout lags. */
  base: string;
  /** The real uncommitted changes, measured from `base`. */
  state: CheckoutState;
  /** Edits made since the branch moved, to paths that the move does not change. */
  newEdits: string[];
  /** The edited, untracked and ignored files that syncing would overwrite. */
  overlapping: string[];
  /** The files that an interrupted sync wrote, began to write, or removed. */
  leftovers: Leftover[];
}

export interface Leftover {
  path: string;
  kind: "whole" | "prefix" | "absent";
}

const REFLOG_DEPTH = 20;
/** The reflog messages of git commands that update the checkout together with its branch. */
const MADE_IN_PLACE = /^(commit|merge|pull|rebase|checkout|reset|cherry-pick|revert|am|clone)\b/;

/** The worktrees that have `ref` checked out. */
export function checkoutsOf(worktrees: readonly Worktree[], ref: string): Worktree[] {
  return worktrees.filter((worktree) => worktree.ref === ref && !worktree.isMissing);
}

export function isLagging(verdict: Classification): boolean {
  return verdict.class !== "current" && verdict.class !== "locked";
}

export function hasForeignLock(checkout: Worktree): boolean {
  return exists(indexLockPath(checkout)) && tokenIn(checkout)?.ref !== checkout.ref;
}

export function editedPaths(state: CheckoutState): string[] {
  return [...new Set([...state.staged.keys(), ...state.edited, ...state.unmerged, ...state.submodules])]
    .sort();
}

/**
 * Classifies a checkout whose branch is at `head`, and writes nothing. `move` is holdfast's unfinished move
 * of that branch, if any. Without one, the reflog may show that another tool moved the branch.
 */
export async function classify(
  repo: Repository,
  checkout: Worktree,
  head: string,
  move: Move | null,
  reading?: CheckoutState,
): Promise<Classification> {
  const fromHead = reading ?? await readCheckout(repo, checkout);
  const atHead = { checkout, base: head, state: fromHead, newEdits: [], overlapping: [], leftovers: [] };
  if (hasForeignLock(checkout)) return { ...atHead, class: "locked" };
  if (fromHead.staged.size === 0 || checkout.operation !== null) return { ...atHead, class: "current" };

  const toSync = move && checkoutToSyncIn(move, checkout);
  const isOurLag = move !== null && toSync !== null && toSync.progress !== "synced" &&
    (toSync.base !== move.from || await isAncestor(repo, move.to, head));
  const base = isOurLag ? toSync.base : await oldTipInReflog(repo, checkout, head, fromHead);
  if (base === null) {
    const isUnexplained = move !== null && toSync?.progress === "syncing" && head !== toSync.base;
    return { ...atHead, class: isUnexplained ? "unknown-base" : "current" };
  }

  const incoming = await changesBetween(repo, base, head);
  const pending = incoming.filter(({ path }) => fromHead.staged.has(path));
  const someAtBase = pending.some(({ path, from }) => fromHead.staged.get(path)?.to === from);
  if (!someAtBase && (pending.length < incoming.length || incoming.length === 0)) {
    return { ...atHead, class: "current" };
  }

  const state = measuredFromBase(fromHead, pending);
  const inTheWay = await obstacles(repo, checkout, state, pending);
  const leftovers = isOurLag && toSync.progress === "syncing"
    ? await leftoversOfSync(repo, checkout, state, inTheWay, await changesBetween(repo, base, move.to))
    : [];
  const explained = new Set(leftovers.map(({ path }) => path));
  const overlapping = [...inTheWay.filter((path) => !explained.has(path)), ...state.unmerged];
  const accounted = new Set([...explained, ...overlapping]);
  const movedSubmodules = new Set(pending.filter(({ from }) => isSubmodule(from)).map(({ path }) => path));
  const edits = editedPaths(state).filter((path) => !accounted.has(path) && !movedSubmodules.has(path));
  const known = new Set(isOurLag ? toSync.edits : []);
  const newEdits = edits.filter((path) => !known.has(path));

  const facts = { checkout, base, state, newEdits, overlapping, leftovers };
  if (overlapping.length > 0 || newEdits.length > 0) return { ...facts, class: "new-edits" };
  if (leftovers.length > 0) return { ...facts, class: "torn" };
  return { ...facts, class: edits.length > 0 ? "known-edits" : "pure-lag" };
}

/** Restates the staged changes against the old tip. git compares with HEAD, so it counts the lag too. */
function measuredFromBase(state: CheckoutState, pending: readonly Change[]): CheckoutState {
  const staged = new Map(state.staged);
  for (const { path, from } of pending) {
    const to = staged.get(path)?.to ?? null;
    if (to === from) staged.delete(path);
    else staged.set(path, { path, from, to });
  }
  return { ...state, staged };
}

/** Finds an earlier tip of the branch that the index still matches, on every path that has changed since. */
async function oldTipInReflog(
  repo: Repository,
  checkout: Worktree,
  head: string,
  state: CheckoutState,
): Promise<string | null> {
  if (checkout.ref === null) return null;
  const [branchLog, ownLog] = await Promise.all([
    readReflogs(repo, [checkout.ref], REFLOG_DEPTH),
    readReflogs({ ...repo, git: gitIn(repo, checkout) }, ["HEAD"], 1),
  ]);
  const last = ownLog.get("HEAD")?.[0];
  if (last?.oid === head && MADE_IN_PLACE.test(last.message)) return null;
  const wasOurMove = branchLog.get(checkout.ref)?.[0]?.message.startsWith("holdfast: ");
  if (wasOurMove && hasFinishedItsMoves(repo, checkout.ref)) return null;
  const tips = (branchLog.get(checkout.ref) ?? []).map(({ oid }) => oid).filter((oid) => oid !== head);
  const diffs = await diffCommits(repo, tips.map((tip) => [tip, head]));
  const matching = tips.map((tip, at) => ({ tip, changes: diffs[at] ?? [] }))
    .filter(({ changes }) => changes.length > 0)
    .filter(({ changes }) => changes.every(({ path, from }) => state.staged.get(path)?.to === from))
    .sort((a, b) => b.changes.length - a.changes.length);
  for (const { tip } of matching) if (await isAncestor(repo, tip, head)) return tip;
  return null;
}

/** Finds the files that an interrupted sync of `written` explains: missing, fully written, or cut short. */
async function leftoversOfSync(
  repo: Repository,
  checkout: Checkout,
  state: CheckoutState,
  inTheWay: string[],
  written: Change[],
): Promise<Leftover[]> {
  const changeAt = byPath(written);
  const candidates = [...new Set([...inTheWay, ...state.edited])]
    .flatMap((path) => state.staged.has(path) ? [] : changeAt.get(path) ?? []);
  const arriving = candidates.flatMap(({ path, to }) => to && !isSubmodule(to) ? [{ path, entry: to }] : []);
  // If a filter fails, no file counts as fully written here. `isPrefixOf` may still recognize it.
  const paths = arriving.map(({ path }) => path);
  const unlike = new Set(await filesUnlike(repo, checkout, arriving).catch(() => paths));
  const whole = new Set(paths.filter((path) => !unlike.has(path)));

  const leftovers: Leftover[] = [];
  for (const change of candidates) {
    const { path } = change;
    // For git, a path under a link is absent, whatever the link leads to.
    const isUnderLink = foldersAbove(path).some((folder) =>
      lstat(join(checkout.path, folder))?.isSymbolicLink()
    );
    const stats = isUnderLink ? undefined : lstat(join(checkout.path, path));
    // A folder counts as a missing file. The files inside it are examined separately.
    if (!stats || stats.isDirectory()) leftovers.push({ path, kind: "absent" });
    else if (whole.has(path)) leftovers.push({ path, kind: "whole" });
    else if (stats.isFile() && await isPrefixOf(repo, checkout, change)) {
      leftovers.push({ path, kind: "prefix" });
    }
  }
  return leftovers;
}

/** Whether the file on disk is the start of the changed file's new content, or all of it. */
async function isPrefixOf(repo: Repository, checkout: Checkout, { path, to }: Change): Promise<boolean> {
  if (!isRegularFile(to)) return false;
  const content = fs.readFileSync(native(join(checkout.path, path)));
  const full = content.length === 0 ? content : await checkedOutBytes(repo, checkout, path, oidOf(to));
  return full !== null && Buffer.compare(full.subarray(0, content.length), content) === 0;
}
