// The one classifier: has a checkout followed its branch, and if not, what is safe to do about it?
import { Buffer } from "node:buffer";
import fs from "node:fs";
import { join } from "./deps.ts";
import { exists, lstat, native } from "./system/files.ts";
import { checkedOutBytes, type CheckoutState, filesUnlike, readCheckout } from "./git/checkout.ts";
import { isAncestor } from "./git/commits.ts";
import { byPath, type Change, changesBetween, diffCommits } from "./git/diff.ts";
import { type Entry, isRegularFile, isSubmodule, oidOf } from "./git/objects.ts";
import { readReflogs } from "./git/refs.ts";
import type { Repository } from "./git/repository.ts";
import { type Checkout, gitIn, type Worktree } from "./git/worktrees.ts";
import {
  checkoutToSyncIn,
  hasFinishedItsMoves,
  indexLockPath,
  type Move,
  tokenIn,
} from "./checkout/move_record.ts";
import { obstacles } from "./checkout/obstacles.ts";

/** In the order in which they are tried. */
export type CheckoutClass =
  | "locked"
  | "current"
  | "unknown-base"
  | "pure-lag"
  | "known-edits"
  | "torn"
  | "new-edits";

export interface Verdict {
  class: CheckoutClass;
  checkout: Worktree;
  /** The commit that the index and files stand at: HEAD, unless the checkout lags. */
  base: string;
  /** Its uncommitted changes, measured from `base`: without the phantoms of a lag. */
  state: CheckoutState;
  /** Edits made since the move that no incoming path touches. */
  newEdits: string[];
  /** Edits, untracked and ignored files that an incoming path would overwrite. */
  overlapping: string[];
  /** What an interrupted sync wrote, or had removed to write anew. */
  leftovers: Leftover[];
}

export interface Leftover {
  path: string;
  kind: "whole" | "prefix" | "absent";
}

const REFLOG_DEPTH = 20;
/** Reflog messages of git commands that bring their own checkout along. */
const MADE_IN_PLACE = /^(commit|merge|pull|rebase|checkout|reset|cherry-pick|revert|am|clone)\b/;

/** The checkouts that have to follow `ref`. */
export function checkoutsOf(worktrees: readonly Worktree[], ref: string): Worktree[] {
  return worktrees.filter((worktree) => worktree.ref === ref && !worktree.isMissing);
}

