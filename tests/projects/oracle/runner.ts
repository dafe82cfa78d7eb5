// The oracle of fresh clones. Seeded sequences of good and bad lanes go through small projects under real tools,
// each with the config that `init` wrote. After each landing and undo, a fresh clone of the target must pass, and
// no lane that passes in a fresh clone may have been refused. A lane from `start`, which may get a copy of an
// earlier setup, must pass the check just if a fresh clone does. Odd seeds have `checkJobs` 3.
//
//   *_project(s)   each kind's files, its own edits, and the recipe that tests a fresh clone
//   edits          the edits that every kind has
//   game           lands and undoes, and judges the outcome
import { createHash } from "node:crypto";
import { parseArgs } from "node:util";
import { findTool, Sandbox } from "../../support/sandbox.ts";
import { Fault, Game, KINDS } from "./game.ts";

const USAGE = `deno task oracle [--seed S] [--sequences N] [--steps K] [--keep] [KIND...]

Plays the N seeds from S on for each kind, with K steps each, against HOLDFAST_BINARY or a fresh
build. The defaults are 1, 6, 10 and every kind: ${Object.keys(KINDS).join(", ")}.
--keep leaves the folder of a sequence that found a fault.`;

function readOptions() {
  const text = (value) => ({ type: "string", default: value });
  const options = { seed: text("1"), sequences: text("6"), steps: text("10"), keep: { type: "boolean" } };
  try {
    const { values: { keep, ...numbers }, positionals } = parseArgs({
      args: Deno.args,
      options,
      allowPositionals: true,
    });
    for (const [name, value] of Object.entries(numbers)) {
      if (!/^[1-9]\d*$/.test(value)) throw new Error(`--${name} takes a whole number from 1.`);
      numbers[name] = Number(value);
    }
    const kinds = positionals.length > 0 ? positionals : Object.keys(KINDS);
    for (const kind of kinds) {
      if (!Object.hasOwn(KINDS, kind)) throw new Error(`There is no kind ${kind}.`);
      const missing = KINDS[kind](0).tools.filter((tool) => !findTool(tool));
      if (missing.length > 0) throw new Error(`The kind ${kind} needs ${missing.join(" and ")} on the PATH.`);
    }
    return { ...numbers, keep, kinds };
  } catch (error) {
    console.error(`${error.message}\n\n${USAGE}`);
    Deno.exit(2);
  }
}

function pickerFor(key) {
  let draws = 0;
  return (items) =>
    items[createHash("sha256").update(`${key} ${draws++}`).digest().readUInt32BE() % items.length];
}

/** Makes lanes that merge cleanly with the target and with each other. Some start behind the target. */
function randomLanes(game, pick, amount) {
  const lanes = [];
  while (lanes.length < amount) {
    const isBehind = game.repo.tip("main") !== game.first && pick([true, false, false, false]);
    const edit = pick(Object.keys(pick([game.edits, game.edits, game.project.edits])));
    const lane = game.lane(edit, { pick, base: isBehind ? "main~1" : "main" });
    if (lane && game.merged("main", [lane]) && game.merged("main", [...lanes, lane])) lanes.push(lane);
    else if (lane) game.story.pop();
  }
  return lanes;
}

function play(game, pick, steps, counts, settings) {
  const start = (base) => counts[game.start(base) ? "started with a copy" : "started"]++;
  const land = (...lanes) => {
    // A lane's setup may then be copied for the check, or the check's for a lane.
    if (pick([true, false, false])) start(lanes[0]);
    const landed = lanes.length > 3 ? game.landAtOnce(...lanes) : game.land(...lanes);
    counts.landed += landed.length;
    counts.refused += lanes.length - landed.length;
    if (pick([true, false, false])) start("main");
  };
  const undo = (landing) => {
    const isUndone = landing ? game.undo(landing) : null;
    if (isUndone !== null) counts[isUndone ? "undone" : "undos refused"]++;
    return isUndone !== null;
  };
  const one = () => land(...randomLanes(game, pick, 1));
  const several = () => land(...randomLanes(game, pick, 3));
  const crowd = () => land(...randomLanes(game, pick, 4));
  const undoAny = () => undo(pick(game.landings));
  // Chance alone seldom undoes a landing that a later one needs.
  const undoNeeded = () => {
    land(game.lane("add a unit"));
    land(game.lane("add a test of a unit", { pick: (units) => units.at(-1) }));
    return undo(game.landings.at(-2));
  };
  game.init(settings);
  for (let done = 0; done < steps;) {
    if (pick([one, one, one, one, one, several, several, crowd, undoAny, undoAny, undoNeeded])() !== false) {
      done++;
    }
  }
  counts["checks skipped"] += game.skipped;
}

const { seed: firstSeed, sequences, steps, keep, kinds } = readOptions();
const table = {};
let failed = 0;
for (const kind of kinds) {
  const counts = table[kind] = {
    landed: 0,
    refused: 0,
    undone: 0,
    "undos refused": 0,
    started: 0,
    "started with a copy": 0,
    "checks skipped": 0,
    faults: 0,
  };
  for (let seed = firstSeed; seed < firstSeed + sequences; seed++) {
    const sandbox = new Sandbox();
    const game = new Game(sandbox, kind, seed, seed % 5 === 0 ? "sub folder" : ".");
    try {
      play(game, pickerFor(`${kind} ${seed}`), steps, counts, { checkJobs: seed % 2 === 1 ? 3 : undefined });
    } catch (error) {
      console.log(
        `\n${kind}, seed ${seed}:\n${game.story.map((line) => `  ${line}\n`).join("")}${error.message}`,
      );
      if (!(error instanceof Fault)) throw error;
      failed++;
      counts.faults++;
      counts[error.kind] = (counts[error.kind] ?? 0) + 1;
      if (keep) {
        console.log(`Its files are in ${sandbox.path}`);
        continue;
      }
    }
    sandbox.dispose();
  }
}
console.table(table);
// A sequence ends at its first fault. The last line has the form of `deno test`'s, which .ci/run counts.
console.log(
  `${failed > 0 ? "FAILED" : "ok"} | ${kinds.length * sequences - failed} passed | ${failed} failed`,
);
Deno.exit(failed > 0 ? 1 : 0);
