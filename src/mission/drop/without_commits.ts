// Takes commits out of a lane in two steps. A merge reverts them, so that a conflict is resolved like any other.
// Then the lane's history is written anew without them, which changes no file.
import { type Commit, isAncestor, lookUpCommits } from "../../git/commits.ts";
import { diffTrees } from "../../git/diff.ts";
import { type MergeAnswer, mergeCommits, mergeTrees } from "../../git/merge.ts";
import type { Repository, Signatures } from "../../git/repository.ts";
import { type NewCommit, THROWAWAY, writeCommits, writeUserCommits } from "../../git/write_commits.ts";
import { must } from "../../system/errors.ts";

/** One of the commits that `revertsOf` makes. */
function isRevert({ author }: Commit): boolean {
  return author === THROWAWAY.author;
}

/**
 * Writes one revert commit on top of each unbroken run of `unwanted` commits in `history`, newest run first. The same
 * run always gets the same revert id, so a lane never has to merge a revert twice.
 */
export async function revertsOf(
  repo: Repository,
  history: readonly Commit[],
  unwanted: ReadonlySet<string>,
): Promise<string[]> {
  const runs: { base: string; end: string }[] = [];
  for (const commit of history) {
    const { oid, parents: [parent, second] } = commit;
    if (!unwanted.has(oid) || !parent || second || isRevert(commit)) continue;
    const run = runs.find(({ end }) => end === parent);
    if (run) run.end = oid;
    else runs.push({ base: parent, end: oid });
  }
  const bases = await lookUpCommits(repo, runs.map(({ base }) => base));
  const drafts = runs.reverse().map(({ base, end }) => (
    { parents: [end], tree: must(bases.get(base)).tree, message: "Take canceled work back\n" }
  ));
  return (await writeCommits(repo, drafts)).map(({ oid }) => oid);
}

/** Writes histories anew without the `unwanted` commits. Lanes that share a commit share its copy. */
export class Rewriter {
  private readonly copies = new Map<string, string>();

  constructor(
    private readonly repo: Repository,
    private readonly unwanted: ReadonlySet<string>,
    private readonly who: Signatures,
  ) {}

  /** The commit that replaces `oid` in the new history. */
  copyOf(oid: string): string {
    return this.copies.get(oid) ?? oid;
  }

  /** `history` is a lane that has merged its reverts, parents first. Returns a new tip with the same tree. */
  async rewrite(history: readonly Commit[]): Promise<string> {
    const tip = must(history.at(-1));
    for (const commit of history) {
      const isAffected = this.unwanted.has(commit.oid) || commit.parents.some((oid) => this.copies.has(oid));
      if (isAffected && !this.copies.has(commit.oid)) {
        this.copies.set(commit.oid, await this.copy(commit, tip.tree));
      }
    }
    const end = this.copyOf(tip.oid);
    if (await this.treeOf(end) === tip.tree) return end;
    return await this.write({ parents: [end], tree: tip.tree, message: "Go on without the canceled work\n" });
  }

  private async copy(commit: Commit, finalTree: string): Promise<string> {
    const { repo } = this;
    const [first = "", ...others] = commit.parents.map((oid) => this.copyOf(oid));
    if (others.length > 0) {
      let merged = first;
      for (const other of others) merged = await this.merge(merged, other, finalTree);
      return merged;
    }
    if (this.unwanted.has(commit.oid) || isRevert(commit)) return first;
    const [base, ours] = [await this.treeOf(must(commit.parents[0])), await this.treeOf(first)];
    const picked = must((await mergeTrees(repo, [{ base, ours, theirs: commit.tree, attributes: ours }]))[0]);
    const { author, message } = commit;
    return await this.write({ parents: [first], author, message, ...await this.resolved(picked, finalTree) });
  }

  private async merge(ours: string, theirs: string, finalTree: string): Promise<string> {
    if (await isAncestor(this.repo, theirs, ours)) return ours;
    if (await isAncestor(this.repo, ours, theirs)) return theirs;
    const merged = must(
      (await mergeCommits(this.repo, [{ ours, theirs, attributes: await this.treeOf(ours) }]))[0],
    );
    const message = "Merge again, without the canceled work\n";
    return await this.write({ parents: [ours, theirs], message, ...await this.resolved(merged, finalTree) });
  }

  /** The merged tree. Each path that conflicts gets its content from the lane's final tree. */
  private async resolved({ tree, conflicts }: MergeAnswer, finalTree: string): Promise<Partial<NewCommit>> {
    const [changes = []] = conflicts.length > 0 ? await diffTrees(this.repo, [[tree, finalTree]]) : [];
    return { tree, edits: changes.filter(({ path }) => conflicts.includes(path)) };
  }

  private async treeOf(oid: string): Promise<string> {
    return must((await lookUpCommits(this.repo, [oid])).get(oid)).tree;
  }

  private async write(commit: NewCommit): Promise<string> {
    return must((await writeUserCommits(this.repo, [commit], this.who))[0]).oid;
  }
}
