// Chooses each next step from a seed and the world as it is. Odd seeds keep every lane on the target. Even seeds begin
// with a stack of three.
import { fileOf, LINES } from "../cells.ts";
import { Dice } from "../dice.ts";
import { areNear, DEPS, LINE_FILES, LOG, UNRELEASED } from "./content.ts";
import { LANE_NAMES } from "./world.ts";

/** One to three edits of a version. With `clashes`, one is at or beside another branch's work, and one clear of it. */
function someEdits(dice, world, version, number, clashes) {
  const others = [world.target, ...world.living.map((lane) => lane.version)];
  const [news, isLine] = [
    others.flatMap(({ edits }) => [...edits.difference(version.edits)]),
    ({ cell }) => LINE_FILES.includes(fileOf(cell)),
  ];
  const present = [...version.meant].filter(([, value]) => value !== undefined).map(([cell]) => cell);
  const lineIn = (file) => `${file} ${dice.pick(LINES)}`;
  const inherited = [...version.below?.own ?? []].filter(isLine);
  const anEdit = (token) =>
    dice.choose([
      [4, () => ({ cell: lineIn(dice.pick(LINE_FILES)), value: token })],
      [inherited.length > 0 && 2, () => ({ cell: dice.pick(inherited).cell, value: token })],
      [1.5, () => ({ cell: `new${token} path`, value: "there" })],
      [
        present.some((cell) => cell.startsWith("new")) && 1.5,
        () => ({ cell: dice.pick(present.filter((cell) => cell.startsWith("new"))) }),
      ],
      [2.5, () => ({ cell: `${LOG} ${token}`, value: `${UNRELEASED}/${dice.pick(["Added", "Fixed"])}` })],
      [1.5, () => ({ cell: `${DEPS} ${token}`, value: token })],
      [0.5, () => ({ cell: dice.pick(present.filter((cell) => fileOf(cell) === DEPS)), value: token })],
    ]);
  const edits = [..."xy".slice(0, dice.between(1, 2))].map((letter) => anEdit(`t${number}${letter}`));
  const contested = clashes && dice.pick(news.filter(isLine))?.cell;
  if (contested) {
    const beside = dice.pick(
      LINES.map((slot) => `${fileOf(contested)} ${slot}`).filter((one) => areNear(one, contested)),
    );
    edits[1] = { cell: dice.chance(0.6) ? contested : beside, value: `t${number}y` };
    edits[2] = { cell: lineIn(fileOf(contested)), value: `t${number}z` };
  }
  return edits.filter(({ cell }, at) => edits.findIndex((edit) => edit.cell === cell) === at);
}

function aCommit(dice, world, on, number, kind = "commit") {
  const version = world.lane(on)?.version ?? world.target;
  const from = kind === "amend" ? version.before ?? version : version;
  const clashes = dice.chance(on === "main" ? 0.7 : version.below ? 0.15 : 0.35);
  return { kind, on, edits: someEdits(dice, world, from, number, clashes) };
}

function inConflict(dice, world, number) {
  const { kind, staged, merged, wasRefused } = world.conflict;
  const resolve = (...hows) => () => ({ kind: "resolve", how: dice.pick(hows) });
  return dice.choose([
    [!staged && 20, resolve("well", "well", "well", "ours", "theirs", "theirs", "markers")],
    [!!wasRefused && staged !== "well" && 30, resolve("well")],
    [!!staged && kind !== "merge" && 12, () => ({ kind: kind === "land" ? "resume" : "conclude" })],
    [!!staged && !!merged && (staged === "well" ? 6 : 16), () => ({ kind: "commit-merge" })],
    [staged ? 2.5 : 0.5, () => ({ kind: kind === "land" ? "abort" : "abort-merge" })],
    [kind === "land" && 1, () => aCommit(dice, world, "main", number)],
  ]);
}

