// The benchmark of a stack of 100 lanes against one of 10: `status`, `update --all` and `land`.
import { type Contender, printGoal, race, ratio } from "./bench_race.ts";
import type { Bench, BenchRepo } from "./bench_repos.ts";

interface Lane {
  parent?: string | null;
  mode?: string;
  state?: string;
}

/** The commands run in this order on one stack, in which each lane has a worktree and adds a file. */
function contenders({ binary }: Bench, repo: BenchRepo, height: number): Contender[] {
  const step = (
    name: string,
    args: string[],
    script: string,
    isDone: (lane: Lane) => boolean,
  ): Contender => ({
    name: `${name}, ${height} lanes`,
    repo,
    command: [binary, ...args, "--yes", "--json"],
    prepare: () => void repo.sh(script),
    noReset: true,
    result: null,
    check(stdout): boolean {
      const { lanes }: { lanes: Lane[] } = JSON.parse(stdout);
      // The bottom lane has no parent, and is not replayed.
      return lanes.length === height && lanes.filter(isDone).length >= height - 1;
    },
  });
  const commit = (file: string): string =>
    `echo ${file} >${file}; git add ${file}; git commit --quiet -m ${file}`;
  const build = `git clean --quiet --force; base=main; for at in $(seq ${height}); do
    git worktree add --quiet -b stack-$at ../lanes/$at $base; base=stack-$at
    (cd ../lanes/$at; ${commit("added-$at")})
  done
  ${commit("newer")}
  # git reads again every file that is not a whole second older than its index.
  sleep 1; for lane in ../lanes/*; do git -C $lane update-index --refresh --force-write-index; done`;
  const amend = "cd ../lanes/1; echo amended >added-1; git commit --quiet --all --amend --no-edit";
  const land = ["land", `stack-${height}`, "--strategy", "squash"];
  return [
    { ...step("status", ["status"], build, ({ parent }) => !!parent), noReset: false },
    step("update --all by merge", ["update", "--all"], ":", ({ mode }) => mode === "merge"),
    step("update --all by replay", ["update", "--all"], amend, ({ mode }) => mode === "rebase"),
    {
      ...step("land", land, `git rev-parse stack-${height} >../top`, () => true),
      check: () =>
        repo.sh(`git diff --stat $(cat ../top); git status --short; git rev-list --count main`) ===
          `${height + 2}`,
    },
  ];
}

export function benchStack(bench: Bench): void {
  const low = contenders(bench, bench.repo("lowStack"), 10);
  const high = contenders(bench, bench.repo("highStack"), 100);
  const medians = race(bench.runs, [...low, ...high]);
  for (const [at, contender] of high.entries()) {
    printGoal(contender.name.replace(" lanes", " to 10"), ratio(medians, contender, low[at]), "most", 12);
  }
}
