// How a command is described. Parsing, help, completions and the reference all read these descriptions.
import type { CommonOptions } from "../repo/context.ts";
import type { HoldfastError } from "../system/errors.ts";

/** What a shell can offer for a value or an operand. */
export type Completion =
  | "branch"
  | "any-branch"
  | "folder"
  | "file"
  | "landing"
  | "landing-or-lane"
  | "lane"
  | "landed-lane"
  | "mission"
  | "package"
  | readonly string[];

export interface FlagSpec {
  name: string;
  short?: string;
  /** The placeholder of its value, such as `DIR`. A flag without one is a switch. */
  value?: string;
  repeats?: boolean;
  /** What a shell offers for its value. A list of words is also the only values that it accepts. */
  completes?: Completion;
  help: string;
}

export interface CommandSpec {
  /** One word, or two for a subcommand: `mission move`. */
  name: string;
  summary: string;
  /** Paragraphs for its help. */
  description?: string[];
  operands?: { usage: string; least: number; most: number; completes?: Completion };
  /** The usage of the words after `--`, for a command that takes them apart from its operands. */
  trailing?: string;
  flags: FlagSpec[];
  examples: [command: string, effect: string][];
  load(): Promise<{ run: Run }>;
}

export type Run = (call: Call) => Promise<Outcome>;

/** A parsed command line. */
export interface Call {
  /** Every command, for `completions` and `demo`. They cannot import the catalog, because it imports them. */
  commands: CommandSpec[];
  operands: string[];
  trailing: string[];
  isOn(flag: string): boolean;
  text(flag: string): string | undefined;
  list(flag: string): string[];
  /** A number, 0 or more. Anything else is wrong usage. */
  number(flag: string): number | undefined;
  /** The folder, the signal, the progress and the prompt, as the library takes them. */
  common: CommonOptions;
}

/** What a command has to show. Control characters are spelled out when it is printed. */
export interface Outcome {
  /** Default: 0. */
  exitCode?: number;
  /** For `--json`. `schema` and `ok` are added. */
  json: object;
  /** The answer, for stdout. */
  lines?: string[];
  /** A summary, for stderr. */
  summary?: string[];
  /** For a command that has an answer to show and still fails. It sets the exit code. */
  error?: HoldfastError;
}

export const GLOBAL_FLAGS: FlagSpec[] = [
  { name: "directory", short: "C", value: "DIR", completes: "folder", help: "Run as if started in DIR." },
  { name: "json", help: "Print one JSON object on stdout, on failure too." },
  { name: "yes", short: "y", help: "Do not ask before moving or deleting branches." },
  { name: "quiet", short: "q", help: "Print no plan, summary or progress." },
  { name: "verbose", help: "Show the git calls." },
  { name: "help", short: "h", help: "Show help." },
];

export const TARGET_FLAG: FlagSpec = {
  name: "target",
  value: "BRANCH",
  completes: "branch",
  help: "The branch that lanes land on.",
};

export const FORGET_RESOLUTIONS_FLAG: FlagSpec = {
  name: "forget-resolutions",
  help: "Ask anew for each conflict that has a remembered resolution.",
};

export const FETCH_FLAG: FlagSpec = { name: "fetch", help: "Fetch the remote's target first." };

export const WAIT_FLAG: FlagSpec = {
  name: "wait",
  value: "SECONDS",
  help: "Give up when the queue has not moved for this long (default 600).",
};

export const SHELLS = ["bash", "zsh", "fish"] as const;