/** The weighted steps for one lane. */
function stepsOfLane(dice, world, { name, version, offeredAt }, number, hasStacks) {
  const on = (kind, more) => () => ({ kind, lane: name, ...more });
  const land = () => ({
    kind: "land",
    lane: name,
    strategy: dice.pick(["merge", "merge", "squash", "squash", "rebase"]),
    inLane: dice.chance(0.25),
  });
  const update = () => ({
    kind: "update",
    lane: name,
    flags: hasStacks && dice.chance(0.25) ? ["--rebase"] : [],
  });
  const parents = world.parentsOf(version);
  const isParent = world.living.some((lane) => world.parentsOf(lane.version)[0]?.lane.name === name);
  const isStale = parents.some((one) => world.isStale(one));
  const isOrphan = parents[0]?.lane.fate === "dropped";
  const isBehind = ![world.target, ...parents.slice(0, 1).map(({ lane }) => lane.version)].every((one) =>
    version.holds(one)
  );
  const hasWork = world.unlanded(version).size > 0;
  const hasMistake = version.mistakes.length > 0;
  const isResolved = [...version.own.difference(version.before?.own ?? version.own)].some((one) =>
    one.isResolution
  );
  if (world.stop) {
    return world.stop.lane.name === name ? [[isBehind ? 20 : 1, update], [isBehind ? 1 : 20, land]] : [];
  }
  return [
    [version.own.size === 0 ? 60 : hasWork ? 1.5 : 0.7, () => aCommit(dice, world, name, number)],
    [!hasWork ? 0.5 : offeredAt === version ? 1 : hasMistake ? 14 : isStale ? 2 : isBehind ? 4 : 2.5, land],
    [isStale ? 5 : isBehind ? 3 : 0.2, update],
    [isBehind && !isStale && (hasStacks ? 0.7 : 3), on("merge")],
    [isBehind && (hasStacks ? 0.5 : 2), on("soft-reset")],
    [isBehind && (isParent ? 3 : 0.3), on("rebase")],
    [isResolved ? 5 : 0.3, on("reset-merge")],
    [offeredAt === version && 20, on("restore")],
    [hasMistake && 4, on("mend")],
    [isParent ? 2 : 0.3, () => aCommit(dice, world, name, number, "amend")],
    [isParent ? 2.5 : 0.1, on("squash")],
    [isParent ? 0.8 : 0.1, on("drop")],
    [isOrphan && 6, on("update", { flags: [dice.pick(["--adopt", "--without-parent"])] })],
  ];
}

const aStart = (dice, lane, base) => ({ kind: dice.pick(["start", "branch"]), lane, base });

function aStep(dice, world, number, hasStacks) {
  if (world.conflict) return inConflict(dice, world, number);
  const { living, stop } = world;
  const free = LANE_NAMES.find((name) => !world.lanes.has(name));
  const isLevel = living.length > 0 && living.every(({ version }) => version.holds(world.target));
  const base = hasStacks && living.length > 0 && dice.chance(0.7) ? dice.pick(living).name : "main";
  return dice.choose([
    ...living.flatMap((lane) => stepsOfLane(dice, world, lane, number, hasStacks)),
    [!stop && !!free && 6 / (0.2 + living.length ** 2), () => aStart(dice, free, base)],
    [stop ? 0.5 : isLevel ? hasStacks ? 6 : 20 : 1.5, () => aCommit(dice, world, "main", number)],
    [!stop && (isLevel ? 2 : 0.7), () => ({ kind: "release" })],
    [!!stop && 2, () => ({ kind: "abort" })],
    [!stop && hasStacks && 4, () => ({ kind: "update-all", flags: dice.chance(0.3) ? ["--rebase"] : [] })],
    [!stop && !!world.undoable && 3, () => ({ kind: "undo" })],
  ]);
}

/** Yields the steps of a seed. `accepts(step)` says whether a step makes sense in the world as it is then. */
export function* generate(seed, world, accepts) {
  const dice = new Dice(seed);
  const hasStacks = seed % 2 === 0;
  let number = 1;
  for (const [lane, base] of hasStacks ? [["a", "main"], ["b", "a"], ["c", "b"]] : []) {
    yield { number: number++, ...aStart(dice, lane, base) };
    yield { number, ...aCommit(dice, world, lane, number++) };
  }
  for (const last = number + dice.between(10, 14) + (hasStacks ? -2 : 2); number <= last;) {
    const step = { number, ...aStep(dice, world, number, hasStacks) };
    if (!accepts(step)) continue;
    yield step;
    number++;
  }
  // What has gone wrong in a lane shows when the lane lands.
  const lane = world.living.at(-1)?.name;
  yield { number, kind: "land", lane, strategy: dice.pick(["merge", "squash"]) };
}
