// What the oracle knows of one lane: which cells its author changed, and which changes reached the target.
// The steps tell it so as they happen. It never works that out from history, as holdfast has to.
import { areNear, changesBetween, fileOf, hasFile, isBinary, isLine, isPath, LINES } from "./cells.ts";
import { ancestry } from "./snapshot.ts";

export class Lane {
  /** Cell to `{ from, to }`: the changes that have not reached the target. */
  pending = new Map();
  /**
   * The changes that have, oldest first. Each is `{ cell, from, to }`, with the target's tree before (`onto`), its
   * commit after (`at`), and all values that the cell had had on it (`older`).
   */
  arrivals = [];
  /** The arrivals whose commits the target has dropped. Another lane's merge can bring those commits back. */
  dropped = [];
  /** Every cell that a commit of the lane changed, even if a later one changed it back. */
  touched = new Set();
  /** Each value that the lane changed again before it landed, as "f 1a t7". A revert of one commit can expose it. */
  withdrawn = new Set();
  /** The cells changed by commits that the lane took from the target, and that the target has since dropped. */
  inherited = new Set();
  /** The target's commit that took in the lane as it is now, or null. */
  deliveredAt = null;
  /** Whether history no longer shows from which commit the lane went on, so that it may conflict with itself. */
  isTangled = false;
  hasMerge = false;
  wasCopiedIn = false;
  /** Whether the tip is a commit of the lane's author, who may therefore amend it. */
  ownsTip = false;

  constructor(name, folder, tip) {
    Object.assign(this, { name, folder, tip, bases: [tip], values: new Map(tip.tree) });
  }

