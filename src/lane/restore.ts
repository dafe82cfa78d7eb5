// Bringing removed lanes back from the trash. It overwrites nothing, and can be run again after a kill.
import fs from "node:fs";
import { isDetachedLane, type LaneTip } from "../audit/lanes.ts";
import { collidesWith } from "../checkout/obstacles.ts";
import { proveNewBranches } from "../claim/branch_proof.ts";
import { dirname } from "../deps.ts";
import { HEADS, readRefs } from "../git/refs.ts";
import { gitDirNamedBy, writeLinks } from "../git/worktree_links.ts";
import { createBranches } from "../publish/publish.ts";
import type { Context } from "../repo/context.ts";
import { holdfast, laneArgs, messageOf, refusal, sentence } from "../system/errors.ts";
import { deleteOwnFolder, exists, listFolder, removeIfEmpty } from "../system/files.ts";
import { flush, makeFolderDurably } from "../system/flush.ts";
import { randomId, short } from "../system/text.ts";
import { trashedAdmin, trashedFiles, trashEntries, type TrashEntry } from "../trash/trash.ts";
import { restoreBranchBackups } from "./branch_trash.ts";

function withNameTaken(branches: ReadonlyMap<string, string>, lanes: LaneTip[]): LaneTip[] {
  const isTaken = collidesWith(branches.keys());
  return lanes.filter(({ name, tip }) => isTaken(name) && branches.get(name) !== tip);
}

/** Refuses if a lane could not come back, because its name or its folder is in use again. */
export async function refuseTakenPlaces({ repo }: Context, id: string, lanes: LaneTip[]): Promise<void> {
  const branches = (await readRefs(repo, [HEADS])).under(HEADS);
  const [named] = withNameTaken(branches, lanes);
  const placed = trashEntries(repo, id).find((entry) =>
    lanes.some(({ name }) => name === entry.lane) && !entry.isPathShared && exists(trashedFiles(entry)) &&
    listFolder(entry.path).length > 0
  );
  const name = named?.name ?? placed?.lane;
  if (!name) return;
  const problem = named ? "another branch has its name now" : `${placed?.path} is in use again`;
  const isLane = branches.has(name) || (isDetachedLane(name) && gitDirNamedBy(name) !== null);
  throw refusal(
    named ? "name-clash" : "path-in-use",
    `${name} cannot come back: ${problem}. Nothing changed.`,
    ...isLane
      ? [holdfast(laneArgs(["drop"], [name]), "gives the new one up; then run the same command again")]
      : [],
    sentence(
      named ? "Rename that branch" : "Move that folder away",
      ", then run ",
      holdfast(["undo", id]),
      ".",
    ),
  );
}

/** Makes the lanes' branches and worktrees again. Returns what stood in the way, by lane. */
export async function restoreLanes(
  context: Context,
  id: string,
  lanes: LaneTip[],
): Promise<Map<string, string>> {
  const { repo } = context;
  const branches = (await readRefs(repo, [HEADS])).under(HEADS);
  const isTaken = collidesWith(branches.keys());
  const problems = new Map<string, string>();
  for (const { name, tip } of withNameTaken(branches, lanes)) {
    problems.set(name, `another branch has its name now; its old tip is ${short(tip)}`);
  }
  const absent = lanes.filter(({ name }) => !isDetachedLane(name) && !isTaken(name));
  await createBranches(repo, await proveNewBranches(repo, absent), `holdfast: undo ${id}`);
  const restored = new Set(lanes.map(({ name }) => name).filter((name) => !problems.has(name)));
  await restoreBranchBackups(repo, id, restored);

  for (const entry of trashEntries(repo, id)) {
    if (entry.lane === null) continue;
    const problem = restored.has(entry.lane)
      ? putBack(entry)
      : `Its worktree stays in ${trashedFiles(entry)}.`;
    if (problem) problems.set(entry.lane, [problems.get(entry.lane), problem].filter(Boolean).join(". "));
  }
  for (const { name, tip } of lanes) {
    if (isDetachedLane(name) && !exists(name) && !problems.has(name)) {
      problems.set(name, `it has no folder to restore; its old tip is ${short(tip)}`);
    }
  }
  return problems;
}

/** Moves a trashed worktree back to where it was. Returns why it cannot, or null. */
export function putBack(entry: TrashEntry): string | null {
  const { path } = entry;
  const [files, admin] = [trashedFiles(entry), trashedAdmin(entry)];
  const hasFiles = exists(files);
  try {
    if (hasFiles && entry.isPathShared) {
      return `${path} is the place of the repository that this one was copied from, so the worktree stays in ${files}.`;
    }
    if (hasFiles && listFolder(path).length > 0) {
      return `${path} is in use again, so the worktree that was there stays in ${files}.`;
    }
    if (exists(admin)) {
      // A worktree whose folder had been deleted by hand is not registered again, unless its index holds work.
      const isLinked = gitDirNamedBy(path) === entry.gitDir && !exists(entry.gitDir);
      if (!hasFiles && !isLinked && (!entry.work || exists(path) || exists(entry.gitDir))) return null;
      const gitDir = exists(entry.gitDir) ? `${entry.gitDir}-${randomId(4)}` : entry.gitDir;
      if ((hasFiles || isLinked) && (gitDir !== entry.gitDir || entry.isTranslated)) {
        writeLinks({ path, gitDir }, { path: hasFiles ? files : path, gitDir: admin });
      }
      makeFolderDurably(dirname(gitDir));
      fs.renameSync(admin, gitDir);
    }
    if (hasFiles) {
      makeFolderDurably(dirname(path));
      removeIfEmpty(path);
      fs.renameSync(files, path);
    }
    // After a power cut, the entry must not be gone while the worktree is still in it.
    [dirname(path), dirname(entry.gitDir)].forEach(flush);
    deleteOwnFolder(entry.folder);
    return null;
  } catch (error) {
    return `The worktree of ${path} stays in ${files}: ${messageOf(error)}`;
  }
}
