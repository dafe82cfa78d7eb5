// What a landing does when a lane conflicts or fails the check: it stops, or leaves the lane out.
import type { LaneState } from "../audit/lanes.ts";
import type { Built } from "../build/build.ts";
import { stepsOf, withThoseStackedOn } from "../build/steps.ts";
import type { Conflict } from "../claim/claim.ts";
import { claimedLanes, type Journal } from "../journal/journal.ts";
import { saveJournal } from "../journal/journal_store.ts";
import type { Blame } from "../scratch/check.ts";
import { layOutConflict, trashConflictWorktrees, withNewWorktree } from "../scratch/conflict_worktree.ts";
import { type HoldfastError, must, refusal, remedy } from "../system/errors.ts";
import { tailOf } from "../system/shell.ts";
import { listed } from "../system/text.ts";
import { resumeRemedy } from "./landing_result.ts";
import { record, type Run } from "./landing_run.ts";
import { leaveOutLane, nothingToLand, type Plan } from "./plan.ts";

/** Takes a lane out of the claim, with those that are stacked on it. */
export function drop(
  journal: Journal,
  plan: Plan,
  name: string,
  state: LaneState,
  reason: string,
  stacked: Iterable<string>,
): void {
  const fallen = new Set([name, ...stacked]);
  for (const lane of claimedLanes(journal).filter((lane) => fallen.has(lane.name))) {
    if (lane.name === name) leaveOutLane(lane, state, reason);
    else leaveOutLane(lane, "skipped", `it is stacked on ${name}, which is left out`);
  }
  plan.claim.lanes = plan.claim.lanes.filter((lane) => !fallen.has(lane.name));
}

export function refuseEmptyClaim(journal: Journal, plan: Plan): void {
  if (plan.claim.lanes.length === 0) throw nothingToLand(journal.lanes);
}

export async function skipConflictingLane({ journal }: Run, plan: Plan): Promise<void> {
  const { lane, paths } = must(journal.conflict);
  const { stackedOn } = await stepsOf(plan.history, plan.claim);
  drop(
    journal,
    plan,
    lane,
    "skipped",
    `it conflicts on ${listed(paths)}`,
    withThoseStackedOn(lane, stackedOn),
  );
  journal.conflict = null;
  refuseEmptyClaim(journal, plan);
}

export async function stopAtConflict(run: Run, conflict: Conflict): Promise<HoldfastError> {
  const { context: { repo }, journal } = run;
  const open = withNewWorktree(repo, journal.id, conflict);
  Object.assign(journal, { phase: "conflict", conflict: open });
  const lane = journal.lanes.find(({ name }) => name === conflict.lane);
  if (lane) Object.assign(lane, { state: "conflict", reason: `it conflicts on ${listed(conflict.paths)}` });
  await record(run);
  trashConflictWorktrees(repo, journal.id, open.worktree);
  await layOutConflict(repo, journal.id, open);
  return conflictStop(journal);
}

export function conflictStop({ id, target, conflict }: Journal): HoldfastError {
  const { lane, paths, worktree } = must(conflict);
  return refusal(
    "conflict",
    `${lane} conflicts on ${listed(paths)}. ${target} has not moved.\n` +
      `Resolve it in this scratch worktree, by editing the files and running git add on them:\n  ${worktree}`,
    resumeRemedy(id, "go on, once it is resolved"),
    resumeRemedy(id, `go on without ${lane}`, "--skip"),
  );
}

/** Leaves the failing lane out, or throws. */
export function meetFailedCheck(
  run: Run,
  plan: Plan,
  built: Built,
  { lane, run: { outcome, log } }: Blame,
): void {
  const { context, journal } = run;
  const reason = `the check ${outcome}; its log is ${log}`;
  if (lane !== null && journal.request.skipFailing && journal.earlier.length === 0) {
    drop(journal, plan, lane, "failed", reason, withThoseStackedOn(lane, built.stackedOn));
    return refuseEmptyClaim(journal, plan);
  }
  const failed = journal.lanes.find(({ name }) => name === lane);
  if (failed) Object.assign(failed, { state: "failed", reason });
  // A resolution must outlive the failure.
  if (run.isRecorded && journal.resolutions.length > 0) saveJournal(context.repo, journal);

  const cause = lane === null
    ? `${journal.target} was already failing, without any lane: the check ${outcome}.`
    : `The check ${outcome} once ${lane} is in.`;
  const without = run.isRecorded
    ? resumeRemedy(journal.id, `go on without ${lane}`, "--skip-failing")
    : remedy("Or add --skip-failing, to land the other lanes without it.");
  const mend = journal.conflict && run.isRecorded
    ? remedy(
      `If the resolution is at fault, mend it in ${journal.conflict.worktree}, git add it, and resume.`,
    )
    : remedy(`Mend ${lane ?? journal.target}, then run the same command again.`);
  const tail = tailOf(log);
  const error = refusal(
    "check-failed",
    `${cause} ${journal.target} has not moved.\n${tail && `${tail}\n`}The whole log is ${log}`,
    mend,
    ...lane === null ? [] : [without],
  );
  error.details = { check: { lane, log, targetWasFailing: lane === null } };
  throw error;
}
