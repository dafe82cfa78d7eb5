// The benchmark's rows for `land`, `verify` and start-up.
import { type Contender, peakMegabytes, printGoal, race, ratio } from "./bench_race.ts";
import type { Bench, BenchRepo, Row } from "./bench_repos.ts";

const LIST_LANES = 'git branch --list "lane-*"';

export function landContender(
  { binary }: Bench,
  repo: BenchRepo,
  name = "holdfast land",
  ...flags: string[]
): Contender {
  return {
    name,
    repo,
    command: [binary, "land", "lane-*", "--yes", ...flags],
    check: () => repo.sh(LIST_LANES) === "",
  };
}

function loop({ withSlowPeers }: Bench, repo: BenchRepo): Contender | undefined {
  if (!withSlowPeers) return undefined;
  const removal = repo.shape.hasWorktrees ? 'git worktree remove "../lanes/$lane"' : ":";
  const script = `for lane; do git merge --quiet --no-ff --no-edit "$lane"; ${removal}; done`;
  const name = `git merge --no-ff loop${repo.shape.hasWorktrees ? ", git worktree remove" : ""}`;
  return { name, repo, command: ["sh", "-ec", script, "sh", ...repo.lanes] };
}

function octopus({ withSlowPeers }: Bench, repo: BenchRepo): Contender | undefined {
  const command = ["git", "merge", "--quiet", "--no-ff", "--no-edit", ...repo.lanes];
  return withSlowPeers ? { name: "git merge, octopus", repo, command } : undefined;
}

/** Only the merge and the checkout are timed: jj has read the files before, and moves no bookmark after. */
function jj({ hasJj }: Bench, repo: BenchRepo): Contender | undefined {
  if (!hasJj) return undefined;
  return {
    name: "jj new, one merge of all lanes",
    repo,
    command: ["jj", "new", "--quiet", "main", ...repo.lanes],
    prepare: () => repo.sh("jj git init --colocate; jj status; jj status; sync"),
    result: () => repo.sh("jj log --ignore-working-copy --no-graph --revisions @ --template commit_id"),
  };
}

/** The least that any landing must do: bring the checkout to the finished result. */
function floor(repo: BenchRepo): Contender {
  const command = ["git", "merge", "--quiet", "--ff-only", "finished"];
  return { name: "the floor: git merge --ff-only", repo, command, prepare: () => repo.importFinished() };
}

/** Returns how many times faster holdfast is than the loop, and than jj. */
function againstPeers(bench: Bench, repo: BenchRepo): { ofLoop: number; ofJj: number } {
  const [ours, looped, ofJj] = [landContender(bench, repo), loop(bench, repo), jj(bench, repo)];
  const medians = race(bench.runs, [ours, looped, octopus(bench, repo), ofJj, floor(repo)]);
  return { ofLoop: ratio(medians, looped, ours), ofJj: ratio(medians, ofJj, ours) };
}

function usual(bench: Bench): void {
  const { ofLoop, ofJj } = againstPeers(bench, bench.repo("usual"));
  printGoal("faster than the loop", ofLoop, "least", 25);
  printGoal("faster than jj", ofJj, "least", 1);
}

function single(bench: Bench, repo: BenchRepo): void {
  const ours = landContender(bench, repo);
  const script = 'git merge --quiet --no-ff --no-edit "$1"; git branch --quiet -d "$1"';
  const byHand: Contender = {
    name: "git merge --no-ff, git branch -d",
    repo,
    command: ["sh", "-ec", script, "sh", ...repo.lanes],
  };
  printGoal("holdfast to git", ratio(race(bench.runs, [ours, byHand]), ours, byHand), "most", 1.5);
}

function scattered(bench: Bench): void {
  printGoal("faster than the loop", againstPeers(bench, bench.repo("scattered")).ofLoop, "least", 10);
}

function shared(bench: Bench): void {
  printGoal("faster than the loop", againstPeers(bench, bench.repo("shared")).ofLoop, "least", 8);
}

function strategies(bench: Bench): void {
  const [merge, squash, rebase] = ["merge", "squash", "rebase"].map((strategy) =>
    landContender(bench, bench.repo("usual"), `holdfast land --strategy ${strategy}`, "--strategy", strategy)
  );
  const medians = race(bench.runs, [merge, squash, rebase]);
  printGoal("squash to merge", ratio(medians, squash, merge), "most", 1.5);
  printGoal("rebase to merge", ratio(medians, rebase, merge), "most", 1.5);
}

