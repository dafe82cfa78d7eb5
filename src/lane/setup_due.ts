// Marks a lane whose `setup` has to run again. The mark lies in the worktree's admin folder, so it goes to the trash
// with the lane, and comes back with it.
import { join } from "../deps.ts";
import { exists, removeFile, writeFile } from "../system/files.ts";

const markIn = (gitDir: string): string => join(gitDir, "holdfast-setup-due");

export function markSetupDue(gitDir: string): void {
  writeFile(markIn(gitDir), "");
}

export function isSetupDue(gitDir: string): boolean {
  return exists(markIn(gitDir));
}

export function clearSetupDue(gitDir: string): void {
  removeFile(markIn(gitDir));
}
