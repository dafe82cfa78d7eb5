// Turns one wrong merge of git's into a conflict. Where a merge has several bases, git merges those first. If one base
// has a change and another has its squashed copy, that can give the change twice. Each side then seems to delete one
// of the two, and git's merge has neither.
import { Tally } from "../system/collections.ts";
import { must } from "../system/errors.ts";
import { FILE_SIZE_LIMIT } from "../system/files.ts";
import { isWordy } from "../system/text.ts";
import { pathAfterRenames } from "./diff.ts";
import type { DroppedLine, MergeAnswer, Stages } from "./merge_answer.ts";
import { markDifferences } from "./merge_file.ts";
import { modeOf, readSmallTexts, readTrees } from "./objects.ts";
import type { Repository } from "./repository.ts";
import { writeCommits } from "./write_commits.ts";

const LIMITS = { each: FILE_SIZE_LIMIT, total: Infinity };

/** A file as one commit or tree has it. */
interface Version {
  of: string;
  path: string;
  /** Undefined where there is no such text file. */
  text: string | undefined;
}

/** In the answers, each such file conflicts wherever its two sides differ. It asks git nothing for merges of one base. */
export async function withDroppedLinesAsConflicts(
  repo: Repository,
  answers: readonly MergeAnswer[],
): Promise<MergeAnswer[]> {
  const names = answers.flatMap((answer) =>
    answer.mergedInBase.flatMap((path) => namesOf(sidesOf(answer), path))
  );
  const texts = await readSmallTexts(repo, names, LIMITS);
  const results: MergeAnswer[] = [];
  for (const answer of answers) {
    let result = answer;
    const bases = answer.mergedInBase.length > 0 ? await mergeBases(repo, answer) : [];
    for (const oldPath of answer.mergedInBase) {
      const versions = await followRenames(repo, versionsIn(texts, sidesOf(answer), oldPath), bases);
      const [ours, theirs, merged] = versions.map(({ text }) => text);
      if (ours === undefined || theirs === undefined || merged === undefined) continue;
      const dropped = await droppedLines(repo, bases, oldPath, [ours, theirs, merged]);
      if (dropped.length === 0) continue;
      const text = await markDifferences(repo, [ours, theirs], [answer.ours, answer.theirs]);
      result = await withConflict(repo, result, { versions, text, dropped });
    }
    results.push(result);
  }
  return results;
}

/** The files of a merge that are such conflicts. `git merge` does not leave them unmerged. */
export function filesDroppingLines({ stages }: MergeAnswer): { path: string; entries: Stages["entries"] }[] {
  return [...stages].flatMap(([path, { entries, dropped }]) => dropped ? { path, entries } : []);
}

/**
 * How often each commit or tree has each line in the file `path` of `sources`, under any name. Undefined where it has
 * no such text file.
 */
export async function readLineCounts(
  repo: Repository,
  commits: readonly string[],
  path: string,
  sources: string[] = [],
): Promise<(Tally | undefined)[]> {
  const texts = await readSmallTexts(repo, namesOf(commits, path), LIMITS);
  const versions = await followRenames(repo, versionsIn(texts, commits, path), sources);
  return versions.map(({ text }) => text === undefined ? undefined : lineCounts(text));
}

async function mergeBases(repo: Repository, { ours, theirs }: MergeAnswer): Promise<string[]> {
  return (await repo.git.text(["merge-base", "--all", ours, theirs])).trim().split("\n");
}

function sidesOf({ ours, theirs, tree }: MergeAnswer): string[] {
  return [ours, theirs, tree];
}

function namesOf(commits: readonly string[], path: string): string[] {
  return commits.map((commit) => `${commit}:${path}`);
}

function versionsIn(texts: Map<string, string>, commits: readonly string[], path: string): Version[] {
  return commits.map((of) => ({ of, path, text: texts.get(`${of}:${path}`) }));
}

/** Looks for each absent version under the name that it has got since one of the `sources`. */
function followRenames(
  repo: Repository,
  versions: Version[],
  sources: string[],
): Promise<Version[]> {
  return Promise.all(versions.map(async (version) => {
    for (const source of version.text === undefined ? sources : []) {
      const path = await pathAfterRenames(repo, [source, version.of], version.path);
      if (path === version.path) continue;
      const [text] = (await readSmallTexts(repo, namesOf([version.of], path), LIMITS)).values();
      return { ...version, path, text };
    }
    return version;
  }));
}

function lineCounts(text: string): Tally {
  return new Tally(text.split("\n"));
}

/** The lines that the merge has less often than both sides do, although no merge base has them more often than they. */
async function droppedLines(
  repo: Repository,
  bases: string[],
  path: string,
  [ours, theirs, merged]: [string, string, string],
): Promise<DroppedLine[]> {
  const [inTheirs, inMerged] = [lineCounts(theirs), lineCounts(merged)];
  const fewer = [...lineCounts(ours)].flatMap(([line, inOurs]) => {
    const times = Math.min(inOurs, inTheirs.of(line));
    return inMerged.of(line) < times && isWordy(line) ? [{ line, times }] : [];
  });
  if (fewer.length === 0) return [];
  const inBases = await readLineCounts(repo, bases, path);
  const places = new Map(ours.split("\n").map((line, at) => [line, at]));
  return fewer.filter(({ line, times }) => inBases.every((counts) => (counts?.get(line) ?? 0) <= times))
    .map((one) => ({ ...one, at: must(places.get(one.line)) }));
}

async function withConflict(
  repo: Repository,
  answer: MergeAnswer,
  { versions, text, dropped }: { versions: Version[]; text: string; dropped: DroppedLine[] },
): Promise<MergeAnswer> {
  const { path } = must(versions[2]);
  const nameAt = (one: Version): number => one.path.lastIndexOf("/") + 1;
  const folders = await readTrees(repo, versions.map((one) => `${one.of}:${one.path.slice(0, nameAt(one))}`));
  const [ours, theirs, merged] = versions.map((one, at) => folders[at]?.get(one.path.slice(nameAt(one))));
  const edits = [{ path, to: { mode: modeOf(must(merged)), text } }];
  const stages: Stages = { entries: [null, must(ours), must(theirs)], isOfContent: true, dropped };
  return {
    ...answer,
    tree: must((await writeCommits(repo, [{ parents: [], tree: answer.tree, edits }]))[0]).tree,
    isClean: false,
    conflicts: [...new Set([...answer.conflicts, path])],
    stages: new Map(answer.stages).set(path, stages),
    lineMerged: answer.lineMerged.filter((other) => other !== path),
  };
}
