// The folder that holds the scratch checkouts. Tools look at their own path: Jest skips everything under `.git`,
// express refuses a dot folder, and Node and cargo search every folder above. So it lies outside every worktree.
import fs from "node:fs";
import os from "node:os";
import { basename, dirname, join } from "../deps.ts";
import type { Repository } from "../git/repository.ts";
import { listWorktrees } from "../git/worktrees.ts";
import { type Config, CONFIG_FILE } from "../repo/config.ts";
import { configuredFolder, homeOf, isInSomeWorktree } from "../repo/home.ts";
import { type HoldfastError, refusal, remedy } from "../system/errors.ts";
import { canFill, exists, isWithin, lstat, realPath, removeIfEmpty, userId } from "../system/files.ts";

const SUFFIX = ".holdfast";

/** Unlike `/tmp`, it is kept over a restart, and with it a half-resolved conflict. */
const LASTING_TEMPORARY_FOLDER = "/var/tmp";

/** Finds the folder, and makes it if need be. The answer has no link in it. */
export async function scratchFolder(repo: Repository, { scratch }: Config): Promise<string> {
  const worktrees = await listWorktrees(repo);
  const home = homeOf(repo, worktrees);
  const enclosing = (folder: string): string | undefined =>
    [repo.commonDir, ...worktrees.map(({ path }) => path)].find((outer) => isWithin(folder, outer));

  if (scratch !== undefined) {
    const folder = withoutLinks(configuredFolder(home, scratch));
    const outer = enclosing(folder);
    if (outer) {
      throw badSetting(`${folder}, inside ${outer}. Tools that run there would find that folder's files`);
    }
    if (!canFill(folder)) throw badSetting(`${folder}, which cannot be written`);
    return folder;
  }
  const name = home.name + SUFFIX;
  const beside = join(dirname(home.folder), name);
  if (!enclosing(beside) && isOursOrAbsent(beside) && !isInSomeWorktree(beside) && canFill(beside)) {
    return beside;
  }
  for (const parent of [LASTING_TEMPORARY_FOLDER, os.tmpdir()]) {
    const own = privateFolder(realPath(parent));
    if (own && !isInSomeWorktree(own) && canFill(join(own, name))) return join(own, name);
  }
  throw refusal(
    "no-scratch",
    `There is no place for a scratch checkout: neither ${beside} nor a temporary folder can be used.`,
    remedy(
      `Set "scratch" in ${CONFIG_FILE} to a folder outside the repository, and commit that on the target.`,
    ),
  );
}

/** The user's own folder in `parent`, where everyone can write. Null if someone else could reach into it. */
export function privateFolder(parent: string): string | null {
  const folder = join(parent, `holdfast-${userId()}`);
  try {
    fs.mkdirSync(folder, { mode: 0o700 });
  } catch {
    // It is there already, or cannot be made. The look below tells which.
  }
  const stats = lstat(folder);
  return stats?.isDirectory() && stats.uid === userId() && (stats.mode & 0o077) === 0 ? folder : null;
}

/** Removes the folder that held the checkout at `path`, if it is empty and has holdfast's name. */
export function removeEmptyScratchFolder(path: string): void {
  if (dirname(path).endsWith(SUFFIX)) removeIfEmpty(dirname(path));
}

function isOursOrAbsent(folder: string): boolean {
  const stats = lstat(folder);
  return !stats || (stats.isDirectory() && stats.uid === userId());
}

/** The real path of a folder that may not exist yet. */
function withoutLinks(path: string): string {
  return exists(path) ? realPath(path) : join(withoutLinks(dirname(path)), basename(path));
}

function badSetting(problem: string): HoldfastError {
  return refusal(
    "bad-config",
    `"scratch" in ${CONFIG_FILE} names ${problem}.`,
    remedy(`Remove "scratch", or name a folder outside the repository, and commit that on the target.`),
  );
}
