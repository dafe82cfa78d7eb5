// Locks between processes, which serve callers in the order they came (Lamport's bakery algorithm).
// Each caller draws a number, and holds a ticket file with that number in its name. Names are never reused,
// so removing a dead caller's ticket cannot harm a living one.
// Only the numbers decide who may hold a lock. A caller that is to go first gets no lower one: each caller before it,
// once served, draws again in place of working. To the algorithm, that is a short turn and a new caller.
import process from "node:process";
import { clearStaleGitLocks, gitLockOwners } from "../git/locks.ts";
import type { Repository } from "../git/repository.ts";
import { stateFormat, type StateOf } from "../store/format.ts";
import { fields, isText } from "../store/shape.ts";
import { Bell, ring } from "../system/bell.ts";
import { groupBy } from "../system/collections.ts";
import { STARTED_BY } from "../system/environment.ts";
import { holdfast, refusal, remedy } from "../system/errors.ts";
import { exists, removeFile } from "../system/files.ts";
import { isIdentity, type Liveness, liveness, outlastChildrenOf, withIdentity } from "../system/liveness.ts";
import { fileKey, quote, randomId } from "../system/text.ts";
import type { Context } from "./context.ts";

export const DEFAULT_WAIT_SECONDS = 600;
/** How long to wait for a lock held by the holdfast that started this one. After that, report a deadlock. */
const PATIENCE_WITH_PARENT_MS = 5000;
/** The number of a caller that has not drawn one yet. */
const CHOOSING = 0;
/** So many are woken when a ticket goes. The first is next, and the second then looks more often for a kill. */
const WOKEN = 2;

/** Ends the word of a caller that goes first. That of a caller which has drawn again ends in `_` and its first number. */
const FIRST = "_first";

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

/** The order in which callers get to work, unless an earlier holdfast is among them, which lets nobody pass. */
function byRight(a: Ticket, b: Ticket): number {
  const onArrival = (ticket: Ticket): Ticket => ({
    ...ticket,
    number: Number(ticket.nonce.split("_")[1]) || ticket.number,
  });
  return Number(b.nonce.endsWith(FIRST)) - Number(a.nonce.endsWith(FIRST)) ||
    byTurn(onArrival(a), onArrival(b));
}

/** The ticket at `path` as it is now. Null once it is gone. */
export function inspectEntry(repo: Repository, path: string): LockEntry | null {
  const read = TICKET.at(path).inspect();
  if (read.kind === "absent") return null;
  if (read.kind === "unreadable") {
    // A ticket is written in one step. So an unreadable ticket is another user's, or was lost in a crash of the
    // machine.
    return { path, caller: null, liveness: read.reason.startsWith("EACCES") ? "unknown" : "dead" };
  }
  return { path, caller: read.state, liveness: liveness(read.state.owner, repo.lifelines) };
}

/** Everyone who holds or awaits the lock `name`, or any lock: each lock's holder, then its waiters in order. Reads only. */
export function lockEntries(repo: Repository, name?: string): LockEntry[] {
  const all = tickets(repo, name && fileKey(name)).flatMap((ticket) => {
    const entry = inspectEntry(repo, ticket.path);
    return entry ? { ...ticket, ...entry } : [];
  });
  const drawn = groupBy(all.filter(({ number }) => number !== CHOOSING), ({ caller }) => caller?.name);
  return [
    ...[...drawn.values()].flatMap((line) => [...line.slice(0, 1), ...line.slice(1).sort(byRight)]),
    ...all.filter(({ number }) => number === CHOOSING),
  ];
}

/** Wakes the processes that wait as these jobs, or for them. */
export function wake(repo: Repository, ids: readonly string[]): void {
  ring(TICKET.folder(repo), ids);
}

/** What a process that waits as the job `id`, or for it, pauses on. */
export function bellOf(repo: Repository, id: string): Bell {
  return new Bell(TICKET.folder(repo), id);
}

function removeTicket(repo: Repository, path: string, caller: Caller | null): void {
  removeFile(path);
  if (!caller) return;
  const next = tickets(repo, fileKey(caller.name)).filter(({ number }) => number !== CHOOSING).slice(
    0,
    WOKEN,
  );
  wake(repo, [...next.flatMap((ticket) => TICKET.at(ticket.path).read()?.id ?? []), caller.id]);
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
      wake(repo, [id]);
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
  removeTicket(repo, entry.path, entry.caller);
}

/**
 * Runs `work` as the only holder of the lock `name`. Callers are served in the order they came, those with
 * `isFirst` before the others. `onPoll` runs at each look at the queue. If it returns true, the holder is getting on,
 * and the limit on the wait starts again.
 */
