// Remembers the last check that each lane failed, for `status`. A refused landing leaves no journal to say so.
// The records lie beside the logs that they name, and `gc` deletes them with those.
import { basename, join } from "../deps.ts";
import type { Repository } from "../git/repository.ts";
import { exists, removeFile } from "../system/files.ts";
import { readState, type StateFormat, writeState } from "../system/state_file.ts";
import { fileKey } from "../system/text.ts";
import { type CheckRun, logsFolder } from "./check.ts";

/** A check that failed once a lane was merged in. */
export interface FailedCheck {
  /** How it failed, such as "exited with code 1". */
  outcome: string;
  /** The file with its output. */
  log: string;
}

interface FailureRecord {
  format: number;
  /** The lane's tip that failed. */
  tip: string;
  outcome: string;
  /** The log's name, without its folder, because the repository may move. */
  logName: string;
}

export const FAILURE_RECORD: StateFormat<FailureRecord> = {
  version: 1,
  isWhole: (value): value is Record<string, unknown> & FailureRecord =>
    [value.tip, value.outcome, value.logName].every((text) => typeof text === "string"),
};

const recordPath = (repo: Repository, target: string, lane: string): string =>
  join(logsFolder(repo), `failed-${fileKey(`${target} ${lane}`)}.json`);

type Lane = { name: string; tip: string };

export function recordFailedCheck(
  repo: Repository,
  target: string,
  { name, tip }: Lane,
  run: CheckRun,
): void {
  const record = { format: FAILURE_RECORD.version, tip, outcome: run.outcome, logName: basename(run.log) };
  writeState(recordPath(repo, target, name), record);
}

/** For lanes that have passed the check. */
export function forgetFailedChecks(repo: Repository, target: string, lanes: readonly Lane[]): void {
  for (const { name } of lanes) removeFile(recordPath(repo, target, name));
}

/** Null unless the lane failed at this very tip, and the log is still there. */
export function failedCheckOf(repo: Repository, target: string, { name, tip }: Lane): FailedCheck | null {
  const read = readState(recordPath(repo, target, name), FAILURE_RECORD);
  if (read.kind !== "read" || read.state.tip !== tip) return null;
  const log = join(logsFolder(repo), read.state.logName);
  return exists(log) ? { outcome: read.state.outcome, log } : null;
}
