// The teardown gate: the only code that removes a lane or a worktree. Nothing is deleted, only moved to the trash.
import fs from "node:fs";
import { dropLaneRecord, laneRecords } from "../audit/lane_record.ts";
import { worktreesByBranch } from "../audit/lanes.ts";
import {
  inspectWorktree,
  reasonToLeaveAlone,
  workInside,
  type WorktreeState,
} from "../checkout/lane_work.ts";
import {
  addEntry,
  fileSystemNow,
  saveEntry,
  trashedAdmin,
  trashedFiles,
  trashEntries,
  type TrashEntry,
} from "../checkout/trash.ts";
import { dirname, join } from "../deps.ts";
import { branchRef, HEADS, readRefs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import type { Survey } from "../git/survey.ts";
import { linksBack } from "../git/worktree_links.ts";
import type { Checkout } from "../git/worktrees.ts";
import { type RefUpdate, updateRefs } from "../git/write_refs.ts";
import { type Config, protectedBy } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import { mapLimited } from "../system/async.ts";
import { hasCode, messageOf } from "../system/errors.ts";
import {
  deleteOwnFolder,
  exists,
  isWithin,
  makeFolder,
  removeIfEmpty,
  walk,
  writeFile,
} from "../system/files.ts";
import { pathMatcher } from "../system/glob.ts";
import { processesStayingIn } from "../system/processes.ts";
import { removeBranchSettings } from "./branch_settings.ts";
import { rememberBranches } from "./branch_trash.ts";
import { putBack } from "./restore.ts";

/** A lane whose content has been verified on the target, at this tip. */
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
  /** From the plan. They only save git calls: every worktree is looked into again. */
  earlier?: readonly WorktreeState[];
}

