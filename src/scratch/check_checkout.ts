// The checkouts in which a target's checks run, one for each slot. They are kept between checks, and clean_start.ts
// empties one before each.
import { dirname, join } from "../deps.ts";
import type { CheckoutState } from "../git/checkout.ts";
import type { Repository } from "../git/repository.ts";
import { type Checkout, folderNamedBy, hasEmptyLink } from "../git/worktree_links.ts";
import type { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import { hasCode } from "../system/errors.ts";
import {
  canFill,
  deleteOwnFolder,
  deleteWhatIsAllowed,
  exists,
  isAllowed,
  isDenied,
  listFolder,
  removeFile,
  removeIfEmpty,
  undeletable,
  userId,
} from "../system/files.ts";
import { fileKey, randomId } from "../system/text.ts";
import { removeEmptyScratchFolder, scratchFolder } from "./place.ts";
import { readRecord, updateRecord } from "./record.ts";
import { layOutScratch, ownFolder, resetScratch } from "./scratch.ts";

/** It holds a folder for each target, with the admin folders. Outside `worktrees/`, git does not list them. */
export function checksFolder(repo: Repository): string {
  return join(repo.stateDir, "checks");
}

/** Each user of a shared repository has their own, as one cannot write to the packages of another. */
function checkAdmin(targetFolder: string, slot: number): string {
  return join(targetFolder, `user-${userId()}${slot > 0 ? `-${slot}` : ""}`);
}

/** This user's admin folders for one target. */
export function checkAdminsIn(targetFolder: string): { gitDir: string; slot: number }[] {
  return listFolder(targetFolder).flatMap((name) => {
    const [, user, slot = 0] = /^user-(\d+)(?:-(\d+))?(?:-sandboxed)?$/.exec(name) ?? [];
    return user === String(userId()) ? { gitDir: join(targetFolder, name), slot: Number(slot) } : [];
  });
}

/** The admin folder of a second checkout, for a caller in a sandbox that cannot write to the usual one. */
function sandboxedAdmin(usual: string): string {
  return `${usual}-sandboxed`;
}

/** The admin folder of the checkout in which this user's checks of `target` run. */
export function checkAdminOf(repo: Repository, target: string, slot = 0): string {
  return checkAdmin(join(checksFolder(repo), fileKey(target)), slot);
}

/** Where an earlier holdfast kept the whole checkout. */
export function formerCheckFolders(targetFolder: string): string[] {
  return ["admin", "files", "files.admin"].map((name) => join(targetFolder, name)).filter(exists);
}

/** Deletes the admin folder, and the checkout if it is this repository's. */
export function deleteCheckCheckout(context: Context, gitDir: string): void {
  const path = ownFolder(context.repo, gitDir);
  if (path !== null) {
    // The link goes last, so that what a kill leaves is still known as ours, and is set up anew.
    updateRecord(gitDir, { keptSetup: undefined });
    for (const name of listFolder(path)) if (name !== ".git") deleteWhatIsAllowed(join(path, name));
    if (!deleteWhatIsAllowed(path)) context.warn(undeletable(path));
    removeEmptyScratchFolder(path);
  } else removeUnfinishedFolder(folderNamedBy(gitDir));
  deleteOwnFolder(gitDir);
}

/** A kill in `layOutScratch` can leave a folder that is empty, or has only an empty `.git` file. */
function removeUnfinishedFolder(path: string | null): void {
  if (path === null) return;
  isAllowed(() => {
    if (hasEmptyLink(path) && listFolder(path).length === 1) removeFile(join(path, ".git"));
  });
  if (removeIfEmpty(path)) removeEmptyScratchFolder(path);
}

export interface CheckedOut {
  checkout: Checkout;
  state: CheckoutState;
}

/**
 * Checks `commit` out, and lets `clean` take away what earlier runs left. If this user may not delete or read some of
 * that, as after a container has written there, the checkout is given up, and `clean` gets a new one.
 */
export async function checkOutClean<T>(
  context: Context,
  target: Target & { slot?: number },
  commit: string,
  clean: (checkedOut: CheckedOut) => Promise<T>,
): Promise<T> {
  const first = await checkOut(context, target, commit);
  try {
    return await clean(first);
  } catch (error) {
    if (!isDenied(error)) throw error;
    deleteCheckCheckout(context, first.checkout.gitDir);
    return await clean(await checkOut(context, target, commit));
  }
}

/** Gives the checkout of the last check the tracked files of `commit`, or makes a new one. */
async function checkOut(
  context: Context,
  { name, config, slot }: Target & { slot?: number },
  commit: string,
): Promise<CheckedOut> {
  const { repo } = context;
  const usual = checkAdminOf(repo, name, slot);
  formerCheckFolders(dirname(usual)).forEach(deleteOwnFolder);
  const parent = await scratchFolder(repo, config);
  const kept = ownFolder(repo, usual);
  const gitDir = kept !== null && dirname(kept) !== parent && !canFill(kept) ? sandboxedAdmin(usual) : usual;
  const path = ownFolder(repo, gitDir);
  if (path !== null && dirname(path) === parent && readRecord(gitDir)?.target === name) {
    try {
      return { checkout: { path, gitDir }, state: await resetScratch(repo, { path, gitDir }, commit) };
    } catch (error) {
      // Its index may name objects that have been pruned since, or a check may have damaged it.
      if (!hasCode(error, "git-failed")) throw error;
    }
  }
  const unlinked = path === null ? folderNamedBy(gitDir) : null;
  if (unlinked !== null && listFolder(unlinked).length > 0 && !exists(join(unlinked, ".git"))) {
    context.warn(
      `Checks ran in ${unlinked}, which has lost its .git file. It is left as it is, for you to delete.`,
    );
  }
  deleteCheckCheckout(context, gitDir);
  // The random part keeps apart the clones that share one scratch folder.
  const label = name.replace(/[^\w-]+/g, "-").slice(0, 40);
  const checkout = { path: join(parent, `check-${label}-${randomId()}`), gitDir };
  layOutScratch(repo, {
    ...checkout,
    commit,
    lockReason: "holdfast runs checks here",
    record: { target: name },
  });
  return { checkout, state: await resetScratch(repo, checkout, commit) };
}