export function withLock<T>(
  context: Context,
  name: string,
  id: string,
  work: () => Promise<T>,
  onPoll?: () => boolean,
  isFirst?: boolean,
): Promise<T> {
  return withIdentity(
    context.repo.lifelines,
    (owner) => queueFor(context, { name, id, owner }, randomId(12) + (isFirst ? FIRST : ""), work, onPoll),
  );
}

async function queueFor<T>(
  context: Context,
  caller: Caller,
  nonce: string,
  work: () => Promise<T>,
  onPoll?: () => boolean,
): Promise<T> {
  const { repo } = context;
  const key = fileKey(caller.name);
  const bell = bellOf(repo, caller.id);
  let mine = drawTicket(repo, caller, nonce);
  const arrival = mine.number;
  try {
    for (;;) {
      // Wait for the callers that are drawing now, because they may get a lower number. A later caller sees our ticket.
      const choosing = tickets(repo, key).filter(({ number }) => number === CHOOSING);
      await waitUntilGone(context, caller.name, choosing, bell);
      // From here on, nobody can get a lower number.
      const line = tickets(repo, key).filter(({ number }) => number !== CHOOSING);
      const ahead = line.filter((ticket) => byTurn(ticket, mine) < 0);
      await waitUntilGone(context, caller.name, ahead, bell, onPoll);
      if (!mustLetPass(repo, mine, ahead.length > 0 ? tickets(repo, key) : line)) break;
      const served = mine;
      mine = drawTicket(repo, caller, `${nonce}_${arrival}`);
      removeTicket(repo, served.path, caller);
    }
    await clearDeadRuns(context);
    return await work();
  } finally {
    removeTicket(repo, mine.path, caller);
    bell.close();
  }
}

function drawTicket(repo: Repository, caller: Caller, nonce: string): Ticket {
  const fileFor = (number: number) => TICKET.file(repo, caller.name, String(number), nonce);
  fileFor(CHOOSING).write(caller);
  try {
    const number = (tickets(repo, fileKey(caller.name)).at(-1)?.number ?? 0) + 1;
    fileFor(number).write(caller);
    return { path: fileFor(number).path, number, nonce };
  } finally {
    fileFor(CHOOSING).remove();
  }
}

/** Whether a living caller behind this one has a better right. The caller with the best never draws again. */
function mustLetPass(repo: Repository, mine: Ticket, line: readonly Ticket[]): boolean {
  return line.some((other) =>
    byTurn(other, mine) > 0 && byRight(other, mine) < 0 &&
    inspectEntry(repo, other.path)?.liveness === "alive"
  );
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

/** Waits until these tickets are gone. The limit on the wait starts again whenever the queue moves. */
async function waitUntilGone(
  context: Context,
  name: string,
  ahead: readonly Ticket[],
  bell: Bell,
  onPoll?: () => boolean,
): Promise<void> {
  const { repo, options: { wait = DEFAULT_WAIT_SECONDS, signal } } = context;
  const stillThere = (): Ticket[] => ahead.filter(({ path }) => exists(path));
  let front = "";
  let frontSince = 0;
  while (ahead[0]) {
    const entry = inspectEntry(repo, ahead[0].path);
    if (!entry || entry.liveness === "dead") {
      if (entry) await removeDeadEntry(repo, entry);
      ahead = stillThere();
      continue;
    }
    if (entry.path !== front) {
      [front, frontSince] = [entry.path, Date.now()];
      context.step(`Waiting for ${name}: ${ahead.length} ahead, first ${entry.caller?.id ?? "another user"}`);
    }
    const hasProgressed = onPoll?.() === true;
    context.safePoint();
    if (hasProgressed) frontSince = Date.now();
    // Drawing a number takes an instant, and even --wait 0 must not give up on that.
    const limit = ahead[0].number === CHOOSING ? Math.max(wait * 1000, 2000) : wait * 1000;
    const waited = Date.now() - frontSince;
    if (entry.caller?.owner.token === process.env[STARTED_BY] && waited >= PATIENCE_WITH_PARENT_MS) {
      throw waitsForItself(name, entry);
    }
    if (waited >= limit && !hasProgressed) throw timedOut(name, entry);
    const until = hasProgressed ? Infinity : frontSince + limit;
    const isOver = ahead.length === 1 ? () => !exists(entry.path) : undefined;
    if (await bell.pause({ place: ahead.length, until, signal, isOver })) ahead = stillThere();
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
