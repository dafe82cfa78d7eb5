// Pushes a checked candidate for review, and opens or updates the pull request. The journal is saved before each step.
import { isAncestor, lookUpCommits } from "../../git/commits.ts";
import { pushForReview } from "../../git/pull_requests.ts";
import type { PushResult } from "../../git/push.ts";
import { hookRemedies } from "../../publish/hooks.ts";
import { claimedLanes, type Journal, type SavedPullRequest } from "../../records/journal.ts";
import { restoreJournal, saveAndPinJournal } from "../../records/journal_store.ts";
import { configAt } from "../../repo/config.ts";
import { trashConflictWorktrees } from "../../scratch/conflict_worktree.ts";
import { hasCode, must } from "../../system/errors.ts";
import { checkBeforePush } from "../push.ts";
import { type InReview, type Stopped, stopped, type TargetMove } from "../route.ts";
import { describe } from "./description.ts";
import { hasBranch, linksIn, opensByPush, pageThatOpens, pushFor, refOfPage } from "./dialects.ts";
import { proposeOnce } from "./propose.ts";
import type { Remote, RemoteTips } from "./remote.ts";
import { inReview, othersCommits, pushFailed } from "./stops.ts";
import { pushedCandidateOf, toInReview, toOffering } from "./transitions.ts";

/** Ends the run in every case: the landing waits for review, or says why nothing was pushed. */
export async function openOrUpdate(
  remote: Remote,
  move: TargetMove,
  { tip, head }: RemoteTips,
): Promise<InReview | Stopped> {
  const { context } = remote;
  const { repo } = context;
  const { journal, proof, target, saved } = move;
  const prePush = await checkBeforePush(context, move);
  const { id, review: old } = journal;
  if (old && head !== null) {
    const action = await whatToDo(remote, journal, proof.to, head);
    if (action !== "replace") {
      const unchanged = old.offer && toInReview(journal, old.offer);
      if (unchanged) await saveAndPinJournal(repo, unchanged);
      return unchanged && action === "leave"
        ? await awaitReview(remote, unchanged)
        : stopped(unchanged ?? journal, othersCommits(journal, head));
    }
  }

  const sent = [...old?.sent ?? [], proof.to];
  // With no branch left to update, this is a new request.
  const review: SavedPullRequest = old && (head !== null || !hasBranch(old))
    ? { ...old, sent }
    : { forge: target.config.forge, branch: `holdfast/${id}`, url: null, sent, offer: old?.offer };
  const offering = toOffering(journal, review);
  const how = pushFor(review, remote, await describe(repo, offering));
  // The tracking branch's reflog later shows whether the remote has dropped commits that the request was built on.
  if (target.upstream && target.upstream.tip !== tip) await remote.updateTrackingBranch();
  context.safePoint();
  await saveAndPinJournal(repo, offering);

  context.step(`Pushing ${review.branch} to ${remote.shown}`);
  const push = { oid: proof.to, replaces: hasBranch(review) ? head : undefined, prePush, ...how };
  const result = await pushForReview(remote.repo, remote.name, push, remote.limits);
  if (result.isOk) {
    const url = linksIn(result.output).findLast(refOfPage);
    // GitLab takes the push even where it cannot open the request, and only its answer says why.
    if (url === undefined && opensByPush(review) && result.output) context.note(result.output);
    const answered = url === undefined ? review : { ...review, url, ref: refOfPage(url) };
    return await recordPushed(remote, { ...offering, review: answered }, result.output);
  }
  const fate = result.isRejected ? "rejected" : await fateOfPush(remote, offering, result);
  if (fate === "arrived") return await recordPushed(remote, offering);
  // A push that may yet arrive stays on record, and the next command looks at the remote.
  if (fate === "unknown") return stopped(offering, pushFailed(remote, review, result));
  await restoreJournal(repo, id, saved);
  return stopped(saved ?? journal, pushFailed(remote, review, result, ...hookRemedies(prePush, result)));
}

/** For a push that failed without the server's no. Only its answer may have been lost. */
async function fateOfPush(
  remote: Remote,
  offering: Journal,
  { fault }: PushResult,
): Promise<"arrived" | "rejected" | "unknown"> {
  if (fault === "stalled") return "unknown";
  try {
    const seen = await remote.look(await remote.findRequest(must(offering.review)));
    return await hasArrived(remote, offering, seen) ? "arrived" : "rejected";
  } catch (error) {
    if (hasCode(error, "fetch-failed")) return "unknown";
    throw error;
  }
}

/** Whether the request holds the candidate of a journal in the phase `offering`. */
export async function hasArrived(
  { repo }: Remote,
  { candidate }: Journal,
  { head }: RemoteTips,
): Promise<boolean> {
  return head !== null && await isAncestor(repo, must(candidate), head);
}

/** For a request at `head`. It is replaced only if no commit of someone else's is lost by that. */
async function whatToDo(
  { context }: Remote,
  journal: Journal,
  candidate: string,
  head: string,
): Promise<"replace" | "leave" | "refuse"> {
  const { repo } = context;
  const { offer: pushed, sent } = must(journal.review);
  const tipsOf = (some: Pick<Journal, "lanes">): string =>
    claimedLanes(some).map(({ tip }) => tip).sort().join();
  const hasSameLanes = pushed !== undefined && tipsOf(pushed) === tipsOf(journal);
  const isOurs = sent.includes(head);
  if (hasSameLanes && pushed.before === journal.before && (head === pushed.candidate || !isOurs)) {
    const commits = await lookUpCommits(repo, [pushed.candidate, candidate]);
    if (commits.get(pushed.candidate)?.tree === commits.get(candidate)?.tree) return "leave";
  }
  if (isOurs) return "replace";
  for (const { tip } of claimedLanes(journal)) if (await isAncestor(repo, head, tip)) return "replace";
  if (!hasSameLanes) return "refuse";
  context.warn("The request has commits of someone else, so it was not built again on the newer target.");
  return "leave";
}

/** For a journal whose candidate is known to be on the remote. `answer` is what the server said to the push. */
export async function recordPushed(remote: Remote, offering: Journal, answer = ""): Promise<InReview> {
  const { repo } = remote.context;
  const pushed = must(offering.review);
  const review = opensByPush(pushed) ? await remote.findRequest(pushed) : pushed;
  const url = review.url ?? pageThatOpens(review, remote, await describe(repo, offering), answer);
  const journal = toInReview({ ...offering, review: { ...review, url } }, pushedCandidateOf(offering));
  await saveAndPinJournal(repo, journal);
  if (offering.conflict) trashConflictWorktrees(repo, journal.id);
  return await awaitReview(remote, journal);
}

/** Runs `propose` if it is still due, and stops the landing until the request is merged. */
export async function awaitReview(remote: Remote, journal: Journal): Promise<InReview> {
  const review = must(journal.review);
  const { propose } = await configAt(remote.context.repo, journal.before, journal.target);
  const isDue = propose !== undefined && !opensByPush(review) && review.ref === undefined &&
    review.proposal !== "ended";
  const proposed = isDue ? await proposeOnce(remote, journal, propose) : journal;
  return { kind: "in-review", journal: proposed, notice: inReview(remote, proposed) };
}
