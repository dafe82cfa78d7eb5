// Work in a lane's worktree that its commits do not hold, and other reasons to leave the worktree alone.
import { basename, join } from "../deps.ts";
import {
  type CheckoutState,
  hasUnpushedCommits,
  isSubmoduleBehind,
  readCheckout,
  stagedChanges,
  uncommittedPaths,
} from "../git/checkout.ts";
import { commitsOfOwnRefs, commitsOnNoBranch, commitsWithoutHolder } from "../git/holders.ts";
import type { Repository } from "../git/repository.ts";
import { unlessRemoved, type Worktree } from "../git/worktrees.ts";
import { exists, isWithin, listFolder, walk } from "../system/files.ts";
import { hasEnded, isInFolder, type ProcessInFolder, processName } from "../system/processes.ts";
import { listed, short } from "../system/text.ts";
import { indexLockPath } from "./move_record.ts";
import { CALLER_IS_INSIDE } from "./words.ts";

export interface WorktreeState {
  worktree: Worktree;
  /** Null where its folder is gone, or is another repository's. */
  state: CheckoutState | null;
  /** The uncommitted work, in words; null where there is none. */
  uncommitted: string | null;
}

export async function inspectWorktree(
  repo: Repository,
  worktree: Worktree,
  earlier?: WorktreeState,
): Promise<WorktreeState> {
  const options = { others: true, earlier: earlier?.state ?? undefined };
  const state = worktree.isMissing && worktree.link !== "broken"
    ? null
    : await unlessRemoved(worktree, readCheckout(repo, worktree, options));
  if (state === null) return { worktree, state, uncommitted: null };
  const paths = uncommittedPaths(state);
  const uncommitted = worktree.operation
    ? `a ${worktree.operation} is under way in ${worktree.path}`
    : paths.length > 0
    ? `uncommitted work in ${worktree.path}: ${listed(paths, 5)}`
    : null;
  return { worktree, state, uncommitted };
}

/** The reason that Claude Code gives when it locks a worktree. It names the session's process. */
const CLAUDE_LOCK = /^claude (?:session|agent) .*\(pid (\d{1,9})\b[^()]*\)$/;

/** The reason of the worktree's lock, or null. A lock that a Claude Code session left when it ended does not count. */
export function lockOf({ locked }: Worktree): string | null {
  const pid = Number(CLAUDE_LOCK.exec(locked ?? "")?.[1]);
  return pid > 0 && hasEnded(pid) ? null : locked;
}

export interface OthersAtWork {
  worktrees: readonly Worktree[];
  processes: readonly ProcessInFolder[];
  ignoresLock?: boolean;
}

/** Why a worktree must stay, as far as that is known without running git in it. */
export function reasonToLeaveAlone(
  repo: Repository,
  worktree: Worktree,
  around: OthersAtWork,
): string | null {
  const { path } = worktree;
  if (worktree.isMain) return "it is checked out in the main worktree";
  const lock = lockOf(worktree);
  if (lock !== null && !around.ignoresLock) return `its worktree is locked${lock && `: ${lock}`}`;
  const unlinked = linkProblem(worktree);
  if (unlinked) return `${unlinked}; see holdfast doctor`;
  if (isWithin(repo.cwd, path)) return CALLER_IS_INSIDE;
  const inside = around.processes.find((one) => isInFolder(one, path));
  if (inside) return `its folder is in use by process ${inside.pid} (${processName(inside.pid)})`;
  const inner = around.worktrees.find((other) =>
    other !== worktree && other.link !== "absent" && isWithin(other.path, path)
  );
  if (inner) return `its worktree holds another, ${inner.path}`;
  if (isWithin(repo.commonDir, path)) return "its worktree holds the repository";
  if (exists(indexLockPath(worktree))) return "a git process is at work in its worktree";
  return null;
}

/** Why the files at a worktree's path are not proven to be that worktree. Null if they are, or there are none. */
export function linkProblem({ path, link }: Worktree): string | null {
  if (link === "foreign") return `${path} belongs to another repository`;
  if (link === "broken") return `${path} lost its link to git when a folder was moved or copied`;
  return link === "absent" && listFolder(path).length > 0
    ? `${path} has files, but is no longer linked to git`
    : null;
}

/** Why a worktree must stay, from what `inspectWorktree` found in it. `pinned` is a commit that the caller holds. */
export async function workInside(
  repo: Repository,
  { worktree, state, uncommitted }: WorktreeState,
  pinned?: string,
): Promise<string | null> {
  if (uncommitted) return uncommitted;
  // `git gc` does not look into the trash, and would prune a commit that only this worktree's own refs hold.
  const [parked] = await commitsWithoutHolder(repo, await commitsOfOwnRefs(repo, worktree.gitDir));
  if (parked) return `only a ref under refs/worktree/ in its worktree holds the commit ${short(parked)}`;
  if (state === null) return await workInAdminFolder(repo, worktree, pinned);
  for (const path of state.submodules) {
    if (!await isSubmoduleBehind(repo, worktree, path)) return `it has work in the submodule ${path}`;
  }
  for (const path of state.index.submodules) {
    const folder = join(worktree.path, path);
    const hasWork = exists(join(folder, ".git"))
      ? await hasUnpushedCommits(repo, folder)
      : listFolder(folder).length > 0;
    if (hasWork) return `it has work in the submodule ${path}`;
  }
  for (const ignored of state.ignored.filter((path) => path.endsWith("/"))) {
    for (const { path } of walk(worktree.path, ignored.slice(0, -1))) {
      if (basename(path) === ".git") {
        return `its worktree holds another repository, ${path.slice(0, -"/.git".length)}`;
      }
    }
  }
  return null;
}

/** A worktree whose folder is gone still has its index and its HEAD. */
async function workInAdminFolder(
  repo: Repository,
  { gitDir, head, ref, operation }: Worktree,
  pinned: string | undefined,
): Promise<string | null> {
  if (operation) return `a ${operation} is under way in its missing worktree`;
  if (head === null) return null;
  if ((await stagedChanges(repo, gitDir, head)).length > 0) {
    return "its folder is gone, but its index holds staged work";
  }
  if (ref !== null || head === pinned || (await commitsOnNoBranch(repo, [head])).size === 0) return null;
  return "its folder is gone, but its detached HEAD holds commits";
}
