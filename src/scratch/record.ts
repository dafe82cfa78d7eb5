// What holdfast writes down about a scratch checkout, in that checkout's admin folder.
import { join } from "../deps.ts";
import { SCRATCH_RECORD_FILE } from "../git/scratch_mark.ts";
import type { Fingerprint } from "../repo/check_environment.ts";
import { isRecord, readState, type StateFormat, writeState } from "../system/state_file.ts";

/** A run of `setup` in the check's checkout that finished, and may save the next one. */
export interface KeptSetup {
  /** A hash of the command and of the files that it reads. */
  inputs: string;
  environment: Fingerprint;
  /** The paths that it made. */
  outputs: string[];
  /** A hash of the sizes and times of all in those. */
  files: string;
}

/** How far `copy` and `setup` have come in a conflict's checkout. */
export type ConflictSetup =
  | { state: "due" }
  | { state: "begun"; unmergedPaths: number }
  | {
    state: "done";
    /** In milliseconds. A file that is newer was written by whoever resolves the conflict. */
    finishedAt: number;
    /** The untracked paths that they made, and that git does not ignore. */
    made: string[];
    /** The ignored paths that they made, and that `disposable` names. */
    disposable: string[];
  };

export interface ScratchRecord {
  format: number;
  /** The branch whose checks run there. */
  target?: string;
  keptSetup?: KeptSetup;
  conflictSetup?: ConflictSetup;
}

export const SCRATCH_RECORD: StateFormat<ScratchRecord> = {
  version: 1,
  isWhole: (value): value is Record<string, unknown> & ScratchRecord =>
    [value.keptSetup, value.conflictSetup].every((part) => part === undefined || isRecord(part)),
};

/** Null where it is absent or unreadable. */
export function readRecord(gitDir: string): ScratchRecord | null {
  return readState(join(gitDir, SCRATCH_RECORD_FILE), SCRATCH_RECORD).state ?? null;
}

/** Changes some keys of the record. */
export function updateRecord(gitDir: string, changes: Partial<ScratchRecord>): void {
  const record = { ...readRecord(gitDir), ...changes, format: SCRATCH_RECORD.version };
  writeState(join(gitDir, SCRATCH_RECORD_FILE), record);
}
