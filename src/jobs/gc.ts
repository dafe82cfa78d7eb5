// `gc`: the only code that empties the trash.
import { checksFolder, logsFolder } from "../scratch/check.ts";
import { DEFAULT_CONFIG } from "../repo/config.ts";
import { confirmPlan } from "../confirm.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { dirname, join } from "../deps.ts";
import { hasCode } from "../system/errors.ts";
import { deleteOwnFolder, isWithin, listFolder, lstat, removeFile, removeIfEmpty } from "../system/files.ts";
import { readRefs, type Refs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { findLanding, forgetLandings, listLandings } from "../journal/journal_store.ts";
import { withLandingLock, withTargetLock } from "../landing/locks.ts";
import { lockEntries } from "../repo/lock.ts";
import { standingProcesses } from "../system/processes.ts";
import { resolveTarget } from "../repo/target.ts";
import { count, fileKey } from "../system/text.ts";
import {
  NOTE_FILE,
  trashedFiles,
  trashEntries,
  trashFolder,
  trashRoot,
  trashSize,
  writtenSince,
} from "../checkout/trash.ts";

const DAY_MS = 24 * 60 * 60 * 1000;

/** How much to empty. */
export interface GcOptions extends CommonOptions {
  /** Takes every finished landing, however young, and the scratch checkouts of checks. */
  all?: boolean;
}

/** What was emptied. */
export interface GcResult {
  /** The landings whose trash, pins and journals are gone. */
  removed: string[];
  /** Those that were due, and stay. */
  kept: { id: string; reason: string }[];
  /** The bytes of trash that were freed. */
  bytes: number;
  /** Whatever was warned of on the way. */
  warnings: string[];
}

export async function gc(options: GcOptions): Promise<GcResult> {
  const context = await Context.open(options);
  const { repo } = context;
  const refs = await readRefs(repo);
  const days = await keepTrashDays(repo, refs);
  const isOld = (time: number): boolean => options.all === true || time <= Date.now() - days * DAY_MS;

  const journals = await listLandings(context, refs, "all");
  const landings = journals.filter(({ ending, endedAt, startedAt }) =>
    ending && isOld(Date.parse(endedAt ?? startedAt))
  );
  const isBusy = new Set([
    ...journals.map(({ id }) => id),
    ...lockEntries(repo).filter(({ liveness }) => liveness !== "dead").map(({ caller }) => caller?.id),
  ]);
  // What doctor, start or a ledger write put in the trash belongs to no landing.
  const loose = listFolder(trashRoot(repo)).filter((id) =>
    !isBusy.has(id) && isOld(lstat(trashFolder(repo, id))?.mtimeMs ?? 0)
  );
  const due = [...landings.map(({ id }) => id), ...loose];
  context.step("Looking through the trash");
  const kept = due.flatMap((id) => reasonToKeep(repo, id).map((reason) => ({ id, reason })));
  const going = due.filter((id) => !kept.some((one) => one.id === id));
  const { bytes } = trashSize(repo, going);
  const scratches = options.all
    ? [...refs.under("refs/heads/").keys()].filter((name) => lstat(join(checksFolder(repo), fileKey(name))))
    : [];

  if (going.length > 0 || scratches.length > 0) {
    await confirmPlan(context, [
      `Delete for good the trash (${(bytes / 1e6).toFixed(1)} MB), pins and journals of ${
        count(going.length, "finished landing")
      }.`,
      "They can no longer be undone.",
      ...scratches.length > 0
        ? ["Also delete the scratch checkouts of checks, with their build caches."]
        : [],
    ]);
  }
  const removed: string[] = [];
  for (const id of going) {
    context.safePoint();
    context.step(`Emptying the trash of ${id}`);
    if (await withLandingLock(context, id, () => empty(context, id))) removed.push(id);
  }
  for (const name of scratches) {
    await withTargetLock(
      context,
      name,
      "gc",
      () => Promise.resolve(deleteOwnFolder(join(checksFolder(repo), fileKey(name)))),
    );
  }
  for (const file of listFolder(logsFolder(repo))) {
    const id = file.split("-", 1)[0] ?? "";
    const path = join(logsFolder(repo), file);
    if (removed.includes(id) || (!isBusy.has(id) && isOld(lstat(path)?.mtimeMs ?? 0))) removeFile(path);
  }
  return { removed, kept, bytes, warnings: context.warnings };
}

async function keepTrashDays(repo: Repository, refs: Refs): Promise<number> {
  try {
    return (await resolveTarget(repo, refs)).config.keepTrashDays;
  } catch (error) {
    if (!hasCode(error, "no-target")) throw error;
    return DEFAULT_CONFIG.keepTrashDays;
  }
}

function reasonToKeep(repo: Repository, id: string): string[] {
  const entries = trashEntries(repo, id);
  const processes = entries.length > 0 ? standingProcesses() : [];
  for (const entry of entries) {
    const standing = processes.find(({ folder }) => isWithin(folder, trashedFiles(entry)));
    if (standing) return [`process ${standing.pid} stands in ${trashedFiles(entry)}`];
    const written = writtenSince(entry);
    if (written) return [`${written} was written after it went to the trash`];
  }
  return [];
}

/** False where the landing has been opened again, or its trash written to, while the question was asked. */
async function empty(context: Context, id: string): Promise<boolean> {
  const { repo } = context;
  const journal = (await findLanding(context, id))?.journal;
  if (journal?.ending === null || (context.options.confirm && reasonToKeep(repo, id).length > 0)) {
    return false;
  }
  // The record goes first, so that no undo can restore a half-deleted worktree.
  if (journal) await forgetLandings(repo, [id]);
  for (const entry of trashEntries(repo, id)) {
    const { elsewhere, folder } = entry;
    deleteOwnFolder(elsewhere);
    if (listFolder(dirname(elsewhere)).every((name) => name === ".gitignore")) {
      removeFile(join(dirname(elsewhere), ".gitignore"));
      removeIfEmpty(dirname(elsewhere));
    }
    // Without its note, what a kill leaves of it no longer looks freshly written.
    removeFile(join(folder, NOTE_FILE));
  }
  deleteOwnFolder(trashFolder(repo, id));
  return true;
}
