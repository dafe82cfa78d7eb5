// Judges what a holdfast command did, against the promise and the ledgers. It imports nothing of the product.
//
// A lane is surely landed, surely not, or in doubt. Only in doubt may holdfast answer either way; the cases are:
// - The target has the old text of some lines, but not of the whole hunk: a binary file, or a run of new lines.
// - The target deleted a file that the lane edited, went back to a version from before the lane's, or overwrote a
//   line after reverting it.
// - The target made the same change on its own, or amended the commit that took the lane in, at or beside its work.
// - The lane was rebased after it landed, its loss was accepted, or it holds commits that the target has dropped.
import { areNear, changesBetween, fileOf, hasFile, isPath, pathCell } from "./cells.ts";
import { expect, expectNone } from "./fault.ts";
import { Lane } from "./ledger.ts";
import { ancestry } from "./snapshot.ts";
import { LANE_FOLDERS } from "./steps.ts";

const show = ({ cell, from, to }) => `${cell}: ${from ?? "absent"} -> ${to ?? "absent"}`;

/** The lane's changes that the target surely lacks. */
function missing(lane, target) {
  const { pending, lost } = lane.standing(target);
  return [...pending.map((cell) => `${cell} (never landed)`), ...lost.map((cell) => `${cell} (lost)`)];
}

/** "landed", "missing" or "doubt". */
export function verdictOn(lane, target) {
  if (missing(lane, target).length > 0) return "missing";
  const isSure = lane.deliveredAt && lane.arrivals.length > 0 && lane.standing(target).unsure.length === 0;
  return isSure ? "landed" : "doubt";
}

/** The error codes with which holdfast may refuse to merge a lane and the target, in either direction. */
function reasonsToRefuse(world, lane, { reapplies = false } = {}) {
  const { target } = world;
  const { pending, lost, unsure } = lane.standing(target);
  const isUnclear = unsure.length > 0 || lane.collidesWithItself(target);
  const conflicts = isUnclear || lane.collides([...pending, ...reapplies ? lost : []], target);
  return [
    world.isDirty(lane.name) && "dirty-lane",
    (isUnclear || (lost.length > 0 && (!reapplies || conflicts))) && "content-lost",
    conflicts && "conflict",
  ];
}

export function reasonsToRefuseLanding(world, lanes, { strategy, flags }) {
  const { target } = world;
  const reapplies = flags.includes("--reapply");
  const reasons = lanes.flatMap((lane) => reasonsToRefuse(world, lane, { reapplies }));
  const trees = [target, ...lanes.map((lane) => lane.tip.tree)];
  const [first, second = []] = lanes.map((lane) => [...lane.touched, ...lane.inherited]);
  if (first.some((one) => second.some((other) => areNear(one, other, trees)))) reasons.push("conflict");
  // A rebase replays each commit, so it also meets changes that the lane took back, and it drops merges.
  const mayDiffer = (lane) =>
    lane.hasMerge || lane.inherited.size > 0 || lane.collides([...lane.touched], target);
  if (strategy === "rebase" && (reasons.includes("conflict") || lanes.some(mayDiffer))) {
    reasons.push("rebase-differs");
  }
  if (
    lanes.every((lane) => lane.standing(target).pending.length === 0 && verdictOn(lane, target) !== "landed")
  ) {
    reasons.push("nothing-to-land");
  }
  const incoming = lanes.flatMap((lane) => [...lane.touched, ...lane.inherited]);
  if (isInTheWay(world, incoming)) reasons.push("in-the-way");
  return reasons;
}

/** Whether the target's checkout has uncommitted work in a file of these cells. */
function isInTheWay(world, cells) {
  return world.uncommitted("main").some(({ cell }) => cells.map(fileOf).includes(fileOf(cell)));
}

function expectReason(world, { kind }, { json }, reasons) {
  const { code, message } = json.error;
  expect(reasons.includes(code) || world.hasBrokenLinks(), `${kind} refused honest work (${code})`, message);
}

/** Takes a lane out of the world, and returns it with what `undo` must bring back. */
function takeOut(world, lane) {
  world.lanes.delete(lane.name);
  const ignored = world.now.checkouts.get(lane.name)?.ignored ?? [];
  return { lane, ignored, uncommitted: world.uncommitted(lane.name) };
}

/** Takes out the lanes whose branches are gone, all of which must have landed. */
function noteRemoved(world, { kind }, after, allowed) {
  const removed = [...world.lanes.values()].filter((lane) => !after.branches.has(lane.name));
  for (const lane of removed) {
    expect(allowed.includes(lane), `${kind} removed a lane that it should keep`, lane.name);
    expectNone(missing(lane, after.main.tree), `${kind} removed a lane that has not landed`, `${lane.name}:`);
    expect(!world.isDirty(lane.name), `${kind} removed a lane with uncommitted work`, lane.name);
  }
  return removed.map((lane) => takeOut(world, lane));
}

