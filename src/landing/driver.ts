// This folder is the queue, in which callers that land on one target at the same time share runs of the check.
// Each caller keeps its own id, journal and result. The one that holds the target's lock leads: it stacks the waiters'
// candidates on its own, checks once, and moves the target once. This file takes one caller through all of that.
import { checkCommandOf } from "../checks/gate.ts";
import { branchRef } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import type { Survey } from "../git/survey.ts";
import { listWorktrees } from "../git/worktrees.ts";
import type { Classification } from "../preflight.ts";
import { readCheckoutsOf } from "../publish/target_checkouts.ts";
import { abortedError, awaitTurn } from "../queue/turn.ts";
import { claimedLanes, isOnlyQueued } from "../records/journal.ts";
import { closeLanding, findJournal, findLanding, forgetLandings } from "../records/journal_store.ts";
import { targetLockName, withLandingLock } from "../records/locks.ts";
import { dropOutcome } from "../records/outcome.ts";
import { addQueueEntry, entryState, type Offer, removeQueueEntry } from "../records/queue_entry.ts";
import { withNewOptions } from "../records/transitions.ts";
import { CheckEnvironment } from "../repo/check_environment.ts";
import { configAt } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import { lockEntries } from "../repo/lock.ts";
import { trashConflictWorktrees } from "../scratch/conflict_worktree.ts";
import { must } from "../system/errors.ts";
import { Leader } from "./batch.ts";
import { mayShareBatch, settingsKey } from "./batch_members.ts";
import { answerConflict } from "./conflict.ts";
import { recordStop, runPhases } from "./landing.ts";
import {
  type Begun,
  type End,
  type Landed,
  type Landing,
  type Overtaken,
  type Refused,
  refused,
  type Reopened,
} from "./states.ts";

/** Waits for the landing's turn, and runs it to its end. Throws where it stops or is refused. */
export async function runLanding(landing: Landing, first: Begun | Reopened): Promise<Landed | Overtaken> {
  const { context } = landing;
  const forge = first.journal.request.pr ? await import("../routes/pull_request/pull_request.ts") : undefined;
  const end = await withLandingLock(
    context,
    first.journal.id,
    () => passThroughQueue({ ...landing, forge }, first),
  )
    .catch((error: unknown) => refused(first.journal, error));
  if (end.kind === "landed" || end.kind === "overtaken") return end;
  // Resolving a conflict may take long, so other landings get the target's lock meanwhile.
  const next = end.kind === "refused"
    ? end
    : await answerConflict(context, end).catch((error: unknown) => refused(end.journal, error));
  if (next.kind === "reopened") return await runLanding({ ...landing, isResumed: true }, next);
  throw await recordStop(context, next);
}

/** Reading the target's checkouts takes longer than the build, so it starts before the lock, if that is free. */
export function readIfFirstInLine(
  repo: Repository,
  survey: Survey,
  target: string,
): Promise<Classification[]> | undefined {
  const isFree = lockEntries(repo, targetLockName(target)).length === 0;
  return isFree ? readCheckoutsOf(repo, survey, branchRef(target)) : undefined;
}

async function passThroughQueue(landing: Landing, first: Begun | Reopened): Promise<End> {
  const { context } = landing;
  const { repo } = context;
  const { id, target } = first.journal;
  const lanes = claimedLanes(first.journal).map(({ name }) => name);
  const entry = addQueueEntry(repo, {
    id,
    kind: "land",
    target,
    lanes,
    offer: await offerOf(landing, first),
  });
  const leader = new Leader(entry);
  try {
    const end = await awaitTurn(context, entry, async (watched, hasWaited) => {
      // The entry is still taken if the leader was killed after it had moved the target.
      const wasLed = entryState(repo, id) === "taken";
      const inTurn = { ...landing, context: watched, leader, isResumed: landing.isResumed || wasLed };
      const start = hasWaited ? withoutReading(first) : first;
      const next = await runPhases(
        inTurn,
        wasLed ? { kind: "reopened", journal: first.journal } : start,
        "planned",
      );
      const isRefusedAtOnce = next.kind === "refused" && next.error.code !== "interrupted" &&
        first.kind === "begun" && !hasWaited;
      if (isRefusedAtOnce) dropOutcome(repo, id);
      return await runPhases(inTurn, next);
    }).catch((error: unknown) => refused(first.journal, error));
    if (end === "published") return await finishAsMember(landing, id);
    const isAborted = end.kind === "refused" && end.error.code === "interrupted" &&
      entryState(repo, id) === "aborted";
    if (isAborted) return await closeAborted(context, end);
    const isRefused = end.kind === "refused" && end.error.code !== "interrupted";
    if (isRefused && first.journal.isDetached) await forgetIfOnlyQueued(context, id);
    return end;
  } finally {
    removeQueueEntry(repo, id);
  }
}

function withoutReading(state: Begun | Reopened): Begun | Reopened {
  return state.kind === "begun"
    ? { ...state, beforeLock: { ...state.beforeLock, reading: undefined } }
    : state;
}

/** What a leader needs to land this caller's work. Only a landing that has not been built yet can be offered. */
async function offerOf(
  { context, signatures }: Landing,
  first: Begun | Reopened,
): Promise<Offer | undefined> {
  const isRecorded = first.kind === "reopened";
  const journal = isRecorded ? withNewOptions(first.journal, first.changes ?? {}) : first.journal;
  if (journal.phase !== "queued" || !mayShareBatch(journal)) return undefined;
  if (!isRecorded && checkCommandOf(journal.request, first.beforeLock.target) === undefined) return undefined;
  const environment = await new CheckEnvironment(await listWorktrees(context.repo), {}).fingerprint();
  // Without an identity the landing runs alone, and is refused with the reason.
  return await signatures.then(
    (signatures) => ({
      journal,
      isRecorded,
      signatures,
      settingsKey: settingsKey(context.repo),
      environment,
    }),
    () => undefined,
  );
}

/** The leader has verified, checked and published this landing. What is left needs no place in the target's queue. */
async function finishAsMember(landing: Landing, id: string): Promise<End> {
  const { context } = landing;
  const { journal } = must(await findLanding(context, id), `landing ${id}`);
  const { leader, before, size } = must(journal.batch, "its batch");
  context.note(`Checked and published in a batch of ${size}, led by ${leader}.`);
  for (const warning of journal.warnings ?? []) context.warn(warning);
  const config = await configAt(context.repo, before, journal.target);
  return await runPhases(landing, { kind: "moved", journal, config, worktreeStates: [] });
}

/** A refusal leaves no journal, also where one was saved in order to detach the landing. */
async function forgetIfOnlyQueued(context: Context, id: string): Promise<void> {
  const saved = await findJournal(context, id);
  if (saved && isOnlyQueued(saved)) await forgetLandings(context.repo, [id]);
}

/** A landing that may have moved the target, or has pushed for review, stays open, and `abort` then takes it back. */
async function closeAborted(context: Context, end: Refused): Promise<Refused> {
  const { id } = end.journal;
  const saved = await findJournal(context, id);
  if (saved?.candidate || saved?.earlier.length || saved?.review) return end;
  if (saved?.ending === null) {
    trashConflictWorktrees(context.repo, id);
    await closeLanding(context.repo, saved, "aborted");
  }
  return refused(end.journal, abortedError(id));
}
