// The symbolic links that `setup` made in a lane, such as one to the main checkout's node_modules. An ignore
// pattern that ends in a slash matches no link, so git calls them untracked. They hold no work.
import fs from "node:fs";
import { join } from "../deps.ts";
import { lstat, native, walk } from "../system/files.ts";
import { readState, type StateFormat, writeState } from "../system/state_file.ts";
import type { Checkout } from "./worktree_links.ts";

/** In the worktree's admin folder, so that it goes where the worktree goes. */
export const SETUP_LINKS_FILE = "holdfast-links.json";

interface SetupLinks {
  format: number;
  links: [path: string, leadsTo: string][];
}

export const SETUP_LINKS: StateFormat<SetupLinks> = {
  version: 1,
  isWhole: (value): value is Record<string, unknown> & SetupLinks =>
    Array.isArray(value.links) && value.links.every(Array.isArray),
};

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
  const links = untracked.flatMap((path) => [...filesAt(root, path)]).flatMap((path): SetupLinks["links"] => {
    const destination = leadsTo(join(root, path));
    return destination === null ? [] : [[path, destination]];
  });
  const record: SetupLinks = { format: SETUP_LINKS.version, links };
  if (links.length > 0) writeState(join(gitDir, SETUP_LINKS_FILE), record);
  return links.map(([path]) => path);
}

/** These untracked paths, less those that hold only links as `setup` left them. */
export function withoutSetupLinks({ path: root, gitDir }: Checkout, untracked: string[]): string[] {
  const read = untracked.length > 0 ? readState(join(gitDir, SETUP_LINKS_FILE), SETUP_LINKS) : null;
  if (read?.kind !== "read") return untracked;
  const links = new Map(read.state.links);
  return untracked.filter((entry) =>
    [...filesAt(root, entry)].some((path) => links.get(path) !== leadsTo(join(root, path)))
  );
}
