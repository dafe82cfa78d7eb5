// Chooses the folder of a lane's worktree.
import { basename, dirname, join } from "../deps.ts";
import type { Repository } from "../git/repository.ts";
import { isStillOurPlace } from "../git/worktree_links.ts";
import type { Worktree } from "../git/worktrees.ts";
import type { Config } from "../repo/config.ts";
import { configuredFolder, type Home, isInSomeWorktree } from "../repo/home.ts";
import { refusal, remedy } from "../system/errors.ts";
import { canFill, listFolder, lstat, realPath, userId } from "../system/files.ts";

/** Where spec-kitty looks for a mission's lanes, and where any lane goes that cannot lie beside the repository. */
export const INSIDE = ".worktrees";

/** The folder for new lanes. Beside the repository, a lane and the main checkout do not find each other's files. */
export function lanesFolder(home: Home, { worktrees }: Config): string {
  if (worktrees !== undefined) return configuredFolder(home, worktrees);
  const beside = configuredFolder(home, "../{repo}.worktrees");
  const isSuitable = home.isGitFolder || (!isInSomeWorktree(beside) && !isMountPoint(home.folder));
  const isOurs = (lstat(beside)?.uid ?? userId()) === userId();
  return isSuitable && (isOurs || home.isGitFolder) && canFill(beside) ? beside : join(home.folder, INSIDE);
}

export function newLanePath(home: Home, config: Config, name: string): string {
  return join(lanesFolder(home, config), name.replaceAll("/", "-"));
}

export function missionLanesFolder(home: Home, config: Config): string {
  return config.worktrees === undefined && !home.isGitFolder
    ? join(home.folder, INSIDE)
    : lanesFolder(home, config);
}

/** What lies beside a container's volume is lost with the container. */
function isMountPoint(folder: string): boolean {
  return lstat(folder)?.dev !== lstat(dirname(folder))?.dev;
}

/** Where to make again the worktree that was at `path`. Undefined where that place has gone to another repository. */
export function formerPlace(
  repo: Repository,
  home: Home,
  path: string,
  isTaken: boolean,
): string | undefined {
  if (!isTaken && isStillOurPlace(repo, path)) return path;
  // A lane inside the repository follows a rename or a copy of the repository.
  const inside = join(home.folder, INSIDE, basename(path));
  return basename(dirname(path)) === INSIDE && !(isTaken && inside === path) ? inside : undefined;
}

export function refuseUsedPath(path: string, others: Worktree[]): void {
  const stats = lstat(realPath(path));
  const isUsed = stats && (!stats.isDirectory() || listFolder(path).length > 0);
  if (!isUsed && !others.some((other) => other.path === path)) return;
  throw refusal("path-in-use", `${path} is in use already.`, remedy("Name another folder with --path DIR."));
}
