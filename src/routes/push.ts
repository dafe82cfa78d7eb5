// The publish phase of a landing that pushes. The remote's branch is the commit point: the candidate is pushed
// without force, and the local target follows only once the remote has it.
import { proveFastForward } from "../claim/branch_proof.ts";
import { joinProofs, type Proof } from "../claim/proof.ts";
import type { PrePush } from "../git/pre_push.ts";
import { readRef } from "../git/refs.ts";
import { readSurvey } from "../git/survey.ts";
import { checkBeforePush } from "../landing/check.ts";
import { runPostMergeOnce } from "../landing/post_merge.ts";
import {
  type Checked,
  type Landing,
  type Moved,
  type Outrun,
  type Refused,
  refused,
  type Unplanned,
  type Verified,
} from "../landing/states.ts";
import type { Classification } from "../preflight.ts";
import { shownDestination } from "../publish/destination.ts";
import { prePushHook } from "../publish/hooks.ts";
import { publish, withMoveLock } from "../publish/publish.ts";
import { type PushFailure, pushProven } from "../publish/push.ts";
import { inspectSettledTarget, refuseHarmful } from "../publish/target_checkouts.ts";
import type { Journal } from "../records/journal.ts";
import { findJournal, forgetLandings, saveAndPinJournal, saveJournalFile } from "../records/journal_store.ts";
import { resumeRemedy } from "../records/result.ts";
import { toPublishing, toPushBegun, toPushDone } from "../records/transitions.ts";
import { DEFAULT_WAIT_SECONDS } from "../repo/lock.ts";
import { localTipOf, resolveTarget, type Target } from "../repo/target.ts";
import { inBackground, sleep } from "../system/async.ts";
import { explained, type HoldfastError, must, refusal, remedy } from "../system/errors.ts";
import { short } from "../system/text.ts";

const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 5000;
/** Without `--wait`. Each try runs the check, so a long check would use up the default time in one or two. */
const LEAST_TRIES = 8;

/** `proof` covers the whole batch. */
export async function pushThenMove(
  landing: Landing,
  checked: Checked,
  proof: Proof,
): Promise<Moved | Outrun | Verified | Refused> {
  const { context } = landing;
  const { repo } = context;
  const { target } = checked.verified.planned.plan;
  const isOnRemote = proof.to === target.tip && must(target.pushTo).hasTip;
  const { journal } = checked;
  const prePush = isOnRemote ? undefined : await readyToPush(landing, checked, proof);

  // The lock keeps missions' ledger writes off the local target, which would diverge from what is being pushed.
  return await withMoveLock(context, target.ref, journal.id, async () => {
    if (await readRef(repo, target.ref) !== localTipOf(target)) {
      return outrun(checked, `${target.name} has moved here.`);
    }
    const inspected = await inspectSettledTarget(context, journal.id, target);
    await refuseHarmful(repo, target, inspected, proof);
    context.safePoint();

    const saved = landing.isResumed ? await findJournal(context, journal.id) : undefined;
    const begun = [{ ...checked.verified, journal }, ...checked.others].map((one) =>
      toPushBegun(toPublishing(one.journal, one.claim, one.proof.to))
    );
    for (const one of begun) await saveAndPinJournal(repo, one);
    const failure = await pushProven(context, target, proof, prePush);
    if (failure?.kind === "unknown") return refused(must(begun[0]), outcomeUnknown(journal, target, failure));
    if (failure) {
      // The push did not arrive, so the journals go back. The leader then returns the others to the queue.
      for (const other of checked.others) saveJournalFile(repo, other.journal);
      await (saved ? saveAndPinJournal(repo, saved) : forgetLandings(repo, [journal.id]));
      if (failure.kind === "outrun") return outrun(checked, failure.cause);
      if (checked.others.length === 0) return refused(checked.verified.journal, rejection(target, failure));
      context.note(
        "The push of the batch was rejected. Another landing may be the cause, so this one tries alone.",
      );
      return checked.verified;
    }
    const pushed = begun.map(toPushDone);
    for (const one of pushed) saveJournalFile(repo, one);
    return await followPush(landing, checked, must(pushed[0]), proof, inspected);
  });
}