export function isLagging(verdict: Verdict): boolean {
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
 * Classifies a checkout whose branch is at `head`. `move` is our unfinished move of that branch, if any;
 * without one, the reflog may show that another tool left it behind. Reads only.
 */
export async function classify(
  repo: Repository,
  checkout: Worktree,
  head: string,
  move: Move | null,
  reading?: CheckoutState,
): Promise<Verdict> {
  const asRead = reading ?? await readCheckout(repo, checkout);
  const plain = { checkout, base: head, state: asRead, newEdits: [], overlapping: [], leftovers: [] };
  if (hasForeignLock(checkout)) return { ...plain, class: "locked" };
  if (asRead.staged.size === 0 || checkout.operation !== null) return { ...plain, class: "current" };

  const toSync = move && checkoutToSyncIn(move, checkout);
  const isOurs = move !== null && toSync !== null && toSync.progress !== "synced" &&
    (toSync.base !== move.from || await isAncestor(repo, move.to, head));
  const base = isOurs ? toSync.base : await oldTipInReflog(repo, checkout, head, asRead);
  if (base === null) {
    const isUnexplained = move !== null && toSync?.progress === "syncing" && head !== toSync.base;
    return { ...plain, class: isUnexplained ? "unknown-base" : "current" };
  }

  const incoming = await changesBetween(repo, base, head);
  const pending = incoming.filter(({ path }) => asRead.staged.has(path));
  const someAtBase = pending.some(({ path, from }) => asRead.staged.get(path)?.to === from);
  if (!someAtBase && (pending.length < incoming.length || incoming.length === 0)) {
    return { ...plain, class: "current" };
  }

  const state = measuredFromBase(asRead, pending);
  const inTheWay = await obstacles(repo, checkout, state, pending);
  const leftovers = isOurs && toSync.progress === "syncing"
    ? await leftoversOfSync(repo, checkout, state, inTheWay, await changesBetween(repo, base, move.to))
    : [];
  const explained = new Set(leftovers.map(({ path }) => path));
  const overlapping = [...inTheWay.filter((path) => !explained.has(path)), ...state.unmerged];
  const accounted = new Set([...explained, ...overlapping]);
  const movedSubmodules = new Set(pending.filter(({ from }) => isSubmodule(from)).map(({ path }) => path));
  const edits = editedPaths(state).filter((path) => !accounted.has(path) && !movedSubmodules.has(path));
  const known = new Set(isOurs ? toSync.edits : []);
  const newEdits = edits.filter((path) => !known.has(path));

  const facts = { checkout, base, state, newEdits, overlapping, leftovers };
  if (overlapping.length > 0 || newEdits.length > 0) return { ...facts, class: "new-edits" };
  if (leftovers.length > 0) return { ...facts, class: "torn" };
  return { ...facts, class: edits.length > 0 ? "known-edits" : "pure-lag" };
}

/** git measures the index from HEAD, so a lag shows as staged changes that nobody made. */
function measuredFromBase(state: CheckoutState, pending: readonly Change[]): CheckoutState {
  const staged = new Map(state.staged);
  for (const { path, from } of pending) {
    const to = staged.get(path)?.to ?? null;
    if (to === from) staged.delete(path);
    else staged.set(path, { path, from, to });
  }
  return { ...state, staged };
}

/** The earlier tip of the branch at which the index stands on every path that changed since. */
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
  const fitting = tips.map((tip, at) => ({ tip, changes: diffs[at] ?? [] }))
    .filter(({ changes }) => changes.length > 0)
    .filter(({ changes }) => changes.every(({ path, from }) => state.staged.get(path)?.to === from))
    .sort((a, b) => b.changes.length - a.changes.length);
  for (const { tip } of fitting) if (await isAncestor(repo, tip, head)) return tip;
  return null;
}

/** The suspects that are exactly what a sync of `written` leaves: absent, new, or a prefix of new. */
async function leftoversOfSync(
  repo: Repository,
  checkout: Checkout,
  state: CheckoutState,
  suspects: string[],
  written: Change[],
): Promise<Leftover[]> {
  const changeAt = byPath(written);
  const candidates = [...new Set([...suspects, ...state.edited])]
    .flatMap((path) => state.staged.has(path) ? [] : changeAt.get(path) ?? []);
  const arriving = candidates.flatMap(({ path, to }) => to && !isSubmodule(to) ? [{ path, entry: to }] : []);
  // A filter that fails proves nothing, and then only the plain bytes can.
  const unlike = await filesUnlike(repo, checkout, arriving).catch(() => arriving.map(({ path }) => path));
  const whole = new Set(arriving.map(({ path }) => path));
  for (const path of unlike) whole.delete(path);

  const leftovers: Leftover[] = [];
  for (const { path, to } of candidates) {
    const stats = lstat(join(checkout.path, path));
    // The files inside a folder are suspects of their own.
    if (!stats || stats.isDirectory()) leftovers.push({ path, kind: "absent" });
    else if (whole.has(path)) leftovers.push({ path, kind: "whole" });
    else if (stats.isFile() && await isPrefixOf(repo, checkout, path, to)) {
      leftovers.push({ path, kind: "prefix" });
    }
  }
  return leftovers;
}

async function isPrefixOf(
  repo: Repository,
  checkout: Checkout,
  path: string,
  entry: Entry | null,
): Promise<boolean> {
  if (!isRegularFile(entry)) return false;
  const content = fs.readFileSync(native(join(checkout.path, path)));
  const full = content.length === 0 ? content : await checkedOutBytes(repo, checkout, path, oidOf(entry));
  return full !== null && Buffer.compare(full.subarray(0, content.length), content) === 0;
}
