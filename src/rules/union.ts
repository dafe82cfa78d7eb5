// The `union` rule: merges a list heading by heading, so that each entry stays where its author put it.
import { Tally } from "../system/collections.ts";
import { must } from "../system/errors.ts";
import {
  isUnreleased,
  type Line,
  type Outline,
  readOutlines,
  type Section,
  type Syntax,
  withoutOldSections,
} from "./outline.ts";
import {
  attempt,
  changed,
  mapThree,
  mergeOrder,
  positionsOf,
  quoted,
  type ThreeVersions,
  Unmergeable,
  weave,
} from "./three_way.ts";
import { unionBreach } from "./union_breach.ts";
import { lineOf, type Merged, rawOf, uniteLines } from "./union_lines.ts";

type Sections = ThreeVersions<Section | undefined>;

/** Throws `Unmergeable`. */
export function mergeUnion(path: string, whole: ThreeVersions<string>): string {
  const { texts, end } = withoutOldSections(path, whole);
  const lineEnds = new Set(texts.flatMap((text) => /\r\n?|\n/.exec(text)?.[0] ?? []));
  if (lineEnds.size > 1) throw new Unmergeable("one side has changed the line ends");
  if (texts.some((text) => text.includes("\r") && !text.includes("\n"))) {
    throw new Unmergeable("its lines end in a carriage return alone");
  }
  const outlines = readOutlines(path, texts);
  const [{ syntax }] = outlines;
  const isUnended = changed(mapThree(texts, (text) => /[^\n]/.test(text.slice(-1))));
  const judged = (merge: () => Merged[]): string | Unmergeable =>
    attempt(() => {
      const text = print(merge(), outlines, [...lineEnds][0] ?? "\n");
      const breach = unionBreach(path, texts, text);
      if (breach !== null) throw new Unmergeable(breach);
      return isUnended ? text.replace(/\r?\n$/, "") : text + end;
    });
  const bySection = judged(() => mergeSection(mapThree(outlines, ({ root }) => root), syntax, false));
  if (typeof bySection === "string") return bySection;
  // An edit to an old entry has to follow that entry, where the other side has put another heading over it.
  const byLine = judged(() => uniteLines(mapThree(outlines, ({ lines }) => lines), syntax));
  if (typeof byLine === "string") return byLine;
  throw bySection;
}

/**
 * Whether `result` lacks an entry of `target`, and `now` has a release that `result` has not. That entry belongs to the
 * release, whereas a merge would take it for a new one.
 */
export function lacksReleasedEntry(
  path: string,
  texts: [target: string, result: string, now: string],
): boolean {
  const [target, result, now] = readOutlines(path, texts);
  const inResult = new Set(result.lines.map(({ text }) => text));
  const isNew = ({ text }: Line): boolean => !inResult.has(text);
  return target.lines.some((line) => line.kind !== "heading" && isNew(line)) &&
    now.lines.some((line) => line.opens && isRelease(line.opens) && isNew(line));
}

const isRelease = ({ name }: Section): boolean => /\d/.test(name) && !isUnreleased(name);

/** The lines under a heading. `isReleased`: a side has moved what was here under a new version. */
function mergeSection(sections: Sections, syntax: Syntax, isReleased: boolean): Merged[] {
  const siblings = siblingsOf(sections);
  const { orders } = siblings;
  const [, ofTarget, ofLane] = mapThree(
    orders,
    (ids) => ids.filter((id) => !siblings.all[id]?.[0]).map((id) => sectionOf(must(siblings.all[id]))),
  );
  const merged = siblings.all.map((versions): Merged[] => {
    const [base, target, lane] = versions;
    /** The new headings of a side that no longer has this one. */
    const successors = !base || (target && lane) ? [] : target ? ofLane : ofTarget;
    const isCut = isReleased || (/^\W*unreleased\W*$/.test(base?.name ?? "") &&
      [ofTarget, ofLane].some((fresh) => fresh.some(isRelease)));
    const lines = mergeSection(versions, syntax, isCut);
    if (!base || (target && lane)) return [headingOf(versions), ...lines];
    if (lines.length === 0) return [];
    if (!(target ?? lane) || (!isCut && (base.isLabelled || successors.length > 0))) {
      throw new Unmergeable(
        `one side added ${quoted(lineOf(must(lines[0])).text)} under ${
          quoted(must(base.heading).text)
        }, which the other has renamed or removed`,
      );
    }
    return [headingOf(versions), ...lines];
  });

  const nameOf = (id: number): string => sectionOf(must(siblings.all[id])).name;
  const isNewestFirst = !isOldestFirst(sections[0]?.children ?? []);
  const isAhead = (id: number, other: number): boolean =>
    syntax === "prose" && newness(nameOf(id), nameOf(other)) * (isNewestFirst ? 1 : -1) > 0;
  const lists = mapThree(orders, (ids) => Int32Array.from(ids));
  const order = mergeOrder(lists, mapThree(lists, (ids) => positionsOf(ids, merged.length)), {
    stays: (id) => must(merged[id]).length > 0,
    join: (target, lane) => weave(target, lane, isAhead),
  });
  if (order === null) {
    throw new Unmergeable("both sides changed the order of the headings, in different ways");
  }
  const body = uniteLines(mapThree(sections, (section) => section?.body ?? []), syntax);
  return body.concat([...order].flatMap((id) => must(merged[id])));
}

