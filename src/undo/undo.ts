// `abort` and `undo`: dropping a landing that has not moved the target, and taking back one that has.
import { type LaneRow, rowOf } from "../audit/lanes.ts";
import { pendingMove } from "../checkout/move_record.ts";
import { confirmPlan } from "../confirm.ts";
import { branchRef, readRef, readRefs } from "../git/refs.ts";
import { listWorktrees } from "../git/worktrees.ts";
import { type Extensions, openSource } from "../landing/claim_source.ts";
import { refuseTakenPlaces } from "../lane/restore.ts";
import { checkoutsOf } from "../preflight.ts";
import { finishInterruptedMove } from "../publish/publish.ts";
import { cancel } from "../queue/cancel.ts";
import { isFinished, type Journal, movesOf } from "../records/journal.ts";
import { closeLanding, findJournal } from "../records/journal_store.ts";
import { withLandingLock, withTargetLock, withTeardownLock } from "../records/locks.ts";
import { landingMeant } from "../records/meant.ts";
import type { QueueEntry } from "../records/queue_entry.ts";
import { withLandingFacts } from "../records/result.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { routeOf } from "../routes/choose.ts";
import { cannotUndo } from "../routes/pull_request/stops.ts";
import { trashConflictWorktrees } from "../scratch/conflict_worktree.ts";
import { again, explained, hasCode, holdfast, must, refusal } from "../system/errors.ts";
import { count, listed, short } from "../system/text.ts";
import { runDueSetups } from "../work/lane_setup.ts";
import { lanesToUndo, narrowed, refuseOtherUndo } from "./lanes.ts";
import { canMoveBack } from "./move_back.ts";
import { restoreAndClose, type UndoResult } from "./restore_lanes.ts";
import {
  movesOnTarget,
  remoteShare,
  type RestoreOptions,
  restoreTarget,
  targetOf,
} from "./restore_target.ts";
import { undoUpdate, updateMeant } from "./update.ts";

/** Which landing to take back. */
export interface UndoOptions extends CommonOptions, RestoreOptions {
  /**
   * The id of a landing or an update, or a lane's name for its part of its latest landing. Default: the latest update
   * or landing of the lane in which the caller stands, else the target's latest landing.
   */
  id?: string;
  /** For `undo`: takes only these lanes back, and leaves the landing's others. */
  lanes?: string[];
}

export async function undo(
  options: UndoOptions,
  extensions: Extensions,
  verb: "undo" | "abort" = "undo",
): Promise<UndoResult> {
  const context = await Context.open(options);
  const update = verb === "undo" ? await updateMeant(context, options.id, options.lanes) : null;
  if (update) {
    const { record, names } = update;
    return await undoUpdate(context, record, names).catch(pinnedTo(options, record.id, names));
  }
  const { id, entry, record, named } = await landingMeant(context, verb, options.id);
  if (verb === "abort" && entry && await cancel(context, entry)) return await cancelled(context, entry);
  // A landing that was being published when `abort` came may have ended since.
  const journal = must((entry ? await landingMeant(context, verb, id) : { record }).record?.journal);
  const lanes = options.lanes?.length || named === undefined ? options.lanes : [named];
  const isAimed = verb === "undo" && (options.id !== undefined || lanes?.length);
  return await takeBack(
    context,
    isAimed ? await narrowed(context, journal, lanes) : journal,
    extensions,
    options,
  ).catch(pinnedTo(options, id, verb === "undo" ? lanes : undefined));
}

/** By the time that the caller confirms, a bare `undo` may mean another landing. So the remedy names this one. */
function pinnedTo(options: UndoOptions, id: string, lanes: string[] = []): (error: unknown) => never {
  return (error) => {
    if (options.id !== undefined || !hasCode(error, "needs-confirmation")) throw error;
    const flags = options.lanes?.length ? [] : lanes.flatMap((lane) => ["--lane", lane]);
    throw explained(error).with({ remedies: [again([id, ...flags, "--yes"])] });
  };
}

async function cancelled(
  { repo, warnings }: Context,
  { id, target, lanes: names }: QueueEntry,
): Promise<UndoResult> {
  const refs = await readRefs(repo);
  const lanes = names.map((name): LaneRow => ({
    name,
    tip: refs.branch(name) ?? "",
    state: "ready",
    kept: true,
    reason: "",
  }));
  return abortedResult({ id, target, lanes, trash: null, warnings }, refs.branch(target) ?? null);
}

function abortedResult(
  facts: Pick<UndoResult, "id" | "target" | "lanes" | "trash" | "warnings">,
  tip: string | null,
): UndoResult {
  return {
    ...facts,
    outcome: "aborted",
    mode: "nothing",
    before: tip,
    after: tip,
    remaining: [],
    pushed: false,
  };
}

