// What holdfast writes down about a scratch checkout, in that checkout's admin folder.
import { SCRATCH_RECORD_FILE } from "../git/scratch_mark.ts";
import type { Fingerprint } from "../repo/check_environment.ts";
import { checkoutFormat } from "../store/format.ts";
import { optional, someFields } from "../store/shape.ts";
import { isRecord } from "../system/text.ts";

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
  /** The branch whose checks run there. */
  target?: string;
  keptSetup?: KeptSetup;
  conflictSetup?: ConflictSetup;
}

export const SCRATCH_RECORD = checkoutFormat({
  place: SCRATCH_RECORD_FILE,
  version: 1,
  shape: someFields<ScratchRecord>({ keptSetup: optional(isRecord), conflictSetup: optional(isRecord) }),
  holds: "That the checkout is a check's or a conflict's, and what `setup` made in it.",
  until: "The checkout is removed",
});

/** Null where it is absent or unreadable. */
export function readRecord(gitDir: string): ScratchRecord | null {
  return SCRATCH_RECORD.file(gitDir).read() ?? null;
}

/** Changes some keys of the record. */
export function updateRecord(gitDir: string, changes: Partial<ScratchRecord>): void {
  SCRATCH_RECORD.file(gitDir).write({ ...readRecord(gitDir), ...changes });
}
