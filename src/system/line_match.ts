// Pairs the lines of two versions of a text, in time that grows with their length.

/** Lines that occur once split a range into smaller ones, which are matched in turn, down to this depth. */
const DEEPEST_MATCH = 6;

type LineRange = readonly [start: number, end: number];

/** For each line of `base`, its index in `side`, or undefined if it is gone. The indexes only increase. */
export function matchLines(base: string[], side: string[]): (number | undefined)[] {
  const places = new Array<number | undefined>(base.length);
  const match = ([start, end]: LineRange, [sideStart, sideEnd]: LineRange, depth: number): void => {
    while (start < end && sideStart < sideEnd && base[start] === side[sideStart]) {
      places[start++] = sideStart++;
    }
    while (start < end && sideStart < sideEnd && base[end - 1] === side[sideEnd - 1]) {
      places[--end] = --sideEnd;
    }
    if (start === end || sideStart === sideEnd || depth === DEEPEST_MATCH) return;
    const inSide = uniqueLines(side, [sideStart, sideEnd]);
    const first = start;
    for (const [line, at] of uniqueLines(base, [start, end])) {
      const place = inSide.get(line);
      if (place === undefined || place < sideStart) continue;
      match([start, at], [sideStart, place], depth + 1);
      places[at] = place;
      [start, sideStart] = [at + 1, place + 1];
    }
    if (start > first) match([start, end], [sideStart, sideEnd], depth + 1);
  };
  match([0, base.length], [0, side.length], 0);
  return places;
}

/** The runs that `places` leave unpaired: the base's lines from `start` up to `end`, and the side's from `from` up to `to`. */
export function changedRuns(
  places: readonly (number | undefined)[],
  sideLength: number,
): Record<"start" | "end" | "from" | "to", number>[] {
  const runs = [];
  let [start, from] = [0, 0];
  for (const [end, to] of [...places, sideLength].entries()) {
    if (to === undefined) continue;
    if (end > start || to > from) runs.push({ start, end, from, to });
    [start, from] = [end + 1, to + 1];
  }
  return runs;
}

/** The lines that occur exactly once in a range, in order, with their indexes. */
function uniqueLines(lines: string[], [start, end]: LineRange): Map<string, number> {
  const places = new Map<string, number>();
  const repeated = new Set<string>();
  for (const [offset, line] of lines.slice(start, end).entries()) {
    if (places.has(line)) repeated.add(line);
    else places.set(line, start + offset);
  }
  for (const line of repeated) places.delete(line);
  return places;
}
