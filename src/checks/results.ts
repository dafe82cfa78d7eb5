// The one record of what checks have shown. A result is a file beside the logs, and `gc` deletes it with them.
import { join } from "../deps.ts";
import type { Repository } from "../git/repository.ts";
import type { Fingerprint } from "../repo/check_environment.ts";
import { logsFolder } from "../repo/logs.ts";
import { isOld, stateFormat } from "../store/format.ts";
import { fields, isNumber, isText, someFields } from "../store/shape.ts";
import { isRecord } from "../system/text.ts";

/** What the latest run of one check on the same files showed. Times are in milliseconds. */
export interface Result {
  passed: boolean;
  /** In words, such as "exited with 1". */
  outcome: string;
  /** The log's name, without its folder, because the repository may move. A pass deletes its log. */
  logName: string;
  /** The candidate's `oid`, `tree` and `history`. */
  commit: string;
  tree?: string;
  history: string;
  /** The landings in the run, first the one that made it. */
  ids: string[];
  environment: Fingerprint;
  hadCaches: boolean;
  startedAt: number;
  endedAt: number;
  /** When each run in a row on this commit has failed. For a pass, those before it. */
  failedAt: number[];
  /** A pass that came after a failure on the same files. */
  isFlaky?: boolean;
  /** The search has proven that the candidate's last lane, or the target, is at fault. */
  isBlamed?: boolean;
}

/** A file is named by its subject: all that the result depends on, but for the history and the environment. */
export const RESULT = stateFormat({
  place: "logs/result-HASH.json",
  version: 1,
  shape: someFields<Result>({
    outcome: isText,
    logName: isText,
    commit: isText,
    history: isText,
    startedAt: isNumber,
    endedAt: isNumber,
    ids: Array.isArray,
    failedAt: Array.isArray,
    environment: fields({ hashes: isRecord }),
  }),
  durable: false,
  holds: "The [result](checks.md#results-are-shared) of a run of the check.",
  until: "A check a day later, or `gc`",
  isExpired: isOld,
});

/** No result counts for longer. */
export const KEPT_FOR_MS = 24 * 60 * 60 * 1000;

/** The results that were saved since `time`. Deletes the results that have expired. */
export function resultsSince(repo: Repository, time: number): Result[] {
  return RESULT.files(repo).flatMap((file) => {
    const savedAt = file.writtenAt();
    if (savedAt < Date.now() - KEPT_FOR_MS) file.remove();
    // Some file systems keep whole seconds.
    const result = savedAt >= time - 2000 ? file.read() : undefined;
    return result && result.endedAt >= time ? [result] : [];
  });
}

export function logOf(repo: Repository, { logName }: Pick<Result, "logName">): string {
  return join(logsFolder(repo), logName);
}
