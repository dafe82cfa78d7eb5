// The publish phase: takes the batch's queue entries, hands its commit to the route, and lets the members finish.
import { askGate, unreviewedProblem } from "../checks/review_gate.ts";
import { joinProofs } from "../claim/proof.ts";
import { changesBetween } from "../git/diff.ts";
import { branchRef, readRef, type Refs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { readSurvey } from "../git/survey.ts";
import type { Classification } from "../preflight.ts";
import { withMoveLock } from "../publish/publish.ts";
import { inspectSettledTarget, refuseHarmful } from "../publish/target_checkouts.ts";
import { returnUnpublished } from "../queue/turn.ts";
import { resumeRemedy } from "../records/commands.ts";
import { claimedLanes } from "../records/journal.ts";
import { findJournal } from "../records/journal_store.ts";
import {
  changeState,
  entryState,
  type QueueEntry,
  readQueueEntry,
  setRunningCheck,
} from "../records/queue_entry.ts";
import { toPublishing } from "../records/transitions.ts";
import type { Context } from "../repo/context.ts";
import { resolveTarget, type Target } from "../repo/target.ts";
import { LOCAL } from "../routes/local.ts";
import { type Stopped, stopped } from "../routes/route.ts";
import { inBackground } from "../system/async.ts";
import { EXIT, type HoldfastError, interruption, refusal, RUN_AGAIN } from "../system/errors.ts";
import { asBatch, buildWaitersOnto } from "./batch_members.ts";
import { chainToCheck } from "./check.ts";
import { hasLostParent } from "./parents.ts";
import { runPostMergeOnce } from "./post_merge.ts";
import { planAndPrepare } from "./prepare.ts";
import { readTarget } from "./recover.ts";
import type { Checked, Landing, State, Verified } from "./states.ts";
import { rewrittenLanes } from "./withdrawn.ts";

/** Also builds the batch again if a mission's status files, its ledger, were committed during the check. */
export async function publishBatch(landing: Landing, checked: Checked): Promise<State> {
  const ledger = await landing.source?.beforePublish(checked.journal);
  return ledger
    ? await publishOnNewLedger(landing, checked, branchRef(ledger))
    : await publishOnTip(landing, checked);
}

async function publishOnTip(landing: Landing, checked: Checked): Promise<State> {
  const { repo } = landing.context;
  const next = await withEntriesTaken(landing, checked);
  if (next.kind !== "stopped" || next.error.code !== "target-moved") return next;
  const { target } = checked.verified.planned.plan;
  const error = next.error.with({
    message: `${next.error.message} Nothing of this landing is on it, and nothing was lost.`,
    remedies: [resumeRemedy(next.journal.id, "build, verify and check again on the new tip")],
  });
  const stop = { ...next, error: checked.verified.planned.route === LOCAL ? error : next.error };
  const tip = await readRef(repo, target.ref);
  const hasOnlyLedgerMoved = checked.verified.planned.route === LOCAL && tip !== null &&
    (await changesBetween(repo, target.tip, tip)).length > 0 &&
    await isLedgerMove(landing, target, target.tip, tip);
  if (!hasOnlyLedgerMoved) return stop;
  const saved = { ...checked, journal: next.journal };
  return await publishOnNewLedger({ ...landing, isResumed: true }, saved, target.ref, stop);
}

/**
 * A taken entry cannot be withdrawn or aborted. Afterwards each member is `published` or waits again, or it stays
 * `taken` where the target or the remote may have its commit.
 */
async function withEntriesTaken(landing: Landing, checked: Checked): Promise<State> {
  const { repo } = landing.context;
  const { journal: { id, target }, members } = checked;
  setRunningCheck(repo, target, null);
  if (!changeState(repo, id, "waiting", "taken") && entryState(repo, id) !== "taken") throw interruption();
  const taken = members.map(({ entry }) => entry)
    .filter((entry) => isStillWaiting(repo, entry) && changeState(repo, entry.id, "waiting", "taken"));
  // If one has left in the last instant, the batch that passed is not the one that would land.
  const next = taken.length < members.length
    ? checked.verified
    : await revalidateAndPublish(landing, checked).catch((error: unknown) => stopped(checked.journal, error));
  if (next.kind === "moved") { for (const entry of taken) changeState(repo, entry.id, "taken", "published"); }
  else await returnUnpublished(landing.context, taken);
  return next;
}

/** Returns the leader's `Verified` where the batch has to be made and checked again. */
async function revalidateAndPublish(landing: Landing, checked: Checked): Promise<State> {
  const { context, reviewGate, keepEdits } = landing;
  const { journal, journal: { id }, verified, hasRunCheck } = checked;
  const { plan: { target, worktreeStates }, inspection, route, checks } = verified.planned;
  const members = checked.members.map((member) => member.verified);
  const proof = members.length > 0
    ? joinProofs([verified, ...members].map((one) => one.proof))
    : verified.proof;

  const checkAgain = verified;

  // A check takes time, in which anything may have happened to the lanes, in the checkouts, and to the approvals.
  const survey = hasRunCheck ? await readSurvey(context.repo) : null;
  const inspected = survey
    ? await inspectSettledTarget(context, id, target, survey.worktrees)
    : await inspection;
  if (survey) {
    if (await hasRewrittenLane(verified, survey.refs)) {
      return await readTarget(landing, verified.planned.journal, survey);
    }
    for (const member of members) if (await hasRewrittenLane(member, survey.refs)) return checkAgain;
    if (route.movesTarget) await refuseHarmful(context.repo, target, inspected, proof);
    const withdrawn = await withdrawnApproval(context, verified, inspected);
    if (withdrawn) return stopped(journal, withdrawn);
    for (const member of members) if (await withdrawnApproval(context, member, inspected)) return checkAgain;
  }

  const outcome = await route.publish(context, {
    verb: "land",
    target,
    proof,
    journal: toPublishing(journal, verified.claim, verified.proof.to),
    members: members.map((one) => toPublishing(one.journal, one.claim, one.proof.to)),
    saved: landing.isResumed ? await findJournal(context, id) : undefined,
    inspected,
    checks,
    noVerify: journal.request.noVerify,
    reviewGate,
    keepEdits,
  }).finally(() => checks.release(context));
  switch (outcome.kind) {
    case "on-target": {
      const moved = await runPostMergeOnce(context, outcome.journal, outcome.followed, outcome.from);
      return { kind: "moved", journal: moved, config: target.config, worktreeStates };
    }
    case "retry":
      // It starts again from the planned journal, as a lane that conflicted may not do so on the new tip.
      return { ...outcome, journal: verified.planned.journal };
    case "rejected":
      if (members.length === 0) return stopped(verified.journal, outcome.error);
      context.note(
        "The push of the batch was rejected. Another landing may be the cause, so this one tries alone.",
      );
      return { ...checkAgain, goesAlone: true };
    case "stopped": {
      const hasMoved = outcome.error.exitCode === EXIT.stopped;
      return hasMoved
        ? stopped(outcome.journal, outcome.error.withDetails({ after: verified.proof.to }))
        : outcome;
    }
    case "in-review":
      return outcome;
  }
}

async function hasRewrittenLane({ journal, planned: { plan } }: Verified, refs: Refs): Promise<boolean> {
  const names = new Set(claimedLanes(journal).map(({ name }) => name));
  const lanes = plan.audits.filter(({ name, ahead }) => ahead > 0 && names.has(name));
  return hasLostParent(plan.graph, journal, refs) ||
    (await rewrittenLanes(plan.history.repo, lanes, refs)).length > 0;
}

/** Asks the review gate again, as a reviewer may have taken an approval back while the check ran. */
async function withdrawnApproval(
  context: Context,
  { journal: { request }, claim, planned: { plan } }: Verified,
  inspected: Classification[],
): Promise<HoldfastError | null> {
  const { reviewGate, target } = plan;
  if (!reviewGate?.isNeeded(target, inspected.map(({ checkout }) => checkout))) return null;
  return unreviewedProblem(request, claim.lanes, await askGate(context, reviewGate, plan, request));
}

/** Whether nothing but missions' status files differs between two commits. */
async function isLedgerMove(
  landing: Landing,
  { config }: Target,
  from: string,
  to: string,
): Promise<boolean> {
  return from === to || await landing.isLedgerMove?.(landing.context.repo, config, from, to) === true;
}

const topOf = ({ members, verified }: Checked): string => (members.at(-1)?.verified ?? verified).proof.to;

/**
 * Builds the same batch on the new ledger, and publishes it with no second check. The move lock of the ledger's branch,
 * `ref`, keeps further writes out. `targetMoved` is set where that branch is the target itself.
 */
function publishOnNewLedger(
  landing: Landing,
  passed: Checked,
  ref: string,
  targetMoved?: Stopped,
): Promise<State> {
  const { context, context: { repo } } = landing;
  const { journal, verified: { planned: { plan: { target: old } } } } = passed;
  return withMoveLock(context, ref, journal.id, async () => {
    const { refs, worktrees } = await readSurvey(repo);
    const target = targetMoved ? await resolveTarget(repo, refs, old.name) : old;
    if (targetMoved && !await isLedgerMove(landing, old, old.tip, target.tip)) return targetMoved;
    context.step("Building again on the mission's new status");
    const inspection = inBackground(inspectSettledTarget(context, journal.id, target, worktrees));
    const verified = await planAndPrepare(landing, {
      kind: "unplanned",
      journal,
      target,
      worktrees,
      inspection,
    });
    if (verified.kind !== "verified") return verified;
    const entries = passed.members.map(({ entry }) => entry).filter((entry) => isStillWaiting(repo, entry));
    const rebuilt = asBatch(verified, await buildWaitersOnto(context, verified, entries, Infinity), {
      hasRunCheck: false,
      checks: journal.checks,
    });
    const isGated = await chainToCheck(repo, verified) !== null;
    if (isGated && !await isLedgerMove(landing, target, topOf(passed), topOf(rebuilt))) {
      const message = "Other commits were approved while the check ran, so its result does not cover them.";
      return stopped(
        verified.journal,
        refusal("claim-changed", message, RUN_AGAIN),
      );
    }
    return await publishOnTip(landing, rebuilt);
  });
}

/** The same entry is still there. A caller that was killed and resumed has made a new one, maybe with other options. */
function isStillWaiting(repo: Repository, { id, since }: QueueEntry): boolean {
  return readQueueEntry(repo, id, "waiting")?.since === since;
}
