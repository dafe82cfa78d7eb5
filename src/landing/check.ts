// The check phase: run the user's check on the candidate, and leave out or name the lane that fails it.
import { withThoseStackedOn } from "../build/steps.ts";
import { lookUpCommit } from "../git/commits.ts";
import { claimedLanes, isRestoring, type Journal } from "../journal/journal.ts";
import { saveAndPinJournal } from "../journal/journal_store.ts";
import { leftOut, withLane, withoutLane } from "../journal/transitions.ts";
import { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import { type Blame, Checker, type CheckRun } from "../scratch/check.ts";
import { forgetFailedChecks, recordFailedCheck } from "../scratch/failed_checks.ts";
import { HoldfastError, refusal, type Remedy, remedy } from "../system/errors.ts";
import { tailOf } from "../system/shell.ts";
import { short } from "../system/text.ts";
import { resumeRemedy } from "./landing_result.ts";
import { nothingToLand } from "./make_plan.ts";
import { checkCommandOf } from "./plan_summary.ts";
import { forgetResolutionsOf } from "./resolved.ts";
import { type Checked, type Landing, type Planned, type Refused, refused, type Verified } from "./states.ts";

/** False where the target would not move, or where this tree has passed already. */
export function needsCheck({ journal, built: { candidate }, planned }: Verified): boolean {
  return candidate.oid !== planned.plan.target.tip && journal.checkedTree !== candidate.tree;
}

export async function check(landing: Landing, verified: Verified): Promise<Checked | Planned | Refused> {
  const { journal, built, planned, planned: { plan, checker } } = verified;
  const { tree } = built.candidate;
  if (!checker || !needsCheck(verified)) {
    return { kind: "checked", journal, verified, others: [], hasRunCheck: false };
  }
  const blame = await checker.checkAndBisect(built, plan.history.commit(plan.target.tip));
  if (!blame) {
    forgetFailedChecks(landing.context.repo, journal.target, claimedLanes(journal));
    return {
      kind: "checked",
      journal: { ...journal, checkedTree: tree },
      verified,
      others: [],
      hasRunCheck: true,
    };
  }

  const { lane, run } = blame;
  const culprit = journal.lanes.find(({ name }) => name === lane);
  if (culprit) {
    recordFailedCheck(landing.context.repo, journal.target, culprit, run);
    forgetResolutionsOf(landing.context, culprit);
  }
  const reason = `the check ${run.outcome}; its log is ${run.log}`;
  if (lane !== null && journal.request.skipFailing && !isRestoring(journal)) {
    const tail = tailOf(run.log);
    if (tail) {
      landing.context.note(`${lane} fails the check, and is left out. The output ends with:\n${tail}`);
    }
    // This starts from the planned journal, as a lane that conflicted may have done so only with the failing one.
    const rest = withoutLane(
      planned.journal,
      lane,
      leftOut("failed", reason),
      withThoseStackedOn(lane, built.stackedOn),
    );
    return claimedLanes(rest).length > 0
      ? { ...planned, journal: rest }
      : refused(rest, nothingToLand(rest.lanes));
  }
  const failed = lane === null
    ? planned.journal
    : withLane(planned.journal, lane, { state: "failed", reason });
  // The resolutions are saved, so that nobody has to make them again.
  if (landing.isResumed && failed.resolutions.length > 0) {
    await saveAndPinJournal(landing.context.repo, failed);
  }
  return refused(failed, checkFailed(landing, failed, blame));
}

function checkFailed(
  { isResumed, purpose }: Landing,
  journal: Journal,
  { lane, run }: Blame,
): HoldfastError {
  const { id, target, conflict } = journal;
  const cause = lane === null
    ? `${target} was already failing, without any lane: the check ${run.outcome}.`
    : `The check ${run.outcome} once ${lane} is in.`;
  const mend = conflict && isResumed
    ? remedy(`If the resolution is at fault, mend it in ${conflict.worktree}, git add it, and resume.`)
    : remedy(`Mend ${lane ?? target}, then run the same command again.`);
  const skip = isResumed
    ? resumeRemedy(id, `go on without ${lane}`, "--skip-failing")
    : remedy("Or add --skip-failing, to land the other lanes without it.");
  const hasOthers = lane !== null && purpose !== "check" && claimedLanes(journal).length > 1;
  const remedies = hasOthers ? [mend, skip] : [mend];
  return checkError(`${cause} ${target} has not moved.`, { lane, run }, ...remedies);
}

/** The error for a failed check, with the end of its log. */
export function checkError(
  cause: string,
  { lane, run: { log } }: Blame,
  ...remedies: Remedy[]
): HoldfastError {
  const tail = tailOf(log);
  const error = refusal(
    "check-failed",
    `${cause}\n${tail && `${tail}\n`}The whole log is ${log}`,
    ...remedies,
  );
  error.details = { check: { lane, log, targetWasFailing: lane === null } };
  return error;
}

/** Runs the check on the target's tip, with no lane. The caller holds the target's lock. */
export async function checkTip(
  context: Context,
  id: string,
  target: Target,
  command: string,
): Promise<{ tree: string; run: CheckRun }> {
  const tip = await lookUpCommit(context.repo, target.tip);
  return { tree: tip.tree, run: await new Checker(context, id, target, command).runWithRetries(tip, []) };
}

/** Checks the target's tip, unless its tree has passed. Returns the journal with that tree, or the run that failed. */
export async function checkUnlessPassed(
  context: Context,
  journal: Journal,
  target: Target,
): Promise<Journal | CheckRun> {
  const command = checkCommandOf(journal, target);
  if (command === undefined) return journal;
  if ((await lookUpCommit(context.repo, target.tip)).tree === journal.checkedTree) {
    return journal;
  }
  const { tree, run } = await checkTip(context, journal.id, target, command);
  return run.passed ? { ...journal, checkedTree: tree } : run;
}

/** For a landing that is pushed after it moved the local target, which may have moved again since, as by a pull. */
export async function checkBeforePush(context: Context, journal: Journal, target: Target): Promise<Journal> {
  const run = await checkUnlessPassed(context, journal, target);
  if (!("passed" in run)) return run;
  const error = checkError(
    `${target.name} holds the landing, but the check ${run.outcome} on its tip, ${
      short(target.tip)
    }. Nothing was pushed.`,
    { lane: null, run },
    remedy(`Mend ${target.name} with another commit.`),
    resumeRemedy(journal.id, "check again, then push"),
    remedy(`holdfast undo ${journal.id}`, "take the landing back here"),
  );
  error.details.after = journal.candidate;
  throw error;
}
