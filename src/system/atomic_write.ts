// Replaces a file so that it is either whole or as it was, whenever the writer is killed.
import fs from "node:fs";
import { dirname } from "../deps.ts";
import { makeFolder, removeFile } from "./files.ts";
import { flush, makeFolderDurably } from "./flush.ts";
import { applySharing } from "./sharing.ts";
import { randomId } from "./text.ts";

/** Replaces a file in one step. Unless it is `durable`, a power cut may still lose or empty it. */
export function writeAtomically(
  path: string,
  content: string,
  { durable = true, mode }: { durable?: boolean; mode?: number } = {},
): void {
  (durable ? makeFolderDurably : makeFolder)(dirname(path));
  const temporary = `${path}.${randomId()}.tmp`;
  try {
    const descriptor = fs.openSync(temporary, "wx");
    try {
      if (mode !== undefined) fs.fchmodSync(descriptor, mode & 0o777);
      fs.writeFileSync(descriptor, content);
      if (durable) fs.fsyncSync(descriptor);
    } finally {
      fs.closeSync(descriptor);
    }
    applySharing(temporary);
    fs.renameSync(temporary, path);
  } catch (error) {
    removeFile(temporary);
    throw error;
  }
  if (durable) flush(dirname(path));
}
