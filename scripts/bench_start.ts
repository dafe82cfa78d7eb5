// The benchmark's row for `start` in a real project: a lane that gets a copy of a setup, against a whole setup.
import { join } from "node:path";
import { sh } from "./bench_queue.ts";
import { median, printGoal } from "./bench_race.ts";
import type { Bench } from "./bench_repos.ts";

interface Cost {
  seconds: number;
  cpu: number;
}

/** The script's time, and the CPU time of all that it ran. */
function costOf(folder: string, script: string, ...args: string[]): Cost {
  const began = performance.now();
  const ofChildren = sh(folder, `(${script}) >&2; times`, ...args).trim().split("\n").at(-1) ?? "";
  const seconds = (performance.now() - began) / 1000;
  const parts = Array.from(ofChildren.matchAll(/(\d+)m([\d.]+)s/g), ([, m, s]) => Number(m) * 60 + Number(s));
  return { seconds, cpu: parts.reduce((a, b) => a + b) };
}

export function benchStart({ binary, project, runs }: Bench): void {
  if (project === undefined) return console.log("  Left out: name a repository with --project DIR.");
  const folder = Deno.makeTempDirSync({ prefix: "holdfast-bench-" });
  try {
    sh(folder, 'git clone -q "$1" repo', project);
    const repo = join(folder, "repo");
    const quoted = /^(?!\s*\/\/).*"setup":\s*("(?:\\.|[^"\\])*")/m.exec(sh(repo, "cat holdfast.jsonc"))?.[1];
    if (quoted === undefined) return console.log("  Left out: the project has no setup.");
    const setup: string = JSON.parse(quoted);
    // This also fills the package manager's own cache.
    sh(repo, '"$1" start first', binary);
    const listing = "git ls-files --others | git hash-object --stdin-paths | git hash-object --stdin";
    const expected = sh(join(folder, "repo.worktrees/first"), listing);
    const rounds = Array.from({ length: runs }, (_, at) => {
      sh(repo, `git worktree add -q --detach ../whole${at}`);
      const whole = costOf(join(folder, `whole${at}`), setup);
      const copied = costOf(repo, `"$1" start next${at} --path ../next${at}`, binary);
      if (sh(join(folder, `next${at}`), listing) !== expected) {
        throw new Error("A lane got other files than the first.");
      }
      return { whole, copied };
    });
    for (const [key, name] of [["seconds", "time"], ["cpu", "CPU time"]] as const) {
      const [whole, copied] = (["whole", "copied"] as const).map((who) =>
        median(rounds.map((round) => round[who][key]))
      );
      console.log(`  ${name}: setup ${whole?.toFixed(2)} s, a second start ${copied?.toFixed(2)} s`);
      printGoal(`${name}, to a whole setup`, (copied ?? NaN) / (whole ?? NaN), "most", 0.1);
    }
  } finally {
    Deno.removeSync(folder, { recursive: true });
  }
}
