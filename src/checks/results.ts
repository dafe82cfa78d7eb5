// The one record of what checks have shown. A result is a file beside the logs, and `gc` deletes it with them.
import { join } from "../deps.ts";
import type { Repository } from "../git/repository.ts";
import type { Fingerprint } from "../repo/check_environment.ts";
import { logsFolder } from "../repo/logs.ts";
import { listFolder, lstat, removeFile } from "../system/files.ts";
import { isRecord, readState, type StateFormat, writeAtomically } from "../system/state_file.ts";
import { fileKey } from "../system/text.ts";

/** What the latest run of one check on one tree showed. Times are in milliseconds. */
export interface Result {
  format: number;
  passed: boolean;
  /** In words, such as "exited with 1". */
  outcome: string;
  /** The log's name, without its folder, because the repository may move. A pass deletes its log. */
  logName: string;
  /** The candidate's `oid` and `history`. */
  commit: string;
  history: string;
  /** The landings in the run, first the one that made it. */
  ids: string[];
  environment: Fingerprint;
  hadCaches: boolean;
  startedAt: number;
  endedAt: number;
  /** When each run in a row on this commit has failed. For a pass, those before it. */
  failedAt: number[];
  /** The search has proven that the candidate's last lane, or the target, is at fault. */
  isBlamed?: boolean;
}

export const RESULT: StateFormat<Result> = {
  version: 1,
  isWhole: (value): value is Record<string, unknown> & Result =>
    [value.outcome, value.logName, value.commit, value.history].every((text) => typeof text === "string") &&
    typeof value.startedAt === "number" && typeof value.endedAt === "number" && Array.isArray(value.ids) &&
    Array.isArray(value.failedAt) && isRecord(value.environment) && isRecord(value.environment.hashes),
};

export const RESULT_FILE = /^result-\w+\.json$/;

/** No result counts for longer. */
const KEPT_FOR_MS = 24 * 60 * 60 * 1000;

/** `subject` is all that the result depends on, but for the history and the environment. */
const resultPath = (repo: Repository, subject: string): string =>
  join(logsFolder(repo), `result-${fileKey(subject)}.json`);

export function readResult(repo: Repository, subject: string): Result | undefined {
  return readState(resultPath(repo, subject), RESULT).state;
}

export function saveResult(repo: Repository, subject: string, result: Result): void {
  writeAtomically(resultPath(repo, subject), JSON.stringify(result), { durable: false });
}

export function forgetResult(repo: Repository, subject: string): void {
  removeFile(resultPath(repo, subject));
}

/** The results that were saved since `time`. Deletes the results that have expired. */
export function resultsSince(repo: Repository, time: number): Result[] {
  return listFolder(logsFolder(repo)).filter((file) => RESULT_FILE.test(file)).flatMap((file) => {
    const path = join(logsFolder(repo), file);
    const savedAt = lstat(path)?.mtimeMs ?? 0;
    if (savedAt < Date.now() - KEPT_FOR_MS) removeFile(path);
    // Some file systems keep whole seconds.
    const result = savedAt >= time - 2000 ? readState(path, RESULT).state : undefined;
    return result && result.endedAt >= time ? [result] : [];
  });
}

export function logOf(repo: Repository, { logName }: Pick<Result, "logName">): string {
  return join(logsFolder(repo), logName);
}
