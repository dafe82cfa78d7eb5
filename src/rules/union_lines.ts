// The `union` rule for the lines under one heading: the target's new lines, then the lane's, with each entry whole.
import { groupBy } from "../system/collections.ts";
import { must } from "../system/errors.ts";
import { changedRuns, matchLines } from "../system/line_match.ts";
import { isWordy } from "../system/text.ts";
import type { Line, Syntax } from "./outline.ts";
import { MOST_REWORDINGS, rewordingOf } from "./rewording.ts";
import { mapThree, quoted, type ThreeVersions, Unmergeable, weave } from "./three_way.ts";

/** A line of the result, as each version has it. */
export type Merged = ThreeVersions<Line | undefined>;

/** One side has `added` in place of the base's lines from `start` up to `end`. */
interface Hunk {
  side: 1 | 2;
  start: number;
  end: number;
  added: Line[];
}

/** Lines that stay together: a new entry, or else one line. */
interface Unit {
  lines: Merged[];
  first: Line;
  text: string;
}

export const lineOf = ([, target, lane]: Merged): Line => must(target ?? lane);

/** The line as it is written. The sides may differ in white space, and in a heading's markup or comments. */
export function rawOf(merged: Merged): string {
  const [base, target, lane] = mapThree(merged, (line) => line?.raw);
  if (target === undefined || lane === undefined) return lineOf(merged).raw;
  if (target === base || (base === undefined && lane.endsWith(target))) return lane;
  const { kind, text } = must(merged[2]);
  const losesText = base === undefined ? !lane.startsWith(text) && !target.endsWith(lane) : lane !== base;
  if (kind !== "heading" || lane === target || !losesText) return target;
  throw new Unmergeable(`both sides changed the heading ${quoted(text)}, in different ways`);
}

/** Throws `Unmergeable`. */
export function uniteLines(versions: ThreeVersions<Line[]>, syntax: Syntax): Merged[] {
  const [base, target, lane] = versions;
  const [ofTarget, ofLane] = [compare(base, target, 1, syntax), compare(base, lane, 2, syntax)];
  const hunks = [...ofTarget.hunks, ...ofLane.hunks].sort((a, b) => a.start - b.start || a.end - b.end);
  const unitsOf = (some: Hunk[], side: 1 | 2): Unit[] =>
    some.filter((hunk) => hunk.side === side).flatMap((hunk) => unitsIn(hunk, versions[side], syntax));
  const ofTargetAlready = new Set(unitsOf(hunks, 1).map((unit) => listKeyOf(unit, syntax, target)));
  const isRepeat = (unit: Unit): boolean => {
    const key = listKeyOf(unit, syntax, lane);
    return key !== undefined && ofTargetAlready.has(key);
  };

  const merged: Merged[][] = [];
  let done = 0;
  const keepUpTo = (end: number): void => {
    for (; done < end; done++) merged.push([[base[done], ofTarget.kept[done], ofLane.kept[done]]]);
  };
  for (const group of overlapping(hunks)) {
    keepUpTo(must(group[0]).start);
    refuseTangled(group, base);
    for (const { lines } of unite(unitsOf(group, 1), unitsOf(group, 2), isRepeat)) merged.push(lines);
    done = group.reduce((last, { end }) => Math.max(last, end), done);
  }
  keepUpTo(base.length);
  return merged.flat();
}

/** What `lines` have changed, and their copy of each line of `base` that they have kept. */
function compare(
  base: Line[],
  lines: Line[],
  side: 1 | 2,
  syntax: Syntax,
): { hunks: Hunk[]; kept: (Line | undefined)[] } {
  const places = syntax === "prose"
    ? matchEntries(base, lines)
    : matchLines(base.map(({ text }) => text), lines.map(({ text }) => text));
  const hunks: Hunk[] = [];
  for (const { start, end, from, to } of changedRuns(places, lines.length)) {
    const room = start - (hunks.at(-1)?.end ?? 0);
    const up = end === start ? slide(lines, from, to, room) : to === from ? slide(base, start, end, room) : 0;
    hunks.push({ side, start: start - up, end: end - up, added: lines.slice(from - up, to - up) });
  }
  const kept: (Line | undefined)[] = [];
  let at = 0;
  for (const { start, end, added } of [...hunks, { start: base.length, end: base.length, added: [] }]) {
    while (kept.length < start) kept.push(lines[at++]);
    kept.length = end;
    at += added.length;
  }
  return { hunks, kept };
}

