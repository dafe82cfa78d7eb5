// One try at moving the target: plan, build, reconcile, check, publish. The caller holds the target's lock.
import { ahead } from "../system/async.ts";
import { type Candidate, makeCandidate } from "./candidate.ts";
import { Checker } from "../scratch/check.ts";
import { EXIT, explained, hasCode, refusal, remedy } from "../system/errors.ts";
import { changesBetween } from "../git/diff.ts";
import { branchRef, readRef } from "../git/refs.ts";
import { readSignatures } from "../git/repository.ts";
import { readSurvey } from "../git/survey.ts";
import { listWorktrees, type Worktree } from "../git/worktrees.ts";
import type { Journal } from "../journal/journal.ts";
import { forgetLandings } from "../journal/journal_store.ts";
import { resumeRemedy } from "./landing_result.ts";
import { record, type Run } from "./landing_run.ts";
import { makePlan, type Plan } from "./plan.ts";
import { checkCommandOf } from "./plan_summary.ts";
import { publish, runPostMergeHook, withMoveLock } from "../publish/publish.ts";
import { refuseIfRemoteIsAhead } from "../publish/push.ts";
import { skipConflictingLane } from "./lane_failures.ts";
import { resolveTarget, type Target } from "../repo/target.ts";
import { inspectSettledTarget } from "../publish/target_checkouts.ts";

/**
 * Returns the plan that was published, or a finished landing that has done the same already.
 * `checked` is an earlier candidate whose check holds for this one, as only the source's own files have moved.
 */
export async function attempt(
  run: Run,
  target: Target,
  worktrees: Worktree[],
  checked?: string,
): Promise<Plan | Journal> {
  const { context, journal, source } = run;
  const inspection = ahead(inspectSettledTarget(context, journal.id, target, worktrees));
  const signatures = run.signatures ??= ahead(readSignatures(context.repo));
  const plan = await makePlan(context, { journal, target, worktrees, source });
  Object.assign(journal, { lanes: plan.lanes, before: target.tip, candidate: null });
  const finished = await run.onPlan?.(plan);
  run.onPlan = undefined;
  if (finished) return finished;
  if (plan.problem) throw plan.problem;
  journal.phase = "planned";
  if (journal.request.push) await refuseIfRemoteIsAhead(context, target);
  if (run.skip && journal.conflict) await skipConflictingLane(run, plan);

  const command = checkCommandOf(journal, target);
  const checker = command === undefined || checked ? null : new Checker(context, journal.id, target, command);
  const candidate = await makeCandidate(run, plan, { who: await signatures, inspection, checker });
  if (checked && command && !await isLedgerMove(run, target, checked, candidate.proof.to)) {
    throw refusal(
      "claim-changed",
      "Other commits were approved while the check ran, so it does not hold.",
      remedy("Run the same command again."),
    );
  }
  const staleLedger = checked ? null : await source?.beforePublish(journal);
  if (!staleLedger) return await publishPastLedger(run, plan, candidate);
  return await withMoveLock(
    context,
    branchRef(staleLedger),
    journal.id,
    async () => await attempt(run, target, await listWorktrees(context.repo), candidate.proof.to),
  );
}

async function isLedgerMove(run: Run, { config }: Target, from: string, to: string): Promise<boolean> {
  return from === to || await run.isLedgerMove?.(run.context.repo, config, from, to) === true;
}

/** Where only a ledger write has moved the target meanwhile, this builds again on top of that. */
async function publishPastLedger(run: Run, plan: Plan, candidate: Candidate): Promise<Plan | Journal> {
  const { context, journal } = run;
  const { repo } = context;
  const { target } = plan;
  try {
    await publishCandidate(run, plan, candidate);
    return plan;
  } catch (error) {
    const tip = hasCode(error, "target-moved") ? await readRef(repo, target.ref) : null;
    const hasChanged = tip !== null && (await changesBetween(repo, target.tip, tip)).length > 0;
    if (!hasChanged || !await isLedgerMove(run, target, target.tip, tip)) throw error;
    // With the move lock held, no further ledger write can come between.
    return await withMoveLock(context, target.ref, journal.id, async () => {
      const { refs, worktrees } = await readSurvey(repo);
      const moved = await resolveTarget(repo, refs, target.name);
      if (!await isLedgerMove(run, target, target.tip, moved.tip)) throw error;
      return await attempt(run, moved, worktrees, candidate.proof.to);
    });
  }
}

async function publishCandidate(
  run: Run,
  { target, claim }: Plan,
  { proof, inspected }: Candidate,
): Promise<void> {
  const { context, journal } = run;
  const { id } = journal;
  context.safePoint();
  const wasRecorded = run.isRecorded;
  Object.assign(journal, { phase: "publishing", candidate: proof.to, claim });
  try {
    await record(run);
    if (proof.to === target.tip) return;
    context.step(`Moving ${target.name}`);
    const checkouts = await publish(context, proof, { id, isLanding: true, reason: `land ${id}`, inspected });
    await runPostMergeHook(context, checkouts, target.tip);
  } catch (thrown) {
    const error = explained(thrown);
    if (error.code === "target-moved") {
      error.message = `${error.message} Nothing of this landing is on it, and nothing was lost.`;
      error.remedies = [resumeRemedy(id, "build, verify and check again on the new tip")];
    }
    if (error.exitCode === EXIT.stopped) error.details = { after: proof.to };
    const hasMoved = async (): Promise<boolean> => await readRef(context.repo, target.ref) !== target.tip;
    if (!wasRecorded && !hasCode(error, "interrupted", "target-moved") && !await hasMoved()) {
      // A refusal after all, which leaves nothing behind.
      await forgetLandings(context.repo, [id]).then(
        () => run.isRecorded = false,
        () => run.isRecorded = true,
      );
    }
    throw error;
  }
}
