// Finds the conflict markers that a merge or a replay has left in a lane, and tells them from those that a file quotes.
import type { History } from "../audit/history.ts";
import { type Commit, subjectOf } from "../git/commits.ts";
import { type Change, diffTrees, type Pair } from "../git/diff.ts";
import { type Entry, isRegularFile, oidOf, readSmallTexts } from "../git/objects.ts";
import { changesMatching } from "../git/pickaxe.ts";
import { sleep } from "../system/async.ts";
import { groupBy } from "../system/collections.ts";
import { must } from "../system/errors.ts";
import { printable, short } from "../system/text.ts";
import { entriesAfter } from "./by_rule.ts";
import { keyOf, linesOf } from "./lines.ts";
import type { Remerged } from "./remerge.ts";
import { Texts } from "./texts.ts";

/** Matches each marker, without its line end. */
export const MARKERS = /^(<{7,}|>{7,}|\|{7,})( .*)?(?=\r?$)|^={7}(?=\r?$)/gm;
const MARKER_FOR_GIT = "^(<{7}|>{7})";
const BLOCK = /^(<{7,}) .*\r?\n([^]*?)(?:^\|{7,} [^]*?)?^={7,}\r?\n([^]*?)^>{7,} .*\r?\n/gm;
/** In bytes. */
const QUICK_TO_READ = { each: 4 * 1024 * 1024, total: 16 * 1024 * 1024 };

export interface LeftMarkers {
  key: string;
  /** As the candidate has them. */
  path: string;
  lines: number[];
  /** The commit that brought them. */
  commit: string;
  /** That commit is a merge which conflicted on the file, so the markers are no quotation. */
  isOfMerge: boolean;
}

/** A commit that may have brought markers, and the tree that is to land. */
export interface Suspect {
  lane: string;
  commit: Commit;
  /** For a merge. */
  remerged?: Remerged;
  candidate: string;
}

/** A file of a suspect, and its versions in the commit's parents. */
interface Marked {
  suspect: Suspect;
  path: string;
  entry: Entry;
  before: (Entry | null)[];
}

/** Those of `tips` that have a marker, or a file that was not read, among the files that they change. */
export async function mayHaveMarkers(history: History, tips: readonly string[]): Promise<Set<string>> {
  const pairs = tips.map((tip): Pair => [history.baseOf(tip) ?? history.target, tip]);
  const changed = await history.changes(pairs);
  // A builder waits for the same changes, and takes longer. It starts its git first.
  await sleep(0);
  const blobs = changed.map((changes) => changes.map(({ to }) => to).filter(isRegularFile).map(oidOf));
  const texts = await readSmallTexts(history.repo, [...new Set(blobs.flat())], QUICK_TO_READ);
  const mayHave = (oid: string): boolean => (texts.get(oid)?.search(MARKERS) ?? 0) >= 0;
  return new Set(tips.filter((_, at) => must(blobs[at]).some(mayHave)));
}

/** By lane, the markers that the candidate still has, and the target has not. */
export async function findMarkers(
  history: History,
  suspects: readonly Suspect[],
): Promise<Map<string, LeftMarkers[]>> {
  const texts = new Texts(history);
  const files = await filesOf(history, suspects);
  await texts.read(files.flatMap(({ entry, before }) => [entry, ...before]));
  const quoting = files.filter(({ entry }) => markerLines(texts, entry).length > 0);
  await texts.readHunks(quoting.flatMap(({ entry, before }) => before.map((to) => ({ from: entry, to }))));
  const left = quoting.flatMap((file) => {
    const lines = markerLines(texts, file.entry)
      .filter((line) => file.before.every((to) => lineIn(texts, file.entry, to, line) === null));
    return lines.length > 0 && (file.suspect.remerged || isOfReplay(texts, file)) ? [{ ...file, lines }] : [];
  });

  const diffs = await diffTrees(
    history.repo,
    left.flatMap(({ suspect: { commit, candidate } }): Pair[] => [
      [commit.tree, candidate],
      [commit.tree, history.tree(history.target)],
    ]),
    { renames: true },
  );
  const followed = left.map((file, at) => {
    const [toCandidate = [], toTarget = []] = diffs.slice(2 * at, 2 * at + 2);
    const [now = null, onTarget = null] = [toCandidate, toTarget].map((one) =>
      entriesAfter(one)(file.path, file.entry)
    );
    const path = toCandidate.find(({ renamedFrom }) => renamedFrom === file.path)?.path ?? file.path;
    return { ...file, path, now, onTarget };
  });
  await texts.readHunks(followed.flatMap(({ entry, now, onTarget }) => (
    [now, onTarget].map((to) => ({ from: entry, to }))
  )));
  const standing = followed.flatMap(({ suspect, path, entry, lines, now, onTarget }) => {
    const all = linesOf(must(texts.textOf(entry)));
    return lines.filter((line) => lineIn(texts, entry, onTarget, line) === null).flatMap((line) => {
      const at = lineIn(texts, entry, now, line);
      return at === null ? [] : [{ suspect, path, number: at + 1, text: all.slice(line, line + 2) }];
    });
  });
  return new Map([...groupBy(standing, ({ suspect }) => suspect.lane)].map(([lane, ofLane]) => [
    lane,
    [...groupBy(ofLane, ({ path }) => path)].map(([path, found]): LeftMarkers => {
      // A commit that was amended or rebased brings the same markers again.
      const markers = [...new Map(found.map(({ number, text }) => [number, text]))].sort(([a], [b]) => a - b);
      const key = keyOf(path, "markers", markers.map(([, text]) => text));
      return {
        key,
        path,
        lines: markers.map(([number]) => number),
        commit: must(found.at(-1)).suspect.commit.oid,
        isOfMerge: found.some(({ suspect }) => suspect.remerged),
      };
    }),
  ]));
}

