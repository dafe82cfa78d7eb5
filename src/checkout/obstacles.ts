// Finds the files that a sync would overwrite. git does not warn of ignored ones, so it cannot be relied on.
import { join } from "../deps.ts";
import { type CheckoutState, listOtherFiles } from "../git/checkout.ts";
import type { Change } from "../git/diff.ts";
import { isSubmodule } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import type { Checkout } from "../git/worktrees.ts";
import { foldersAbove, isWithin, lstat, walk } from "../system/files.ts";
import { isUtf8 } from "../system/text.ts";

/** Returns a test for whether a path is one of `paths`, lies under one, or has one under it. */
export function collidesWith(paths: Iterable<string>): (path: string) => boolean {
  const files = new Set(paths);
  const folders = new Set([...files].flatMap(foldersAbove));
  return (path) =>
    files.has(path) || folders.has(path) || foldersAbove(path).some((folder) => files.has(folder));
}

/** The edited, untracked and ignored paths that bringing in `incoming` would overwrite. */
export async function obstacles(
  repo: Repository,
  checkout: Checkout,
  state: CheckoutState,
  incoming: readonly Change[],
): Promise<string[]> {
  const edits = [...state.staged.keys(), ...state.edited];
  const overlapping = edits.length > 0 ? edits.filter(collidesWith(incoming.map(({ path }) => path))) : [];
  return [...new Set([...overlapping, ...await untrackedOrIgnoredInTheWay(repo, checkout, incoming)])].sort();
}

/** The untracked and ignored paths that bringing in `incoming` would overwrite. */
export async function untrackedOrIgnoredInTheWay(
  repo: Repository,
  checkout: Checkout,
  incoming: readonly Change[],
): Promise<string[]> {
  const ignoresCase = repo.settings.isOn("core.ignorecase");
  const fold = (path: string): string => ignoresCase ? path.toLowerCase() : path;
  const arriving = incoming.filter(({ from, to }) => to && (!from || isSubmodule(from)));
  const found = new Set<string>();
  // Many paths share their folders, so each is looked up once.
  const stats = new Map<string, ReturnType<typeof lstat>>();
  const isFolder = (path: string): boolean => {
    if (!stats.has(path)) stats.set(path, lstat(join(checkout.path, path)));
    return stats.get(path)?.isDirectory() ?? false;
  };

  for (const { path, to } of arriving.filter(({ path }) => isUtf8(path))) {
    const firstNonFolder = [...foldersAbove(path), path].find((part) => !isFolder(part));
    if (firstNonFolder !== undefined) {
      if (stats.get(firstNonFolder)) found.add(firstNonFolder);
    } else if (!isSubmodule(to)) {
      for (const inner of walk(checkout.path, path)) if (!inner.isFolder) found.add(inner.path);
    }
  }
  // Some runtimes cannot look up a file name that is not UTF-8, so git lists the untracked files for those.
  const notUtf8 = arriving.map(({ path }) => path).filter((path) => !isUtf8(path));
  for (const other of notUtf8.length > 0 ? await listOtherFiles(repo, checkout) : []) {
    if (notUtf8.some((path) => isWithin(other, path) || isWithin(path, other))) found.add(other);
  }
  if (found.size === 0) return [];
  const tracked = new Set(incoming.flatMap(({ path, from }) => from && !isSubmodule(from) ? fold(path) : []));
  return [...found].filter((path) => !tracked.has(fold(path)));
}
