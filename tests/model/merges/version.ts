// What a branch is meant to hold. A version is a commit, and the set of edits that its authors made or took in.
// A mistake changes the commit and not the edits, so a version whose commit differs from its edits has a mistake.
import { ancestry } from "../snapshot.ts";
import { areNear, cellsOf, contentOf, differing } from "./content.ts";

let serial = 0;

/** `value` is undefined for a deletion. A resolution's edits have `isResolution`. */
export const newEdit = (cell, value, more) => ({ cell, value, serial: serial++, ...more });

/** Each cell has the value of its latest edit. */
export function valuesOf(edits) {
  return new Map([...edits].sort((a, b) => a.serial - b.serial).map(({ cell, value }) => [cell, value]));
}

export class Version {
  /** The lane, or undefined for the target. */
  lane;
  /** The edits that the lane made itself. */
  own = new Set();
  /** The parent's version that the lane has last taken in. */
  below;
  /** Whether some merge in its history has a mistake, mended or not. */
  hasErred = false;

  constructor(fields) {
    Object.assign(this, fields);
  }

  with(fields) {
    return new Version({ ...this, ...fields });
  }

  /** This version at another commit, with more edits of its own. */
  plus(commit, edits) {
    const added = new Set(edits);
    return this.with({ commit, edits: this.edits.union(added), own: this.own.union(added) });
  }

  get meant() {
    return valuesOf(this.edits);
  }

  /** The cells in which the commit is not as it is meant to be. */
  get mistakes() {
    return differing(this.meant, contentOf(this.commit));
  }

  get hasMarkers() {
    return this.mistakes.some((cell) => cell.endsWith(" markers"));
  }

  holds(other) {
    return ancestry(this.commit).has(other.commit);
  }
}

/** A cell's value after a merge, or `CONTESTED`. */
export const CONTESTED = Symbol();
export function mergedValue(cell, ...contents) {
  const [base, ours, theirs] = contents.map((content) => content.get(cell));
  return ours === base || ours === theirs ? theirs : theirs === base ? ours : CONTESTED;
}

/** A merge of two sets of edits. `ours` gives up the edits in `left`, as in a replay. */
export class Merge {
  constructor(ours, theirs, left = new Set()) {
    const base = ours.intersection(theirs).union(left);
    this.edits = ours.difference(left).union(theirs);
    this.contents = [base, ours, theirs].map(valuesOf);
    this.changed = [ours.difference(base), theirs.difference(base).union(base.difference(theirs))]
      .map((edits) => [...edits].map(({ cell }) => cell));
  }

  /** Whether both sides have an edit at or beside the cell. */
  mayConflict(cell) {
    return this.changed.every((cells) => cells.some((other) => areNear(cell, other)));
  }

  get cells() {
    return cellsOf(...this.contents);
  }

  /**
   * Compares a commit with this merge. `isChosen(cell, value)` says whether someone chose that value in a conflict.
   * Returns the cells that are `wrong`, and the edits that give all other cells their merged or chosen values.
   */
  compare(commit, isChosen) {
    const [actual, united] = [contentOf(commit), valuesOf(this.edits)];
    const [wrong, edits] = [[], []];
    for (const cell of cellsOf(actual, ...this.contents)) {
      const [value, merged] = [actual.get(cell), mergedValue(cell, ...this.contents)];
      if (isChosen(cell, value)) edits.push(newEdit(cell, value, { isResolution: true }));
      else {
        if (value !== merged) wrong.push({ cell, value, merged });
        if (merged !== CONTESTED && merged !== united.get(cell)) edits.push(newEdit(cell, merged));
      }
    }
    return { wrong, edits };
  }
}

export const showWrong = ({ cell, value = "absent", merged = "absent" }) =>
  `${cell} is ${value}, not ${merged === CONTESTED ? "a conflict" : merged}`;
