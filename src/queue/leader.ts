// The check and publish phases of the caller that holds the target's lock. It takes the waiters along.
// A leader publishes one batch, and then hands the lock on. If that batch was only the first half of one that failed,
// the next leader goes on with the search, so each caller meets its own failure as the leader.
import { isAncestor } from "../git/commits.ts";
import { branchRef, readRef } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { claimedLanes } from "../journal/journal.ts";
import { findJournal, forgetLandings, saveAndPinJournal } from "../journal/journal_store.ts";
import { check, needsCheck } from "../landing/check.ts";
import { moveTarget } from "../landing/move_target.ts";
import { hasRecentPass } from "../landing/passes.ts";
import {
  type Checked,
  type Landing,
  type Planned,
  type Refused,
  refused,
  type State,
  type Verified,
} from "../landing/states.ts";
import type { Context } from "../repo/context.ts";
import { Checker, type CheckRun } from "../scratch/check.ts";
import { forgetFailedChecks } from "../scratch/failed_checks.ts";
import { interruption, must } from "../system/errors.ts";
import { count } from "../system/text.ts";
import { afterBlame, afterPass, batchSize, readCheckHistory, saveCheckHistory } from "./batch_size.ts";
import {
  changeState,
  entryState,
  liveEntries,
  type QueueEntry,
  readQueueEntry,
  setRunningCheck,
} from "./entries.ts";
import { mayShareBatch, type Member, stackWaiters } from "./stack.ts";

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
    const { journal, built: { candidate }, planned: { checker, passedCandidate, plan: { target } } } =
      verified;
    // Its entry is still taken if it has been in a push that did not arrive. It can be aborted again from here on.
    changeState(repo, journal.id, "taken", "waiting");
    if (passedCandidate !== undefined) return await this.restack(context, verified);
    if (!checker || !needsCheck(verified)) {
      return await check(landing, verified);
    }
    if (await hasRecentPass(context, verified)) {
      context.note(
        "holdfast check passed on this very result within the last hour, so the check is not run again.",
      );
      return await check(landing, { ...verified, journal: { ...journal, checkedTree: candidate.tree } });
    }

    const limit = mayShareBatch(journal) && !this.wasRejected ? target.config.batch ?? Infinity : 1;
    if (limit === 1) return await check(landing, verified);
    let checks = readCheckHistory(repo, this.entry, JSON.stringify([checker.command, target.config]));
    const room = (): number => Math.min(limit, batchSize(checks, journal.id)) - 1;
    let members = await stackWaiters(context, verified, this.waiters(repo), room());
    while (members.length > 0) {
      const ids = [journal.id, ...members.map(({ entry }) => entry.id)];
      const { tree } = must(members.at(-1)).verified.built.candidate;
      const known = context.warnings.length;
      const run = await this.runCheck(context, verified, members);
      if (run === "someone-left") {
        members = await stackWaiters(context, verified, this.waiters(repo), room());
      } else if (run.passed) {
        saveCheckHistory(repo, target.name, afterPass(checks, ids, tree));
        const journals = [journal, ...members.map((member) => member.verified.journal)];
        forgetFailedChecks(repo, target.name, journals.flatMap(claimedLanes));
        return this.passed(verified, members, { warnings: context.warnings.slice(known), hasRunCheck: true });
      } else {
        checks = { ...checks, suspects: { ids, tree, run } };
        saveCheckHistory(repo, target.name, checks);
        members = members.slice(0, room());
      }
    }

    // Runs of the earlier leaders need not be repeated: this one's tree may have failed, and the target's passed.
    if (checks.suspects) checker.learn(checks.suspects.tree, checks.suspects.run);
    if (checks.passedTree) checker.learn(checks.passedTree, { passed: true, outcome: "passed", log: "" });
    const next = await check(landing, verified);
    saveCheckHistory(
      repo,
      target.name,
      next.kind === "checked" ? afterPass(checks, [journal.id], candidate.tree) : afterBlame(checks),
    );
    return next;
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
    const checkedTree = hasRunCheck ? top.tree : verified.journal.checkedTree;
    const others = members.map(({ verified: one }) => (
      {
        ...one,
        journal: {
          ...one.journal,
          batch,
          checkedTree,
          warnings: [...one.journal.warnings ?? [], ...warnings],
        },
      }
    ));
    return {
      kind: "checked",
      journal: { ...verified.journal, batch, checkedTree },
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

  /** Runs the check on the whole batch. It is ended early if a member is withdrawn or aborted. */
  private async runCheck(
    context: Context,
    leader: Verified,
    members: Member[],
  ): Promise<CheckRun | "someone-left"> {
    const { repo } = context;
    const { id, target: name } = this.entry;
    const { checker, plan: { target } } = leader.planned;
    const ids = [id, ...members.map(({ entry }) => entry.id)];
    const stop = new AbortController();
    const watch = setInterval(() => {
      if (ids.some((one) => entryState(repo, one) !== "waiting")) stop.abort();
    }, WATCH_EVERY_MS);
    const watched = context.with(stop.signal, ({ event }) => {
      if (event?.kind === "check") setRunningCheck(repo, name, { ids, log: event.log });
    });
    const stack = [leader, ...members.map(({ verified }) => verified)];
    try {
      context.note(`Checking a batch of ${count(ids.length, "landing")}.`);
      return await new Checker(watched, id, target, must(checker).command)
        .run(must(stack.at(-1)).built.candidate, stack.flatMap(({ built }) => built.stages));
    } catch (error) {
      context.safePoint();
      if (entryState(repo, id) !== "waiting" || !stop.signal.aborted) throw error;
      return "someone-left";
    } finally {
      clearInterval(watch);
    }
  }
}

/** The same entry is still there. A caller that was killed and resumed has made a new one, maybe with other options. */
function isStillWaiting(repo: Repository, { id, since }: QueueEntry): boolean {
  return readQueueEntry(repo, id, "waiting")?.since === since;
}

/**
 * Puts entries back in the queue that a leader took and did not publish, with their journals as they were. Those that
 * the target has, or the remote may have, stay taken, and their callers recover in their own turn. The caller holds the target's lock.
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
