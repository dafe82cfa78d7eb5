// What `start` remembers of a lane.
import { isOid } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import { stateFormat, type StateOf } from "../store/format.ts";
import { fields, isBoolean, isText, optional } from "../store/shape.ts";

export const LANE_RECORD = stateFormat({
  place: "lanes/HASH.json",
  version: 1,
  shape: fields({
    name: isText,
    /** Where the branch started. */
    base: isOid,
    /** False if the branch came from the remote or was recovered, so that `base` may be one of its own commits. */
    isFresh: isBoolean,
    path: isText,
    /** Its worktree is made, and `copy` and `setup` are done. */
    isReady: isBoolean,
    /** It was started with `--no-setup`, and `setup` has not run since. */
    hasSkippedSetup: optional(isBoolean),
    /** The lane that `--base` named, and where that stood when the lane last followed it. */
    parent: optional(fields({ name: isText, at: isOid })),
  }),
  holds: "Where `start` began a lane, and where it put its worktree.",
  until: "The lane is removed",
});

export type LaneRecord = StateOf<typeof LANE_RECORD>;

/** By lane name. A record only adds to what the reflog says, so an unreadable one is passed over. */
export function laneRecords(repo: Repository): Map<string, LaneRecord> {
  return new Map(LANE_RECORD.readAll(repo).map((record) => [record.name, record]));
}

export function saveLaneRecord(repo: Repository, record: LaneRecord): void {
  LANE_RECORD.file(repo, record.name).write(record);
}

export function laneRecordOf(repo: Repository, lane: string): LaneRecord | undefined {
  return LANE_RECORD.file(repo, lane).read();
}
