// Bringing removed lanes back from the trash. It overwrites nothing, and can be run again after a kill.
import fs from "node:fs";
import { proveNewBranches } from "../claim/branch_proof.ts";
import { restoreBranchBackups } from "./branch_trash.ts";
import type { Context } from "../repo/context.ts";
import { dirname, join } from "../deps.ts";
import { messageOf } from "../system/errors.ts";
import {
  deleteOwnFolder,
  exists,
  listFolder,
  makeFolder,
  removeIfEmpty,
  writeFile,
} from "../system/files.ts";
import { HEADS, readRefs } from "../git/refs.ts";
import type { LaneTip } from "../audit/lanes.ts";
import { collidesWith } from "../checkout/obstacles.ts";
import { createBranches } from "../publish/publish.ts";
import { randomId, short } from "../system/text.ts";
import { trashedAdmin, trashedFiles, trashEntries, type TrashEntry } from "../checkout/trash.ts";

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
  for (const { name, tip } of lanes.filter(({ name, tip }) => isTaken(name) && branches.get(name) !== tip)) {
    problems.set(name, `another branch has its name now; its old tip is ${short(tip)}`);
  }
  const absent = lanes.filter(({ name }) => !isTaken(name));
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
  return problems;
}

/** Moves a trashed worktree back to where it was. Returns why not, where it cannot. */
export function putBack(entry: TrashEntry): string | null {
  const files = trashedFiles(entry);
  const admin = trashedAdmin(entry);
  const hasFiles = exists(files);
  try {
    if (hasFiles && exists(entry.path) && listFolder(entry.path).length > 0) {
      return `${entry.path} is in use again, so the worktree that was there stays in ${files}.`;
    }
    // A worktree whose folder had been deleted by hand is not registered again.
    if (!hasFiles && exists(admin)) return null;
    if (exists(admin)) {
      const gitDir = exists(entry.gitDir) ? `${entry.gitDir}-${randomId(4)}` : entry.gitDir;
      if (gitDir !== entry.gitDir) writeFile(join(files, ".git"), `gitdir: ${gitDir}\n`);
      makeFolder(dirname(gitDir));
      fs.renameSync(admin, gitDir);
    }
    if (hasFiles) {
      makeFolder(dirname(entry.path));
      removeIfEmpty(entry.path);
      fs.renameSync(files, entry.path);
    }
    deleteOwnFolder(entry.folder);
    return null;
  } catch (error) {
    return `The worktree of ${entry.path} stays in ${files}: ${messageOf(error)}`;
  }
}
