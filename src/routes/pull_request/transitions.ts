// The changes that a pull request makes to its landing's journal. Each function returns the next journal, and saves nothing.
import type { Journal, JournalLane, PushedCandidate, SavedPullRequest } from "../../records/journal.ts";
import { withLanes } from "../../records/transitions.ts";
import { must } from "../../system/errors.ts";

export function toOffering(journal: Journal, review: SavedPullRequest): Journal {
  return { ...journal, phase: "offering", review };
}

/** What a journal in the phase `offering` is pushing. */
export function pushedCandidateOf({ before, candidate, lanes, resolutions }: Journal): PushedCandidate {
  return { before, candidate: must(candidate), lanes, resolutions };
}

/** For a landing whose pull request holds `pushed`. Whatever was being built beyond that is dropped. */
export function toInReview(journal: Journal, pushed: PushedCandidate): Journal {
  const request = { ...journal.request, update: undefined };
  const review = journal.review && { ...journal.review, offer: pushed };
  return { ...journal, ...pushed, phase: "review", request, review, conflict: null };
}

/** For a pull request that is to be built again, from `lanes` if they are given. */
export function toUpdating(journal: Journal, lanes?: readonly JournalLane[]): Journal {
  const next = { ...journal, request: { ...journal.request, update: undefined }, candidate: null };
  const tips = new Map(journal.lanes.map(({ name, tip }) => [name, tip]));
  // The same command again goes on with a conflict that is open.
  if (!lanes || (journal.conflict && lanes.every(({ name, tip }) => tips.get(name) === tip))) return next;
  return { ...withLanes(next, lanes), phase: "queued", conflict: null };
}

/** For a landing whose lanes the remote's target holds at `tip`. The forge made that commit, so no claim describes it. */
export function toMerged(journal: Journal, tip: string): Journal {
  return { ...journal, phase: "teardown", candidate: tip, claim: undefined };
}
