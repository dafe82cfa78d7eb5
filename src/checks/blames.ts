// Notes each lane or target that has been blamed, for `status`. A note lies beside the log that it names.
import { join } from "../deps.ts";
import type { Repository } from "../git/repository.ts";
import { logsFolder } from "../repo/logs.ts";
import { exists, removeFile } from "../system/files.ts";
import { readState, type StateFormat, writeState } from "../system/state_file.ts";
import { fileKey } from "../system/text.ts";
import { logOf, type Result } from "./results.ts";

/** A check that a lane or the target is known to fail. */
export interface FailedCheck {
  /** How it failed, such as "exited with 1". */
  outcome: string;
  /** The file with its output. */
  log: string;
}

interface BlameNote extends Pick<Result, "format" | "outcome" | "logName"> {
  /** The branch's tip that failed. */
  tip: string;
}

export const BLAME_NOTE: StateFormat<BlameNote> = {
  version: 1,
  isWhole: (value): value is Record<string, unknown> & BlameNote =>
    [value.tip, value.outcome, value.logName].every((text) => typeof text === "string"),
};

const notePath = (repo: Repository, target: string, branch: string): string =>
  join(logsFolder(repo), `failed-${fileKey(`${target} ${branch}`)}.json`);

type Branch = { name: string; tip: string };

/** `branch` is a lane of `target`, or the target itself. */
export function saveBlame(
  repo: Repository,
  target: string,
  { name, tip }: Branch,
  { outcome, logName }: Result,
): void {
  const note: BlameNote = { format: BLAME_NOTE.version, tip, outcome, logName };
  writeState(notePath(repo, target, name), note);
}

export function forgetBlame(repo: Repository, target: string, branch: string): void {
  removeFile(notePath(repo, target, branch));
}

/** Null unless the branch failed at this very tip, and the log is still there. */
export function failedCheckOf(repo: Repository, target: string, { name, tip }: Branch): FailedCheck | null {
  const note = readState(notePath(repo, target, name), BLAME_NOTE).state;
  if (note?.tip !== tip) return null;
  const log = logOf(repo, note);
  return exists(log) ? { outcome: note.outcome, log } : null;
}
