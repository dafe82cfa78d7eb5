// Reads resolutions out of trees and commits, and says whether their authors still stand by them.
import type { PathResolution } from "../claim/claim.ts";
import { isAncestor, lookUpCommits } from "../git/commits.ts";
import { diffTrees } from "../git/diff.ts";
import { type MergeAnswer, mergeCommits } from "../git/merge.ts";
import { mergeTexts } from "../git/merge_file.ts";
import { type Entry, isRegularFile, listTreeFiles, missingObjects } from "../git/objects.ts";
import { findMerges } from "../git/path_history.ts";
import { branchRef, readRef } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { judgeOfConfig } from "../losses/by_rule.ts";
import { lossesOfResolution } from "../losses/rule.ts";
import { findJournal } from "../records/journal_store.ts";
import type { Config } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import { readTexts } from "../rules/text_rules.ts";
import { type ThreeVersions, Unmergeable } from "../rules/three_way.ts";
import { pathsWithMarkers } from "../scratch/markers.ts";
import { must } from "../system/errors.ts";

/** A merge that was left open in a lane. Its resolution is in the commit that concludes it, if there ever is one. */
export interface OpenMerge {
  lane: string;
  parents: [string, string];
  /** The commit that git merged. It differs from the second parent where the lane has landed as a copy. */
  theirs: string;
  /** Earlier commits with these parents, which do not conclude it. */
  earlier: string[];
  /** The paths that conflicted only by their rule. */
  unmerged?: string[];
}

/** What a commit made of a merge. */
interface Concluded extends Pick<PathResolution, "also"> {
  files: Map<string, Entry>;
  /** The files at the lane's tip. */
  latest: Map<string, Entry>;
  /** The paths in which the commit took back a change that was in no conflict. */
  withLosses: Set<string>;
}

/** What the tree `resolved` makes of each conflict in `merge`. */
export async function pathResolutionsOf(
  repo: Repository,
  merge: MergeAnswer,
  resolved: string,
): Promise<PathResolution[]> {
  const { files, also } = await readResolved(repo, merge, resolved);
  return Array.from(merge.stages, ([path, { entries: stages }]) => (
    { path, stages, result: files.get(path) ?? null, also }
  ));
}

async function readResolved(
  repo: Repository,
  merge: Pick<MergeAnswer, "tree" | "conflicts">,
  resolved: string,
): Promise<Pick<Concluded, "files" | "also">> {
  const [files, [edits = []]] = await Promise.all([
    listTreeFiles(repo, resolved),
    diffTrees(repo, [[merge.tree, resolved]]),
  ]);
  const conflicts = new Set(merge.conflicts);
  return { files: new Map(files), also: edits.filter(({ path }) => !conflicts.has(path)) };
}

/** git's merge of three files. Null where they conflict, or one is not plain text. */
export async function mergeEntries(
  repo: Repository,
  entries: ThreeVersions<Entry | null>,
): Promise<string | null> {
  if (!entries.every(isRegularFile)) return null;
  try {
    return await mergeTexts(repo, await readTexts(repo, entries));
  } catch (error) {
    if (error instanceof Unmergeable) return null;
    throw error;
  }
}

/** Gives a remembered resolution only while its author stands by it. It asks git once for each merge or landing. */
export class ValidResolutions {
  private readonly merges = new Map<string, Concluded | null>();
  private readonly landings = new Map<string, boolean>();

  constructor(private readonly context: Context, private readonly config: Config) {}

  /** Undefined where the target was reset to before the landing. An `undo` is no verdict on the resolution. */
  async ofLanding(resolution: PathResolution): Promise<PathResolution | undefined> {
    if (!resolution.landing) return resolution;
    const { repo } = this.context;
    const { id, ref, commit } = resolution.landing;
    if (!this.landings.has(id)) {
      const [journal, tip] = [await findJournal(this.context, id), await readRef(repo, ref)];
      // A forge may have put a copy of the commit on the target.
      const stands = journal?.ending === "undone" || journal?.review !== undefined ||
        (tip !== null && (await missingObjects(repo, [commit])).length === 0 &&
          await isAncestor(repo, commit, tip));
      this.landings.set(id, stands);
    }
    return this.landings.get(id) ? resolution : undefined;
  }

  /** Undefined where the merge was called off, reset away, or committed with markers or a loss, or those lines are redone. */
  async ofMerge(
    { path, stages }: Pick<PathResolution, "path" | "stages">,
    merge: OpenMerge,
  ): Promise<PathResolution | undefined> {
    const { repo } = this.context;
    const key = JSON.stringify(merge);
    if (!this.merges.has(key)) this.merges.set(key, await this.concluded(merge));
    const concluded = this.merges.get(key);
    if (!concluded || concluded.withLosses.has(path)) return undefined;
    const [result, latest] = [concluded.files.get(path) ?? null, concluded.latest.get(path) ?? null];
    if (
      (await pathsWithMarkers(repo, null, [{ path, from: stages[1], to: result }], merge.theirs)).length > 0
    ) {
      return undefined;
    }
    for (const side of latest === result ? [] : stages.slice(1)) {
      if (latest === side || await mergeEntries(repo, [result, latest, side]) === null) return undefined;
    }
    return { path, stages, result, also: concluded.also };
  }

  private async concluded(
    { lane, parents, theirs, earlier, unmerged = [] }: OpenMerge,
  ): Promise<Concluded | null> {
    const { repo } = this.context;
    if ((await missingObjects(repo, [...parents, theirs])).length > 0) return null;
    // A lane that is gone has been renamed or merged if a branch has its commit, and has been dropped otherwise.
    const tip = await readRef(repo, branchRef(lane));
    const oid = (await findMerges(repo, parents, [tip ?? "--branches"])).find((one) =>
      !earlier.includes(one)
    );
    if (oid === undefined) return null;
    const commits = await lookUpCommits(repo, [oid, parents[0]]);
    const attributes = must(commits.get(parents[0])).tree;
    const { tree, conflicts } = must(
      (await mergeCommits(repo, [{ ours: parents[0], theirs, attributes }]))[0],
    );
    const resolved = await readResolved(
      repo,
      { tree, conflicts: [...conflicts, ...unmerged] },
      must(commits.get(oid)).tree,
    );
    // Where git commit has concluded the merge, nothing has verified the resolution yet.
    const losses = await lossesOfResolution(
      repo,
      { commit: oid, target: parents[1] },
      judgeOfConfig(repo, this.config),
    );
    const withLosses = new Set(losses.map(({ path }) => path));
    return {
      files: resolved.files,
      also: resolved.also.filter(({ path }) => !withLosses.has(path)),
      withLosses,
      latest: tip === null || tip === oid ? resolved.files : new Map(await listTreeFiles(repo, tip)),
    };
  }
}
