// The benchmark of `run`, with an agent and a check that do nearly nothing: its own time for each task.
import { type Contender, printGoal, race } from "./bench_race.ts";
import type { Bench } from "./bench_repos.ts";

const TASKS = 20;

function runContender(bench: Bench, jobs: number): Contender {
  const repo = bench.repo("run");
  const names = Array.from({ length: TASKS }, (_, at) => `task-${at}`);
  for (const name of names) repo.write(`${name}.md`, `Add ${name}\n`);
  return {
    name: `holdfast run, ${TASKS} tasks, --jobs ${jobs}`,
    repo,
    prepare: () =>
      repo.sh(`rm -f task-*; echo '{"check": "true"}' >holdfast.jsonc; git add -A; git commit -qm config`),
    command: [
      bench.binary,
      "run",
      ...names.map((name) => `../${name}.md`),
      ...["--agent", 'cat >"$HOLDFAST_LANE"', "--jobs", String(jobs), "--yes", "--quiet"],
    ],
    check: () => repo.sh("git ls-tree --name-only main | grep -c '^task-'") === String(TASKS),
    result: null,
  };
}

export function benchRun(bench: Bench): void {
  const contenders = [runContender(bench, 1), runContender(bench, 10)];
  const timings = race(3, contenders);
  for (const one of contenders) {
    printGoal(`seconds a task: ${one.name}`, (timings.get(one) ?? NaN) / 1000 / TASKS, "most", 1, " s");
  }
}
