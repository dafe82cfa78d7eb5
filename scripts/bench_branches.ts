// The benchmarks of `status` in a repository whose old branches were never deleted.
import { type Contender, peakMegabytes, printGoal, race, ratio } from "./bench_race.ts";
import { type Bench, type BenchRepo, commitCommand } from "./bench_repos.ts";

const MERGED = 1500;

const fileCommand = (path: string, lines: string[]): string =>
  `M 100644 inline ${path}\ndata <<END\n${lines.join("\n")}\nEND\n`;

const linesOf = (length: number): string[] => Array.from({ length }, (_, at) => `line ${at}`);

/** Imports the commits, and returns the `status` that must find `amount` branches named `old-*` in that state. */
function statusAfter(
  bench: Bench,
  repo: BenchRepo,
  commits: string[],
  amount: number,
  state: string,
): Contender {
  repo.write("branches.stream", commits.join(""));
  repo.sh(`git fast-import --quiet <../branches.stream; git reset --quiet --hard
    rm -rf ../pristine.git; cp -Rp .git ../pristine.git`);
  const check = (stdout: string): boolean => {
    const { lanes, warnings }: { lanes: { name: string; state: string }[]; warnings: string[] } = JSON.parse(
      stdout,
    );
    const found = lanes.filter((lane) => lane.name.startsWith("old-") && lane.state === state);
    return found.length === amount && warnings.length === 0;
  };
  const command = [bench.binary, "status", "--json"];
  return { name: `status, ${amount} branches`, repo, command, check, noReset: true, result: null };
}

/** Each branch changes one file, and the target then changes it again. Every second branch appends, and so conflicts. */
function withStaleBranches(bench: Bench, repo: BenchRepo, amount: number): Contender {
  const lines = linesOf(1000);
  const commits = [
    commitCommand("main", 0, ["from refs/heads/main^0\n", fileCommand("list", lines)], "mark :1\n"),
  ];
  for (let at = 1; at <= amount; at++) {
    const own = at % 2 === 0 ? [...lines, `appended ${at}`] : lines.with(4 * at, `branch ${at}`);
    commits.push(commitCommand(`old-${at}`, at, [`from :${at}\n`, fileCommand("list", own)]));
    lines[4 * at + 2] = `target ${at}`;
    commits.push(commitCommand("main", at, [fileCommand("list", lines)], `mark :${at + 1}\n`));
  }
  return statusAfter(bench, repo, commits, amount, "ready");
}

export function benchStale(bench: Bench): void {
  const few = withStaleBranches(bench, bench.repo("fewStale"), 20);
  const many = withStaleBranches(bench, bench.repo("manyStale"), 200);
  printGoal("200 branches to 20", ratio(race(bench.runs, [few, many]), many, few), "most", 15);
  printGoal("memory", peakMegabytes(many), "most", 400, " MB");
}

/** Each branch forks from the merge of the one before, adds a file, and changes its own line of a shared file. */
export function benchMerged(bench: Bench): void {
  const lines = linesOf(2 * MERGED + 1);
  const commits = [
    commitCommand("main", 0, ["from refs/heads/main^0\n", fileCommand("list", lines)], "mark :1\n"),
  ];
  for (let at = 1; at <= MERGED; at++) {
    lines[2 * at] = `branch ${at}`;
    const files = [fileCommand("list", lines), fileCommand(`added/${at}`, [`file ${at}`])];
    commits.push(
      commitCommand(`old-${at}`, at, [`from :${2 * at - 1}\n`, ...files], `mark :${2 * at}\n`),
      commitCommand("main", at, [`merge :${2 * at}\n`, ...files], `mark :${2 * at + 1}\n`),
    );
  }
  const status = statusAfter(bench, bench.repo("merged"), commits, MERGED, "landed");
  race(bench.runs, [status]);
  printGoal("memory", peakMegabytes(status), "most", 400, " MB");
}
