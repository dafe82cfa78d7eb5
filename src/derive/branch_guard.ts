// Refuses a branch that derive must not write: one that is checked out, part of the source, or badly named.
import { collidesWith } from "../checkout/obstacles.ts";
import { join } from "../deps.ts";
import { refStorageOf } from "../git/ref_storage.ts";
import { branchRef, HEADS, isValidBranchName, readRefs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { adminFolders, listWorktrees, rebaseHolding, type Worktree } from "../git/worktrees.ts";
import { heldByRebase } from "../publish/checkout_refusals.ts";
import { refusal, remedy, RUN_AGAIN, usageError } from "../system/errors.ts";
import { exists, readText } from "../system/files.ts";
import { quote } from "../system/text.ts";
import type { SourceGraph } from "./graph.ts";

/** Where no file in an admin folder tells of a checkout, git is asked, at most this often. */
const ASK_EVERY_MS = 250;

const otherName = remedy("Name a branch that does not exist yet with --branch.");

export async function refuseUnfitBranch(repo: Repository, graph: SourceGraph, branch: string): Promise<void> {
  if (!await isValidBranchName(repo, branch)) {
    throw usageError(`"${branch}" is not a branch name.`, otherName);
  }
  const refs = await readRefs(repo, [HEADS]);
  if (refs.links.has(branchRef(branch))) {
    throw refusal("bad-branch", `${branch} is only another name for a branch.`, otherName);
  }
  const clash = [...refs.under(HEADS).keys()].filter((name) => name !== branch).find(collidesWith([branch]));
  if (clash) throw refusal("bad-branch", `git cannot have a branch ${branch} beside ${clash}.`, otherName);
  if (graph.has(refs.branch(branch) ?? "")) {
    throw refusal(
      "source-branch",
      `${branch} is the source, or part of its history. A derived branch has commits of its own, ` +
        'each with an "Original:" line.',
      remedy("Name the history to derive from with --ref, and another branch for the results with --branch."),
    );
  }
}

export function refuseCheckedOut(worktrees: Worktree[], branch: string): void {
  const rebasing = rebaseHolding(worktrees, branchRef(branch));
  if (rebasing) throw heldByRebase(branchRef(branch), rebasing);
  const checkout = worktrees.find(({ ref }) => ref === branchRef(branch));
  if (!checkout) return;
  const message = `${branch} is checked out in ${checkout.path}, and derive never touches a checkout.`;
  const way = checkout.isMissing
    ? remedy("That folder is missing. Put it back, or if it is gone for good, use git worktree remove on it.")
    : checkout.operation
    ? remedy(`Finish the ${checkout.operation} there and switch to another branch.`)
    : remedy(`git -C ${quote(checkout.path)} switch --detach`, "frees the branch, and keeps the files there");
  throw refusal("checked-out", message, way, RUN_AGAIN);
}

/** Notices a checkout of the branch that is made during a run, without a git process at each step. */
export class CheckoutWatch {
  private lastSeen = "";

  constructor(private readonly repo: Repository, private readonly branch: string) {}

  async refuseCheckedOut(): Promise<void> {
    const now = this.fingerprint();
    if (now === this.lastSeen) return;
    refuseCheckedOut(await listWorktrees(this.repo), this.branch);
    this.lastSeen = now;
  }

  private fingerprint(): string {
    const { repo } = this;
    if (!refStorageOf(repo).hasPlainFiles) {
      return String(Math.floor(Date.now() / ASK_EVERY_MS));
    }
    const folders = [repo.commonDir, ...adminFolders(repo).map(({ gitDir }) => gitDir)];
    return folders.map((folder) => [readText(join(folder, "HEAD")), exists(join(folder, "rebase-merge"))])
      .join();
  }
}
