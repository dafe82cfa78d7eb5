// `abort` for a landing or a check that is waiting or running in a queue.
import { currentLane } from "../audit/lanes.ts";
import { listWorktrees } from "../git/worktrees.ts";
import { findLanding } from "../journal/journal_store.ts";
import { withLandingLock, withTargetLock } from "../landing/locks.ts";
import type { Context } from "../repo/context.ts";
import { randomId } from "../system/text.ts";
import { allEntries, changeState, entryState, liveEntries, type QueueEntry } from "./entries.ts";

/** The entry with that id; with none given, the one that holds the caller's lane. */
export async function findQueued(context: Context, id: string | undefined): Promise<QueueEntry | null> {
  const { repo } = context;
  if (id !== undefined) return allEntries(repo).find((entry) => entry.id === id) ?? null;
  const entries = liveEntries(repo);
  const lane = entries.length > 0 ? currentLane(repo, await listWorktrees(repo)) : null;
  return entries.find(({ lanes }) => lane !== null && lanes.includes(lane)) ?? null;
}

/**
 * Stops the entry's caller, which ends its check, and waits until it has left the queue. False where the landing is
 * still on record, because it was being published or its process is dead.
 */
export async function cancel(context: Context, { id, target }: QueueEntry): Promise<boolean> {
  const wasWaiting = changeState(context.repo, id, "waiting", "aborted");
  // A leader may be publishing it, also where its own process is dead.
  if (entryState(context.repo, id) === "taken") {
    await withTargetLock(context, target, randomId(), () => Promise.resolve());
  }
  const saved = await withLandingLock(context, id, () => findLanding(context, id));
  return saved ? saved.journal.ending === "aborted" : wasWaiting;
}
