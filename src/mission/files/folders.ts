// Reads the files of mission folders from commits, with or without a checkout's uncommitted edits.
import { Buffer } from "node:buffer";
import fs from "node:fs";
import { join } from "../../deps.ts";
import { blobId, isRegularFile, oidOf, readObjects, readTrees } from "../../git/objects.ts";
import { readRef } from "../../git/refs.ts";
import type { Repository } from "../../git/repository.ts";
import type { Worktree } from "../../git/worktrees.ts";
import { classify, editedPaths, isLagging } from "../../preflight.ts";
import { hasInterruptedMove } from "../../publish/publish.ts";
import { inBackground, mapLimited } from "../../system/async.ts";
import { hasCode, must } from "../../system/errors.ts";
import { exists, listFolder, lstat } from "../../system/files.ts";
import { LANES, LEDGER_FILES, META, OCCURRENCE_MAP } from "./file_names.ts";
import { PACKAGE_FILE } from "./packages.ts";
import { sizeLimit, type SourceFile } from "./source_file.ts";

/** Where a mission's folder is read: a branch or a detached commit, and its checkout if it has one. */
export interface MissionPlace {
  /** Null for a detached HEAD. */
  branch: string | null;
  /** Null before the first commit. */
  tip: string | null;
  checkout?: Worktree;
}

/** One mission's folder at one place. */
export interface Folder {
  place: MissionPlace;
  /** From the repository's root. */
  path: string;
  /** By name within the folder. */
  files: Map<string, SourceFile>;
  /** The names that were read from the checkout, or are deleted there. */
  uncommitted: string[];
}

const FIXED_NAMES = [META, LANES, OCCURRENCE_MAP, ...LEDGER_FILES];

function isRead(name: string): boolean {
  return FIXED_NAMES.includes(name) || PACKAGE_FILE.test(name);
}

export interface WantedFolder extends Pick<Folder, "place" | "path"> {
  /** The folder's tree, where it is known. git then need not read the list of all missions again to find it. */
  tree?: string;
}

/** A folder's committed files: by name, the blob's id. */
type Blobs = Map<string, string>;

/** Reads mission folders from commits, in two git calls however many are wanted. */
export async function committedFolders(repo: Repository, wanted: readonly WantedFolder[]): Promise<Folder[]> {
  return await readBlobs(repo, wanted, await listBlobs(repo, wanted), new Map());
}

async function listBlobs(repo: Repository, wanted: readonly WantedFolder[]): Promise<Blobs[]> {
  const found = wanted.map((): Blobs => new Map());
  const trees = wanted.flatMap(({ place: { tip }, path, tree }, at) => {
    const root = tree ? `${tree}:` : `${tip}:${path}/`;
    return tip === null ? [] : ["", "tasks/"].map((prefix) => ({ blobs: must(found[at]), root, prefix }));
  });
  const listings = await readTrees(repo, trees.map(({ root, prefix }) => root + prefix));
  for (const [at, { blobs, prefix }] of trees.entries()) {
    for (const [name, entry] of listings[at] ?? []) {
      if (isRead(prefix + name) && isRegularFile(entry)) blobs.set(prefix + name, oidOf(entry));
    }
  }
  return found;
}

/** `contents` has the blobs that need no reading, by id, and gets the others. */
async function readBlobs(
  repo: Repository,
  wanted: readonly WantedFolder[],
  listed: readonly Blobs[],
  contents: Map<string, Uint8Array>,
): Promise<Folder[]> {
  const unknown = listed.flatMap((blobs) => [...blobs.values()]).filter((oid) => !contents.has(oid));
  for (const blob of await readObjects(repo, unknown)) if (blob) contents.set(blob.oid, blob.content);
  return wanted.map(({ place, path: folder }, at) => {
    const files = new Map<string, SourceFile>();
    for (const [name, oid] of must(listed[at])) {
      const [bytes, path] = [contents.get(oid), `${folder}/${name}`];
      if (!bytes) throw new Error(`git cannot read ${path}.`);
      files.set(name, { path, where: `on ${place.branch ?? "HEAD"}`, size: bytes.length, bytes });
    }
    return { place, path: folder, files, uncommitted: [] };
  });
}

