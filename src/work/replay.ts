// Replays a lane's own commits on a new base. One merge gives the last tree, so a conflict is resolved only once.
// The commits before the last are picked one by one.
import { withPathsOf } from "../build/replay.ts";
import { Rules, type RulesOptions } from "../conflicts/rules.ts";
import { type Commit, lookUpCommits } from "../git/commits.ts";
import { readSignatures } from "../git/identity.ts";
import { mergeTrees } from "../git/merge.ts";
import { type NewCommit, writeCommits, writeUserCommits } from "../git/write_commits.ts";
import type { Context } from "../repo/context.ts";
import { must } from "../system/errors.ts";

/** What is replayed. */
export interface Replay {
  /** The lane's tip. */
  of: string;
  /** The lane's own commits without its merges, parents first. */
  picks: string[];
  /** The commits that those build on. They are the merge base, so their changes stay behind. */
  bases: string[];
}

export interface ReplayJob {
  lane: string;
  replay: Replay;
  onto: string;
  /** The tree that the last commit gets. */
  tree: string;
  rules: Omit<RulesOptions, "targetSide">;
}

/** Returns the new tip. As in `git rebase`, a commit that became empty is dropped, and one that was empty is kept. */
export async function writeReplay(context: Context, job: ReplayJob): Promise<string> {
  const { repo } = context;
  const { replay: { of, picks }, onto, tree: last } = job;
  const known = await lookUpCommits(repo, [of, onto, ...picks]);
  // A lane of merges alone may have changes of its own too.
  const own = picks.length > 0 ? picks : [of];
  const parents = own.flatMap((oid) => must(known.get(oid)).parents).filter((oid) => !known.has(oid));
  for (const [oid, commit] of await lookUpCommits(repo, parents)) known.set(oid, commit);
  const commitOf = (oid: string): Commit => must(known.get(oid));
  const treeBefore = async ({ parents: [parent] }: Commit): Promise<string> =>
    parent ? commitOf(parent).tree : must((await writeCommits(repo, [{ parents: [] }]))[0]).tree;

  const rules = new Rules(context, { ...job.rules, targetSide: "theirs", isDryRun: true });
  /** From the first pick that conflicts on a path, the path is as the last tree has it. */
  const conflicted = new Set<string>();
  const pickOn = async (theirs: string, base: string, { tree: ours }: Commit): Promise<string> => {
    const merge = must((await mergeTrees(repo, [{ base, ours, theirs, attributes: commitOf(of).tree }]))[0]);
    const ruling = await rules.apply(job.lane, merge);
    const regenerated = ruling?.files.filter(({ by }) => by === "regenerate").map(({ path }) => path) ?? [];
    for (const path of [...ruling?.left ?? [], ...ruling?.toRegenerate ?? [], ...regenerated]) {
      conflicted.add(path);
    }
    const { tree } = ruling ?? merge;
    return conflicted.size > 0 ? await withPathsOf(repo, tree, last, conflicted) : tree;
  };

  const copies: NewCommit[] = [];
  let reached = commitOf(onto).tree;
  for (const pick of own.map(commitOf)) {
    context.safePoint();
    const base = await treeBefore(pick);
    const tree = pick.oid === own.at(-1) ? last : await pickOn(reached, base, pick);
    if (tree !== reached || (picks.length > 0 && base === pick.tree)) {
      const { author, message } = pick;
      copies.push({ parents: [copies.length > 0 ? copies.length - 1 : onto], tree, author, message });
    }
    reached = tree;
  }
  return copies.length > 0
    ? must((await writeUserCommits(repo, copies, await readSignatures(repo))).at(-1)).oid
    : onto;
}
