// The file by which a caller in a target's queue is seen by the others. The order of the queue is the lock's.
// The file's extension is its state. A caller, a leader and `abort` each change that by one rename or unlink, so
// only one of them can win: a landing that was withdrawn is never published, and one that is taken is not withdrawn.
import fs from "node:fs";
import type { Repository, Signatures } from "../git/repository.ts";
import type { Fingerprint } from "../repo/check_environment.ts";
import type { CheckRow } from "../repo/check_row.ts";
import { lockEntries, wake } from "../repo/lock.ts";
import { stateFormat, type StateOf } from "../store/format.ts";
import { fields, isText, listOf, optional, someFields } from "../store/shape.ts";
import { hasCode, must } from "../system/errors.ts";
import type { Journal } from "./journal.ts";
import { targetLockName } from "./locks.ts";

/**
 * `taken`: a leader is publishing it. `published`: the target has it, and its caller may finish.
 * `withdrawn`: its caller has stopped waiting.
 */
export type EntryState = "waiting" | "taken" | "published" | "aborted" | "withdrawn";

export interface QueueEntry {
  id: string;
  kind: "land" | "check";
  target: string;
  lanes: string[];
  /** When it joined the queue, in ISO 8601. */
  since: string;
  /** It goes before the callers that do not have this. */
  isFirst?: boolean;
  /** What the caller offers to a leader, for a batch. Absent for a landing that has to run alone. */
  offer?: BatchOffer;
}

/** All that a leader needs in order to land on this caller's behalf. */
export interface BatchOffer {
  journal: Journal;
  /** The journal is also on disk, as for a landing that is detached or resumed. */
  isRecorded: boolean;
  signatures: Signatures;
  /** Stands for the caller's user id and git settings. Only callers with the same key share a batch. */
  settingsKey: string;
  /** Only callers whose environments agree share a batch. An earlier holdfast did not record it. */
  environment?: Fingerprint;
}

const STATES = ["waiting", "taken", "published", "aborted", "withdrawn"] as const;

export const QUEUE_ENTRY = stateFormat({
  place: `locks/queue/ID.{${STATES.join()}}`,
  version: 1,
  shape: someFields<QueueEntry>({ id: isText, target: isText, since: isText, lanes: Array.isArray }),
  durable: false,
  holds: "A caller's entry in a [queue](landing.md#the-queue), with what a leader needs to land its work.",
  until: "That caller ends",
});

/** The caller holds the landing's own lock, so any earlier entry with this id is a dead process's. */
export function addQueueEntry(repo: Repository, fields: Omit<QueueEntry, "since">): QueueEntry {
  const entry = { ...fields, since: new Date().toISOString() };
  removeQueueEntry(repo, entry.id);
  QUEUE_ENTRY.file(repo, entry.id, "waiting").write(entry);
  return entry;
}

export function removeQueueEntry(repo: Repository, id: string): void {
  for (const state of STATES) QUEUE_ENTRY.file(repo, id, state).remove();
  setRunningCheck(repo, runnerOf({ id, kind: "check", target: "" }), null);
}

export function entryState(repo: Repository, id: string): EntryState | undefined {
  return STATES.find((state) => QUEUE_ENTRY.file(repo, id, state).exists());
}

/** False where the entry is not in the state `from`, as someone else was quicker. */
export function changeState(repo: Repository, id: string, from: EntryState, to: EntryState): boolean {
  try {
    fs.renameSync(QUEUE_ENTRY.file(repo, id, from).path, QUEUE_ENTRY.file(repo, id, to).path);
    if (to === "published" || to === "aborted") wake(repo, [id]);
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
  return (state && QUEUE_ENTRY.file(repo, id, state).read()) ?? null;
}

/** Every entry on disk, also those of dead callers. */
export function allEntries(repo: Repository): (QueueEntry & { state: EntryState })[] {
  return QUEUE_ENTRY.files(repo).flatMap((file) => {
    const state = STATES.find((known) => known === file.blanks[1]);
    const entry = state && file.read();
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
  return entries.filter(({ id }) => alive.has(id)).sort((a, b) =>
    placeOf(a) - placeOf(b) || a.since.localeCompare(b.since)
  )
    .map((entry) => ({ ...entry, holdsLock: places.get(entry.id) === 0 }));
}

export const RUNNING_CHECK = stateFormat({
  place: "locks/queue/HASH.check",
  version: 1,
  shape: fields({
    /** The landings in it, the leader first. */
    ids: listOf(isText),
    log: isText,
    since: isText,
    checks: optional((value): value is CheckRow[] => Array.isArray(value)),
  }),
  durable: false,
  holds: "For each target, and each `holdfast check`: the check that is running.",
  until: "The turn ends",
});

export type RunningCheck = StateOf<typeof RUNNING_CHECK>;

/** The name under which a caller's run is recorded. All landings of a target have the same, as one of them leads. */
export function runnerOf({ id, kind, target }: Pick<QueueEntry, "id" | "kind" | "target">): string {
  return kind === "check" ? `check ${id}` : target;
}

/** For a target, only the holder of its lock calls this. Null says that no check runs. */
export function setRunningCheck(
  repo: Repository,
  runner: string,
  check: Omit<RunningCheck, "since"> | null,
): void {
  const file = RUNNING_CHECK.file(repo, runner);
  if (check === null) return file.remove();
  const { ids, log, checks } = check;
  const last = file.read();
  file.write({ ids, log, checks, since: last?.log === log ? last.since : new Date().toISOString() });
}

/** It may be a dead leader's, until the next caller takes the lock. */
export function readRunningCheck(repo: Repository, runner: string): RunningCheck | null {
  return RUNNING_CHECK.file(repo, runner).read() ?? null;
}
