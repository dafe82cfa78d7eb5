// The finish phase, after the target has moved: verify the real ref, remove the lanes, close the journal.
// Each step can be taken again after a kill.
import { Checks } from "../checks/checks.ts";
import { remember } from "../conflicts/memory.ts";
import { isAncestor } from "../git/commits.ts";
import { branchRef, readRefs, type Refs } from "../git/refs.ts";
import { readSurvey } from "../git/survey.ts";
import { deleteRemoteBranches } from "../lane/remote_branches.ts";
import { tearDown, type Waivers } from "../lane/teardown.ts";
import { prePushHook } from "../publish/hooks.ts";
import { pushTarget } from "../publish/push.ts";
import { claimedLanes, type Journal, resolvedConflicts, targetTipOf } from "../records/journal.ts";
import { closeLanding, saveJournalFile } from "../records/journal_store.ts";
import { withTeardownLock } from "../records/locks.ts";
import { resumeRemedy } from "../records/result.ts";
import { toPushing, toTeardown, withClaimedLanes } from "../records/transitions.ts";
import type { Config } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import { REMOTES } from "../repo/newest_target.ts";
import { resolveTarget } from "../repo/target.ts";
import { contentGone, lostSince, rememberAcceptedLosses } from "../routes/later_loss.ts";
import { trashConflictWorktrees } from "../scratch/conflict_worktree.ts";
import { inBackground } from "../system/async.ts";
import { explained, holdfast, type HoldfastError, must, refusal, remedy } from "../system/errors.ts";
import { listed, short } from "../system/text.ts";
import { checkBeforePush } from "./check.ts";
import type { Landed, Landing, Moved } from "./states.ts";

/** The target's tip, once it is proven to hold the landing's commits and content. */
async function verifiedTip(context: Context, journal: Journal, refs: Refs): Promise<string> {
  const tip = targetTipOf(journal, refs);
  if (tip === undefined || !await isAncestor(context.repo, must(journal.candidate), tip)) {
    throw noLongerHeld(journal);
  }
  const lost = journal.request.laterLoss === "accept" ? [] : await lostSince(context, journal, tip);
  if (lost.length > 0) throw contentGone(journal, lost);
  return tip;
}

export function noLongerHeld({ id, kind, target, provenOn }: Journal): HoldfastError {
  return kind === "clean"
    ? refusal(
      "target-moved",
      `${
        provenOn?.slice(REMOTES.length) ?? target
      } no longer holds the commit on which this clean proved its lanes.`,
      holdfast(["abort", id], "give the clean up, and get back any lane that it has removed"),
    )
    : refusal(
      "target-moved",
      `${target} has been moved to where it no longer holds this landing. No lane was removed.`,
      resumeRemedy(id, "land again on the new tip"),
    );
}

type Finisher = Pick<Landing, "context" | "source"> & { waivers?: Waivers };

export function finish(landing: Finisher, moved: Moved): Promise<Landed> {
  const work = (): Promise<Landed> => finishAlone(landing, moved);
  // A batch's members finish without the target's lock.
  return moved.journal.batch ? withTeardownLock(landing.context, moved.journal, work) : work();
}

async function finishAlone(
  { context, source, waivers }: Finisher,
  { config, worktreeStates, ...state }: Moved,
): Promise<Landed> {
  const { repo } = context;
  const landed = withClaimedLanes(state.journal, () => ({ state: "landed" }));
  const carried = await source?.beforeTeardown(landed) ??
    { journal: landed, kept: new Map<string, string>() };
  const pushed = toTeardown(
    landed.request.push && landed.push !== "done"
      ? await push(context, carried.journal, config)
      : carried.journal,
  );
  const journal = pushed.request.deleteRemote
    ? await deleteOnRemote(context, pushed, config, carried.kept)
    : pushed;
  context.step("Removing the landed lanes");
  // git reads while the journal is flushed.
  const surveying = inBackground(readSurvey(repo));
  saveJournalFile(repo, journal);
  context.safePoint();
  const survey = await surveying;
  rememberAcceptedLosses(repo, journal, await verifiedTip(context, journal, survey.refs));
  const spared = new Map([...carried.kept, ...lanesToKeep(journal)]);
  const lanes = claimedLanes(journal).filter(({ name, hasBranch }) => hasBranch && !spared.has(name));
  const kept = new Map([
    ...spared,
    ...await tearDown(context, { id: journal.id, config, lanes, survey, earlier: worktreeStates, waivers }),
  ]);
  const ended = withClaimedLanes(journal, ({ name, hasBranch }) => ({
    kept: hasBranch && kept.has(name),
    reason: hasBranch ? kept.get(name) ?? "" : "it has no local branch",
  }));

  const mayHaveConflicted = ended.conflict || ended.resolutions.length > 0 ||
    ended.lanes.some(({ isLeftOut }) => isLeftOut);
  remember(repo, ended.claim?.lessons ?? []);
  if (mayHaveConflicted) trashConflictWorktrees(repo, ended.id);
  await source?.afterTeardown(ended);
  return { kind: "landed", journal: await closeLanding(repo, ended, "landed", survey.refs) };
}