function verify(bench: Bench): void {
  const repo = bench.repo("usual");
  const landing = landContender(bench, repo);
  const command = [bench.binary, "verify", ...repo.lanes];
  const removed: Contender = { name: "holdfast verify, lanes removed", repo, command, noReset: true };
  const prepare = () => repo.run([...landing.command, "--keep"]);
  const kept: Contender = { name: "holdfast verify, lanes kept", repo, command, prepare };
  const medians = race(bench.runs, [landing, removed, kept]);
  printGoal("lanes removed, to landing", ratio(medians, removed, landing), "most", 1.5);
  printGoal("lanes kept, to landing", ratio(medians, kept, landing), "most", 1.5);
}

function teardown(bench: Bench): void {
  const repo = bench.repo("worktrees");
  const ours = { ...landContender(bench, repo), check: () => repo.sh(`${LIST_LANES}; ls ../lanes`) === "" };
  const gc: Contender = {
    name: "holdfast gc --all, which empties the trash",
    repo,
    command: [bench.binary, "gc", "--all", "--yes"],
    noReset: true,
    check: () => repo.sh("find .git/holdfast -name file0.txt") === "",
  };
  const looped = loop(bench, repo);
  const medians = race(bench.runs, [ours, gc, looped, floor(repo)]);
  printGoal("faster than the loop", ratio(medians, looped, ours), "least", 10);
}

function scale(bench: Bench): void {
  const hundred = landContender(bench, bench.repo("hundred"), "holdfast land, 100 lanes");
  const thousand = landContender(bench, bench.repo("thousand"), "holdfast land, 1,000 lanes");
  const medians = race(bench.runs, [hundred, thousand, floor(thousand.repo)]);
  printGoal("1,000 lanes to 100", ratio(medians, thousand, hundred), "most", 12);
  printGoal("peak memory", peakMegabytes(thousand), "most", 300, " MB");
}

function history(bench: Bench): void {
  const short = landContender(bench, bench.repo("usual"), "holdfast land, 1 commit");
  const moved = landContender(bench, bench.repo("moved"), "holdfast land, 501 commits, 500 since the fork");
  const long = landContender(bench, bench.repo("long"), "holdfast land, 100,000 commits, 500 since");
  const medians = race(bench.runs, [short, moved, long, floor(long.repo)]);
  printGoal("100,000 commits to 1", ratio(medians, long, short), "most", 1.5);
}

/** Each lane is landed by itself before the clock starts. */
function gc(bench: Bench): void {
  const repo = bench.repo("hundred");
  const [few, many] = [6, 60].map((amount): Contender => ({
    name: `holdfast gc --all, ${amount} landings`,
    repo,
    command: [bench.binary, "gc", "--all", "--yes"],
    prepare: () =>
      repo.lanes.slice(0, amount).forEach((lane) => repo.run([bench.binary, "land", lane, "--yes"])),
    result: null,
    check: () => repo.sh("git for-each-ref refs/holdfast") === "",
  }));
  printGoal("60 landings to 6", ratio(race(bench.runs, [few, many]), many, few), "most", 10);
  repo.reset();
  many?.prepare?.();
  const { stderr } = repo.run([bench.binary, "gc", "--all", "--yes", "--verbose"]);
  printGoal("git calls for 60 landings", stderr.match(/\bgit [a-z-]+/g)?.length ?? NaN, "most", 29, "");
}

function version(bench: Bench): void {
  const repeats = 100;
  const script = `n=0; while [ $n -lt ${repeats} ]; do "$0" --version; n=$((n + 1)); done`;
  const [git, ours] = Object.entries({ git: "git", holdfast: bench.binary }).map(([name, program]) => ({
    name: `${name} --version`,
    repo: bench.repo("tiny"),
    command: ["sh", "-ec", script, program],
    noReset: true,
    result: null,
    repeats,
  }));
  printGoal("holdfast to git", ratio(race(bench.runs, [git, ours]), ours, git), "most", 10);
}

export const LANDING_ROWS: Record<string, Row> = {
  land: {
    title: "50 lanes of 3 commits, each on 5 files in a folder; 20,000 files in 200 folders",
    run: usual,
  },
  single: { title: "one of those lanes", run: (bench) => single(bench, bench.repo("single")) },
  "one-line": {
    title: "the same, where each file has one line",
    run: (bench) => single(bench, bench.repo("oneLine")),
  },
  scattered: { title: "the same, the 750 files scattered over all folders", run: scattered },
  strategies: { title: "the lanes of the first row, under each strategy", run: strategies },
  shared: { title: "the lanes of the first row, a fifth of them sharing three files", run: shared },
  verify: { title: "the lanes of the first row, once landed", run: verify },
  teardown: { title: "20 lanes in worktrees, 5,000 files, with teardown", run: teardown },
  scale: { title: "100 and 1,000 lanes", run: scale },
  history: { title: "a long history", run: history },
  gc: { title: "6 and 60 finished landings of one lane each", run: gc },
  version: { title: "start-up", run: version },
};
