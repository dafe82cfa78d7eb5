// The checkout in which a target's checks run. It is kept between checks, with its packages and build caches.
import type { CommandOptions } from "./command.ts";
import { dirname, join } from "../deps.ts";
import { type CheckoutState, readCheckout } from "../git/checkout.ts";
import { listOtherPaths } from "../git/other_files.ts";
import type { Repository } from "../git/repository.ts";
import { type Checkout, folderNamedBy } from "../git/worktree_links.ts";
import { removeUntracked } from "../git/write_checkout.ts";
import type { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import { hasCode } from "../system/errors.ts";
import { deleteOwnFolder, exists, listFolder, removeIfEmpty } from "../system/files.ts";
import type { ProgramResult } from "../system/shell.ts";
import { fileKey, listed, randomId } from "../system/text.ts";
import { type Copy, copyInto, findCopies } from "./copy.ts";
import { canFill, removeEmptyScratchFolder, scratchFolder, userId } from "./place.ts";
import { type CheckSetup, readRecord, updateRecord } from "./record.ts";
import { layOutScratch, ownFolder, resetScratch } from "./scratch.ts";
import { PASSED, runSetup } from "./setup.ts";
import { hashOfInputs, hashOfStamps, stillHolds } from "./setup_inputs.ts";

/** It holds a folder for each target, with the admin folders. Outside `worktrees/`, git does not list them. */
export function checksFolder(repo: Repository): string {
  return join(repo.stateDir, "checks");
}

/** Each user of a shared repository has their own, as one cannot write to the packages of another. */
export function checkAdmin(targetFolder: string): string {
  return join(targetFolder, `user-${userId()}`);
}

/** The admin folder of a second checkout, for a caller in a sandbox that cannot write to the usual one. */
export function sandboxedAdmin(usual: string): string {
  return `${usual}-sandboxed`;
}

/** The admin folder of the checkout in which this user's checks of `target` run. */
export function checkAdminOf(repo: Repository, target: string): string {
  return checkAdmin(join(checksFolder(repo), fileKey(target)));
}

/** Where an earlier holdfast kept the whole checkout. */
export function formerCheckFolders(targetFolder: string): string[] {
  return ["admin", "files", "files.admin"].map((name) => join(targetFolder, name)).filter(exists);
}

/** Deletes the admin folder, and the checkout if it is this repository's. */
export function deleteCheckCheckout(repo: Repository, gitDir: string): void {
  const path = ownFolder(repo, gitDir);
  if (path !== null) {
    // The link goes last, so that what a kill leaves is still known as ours, and is set up anew.
    updateRecord(gitDir, { checkSetup: undefined });
    for (const name of listFolder(path)) if (name !== ".git") deleteOwnFolder(join(path, name));
    deleteOwnFolder(path);
    removeEmptyScratchFolder(path);
  }
  deleteOwnFolder(gitDir);
  removeIfEmpty(dirname(gitDir));
}

/** The check's checkout, holding exactly one commit. */
export interface ReadyCheckout {
  checkout: Checkout;
  /** How it looked to git before the check. */
  state: CheckoutState;
  setup: ProgramResult;
}

/** Checks `commit` out, and runs `copy`, and `setup` if it is due. The caller holds the target's lock. */
export async function prepareCheckCheckout(
  context: Context,
  target: Target,
  commit: string,
  options: CommandOptions,
): Promise<ReadyCheckout> {
  const { repo } = context;
  const { checkout, state: fresh } = await checkOut(context, target, commit);
  const { path: folder, gitDir } = checkout;
  const copies = await findCopies(context, target, folder);
  const inputs = await hashOfInputs(repo, target.config, commit, copies);
  const copy = async (wanted: Copy[]): Promise<CheckoutState> => {
    copyInto(context, folder, wanted, "replace");
    // Where the commit tracks a path that was copied, the commit wins.
    return wanted.length > 0 ? await resetScratch(repo, checkout, commit) : fresh;
  };

  const last = readRecord(gitDir)?.checkSetup;
  if (last?.inputs === inputs) {
    await removeUntracked(repo, checkout, last.made);
    if (await stillHolds(last, folder, copies)) {
      const untouched = new Set(last.untouched);
      const due = copies.filter(({ path }) => untouched.has(path) || !exists(join(folder, path)));
      return { checkout, state: await copy(due), setup: PASSED };
    }
  }

  if (last) updateRecord(gitDir, { checkSetup: undefined });
  await removeUntracked(repo, checkout, []);
  const before = await copy(copies);
  if (target.config.setup === undefined) return { checkout, state: before, setup: PASSED };
  const stamps = inputs === null ? [] : await stampsIn(folder, copies);
  const setup = await runSetup(context, target, { folder, isScratch: true }, options);
  if (!setup.passed) return { checkout, state: before, setup };

  const changed = await changedTrackedFiles(repo, checkout, before);
  if (changed.length > 0) {
    const files = listed(changed);
    context.warn(
      `Setup changed tracked files: ${files}. They were put back, so the check sees what will land.`,
    );
  }
  const state = await resetScratch(repo, checkout, commit);
  if (inputs !== null) {
    const made = await listOtherPaths(repo, checkout);
    updateRecord(gitDir, { checkSetup: { inputs, made, ...await sortCopies(folder, copies, stamps) } });
  }
  return { checkout, state, setup };
}

/** Another kept checkout, `name`, with `commit` and the files of `copy`, but no setup. The caller holds its lock. */
export async function cleanCheckout(
  context: Context,
  name: string,
  target: Target,
  commit: string,
): Promise<Pick<ReadyCheckout, "checkout" | "state">> {
  const { checkout, state } = await checkOut(context, { ...target, name }, commit);
  await removeUntracked(context.repo, checkout, []);
  const copies = await findCopies(context, target, checkout.path);
  copyInto(context, checkout.path, copies, "replace");
  return { checkout, state: copies.length > 0 ? await resetScratch(context.repo, checkout, commit) : state };
}

/** The tracked files that a command has changed since `before`. Some files look edited in any checkout. */
export async function changedTrackedFiles(
  repo: Repository,
  checkout: Checkout,
  before: CheckoutState,
): Promise<string[]> {
  const { staged, edited } = await readCheckout(repo, checkout);
  return [...new Set([...staged.keys(), ...edited])].filter((path) => !before.edited.has(path)).sort();
}

/** Uses the checkout of the last check, or makes a new one. */
async function checkOut(
  context: Context,
  { name, config }: Target,
  commit: string,
): Promise<Pick<ReadyCheckout, "checkout" | "state">> {
  const { repo } = context;
  const usual = checkAdminOf(repo, name);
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
  deleteCheckCheckout(repo, gitDir);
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

function stampsIn(folder: string, copies: Copy[]): Promise<string[]> {
  return Promise.all(copies.map(({ path }) => hashOfStamps(folder, path)));
}

/** Tells the copies that setup left alone from those that it changed. `before` has their stamps from before it. */
async function sortCopies(
  folder: string,
  copies: Copy[],
  before: string[],
): Promise<Pick<CheckSetup, "untouched" | "altered">> {
  const after = await stampsIn(folder, copies);
  const sorted: Pick<CheckSetup, "untouched" | "altered"> = { untouched: [], altered: [] };
  for (const [at, { source, path }] of copies.entries()) {
    if (after[at] === before[at]) sorted.untouched.push(path);
    else sorted.altered.push([path, await hashOfStamps(source, path)]);
  }
  return sorted;
}
