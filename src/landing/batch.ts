// The check and publish phases of the caller that holds the target's lock. It takes the waiters along.
// A leader publishes one batch, and then hands the lock on. If that batch was only the first half of one that failed,
// the next leader goes on with the search, so each caller meets its own failure as the leader.
import type { Candidate } from "../checks/candidate.ts";
import { notShared } from "../checks/checks.ts";
import { resultsSince } from "../checks/results.ts";
import { batchSize } from "../checks/search.ts";
import type { Repository } from "../git/repository.ts";
import { returnUnpublished } from "../queue/turn.ts";
import {
  changeState,
  entryState,
  liveEntries,
  type QueueEntry,
  readQueueEntry,
  setRunningCheck,
} from "../records/queue_entry.ts";
import type { Context } from "../repo/context.ts";
import { interruption, must } from "../system/errors.ts";
import { count } from "../system/text.ts";
import { mayShareBatch, type Member, stackWaiters } from "./batch_members.ts";
import { afterBlame, chainToCheck, check } from "./check.ts";
import { moveTarget } from "./move_target.ts";
import {
  type Checked,
  type Landing,
  type Planned,
  type Refused,
  refused,
  type State,
  type Verified,
} from "./states.ts";

const WATCH_EVERY_MS = 100;

export class Leader {
  /** The waiters that passed the check with this caller. */
  private members: Member[] = [];
  /** The remote has rejected a batch that this caller led. */
  private wasRejected = false;

  constructor(private readonly entry: QueueEntry) {}

  /** Checks the longest batch that is likely to pass, and halves it until one does or the leader is alone. */
  async check(landing: Landing, verified: Verified): Promise<Checked | Planned | Refused> {
    const { context } = landing;
    const { repo } = context;
    const { journal, planned: { checks, passedCandidate } } = verified;
    // Its entry is still taken if it has been in a push that did not arrive. It can be aborted again from here on.
    changeState(repo, journal.id, "taken", "waiting");
    if (passedCandidate !== undefined) return await this.restack(context, verified);
    const own = await chainToCheck(repo, verified);
    if (own === null) return await check(landing, verified);

    const known = context.warnings.length;
    for (;;) {
      const members = await stackWaiters(
        context,
        verified,
        this.waiters(repo),
        await this.room(landing, verified, own),
      );
      const chain = [...own, ...members.map(({ candidate }) => candidate)];
      const verdict = await this.whileAllWait(
        context,
        (watched) => checks.search(watched, chain, own.length - 1),
      );
      if (verdict?.blame) return await afterBlame(landing, verified, verdict.blame);
      if (!verdict) continue;
      const passed = members.slice(0, chain.indexOf(verdict.passed) + 1 - own.length);
      return this.passed(verified, passed, { warnings: context.warnings.slice(known), hasRunCheck: true });
    }
  }

  /** How many waiters to take along. Tells this caller of each run that it could not share. */
  private async room({ context, beganAt }: Landing, verified: Verified, own: Candidate[]): Promise<number> {
    const { journal, planned: { checks, plan: { target } } } = verified;
    if (!mayShareBatch(journal) || this.wasRejected || target.config.batch === 1) return 0;
    const recent = resultsSince(context.repo, beganAt);
    for (const { ids: [other], environment, startedAt } of recent) {
      const differences = startedAt < beganAt
        ? []
        : await (await checks.environment()).differencesFrom(environment);
      if (differences.length > 0) context.noteOnce(notShared(must(other), differences));
    }
    const [base, top] = [must(own[0]), must(own.at(-1))];
    const isDecidedAlone = await checks.hasFailed(context, base) || await checks.hasFailed(context, top) ||
      await checks.hasPassed(context, top);
    return isDecidedAlone ? 0 : Math.min(target.config.batch ?? Infinity, batchSize(recent, journal.id)) - 1;
  }

