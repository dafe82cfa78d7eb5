// This folder keeps holdfast's own checkouts: one for each target's check, and one for each open conflict. It
// also runs the user's `copy`, `setup` and `check`. This file makes such a checkout, finds it again, and resets it.
import fs from "node:fs";
import { basename, dirname, join, relative } from "../deps.ts";
import { type CheckoutState, readCheckout } from "../git/checkout.ts";
import { ownRefsFolder, refStorageOf } from "../git/ref_storage.ts";
import type { Repository } from "../git/repository.ts";
import { folderNamedBy, followLink, writeLinks } from "../git/worktree_links.ts";
import { Checkout } from "../git/worktrees.ts";
import { checkOutFromIndex, resetHard } from "../git/write_checkout.ts";
import { writeAtomically } from "../system/atomic_write.ts";
import { hasCode } from "../system/errors.ts";
import { deleteOwnFolder, lstat, makeFolder, removeFile, writeFile } from "../system/files.ts";
import { type ScratchRecord, updateRecord } from "./record.ts";

export interface NewScratch extends Checkout {
  commit: string;
  /** git shows it, and does not prune a locked worktree whose folder it cannot find. */
  lockReason: string;
  record: ScratchRecord;
}

/**
 * Makes an empty worktree as gitrepository-layout(5) describes it. Neither of its two folders may exist.
 * A killed `git worktree add` can break git for the whole repository; this admin folder appears in one rename.
 */
export function layOutScratch(repo: Repository, scratch: NewScratch): void {
  const { path, gitDir, commit, lockReason, record } = scratch;
  const draft = join(repo.stateDir, "tmp", basename(path));
  deleteOwnFolder(draft);
  const { isReftable, isApart, hasPlainFiles } = refStorageOf(repo);
  const files = {
    commondir: commonDirLink(repo, gitDir),
    gitdir: join(path, ".git"),
    locked: lockReason,
    HEAD: hasPlainFiles ? commit : "ref: refs/heads/.invalid",
  };
  for (const [name, line] of Object.entries(files)) writeFile(join(draft, name), `${line}\n`);
  if (!hasPlainFiles) makeFolder(join(draft, "refs"));
  const ownRefs = isApart ? ownRefsFolder(repo, gitDir) : draft;
  // An earlier checkout of the same name may have left its refs there.
  if (isApart) deleteOwnFolder(ownRefs);
  if (isReftable) makeFolder(join(ownRefs, "reftable"));
  else if (isApart) writeFile(join(ownRefs, "HEAD"), `${commit}\n`);
  updateRecord(draft, record);
  makeFolder(dirname(gitDir));
  fs.renameSync(draft, gitDir);
  writeFile(join(path, ".git"), `gitdir: ${gitDir}\n`);
}

/** Relative, as git writes it. An absolute `commondir` breaks git for the whole repository once that is renamed. */
function commonDirLink(repo: Repository, gitDir: string): string {
  return relative(gitDir, repo.commonDir);
}

/** In a shared repository, a conflict's checkout may lie in the private folder of the user who met it. */
function isClosedToUs(folder: string): boolean {
  try {
    lstat(join(folder, ".git"));
    return false;
  } catch (error) {
    return hasCode(error, "EACCES");
  }
}

/**
 * The folder of the scratch checkout with this admin folder, or null if it has none of its own. After the
 * repository was moved, the links between the two are repaired. After it was copied, the original keeps the folder.
 */
export function ownFolder(repo: Repository, gitDir: string): string | null {
  const named = folderNamedBy(gitDir);
  if (named === null || isClosedToUs(named)) return null;
  const { path, link } = followLink(repo, { path: named, gitDir });
  if (link === "absent" || link === "foreign" || !lstat(path)?.isDirectory()) return null;
  if (link === "broken") {
    writeAtomically(join(gitDir, "commondir"), `${commonDirLink(repo, gitDir)}\n`);
    writeLinks({ path, gitDir });
  }
  return path;
}

/** Gives a scratch checkout the tracked files of `commit`, and reads it. Untracked files stay. */
export async function resetScratch(
  repo: Repository,
  scratch: Checkout,
  commit: string,
): Promise<CheckoutState> {
  // The caller holds the lock that covers this checkout, so any lock file in it is a dead process's.
  removeFile(join(scratch.gitDir, "index.lock"));
  for (const lock of ["HEAD.lock", "ORIG_HEAD.lock", "reftable/tables.list.lock"]) {
    removeFile(join(ownRefsFolder(repo, scratch.gitDir), lock));
  }
  await resetHard(repo, scratch, commit);
  const state = await readCheckout(repo, scratch);
  if (state.index.hidden.length === 0) return state;
  // A command has marked files as skip-worktree or assume-unchanged, and the reset has passed them over.
  removeFile(join(scratch.gitDir, "index"));
  await resetHard(repo, scratch, commit);
  return await readCheckout(repo, scratch);
}

/** Runs `work`, and then gives a scratch checkout the index that it had before. */
export async function keepingIndex<T>({ gitDir }: Checkout, work: () => Promise<T>): Promise<T> {
  const [index, saved] = [join(gitDir, "index"), join(gitDir, "holdfast-saved-index")];
  fs.copyFileSync(index, saved);
  try {
    return await work();
  } finally {
    // The landing may have been aborted meanwhile.
    if (lstat(saved)) fs.renameSync(saved, index);
  }
}

/** Writes files that are absent from a scratch checkout again, as its index has them. */
export async function restoreFromIndex(repo: Repository, scratch: Checkout, paths: string[]): Promise<void> {
  if (paths.length > 0) await checkOutFromIndex(repo, scratch, paths);
}
