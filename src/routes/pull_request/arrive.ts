// After the merge: brings the local target to the remote's tip, and hands the landing to the finish phase.
import { auditLanes } from "../../audit/audit.ts";
import { rememberSquashed } from "../../audit/squashed.ts";
import { proveCopied } from "../../claim/copy_proof.ts";
import { isAncestor } from "../../git/commits.ts";
import { branchRef, readRef } from "../../git/refs.ts";
import { listWorktrees } from "../../git/worktrees.ts";
import { checkoutsOf } from "../../preflight.ts";
import { finishInterruptedMove, publish, runPostMergeHook, withMoveLock } from "../../publish/publish.ts";
import { fastForwardTarget } from "../../publish/push.ts";
import { claimedLanes, type Journal, type JournalLane } from "../../records/journal.ts";
import { saveAndPinJournal } from "../../records/journal_store.ts";
import { leftOut } from "../../records/transitions.ts";
import type { Context } from "../../repo/context.ts";
import { trashConflictWorktrees } from "../../scratch/conflict_worktree.ts";
import { short } from "../../system/text.ts";
import type { OnTarget, RouteOptions } from "../route.ts";
import type { Remote, RemoteTips } from "./remote.ts";
import { toMerged } from "./transitions.ts";

/**
 * The lanes of `merged` are proven on the remote's target. `asked` are the lanes that the caller wants landed, which
 * may have gone on since.
 */
export async function arrive(
  { keepEdits }: RouteOptions,
  remote: Remote,
  merged: Journal,
  asked: readonly JournalLane[],
  { tip, head }: RemoteTips,
): Promise<OnTarget> {
  const { context } = remote;
  const { repo } = context;
  const { id, review, before, target } = merged;
  const lanes = await withLaterWork(remote, merged.lanes, asked, tip);
  await remote.updateTrackingBranch();
  // A kill during the move has to leave a landing to resume.
  await saveAndPinJournal(repo, merged);
  trashConflictWorktrees(repo, id);
  await finishInterruptedMove(context, branchRef(target), id, { keepEdits });
  await followRemote(context, merged, tip);
  if (review) await remote.deleteBranch(review, head);
  await rememberUnseenLanes(context, merged, tip);
  const journal = toMerged({ ...merged, lanes }, tip);
  await saveAndPinJournal(repo, journal);
  // The post-merge hook has run.
  return { kind: "on-target", journal, followed: [], from: before };
}

/** A fast-forward, unless the local target had commits of its own in the request and the forge has copied them. */
async function followRemote(
  context: Context,
  { id, target, candidate }: Journal,
  tip: string,
): Promise<void> {
  const { repo } = context;
  const ref = branchRef(target);
  const movedFrom = await withMoveLock(context, ref, id, async () => {
    const from = await readRef(repo, ref);
    if (from !== null && await isAncestor(repo, tip, from)) return null;
    const proof = from !== null && candidate !== null && !await isAncestor(repo, from, tip)
      ? await proveCopied(repo, { ref, from, to: tip }, candidate)
      : null;
    if (from === null || proof === null) await fastForwardTarget(context, id, target, tip);
    else {
      await publish(context, proof, { id, isLanding: true, reason: `land ${id}` });
      context.note(`The forge has copied the commits that only ${target} had. It was at ${short(from)}.`);
    }
    return from;
  });
  if (movedFrom) await runPostMergeHook(context, checkoutsOf(await listWorktrees(repo), ref), movedFrom);
}

/** Tells later audits of the lanes that were proven only through the candidate. */
async function rememberUnseenLanes({ repo }: Context, merged: Journal, tip: string): Promise<void> {
  for (const audit of (await auditLanes(repo, tip, claimedLanes(merged))).audits) {
    if (audit.ahead > 0) {
      rememberSquashed(repo, { lane: audit.name, tip: audit.tip, by: tip, landing: merged.id });
    }
  }
}

/** Marks the work that was asked for too late for the request, so that the landing does not end with exit 0. */
async function withLaterWork(
  { repo }: Remote,
  merged: readonly JournalLane[],
  asked: readonly JournalLane[],
  tip: string,
): Promise<JournalLane[]> {
  const tips = new Map(merged.map((lane) => [lane.name, lane.tip]));
  const newer = claimedLanes({ lanes: asked }).filter((lane) => tips.get(lane.name) !== lane.tip);
  const audits = newer.length > 0 ? (await auditLanes(repo, tip, newer)).audits : [];
  const late = new Set(audits.filter(({ ahead }) => ahead > 0).map(({ name }) => name));
  return [
    ...merged.map((lane) => late.has(lane.name) ? { ...lane, hasWork: true } : lane),
    ...newer.filter(({ name }) => late.has(name) && !tips.has(name))
      .map((lane) => ({ ...lane, ...leftOut("skipped", "the request was merged without it") })),
  ];
}
