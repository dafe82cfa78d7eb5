// The benchmarks of `status` with 20 worktrees, against `git status` in each in turn, and after many landings.
import fs from "node:fs";
import { join } from "node:path";
import { type Contender, printGoal, race, ratio } from "./bench_race.ts";
import type { Bench, BenchRepo } from "./bench_repos.ts";

const PAST_LANDINGS = 4000;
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

/**
 * Lands one lane, and copies all that the landing has left under `amount` - 1 other ids: its journal, outcome, pin and
 * trash. Real landings would take minutes.
 */
function afterLandings({ binary }: Bench, repo: BenchRepo, amount: number): Contender {
  repo.sh(
    "git switch --quiet --create past; echo past >past; git add past; git commit -qm Past; git switch -q main",
  );
  const { id } = JSON.parse(repo.run([binary, "land", "past", "--yes", "--json"]).stdout);
  const files = repo.sh(`find .git/holdfast -type f -path '*${id}*'`).split("\n")
    .map((path) => ({ path: join("repo", path), text: fs.readFileSync(join(repo.path, path), "utf8") }));
  const ids = Array.from({ length: amount - 1 }, (_, at) => `past${at}`);
  for (const other of ids) {
    for (const { path, text } of files) repo.write(path.replace(id, other), text.replaceAll(id, other));
  }
  const pin = repo.sh(`git rev-parse refs/holdfast/landed/${id}`);
  for (const other of ids) repo.write(`repo/.git/refs/holdfast/landed/${other}`, `${pin}\n`);
  const onRecord = JSON.parse(repo.run([binary, "log", "--json"]).stdout).landings.length;
  const check = (stdout: string): boolean => {
    const { lanes, trash, warnings } = JSON.parse(stdout);
    return lanes[0].state === "ready" && onRecord === amount && trash.jobs === amount && !warnings[0];
  };
  const command = [binary, "status", "--json"];
  return { name: `status, landings on record: ${amount}`, repo, command, check, noReset: true, result: null };
}

export function benchPast(bench: Bench): void {
  const one = afterLandings(bench, bench.repo("noPast"), 1);
  const many = afterLandings(bench, bench.repo("longPast"), PAST_LANDINGS);
  printGoal("4,000 landings to one", ratio(race(bench.runs, [one, many]), many, one), "most", 2);
}
