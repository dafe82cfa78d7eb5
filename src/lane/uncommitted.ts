// `--uncommitted`: a lane as it would be after `git add --all` and a commit. No ref, index or file changes.
import { type LaneTip, worktreesByBranch } from "../audit/lanes.ts";
import { inspectWorktree } from "../checkout/lane_work.ts";
import { listUntrackedFiles } from "../git/checkout.ts";
import { lookUpCommit } from "../git/commits.ts";
import { readSignatures } from "../git/identity.ts";
import type { Repository } from "../git/repository.ts";
import { withoutSetupLinks } from "../git/setup_links.ts";
import type { Worktree } from "../git/worktrees.ts";
import { writeFilesTree } from "../git/write_checkout.ts";
import { THROWAWAY, writeCommits, writeUserCommits } from "../git/write_commits.ts";
import type { Context } from "../repo/context.ts";
import { must, nullIfCode, refusal, remedy } from "../system/errors.ts";
import { listed } from "../system/text.ts";

/** The lane, with one more commit if its worktree has uncommitted work. Nothing refers to that commit. */
export async function withUncommitted<T extends LaneTip>(
  context: Context,
  worktrees: readonly Worktree[],
  lane: T,
): Promise<T> {
  const [worktree] = worktreesByBranch(worktrees)(lane.name);
  const tip = worktree && await commitUncommitted(context, worktree, lane.tip);
  return tip ? { ...lane, tip } : lane;
}

/** A commit on `head` with the worktree's files. Null where they are those of `head`. */
export async function commitUncommitted(
  context: Context,
  worktree: Worktree,
  head: string,
): Promise<string | null> {
  const { repo } = context;
  const { state, uncommitted } = await inspectWorktree(repo, worktree);
  if (!state) return null;
  if (worktree.operation || state.unmerged.length > 0) {
    const cause = worktree.operation
      ? uncommitted
      : `${worktree.path} has conflicts in ${listed(state.unmerged)}`;
    throw refusal(
      "dirty-lane",
      `The uncommitted work cannot be taken along: ${cause}.`,
      remedy("Finish that, then run the same command again."),
    );
  }
  if (state.submodules.length > 0) {
    context.warn(`What is not committed in the submodule ${listed(state.submodules)} is not taken along.`);
  }
  const tree = await writeFilesTree(repo, worktree, await untrackedNonWork(repo, worktree));
  return tree === (await lookUpCommit(repo, head)).tree ? null : await commitOf(repo, head, tree);
}

/** The untracked paths that no commit takes: the links that `setup` made, and other repositories. */
export async function untrackedNonWork(repo: Repository, worktree: Worktree): Promise<string[]> {
  const untracked = await listUntrackedFiles(repo, worktree);
  const work = new Set(withoutSetupLinks(worktree, untracked));
  // A name that ends in a slash is another repository, such as a lane inside the main worktree.
  return untracked.filter((path) => !work.has(path) || path.endsWith("/"));
}

async function commitOf(repo: Repository, head: string, tree: string): Promise<string> {
  const who = await readSignatures(repo).catch(nullIfCode("no-identity"));
  // Signing may ask for a passphrase, so it is done only where a landing would refuse an unsigned commit.
  const write = repo.settings.isOn("merge.verifysignatures") ? writeUserCommits : writeCommits;
  const commit = { parents: [head], tree, message: "chore: uncommitted work\n" };
  return must((await write(repo, [commit], who ?? THROWAWAY))[0]).oid;
}
