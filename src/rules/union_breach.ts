// What a merge has to keep in a file with the `union` rule, whoever made that merge.
import { groupBy, Tally } from "../system/collections.ts";
import { must } from "../system/errors.ts";
import { isWordy } from "../system/text.ts";
import { type Line, type Outline, readOutlines, type Section, withoutOldSections } from "./outline.ts";
import { likenessOf, MOST_REWORDINGS, REWORDED_ABOVE, wordsOf } from "./rewording.ts";
import { countsAfter, mapThree, quoted, type ThreeVersions } from "./three_way.ts";

/** One version's lines, counted. */
interface Counted extends Outline {
  byText: Tally;
  byPlace: Tally;
  /** For a result, once they are needed: by text, the lines that are where neither side has them. */
  strays?: Map<string, Line[]>;
}

const textOf = ({ opens, text }: Line): string => opens ? `\0${opens.name}` : text.trim();
const placed = (line: Line): string => `${line.section.place}\0${textOf(line)}`;

type Four = [base: Counted, ours: Counted, theirs: Counted, result: Counted];

function readCounted(path: string, texts: ThreeVersions<string>, result: string): Four {
  return readOutlines(path, withoutOldSections(path, [...texts, result]).texts)
    .map((outline): Counted => (
      {
        ...outline,
        byText: new Tally(outline.lines.map(textOf)),
        byPlace: new Tally(outline.lines.map(placed)),
      }
    )) as Four;
}

/** Why `result` is no sound merge of `texts`, or null if it is one. Throws `Unmergeable` for a text that is too long. */
export function unionBreach(path: string, texts: ThreeVersions<string>, result: string): string | null {
  const [base, ours, theirs, merged] = readCounted(path, texts, result);
  return misplaced([base, ours, theirs], merged) ?? misplaced([base, theirs, ours], merged) ??
    broughtBack([base, ours, theirs], merged) ?? doubled([base, ours, theirs], merged) ??
    newFault([base, ours, theirs], merged);
}

/** The first item with nothing under it that both sides have added, and that the result has from each, in any place. */
function doubled(versions: ThreeVersions<Counted>, result: Counted): string | null {
  if (result.syntax !== "prose") return null;
  const twice = result.lines.find((line, at) => {
    if (
      line.kind !== "item" || line.parent || line.entry.length > 1 || result.lines[at + 1]?.parent === line
    ) return false;
    const [base, ...sides] = mapThree(versions, ({ byPlace }) => byPlace.of(placed(line)));
    const [, ...anywhere] = mapThree(versions, ({ byText }) => byText.of(textOf(line)));
    return Math.min(...sides) > base && (
      result.byPlace.of(placed(line)) > Math.max(...sides) ||
      result.byText.of(textOf(line)) > Math.max(...anywhere)
    );
  });
  return twice ? `${quoted(twice.text)}, which both sides added, would be there twice` : null;
}

/** As `unionBreach`, but `result` is free to drop the lines that the third version has added. */
export function unionRewriteBreach(
  path: string,
  texts: ThreeVersions<string>,
  result: string,
): string | null {
  const [base, ours, theirs, merged] = readCounted(path, texts, result);
  const isKept = (line: Line): boolean => merged.byText.has(textOf(line));
  return misplaced([base, ours, theirs], merged) ?? misplaced([base, theirs, ours], merged, isKept);
}

