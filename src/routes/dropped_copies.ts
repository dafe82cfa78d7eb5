// Finds a branch's commits that make the same change as a commit which the remote has dropped. A lane that was squashed
// or rebased in has the originals of such a commit, and a branch that was rebased since has a copy of it.
import { MOST_EARLIER_TIPS } from "../audit/deliveries.ts";
import { readLandingTrailers } from "../audit/trailers.ts";
import { type Commit, readCommits } from "../git/commits.ts";
import { type Pair, patchIds } from "../git/diff.ts";
import type { Repository } from "../git/repository.ts";
import { must } from "../system/errors.ts";

/** How far the clock of a forge or a colleague may be behind. */
const CLOCK_SKEW_SECONDS = 3600;

export interface Match {
  oid: string;
  /** The dropped commit that has this commit's change. */
  dropped: Commit;
  /** The dropped commit stands for all the branch's commits up to this one, or those were dropped too. */
  coversAncestors: boolean;
}

/**
 * The matches in each branch, newest first. `branches` has each one's commits that the remote lacks and never had,
 * newest first. A change that the remote has kept in another commit is no match.
 */
export async function findMatches(
  repo: Repository,
  dropped: readonly Commit[],
  remoteTips: readonly string[],
  branches: readonly Commit[][],
): Promise<Match[][]> {
  // A commit that was made before a change was written cannot have that change. So later lanes cost nothing.
  const earliest = branches.flat().reduce((least, commit) => Math.min(least, authoredAt(commit)), Infinity);
  const isRecent = ({ committedAt }: Commit): boolean => committedAt + CLOCK_SKEW_SECONDS >= earliest;
  const suspects = dropped.filter(isRecent);
  if (suspects.length === 0) return branches.map(() => []);
  const kept = (await readCommits(repo, [...remoteTips, ...dropped.map(({ oid }) => `^${oid}`)]))
    .filter(isRecent);

  const questions = branches.map(questionsAbout);
  const pairs = [...[...suspects, ...kept].flatMap(ownChange), ...questions.flat().map(({ pair }) => pair)];
  const ids = await patchIds(repo, pairs);
  const idOf = new Map(pairs.map((pair, at) => [pair.join(), ids[at]]));
  const keysOf = (commit: Commit): string[] => {
    const { original = [], covers = [] } = readLandingTrailers(commit.message) ?? {};
    return [...original, ...covers, ...ownChange(commit).flatMap((pair) => idOf.get(pair.join()) ?? [])];
  };
  // The keys are patch-ids, and the commits that trailers name.
  const droppedBy = new Map(suspects.flatMap((commit) => keysOf(commit).map((key) => [key, commit])));
  for (const key of kept.flatMap(keysOf)) droppedBy.delete(key);

  return branches.map((commits, at) => {
    const matches = new Map<string, Match>();
    for (const { pair, isWhole } of must(questions[at])) {
      const [from, oid] = pair;
      const found = droppedBy.get(idOf.get(pair.join()) ?? "");
      const coversAncestors = isWhole || matches.get(from)?.coversAncestors === true;
      if (found) matches.set(oid, { oid, dropped: found, coversAncestors });
    }
    return commits.flatMap(({ oid }) => {
      const named = droppedBy.get(oid);
      return named ? { oid, dropped: named, coversAncestors: true } : matches.get(oid) ?? [];
    });
  });
}

function authoredAt({ author }: Commit): number {
  return Number(author.split(" ").at(-2));
}

/** None for a merge or a root. */
function ownChange({ oid, parents: [parent, other] }: Commit): Pair[] {
  return parent === undefined || other !== undefined ? [] : [[parent, oid]];
}

/** Each commit's own change, oldest first. For the newest commits also the branch's whole change, as a squash has it. */
function questionsAbout(commits: readonly Commit[]): { pair: Pair; isWhole: boolean }[] {
  const forkOf = new Map<string, string>();
  return commits.toReversed().flatMap((commit, at) => {
    // After a merge of the target, the branch's change is measured from what it merged.
    const parent = commit.parents.at(-1);
    if (parent === undefined) return [];
    const fork = forkOf.get(parent) ?? parent;
    forkOf.set(commit.oid, fork);
    const own = ownChange(commit).map((pair) => ({ pair, isWhole: fork === parent }));
    const isAsked = commits.length - at <= MOST_EARLIER_TIPS && !own[0]?.isWhole;
    return isAsked ? [...own, { pair: [fork, commit.oid], isWhole: true }] : own;
  });
}