function expectLandedLanesGone(world, { kind }, after, lanes) {
  const isDue = (lane) =>
    verdictOn(lane, after.main.tree) === "landed" && !world.isDirty(lane.name) && world.isUsable(lane.name);
  const kept = lanes.filter((lane) => after.branches.has(lane.name) && isDue(lane));
  expectNone(kept.map((lane) => lane.name), `${kind} kept a lane that has landed`);
}

function noteLanding(world, step, { json }, after, removed, shares = new Map()) {
  const changes = changesBetween(world.target, after.main.tree);
  const isKnown = [...world.landings.values()].some(({ id }) => id === json.id);
  if (!json.id || isKnown) return;
  world.landings.set(step.number, { id: json.id, kind: step.kind, changes, shares, removed, at: after.main });
}

/** By name, each lane's changes in a landing of two lanes. Empty unless both made some, and they share none. */
function sharesOf(lanes, claims, changes) {
  const shares = claims.map((cells) => changes.filter(({ cell }) => cells.includes(cell)));
  const isSplit = lanes.length === 2 && lanes.every((lane) => lane.inherited.size === 0) &&
    shares.every((share) => share.length > 0) &&
    changes.every((change) => shares.filter((share) => share.includes(change)).length === 1);
  return new Map(isSplit ? lanes.map((lane, at) => [lane.name, shares[at]]) : []);
}

/** Takes one lane's share out of a landing. If the target moved back, the other lane arrived at its new tip. */
function splitOff(world, landing, name, main) {
  const cells = landing.shares.get(name).map(({ cell }) => cell);
  landing.changes = landing.changes.filter((change) => !cells.includes(change.cell));
  landing.removed = landing.removed.filter(({ lane }) => lane.name !== name);
  landing.shares.delete(name);
  if (ancestry(main).has(landing.at)) return;
  for (const lane of world.allLanes.filter((lane) => landing.shares.has(lane.name))) {
    for (const arrival of lane.arrivals) if (arrival.at === landing.at) arrival.at = main;
    if (lane.deliveredAt === landing.at) lane.deliveredAt = main;
  }
  landing.at = main;
}

const listing = (changes) => changes.map(show).sort().join();