/** The lanes that the landing itself keeps, each with the reason. */
function lanesToKeep(journal: Journal): [lane: string, reason: string][] {
  if (journal.request.keep) {
    return claimedLanes(journal).map((
      { name },
    ) => [name, "this landing keeps its lanes; holdfast clean removes them"]);
  }
  return droppedByResolution(journal);
}

function droppedByResolution(journal: Journal): [lane: string, reason: string][] {
  return resolvedConflicts(journal).filter(({ dropped }) => dropped.length > 0)
    .map(({ lane, dropped }) => [lane, `the resolution took none of its changes to ${listed(dropped)}`]);
}

/** For `--delete-remote`. A lane that a mission or a resolution keeps stays on the remote too. */
async function deleteOnRemote(
  context: Context,
  journal: Journal,
  config: Config,
  keptByMission: ReadonlyMap<string, string>,
): Promise<Journal> {
  saveJournalFile(context.repo, journal);
  const { refs, worktrees } = await readSurvey(context.repo);
  const tip = await verifiedTip(context, journal, refs);
  rememberAcceptedLosses(context.repo, journal, tip);
  const spared = new Map([...keptByMission, ...droppedByResolution(journal)]);
  const deleted = await deleteRemoteBranches(context, {
    target: { name: journal.target, ref: branchRef(journal.target), tip, config },
    lanes: claimedLanes(journal).filter(({ name }) => !spared.has(name)),
    worktrees,
    isPushed: journal.request.push === true,
  });
  return { ...journal, deletedRemote: [...journal.deletedRemote ?? [], ...deleted] };
}

/**
 * Pushes a landing that reached the local target first: one that an earlier release left open, or one that was
 * resumed with --push.
 */
async function push(context: Context, before: Journal, config: Config): Promise<Journal> {
  // A --push that came with this command must still hold after a failed check.
  saveJournalFile(context.repo, before);
  const refs = await readRefs(context.repo);
  const tip = await verifiedTip(context, before, refs);
  const target = { name: before.target, ref: branchRef(before.target), tip, config };
  // Later commits, such as those of a pull, bring their own config.
  const gate = tip === before.candidate ? target : await resolveTarget(context.repo, refs, before.target);
  const { id, request } = before;
  // A waiver does not cover those commits.
  const options = tip === before.candidate ? request : { alsoCheck: request.check || request.alsoCheck };
  const checks = new Checks(context.repo, id, gate, { ...options, beganAt: Date.now() });
  await checkBeforePush(context, checks, tip, (outcome) => [
    `${target.name} holds the landing, but the check ${outcome} on its tip, ${
      short(tip)
    }. Nothing was pushed.`,
    remedy(`Mend ${target.name} with another commit.`),
    resumeRemedy(id, "check again, then push"),
    holdfast(["undo", id], "take the landing back here"),
  ]).catch((error: unknown) => {
    throw explained(error).withDetails({ after: before.candidate });
  });
  const prePush = request.noVerify
    ? "skip"
    : await prePushHook(context, target.ref, () => checks.checkoutOf(context, tip));
  const journal = toPushing(before);
  saveJournalFile(context.repo, journal);
  const failure = await pushTarget(context, target, must(journal.candidate), prePush);
  if (!failure) return journal;
  if (failure.kind !== "unknown" && !before.mayBePushed) {
    saveJournalFile(context.repo, { ...journal, mayBePushed: false });
  }
  throw refusal(
    "push-failed",
    `${target.name} has landed here, but its push failed. ${failure.cause}`,
    ...failure.remedies,
    resumeRemedy(journal.id, "push again, then remove the lanes"),
    holdfast(["undo", journal.id], "take the landing back here"),
  );
}
