// The push route. The remote's branch is the commit point: the commit is pushed without force, and the local target
// follows only once the remote has it.
import { checkError } from "../checks/failure.ts";
import { checkWords } from "../checks/words.ts";
import { isAncestor } from "../git/commits.ts";
import type { PrePush } from "../git/pre_push.ts";
import { readRef, readRefs } from "../git/refs.ts";
import { shownDestination } from "../publish/destination.ts";
import { prePushHook } from "../publish/hooks.ts";
import { finishInterruptedMove, withMoveLock } from "../publish/publish.ts";
import {
  fastForwardTarget,
  findOnRemote,
  onRemoteTip,
  type PushFailure,
  pushProven,
  remoteTargetTip,
} from "../publish/push.ts";
import { inspectSettledTarget, refuseHarmful } from "../publish/target_checkouts.ts";
import { resumeRemedy } from "../records/commands.ts";
import type { Journal } from "../records/journal.ts";
import { restoreJournal, saveAndPinJournal, saveJournalFile } from "../records/journal_store.ts";
import { toPushBegun, toPushDone, toUnpushed } from "../records/transitions.ts";
import type { Context } from "../repo/context.ts";
import { newestTarget } from "../repo/newest_target.ts";
import { localTipOf, resolveTarget, type Target } from "../repo/target.ts";
import { explained, hasCode, type HoldfastError, must, refusal, remedy, sentence } from "../system/errors.ts";
import { short } from "../system/text.ts";
import { moveLocalTarget } from "./local.ts";
import { findDropped } from "./rewound.ts";
import { type PublishOutcome, type Route, stopped, type TargetMove } from "./route.ts";

export const PUSH: Route = {
  movesTarget: true,
  base: remoteBase,
  publish: pushThenMove,
  recover: async (context, journal, { keepEdits }) => (
    { kind: "settled", journal: await settlePush(context, journal, keepEdits) }
  ),
  withdraw: async (context, journal) => !await hasPushArrived(context, journal),
};

/** The remote's tip, or the local one where that holds it. */
export async function remoteBase(
  context: Context,
  target: Target,
  { fetches }: { fetches: boolean },
): Promise<Target> {
  if (target.pushTo) return target;
  if (fetches) {
    return await onRemoteTip(context, target).catch((error) => explainDivergence(context, target, error));
  }
  return (await newestTarget(context, target.refs ?? await readRefs(context.repo), { given: target.name }))
    .target;
}

/** A target also diverges where the remote has dropped commits and gone on. A pull would then keep those commits. */
async function explainDivergence(context: Context, target: Target, thrown: unknown): Promise<never> {
  const tip = hasCode(thrown, "remote-ahead") ? await remoteTargetTip(context, target) : null;
  const dropped = tip && await findDropped(context, target, [tip], [target]);
  if (!dropped) throw thrown;
  const error = explained(thrown);
  throw error.with({
    message: `${error.message} ${dropped.description}`,
    remedies: [dropped.removal, sentence("Only if they are meant to stay: ", must(error.remedies[0]))],
  });
}

async function pushThenMove(context: Context, move: TargetMove): Promise<PublishOutcome> {
  const { repo } = context;
  const { target, proof, journal, members, saved } = move;
  const isOnRemote = proof.to === target.tip && must(target.pushTo).hasTip;
  const prePush = isOnRemote ? undefined : await checkBeforePush(context, move);
  // The lock keeps missions' ledger writes off the local target, which would diverge from what is being pushed.
  return await withMoveLock(context, target.ref, journal.id, async () => {
    if (await readRef(repo, target.ref) !== localTipOf(target)) {
      return { kind: "retry", journal, cause: `${target.name} has moved here.` };
    }
    const inspected = await inspectSettledTarget(context, journal.id, target);
    await refuseHarmful(repo, target, inspected, proof);
    context.safePoint();
    // After a kill from here on, each journal tells its own process to ask the remote. See `settlePush`.
    const begun = [journal, ...members].map(toPushBegun);
    for (const one of begun) await saveAndPinJournal(repo, one);

    const failure = await pushProven(context, target, proof, prePush);
    if (failure?.kind === "unknown") return stopped(must(begun[0]), outcomeUnknown(journal, target, failure));
    if (failure) {
      // A member whose journal records no push goes back into the queue. See `returnUnpublished`.
      for (const member of members) saveJournalFile(repo, toUnpushed(member, { mayBePushed: false }));
      await restoreJournal(repo, journal.id, saved);
      return failure.kind === "lost-race"
        ? { kind: "retry", journal, cause: failure.cause }
        : { kind: "rejected", journal, error: rejection(move, failure) };
    }
    const pushed = begun.map(toPushDone);
    for (const one of pushed) saveJournalFile(repo, one);
    return await moveLocalTarget(context, { ...move, journal: must(pushed[0]), inspected }).catch(
      (thrown: unknown) => {
        const error = explained(thrown);
        const what = move.verb === "land" ? "landing" : "revert";
        const message = `The ${what} is pushed, but ${target.name} has not caught up here. ${error.message}`;
        return stopped(must(pushed[0]), error.with({ message }));
      },
    );
  });
}

