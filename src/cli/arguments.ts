// Parses a command line into a command and its options, and explains wrong usage.
import { parseArgs } from "../deps.ts";
import { contradiction, usageError } from "../system/errors.ts";
import { closest, listed } from "../system/text.ts";
import {
  type Command,
  type Flag,
  flagNamed,
  flagsOf,
  GLOBAL_FLAGS,
  isTrailing,
  operandAt,
} from "./command.ts";
import { helpRemedy, unknownCommand } from "./unknown_command.ts";

export interface CommandLine {
  command?: Command;
  /** The first word of a group, such as `mission`, where no subcommand follows it. */
  group?: string;
  /** Whether a switch was given. */
  isOn(flag: string): boolean;
  /** The value of `-C`. */
  directory?: string;
  /** The command's operands and its own flags, as the library's options. */
  options: Record<string, unknown>;
  /** The flags and operands, in the order in which they were typed. */
  words: Word[];
  /** The words after `--`, for a command that takes them apart from its operands. */
  trailing: string[];
}

/** A flag with any value, or an operand. */
export interface Word {
  flag?: Flag;
  value?: string;
}

type SortedWords = Pick<CommandLine, "command" | "group" | "words" | "trailing"> & {
  flagWords: string[];
  /** The word in the place of the command, if it is none. */
  unknown?: string;
};

/** A sentence that suggests the closest of `choices`, to add to an error. Empty if none is close. */
export function didYouMean(word: string, choices: Iterable<string>): string {
  const meant = closest(word, choices);
  return meant ? ` Did you mean "${meant}"?` : "";
}

export function parseCommandLine(argv: readonly string[], commands: Command[]): CommandLine {
  const { command, group, unknown, flagWords, words, trailing } = sortWords(argv, commands);
  if (unknown !== undefined) throw unknownCommand(commands, unknown, namesAndDirectory(words));
  const flags = flagsOf(command);
  const withValue = flags.filter(({ value }) => value).map(({ name }) => name);
  const values: Record<string, unknown> = parseArgs(flagWords, {
    string: withValue,
    collect: withValue,
    boolean: flags.filter(({ value }) => !value).map(({ name }) => name),
    alias: Object.fromEntries(flags.flatMap(({ name, short }) => short ? [[short, name]] : [])),
    unknown(word: string): never {
      throw unknownFlag(word, command, commands);
    },
  });
  const list = (flag: string): string[] => [values[flag]].flat().filter((value) => typeof value === "string");
  const isOn = (flag: string): boolean => values[flag] === true;
  const line = { command, group, isOn, directory: list("directory")[0], options: {}, words, trailing };
  if (!command || isOn("help")) return line;

  const operands = words.flatMap(({ flag, value = "" }) => flag ? [] : [value]);
  const options = operandOptions(command, operands, trailing);
  for (const flag of flags) checkValues(command, flag, list(flag.name));
  const setBy = new Map<string, string>();
  for (const flag of command.flags.filter(({ name }) => isOn(name) || list(name).length > 0)) {
    const option = flag.option;
    const other = setBy.get(option);
    if (other) throw contradiction(command.name, other, flag.name);
    setBy.set(option, flag.name);
    options[option] = valueOf(flag, list(flag.name));
  }
  return { ...line, options };
}

function valueOf({ value, sets, number, repeats }: Flag, values: string[]): unknown {
  return !value ? sets ?? true : repeats ? values : number ? Number(values[0]) : values[0];
}

/**
 * Sorts the words into the command's name, flags and operands. Operands do not go through parseArgs,
 * which would turn the branch `007` into 7, and take a branch `true` as the value of a switch.
 */
function sortWords(argv: readonly string[], commands: Command[]): SortedWords {
  const rest = [...argv];
  const sorted: SortedWords = { flagWords: [], words: [], trailing: [] };
  // Only global flags may come before the command. After any other, a word might be that flag's value.
  let mayNameCommand = true;
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    const { command, group, unknown, flagWords, words, trailing } = sorted;
    if (word === "--" && command?.operands.some(isTrailing)) trailing.push(...rest.splice(0));
    else if (word === "--") words.push(...rest.splice(0).map((value) => ({ value })));
    else if (word.startsWith("-") && word !== "-") {
      const { flag, value, spelling } = takeFlag(word, rest, command, commands);
      flagWords.push(spelling);
      words.push({ flag, value });
      mayNameCommand &&= GLOBAL_FLAGS.some((global) => global === flag);
    } else if (command || unknown !== undefined || !mayNameCommand) words.push({ value: word });
    else if (word === "help" && !group) flagWords.push("--help");
    else Object.assign(sorted, findCommand(commands, group, word));
  }
  return sorted;
}

