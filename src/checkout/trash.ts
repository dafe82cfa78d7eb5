// The trash: where removed worktrees wait, whole, until they are restored or expire.
import fs from "node:fs";
import { basename, dirname, join } from "../deps.ts";
import { exists, listFolder, lstat, walk } from "../system/files.ts";
import type { Repository } from "../git/repository.ts";
import { readState, type StateFormat, writeAtomically } from "../system/state_file.ts";
import { fileKey } from "../system/text.ts";

/** Written before a worktree is moved. Whatever has been moved so far lies beside it. */
export interface TrashNote {
  format: number;
  /** The lane to restore it with, or null for what `undo` does not bring back. */
  lane: string | null;
  path: string;
  gitDir: string;
  /** When it was last looked into, in milliseconds. A file that is newer was written by someone since. */
  lookedAt: number;
  /** Where its files go if they lie on another file system. */
  elsewhere: string;
}

export interface TrashEntry extends TrashNote {
  folder: string;
}

export const TRASH_NOTE: StateFormat<TrashNote> = {
  version: 1,
  isWhole: (value): value is Record<string, unknown> & TrashNote =>
    [value.path, value.gitDir, value.elsewhere].every((text) => typeof text === "string") &&
    typeof value.lookedAt === "number",
};

export const NOTE_FILE = "entry.json";

export function trashRoot(repo: Repository): string {
  return join(repo.stateDir, "trash");
}

export function trashFolder(repo: Repository, id: string): string {
  return join(trashRoot(repo), id);
}

export function newEntry(
  repo: Repository,
  id: string,
  note: Omit<TrashNote, "format" | "elsewhere">,
): TrashEntry {
  const name = `${basename(note.path).slice(0, 60)}-${fileKey(note.gitDir).slice(0, 8)}`;
  const elsewhere = join(dirname(note.path), ".holdfast-trash", `${id}-${name}`);
  return { ...note, format: TRASH_NOTE.version, elsewhere, folder: join(trashFolder(repo, id), name) };
}

export function saveEntry({ folder, ...note }: TrashEntry): void {
  writeAtomically(join(folder, NOTE_FILE), `${JSON.stringify(note)}\n`, { durable: false });
}

export function trashEntries(repo: Repository, id: string): TrashEntry[] {
  return listFolder(trashFolder(repo, id)).flatMap((name) => {
    const folder = join(trashFolder(repo, id), name);
    const read = readState(join(folder, NOTE_FILE), TRASH_NOTE);
    return read.kind === "read" ? [{ ...read.state, folder }] : [];
  });
}

export function trashedAdmin(entry: TrashEntry): string {
  return join(entry.folder, "admin");
}

/** Where the worktree's files lie, or would. */
export function trashedFiles(entry: TrashEntry): string {
  return exists(entry.elsewhere) ? entry.elsewhere : join(entry.folder, "files");
}

/** A file that someone wrote, or a folder that someone added to, after the worktree was last looked into. */
export function writtenSince(entry: TrashEntry): string | null {
  const root = trashedFiles(entry);
  const settledAt = lstat(join(entry.folder, NOTE_FILE))?.mtimeMs ?? entry.lookedAt;
  for (const { path, isFolder } of walk(root)) {
    const changedAt = lstat(join(root, path))?.mtimeMs ?? 0;
    if (changedAt > (isFolder ? settledAt : entry.lookedAt)) return join(root, path);
  }
  return (lstat(root)?.mtimeMs ?? 0) > settledAt ? root : null;
}

/** The bytes that the trash of these jobs takes up, counting `mostFiles` at most. */
export function trashSize(
  repo: Repository,
  ids: string[],
  mostFiles = Infinity,
): { bytes: number; isExact: boolean } {
  const roots = ids.flatMap((
    id,
  ) => [trashFolder(repo, id), ...trashEntries(repo, id).map(({ elsewhere }) => elsewhere)]);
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
