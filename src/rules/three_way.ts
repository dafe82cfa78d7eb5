// What the rules share.
import { must } from "../system/errors.ts";

/** A file as the merge base, the target and the lane have it. */
export type Three<T> = readonly [base: T, target: T, lane: T];

/** A rule cannot merge a file. The message says why, as the end of a sentence. */
export class Unmergeable extends Error {}

/** The result of `work`, or the `Unmergeable` that `work` throws. */
export function attempt<T>(work: () => T): T | Unmergeable {
  try {
    return work();
  } catch (error) {
    if (error instanceof Unmergeable) return error;
    throw error;
  }
}

/** The lane's version if the target has left the base's as it was, and otherwise the target's. */
export function changed<T>([base, target, lane]: Three<T>): T {
  return target === base ? lane : target;
}

/** The side to take where at most one has changed, or both alike. Null where the sides disagree. */
export function sideToTake<T>([base, target, lane]: Three<T>): 1 | 2 | null {
  return lane === base || lane === target ? 1 : target === base ? 2 : null;
}

export function mapThree<T, U>([base, target, lane]: Three<T>, map: (one: T, side: string) => U): Three<U> {
  return [
    map(base, "the merge base's version"),
    map(target, "the target's version"),
    map(lane, "the lane's version"),
  ];
}

/** Text from a user's file, for a message. */
export function quoted(text: string): string {
  const [line = ""] = text.trim().split(/[\r\n]/, 1);
  return JSON.stringify(line.length > 80 ? `${line.slice(0, 77)}...` : line);
}

/** How often each key occurs. */
export class Tally extends Map<string, number> {
  constructor(keys: Iterable<string> = []) {
    super();
    for (const key of keys) this.add(key);
  }

  add(key: string): void {
    this.set(key, this.of(key) + 1);
  }

  of(key: string): number {
    return this.get(key) ?? 0;
  }
}

/** The least and the most copies that a merge may have of something. Both sides may have made the same change. */
export function countsAfter([base, target, lane]: Three<number>): [least: number, most: number] {
  const sum = target + lane - base;
  if (target > base && lane > base) return [Math.max(target, lane), sum];
  return [sum, target < base && lane < base ? Math.min(target, lane) : sum];
}

/** Joins two lists, each in its own order. The target's item goes first unless `isAhead(lane's, target's)`. */
export function weave<T>(target: T[], lane: T[], isAhead: (item: T, other: T) => boolean): T[] {
  const woven: T[] = [];
  let at = 0;
  for (const item of target) {
    while (at < lane.length && isAhead(must(lane[at]), item)) woven.push(must(lane[at++]));
    woven.push(item);
  }
  return woven.concat(lane.slice(at));
}

/** For each id below `size`, its position in `ids`, or -1. */
export function positionsOf(ids: readonly number[], size: number): Int32Array {
  const positions = new Int32Array(size).fill(-1);
  ids.forEach((id, at) => positions[id] = at);
  return positions;
}

/**
 * Merges three orders of ids below `size`. An id that only one side has stays after its neighbour. Where both sides
 * have such ids after one neighbour, `join` orders them. Null where both sides moved ids, in different ways.
 */
export function mergeOrder(
  orders: Three<readonly number[]>,
  size: number,
  join: (target: number[], lane: number[]) => number[],
): number[] | null {
  const has = mapThree(orders, (ids) => positionsOf(ids, size));
  const side = sideToTake(
    mapThree(orders, (ids) => ids.filter((id) => has.every((one) => one[id] !== -1)).join()),
  );
  if (side === null) return null;
  const [targetRuns, laneRuns] = ([[1, 2], [2, 1]] as const).map(([own, other]) => {
    const runs = new Map<number, number[]>();
    let neighbour = -1;
    for (const id of orders[own]) {
      if (has[other][id] !== -1) neighbour = id;
      else if (!runs.get(neighbour)?.push(id)) runs.set(neighbour, [id]);
    }
    return runs;
  });
  const order: number[] = [];
  const addRunsAfter = (neighbour: number): void => {
    const [target, lane] = [targetRuns?.get(neighbour), laneRuns?.get(neighbour)];
    for (const id of target && lane ? join(target, lane) : target ?? lane ?? []) order.push(id);
  };
  addRunsAfter(-1);
  for (const id of orders[side]) {
    if (has[1][id] === -1 || has[2][id] === -1) continue;
    order.push(id);
    addRunsAfter(id);
  }
  return order;
}