  /** Takes the entries of the batch, so that none can be withdrawn, moves the target, and lets the members finish. */
  async publish(landing: Landing, checked: Checked): Promise<State> {
    const { repo } = landing.context;
    const { id, target } = this.entry;
    setRunningCheck(repo, target, null);
    if (!changeState(repo, id, "waiting", "taken") && entryState(repo, id) !== "taken") throw interruption();
    const members = checked.others.length > 0 ? this.members : [];
    const taken = members.filter(({ entry }) =>
      isStillWaiting(repo, entry) && changeState(repo, entry.id, "waiting", "taken")
    );
    // If one has left in the last instant, the batch that passed is not the one that would land.
    const next = taken.length < members.length
      ? checked.verified
      : await moveTarget(landing, checked).catch((error: unknown) => refused(checked.journal, error));
    this.wasRejected ||= next.kind === "verified" && taken.length === members.length;
    if (next.kind === "moved") {
      for (const { entry } of taken) changeState(repo, entry.id, "taken", "published");
    } else if (taken.length > 0) await returnUnpublished(landing.context, taken.map(({ entry }) => entry));
    if (next.kind === "verified") changeState(repo, id, "taken", "waiting");
    return next;
  }

  private waiters(repo: Repository): QueueEntry[] {
    const { id, target } = this.entry;
    return liveEntries(repo).filter((entry) =>
      entry.target === target && entry.state === "waiting" && entry.id !== id
    );
  }

  private passed(
    verified: Verified,
    members: Member[],
    { warnings, hasRunCheck }: { warnings: string[]; hasRunCheck: boolean },
  ): Checked {
    this.members = members;
    const top = (members.at(-1)?.verified ?? verified).built.candidate;
    const batch = members.length > 0
      ? {
        leader: verified.journal.id,
        before: must(verified.proof.from),
        tip: top.oid,
        size: members.length + 1,
      }
      : undefined;
    const others = members.map(({ verified: one }) => (
      {
        ...one,
        journal: {
          ...one.journal,
          batch,
          warnings: [...one.journal.warnings ?? [], ...warnings],
        },
      }
    ));
    return {
      kind: "checked",
      journal: { ...verified.journal, batch },
      verified,
      others,
      hasRunCheck,
    };
  }

  /** After a ledger write, the same members are stacked again. The publish sees that nothing else has changed. */
  private async restack(context: Context, verified: Verified): Promise<Checked> {
    const entries = this.members.map(({ entry }) => entry).filter((entry) =>
      isStillWaiting(context.repo, entry)
    );
    return this.passed(verified, await stackWaiters(context, verified, entries, Infinity), {
      warnings: [],
      hasRunCheck: false,
    });
  }

  /** Runs `search`, and ends it with null if a landing in its present run is withdrawn or aborted. */
  private async whileAllWait<T>(
    context: Context,
    search: (watched: Context) => Promise<T>,
  ): Promise<T | null> {
    const { repo } = context;
    const stop = new AbortController();
    let ids: string[] = [];
    const watch = setInterval(() => {
      if (ids.some((one) => entryState(repo, one) !== "waiting")) stop.abort();
    }, WATCH_EVERY_MS);
    const watched = context.with(stop.signal, ({ event }) => {
      if (event?.kind !== "check") return;
      ids = event.ids;
      if (ids.length > 1) context.note(`Checking a batch of ${count(ids.length, "landing")}.`);
    });
    try {
      return await search(watched);
    } catch (error) {
      context.safePoint();
      if (entryState(repo, this.entry.id) !== "waiting" || !stop.signal.aborted) throw error;
      return null;
    } finally {
      clearInterval(watch);
    }
  }
}

/** The same entry is still there. A caller that was killed and resumed has made a new one, maybe with other options. */
function isStillWaiting(repo: Repository, { id, since }: QueueEntry): boolean {
  return readQueueEntry(repo, id, "waiting")?.since === since;
}
