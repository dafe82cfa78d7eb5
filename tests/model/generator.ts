// Chooses each next step from a seed and the world as it is. The weights favour what a lane's state makes
// interesting, so that a dozen steps reach lanes that were landed and kept, squashed, reverted or updated.
import { fileOf, filesOf, isLine, LINES } from "./cells.ts";
import { Dice } from "./dice.ts";
import { LANE_FOLDERS } from "./steps.ts";

/** An edit of one file in the checkout of `on`. */
function anEdit(dice, world, on, token) {
  const tree = world.now.checkouts.get(on)?.tree ?? world.target;
  const file = dice.pick(filesOf(tree)) ?? "f";
  const lanes = on === "main" ? world.allLanes : [world.lanes.get(on)];
  const earlier = lanes.flatMap((lane) => [
    ...lane.arrivals,
    ...[...lane.pending].map(([cell, { from }]) => ({ cell, from })),
  ]);
  const lines = earlier.map(({ cell }) => cell).filter(isLine);
  const newFile = (name) => ({ cell: `${name} path`, value: name, token });
  return dice.choose([
    [5, () => ({ cell: `${file} ${dice.pick(LINES)}`, value: token })],
    [1, () => ({ cell: `${file} ${dice.pick(LINES)}` })],
    [2.5, () => newFile(`new${token}`)],
    [0.5, () => newFile(`bin${token}`)],
    [1, () => ({ cell: `${file} path` })],
    [1, () => ({ cell: `${file} path`, value: `${file}-${token}` })],
    [1, () => ({ cell: `${file} mode`, value: tree.get(`${file} mode`) === "+x" ? "-x" : "+x" })],
    // At a lane's work, beside it, elsewhere in its file, a rename of its file, and taking it back by hand.
    [lines.length > 0 && 1.5, () => ({ cell: dice.pick(lines), value: token })],
    [
      lines.length > 0 && 2.5,
      () => ({ cell: dice.pick(lines).replace(/.$/, (end) => end === "a" ? "b" : "a"), value: token }),
    ],
    [
      lines.length > 0 && 2,
      () => ({ cell: `${fileOf(dice.pick(lines))} ${dice.pick(LINES)}`, value: token }),
    ],
    [lines.length > 0 && 1, () => ({ cell: `${fileOf(dice.pick(lines))} path`, value: `moved-${token}` })],
    [earlier.length > 0 && 4, () => (({ cell, from }) => ({ cell, value: from }))(dice.pick(earlier))],
  ]);
}

/** Up to `most` edits. Those after the first are to lines and modes, or to other files, so that all can be made. */
function someEdits(dice, world, on, number, most) {
  const edits = [];
  for (const letter of "xyz".slice(0, dice.between(1, most))) {
    const edit = anEdit(dice, world, on, `t${number}${letter}`);
    const clashes = ({ cell }) => cell === edit.cell || cell === `${fileOf(edit.cell)} path`;
    if (!edits.some(clashes)) edits.push(edit);
  }
  return edits;
}

function aKill(dice) {
  const when = dice.pick(["before", "after"]);
  return dice.choose([
    [2, () => ({ when, pattern: "*", call: dice.between(1, 30) })],
    [3, () => ({ when, pattern: "*update-ref*", call: dice.pick([1, 1, 2, 2, 3]) })],
    [1, () => ({ when, pattern: "*read-tree*|*worktree?add*", call: 1 })],
  ]);
}

