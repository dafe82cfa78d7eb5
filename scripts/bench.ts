// The benchmark: builds its own repositories, and times the compiled binary and its peers in turns.
import { cpus, loadavg, release, totalmem } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { benchIdle, benchMerged, benchOld, benchStale } from "./bench_branches.ts";
import { CHECK_ROWS } from "./bench_checks.ts";
import { benchDerive } from "./bench_derive.ts";
import { LANDING_ROWS } from "./bench_landing.ts";
import { benchMissions } from "./bench_missions.ts";
import { QUEUE_ROWS } from "./bench_queue.ts";
import { RELEASE_ROWS } from "./bench_release.ts";
import { type Bench, BenchRepo, type Row, SHAPES } from "./bench_repos.ts";
import { benchRun } from "./bench_run.ts";
import { binaryToMeasure, readArguments, typedPath, wrongUsage } from "./bench_setup.ts";
import { benchStack } from "./bench_stack.ts";
import { benchStart } from "./bench_start.ts";
import { benchPast, benchStatus } from "./bench_status.ts";
import { benchWaiting } from "./bench_waiting.ts";
import { hasReleases, NO_HISTORY } from "./last_release.ts";

const ROWS: Record<string, Row> = {
  ...LANDING_ROWS,
  ...QUEUE_ROWS,
  ...CHECK_ROWS,
  waiting: { title: "200 callers that only wait (one run)", run: benchWaiting },
  start: { title: "a second start in a project, against its setup", run: benchStart },
  run: { title: "an agent that does nearly nothing", run: benchRun },
  derive: { title: "a step that does nearly nothing", run: benchDerive },
  missions: { title: "the board of 400 missions", run: benchMissions },
  status: { title: "many lanes at a glance", run: benchStatus },
  stack: { title: "a stack of 100 lanes against one of 10", run: benchStack },
  stale: { title: "status with stale branches that all change one file", run: benchStale },
  merged: { title: "status with 1,500 merged branches", run: benchMerged },
  old: { title: "status with branches from far back in 30,000 commits", run: benchOld },
  past: { title: "status after 4,000 landings", run: benchPast },
  idle: { title: "clean --stale with 5,000 branches", run: benchIdle },
};

const USAGE =
  `Usage: deno task bench [ROW...] [--runs N] [--against-release] [--no-slow-peers] [--keep DIR] [--project DIR]

${Object.entries(ROWS).map(([name, { title }]) => `  ${name.padEnd(18)}${title}`).join("\n")}

  --runs N          Take the median of N runs. Default: 5.
  --against-release Compare with the last release instead. Its rows: ${Object.keys(RELEASE_ROWS).join(", ")}.
  --no-slow-peers   Leave out the git merge loop and the octopus merge.
  --keep DIR        Build the repositories in the new folder DIR, and leave them there.
  --project DIR     For queue-project and start: a repository with a committed holdfast.jsonc.

It uses the git and jj on the PATH. HOLDFAST_BINARY names a binary to time instead of compiling one.`;

function versionOf(program: string): string | null {
  try {
    return new TextDecoder().decode(new Deno.Command(program, { args: ["--version"] }).outputSync().stdout)
      .trim();
  } catch {
    return null;
  }
}

function printSetting({ binary, runs }: Bench): void {
  const jj = versionOf("jj") ??
    "jj is not on the PATH and is left out. To get it: micromamba install -c conda-forge jujutsu";
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
  console.log([
    versionOf(binary),
    versionOf("git"),
    jj,
    `${navigator.hardwareConcurrency} cores of ${cpus()[0]?.model}, ${memory}, ${Deno.build.os} ${release()}`,
    `Load at the start: ${loadavg()[0]?.toFixed(2)}. Medians of ${runs}, with the range in brackets.`,
    "After every landing, its tree and its checkout are compared with the one expected result.",
  ].join("\n"));
}

const { values, positionals } = readArguments(USAGE, () =>
  parseArgs({
    args: Deno.args,
    allowPositionals: true,
    options: {
      runs: { type: "string", default: "5" },
      "against-release": { type: "boolean" },
      "no-slow-peers": { type: "boolean" },
      keep: { type: "string" },
      project: { type: "string" },
    },
  }));
const rows = values["against-release"] ? RELEASE_ROWS : ROWS;
const unknown = positionals.find((name) => !Object.hasOwn(rows, name));
if (values["against-release"] && !hasReleases()) wrongUsage(NO_HISTORY, USAGE);
if (unknown) wrongUsage(`There is no row "${unknown}".`, USAGE);
if (!/^[1-9]\d*$/.test(values.runs)) wrongUsage("--runs takes a number above 0.", USAGE);

const binary = await binaryToMeasure();
const folder = values.keep ? typedPath(values.keep) : Deno.makeTempDirSync({ prefix: "holdfast-bench-" });
if (values.keep) {
  Deno.mkdirSync(folder, { recursive: true });
  if ([...Deno.readDirSync(folder)].length > 0) wrongUsage(`${folder} is not empty.`, USAGE);
}
const repos = new Map<string, BenchRepo>();
const bench: Bench = {
  binary,
  runs: Number(values.runs),
  hasJj: versionOf("jj") !== null,
  project: values.project && typedPath(values.project),
  withSlowPeers: !values["no-slow-peers"],
  repo(name) {
    const repo = repos.get(name) ?? new BenchRepo(join(folder, name), SHAPES[name]).build();
    repos.set(name, repo);
    return repo;
  },
};

try {
  printSetting(bench);
  for (const [name, { title, run }] of Object.entries(rows)) {
    if (positionals.length > 0 && !positionals.includes(name)) continue;
    console.log(`\n${name}: ${title}`);
    run(bench);
  }
} finally {
  if (!values.keep) Deno.removeSync(folder, { recursive: true });
}
for (const repo of values.keep ? repos.values() : []) {
  repo.reset();
  console.log(`Kept ${repo.path}. In it: . ../env.sh sets its environment, sh ../reset.sh resets it.`);
}
