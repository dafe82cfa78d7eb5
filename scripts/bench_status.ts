// The benchmark of `status` with 20 worktrees, against `git status` in each in turn.
import { type Contender, printGoal, race, ratio } from "./bench_race.ts";
import type { Bench, BenchRepo } from "./bench_repos.ts";

const IN_TURN = 'for folder in . ../lanes/*; do git -C "$folder" status >/dev/null; done';

/** Edits a file in one lane, and returns the contender that reports on all lanes. */
export function statusContender({ binary }: Bench, repo: BenchRepo): Contender {
  repo.reset();
  repo.sh("echo edited >../lanes/lane-0000/folder0/file50.txt");
  const check = (stdout: string): boolean => {
    const { lanes, warnings } = JSON.parse(stdout);
    const ready = lanes.filter(({ state }: { state: string }) => state === "ready");
    return ready.length === repo.lanes.length && lanes[0].inFlight.length === 1 && warnings.length === 0;
  };
  const command = [binary, "status", "--json"];
  return { name: "holdfast status", repo, command, check, noReset: true, result: null };
}

export function benchStatus(bench: Bench): void {
  for (const repo of [bench.repo("worktrees"), bench.repo("smallWorktrees")]) {
    console.log(
      `  ${repo.lanes.length} worktrees of ${(repo.shape.folders * 100).toLocaleString("en")} files`,
    );
    const ours = statusContender(bench, repo);
    const command = ["sh", "-ec", IN_TURN];
    const gits = { name: "git status in each worktree in turn", repo, command, noReset: true, result: null };
    printGoal("to git status in turn", ratio(race(bench.runs, [ours, gits]), ours, gits), "most", 1);
  }
}
