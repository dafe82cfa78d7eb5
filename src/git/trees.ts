// Adds files to a tree, finds files in one, and exports a commit to a folder.
import { hooksOff } from "./hooks.ts";
import type { ObjectStore } from "./object_store.ts";
import { type Entry, isFolder, type Listing, oidOf, TREE_MODE } from "./objects.ts";
import type { GitCall } from "./process.ts";
import type { Repository } from "./repository.ts";

/** Turns off what would write beside an index, or hide files from it. */
const ON_TEMPORARY_INDEX: Record<string, string> = {
  "core.fsmonitor": "false",
  "core.splitIndex": "false",
  "core.sparseCheckout": "false",
};

/** Files by their whole path. */
export type EntriesByPath = Map<string, Entry>;

function treeOf(entry: Entry | undefined): string | null {
  return entry && isFolder(entry) ? oidOf(entry) : null;
}

async function entriesOf(store: ObjectStore, tree: string | null): Promise<Listing> {
  return tree === null ? new Map() : await store.readTree(tree);
}

/** Writes `tree` with `files` on top. A file replaces a folder of its name, and a folder a file. */
export async function overlay(
  store: ObjectStore,
  tree: string | null,
  files: EntriesByPath,
): Promise<string> {
  if (tree !== null && files.size === 0) return tree;
  const entries = await entriesOf(store, tree);
  const folders = new Map<string, EntriesByPath>();
  for (const [path, entry] of files) {
    const slash = path.indexOf("/");
    if (slash < 0) entries.set(path, entry);
    else {
      const name = path.slice(0, slash);
      folders.set(name, (folders.get(name) ?? new Map()).set(path.slice(slash + 1), entry));
    }
  }
  for (const [name, inner] of folders) {
    entries.set(name, `${TREE_MODE} ${await overlay(store, treeOf(entries.get(name)), inner)}`);
  }
  return await store.writeTree(entries);
}

/** Those of `paths` at which `tree` has a file. */
export async function filesAt(
  store: ObjectStore,
  tree: string,
  paths: Iterable<string>,
): Promise<EntriesByPath> {
  const read = new Map<string | null, Listing>();
  const files: EntriesByPath = new Map();
  for (const path of paths) {
    let entry: Entry | undefined = `${TREE_MODE} ${tree}`;
    for (const name of path.split("/")) {
      const folder = treeOf(entry);
      const entries: Listing = read.get(folder) ?? await entriesOf(store, folder);
      read.set(folder, entries);
      entry = entries.get(name);
    }
    if (entry && !isFolder(entry)) files.set(path, entry);
  }
  return files;
}

/** Writes a commit's files into a temporary folder as a checkout would, using the index file `index`. */
export async function exportCommit(
  repo: Repository,
  { commit, folder, index }: Record<"commit" | "folder" | "index", string>,
  call: GitCall,
): Promise<void> {
  const args = ["read-tree", "--reset", "-u", "--no-recurse-submodules", "--no-sparse-checkout", commit];
  await repo.git.bytes(args, {
    ...call,
    cwd: folder,
    env: { GIT_DIR: repo.gitDir, GIT_WORK_TREE: folder, GIT_INDEX_FILE: index, ...call.env },
    config: { ...call.config, ...ON_TEMPORARY_INDEX, ...hooksOff(repo) },
  });
}

/** The names of the folders in `parent` whose `file` holds `text`. `parent` is given from the top of the tree. */
export async function foldersWithText(
  repo: Repository,
  commit: string,
  { parent, file, text }: { parent: string; file: string; text: string },
): Promise<string[]> {
  const pattern = `:(top,glob)${parent && `${parent.replace(/[*?[\\]/g, "\\$&")}/`}*/${file}`;
  const options = ["--files-with-matches", "--null", "--full-name", "--no-color", "--no-recurse-submodules"];
  const found = await repo.git.answer([
    "grep",
    ...options,
    "--fixed-strings",
    "-e",
    text,
    commit,
    "--",
    pattern,
  ]);
  return (found ?? "").split("\0").flatMap((path) => path.slice(commit.length + 1).split("/").at(-2) ?? []);
}
