// The benchmark's rows for `checkJobs` and `paths`. They count runs of the check, so the machine's load hardly matters.
import { join } from "node:path";
import { sh } from "./bench_queue.ts";
import { printGoal } from "./bench_race.ts";
import type { Bench, Row } from "./bench_repos.ts";

const PACKAGES = Array.from({ length: 10 }, (_, at) => `p${at}`);
const BOTH = [false, true];

/** A repository whose checks write down when each run starts and ends. */
class Project {
  private readonly folder = Deno.makeTempDirSync({ prefix: "holdfast-bench-" });
  readonly repo = join(this.folder, "repo");
  private readonly events = join(this.folder, "events");

  /** `configOf` gets the command that checks a folder. That fails on a file whose name starts with `bad`. */
  constructor(private readonly binary: string, seconds: number, configOf: (check: string) => object) {
    const script = join(this.folder, "check");
    const note = (word: string): string => `echo ${word} $$ $HOLDFAST_LANES >>'${this.events}'`;
    Deno.writeTextFileSync(script, `${note("start")}; sleep ${seconds}; ${note("end")}; ! ls "$1"/bad*\n`);
    sh(
      this.folder,
      "git init -q -b main repo; cd repo; for p; do mkdir $p; echo $p >$p/index; done",
      ...PACKAGES,
    );
    Deno.writeTextFileSync(join(this.repo, "holdfast.jsonc"), JSON.stringify(configOf(`sh '${script}'`)));
    sh(this.repo, 'git add .; git commit -qm First; "$1" check --quiet', binary);
    Deno.writeTextFileSync(this.events, "");
  }

  /** Makes a lane for each path, which adds that file and has its name. */
  lanes(paths: string[]): string[] {
    const script =
      "for p; do git switch -qc $p main; echo >$p; git add $p; git commit -qm $p; done; git switch -q main";
    sh(this.repo, script, ...paths);
    return paths;
  }

  /** `script` gets the binary and the `words`. */
  run(script: string, ...words: string[]): string {
    return sh(this.repo, `holdfast=$1; events=$2; shift 2; ${script}`, this.binary, this.events, ...words);
  }

  /** Starts every caller at once. Only those with a bad lane may fail. */
  landAtOnce(lanes: string[]): void {
    this.run('for lane; do "$holdfast" land $lane --yes >/dev/null 2>&1 & done; wait', ...lanes);
    const landed = new Set(this.run("git ls-files").split("\n"));
    const wrong = lanes.filter((lane) => landed.has(lane) === lane.includes("bad"));
    if (wrong.length > 0) throw new Error(`These did not end as they should: ${wrong.join(", ")}`);
  }

  /** The runs that started, and the most that ran one after another, up to the last that held `lane`. */
  count(lane?: string): { runs: number; lengths: number } {
    const all = Deno.readTextFileSync(this.events).trim().split("\n").map((line) => line.split(" "));
    const events = lane ? all.slice(0, all.findLastIndex((words) => words.includes(lane)) + 1) : all;
    const lengthAtEnd = new Map<string | undefined, number>();
    let lengths = 0;
    for (const [word, pid] of events) {
      if (word === "start") lengthAtEnd.set(pid, lengths + 1);
      else lengths = Math.max(lengths, lengthAtEnd.get(pid) ?? 0);
    }
    return { runs: events.filter(([word]) => word === "start").length, lengths };
  }

  use<T>(work: (project: Project) => T): T {
    try {
      return work(this);
    } finally {
      Deno.removeSync(this.folder, { recursive: true });
    }
  }
}

const twenty = (bad: number[], folderOf: (at: number) => string): string[] =>
  Array.from({ length: 20 }, (_, at) => `${folderOf(at)}/${bad.includes(at) ? "bad" : "good"}-${at}`);

function jobs({ binary }: Bench): void {
  for (const [bad, goal] of [[[11], 5], [[2, 5, 9, 12, 15, 18], 14]] as const) {
    const [one, four] = [1, 4].map((checkJobs) =>
      new Project(binary, 3, (check) => ({ check: `${check} p0`, checkJobs })).use((project) => {
        project.landAtOnce(project.lanes(twenty([...bad], () => "p0")));
        return project.count();
      })
    );
    console.log(
      `  ${bad.length} bad: ${four?.lengths} check lengths in ${four?.runs} runs; with one job, ${one?.lengths}`,
    );
    printGoal("check lengths", four?.lengths ?? NaN, "most", goal, "");
  }
}

function paths({ binary }: Bench): void {
  const crowds = [[["p3/good"], 1], [twenty([11], (at) => `p${at % 10}`), 20]] as const;
  for (const [lanes, goal] of crowds) {
    const [without, withPaths] = BOTH.map((hasPaths) => {
      const configOf = (check: string): object => ({
        check: Object.fromEntries(
          PACKAGES.map((
            name,
          ) => [name, { run: `${check} ${name}`, ...hasPaths && { paths: [`/${name}/`] } }]),
        ),
      });
      return new Project(binary, 1, configOf).use((project) => {
        project.landAtOnce(project.lanes([...lanes]));
        return project.count().runs;
      });
    });
    console.log(
      `  ${
        lanes.length === 1 ? "one lane" : "20 callers, one bad"
      }: ${withPaths} checks run; without paths, ${without}`,
    );
    printGoal("checks run", withPaths ?? NaN, "most", goal, "");
  }
}

function urgent({ binary }: Bench): void {
  const { lengths } = new Project(binary, 10, (check) => ({ check: `${check} p0` })).use((project) => {
    const [fix = "", ...others] = project.lanes(
      ["fix", ...Array.from("12345678")].map((name) => `p0/${name}`),
    );
    project.run(
      `fix=$1; shift; for lane; do "$holdfast" check $lane >/dev/null 2>&1 & pids="$pids $!"; done
      until [ -s "$events" ] && [ "$("$holdfast" status | grep -c 'holdfast check of')" = $# ]; do sleep 0.1; done
      "$holdfast" land $fix --yes --quiet; kill $pids 2>/dev/null || true; wait`,
      fix,
      ...others,
    );
    return project.count(fix);
  });
  printGoal("check lengths", lengths, "most", 2, "");
}

export const CHECK_ROWS: Record<string, Row> = {
  jobs: { title: "20 callers at once, some with bad lanes, and checkJobs 4 (one run)", run: jobs },
  paths: { title: "ten packages with a check each, which have passed on the target (one run)", run: paths },
  urgent: { title: "a landing while eight checks wait (one run)", run: urgent },
};
