// Content that reached the target and is gone again. A later edit or rename is no loss.
import { must } from "../system/errors.ts";
import { commonAncestor, readCommits } from "../git/commits.ts";
import { byPath, type Change, diffCommits, diffTrees, type Pair } from "../git/diff.ts";
import { mergeTrees } from "../git/merge.ts";
import type { Repository } from "../git/repository.ts";
import { writeCommits } from "../git/write_commits.ts";
import type { History } from "./history.ts";
import type { Range } from "./ownership.ts";

export interface Loss {
  /** How many paths the range changed. */
  changed: number;
  /** Those of its changes that the target no longer shows. */
  lost: Change[];
}

/** What the target has lost of each range. */
export async function findLosses(history: History, ranges: readonly Range[]): Promise<Loss[]> {
  const { repo, target } = history;
  await history.include(ranges.flatMap(({ fork, tip }) => [fork, tip]));
  const diffs = await history.changes(
    ranges.flatMap(({ fork, tip }): Pair[] => [[fork, tip], [fork, target]]),
  );
  const sinceFork = new Map<Change[], Map<string, Change>>();

  const cases = ranges.map((range, at) => {
    const changes = must(diffs[2 * at]);
    const drift = must(diffs[2 * at + 1]);
    const now = sinceFork.get(drift) ?? byPath(drift);
    sinceFork.set(drift, now);
    const suspects = changes.filter(({ path, to }) => !now.has(path) || now.get(path)?.to !== to);
    return { range, changes, now, suspects };
  });
  const doubtful = cases.filter(({ suspects }) => suspects.length > 0);
  const unapplied = await pathsThatUnapply(history, doubtful.map(({ range }) => range));
  const mayBeRenamed = doubtful.filter(({ suspects, now }) =>
    suspects.some(({ path, from }) => now.has(path) ? now.get(path)?.to === null : from === null)
  );
  const renamed = await renamesSince(repo, target, mayBeRenamed.map(({ range }) => range.fork));

  return cases.map((one) => {
    const { changes, now, suspects } = one;
    const stillThere = unapplied[doubtful.indexOf(one)];
    const lost = suspects.filter(({ path, from, to }) => {
      const isAbsent = now.has(path) ? now.get(path)?.to === null : from === null;
      if (!isAbsent) return !now.has(path) || (from !== null && to !== null && !stillThere?.has(path));
      const newName = renamed(path).find((name) => now.get(name)?.to);
      // A file that the lane added counts while it lives under any name; one that it edited was edited further.
      if (from === null) return newName === undefined;
      return newName !== undefined && !stillThere?.has(newName) && !stillThere?.has(path);
    });
    return { changed: changes.length, lost };
  });
}

/** For each range, the paths at which taking it back out of the target would change something, or conflict. */
async function pathsThatUnapply(history: History, ranges: Range[]): Promise<Set<string>[]> {
  const ours = history.tree(history.target);
  const answers = await mergeTrees(
    history.repo,
    ranges.map(({ fork, tip }) => ({ base: history.tree(tip), ours, theirs: history.tree(fork) })),
  );
  const diffs = await diffTrees(history.repo, answers.map(({ tree }) => [ours, tree]));
  return answers.map(({ conflicts }, at) =>
    new Set([...conflicts, ...must(diffs[at]).map(({ path }) => path)])
  );
}

/** The names that a path went by later. Commit by commit, as a file may be renamed first and rewritten after. */
async function renamesSince(
  repo: Repository,
  target: string,
  forks: string[],
): Promise<(path: string) => string[]> {
  const renamedTo = new Map<string, string[]>();
  const floor = forks.length > 0 ? await commonAncestor(repo, [target, ...forks]) : null;
  const commits = floor === null ? [] : await readCommits(repo, [target, `^${floor}`]);
  const pairs = commits.flatMap(({ oid, parents: [parent] }): Pair[] => parent ? [[parent, oid]] : []);
  for (const { path, renamedFrom } of (await diffCommits(repo, pairs, { renames: true })).flat()) {
    if (renamedFrom !== undefined) renamedTo.set(renamedFrom, [...renamedTo.get(renamedFrom) ?? [], path]);
  }
  return (path) => {
    const names = new Set([path]);
    for (const name of names) for (const newName of renamedTo.get(name) ?? []) names.add(newName);
    return [...names].slice(1);
  };
}

/** Lost content, as a change from `base` to `tree` that can be merged into the target. */
export interface Restoration {
  /** The commit whose content it is. */
  of: string;
  base: string;
  tree: string;
  /** A commit that keeps both trees. */
  keeper: string;
}

export async function restorationsOf(
  history: History,
  losses: readonly { of: string; lost: Change[] }[],
): Promise<Restoration[]> {
  const bases = await writeCommits(
    history.repo,
    losses.map(({ of, lost }) => ({
      parents: [of],
      edits: lost.map(({ path, from }) => ({ path, to: from })),
    })),
  );
  return losses.map(({ of }, at) => {
    const { oid: keeper, tree: base } = must(bases[at]);
    return { of, base, tree: history.tree(of), keeper };
  });
}
