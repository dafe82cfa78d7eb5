// Finds why a pull request must not be merged, or cannot be. Waiting for its merge is then of no use.
import { auditLanes } from "../../audit/audit.ts";
import { askGate, type ReviewGate, unreviewedProblem } from "../../checks/review_gate.ts";
import { readCommits } from "../../git/commits.ts";
import { mergeCommits } from "../../git/merge.ts";
import { readRefs } from "../../git/refs.ts";
import { withoutKeepingObjects } from "../../git/repository.ts";
import { readSurvey } from "../../git/survey.ts";
import { resumeRemedy } from "../../records/commands.ts";
import { claimedLanes, type Journal } from "../../records/journal.ts";
import type { Context } from "../../repo/context.ts";
import { resolveTarget } from "../../repo/target.ts";
import { holdfast, type HoldfastError, must } from "../../system/errors.ts";
import { findDropped } from "../rewound.ts";
import type { Remote, RemoteTips } from "./remote.ts";
import { requestConflicts, requestHasDropped } from "./stops.ts";

/** For a request that is open. Null where it only waits for its reviewers. */
export async function findMergeBlocker(
  remote: Remote,
  gate: ReviewGate | undefined,
  journal: Journal,
  { tip, head }: RemoteTips,
): Promise<HoldfastError | null> {
  const withdrawn = await unreviewedInRequest(remote.context, gate, journal, tip);
  if (withdrawn) {
    const remedies = [
      holdfast(["abort", journal.id], "withdraws the pull request, which has that work"),
      resumeRemedy(journal.id, "go on, once it is approved again"),
      ...withdrawn.remedies,
    ];
    return withdrawn.with({ remedies });
  }
  const theirs = head ?? must(journal.candidate);
  if (!journal.request.allowRewound) {
    const { context } = remote;
    const target = await resolveTarget(context.repo, await readRefs(context.repo), journal.target);
    const dropped = await findDropped(context, target, [tip], [{ name: "the pull request", tip: theirs }]);
    if (dropped) return requestHasDropped(journal, dropped.description);
  }
  // A forge knows neither the conflict rules nor the merge drivers that are set here.
  const [merge] = await withoutKeepingObjects(
    remote.repo,
    (view) => mergeCommits(view, [{ ours: tip, theirs }]),
  );
  return must(merge).isClean ? null : requestConflicts(remote, journal, theirs, must(merge).conflicts);
}

/**
 * Asks the review gate about all that a request adds to the remote's `tip`: its lanes, and the commits that only the
 * local target had.
 */
export async function unreviewedInRequest(
  context: Context,
  gate: ReviewGate | undefined,
  journal: Journal,
  tip: string,
): Promise<HoldfastError | null> {
  const { repo } = context;
  const { request, before } = journal;
  const { refs, worktrees } = await readSurvey(repo);
  const target = { ...await resolveTarget(repo, refs, journal.target), tip };
  if (!gate?.isNeeded(target, worktrees)) return null;
  const lanes = claimedLanes(journal);
  const own = { name: target.name, commits: (await readCommits(repo, [before, `^${tip}`])).reverse() };
  const question = {
    target,
    since: tip,
    lanes: [own],
    allowedPatches: request.allowPatches,
    asksRemote: false,
  };
  return unreviewedProblem(request, [...lanes, own], [
    ...await askGate(context, gate, { target, ...await auditLanes(repo, tip, lanes) }, request),
    ...own.commits.length > 0 ? await gate.findUnreviewed(context, question) : [],
  ]);
}