/**
 * Checks the commit that is to be pushed, and prepares its hook. The check phase leaves two trees unchecked: that of a
 * target which would not move, and one with newer ledger files.
 */
export async function checkBeforePush(
  context: Context,
  { target, proof: { to }, checks, noVerify }: Pick<TargetMove, "target" | "checks" | "noVerify"> & {
    proof: { to: string };
  },
): Promise<PrePush | undefined> {
  const blame = await checks.checkCommit(context, to);
  if (blame) {
    throw checkError(
      `The ${checkWords(blame.check)} ${blame.outcome} on ${
        short(to)
      }, which would be pushed as ${target.name}. Nothing was pushed.`,
      blame,
      remedy(`Fix ${target.name}, then run the same command again.`),
    );
  }
  return noVerify ? "skip" : await prePushHook(context, target.ref, () => checks.checkoutOf(context, to));
}

function rejection({ target, verb }: TargetMove, { cause, remedies }: PushFailure): HoldfastError {
  const where = shownDestination(must(target.pushTo), target);
  return refusal(
    "push-failed",
    `The push to ${where} failed, and ${target.name} has not moved. ${cause}`,
    ...remedies,
    ...verb === "land" ? [remedy("If that branch takes only pull requests, land with --pr instead.")] : [],
    remedy(`Or add --no-push, to ${verb} only here.`),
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

/** Whether the remote has the candidate of a landing that began its push. Refuses where the remote cannot be asked. */
async function hasPushArrived(context: Context, journal: Journal): Promise<boolean> {
  if (journal.push !== "begun") return journal.push === "done";
  const target = await resolveTarget(context.repo, await readRefs(context.repo), journal.target);
  return await findOnRemote(context, target, must(journal.candidate)) !== null;
}

/**
 * If the remote has the candidate, brings the local target along. If not, the journal goes back to before its publish.
 * Returns the journal as it was saved. The caller holds the target's lock.
 */
async function settlePush(context: Context, journal: Journal, keepEdits?: boolean): Promise<Journal> {
  const { repo } = context;
  const { id, push, request, phase } = journal;
  if (push === undefined || phase !== "publishing") return journal;
  const candidate = must(journal.candidate);
  const target = await resolveTarget(repo, await readRefs(repo), journal.target);
  await finishInterruptedMove(context, target.ref, id, { keepEdits });
  const isHere = await isAncestor(repo, candidate, target.tip);
  if (push === "done" && isHere) return journal;

  // --no-push is the way on where the remote is gone for good.
  const isGivenUp = push === "begun" && !request.push;
  const found = isGivenUp ? null : await findOnRemote(context, target, candidate);
  if (found === null) {
    const unpushed = toUnpushed(journal, { mayBePushed: isGivenUp });
    await saveAndPinJournal(repo, unpushed);
    return unpushed;
  }
  // Where a remote has several push URLs and only some took the push, the finish phase pushes to the rest.
  const pushed = found.isEverywhere ? toPushDone(journal) : { ...journal, push: undefined };
  if (found.isEverywhere) saveJournalFile(repo, pushed);
  if (!isHere) await fastForwardTarget(context, id, target.name, found.tip);
  return pushed;
}
