// The verifiers of the moves that are not landings: a new branch, an update of a lane, an undo.
import { type Commit, isAncestor, lookUpCommits, readCommits } from "../git/commits.ts";
import { mergeCommits, mergeTrees } from "../git/merge.ts";
import { branchName, branchRef } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { must, refusal, remedy } from "../system/errors.ts";
import type { ResolvedFile, Ruling } from "./claim.ts";
import { type CompletedMove, issueProof, type Proof } from "./proof.ts";
import { unexplainedPaths } from "./resolved.ts";

function unproven(ref: string, problem: string): Error {
  const message = `The move of ${branchName(ref)} failed verification: ${problem}.`;
  return refusal("unverified", message, remedy("Nothing was published. Please report this."));
}

/** Creating a branch loses nothing, so this proves only that each tip is a commit. */
export async function proveNewBranches(
  repo: Repository,
  branches: readonly { name: string; tip: string }[],
): Promise<Proof[]> {
  const commits = await lookUpCommits(repo, branches.map(({ tip }) => tip));
  return branches.map(({ name, tip }) => {
    if (!commits.has(tip)) throw unproven(branchRef(name), `${tip} is no commit`);
    return issueProof(branchRef(name), null, tip);
  });
}

export interface Update {
  ref: string;
  from: string;
  to: string;
  /** The commit that is merged in. */
  incoming: string;
  /** A commit with the tree of `incoming`, and as extra parents the lane's commits that landed as copies, or that a replay leaves behind. */
  incomingWithCopies: string;
  /** Where the merge conflicts, or breaks a rule: the files at which `to` may differ from it. */
  resolved?: readonly ResolvedFile[];
}

/** Proves that `to` is a fast-forward to `incoming`, or git's merge of `from` and `incoming` with each conflict resolved. */
export async function proveUpdate(repo: Repository, update: Update): Promise<Proof> {
  const { ref, from, to, incoming } = update;
  if (to === incoming) return await proveFastForward(repo, ref, from, to);
  const commits = await lookUpCommits(repo, [from, to]);
  if (commits.get(to)?.parents.join() !== `${from},${incoming}`) throw unproven(ref, "it has other parents");
  return await proveMergedTree(repo, update, commits);
}

/** Proves that `to` is one line of commits on `incoming`, and ends at the tree of git's merge with each conflict resolved. */
export async function proveReplay(repo: Repository, update: Update): Promise<Proof> {
  const { ref, from, to, incoming, incomingWithCopies } = update;
  const [line, commits] = await Promise.all([
    readCommits(repo, [to, `^${incoming}`], ["--topo-order"]),
    lookUpCommits(repo, [from, to, incoming, incomingWithCopies]),
  ]);
  const isLine = line.every(({ parents }, at) => parents.join() === (line[at + 1]?.oid ?? incoming));
  if (!isLine || (line.length === 0 && to !== incoming)) {
    throw unproven(ref, "it does not build on its new base");
  }
  if (commits.get(incoming)?.tree !== commits.get(incomingWithCopies)?.tree) {
    throw unproven(ref, "it merges other files than those of its new base");
  }
  return await proveMergedTree(repo, update, commits);
}

async function proveMergedTree(
  repo: Repository,
  update: Update,
  commits: Map<string, Commit>,
): Promise<Proof> {
  const { ref, from, to } = update;
  const question = { ours: from, theirs: update.incomingWithCopies, attributes: commits.get(from)?.tree };
  const expected = must((await mergeCommits(repo, [question]))[0]);
  const { tree } = must(commits.get(to));
  const { unresolved, differing } = await unexplainedPaths(repo, expected, tree, update.resolved);
  if (unresolved || differing.length > 0 || (!update.resolved?.length && expected.tree !== tree)) {
    throw unproven(ref, "git merges another tree");
  }
  return issueProof(ref, from, to);
}

/** Proves that moving back drops only the landing's commits: its moves lead from `to` to `from`. */
export function proveMoveBack(
  ref: string,
  from: string,
  to: string,
  published: readonly CompletedMove[],
): Proof {
  let reached = to;
  for (const { before, after } of published) reached = before === reached ? after : "";
  if (reached !== from) throw unproven(ref, "it would drop commits that are not the landing's");
  return issueProof(ref, from, to);
}

/** One merge that takes changes back out. */
export interface Reversal {
  base: string;
  theirs: string;
  /** Where it conflicts: what the rules made of it. */
  ruling?: Pick<Ruling, "tree" | "files">;
}

/** Proves that `to` is one commit on `from`, made by merging each of `reverted` in turn. */
export async function proveRevert(
  repo: Repository,
  { ref, from, to }: { ref: string; from: string; to: string },
  reverted: readonly Reversal[],
): Promise<Proof> {
  const commits = await lookUpCommits(repo, [from, to]);
  if (commits.get(to)?.parents.join() !== from) throw unproven(ref, "it does not build on the tip");
  let tree = commits.get(from)?.tree ?? "";
  for (const { base, theirs, ruling } of reverted) {
    const answer = must((await mergeTrees(repo, [{ base, theirs, ours: tree, attributes: tree }]))[0]);
    tree = (ruling ?? answer).tree;
    const { unresolved, differing } = await unexplainedPaths(repo, answer, tree, ruling?.files);
    if (unresolved || differing.length > 0) throw unproven(ref, "the revert conflicts");
  }
  if (tree !== commits.get(to)?.tree) throw unproven(ref, "it changes more than the landing did");
  return issueProof(ref, from, to);
}

/** Proves that `to` has `from` in its history, so that the move drops nothing. */
export async function proveFastForward(
  repo: Repository,
  ref: string,
  from: string,
  to: string,
): Promise<Proof> {
  if (!await isAncestor(repo, from, to)) throw unproven(ref, "it is no fast-forward");
  return issueProof(ref, from, to);
}
