// Tells a loss from the harmless edits that look like one: lines that were moved, were there twice, or say nothing.
import type { Entry } from "../git/objects.ts";
import { groupBy } from "../system/collections.ts";
import { isWordy } from "../system/text.ts";
import type { Version } from "./fates.ts";
import { linesOf, squeeze } from "./lines.ts";
import { MARKERS } from "./markers.ts";
import { type Compared, type File, type Part, pathsOf } from "./parts.ts";
import type { Texts } from "./texts.ts";

/** Those of the parts that a merge lacks in their place which it has really lost. `versionOf` looks files up in the merge. */
export async function withoutHarmless(
  texts: Texts,
  lost: readonly Part[],
  versionOf: (file: File) => Version,
): Promise<Part[]> {
  const byMerge = groupBy(lost, ({ file }) => file.remerged);
  await texts.read([...byMerge.keys()].flatMap(({ edits, arriving }) => {
    const edited = new Set(edits.map(({ path }) => path));
    const ofSides = arriving.flat().filter((change) => pathsOf(change).some((path) => edited.has(path)));
    return [...edits, ...ofSides].flatMap(({ from, to }) => [from, to]);
  }));
  return [...byMerge].flatMap(([remerged, parts]) => {
    const written = linesWrittenBy(texts, remerged);
    const gone = parts.filter((part) => !isElsewhere(texts, part, versionOf(part.file).entry, written));
    // Blank lines and stray markers count only where more of the file is lost, or all of it.
    const harmed = new Set(gone.filter((part) => !isNoise(part)).map(({ file }) => file));
    return gone.filter(({ file }) => harmed.has(file) || versionOf(file).entry === file.change.from);
  });
}

function isNoise({ hunk }: Part): boolean {
  if (!hunk) return false;
  const markers = hunk.added.join("").match(MARKERS) ?? [];
  return [...hunk.removed, ...hunk.added].every((line) => line.trim() === "") ||
    (markers.length > 0 && markers.length < 3);
}

/** Whether `entry`, which is the merge's version of the part's file, or another file has the part's lines. */
function isElsewhere(
  texts: Texts,
  { kind, hunk, file }: Part,
  entry: Entry | null,
  written: Set<string>,
): boolean {
  // Where the old lines are back, the new ones elsewhere do not make up for that.
  if (entry !== null && hunk?.removed.some(isWordy)) return false;
  const { from, to } = file.change;
  const added = kind === "added" ? linesOf(texts.textOf(to) ?? "") : hunk?.added ?? [];
  const lines = added.filter(isWordy).map(squeeze);
  const [now, merged, before] = [texts.countsOf(entry), texts.countsOf(to), texts.countsOf(from)];
  const moved = lines.filter((line) =>
    written.has(line) || timesIn(now, line) >= Math.max(timesIn(merged, line), timesIn(before, line) + 1)
  );
  return moved.length > lines.length / 2 || isDuplicate(texts, file, lines, entry);
}

function timesIn(counts: Map<string, number>, line: string): number {
  return counts.get(line) ?? 0;
}

/** The lines that some file of the merge has more often than git's merge and either side have them there. */
function linesWrittenBy(texts: Texts, { edits, arriving: [ofTheirs, ofOurs] }: Compared): Set<string> {
  const sides = [ofTheirs, ofOurs].map((changes) =>
    new Map(changes.flatMap((change) => pathsOf(change).map((path) => [path, change.from])))
  );
  return new Set(edits.flatMap(({ path, from, to }) => {
    const earlier = [from, ...sides.map((side) => side.get(path) ?? null)].map((one) => texts.countsOf(one));
    return [...texts.countsOf(to)]
      .filter(([line, times]) => earlier.every((counts) => times > timesIn(counts, line))).map(([line]) =>
        line
      );
  }));
}

/** The other side has these lines too, in a conflict or as new lines at another place, and that copy was kept. */
function isDuplicate(texts: Texts, file: File, lines: string[], entry: Entry | null): boolean {
  const { change, base, isInConflict, conflictLines, remerged: { merge, sides } } = file;
  const [now, before, inBase] = [
    texts.countsOf(entry),
    texts.countsOf(change.from),
    texts.countsOf(base.entry),
  ];
  // Lines that recur in a file, such as `return;`, are no copies of each other.
  if (!lines.some((line) => timesIn(now, line) === 1)) return false;
  if (lines.every((line) => conflictLines?.has(line) && timesIn(now, line) >= timesIn(before, line))) {
    return true;
  }
  // Whoever takes a side whole has not looked at the lines.
  const isSideTakenWhole = entry === change.from &&
    (isInConflict || merge.kind === "reset" ||
      sides.some(({ tree }) => tree === texts.history.tree(merge.commit)));
  return !isSideTakenWhole && lines.every((line) => timesIn(now, line) > timesIn(inBase, line));
}