const sectionOf = ([base, target, lane]: Sections): Section => must(target ?? lane ?? base);

const headingOf = (sections: Sections): Merged =>
  mapThree(sections, (section) => section?.heading ?? undefined);

/** The sections right under `parents`, each in its three versions, and their order in each version. */
function siblingsOf(parents: Sections): { all: Sections[]; orders: ThreeVersions<number[]> } {
  const lists = mapThree(parents, (parent) => parent?.children ?? []);
  const counts = mapThree(lists, (list) => new Tally(list.map(({ name }) => name)));
  // Where a name repeats and a side has added or removed one, only the content tells which is which.
  const isAmbiguous = (name: string): boolean => {
    const amounts = counts.map((count) => count.of(name));
    return new Set(amounts).size > 1 && (Math.max(...amounts) > 1 || /^\[\[[^=]*$/.test(name));
  };
  const ids = new Map<string, number>();
  const all: [Section?, Section?, Section?][] = [];
  const orders = mapThree([0, 1, 2] as const, (side) => {
    const seen = new Tally();
    return lists[side].map((section) => {
      const { name, body } = section;
      const key = [name, ...isAmbiguous(name) ? body.map(({ text }) => text) : []].join("\n");
      seen.add(key);
      const id = ids.get(`${seen.of(key)} ${key}`) ?? all.push([]) - 1;
      ids.set(`${seen.of(key)} ${key}`, id);
      must(all[id])[side] = section;
      return id;
    });
  });
  const [twice] = all.find(([base, target, lane]) => base && !target && !lane && isAmbiguous(base.name)) ??
    [];
  if (twice) {
    throw new Unmergeable(`both sides changed one of the sections ${quoted(must(twice.heading).text)}`);
  }
  return { all: all.map(([base, target, lane]) => [base, target, lane]), orders };
}

const versionIn = (name: string): string | undefined => /\d+([.-]\d+)+/.exec(name)?.[0];

/** Above 0 if the first heading is of a later version than the second, below 0 if of an earlier one, and else 0. */
function newness(one: string, other: string): number {
  const [a, b] = [versionIn(one), versionIn(other)];
  if (a && b) return a.localeCompare(b, "en", { numeric: true });
  return Number(isUnreleased(one)) - Number(isUnreleased(other));
}

function isOldestFirst(sections: Section[]): boolean {
  const names = sections.map(({ name }) => name).filter(versionIn);
  return newness(names[0] ?? "", names.at(-1) ?? "") < 0;
}

/** What decides the blank lines between two lines. */
const shapeOf = ({ entry: [first] }: Line): string =>
  first?.kind === "heading" ? `${first.indent}` : `${first?.kind}`;

/** Puts the blank lines and horizontal rules back between the lines. */
function print(merged: Merged[], outlines: ThreeVersions<Outline>, lineEnd: string): string {
  const usual = new Map<string, string>();
  for (const { lines } of outlines) {
    for (const line of lines) {
      const above = lines[line.index - 1];
      const pair = above && line.kind !== "rest" && `${shapeOf(above)} ${shapeOf(line)}`;
      if (pair && !usual.has(pair)) usual.set(pair, line.gap);
    }
  }

  const gapBetween = (upper: Merged | undefined, lower: Merged): string => {
    const [base, target, lane] = mapThree([0, 1, 2], (side) => {
      const [above, below] = [upper ? upper[side]?.index : -1, lower[side]];
      return below && above === below.index - 1 ? below.gap : undefined;
    });
    const known = target !== undefined && lane !== undefined
      ? changed([base, target, lane])
      : target ?? lane ?? base;
    if (known !== undefined || !upper) return known ?? "";
    // The two lines meet for the first time. Each may have had a neighbour like the other.
    const [above, below] = [lineOf(upper), lineOf(lower)];
    const before = outlines[lower[1] ? 1 : 2].lines[below.index - 1];
    const after = outlines[upper[1] ? 1 : 2].lines[above.index + 1];
    const isHeading = below.kind === "heading";
    if (below.kind === "rest" || (before && shapeOf(before) === shapeOf(above))) return below.gap;
    if (after && after.kind !== "rest" && shapeOf(after) === shapeOf(below)) return after.gap;
    if (isHeading && before && before.kind !== "heading" && above.kind !== "heading") return below.gap;
    const isApart = isHeading ||
      (outlines[0].syntax === "prose" && [above, below].some((one) => shapeOf(one) !== "item"));
    return usual.get(`${shapeOf(above)} ${shapeOf(below)}`) ?? (isApart ? lineEnd : "");
  };
  return merged.map((line, at) => gapBetween(merged[at - 1], line) + rawOf(line)).join("") +
    changed(mapThree(outlines, ({ tail }) => tail));
}
