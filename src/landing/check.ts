// The check phase: run the user's check on the candidate, and leave out or name the lane that fails it.
import { withThoseStackedOn } from "../build/steps.ts";
import { claimedLanes, type Journal } from "../journal/journal.ts";
import { saveJournal } from "../journal/journal_store.ts";
import { leftOut, withLane, withoutLane } from "../journal/transitions.ts";
import type { Blame } from "../scratch/check.ts";
import { HoldfastError, refusal, type Remedy, remedy } from "../system/errors.ts";
import { tailOf } from "../system/shell.ts";
import { resumeRemedy } from "./landing_result.ts";
import { nothingToLand } from "./make_plan.ts";
import { type Checked, type Landing, type Planned, type Ready, type Refused, refused } from "./states.ts";

export async function check(landing: Landing, ready: Ready): Promise<Checked | Planned | Refused> {
  const { journal, built, planned, planned: { plan, checker } } = ready;
  const { oid, tree } = built.candidate;
  if (!checker || oid === plan.target.tip || journal.checkedTree === tree) {
    return { kind: "checked", journal, ready, hasRunCheck: false };
  }
  const blame = await checker.blame(built, plan.history.commit(plan.target.tip));
  if (!blame) {
    return { kind: "checked", journal: { ...journal, checkedTree: tree }, ready, hasRunCheck: true };
  }

  const { lane, run } = blame;
  const reason = `the check ${run.outcome}; its log is ${run.log}`;
  if (lane !== null && journal.request.skipFailing && journal.earlier.length === 0) {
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
  if (landing.isResumed && failed.resolutions.length > 0) saveJournal(landing.context.repo, failed);
  return refused(failed, checkFailed(landing, failed, blame));
}

function checkFailed(
  { isResumed, purpose }: Landing,
  { id, target, conflict }: Journal,
  { lane, run }: Blame,
): HoldfastError {
  const cause = lane === null
    ? `${target} was already failing, without any lane: the check ${run.outcome}.`
    : `The check ${run.outcome} once ${lane} is in.`;
  const mend = conflict && isResumed
    ? remedy(`If the resolution is at fault, mend it in ${conflict.worktree}, git add it, and resume.`)
    : remedy(`Mend ${lane ?? target}, then run the same command again.`);
  const skip = isResumed
    ? resumeRemedy(id, `go on without ${lane}`, "--skip-failing")
    : remedy("Or add --skip-failing, to land the other lanes without it.");
  const remedies = lane === null || purpose === "check" ? [mend] : [mend, skip];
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