/** The first line that `side` has added, and that the result lacks, has elsewhere, or has apart from its entry. */
function misplaced(
  versions: ThreeVersions<Counted>,
  result: Counted,
  isDue = (_: Line) => true,
): string | null {
  const [base, side, other] = versions;
  const oldEntries = new Tally(entriesOf(base).map(entryKey));
  const sideEntries = new Tally(entriesOf(side).map(entryKey));
  const entries = entriesOf(side).filter((entry) => {
    const key = entryKey(entry);
    return sideEntries.of(key) > oldEntries.of(key) && entry.every(isDue);
  });
  if (entries.length === 0) return null;
  // Where both sides have moved or reworded an entry, neither side's version of that entry is the right one.
  const reworded = rewordedByBoth(versions, entries);
  const hasFewer = (line: Line) => ({ byPlace }: Counted): boolean =>
    byPlace.of(placed(line)) < base.byPlace.of(placed(line));
  const takenByBoth = new Set(base.lines.filter((line) => [side, other].every(hasFewer(line))).map(textOf));
  const isMovedByBoth = (line: Line): boolean =>
    takenByBoth.has(textOf(line)) && side.byText.of(textOf(line)) <= base.byText.of(textOf(line));

  const copies = groupBy(result.lines, placed);
  const surroundings = new Set(result.lines.flatMap((line) => [withParent(line), withLineAbove(line)]));
  const isRewritten = rewrittenIn(result, versions);
  for (const entry of entries.filter((entry) => !reworded.has(entry) && !entry.some(isMovedByBoth))) {
    const isPresent = entry.every((line) => copies.has(placed(line)));
    for (const line of entry) {
      const counts = mapThree(versions, ({ byPlace }) => byPlace.of(placed(line)));
      const found = copies.get(placed(line)) ?? [];
      const isAdded = counts[1] > counts[0] && isWordy(line.text);
      if (isAdded && found.length < countsAfter(counts)[0] && !isRewritten(line)) {
        const problem = whereabouts(line, versions, result);
        if (problem !== null) return problem;
      } else if (isPresent && entry.length > 1 && !surroundings.has(withLineAbove(line))) {
        return `the entry ${quoted(must(entry[0]).text)} would not stay whole`;
      } else if (isAdded && found.length > 0 && line.parent && !surroundings.has(withParent(line))) {
        const { parent } = line;
        // The other side may have reworded the parent. With another number in it, the parent is another version.
        const isRewording = ({ parent: now }: Line): boolean =>
          now !== null && !side.byPlace.has(placed(now)) && !result.byPlace.has(placed(parent)) &&
          now.text.replace(/\D/g, "") === parent.text.replace(/\D/g, "");
        if (found.slice(0, MOST_REWORDINGS).some(isRewording)) continue;
        return `${quoted(line.text)} was added under ${quoted(parent.text)}, and would not stay there`;
      }
    }
  }
  return null;
}

/** Tells the lines that whoever made the merge has put in other words. */
function rewrittenIn(result: Counted, versions: ThreeVersions<Counted>): (line: Line) => boolean {
  const written = result.lines.filter((line) => versions.every(({ byText }) => !byText.has(textOf(line))));
  const byPlace = groupBy(written, ({ section }) => section.place);
  const writtenWords = new Map(Array.from(byPlace, ([place, lines]) => [place, wordsOf(lines)]));
  return (line) => {
    const words = [...wordsOf([line])];
    return 2 * words.filter((word) => writtenWords.get(line.section.place)?.has(word)).length > words.length;
  };
}

/** What has become of a line that is not where `side` added it. Null where the merge's author wrote a heading for it. */
function whereabouts(line: Line, versions: ThreeVersions<Counted>, result: Counted): string | null {
  const [, side, other] = versions;
  result.strays ??= groupBy(
    result.lines.filter((one) =>
      [side, other].every(({ byPlace }) => result.byPlace.of(placed(one)) > byPlace.of(placed(one)))
    ),
    textOf,
  );
  const stray = result.strays.get(textOf(line))?.find((one) => placed(one) !== placed(line));
  if (!stray) return `${quoted(line.text)}, which one side added, would be lost`;
  const isNew = ({ heading }: Section): boolean =>
    heading !== null &&
    (versions.every(({ byText }) => !byText.has(textOf(heading))) || isNew(heading.section));
  if (side.syntax === "prose" && isNew(stray.section)) return null;
  const [here, there] = headingsThatDiffer(line, stray);
  return `${quoted(line.text)} was added ${here}, and would lie ${there}`;
}

const withParent = (line: Line): string => `${placed(line)}\0under ${line.parent?.text.trim()}`;

function withLineAbove(line: Line): string {
  const above = line.entry[line.index - must(line.entry[0]).index - 1];
  return `${placed(line)}\0after ${above?.text.trim()}`;
}

/** For two lines, the outermost heading that each has and the other has not. */
function headingsThatDiffer(...lines: [Line, Line]): string[] {
  const chains = lines.map(({ section }) => {
    const chain = [];
    for (let at = section; at.heading; at = at.heading.section) chain.unshift(at);
    return chain;
  });
  return chains.map((chain, at) => {
    const heading = (chain.find(({ place }, depth) =>
      place !== chains[1 - at]?.[depth]?.place
    ) ?? chain.at(-1))?.heading;
    return heading ? `under ${quoted(heading.text)}` : "above every heading";
  });
}