/** Each judge gets the world before the step, and brings its ledgers up to the snapshot `after`. */
export const JUDGES = {
  start(world, step, result, after) {
    if (result.code !== 0) return expectReason(world, step, result, []);
    const tip = after.branches.get(step.lane);
    expect(
      tip === after.main && after.checkouts.get(step.lane)?.isLinked,
      "start made no lane at the target",
      step.lane,
    );
    world.add(new Lane(step.lane, LANE_FOLDERS[step.lane], tip));
  },

  land(world, step, result, after) {
    const lanes = step.lanes.map((name) => world.lanes.get(name));
    if (result.code !== 0) {
      return expectReason(world, step, result, reasonsToRefuseLanding(world, lanes, step));
    }
    expectNone(
      step.lanes.filter((name) => world.isDirty(name)),
      "land exited 0 with uncommitted work left out",
    );
    if (step.flags.includes("--accept-loss")) { for (const lane of lanes) lane.acceptLoss(world.target); }
    const claims = lanes.map((
      lane,
    ) => [...Object.values(lane.standing(world.target)).flat(), ...lane.inherited]);
    const claimed = claims.flat();
    const changes = changesBetween(world.target, after.main.tree);
    const stray = changes.filter(({ cell }) =>
      !claimed.includes(cell) && hasFile(world.target, cell) ||
      !claimed.includes(pathCell(cell)) && !hasFile(world.target, cell)
    );
    expectNone(stray.map(show), "land changed what no lane changed");
    expect(
      ancestry(after.main).has(world.now.main),
      "land dropped commits of the target",
      world.now.main.oid,
    );
    world.followTarget(after.main, { taken: lanes });
    for (const lane of lanes) {
      expectNone(missing(lane, after.main.tree), "land exited 0 with work missing", `${lane.name}:`);
    }
    const due = step.flags.includes("--keep") ? [] : lanes;
    expectLandedLanesGone(world, step, after, due);
    const removed = noteRemoved(world, step, after, due);
    noteLanding(world, step, result, after, removed, sharesOf(lanes, claims, changes));
  },

  update(world, step, result, after) {
    const lane = world.lanes.get(step.lane);
    if (result.code !== 0) return expectReason(world, step, result, reasonsToRefuse(world, lane));
    const tip = after.branches.get(lane.name);
    const { pending, lost, unsure } = lane.standing(world.target);
    const own = [...pending, ...lost];
    const dropped = changesBetween(lane.tip.tree, tip.tree).filter(({ cell }) => own.includes(cell));
    expectNone(dropped.map(show), "update took the lane's work out of it");
    const mayDiffer = [...own, ...unsure, ...lane.inherited];
    const behind = changesBetween(world.target, tip.tree).filter(({ cell }) =>
      !mayDiffer.includes(hasFile(world.target, cell) ? cell : pathCell(cell))
    );
    expectNone(behind.map(show), "update exited 0 with the lane behind");
    expect(ancestry(tip).has(after.main), "update exited 0 with the lane behind", "the target is not merged");
    lane.updated(tip, after.main);
  },

  verify(world, step, { code, json }) {
    expect(json.lanes, "verify gave no answer", json.error?.message);
    for (const { name, state, reason } of json.lanes) {
      const lane = world.lanes.get(name);
      if (state === "landed" || state === "empty") {
        expectNone(
          missing(lane, world.target),
          `verify called a lane ${state} that has work missing`,
          `${name}:`,
        );
      }
      const isRight = state === "landed" || verdictOn(lane, world.target) !== "landed";
      expect(isRight, `verify called a landed lane ${state}`, `${name}: ${reason}`);
    }
    const asked = step.lanes.filter((name) => world.lanes.has(name));
    const allLanded = asked.every((name) => json.lanes.find((row) => row.name === name)?.state === "landed");
    expect(allLanded === (code === 0), "verify's exit code is not its answer", `exit ${code}`);
  },

  clean(world, step, result, after) {
    const lanes = step.lanes.length > 0
      ? step.lanes.map((name) => world.lanes.get(name))
      : [...world.lanes.values()];
    if (result.code !== 0) {
      const isDue = (lane) => verdictOn(lane, world.target) === "landed" && !world.isDirty(lane.name);
      const mayRefuse = step.lanes.length > 0 && !lanes.every(isDue);
      return expectReason(world, step, result, mayRefuse ? ["not-landed", "content-lost", "dirty-lane"] : []);
    }
    for (const lane of step.lanes.length > 0 ? lanes : []) {
      expectNone(
        missing(lane, world.target),
        "clean exited 0 for a lane that has not landed",
        `${lane.name}:`,
      );
    }
    expectLandedLanesGone(world, step, after, lanes);
    const removed = noteRemoved(world, step, after, lanes);
    // A killed `clean` may have removed some of the lanes under another id.
    if (!result.atKill) noteLanding(world, step, result, after, removed);
  },

  drop(world, step, result, after) {
    const lane = world.lanes.get(step.lane);
    const mustStay = world.isDirty(lane.name) && !step.flags.includes("--allow-dirty");
    if (result.code !== 0) return expectReason(world, step, result, [mustStay && "dirty-lane"]);
    expect(!mustStay, "drop took uncommitted work unasked", lane.name);
    const isGone = !after.branches.has(lane.name) && !after.checkouts.has(lane.name);
    expect(isGone, "drop exited 0 with the lane still there", lane.name);
    const [{ state }] = result.json.lanes;
    if (state === "landed" || state === "empty") {
      expectNone(missing(lane, world.target), `drop called a lane ${state} that has work missing`);
    }
    noteLanding(world, step, result, after, [takeOut(world, lane)]);
  },

  undo(world, step, result, after) {
    const landing = world.landings.get(step.landing);
    const changes = step.lane ? landing.shares.get(step.lane) : landing.changes;
    const cells = changes.map(({ cell }) => cell);
    const since = changesBetween(landing.at.tree, world.target);
    if (result.code !== 0) {
      const trees = [
        world.target,
        landing.at.tree,
        ...changes.some(({ cell, from }) => isPath(cell) && !from) ? [new Map()] : [],
      ];
      const conflicts = since.some((change) => cells.some((cell) => areNear(cell, change.cell, trees)));
      const isRewritten = !ancestry(world.now.main).has(landing.at);
      return expectReason(world, step, result, [
        (landing.isUndone || landing.isCollected) && "landing-closed",
        landing.isCollected && "unknown-landing",
        (conflicts || isRewritten) && "undo-conflict",
        isRewritten && "unknown-commits",
        landing.kind === "drop" && landing.removed.some(({ lane }) => world.lanes.has(lane.name)) &&
        "name-clash",
        isInTheWay(world, cells) && "in-the-way",
      ]);
    }
    const { tree } = after.main;
    const remaining = changes.filter(({ cell, to }) =>
      tree.get(cell) === to && (isPath(cell) || hasFile(tree, cell))
    );
    expectNone(remaining.map(show), "undo exited 0 with the content still there");
    const stray = changesBetween(world.target, tree).filter(({ cell }) =>
      !cells.includes(hasFile(world.target, cell) ? cell : pathCell(cell))
    );
    expectNone(stray.map(show), "undo changed what the landing did not");
    const isMovedBack = !ancestry(after.main).has(world.now.main);
    const carriers = [...world.lanes.values()].filter(({ name, tip }) =>
      isMovedBack && !landing.shares.has(name) && ancestry(tip).has(world.now.main)
    );
    expectNone(carriers.map(({ name }) => name), "undo left the landing in a lane that would bring it back");
    const removed = landing.removed.filter(({ lane }) =>
      !landing.isUndone && (step.lane ?? lane.name) === lane.name
    );
    if (step.lane && landing.shares.size > 1) splitOff(world, landing, step.lane, after.main);
    else landing.isUndone = true;
    world.followTarget(after.main);
    for (const { lane, ignored, uncommitted } of removed) {
      if (world.lanes.has(lane.name)) continue;
      expect(after.branches.get(lane.name) === lane.tip, "undo did not restore a lane", lane.name);
      const there = after.checkouts.get(lane.name)?.ignored ?? [];
      const gone = ignored.filter((token) => !there.includes(token) && !world.discarded.has(token));
      expectNone(gone, "undo did not restore a lane's ignored files");
      const [was, is] = [uncommitted, world.uncommitted(lane.name, after)].map(listing);
      expect(was === is, "undo did not restore what was uncommitted", `[${was}] is now [${is}]`);
      world.lanes.set(lane.name, lane);
    }
  },

  gc(world, step, result) {
    if (result.code !== 0) return expectReason(world, step, result, []);
    for (const landing of world.landings.values()) landing.isCollected = true;
    // To empty the trash is to give up the ignored files in it.
    for (const token of world.now.recoverable.difference(world.now.inUse)) {
      if (token.startsWith("ignored ")) world.discarded.add(token);
    }
  },

  doctor(world, _step, { code, json }, after) {
    const broken = [...world.lanes.keys()].filter((name) => after.checkouts.get(name)?.isLinked === false);
    expectNone(broken, "doctor left a lane's links broken");
    expect(code === 0, "doctor found a fault that it could not mend", JSON.stringify(json.findings));
  },
};

