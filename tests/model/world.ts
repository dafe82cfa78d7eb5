// The model's state between steps: the last snapshot, the lanes, and the landings that can be undone.
import { changesBetween, doubledFiles } from "./cells.ts";
import { ancestry } from "./snapshot.ts";

export class World {
  /** The repository's folder in the sandbox. */
  repository = "repo";
  /** The lanes that exist, by name. */
  lanes = new Map();
  /** Every lane that there has been. `undo` can bring one back, so its ledger is kept up. */
  allLanes = [];
  /** By the number of the step: `{ id, kind, changes, shares, removed, at, isUndone, isCollected }`. */
  landings = new Map();
  /** The tokens that the user overwrote or threw away. */
  discarded = new Set();

  constructor(snapshot) {
    this.now = snapshot;
  }

  get target() {
    return this.now.main.tree;
  }

  add(lane) {
    this.lanes.set(lane.name, lane);
    this.allLanes.push(lane);
  }

  /** The changes in a branch's checkout that are not committed. */
  uncommitted(name, snapshot = this.now) {
    const checkout = snapshot.checkouts.get(name);
    return checkout ? changesBetween(snapshot.branches.get(name).tree, checkout.tree) : [];
  }

  isDirty(name) {
    return this.uncommitted(name).length > 0;
  }

  /** Whether git works in a branch's checkout. After the repository has moved, it does not until it is repaired. */
  isUsable(name) {
    return (name === "main" || this.lanes.has(name)) && this.now.checkouts.get(name)?.isLinked === true;
  }

  hasBrokenLinks() {
    return [...this.lanes.keys()].some((name) => !this.isUsable(name));
  }

  /**
   * Whether git's merge has doubled a file, as it does where a tangled lane adds it anew after the target renamed it.
   * The cells cannot describe that.
   */
  hasDoubledByMerge(after) {
    const isRenamedOnTarget = (file) => ({ cell, from, to }) =>
      cell === `${file} path` && from === undefined && this.target.get(cell) !== to;
    return [...after.branches.values()].flatMap(({ tree }) => doubledFiles(tree)).some((file) =>
      this.allLanes.some((lane) => lane.isTangled && lane.arrivals.some(isRenamedOnTarget(file)))
    );
  }

  /** Tells every ledger where the target is now. `taken` are the lanes that this step took in, and `how`. */
  followTarget(main, { taken = [], how = "delivered", copied = false } = {}) {
    const isRewritten = !ancestry(main).has(this.now.main);
    for (const lane of this.allLanes) {
      if (isRewritten) lane.targetRewritten(main, { copied });
      lane.noteArrivals(this.target, main, taken.includes(lane) ? how : null);
    }
  }
}
