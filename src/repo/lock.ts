// Locks between processes, which serve callers in the order they came (Lamport's bakery algorithm).
// Each caller draws a number, and holds a ticket file with that number in its name. Names are never reused,
// so removing a dead caller's ticket cannot harm a living one.
import fs from "node:fs";
import process from "node:process";
import { clearStaleGitLocks, gitLockOwners } from "../git/locks.ts";
import type { Repository } from "../git/repository.ts";
import { stateFormat, type StateOf } from "../store/format.ts";
import { fields, isText } from "../store/shape.ts";
import { sleep } from "../system/async.ts";
import { STARTED_BY } from "../system/environment.ts";
import { holdfast, refusal, remedy } from "../system/errors.ts";
import { removeFile } from "../system/files.ts";
import { isIdentity, type Liveness, liveness, outlastChildrenOf, withIdentity } from "../system/liveness.ts";
import { fileKey, quote, randomId } from "../system/text.ts";
import type { Context } from "./context.ts";

export const DEFAULT_WAIT_SECONDS = 600;
/** How long to wait for a lock held by the holdfast that started this one. After that, report a deadlock. */
const PATIENCE_WITH_PARENT_MS = 5000;
/** The number of a caller that has not drawn one yet. */
const CHOOSING = 0;

/** A file is named by the lock's name, the number drawn, and a random word. */
export const TICKET = stateFormat({
  place: "locks/HASH.NUMBER.WORD.lock",
  version: 1,
  shape: fields({
    /** What is locked, such as "target main". */
    name: isText,
    /** The job that wants it: a landing's id. */
    id: isText,
    owner: isIdentity,
  }),
  durable: false,
  holds: "A caller's place in the line for a lock.",
  until: "That caller ends",
});

type Caller = StateOf<typeof TICKET>;

interface Ticket {
  path: string;
  number: number;
  nonce: string;
}

export interface LockEntry {
  path: string;
  /** Null where the file is unreadable. */
  caller: Caller | null;
  liveness: Liveness;
}

function tickets(repo: Repository, key?: string): Ticket[] {
  return TICKET.files(repo).flatMap(({ path, blanks: [hash, number, nonce = ""] }) => {
    if ((key && hash !== key) || !Number.isInteger(Number(number))) return [];
    return [{ path, number: Number(number), nonce }];
  }).sort(byTurn);
}

function byTurn(a: Ticket, b: Ticket): number {
  return a.number - b.number || (a.nonce < b.nonce ? -1 : a.nonce > b.nonce ? 1 : 0);
}

function inspect(repo: Repository, path: string): LockEntry | null {
  const read = TICKET.at(path).inspect();
  if (read.kind === "absent") return null;
  if (read.kind === "unreadable") {
    // A ticket is written in one step. So an unreadable ticket is another user's, or was lost in a crash of the
    // machine.
    return { path, caller: null, liveness: read.reason.startsWith("EACCES") ? "unknown" : "dead" };
  }
  return { path, caller: read.state, liveness: liveness(read.state.owner, repo.lifelines) };
}

/** Everyone who holds or awaits the lock `name`, or any lock, in turn. Reads only. */
export function lockEntries(repo: Repository, name?: string): LockEntry[] {
  return tickets(repo, name && fileKey(name)).flatMap((ticket) => inspect(repo, ticket.path) ?? []);
}

/** Lists this process under `name` in `lockEntries` while `work` runs. It waits for nobody, and keeps nobody out. */
export function withTicket<T>(
  repo: Repository,
  name: string,
  id: string,
  work: () => Promise<T>,
): Promise<T> {
  return withIdentity(repo.lifelines, async (owner) => {
    const ticket = TICKET.file(repo, name, "1", randomId(12));
    ticket.write({ name, id, owner });
    try {
      return await work();
    } finally {
      ticket.remove();
    }
  });
}

/** Whether any process that holds or awaits the lock `name` still runs. Null if there is none. */
export function livenessOfLock(entries: LockEntry[], name: string): Liveness | null {
  return livenessOfAny(entries.filter(({ caller }) => caller?.name === name));
}

/** `alive` if any of these callers is, and `dead` only if all are. Null for none. */
export function livenessOfAny(entries: LockEntry[]): Liveness | null {
  const found = entries.map(({ liveness }) => liveness);
  return (["alive", "unknown", "dead"] as const).find((state) => found.includes(state)) ?? null;
}

export async function removeDeadEntry(repo: Repository, entry: LockEntry): Promise<void> {
  if (entry.caller) await outlastChildrenOf(entry.caller.owner, repo.lifelines);
  removeFile(entry.path);
}

/**
 * Runs `work` as the only holder of the lock `name`. Callers are served in the order they came.
 * While `isProgressing` says that the holder is getting on, the limit on the wait starts again.
 */
