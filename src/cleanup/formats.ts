// The list of all state formats, and what goes through their files: the checks of `status` and `upgrade`, and `gc`.
import { ACCEPTED_LOSS } from "../audit/accepted.ts";
import { HOLD } from "../audit/holds.ts";
import { LANE_RECORD } from "../audit/lane_record.ts";
import { SQUASHED_LANE } from "../audit/squashed.ts";
import { MOVE } from "../checkout/move_record.ts";
import { BLAME_NOTE } from "../checks/blames.ts";
import { TIP_HISTORY } from "../checks/candidate.ts";
import { RESULT } from "../checks/results.ts";
import { MEMORY } from "../conflicts/memory.ts";
import { join } from "../deps.ts";
import { DERIVE_STATE } from "../derive/state.ts";
import { INTENT } from "../git/locks.ts";
import type { Repository } from "../git/repository.ts";
import { SETUP_LINKS } from "../git/setup_links.ts";
import { adminFolders } from "../git/worktrees.ts";
import { BRANCHES_NOTE } from "../lane/branch_trash.ts";
import { NAMED_LOSSES } from "../losses/named.ts";
import { JOURNAL } from "../records/journal.ts";
import { OUTCOME } from "../records/outcome.ts";
import { QUEUE_ENTRY, RUNNING_CHECK } from "../records/queue_entry.ts";
import { UPDATE_RECORD } from "../records/updates.ts";
import type { Context } from "../repo/context.ts";
import { TICKET } from "../repo/lock.ts";
import { PORTS } from "../repo/ports.ts";
import { checkAdminsIn, checksFolder } from "../scratch/check_checkout.ts";
import { SCRATCH_RECORD } from "../scratch/record.ts";
import { SETUP_COPY } from "../scratch/setup_copies.ts";
import { ADOPTION } from "../stack/adoption.ts";
import { type Format, type GcFacts, isOfEndedJob } from "../store/format.ts";
import type { StateFile } from "../store/state_file.ts";
import { listFolder, lstat, removeFile } from "../system/files.ts";
import { printable } from "../system/text.ts";
import { TASK } from "../tasks/record.ts";
import { TRASH_NOTE } from "../trash/trash.ts";
import { LANE_MERGE } from "../work/lane_merge.ts";

/** In the order of the manual's table. */
export const STATE_FORMATS: Format<object, Repository>[] = [
  JOURNAL,
  OUTCOME,
  QUEUE_ENTRY,
  RUNNING_CHECK,
  RESULT,
  TIP_HISTORY,
  BLAME_NOTE,
  MOVE,
  LANE_RECORD,
  HOLD,
  ADOPTION,
  UPDATE_RECORD,
  PORTS,
  SETUP_COPY,
  ACCEPTED_LOSS,
  NAMED_LOSSES,
  SQUASHED_LANE,
  MEMORY,
  TRASH_NOTE,
  BRANCHES_NOTE,
  DERIVE_STATE,
  TASK,
  TICKET,
  INTENT,
];

export const CHECKOUT_FORMATS: Format<object, string>[] = [SCRATCH_RECORD, LANE_MERGE, SETUP_LINKS];

/** The formats that have a file for each past job, until `gc` deletes it. */
export const FORMATS_OF_PAST_JOBS: Format<object, Repository>[] = [JOURNAL, TRASH_NOTE, BRANCHES_NOTE];

export function stateFiles(repo: Repository, formats = STATE_FORMATS): StateFile<object>[] {
  const admins = [
    ...adminFolders(repo).map(({ gitDir }) => gitDir),
    ...listFolder(checksFolder(repo)).flatMap((key) =>
      checkAdminsIn(join(checksFolder(repo), key)).map(({ gitDir }) => gitDir)
    ),
  ];
  return [
    ...formats.flatMap((format) => format.files(repo)),
    ...CHECKOUT_FORMATS.flatMap((format) => admins.map((gitDir) => format.file(gitDir))),
  ].filter(({ path }) => lstat(path)?.isFile());
}

/** Whether the file is unreadable. If so, warns of it, unless its reader has. A file of a newer version is refused. */
export function warnIfUnreadable(context: Context, file: StateFile<object>): boolean {
  const read = file.inspect();
  if (read.kind === "unreadable" && !hasWarnedOf(context, file)) {
    context.warn(`${printable(file.path)} is unreadable (${read.reason}).`);
  }
  return read.kind === "unreadable";
}

export function hasWarnedOf({ warnings }: Context, { path }: StateFile<object>): boolean {
  return warnings.some((warning) => warning.startsWith(path));
}

/** Deletes the files that have expired by their format's rule, and the logs of the jobs that have. */
export function deleteExpired(repo: Repository, gc: GcFacts): void {
  const formats = STATE_FORMATS.filter(({ definition }) => definition.isExpired);
  const known = new Set<string>();
  for (const format of formats) {
    for (const file of format.files(repo)) {
      known.add(file.path);
      if (format.definition.isExpired?.(gc, file)) file.remove();
    }
  }
  // The other files in those folders are logs, whose names start with a job's id, and drafts that a kill left.
  for (const folder of new Set(formats.map((format) => format.folder(repo)))) {
    for (const name of listFolder(folder)) {
      const path = join(folder, name);
      const file = { blanks: name.split("-"), writtenAt: () => lstat(path)?.mtimeMs ?? 0 };
      if (!known.has(path) && isOfEndedJob(gc, file)) removeFile(path);
    }
  }
}
