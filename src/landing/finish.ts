// The finish phase, after the target has moved: verify the real ref, remove the lanes, close the journal.
// Each step can be taken again after a kill.
import { remember } from "../conflicts/memory.ts";
import { isAncestor } from "../git/commits.ts";
import { branchRef, readRefs, type Refs } from "../git/refs.ts";
import { readSurvey } from "../git/survey.ts";
import { deleteRemoteBranches } from "../lane/remote_branches.ts";
import { tearDown, type Waivers } from "../lane/teardown.ts";
import { resumeRemedy } from "../records/commands.ts";
import { claimedLanes, type Journal, resolvedConflicts, targetTipOf } from "../records/journal.ts";
import { closeLanding, saveJournalFile } from "../records/journal_store.ts";
import { withTeardownLock } from "../records/locks.ts";
import { toTeardown, withClaimedLanes } from "../records/transitions.ts";
import type { Config } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import { REMOTES } from "../repo/newest_target.ts";
import { contentGone, lostSince, rememberAcceptedLosses } from "../routes/later_loss.ts";
import { trashConflictWorktrees } from "../scratch/conflict_worktree.ts";
import { inBackground } from "../system/async.ts";
import { holdfast, type HoldfastError, must, refusal } from "../system/errors.ts";
import { listed, short } from "../system/text.ts";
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
      } has been reset or rewritten since this clean found its lanes there.`,
      holdfast(["abort", id], "give the clean up, and get back any lane that it has removed"),
    )
    : refusal(
      "target-moved",
      `${target} has been reset or rewritten, and no longer has this landing. No lane was removed.`,
      resumeRemedy(id, "land again on the new tip"),
    );
}

type FinishInput = Pick<Landing, "context" | "source"> & { waivers?: Waivers };

export function finish(landing: FinishInput, moved: Moved): Promise<Landed> {
  const work = (): Promise<Landed> => verifyAndTearDown(landing, moved);
  // A batch's members finish without the target's lock.
  return moved.journal.batch ? withTeardownLock(landing.context, moved.journal, work) : work();
}

async function verifyAndTearDown(
  { context, source, waivers }: FinishInput,
  { config, worktreeStates, ...state }: Moved,
): Promise<Landed> {
  const { repo } = context;
  const landed = withClaimedLanes(
    state.journal,
    () => ({ state: "landed", reason: "the landing has not finished" }),
  );
  const carried = await source?.beforeTeardown(landed) ??
    { journal: landed, kept: new Map<string, string>() };
  const pushed = toTeardown(
    landed.request.push && landed.push !== "done"
      ? await pushLate(context, carried.journal, config)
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

async function pushLate(context: Context, journal: Journal, config: Config): Promise<Journal> {
  // A --push that came with this command must still hold after a failed check.
  saveJournalFile(context.repo, journal);
  const tip = await verifiedTip(context, journal, await readRefs(context.repo));
  return await (await import("../routes/late_push.ts")).pushLanded(context, journal, tip, config);
}

/** The lanes that the landing itself keeps, each with the reason. */
function lanesToKeep(journal: Journal): [lane: string, reason: string][] {
  if (journal.request.keep) {
    return claimedLanes(journal).map((
      { name },
    ) => [name, "this landing keeps its lanes; holdfast clean removes them"]);
  }
  return [...unnamedParents(journal), ...droppedByResolution(journal)];
}

function unnamedParents(journal: Journal): [lane: string, reason: string][] {
  return claimedLanes(journal).flatMap(({ name, tip, parentOf }) =>
    parentOf ? [[name, `it landed up to ${short(tip)}, as the parent of ${listed(parentOf, 3)}`]] : []
  );
}

function droppedByResolution(journal: Journal): [lane: string, reason: string][] {
  return resolvedConflicts(journal).filter(({ dropped }) => dropped.length > 0)
    .map(({ lane, dropped }) => [lane, `the resolution took none of its changes to ${listed(dropped)}`]);
}

/** For `--delete-remote`. A parent that was not named, and a lane that a mission or a resolution keeps, stay on the remote too. */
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
  const spared = new Map([...keptByMission, ...unnamedParents(journal), ...droppedByResolution(journal)]);
  const deleted = await deleteRemoteBranches(context, {
    target: { name: journal.target, ref: branchRef(journal.target), tip, config },
    lanes: claimedLanes(journal).filter(({ name }) => !spared.has(name)),
    worktrees,
    isPushed: journal.request.push === true,
  });
  return { ...journal, deletedRemote: [...journal.deletedRemote ?? [], ...deleted] };
}
