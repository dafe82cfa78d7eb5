// Brings checkouts to their branch's new tip. It is part of the publish seam; the caller holds the move lock.
import fs from "node:fs";
import {
  type CheckoutToSync,
  checkoutToSyncIn,
  lacksHardLinks,
  MOVE,
  type Move,
  privateIndexPath,
  releaseIndexLock,
  takeIndexLock,
} from "../checkout/move_record.ts";
import { untrackedOrIgnoredInTheWay } from "../checkout/obstacles.ts";
import { dirname, join } from "../deps.ts";
import { indexStamp, listIndexedFiles, stampIfIndexIs } from "../git/checkout.ts";
import { changesBetween, type CommitDiff } from "../git/diff.ts";
import { flushRepository } from "../git/durability.ts";
import { type Entry, isRegularFile } from "../git/objects.ts";
import type { GitCall } from "../git/process.ts";
import type { Repository } from "../git/repository.ts";
import type { Checkout, Worktree } from "../git/worktrees.ts";
import { checkOutFromIndex, stageEntries, updateCheckout } from "../git/write_checkout.ts";
import { type Classification, classify, isLagging, type Leftover } from "../preflight.ts";
import type { Context } from "../repo/context.ts";
import { inBackground } from "../system/async.ts";
import { messageOf } from "../system/errors.ts";
import {
  exists,
  foldersAbove,
  lstat,
  native,
  removeFile,
  removeIfEmpty,
  walk,
  writeFile,
} from "../system/files.ts";
import { flush, flushAll } from "../system/flush.ts";
import { linkLeadingOut } from "../system/links.ts";
import { listed, randomId } from "../system/text.ts";
import { ReplacedFiles } from "../trash/replaced_files.ts";
import { trashFolder } from "../trash/trash.ts";
import { lagging, lockedIndex, syncFailed } from "./checkout_refusals.ts";

/** A larger sync leaves its files for the system to write out, as git always does. */
const MOST_FLUSHED_FILES = 64;

export interface ResumeSyncOptions {
  /** Goes on although files were edited since the move, if the move does not change those files. */
  keepEdits?: boolean;
  /** Writes the new version of a file that is absent, as when the user has moved it out of the way. */
  refillAbsent?: boolean;
}

/** Finishes an interrupted move. It writes nothing unless the classifier finds every checkout safe. */
export async function resumeSync(
  context: Context,
  move: Move,
  head: string,
  checkouts: Worktree[],
  options: ResumeSyncOptions = {},
): Promise<void> {
  const { repo } = context;
  const verdicts = await Promise.all(checkouts.map((checkout) => classify(repo, checkout, head, move)));
  for (const verdict of verdicts) refuseUnlessSafe(verdict, move, options);

  const behind = verdicts.filter(isLagging);
  for (const { checkout } of behind) if (!takeIndexLock(checkout, move)) throw lockedIndex(checkout);
  for (const verdict of behind) await clearLeftovers(context, verdict, move.id);
  const checkoutsToSync = behind.map(({ checkout, base }) => ({ ...checkoutToSyncIn(move, checkout), base }));
  const rest = { ...move, to: head, checkouts: checkoutsToSync };
  await syncCheckouts(context, rest, prepareSyncs(repo, rest, checkouts));
  for (const checkout of [...checkouts, ...move.checkouts]) releaseIndexLock(checkout, move.ref);
  for (const { checkout } of behind) context.note(`Updated the checkout in ${checkout.path}.`);
}

function refuseUnlessSafe(verdict: Classification, move: Move, options: ResumeSyncOptions): void {
  const { checkout, state } = verdict;
  if (verdict.class === "locked") throw lockedIndex(checkout);
  const isRefillable = (path: string): boolean =>
    !state.staged.has(path) && !exists(join(checkout.path, path));
  const blocking = verdict.overlapping.filter((path) => !(options.refillAbsent && isRefillable(path)));
  const isCarried = options.keepEdits && blocking.length === 0;
  if (verdict.class === "unknown-base" || (verdict.class === "new-edits" && !isCarried)) {
    throw lagging(verdict, move);
  }
}

