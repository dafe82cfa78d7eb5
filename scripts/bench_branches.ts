// The benchmarks of `status` and `clean --stale` in a repository whose old branches were never deleted.
import { type Contender, peakMegabytes, printGoal, race, ratio } from "./bench_race.ts";
import { type Bench, type BenchRepo, commitCommand } from "./bench_repos.ts";

const MERGED = 1500;
const IDLE = 5000;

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
  const command = [bench.binary, "status", "--all", "--json"];
  return { name: `status --all, ${amount} branches`, repo, command, check, noReset: true, result: null };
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

/** `status` must name so many old branches, and still show the repository's one lane. */
function statusOfOld(
  { binary }: Bench,
  repo: BenchRepo,
  name: string,
  merged: number,
  open: number,
): Contender {
  const check = (stdout: string): boolean => {
    const { lanes, oldBranches, warnings } = JSON.parse(stdout);
    const amount = oldBranches.filter(({ isMerged }: { isMerged: boolean }) => isMerged).length;
    return amount === merged && oldBranches.length === merged + open && lanes.length === 1 && !warnings[0];
  };
  return { name, repo, command: [binary, "status", "--json"], check, noReset: true, result: null };
}

/** The repository has no commit-graph, as after a clone. */
export function benchOld(bench: Bench): void {
  const repo = bench.repo("old");
  repo.reset();
  const forks = repo.sh("git rev-list main").split("\n").filter((_, at) => at > 0 && at % 600 === 0);
  const far = commitCommand("far", -repo.shape.older, [
    `from ${forks.at(-1)}\n`,
    fileCommand("far", ["far"]),
  ]);
  repo.write("far.stream", far);
  repo.sh("git fast-import --quiet <../far.stream");
  const withFar = statusOfOld(bench, repo, "status, one branch far behind", 0, 1);
  const gits = {
    name: "git branch --merged",
    repo,
    command: ["git", "branch", "--merged"],
    noReset: true,
    result: null,
  };
  printGoal("one far behind to git", ratio(race(bench.runs, [gits, withFar]), withFar, gits), "most", 3);

  repo.write("merged.refs", forks.map((oid, at) => `create refs/heads/old-${at} ${oid}\n`).join(""));
  repo.sh("git branch --quiet -D far; git update-ref --stdin <../merged.refs");
  const withMerged = statusOfOld(bench, repo, "status, 50 branches merged long ago", 50, 0);
  printGoal("50 merged to git", ratio(race(bench.runs, [gits, withMerged]), withMerged, gits), "most", 3);
}

/** Each branch has a commit of its own, and a reflog. */
export function benchIdle({ binary, repo: repoOf }: Bench): void {
  const repo = repoOf("idle");
  const commits = Array.from(
    { length: IDLE },
    (_, at) =>
      commitCommand(`old-${at}`, at, ["from refs/heads/main^0\n", fileCommand(`added/${at}`, ["new"])]),
  );
  repo.write("branches.stream", commits.join(""));
  repo.sh("GIT_COMMITTER_DATE='2020-01-01T00:00:00Z' git fast-import --quiet <../branches.stream");
  const command = [binary, "clean", "--stale", "30", "--json", "--verbose"];
  const check = (stdout: string): boolean => JSON.parse(stdout).lanes.length === IDLE + repo.lanes.length;
  race(1, [{ name: "clean --stale", repo, command, check, noReset: true, result: null }]);
  printGoal("git calls", repo.run(command).stderr.match(/^\+ git /gm)?.length ?? NaN, "most", 50, "");
}
