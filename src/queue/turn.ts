// Waiting in a target's queue, where `status` can see the caller and `abort` can stop it.
import { isAncestor } from "../git/commits.ts";
import { branchRef, readRef } from "../git/refs.ts";
import { findJournal, forgetLandings, saveAndPinJournal } from "../records/journal_store.ts";
import { withTargetLock } from "../records/locks.ts";
import {
  allEntries,
  changeState,
  entryState,
  liveEntries,
  type QueueEntry,
  readRunningCheck,
  removeQueueEntry,
  setRunningCheck,
} from "../records/queue_entry.ts";
import { Context } from "../repo/context.ts";
import { wake } from "../repo/lock.ts";
import { interruption } from "../system/errors.ts";
import { duration } from "../system/text.ts";

const WATCH_EVERY_MS = 100;

/** `published`: a leader has landed this caller's work, so it needs no turn of its own. */
export type Turn<T> = T | "published";

/**
 * Joins the queue, and runs `work` once the target's lock is held. The context that `work` gets is interrupted by
 * `abort`. The caller holds the landing's own lock, and removes the entry when it is done. `waiting` sets when the
 * wait for the lock ends.
 */
export async function awaitTurn<T>(
  context: Context,
  entry: QueueEntry,
  work: (context: Context, hasWaited: boolean) => Promise<T>,
  waiting = context,
): Promise<Turn<T>> {
  const { repo } = context;
  const { id, target } = entry;
  const stop = new AbortController();
  const interruptIfPublishedOrAborted = (): void => {
    const state = entryState(repo, id);
    if (state === "aborted" || state === "published") stop.abort();
  };
  let watch: ReturnType<typeof setInterval> | undefined;
  const watched = context.with(stop.signal, ({ event }) => {
    if (event?.kind !== "check") return;
    setRunningCheck(repo, target, event);
    wake(repo, event.ids);
  });

  let [hasWaited, hasLock] = [false, false];
  const isProgressing = progressProbe(context, entry);
  const whileWaiting = (): boolean => {
    hasWaited = true;
    interruptIfPublishedOrAborted();
    return isProgressing();
  };
  const inTurn = async (): Promise<Turn<T>> => {
    hasLock = true;
    watch = setInterval(interruptIfPublishedOrAborted, WATCH_EVERY_MS);
    try {
      await clearUpAfterDeadLeader(context, entry);
      const state = entryState(repo, id);
      if (state === "aborted") throw interruption();
      return state === "published" ? state : await work(watched, hasWaited);
    } finally {
      setRunningCheck(repo, target, null);
    }
  };
  try {
    const untilOver = waiting.with(stop.signal, () => {});
    return await withTargetLock(untilOver, target, id, inTurn, whileWaiting, entry.isFirst);
  } catch (error) {
    // A member's usual way out is this one: its leader has marked it published, which has interrupted the wait.
    if (hasLock) throw error;
    // Withdrawing fails if a leader has taken the entry. Then the landing goes on, whatever ended the wait.
    if (changeState(repo, id, "waiting", "withdrawn") || entryState(repo, id) === "aborted") throw error;
    if (entryState(repo, id) === "published") return "published";
    const withoutTimeout = new Context(repo, { ...context.options, signal: undefined, wait: Infinity });
    return await awaitTurn(context, entry, (inner) => work(inner, true), withoutTimeout);
  } finally {
    clearInterval(watch);
  }
}

/** Each new run of the check counts as a move of the queue, and a caller whose work is being checked does not give up. */
function progressProbe(context: Context, { id, target }: QueueEntry): () => boolean {
  let last: string | undefined;
  let shownSeconds = 0;
  return () => {
    const running = readRunningCheck(context.repo, target);
    const isNew = running !== null && running.since !== last;
    last = running?.since;
    if (!running?.ids.includes(id)) return isNew;
    const seconds = Math.floor((Date.now() - Date.parse(running.since)) / 1000);
    if (isNew) {
      context.note(
        `Landing ${
          running.ids[0]
        } is checking this one in its batch. While that runs, the output is in ${running.log}`,
      );
    }
    if (seconds !== shownSeconds) {
      context.options.onProgress?.({
        kind: "step",
        message: `Being checked in a batch of ${running.ids.length} (${duration(seconds)})`,
        seconds,
      });
    }
    shownSeconds = seconds;
    return true;
  };
}

/** A leader that was killed may have left taken entries, and killed waiters have left theirs. */
async function clearUpAfterDeadLeader(context: Context, { id: own, target }: QueueEntry): Promise<void> {
  const { repo } = context;
  setRunningCheck(repo, target, null);
  const entries = allEntries(repo).filter((entry) => entry.target === target);
  if (entries.every(({ id, state }) => id === own && state === "waiting")) return;
  const alive = new Set(liveEntries(repo).map(({ id }) => id));
  for (const { id } of entries) if (!alive.has(id)) removeQueueEntry(repo, id);
  await returnUnpublished(context, entries.filter(({ id, state }) => state === "taken" && alive.has(id)));
}

/**
 * Puts entries back in the queue that a leader took and did not publish, with their journals as they were. An entry
 * stays taken if the target has its commit or the remote may have it. Its own process then recovers in its own turn.
 * Whoever calls this holds the target's lock.
 */
export async function returnUnpublished(context: Context, entries: readonly QueueEntry[]): Promise<void> {
  const { repo } = context;
  for (const { id, target, offer } of entries) {
    if (!offer) continue;
    const saved = await findJournal(context, id);
    const tip = await readRef(repo, branchRef(target));
    if (
      saved?.ending || saved?.push ||
      (saved?.candidate && tip !== null && await isAncestor(repo, saved.candidate, tip))
    ) {
      continue;
    }
    await (offer.isRecorded ? saveAndPinJournal(repo, offer.journal) : forgetLandings(repo, [id]));
    changeState(repo, id, "taken", "waiting");
  }
}
