// Keeping writes and deletions from following a symbolic link out of the folder that they are meant for.
import fs from "node:fs";
import { join } from "../deps.ts";
import { foldersAbove, isWithin, lstat, native, realPath } from "./files.ts";

/**
 * The first folder above `path` that is a link leading out of `root`, or leading nowhere; null if there is none.
 * Both `path` and the answer are relative to `root`. If `path` itself is a link, that does not count:
 * deleting or replacing it touches only the link.
 */
export function linkLeadingOut(root: string, path: string): string | null {
  const leadsOut = (link: string): boolean =>
    !fs.existsSync(native(link)) || !isWithin(realPath(link), realPath(root));
  return foldersAbove(path).find((folder) =>
    lstat(join(root, folder))?.isSymbolicLink() && leadsOut(join(root, folder))
  ) ?? null;
}
