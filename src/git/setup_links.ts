// The symbolic links that `setup` made in a lane, such as one to the main checkout's node_modules. An ignore
// pattern that ends in a slash matches no link, so git calls them untracked. They hold no work.
import fs from "node:fs";
import { join } from "../deps.ts";
import { checkoutFormat } from "../store/format.ts";
import { listOf, someFields } from "../store/shape.ts";
import { lstat, native, walk } from "../system/files.ts";
import type { Checkout } from "./worktree_links.ts";

type SetupLink = [path: string, leadsTo: string];

export const SETUP_LINKS = checkoutFormat({
  place: "holdfast-links.json",
  version: 1,
  shape: someFields<{ links: SetupLink[] }>({ links: listOf(Array.isArray) }),
  holds: "The symbolic links that `setup` made in a lane.",
  until: "The worktree is removed",
});

/** The files that one of git's untracked paths stands for. A folder ends in a slash. */
function* filesAt(root: string, untracked: string): Generator<string> {
  if (!untracked.endsWith("/")) return yield untracked;
  for (const { path, isFolder } of walk(root, untracked.slice(0, -1))) if (!isFolder) yield path;
}

function leadsTo(path: string): string | null {
  return lstat(path)?.isSymbolicLink() ? fs.readlinkSync(native(path)) : null;
}

/** Records the links among these untracked paths, and returns them. */
export function recordSetupLinks({ path: root, gitDir }: Checkout, untracked: string[]): string[] {
  const links = untracked.flatMap((path) => [...filesAt(root, path)]).flatMap((path): SetupLink[] => {
    const destination = leadsTo(join(root, path));
    return destination === null ? [] : [[path, destination]];
  });
  if (links.length > 0) SETUP_LINKS.file(gitDir).write({ links });
  return links.map(([path]) => path);
}

/** These untracked paths, less those that hold only links as `setup` left them. */
export function withoutSetupLinks({ path: root, gitDir }: Checkout, untracked: string[]): string[] {
  const saved = untracked.length > 0 && SETUP_LINKS.file(gitDir).read();
  if (!saved) return untracked;
  const links = new Map(saved.links);
  return untracked.filter((entry) =>
    [...filesAt(root, entry)].some((path) => links.get(path) !== leadsTo(join(root, path)))
  );
}
