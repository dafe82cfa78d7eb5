// What a checkout holds besides its tracked files.
import fs from "node:fs";
import { join } from "../deps.ts";
import { type Entry, isSubmodule } from "../git/objects.ts";
import { foldersAbove, lstat, native } from "../system/files.ts";
import { decode } from "../system/text.ts";

/**
 * The outermost paths in `root` that are not tracked. git's own list would leave out sockets, a nested `.git`, and
 * the contents of submodules.
 */
export function listOthers(root: string, tracked: readonly [path: string, entry: Entry][]): string[] {
  const folders = new Set([
    "",
    ...tracked.flatMap(([path, entry]) => foldersAbove(isSubmodule(entry) ? `${path}/` : path)),
  ]);
  const known = new Set([".git", ...folders, ...tracked.map(([path]) => path)]);
  return [...folders].filter((folder) => lstat(join(root, folder))?.isDirectory()).flatMap((folder) =>
    fs.readdirSync(native(join(root, folder)), "buffer").map((name) =>
      (folder && `${folder}/`) + decode(name)
    )
  ).filter((path) => !known.has(path));
}
