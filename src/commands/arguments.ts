// From the words of a command line to a command and its flags.
import { parseArgs } from "../deps.ts";
import { remedy, usageError } from "../system/errors.ts";
import { closest, listed } from "../system/text.ts";
import { type Call, type CommandSpec, type FlagSpec, GLOBAL_FLAGS } from "./spec.ts";

export interface CommandLine extends Omit<Call, "common"> {
  command: CommandSpec | undefined;
  /** The first word of a group, such as `mission`, where no subcommand follows it. */
  group: string | undefined;
}

export const VERSION_FLAG: FlagSpec = { name: "version", short: "V", help: "Show the version." };

/** What other tools call our commands. */
const OTHER_NAMES = new Map([
  ["merge", "land"],
  ["continue", "resume"],
  ["cancel", "abort"],
  ["revert", "undo"],
  ["rollback", "undo"],
  ["list", "status"],
  ["prune", "clean"],
  ["version", "--version"],
]);

/** A sentence to add to an error, or nothing where no choice is close. */
export function didYouMean(word: string, choices: Iterable<string>): string {
  const meant = closest(word, choices);
  return meant ? ` Did you mean "${meant}"?` : "";
}

export function helpRemedy(name?: string): ReturnType<typeof remedy> {
  return remedy(name ? `holdfast ${name} --help` : "holdfast --help");
}

/** parseArgs would take `--no-check=true` for `--check`. */
const keyOf = (flag: string): string => `flag-${flag}`;

export function parseCommandLine(argv: readonly string[], commands: CommandSpec[]): CommandLine {
  const words = [...argv];
  const flagWords: string[] = [];
  const operands: string[] = [];
  let trailing: string[] = [];
  let command: CommandSpec | undefined;
  let group: string | undefined;

  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    if (word === "--") {
      if (command?.trailing) trailing = words.splice(0);
      else operands.push(...words.splice(0));
    } else if (word.startsWith("-") && word !== "-") {
      flagWords.push(spelledOut(word, words, command, commands));
    } else if (command) operands.push(word);
    else if (word === "help" && !group) flagWords.push(`--${keyOf("help")}=true`);
    else ({ command, group } = findCommand(commands, group, word));
  }

  const flags = [...GLOBAL_FLAGS, VERSION_FLAG, ...command?.flags ?? []];
  const names = (hasValue: boolean): string[] =>
    flags.filter((f) => !!f.value === hasValue).map((f) => keyOf(f.name));
  const values: Record<string, unknown>[] = flagWords.map((word) =>
    parseArgs([word], { string: names(true), boolean: names(false) })
  );
  const list = (flag: string): string[] =>
    values.map((value) => value[keyOf(flag)]).filter((v) => typeof v === "string");
  const isOn = (flag: string): boolean => values.some((value) => value[keyOf(flag)] === true);
  const text = (flag: string): string | undefined => list(flag)[0];
  const number = (flag: string): number | undefined => {
    const given = text(flag);
    if (given === undefined) return undefined;
    if (/^(\d+\.?\d*|\.\d+)$/.test(given)) return Number(given);
    throw usageError(`--${flag} takes a number, 0 or more, not "${given}".`, helpRemedy(command?.name));
  };

  if (command && !isOn("help")) {
    checkOperands(command, operands);
    for (const flag of flags) checkValues(command, flag, list(flag.name));
  }
  return { commands, command, group, operands, trailing, isOn, text, list, number };
}

function findCommand(
  commands: CommandSpec[],
  group: string | undefined,
  word: string,
): Pick<CommandLine, "command" | "group"> {
  const name = group ? `${group} ${word}` : word;
  const command = commands.find((candidate) => candidate.name === name);
  if (command) return { command, group: undefined };
  if (commands.some((candidate) => candidate.name.startsWith(`${name} `))) return { command, group: name };
  const meant = meantCommand(commands, name);
  throw usageError(
    `There is no command "${name}".${meant ? ` Did you mean "${meant}"?` : ""}`,
    meant?.startsWith("-") ? remedy(`holdfast ${meant}`) : helpRemedy(meant ?? group),
  );
}

