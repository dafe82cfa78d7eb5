// The `union` rule for one conflict: the target's lines, then the lane's, with each entry whole.
import { mapThree, type Three, Unmergeable } from "./three_way.ts";

const isBlank = (line: string): boolean => line.trim() === "";
const quoted = (line: string): string => JSON.stringify(line.trim());
const indentOf = (line: string): number => line.search(/\S/);

/** Throws `Unmergeable`. */
export function unite(conflict: Three<string>): string {
  const [base, target, lane] = mapThree(conflict, (text) => text.match(/[^\n]*\n/g) ?? []);
  if (target.every(isBlank) !== lane.every(isBlank)) {
    const rest = new Set([...target, ...lane]);
    const gone = base.find((line) => !isBlank(line) && !rest.has(line));
    if (gone) throw new Unmergeable(`one side removed ${quoted(gone)}, and the other replaced it`);
  }
  const start = sharedStart(target, lane);
  const end = sharedEnd(target.slice(start.length), lane.slice(start.length), start.length > 0);
  const own = (side: string[]): string[] => side.slice(start.length, side.length - end.length);
  const shared = new Set([...start, ...end]);
  const old = base.filter((line) => isBlank(line) || !shared.has(line));
  return [...start, ...joined([old, own(target), own(lane)]), ...end].join("");
}

function commonPrefix(one: string[], other: string[]): string[] {
  const at = one.findIndex((line, at) => line !== other[at]);
  return at < 0 ? one : one.slice(0, at);
}

/** The lines that both sides begin with, such as a new heading. Blank lines alone belong to each side's entry. */
function sharedStart(target: string[], lane: string[]): string[] {
  const lines = commonPrefix(target, lane);
  return lines.every(isBlank) ? [] : lines;
}

/**
 * The lines that both sides end with, less those that close each side's own entry: lines that are indented under it,
 * and lines of punctuation such as a code fence. A blank line closes an entry too, unless it closes a shared section.
 */
function sharedEnd(target: string[], lane: string[], isInSection: boolean): string[] {
  const lines = commonPrefix(target.toReversed(), lane.toReversed()).toReversed();
  const entries = [target, lane].map((side) =>
    side.slice(0, side.length - lines.length).find((line) => !isBlank(line))
  );
  if (entries.includes(undefined)) return lines;
  const indent = Math.min(...entries.map((line) => indentOf(line ?? "")));
  const closes = (line: string): boolean =>
    indentOf(line) > indent || (indentOf(line) === indent && !/[\p{L}\p{N}]/u.test(line));
  const next = lines.findIndex((line) => !isBlank(line) && !closes(line));
  const closing = next < 0 ? lines : lines.slice(0, next);
  return lines.slice(isInSection ? closing.findLastIndex(closes) + 1 : closing.length);
}

/** Where `run` starts in `lines`, or -1. */
function indexOfRun(lines: string[], run: string[]): number {
  return lines.findIndex((_, from) => run.every((line, at) => line === lines[from + at]));
}

function joined([base, target, lane]: Three<string[]>): string[] {
  const ways = [[target, lane], [lane, target]] as const;
  const [inTarget, inLane] = [new Set(target), new Set(lane)];
  // A line that one side has changed or removed would come back with the other side's lines.
  const stale = base.find((line) => !isBlank(line) && inTarget.has(line) !== inLane.has(line));
  if (stale === undefined) {
    const [whole] = ways.find(([one, other]) => indexOfRun(one, other) >= 0) ?? [];
    return whole ?? [...target, ...lane];
  }
  // A side that has only added lines around the old ones takes the other side's version of those.
  for (const [adding, editing] of ways) {
    const at = indexOfRun(adding, base);
    if (at >= 0) return [...adding.slice(0, at), ...editing, ...adding.slice(at + base.length)];
  }
  throw new Unmergeable(`both sides edited the same lines, and a union would bring back ${quoted(stale)}`);
}
