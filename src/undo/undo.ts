// `abort` and `undo`: dropping a landing that has not moved the target, and taking back one that has.
import { type LaneRow, rowOf } from "../audit/lanes.ts";
import { pendingMove } from "../checkout/move_record.ts";
import { proveMoveBack } from "../claim/branch_proof.ts";
import type { Proof, Published } from "../claim/proof.ts";
import { confirmPlan } from "../confirm.ts";
import { isAncestor } from "../git/commits.ts";
import { branchRef, readRef, readRefs, type Refs } from "../git/refs.ts";
import { readSurvey } from "../git/survey.ts";
import { listWorktrees } from "../git/worktrees.ts";
import { type ClaimSource, type Extensions, openSource } from "../landing/claim_source.ts";
import { refuseTakenPlaces, restoreLanes } from "../lane/restore.ts";
import { checkoutsOf } from "../preflight.ts";
import { commitMessageHook } from "../publish/hooks.ts";
import {
  finishInterruptedMove,
  inspectCheckouts,
  publish,
  refuseObstacles,
  withMoveLock,
} from "../publish/publish.ts";
import { cancel } from "../queue/cancel.ts";
import { claimedLanes, isFinished, type Journal, movesOf } from "../records/journal.ts";
import { closeLanding, findJournal, listLandings, saveAndPinJournal } from "../records/journal_store.ts";
import { withLandingLock, withTargetLock, withTeardownLock } from "../records/locks.ts";
import type { QueueEntry } from "../records/queue_entry.ts";
import { withLandingFacts } from "../records/result.ts";
import { toPartlyUndone, toUndoing, withClaimedLanes } from "../records/transitions.ts";
import { whichLanding, whichQueued } from "../records/which_landing.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { resolveTarget } from "../repo/target.ts";
import { withdraw } from "../routes/pull_request/pull_request.ts";
import { cannotUndo } from "../routes/pull_request/stops.ts";
import { hasPushArrived, settlePush } from "../routes/settle_push.ts";
import { trashConflictWorktrees } from "../scratch/conflict_worktree.ts";
import { holdfast, must, refusal } from "../system/errors.ts";
import { count, listed, short } from "../system/text.ts";
import { runDueSetups } from "../work/lane_setup.ts";
import { findUnchecked, refuseFailingUndo, type UncheckedUndo } from "./check.ts";
import { lanesToUndo, movesToUndo, narrowed, refuseOtherUndo } from "./lanes.ts";
import { canMoveBack } from "./move_back.ts";
import { buildRevert, hasCopyOf } from "./revert.ts";

/** Which landing to take back. */
export interface UndoOptions extends CommonOptions {
  /** Default: the landing of the lane where the caller stands, else the target's latest. */
  id?: string;
  /** For `undo`: takes only these lanes back, and leaves the landing's others. */
  lanes?: string[];
  /** False: does not check the result, also where the target has never had that tree. */
  check?: false;
  /** Skips the `commit-msg` hook of a revert. */
  noVerify?: boolean;
}

type TakeBackOptions = Pick<UndoOptions, "check" | "noVerify"> & { keepEdits?: boolean };

/** A landing that was dropped or taken back. */
export interface UndoResult {
  /** The landing's id. */
  id: string;
  /** Its target. */
  target: string;
  /** `aborted`: it had not moved the target. `undone`: it had. */
  outcome: "aborted" | "undone";
  /** What was done to the target. */
  mode: "moved-back" | "reverted" | "nothing";
  /** The target's tip before this command. */
  before: string | null;
  /** The target's tip now. */
  after: string | null;
  /** Its lanes. Where some stay landed, only those that were taken back. */
  lanes: LaneRow[];
  /** The names of the lanes that stay landed. */
  remaining: string[];
  /** Where a conflict's worktree now lies, with any resolution in it. */
  trash: string | null;
  /** Whatever was warned of on the way. */
  warnings: string[];
}

export async function undo(
  options: UndoOptions,
  extensions: Extensions,
  verb: "undo" | "abort" = "undo",
): Promise<UndoResult> {
  const context = await Context.open(options);
  const queued = verb === "abort"
    ? await whichQueued(context, await readRefs(context.repo), options.id)
    : null;
  if (queued && await cancel(context, queued)) return await cancelled(context, queued);
  const journal = await whichLanding(context, await readRefs(context.repo), verb, queued?.id ?? options.id);
  const isAimed = verb === "undo" && (options.id !== undefined || options.lanes?.length);
  return await takeBack(
    context,
    isAimed ? await narrowed(context, journal, options.lanes) : journal,
    extensions,
    options,
  );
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
  return { ...facts, outcome: "aborted", mode: "nothing", before: tip, after: tip, remaining: [] };
}

