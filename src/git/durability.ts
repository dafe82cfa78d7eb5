// Making a repository's objects and refs outlast a power cut. git never flushes a folder, and by default it does
// not flush the loose objects and refs that a user's own commands write, such as a lane's commits.
import fs from "node:fs";
import os from "node:os";
import process from "node:process";
import { join } from "../deps.ts";
import {
  deleteOwnFolder,
  listFolder,
  lstat,
  makeFolder,
  removeFile,
  walk,
  writeFile,
} from "../system/files.ts";
import { flushAll } from "../system/flush.ts";
import { randomId } from "../system/text.ts";
import { refStorageOf } from "./ref_storage.ts";
import type { Repository } from "./repository.ts";

/** The system has written out anything older by itself. Linux does so after about 30 seconds. */
const WRITTEN_OUT_AFTER_MS = 60 * 60 * 1000;

const REF_FOLDERS = ["refs/heads", "refs/holdfast", "reftable"];

/** Flushes each object, branch and pin that any program has written or deleted since the last flush. */
export async function flushRepository(repo: Repository): Promise<void> {
  // The mark is an empty file. Its time, by the file system's own clock, is when the last whole flush began.
  const mark = join(repo.stateDir, "locks", "flushed");
  const nextMark = `${mark}.${randomId()}.tmp`;
  writeFile(nextMark, "");
  try {
    const now = fs.statSync(nextMark).mtimeMs;
    const last = lstat(mark)?.mtimeMs ?? 0;
    await flushAll(changedSince(repo, Math.max(last <= now ? last : 0, now - WRITTEN_OUT_AFTER_MS)));
    if (process.platform === "darwin") await emptyDriveCache(repo);
    fs.renameSync(nextMark, mark);
  } finally {
    removeFile(nextMark);
  }
}

/**
 * On macOS, fsync leaves data in the drive's cache. Only F_FULLFSYNC empties that, for every file that was flushed
 * before. The binary's runtime has no such call, so git makes it, for a throw-away object on the same drive.
 */
async function emptyDriveCache({ git, stateDir }: Repository): Promise<void> {
  const folder = join(stateDir, "tmp", `flush-${randomId()}`);
  makeFolder(folder);
  try {
    await git.bytes(["hash-object", "-w", "--stdin"], {
      input: folder,
      env: { GIT_OBJECT_DIRECTORY: folder },
      config: { "core.fsync": "loose-object", "core.fsyncMethod": "fsync" },
    });
  } finally {
    deleteOwnFolder(folder);
  }
}

/** git only ever creates and renames these files, so a folder that is unchanged holds no changed file. */
function changedSince(repo: Repository, time: number): string[] {
  const [{ commonDir }, { folder: ofRefs }] = [repo, refStorageOf(repo)];
  const hasChanged = (path: string): boolean => (lstat(path)?.ctimeMs ?? -1) >= time;
  const inside = (folder: string): string[] => listFolder(folder).map((name) => `${folder}/${name}`);
  const objects = join(commonDir, "objects");
  const refFolders = REF_FOLDERS.map((name) => join(ofRefs, name)).flatMap((root) => [
    root,
    ...Array.from(walk(root)).filter(({ isFolder }) => isFolder).map(({ path }) => join(root, path)),
  ]);
  const folders = [...inside(objects), ...refFolders].filter(hasChanged);
  const others = [commonDir, objects, ofRefs, join(ofRefs, "refs"), join(ofRefs, "packed-refs")];
  return [...folders, ...[...folders.flatMap(inside), ...others].filter(hasChanged)];
}

/**
 * The lock files on refs and on the config that are older than the last start of this machine. git holds each for
 * an instant, so a power cut has left these. The record that would prove one to be holdfast's is not flushed.
 */
export function locksFromBeforeBoot(repo: Repository): string[] {
  const { folder } = refStorageOf(repo);
  const bootedAt = Date.now() - os.uptime() * 1000;
  const ofRefs = ["refs", "reftable"].flatMap((root) =>
    Array.from(walk(folder, root), ({ path }) => path).filter((path) => path.endsWith(".lock"))
  );
  return ["HEAD.lock", "packed-refs.lock", "packed-refs.new", ...ofRefs]
    .map((name) => join(folder, name)).concat(join(repo.commonDir, "config.lock"))
    .filter((path) => (lstat(path)?.mtimeMs ?? Infinity) < bootedAt);
}