function meantCommand(commands: CommandSpec[], name: string): string | undefined {
  const depth = name.split(" ").length;
  const names = [...new Set(commands.map((command) => command.name.split(" ").slice(0, depth).join(" ")))];
  const longer = names.filter((other) => other.startsWith(name));
  return OTHER_NAMES.get(name) ?? commands.find((command) => command.name.endsWith(` ${name}`))?.name ??
    (longer.length === 1 ? longer[0] : closest(name, names));
}

function unknownFlag(
  word: string,
  flags: FlagSpec[],
  command: CommandSpec | undefined,
  commands: CommandSpec[],
): string {
  const name = word.replace(/^--?/, "");
  const owners = commands.filter((other) => other.flags.some((flag) => word === `--${flag.name}`));
  if (!command && owners.length > 0) return `${word} goes after the command that it belongs to.`;
  const names = flags.map((flag) => flag.name);
  const longer = names.filter((other) => name.length > 2 && other.startsWith(name));
  const meant = longer.length === 1 ? longer[0] : closest(name, names);
  if (meant) return `Unknown flag ${word}. Did you mean --${meant}?`;
  const home = owners.length > 0 ? ` It belongs to ${listed(owners.map(({ name }) => name))}.` : "";
  return `Unknown flag ${word}.${home}`;
}

/** A flag as `--name=value`, so that no value, such as `-x` or `true`, can be taken for anything else. */
function spelledOut(
  word: string,
  rest: string[],
  command: CommandSpec | undefined,
  commands: CommandSpec[],
): string {
  const flags = command ? [...GLOBAL_FLAGS, ...command.flags] : [...GLOBAL_FLAGS, VERSION_FLAG];
  const isLong = word.startsWith("--");
  const [, name = "", attached] = (isLong ? /^--([^=]*)(?:=(.*))?$/s : /^-(.)(.+)?$/s).exec(word) ?? [];
  const flag = flags.find((candidate) => (isLong ? candidate.name : candidate.short) === name);
  const wrong = (problem: string): Error => usageError(problem, helpRemedy(command?.name));
  if (!flag) throw wrong(unknownFlag(isLong ? `--${name}` : word, flags, command, commands));
  if (!flag.value) {
    if (attached !== undefined && isLong) throw wrong(`--${name} takes no value.`);
    if (attached !== undefined) rest.unshift(`-${attached}`);
    return `--${keyOf(flag.name)}=true`;
  }
  const isFlag = (next?: string): boolean => flags.some((candidate) => next === `--${candidate.name}`);
  const value = attached ?? (isFlag(rest[0]) ? undefined : rest.shift());
  if (!value) throw wrong(`${isLong ? "--" : "-"}${name} needs a value: ${flag.value}.`);
  return `--${keyOf(flag.name)}=${value}`;
}

function checkOperands({ name, operands: spec }: CommandSpec, operands: string[]): void {
  if (operands.length < (spec?.least ?? 0)) {
    throw usageError(`${name} needs ${spec?.usage}.`, helpRemedy(name));
  }
  const extra = operands.slice(spec?.most ?? 0);
  if (extra.length > 0) throw usageError(`${name} does not take ${listed(extra)}.`, helpRemedy(name));
}

function checkValues(command: CommandSpec, flag: FlagSpec, values: string[]): void {
  if (new Set(values).size > 1 && !flag.repeats) {
    throw usageError(`--${flag.name} was given more than once.`, helpRemedy(command.name));
  }
  const choices = flag.completes;
  if (typeof choices !== "object") return;
  const wrong = values.find((value) => !choices.includes(value));
  if (wrong === undefined) return;
  throw usageError(
    `--${flag.name} is one of ${choices.join(", ")}, not "${wrong}".${didYouMean(wrong, choices)}`,
    helpRemedy(command.name),
  );
}
