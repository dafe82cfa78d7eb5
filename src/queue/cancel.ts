// `abort` for a landing or a check that is waiting or running in a queue.
import { findLanding } from "../records/journal_store.ts";
import { withLandingLock, withTargetLock } from "../records/locks.ts";
import { changeState, entryState, type QueueEntry } from "../records/queue_entry.ts";
import type { Context } from "../repo/context.ts";
import { randomId } from "../system/text.ts";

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