  /** Follows the branch. `values` keeps the lines of a deleted file, so that restoring it is one change. */
  #moveTo(tip) {
    const before = new Map(this.values);
    for (const cell of before.keys()) if (isPath(cell) || hasFile(tip.tree, cell)) this.values.delete(cell);
    for (const [cell, value] of tip.tree) this.values.set(cell, value);
    this.tip = tip;
    return changesBetween(before, tip.tree);
  }

  #addPending(cell, from, to) {
    if (from === to) this.pending.delete(cell);
    else this.pending.set(cell, { from, to });
    this.touched.add(cell);
  }

  /** The author committed, amended or reverted. */
  committed(tip) {
    if (!tip.parents.includes(this.tip) && this.arrivals.length > 0) this.isTangled = true;
    for (const { cell, from, to } of this.#moveTo(tip)) {
      // To delete a file changes all of it, which a rebase meets even if a later commit restores the file.
      if (isPath(cell) && to === undefined) {
        for (const slot of [...LINES, "mode"]) this.touched.add(`${fileOf(cell)} ${slot}`);
      }
      if (this.pending.has(cell)) this.withdrawn.add(`${cell} ${from}`);
      this.#addPending(cell, this.pending.has(cell) ? this.pending.get(cell).from : from, to);
      this.deliveredAt = null;
    }
    this.ownsTip = true;
  }

  /** The target was merged into the lane. Where later work had replaced a change, the lane gives it up. */
  updated(tip, main) {
    if (tip === this.tip) return;
    const lost = this.standing(main.tree).lost;
    this.#moveTo(tip);
    this.bases.push(main);
    this.ownsTip = false;
    this.hasMerge ||= tip !== main;
    for (const arrival of this.arrivals) {
      if (tip.tree.get(arrival.cell) !== arrival.to && !lost.includes(arrival.cell)) arrival.isGivenUp = true;
    }
  }

  /** The author rebased onto the target. git drops what arrived before, so that is the author's doing. */
  rebased(tip, main) {
    this.#moveTo(tip);
    this.pending.clear();
    this.inherited.clear();
    for (const { cell, from, to } of changesBetween(main.tree, tip.tree)) this.#addPending(cell, from, to);
    for (const arrival of this.arrivals) arrival.isGivenUp = true;
    for (const commit of ancestry(tip).difference(ancestry(main))) {
      for (const { cell } of changesBetween(commit.parents[0].tree, commit.tree)) this.touched.add(cell);
    }
    Object.assign(this, { bases: [main], deliveredAt: null, hasMerge: false, ownsTip: tip !== main });
  }

  /** The user said that what is lost was meant to go. */
  acceptLoss(target) {
    const { lost } = this.standing(target);
    for (const arrival of this.arrivals) if (lost.includes(arrival.cell)) arrival.isGivenUp = true;
  }

  /**
   * Notes the pending changes that the target now has. `how` is "delivered" if this step took the lane in,
   * "merged" if git recorded a merge whatever it took, and otherwise the target has them by chance.
   */
  noteArrivals(onto, main, how) {
    for (const [cell, { from, to }] of this.#pendingInLiveFiles()) {
      const isThere = main.tree.get(cell) === to && (isPath(cell) || hasFile(main.tree, cell));
      const isMoot = () =>
        this.dropped.some((one) => one.cell === cell && ancestry(main).has(one.at)) ||
        this.#wasMadeOnTarget(main, cell, from, to) || this.#isDroppedAndReplaced(main, cell, to);
      if (!isThere && how !== "merged" && !isMoot()) continue;
      const older = new Set([...ancestry(main)].map((commit) => commit.tree.get(cell)));
      const isUnsure = !how || (!isThere && (how !== "merged" || main.tree.get(cell) !== from));
      this.arrivals.push({ cell, from, to, onto, at: main, older, isUnsure });
      this.pending.delete(cell);
    }
    if (how && this.#pendingInLiveFiles().length === 0) this.deliveredAt ??= main;
    for (const arrival of this.arrivals) {
      if (main.tree.get(arrival.cell) === arrival.from) arrival.wasLost = true;
    }
  }

  /** Whether the target made this very change after the lane's last one arrived. History cannot say who was first. */
  #wasMadeOnTarget(main, cell, from, to) {
    const earlier = ancestry(
      ...this.bases,
      ...this.arrivals.filter((one) => one.cell === cell).map(({ at }) => at),
    );
    for (let commit = main; commit.parents[0] && !earlier.has(commit); commit = commit.parents[0]) {
      const changes = changesBetween(commit.parents[0].tree, commit.tree);
      if (changes.some((one) => one.cell === cell && one.from === from && one.to === to)) return true;
    }
    return false;
  }

  /** Whether a rewrite took back a change that later work on the target has replaced anyway. */
  #isDroppedAndReplaced(main, cell, to) {
    const last = this.arrivals.findLast((one) => one.cell === cell);
    if (!this.isTangled || !last || last.from !== to) return false;
    const isSameHunk = (other) =>
      other === cell || (isLine(cell) && isLine(other) && isBinary(cell) && fileOf(other) === fileOf(cell));
    return changesBetween(last.at.tree, main.tree).some((change) => isSameHunk(change.cell));
  }

  /** The target dropped commits. With `copied`, they were amended or rebased, and their content stays. */
  targetRewritten(main, { copied }) {
    const kept = ancestry(main);
    for (const commit of ancestry(...this.bases).difference(kept)) {
      for (const { cell } of changesBetween(commit.parents[0].tree, commit.tree)) this.inherited.add(cell);
    }
    for (const arrival of this.arrivals.filter(({ at }) => !kept.has(at)).reverse()) {
      if (copied) {
        arrival.at = main;
        this.isTangled = true;
      } else {
        this.arrivals.splice(this.arrivals.indexOf(arrival), 1);
        this.dropped.push(arrival);
        const { cell, from } = arrival;
        if (arrival.isGivenUp) this.inherited.add(cell);
        else this.#addPending(cell, from, this.values.get(cell));
      }
    }
    if (this.deliveredAt && !kept.has(this.deliveredAt)) this.deliveredAt = copied ? main : null;
  }

  #pendingInLiveFiles() {
    return [...this.pending].filter(([cell]) => isPath(cell) || hasFile(this.tip.tree, cell));
  }

  /** What became of the lane's last change to a cell: "there", "replaced", "lost" or "unsure". */
  #fateOf(cell, target) {
    const arrivals = this.arrivals.filter((arrival) => arrival.cell === cell);
    const last = arrivals.at(-1);
    const value = target.get(cell);
    const isInLane = isPath(cell) || hasFile(this.tip.tree, cell);
    if (!isPath(cell) && !hasFile(target, cell)) return isInLane ? "unsure" : "there";
    if (last.isUnsure || !isInLane) return "unsure";
    if (value === last.to) {
      return this.pending.has(cell) || this.values.get(cell) === value ? "there" : "unsure";
    }
    // The lane may have changed the cell in several landings, one on top of the other.
    const earlier = arrivals.reduceRight((run, { from, to }) => to === run.at(-1) ? [...run, from] : run, [
      last.to,
    ]);
    const isBack = earlier.includes(value) || (isPath(cell) && last.to === undefined);
    if (!isBack) return last.wasLost || last.older.has(value) ? "unsure" : "replaced";
    return last.isGivenUp || this.#isHunkOnlyEdited(arrivals, target) ? "unsure" : "lost";
  }

  /** Whether a line that is as it was before lies in a larger hunk that is not: a binary file, or new lines. */
  #isHunkOnlyEdited(arrivals, target) {
    const { cell, at } = arrivals.at(-1);
    if (!isLine(cell)) return false;
    const lines = LINES.map((slot) => `${fileOf(cell)} ${slot}`);
    if (isBinary(cell)) {
      return !arrivals.some(({ onto }) => lines.every((one) => onto.get(one) === target.get(one)));
    }
    const { onto } = arrivals.at(-1);
    const isAlongside = (other) =>
      other.at === at && other.cell !== cell && areNear(cell, other.cell, [onto]) && target.has(other.cell);
    return !target.has(cell) && this.arrivals.some(isAlongside);
  }

  /** The lane's cells that are `pending`, `lost` or `unsure` on a target. The others have landed. */
  standing(target) {
    const arrived = [...new Set(this.arrivals.map(({ cell }) => cell))];
    const withFate = (fate) => arrived.filter((cell) => this.#fateOf(cell, target) === fate);
    const differing = this.#differences(target, (cell) => this.tip.tree.get(cell));
    return {
      pending: this.#pendingInLiveFiles().map(([cell]) => cell),
      lost: withFate("lost"),
      unsure: [
        ...withFate("unsure"),
        ...differing.filter((cell) => this.withdrawn.has(`${cell} ${target.get(cell)}`)),
        ...this.#near(this.inherited, differing, target),
      ],
    };
  }

  #differences(target, valueOf) {
    return [...new Set([...target.keys(), ...this.values.keys()])].filter((cell) =>
      target.get(cell) !== valueOf(cell) && (isPath(cell) || hasFile(target, cell))
    );
  }

  #near(cells, others, target) {
    const trees = [target, this.tip.tree];
    return [...cells].filter((cell) => others.some((other) => areNear(cell, other, trees)));
  }

  /** Whether git may conflict on bringing these cells to a target: it has other values at or beside them. */
  collides(cells, target) {
    const { lost } = this.standing(target);
    const expected = (cell) => {
      if (this.pending.has(cell)) return this.pending.get(cell).from;
      return cells.includes(cell) && lost.includes(cell) ? target.get(cell) : this.values.get(cell);
    };
    return this.#near(cells, this.#differences(target, expected), target).length > 0;
  }

  /** Whether the lane may conflict with its own earlier work, as the manual allows once it is tangled. */
  collidesWithItself(target) {
    if (!this.isTangled && !(this.wasCopiedIn && this.hasMerge)) return false;
    const differing = this.#differences(target, (cell) => this.tip.tree.get(cell));
    return this.#near(this.arrivals.map(({ cell }) => cell), differing, target).length > 0;
  }
}