function aStep(dice, world, number) {
  const names = [...world.lanes.keys()];
  // Mostly the oldest lane, so that one lane gets a long story.
  const lane = dice.chance(0.6) ? names[0] : dice.pick(names);
  const ledger = world.lanes.get(lane);
  const { pending = [], lost = [] } = ledger?.standing(world.target) ?? {};
  const [exists, hasWork, hasLoss] = [ledger !== undefined, pending.length > 0, lost.length > 0];
  const hasArrived = ledger?.arrivals.length > 0;
  const isFresh = exists && !hasWork && !hasArrived;
  const isBehind = exists && !ledger.bases.includes(world.now.main);
  const anyArrived = world.allLanes.some((one) => one.arrivals.length > 0);
  const undoable = [...world.landings].filter(([, one]) => !one.isUndone && !one.isCollected).map(([at]) =>
    at
  );
  const shared = undoable.filter((at) => world.landings.get(at).shares.size > 1);
  const free = Object.keys(LANE_FOLDERS).filter((name) => !world.lanes.has(name));
  const used = free.filter((name) => world.allLanes.some((one) => one.name === name));
  const anywhere = exists && dice.chance(0.7) ? lane : "main";
  const edits = (on, most) => ({ on, edits: someEdits(dice, world, on, number, most) });
  const holdfast = (kind, rest) => ({ kind, ...rest, ...dice.chance(0.15) && { kill: aKill(dice) } });
  const land = () =>
    holdfast("land", {
      lanes: names.length > 1 && dice.chance(0.3)
        ? [lane, dice.pick(names.filter((name) => name !== lane))]
        : [lane],
      strategy: dice.pick(["merge", "squash", "rebase"]),
      flags: [
        dice.chance(hasArrived ? 0.6 : 0.8) && "--keep",
        dice.chance(hasLoss ? 0.65 : 0.05) ? "--reapply" : hasLoss && dice.chance(0.25) && "--accept-loss",
      ].filter(Boolean),
    });
  const start = () => {
    const name = dice.pick(used.length > 0 && dice.chance(0.8) ? used : free);
    return dice.chance(0.5) ? holdfast("start", { lane: name }) : { kind: "branch", lane: name };
  };
  const tools = ["squash", "squash", "squash", "squash", "merge", "fast-forward", "ours", "pick"];
  return dice.choose([
    [free.length > 0 && (names.length === 0 ? 10 : 1.5 / names.length ** 2), start],
    [exists && (isFresh ? 30 : 3), () => ({ kind: "commit", ...edits(lane, 3) })],
    [exists || anyArrived ? 4 : 0, () => ({ kind: "commit", ...edits("main", 2) })],
    [exists && (hasWork ? 10 : hasLoss ? 6 : 1), land],
    [hasWork && (hasArrived ? 1.5 : 4), () => ({ kind: "other-tool", lane, how: dice.pick(tools) })],
    [isBehind && 3, () => holdfast("update", { lane })],
    [undoable.length > 0 && 3, () => holdfast("undo", { landing: dice.pick(undoable) })],
    [shared.length > 0 && 12, () => {
      const landing = dice.pick(shared);
      return holdfast("undo", { landing, lane: dice.pick([...world.landings.get(landing).shares.keys()]) });
    }],
    [
      exists && !isFresh && (world.isDirty(lane) ? 4 : 0.7),
      () => holdfast("drop", { lane, flags: dice.chance(0.6) ? ["--allow-dirty"] : [] }),
    ],
    [
      anyArrived && (hasLoss ? 1 : 5),
      () => ({ kind: "revert", on: "main", back: dice.pick([0, 0, 0, 1, 1, 2]) }),
    ],
    [exists && 0.7, () => ({ kind: "revert", on: lane, back: 0 })],
    [
      exists && 1.5,
      () => ({ kind: "amend", ...dice.chance(0.8) ? edits(lane, 1) : { on: lane, edits: [] } }),
    ],
    [
      anyArrived && 0.8,
      () => ({ kind: "amend", ...dice.chance(0.4) ? edits("main", 1) : { on: "main", edits: [] } }),
    ],
    [isBehind && 1, () => ({ kind: "rebase", lane })],
    [anyArrived && 1, () => ({ kind: "pull-rebase" })],
    [hasArrived && 1.5, () => holdfast("clean", { lanes: dice.chance(0.3) ? [lane] : [] })],
    [hasArrived && (hasWork ? 0.5 : hasLoss ? 3 : 1.5), () => ({ kind: "verify", lanes: names })],
    [world.landings.size > 0 && 0.8, () => holdfast("gc")],
    [exists && 0.8, () => ({ kind: "edit", ...edits(anywhere, 1), staged: dice.chance(0.4) })],
    [exists && 1, () => ({ kind: "ignored", on: anywhere })],
    [hasArrived && 0.4, () => ({ kind: "discard", lane })],
    [world.allLanes.length > 0 && 0.5, () => ({ kind: "move" })],
    [world.hasBrokenLinks() && 12, () => ({ kind: dice.pick(["doctor", "repair"]) })],
  ]);
}

const pendingOf = (world, name) => world.lanes.get(name)?.pending ?? new Map();

/** Steps that give each of these lanes work. */
function* someWork(dice, world, names, nextNumber) {
  for (const lane of names) {
    if (!world.lanes.has(lane)) yield { number: nextNumber(), kind: "branch", lane };
    if (!world.lanes.has(lane) || pendingOf(world, lane).size > 0) continue;
    const number = nextNumber();
    yield { number, kind: "commit", on: lane, edits: someEdits(dice, world, lane, number, 2) };
  }
}

/** Steps that give two lanes work, and then land them by one command. */
function* aPair(dice, world, nextNumber) {
  const lanes = dice.pick([["a", "b"], ["b", "a"], ["c", "a"]]);
  yield* someWork(dice, world, lanes, nextNumber);
  yield { number: nextNumber(), ...aLanding(dice, lanes) };
}

function aLanding(dice, lanes) {
  const strategy = dice.pick(["merge", "squash", "rebase"]);
  return { kind: "land", lanes, strategy, flags: dice.chance(0.6) ? ["--keep"] : [] };
}

/** Steps that give two or three lanes work, and then land them at the same time. */
function* aBatch(dice, world, nextNumber) {
  const names = dice.pick([["a", "b"], ["c", "b"], ["b", "a", "c"], ["a", "c", "b"]]);
  yield* someWork(dice, world, names, nextNumber);
  const killed = dice.chance(0.4) && dice.pick(names);
  const callers = names.map((name) => ({
    ...aLanding(dice, [name]),
    ...name === killed && { kill: aKill(dice) },
  }));
  const tokens = [...pendingOf(world, dice.pick(names))].filter(([cell, { to }]) => isLine(cell) && to).map((
    [cell, { to }],
  ) => `${cell} ${to}`);
  yield {
    number: nextNumber(),
    kind: "together",
    callers,
    ...dice.chance(0.4) && { forbidden: dice.pick(tokens) },
  };
}

/**
 * Yields the steps of a seed. `accepts(step)` says whether a step makes sense in the world as it is then.
 * Of ten seeds, one has a batch and one lands a pair of lanes. Each sequence ends by asking about the lanes that
 * are left, and by emptying the trash if a lane is in it.
 */
export function* generate(seed, world, accepts) {
  const dice = new Dice(seed);
  const length = dice.between(8, 12);
  let number = 1;
  const episode = { 0: aBatch, 5: aPair }[seed % 10];
  let episodeAt = episode && dice.between(1, episode === aPair ? 4 : 7);
  while (number <= length) {
    if (number === episodeAt) {
      yield* episode(dice, world, () => number++);
      episodeAt = false;
    }
    const step = { number, ...aStep(dice, world, number) };
    if (!accepts(step)) continue;
    yield step;
    number++;
  }
  const lanes = [...world.lanes.keys()];
  yield dice.chance(0.75) ? { number, kind: "verify", lanes } : { number, kind: "clean", lanes: [] };
  if (world.now.recoverable.size > world.now.inUse.size) yield { number: number + 1, kind: "gc" };
}
