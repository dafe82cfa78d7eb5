// The publish phase: save the journal, then move the target with one compare-and-swap. This is the commit point.
// For a landing that pushes, push_first.ts takes over, and for a pull request forge/.
import { checkCommandOf } from "../checks/gate.ts";
import { askGate, unreviewedProblem } from "../checks/review_gate.ts";
import { joinProofs, type Proof } from "../claim/proof.ts";
import { changesBetween } from "../git/diff.ts";
import { branchRef, readRef } from "../git/refs.ts";
import { readSurvey } from "../git/survey.ts";
import type { Classification } from "../preflight.ts";
import { publish, withMoveLock } from "../publish/publish.ts";
import { inspectSettledTarget, refuseHarmful } from "../publish/target_checkouts.ts";
import type { Journal } from "../records/journal.ts";
import { forgetLandings, saveAndPinJournal } from "../records/journal_store.ts";
import { resumeRemedy } from "../records/result.ts";
import { toPublishing } from "../records/transitions.ts";
import type { Context } from "../repo/context.ts";
import { resolveTarget, type Target } from "../repo/target.ts";
import { pushThenMove } from "../routes/push.ts";
import { inBackground } from "../system/async.ts";
import { EXIT, explained, HoldfastError, must, refusal, remedy } from "../system/errors.ts";
import { runPostMergeOnce } from "./post_merge.ts";
import {
  type Checked,
  type Landing,
  type LedgerMoved,
  type Moved,
  type Outrun,
  type Refused,
  refused,
  type State,
  type Unplanned,
  type Verified,
} from "./states.ts";

export async function moveTarget(
  landing: Landing,
  checked: Checked,
): Promise<Moved | LedgerMoved | Outrun | Verified | Refused> {
  const { context, source } = landing;
  const { journal, verified, others, hasRunCheck } = checked;
  const { repo } = context;
  const proof = others.length > 0
    ? joinProofs([verified, ...others].map(({ proof }) => proof))
    : verified.proof;
  const { claim, planned: { plan: { target, worktreeStates }, inspection, passedCandidate } } = verified;
  const { id } = journal;
  // A check takes time, in which anything may have happened in the checkouts.
  const inspected = hasRunCheck ? await inspectSettledTarget(context, id, target) : await inspection;
  if (hasRunCheck && !journal.request.pr) await refuseHarmful(repo, target, inspected, proof);

  if (passedCandidate === undefined) {
    const ledger = await source?.beforePublish(journal);
    if (ledger) {
      return { kind: "ledger-moved", journal, target, passedCandidate: proof.to, ref: branchRef(ledger) };
    }
  } else if (
    checkCommandOf(journal.request, target) && !await isLedgerMove(landing, target, passedCandidate, proof.to)
  ) {
    const message = "Other commits were approved while the check ran, so it does not hold.";
    return refused(journal, refusal("claim-changed", message, remedy("Run the same command again.")));
  }

  if (hasRunCheck) {
    const withdrawn = await withdrawnApproval(context, verified, inspected);
    if (withdrawn) return refused(journal, withdrawn);
    // The batch is made again, without the caller that has lost an approval.
    for (const other of others) if (await withdrawnApproval(context, other, inspected)) return verified;
  }

  if (journal.request.pr) return await must(landing.forge).publish(landing, checked);
  if (target.pushTo) return await pushThenMove(landing, checked, proof);
  context.safePoint();
  let publishing = toPublishing(journal, claim, verified.proof.to);
  try {
    await saveAndPinJournal(repo, publishing);
    for (const other of others) {
      await saveAndPinJournal(repo, toPublishing(other.journal, other.claim, other.proof.to));
    }
    if (proof.to !== target.tip) {
      const checkouts = await publish(context, proof, {
        id,
        isLanding: true,
        reason: `land ${id}`,
        inspected,
      });
      publishing = await runPostMergeOnce(context, publishing, checkouts, target.tip);
    }
    return { kind: "moved", journal: publishing, config: target.config, worktreeStates };
  } catch (error) {
    return await afterFailedMove(landing, publishing, target, proof, explained(error));
  }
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

async function afterFailedMove(
  landing: Landing,
  journal: Journal,
  target: Target,
  proof: Proof,
  error: HoldfastError,
): Promise<LedgerMoved | Refused> {
  const { repo } = landing.context;
  const tip = await readRef(repo, target.ref);
  if (error.exitCode === EXIT.stopped) error = error.withDetails({ after: journal.candidate });
  if (error.code === "target-moved") {
    error = error.with({
      message: `${error.message} Nothing of this landing is on it, and nothing was lost.`,
      remedies: [resumeRemedy(journal.id, "build, verify and check again on the new tip")],
    });
    const hasChanged = tip !== null && (await changesBetween(repo, target.tip, tip)).length > 0;
    if (hasChanged && await isLedgerMove(landing, target, target.tip, tip)) {
      return {
        kind: "ledger-moved",
        journal,
        target,
        passedCandidate: proof.to,
        ref: target.ref,
        refusal: error,
      };
    }
  } else if (!landing.isResumed && error.code !== "interrupted" && tip === target.tip) {
    // Nothing has changed, so this is a refusal, which leaves no journal. If that fails, the landing stays open.
    await forgetLandings(repo, [journal.id]).catch(() => {});
  }
  return refused(journal, error);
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

/** Plans and publishes again, with `runAgain`. The ledger's move lock is held, so that no further write comes between. */
export function rebuildOnLedger(
  landing: Landing,
  { journal, target: old, passedCandidate, ref, refusal }: LedgerMoved,
  runAgain: (landing: Landing, state: Unplanned) => Promise<State>,
): Promise<State> {
  const { context } = landing;
  return withMoveLock(context, ref, journal.id, async () => {
    const { refs, worktrees } = await readSurvey(context.repo);
    const target = refusal ? await resolveTarget(context.repo, refs, old.name) : old;
    if (!await isLedgerMove(landing, old, old.tip, target.tip)) return refused(journal, refusal);
    const inspection = inBackground(inspectSettledTarget(context, journal.id, target, worktrees));
    return await runAgain(
      { ...landing, isResumed: landing.isResumed || refusal !== undefined },
      { kind: "unplanned", journal, target, worktrees, inspection, passedCandidate },
    );
  });
}
