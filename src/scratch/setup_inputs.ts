// `setupInputs`: knowing when the last run of `setup` in the check's checkout still holds.
import { join } from "../deps.ts";
import { isSubmodule, listTreeFiles } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import type { Config } from "../repo/config.ts";
import { exists, fileStamp, foldersAbove, lstat, walk } from "../system/files.ts";
import { pathMatcher } from "../system/glob.ts";
import { encode } from "../system/text.ts";
import type { Copy } from "./copy.ts";
import type { CheckSetup } from "./record.ts";

async function hashOf(parts: unknown): Promise<string> {
  // Loaded here, so that a bundle does not load it at every start.
  const { createHash } = await import("node:crypto");
  return createHash("sha256").update(encode(JSON.stringify(parts))).digest("hex");
}

/** A hash that changes whenever a file at or under `path` is written, added or removed. */
export function hashOfStamps(root: string, path: string): Promise<string> {
  const files = lstat(join(root, path))?.isDirectory()
    ? [...walk(root, path)].filter(({ isFolder }) => !isFolder).map((file) => file.path).sort()
    : [path];
  return hashOf(files.map((file) => [file, fileStamp(join(root, file))]));
}

/** A hash of all that `setup` depends on at `commit`. Null where the config does not say what that is. */
export async function hashOfInputs(
  repo: Repository,
  { setup, setupInputs }: Config,
  commit: string,
  copies: Copy[],
): Promise<string | null> {
  if (setup === undefined || setupInputs === undefined) return null;
  const matches = pathMatcher(setupInputs);
  const isInput = (path: string): boolean => matches(path) || foldersAbove(path).some(matches);
  // Only `setup` fills submodules, so the check would see an old one if they did not count.
  const tracked = (await listTreeFiles(repo, commit)).filter(([path, entry]) =>
    isSubmodule(entry) || isInput(path)
  );
  const copied = copies.filter(({ path }) => isInput(path)).map(({ source, path }) =>
    hashOfStamps(source, path)
  );
  return await hashOf([setup, setupInputs, tracked, await Promise.all(copied)]);
}

/** Whether all that a run of `setup` left is still there, and the copied files that it built on are the same. */
export async function stillHolds(
  { made, altered }: CheckSetup,
  folder: string,
  copies: Copy[],
): Promise<boolean> {
  const sources = new Map(copies.map(({ path, source }) => [path, source]));
  for (const [path, hash] of altered) {
    const source = sources.get(path);
    if (source === undefined || await hashOfStamps(source, path) !== hash) return false;
  }
  return made.every((path) => exists(join(folder, path)));
}