/** As `matchLines`. Entries often begin or end alike, so one never gets its lines from two of the base's. */
function matchEntries(base: Line[], lines: Line[]): (number | undefined)[] {
  const topOf = (line: Line): Line => line.parent ? topOf(line.parent) : line;
  const [old = new Map<Line, string>(), now = old] = [base, lines].map((all) =>
    new Map(Array.from(groupBy(all, topOf), ([top, some]) => [top, some.map(({ text }) => text).join("\n")]))
  );
  const inBase = new Set(old.values());
  const untouched = new Map(
    [...now.values()].filter((text) => inBase.has(text)).map((text, at) => [text, at]),
  );
  const keysOf = (all: Line[], entries: Map<Line, string>): string[] =>
    all.map((line) => `${untouched.get(must(entries.get(topOf(line))))} ${line.text}`);
  const sources = new Map<Line, Line>();
  return matchLines(keysOf(base, old), keysOf(lines, now)).map((place, at) => {
    if (place === undefined) return undefined;
    const [source, top] = [topOf(must(base[at])), topOf(must(lines[place]))];
    if (!sources.has(top)) sources.set(top, source);
    return sources.get(top) === source ? place : undefined;
  });
}

/** How far to move a run of lines up, so that it starts an entry. An entry may begin as its neighbour does. */
function slide(lines: Line[], from: number, to: number, room: number): number {
  const cost = (up: number): number => depthOf(must(lines[from - up]));
  let best = 0;
  for (let up = 1; up <= room && lines[from - up]?.text === lines[to - up]?.text; up++) {
    if (cost(up) < cost(best)) best = up;
  }
  return best;
}

/** Higher for a line that belongs more closely to the lines before it. */
function depthOf({ indent, kind, text, parent }: Line): number {
  return Math.max(indent, parent ? parent.indent + 1 : indent) + (kind === "rest" ? 0.5 : 0) +
    (/^\s*[\]})]/.test(text) ? 0.25 : 0);
}

/** Groups the hunks that replace the same lines, or add lines at the same place. */
function overlapping(hunks: Hunk[]): Hunk[][] {
  const groups: Hunk[][] = [];
  let reach = -1;
  for (const hunk of hunks) {
    const isSamePlace = hunk.start === hunk.end && groups.at(-1)?.[0]?.start === hunk.start;
    if (hunk.start < reach || isSamePlace) must(groups.at(-1)).push(hunk);
    else groups.push([hunk]);
    reach = Math.max(reach, hunk.end);
  }
  return groups;
}

/** A rewritten line holds what the old line said, and so would bring back what the other side took out. */
function refuseTangled(group: Hunk[], base: Line[]): void {
  const latest = new Map<number, Hunk>();
  for (const hunk of group.filter(({ start, end }) => end > start)) {
    latest.set(hunk.side, hunk);
    const other = latest.get(3 - hunk.side);
    if (!other) continue;
    if (hunk.added.length === 0 && other.added.length === 0) continue;
    if (hunk.added.length === 0 || other.added.length === 0) {
      const gone = quoted(must(base[hunk.start]).text);
      throw new Unmergeable(`one side removed ${gone}, and the other replaced it`);
    }
    if (hunk.start !== other.start || hunk.end !== other.end) {
      const stale = must(base[other.start < hunk.start ? other.start : Math.min(hunk.end, other.end)]);
      throw new Unmergeable(
        `both sides edited the same lines, and a union would bring back ${quoted(stale.text)}`,
      );
    }
    const [old, ...sides] = [base.slice(hunk.start, hunk.end), hunk.added, other.added];
    const reworded = old.slice(0, MOST_REWORDINGS).find((line) => {
      const [one, another] = sides.map((added) => rewordingOf(line, added.slice(0, MOST_REWORDINGS)));
      return one && another &&
        !sides.some((added) => [one, another].every((text) => added.some((own) => own.text.trim() === text)));
    });
    if (reworded) throw new Unmergeable(`both sides changed ${quoted(reworded.text)}, in different ways`);
  }
}

