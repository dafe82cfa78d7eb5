// What a deleted branch loses besides its tip, kept so that `undo` can give it back.
import fs from "node:fs";
import { type LaneRecord, laneRecords, saveLaneRecord } from "../audit/lane_record.ts";
import { trashFolder } from "../checkout/trash.ts";
import { join } from "../deps.ts";
import { addSetting } from "../git/config.ts";
import { branchRef } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { exists, makeFolder, native, readText, writeFile } from "../system/files.ts";
import { readState, type StateFormat, writeAtomically } from "../system/state_file.ts";
import { randomId } from "../system/text.ts";
import { settingsOfBranches } from "./branch_settings.ts";

interface BranchBackup {
  name: string;
  settings: [key: string, value: string][];
  /** As the files backend stores it. Other backends give none. */
  reflog?: string;
  record?: LaneRecord;
}

interface BranchesNote {
  format: number;
  branches: BranchBackup[];
}

export const BRANCHES_NOTE: StateFormat<BranchesNote> = {
  version: 1,
  isWhole: (value): value is Record<string, unknown> & BranchesNote => Array.isArray(value.branches),
};

/** Enough of a long reflog to tell which commits the lane made. */
const REFLOG_CHARACTERS = 64 * 1024;
const NOTE_CHARACTERS = 8 * 1024 * 1024;

/** From so many branches on, freeing their files is worth putting off. */
const MANY = 16;

const notePath = (repo: Repository, id: string): string => join(trashFolder(repo, id), "branches.json");
const reflogPath = (repo: Repository, name: string): string => join(repo.commonDir, "logs", branchRef(name));

function remembered(repo: Repository, id: string): BranchBackup[] {
  const read = readState(notePath(repo, id), BRANCHES_NOTE);
  return read.kind === "read" ? read.state.branches : [];
}

export function rememberBranches(repo: Repository, id: string, names: string[]): void {
  if (names.length === 0) return;
  const records = laneRecords(repo);
  const branchSettings = settingsOfBranches(repo);
  const earlier = remembered(repo, id);
  const known = new Set(earlier.map(({ name }) => name));
  const room = Math.min(REFLOG_CHARACTERS, NOTE_CHARACTERS / names.length);
  const added = names.filter((name) => !known.has(name)).map((name): BranchBackup => {
    const reflog = readText(reflogPath(repo, name));
    return {
      name,
      settings: branchSettings.get(name) ?? [],
      reflog: reflog && reflog.length > room
        ? reflog.slice(reflog.indexOf("\n", reflog.length - room) + 1)
        : reflog,
      record: records.get(name),
    };
  });
  const note: BranchesNote = { format: BRANCHES_NOTE.version, branches: [...earlier, ...added] };
  writeAtomically(notePath(repo, id), JSON.stringify(note), { durable: false });
  if (added.length >= MANY) leaveFreeingToGc(repo, id, added.map(({ name }) => name));
}

/** With a second name in the trash, a file is quick to delete even where the disk is told of each freed block. */
function leaveFreeingToGc(repo: Repository, id: string, names: string[]): void {
  const folder = join(trashFolder(repo, id), `branch-files-${randomId(4)}`);
  makeFolder(folder);
  const files = names.flatMap((name) => [join(repo.commonDir, branchRef(name)), reflogPath(repo, name)]);
  for (const [at, file] of files.entries()) {
    try {
      fs.linkSync(native(file), `${folder}/${at}`);
    } catch {
      // A packed ref has no file, and not every file system has hard links.
    }
  }
}

/** For branches that have just been made again. */
export async function restoreBranchBackups(
  repo: Repository,
  id: string,
  names: ReadonlySet<string>,
): Promise<void> {
  for (
    const { name, settings, reflog, record } of remembered(repo, id).filter(({ name }) => names.has(name))
  ) {
    if (record) saveLaneRecord(repo, record);
    const path = reflogPath(repo, name);
    if (reflog && exists(path)) writeFile(path, reflog);
    for (const [key, value] of settings) {
      if (repo.settings.entries.some((entry) => entry[0] === key && entry[1] === value)) continue;
      await addSetting(repo, key, value);
    }
  }
}