export function withLock<T>(
  context: Context,
  name: string,
  id: string,
  work: () => Promise<T>,
  isProgressing?: () => boolean,
): Promise<T> {
  return withIdentity(
    context.repo.lifelines,
    (owner) => queueFor(context, { name, id, owner }, work, isProgressing),
  );
}

async function queueFor<T>(
  context: Context,
  caller: Caller,
  work: () => Promise<T>,
  isProgressing?: () => boolean,
): Promise<T> {
  const { repo } = context;
  const { name } = caller;
  const key = fileKey(name);
  const nonce = randomId(12);
  const fileFor = (number: number) => TICKET.file(repo, name, String(number), nonce);

  fileFor(CHOOSING).write(caller);
  const number = (tickets(repo, key).at(-1)?.number ?? 0) + 1;
  const mine: Ticket = { path: fileFor(number).path, number, nonce };
  try {
    try {
      fileFor(number).write(caller);
    } finally {
      fs.unlinkSync(fileFor(CHOOSING).path);
    }
    // Wait for the callers that are drawing now, because they may get a lower number. A later caller sees our ticket.
    const choosing = new Set(tickets(repo, key).filter((t) => t.number === CHOOSING).map((t) => t.path));
    await waitUntilServed(
      context,
      name,
      () => tickets(repo, key).filter((ticket) => choosing.has(ticket.path)),
    );
    await waitUntilServed(
      context,
      name,
      () => tickets(repo, key).filter((t) => t.number > 0 && byTurn(t, mine) < 0),
      isProgressing,
    );
    await clearDeadRuns(context);
    return await work();
  } finally {
    removeFile(mine.path);
  }
}

/** Removes what killed runs have left: their tickets for any lock, git's lock files, and their lifelines. */
async function clearDeadRuns(context: Context): Promise<void> {
  const { repo } = context;
  for (const entry of lockEntries(repo)) if (entry.liveness === "dead") await removeDeadEntry(repo, entry);
  await clearStaleGitLocks(repo, (message) => context.note(message));
  repo.lifelines.removeAbandoned(() =>
    [...lockEntries(repo).map(({ caller }) => caller?.owner), ...gitLockOwners(repo)].map((owner) =>
      owner?.lifeline
    )
  );
}

/** Waits until `listAhead` is empty. The limit on the wait starts again whenever the queue moves. */
async function waitUntilServed(
  context: Context,
  name: string,
  listAhead: () => Ticket[],
  isProgressing?: () => boolean,
): Promise<void> {
  const patience = (context.options.wait ?? DEFAULT_WAIT_SECONDS) * 1000;
  let front = "";
  let frontSince = 0;
  for (let queue = listAhead(); queue[0]; queue = listAhead()) {
    const entry = inspect(context.repo, queue[0].path);
    if (!entry) continue;
    if (entry.liveness === "dead") {
      await removeDeadEntry(context.repo, entry);
      continue;
    }
    if (entry.path !== front) {
      [front, frontSince] = [entry.path, Date.now()];
      context.step(`Waiting for ${name}: ${queue.length} ahead, first ${entry.caller?.id ?? "another user"}`);
    }
    context.safePoint();
    const hasProgressed = isProgressing?.() === true;
    if (hasProgressed) frontSince = Date.now();
    // Drawing a number takes an instant, and even --wait 0 must not give up on that.
    const limit = queue[0].number === CHOOSING ? Math.max(patience, 2000) : patience;
    const waited = Date.now() - frontSince;
    if (entry.caller?.owner.token === process.env[STARTED_BY] && waited >= PATIENCE_WITH_PARENT_MS) {
      throw waitsForItself(name, entry);
    }
    if (waited >= limit && !hasProgressed) throw timedOut(name, entry);
    await sleep(Math.min(5 * queue.length, 200));
  }
}

function waitsForItself(name: string, { caller }: LockEntry): Error {
  return refusal(
    "lock-timeout",
    `The lock on ${name} is held by ${caller?.id}, which started this command from a hook or a check.`,
    remedy("Run this command after that one has ended."),
  );
}

function timedOut(name: string, { caller, liveness, path }: LockEntry): Error {
  const retry = remedy("Run the same command again later, or with a longer --wait.");
  if (caller === null) {
    return refusal(
      "lock-timeout",
      `Timed out waiting for the lock on ${name}: another user holds it, by ${path}.`,
      retry,
    );
  }
  const holder = `${caller.id} (process ${caller.owner.pid} on ${caller.owner.host})`;
  if (liveness === "alive") {
    return refusal("lock-timeout", `Timed out waiting for the lock on ${name}: ${holder} holds it.`, retry);
  }
  return refusal(
    "lock-timeout",
    `Timed out waiting for the lock on ${name}: ${holder} holds it, from another host or container, ` +
      "so there is no telling from here whether it still runs.",
    retry,
    holdfast(["doctor", "--fix"], "on that host or in that container: frees the lock if its owner is dead"),
    remedy(`If that host or container is gone for good, and only then, delete ${quote(path)}.`),
  );
}
