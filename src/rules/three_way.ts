// What the rules share.
import { must } from "../system/errors.ts";

/** A file as the merge base, the target and the lane have it. */
export type ThreeVersions<T> = readonly [base: T, target: T, lane: T];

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
export function changed<T>([base, target, lane]: ThreeVersions<T>): T {
  return target === base ? lane : target;
}

/** The side to take where at most one has changed, or both alike. Null where the sides disagree. */
export function sideToTake<T>([base, target, lane]: ThreeVersions<T>): 1 | 2 | null {
  return lane === base || lane === target ? 1 : target === base ? 2 : null;
}

export function mapThree<T, U>(
  [base, target, lane]: ThreeVersions<T>,
  map: (one: T, side: string) => U,
): ThreeVersions<U> {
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

/** The least and the most copies that a merge may have of something. Both sides may have made the same change. */
export function countsAfter([base, target, lane]: ThreeVersions<number>): [least: number, most: number] {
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

/** A list of ids or positions. A plain array of a million numbers would take several times the memory as it grows. */
export class IntList {
  length = 0;
  private items: Int32Array;

  constructor(room = 8) {
    this.items = new Int32Array(room + 1);
  }

  push(item: number): void {
    if (this.length === this.items.length) {
      const old = this.items;
      this.items = new Int32Array(2 * old.length);
      this.items.set(old);
    }
    this.items[this.length++] = item;
  }

  at(position: number): number {
    return must(this.items[position]);
  }

  all(): Int32Array {
    return this.items.subarray(0, this.length);
  }
}

/** For each id below `size`, its position in `ids`, or -1. */
export function positionsOf(ids: Int32Array, size: number): Int32Array {
  const positions = new Int32Array(size).fill(-1);
  ids.forEach((id, at) => positions[id] = at);
  return positions;
}

/**
 * Merges three orders of ids, given with their `positions`. An id that only one side has, and that `stays`, follows its
 * neighbour. Where both sides have such ids after one neighbour, `join` orders them. Null where both sides moved ids,
 * in different ways.
 */
export function mergeOrder(
  orders: ThreeVersions<Int32Array>,
  positions: ThreeVersions<Int32Array>,
  { stays, join }: { stays(id: number): boolean; join(target: number[], lane: number[]): number[] },
): Int32Array | null {
  const has = (side: 0 | 1 | 2, id: number): boolean => positions[side][id] !== -1;
  const agree = (one: 0 | 1, other: 1 | 2): boolean => {
    let last = -1;
    return orders[one].every((id) =>
      !(has(0, id) && has(1, id) && has(2, id)) || last < (last = must(positions[other][id]))
    );
  };
  const side = agree(0, 2) || agree(1, 2) ? 1 : agree(0, 1) ? 2 : null;
  if (side === null) return null;
  const [targetRuns, laneRuns] = ([[1, 2], [2, 1]] as const).map(([own, other]) => {
    const runs = new Map<number, number[]>();
    let neighbour = -1;
    orders[own].forEach((id) => {
      if (has(other, id)) neighbour = id;
      else if (stays(id) && !runs.get(neighbour)?.push(id)) runs.set(neighbour, [id]);
    });
    return runs;
  });
  const order = new IntList(orders[side].length);
  const addRunsAfter = (neighbour: number): void => {
    const target = targetRuns?.get(neighbour);
    const lane = laneRuns?.get(neighbour);
    (target && lane ? join(target, lane) : target ?? lane)?.forEach((id) => order.push(id));
  };
  addRunsAfter(-1);
  orders[side].forEach((id) => {
    if (!has(1, id) || !has(2, id)) return;
    order.push(id);
    addRunsAfter(id);
  });
  return order.all();
}
