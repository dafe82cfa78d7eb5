// How a command is defined. Parsing, help, completions and the reference all follow from the definitions.
import type { HoldfastError, Remedy } from "../system/errors.ts";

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

/** A flag sets one option of the library. Two flags that set the same option contradict each other. */
export interface Flag {
  name: string;
  short?: string;
  /** The placeholder of its value, such as `DIR`. A flag without one is a switch. */
  value?: string;
  /** The option that it sets. Unless the definition names one, it is the flag's name in camel case. */
  option: string;
  /** What a switch sets its option to. Default: true. */
  sets?: false | string;
  /** Its value is a number, 0 or more. */
  number?: true;
  /** It may be given more than once, and its option is a list. */
  repeats?: true;
  required?: true;
  /** What a shell offers for its value. A list of words is also the only values that it accepts. */
  completes?: Completion;
  help: string;
}

export interface Operand {
  /** `NAME` is needed, `[NAME]` is optional, and `...` makes a list. `-- NAME...` takes the words after `--`. */
  usage: string;
  completes?: Completion;
}

/** Flags by name. A string is the help of a plain switch. */
export type Flags = Record<string, string | Omit<Flag, "name" | "option"> & { option?: string }>;
/** Operands in order, by the option that each sets. */
type Operands = Record<string, Operand>;

interface Description {
  /** One word, or two for a subcommand: `mission move`. */
  name: string;
  summary: string;
  /** Paragraphs for its help. */
  description?: string[];
  /** It shows its plan and asks, unless it gets --yes or --dry-run. */
  asks?: true | { onlyWith: string };
  examples: [command: string, effect: string][];
}

export interface Command extends Description {
  operands: (Operand & { option: string })[];
  flags: Flag[];
  run(options: object, call: Call): Promise<Outcome>;
}

/** The commands, under the titles that help shows. */
export type Groups = Record<string, Command[]>;

/** What a command knows of its caller, besides the library's options. */
export interface Call {
  json: boolean;
  quiet: boolean;
  verbose: boolean;
  /** A suggested command, as the caller can run it. */
  spell(remedy: string | Remedy): string;
  /** Takes the line of progress off the terminal, before another program writes there. */
  endStep(): void;
  /** Shows lines that the next call replaces, given how many fit. False where the output is no terminal. */
  showBoard(linesFor: (rows: number) => string[]): boolean;
  /** Every command, for `completions` and `demo`. They cannot import the list, because it imports them. */
  commands: Command[];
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
  summary?: (string | Remedy)[];
  /** For a command that has an answer to show and still fails. It sets the exit code. */
  error?: HoldfastError;
}

type Camel<Name> = Name extends `${infer First}-${infer Rest}` ? `${First}${Capitalize<Camel<Rest>>}` : Name;
type OptionName<Name, F> = string & (F extends { option: infer Option } ? Option : Camel<Name>);
type FlagValue<F> = F extends { sets: infer Value } ? Value
  : F extends { number: true } ? number
  : F extends { repeats: true } ? string[]
  : F extends { completes: readonly (infer Choice)[] } ? Choice
  : F extends { value: string } ? string
  : true;
type OperandValue<Usage> = Usage extends `${string}...${string}` ? string[]
  : Usage extends `[${string}]` ? string | undefined
  : string;
type IfRequired<F, Yes, No> = F extends { required: true } ? Yes : No;

/** The options that a command line with these flags and operands gives. */
type Given<F extends Flags, O extends Operands> =
  & {
    [Name in keyof F as OptionName<Name, F[Name]>]:
      | FlagValue<F[Name]>
      | IfRequired<F[Name], never, undefined>;
  }
  & { [Option in keyof O]: OperandValue<O[Option]["usage"]> };

/** The options that `run` would ignore or misread, or that it needs and may not get. */
type Misfits<Options, Taken> =
  | {
    [Key in keyof Options]: Key extends keyof Taken ? Options[Key] extends Taken[Key] ? never : Key : Key;
  }[keyof Options]
  | Exclude<
    { [Key in keyof Taken]-?: undefined extends Taken[Key] ? never : Key }[keyof Taken],
    keyof Options
  >;

/**
 * Defines a command. `run` names the types of its parameters, and the definition compiles only if every flag and operand
 * fits that type. Every definition is loaded at each start, so `run` loads its job on first use, as library.ts does.
 */
export function command<Taken, const F extends Flags, const O extends Operands = Record<never, Operand>>(
  definition: Description & {
    operands?: O;
    flags: F;
    run:
      & ((options: Taken, call: Call) => Promise<Outcome>)
      & Record<`misfit: ${string & Misfits<Given<F, O>, Taken>}`, never>;
  },
): Command {
  const { operands = {}, flags, run }: { operands?: Operands; flags: Flags; run: unknown } = definition;
  // A start reads the flags of one command, so those of the others are not listed.
  let list: Flag[] | undefined;
  return {
    ...definition,
    operands: Object.entries(operands).map(([option, operand]) => ({ option, ...operand })),
    get flags() {
      return list ??= flagList(flags);
    },
    run: run as Command["run"],
  };
}

function flagList(flags: Flags): Flag[] {
  return Object.entries(flags).map(([name, flag]) => ({
    name,
    option: name.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase()),
    ...typeof flag === "string" ? { help: flag } : flag,
  }));
}

export const isTrailing = ({ usage }: Operand): boolean => usage.startsWith("-- ");

/** The operand that the word at `index` belongs to. Words after `--` are not counted. */
export function operandAt({ operands }: Command, index: number): Operand | undefined {
  return operands.filter((operand) => !isTrailing(operand))
    .find(({ usage }, at) => at === index || usage.includes("..."));
}

export const GLOBAL_FLAGS: Flag[] = flagList({
  directory: { short: "C", value: "DIR", completes: "folder", help: "Run as if started in DIR." },
  json: "Print one JSON object on stdout, on failure too.",
  yes: { short: "y", help: "Do not ask before moving or deleting branches." },
  quiet: { short: "q", help: "Print no plan, summary or progress." },
  verbose: "Show the git calls.",
  help: { short: "h", help: "Show help." },
});

const VERSION_FLAG: Flag = { name: "version", option: "version", short: "V", help: "Show the version." };

/** The flags that may follow a command, or that may stand without one. */
export function flagsOf(command: Command | undefined): Flag[] {
  return [...command?.flags ?? [VERSION_FLAG], ...GLOBAL_FLAGS];
}

export function flagNamed(command: Command | undefined, word: string): Flag | undefined {
  return flagsOf(command).find(({ name, short }) => word === `--${name}` || (short && word === `-${short}`));
}
