// This folder has the phases of one landing, and this file the driver that runs them. Start reading here.
//
//   queue -> recover -> plan -> prepare -> check -> publish -> finish
//                         ^        |         ^        |
//                         |        |         '--------|  the batch has changed, or its push was rejected
//                         |        '-> conflict       |
//                         '--------- retry -----------'  the target or the remote has moved
//
// A landing waits in its target's queue, and the one that holds the target's lock leads. In the check phase the leader
// builds the waiters' candidates on its own (batch_members.ts), and checks them together (check_batch.ts). In the
// publish phase it moves the target once for all. Those waiters, its members, then run only their own finish phase.
//
// With --push, only the route differs (routes/push.ts). The plan phase fetches and builds on the remote's tip. The
// publish phase pushes the batch's last commit, and then moves the local target. If the remote has moved, it retries.
//
// Nothing of the user's changes before the publish, and every step after it can be taken again.
import { readSurvey } from "../git/survey.ts";
import { awaitTurn } from "../queue/turn.ts";
import { resumeRemedy } from "../records/commands.ts";
import { claimedLanes, isOnlyQueued, type Journal } from "../records/journal.ts";
import { closeLanding, findJournal, forgetLandings, saveAndPinJournal } from "../records/journal_store.ts";
import { abortedError } from "../records/landing_record.ts";
import { withLandingLock } from "../records/locks.ts";
import { dropOutcome } from "../records/outcome.ts";
import { addQueueEntry, entryState, removeQueueEntry } from "../records/queue_entry.ts";
import { hasMovedTarget, withLandingFacts } from "../records/result.ts";
import { configAt } from "../repo/config.ts";
import type { Context, LandingPhase } from "../repo/context.ts";
import { type Stopped, stopped } from "../routes/route.ts";
import { trashConflictWorktrees } from "../scratch/conflict_worktree.ts";
import { type HoldfastError, must } from "../system/errors.ts";
import { batchOfferOf } from "./batch_members.ts";
import { checkBatch } from "./check_batch.ts";
import { answerConflict, openConflict } from "./conflict.ts";
import { finish } from "./finish.ts";
import { announcePhase, isEnd } from "./phases.ts";
import { planLanding } from "./plan.ts";
import { prepare } from "./prepare.ts";
import { publishBatch } from "./publish.ts";
import { begin, readTarget, recover } from "./recover.ts";
import { closeReplaced } from "./replace.ts";
import type { Begun, End, Landed, Landing, Reopened, State, Superseded } from "./states.ts";

/** A state is named after what is done. phases.ts names the phase that follows each. */
async function runPhase(landing: Landing, state: Exclude<State, End>): Promise<State> {
  switch (state.kind) {
    case "begun":
      return await begin(landing, state);
    case "reopened":
      return await recover(landing, state);
    case "unplanned":
      return await planLanding(landing, state);
    case "planned":
      return await prepare(landing, state);
    case "conflicted":
      return await openConflict(landing, state);
    case "verified":
      return await checkBatch(landing, state);
    case "checked":
      return await publishBatch(landing, state);
    case "retry":
      await landing.retries.pause(landing.context, state.cause);
      return await readTarget(landing, state.journal, await readSurvey(landing.context.repo));
    case "moved":
      // A member hears here of what its leader met, also where it has recovered after the leader's death.
      for (const warning of state.journal.warnings ?? []) landing.context.warn(warning);
      await closeReplaced(landing.context, state.journal);
      return await finish(landing, state);
  }
}

/** Runs phases until the landing ends. An error ends it as `stopped`. */
async function runPhases(landing: Landing, first: State): Promise<{ end: End; lastPhase?: LandingPhase }> {
  let [state, lastPhase]: [State, LandingPhase?] = [first];
  while (!isEnd(state)) {
    const { journal } = state;
    lastPhase = announcePhase(landing.context, state);
    state = await runPhase(landing, state).catch((error: unknown) => stopped(journal, error));
  }
  return { end: state, lastPhase };
}

/** Waits for the landing's turn, and runs it to its end. Throws where it stops, is refused or waits for review. */
export async function runLanding(started: Landing, first: Begun | Reopened): Promise<Landed | Superseded> {
  const { context } = started;
  for (let [landing, start] = [started, first];;) {
    const { journal } = start;
    const end = await withLocksOf(context, journal, () => takeTurn(landing, start))
      .catch((error: unknown) => stopped(journal, error));
    // Resolving a conflict may take long, so other landings get the target's lock meanwhile.
    const next = end.kind !== "unresolved"
      ? end
      : await answerConflict(context, end).catch((error: unknown) => stopped(end.journal, error));
    if (next.kind === "landed" || next.kind === "superseded") return next;
    if (next.kind === "in-review") throw withLandingFacts(context, next.journal, next.notice, true);
    if (next.kind === "stopped") throw await recordStop(context, next);
    [landing, start] = [{ ...landing, isResumed: true }, next];
  }
}

/** Takes the landing's own lock, and first that of the landing which it replaces. */
function withLocksOf<T>(context: Context, { id, replaces }: Journal, work: () => Promise<T>): Promise<T> {
  const withOwn = (): Promise<T> => withLandingLock(context, id, work);
  return replaces === undefined ? withOwn() : withLandingLock(context, replaces, withOwn);
}

