// Laying files over a tree, and finding them again, without starting a git process.
import type { Change } from "./diff.ts";
import type { ObjectStore } from "./object_store.ts";
import { type Entry, oidOf, TREE_MODE } from "./objects.ts";
import type { Repository } from "./repository.ts";

/** Files by their whole path. */
export type Files = Map<string, Entry>;

function treeOf(entry: Entry | undefined): string | null {
  return entry?.startsWith(TREE_MODE) ? oidOf(entry) : null;
}

function fileOf(entry: Entry | undefined): Entry | null {
  return entry === undefined || treeOf(entry) ? null : entry;
}

async function entriesOf(store: ObjectStore, tree: string | null): Promise<Map<string, Entry>> {
  return tree === null ? new Map() : await store.readTree(tree);
}

/** Writes `tree` with `files` on top. A file replaces a folder of its name, and a folder a file. */
export async function overlay(store: ObjectStore, tree: string | null, files: Files): Promise<string> {
  if (tree !== null && files.size === 0) return tree;
  const entries = await entriesOf(store, tree);
  const folders = new Map<string, Files>();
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

/** The files that differ between two trees. */
export async function differences(
  store: ObjectStore,
  from: string | null,
  to: string | null,
  prefix = "",
): Promise<Change[]> {
  if (from === to) return [];
  const [before, after] = await Promise.all([entriesOf(store, from), entriesOf(store, to)]);
  const changes: Change[][] = [];
  for (const name of new Set([...before.keys(), ...after.keys()])) {
    const [old, now] = [before.get(name), after.get(name)];
    if (old === now) continue;
    if (fileOf(old) !== fileOf(now)) {
      changes.push([{ path: prefix + name, from: fileOf(old), to: fileOf(now) }]);
    }
    changes.push(await differences(store, treeOf(old), treeOf(now), `${prefix}${name}/`));
  }
  return changes.flat();
}

/** Those of `paths` at which `tree` has a file. */
export async function filesAt(store: ObjectStore, tree: string, paths: Iterable<string>): Promise<Files> {
  const read = new Map<string | null, Map<string, Entry>>();
  const files: Files = new Map();
  for (const path of paths) {
    let entry: Entry | undefined = `${TREE_MODE} ${tree}`;
    for (const name of path.split("/")) {
      const folder = treeOf(entry);
      const entries: Map<string, Entry> = read.get(folder) ?? await entriesOf(store, folder);
      read.set(folder, entries);
      entry = entries.get(name);
    }
    const file = fileOf(entry);
    if (file) files.set(path, file);
  }
  return files;
}

/** Writes a commit's files into an empty folder as a checkout would, using the new index file `index`. */
export async function exportCommit(
  repo: Repository,
  commit: string,
  folder: string,
  index: string,
): Promise<void> {
  await repo.git.bytes([
    "read-tree",
    "--reset",
    "-u",
    "--no-recurse-submodules",
    "--no-sparse-checkout",
    commit,
  ], {
    cwd: folder,
    env: { GIT_DIR: repo.gitDir, GIT_WORK_TREE: folder, GIT_INDEX_FILE: index },
    config: {
      "core.hooksPath": "/dev/null",
      "core.fsmonitor": "false",
      "core.splitIndex": "false",
      "core.sparseCheckout": "false",
    },
    ownProcessGroup: true,
  });
}
