// What `start` remembers of a lane.
import { join } from "../deps.ts";
import { isOid } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import { listFolder, removeFile } from "../system/files.ts";
import { readState, type StateFormat, writeState } from "../system/state_file.ts";
import { fileKey } from "../system/text.ts";

export interface LaneRecord {
  format: number;
  name: string;
  /** Where the branch started. */
  base: string;
  /** False if the branch came from the remote or was recovered, so that `base` may be one of its own commits. */
  isFresh: boolean;
  path: string;
  /** Its worktree is made, and `copy` and `setup` are done. */
  isReady: boolean;
  /** It was started with `--no-setup`, and `setup` has not run since. */
  hasSkippedSetup?: boolean;
}

export const LANE_RECORD: StateFormat<LaneRecord> = {
  version: 1,
  isWhole: (value): value is Record<string, unknown> & LaneRecord =>
    typeof value.name === "string" && isOid(value.base) && typeof value.path === "string",
};

const recordsFolder = (repo: Repository): string => join(repo.stateDir, "lanes");
const recordPath = (repo: Repository, name: string): string =>
  join(recordsFolder(repo), `${fileKey(name)}.json`);

/** By lane name. A record only adds to what the reflog says, so an unreadable one is passed over. */
export function laneRecords(repo: Repository): Map<string, LaneRecord> {
  const files = listFolder(recordsFolder(repo)).filter((file) => file.endsWith(".json"));
  const reads = files.map((file) => readState(join(recordsFolder(repo), file), LANE_RECORD));
  return new Map(reads.flatMap((read) => read.kind === "read" ? [[read.state.name, read.state]] : []));
}

export function saveLaneRecord(repo: Repository, record: LaneRecord): void {
  writeState(recordPath(repo, record.name), record);
}

export function dropLaneRecord(repo: Repository, name: string): void {
  removeFile(recordPath(repo, name));
}
