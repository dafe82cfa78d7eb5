// git's own lock files. A git that is killed leaves them behind. holdfast records which ones each of its calls
// may take, so that it can clear those, and never one that another program holds.
import type { Buffer } from "node:buffer";
import fs from "node:fs";
import { dirname, join, resolve } from "../deps.ts";
import { stateFormat, type StateOf } from "../store/format.ts";
import { fields, isText, listOf } from "../store/shape.ts";
import { sleep } from "../system/async.ts";
import {
  deleteOwnFolder,
  exists,
  fileStamp,
  isWithin,
  lstat,
  readText,
  removeFile,
  writeFile,
} from "../system/files.ts";
import { type Identity, isIdentity, liveness, outlastChildrenOf, withIdentity } from "../system/liveness.ts";
import { quietly, readQuietly } from "../system/processes.ts";
import { randomId } from "../system/text.ts";
import type { GitCall, GitResult } from "./process.ts";
import { ownRefsFolder, refStorageOf } from "./ref_storage.ts";
import { isOwnTemporaryFolder, type Repository } from "./repository.ts";

/** Written before a git call that takes locks, and removed once that call has exited. */
export const INTENT = stateFormat({
  place: "locks/writes/ID.json",
  version: 1,
  shape: fields({
    owner: isIdentity,
    /** The lock files that the call may take. None of them was there before it. */
    locks: listOf(isText),
    /** The object ids that it may write into them. */
    values: listOf(isText),
  }),
  durable: false,
  holds: "The lock files that a git call may take, so that they can be cleared after a kill.",
  until: "That call ends",
});

/** An intent, and the path of its file. */
type Declared = StateOf<typeof INTENT> & { path: string };

/** A running git holds a lock only for an instant. A lock that is unchanged for this long has no holder. */
const STALE_AFTER_MS = 1000;
/** git takes its locks as it starts. A lock made later than this is someone else's. */
const TAKEN_WITHIN_MS = 30_000;

const SHARED_LOCKS = ["packed-refs.lock", "packed-refs.new", "reftable/tables.list.lock", "HEAD.lock"];

const FOR_WRITES = {
  "core.fsync": "committed,reference",
  // On macOS, git's default leaves what it has written in the drive's cache.
  "core.fsyncMethod": "fsync",
  "core.packedRefsTimeout": "5000",
  "reftable.lockTimeout": "5000",
};

export interface LockingCall extends GitCall {
  /** What it writes, relative to the common folder: ref names, or `config`. */
  writes: string[];
  values?: string[];
  /**
   * A file in a temporary folder, for a trace that may hold a URL with credentials. The intent only links to it.
   * After a kill, the folder is deleted with the intent.
   */
  privateTrace?: string;
}

/** Runs a git command that takes lock files, so that they can be cleared if it is killed. */
export function runLocking(repo: Repository, args: string[], call: LockingCall): Promise<GitResult> {
  return withIdentity(repo.lifelines, async (owner) => {
    const [{ folder }, ownRefs] = [refStorageOf(repo), ownRefsFolder(repo, repo.gitDir)];
    const locks = [...call.writes.map((name) => `${name}.lock`), ...SHARED_LOCKS]
      .map((name) => resolve(name === "config.lock" ? repo.commonDir : folder, name))
      .concat(join(ownRefs, "HEAD.lock"), join(ownRefs, "reftable/tables.list.lock"))
      .filter((path) => !exists(path));
    const intent = declareIntent(repo, owner, locks, call.values ?? []);
    const { path } = intent;
    // Where links cannot be made, the call counts as one that was not killed, and its locks stay.
    if (call.privateTrace) await fs.promises.symlink(call.privateTrace, `${path}.trace`).catch(() => {});
    // git would create the trace with the umask's permissions, and another user may have to read it.
    else if (repo.settings.sharing) writeFile(`${path}.trace`, "");
    const result = await repo.git.attempt(args, {
      ownProcessGroup: true,
      ...call,
      config: { ...FOR_WRITES, ...call.config },
      // git writes to this trace when it starts and when it exits, which shows whether it was killed.
      env: { ...call.env, GIT_TRACE2_EVENT: call.privateTrace ?? `${path}.trace` },
    });
    if (result.code === null || result.code > 128) await clearLocksOf(intent);
    removeIntent(path);
    return result;
  });
}

/**
 * Replaces one of git's files with `content`, under git's lock for it, if it still holds `old`.
 * `confirm` is first given the path of a draft, and may reject it.
 * `busy`: someone else holds the lock or has changed the file, or the file system has no hard links.
 */
