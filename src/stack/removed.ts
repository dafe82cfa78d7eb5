// What is still known of the lanes that a landing, a clean or a drop has removed.
import { parseReflog, type ReflogEntry, type Refs } from "../git/refs.ts";
import { savedBackups } from "../lane/branch_trash.ts";
import { claimedLanes, isFinished } from "../records/journal.ts";
import { listLandings } from "../records/journal_store.ts";
import type { Context } from "../repo/context.ts";

export interface RemovedLane {
  name: string;
  tip: string;
  /** Empty where the trash has no copy. */
  log: ReflogEntry[];
  /** The drop that removed it. Absent where it was removed as landed. */
  droppedBy?: string;
}

/** The latest removal first. */
export async function removedLanes(context: Context, refs: Refs): Promise<RemovedLane[]> {
  const journals = (await listLandings(context, refs, "all")).filter(isFinished);
  return journals.flatMap((journal) => {
    const { id, ending } = journal;
    const logs = new Map(savedBackups(context.repo, id).map(({ name, reflog }) => [name, reflog]));
    return claimedLanes(journal).filter(({ kept, hasBranch }) => hasBranch && !kept).map(({ name, tip }) => (
      { name, tip, log: parseReflog(logs.get(name) ?? ""), droppedBy: ending === "dropped" ? id : undefined }
    ));
  });
}
