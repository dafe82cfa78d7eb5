// Saves a deleted branch's settings, reflog, lane record and hold in the trash, so that `undo` can restore them.
import { type Hold, holdsIn, putOnHold } from "../audit/holds.ts";
import { type LaneRecord, laneRecords, saveLaneRecord } from "../audit/lane_record.ts";
import { addSetting } from "../git/config.ts";
import { reflogPath } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { stateFormat } from "../store/format.ts";
import { someFields } from "../store/shape.ts";
import { exists, readText, writeFile } from "../system/files.ts";
import { withoutCredentials } from "../system/text.ts";
import { settingsOfBranches } from "./branch_settings.ts";

interface BranchBackup {
  name: string;
  settings: [key: string, value: string][];
  /** The text of its reflog file. A reftable repository has none. */
  reflog?: string;
  record?: LaneRecord;
  hold?: Hold;
}

export const BRANCHES_NOTE = stateFormat({
  place: "trash/ID/branches.json",
  version: 1,
  shape: someFields<{ branches: BranchBackup[] }>({ branches: Array.isArray }),
  holds: "The settings, reflogs and records of the branches that a job deleted.",
  until: "`gc`",
});

/** Only the end of a longer reflog is saved. That is enough to tell which commits the lane made. */
const REFLOG_CHARACTERS = 64 * 1024;
const NOTE_CHARACTERS = 8 * 1024 * 1024;

export function savedBackups(repo: Repository, id: string): BranchBackup[] {
  return BRANCHES_NOTE.file(repo, id).read()?.branches ?? [];
}

export function backUpBranches(repo: Repository, id: string, names: string[]): void {
  if (names.length === 0) return;
  const records = laneRecords(repo);
  const holdOf = holdsIn(repo);
  const branchSettings = settingsOfBranches(repo);
  const earlier = savedBackups(repo, id);
  const known = new Set(earlier.map(({ name }) => name));
  const room = Math.min(REFLOG_CHARACTERS, NOTE_CHARACTERS / names.length);
  const added = names.filter((name) => !known.has(name)).map((name): BranchBackup => {
    // `git push -u URL` and `git pull URL` write the URL here, with any credentials.
    const text = readText(reflogPath(repo, name));
    const reflog = text && withoutCredentials(text);
    return {
      name,
      settings: branchSettings.get(name)?.map(([key, value]) => [key, withoutCredentials(value)]) ?? [],
      reflog: reflog && reflog.length > room
        ? reflog.slice(reflog.indexOf("\n", reflog.length - room) + 1)
        : reflog,
      record: records.get(name),
      hold: holdOf(name) ?? undefined,
    };
  });
  BRANCHES_NOTE.file(repo, id).write({ branches: [...earlier, ...added] });
}

/** Gives branches that `undo` has just made again their settings, reflogs, lane records and holds. */
export async function restoreBranchBackups(
  repo: Repository,
  id: string,
  names: ReadonlySet<string>,
): Promise<void> {
  for (const { name, settings, reflog, record, hold } of savedBackups(repo, id)) {
    if (!names.has(name)) continue;
    if (record) saveLaneRecord(repo, record);
    if (hold) putOnHold(repo, name, hold);
    const path = reflogPath(repo, name);
    if (reflog && exists(path)) writeFile(path, reflog);
    for (const [key, value] of settings) {
      if (
        repo.settings.entries.some((entry) =>
          entry[0] === key && withoutCredentials(entry[1] ?? "") === value
        )
      ) continue;
      await addSetting(repo, key, value);
    }
  }
}
