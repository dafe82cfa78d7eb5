// This folder makes, removes and restores lanes' branches and worktrees.
// This file is the teardown gate, the only code that removes a lane or a worktree. It moves worktrees to the trash.
import fs from "node:fs";
import { holdsIn, releaseHold } from "../audit/holds.ts";
import { LANE_RECORD, laneRecords } from "../audit/lane_record.ts";
import { isDetachedLane, worktreesByBranch } from "../audit/lanes.ts";
import {
  inspectWorktree,
  reasonToLeaveAlone,
  workInside,
  type WorktreeState,
} from "../checkout/lane_work.ts";
import { dirname, join } from "../deps.ts";
import { flushRepository } from "../git/durability.ts";
import { detachedHead } from "../git/holders.ts";
import { branchRef, HEADS, readRefs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import type { Survey } from "../git/survey.ts";
import { hasEmptyLink, linksBack } from "../git/worktree_links.ts";
import { type Checkout, rebaseHolding } from "../git/worktrees.ts";
import { type RefUpdate, updateRefs } from "../git/write_refs.ts";
import { type Config, protectedBy } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import { findNamed } from "../repo/patterns.ts";
import { mapLimited } from "../system/async.ts";
import { hasCode, messageOf } from "../system/errors.ts";
import { deleteWhatIsAllowed, exists, isWithin, removeIfEmpty, writeFile } from "../system/files.ts";
import { flush, flushAll } from "../system/flush.ts";
import { processesStayingIn } from "../system/processes.ts";
import {
  addEntry,
  begunEntries,
  fileSystemNow,
  pathsOfNote,
  saveEntry,
  trashedAdmin,
  trashedFiles,
  trashEntries,
  type TrashEntry,
} from "../trash/trash.ts";
import { removeBranchSettings } from "./branch_settings.ts";
import { backUpBranches } from "./branch_trash.ts";
import { putBack } from "./restore.ts";
import { markSetupDue } from "./setup_due.ts";

/** A lane whose content has been verified on the target, or that its user gives up, at this tip. */
export interface VerifiedLane {
  name: string;
  tip: string;
}

export interface Teardown {
  id: string;
  config: Config;
  lanes: readonly VerifiedLane[];
  /** Read just before the call. */
  survey: Survey;
  /** What the plan saw in the worktrees. It only saves git calls: each worktree is inspected again. */
  earlier?: readonly WorktreeState[];
  /** Only for lanes that their user gives up, or that the agent in them asks to remove. */
  waivers?: Waivers;
}

/** The reasons to keep a lane that `drop` can set aside. */
export interface Waivers {
  /** Work that no commit holds goes along into the trash. */
  allowDirty?: boolean;
  /** A lock on a worktree does not keep it. */
  unlock?: boolean;
  /** The caller's own processes, where it removes the lane in which it stands. */
  callers?: ReadonlySet<number>;
}

interface Inspection extends WorktreeState {
  /** The work that goes along into the trash. */
  work?: string;
}

const HAS_MOVED = "it has moved since: it has new commits";

interface Judgement {
  lane: VerifiedLane;
  reasonToKeep: string | null;
  hasBranch: boolean;
  inspections: Inspection[];
}

interface Trashed {
  lane: string;
  entry: TrashEntry;
  inspection: WorktreeState;
}

/** Why each lane would be kept, without removing any. */
export async function reasonsToKeep(
  context: Context,
  job: Omit<Teardown, "id">,
): Promise<Map<string, string>> {
  const judgements = await judge(context.repo, job);
  return new Map(
    judgements.flatMap(({ lane, reasonToKeep }) => reasonToKeep ? [[lane.name, reasonToKeep]] : []),
  );
}

async function judge(
  repo: Repository,
  { config, lanes, survey: { refs, worktrees }, earlier = [], waivers = {} }: Omit<Teardown, "id">,
): Promise<Judgement[]> {
  const worktreesOf = worktreesByBranch(worktrees);
  const isProtected = protectedBy(config);
  const folders = lanes.flatMap(({ name }) => worktreesOf(name)).map(({ path }) => path);
  const processes = (await processesStayingIn(folders)).filter(({ pid }) => !waivers.callers?.has(pid));

  return await mapLimited(lanes, async (lane): Promise<Judgement> => {
    const tip = refs.lane(lane.name);
    const own = worktreesOf(lane.name);
    const hasBranch = refs.branch(lane.name) !== undefined;
    const judgement: Judgement = { lane, reasonToKeep: null, hasBranch, inspections: [] };
    const keep = (reasonToKeep: string): Judgement => ({ ...judgement, reasonToKeep });
    if (!isDetachedLane(lane.name) && isProtected(lane.name)) return keep("it is protected");
    if (worktrees.some(({ path, ref }) => ref && path === lane.name)) return keep("it is on a branch now");
    const rebasing = rebaseHolding(worktrees, branchRef(lane.name));
    if (rebasing) return keep(`a rebase in ${rebasing.path} holds its branch`);
    if (tip === undefined && own.length > 0) return keep("its branch was deleted under its worktree");
    if (tip !== undefined && tip !== lane.tip) return keep(HAS_MOVED);
    for (const worktree of own) {
      try {
        const reason = reasonToLeaveAlone(repo, worktree, {
          worktrees,
          processes,
          ignoresLock: waivers.unlock,
        });
        if (reason) return keep(reason);
        const inspection = await inspectWorktree(
          repo,
          worktree,
          earlier.find((one) => one.worktree.gitDir === worktree.gitDir),
        );
        const work = await workInside(repo, inspection, lane.tip);
        if (work && !waivers.allowDirty) return keep(work);
        judgement.inspections.push({ ...inspection, work: work ?? undefined });
      } catch (error) {
        if (hasCode(error, "interrupted")) throw error;
        return keep(`its worktree could not be looked into: ${messageOf(error)}`);
      }
    }
    return judgement;
  });
}

/** Removes each lane that has no new work, and returns why each other is kept. It can be run again after a kill. */
export async function tearDown(context: Context, job: Teardown): Promise<Map<string, string>> {
  const { repo } = context;
  const kept = new Map<string, string>();
  if (job.lanes.length === 0) return kept;
  const lookedAt = fileSystemNow(repo);
  const judgements = await judge(repo, job);
  context.safePoint();

  for (const { lane, reasonToKeep } of judgements) if (reasonToKeep) kept.set(lane.name, reasonToKeep);
  const passed = judgements.filter(({ reasonToKeep }) => !reasonToKeep);
  const trashed = await trashLaneWorktrees(repo, job.id, lookedAt, passed, kept);
  for (const name of await movedHeads(repo, job.lanes, trashed)) {
    if (!kept.has(name)) kept.set(name, HAS_MOVED);
  }
  const going = judgements.filter(({ lane }) => !kept.has(lane.name));
  const branches = going.filter(({ hasBranch }) => hasBranch).map(({ lane }) => lane);
  backUpBranches(repo, job.id, branches.map(({ name }) => name));
  for (const [name, reason] of await deleteBranches(repo, branches)) kept.set(name, reason);

  for (const entry of kept.size > 0 ? trashEntries(repo, job.id) : []) {
    const problem = entry.lane !== null && kept.has(entry.lane) ? putBack(entry) : null;
    if (problem) context.warn(problem);
  }
  await forgetBranches(repo, going.map(({ lane }) => lane.name).filter((name) => !kept.has(name)));
  const gone = trashed.filter(({ lane }) => !kept.has(lane));
  await mapLimited(gone, ({ entry, inspection }) => dropDisposables(repo, entry, inspection, job.config));
  return kept;
}

/**
 * Moves the lanes' worktrees to the trash, and adds to `kept` each lane for which that fails.
 * Each step is flushed for all lanes before the next begins, so a power cut leaves what a kill could.
 */
async function trashLaneWorktrees(
  repo: Repository,
  id: string,
  lookedAt: number,
  passed: Judgement[],
  kept: Map<string, string>,
): Promise<Trashed[]> {
  const unlessKept = (lane: string, step: () => void): void => {
    try {
      if (!kept.has(lane)) step();
    } catch (error) {
      kept.set(lane, `its worktree could not be moved to the trash: ${messageOf(error)}`);
    }
  };
  const begun = begunEntries(repo, id);
  const trashed: Trashed[] = [];
  for (const { lane: { name: lane }, inspections } of passed) {
    for (const inspection of inspections) {
      const { path, gitDir } = inspection.worktree;
      unlessKept(lane, () => {
        const note = { lane, path, gitDir, lookedAt, work: inspection.work };
        const entry = begun.get(gitDir) ?? addEntry(repo, id, note);
        trashed.push({ lane, entry, inspection });
      });
    }
  }
  if (trashed.length === 0) return trashed;
  // The commits that hold the lanes, and the target's ref, reach the disk before any worktree leaves it.
  await Promise.all([
    flushRepository(repo),
    flushAll(trashed.flatMap(({ entry }) => pathsOfNote(repo, entry))),
  ]);
  for (const { lane, entry } of trashed) unlessKept(lane, () => moveFiles(repo, entry));
  await flushAll(trashed.map(({ entry }) => dirname(entry.path)));
  for (const { lane, entry } of trashed) unlessKept(lane, () => moveAdminFolder(entry));
  await flushAll(trashed.map(({ entry }) => dirname(entry.gitDir)));
  return trashed;
}

/**
 * The detached lanes that got a commit on their way to the trash. For a branch, the conditional deletion detects a
 * new commit.
 */
async function movedHeads(
  repo: Repository,
  lanes: readonly VerifiedLane[],
  trashed: Trashed[],
): Promise<string[]> {
  const moved = await mapLimited(
    trashed.filter(({ lane }) => isDetachedLane(lane)),
    async ({ lane, entry }) => {
      const [head] = await detachedHead(repo, trashedAdmin(entry), entry.gitDir);
      return head === lanes.find(({ name }) => name === lane)?.tip ? [] : [lane];
    },
  );
  return moved.flat();
}

/** Moves a worktree that is no verified lane, such as a conflict's or a half-made one, to the trash. */
export function trashWorktree(repo: Repository, id: string, { path, gitDir }: Checkout): TrashEntry {
  const entry = addEntry(repo, id, { lane: null, path, gitDir, lookedAt: fileSystemNow(repo) });
  pathsOfNote(repo, entry).forEach(flush);
  moveFiles(repo, entry);
  moveAdminFolder(entry);
  return entry;
}

/**
 * Moves the folder if it is the worktree's: it links back to the admin folder, git was killed before it had filled
 * that link, or it lies in holdfast's state folder. Any other folder stays.
 */
function moveFiles(repo: Repository, entry: TrashEntry): void {
  const { path, elsewhere } = entry;
  removeIfEmpty(path);
  if (!linksBack(entry) && !hasEmptyLink(path) && !(isWithin(path, repo.stateDir) && exists(path))) return;
  try {
    fs.renameSync(path, trashedFiles(entry));
  } catch (error) {
    if (!hasCode(error, "EXDEV")) throw error;
    // This trash folder may lie inside a checkout, where it must not show as untracked.
    writeFile(join(dirname(elsewhere), ".gitignore"), "*\n");
    flush(dirname(path));
    fs.renameSync(path, elsewhere);
  }
}

function moveAdminFolder(entry: TrashEntry): void {
  if (exists(entry.gitDir)) fs.renameSync(entry.gitDir, trashedAdmin(entry));
}

/** Deletes each branch that is still at its verified tip. Returns the others, each with the reason. */
async function deleteBranches(
  repo: Repository,
  lanes: VerifiedLane[],
  tries = 2,
): Promise<[string, string][]> {
  const deletions = lanes.map(({ name, tip }): RefUpdate => ({
    verb: "delete",
    ref: branchRef(name),
    oid: tip,
  }));
  const failure = await updateRefs(repo, deletions).then(() => null, messageOf);
  if (failure === null) return [];

  const refs = await readRefs(repo, [HEADS]);
  const left = lanes.filter(({ name }) => refs.branch(name) !== undefined);
  const isFree = ({ name, tip }: VerifiedLane): boolean =>
    tries > 1 && refs.branch(name) === tip && !exists(join(repo.commonDir, `${branchRef(name)}.lock`));
  const reasonFor = ({ name, tip }: VerifiedLane): string =>
    refs.branch(name) === tip ? `its branch could not be deleted: ${failure.split("\n", 1)[0]}` : HAS_MOVED;
  return [
    ...left.filter((lane) => !isFree(lane)).map((lane): [string, string] => [lane.name, reasonFor(lane)]),
    ...await deleteBranches(repo, left.filter(isFree), tries - 1),
  ];
}

async function forgetBranches(repo: Repository, names: string[]): Promise<void> {
  const recorded = laneRecords(repo);
  for (const name of names) if (recorded.has(name)) LANE_RECORD.file(repo, name).remove();
  for (const name of names.filter(holdsIn(repo))) releaseHold(repo, name);
  await removeBranchSettings(repo, names);
}

/** Deletes from a trashed worktree the ignored paths that the config calls `disposable`. */
async function dropDisposables(
  repo: Repository,
  entry: TrashEntry,
  { state }: WorktreeState,
  config: Config,
): Promise<void> {
  const root = trashedFiles(entry);
  const ignored = state?.ignored.map((path) => path.replace(/\/$/, "")) ?? [];
  const found = await findNamed(repo, root, ignored, config.disposable);
  if (found.length === 0) return;
  if (config.setup !== undefined) markSetupDue(trashedAdmin(entry));
  // What this user may not delete stays in the trash, and `gc` reports it.
  for (const path of found) deleteWhatIsAllowed(join(root, path));
  // The note's time tells `gc` that these changes to folders were not a user's.
  if (!entry.isTranslated) saveEntry(entry, { durable: true });
}
