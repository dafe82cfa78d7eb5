// Copies of what `setup` made, which a new lane, conflict or check takes in place of running `setup`.
// A copy appears in one rename and never changes, so any number of callers read it without a lock.
import fs from "node:fs";
import { basename, dirname, join } from "../deps.ts";
import { nulTerminated } from "../git/process.ts";
import type { Repository } from "../git/repository.ts";
import type { Fingerprint } from "../repo/check_environment.ts";
import { Context } from "../repo/context.ts";
import { withLock } from "../repo/lock.ts";
import { stateFormat } from "../store/format.ts";
import { isBoolean, isNumber, isText, listOf, someFields } from "../store/shape.ts";
import { sleep } from "../system/async.ts";
import { must } from "../system/errors.ts";
import {
  deleteOwnFolder,
  deleteWhatIsAllowed,
  exists,
  listFolder,
  lstat,
  makeFolder,
  readText,
  userId,
} from "../system/files.ts";
import { linkLeadingOut } from "../system/links.ts";
import { isRecord, randomId, sha256 } from "../system/text.ts";
import { hashOfFiles, type SetupInputs } from "./kept_setup.ts";

/** An install without a lockfile gives other packages as time goes by. */
const COUNTS_FOR_MS = 7 * 24 * 60 * 60 * 1000;
const MOST_COPIES = 4;
/** Between so many files, signals and other runs get their turn. */
const FILES_AT_A_STRETCH = 1000;

/** Beside a copy's record: its files, and their paths, each ended by NUL. */
const FILES = "files";
const LISTING = "listing";
/** In a checkout: the folder in which a copy is put together. */
const DRAFT = ".holdfast-setup-draft";

/** What decides whether a copy fits a checkout, besides the inputs of `setup`. */
export interface CopyConditions {
  /** A hash of the hooks that all worktrees share, which `setup` may install. */
  hooks: string;
  /** Whether `setup` can find programs and packages in a worktree. That of a check cannot. */
  seesWorktrees: boolean;
}

interface CopyRecord extends CopyConditions {
  inputs: string;
  environment: Fingerprint;
  /** The outermost paths that `setup` made. */
  outputs: string[];
  /** See `hashOfCopy`. */
  files: string;
  /** In milliseconds. */
  madeAt: number;
}

export const SETUP_COPY = stateFormat({
  place: "setups/USER/NAME/setup.json",
  version: 1,
  shape: someFields<CopyRecord>({
    inputs: isText,
    environment: isRecord,
    outputs: listOf(isText),
    files: isText,
    hooks: isText,
    seesWorktrees: isBoolean,
    madeAt: isNumber,
  }),
  durable: false,
  holds:
    "The record of a [copy of what `setup` made](setup.md#when-setup-is-skipped). The files lie beside it.",
  until: "There are four newer ones, or `gc`",
});

export interface SetupCopy extends CopyRecord {
  folder: string;
}

/** No user of a shared repository runs what another has installed. */
const ownName = (): string => `user-${userId()}`;
const ownStore = (repo: Repository): string => join(SETUP_COPY.folder(repo), ownName());

/** The copies that count, newest first. A folder whose name ends in `.tmp` is being made or deleted. */
function listCopies(repo: Repository): SetupCopy[] {
  if (lstat(ownStore(repo))?.uid !== userId()) return [];
  return SETUP_COPY.files(repo, ownName()).flatMap((file) => {
    const folder = dirname(file.path);
    const record = folder.endsWith(".tmp") ? undefined : file.read();
    return record && Date.now() - record.madeAt < COUNTS_FOR_MS ? { ...record, folder } : [];
  }).sort((a, b) => b.madeAt - a.madeAt);
}

/** The copies for these inputs and surroundings, each with the variables in which its environment differs. */
export function findSetupCopies(
  repo: Repository,
  inputs: SetupInputs,
  { hooks, seesWorktrees }: CopyConditions,
): (SetupCopy & { differences: string[] })[] {
  const fitting = listCopies(repo).filter((copy) =>
    copy.inputs === inputs.hash && copy.hooks === hooks && (seesWorktrees || !copy.seesWorktrees)
  );
  return fitting.map((copy) => ({
    ...copy,
    differences: inputs.environment.differencesFrom(copy.environment),
  }));
}

