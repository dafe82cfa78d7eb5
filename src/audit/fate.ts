// Follows one hunk through the later changes to its file. This is the definition of "lost". It asks git nothing.
import type { Hunk } from "../git/hunks.ts";
import { isWordy } from "../system/text.ts";
import { editsNear, editsThatAdd, growth, type Lines, oldEnd, withoutComma } from "./edits.ts";

/** A longer hunk is a rewrite, whose lines do not pair up. */
const MOST_LINES_TO_SPLIT = 10;

/** Each line is followed on its own, which takes too long for a whole new file. */
const MOST_ADDED_LINES_TO_SPLIT = 200;

/** `replaced`: later work changed it. `lost`: the file has there again what it had before. */
export type Fate = "kept" | "replaced" | "lost";

/** Where a hunk is, or was, in some later version of its file. */
export interface HunkPlace extends Lines {
  fate: Fate;
}

export function placeOfHunk({ newStart, added }: Hunk): HunkPlace {
  return { fate: "kept", start: newStart, end: newStart + added.length };
}

/**
 * Where `hunk` is after one more change to its file, which has the hunks `edits`. `isMove` says that the hunk's lines
 * came from another place in the file, so finding them elsewhere does not mean that they are still in force.
 */
export function advance(hunk: Hunk, spot: HunkPlace, edits: readonly Hunk[], isMove: boolean): HunkPlace {
  const { start, end } = spot;
  const { near, above } = editsNear(edits, spot);
  if (near.length === 0) return { fate: spot.fate, start: start + above, end: end + above };
  const inside = near.filter((edit) => start === end || (edit.oldStart < end && oldEnd(edit) > start));
  // A hunk that has no lines in the file can come back on either side of a neighbour's edit, so its spot takes those in.
  const moved = linesAfter(spot, near, spot.fate === "lost" || hunk.added.length === 0 ? near : inside);
  const as = (fate: Fate): HunkPlace => ({ fate, start: moved.start + above, end: moved.end + above });

  const { newLines, oldLines, plain } = distinctiveLines(hunk);
  const removed = plain(near.flatMap((edit) => edit.removed));
  const added = plain(near.flatMap((edit) => edit.added));
  const [addsOld, removesOld] = [holds(added, oldLines), holds(removed, oldLines)];
  // A deletion holds for as long as its lines are away.
  if (newLines.length === 0) return as(addsOld === removesOld ? spot.fate : addsOld ? "lost" : "kept");
  if (holds(added, newLines)) return as("kept");
  if (spot.fate === "lost" || inside.length === 0) return as(spot.fate);

  const removesNew = holds(removed, newLines);
  const newHome = removesNew && !isMove && editAddingLinesOf(hunk, edits);
  if (newHome) return placeOfHunk(newHome);
  if (oldLines.length > 0) return as(addsOld ? "lost" : "replaced");
  // An insertion is gone if nothing took its place, also where the same edit rewrote the lines around it one for one.
  const isRemoved = removesNew || near.some((edit) => edit.oldStart <= start && oldEnd(edit) >= end);
  const hasNoSuccessor = !added.some(isWordy) || (removesNew && growth(near) === -growth([hunk]));
  return as(isRemoved && hasNoSuccessor ? "lost" : "replaced");
}

/** Where the lines are after `edits`, widened to take in the edits `taken`. */
function linesAfter({ start, end }: Lines, edits: readonly Hunk[], taken: readonly Hunk[]): Lines {
  const shift = growth(edits.filter((edit) => oldEnd(edit) <= start && !taken.includes(edit)));
  const from = Math.min(start, taken[0]?.oldStart ?? start);
  const to = taken.reduce((last, edit) => Math.max(last, oldEnd(edit)), end);
  return { start: from + shift, end: to + shift + growth(taken) };
}

/** Whether any of the hunks wrote these lines, or those right next to them. */
export function anyWrote(hunks: readonly Hunk[], lines: Lines): boolean {
  return hunks.some((hunk) => touch(placeOfHunk(hunk), lines));
}

/** The first of `edits` that adds the hunk's new lines. */
export function editAddingLinesOf(hunk: Hunk, edits: readonly Hunk[]): Hunk | undefined {
  const { newLines, plain } = distinctiveLines(hunk);
  return editsThatAdd(edits, newLines[0] ?? "").find((edit) => holds(plain(edit.added), newLines));
}

function touch(one: Lines, other: Lines): boolean {
  return one.start <= other.end && other.start <= one.end;
}

/** Whether the same change removes the lines that `hunk` adds. */
export function isMoveWithin(hunk: Hunk, all: readonly Hunk[]): boolean {
  const { newLines, plain } = distinctiveLines(hunk);
  return newLines.length > 0 && all.some((other) => other !== hunk && holds(plain(other.removed), newLines));
}

export function singleLinesOf({ oldStart, newStart, removed, added }: Hunk): Hunk[] {
  if (added.length !== removed.length || added.length < 2 || added.length > MOST_LINES_TO_SPLIT) return [];
  const lines = added.map((line, at): Hunk => (
    { oldStart: oldStart + at, newStart: newStart + at, removed: removed.slice(at, at + 1), added: [line] }
  ));
  return lines.filter((line) => [...line.removed, ...line.added].every(isWordy));
}

/** Each line of a hunk that only adds lines, or also a comma, as a hunk of its own. */
export function addedLinesOf(hunk: Hunk): Hunk[] {
  const { oldStart, newStart, added } = hunk;
  const { oldLines, newLines, plain } = distinctiveLines(hunk);
  if (oldLines.length > 0 || newLines.length < 2 || added.length > MOST_ADDED_LINES_TO_SPLIT) return [];
  return added.map((line, at): Hunk => ({ oldStart, newStart: newStart + at, removed: [], added: [line] }))
    .filter((line) => holds(newLines, plain(line.added)));
}

interface DistinctiveLines {
  newLines: string[];
  oldLines: string[];
  /** Makes other lines comparable with those. */
  plain: (lines: string[]) => string[];
}

/**
 * A hunk's new and old lines. Blank lines and lone brackets are left out, as a diff pairs them up by chance. A comma at
 * the end of a line comes and goes with the next item of a list, so it counts only where nothing else has changed.
 */
export function distinctiveLines(hunk: Hunk): DistinctiveLines {
  const lines = knownLines.get(hunk) ?? findDistinctiveLines(hunk);
  knownLines.set(hunk, lines);
  return lines;
}

const knownLines = new WeakMap<Hunk, DistinctiveLines>();

function findDistinctiveLines({ added, removed }: Hunk): DistinctiveLines {
  const isDistinctive = added.some(isWordy) || removed.some(isWordy) ? isWordy : (): boolean => true;
  const [newLines, oldLines] = [added.filter(isDistinctive), removed.filter(isDistinctive)];
  const only = (lines: string[], others: string[]): string[] => {
    const [same, alike] = [new Set(others), new Set(others.map(withoutComma))];
    return lines.map(withoutComma).filter((line, at) => same.has(lines[at] ?? "") || !alike.has(line));
  };
  const bare = {
    newLines: only(newLines, oldLines),
    oldLines: only(oldLines, newLines),
    plain: (lines: string[]) => lines.map(withoutComma),
  };
  return bare.newLines.length + bare.oldLines.length > 0
    ? bare
    : { newLines, oldLines, plain: (lines) => lines };
}

function holds(lines: string[], wanted: string[]): boolean {
  if (wanted.length === 0 || !lines.includes(wanted[0] ?? "")) return false;
  const present = new Set(lines);
  return wanted.every((line) => present.has(line));
}
