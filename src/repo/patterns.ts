// Finds the files on disk that a list of the config names, such as `disposable`. git matches the patterns.
import { dirname, join } from "../deps.ts";
import { matchPatterns } from "../git/ignore.ts";
import type { Repository } from "../git/repository.ts";
import { foldersAbove, listFolder, lstat, walk } from "../system/files.ts";

/**
 * The outermost paths, among `paths` of `root` and all below them, that `patterns` name whole. Unlike in an ignore
 * file, a `!` also excepts a path inside a folder that an earlier pattern names. A folder that no pattern names is
 * searched if `mayEnter` allows it.
 */
export async function findNamed(
  repo: Repository,
  root: string,
  paths: readonly string[],
  patterns: readonly string[] = [],
  mayEnter: (folder: string) => boolean = () => true,
): Promise<string[]> {
  if (patterns.length === 0) return [];
  const hasExceptions = patterns.some((pattern) => pattern.startsWith("!"));
  const outer = paths.map((path) => ({ path, isFolder: lstat(join(root, path))?.isDirectory() === true }));
  const ofOuter = await matchPatterns(repo, patterns, outer.map(asGitReads));
  const inner = outer.filter((one) => ofOuter.has(asGitReads(one)) ? hasExceptions : mayEnter(one.path))
    .flatMap(({ path }) => [...walk(root, path)]);
  const all = [...outer, ...inner];
  const [ofInner, exceptions] = await Promise.all([
    matchPatterns(repo, patterns, inner.map(asGitReads)),
    matchPatterns(repo, hasExceptions ? patterns.map(inverted) : [], all.map(asGitReads)),
  ]);
  const isNamed = (path: string): boolean =>
    (ofOuter.get(path) ?? ofInner.get(path) ?? -1) > (exceptions.get(path) ?? -1);
  const mixed = new Set(all.flatMap((one) => isNamed(asGitReads(one)) ? [] : foldersAbove(one.path)));
  const whole = new Set(
    all.flatMap((one) => isNamed(asGitReads(one)) && !mixed.has(one.path) ? one.path : []),
  );
  return [...whole].filter((path) => !whole.has(dirname(path)));
}

const asGitReads = ({ path, isFolder }: { path: string; isFolder: boolean }): string =>
  isFolder ? `${path}/` : path;

function inverted(pattern: string): string {
  return pattern.startsWith("!") ? pattern.slice(1) : /^(#|\s*$)/.test(pattern) ? pattern : `!${pattern}`;
}

/** The outermost paths, among `paths` of `root` and all below them, that neither hold nor lie in one of `spared`. */
export function allBut(root: string, paths: readonly string[], spared: readonly string[]): string[] {
  const [exact, holders] = [new Set(spared), new Set(spared.flatMap(foldersAbove))];
  const visit = (path: string): string[] =>
    exact.has(path)
      ? []
      : holders.has(path) && lstat(join(root, path))?.isDirectory()
      ? listFolder(join(root, path)).flatMap((name) => visit(`${path}/${name}`))
      : [path];
  return paths.filter((path) => !foldersAbove(path).some((folder) => exact.has(folder))).flatMap(visit);
}