/** Of a merge, the files on which git's merge conflicts. Of another commit, those whose number of markers it changed. */
async function filesOf(history: History, suspects: readonly Suspect[]): Promise<Marked[]> {
  const merges = suspects.filter(({ remerged }) => remerged && !remerged.answer.isClean);
  const others = suspects.filter(({ remerged }) => !remerged);
  const [ofMerges, ofOthers] = await Promise.all([
    diffTrees(
      history.repo,
      merges.map(({ commit, remerged }): Pair => [must(remerged).sides[0].tree, commit.tree]),
    ),
    changesMatching(
      history.repo,
      others.map(({ commit }): Pair => [history.tree(must(commit.parents[0])), commit.tree]),
      MARKER_FOR_GIT,
    ),
  ]);
  const marked = (suspect: Suspect, { path, to }: Change, before: (Entry | null)[]): Marked[] =>
    to ? [{ suspect, path, entry: to, before }] : [];
  return [
    ...merges.flatMap((suspect, at) =>
      must(ofMerges[at]).flatMap((change) => {
        const stages = suspect.remerged?.answer.stages.get(change.path);
        return stages ? marked(suspect, change, stages.entries.slice(1)) : [];
      })
    ),
    ...others.flatMap((suspect, at) =>
      must(ofOthers[at]).flatMap((change) => change.from ? marked(suspect, change, [change.from]) : [])
    ),
  ];
}

function markerLines(texts: Texts, entry: Entry): number[] {
  return linesOf(texts.textOf(entry) ?? "").flatMap((line, at) => line.search(MARKERS) === 0 ? [at] : []);
}

/** Where a line of `from` is in `to`. Null if it is not there. */
function lineIn(texts: Texts, from: Entry, to: Entry | null, line: number): number | null {
  const before = texts.hunksOf({ from, to }).filter(({ oldStart }) => oldStart <= line);
  const last = before.at(-1);
  if (!last) return line;
  const offset = line - last.oldStart - last.removed.length;
  if (offset >= 0 && !last.isOpaque) return last.newStart + last.added.length + offset;
  // The line may only have a new line end.
  const same = last.added.findIndex((one) => one.trimEnd() === last.removed[line - last.oldStart]?.trimEnd());
  return same < 0 ? null : last.newStart + same;
}

/**
 * A replay labels its last marker with the commit's subject. Failing that, one side of a real conflict is what the file
 * had between the lines around it, whereas a quoted conflict is new as a whole.
 */
function isOfReplay(texts: Texts, { suspect, entry, before: [parent = null] }: Marked): boolean {
  const [text, old] = [must(texts.textOf(entry)), `\n${texts.textOf(parent) ?? ""}`];
  const label = ` (${subjectOf(suspect.commit)})`;
  if (linesOf(text).some((line) => line.startsWith(">>>>>>>") && line.trimEnd().endsWith(label))) return true;
  return [...text.matchAll(BLOCK)].some(({ 0: block, 2: ours = "", 3: theirs = "", index }) => {
    const above = text.slice(text.lastIndexOf("\n", index - 2) + 1, index);
    const below = /^.*/.exec(text.slice(index + block.length, index + block.length + 1000))?.[0] ?? "";
    // Between blank lines, a side without text says nothing.
    return !old.includes(block) && [ours, theirs].some((side) => {
      const lines = `\n${above}${side}${below}`;
      return lines.trim() !== "" && old.includes(lines.trimEnd());
    });
  });
}

/** One indented line for each file. */
export function describeMarkers(markers: readonly LeftMarkers[]): string[] {
  return markers.map(({ path, lines, commit }) =>
    printable(`  ${path}:${lines.join(",")}: conflict markers, since ${short(commit)}`)
  );
}
