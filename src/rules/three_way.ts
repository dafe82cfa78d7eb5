// What the `union` and `json` rules share.

/** A file as the merge base, the target and the lane have it. */
export type Three<T> = readonly [base: T, target: T, lane: T];

/** A rule cannot merge a file. The message says why, as the end of a sentence. */
export class Unmergeable extends Error {}

/** The lane's version if the target has left the base's as it was, and otherwise the target's. */
export function changed<T>([base, target, lane]: Three<T>): T {
  return target === base ? lane : target;
}

export function mapThree<T, U>([base, target, lane]: Three<T>, map: (one: T, side: string) => U): Three<U> {
  return [
    map(base, "the merge base's version"),
    map(target, "the target's version"),
    map(lane, "the lane's version"),
  ];
}
