// The file by which a caller in a target's queue is seen by the others. The order of the queue is the lock's.
// The file's extension is its state. A caller, a leader and `abort` each change that by one rename or unlink, so
// only one of them can win: a landing that was withdrawn is never published, and one that is taken is not withdrawn.
import fs from "node:fs";
import { join } from "../deps.ts";
import type { Repository, Signatures } from "../git/repository.ts";
import type { Fingerprint } from "../repo/check_environment.ts";
import { lockEntries } from "../repo/lock.ts";
import { hasCode, must } from "../system/errors.ts";
import { exists, listFolder, removeFile } from "../system/files.ts";
import { readState, type StateFormat, writeAtomically } from "../system/state_file.ts";
import { fileKey } from "../system/text.ts";
import type { Journal } from "./journal.ts";
import { targetLockName } from "./locks.ts";

/**
 * `taken`: a leader is publishing it. `published`: the target has it, and its caller may finish.
 * `withdrawn`: its caller has stopped waiting.
 */
export type EntryState = "waiting" | "taken" | "published" | "aborted" | "withdrawn";

export interface QueueEntry {
  format: number;
  id: string;
  kind: "land" | "check";
  target: string;
  lanes: string[];
  /** When it joined the queue, in ISO 8601. */
  since: string;
  /** Absent for a landing that has to run alone. */
  offer?: Offer;
}

/** All that a leader needs in order to land on this caller's behalf. */
export interface Offer {
  journal: Journal;
  /** The journal is also on disk. */
  isRecorded: boolean;
  signatures: Signatures;
  /** Stands for the caller's user id and git settings. Only callers with the same key share a batch. */
  settingsKey: string;
  /** Only callers whose environments agree share a batch. An earlier holdfast did not record it. */
  environment?: Fingerprint;
}

export const QUEUE_ENTRY: StateFormat<QueueEntry> = {
  version: 1,
  isWhole: (value): value is Record<string, unknown> & QueueEntry =>
    [value.id, value.target, value.since].every((text) => typeof text === "string") &&
    Array.isArray(value.lanes),
};

const STATES = ["waiting", "taken", "published", "aborted", "withdrawn"] as const;

export const queueFolder = (repo: Repository): string => join(repo.stateDir, "locks", "queue");
const entryPath = (repo: Repository, id: string, state: EntryState): string =>
  join(queueFolder(repo), `${id}.${state}`);

/** The caller holds the landing's own lock, so any earlier entry with this id is a dead process's. */
export function addQueueEntry(repo: Repository, fields: Omit<QueueEntry, "format" | "since">): QueueEntry {
  const entry = { ...fields, format: QUEUE_ENTRY.version, since: new Date().toISOString() };
  removeQueueEntry(repo, entry.id);
  writeAtomically(entryPath(repo, entry.id, "waiting"), JSON.stringify(entry), { durable: false });
  return entry;
}

export function removeQueueEntry(repo: Repository, id: string): void {
  for (const state of STATES) removeFile(entryPath(repo, id, state));
}

export function entryState(repo: Repository, id: string): EntryState | undefined {
  return STATES.find((state) => exists(entryPath(repo, id, state)));
}

/** False where the entry is not in the state `from`, as someone else was quicker. */
export function changeState(repo: Repository, id: string, from: EntryState, to: EntryState): boolean {
  try {
    fs.renameSync(entryPath(repo, id, from), entryPath(repo, id, to));
    return true;
  } catch (error) {
    if (hasCode(error, "ENOENT")) return false;
    throw error;
  }
}

export function readQueueEntry(
  repo: Repository,
  id: string,
  state = entryState(repo, id),
): QueueEntry | null {
  return (state && readState(entryPath(repo, id, state), QUEUE_ENTRY).state) ?? null;
}

/** Every entry on disk, also those of dead callers. */
export function allEntries(repo: Repository): (QueueEntry & { state: EntryState })[] {
  return listFolder(queueFolder(repo)).flatMap((file) => {
    const [id = "", extension] = file.split(/\.(.*)/);
    const state = STATES.find((known) => known === extension);
    const entry = state && readQueueEntry(repo, id, state);
    return entry ? [{ ...entry, state }] : [];
  });
}

/** The entries of living callers: first those that are finishing, then the lock's holder, then the waiters in order. */
export function liveEntries(repo: Repository): (QueueEntry & { state: EntryState; holdsLock: boolean })[] {
  const entries = allEntries(repo);
  const callers = entries.length === 0
    ? []
    : lockEntries(repo).flatMap(({ caller, liveness }) => caller && liveness !== "dead" ? [caller] : []);
  const alive = new Set(callers.map(({ id }) => id));
  const places = new Map<string, number>();
  const lengths = new Map<string, number>();
  for (const { id, name } of callers.filter(({ name }) => name.startsWith(targetLockName("")))) {
    if (places.has(id)) continue;
    places.set(id, lengths.get(name) ?? 0);
    lengths.set(name, must(places.get(id)) + 1);
  }
  const placeOf = ({ id, state }: { id: string; state: EntryState }): number =>
    places.get(id) ?? (state === "waiting" ? callers.length : -1);
  return entries.filter(({ id }) => alive.has(id)).sort((a, b) => placeOf(a) - placeOf(b))
    .map((entry) => ({ ...entry, holdsLock: places.get(entry.id) === 0 }));
}

/** The check that is running for a target. */
export interface RunningCheck {
  format: number;
  /** The landings in it, the leader first. */
  ids: string[];
  log: string;
  since: string;
}

export const RUNNING_CHECK: StateFormat<RunningCheck> = {
  version: 1,
  isWhole: (value): value is Record<string, unknown> & RunningCheck =>
    Array.isArray(value.ids) && typeof value.log === "string" && typeof value.since === "string",
};

const checkPath = (repo: Repository, target: string): string =>
  join(queueFolder(repo), `${fileKey(target)}.check`);

/** Only the holder of the target's lock calls this. Null says that no check runs. */
export function setRunningCheck(
  repo: Repository,
  target: string,
  check: Pick<RunningCheck, "ids" | "log"> | null,
): void {
  if (check === null) return removeFile(checkPath(repo, target));
  const running: RunningCheck = { ...check, format: RUNNING_CHECK.version, since: new Date().toISOString() };
  writeAtomically(checkPath(repo, target), JSON.stringify(running), { durable: false });
}

/** It may be a dead leader's, until the next caller takes the lock. */
export function readRunningCheck(repo: Repository, target: string): RunningCheck | null {
  return readState(checkPath(repo, target), RUNNING_CHECK).state ?? null;
}
