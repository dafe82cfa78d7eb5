// `gc`: deletes the trash, pins and journals of finished landings, unless they hold the last copy of some work.
import { confirmPlan } from "../confirm.ts";
import { readRefs, type Refs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import type { Journal } from "../records/journal.ts";
import { findJournal, forgetLandings, listLandings } from "../records/journal_store.ts";
import { withLandingLock } from "../records/locks.ts";
import { DEFAULT_CONFIG } from "../repo/config.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { lockEntries, withLock } from "../repo/lock.ts";
import { resolveTarget } from "../repo/target.ts";
import { conflictAdmins, trashConflictWorktrees } from "../scratch/conflict_worktree.ts";
import { unusedSetupCopies } from "../scratch/setup_copies.ts";
import { unusedCheckCheckouts } from "../scratch/tidy.ts";
import { mapLimited } from "../system/async.ts";
import { hasCode, holdfast, refusal } from "../system/errors.ts";
import { listFolder, lstat, undeletable } from "../system/files.ts";
import { count } from "../system/text.ts";
import { expireTasks } from "../tasks/expiry.ts";
import { emptyTrash, isBeingEmptied } from "../trash/empty_trash.ts";
import { trashFolder, trashRoot, trashSize } from "../trash/trash.ts";
import { deleteExpired } from "./formats.ts";
import { findLastCopies, type FinishedJob, type LastCopy } from "./last_copies.ts";

const DAY_MS = 24 * 60 * 60 * 1000;

/** `gc` holds the locks of this many landings at a time, and deletes their pins in one git call. */
const BATCH = 64;

/** How much to empty. */
export interface GcOptions extends CommonOptions {
  /** Takes every finished landing, however young, the scratch checkouts of checks, and the copies of setups. */
  all?: boolean;
  /** Ids whose trash and pins go now, even if they are the last holder of some work. */
  drop?: string[];
}

/** Work that would be gone for good with a landing's trash and pin. */
export interface KeptWork {
  /** The landing, or the other job that made the trash. */
  id: string;
  /** What the work is. */
  reason: string;
  /** The ways on: one that saves the work, then the command that drops it. */
  remedies: string[];
}

/** What was emptied. */
export interface GcResult {
  /** The landings whose trash, pins and journals are gone. */
  removed: string[];
  /** Why others that were due stay. One landing can have several rows. */
  kept: KeptWork[];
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
  const dropped = new Set(options.drop);

  const journals = await listLandings(context, refs, "all");
  const isBusy = new Set([
    ...journals.map(({ id }) => id),
    ...lockEntries(repo).filter(({ liveness }) => liveness !== "dead").map(({ caller }) => caller?.id),
  ]);
  const due: FinishedJob[] = [
    ...journals.filter(({ id, ending, endedAt, startedAt }) =>
      ending && (dropped.has(id) || isOld(Date.parse(endedAt ?? startedAt)))
    ).map((journal) => ({ id: journal.id, journal })),
    // What doctor, start or a ledger write put in the trash belongs to no landing.
    ...listFolder(trashRoot(repo)).filter((id) =>
      !isBusy.has(id) &&
      (dropped.has(id) || isBeingEmptied(repo, id) || isOld(lstat(trashFolder(repo, id))?.mtimeMs ?? 0))
    ).map((id) => ({ id })),
  ];
  refuseOpen(dropped, journals);
  for (const id of dropped) {
    if (!due.some((job) => job.id === id)) context.warn(`No finished landing or trash has the id ${id}.`);
  }

  context.step("Looking through the trash");
  const found = await findLastCopies(context, refs, due);
  const isDropped = ({ id, isInUse }: LastCopy): boolean => dropped.has(id) && !isInUse;
  const kept = found.filter((copy) => !isDropped(copy));
  const going = without(due, kept);
  const { bytes } = trashSize(repo, going.map(({ id }) => id));
  const scratches = unusedCheckCheckouts(context, refs, { all: options.all === true, isOld });
  const setups = unusedSetupCopies(context, isOld);

  if (going.length > 0 || scratches.length > 0 || setups.amount > 0) {
    await confirmPlan(context, [
      `Delete for good the trash (${(bytes / 1e6).toFixed(1)} MB), pins and journals of ${
        count(going.length, "finished landing")
      }.`,
      "They can no longer be undone.",
      ...found.filter(isDropped).map(({ id, reason }) => `This work is deleted with ${id}: ${reason}.`),
      ...scratches.length > 0
        ? [`Also delete ${count(scratches.length, "scratch checkout")} of checks, with the build caches.`]
        : [],
      ...setups.amount > 0
        ? [`Also delete ${count(setups.amount, "copy", "copies")} of what setup made.`]
        : [],
    ]);
  }
  const removed = new Set<string>();
  // Every gc takes the locks in the same order, so two of them cannot wait for each other.
  going.sort((a, b) => a.id < b.id ? -1 : 1);
  for (let at = 0; at < going.length; at += BATCH) {
    context.safePoint();
    context.step(`Emptying the trash: ${at} of ${going.length} done`);
    const batch = await emptyBatch(context, going.slice(at, at + BATCH), isDropped);
    kept.push(...batch.kept);
    for (const id of batch.removed) removed.add(id);
  }
  for (const { lock, remove } of scratches) {
    if (lock === null) remove();
    else await withLock(context, lock, "gc", () => Promise.resolve(remove()));
  }
  await setups.remove();
  await trashStrayConflicts(context);
  await expireTasks(repo, refs, isOld);
  deleteExpired(repo, {
    isOld,
    wasRemoved: (id) => removed.has(id),
    isKept: (id) => isBusy.has(id) && !removed.has(id),
    hasLane: (name) => refs.lane(name) !== undefined,
  });
  const freed = bytes - trashSize(repo, [...removed]).bytes;
  return {
    removed: [...removed],
    kept: kept.map((copy) => keptWork(context, copy)),
    bytes: freed,
    warnings: context.warnings,
  };
}

/** Deletes the jobs' journals, pins and trash, under the jobs' locks. */
function emptyBatch(
  context: Context,
  jobs: FinishedJob[],
  isDropped: (copy: LastCopy) => boolean,
): Promise<{ removed: string[]; kept: LastCopy[] }> {
  const { repo, options } = context;
  return withLandingLocks(context, jobs.map(({ id }) => id), async () => {
    const refs = await readRefs(repo);
    const unchanged = await withSameEnding(context, refs, jobs);
    // While the prompt waited, a branch may have been deleted or the trash written to.
    const found = options.confirm ? await findLastCopies(context, refs, unchanged) : [];
    const kept = found.filter((copy) => !isDropped(copy));
    const removed = without(unchanged, kept).map(({ id }) => id);
    // The journals go first, so that no undo can restore a half-deleted worktree.
    await forgetLandings(repo, removed);
    for (const id of removed) for (const path of emptyTrash(repo, id)) context.warn(undeletable(path));
    return { removed, kept };
  });
}

function keptWork({ spell }: Context, { id, reason, rescue, isInUse }: LastCopy): KeptWork {
  return { id, reason, remedies: [rescue, ...isInUse ? [] : [holdfast(["gc", "--drop", id])]].map(spell) };
}

function without(jobs: FinishedJob[], kept: LastCopy[]): FinishedJob[] {
  const ids = new Set(kept.map(({ id }) => id));
  return jobs.filter(({ id }) => !ids.has(id));
}

function refuseOpen(dropped: Set<string>, journals: Journal[]): void {
  const open = journals.find(({ id, ending }) => ending === null && dropped.has(id));
  if (!open) return;
  throw refusal(
    "landing-open",
    `Landing ${open.id} is open, and gc takes only finished landings.`,
    holdfast(["resume", open.id], "finishes it"),
  );
}

function withLandingLocks<T>(context: Context, ids: string[], work: () => Promise<T>): Promise<T> {
  const [id, ...rest] = ids;
  return id === undefined
    ? work()
    : withLandingLock(context, id, () => withLandingLocks(context, rest, work));
}

/** Leaves out the landings that an `undo` has touched since they were examined. */
async function withSameEnding(context: Context, refs: Refs, jobs: FinishedJob[]): Promise<FinishedJob[]> {
  const same = await mapLimited(
    jobs,
    async ({ id, journal }) => (await findJournal(context, id, refs))?.ending === journal?.ending,
  );
  return jobs.filter((_, at) => same[at]);
}

async function keepTrashDays(repo: Repository, refs: Refs): Promise<number> {
  try {
    return (await resolveTarget(repo, refs)).config.keepTrashDays;
  } catch (error) {
    if (!hasCode(error, "no-target")) throw error;
    return DEFAULT_CONFIG.keepTrashDays;
  }
}

/** A conflict's checkout whose landing is not open may hold edits, so it waits in the trash for a later `gc`. */
async function trashStrayConflicts(context: Context): Promise<void> {
  const isOpen = async (id: string): Promise<boolean> => (await findJournal(context, id))?.ending === null;
  for (const { id } of conflictAdmins(context.repo)) {
    if (await isOpen(id)) continue;
    await withLandingLock(context, id, async () => {
      const place = await isOpen(id) ? null : trashConflictWorktrees(context.repo, id);
      if (place) context.note(`Landing ${id} is not open, so the checkout of its conflict went to ${place}`);
    });
  }
}
