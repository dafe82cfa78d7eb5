// What `run` takes, and the command line that goes on with a run.
import { refuseBadLimits } from "../cost/limits.ts";
import { resolve } from "../deps.ts";
import { CONFIG_FILE } from "../repo/config.ts";
import type { CommonOptions } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import { holdfast, remedy, usageError } from "../system/errors.ts";
import type { TaskRow } from "../tasks/rows.ts";

/** Which tasks to run, and how. */
export interface RunOptions extends CommonOptions {
  /** Task files. Each is an agent's prompt, and names a lane. */
  files?: string[];
  /** Takes this mission's packages as the tasks. */
  mission?: string;
  /** A shell command that reads its prompt from stdin. Default: the config's `agent`. */
  agent?: string;
  /** For a mission: a shell command that judges a package. Default: the config's `reviewer`. */
  reviewer?: string;
  /** How many tasks are under way at once. Default: 4. */
  jobs?: number;
  /** The most turns that the agent gets for one task. Default: 3. */
  attempts?: number;
  /** Stops at a lane that passes the check, or at a package that is approved. */
  noLand?: boolean;
  /** Seconds after which a turn is ended. Default: no limit. */
  timeout?: number;
  /** What this run may spend, in the dollars that turns report. Default: no limit. */
  budget?: number;
  /** Default: as for `land`. */
  target?: string;
  /** Says where the tasks stand, and runs none. */
  dryRun?: boolean;
  /** Hears of all tasks whenever one changes its state, and every second. */
  onTasks?: (tasks: TaskRow[]) => void;
}

export type RunSettings = RunOptions & Required<Pick<RunOptions, "agent" | "jobs" | "attempts">>;

const HELP = holdfast(["run", "--help"]);

export function refuseBadOptions(options: RunOptions): void {
  const { files = [], mission, reviewer, jobs = 1, attempts = 1 } = options;
  if ((files.length > 0) === (mission !== undefined)) {
    throw usageError("run takes task files, or else --mission.", HELP);
  }
  if (reviewer !== undefined && mission === undefined) {
    throw usageError("--reviewer goes with --mission.", HELP);
  }
  refuseBadLimits("run", options, [["jobs", jobs, 1], ["attempts", attempts, 1]]);
}

export function settingsOf(options: RunOptions, { name, config }: Target): RunSettings {
  const { agent = config.agent ?? "", reviewer = config.reviewer, jobs = 4, attempts = 3 } = options;
  const needed = { agent, ...options.mission !== undefined && { reviewer } };
  for (const [key, command] of options.dryRun ? [] : Object.entries(needed)) {
    if (command?.trim()) continue;
    throw usageError(
      `There is no ${key} to run.`,
      remedy(
        `Give a shell command with --${key} CMD, or commit it as "${key}" in the ${CONFIG_FILE} of ${name}.`,
      ),
    );
  }
  return { ...options, agent, reviewer, jobs, attempts };
}

/** The arguments that go on with the run, from any folder of the repository. */
export function commandOf(options: RunOptions, cwd: string): string[] {
  const { files = [], mission, agent, reviewer, jobs, attempts, timeout, budget, target, noLand } = options;
  const values = { mission, agent, reviewer, jobs, attempts, timeout, budget, target };
  return [
    "run",
    ...files.map((file) => resolve(cwd, file)),
    ...Object.entries(values).flatMap(([flag, value]) =>
      value === undefined ? [] : [`--${flag}`, `${value}`]
    ),
    ...noLand ? ["--no-land"] : [],
  ];
}