function unitsIn({ side, start, end, added }: Hunk, all: Line[], syntax: Syntax): Unit[] {
  const units: Unit[] = [];
  for (let at = 0; at < added.length;) {
    const first = must(added[at]);
    const { entry } = first;
    // Outside prose, only the blank lines around a new block of lines say that the block is one entry.
    const isEntry = entry[0] === first && at + entry.length <= added.length &&
      (syntax === "prose" || (start === end && entry.length < all.length));
    const lines = isEntry ? entry : [first];
    units.push({
      lines: lines.map((line) => side === 1 ? [undefined, line, undefined] : [undefined, undefined, line]),
      first,
      text: lines.map(({ text }) => text).join("\n"),
    });
    at += lines.length;
  }
  return units;
}

/** For an item of a list or a table that has nothing under it: what the same item has, wherever in its list it is. */
function listKeyOf({ first, lines, text }: Unit, syntax: Syntax, all: Line[]): string | undefined {
  const isListed = syntax === "prose"
    ? first.kind === "item"
    : syntax !== "plain" && /^\s*[\w"'].*[^[{]$/.test(text);
  const next = all[first.index - must(all[0]).index + lines.length];
  if (!isListed || next?.parent === first || first.parent?.parent) return undefined;
  return [first.section.place, first.parent?.text, text].join("\n");
}

function unite(target: Unit[], lane: Unit[], isRepeat: (unit: Unit) => boolean): Unit[] {
  const start = sharedStart(target, lane);
  const end = sharedEnd(target.slice(start), lane.slice(start));
  const [ofTarget, ofLane] = [target.slice(start, target.length - end), lane.slice(start, lane.length - end)];
  const both = (one: Unit, other: Unit | undefined): Unit => ({
    ...one,
    lines: one.lines.map(([, line], at) => [undefined, line, other?.lines[at]?.[2]]),
  });
  return [
    ...target.slice(0, start).map((unit, at) => both(unit, lane[at])),
    ...joined(ofTarget, ofLane, isRepeat),
    ...target.slice(target.length - end).map((unit, at) => both(unit, lane[lane.length - end + at])),
  ];
}

function commonPrefix(one: Unit[], other: Unit[]): Unit[] {
  const at = one.findIndex(({ text }, at) => text !== other[at]?.text);
  return at < 0 ? one : one.slice(0, at);
}

/** How many units both sides begin with, such as the start of a list. A bracket alone opens each side's own entry. */
function sharedStart(target: Unit[], lane: Unit[]): number {
  const units = commonPrefix(target, lane);
  const isAll = units.length === Math.min(target.length, lane.length);
  return isAll ? units.length : units.findLastIndex(({ text }) => !/^\s*[[{(]$/.test(text)) + 1;
}

/** How many units both sides end with, less those that close each side's own entry: its indented lines, or a bracket. */
function sharedEnd(target: Unit[], lane: Unit[]): number {
  const units = commonPrefix(target.toReversed(), lane.toReversed()).toReversed();
  const [one, other] = [target, lane].map((side) => side.length > units.length ? side[0]?.first : undefined);
  if (!one || !other) return units.length;
  const indent = Math.min(one.indent, other.indent);
  const next = units.findIndex(({ first, text }) =>
    first.indent < indent || (first.indent === indent && isWordy(text))
  );
  return next < 0 ? 0 : units.length - next;
}

function joined(target: Unit[], lane: Unit[], isRepeat: (unit: Unit) => boolean): Unit[] {
  const textOf = (units: Unit[]): string => `\n${units.map(({ text }) => text).join("\n")}\n`;
  if (textOf(target).includes(textOf(lane))) return target;
  // What goes on with the entry above comes before a new entry, on whichever side it is.
  const depths = new Map<Unit, number>();
  for (const side of [target, lane]) {
    let depth = Infinity;
    for (const unit of side) depths.set(unit, depth = Math.min(depth, depthOf(unit.first)));
  }
  const own = lane.filter((unit) => !isRepeat(unit));
  if (own.length === lane.length && textOf(lane).includes(textOf(target))) return lane;
  return weave(target, own, (unit, other) => must(depths.get(unit)) > must(depths.get(other)));
}