export function expectNothingDestroyed(world, { kind }, after) {
  const gone = world.now.recoverable.difference(after.recoverable).difference(world.discarded);
  expectNone([...gone], `${kind} put work beyond recovery`);
}

/** No branch may move but those that the command is about, and a refusal may move none. */
function expectOtherBranchesStay(world, step, result, after) {
  const movable = { land: ["main"], undo: ["main"], update: [step.lane] }[step.kind] ?? [];
  const mayGo = (name) => step.kind === "drop" ? name === step.lane : ["land", "clean"].includes(step.kind);
  const changed = [...world.now.branches].filter(([name, tip]) => after.branches.get(name) !== tip)
    .map(([name]) => name)
    .filter((name) =>
      result.code !== 0 || !(after.branches.has(name) ? movable.includes(name) : mayGo(name))
    );
  expectNone(
    changed,
    result.code === 0 ? `${step.kind} moved another branch` : `${step.kind} refused, and moved a branch`,
  );
}

/** Every checkout of a branch that stays must follow its branch, and keep its edits and ignored files in place. */
function expectCheckoutsIntact(world, { kind }, after) {
  for (const [name, before] of world.now.checkouts) {
    if (!after.branches.has(name) || !world.now.branches.has(name)) continue;
    expect(after.checkouts.has(name), `${kind} took the checkout of a branch that stays`, name);
    const [was, is] = [world.now, after].map((snapshot) => listing(world.uncommitted(name, snapshot)));
    expect(was === is, `${kind} changed what is uncommitted`, `in ${name}, from [${was}] to [${is}]`);
    const gone = before.ignored.filter((token) => !after.checkouts.get(name).ignored.includes(token));
    expectNone(gone, `${kind} took ignored files from a checkout`);
  }
}

export function expectIntact(world, step, result, after) {
  expectOtherBranchesStay(world, step, result, after);
  expectCheckoutsIntact(world, step, after);
}

/**
 * Throws a Fault if the command broke the promise. `result` is `{ code, json, atKill }`. If the
 * command stopped at a conflict, `after` was taken once the user had backed out.
 */
export function judge(world, step, result, after) {
  expect(result.json && [0, 1, 3].includes(result.code), `${step.kind} crashed`, `exit ${result.code}`);
  if (result.atKill) {
    const { tree } = result.atKill.main;
    const isWhole = [world.target, after.main.tree].some((end) => changesBetween(end, tree).length === 0);
    expect(isWhole, `${step.kind} was killed half way`, "the target held a part of it");
  }
  expectIntact(world, step, result, after);
  JUDGES[step.kind](world, step, result, after);
  if (result.atKill) expectNothingDestroyed(world, step, result.atKill);
  expectNothingDestroyed(world, step, after);
}
