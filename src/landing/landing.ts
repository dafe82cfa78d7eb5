// Drives a landing, new or resumed, from wherever it stands to its end or its next stop.
import { finish } from "./finish.ts";
import { contentGone, lostSince } from "./later_loss.ts";
import { attempt } from "./attempt.ts";
import { conflictStop } from "./lane_failures.ts";
import { logsFolder } from "../scratch/check.ts";
import { configAt } from "../repo/config.ts";
import {
  isLaidOut,
  layOutConflict,
  readResolution,
  trashConflictWorktrees,
} from "../scratch/conflict_worktree.ts";
import { join } from "../deps.ts";
import { explained, hasCode, messageOf, must, refusal, remedy } from "../system/errors.ts";
import { isAncestor } from "../git/commits.ts";
import { branchRef, type Refs } from "../git/refs.ts";
import { readSurvey } from "../git/survey.ts";
import type { Worktree } from "../git/worktrees.ts";
import type { Journal } from "../journal/journal.ts";
import { closeLanding, findLanding, refuseVanishedCommits, saveJournal } from "../journal/journal_store.ts";
import { type LandResult, resultOf, resumeRemedy, withLandingFacts } from "./landing_result.ts";
import { record, type Run, withLandingLock, withTargetLock } from "./landing_run.ts";
import { checkoutsOf } from "../preflight.ts";
import { hasUnsettledMove, runPostMergeHook, settle } from "../publish/publish.ts";
import { reconcile } from "../reconciliation.ts";
import { runShell, tailOf } from "../system/shell.ts";
import { resolveTarget } from "../repo/target.ts";

export async function drive(run: Run): Promise<LandResult> {
  const { context } = run;
  const { id, target } = run.journal;
  try {
    while (true) {
      try {
        await withLandingLock(context, id, () => withTargetLock(context, target, id, () => advance(run)));
        return resultOf(context, run.journal);
      } catch (error) {
        if (!hasCode(error, "conflict") || !await answerConflict(run)) throw error;
      }
    }
  } catch (thrown) {
    throw withLandingFacts(context, run.journal, await noteStop(run, thrown), run.isRecorded);
  }
}

/** An interrupted landing is left open, and one that has lost all its lanes is closed. */
async function noteStop(run: Run, thrown: unknown): Promise<Error> {
  const { context, journal } = run;
  const error = explained(thrown);
  if (error.code === "interrupted") {
    if (!run.isRecorded && journal.ending === null) await record(run);
    error.message = "Interrupted. Nothing is lost.";
    error.remedies = [resumeRemedy(journal.id, "go on from here")];
  }
  if (error.code === "nothing-to-land" && run.isRecorded) {
    trashConflictWorktrees(context.repo, journal.id);
    await closeLanding(context.repo, journal, "aborted");
    run.isRecorded = false;
  }
  return error;
}

async function advance(run: Run): Promise<void> {
  const { context } = run;
  const { repo } = context;
  let { refs, worktrees } = await readSurvey(repo);
  if (!run.isRecorded) await run.onTurn?.(refs);
  else if (!await reload(run, refs)) return;
  const { journal } = run;
  const ref = branchRef(journal.target);
  const tip = refs.tips.get(ref);
  const isOnTarget = async (commit?: string | null): Promise<boolean> =>
    !!commit && tip !== undefined && await isAncestor(repo, commit, tip);

  if (await isOnTarget(journal.candidate) && await catchUpAfterMove(run, must(tip), worktrees)) {
    return await finish(
      run,
      await configAt(repo, journal.earlier[0]?.before ?? journal.before, journal.target),
    );
  }
  if (!await isOnTarget(journal.earlier[0]?.after)) journal.earlier = [];
  if (journal.conflict && !run.skip) await takeResolution(run);
  if (hasUnsettledMove(repo, ref, worktrees)) {
    await settle(context, ref, journal.id, { keepEdits: run.keepEdits });
    ({ refs, worktrees } = await readSurvey(repo));
  }
  const isAsSeen = run.seenTarget !== undefined && run.seenTarget.tip === refs.tips.get(ref);
  const target = isAsSeen ? must(run.seenTarget) : await resolveTarget(repo, refs, journal.target);
  const outcome = await attempt(run, target, worktrees);
  if ("claim" in outcome && "looks" in outcome) await finish(run, target.config, outcome.looks);
  else run.journal = outcome;
}