/** One checkout's part in a move. */
export interface Sync {
  checkout: Worktree;
  toSync: CheckoutToSync;
  /** The stamp of its index, if nothing is staged in that. */
  cleanIndex: Promise<string | null>;
}

/** Starts to read the indexes, which the caller must have locked. Changes nothing. */
export function prepareSyncs(repo: Repository, move: Move, checkouts: Worktree[]): Sync[] {
  return checkouts.flatMap((checkout) => {
    const toSync = move.checkouts.find(({ gitDir }) => gitDir === checkout.gitDir);
    return toSync
      ? { checkout, toSync, cleanIndex: inBackground(stampIfIndexIs(repo, toSync, toSync.base)) }
      : [];
  });
}

/** Brings each of the move's checkouts to its new tip, under the index locks that the caller took. */
export async function syncCheckouts(
  context: Context,
  move: Move,
  syncs: Sync[],
  diff?: CommitDiff,
): Promise<void> {
  const { repo } = context;
  // The branch's new tip must be on disk before any file of it is.
  await flushRepository(repo);
  for (const sync of syncs) {
    try {
      await followOne(context, move, sync, diff);
    } catch (error) {
      // The index lock is kept, so that nobody can commit the old index on the new tip.
      throw syncFailed(sync.checkout, move, messageOf(error));
    }
    releaseIndexLock(sync.checkout, move.ref);
  }
  MOVE.file(repo, move.ref).remove();
}

async function followOne(
  context: Context,
  move: Move,
  { toSync, cleanIndex }: Sync,
  diff?: CommitDiff,
): Promise<void> {
  const { repo } = context;
  const incoming = await changesBetween(repo, toSync.base, move.to, diff);
  if (incoming.length > 0) {
    // git checks for edits itself, but not for an ignored file that has appeared since we looked.
    const untrackedOrIgnored = await notInIndex(
      repo,
      toSync,
      await untrackedOrIgnoredInTheWay(repo, toSync, incoming),
    );
    if (untrackedOrIgnored.length > 0) {
      throw new Error(`these have appeared in the way: ${listed(untrackedOrIgnored)}.`);
    }
    const old = incoming.filter(({ from }) => isRegularFile(from)).map(({ path }) => path);
    const linking = inBackground(ReplacedFiles.link(repo, move.id, toSync, old));
    toSync.progress = "syncing";
    MOVE.file(repo, move.ref).write(move);
    const replaced = await linking;
    let installing: Promise<void>;
    try {
      const [cleanStamp, call] = [await cleanIndex, linkPrivateIndex(toSync)];
      // Someone may have deleted the index's lock, and staged a change since.
      const from = cleanStamp === indexStamp(toSync) ? null : toSync.base;
      await updateCheckout(repo, toSync, { from, to: move.to }, call, replaced.gitConfig);
      // The new files are flushed while the old ones are freed. Both wait for the disk.
      installing = inBackground(installPrivateIndex(toSync, incoming.map(({ path }) => path)));
    } finally {
      for (const path of replaced.release()) {
        context.warn(`A file was edited as it was replaced. That version is ${path}`);
      }
    }
    await installing;
  }
  toSync.progress = "synced";
  MOVE.file(repo, move.ref).write(move);
}

/** An uncommitted change in one checkout that the new commit contains too. */
export interface Adopted {
  checkout: string;
  path: string;
  to: Entry | null;
}

/** Stages adopted changes before the branch moves, so that neither the sync nor its recovery writes their files. */
export async function stageAdopted(
  repo: Repository,
  checkout: Checkout,
  adopted: readonly Adopted[],
): Promise<void> {
  const entries = adopted.filter((change) => change.checkout === checkout.path);
  if (entries.length === 0) return;
  await stageEntries(repo, checkout, entries, linkPrivateIndex(checkout));
  await installPrivateIndex(checkout, []);
}

