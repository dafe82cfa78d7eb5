// The check phase of a leader, which takes the waiters along.
// A leader publishes one batch, and then hands the lock on. If that batch was only the first half of one that failed,
// the next leader goes on with the search, so each caller meets its own failure as the leader.
import type { Candidate } from "../checks/candidate.ts";
import { notShared } from "../checks/checks.ts";
import { resultsSince } from "../checks/results.ts";
import { batchSize } from "../checks/search.ts";
import { changeState, entryState, liveEntries } from "../records/queue_entry.ts";
import type { Context } from "../repo/context.ts";
import type { Stopped } from "../routes/route.ts";
import { must } from "../system/errors.ts";
import { count } from "../system/text.ts";
import { mayShareBatch, stackWaiters } from "./batch_members.ts";
import { afterBlame, chainToCheck } from "./check.ts";
import type { Checked, Landing, Member, Planned, Verified } from "./states.ts";

const WATCH_EVERY_MS = 100;

/** Checks the longest batch that is likely to pass, and halves it until one does or the leader is alone. */
export async function checkBatch(landing: Landing, verified: Verified): Promise<Checked | Planned | Stopped> {
  const { context } = landing;
  const { repo } = context;
  const { journal: { id, target }, planned: { checks } } = verified;
  // The entry is still taken after a publish that did not go through. The landing can be aborted again from here on.
  changeState(repo, id, "taken", "waiting");
  const own = await chainToCheck(repo, verified);
  if (own === null) return asBatch(verified, [], { hasRunCheck: false });

  const known = context.warnings.length;
  for (;;) {
    const waiters = liveEntries(repo).filter((one) =>
      one.target === target && one.state === "waiting" && one.id !== id
    );
    const members = await stackWaiters(context, verified, waiters, await roomFor(landing, verified, own));
    const chain = [...own, ...members.map(({ candidate }) => candidate)];
    const verdict = await whileAllWait(
      context,
      id,
      (watched) => checks.search(watched, chain, own.length - 1),
    );
    if (verdict?.blame) return await afterBlame(landing, verified, verdict.blame);
    if (!verdict) continue;
    const passed = members.slice(0, chain.indexOf(verdict.passed) + 1 - own.length);
    return asBatch(verified, passed, { hasRunCheck: true, warnings: context.warnings.slice(known) });
  }
}

/** How many waiters to take along. Tells this caller of each run that it could not share. */
async function roomFor({ context, beganAt }: Landing, verified: Verified, own: Candidate[]): Promise<number> {
  const { journal, goesAlone, planned: { checks, plan: { target } } } = verified;
  if (!mayShareBatch(journal) || goesAlone || journal.request.first || target.config.batch === 1) return 0;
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

/** Runs `search`, and ends it with null if a member in its present run is withdrawn or aborted. */
async function whileAllWait<T>(
  context: Context,
  leader: string,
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
    if (entryState(repo, leader) !== "waiting" || !stop.signal.aborted) throw error;
    return null;
  } finally {
    clearInterval(watch);
  }
}

/** Notes the batch in each journal. The members also get the `warnings` of its check. */
export function asBatch(
  leader: Verified,
  members: Member[],
  { hasRunCheck, warnings = [] }: { hasRunCheck: boolean; warnings?: string[] },
): Checked {
  const top = members.at(-1)?.candidate;
  const batch = top &&
    { leader: leader.journal.id, before: must(leader.proof.from), tip: top.oid, size: members.length + 1 };
  const noted = members.map((member) => {
    const { verified, verified: { journal } } = member;
    const all = [...journal.warnings ?? [], ...warnings];
    return { ...member, verified: { ...verified, journal: { ...journal, batch, warnings: all } } };
  });
  return {
    kind: "checked",
    journal: { ...leader.journal, batch },
    verified: leader,
    members: noted,
    hasRunCheck,
  };
}
