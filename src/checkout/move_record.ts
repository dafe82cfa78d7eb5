// This folder knows the facts about one checkout: its work, what is in the way of a sync, and its pending move.
// This file has what is on disk while a branch moves: a record of the move, and a "token" in each checkout. The token
// is an index.lock that holds a copy of the record, and keeps git from committing until the checkout is synced.
import fs from "node:fs";
import { join } from "../deps.ts";
import { isOid } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import { Checkout } from "../git/worktrees.ts";
import { stateFormat } from "../store/format.ts";
import { fields, isText, listOf, someFields } from "../store/shape.ts";
import { parseState, stringifyState } from "../store/state_file.ts";
import { hasCode } from "../system/errors.ts";
import { exists, lstat, readText, removeFile, writeFile } from "../system/files.ts";
import { flush } from "../system/flush.ts";

/** The job that moves a branch. After a kill, `resume` finishes a landing, and `doctor --fix` any other. */
export interface Mover {
  id: string;
  isLanding: boolean;
}

export interface CheckoutToSync extends Checkout {
  /** The commit that its index and files match. */
  base: string;
  /** The paths that were edited there before the move. */
  edits: string[];
  /** `syncing`: its files may be half-written. */
  progress: "waiting" | "syncing" | "synced";
}

/** Written before a branch with checkouts moves, and removed when all of them are synced. */
export interface Move extends Mover {
  ref: string;
  from: string;
  to: string;
  checkouts: CheckoutToSync[];
}

export const MOVE = stateFormat({
  place: "moves/HASH.json",
  version: 1,
  shape: someFields<Move>({
    id: isText,
    ref: isText,
    from: isOid,
    to: isOid,
    checkouts: listOf(fields({ base: isOid, edits: Array.isArray })),
  }),
  holds: "A branch move under way.",
  until: "The checkouts have followed",
});

/** The unfinished move of `ref`: from its record, else from a token that it left in a checkout. */
export function pendingMove(repo: Repository, ref: string, checkouts: readonly Checkout[]): Move | null {
  return MOVE.file(repo, ref).read() ??
    checkouts.map(tokenIn).find((token) => token?.ref === ref) ?? null;
}

/** A missing record means that every checkout was synced, unless the records' folder is missing too. */
export function hasFinishedItsMoves(repo: Repository, ref: string): boolean {
  return exists(MOVE.folder(repo)) && !MOVE.file(repo, ref).exists();
}

export function recordedMoves(repo: Repository): Move[] {
  return MOVE.readAll(repo);
}

/** The moves that have a record, or a token in one of `checkouts`. A move may be listed several times. */
export function unfinishedMoves(repo: Repository, checkouts: readonly Checkout[]): Move[] {
  return [...recordedMoves(repo), ...checkouts.flatMap((checkout) => tokenIn(checkout) ?? [])];
}

/** A checkout's entry in `move`. One that is not listed is taken to be at the old tip, without edits. */
export function checkoutToSyncIn(move: Move, { path, gitDir }: Checkout): CheckoutToSync {
  const known = move.checkouts.find((toSync) => toSync.gitDir === gitDir);
  const progress = exists(privateIndexPath({ path, gitDir })) ? "syncing" : "waiting";
  return known ? Object.assign(known, { path }) : { path, gitDir, base: move.from, edits: [], progress };
}

export function indexLockPath(checkout: Checkout): string {
  return join(checkout.gitDir, "index.lock");
}

/** A sync works on the index under this name, because git refuses the usual one while index.lock exists. */
export function privateIndexPath(checkout: Checkout): string {
  return join(checkout.gitDir, "holdfast-index");
}

const TOKEN_LINE = "holdfast holds this lock while the checkout follows its branch. Run: holdfast doctor\n";

/** The move in this checkout's index.lock. Null where there is no lock, or it is another program's. */
export function tokenIn(checkout: Checkout): Move | null {
  const path = indexLockPath(checkout);
  const text = (lstat(path)?.size ?? Infinity) < 8192 ? readText(path) : undefined;
  if (!text?.startsWith(TOKEN_LINE)) return null;
  return parseState(text.slice(TOKEN_LINE.length), path, MOVE.definition).state ?? null;
}

/** Creates the checkout's index.lock, with our token in it. False where another program holds the lock. */
export function takeIndexLock(checkout: Checkout, move: Move): boolean {
  if (tokenIn(checkout)?.ref === move.ref) return true;
  const content = TOKEN_LINE + stringifyState({ ...move, checkouts: [] }, MOVE.definition);
  const token = join(checkout.gitDir, "holdfast-token");
  try {
    removeFile(token);
    writeFile(token, content);
    flush(token);
    try {
      // A hard link appears with its full content, so a kill cannot leave a lock without its token.
      fs.linkSync(token, indexLockPath(checkout));
    } catch (error) {
      if (!lacksHardLinks(error)) throw error;
      fs.writeFileSync(indexLockPath(checkout), content, { flag: "wx" });
    }
    return true;
  } catch (error) {
    if (hasCode(error, "EEXIST")) return false;
    throw error;
  } finally {
    removeFile(token);
  }
}

export function releaseIndexLock(checkout: Checkout, ref: string): void {
  const index = privateIndexPath(checkout);
  [index, `${index}.lock`, join(checkout.gitDir, "holdfast-token")].forEach(removeFile);
  if (tokenIn(checkout)?.ref === ref) removeFile(indexLockPath(checkout));
}

export function lacksHardLinks(error: unknown): boolean {
  return hasCode(error, "EPERM", "ENOTSUP", "EOPNOTSUPP", "ENOSYS", "EXDEV");
}