/** Those of `paths` that the checkout's index lacks. A file that it has is not untracked, so not in the way. */
async function notInIndex(repo: Repository, checkout: Checkout, paths: string[]): Promise<string[]> {
  if (paths.length === 0) return [];
  const indexed = new Set(await listIndexedFiles(repo, checkout));
  return paths.filter((path) => !indexed.has(path));
}

/** The files that a sync wrote and their folders, unless flushing so many would take longer than the landing. */
function pathsToFlush(checkout: Checkout, written: string[]): string[] {
  if (written.length > MOST_FLUSHED_FILES) return [];
  const paths = ["", ...written.flatMap((path) => [...foldersAbove(path), path])];
  return paths.map((path) => join(checkout.path, path)).filter((path) => {
    const stats = lstat(path);
    return stats?.isFile() || stats?.isDirectory();
  });
}

/** Gives the index a second name for git to work on, as we hold index.lock ourselves. Returns how to call git. */
function linkPrivateIndex(checkout: Checkout): GitCall {
  const index = join(checkout.gitDir, "index");
  const privateIndex = privateIndexPath(checkout);
  [privateIndex, `${privateIndex}.lock`].forEach(removeFile);
  const stats = lstat(index);
  try {
    // A hard link keeps the index's modification time. git needs that to notice a file edited in the same instant.
    if (stats) fs.linkSync(index, privateIndex);
  } catch (error) {
    if (!stats || !lacksHardLinks(error)) throw error;
    fs.copyFileSync(index, privateIndex);
    fs.utimesSync(privateIndex, stats.atime, Math.floor(stats.mtimeMs / 1000));
  }
  return { env: { GIT_INDEX_FILE: privateIndex }, ownProcessGroup: true };
}

/** Makes the private index the real one, once it and the files that git has `written` are on disk. */
async function installPrivateIndex(checkout: Checkout, written: string[]): Promise<void> {
  const privateIndex = privateIndexPath(checkout);
  await flushAll([privateIndex, ...pathsToFlush(checkout, written)]);
  fs.renameSync(privateIndex, join(checkout.gitDir, "index"));
  flush(checkout.gitDir);
}

/** Removes what an interrupted sync wrote, so that each such path is simply absent. */
async function clearLeftovers(
  context: Context,
  { checkout, leftovers }: Classification,
  id: string,
): Promise<void> {
  const saveIn = join(trashFolder(context.repo, id), `torn-${randomId()}`);
  for (const { path, kind } of leftovers.filter(({ kind }) => kind !== "absent")) {
    const file = join(checkout.path, path);
    // A file with only the start of the new content could also be someone's edit, so a copy goes to the trash.
    if (kind === "prefix") writeFile(join(saveIn, path), await fs.promises.readFile(native(file)));
    removeFile(file);
    for (const folder of foldersAbove(path).reverse()) if (!removeIfEmpty(join(checkout.path, folder))) break;
  }
  for (const { path } of leftovers) {
    if (linkLeadingOut(checkout.path, path) === null) removeEmptyFolders(join(checkout.path, path));
  }
  if (exists(saveIn)) context.note(`Half-written files were saved in ${dirname(saveIn)}.`);
}

function removeEmptyFolders(root: string): void {
  if (!lstat(root)?.isDirectory()) return;
  for (const { path } of [...walk(root)].reverse()) removeIfEmpty(join(root, path));
  removeIfEmpty(root);
}

/** Puts a half-synced checkout back at its old commit, for a move that is undone instead of finished. */
export async function rollBack(context: Context, verdict: Classification, move: Move): Promise<void> {
  const { checkout, leftovers } = verdict;
  if (leftovers.length === 0) return;
  if (!takeIndexLock(checkout, move)) throw lockedIndex(checkout);
  await clearLeftovers(context, verdict, move.id);
  const isTracked = ({ path }: Leftover): boolean => verdict.state.edited.has(path);
  const paths = leftovers.filter(isTracked).map(({ path }) => path);
  await checkOutFromIndex(context.repo, checkout, paths, linkPrivateIndex(checkout));
  await installPrivateIndex(checkout, paths);
}