/**
 * Spells one flag so that parseArgs cannot misread it. A value is attached, as in `--message=-x`.
 * A switch never gets one, because parseArgs reads `--no-check=true` as `--check`.
 */
function takeFlag(
  word: string,
  rest: string[],
  command: Command | undefined,
  commands: Command[],
): Word & { spelling: string } {
  const flags = flagsOf(command);
  const isLong = word.startsWith("--");
  const [, typed = "", attached] = (isLong ? /^([^=]*)(?:=(.*))?$/s : /^(-.)(.+)?$/s).exec(word) ?? [];
  const flag = flagNamed(command, typed);
  const wrong = (problem: string): Error => usageError(problem, helpRemedy(command?.name));
  // parseArgs would take `--y` for `-y`.
  if (isLong && typed.length <= 3) throw unknownFlag(typed, command, commands);
  if (!flag) return { spelling: isLong ? typed : word };
  if (!flag.value) {
    if (attached !== undefined && isLong) throw wrong(`${typed} takes no value.`);
    if (attached !== undefined) rest.unshift(`-${attached}`);
    return { flag, spelling: typed };
  }
  const value = attached ?? (flags.some(({ name }) => rest[0] === `--${name}`) ? undefined : rest.shift());
  if (!value) throw wrong(`${typed} needs a value: ${flag.value}.`);
  return { flag, value, spelling: `--${flag.name}=${value}` };
}

function findCommand(commands: Command[], group: string | undefined, word: string): Partial<SortedWords> {
  const name = group ? `${group} ${word}` : word;
  const command = commands.find((candidate) => candidate.name === name);
  if (command) return { command, group: undefined };
  return commands.some((candidate) => candidate.name.startsWith(`${name} `))
    ? { group: name }
    : { unknown: name };
}

/** The first operands in a row, which name lanes in `switch -c api --base main` too, and the value of `-C`. */
function namesAndDirectory(words: Word[]): { names: string[]; directory?: string } {
  const names: string[] = [];
  for (const { flag, value } of words) {
    if (!flag && value !== undefined) names.push(value);
    else if (!flag && names.length > 0) break;
  }
  return { names, directory: words.find(({ flag }) => flag?.name === "directory")?.value };
}

function unknownFlag(word: string, command: Command | undefined, commands: Command[]): Error {
  const wrong = (problem: string): Error => usageError(problem, helpRemedy(command?.name));
  const name = word.replace(/^--?/, "");
  const owners = commands.filter((other) => other.flags.some((flag) => word === `--${flag.name}`));
  if (!command && owners.length > 0) return wrong(`${word} goes after the command that it belongs to.`);
  const names = flagsOf(command).map((flag) => flag.name);
  const longer = names.filter((other) => name.length > 2 && other.startsWith(name));
  const meant = longer.length === 1 ? longer[0] : closest(name, names);
  if (meant) return wrong(`Unknown flag ${word}. Did you mean --${meant}?`);
  const home = owners.length > 0 ? ` It belongs to ${listed(owners.map(({ name }) => name))}.` : "";
  return wrong(`Unknown flag ${word}.${home}`);
}

function operandOptions(command: Command, words: string[], trailing: string[]): Record<string, unknown> {
  const { name, operands } = command;
  const needed = operands.map(({ usage }) => usage).filter((usage) => /^\w/.test(usage));
  if (words.length < needed.length) throw usageError(`${name} needs ${needed.join(" ")}.`, helpRemedy(name));
  const extra = words.filter((_, at) => !operandAt(command, at));
  if (extra.length > 0) throw usageError(`${name} does not take ${listed(extra)}.`, helpRemedy(name));
  return Object.fromEntries(operands.map((operand, at) => [
    operand.option,
    isTrailing(operand) ? trailing : operand.usage.includes("...") ? words.slice(at) : words[at],
  ]));
}

function checkValues(command: Command, flag: Flag, values: string[]): void {
  const { name, completes: choices } = flag;
  const wrong = (problem: string): Error => usageError(problem, helpRemedy(command.name));
  if (flag.required && values.length === 0) throw wrong(`${command.name} needs --${name} ${flag.value}.`);
  if (new Set(values).size > 1 && !flag.repeats) throw wrong(`--${name} was given more than once.`);
  for (const value of values) {
    if (flag.number && !/^(\d+\.?\d*|\.\d+)$/.test(value)) {
      throw wrong(`--${name} takes a number, 0 or more, not "${value}".`);
    }
    if (typeof choices === "object" && !choices.includes(value)) {
      throw wrong(`--${name} is one of ${choices.join(", ")}, not "${value}".${didYouMean(value, choices)}`);
    }
  }
}
