// Asks the audit whether a pull request was merged, in whatever style, and whether all its content arrived.
import { auditLanes } from "../../audit/audit.ts";
import { isAncestor } from "../../git/commits.ts";
import { isMentionedBetween } from "../../git/pull_requests.ts";
import { claimedLanes, type Journal, type PushedCandidate } from "../../records/journal.ts";
import { must } from "../../system/errors.ts";
import { listed } from "../../system/text.ts";
import { lostSince } from "../later_loss.ts";
import type { Remote, RemoteTips } from "./remote.ts";

export interface Verdict {
  /** `lossy`: it was merged, but the target lacks some of its content. */
  kind: "open" | "merged" | "lossy";
  /** What the audit says of each lane that is not proven, and of the lost paths. */
  findings: string[];
}

/**
 * The lanes are proven if the audit finds each of them on the target. They are also proven if it finds the candidate
 * there, which the verifier has shown to hold them. Only the candidate is found where the forge squashed lanes that
 * change the same lines, or a conflict's resolution.
 */
export async function judge(
  remote: Remote,
  journal: Journal,
  pushed: PushedCandidate,
  seen: RemoteTips,
): Promise<Verdict> {
  const { context } = remote;
  const { repo } = context;
  const { before, candidate } = pushed;
  const { tip } = seen;
  // A merge always moves the target beyond the commit that the candidate was built on.
  if (before !== candidate && await isAncestor(repo, tip, before)) return { kind: "open", findings: [] };
  const review = must(journal.review);
  const lostAt = (commit: string): Promise<string[]> =>
    lostSince(context, { ...journal, ...pushed, claim: undefined }, commit);

  // A reviewer may have added commits to the candidate, or have rewritten it.
  const head = await remote.lastHead(review, seen) ?? candidate;
  const isExtended = await isAncestor(repo, candidate, head);
  const asLane = (commit: string) => ({ name: review.branch, tip: commit, hasBranch: false });
  const { audits: [ofHead, ofWhole, ...ofLanes] } = await auditLanes(repo, tip, [
    asLane(head),
    asLane(isExtended ? head : candidate),
    ...claimedLanes(pushed),
  ]);
  const findings = ofLanes.filter(({ state }) => state !== "landed")
    .map(({ name, evidence }) => `${name}: ${evidence}`);
  const byLosses = (paths: string[]): Verdict =>
    paths.length === 0
      ? { kind: "merged", findings: [] }
      : { kind: "lossy", findings: [...findings, `missing: ${listed([...new Set(paths)], 10)}`] };

  if (await isAncestor(repo, candidate, tip)) return byLosses(await lostAt(tip));
  const { ahead, state, lost } = must(ofWhole);
  if (ahead === 0) {
    const inReview = isExtended ? await lostAt(head) : [];
    return byLosses([...inReview, ...state === "landed" ? [] : lost.map(({ path }) => path)]);
  }
  if (findings.length === 0) return byLosses([]);
  // A squash that lost content may match no commit that is known here. Its message still tells, if it quotes ours.
  const isMerged = must(ofHead).ahead === 0 || await isMentionedBetween(repo, before, tip, journal.id);
  return { kind: isMerged ? "lossy" : "open", findings };
}
