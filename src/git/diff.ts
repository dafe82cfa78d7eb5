// Diffs trees and commits. One git process answers for many pairs.
import { isUtf8 } from "../system/text.ts";
import { type Entry, entryOf, TREE_MODE } from "./objects.ts";
import { IN_BULK, lines } from "./process.ts";
import type { Repository } from "./repository.ts";

export interface Change {
  path: string;
  /** Null where the path is absent. */
  from: Entry | null;
  to: Entry | null;
  /** Only where renames were asked for: the path that `from` had. */
  renamedFrom?: string;
}

export type Pair = readonly [from: string, to: string];

export const RAW_DIFF = [
  "diff-tree",
  "--stdin",
  "--always",
  "-r",
  "-z",
  "--raw",
  "--no-abbrev",
  "--ignore-submodules=none",
];

export interface RawDiffOptions {
  renames?: boolean;
  /** Only these paths. Default: all. */
  paths?: string[];
  /** Also lists each folder that differs, before what is in it. Its path ends in a slash. */
  folders?: boolean;
}

/** The changes between each pair of trees. */
export function diffTrees(
  repo: Repository,
  pairs: readonly Pair[],
  options: RawDiffOptions = {},
): Promise<Change[][]> {
  return diffLines(repo, pairs.map(([from, to]) => `${from} ${to}`), options);
}

/** The changes between each pair of commits. */
export function diffCommits(
  repo: Repository,
  pairs: readonly Pair[],
  options: RawDiffOptions = {},
): Promise<Change[][]> {
  return diffLines(repo, pairs.map(([from, to]) => `${to} ${from}`), options);
}

/** The changes from one commit to another. */
export interface CommitDiff {
  from: string;
  to: string;
  changes: Change[];
}

/** The changes from one commit to another. If `known` is that very diff, git is not asked again. */
export async function changesBetween(
  repo: Repository,
  from: string,
  to: string,
  known?: CommitDiff,
): Promise<Change[]> {
  if (known?.from === from && known.to === to) return known.changes;
  return from === to ? [] : (await diffCommits(repo, [[from, to]]))[0] ?? [];
}

/** The net effect of diffs that follow one another. */
export function combinedChanges(diffs: readonly Change[][]): Change[] {
  const total = new Map<string, Change>();
  for (const change of diffs.flat()) {
    const earlier = total.get(change.path);
    total.set(change.path, earlier ? { ...earlier, to: change.to } : change);
  }
  return [...total.values()].filter((change) => change.from !== change.to);
}

export function isFolderChange({ path }: Change): boolean {
  return path.endsWith("/");
}

export function byPath(changes: readonly Change[]): Map<string, Change> {
  return new Map(changes.map((change) => [change.path, change]));
}

async function diffLines(
  repo: Repository,
  questions: string[],
  { renames, folders, paths = [] }: RawDiffOptions,
): Promise<Change[][]> {
  const distinct = [...new Set(questions)];
  if (distinct.length === 0) return [];
  const options = [...renames ? ["--find-renames", "-l0"] : ["--no-renames"], ...folders ? ["-t"] : []];
  // Only UTF-8 can be passed as an argument.
  const pathspecs = paths.every(isUtf8) ? paths : [];
  const output = await repo.git.text(["--literal-pathspecs", ...RAW_DIFF, ...options, "--", ...pathspecs], {
    ...IN_BULK,
    input: lines(distinct),
  });
  const answers = parseRawDiffs(output, distinct.length);
  const answerTo = new Map(distinct.map((question, at) => [question, answers[at] ?? []]));
  return questions.map((question) => answerTo.get(question) ?? []);
}

/** Matches one change, or the header line that starts the changes of one pair. */
const RAW_RECORD = /:(\d+) (\d+) (\w+) (\w+) (?:R\d*\0([^\0]*)|\w+)\0([^\0]*)\0|[^\0\n]*[\0\n]/g;

/** Parses the output of `RAW_DIFF`, which was asked about `pairs` pairs. */
export function parseRawDiffs(output: string, pairs: number): Change[][] {
  const answers: Change[][] = [];
  for (const record of output.matchAll(RAW_RECORD)) {
    const [, fromMode, toMode = "", fromOid = "", toOid = "", renamedFrom, name = ""] = record;
    if (fromMode === undefined) {
      answers.push([]);
      continue;
    }
    const path = fromMode === TREE_MODE || toMode === TREE_MODE ? `${name}/` : name;
    answers.at(-1)?.push({ path, from: entryOf(fromMode, fromOid), to: entryOf(toMode, toOid), renamedFrom });
  }
  // git only warns of an object that it cannot read, and a missing answer must never pass for "no change".
  if (answers.length !== pairs) throw new Error("git diff-tree could not read some of the objects.");
  return answers;
}

/** The patch-id of each pair of commits; null where they do not differ. */
export async function patchIds(repo: Repository, pairs: readonly Pair[]): Promise<(string | null)[]> {
  if (pairs.length === 0) return [];
  const options = ["-r", "-p", "--no-renames", "--full-index", "--no-ext-diff", "--no-textconv", "-U0"];
  const args = ["diff-tree", "--stdin", "--always", "--ignore-submodules=none", ...options];
  const input = lines(pairs.map(([from, to]) => `${to} ${from}`));
  const patches = await repo.git.bytes(args, { ...IN_BULK, input });
  // One commit may head several pairs, so each patch is labelled with its position instead.
  let position = 0;
  const labelled = patches.toString("latin1").replace(
    /(?<=^|\n)[0-9a-f]{40,64}(?=\n)/g,
    (oid) => String(++position).padStart(oid.length, "0"),
  );
  patches.write(labelled, "latin1");
  const ids: (string | null)[] = pairs.map(() => null);
  for (const line of (await repo.git.text(["patch-id", "--stable"], { input: patches })).split("\n")) {
    const [id, label] = line.split(" ");
    if (id && Number(label) > 0) ids[Number(label) - 1] = id;
  }
  return ids;
}

/** The path that the file `path` of one commit or tree has in another. It is `path` unless the file was renamed. */
export async function pathAfterRenames(repo: Repository, [from, to]: Pair, path: string): Promise<string> {
  const args = ["diff-tree", "-r", "-z", "--raw", "--find-renames", "-l0", "--diff-filter=R", from, to];
  // Without --stdin, git prints no header line before the pair's changes.
  const [renames] = parseRawDiffs(`\n${await repo.git.text(args, IN_BULK)}`, 1);
  return renames?.find(({ renamedFrom }) => renamedFrom === path)?.path ?? path;
}