/** Joins the queue. The landing then either leads, or is published by a leader. */
async function takeTurn(landing: Landing, first: Begun | Reopened): Promise<End> {
  const { context } = landing;
  const { repo } = context;
  const { id, target } = first.journal;
  const lanes = claimedLanes(first.journal).map(({ name }) => name);
  const entry = addQueueEntry(repo, {
    id,
    kind: "land",
    target,
    lanes,
    isFirst: first.journal.request.first || (first.kind === "reopened" && first.changes?.first) || undefined,
    offer: await batchOfferOf(landing, first),
  });
  try {
    const end = await awaitTurn(context, entry, async (watched, hasWaited) => {
      // The leader removes its entry before it gives up the lock, or the next leader would requeue it as a member.
      return await leaveQueue(context, await lead({ ...landing, context: watched }, first, hasWaited));
    }).catch((error: unknown) => leaveQueue(context, stopped(first.journal, error)));
    return end === "published" ? await finishAsMember(landing, id) : end;
  } finally {
    removeQueueEntry(repo, id);
  }
}

async function lead(landing: Landing, first: Begun | Reopened, hasWaited: boolean): Promise<End> {
  const { repo } = landing.context;
  const { journal } = first;
  // Still taken: the last leader died or stopped when the target or the remote may have had this landing's commit.
  if (entryState(repo, journal.id) === "taken") {
    return (await runPhases({ ...landing, isResumed: true }, { kind: "reopened", journal })).end;
  }
  // Files may have been edited during the wait, so the checkouts are read again.
  const start = first.kind === "begun" && hasWaited
    ? { ...first, beforeLock: { ...first.beforeLock, earlyInspection: undefined } }
    : first;
  const { end, lastPhase } = await runPhases(landing, start);
  const isRefusedAtOnce = end.kind === "stopped" && end.error.code !== "interrupted" &&
    first.kind === "begun" &&
    !hasWaited && (lastPhase === "recover" || lastPhase === "plan") && !landing.retries.hasRetried;
  if (isRefusedAtOnce) dropOutcome(repo, journal.id);
  return end;
}

/** The leader has verified, checked and published this landing. What is left needs no place in the target's queue. */
async function finishAsMember(landing: Landing, id: string): Promise<End> {
  const { context } = landing;
  const journal = must(await findJournal(context, id), `landing ${id}`);
  const { leader, before, size } = must(journal.batch, "its batch");
  context.note(`Checked and published in a batch of ${size}, led by ${leader}.`);
  const config = await configAt(context.repo, before, journal.target);
  return (await runPhases(landing, { kind: "moved", journal, config, worktreeStates: [] })).end;
}

/** Removes the queue entry, and leaves the journal as the end of the turn requires. */
async function leaveQueue(context: Context, end: End): Promise<End> {
  const { repo } = context;
  const { id, isDetached, replaces } = end.journal;
  const isInterrupted = end.kind === "stopped" && end.error.code === "interrupted";
  const isAborted = isInterrupted && entryState(repo, id) === "aborted";
  const isRefused = end.kind === "stopped" && !isInterrupted;
  const saved = isAborted || (isRefused && isDetached) || replaces
    ? await findJournal(context, id)
    : undefined;
  if (saved?.ending === null && saved.phase !== "queued") await closeReplaced(context, saved);
  // A refusal leaves no journal, also where one was saved in order to detach the landing.
  if (isRefused && saved && isOnlyQueued(saved)) await forgetLandings(repo, [id]);
  // A landing that may have moved the target, or has pushed for review, stays open, and `abort` then takes it back.
  const isDropped = isAborted && !saved?.candidate && !saved?.earlier.length && !saved?.review;
  if (isDropped && saved?.ending === null) {
    trashConflictWorktrees(repo, id);
    await closeLanding(repo, saved, "aborted");
  }
  removeQueueEntry(repo, id);
  return isDropped ? stopped(end.journal, abortedError(id)) : end;
}

/** Leaves an interrupted landing open, and closes one that has no lane left. Returns the error to show. */
async function recordStop(context: Context, { journal, error }: Stopped): Promise<HoldfastError> {
  const { repo } = context;
  const saved = await findJournal(context, journal.id).catch(() => undefined);
  const isOpen = saved?.ending === null;
  if (error.code === "interrupted" && (isOpen || !saved)) {
    if (!saved) await saveAndPinJournal(repo, journal);
    const remedies = [resumeRemedy(journal.id, "go on from here")];
    const stop = error.with({ message: "Interrupted. Nothing is lost.", remedies });
    return withLandingFacts(context, saved ?? journal, stop, true);
  }
  if (error.code === "nothing-to-land" && isOpen && !saved.review) {
    trashConflictWorktrees(repo, journal.id);
    return withLandingFacts(context, await closeLanding(repo, journal, "aborted"), error, false);
  }
  // Only the saved journal says how far `finish` came.
  const latest = saved && (!isOpen || hasMovedTarget(saved)) ? saved : journal;
  return withLandingFacts(context, latest, error, isOpen && error.code !== "landing-closed");
}
