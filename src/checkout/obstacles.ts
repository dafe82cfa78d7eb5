// What in a checkout stands in the way of incoming paths. git itself would overwrite ignored files.
import { join } from "../deps.ts";
import { foldersAbove, isWithin, lstat, walk } from "../system/files.ts";
import { type CheckoutState, listOtherFiles } from "../git/checkout.ts";
import type { Change } from "../git/diff.ts";
import { isSubmodule } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import type { Checkout } from "../git/worktrees.ts";
import { isUtf8 } from "../system/text.ts";

/** Answers whether a path is one of `paths`, lies under one, or has one under it. */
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

/** The untracked and ignored ones among them. */
export async function untrackedOrIgnoredInTheWay(
  repo: Repository,
  checkout: Checkout,
  incoming: readonly Change[],
): Promise<string[]> {
  const fold = repo.settings.isOn("core.ignorecase")
    ? (path: string) => path.toLowerCase()
    : (path: string) => path;
  const tracked = new Set(
    incoming.filter(({ from }) => from && !isSubmodule(from)).map(({ path }) => fold(path)),
  );
  const arriving = incoming.filter(({ from, to }) => to && (!from || isSubmodule(from)));
  const found = new Set<string>();
  const kinds = new Map<string, "folder" | "file" | "absent">();
  const kindOf = (path: string): "folder" | "file" | "absent" => {
    let kind = kinds.get(path);
    if (!kind) {
      const stats = lstat(join(checkout.path, path));
      kinds.set(path, kind = !stats ? "absent" : stats.isDirectory() ? "folder" : "file");
    }
    return kind;
  };

  for (const { path, to } of arriving.filter(({ path }) => isUtf8(path))) {
    const firstNonFolder = [...foldersAbove(path), path].find((part) => kindOf(part) !== "folder");
    if (firstNonFolder !== undefined) {
      if (kindOf(firstNonFolder) === "file") found.add(firstNonFolder);
    } else if (!isSubmodule(to)) {
      for (const inner of walk(checkout.path, path)) if (!inner.isFolder) found.add(inner.path);
    }
  }
  // Not every runtime can ask the file system about a name that is not UTF-8, but git can.
  const odd = arriving.map(({ path }) => path).filter((path) => !isUtf8(path));
  for (const other of odd.length > 0 ? await listOtherFiles(repo, checkout) : []) {
    if (odd.some((path) => isWithin(other, path) || isWithin(path, other))) found.add(other);
  }
  return [...found].filter((path) => !tracked.has(fold(path)));
}
