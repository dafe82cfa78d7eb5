// Permissions for what holdfast creates in a repository that several users share (core.sharedRepository).
// This works like a umask for some folders. The real umask cannot do it: git and the user's commands would
// inherit it, and open up the user's own files.
import fs from "node:fs";
import { dirname } from "../deps.ts";
import { hasCode } from "./errors.ts";

export interface Sharing {
  /** The permissions of a plain file, such as 0o660. */
  mode: number;
  /** Whether these replace what the umask allowed. Otherwise they are added to it. */
  isExact: boolean;
}

const SET_GROUP_ID = 0o2000;

/** The rule for each shared folder. Like a umask it is kept per process, so that every write of a file obeys it. */
const rules = new Map<string, Sharing>();

export function setSharing(folder: string, sharing: Sharing | null): void {
  if (sharing) rules.set(folder, sharing);
  else rules.delete(folder);
}

/**
 * If `path` lies in a shared folder, gives it the permissions that git would. The folders above it get them
 * too, which also mends one that a killed run has left closed.
 */
export function applySharing(path: string): void {
  for (const [root, sharing] of rules) {
    for (let at = path; at === root || at.startsWith(`${root}/`); at = dirname(at)) adjust(at, sharing);
  }
}

function adjust(path: string, { mode, isExact }: Sharing): void {
  try {
    const stats = fs.lstatSync(path);
    if (stats.isSymbolicLink()) return;
    const old = stats.mode & 0o7777;
    let wanted = isExact ? old & ~0o777 | mode : old | mode;
    if (old & 0o100) wanted |= (wanted & 0o444) >> 2;
    // New files in such a folder belong to its group, and not to their maker's.
    if (stats.isDirectory() && wanted & 0o060) wanted |= SET_GROUP_ID;
    if (wanted !== old) fs.chmodSync(path, wanted);
  } catch (error) {
    // Only its owner may change a file's permissions, and another run may have removed it.
    if (!hasCode(error, "EPERM", "ENOENT")) throw error;
  }
}