export async function takeBack(
  context: Context,
  seen: Journal,
  extensions: Extensions,
  options: RestoreOptions & { keepEdits?: boolean } = {},
): Promise<UndoResult> {
  const { id } = seen;
  let journal = seen;
  const reload = async (): Promise<void> => {
    journal = await findJournal(context, id) ?? { ...journal, ending: "aborted" };
    if (isFinished(journal) && isFinished(seen)) journal = { ...journal, undoLanes: seen.undoLanes };
    else if (journal.ending === null) refuseOtherUndo(journal, seen.undoLanes);
    else {
      throw refusal(
        "landing-closed",
        `Landing ${id} has ended meanwhile: ${journal.ending}.`,
        holdfast(["log"]),
      );
    }
  };
  try {
    const aborted = seen.ending !== null ? null : await withLandingLock(context, id, async () => {
      await reload();
      return await withdraw(context, journal) ? await abandon(context, journal) : null;
    });
    if (aborted) return aborted;
    if (journal.review) throw cannotUndo(journal);
    // The lanes are all that a drop can give back, and it can be undone only once.
    if (journal.ending === "dropped") {
      await refuseTakenPlaces(context, id, lanesToUndo(journal).filter(({ kept }) => !kept));
    }

    const source = await openSource(
      context,
      extensions,
      await readRefs(context.repo),
      journal.request.mission,
    );
    await confirmPlan(context, await summary(context, journal, options));
    const result = await withLocks(context, journal, async () => {
      await reload();
      // What the remote has can only be reverted, and for that the local target must have it too.
      if (journal.ending === null) {
        journal = (await (await routeOf(journal)).recover(context, journal, options)).journal;
      }
      await restoreTarget(context, journal, source, options);
      // The saved journal now says how the target was restored.
      await reload();
      await source?.afterUndo(journal);
      return await restoreAndClose(context, journal);
    });
    const restored = await targetOf(context.repo, journal);
    if (restored) await runDueSetups(context, restored, lanesToUndo(journal).map(({ name }) => name));
    return result;
  } catch (error) {
    const saved = await findJournal(context, id).catch(() => undefined) ?? journal;
    throw withLandingFacts(context, saved, error, saved.ending === null);
  }
}

/** Like a drop itself, its undo moves no target, and so does not wait for the checks in the target's queue. */
function withLocks<T>(context: Context, journal: Journal, work: () => Promise<T>): Promise<T> {
  const { id, kind, target } = journal;
  return withLandingLock(
    context,
    id,
    () =>
      kind === "drop" ? withTeardownLock(context, journal, work) : withTargetLock(context, target, id, work),
  );
}

/** Takes back what an open landing has sent out. False where it has changed the target or a lane, and needs an undo. */
async function withdraw(context: Context, journal: Journal): Promise<boolean> {
  if (journal.phase === "teardown" || journal.phase === "undoing") return false;
  const route = await routeOf(journal);
  const tip = route.movesTarget ? await readRef(context.repo, branchRef(journal.target)) : null;
  return (await movesOnTarget(context, journal, tip)).length === 0 && await route.withdraw(context, journal);
}

async function abandon(context: Context, journal: Journal): Promise<UndoResult> {
  const { repo } = context;
  const { id, target } = journal;
  const ref = branchRef(target);
  // A landing that was killed just before its publish may still hold index locks. Free only this landing's.
  if (pendingMove(repo, ref, checkoutsOf(await listWorktrees(repo), ref))?.id === id) {
    await finishInterruptedMove(context, ref, id);
  }
  const trash = trashConflictWorktrees(repo, id);
  await closeLanding(repo, journal, "aborted");
  const lanes = journal.lanes.map(rowOf);
  return abortedResult({ id, target, lanes, trash, warnings: context.warnings }, await readRef(repo, ref));
}

async function summary(context: Context, journal: Journal, options: RestoreOptions): Promise<string[]> {
  const { id, target } = journal;
  const found = await targetOf(context.repo, journal);
  const tip = found?.tip ?? null;
  const pushes = found && (await remoteShare(context, journal, found, options)).pushes;
  const moves = await movesOnTarget(context, journal, tip);
  const how = !moves[0] && journal.push && journal.ending === null && movesOf(journal).length > 0
    ? `Bring ${target} up to the remote's, which has this landing, and revert its changes with a new commit.`
    : !moves[0]
    ? `${target} stays where it is.`
    : await canMoveBack(context.repo, journal, moves, tip)
    ? `Move ${target} back from ${short(must(tip))} to ${short(moves[0].before)}.`
    : `Revert its changes with a new commit, as ${target} has moved on, or the landing was pushed or is in another branch.`;
  const lanes = lanesToUndo(journal).filter(({ hasBranch }) => hasBranch);
  const unless = options.push ? "" : " unless the config there forbids that";
  return [
    `Undo ${journal.undoLanes ? `${listed(journal.undoLanes)} of ` : ""}${
      journal.kind === "land" ? "landing" : journal.kind
    } ${id} on ${target}:`,
    `  ${how}`,
    ...pushes
      ? [`  If the remote has the landing, build the revert on the remote's tip, and push it${unless}.`]
      : [],
    `  Restore the branches and worktrees of ${count(lanes.length, "lane")}.`,
  ];
}
