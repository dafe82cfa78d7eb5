// The state between steps: the last snapshot, the versions of the target and the lanes, and the open conflict.
import { ancestry } from "../snapshot.ts";
import { contentOf, FIRST_CONTENT } from "./content.ts";
import { Merge, newEdit, Version } from "./version.ts";

/** No name is used twice. Each lane's worktree lies beside the repository. */
export const LANE_NAMES = ["a", "b", "c", "d", "e"];

/** Ends a sequence whose next state the model cannot describe. */
export class BeyondTheModel extends Error {}

export class World {
  /** By name: `{ name, version, fate, adopted, startedOn }`. `fate` is "living", "landed" or "dropped". `adopted` has edits. */
  lanes = new Map();
  /**
   * The conflict that waits: `{ kind, lane, folder, files, chosen, staged }`. `kind` is "land", "update", or "merge" for
   * the user's own. `files` are the unmerged ones, `chosen` has the values that the user wrote between markers as
   * "CELL VALUE", and `staged` says how: "well", "mistake" or "markers".
   */
  conflict;
  /** The landing that waits for its lane to be updated: `{ lane, variable }`. */
  stop;
  /** The last command, if nothing has moved since and `undo` can take it back: `{ variable, before }`. */
  undoable;
  /** The edits of landings that were undone. Their resolutions are still remembered. */
  undone = new Set();
  #versions = new Map();

  constructor(snapshot) {
    this.now = snapshot;
    const edits = new Set(Array.from(FIRST_CONTENT, ([cell, value]) => newEdit(cell, value)));
    this.moveTo(new Version({ commit: snapshot.main, edits }));
  }

  /** Makes this the present version of its lane, or of the target. */
  moveTo(version) {
    if (version.lane) version.lane.version = version;
    else {
      this.target = version;
      // What a refusal offered to restore may be gone from the target too.
      for (const lane of this.lanes.values()) lane.offeredAt = undefined;
    }
    if (!version.lane || !this.#versions.has(version.commit)) this.#versions.set(version.commit, version);
  }

  /** The version that the target or a lane has had at this commit. */
  versionAt(commit) {
    return this.#versions.get(commit);
  }

  get living() {
    return [...this.lanes.values()].filter(({ fate }) => fate === "living");
  }

  lane(name) {
    return this.living.find((lane) => lane.name === name);
  }

  unlanded({ own }) {
    return own.difference(this.target.edits);
  }

  /** Whether the version has an edit of its own that the target has neither taken in nor made too. */
  hasWork(version) {
    const { meant } = this.target;
    return [...this.unlanded(version)].some(({ cell, value }) => meant.get(cell) !== value);
  }

  /** The versions below one, its parent's first, but for those that a lane has adopted. */
  chainOf({ below, lane }) {
    if (!below) return [];
    return below.own.size > 0 && below.own.isSubsetOf(lane.adopted)
      ? this.chainOf({ below: below.below, lane })
      : [below, ...this.chainOf(below)];
  }

  /** Those that have edits which have not landed. */
  parentsOf(version) {
    return this.chainOf(version).filter((one) => this.unlanded(one).size > 0);
  }

  /** Whether the lane of this earlier version has since been dropped, amended, rebased or reset. */
  isStale(version) {
    const { fate, version: present } = version.lane;
    return !this.target.holds(version) && (fate === "dropped" || !present.holds(version));
  }

  /** The edits that a version has from its parents, and that their authors have given up. */
  withdrawnIn(version) {
    return new Set(
      this.chainOf(version).flatMap((one) =>
        [...this.unlanded(one)].filter((edit) =>
          one.lane.fate === "dropped" || !one.lane.version.edits.has(edit)
        )
      ),
    ).intersection(version.edits).difference(version.own);
  }

  /** The merge that brings `other` into a version. A replay keeps only the version's own edits. */
  mergeOf(version, other, { isReplay = false } = {}) {
    const left = isReplay ? version.edits.difference(version.own).difference(other.edits) : new Set();
    return new Merge(version.edits, other.edits, left);
  }

  /** Whether the user chose this value in the open conflict, or in an earlier one and still stands by it. */
  isChosen(merge, cell, value) {
    if (this.conflict?.chosen.has(`${cell} ${value}`)) return true;
    const standing = [this.undone, this.target.edits, ...this.living.map(({ version }) => version.edits)];
    return merge.mayConflict(cell) &&
      standing.some((edits) =>
        [...edits].some((one) => one.isResolution && one.cell === cell && one.value === value)
      );
  }

  /** Moves a lane to `commit`, which has taken in `other`. Returns the cells that are wrong, and were not before. */
  takeIn(lane, other, commit, { isReplay = false, isChosen } = {}) {
    // A replay may leave the lane's own edits behind once they have landed. They come back with the target.
    const isLeft = (edit) =>
      isReplay && this.target.edits.has(edit) && contentOf(commit).get(edit.cell) !== edit.value;
    const version = lane.version.with({
      own: new Set([...lane.version.own].filter((edit) => !isLeft(edit))),
    });
    const merge = this.mergeOf(version, other, { isReplay });
    const { wrong, edits } = merge.compare(
      commit,
      isChosen ?? ((...choice) => this.isChosen(merge, ...choice)),
    );
    const inherited = [...version.mistakes, ...other.mistakes];
    this.moveTo(
      version.with({
        edits: merge.edits,
        below: other.lane ? other : isReplay ? undefined : version.below,
        hasErred: version.hasErred || other.hasErred || wrong.length > 0,
        before: version,
      }).plus(commit, edits),
    );
    return wrong.filter(({ cell }) => !inherited.includes(cell));
  }

  /** Whether a commit that the version has beyond the target is a merge. */
  hasMerge({ commit }) {
    return [...ancestry(commit).difference(ancestry(this.target.commit))].some(({ parents }) => parents[1]);
  }

  /** What `undo` must bring back. */
  save() {
    return {
      target: this.target,
      lanes: this.living.map((lane) => ({ ...lane, adopted: new Set(lane.adopted) })),
    };
  }
}