interface Judgement {
  lane: VerifiedLane;
  reasonToKeep: string | null;
  hasBranch: boolean;
  looks: WorktreeState[];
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
  { config, lanes, survey: { refs, worktrees }, earlier = [] }: Omit<Teardown, "id">,
): Promise<Judgement[]> {
  const worktreesOf = worktreesByBranch(worktrees);
  const isProtected = protectedBy(config);
  const folders = lanes.flatMap(({ name }) => worktreesOf(name)).map(({ path }) => path);
  const around = { worktrees, processes: await processesStayingIn(folders) };

  return await mapLimited(lanes, async (lane): Promise<Judgement> => {
    const tip = refs.branch(lane.name);
    const own = worktreesOf(lane.name);
    const judgement: Judgement = { lane, reasonToKeep: null, hasBranch: tip !== undefined, looks: [] };
    const keep = (reasonToKeep: string): Judgement => ({ ...judgement, reasonToKeep });
    if (isProtected(lane.name)) return keep("it is protected");
    if (tip === undefined && own.length > 0) return keep("its branch was deleted under its worktree");
    if (tip !== undefined && tip !== lane.tip) return keep("it has moved since: it has new commits");
    for (const worktree of own) {
      try {
        const plain = reasonToLeaveAlone(repo, worktree, around);
        if (plain) return keep(plain);
        const look = await inspectWorktree(
          repo,
          worktree,
          earlier.find((one) => one.worktree.gitDir === worktree.gitDir),
        );
        const work = await workInside(repo, look);
        if (work) return keep(work);
        judgement.looks.push(look);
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

  // A killed run may have moved a worktree's files, and not yet its admin folder.
  const begun = new Map(trashEntries(repo, job.id).map((entry) => [entry.gitDir, entry]));
  const trashed: { entry: TrashEntry; look: WorktreeState }[] = [];
  for (const { lane, reasonToKeep, looks } of judgements) {
    if (reasonToKeep) kept.set(lane.name, reasonToKeep);
    for (const look of reasonToKeep ? [] : looks) {
      try {
        const { path, gitDir } = look.worktree;
        const earlier = begun.get(gitDir);
        const entry = earlier && exists(trashedFiles(earlier))
          ? earlier
          : addEntry(repo, job.id, { lane: lane.name, path, gitDir, lookedAt });
        moveToTrash(repo, entry);
        trashed.push({ entry, look });
      } catch (error) {
        kept.set(lane.name, `its worktree could not be moved to the trash: ${messageOf(error)}`);
      }
    }
  }
  const going = judgements.filter(({ lane }) => !kept.has(lane.name));
  const branches = going.filter(({ hasBranch }) => hasBranch).map(({ lane }) => lane);
  rememberBranches(repo, job.id, branches.map(({ name }) => name));
  for (const [name, reason] of await deleteBranches(repo, branches)) kept.set(name, reason);

  for (const entry of kept.size > 0 ? trashEntries(repo, job.id) : []) {
    const problem = entry.lane !== null && kept.has(entry.lane) ? putBack(entry) : null;
    if (problem) context.warn(problem);
  }
  await forgetBranches(repo, going.map(({ lane }) => lane.name).filter((name) => !kept.has(name)));
  for (const { entry, look } of trashed) {
    if (!kept.has(entry.lane ?? "")) dropDisposables(entry, look, job.config);
  }
  return kept;
}

/** Moves a worktree that is no verified lane, such as a conflict's or a half-made one, to the trash. */
export function trashWorktree(
  repo: Repository,
  id: string,
  { path, gitDir }: Checkout,
  lane: string | null,
): TrashEntry {
  const entry = addEntry(repo, id, { lane, path, gitDir, lookedAt: fileSystemNow(repo) });
  moveToTrash(repo, entry);
  return entry;
}

/**
 * Renames a worktree's files, then its admin folder, into the trash. Either may be gone already.
 * A folder that does not link back to the admin folder stays, unless it lies in holdfast's state folder.
 */
function moveToTrash(repo: Repository, entry: TrashEntry): void {
  const { path, gitDir } = entry;
  removeIfEmpty(path);
  if (linksBack({ path, gitDir }) || (isWithin(path, repo.stateDir) && exists(path))) {
    try {
      fs.renameSync(path, trashedFiles(entry));
    } catch (error) {
      if (!hasCode(error, "EXDEV")) throw error;
      makeFolder(dirname(entry.elsewhere));
      // It may lie inside someone's work tree.
      writeFile(join(dirname(entry.elsewhere), ".gitignore"), "*\n");
      fs.renameSync(path, entry.elsewhere);
    }
  }
  if (exists(gitDir)) fs.renameSync(gitDir, trashedAdmin(entry));
}

/** Deletes branches at their verified tips only. Returns why any was not. */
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
    refs.branch(name) === tip
      ? `its branch could not be deleted: ${failure.split("\n", 1)[0]}`
      : "it has moved since: it has new commits";
  return [
    ...left.filter((lane) => !isFree(lane)).map((lane): [string, string] => [lane.name, reasonFor(lane)]),
    ...await deleteBranches(repo, left.filter(isFree), tries - 1),
  ];
}

async function forgetBranches(repo: Repository, names: string[]): Promise<void> {
  const recorded = laneRecords(repo);
  for (const name of names) if (recorded.has(name)) dropLaneRecord(repo, name);
  await removeBranchSettings(repo, names);
}

/** Ignored paths that the config says are not worth keeping. */
function dropDisposables(entry: TrashEntry, { state }: WorktreeState, config: Config): void {
  if (config.disposable.length === 0 || state === null) return;
  const isDisposable = pathMatcher(config.disposable);
  const root = trashedFiles(entry);
  for (const ignored of state.ignored.map((path) => path.replace(/\/$/, ""))) {
    const found = isDisposable(ignored)
      ? [ignored]
      : Array.from(walk(root, ignored), ({ path }) => path).filter(isDisposable);
    for (const path of found) deleteOwnFolder(join(root, path));
  }
  if (!entry.isTranslated) saveEntry(entry);
}
