// Turns one wrong merge of git's into a conflict. Where a merge has several bases, git merges those first. If one base
// has a change and another has its squashed copy, that can give the change twice. Each side then seems to delete one
// of the two, and git's merge has neither.
import { Tally } from "../system/collections.ts";
import { must } from "../system/errors.ts";
import { FILE_SIZE_LIMIT } from "../system/files.ts";
import { isWordy } from "../system/text.ts";
import type { DroppedLine, MergeAnswer, Stages } from "./merge_answer.ts";
import { markDifferences } from "./merge_file.ts";
import { modeOf, readSmallTexts, readTrees } from "./objects.ts";
import type { Repository } from "./repository.ts";
import { writeCommits } from "./write_commits.ts";

const LIMITS = { each: FILE_SIZE_LIMIT, total: Infinity };

/** In the answers, each such file conflicts wherever its two sides differ. It asks git nothing for merges of one base. */
export async function withDroppedLinesAsConflicts(
  repo: Repository,
  answers: readonly MergeAnswer[],
): Promise<MergeAnswer[]> {
  const names = answers.flatMap((answer) => answer.mergedInBase.flatMap((path) => versionsOf(answer, path)));
  const texts = await readSmallTexts(repo, names, LIMITS);
  const results: MergeAnswer[] = [];
  for (const answer of answers) {
    let result = answer;
    for (const path of answer.mergedInBase) {
      const [ours, theirs, merged] = versionsOf(answer, path).map((name) => texts.get(name));
      if (ours === undefined || theirs === undefined || merged === undefined) continue;
      const dropped = await droppedLines(repo, answer, path, [ours, theirs, merged]);
      if (dropped.length === 0) continue;
      const text = await markDifferences(repo, [ours, theirs], [answer.ours, answer.theirs]);
      result = await withConflict(repo, result, { path, text, dropped });
    }
    results.push(result);
  }
  return results;
}

/** The files of a merge that are such conflicts. `git merge` does not leave them unmerged. */
export function filesDroppingLines({ stages }: MergeAnswer): { path: string; entries: Stages["entries"] }[] {
  return [...stages].flatMap(([path, { entries, dropped }]) => dropped ? { path, entries } : []);
}

/** How often each commit or tree has each line in the file. Undefined where it has no such text file. */
export async function readLineCounts(
  repo: Repository,
  versions: readonly string[],
  path: string,
): Promise<(Tally | undefined)[]> {
  const names = versions.map((version) => `${version}:${path}`);
  const texts = await readSmallTexts(repo, names, LIMITS);
  return names.map((name) => texts.has(name) ? lineCounts(must(texts.get(name))) : undefined);
}

function versionsOf({ ours, theirs, tree }: MergeAnswer, path: string): string[] {
  return [ours, theirs, tree].map((version) => `${version}:${path}`);
}

function lineCounts(text: string): Tally {
  return new Tally(text.split("\n"));
}

/** The lines that the merge has less often than both sides do, although no merge base has them more often than they. */
async function droppedLines(
  repo: Repository,
  answer: MergeAnswer,
  path: string,
  [ours, theirs, merged]: [string, string, string],
): Promise<DroppedLine[]> {
  const [inTheirs, inMerged] = [lineCounts(theirs), lineCounts(merged)];
  const fewer = [...lineCounts(ours)].flatMap(([line, inOurs]) => {
    const times = Math.min(inOurs, inTheirs.of(line));
    return inMerged.of(line) < times && isWordy(line) ? [{ line, times }] : [];
  });
  if (fewer.length === 0) return [];
  const bases = await repo.git.text(["merge-base", "--all", answer.ours, answer.theirs]);
  const inBases = await readLineCounts(repo, bases.trim().split("\n"), path);
  const places = new Map(ours.split("\n").map((line, at) => [line, at]));
  return fewer.filter(({ line, times }) => inBases.every((counts) => (counts?.get(line) ?? 0) <= times))
    .map((one) => ({ ...one, at: must(places.get(one.line)) }));
}

async function withConflict(
  repo: Repository,
  answer: MergeAnswer,
  { path, text, dropped }: { path: string; text: string; dropped: DroppedLine[] },
): Promise<MergeAnswer> {
  const nameAt = path.lastIndexOf("/") + 1;
  const folders = await readTrees(repo, versionsOf(answer, path.slice(0, nameAt)));
  const [ours, theirs, merged] = folders.map((folder) => folder?.get(path.slice(nameAt)));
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
