// `copy` and `setup` in a conflict's checkout, so that whoever resolves the conflict can run the tests there.
// What they write must not become part of the resolution, nor stand in its way.
import fs from "node:fs";
import { indexLockPath } from "../checkout/move_record.ts";
import { basename, dirname, join } from "../deps.ts";
import { listIndexedFiles, readCheckout } from "../git/checkout.ts";
import type { Repository } from "../git/repository.ts";
import type { Checkout } from "../git/worktrees.ts";
import type { ScratchConflict } from "../records/journal.ts";
import type { Context } from "../repo/context.ts";
import { withLock } from "../repo/lock.ts";
import { logsFolder } from "../repo/logs.ts";
import { findNamed } from "../repo/patterns.ts";
import { portVariable, reservePorts } from "../repo/ports.ts";
import type { Target } from "../repo/target.ts";
import { hasCode, messageOf } from "../system/errors.ts";
import {
  deleteWhatIsAllowed,
  exists,
  fileStamp,
  foldersAbove,
  lstat,
  makeFolder,
  native,
  removeFile,
  walk,
  writeFile,
} from "../system/files.ts";
import { tailOf } from "../system/shell.ts";
import { listed, randomId } from "../system/text.ts";
import { conflictCheckout } from "./conflict_worktree.ts";
import { findCopies } from "./copy.ts";
import { type ConflictSetup, readRecord, updateRecord } from "./record.ts";
import { keepingIndex, restoreFromIndex } from "./scratch.ts";
import { copyAndSetUp } from "./setup.ts";

const withoutSlash = (path: string): string => path.replace(/\/$/, "");

/**
 * Runs `copy` and `setup` in the conflict's checkout, unless that has been done. It may take long, so the caller
 * holds no lock. A failure is only a warning: the conflict can be resolved without them.
 */
export async function prepareConflict(
  context: Context,
  id: string,
  target: Target,
  conflict: ScratchConflict,
): Promise<void> {
  const { repo } = context;
  const { setup: command, disposable } = target.config;
  const checkout = conflictCheckout(repo, conflict.worktree);
  const progress = (): ConflictSetup | undefined => readRecord(checkout.gitDir)?.conflictSetup;
  const isDue = (): boolean => (progress()?.state ?? "done") !== "done";
  const note = (conflictSetup?: ConflictSetup): void => updateRecord(checkout.gitDir, { conflictSetup });
  if (!isDue()) return;
  if (command === undefined && (await findCopies(context, target, checkout.path)).length === 0) {
    return note(undefined);
  }

  await withLock(context, `setup of ${basename(checkout.path)}`, id, async () => {
    if (!isDue()) return;
    context.note(
      `${conflict.lane} conflicts on ${listed(conflict.paths)}. Setting up a checkout to resolve it in.`,
    );
    await clearKilledSetup(context, checkout, progress());
    const before = await readCheckout(repo, checkout, { others: true });
    const unstaged = readFiles(checkout, [...before.unmerged, ...before.edited]);
    note({ state: "begun", unmergedPaths: before.unmerged.length });
    await keepingIndex(checkout, () => setUpOrWarn(context, id, target, conflict));
    // The landing was aborted, or went on without this lane, while setup ran.
    if (!exists(checkout.gitDir)) return;

    await putBackTrackedFiles(context, checkout, unstaged);
    const after = await readCheckout(repo, checkout, { others: true });
    const wasThere = new Set([...before.untracked, ...before.ignored]);
    const fresh = (paths: string[]): string[] =>
      paths.filter((path) => !wasThere.has(path)).map(withoutSlash);
    note({
      state: "done",
      finishedAt: Date.now(),
      made: fresh(after.untracked),
      disposable: await findNamed(repo, checkout.path, after.ignored.map(withoutSlash), disposable),
    });
  });
}

async function setUpOrWarn(
  context: Context,
  id: string,
  target: Target,
  { lane, worktree: folder }: ScratchConflict,
): Promise<void> {
  const log = join(logsFolder(context.repo), `${id}-setup.log`);
  const checkout = conflictCheckout(context.repo, folder);
  const port = await reservePorts(context, checkout);
  const env = { HOLDFAST_ID: id, HOLDFAST_TARGET: target.name, HOLDFAST_LANE: lane, ...portVariable(port) };
  const options = { env, log, timeoutSeconds: target.config.checkTimeout };
  const warn = (problem: string): void =>
    context.warn(`The conflict can be resolved, but its checkout is not set up: ${problem}`.trimEnd());
  try {
    const { passed, outcome } = await copyAndSetUp(context, target, { kind: "conflict", checkout }, options);
    if (passed) removeFile(log);
    else warn(`setup ${outcome}, perhaps over the conflict's markers. Its log is ${log}\n${tailOf(log)}`);
  } catch (error) {
    if (hasCode(error, "interrupted")) throw error;
    warn(messageOf(error));
  }
}

