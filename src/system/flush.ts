// Making writes outlast a power cut. Flushing a file saves its bytes. Only flushing its folder saves its name.
import fs from "node:fs";
import { dirname } from "../deps.ts";
import { mapLimited } from "./async.ts";
import { hasCode } from "./errors.ts";
import { lstat, makeFolder, native } from "./files.ts";

/** A disk serves flushes that wait together in one go. */
const AT_ONCE = 16;

/** What is gone needs no flush. Some file systems cannot flush a folder, and a parent folder may be unreadable. */
function rethrowUnlessHarmless(error: unknown): void {
  if (!hasCode(error, "ENOENT", "ENOTDIR", "EINVAL", "ENOTSUP", "EACCES")) throw error;
}

/** Flushes one regular file or folder. */
export function flush(path: string): void {
  let descriptor: number | undefined;
  try {
    descriptor = fs.openSync(native(path), "r");
    fs.fsyncSync(descriptor);
  } catch (error) {
    rethrowUnlessHarmless(error);
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}

/** Makes a folder and those above it, and saves their names. Else a power cut can lose what is moved into them. */
export function makeFolderDurably(path: string): void {
  const parents: string[] = [];
  for (let folder = path; !lstat(folder); folder = dirname(folder)) parents.push(dirname(folder));
  makeFolder(path);
  parents.forEach(flush);
}

/** Flushes regular files and folders, in no particular order. */
export async function flushAll(paths: Iterable<string>): Promise<void> {
  const flushOne = async (path: string): Promise<void> => {
    const descriptor = fs.openSync(native(path), "r");
    // Loading node:util for its promisify would add 2 ms to every command.
    const error = await new Promise<Error | null>((done) => fs.fsync(descriptor, done));
    fs.closeSync(descriptor);
    if (error) throw error;
  };
  await mapLimited([...new Set(paths)], (path) => flushOne(path).catch(rethrowUnlessHarmless), AT_ONCE);
}
