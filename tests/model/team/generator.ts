// Chooses each next step from a seed and the world as it is. The weights favour going on with what is open.
import { Dice } from "../dice.ts";
import { badFilesOf } from "./user_steps.ts";
import { cloneOf, CLONES, holds, LANE_NAMES, routeIn } from "./world.ts";

const anEdit = (dice) => dice.pick(["new", "new", "new", "line", "line", "line", "bad"]);

function aLanding(dice, world, clone, lanes) {
  const open = world.openLandingOf(lanes[0]);
  const wasUndone = world.landingsOf(lanes[0]).some(({ state }) => state === "undone");
  const route = dice.pick(world.config.push ? ["--push", "--pr", "--no-push"] : ["--push", "--push", "--pr"]);
  return {
    lanes: open && dice.chance(0.85) ? open.lanes : lanes,
    strategy: dice.pick(["merge", "merge", "squash", "rebase"]),
    flags: [
      dice.chance(open ? 0.1 : world.config.push ? 0.2 : 0.75) && route,
      wasUndone && dice.chance(0.5) && "--reapply",
      world.droppedFor(clone).size > 0 && dice.chance(0.25) && "--allow-rewound",
    ].filter(Boolean),
    omitsTarget: dice.chance(0.6),
    inLane: dice.chance(0.5),
  };
}

function aWayToName(dice) {
  const by = dice.pick(["id", "id", "name", "place"]);
  return { by, inLane: by === "place" };
}

/** The weighted steps for one lane, which may be gone. */
function stepsOfLane(dice, world, clone, lane) {
  const exists = world.tipOf(lane) !== undefined;
  const { merge } = world.lanes.get(lane);
  const [open, last] = [world.openLandingOf(lane), world.landingOf(lane)];
  const isInConflict = open?.state === "conflict" && open.conflict.lane === lane;
  const isInReview = world.requestOf(open) !== undefined;
  const isMerged = world.isMerged(open);
  const isUpdated = isInConflict && world.hasMovedSinceStop(lane);
  const other = dice.pick(world.lanesOf(clone).filter((name) => name !== lane && !world.openLandingOf(name)));
  const lanes = (share) => other && dice.chance(share) ? [lane, other] : [lane];
  const named = (kind) => () => ({ kind, lane, ...aWayToName(dice) });
  const update = () => ({
    kind: "update",
    lane,
    flags: dice.chance(0.6) ? ["--fetch"] : [],
    inLane: dice.chance(0.5),
  });
  const detach = () => {
    const step = { kind: "detach", ...aLanding(dice, world, clone, lanes(0.6)) };
    return { ...step, aborts: dice.chance(0.3) ? dice.pick(step.lanes) : undefined };
  };
  if (merge) return [[40, merge === "open" ? () => ({ kind: "resolve", lane }) : update]];
  return [
    [
      exists && (isUpdated ? 30 : open ? 2 : 9),
      () => ({ kind: "land", ...aLanding(dice, world, clone, lanes(0.2)) }),
    ],
    [exists && (open ? 0.7 : 3), detach],
    [exists && (open || world.isDirty(lane) ? 2 : 1), () => ({ kind: "commit", lane, edit: anEdit(dice) })],
    [exists && 0.4, () => ({ kind: "edit", lane })],
    [exists && last && badFilesOf(world, lane).length > 0 && 6, () => ({ kind: "mend", lane })],
    [exists && !last && 0.8, () => ({ kind: "stack", lane })],
    [exists && (isInConflict && !isUpdated ? 14 : 0.6), update],
    [isInConflict && 7, () => ({ kind: "resolve", lane })],
    [open && (isMerged ? 8 : isInConflict && open.isResolved ? 20 : 1), named("resume")],
    [open && 1.5, named("abort")],
    [isMerged ? 8 : exists ? 1.2 : 0.4, named("wait")],
    [
      isInReview && !isMerged && 10,
      () => ({ kind: "merge", lane, how: dice.pick(["merge", "squash", "rebase"]) }),
    ],
    [last?.state === "landed" && (last.route === "pr" ? 0.3 : 2), () => ({
      kind: "undo",
      lane,
      flags: dice.chance(0.3) ? ["--push"] : [],
    })],
  ];
}

/** `focus` is the lane of the last step that had one. Its steps weigh more, so that a lane gets a long story. */
function aStep(dice, world, focus) {
  const clone = focus && dice.chance(0.8) ? cloneOf(focus) : dice.pick(CLONES);
  const { main, upstream } = world.now[clone];
  const known = LANE_NAMES[clone].filter((lane) => world.lanes.has(lane));
  const free = LANE_NAMES[clone].find((lane) => !world.lanes.has(lane));
  const hasDiverged = !holds(main, world.remote) && !holds(world.remote, main);
  const isRewound = world.droppedFor(clone).size > 0;
  const isUncontested = world.lanesOf(clone).some((lane) =>
    world.workOf([lane]).lines.length > 0 && world.landingOf(lane)?.state !== "conflict" &&
    holds(world.tipOf(lane), world.remote)
  );
  const sync = (...hows) => () => ({ kind: "sync", clone, how: dice.pick(hows) });
  const base = dice.pick(["main", "main", "origin/main"]);
  return dice.choose([
    ...known.flatMap((lane) =>
      stepsOfLane(dice, world, clone, lane).map((
        [weight, step],
      ) => [(weight || 0) * (lane === focus ? 1.5 : 0.6), step])
    ),
    [
      free ? 8 / (1 + world.lanesOf(clone).length) ** 2 : 0,
      () => ({ kind: "lane", lane: free, base, edit: anEdit(dice) }),
    ],
    [known.length > 0 && 2, () => ({ kind: "colleague", edit: dice.pick(["new", "new", "line"]) })],
    [isUncontested && 12, () => ({ kind: "colleague", edit: "line" })],
    [
      upstream !== world.remote && (routeIn(upstream) === routeIn(world.remote) ? 2.5 : 15),
      sync("fetch", "fetch", "pull"),
    ],
    [hasDiverged && 3, sync("pull", "pull", "push")],
    [isRewound && 1.5, sync("reset", "fetch")],
    [world.seen[clone].size > 2 && !isRewound && 2.5, () => ({ kind: "rewind", back: dice.pick([1, 1, 2]) })],
    [known.length > 0 && 0.8, () => ({ kind: "configure", push: dice.pick([true, "pr", "pr", false]) })],
    [known.length > 0 && 0.3, () => ({ kind: "clock" })],
  ]);
}

const ASKING = ["land", "detach", "resume", "abort", "undo", "update"];

/** Yields the steps of a seed. `accepts(step)` says whether a step makes sense in the world as it is then. */
export function* generate(seed, world, accepts) {
  const dice = new Dice(seed);
  const length = dice.between(11, 15);
  const push = dice.pick([true, true, "pr", false]);
  yield { number: 1, kind: "configure", push, hasCheck: dice.chance(0.4), hasDecoy: dice.chance(0.3) };
  for (let number = 2, focus; number <= length;) {
    const step = { number, ...aStep(dice, world, focus) };
    if (!accepts(step)) continue;
    focus = step.lane ?? step.lanes?.[0] ?? focus;
    const isOpen = world.openLandingOf(focus) !== undefined;
    if (ASKING.includes(step.kind) && !step.aborts && dice.chance(isOpen ? 0.5 : 0.15)) {
      yield { ...step, unconfirmed: true };
    }
    yield step;
    number++;
  }
}
