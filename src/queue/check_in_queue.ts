// A job that only checks. `status` sees it and `abort` stops it, but it leaves the target's lock to the landings.
import { Slots } from "../checks/slots.ts";
import type { Repository } from "../git/repository.ts";
import { abortedError } from "../records/landing_record.ts";
import { withLandingLock } from "../records/locks.ts";
import {
  addQueueEntry,
  allEntries,
  entryState,
  liveEntries,
  removeQueueEntry,
  runnerOf,
  setRunningCheck,
} from "../records/queue_entry.ts";
import type { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";

const WATCH_EVERY_MS = { waiting: 1000, running: 100 };

/** Runs `work` once there is a free slot for a run, so that it looks at the target as it is then. */
export function checkInQueue<T>(
  context: Context,
  { id, target, lanes }: { id: string; target: Target; lanes: string[] },
  work: (context: Context, slots: Slots) => Promise<T>,
): Promise<T> {
  const { repo } = context;
  return withLandingLock(context, id, async () => {
    const entry = addQueueEntry(repo, { id, target: target.name, lanes, kind: "check" });
    const stop = new AbortController();
    const stopIfAborted = (): unknown => entryState(repo, id) === "aborted" && stop.abort();
    let watch = setInterval(stopIfAborted, WATCH_EVERY_MS.waiting);
    const watched = context.with(stop.signal, ({ event }) => {
      if (event?.kind === "check") setRunningCheck(repo, runnerOf(entry), event);
    });
    const slots = new Slots({ id, target, givesWay: true });
    try {
      await slots.add(watched);
      clearInterval(watch);
      watch = setInterval(stopIfAborted, WATCH_EVERY_MS.running);
      removeDeadChecks(repo);
      return await work(watched, slots);
    } catch (error) {
      throw entryState(repo, id) === "aborted" ? abortedError(id) : error;
    } finally {
      clearInterval(watch);
      await slots.releaseIdle();
      removeQueueEntry(repo, id);
    }
  });
}

function removeDeadChecks(repo: Repository): void {
  const checks = allEntries(repo).filter(({ kind }) => kind === "check");
  const alive = new Set(liveEntries(repo).map(({ id }) => id));
  for (const { id } of checks) if (!alive.has(id)) removeQueueEntry(repo, id);
}
