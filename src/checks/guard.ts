// `guard`: finds the guarded files that a candidate changes or deletes, and writes the commit that has them back.
import { type Change, diffCommits } from "../git/diff.ts";
import { matchPatterns } from "../git/ignore.ts";
import type { Repository } from "../git/repository.ts";
import { writeCommits, type Written } from "../git/write_commits.ts";
import { type Config, CONFIG_FILE } from "../repo/config.ts";
import { must } from "../system/errors.ts";
import type { Candidate } from "./candidate.ts";
import { spellingsOf } from "./inputs.ts";

/** Of each list of changes, those to guarded files. A list that only adds some comes back empty. */
export async function guardedChanges(
  repo: Repository,
  { guard }: Config,
  lists: readonly Change[][],
): Promise<Change[][]> {
  if (guard === undefined) return lists.map(() => []);
  const spellings = ({ path, from, to }: Change): string[] => spellingsOf(path, must(from ?? to));
  const matches = await matchPatterns(repo, guard, [...new Set(lists.flat().flatMap(spellings))]);
  return lists.map((changes) => {
    const guarded = changes.filter((change) =>
      change.path === CONFIG_FILE || spellings(change).some((path) => matches.has(path))
    );
    return guarded.some(({ from }) => from !== null) ? guarded : [];
  });
}

/** For each of `commits`, what it does to the guarded files of `target`. */
export async function findGuarded(
  repo: Repository,
  target: Candidate,
  commits: readonly Written[],
): Promise<Candidate["guarded"][]> {
  if (target.config.guard === undefined) return [];
  const diffs = await diffCommits(repo, commits.map(({ oid }) => [target.oid, oid]));
  const found = (await guardedChanges(repo, target.config, diffs))
    .map((changes, at) => ({ changes, oid: must(commits[at]).oid }));
  const due = found.filter(({ changes }) => changes.length > 0);
  const restored = await writeCommits(
    repo,
    due.map(({ changes, oid }) => ({
      parents: [oid],
      edits: changes.map(({ path, from }) => ({ path, to: from })),
      message: "test: put the guarded files back\n",
    })),
  );
  return found.map((one) => {
    const paths = one.changes.flatMap(({ path, from }) => from ? path : []);
    return paths.length > 0 ? { paths, restored: must(restored[due.indexOf(one)]) } : undefined;
  });
}
