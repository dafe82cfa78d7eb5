// Validates a run's options, fills in defaults, and spells the command line that repeats the run.
import fs from "node:fs";
import process from "node:process";
import { refuseBadLimits } from "../cost/limits.ts";
import { resolve } from "../deps.ts";
import type { CommonOptions } from "../repo/context.ts";
import { holdfast, refusal, type Remedy, remedy, usageError } from "../system/errors.ts";
import { findProgram } from "../system/programs.ts";
import { TYPED_WORD, unquoted } from "../system/shell_words.ts";
import { quote } from "../system/text.ts";

/** What to derive, and how. */
export interface DeriveOptions extends CommonOptions {
  /** The branch that keeps the results. */
  branch: string;
  /** The step: a program and its arguments, started without a shell. A dry run needs none. */
  command: string[];
  /** The history to walk. Default: `HEAD`. */
  ref?: string;
  /** How many steps may run at once. Default: 4. */
  jobs?: number;
  /** How many commits `HOLDFAST_CONTEXT` holds. Default: 5. */
  window?: number;
  /** What this run may spend, in the dollars that steps report. Default: no limit. */
  budget?: number;
  /** Seconds after which an attempt at a step is ended. Default: no limit. */
  timeout?: number;
  /** How often a failed step is tried again. Default: 0. */
  retries?: number;
  /** Gives each step the commit's files in `HOLDFAST_SOURCE`. */
  checkout?: boolean;
  /** Reports which steps are done, and runs none. */
  dryRun?: boolean;
  /** Default: `<git-common-dir>/holdfast/derive/<branch>.json`. */
  stateFile?: string;
  /** Ends the running steps at once. `signal` lets them finish first. */
  abandon?: AbortSignal;
}

export type DeriveSettings = DeriveOptions & Required<Pick<DeriveOptions, "jobs" | "window" | "retries">>;

const HELP = holdfast(["derive", "--help"]);

export function settingsOf(options: DeriveOptions): DeriveSettings {
  const { branch, command, jobs = 4, window = 5, retries = 0 } = options;
  if (!branch) throw usageError("derive needs --branch, to keep the results on.", HELP);
  if (!command[0] && !options.dryRun) throw usageError("derive needs a command after --.", HELP);
  refuseBadLimits("derive", options, [["jobs", jobs, 1], ["window", window, 0], ["retries", retries, 0]]);
  return { ...options, jobs, window, retries };
}

/** `command` with its program as an absolute path, because a step runs in another folder than `cwd`. */
export function locateProgram([program, ...args]: string[], cwd: string): string[] {
  if (program === undefined) return [];
  const isPath = program.includes("/");
  const found = findProgram(program, cwd, process.env.PATH);
  if (found) return [found, ...args];
  if (isPath && fs.existsSync(resolve(cwd, program))) {
    throw refusal(
      "no-program",
      `${resolve(cwd, program)} is not an executable file.`,
      remedy("Make it executable with chmod +x, or name its interpreter and then its absolute path."),
    );
  }
  throw refusal(
    "no-program",
    `There is no program ${isPath ? resolve(cwd, program) : `"${program}" on the PATH`}.`,
    remedy(
      "Name a program on the PATH or a path such as ./step.sh, with each argument as a word of its own.",
    ),
    remedy("For shell syntax, end the command with: -- sh -c 'SCRIPT'"),
  );
}

/** What `commandLineOf` gave, which the state file keeps as one line, as a remedy. */
export function continuation(line: string, effect?: string): Remedy {
  return holdfast((line.match(TYPED_WORD) ?? []).slice(1).map(unquoted), effect);
}

/** The command line that continues a run, from any folder of the repository. */
export function commandLineOf(options: DeriveOptions, source: string, cwd: string): string {
  const { branch, jobs, window, budget, timeout, retries, stateFile, command: [program = "", ...args] } =
    options;
  const values = { branch, ref: source, jobs, window, budget, timeout, retries };
  return [
    "holdfast",
    "derive",
    ...Object.entries(values).flatMap(([flag, value]) =>
      value === undefined ? [] : [`--${flag}`, `${value}`]
    ),
    ...(options.checkout ? ["--checkout"] : []),
    ...(stateFile === undefined ? [] : ["--state-file", resolve(cwd, stateFile)]),
    "--",
    program.includes("/") ? resolve(cwd, program) : program,
    ...args,
  ].map(quote).join(" ");
}
