// The team's state between steps: the last snapshots, the lanes, and the landings.
// A commit adds a file of its own, or sets the one line that all share. The other family varies the edits.
import { filesOf } from "../cells.ts";
import { ancestry } from "../snapshot.ts";

/** The names that each clone gives its lanes. No name is used twice. */
export const LANE_NAMES = { one: ["a", "b", "c", "d", "e"], two: ["v", "w", "x", "y", "z"] };
export const CLONES = Object.keys(LANE_NAMES);
export const cloneOf = (lane) => CLONES.find((clone) => LANE_NAMES[clone].includes(lane));

/** Where the config names this branch as the target, commands say `--target main`, and this branch must never move. */
export const DECOY = "trunk";
export const SHARED_LINE = "f 1a";

export const filesIn = (commit) => new Set(filesOf(commit.tree));
export const lineIn = (commit) => commit.tree.get(SHARED_LINE);
/** The files that one of the commits has, and none of its parents. */
export const addedBy = (commits) =>
  new Set([...commits].flatMap((commit) => [
    ...commit.parents.reduce((left, parent) => left.difference(filesIn(parent)), filesIn(commit)),
  ]));
export const isResolution = (token) => token.startsWith("r");
export const isBad = (file) => file.startsWith("bad");
export const holds = (tip, commit) => ancestry(tip).has(commit);
export const configIn = ({ files }) => JSON.parse(files.find(({ path }) => path === "holdfast.jsonc").text);
export const routeIn = (commit) => ({ true: "push", pr: "pr" })[configIn(commit).push] ?? "local";

export class World {
  /** By name: `{ name, files, lines, merge }`. Its author added `files`, and set the shared line to `lines`. `merge` is "open" or "resolved". */
  lanes = new Map();
  /**
   * By id, oldest first: `{ id, variable, clone, lanes, work, routes, allowsRewound, state }`. `state` is "landed",
   * "undone", "aborted", or the code of its last error. It may gain `conflict`, `isResolved`, `branch`, `merge`, `tip`, `added`,
   * `brought` and `route`.
   */
  landings = new Map();
  /** The files, and the values of the shared line, that some main has had or a resolution has replaced. */
  shown = new Set();
  /** The files that an undo took out again. */
  takenBack = new Set();
  /** The commits that the remote's main has had, and those that each clone's origin/main has had. */
  seen = { one: new Set(), two: new Set(), origin: new Set() };

  /** `snapshots` has one for each clone, and one for `origin`. */
  constructor(snapshots) {
    this.moveTo(snapshots);
  }

  moveTo(snapshots) {
    this.now = snapshots;
    for (const { main } of Object.values(snapshots)) {
      for (const item of [...filesIn(main), lineIn(main)]) this.shown.add(item);
    }
    for (const [at, { main, upstream = main }] of Object.entries(snapshots)) {
      this.seen[at] = this.seen[at].union(ancestry(upstream));
    }
  }

  /** This world at other snapshots, for looking only. */
  at(snapshots) {
    return Object.assign(Object.create(World.prototype), this, { now: snapshots });
  }

  get remote() {
    return this.now.origin.main;
  }

  get config() {
    return configIn(this.remote);
  }

  /** A lane counts while it has a worktree. An undo brings back only the branch of one that a later landing removed. */
  tipOf(lane, snapshots = this.now) {
    const { branches, checkouts } = snapshots[cloneOf(lane)];
    return checkouts.has(lane) ? branches.get(lane) : undefined;
  }

  /** The names of the clone's lanes that exist. */
  lanesOf(clone) {
    return LANE_NAMES[clone].filter((lane) => this.tipOf(lane));
  }

  /** Whether the lane exists, and has a file that is not committed or a merge that is not concluded. */
  isDirty(lane) {
    const tip = this.tipOf(lane);
    return tip !== undefined && (this.lanes.get(lane).merge !== undefined ||
      this.now[cloneOf(lane)].checkouts.get(lane).tree.size !== tip.tree.size);
  }

  /** What a landing of these lanes must bring: `{ tips, files, lines }`. `earlier` are their lines that a main has had. */
  workOf(lanes) {
    const tips = lanes.map((lane) => this.tipOf(lane));
    const files = lanes.flatMap((
      lane,
      at,
    ) => [...this.lanes.get(lane).files.intersection(filesIn(tips[at]))]);
    const earlier = lanes.flatMap((lane) => [...this.lanes.get(lane).lines.intersection(this.shown)]);
    return { tips, files, lines: tips.map(lineIn).filter((token) => !this.shown.has(token)), earlier };
  }

  isOpen({ id, clone }, snapshots = this.now) {
    return snapshots[clone].refs.has(`refs/holdfast/open/${id}`);
  }

  landingsOf(lane) {
    return [...this.landings.values()].filter(({ lanes }) => lanes.includes(lane));
  }

  openLandingOf(lane) {
    return this.landingsOf(lane).find((landing) => this.isOpen(landing));
  }

  /** The lane's open landing, else its latest. */
  landingOf(lane) {
    return this.openLandingOf(lane) ?? this.landingsOf(lane).at(-1);
  }

  hasMovedSinceStop(lane) {
    return this.openLandingOf(lane)?.work.tips.includes(this.tipOf(lane)) === false;
  }

  /** The tip of the landing's request, while the remote has its branch. */
  requestOf(landing) {
    return this.now.origin.branches.get(landing?.branch);
  }

  /** Whether the forge has merged the landing's request as it is now, and no admin has taken that back. */
  isMerged(landing) {
    const request = this.requestOf(landing);
    return request !== undefined &&
      (holds(this.remote, request) || landing.merge?.of === request && holds(this.remote, landing.merge.at));
  }

  /** The commits that the remote's main no longer has, as far as a clone must know, or as `origin` knows. */
  droppedFor(at) {
    return this.seen[at].difference(ancestry(this.remote));
  }
}
