// Where the repository lies, and the folders that the config names relative to it.
import { basename, dirname, join, resolve } from "../deps.ts";
import type { Repository } from "../git/repository.ts";
import type { Worktree } from "../git/worktrees.ts";
import { exists, foldersAbove, lstat } from "../system/files.ts";

export interface Home {
  /** The main worktree, or a bare `app.git`, or the folder that holds a hidden bare repository such as `.bare`. */
  folder: string;
  /** What `{repo}` stands for. */
  name: string;
  /** Whether `folder` is the git folder itself. */
  isGitFolder: boolean;
}

export function homeOf({ commonDir }: Repository, worktrees: Worktree[]): Home {
  const main = worktrees.find(({ isMain }) => isMain)?.path;
  const folder = main ?? (basename(commonDir).startsWith(".") ? dirname(commonDir) : commonDir);
  const isGitFolder = folder === commonDir;
  return {
    folder,
    isGitFolder,
    name: isGitFolder ? basename(folder).replace(/\.git$/, "") : basename(folder),
  };
}

/** The absolute path for a value of `worktrees` or `scratch`. */
export function configuredFolder({ folder, name, isGitFolder }: Home, setting: string): string {
  // Nothing goes inside a bare repository, and `../{repo}` means "beside it" there as in any other clone.
  const from = isGitFolder && !setting.startsWith("../{repo}") ? dirname(folder) : folder;
  return resolve(from, setting.replaceAll("{repo}", () => name));
}

/** Whether `folder` lies in a checkout of any repository, such as a superproject, or a home folder that is kept in git. */
export function isInSomeWorktree(folder: string): boolean {
  // Codex's sandbox puts an empty .git folder into each folder that may be written, /tmp too.
  const isGit = (path: string): boolean => !!lstat(path)?.isFile() || exists(join(path, "HEAD"));
  return ["/", ...foldersAbove(`${folder.slice(1)}/`)].some((above) => isGit(join("/", above, ".git")));
}