/** Reads one mission's folder at several places, and returns each copy under the name of its place. */
export async function copiesOf<Name extends string>(
  repo: Repository,
  path: string,
  places: Record<Name, MissionPlace>,
): Promise<Record<Name, Folder>> {
  const folders = await committedFolders(
    repo,
    Object.values<MissionPlace>(places).map((place) => ({ place, path })),
  );
  const named = Object.keys(places).map((name, at) => [name, folders[at]]);
  return Object.fromEntries(named);
}

/** Reads mission folders with their checkouts' uncommitted edits applied. A lagging checkout is ignored. */
export async function workingFolders(repo: Repository, wanted: readonly WantedFolder[]): Promise<Folder[]> {
  const listing = inBackground(listBlobs(repo, wanted));
  const inCheckouts = wanted.map(({ place: { checkout }, path }) =>
    checkout && exists(join(checkout.path, path)) ? filesOnDisk(checkout, path) : null
  );
  // Most files are as committed, and git need not read those again.
  const contents = new Map<string, Uint8Array>();
  for (const files of inCheckouts) {
    for (const { bytes } of files?.values() ?? []) contents.set(blobId(repo, bytes), bytes);
  }
  const folders = await readBlobs(repo, wanted, await listing, contents);

  const edits = new Map<string, Promise<Set<string> | null>>();
  return await mapLimited([...folders.entries()], async ([at, folder]) => {
    const [{ checkout, tip }, onDisk] = [folder.place, inCheckouts[at]];
    if (!checkout || !onDisk) return folder;
    const differing = [...new Set([...onDisk.keys(), ...folder.files.keys()])].filter((name) => {
      const [here, there] = [onDisk.get(name), folder.files.get(name)];
      return !here || !there || Buffer.compare(here.bytes, there.bytes) !== 0;
    });
    if (differing.length === 0) return folder;
    if (!edits.has(checkout.path)) edits.set(checkout.path, realEdits(repo, checkout, tip));
    const edited = await edits.get(checkout.path);
    if (!edited) return folder;
    // Trust git on what is edited: line-ending filters and sparse checkouts also make files differ.
    const uncommitted = differing.filter((name) =>
      !folder.files.has(name) || edited.has(`${folder.path}/${name}`)
    );
    const files = new Map(folder.files);
    for (const name of uncommitted) {
      const file = onDisk.get(name);
      if (file) files.set(name, file);
      else files.delete(name);
    }
    return { ...folder, files, uncommitted };
  });
}

/** The paths that the user edited. Null if the checkout lags, or its branch moved while it was read. */
async function realEdits(
  repo: Repository,
  checkout: Worktree,
  tip: string | null,
): Promise<Set<string> | null> {
  if (tip === null) return new Set();
  const verdict = await classify(repo, checkout, tip, null);
  const { ref } = checkout;
  const isMoving = ref !== null &&
    (hasInterruptedMove(repo, ref, [checkout]) || await readRef(repo, ref) !== tip);
  return isMoving || isLagging(verdict) ? null : new Set(editedPaths(verdict.state));
}

function filesOnDisk(checkout: Worktree, folder: string): Map<string, SourceFile> {
  const root = join(checkout.path, folder);
  const names = [...listFolder(root), ...listFolder(join(root, "tasks")).map((name) => `tasks/${name}`)];
  const files = new Map<string, SourceFile>();
  for (const name of names.filter(isRead)) {
    const stats = lstat(`${root}/${name}`);
    if (!stats?.isFile()) continue;
    try {
      const bytes = stats.size > sizeLimit(name) ? new Uint8Array() : fs.readFileSync(`${root}/${name}`);
      const where = `uncommitted, in ${checkout.path}`;
      files.set(name, { path: `${folder}/${name}`, where, size: stats.size, bytes });
    } catch (error) {
      // The file can be absent for a moment while another holdfast updates this checkout.
      if (!hasCode(error, "ENOENT")) throw error;
    }
  }
  return files;
}