/** Gives the checkout the copy's outputs, each in one rename. False if one is there already, or the copy is damaged. */
export async function takeSetupCopy(context: Context, copy: SetupCopy, root: string): Promise<boolean> {
  const { folder, outputs } = copy;
  if (outputs.some((path) => exists(join(root, path)) || linkLeadingOut(root, path) !== null)) return false;
  context.step("Copying an earlier setup");
  const paths = (readText(join(folder, LISTING)) ?? "").split("\0").slice(0, -1);
  const draft = join(root, DRAFT);
  try {
    fs.mkdirSync(draft);
    fs.writeFileSync(join(draft, ".gitignore"), "*\n");
    const isCopied = await copyListed(context, join(folder, FILES), join(draft, FILES), paths);
    // Tools that sweep a disk for node_modules find the copy too.
    if (!isCopied || hashOfCopy(folder, paths) !== copy.files) {
      await withStore(context, () => Promise.resolve(discard(folder)));
      return false;
    }
    for (const path of outputs) {
      fs.mkdirSync(dirname(join(root, path)), { recursive: true });
      fs.renameSync(join(draft, FILES, path), join(root, path));
    }
    return true;
  } finally {
    deleteDraft(root);
  }
}

/** Deletes the half copy that a kill may have left in a checkout. */
export function deleteDraft(root: string): void {
  if (!exists(join(root, DRAFT))) return;
  // The ignore file goes last, so that git never sees the files.
  if (lstat(join(root, DRAFT))?.isDirectory()) deleteOwnFolder(join(root, DRAFT, FILES));
  deleteOwnFolder(join(root, DRAFT));
}

/** What a `setup` that has just passed made in the checkout `root`. */
export interface NewCopy {
  root: string;
  outputs: string[];
  /** The outputs and all that is in them, parents first. */
  paths: string[];
  /** What `hashOfFiles` gave for those when `setup` had ended. */
  stamp: string;
}

/** Keeps a copy, unless another caller has just done so. */
export function addSetupCopy(
  context: Context,
  inputs: SetupInputs,
  surroundings: CopyConditions,
  { root, outputs, paths, stamp }: NewCopy,
): Promise<void> {
  const { repo } = context;
  return withStore(context, async () => {
    const others = findSetupCopies(repo, inputs, surroundings);
    if (others.some(({ differences }) => differences.length === 0)) return;
    context.step("Keeping a copy of the setup");
    makeFolder(SETUP_COPY.folder(repo));
    if (!exists(ownStore(repo))) fs.mkdirSync(ownStore(repo), { mode: 0o700 });
    keepOnly(repo, listCopies(repo).slice(0, MOST_COPIES - 1));
    const name = randomId(12);
    const draft = join(ownStore(repo), `${name}.tmp`);
    try {
      const listing = inOrderOfWriting(root, paths);
      if (!await copyListed(context, root, join(draft, FILES), listing)) return;
      if (hashOfFiles(root, paths) !== stamp) return;
      fs.writeFileSync(join(draft, LISTING), nulTerminated(listing));
      SETUP_COPY.file(repo, ownName(), basename(draft)).write({
        ...surroundings,
        inputs: inputs.hash,
        environment: inputs.environment.fingerprint(),
        outputs,
        files: hashOfCopy(draft, listing),
        madeAt: Date.now(),
      });
      fs.renameSync(draft, join(ownStore(repo), name));
    } finally {
      deleteWhatIsAllowed(draft);
    }
  });
}

/** Deletes the copies for these inputs, which a run of `setup` is to replace. */
export async function forgetSetupCopies(context: Context, inputs: SetupInputs): Promise<void> {
  const stale = listCopies(context.repo).filter((copy) => copy.inputs === inputs.hash);
  if (stale.length > 0) {
    await withStore(context, () => Promise.resolve(stale.forEach(({ folder }) => discard(folder))));
  }
}

