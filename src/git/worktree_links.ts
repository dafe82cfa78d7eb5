// The two links between a linked worktree and its repository, as gitrepository-layout(5) describes them:
// the file `gitdir` in the admin folder names the worktree, and the worktree's `.git` file names the admin folder.
// A folder is this repository's only if both agree. They stop agreeing when a repository is renamed, moved or copied.
import fs from "node:fs";
import { dirname, join, relative, resolve } from "../deps.ts";
import { writeAtomically } from "../system/atomic_write.ts";
import { exists, foldersAbove, lstat, readText, realPath } from "../system/files.ts";
import type { Repository } from "./repository.ts";

export interface Checkout {
  path: string;
  /** Its admin folder, which holds its index and HEAD. */
  gitDir: string;
}

/**
 * `sound`: both links agree. `absent`: the folder has no `.git`, or is gone. `foreign`: the folder belongs to
 * another repository. `broken`: the folder is this worktree, but a move or a copy left a link at an old path.
 */
export type LinkState = "sound" | "absent" | "foreign" | "broken";

/** The folder that an admin folder names, if it names one yet. */
export function folderNamedBy(gitDir: string): string | null {
  const link = readText(join(gitDir, "gitdir"))?.replace(/\n$/, "");
  return link ? dirname(resolve(gitDir, link)) : null;
}

/** The admin folder that a folder's `.git` names, or is. */
export function gitDirNamedBy(path: string): string | null {
  const dotGit = realPath(join(path, ".git"));
  if (!lstat(dotGit)?.isFile()) return exists(dotGit) ? dotGit : null;
  const link = /^gitdir: (.+?)\r?\n?$/s.exec(readText(dotGit) ?? "")?.[1];
  return link ? resolve(path, link) : null;
}

/** Compares inodes, because a bind mount or another letter case gives one folder two real paths. */
function isSameFolder(one: string | null, other: string): boolean {
  if (one === null || one === other) return one === other;
  const [a, b] = [one, other].map(realPath).map((path) =>
    exists(path) ? fs.statSync(path, { bigint: true }) : null
  );
  return !!a && !!b && a.dev === b.dev && a.ino === b.ino;
}

/** Whether the folder's `.git` leads to the admin folder. */
export function linksBack({ path, gitDir }: Checkout): boolean {
  return isSameFolder(gitDirNamedBy(path), gitDir);
}

/** Whether both links agree. */
export function isLinked(checkout: Checkout): boolean {
  return linksBack(checkout) && isSameFolder(folderNamedBy(checkout.gitDir), checkout.path);
}

/** Whether the folder's `.git` file is empty, as after a kill while it was being written. */
export function hasEmptyLink(path: string): boolean {
  const link = lstat(join(path, ".git"));
  return link !== undefined && link.isFile() && link.size === 0;
}

/** Checks the link back from the folder that git names. If the folder moved with the repository, finds it. */
export function followLink(repo: Repository, named: Checkout): { path: string; link: LinkState } {
  const { path, gitDir } = named;
  if (linksBack(named)) return { path, link: "sound" };
  const isLinkedWorktree = gitDir !== repo.commonDir;
  const found = isLinkedWorktree &&
    [...placesMovedTo(repo, named), path].find((folder) => isUnclaimed(repo, { path: folder, gitDir }));
  if (found) return { path: found, link: "broken" };
  return { path, link: exists(join(path, ".git")) ? "foreign" : "absent" };
}

/** Whether the folder was a worktree of this name, and no other repository has it as its own. */
function isUnclaimed(repo: Repository, { path, gitDir }: Checkout): boolean {
  const named = gitDirNamedBy(path);
  if (named === null || !named.endsWith(`/${relative(repo.commonDir, gitDir)}`)) return false;
  return isSameFolder(named, gitDir) || !isLinked({ path, gitDir: named });
}

/** Folders that lie beside the repository as the named one did before a move, and the caller's own worktree. */
function placesMovedTo(repo: Repository, { path, gitDir }: Checkout): string[] {
  const tails = ["", ...foldersAbove(path.slice(1))].map((above) => relative(`/${above}`, path));
  const guesses = foldersAbove(`${repo.commonDir.slice(1)}/`).flatMap((above) =>
    tails.map((tail) => join("/", above, tail))
  );
  const moved = guesses.filter((guess) => {
    const oldGitDir = gitDirNamedBy(guess);
    if (oldGitDir === null) return false;
    return oldGitDir === gitDir || resolve(gitDir, relative(oldGitDir, path)) === guess;
  });
  return repo.gitDir === gitDir && repo.top !== null ? [repo.top, ...moved] : moved;
}

/**
 * Writes both links. `git worktree repair` would also rewrite the `.git` file of every other folder that git
 * names, so in a copy of a repository it takes over the original's worktrees.
 */
export function writeLinks({ path, gitDir }: Checkout, placedAt: Checkout = { path, gitDir }): void {
  writeAtomically(join(placedAt.path, ".git"), `gitdir: ${gitDir}\n`);
  writeAtomically(join(placedAt.gitDir, "gitdir"), `${join(path, ".git")}\n`);
}

/**
 * Whether a worktree may be made again at a path that was stored earlier. It may not where the folder above is
 * gone or is another repository's, as it is after this repository was renamed or copied. `app.worktrees` is `app`'s.
 */
export function isStillOurPlace(repo: Repository, path: string): boolean {
  if (!exists(dirname(path))) return false;
  const outer = foldersAbove(path.slice(1)).map((above) => `/${above}`.replace(/(?<!\/)\.worktrees$/, ""))
    .findLast(gitDirNamedBy);
  if (outer === undefined || repo.commonDir.startsWith(`${outer}/`)) return true;
  return realPath(gitDirNamedBy(outer) ?? "").startsWith(`${repo.commonDir}/`) ||
    linksBack({ path: outer, gitDir: repo.commonDir });
}
