// Lists the worktrees, each with its branch and any merge or rebase that is under way in it.
import { join, resolve } from "../deps.ts";
import { sleep } from "../system/async.ts";
import { hasCode, holdfast, refusal } from "../system/errors.ts";
import { exists, isWithin, listFolder, realPath } from "../system/files.ts";
import { decode } from "../system/text.ts";
import { operationsInReftable, readOperation } from "./operations.ts";
import type { Git, GitResult } from "./process.ts";
import type { Repository } from "./repository.ts";
import { isScratchAdmin } from "./scratch_mark.ts";
import { type Checkout, folderNamedBy, followLink, type LinkState } from "./worktree_links.ts";

export type { Checkout };

export interface Worktree extends Checkout {
  head: string | null;
  /** The full name of its branch, also while a rebase or bisect has detached it. */
  ref: string | null;
  isMain: boolean;
  /** The reason, possibly empty, or null where it is not locked. */
  locked: string | null;
  link: LinkState;
  /** Its link is not sound, so nothing at `path` may be written or moved. */
  isMissing: boolean;
  /** "rebase", "merge" and the like. */
  operation: string | null;
  /** The other branches that its `git rebase --update-refs` will move when it ends. */
  heldRefs: string[];
}

/** git, run in one checkout. */
export function gitIn(repo: Repository, checkout: Checkout): Git {
  return repo.git.with({
    cwd: checkout.path,
    env: { GIT_DIR: checkout.gitDir, GIT_WORK_TREE: checkout.path },
  });
}

/** What `reading` gives, or null if it fails because another caller has removed the worktree since it was listed. */
export function unlessRemoved<T>({ path, gitDir }: Checkout, reading: Promise<T>): Promise<T | null> {
  return reading.catch((error: unknown) => {
    if (!hasCode(error, "no-folder", "git-failed") || (exists(join(path, ".git")) && exists(gitDir))) {
      throw error;
    }
    return null;
  });
}

/** Each admin folder under `worktrees/`, with the path that it names, if it names one yet. */
export function adminFolders(repo: Repository): { gitDir: string; path: string | null }[] {
  return listFolder(join(repo.commonDir, "worktrees")).map((name) => {
    const gitDir = join(repo.commonDir, "worktrees", name);
    return { gitDir, path: folderNamedBy(gitDir) };
  });
}

/** The users' worktrees, without holdfast's own scratch ones. With `holding`, only those that have that branch in use. */
export async function listWorktrees(repo: Repository, holding?: string): Promise<Worktree[]> {
  const list = (): Promise<GitResult> => repo.git.attempt(["worktree", "list", "--porcelain", "-z"]);
  let result = await list();
  // Retry, because the listing fails while another process is adding or removing a worktree.
  for (let tries = 0; tries < 3 && result.code !== 0; tries++) result = await sleep(50).then(list);
  if (result.code !== 0) {
    throw refusal(
      "broken-worktree",
      `git cannot list the worktrees: ${result.stderr.trim()}`,
      holdfast(["doctor", "--fix"], "clears away a half-made worktree"),
    );
  }
  const adminOf = new Map(adminFolders(repo).map(({ gitDir, path }) => [path, gitDir]));
  const worktrees = decode(result.stdout).split("\0\0").slice(0, -1).flatMap(
    (record, position): Worktree[] => {
      const facts = new Map(
        record.split("\0").map((line) => {
          const at = line.indexOf(" ");
          return at < 0 ? [line, ""] : [line.slice(0, at), line.slice(at + 1)];
        }),
      );
      const isMain = position === 0;
      const named = facts.get("worktree") ?? "";
      const gitDir = isMain ? repo.commonDir : adminOf.get(named);
      if (facts.has("bare") || gitDir === undefined) return [];
      const { operation, detachedFrom, heldRefs } = readOperation(gitDir);
      const ref = facts.get("branch") ?? detachedFrom;
      if (holding !== undefined && ref !== holding && !heldRefs.includes(holding)) return [];
      if (!isMain && isScratchAdmin(gitDir)) return [];
      const { path, link } = followLink(repo, {
        path: realPath(isMain ? mainPath(repo, named) : named),
        gitDir,
      });
      if (isWithin(path, repo.stateDir)) return [];
      return [{
        path,
        gitDir,
        head: facts.get("HEAD")?.replace(/^0+$/, "") || null,
        ref,
        isMain,
        locked: facts.get("locked") ?? null,
        link,
        isMissing: link !== "sound",
        operation,
        heldRefs,
      }];
    },
  );
  const inReftable = await operationsInReftable(repo, worktrees.map(({ gitDir }) => gitDir));
  for (const worktree of worktrees) worktree.operation ??= inReftable.get(worktree.gitDir) ?? null;
  return worktrees;
}

/** The worktree whose `git rebase --update-refs` holds `ref`. That rebase fails if the ref is moved or deleted. */
export function rebaseHolding(worktrees: readonly Worktree[], ref: string): Worktree | undefined {
  return worktrees.find(({ heldRefs }) => heldRefs.includes(ref));
}

/** The main worktree's folder. Where the git folder lies apart from it, as in a submodule, git lists that instead. */
function mainPath(repo: Repository, named: string): string {
  if (repo.gitDir === repo.commonDir && repo.top && repo.scratch === null) return repo.top;
  const configured = repo.settings.get("core.worktree");
  return configured && named === repo.commonDir ? resolve(repo.commonDir, configured) : named;
}

/** The worktree in which the caller stands. */
export function currentWorktree(repo: Repository, worktrees: Worktree[]): Worktree | undefined {
  return worktrees.find((worktree) => worktree.path === repo.top);
}