/** For `gc`: the copies that are old or no longer count, and what a kill has left. */
export function unusedSetupCopies(
  context: Context,
  isOld: (time: number) => boolean,
): { amount: number; remove(): Promise<void> } {
  const { repo } = context;
  const young = (): SetupCopy[] => listCopies(repo).filter(({ madeAt }) => !isOld(madeAt));
  const amount = lstat(ownStore(repo))?.uid === userId()
    ? listFolder(ownStore(repo)).length - young().length
    : 0;
  const remove = async (): Promise<void> => {
    if (amount > 0) await withStore(context, () => Promise.resolve(keepOnly(repo, young())));
  };
  return { amount, remove };
}

/** The lock is for those who add or delete copies. No user's command runs under it, so `--wait` does not apply. */
function withStore(context: Context, work: () => Promise<void>): Promise<void> {
  const withoutTimeout = new Context(context.repo, { ...context.options, wait: undefined });
  return withLock(withoutTimeout, `copies of setups, ${ownName()}`, "setup", work);
}

function keepOnly(repo: Repository, kept: SetupCopy[]): void {
  const folders = listFolder(ownStore(repo)).map((name) => join(ownStore(repo), name));
  folders.filter((folder) => !kept.some((copy) => copy.folder === folder)).forEach(discard);
}

/** The rename takes the whole copy from its readers at once. */
function discard(folder: string): void {
  if (!exists(folder)) return;
  const leaving = join(dirname(folder), `${randomId(12)}.tmp`);
  fs.renameSync(folder, leaving);
  deleteWhatIsAllowed(leaving);
}

/** Folders first, then files from the oldest. Their copies get new times in that order, which `make` goes by. */
function inOrderOfWriting(root: string, paths: readonly string[]): string[] {
  const timed = paths.map((path) => {
    const stats = lstat(`${root}/${path}`);
    return { path, time: stats?.isDirectory() ? 0 : stats?.mtimeMs ?? 0 };
  });
  return timed.sort((a, b) => a.time - b.time).map(({ path }) => path);
}

/** Clones each file where the file system can, and makes no hard link. False if one of `paths` is gone. */
async function copyListed(
  context: Context,
  from: string,
  to: string,
  paths: readonly string[],
): Promise<boolean> {
  const made = new Set<string>();
  const folders: [path: string, mode: number][] = [];
  for (const [at, path] of paths.entries()) {
    if (at % FILES_AT_A_STRETCH === FILES_AT_A_STRETCH - 1) await sleep(0);
    context.safePoint();
    const [original, copy] = [`${from}/${path}`, `${to}/${path}`];
    try {
      const stats = must(lstat(original));
      const folder = stats.isDirectory() ? copy : dirname(copy);
      if (!made.has(folder)) fs.mkdirSync(folder, { recursive: true });
      made.add(folder);
      if (stats.isDirectory()) folders.push([copy, stats.mode & 0o777]);
      else if (stats.isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(original), copy);
      else fs.copyFileSync(original, copy, fs.constants.COPYFILE_FICLONE);
    } catch (error) {
      if (exists(original)) throw error;
      return false;
    }
  }
  // A read-only folder could not have been filled.
  for (const [folder, mode] of folders) {
    const present = must(lstat(folder)).mode;
    if ((present & 0o777) !== mode) fs.chmodSync(folder, present & 0o7000 | mode);
  }
  return true;
}

/** Changes when a file of the copy is written or removed, but not when the repository moves to another disk. */
function hashOfCopy(folder: string, paths: readonly string[]): string {
  const stamps = paths.map((path) => {
    const stats = lstat(`${folder}/${FILES}/${path}`);
    return stats?.isFile()
      ? `${path} ${stats.mode} ${stats.size} ${Math.floor(stats.mtimeMs)}`
      : `${path} ${stats?.mode}`;
  });
  return sha256(stamps.join("\0"));
}
