// The benchmark of `derive`, with a step that does nearly nothing: git processes a commit, and how the
// time grows with the history.
import { type Contender, printGoal, race, ratio } from "./bench_race.ts";
import type { Bench } from "./bench_repos.ts";

const STEP = ["sh", "-c", 'echo "$HOLDFAST_COMMIT" >last'];

/** A fast-import stream in which every tenth commit merges a side branch of two. */
function historyOf(length: number): string {
  return Array.from({ length }, (_, at) => {
    const mark = at + 1;
    const parents = mark === 1 ? [] : mark % 10 === 0 ? [mark - 3, mark - 1] : [mark - 1];
    return [
      `commit refs/heads/history-${length}`,
      `mark :${mark}`,
      `committer Bench <bench@example.com> ${1_700_000_000 + mark} +0000`,
      `data <<END\ncommit ${mark}\nEND`,
      ...parents.map((parent, position) => `${position === 0 ? "from" : "merge"} :${parent}`),
      `M 100644 inline folder${mark % 10}/file${mark % 100}\ndata <<END\n${mark}\nEND\n`,
    ].join("\n");
  }).join("");
}

/** Returns the contender that derives a history of `length` commits from its start. */
export function deriveContender(bench: Bench, length: number): Contender {
  const repo = bench.repo("derive");
  repo.write(`${length}.stream`, historyOf(length));
  return {
    name: `holdfast derive, ${length.toLocaleString("en")} commits`,
    repo,
    prepare: () => repo.sh(`git fast-import --quiet <../${length}.stream`),
    command: [
      bench.binary,
      "derive",
      `--ref=history-${length}`,
      "--branch=derived",
      "--yes",
      "--quiet",
      "--",
      ...STEP,
    ],
    check: () => repo.sh("git rev-list --count derived") === String(length),
    result: null,
  };
}

export function benchDerive(bench: Bench): void {
  const [small, large] = [deriveContender(bench, 1_000), deriveContender(bench, 10_000)];
  printGoal("10,000 commits to 1,000", ratio(race(1, [small, large]), large, small), "most", 12);
  // git itself logs each of its processes.
  const { repo, prepare, command } = small;
  repo.reset();
  prepare?.();
  repo.run(["env", `GIT_TRACE2=${repo.folder}/trace`, "GIT_TRACE2_BRIEF=1", ...command]);
  printGoal("git processes a commit", Number(repo.sh("grep -c '^start ' ../trace")) / 1_000, "most", 2, "");
}
