// Follows one hunk through the later changes to its file. This is the definition of "lost". It asks git nothing.
import type { Hunk } from "../git/hunks.ts";

/** A longer hunk is a rewrite, whose lines do not pair up. */
const MOST_LINES_TO_SPLIT = 10;

/** `replaced`: later work changed it. `lost`: the file has there again what it had before. */
export type Fate = "kept" | "replaced" | "lost";

/** A hunk in some later version of its file. */
export interface Spot {
  fate: Fate;
  /** The lines from `start` up to `end` are where it is, or was. */
  start: number;
  end: number;
}

export function spotOf({ newStart, added }: Hunk): Spot {
  return { fate: "kept", start: newStart, end: newStart + added.length };
}

/**
 * Where `hunk` is after one more change to its file, which has the hunks `edits`. `isMove` says that the hunk's lines
 * came from another place in the file, so finding them elsewhere does not mean that they are still in force.
 */
export function advance(hunk: Hunk, spot: Spot, edits: readonly Hunk[], isMove: boolean): Spot {
  const { start, end } = spot;
  const growth = (some: Hunk[]): number =>
    some.reduce((sum, { added, removed }) => sum + added.length - removed.length, 0);
  const near = edits.filter((edit) => isNear(edit, spot));
  const inside = near.filter((edit) => start === end || (edit.oldStart < end && oldEnd(edit) > start));
  // A hunk that has no lines in the file can come back on either side of a neighbour's edit, so its spot takes those in.
  const taken = spot.fate === "lost" || hunk.added.length === 0 ? near : inside;
  const shift = growth(edits.filter((edit) => oldEnd(edit) <= start && !taken.includes(edit)));
  const from = Math.min(start, taken[0]?.oldStart ?? start);
  const to = taken.reduce((last, edit) => Math.max(last, oldEnd(edit)), end);
  const moved = { start: from + shift, end: to + shift + growth(taken) };
  if (near.length === 0) return { ...spot, ...moved };

  const [newLines, oldLines] = tellingLines(hunk);
  const removed = near.flatMap((edit) => edit.removed);
  const added = near.flatMap((edit) => edit.added);
  if (newLines.length > 0 ? holds(added, newLines) : holds(removed, oldLines) && !holds(added, oldLines)) {
    return { fate: "kept", ...moved };
  }
  if (spot.fate === "lost") return { fate: "lost", ...moved };
  if (newLines.length === 0 && holds(added, oldLines) && !holds(removed, oldLines)) {
    return { fate: "lost", ...moved };
  }
  if (newLines.length === 0 || inside.length === 0) return { ...spot, ...moved };

  const newHome = isMove ? undefined : edits.find((edit) => holds(edit.added, newLines));
  if (newHome && holds(removed, newLines)) return spotOf(newHome);
  const isWhollyRemoved = holds(removed, newLines) ||
    near.some((e) => e.oldStart <= start && oldEnd(e) >= end);
  // An insertion is gone if nothing took its place, also where the same edit rewrote the lines around it one for one.
  const isUndone = oldLines.length > 0 ? holds(added, oldLines) : isWhollyRemoved &&
    (!added.some(isWordy) || (holds(removed, newLines) && growth(near) === -growth([hunk])));
  return { fate: isUndone ? "lost" : "replaced", ...moved };
}

/** Whether an edit changes the spot's lines, or those right next to it. */
export function isNear(edit: Hunk, { start, end }: Spot): boolean {
  return edit.oldStart <= end && oldEnd(edit) >= start;
}

/** Whether the same change removes the lines that `hunk` adds. */
export function isMoveWithin(hunk: Hunk, all: readonly Hunk[]): boolean {
  const [newLines] = tellingLines(hunk);
  return newLines.length > 0 && all.some((other) => other !== hunk && holds(other.removed, newLines));
}

export function singleLinesOf({ oldStart, newStart, removed, added }: Hunk): Hunk[] {
  if (added.length !== removed.length || added.length < 2 || added.length > MOST_LINES_TO_SPLIT) return [];
  const lines = added.map((line, at): Hunk => (
    { oldStart: oldStart + at, newStart: newStart + at, removed: removed.slice(at, at + 1), added: [line] }
  ));
  return lines.filter((line) => [...line.removed, ...line.added].every(isWordy));
}

function oldEnd({ oldStart, removed }: Hunk): number {
  return oldStart + removed.length;
}

function isWordy(line: string): boolean {
  return /[\p{L}\p{N}]/u.test(line);
}

/** A hunk's new and old lines. Blank lines and lone brackets are left out, as a diff pairs them up by chance. */
function tellingLines({ added, removed }: Hunk): [string[], string[]] {
  const isTelling = added.some(isWordy) || removed.some(isWordy) ? isWordy : (): boolean => true;
  return [added.filter(isTelling), removed.filter(isTelling)];
}

function holds(lines: string[], wanted: string[]): boolean {
  if (wanted.length === 0 || !lines.includes(wanted[0] ?? "")) return false;
  const present = new Set(lines);
  return wanted.every((line) => present.has(line));
}