/** Outside prose, a block of lines may be a whole list, and so each line counts as an entry. */
function entriesOf({ lines, syntax }: Outline): Line[][] {
  return syntax === "prose"
    ? lines.flatMap((line) => line.entry[0] === line ? [line.entry] : [])
    : lines.map((line) => [line]);
}

const entryKey = (entry: Line[]): string => [withParent(must(entry[0])), ...entry.map(textOf)].join("\n");

/** Those of a side's `entries` that are rewordings of entries which the other side has changed or moved too. */
function rewordedByBoth(
  [base, ...sides]: ThreeVersions<Counted>,
  entries: Line[][],
): Set<Line[] | undefined> {
  const kept = new Set(sides.flatMap((side) => entriesOf(side).map(entryKey)));
  const gone = entriesOf(base).filter((entry) => !kept.has(entryKey(entry))).slice(0, MOST_REWORDINGS);
  const reworded = new Set<Line[] | undefined>();
  if (gone.length === 0) return reworded;
  const described = (entry: Line[]): { entry: Line[]; first: Line; words: Set<string> } => (
    { entry, first: must(entry[0]), words: wordsOf(entry) }
  );
  const byPlace = groupBy(entries.map(described), ({ first }) => first.section.place);
  for (const old of gone.map(described)) {
    let [best, most]: [Line[] | undefined, number] = [undefined, REWORDED_ABOVE];
    for (const { entry, first, words } of byPlace.get(old.first.section.place) ?? []) {
      const areHeadings = first.kind === "heading" && old.first.kind === "heading";
      const likeness = areHeadings ? 1 : likenessOf(words, old.words);
      if (likeness > most && !reworded.has(entry)) [best, most] = [entry, likeness];
    }
    reworded.add(best);
  }
  return reworded;
}

/** The first line that a side has removed or moved, and that the result has all the same. */
function broughtBack(versions: ThreeVersions<Counted>, result: Counted): string | null {
  const back = versions[0].lines.find((line) => {
    const [inBase, ...inSides] = mapThree(versions, ({ byPlace }) => byPlace.of(placed(line)));
    if (line.kind === "heading" || inSides.every((count) => count >= inBase) || !isWordy(line.text)) {
      return false;
    }
    return result.byPlace.of(placed(line)) > countsAfter([inBase, ...inSides])[1] ||
      result.byText.of(textOf(line)) >
        countsAfter(mapThree(versions, ({ byText }) => byText.of(textOf(line))))[1];
  });
  return back ? `${quoted(back.text)}, which one side removed or moved, would come back` : null;
}

/** The first fault of syntax that only the result has. */
function newFault([, ...sides]: ThreeVersions<Counted>, result: Counted): string | null {
  if (result.syntax !== "toml" && result.syntax !== "ini") return null;
  const known = new Set(sides.flatMap(faultsOf));
  return faultsOf(result).find((fault) => !known.has(fault)) ?? null;
}

function faultsOf({ root, lines, syntax }: Outline): string[] {
  const faults: string[] = [];
  const names = new Set<string>();
  for (const { name, heading } of root.children) {
    if (names.has(name) && !name.startsWith("[[")) {
      faults.push(`${quoted(must(heading).text)} would be there twice`);
    }
    names.add(name);
  }
  for (
    const [{ heading }, body] of groupBy(
      lines.filter(({ kind }) => kind === "text"),
      ({ section }) => section,
    )
  ) {
    const keys = new Set<string>();
    let depth = 0;
    let item: Line | undefined;
    for (const line of body) {
      const code = line.text.replace(
        /"(?:[^"\\]|\\.)*"|'[^']*'|#.*/g,
        (found) => found[0] === "#" ? "" : "''",
      ).trim();
      const key = depth > 0 || (syntax === "ini" && line.parent)
        ? undefined
        : /^[^#;=:][^=:]*(?=[=:])/.exec(line.text.trim())?.[0].trim();
      if (key !== undefined && keys.has(key)) {
        faults.push(`${quoted(key)} would be set twice${heading ? ` in ${quoted(heading.text)}` : ""}`);
      }
      if (key !== undefined) keys.add(key);
      if (syntax === "ini" || code === "") continue;
      if (item && !/^[\]},]/.test(code)) faults.push(`no comma would follow ${quoted(item.text)}`);
      depth += code.split(/[[{]/).length - code.split(/[\]}]/).length;
      item = depth > 0 && !/[[{,]$/.test(code) ? line : undefined;
    }
  }
  return faults;
}