export function replaceUnderLock(
  repo: Repository,
  file: string,
  old: Buffer,
  content: Buffer,
  confirm: (draft: string) => Promise<boolean>,
): Promise<"replaced" | "rejected" | "busy"> {
  const lock = `${file}.lock`;
  return withIdentity(repo.lifelines, async (owner) => {
    const { path } = declareIntent(repo, owner, [lock], []);
    const draft = draftOf(path);
    try {
      // It may hold secrets, so it is never open to more people than the file is.
      fs.writeFileSync(draft, content, { mode: 0o600, flush: true });
      fs.chmodSync(draft, fs.statSync(file).mode);
      if (!await confirm(draft)) return "rejected";
      // The lock is a hard link to the draft, which proves later that it is ours.
      fs.linkSync(draft, lock);
      if (!old.equals(fs.readFileSync(file))) return "busy";
      fs.renameSync(lock, file);
      return "replaced";
    } catch {
      return "busy";
    } finally {
      if (isSameFile(draft, lock)) removeFile(lock);
      removeIntent(path);
    }
  });
}

const draftOf = (intentPath: string): string => `${intentPath}.draft`;

function isSameFile(one: string, other: string): boolean {
  return exists(one) && fileStamp(one) === fileStamp(other);
}

function declareIntent(repo: Repository, owner: Identity, locks: string[], values: string[]): Declared {
  const file = INTENT.file(repo, randomId(12));
  file.write({ owner, locks, values });
  return { owner, locks, values, path: file.path };
}

function removeIntent(intentPath: string): void {
  removeFile(draftOf(intentPath));
  removeFile(intentPath);
  removeFile(`${intentPath}.trace`);
}

function wasGitKilled(intentPath: string): boolean {
  const events = readQuietly(`${intentPath}.trace`).split("\n");
  const run = /"sid":"[^"]*"/.exec(events[0] ?? "")?.[0];
  return run !== undefined && !events.some((event) => event.includes('"atexit"') && event.includes(run));
}

function locksLeftBy({ path: intentPath, ...intent }: Declared): string[] {
  if (exists(draftOf(intentPath))) {
    return intent.locks.filter((lock) => isSameFile(draftOf(intentPath), lock));
  }
  const began = lstat(intentPath)?.mtimeMs;
  if (began === undefined || !wasGitKilled(intentPath)) return [];
  const values = new Set(intent.values);
  return [...new Set(intent.locks)].filter((lock) => {
    const made = lstat(lock)?.mtimeMs;
    if (made === undefined || made < began || made > began + TAKEN_WITHIN_MS) return false;
    if (/\/(packed-refs\.new|tables\.list\.lock|config\.lock)$/.test(lock)) return true;
    // The object ids that a fetch will write are not known beforehand, so the lock's content cannot be compared.
    if (values.size === 0 && lock.includes("/refs/remotes/")) return true;
    const content = (readText(lock) ?? "").trim();
    return content === "" || values.has(content);
  });
}

async function clearLocksOf(intent: Declared): Promise<string[]> {
  const suspects = locksLeftBy(intent).map((path) => ({ path, stamp: fileStamp(path) }));
  if (suspects.length === 0) return [];
  await sleep(STALE_AFTER_MS);
  const stale = suspects.filter(({ path, stamp }) => fileStamp(path) === stamp).map(({ path }) => path);
  stale.forEach(removeFile);
  return stale;
}

function intents(repo: Repository): Declared[] {
  const isOurs = (lock: string): boolean =>
    isWithin(lock, repo.commonDir) || isWithin(lock, refStorageOf(repo).folder);
  return INTENT.files(repo).flatMap((file) => {
    const [state, path] = [file.read(), file.path];
    // In a copy of a repository, the recorded paths still lead to the original.
    return state ? { ...state, path, locks: state.locks.filter(isOurs) } : [];
  });
}

function deadIntents(repo: Repository): Declared[] {
  return intents(repo).filter(({ owner }) => liveness(owner, repo.lifelines) === "dead");
}

/** The runs that are in a git call that takes locks, or were killed in one. */
export function gitLockOwners(repo: Repository): Identity[] {
  return intents(repo).map(({ owner }) => owner);
}

/** The lock files that killed runs of ours have left in git's folders. Reads only. */
export function staleGitLocks(repo: Repository): string[] {
  return deadIntents(repo).flatMap(locksLeftBy);
}

export async function clearStaleGitLocks(repo: Repository, note: (message: string) => void): Promise<void> {
  for (const intent of deadIntents(repo)) {
    await outlastChildrenOf(intent.owner, repo.lifelines);
    for (const lock of await clearLocksOf(intent)) note(`Cleared ${lock}, left by a killed run.`);
    deletePrivateTrace(intent.path);
    removeIntent(intent.path);
  }
}

function deletePrivateTrace(intentPath: string): void {
  const folder = dirname(quietly(() => fs.readlinkSync(`${intentPath}.trace`)));
  if (isOwnTemporaryFolder(folder)) deleteOwnFolder(folder);
}
