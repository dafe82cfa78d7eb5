// Looks things up in the hunks of one change to a file. A file may have thousands of hunks and of versions, and each
// hunk is followed through each version, so no lookup reads all the hunks again.
import type { Hunk } from "../git/hunks.ts";
import { must } from "../system/errors.ts";

/** The lines from `start` up to `end`. */
export interface Lines {
  start: number;
  end: number;
}

export const oldEnd = ({ oldStart, removed }: Hunk): number => oldStart + removed.length;

export function growth(hunks: readonly Hunk[]): number {
  return hunks.reduce((sum, { added, removed }) => sum + added.length - removed.length, 0);
}

function firstWhere(edits: readonly Hunk[], isPast: (edit: Hunk) => boolean): number {
  let [low, high] = [0, edits.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isPast(must(edits[middle]))) high = middle;
    else low = middle + 1;
  }
  return low;
}

const growthBefore = new WeakMap<readonly Hunk[], number[]>();

/** The edits that change the lines or those right next to them, and how many lines the edits above those add. */
export function editsNear(edits: readonly Hunk[], { start, end }: Lines): { near: Hunk[]; above: number } {
  let sums = growthBefore.get(edits);
  if (!sums) {
    let sum = 0;
    growthBefore.set(edits, sums = [0, ...edits.map((edit) => sum += growth([edit]))]);
  }
  const first = firstWhere(edits, (edit) => oldEnd(edit) >= start);
  return {
    near: edits.slice(first, firstWhere(edits, ({ oldStart }) => oldStart > end)),
    above: must(sums[first]),
  };
}

const byAddedLine = new WeakMap<readonly Hunk[], Map<string, Hunk[]>>();

/** The edits that add this line, with or without a comma at its end. */
export function editsThatAdd(edits: readonly Hunk[], line: string): readonly Hunk[] {
  let adders = byAddedLine.get(edits);
  if (!adders) {
    byAddedLine.set(edits, adders = new Map());
    for (const edit of edits) {
      for (const key of new Set(edit.added.map(withoutComma))) {
        if (!adders.get(key)?.push(edit)) adders.set(key, [edit]);
      }
    }
  }
  return adders.get(withoutComma(line)) ?? [];
}

export const withoutComma = (line: string): string => line.replace(/,(?=\r?\n?$)/, "");
