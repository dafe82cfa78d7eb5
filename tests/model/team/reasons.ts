// The error codes with which holdfast may refuse or stop in a state. Any other is a needless refusal.
import { ancestry } from "../snapshot.ts";
import { addedBy, configIn, filesIn, holds, isBad, lineIn, routeIn } from "./world.ts";

/** The commits that a landing may build on. */
const basesOf = (world, clone) => [world.now[clone].main, world.now[clone].upstream, world.remote];

const changesLine = (commits) =>
  [...commits].some((commit) => commit.parents.some((parent) => lineIn(parent) !== lineIn(commit)));
const beyond = (tip, other) => ancestry(tip).difference(ancestry(other));

/** Whether one of the tips, and a base or another tip, have each changed the shared line on their own. */
function mayConflict(tips, bases) {
  return tips.some((tip) =>
    [...bases, ...tips].some((other) => changesLine(beyond(tip, other)) && changesLine(beyond(other, tip)))
  );
}

const removedBy = (commit) =>
  commit.parents.length === 1 ? [...filesIn(commit.parents[0]).difference(filesIn(commit))] : [];

/** The original of a dropped squash or rebase adds or removes the same file, or sets the same line. */
const changesOf = (commits) =>
  new Set([
    ...addedBy(commits),
    ...[...commits].flatMap(removedBy).map((file) => `no ${file}`),
    ...[...commits].filter((commit) => changesLine([commit])).map(lineIn),
  ]);

const haveDiverged = (one, other) => !holds(one, other) && !holds(other, one);

/** Reasons that lie in the clone's main and the remote's, for any command that may fetch or push. */
function ofTheRemote(world, clone, tips) {
  const { main, upstream, refs } = world.now[clone];
  const pins = [...refs].filter(([name]) => name.startsWith("refs/holdfast/open/")).map(([, pin]) => pin);
  const [dropped, ours] = [world.droppedFor("origin"), ancestry(main, ...tips, ...pins)];
  const hasDropped = !dropped.isDisjointFrom(ours) ||
    !changesOf(dropped).isDisjointFrom(changesOf(ours.difference(ancestry(world.remote))));
  return [
    (haveDiverged(main, world.remote) || haveDiverged(main, upstream)) && "remote-ahead",
    hasDropped && "remote-rewound",
  ];
}

/** Whether a base lacks work of these lanes that some main has had. */
function mayHaveLost(world, clone, { files, earlier }) {
  const lacks = (base) => files.some((file) => world.shown.has(file) && !filesIn(base).has(file));
  return basesOf(world, clone).some((base) => lacks(base) || earlier.some((token) => token !== lineIn(base)));
}

/** `work` is what the command lands. `others` are the tips that other callers land at the same time. */
export function reasonsToStopLanding(world, { clone, lanes, work, routes, step, others = [] }) {
  const bases = basesOf(world, clone);
  const [main, upstream] = bases;
  const open = lanes.map((lane) => world.openLandingOf(lane)).filter(Boolean);
  const requests = open.map((landing) => world.requestOf(landing)).filter(Boolean);
  const tips = [...work.tips, ...requests];
  const isLost = mayHaveLost(world, clone, work);
  const conflicts = mayConflict(tips, [...bases, ...others]) ||
    open.some(({ state }) => state === "conflict") ||
    isLost && tips.some((tip) => changesLine(ancestry(tip)));
  const isRebase = [step, ...open].some(({ strategy }) => strategy === "rebase");
  const hasMerge = tips.some((tip) =>
    bases.some((base) => [...beyond(tip, base)].some(({ parents }) => parents[1]))
  );
  // A landing that stays here would copy commits that a lane has from the remote, or ignore the team's config.
  const isStale = routes.includes("local") &&
    (tips.some((tip) => !beyond(tip, main).isDisjointFrom(ancestry(upstream))) ||
      work.files.some((file) => filesIn(upstream).has(file)) ||
      [...beyond(upstream, main)].some((commit) => work.earlier.includes(lineIn(commit))));
  return [
    ...ofTheRemote(world, clone, tips),
    (isStale || bases.some((base) => routeIn(base) !== routeIn(main))) && "remote-ahead",
    lanes.some((lane) => world.isDirty(lane)) && "dirty-lane",
    // An admin may rewind the remote to a commit that fails.
    [...tips, ...bases].some((tip) => [...filesIn(tip)].some(isBad)) && "check-failed",
    conflicts && "conflict",
    isRebase && (conflicts || hasMerge) && "rebase-differs",
    isLost && "content-lost",
    work.files.length === 0 && work.lines.length === 0 && "nothing-to-land",
    step.kind !== "resume" && open.length > 0 && "landing-open",
    routes.includes("pr") && "in-review",
    requests.length > 0 && conflicts && "request-conflicts",
  ];
}

export function reasonsToStopUpdate(world, clone, lane) {
  const work = world.workOf([lane]);
  const { merge } = world.lanes.get(lane);
  const open = world.openLandingOf(lane);
  // A lane may go on while it is in review, or while its own conflict holds up a landing that has no request yet.
  const isHeld = open?.state === "conflict"
    ? open.conflict.lane !== lane || open.branch !== undefined
    : open !== undefined && open.branch === undefined;
  return [
    isHeld && "landing-open",
    world.isDirty(lane) && !merge && "dirty-lane",
    (merge === "open" || mayConflict(work.tips, basesOf(world, clone))) && "conflict",
    mayHaveLost(world, clone, work) && "content-lost",
  ];
}

export function reasonsToRefuseUndo(world, { clone, route, tip, changedLine }) {
  const bases = basesOf(world, clone);
  const isGone = !holds(bases[0], tip);
  return [
    ...ofTheRemote(world, clone, []),
    bases.some((base) => configIn(base).push !== configIn(bases[0]).push) && "remote-ahead",
    route === "pr" && "merged-by-forge",
    (isGone || changedLine && bases.some((base) => lineIn(base) !== lineIn(tip))) && "undo-conflict",
    isGone && "unknown-commits",
  ];
}
