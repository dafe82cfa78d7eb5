// The check phase of a leader, which takes the waiters along.
// A leader publishes one batch, and then hands the lock on. If that batch was only the first half of one that failed,
// the next leader goes on with the search, so each caller meets its own failure as the leader.
import { type Candidate, saveHistory } from "../checks/candidate.ts";
import { notShared } from "../checks/known.ts";
import { type Result, resultsSince } from "../checks/results.ts";
import { batchSize } from "../checks/search.ts";
import { readSurvey, type Survey } from "../git/survey.ts";
import { claimedLanes } from "../records/journal.ts";
import { changeState, entryState, liveEntries, type QueueEntry } from "../records/queue_entry.ts";
import type { Context } from "../repo/context.ts";
import { LOCAL } from "../routes/local.ts";
import { must } from "../system/errors.ts";
import { count } from "../system/text.ts";
import { asBatch, buildWaitersOnto, mayShareBatch } from "./batch_members.ts";
import { targetCandidate } from "./candidates.ts";
import { afterBlame, chainToCheck } from "./check.ts";
import { readTarget } from "./recover.ts";
import type { Landing, State, Verified } from "./states.ts";

const WATCH_EVERY_MS = 100;

/** Checks the longest batch that is likely to pass, and halves it until one does or the leader is alone. */
export async function checkBatch(landing: Landing, verified: Verified): Promise<State> {
  const { context } = landing;
  const { repo } = context;
  const { journal: { id, target }, planned: { checks } } = verified;
  // The entry is still taken after a publish that did not go through. The landing can be aborted again from here on.
  changeState(repo, id, "taken", "waiting");
  const leaderChain = await chainToCheck(repo, verified);
  if (leaderChain === null) return asBatch(verified, [], { hasRunCheck: false });

  const earlierWarnings = context.warnings.length;
  // Waiters at which an earlier round failed. They are left for their own turn.
  const suspects = new Set<string | undefined>();
  const waiters = (): QueueEntry[] =>
    liveEntries(repo).filter((one) =>
      one.target === target && one.state === "waiting" && one.id !== id && !suspects.has(one.id)
    );
  // With spare check jobs, the waiters are also checked without the leader, in case the leader is at fault.
  const rest = (): Promise<Candidate[]> => chainWithoutLeader(landing, verified, waiters());
  const releaseSlot = (error: unknown): Promise<never> =>
    checks.release(context).then(() => Promise.reject(error));
  for (;;) {
    // Callers that come while a `holdfast check` has the slot are still in time for this batch.
    const hasWaited = await checks.awaitSlot(context, must(leaderChain.at(-1)));
    const survey = hasWaited ? await surveyOfMovedTarget(context, verified).catch(releaseSlot) : null;
    if (survey) {
      await checks.release(context);
      return await readTarget(landing, verified.planned.journal, survey);
    }
    const members = await howManyWaiters(landing, verified, leaderChain)
      .then((room) => buildWaitersOnto(context, verified, waiters(), room))
      .catch(releaseSlot);
    const chain = [...leaderChain, ...members.map(({ candidate }) => candidate)];
    const verdict = await unlessMemberLeaves(
      context,
      id,
      (watched) => checks.search(watched, chain, { own: leaderChain.length - 1, rest }),
    );
    if (verdict?.blame) return await afterBlame(landing, verified, verdict.blame);
    if (verdict?.suspect) {
      suspects.add(must(members.find((one) => one.candidate === verdict.suspect)).entry.id);
    }
    if (!verdict?.passed) continue;
    saveHistory(repo, target, verdict.passed);
    const passed = members.slice(0, chain.indexOf(verdict.passed) + 1 - leaderChain.length);
    const warnings = context.warnings.slice(earlierWarnings);
    return asBatch(verified, passed, { hasRunCheck: true, warnings, checks: verdict.checks });
  }
}

/** Null while the local target is where the plan found it. A remote's move shows at the push. */
async function surveyOfMovedTarget({ repo }: Context, { planned }: Verified): Promise<Survey | null> {
  if (planned.route !== LOCAL) return null;
  const { ref, tip } = planned.plan.target;
  const survey = await readSurvey(repo);
  return survey.refs.tips.get(ref) === tip ? null : survey;
}

/** The chain that the next leader will check, if the target stays as it is. */
async function chainWithoutLeader(
  landing: Landing,
  leader: Verified,
  waiters: QueueEntry[],
): Promise<Candidate[]> {
  const { journal, planned: { plan } } = leader;
  const mayLandSome = journal.request.skipFailing && claimedLanes(journal).length > 1;
  if (mayLandSome || journal.request.first || !mayShareBatch(journal)) return [];
  const most = sizeOfBatch(leader, resultsSince(landing.context.repo, landing.beganAt));
  const members = await buildWaitersOnto(landing.context, leader, waiters, most, []);
  return [targetCandidate(plan), ...members.map(({ candidate }) => candidate)];
}

/** Spare jobs check the prefixes of a batch beside it, so a batch of their number takes no longer where it fails. */
function sizeOfBatch({ journal, planned: { plan } }: Verified, recent: Result[]): number {
  const { batch = Infinity, checkJobs = 1 } = plan.target.config;
  return Math.min(batch, Math.max(checkJobs, batchSize(recent, journal.id)));
}

/** How many waiters to take along. Tells this caller of each run that it could not share. */
async function howManyWaiters(
  { context, beganAt }: Landing,
  verified: Verified,
  leaderChain: Candidate[],
): Promise<number> {
  const { journal, goesAlone, planned: { checks, plan: { target } } } = verified;
  if (!mayShareBatch(journal) || goesAlone || journal.request.first || target.config.batch === 1) return 0;
  const recent = resultsSince(context.repo, beganAt);
  for (const { ids: [other], environment, startedAt } of recent) {
    const differences = startedAt < beganAt ? [] : (await checks.environment()).differencesFrom(environment);
    if (differences.length > 0) context.noteOnce(notShared(must(other), differences));
  }
  const [base, top] = [must(leaderChain[0]), must(leaderChain.at(-1))];
  const isDecidedAlone = await checks.hasFailed(context, base) || await checks.hasFailed(context, top) ||
    await checks.hasPassed(context, top);
  return isDecidedAlone ? 0 : sizeOfBatch(verified, recent) - 1;
}

/** Runs `search`, and ends it with null if a member in its present run is withdrawn or aborted. */
async function unlessMemberLeaves<T>(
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
    const { length } = event.ids;
    if (length > 1 && length !== ids.length) context.note(`Checking a batch of ${count(length, "landing")}.`);
    ids = event.ids;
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