export async function takeBack(
  context: Context,
  seen: Journal,
  extensions: Extensions,
  options: TakeBackOptions = {},
): Promise<UndoResult> {
  const { id, target } = seen;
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
      return await hasBegunToChange(context, journal) ? null : await abandon(context, journal);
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
    await confirmPlan(context, await summary(context, journal));
    const result = await withLocks(context, journal, async () => {
      await reload();
      // What the remote has can only be reverted, and for that the local target must have it too.
      if (journal.ending === null) journal = await settlePush(context, journal, options.keepEdits);
      await restoreTarget(context, journal, source, options);
      // The saved journal now says how the target was restored.
      await reload();
      await source?.afterUndo(journal);
      return await restoreAndClose(context, journal);
    });
    const restored = await resolveTarget(context.repo, await readRefs(context.repo), target).catch(() =>
      null
    );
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

/**
 * The landing's moves that the target has at `tip`. After an amend or a rebase of the target, it has their content
 * but not their commits.
 */
async function movesOnTarget({ repo }: Context, journal: Journal, tip: string | null): Promise<Published[]> {
  if (tip === null) return [];
  const { ending, phase, undo } = journal;
  // Before these phases the landing may never have moved the target, and the same content would be someone else's.
  const hasMoved = ending === "landed" || phase === "pushing" || phase === "teardown" ||
    undo?.mode === "reverted";
  const moves = await movesToUndo(repo, journal);
  const present = await Promise.all(
    moves.map(async (move) =>
      await isAncestor(repo, move.after, tip).catch(() => false) ||
      (hasMoved && await hasCopyOf(repo, journal, move, tip))
    ),
  );
  return moves.filter((_, at) => present[at]);
}

async function hasBegunToChange(context: Context, journal: Journal): Promise<boolean> {
  if (journal.phase === "teardown" || journal.phase === "undoing") return true;
  // Only the forge puts the candidate of a pull request on the target.
  if (journal.request.pr) return false;
  if (await hasPushArrived(context, journal)) return true;
  return (await movesOnTarget(context, journal, await readRef(context.repo, branchRef(journal.target))))
    .length > 0;
}

async function abandon(context: Context, journal: Journal): Promise<UndoResult> {
  const { repo } = context;
  const { id, target } = journal;
  const ref = branchRef(target);
  // A landing that was killed just before its publish may still hold index locks. Free only this landing's.
  if (pendingMove(repo, ref, checkoutsOf(await listWorktrees(repo), ref))?.id === id) {
    await finishInterruptedMove(context, ref, id);
  }
  if (journal.review) await withdraw(context, journal);
  const trash = trashConflictWorktrees(repo, id);
  await closeLanding(repo, journal, "aborted");
  const lanes = journal.lanes.map(rowOf);
  return abortedResult({ id, target, lanes, trash, warnings: context.warnings }, await readRef(repo, ref));
}

async function summary(context: Context, journal: Journal): Promise<string[]> {
  const { id, target } = journal;
  const tip = await readRef(context.repo, branchRef(target));
  const moves = await movesOnTarget(context, journal, tip);
  const how = !moves[0] && journal.push && journal.ending === null && movesOf(journal).length > 0
    ? `Bring ${target} up to the remote's, which has this landing, and revert its changes with a new commit.`
    : !moves[0]
    ? `${target} stays where it is.`
    : await canMoveBack(context.repo, journal, moves, tip)
    ? `Move ${target} back from ${short(must(tip))} to ${short(moves[0].before)}.`
    : `Revert its changes with a new commit, as ${target} has moved on, or the landing was pushed or is in another branch.`;
  const lanes = lanesToUndo(journal).filter(({ hasBranch }) => hasBranch);
  return [
    `Undo ${journal.undoLanes ? `${listed(journal.undoLanes)} of ` : ""}landing ${id} on ${target}:`,
    `  ${how}`,
    `  Restore the branches and worktrees of ${count(lanes.length, "lane")}.`,
  ];
}

/** The check runs outside the move lock. If the target has moved meanwhile, as by a ledger write, all is done anew. */
async function restoreTarget(
  context: Context,
  journal: Journal,
  source: ClaimSource | undefined,
  options: TakeBackOptions,
): Promise<void> {
  const checked = new Set<string>();
  for (;;) {
    const unchecked = await withMoveLock(
      context,
      branchRef(journal.target),
      journal.id,
      () => moveIfChecked(context, journal, source, options, checked),
    );
    if (!unchecked) return;
    await refuseFailingUndo(context, journal, unchecked);
    checked.add(unchecked.tree);
  }
}

/** Returns the result without moving the target, if that result has to pass the check first. */
async function moveIfChecked(
  context: Context,
  journal: Journal,
  source: ClaimSource | undefined,
  { keepEdits, check, noVerify }: TakeBackOptions,
  checkedTrees: ReadonlySet<string>,
): Promise<UncheckedUndo | void> {
  const { repo } = context;
  const { id, undo: begun } = journal;
  const ref = branchRef(journal.target);
  const tip = await readRef(repo, ref);
  const moves = await movesOnTarget(context, journal, tip);
  if (
    begun && tip !== null &&
    (moves.length === 0 || (begun.mode === "reverted" && await isAncestor(repo, begun.to, tip)))
  ) {
    const fallback = { id, isLanding: true, from: begun.from, to: begun.to };
    return await finishInterruptedMove(context, ref, id, { keepEdits, fallback });
  }

  const isBack = await canMoveBack(repo, journal, moves, tip);
  const proof: Proof | null = tip === null || !moves[0]
    ? null
    : isBack
    ? proveMoveBack(ref, tip, moves[0].before, moves)
    : await buildRevert(
      context,
      journal,
      moves,
      tip,
      source,
      noVerify ? undefined : await commitMessageHook(context, ref),
    );
  const worktrees = await listWorktrees(repo);
  const inspected = proof ? await inspectCheckouts(repo, ref, must(tip), worktrees) : [];
  if (proof) await refuseObstacles(repo, inspected, proof.to);
  else if (pendingMove(repo, ref, checkoutsOf(worktrees, ref))?.id === id) {
    await finishInterruptedMove(context, ref, id, { keepEdits: true });
  }

  const unchecked = proof && check !== false ? await findUnchecked(repo, journal, proof) : null;
  if (unchecked && !checkedTrees.has(unchecked.tree)) return unchecked;
  context.safePoint();
  const from = tip ?? journal.before;
  const mode = !proof ? "nothing" : isBack ? "moved-back" : "reverted";
  await saveAndPinJournal(repo, toUndoing(journal, { from, to: proof?.to ?? from, mode }));
  if (proof) {
    await publish(context, proof, { id, isLanding: true, reason: `undo ${id}`, inspected, overLag: true });
  }
}

/** The kept lanes that went on and were then removed. At their old tip, they would block the undo of that removal. */
async function removedByLaterLandings(
  context: Context,
  journal: Journal,
  refs: Refs,
): Promise<Map<string, string>> {
  const gone = lanesToUndo(journal).filter(({ name, kept }) => kept && refs.lane(name) === undefined);
  const oldTips = new Map(gone.map(({ name, tip }) => [name, tip]));
  const later = (gone.length > 0 ? await listLandings(context, refs, "all") : [])
    .filter(({ startedAt, ending }) => startedAt > journal.startedAt && ending !== "undone");
  return new Map(
    later.flatMap((other) =>
      claimedLanes(other).filter(({ name, tip, kept }) => !kept && (oldTips.get(name) ?? tip) !== tip)
        .map((
          { name },
        ) => [name, `landing ${other.id} removed it later; holdfast undo ${other.id} brings it back`])
    ),
  );
}

async function restoreAndClose(context: Context, journal: Journal): Promise<UndoResult> {
  const { repo } = context;
  const { id, target, undoLanes } = journal;
  const { from, to, mode } = must(journal.undo);
  const lanes = lanesToUndo(journal);
  const { refs } = await readSurvey(repo);
  const removedLater = await removedByLaterLandings(context, journal, refs);
  // A lane that was kept may have moved on since. If the user deleted it, only the pin holds its commits now.
  const removed = lanes.filter(({ name, hasBranch, kept, tip }) =>
    hasBranch && !removedLater.has(name) && (!kept || (refs.lane(name) ?? tip) === tip)
  );
  const problems = new Map([...removedLater, ...await restoreLanes(context, id, removed)]);
  const restored = withClaimedLanes(journal, (lane) => {
    if (!lanes.includes(lane)) return null;
    const problem = problems.get(lane.name);
    if (problem) context.warn(`${lane.name}: ${problem}`);
    const state = lane.proven
      ? "landed"
      : mode === "moved-back"
      ? "ready"
      : movesOf(journal).length > 0
      ? "reverted"
      : lane.state;
    return {
      state,
      kept: true,
      reason: problem ?? "",
      ...undoLanes && { isLeftOut: true, isTakenBack: true },
    };
  });
  const trash = trashConflictWorktrees(repo, id);
  if (undoLanes) {
    // The pin must know too which lanes have left the landing.
    await saveAndPinJournal(repo, restored);
    await closeLanding(repo, toPartlyUndone(restored), journal.kind === "drop" ? "dropped" : "landed");
  } else await closeLanding(repo, restored, "undone");
  if (mode === "reverted" && journal.push === "done") {
    context.note(`The remote has the landing until you push ${target}, which now has the revert.`);
  }
  const rows = restored.lanes.filter(({ name }) => undoLanes?.includes(name) ?? true).map(rowOf);
  return {
    id,
    target,
    outcome: "undone",
    mode,
    before: from,
    after: to,
    lanes: rows,
    remaining: undoLanes ? claimedLanes(restored).map(({ name }) => name) : [],
    trash,
    warnings: context.warnings,
  };
}
