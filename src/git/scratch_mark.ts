// How holdfast's own checkouts, for checks and conflicts, are told from the user's worktrees.
import { basename, join } from "../deps.ts";
import { exists, readText } from "../system/files.ts";

/** The file in a scratch checkout's admin folder that says what holdfast knows about the checkout. */
export const SCRATCH_RECORD_FILE = "holdfast-scratch.json";

/** The reason that a conflict's checkout is locked with starts with this. */
export const CONFLICT_LOCK_REASON = "holdfast landing ";

/** Whether `gitDir` is the admin folder of a scratch checkout. One that an earlier holdfast made has only the lock reason. */
export function isScratchAdmin(gitDir: string): boolean {
  return exists(join(gitDir, SCRATCH_RECORD_FILE)) ||
    (readText(join(gitDir, "locked"))?.startsWith(CONFLICT_LOCK_REASON) ?? false);
}

/** The name of a conflict's admin folder, with the landing's id. An earlier holdfast left out `conflict-`. */
export const CONFLICT_ADMIN_NAME = /^holdfast-(?:conflict-)?(\w+)-\w+$/;

/** The landing in whose conflict's checkout the caller stands. */
export function landingOfScratch({ scratch }: { scratch: string | null }): string | null {
  return CONFLICT_ADMIN_NAME.exec(basename(scratch ?? ""))?.[1] ?? null;
}