/**
 * Checks the commit that is to be pushed, and prepares its hook. The check phase leaves two trees unchecked: that of a
 * target which would not move, and one with newer ledger files.
 */
export async function readyToPush(
  { context }: Landing,
  { journal, verified: { planned: { checks, plan: { target } } } }: Checked,
  { to }: Proof,
): Promise<PrePush | undefined> {
  await checkBeforePush(context, checks, to, (outcome) => [
    `The check ${outcome} on ${short(to)}, which would be pushed as ${target.name}. Nothing was pushed.`,
    remedy(`Mend ${target.name}, then run the same command again.`),
  ]);
  return journal.request.noVerify
    ? "skip"
    : await prePushHook(context, target.ref, () => checks.checkoutOf(context, to));
}

async function followPush(
  { context }: Landing,
  { verified: { planned: { plan: { target, worktreeStates } } } }: Checked,
  journal: Journal,
  proof: Proof,
  inspected: Classification[],
): Promise<Moved | Refused> {
  const { id } = journal;
  const from = localTipOf(target);
  try {
    if (proof.to !== from) {
      const whole = from === target.tip
        ? proof
        : joinProofs([await proveFastForward(context.repo, target.ref, from, target.tip), proof]);
      const checkouts = await publish(context, whole, {
        id,
        isLanding: true,
        reason: `land ${id}`,
        inspected,
      });
      journal = await runPostMergeOnce(context, journal, checkouts, from);
    }
    return { kind: "moved", journal, config: target.config, worktreeStates };
  } catch (thrown) {
    const error = explained(thrown);
    const message = `The landing is pushed, but ${target.name} has not caught up here. ${error.message}`;
    return refused(journal, error.with({ message }));
  }
}

/** It starts again from the planned journal, as a lane that conflicted may not do so on the new tip. */
function outrun({ verified }: Checked, cause: string): Outrun {
  return { kind: "outrun", journal: verified.planned.journal, cause };
}

function rejection(target: Target, { cause, remedies }: PushFailure): HoldfastError {
  const where = shownDestination(must(target.pushTo), target);
  return refusal(
    "push-failed",
    `The push to ${where} failed, and ${target.name} has not moved. ${cause}`,
    ...remedies,
    remedy("If that branch takes only pull requests, land with --pr instead."),
    remedy("Or add --no-push, to land only here."),
  );
}

function outcomeUnknown({ id }: Journal, target: Target, { cause }: PushFailure): HoldfastError {
  const where = shownDestination(must(target.pushTo), target);
  return refusal(
    "push-failed",
    `The push to ${where} may have arrived, or not. ${target.name} has not moved here. ${cause}`,
    resumeRemedy(id, "ask the remote again, and go on from what it has"),
  );
}

/** After a lost race: pauses, and plans again on the new tip. It gives up `--wait` seconds after the first loss. */
export async function retryAfterRace(
  { context, lostRaces }: Landing,
  { journal, cause }: Outrun,
): Promise<Unplanned | Refused> {
  const now = performance.now();
  lostRaces.push(now);
  const wait = context.options.wait ?? DEFAULT_WAIT_SECONDS;
  const left = must(lostRaces[0]) + wait * 1000 - now;
  if (left <= 0 && (context.options.wait !== undefined || lostRaces.length >= LEAST_TRIES)) {
    return refused(
      journal,
      refusal(
        "push-failed",
        `${cause} Nothing was pushed, and the ${wait} s for trying again are over.`,
        remedy("Run the same command again, or give it longer with --wait SECONDS."),
      ),
    );
  }
  context.note(`${cause} Building again on that.`);
  // Chance keeps clones that lost together from coming back together.
  const longest = Math.min(FIRST_PAUSE_MS * 2 ** (lostRaces.length - 1), LONGEST_PAUSE_MS, Math.max(left, 0));
  await sleep(Math.random() * longest);
  context.safePoint();
  const { refs, worktrees } = await readSurvey(context.repo);
  const target = await resolveTarget(context.repo, refs, journal.target);
  const inspection = inBackground(inspectSettledTarget(context, journal.id, target, worktrees));
  return { kind: "unplanned", journal, target, worktrees, inspection };
}
