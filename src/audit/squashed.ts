// Remembers a lane that a forge has squashed together with other changes to the same lines. No commit of the target
// shows its content alone, and none has a trailer for it, so only the landing that proved it can say that it arrived.
import { join } from "../deps.ts";
import { isOid } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import { listFolder, removeFile } from "../system/files.ts";
import { readState, type StateFormat, writeState } from "../system/state_file.ts";
import { fileKey } from "../system/text.ts";

export interface SquashedLane {
  format: number;
  lane: string;
  tip: string;
  /** The commit of the target on which the landing proved that tip. */
  by: string;
  landing: string;
}

export const SQUASHED_LANE: StateFormat<SquashedLane> = {
  version: 1,
  isWhole: (value): value is Record<string, unknown> & SquashedLane =>
    typeof value.lane === "string" && typeof value.landing === "string" && isOid(value.tip) &&
    isOid(value.by),
};

const folderOf = (repo: Repository): string => join(repo.stateDir, "squashed");
const pathOf = (repo: Repository, lane: string): string => join(folderOf(repo), `${fileKey(lane)}.json`);

export function rememberSquashed(repo: Repository, record: Omit<SquashedLane, "format">): void {
  writeState(pathOf(repo, record.lane), { format: SQUASHED_LANE.version, ...record });
}

/** An unreadable file proves nothing. */
export function squashedLanes(repo: Repository): SquashedLane[] {
  return listFolder(folderOf(repo)).filter((file) => file.endsWith(".json"))
    .flatMap((file) => readState(join(folderOf(repo), file), SQUASHED_LANE).state ?? []);
}

export function forgetSquashed(repo: Repository, isNeedless: (record: SquashedLane) => boolean): void {
  for (const { lane } of squashedLanes(repo).filter(isNeedless)) removeFile(pathOf(repo, lane));
}
