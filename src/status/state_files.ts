// Every state file that holdfast keeps, and whether this build can read it.
import { ACCEPTED_LOSS } from "../audit/accepted.ts";
import { LANE_RECORD } from "../audit/lane_record.ts";
import { SQUASHED_LANE } from "../audit/squashed.ts";
import { MOVE } from "../checkout/move_record.ts";
import { NOTE_FILE, TRASH_NOTE, trashRoot } from "../checkout/trash.ts";
import { BLAME_NOTE } from "../checks/blames.ts";
import { RESULT, RESULT_FILE } from "../checks/results.ts";
import { MEMORY, MEMORY_FOLDER } from "../conflicts/memory.ts";
import { join } from "../deps.ts";
import { DERIVE_STATE } from "../derive/state.ts";
import { INTENT } from "../git/locks.ts";
import type { Repository } from "../git/repository.ts";
import { SCRATCH_RECORD_FILE } from "../git/scratch_mark.ts";
import { SETUP_LINKS, SETUP_LINKS_FILE } from "../git/setup_links.ts";
import { adminFolders } from "../git/worktrees.ts";
import { BRANCHES_NOTE } from "../lane/branch_trash.ts";
import { JOURNAL } from "../records/journal.ts";
import { OUTCOME } from "../records/outcome.ts";
import { QUEUE_ENTRY, queueFolder, RUNNING_CHECK } from "../records/queue_entry.ts";
import { CALLER } from "../repo/lock.ts";
import { logsFolder } from "../repo/logs.ts";
import { PORTS, PORTS_FILE } from "../repo/ports.ts";
import { checkAdmin, checksFolder } from "../scratch/check_checkout.ts";
import { SCRATCH_RECORD } from "../scratch/record.ts";
import { exists, listFolder, lstat, walk } from "../system/files.ts";
import { readState, type StateFormat } from "../system/state_file.ts";
import { printable } from "../system/text.ts";
import { LANE_MERGE, LANE_MERGE_FILE } from "../work/lane_merge.ts";

export interface StateFile {
  path: string;
  kind:
    | "open-landing"
    | "closed-landing"
    | "lane"
    | "move"
    | "derive"
    | "lock"
    | "trash"
    | "checkout"
    | "queue";
  format: StateFormat<unknown>;
}

export function stateFiles(repo: Repository): StateFile[] {
  const under = (folder: string, kind: StateFile["kind"], format: StateFormat<unknown>): StateFile[] =>
    [...walk(join(repo.stateDir, folder))]
      .filter(({ path, isFolder }) => !isFolder && /\.(json|lock)$/.test(path))
      .map(({ path }) => ({ path: join(repo.stateDir, folder, path), kind, format }));
  const named = (
    folder: string,
    name: RegExp,
    kind: StateFile["kind"],
    format: StateFormat<unknown>,
  ): StateFile[] =>
    listFolder(folder).filter((file) => name.test(file)).map((file) => ({
      path: join(folder, file),
      kind,
      format,
    }));
  // The trash also holds users' files, so it is not walked.
  const trashNotes = listFolder(trashRoot(repo)).flatMap((id) => {
    const job = join(trashRoot(repo), id);
    return [join(job, "branches.json"), ...listFolder(job).map((name) => join(job, name, NOTE_FILE))];
  }).filter((path) => lstat(path)?.isFile());
  const admins = [
    ...adminFolders(repo).map(({ gitDir }) => gitDir),
    ...listFolder(checksFolder(repo)).map((key) => checkAdmin(join(checksFolder(repo), key))),
  ];
  const inAdmins = (name: string, format: StateFormat<unknown>): StateFile[] =>
    admins.map((gitDir) => join(gitDir, name)).filter(exists).map((path) => ({
      path,
      kind: "checkout",
      format,
    }));
  return [
    ...under("landings/open", "open-landing", JOURNAL),
    ...under("landings/closed", "closed-landing", JOURNAL),
    ...under("lanes", "lane", LANE_RECORD),
    ...named(logsFolder(repo), /^failed-.*\.json$/, "queue", BLAME_NOTE),
    ...named(logsFolder(repo), RESULT_FILE, "queue", RESULT),
    ...named(logsFolder(repo), /-outcome\.json$/, "queue", OUTCOME),
    ...named(queueFolder(repo), /\.(waiting|taken|published|aborted|withdrawn)$/, "queue", QUEUE_ENTRY),
    ...named(queueFolder(repo), /\.check$/, "queue", RUNNING_CHECK),
    ...[join(repo.stateDir, PORTS_FILE)].filter(exists).map((path): StateFile => ({
      path,
      kind: "lane",
      format: PORTS,
    })),
    ...under("accepted", "lane", ACCEPTED_LOSS),
    ...under(MEMORY_FOLDER, "lane", MEMORY),
    ...under("squashed", "lane", SQUASHED_LANE),
    ...under("moves", "move", MOVE),
    ...under("derive", "derive", DERIVE_STATE),
    ...under("locks", "lock", CALLER).map((file) =>
      file.path.endsWith(".json") ? { ...file, format: INTENT } : file
    ),
    ...inAdmins(SCRATCH_RECORD_FILE, SCRATCH_RECORD),
    ...inAdmins(LANE_MERGE_FILE, LANE_MERGE),
    ...inAdmins(SETUP_LINKS_FILE, SETUP_LINKS),
    ...trashNotes.map((path): StateFile => ({
      path,
      kind: "trash",
      format: path.endsWith("/branches.json") ? BRANCHES_NOTE : TRASH_NOTE,
    })),
  ];
}

/** What is wrong with the file, if anything. One from a newer format is refused. */
export function faultOf({ path, format }: StateFile): string | null {
  const read = readState(path, format);
  return read.kind === "unreadable" ? `${printable(path)} is unreadable (${read.reason}).` : null;
}
