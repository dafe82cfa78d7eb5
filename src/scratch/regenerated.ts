// The files from which a run of the `regenerate` command starts, and what its result lacks of each side.
import type { Change } from "../git/diff.ts";
import type { MergeAnswer, Stages } from "../git/merge.ts";
import { type Entry, isRegularFile, listTreeFiles, modeOf, oidOf, readSmallTexts } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import type { Edit } from "../git/write_commits.ts";
import { changesUndone, lockfileBreach, packagesOfBoth, withoutCheckout } from "../rules/lockfile.ts";
import { mergedMode } from "../rules/text_rules.ts";
import { mapThree } from "../rules/three_way.ts";
import { must } from "../system/errors.ts";
import { FILE_SIZE_LIMIT } from "../system/files.ts";
import { listed, printable } from "../system/text.ts";

export interface Run {
  /** The files that the command wrote, without the checkout's name. */
  edits: Edit[];
  /** Why those are no merge of the sides, if they are none. */
  breach: string | null;
  /** The words and versions in which those differ from a merge of the sides. */
  undone: Set<string>;
}

/**
 * The edits to `tree` that put the lane's side of `paths` in place, and those that put a merge of both sides there.
 * JSON is merged by key. Any other file has git's conflict markers, which npm, pnpm and yarn read.
 */
export async function otherStarts(
  repo: Repository,
  { tree, paths }: { tree: string; paths: string[] },
  merge: Pick<MergeAnswer, "tree" | "stages">,
): Promise<Edit[][]> {
  const [ofTarget, ofGit] = [
    new Map(await listTreeFiles(repo, tree)),
    new Map(await listTreeFiles(repo, merge.tree)),
  ];
  const [ofLane, ofBoth]: [Edit[], Edit[]] = [[], []];
  for (const path of paths) {
    const { entries } = must(merge.stages.get(path));
    const [base, ours, theirs] = entries;
    const sides = ours === ofTarget.get(path) ? entries : [base, theirs, ours] as const;
    ofLane.push({ path, to: sides[2] });
    const texts = await plainTexts(repo, [...sides]);
    const text = texts && packagesOfBoth(mapThree([0, 1, 2], (at) => must(texts[at])));
    ofBoth.push({ path, to: text === null ? must(ofGit.get(path)) : { mode: mergedMode(entries), text } });
  }
  return [ofLane, ofBoth];
}

/** `stages` has the versions of the files that conflicted. Returns what went wrong, if a file names `checkout`. */
export async function readRun(
  repo: Repository,
  changes: readonly Change[],
  stages: ReadonlyMap<string, Stages>,
  checkout: string,
): Promise<Run | string> {
  const run: Run = { edits: [], breach: null, undone: new Set() };
  for (const { path, from, to } of changes) {
    const sides = stages.get(path)?.entries;
    const texts = await plainTexts(repo, [...sides ?? [from, from, from], to]);
    if (!texts || !isRegularFile(to)) {
      run.edits.push({ path, to });
      continue;
    }
    const versions = mapThree([0, 1, 2], (at) => must(texts[at]));
    const text = withoutCheckout(versions, must(texts[3]), checkout);
    if (text === null) {
      return `its command wrote the name of holdfast's checkout, ${checkout}, into ${listed([path])}.`;
    }
    run.edits.push({ path, to: text === texts[3] ? to : { mode: modeOf(to), text } });
    if (!sides) continue;
    const breach = lockfileBreach(versions, text);
    if (breach !== null) run.breach ??= printable(`${breach}, in ${path}.`);
    for (const change of changesUndone(versions, text)) run.undone.add(change);
  }
  return run;
}

/** An absent file reads as empty. Null if one is binary, or too large to read. */
async function plainTexts(repo: Repository, entries: (Entry | null)[]): Promise<string[] | null> {
  const oids = entries.filter(isRegularFile).map(oidOf);
  const texts = await readSmallTexts(repo, oids, { each: FILE_SIZE_LIMIT, total: Infinity });
  const all = entries.map((entry) => entry === null ? "" : texts.get(oidOf(entry)));
  return all.every((text) => text !== undefined) ? all : null;
}