/** Takes away what a killed setup wrote. Once someone has staged a resolution, the changes may be theirs, and stay. */
async function clearKilledSetup(
  context: Context,
  checkout: Checkout,
  progress?: ConflictSetup,
): Promise<void> {
  if (progress?.state !== "begun") return;
  const { edited, untracked, unmerged } = await readCheckout(context.repo, checkout, { others: true });
  if (unmerged.length !== progress.unmergedPaths) return;
  // The killed run may have been inside a git that held the index's lock.
  removeFile(indexLockPath(checkout));
  const paths = [...edited, ...untracked.map(withoutSlash)];
  if (paths.length === 0) return;
  const place = setAside(checkout, paths);
  await restoreFromIndex(context.repo, checkout, [...edited]);
  context.warn(
    `Setup did not finish, and starts again. What changed since it began is in ${place}: ${listed(paths)}.`,
  );
}

/** A file whose content the index does not hold, such as one with conflict markers. */
interface UnstagedFile {
  stamp: string;
  /** Null unless it is a regular file. */
  saved: { content: Uint8Array; mode: number } | null;
}

function readFiles(checkout: Checkout, paths: string[]): Map<string, UnstagedFile> {
  return new Map(paths.map((path) => {
    const file = join(checkout.path, path);
    const stats = lstat(file);
    const saved = stats?.isFile() ? { content: fs.readFileSync(native(file)), mode: stats.mode } : null;
    return [path, { stamp: fileStamp(file), saved }];
  }));
}

async function putBackTrackedFiles(
  context: Context,
  checkout: Checkout,
  unstaged: Map<string, UnstagedFile>,
): Promise<void> {
  const state = await readCheckout(context.repo, checkout);
  const edited = [...state.edited].filter((path) => !unstaged.has(path));
  const rewritten = [...unstaged].flatMap(([path, { stamp, saved }]) =>
    saved && fileStamp(join(checkout.path, path)) !== stamp ? [{ path, ...saved }] : []
  );
  const paths = [...edited, ...rewritten.map(({ path }) => path)].sort();
  if (paths.length === 0) return;
  const place = setAside(checkout, paths);
  for (const { path, content, mode } of rewritten) {
    writeFile(join(checkout.path, path), content);
    fs.chmodSync(native(join(checkout.path, path)), mode);
  }
  await restoreFromIndex(context.repo, checkout, edited);
  context.warn(
    `Setup changed tracked files: ${listed(paths)}. They were put back, and its versions are in ${place}`,
  );
}

/**
 * Moves paths out of the checkout, and returns where to. Nothing is deleted, as someone may have begun to work there.
 * If a file or a link has taken the place of a folder above a path, that is what moves.
 */
export function setAside({ path: root, gitDir }: Checkout, paths: string[]): string {
  const place = join(gitDir, "holdfast-set-aside", randomId(4));
  makeFolder(place);
  for (const wanted of paths) {
    const path = foldersAbove(wanted).find((folder) => !lstat(join(root, folder))?.isDirectory()) ?? wanted;
    if (!exists(join(root, path))) continue;
    makeFolder(dirname(join(place, path)));
    fs.cpSync(join(root, path), join(place, path), { recursive: true, verbatimSymlinks: true });
    deleteWhatIsAllowed(join(root, path));
  }
  return place;
}

/** What `copy` and `setup` made in a conflict's checkout, and nobody has written to since. */
export interface Leftovers {
  /** Files that someone has staged all the same, as `git add -A` does. */
  staged: string[];
  /** Those of the untracked paths that were asked about. */
  untracked: Set<string>;
}

export async function setupLeftovers(
  repo: Repository,
  checkout: Checkout,
  untracked: string[],
): Promise<Leftovers> {
  const setup = readRecord(checkout.gitDir)?.conflictSetup;
  if (setup?.state !== "done" || setup.made.length === 0) return { staged: [], untracked: new Set() };
  const made = new Set(setup.made);
  const isLeftover = (path: string): boolean =>
    [path, ...foldersAbove(path)].some((part) => made.has(part)) &&
    Math.floor(lstat(join(checkout.path, path))?.mtimeMs ?? Infinity) <= setup.finishedAt;
  const holdsOnlyLeftovers = (path: string): boolean =>
    isLeftover(path) && [...walk(checkout.path, path)].every((inner) => isLeftover(inner.path));
  return {
    staged: (await listIndexedFiles(repo, checkout)).filter(isLeftover),
    untracked: new Set(untracked.filter((path) => holdsOnlyLeftovers(withoutSlash(path)))),
  };
}
