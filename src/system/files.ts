// File-system helpers. Reading a missing file gives undefined or an empty list, and does not throw.
import type { Buffer } from "node:buffer";
import fs from "node:fs";
import process from "node:process";
import { dirname, join } from "../deps.ts";
import { hasCode, refusal, remedy } from "./errors.ts";
import { applySharing } from "./sharing.ts";
import { decode, encode, isUtf8, quote } from "./text.ts";

/** A path in the form that `node:fs` needs: bytes, if it is not valid UTF-8. */
export function native(path: string): string | Buffer {
  return isUtf8(path) ? path : encode(path);
}

function unlessAbsent<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR")) return undefined;
    throw error;
  }
}

export function lstat(path: string): fs.Stats | undefined {
  return unlessAbsent(() => fs.lstatSync(native(path), { throwIfNoEntry: false }));
}

export function exists(path: string): boolean {
  return lstat(path) !== undefined;
}

export function readText(path: string): string | undefined {
  return unlessAbsent(() => fs.readFileSync(native(path), "utf8"));
}

/** The most that a config, state or front-matter file may hold. */
export const FILE_SIZE_LIMIT = 16 * 1024 * 1024;

export function refuseOversized(name: string, size: number, limit = FILE_SIZE_LIMIT): void {
  if (size <= limit) return;
  throw refusal(
    "limit",
    `${name} is larger than the limit of ${limit / 1024 / 1024} MB.`,
    remedy("Check that it is the right file, and make it smaller."),
  );
}

export function listFolder(path: string): string[] {
  return unlessAbsent(() => fs.readdirSync(path)) ?? [];
}

export function realPath(path: string): string {
  return unlessAbsent(() => fs.realpathSync(path)) ?? path;
}

export function removeFile(path: string): void {
  unlessAbsent(() => fs.unlinkSync(native(path)));
}

export function makeFolder(path: string): void {
  fs.mkdirSync(native(path), { recursive: true });
  applySharing(path);
}

/** Makes `folder`, and tries a write in it: a sandbox can forbid what the permissions allow. */
export function canFill(folder: string): boolean {
  try {
    makeFolder(folder);
    fs.rmdirSync(fs.mkdtempSync(join(folder, "probe-")));
    return true;
  } catch {
    return false;
  }
}

export function userId(): number {
  return process.getuid?.() ?? 0;
}

/** Writes a file, and the folders above it. */
export function writeFile(path: string, content: string | Uint8Array): void {
  makeFolder(dirname(path));
  fs.writeFileSync(native(path), content);
  applySharing(path);
}

/** Opens a file for adding to its end. Makes it, and the folders above it, if need be. */
export function openToAppend(path: string): number {
  makeFolder(dirname(path));
  const descriptor = fs.openSync(path, "a");
  applySharing(path);
  return descriptor;
}

/** Removes a folder only if nothing is in it. */
export function removeIfEmpty(path: string): boolean {
  try {
    fs.rmdirSync(native(path));
    return true;
  } catch {
    return false;
  }
}

/** Deletes a file or folder that holdfast made for itself. Never for anything of the user's. */
export function deleteOwnFolder(path: string): void {
  // The second try fails again, with the system's error.
  if (!deleteWhatIsAllowed(path)) fs.rmSync(native(path), { recursive: true, force: true });
}

/** As `deleteOwnFolder`, but leaves what this user may not delete, such as a container's files. False if any is left. */
export function deleteWhatIsAllowed(path: string): boolean {
  if (isAllowed(() => fs.rmSync(native(path), { recursive: true, force: true }))) return true;
  return isAllowed(() => {
    if (!lstat(path)?.isDirectory()) return removeFile(path);
    // Some build caches are read-only folders.
    isAllowed(() => fs.chmodSync(native(path), 0o700));
    for (const name of fs.readdirSync(native(path), "buffer")) deleteWhatIsAllowed(`${path}/${decode(name)}`);
    fs.rmdirSync(native(path));
  });
}

/** As `deleteWhatIsAllowed`, for a caller that has other work to do meanwhile. */
export function deleteOnOtherThread(path: string): Promise<boolean> {
  return fs.promises.rm(native(path), { recursive: true, force: true })
    .then(() => true, () => deleteWhatIsAllowed(path));
}

/** The warning for a folder of which `deleteWhatIsAllowed` has left some. */
export function undeletable(path: string): string {
  return `${path} has files that you may not delete, such as a container's. Nothing needs them: ` +
    `sudo rm -rf ${quote(path)}`;
}

/** Whether `error` says that this user may not change or delete a path, or something in it. */
export function isDenied(error: unknown): boolean {
  return hasCode(error, "EACCES", "EPERM", "ENOTEMPTY", "EBUSY", "EROFS");
}

/** Makes a change, and says false where this user may not. */
export function isAllowed(change: () => void): boolean {
  try {
    change();
    return true;
  } catch (error) {
    if (isDenied(error)) return false;
    throw error;
  }
}

/**
 * Everything under `root`, or its folder `under`, by relative path, parents first. No link in `root` is followed.
 * The contents of another user's folder that cannot be read count as one file, with the folder's path.
 */
export function* walk(root: string, under = ""): Generator<{ path: string; isFolder: boolean }> {
  if (under === "" || lstat(join(root, under))?.isDirectory()) yield* walkFolder(root, under);
}

function* walkFolder(root: string, under: string): Generator<{ path: string; isFolder: boolean }> {
  let entries: fs.Dirent[];
  try {
    entries = unlessAbsent(() => fs.readdirSync(join(root, under), { withFileTypes: true })) ?? [];
  } catch (error) {
    if (under === "" || !hasCode(error, "EACCES") || lstat(join(root, under))?.uid === userId()) throw error;
    return yield { path: under, isFolder: false };
  }
  for (const entry of entries) {
    const path = under ? `${under}/${entry.name}` : entry.name;
    const isFolder = entry.isDirectory();
    yield { path, isFolder };
    if (isFolder) yield* walkFolder(root, path);
  }
}

/** Whether `path` is `folder` or lies under it. */
export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(`${folder}/`);
}

/** The folders above a relative path, outermost first. */
export function foldersAbove(path: string): string[] {
  const folders: string[] = [];
  for (let at = path.indexOf("/"); at > 0; at = path.indexOf("/", at + 1)) folders.push(path.slice(0, at));
  return folders;
}

/** Changes whenever the file is replaced or written. Empty for an absent file. */
export function fileStamp(path: string): string {
  const stats = lstat(path);
  return stats ? `${stats.ino}:${stats.size}:${stats.mtimeMs}` : "";
}
