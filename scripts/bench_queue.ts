// The benchmark's rows for the queue: many callers run `land` at once, with batches and with `"batch": 1`.
import { join } from "node:path";
import { printGoal } from "./bench_race.ts";
import type { Bench, Row } from "./bench_repos.ts";

const CHECK_SECONDS = 3;
const PERSON = { NAME: "Bench", EMAIL: "bench@example.com" };

interface Crowd {
  callers: number;
  /** The places of the callers whose lane fails the check. */
  bad?: number[];
  /** A repository to clone, whose own holdfast.jsonc has the check. Without it, the check sleeps. */
  project?: string;
}

interface Outcome {
  runs: number;
  seconds: number;
}

/** Git's settings are sealed. The rest of the environment stays, as a project's `setup` may need it. */
export function sh(cwd: string, script: string, ...args: string[]): string {
  const identity = ["AUTHOR", "COMMITTER"].flatMap((role) =>
    Object.entries(PERSON).map(([key, value]) => [`GIT_${role}_${key}`, value])
  );
  const env = { ...Object.fromEntries(identity), GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  const { success, stdout, stderr } = new Deno.Command("sh", {
    args: ["-ec", script, "sh", ...args],
    cwd,
    env,
  }).outputSync();
  if (!success) throw new Error(`${script}\n${new TextDecoder().decode(stderr)}`);
  return new TextDecoder().decode(stdout);
}

/** Makes the repository `repo` in `folder`, with a branch for each lane. */
function prepare(
  binary: string,
  folder: string,
  lanes: string[],
  project: string | undefined,
  batch?: number,
): void {
  const config = project === undefined
    ? `{ "check": "sleep ${CHECK_SECONDS}; ! ls bad-*" }`
    : sh(folder, 'git -C "$1" show HEAD:holdfast.jsonc', project);
  if (project === undefined) sh(folder, "git init -q -b main repo");
  else sh(folder, 'git clone -q "$1" repo', project);
  const repo = join(folder, "repo");
  Deno.writeTextFileSync(
    join(repo, "holdfast.jsonc"),
    batch ? config.replace(/^\{/m, `{ "batch": ${batch},`) : config,
  );
  sh(
    repo,
    `git add holdfast.jsonc; git commit -q --allow-empty -m Configure; target=$(git branch --show-current)
    for lane; do git switch -qc $lane $target; echo $lane >$lane.txt; git add $lane.txt; git commit -qm $lane; done
    git switch -q $target`,
    ...lanes,
  );
  // The first check installs the project's packages, which is no part of the queue's time.
  if (project !== undefined) sh(repo, '"$1" check --quiet', binary);
}

/** Starts every caller at once, and waits for the last. Only the callers with a bad lane may fail. */
function landAtOnce({ binary }: Bench, { callers, bad = [], project }: Crowd, batch?: number): Outcome {
  const lanes = Array.from({ length: callers }, (_, at) => `${bad.includes(at) ? "bad" : "good"}-${at}`);
  const folder = Deno.makeTempDirSync({ prefix: "holdfast-bench-" });
  try {
    prepare(binary, folder, lanes, project, batch);
    const repo = join(folder, "repo");
    const began = performance.now();
    const script = `binary=$1; shift
      for lane; do { "$binary" land $lane --yes >../$lane.log 2>&1 && echo $lane 0 || echo $lane $?; } & done; wait`;
    const exits = sh(repo, script, binary, ...lanes).trim().split("\n");
    const seconds = (performance.now() - began) / 1000;
    const files = sh(repo, "git ls-files 'good-*.txt' 'bad-*.txt'").split("\n");
    for (const [at, lane] of lanes.entries()) {
      const isGood = !bad.includes(at);
      if (exits.includes(`${lane} ${isGood ? 0 : 1}`) && files.includes(`${lane}.txt`) === isGood) continue;
      throw new Error(`${lane} did not end as it should:\n${sh(folder, `cat ${lane}.log`)}`);
    }
    return { runs: sh(folder, "cat *.log").match(/^Check of /gm)?.length ?? 0, seconds };
  } finally {
    Deno.removeSync(folder, { recursive: true });
  }
}

function compare(bench: Bench, name: string, crowd: Crowd): { batched: Outcome; plain: Outcome } {
  const [batched, plain] = [landAtOnce(bench, crowd), landAtOnce(bench, crowd, 1)];
  const figures = ({ runs, seconds }: Outcome): string => `${runs} runs in ${seconds.toFixed(1)} s`;
  const ratio = (plain.seconds / batched.seconds).toFixed(1);
  console.log(`  ${name.padEnd(20)}${figures(batched)}; with "batch": 1, ${figures(plain)}: ${ratio}×`);
  return { batched, plain };
}

function twenty(bench: Bench): void {
  printGoal("runs", compare(bench, "no bad lane", { callers: 20 }).batched.runs, "most", 3, "");
  printGoal("runs", compare(bench, "one bad lane", { callers: 20, bad: [11] }).batched.runs, "most", 10, "");
  const { batched, plain } = compare(bench, "six bad lanes", { callers: 20, bad: [2, 5, 9, 12, 15, 18] });
  printGoal("runs", batched.runs, "most", plain.runs, "");
}

function project(bench: Bench): void {
  if (bench.project === undefined) console.log("  Left out: name a repository with --project DIR.");
  else compare(bench, "no bad lane", { callers: 20, project: bench.project });
}

export const QUEUE_ROWS: Record<string, Row> = {
  queue: { title: `20 callers at once, and a check of ${CHECK_SECONDS} s (one run)`, run: twenty },
  "queue-100": {
    title: "the same with 100 callers",
    run: (bench) => void compare(bench, "no bad lane", { callers: 100 }),
  },
  "queue-project": { title: "20 callers, and the real check of a project", run: project },
};
