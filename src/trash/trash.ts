// This folder keeps the trash, where removed worktrees and replaced files wait until they are restored or expire.
// This file has the trash's entries: one for each worktree.
import fs from "node:fs";
import { basename, dirname, join, relative, resolve } from "../deps.ts";
import type { Repository } from "../git/repository.ts";
import { stateFormat, type StateOf } from "../store/format.ts";
import { fields, isNumber, isText, optional, orNull } from "../store/shape.ts";
import { writeAtomically } from "../system/atomic_write.ts";
import { exists, isWithin, lstat, walk } from "../system/files.ts";
import { fileKey } from "../system/text.ts";

/** Says where a trashed worktree came from. It is written first, so the worktree may not have been moved yet. */
export const TRASH_NOTE = stateFormat({
  place: "trash/ID/NAME/entry.json",
  version: 1,
  shape: fields({
    /** The lane to restore it with, or null for what `undo` does not bring back. */
    lane: orNull(isText),
    path: isText,
    gitDir: isText,
    /** When the gate inspected it, in milliseconds. A file that changed later may hold new work. */
    lookedAt: isNumber,
    /** The work in it that no commit holds, in words. Only `drop --allow-dirty` takes such work along. */
    work: optional(isText),
    /** Where its files go if they lie on another file system. */
    elsewhere: isText,
  }),
  holds: "Where a worktree in the trash came from.",
  until: "`gc`, `undo`",
});

type TrashNote = StateOf<typeof TRASH_NOTE>;

/** A note as it was read. If the repository was moved or copied since, its paths are translated. */
export interface TrashEntry extends TrashNote {
  folder: string;
  isTranslated?: boolean;
  /** This repository is a copy, and the original's trash would restore a worktree to the same path. */
  isPathShared?: boolean;
}

const noteIn = (folder: string) => TRASH_NOTE.at(join(folder, basename(TRASH_NOTE.definition.place)));

export function trashRoot(repo: Repository): string {
  return TRASH_NOTE.folder(repo);
}

export function trashFolder(repo: Repository, id: string): string {
  return join(trashRoot(repo), id);
}

/** Makes the folder and the note for a worktree that is about to be moved. */
export function addEntry(
  repo: Repository,
  id: string,
  note: Omit<TrashNote, "elsewhere">,
): TrashEntry {
  const name = `${basename(note.path).slice(0, 60)}-${fileKey(note.gitDir).slice(0, 8)}`;
  const elsewhere = join(dirname(note.path), ".holdfast-trash", `${id}-${name}`);
  const entry = { ...note, elsewhere, folder: join(trashFolder(repo, id), name) };
  saveEntry(entry);
  return entry;
}

export function saveEntry({ folder, ...note }: TrashEntry, options = { durable: false }): void {
  noteIn(folder).write(note, options);
}

/** What to flush for an entry's note to be on disk: the file, and the folders that lead to it. */
export function pathsOfNote(repo: Repository, { folder }: TrashEntry): string[] {
  return [noteIn(folder).path, folder, dirname(folder), trashRoot(repo), repo.stateDir];
}

export function trashEntries(repo: Repository, id: string): TrashEntry[] {
  return TRASH_NOTE.files(repo, id).flatMap((file) => {
    const note = file.read();
    return note ? [translated(repo, { ...note, folder: dirname(file.path) })] : [];
  });
}

/** By admin folder, a job's entries whose files have been moved. A kill may have left that admin folder behind. */
export function begunEntries(repo: Repository, id: string): Map<string, TrashEntry> {
  const begun = trashEntries(repo, id).filter((entry) => exists(trashedFiles(entry)));
  return new Map(begun.map((entry) => [entry.gitDir, entry]));
}

/** The admin folder in a note shows where the repository was when the note was written. */
function translated(repo: Repository, entry: TrashEntry): TrashEntry {
  const oldCommonDir = dirname(dirname(entry.gitDir));
  if (oldCommonDir === repo.commonDir || basename(dirname(entry.gitDir)) !== "worktrees") return entry;
  const translate = (path: string): string => resolve(repo.commonDir, relative(oldCommonDir, path));
  const isCopy = exists(join(oldCommonDir, relative(repo.commonDir, entry.folder)));
  const oldRoot = basename(oldCommonDir) === ".git" ? dirname(oldCommonDir) : oldCommonDir;
  const moved = { ...entry, gitDir: translate(entry.gitDir), isTranslated: true };
  // Only the repository moved: the folder that held the lane is still there.
  if (!isCopy && !isWithin(entry.path, oldRoot) && exists(dirname(entry.path))) return moved;
  const path = translate(entry.path);
  const isPathShared = isCopy && path === entry.path;
  // If both repositories would restore to this path, the folder at `elsewhere` belongs to the original repository.
  const elsewhere = isPathShared ? join(entry.folder, "files") : translate(entry.elsewhere);
  return { ...moved, path, elsewhere, isPathShared };
}

export function trashedAdmin(entry: TrashEntry): string {
  return join(entry.folder, "admin");
}

/** Where the worktree's files lie in the trash, or will once they are moved. */
export function trashedFiles(entry: TrashEntry): string {
  return exists(entry.elsewhere) ? entry.elsewhere : join(entry.folder, "files");
}

/** A file that someone wrote, or a folder that someone added to, after the gate inspected the worktree. */
export function writtenSince(entry: TrashEntry): string | null {
  const root = trashedFiles(entry);
  // The gate changes folders as it deletes disposable paths, and then saves the note again.
  const settledAt = noteIn(entry.folder).writtenAt() || entry.lookedAt;
  for (const { path, isFolder } of walk(root)) {
    const { mtimeMs = 0, ctimeMs = 0 } = lstat(join(root, path)) ?? {};
    // A write sets both times. An archive can date a file ahead, and a new hard link changes only the ctime.
    if (Math.min(mtimeMs, ctimeMs) > (isFolder ? settledAt : entry.lookedAt)) return join(root, path);
  }
  // The move to the trash set the root's ctime, so there a later mtime marks a date in the future.
  const { mtimeMs = 0, ctimeMs = 0 } = lstat(root) ?? {};
  return mtimeMs > settledAt && mtimeMs <= ctimeMs ? root : null;
}

/** The bytes that the trash of these jobs takes up, counting `mostFiles` at most. */
export function trashSize(
  repo: Repository,
  ids: string[],
  mostFiles = Infinity,
): { bytes: number; isExact: boolean } {
  const roots = ids.flatMap((id) => [
    trashFolder(repo, id),
    ...trashEntries(repo, id).map(trashedFiles).filter((files) => !isWithin(files, trashRoot(repo))),
  ]);
  let bytes = 0;
  let files = 0;
  for (const root of roots) {
    for (const { path, isFolder } of walk(root)) {
      if (isFolder) continue;
      if (++files > mostFiles) return { bytes, isExact: false };
      bytes += lstat(join(root, path))?.size ?? 0;
    }
  }
  return { bytes, isExact: true };
}

/** The time by the file system's own clock, which may run a tick behind the system's. */
export function fileSystemNow(repo: Repository): number {
  const probe = join(repo.stateDir, "locks", "clock");
  writeAtomically(probe, "", { durable: false });
  return fs.statSync(probe).mtimeMs;
}
