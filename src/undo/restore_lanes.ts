// The last step of an undo: brings the lanes back, and closes the journal.
import { type LaneRow, rowOf } from "../audit/lanes.ts";
import type { Refs } from "../git/refs.ts";
import { readSurvey } from "../git/survey.ts";
import { restoreLanes } from "../lane/restore.ts";
import { claimedLanes, type Journal, movesOf } from "../records/journal.ts";
import { closeLanding, listLandings, saveAndPinJournal } from "../records/journal_store.ts";
import { toPartlyUndone, withClaimedLanes } from "../records/transitions.ts";
import type { Context } from "../repo/context.ts";
import { trashConflictWorktrees } from "../scratch/conflict_worktree.ts";
import { holdfast, must } from "../system/errors.ts";
import { lanesToUndo } from "./lanes.ts";

/** A landing that was dropped or taken back. */
export interface UndoResult {
  /** The landing's id. */
  id: string;
  /** Only where an update was taken back. That moves its lanes, and never the target. */
  kind?: "update";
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
  /** Whether the revert was pushed. */
  pushed: boolean;
  /** Where a conflict's worktree now lies, with any resolution in it. */
  trash: string | null;
  /** Whatever was warned of on the way. */
  warnings: string[];
}

export async function restoreAndClose(context: Context, journal: Journal): Promise<UndoResult> {
  const { repo } = context;
  const { id, target, undoLanes } = journal;
  const { from, to, mode, pushes = false } = must(journal.undo);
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
    pushed: pushes,
    trash,
    warnings: context.warnings,
  };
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
        ) => [
          name,
          `landing ${other.id} removed it later; ${
            context.spell(holdfast(["undo", other.id]))
          } brings it back`,
        ])
    ),
  );
}
