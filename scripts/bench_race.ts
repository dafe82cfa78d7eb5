// Runs contenders in turns, checks what each has reached, and prints their medians against the goals.
import type { BenchRepo } from "./bench_repos.ts";

/** A command to time. */
export interface Contender {
  name: string;
  repo: BenchRepo;
  command: string[];
  /** Runs before the clock starts. */
  prepare?(): void;
  /** Runs in the repository as the contender before it left it. */
  noReset?: boolean;
  /** The commit that holds its result. Default: main. Null where it lands nothing. */
  result?: (() => string) | null;
  /** Runs after the clock stops, and says whether the command did its work. */
  check?(stdout: string): boolean;
  /** How often the command does its work, where once is too quick to time. */
  repeats?: number;
}

/** Medians in milliseconds. A contender that was left out has none. */
export type Medians = Map<Contender | undefined, number>;

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
}

function timeOnce(
  { name, repo, command, prepare, noReset, result, check, repeats = 1 }: Contender,
): number {
  if (!noReset) repo.reset();
  prepare?.();
  const began = performance.now();
  const { stdout } = repo.run(command);
  const elapsed = performance.now() - began;
  if (check && !check(stdout)) throw new Error(`${name} did not do its work:\n${stdout}`);
  if (result === null) return elapsed / repeats;
  const tree = repo.sh(`git rev-parse ${result?.() ?? "main"}^{tree}`);
  // Reads the files through a separate index, because the contender's own index could hide a wrong file.
  const files = repo.sh(
    `export GIT_INDEX_FILE="$PWD/../check.index"; cp -p ../pristine.git/index ../check.index
    git add --update; git write-tree`,
  );
  if (tree !== repo.finalTree) throw new Error(`${name} reached the tree ${tree}, not ${repo.finalTree}.`);
  if (files !== repo.finalTree) {
    throw new Error(`${name} left other files in the checkout than it committed.`);
  }
  return elapsed;
}

function printLine(label: string, figure: string): void {
  console.log(`  ${label.padEnd(50)}${figure}`);
}

/** Times the contenders in turns, `runs` times each. Prints each median, also as a multiple of the first. */
export function race(runs: number, candidates: (Contender | undefined)[]): Medians {
  const contenders = candidates.filter((contender) => contender !== undefined);
  // Every other round runs backwards, as a run can slow the next. A `noReset` contender may need the one before it.
  const mayReverse = !contenders.some(({ noReset }) => noReset);
  const rounds = Array.from(
    { length: runs },
    (_, round) =>
      mayReverse && round % 2 ? contenders.toReversed().map(timeOnce).reverse() : contenders.map(timeOnce),
  );
  const medians: Medians = new Map();
  for (const [at, contender] of contenders.entries()) {
    const times = rounds.map((round) => round[at] ?? NaN);
    const middle = median(times);
    medians.set(contender, middle);
    const ratio = middle / (medians.get(contenders[0]) ?? NaN);
    const range = `${Math.min(...times).toFixed(1)} to ${Math.max(...times).toFixed(1)}`;
    const figures = `${middle.toFixed(1).padStart(8)} ms ${ratio.toFixed(2).padStart(7)}×`;
    printLine(contender.name, `${figures}   (${range})`);
  }
  return medians;
}

/** Prints whether `value` meets a goal. It is NaN where a contender that it needs was left out. */
export function printGoal(
  what: string,
  value: number,
  bound: "least" | "most",
  goal: number,
  unit = "×",
): void {
  const isMet = bound === "least" ? value >= goal : value <= goal;
  const verdict = Number.isNaN(value)
    ? "not measured"
    : `${value.toFixed(2).padStart(8)}${unit}: ${isMet ? "met" : "MISSED"}`;
  printLine(`goal: ${what}, at ${bound} ${goal}${unit}`, verdict);
}

export function ratio(medians: Medians, one: Contender | undefined, other: Contender | undefined): number {
  return (medians.get(one) ?? NaN) / (medians.get(other) ?? NaN);
}

const TIME = "/usr/bin/time";

/** The peak resident size of the largest process in the command's tree, which is what `time` reports. */
export function peakMegabytes({ repo, command }: Contender): number {
  try {
    Deno.statSync(TIME);
  } catch {
    console.log(`  Memory is measured with ${TIME}, which is missing (Debian's package is "time").`);
    return NaN;
  }
  repo.reset();
  const isDarwin = Deno.build.os === "darwin";
  const { stderr } = repo.run([TIME, ...isDarwin ? ["-l"] : ["-f", "%M maximum resident"], ...command]);
  return Number(/(\d+)\s+maximum resident/.exec(stderr)?.[1]) * (isDarwin ? 1 : 1024) / 1e6;
}
