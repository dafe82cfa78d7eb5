// What is on disk while a branch moves: the record of the move, and our token in each index.lock.
import fs from "node:fs";
import { join } from "../deps.ts";
import { isOid } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import type { Checkout } from "../git/worktrees.ts";
import { hasCode } from "../system/errors.ts";
import { exists, listFolder, lstat, readText, removeFile, writeFile } from "../system/files.ts";
import { flush } from "../system/flush.ts";
import { isRecord, parseState, readState, type StateFormat, writeState } from "../system/state_file.ts";
import { fileKey } from "../system/text.ts";

/** Who moves a branch. A landing is picked up by `resume`; anything else by `doctor --fix`. */
export interface Mover {
  id: string;
  isLanding: boolean;
}

export interface CheckoutToSync extends Checkout {
  /** The commit that its index and files stand at. */
  base: string;
  /** The paths that were edited there before the move. */
  edits: string[];
  /** `syncing`: its files may be half-written. */
  progress: "waiting" | "syncing" | "synced";
}

/** Written before a branch with checkouts moves, and removed when all have followed. */
export interface Move extends Mover {
  format: number;
  ref: string;
  from: string;
  to: string;
  checkouts: CheckoutToSync[];
}

export const MOVE: StateFormat<Move> = {
  version: 1,
  isWhole: (value): value is Record<string, unknown> & Move =>
    typeof value.id === "string" && typeof value.ref === "string" && isOid(value.from) && isOid(value.to) &&
    Array.isArray(value.checkouts) &&
    value.checkouts.every((one) => isRecord(one) && isOid(one.base) && Array.isArray(one.edits)),
};

const movesFolder = (repo: Repository): string => join(repo.stateDir, "moves");

export function movePath(repo: Repository, ref: string): string {
  return join(movesFolder(repo), `${fileKey(ref)}.json`);
}

export function saveMove(repo: Repository, move: Move): void {
  writeState(movePath(repo, move.ref), move);
}

export function dropMove(repo: Repository, ref: string): void {
  removeFile(movePath(repo, ref));
}

/** The unfinished move of `ref`: from its record, else from a token that it left in a checkout. */
export function pendingMove(repo: Repository, ref: string, checkouts: readonly Checkout[]): Move | null {
  const read = readState(movePath(repo, ref), MOVE);
  if (read.kind === "read") return read.state;
  for (const checkout of checkouts) {
    const token = tokenIn(checkout);
    if (token?.ref === ref) return token;
  }
  return null;
}

/** A record is only removed once every checkout has followed. Where all our state is gone, that proves nothing. */
export function hasFinishedItsMoves(repo: Repository, ref: string): boolean {
  return exists(movesFolder(repo)) && !exists(movePath(repo, ref));
}

export function recordedMoves(repo: Repository): Move[] {
  return listFolder(movesFolder(repo)).filter((file) => file.endsWith(".json")).flatMap((file) => {
    const read = readState(join(movesFolder(repo), file), MOVE);
    return read.kind === "read" ? [read.state] : [];
  });
}

/** What `move` knows of a checkout. Of one that it does not list, only that it stood at the old tip. */
export function checkoutToSyncIn(move: Move, { path, gitDir }: Checkout): CheckoutToSync {
  const known = move.checkouts.find((toSync) => toSync.gitDir === gitDir);
  const progress = exists(privateIndexPath({ path, gitDir })) ? "syncing" : "waiting";
  return known ? Object.assign(known, { path }) : { path, gitDir, base: move.from, edits: [], progress };
}

export function indexLockPath(checkout: Checkout): string {
  return join(checkout.gitDir, "index.lock");
}

/** The second name of the index, under which a sync works while it holds index.lock. */
export function privateIndexPath(checkout: Checkout): string {
  return join(checkout.gitDir, "holdfast-index");
}

const TOKEN_LINE = "holdfast holds this lock while the checkout follows its branch. Run: holdfast doctor\n";

/** The move whose token is this checkout's index.lock. */
export function tokenIn(checkout: Checkout): Move | null {
  const path = indexLockPath(checkout);
  const text = (lstat(path)?.size ?? Infinity) < 8192 ? readText(path) : undefined;
  if (!text?.startsWith(TOKEN_LINE)) return null;
  const read = parseState(text.slice(TOKEN_LINE.length), path, MOVE);
  return read.kind === "read" ? read.state : null;
}

/** Makes our token the checkout's index.lock. False where someone else holds that. */
export function takeIndexLock(checkout: Checkout, move: Move): boolean {
  if (tokenIn(checkout)?.ref === move.ref) return true;
  const content = TOKEN_LINE + JSON.stringify({ ...move, checkouts: [] });
  const token = join(checkout.gitDir, "holdfast-token");
  try {
    removeFile(token);
    writeFile(token, content);
    flush(token);
    try {
      // A link appears whole, so the lock is provably ours from its first instant.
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
