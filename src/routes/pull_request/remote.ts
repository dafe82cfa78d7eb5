// The remote that a pull request is on: where its target and the request stand, and the request's branch.
import { findRemoteRefs } from "../../git/pull_requests.ts";
import { deleteAtTips, isNamedRemote, pushAddresses } from "../../git/push.ts";
import { branchRef } from "../../git/refs.ts";
import type { RemoteLimits } from "../../git/remote.ts";
import { fetchTip, fetchTrackingBranch } from "../../git/remote_tip.ts";
import type { Repository } from "../../git/repository.ts";
import { readSurvey } from "../../git/survey.ts";
import { webAddress } from "../../git/web_address.ts";
import { pushDestination, shownRemote } from "../../publish/destination.ts";
import type { SavedPullRequest } from "../../records/journal.ts";
import type { Context } from "../../repo/context.ts";
import { fetchFailed, remoteLimits } from "../../repo/remote.ts";
import { resolveTarget, seenFromBranch } from "../../repo/target.ts";
import { refusal, remedy } from "../../system/errors.ts";
import { hasBranch, numberOf, pageOfRef, requestRefs } from "./dialects.ts";

/** One look at a request and its target. All these commits have been fetched. */
export interface RemoteTips {
  /** The tip of the remote's target. */
  tip: string;
  /** The tip of the request's branch, or of its ref if it has no branch. Null where there is none. */
  head: string | null;
}

export class Remote {
  private constructor(
    readonly context: Context,
    /** The repository as `git push` sees it from the target's checkout. */
    readonly repo: Repository,
    /** A name, or a URL that may hold credentials. So it is worked out anew each time, and never saved. */
    readonly name: string,
    /** The target's name on the remote. */
    readonly base: string,
    readonly limits: RemoteLimits,
    /** What to fetch from in order to see what was pushed. */
    private readonly address: string,
  ) {}

  static async of(context: Context, targetName: string): Promise<Remote> {
    const { refs, worktrees } = await readSurvey(context.repo);
    const target = await resolveTarget(context.repo, refs, targetName);
    const repo = await seenFromBranch(context.repo, target.ref, worktrees);
    const { remote, branch } = pushDestination(repo.settings, target);
    const [address = remote] = await pushAddresses(repo, remote);
    return new Remote(context, repo, remote, branch, remoteLimits(context, target.config), address);
  }

  get shown(): string {
    return shownRemote(this.name);
  }

  get web(): URL | null {
    return webAddress(this.repo.settings, this.name);
  }

  private async fetchBase(): Promise<string> {
    this.context.step(`Fetching ${this.base} from ${this.shown}`);
    const tip = await this.fetch(branchRef(this.base));
    if (tip !== null) return tip;
    throw refusal(
      "no-destination",
      `${this.shown} has no branch ${this.base} for a pull request to be merged into.`,
      remedy("Name another target with --target BRANCH, or land with --push to make that branch."),
    );
  }

  async look(review?: SavedPullRequest): Promise<RemoteTips> {
    const ref = review && (hasBranch(review) ? branchRef(review.branch) : review.ref);
    // The branch is asked for first. If a merge has deleted it, the target's tip then shows that merge.
    const head = ref === undefined ? null : await this.fetch(ref);
    return { tip: await this.fetchBase(), head };
  }

  /** As `look`, for a poll. A server sends all its refs to show one that is no branch, so a `last` answer may stand. */
  async lookAgain(review: SavedPullRequest, last: RemoteTips): Promise<RemoteTips> {
    return !hasBranch(review) && await this.fetchBase() === last.tip ? last : await this.look(review);
  }

  /** The request's last commit. After the merge only the forge's own ref tells: the branch may be gone, or go on. */
  async lastHead(review: SavedPullRequest, { head }: RemoteTips): Promise<string | null> {
    return (hasBranch(review) && review.ref !== undefined ? await this.fetch(review.ref) : null) ?? head;
  }

  /** Finds the request by its commit, where no answer has named it. Of several, it takes the newest. */
  async findRequest(review: SavedPullRequest): Promise<SavedPullRequest> {
    if (review.ref !== undefined) return review;
    const refs = await findRemoteRefs(
      this.repo,
      this.address,
      requestRefs(review),
      review.sent.slice(-1),
      this.limits,
    );
    const [ref] = refs.sort((a, b) => numberOf(b) - numberOf(a));
    if (ref === undefined) return review;
    return { ...review, ref, url: pageOfRef(review, this, ref) ?? review.url };
  }

  /** Updates the target's remote-tracking branch, so that git does not show the local target as ahead. */
  async updateTrackingBranch(): Promise<void> {
    if (!isNamedRemote(this.repo, this.name)) return;
    const { isOk, output } = await fetchTrackingBranch(this.repo, this.name, this.base, this.limits);
    if (!isOk) this.context.warn(`${this.name}/${this.base} could not be updated: ${output}`);
  }

  /** Deletes the request's branch if it is at a commit that the landing pushed. Warns where it stays. */
  async deleteBranch(review: SavedPullRequest, head: string | null): Promise<void> {
    if (!hasBranch(review) || head === null) return;
    const { branch, sent } = review;
    const stays = (why: string): void =>
      this.context.warn(`The branch ${branch} stays on ${this.shown}: ${why}`);
    if (!sent.includes(head)) return stays("someone else has pushed to it.");
    const { isOk, output } = await deleteAtTips(this.repo, this.name, new Map([[branch, head]]), this.limits);
    if (isOk) return;
    // Many forges delete a merged branch themselves, at any moment.
    const { tip } = await fetchTip(this.repo, this.address, branchRef(branch), this.limits);
    if (tip !== null) stays(output);
  }

  private async fetch(ref: string): Promise<string | null> {
    const answer = await fetchTip(this.repo, this.address, ref, this.limits);
    if (answer.tip === undefined) throw fetchFailed(this.address, answer.failure);
    return answer.tip;
  }
}