/** Reads the journal again now that the locks are held. False where someone else has finished the landing. */
async function reload(run: Run, refs: Refs): Promise<boolean> {
  const { id } = run.journal;
  const journal = (await findLanding(run.context, id, refs))?.journal;
  if (journal) run.journal = journal;
  if (journal?.ending === null && journal.phase !== "undoing") {
    await refuseVanishedCommits(run.context.repo, journal);
    run.amend?.(journal);
    return true;
  }
  run.isRecorded = false;
  if (journal?.ending === "landed") return false;
  const fate = journal?.phase === "undoing" ? "taken back" : "dropped";
  throw refusal(
    "landing-closed",
    `Landing ${id} was ${fate} meanwhile.`,
    remedy("holdfast log", "shows what happened"),
  );
}

/** Verifies a move that was made earlier, and finishes its sync. False where its content must first come back. */
async function catchUpAfterMove(run: Run, tip: string, worktrees: Worktree[]): Promise<boolean> {
  const { context, journal } = run;
  const { id, before, request } = journal;
  const candidate = must(journal.candidate);
  const ref = branchRef(journal.target);
  if (journal.claim) await reconcile(context.repo, journal.claim, candidate);
  const lost = request.laterLoss === "accept" ? [] : await lostSince(context, journal, tip);
  if (lost.length > 0 && request.laterLoss !== "reapply") throw contentGone(journal, lost);

  if (journal.phase === "publishing" && candidate !== before) {
    const fallback = { id, isLanding: true, from: before, to: candidate };
    await settle(context, ref, id, { keepEdits: run.keepEdits, fallback }).catch((error: unknown) => {
      throw Object.assign(explained(error), { details: { after: candidate } });
    });
    if (lost.length === 0) await runPostMergeHook(context, checkoutsOf(worktrees, ref), before);
  }
  if (lost.length === 0) return true;
  if (candidate !== before) journal.earlier.push({ before, after: candidate });
  Object.assign(journal, { candidate: null, conflict: null, phase: "planned" });
  return false;
}

/** The worktree stays until the landing ends, so that a resolution can still be mended after a failed check. */
async function takeResolution({ context, journal }: Run): Promise<void> {
  const conflict = must(journal.conflict);
  const isOfConflict = ({ lane, kind }: { lane: string; kind: string }): boolean =>
    lane === conflict.lane && kind === conflict.kind;
  if (!isLaidOut(context.repo, conflict)) {
    if (journal.phase !== "conflict") return;
    await layOutConflict(context.repo, journal.id, conflict);
    throw conflictStop(journal);
  }
  if (journal.request.resolve !== undefined && !conflict.wasHandedOver && journal.phase === "conflict") {
    throw conflictStop(journal);
  }
  try {
    const resolution = await readResolution(context, journal, conflict);
    journal.resolutions = [...journal.resolutions.filter((earlier) => !isOfConflict(earlier)), resolution];
  } catch (thrown) {
    const error = explained(thrown);
    if (error.code === "conflict") error.remedies.push(...conflictStop(journal).remedies);
    throw error;
  }
}

/** With no lock held: gives `--resolve` its turn, or gives the lane up. False where only a person can go on. */
async function answerConflict(run: Run): Promise<boolean> {
  const { context, journal } = run;
  const { conflict, request, id } = journal;
  if (!conflict || !run.isRecorded) return false;
  run.skip = false;
  if (request.resolve !== undefined && !conflict.wasHandedOver) {
    const problem = await handOver(run, request.resolve);
    await withLandingLock(context, id, async () => {
      const current = (await findLanding(context, id))?.journal;
      if (current?.ending !== null || current.conflict?.worktree !== conflict.worktree) return;
      saveJournal(context.repo, {
        ...current,
        request,
        conflict: { ...current.conflict, wasHandedOver: true },
      });
    });
    run.amend = undefined;
    if (problem === null) return true;
    context.warn(problem);
  }
  run.skip = request.skipFailing === true && journal.earlier.length === 0;
  return run.skip;
}

/** Returns what went wrong, if anything. */
async function handOver({ context, journal }: Run, command: string): Promise<string | null> {
  const { id, target, conflict }: Journal = journal;
  const { lane, paths, worktree } = must(conflict);
  context.note(`${lane} conflicts: handing ${worktree} to the --resolve command.`);
  context.step(`Resolving ${lane}`);
  const log = join(logsFolder(context.repo), `${id}-resolve.log`);
  const env = {
    HOLDFAST_ID: id,
    HOLDFAST_TARGET: target,
    HOLDFAST_LANE: lane,
    HOLDFAST_CONFLICTS: paths.join("\n"),
  };
  try {
    const { passed, outcome } = await runShell(command, {
      cwd: worktree,
      env,
      log,
      signal: context.options.signal,
    });
    return passed ? null : `The --resolve command ${outcome}. Its log is ${log}\n${tailOf(log)}`.trimEnd();
  } catch (error) {
    if (hasCode(error, "interrupted")) throw error;
    return `The --resolve command could not be run: ${messageOf(error)}`;
  }
}
