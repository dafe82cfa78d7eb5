// The model-based test. Seeded sequences mix holdfast's commands with a user's git, and an oracle judges each
// command: exit 0 was true, no work is beyond recovery, and honest work was not refused.
//
//   cells      the files, in which every edit is a unique token
//   steps      what the user and holdfast can do, as shell commands
//   generator  chooses the steps of a seed
//   snapshot   reads the repository after a step
//   ledger, world   what happened to each lane
//   oracle     judges a command
//   batch      the step in which several callers land at once, and its judge
//   sequence   plays steps in a sandbox
//   shrinker   cuts a failure down to a short script
//   merges/    a second family of sequences, which resolve conflicts and stack lanes
//   team/      a third, with two clones and a remote
import fs from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { BINARY } from "../support/sandbox.ts";
import { MergesTemplate } from "./merges/sequence.ts";
import { Template } from "./sequence.ts";
import { shrink } from "./shrinker.ts";
import { TeamTemplate } from "./team/sequence.ts";

/** Plays `sequences` seeds from `seed` on, and goes on after a failure. Returns the failures and the counts. */
export async function playSeeds(template, { seed, sequences, jobs = 1, onPlayed = () => {} }) {
  const counts = new Map();
  const failures = [];
  const seeds = Array.from({ length: sequences }, (_, at) => seed + at).values();
  const work = async () => {
    for (const next of seeds) {
      const record = { seed: next, ...await template.playSeed(next) };
      for (const outcome of record.outcomes) counts.set(outcome, (counts.get(outcome) ?? 0) + 1);
      if (record.fault) failures.push(record);
      onPlayed(record);
    }
  };
  await Promise.all(Array.from({ length: jobs }, work));
  return { counts, failures: failures.sort((a, b) => a.seed - b.seed) };
}

export function countsTable(counts) {
  return [...counts.keys()].sort().map((label) => `${String(counts.get(label)).padStart(7)}  ${label}`).join(
    "\n",
  );
}

const USAGE = `deno task model [--merges | --team] [--sequences N] [--seed S] [--jobs J] [--shrink K]

Plays the N seeds from S on, J at a time, against HOLDFAST_BINARY or a fresh build. The first K failures
of each kind are shrunk to shell scripts. The defaults are 200, 1, one a core, and 1.
--merges plays the sequences that resolve conflicts and stack lanes, and --team those of two clones and a remote.`;

function readOptions() {
  const defaults = { sequences: 200, seed: 1, jobs: availableParallelism(), shrink: 1 };
  const options = Object.fromEntries(Object.keys(defaults).map((name) => [name, { type: "string" }]));
  try {
    const families = { merges: { type: "boolean" }, team: { type: "boolean" } };
    const { merges, team, ...numbers } =
      parseArgs({ args: Deno.args, options: { ...options, ...families } }).values;
    if (merges && team) throw new Error("Give only one of --merges and --team.");
    for (const [name, text] of Object.entries(numbers)) {
      const least = name === "sequences" || name === "jobs" ? 1 : 0;
      if (!/^\d+$/.test(text) || Number(text) < least) {
        throw new Error(`--${name} takes a whole number from ${least}.`);
      }
      defaults[name] = Number(text);
    }
    return { ...defaults, Family: merges ? MergesTemplate : team ? TeamTemplate : Template };
  } catch (error) {
    console.error(`${error.message}\n\n${USAGE}`);
    Deno.exit(2);
  }
}

/** Prints each failure, and now and then the seed from which an interrupted run can go on. */
function progressFrom(first) {
  const played = new Set();
  let [next, failed] = [first, 0];
  return ({ seed, fault }) => {
    if (fault) console.log(`seed ${seed}: ${fault.message}`);
    if (fault) failed++;
    for (played.add(seed); played.delete(next); next++) {
      if ((next + 1 - first) % 50 === 0) {
        const clean = next + 1 - first + played.size - failed;
        console.log(
          `Played up to seed ${next}: ${clean} clean, ${failed} failed. To go on: --seed ${next + 1}`,
        );
      }
    }
  };
}

async function main() {
  const options = readOptions();
  using template = new options.Family(fs.realpathSync(BINARY));
  const { counts, failures } = await playSeeds(template, {
    ...options,
    onPlayed: progressFrom(options.seed),
  });
  console.log(`\n${countsTable(counts)}\n`);
  let folder;
  for (const [kind, records] of Map.groupBy(failures, ({ fault }) => fault.kind)) {
    console.log(`${records.length} times, ${kind}: seeds ${records.map(({ seed }) => seed).join(" ")}`);
    for (const record of records.slice(0, options.shrink)) {
      folder ??= Deno.makeTempDirSync({ prefix: "holdfast-model-" });
      const path = join(folder, `seed-${record.seed}.sh`);
      const shrunk = await shrink(template, record);
      fs.writeFileSync(path, template.scriptFor(shrunk), { mode: 0o755 });
      console.log(
        `  ${path}\n${[...shrunk.script, `# ${shrunk.fault.message}`].join("\n").replace(/^/gm, "    ")}`,
      );
    }
  }
  const last = options.seed + options.sequences - 1;
  console.log(
    `Seeds ${options.seed} to ${last}: ${
      options.sequences - failures.length
    } clean, ${failures.length} failed.`,
  );
  return failures.length === 0 ? 0 : 1;
}

if (import.meta.main) Deno.exit(await main());
