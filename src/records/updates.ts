// The record that an `update` keeps, from which `undo` takes it back. Each move is written before it is made.
import { type LaneRecord, laneRecordOf } from "../audit/lane_record.ts";
import { isOid } from "../git/objects.ts";
import { HEADS, readRefs, type Refs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { isOld, stateFormat } from "../store/format.ts";
import { fields, isText, listOf, someFields } from "../store/shape.ts";
import { randomId } from "../system/text.ts";

export interface UpdatedTip {
  name: string;
  before: string;
  /** Where each of the update's moves led. The last may not have happened. */
  tips: string[];
  /** What the lane's record said before. */
  origin?: Pick<LaneRecord, "base" | "parent">;
  /** With `--adopt`: the commits that the lane had adopted before. */
  adopted?: string[];
  isUndone?: boolean;
}

export interface UpdateRecord {
  id: string;
  target: string;
  /** The lane that was named. Absent for `--all`. */
  lane?: string;
  /** When it last moved a lane, in ISO 8601. */
  movedAt: string;
  /** The command came to its end. Until then, the same command goes on under this id. */
  isFinished?: boolean;
  lanes: UpdatedTip[];
}

export const UPDATE_RECORD = stateFormat({
  place: "updates/ID.json",
  version: 1,
  shape: someFields<UpdateRecord>({
    id: isText,
    movedAt: isText,
    lanes: listOf(fields({ name: isText, before: isOid, tips: listOf(isOid) })),
  }),
  holds: "Where an `update` found each lane, and where it left it.",
  until: "`gc`",
  isExpired: isOld,
});

/** Newest first. */
export function listUpdates(repo: Repository): UpdateRecord[] {
  return UPDATE_RECORD.readAll(repo).sort((a, b) => b.movedAt.localeCompare(a.movedAt));
}

export function saveUpdate(repo: Repository, record: UpdateRecord): void {
  UPDATE_RECORD.file(repo, record.id).write(record);
}

/** Whether a lane at `tip` is where the update found it or left it. */
export function isUnmovedSince({ before, tips }: UpdatedTip, tip: string | undefined): boolean {
  return tip === before || tips.some((one) => one === tip);
}

export class UpdateLog {
  private hasNoted = false;

  private constructor(private readonly repo: Repository, private record: UpdateRecord) {}

  /** Goes on with the record of the same command, if that was killed or stopped at a conflict. */
  static open(repo: Repository, refs: Refs, target: string, lane?: string): UpdateLog {
    const unfinished = listUpdates(repo).find((old) =>
      !old.isFinished && old.lane === lane && old.target === target &&
      old.lanes.every((one) => isUnmovedSince(one, refs.branch(one.name)))
    );
    return new UpdateLog(repo, unfinished ?? { id: randomId(), target, lane, movedAt: "", lanes: [] });
  }

  /** Where the update found the lane, if it has begun to move it. */
  before(lane: string): string | undefined {
    return this.record.lanes.find(({ name }) => name === lane)?.before;
  }

  /** Call it just before the lane moves, or adopts commits. */
  note(name: string, from: string, to: string, adopted?: string[]): void {
    this.hasNoted = true;
    const { lanes } = this.record;
    const record = laneRecordOf(this.repo, name);
    const origin = record && { base: record.base, parent: record.parent };
    const old = lanes.find((one) => one.name === name) ?? { name, before: from, tips: [], origin };
    const lane = { adopted, ...old, tips: [...old.tips, to] };
    const movedAt = new Date().toISOString();
    this.record = { ...this.record, movedAt, lanes: [...lanes.filter((one) => one.name !== name), lane] };
    saveUpdate(this.repo, this.record);
  }

  /**
   * Forgets the moves that did not happen, and returns the id that `undo` takes. Null where nothing has changed.
   * `hasAdopted` says that an adoption stands.
   */
  async settle(
    { isFinished, hasAdopted }: { isFinished: boolean; hasAdopted?: boolean },
  ): Promise<string | null> {
    const { id, lanes: noted } = this.record;
    if (noted.length === 0) return null;
    const refs = await readRefs(this.repo, [HEADS]);
    const lanes = noted.filter(({ name, before }) => hasAdopted || refs.branch(name) !== before);
    // A command that is refused before it moves anything leaves an earlier command's record as it is.
    if (!isFinished && !this.hasNoted) return lanes.length > 0 ? id : null;
    this.record = { ...this.record, isFinished, lanes };
    if (lanes.length > 0) saveUpdate(this.repo, this.record);
    else UPDATE_RECORD.file(this.repo, id).remove();
    return lanes.length > 0 ? id : null;
  }
}
