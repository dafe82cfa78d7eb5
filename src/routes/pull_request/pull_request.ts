// This folder lands through a pull request, for a target that takes no pushes. The forge's merge is the commit point.
//
//   plan on the remote's tip -> prepare -> check -> open (exit 3) ... recover -> verdict -> arrive -> finish
//
// holdfast speaks to the forge only through git and the user's `propose` command.
import type { ReviewGate } from "../../checks/review_gate.ts";
import { isAncestor } from "../../git/commits.ts";
import { hasOpenPullRequest, type Journal } from "../../records/journal.ts";
import { saveJournalFile } from "../../records/journal_store.ts";
import type { Context } from "../../repo/context.ts";
import { hasCode, messageOf, must } from "../../system/errors.ts";
import { remoteBase } from "../push.ts";
import {
  type OnTarget,
  type PublishOutcome,
  type Recovered,
  type Route,
  type RouteOptions,
  type Stopped,
  stopped,
  type TargetMove,
} from "../route.ts";
import { arrive } from "./arrive.ts";
import { hasBranch } from "./dialects.ts";
import { findMergeBlocker, unreviewedInRequest } from "./merge_blocker.ts";
import { awaitReview, hasArrived, openOrUpdate, recordPushed } from "./open.ts";
import { Remote, type RemoteTips } from "./remote.ts";
import { branchGone, lostInReview } from "./stops.ts";
import { pushedCandidateOf, toInReview, toUpdating } from "./transitions.ts";
import { judge } from "./verdict.ts";

export const PULL_REQUEST: Route = {
  movesTarget: false,
  base: remoteBase,
  publish: pushForMerge,
  recover,
  withdraw,
};

/** The landing is `settled` where the request has to be built, or built again. */
async function recover(context: Context, saved: Journal, options: RouteOptions): Promise<Recovered> {
  if (!hasOpenPullRequest(saved)) return { kind: "settled", journal: saved };
  const remote = await Remote.of(context, saved.target);
  const review = await remote.findRequest(must(saved.review));
  const seen = await remote.look(review);
  const ended = await endIfMerged(options, remote, { ...saved, review }, seen);
  if (ended) return ended;

  // --accept-loss is for a loss that the caller has seen, so it is not kept for a merge that is still to come.
  const journal = { ...saved, review, request: { ...saved.request, laterLoss: undefined } };
  const { phase, request: { update } } = journal;
  if (phase === "offering" && await hasArrived(remote, journal, seen)) {
    const stop = await recordPushed(remote, journal);
    return update ? { kind: "settled", journal: toUpdating(stop.journal, update) } : stop;
  }
  if (update || phase !== "review") return { kind: "settled", journal: toUpdating(journal, update) };
  if (review !== saved.review) saveJournalFile(context.repo, journal);
  if (seen.head !== null || !hasBranch(review)) {
    const blocker = await findMergeBlocker(remote, options.reviewGate, journal, seen);
    return blocker ? stopped(journal, blocker) : await awaitReview(remote, journal);
  }
  const { findings } = await judge(remote, journal, must(review.offer), seen);
  return stopped(journal, branchGone(remote, journal, findings));
}

async function pushForMerge(context: Context, move: TargetMove): Promise<PublishOutcome> {
  const { journal, proof } = move;
  const remote = await Remote.of(context, journal.target);
  const seen = await remote.look(journal.review);
  // The request may have been merged while the check ran.
  const ended = await endIfMerged(move, remote, journal, seen);
  if (ended) return ended;
  // The plan has found every lane on the remote's target, so there is nothing to ask for.
  if (await isAncestor(context.repo, proof.to, seen.tip)) {
    return await arrive(move, remote, journal, [], { ...seen, tip: proof.to });
  }
  if (!await isAncestor(context.repo, journal.before, seen.tip)) {
    // The plan has asked the gate only about the lanes.
    const unreviewed = await unreviewedInRequest(context, move.reviewGate, journal, seen.tip);
    if (unreviewed) return stopped(journal, unreviewed);
    context.warn(`${journal.target} has commits that ${remote.shown} lacks. They are part of the request.`);
  }
  return await openOrUpdate(remote, move, seen);
}

/** Null while the request is not merged. After a push that was cut short, it may hold either of two candidates. */
async function endIfMerged(
  options: RouteOptions,
  remote: Remote,
  journal: Journal,
  seen: RemoteTips,
): Promise<OnTarget | Stopped | null> {
  const { phase, review, request: { update, laterLoss } } = journal;
  const verdicts = [];
  for (const offered of [phase === "offering" ? pushedCandidateOf(journal) : undefined, review?.offer]) {
    if (offered) verdicts.push({ offered, ...await judge(remote, journal, offered, seen) });
  }
  const best = verdicts.find(({ kind }) => kind === "merged") ??
    verdicts.findLast(({ kind }) => kind === "lossy");
  if (!best) return null;
  const merged = toInReview(journal, best.offered);
  return best.kind === "lossy" && laterLoss !== "accept"
    ? stopped(merged, lostInReview(remote, merged, best.findings))
    : await arrive(options, remote, merged, update ?? journal.lanes, seen);
}

/**
 * What the remote shows of a request that only waits for its reviewers. Null where `resume` has something to do.
 * `last` is the answer of the call before. It takes no lock.
 */
export async function lookIfWaiting(
  context: Context,
  gate: ReviewGate | undefined,
  journal: Journal,
  last?: RemoteTips | null,
): Promise<RemoteTips | null> {
  const review = must(journal.review);
  const remote = await Remote.of(context, journal.target);
  const seen = await (last ? remote.lookAgain(review, last) : remote.look(review));
  if (seen.head === null && hasBranch(review)) return null;
  // Someone may have opened the request by hand, and its page is then to be saved. Finding it lists every request.
  if (!last && await remote.findRequest(review) !== review) return null;
  const isOpen = seen.tip === last?.tip ||
    (await judge(remote, journal, must(review.offer), seen)).kind === "open";
  return isOpen && !await findMergeBlocker(remote, gate, journal, seen) ? seen : null;
}

/** For `abort`: deletes the branch that the landing pushed. A remote that does not answer cannot hold the abort up. */
async function withdraw(context: Context, journal: Journal): Promise<true> {
  const { review } = journal;
  if (!review) return true;
  const request = review.ref === undefined ? review.branch : review.url ?? review.branch;
  try {
    const remote = await Remote.of(context, journal.target);
    const seen = await remote.look(review);
    await remote.deleteBranch(review, seen.head);
    if (review.offer && (await judge(remote, journal, review.offer, seen)).kind !== "open") {
      context.warn(`The pull request has been merged on ${remote.shown}, and that stays so.`);
      await remote.updateTrackingBranch();
    } else if (!hasBranch(review)) {
      context.warn(`git cannot close the pull request. Close it yourself: ${request}`);
    }
  } catch (error) {
    if (hasCode(error, "interrupted")) throw error;
    context.warn(`The pull request was not withdrawn. Close it yourself: ${request}\n${messageOf(error)}`);
  }
  return true;
}
