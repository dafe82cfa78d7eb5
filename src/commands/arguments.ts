// Parses a command line into a command, its flags and its operands, and explains wrong usage.
import { parseArgs } from "../deps.ts";
import { remedy, usageError } from "../system/errors.ts";
import { closest, listed } from "../system/text.ts";
import { type Call, type CommandSpec, type FlagSpec, GLOBAL_FLAGS } from "./spec.ts";

export interface CommandLine extends Omit<Call, "common"> {
  command?: CommandSpec;
  /** The first word of a group, such as `mission`, where no subcommand follows it. */
  group?: string;
}

type SortedWords = Pick<CommandLine, "command" | "group" | "operands" | "trailing"> & { flagWords: string[] };

export const VERSION_FLAG: FlagSpec = { name: "version", short: "V", help: "Show the version." };

/** What other tools call our commands, for "Did you mean". */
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

/** A sentence that suggests the closest of `choices`, to add to an error. Empty if none is close. */
export function didYouMean(word: string, choices: Iterable<string>): string {
  const meant = closest(word, choices);
  return meant ? ` Did you mean "${meant}"?` : "";
}

export function helpRemedy(name?: string): ReturnType<typeof remedy> {
  return remedy(name ? `holdfast ${name} --help` : "holdfast --help");
}

function flagsOf(command: CommandSpec | undefined): FlagSpec[] {
  return [...GLOBAL_FLAGS, ...command?.flags ?? [VERSION_FLAG]];
}

export function parseCommandLine(argv: readonly string[], commands: CommandSpec[]): CommandLine {
  const { command, group, flagWords, operands, trailing } = sortWords(argv, commands);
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

/**
 * Sorts the words into the command's name, flags and operands. Operands do not go through parseArgs,
 * which would turn the branch `007` into 7, and take a branch `true` as the value of a switch.
 */
function sortWords(argv: readonly string[], commands: CommandSpec[]): SortedWords {
  const words = [...argv];
  const sorted: SortedWords = { flagWords: [], operands: [], trailing: [] };
  // Only global flags may come before the command. After any other, a word might be that flag's value.
  let mayNameCommand = true;
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const { command, group, flagWords, operands, trailing } = sorted;
    if (word === "--") (command?.trailing ? trailing : operands).push(...words.splice(0));
    else if (word.startsWith("-") && word !== "-") {
      const { flag, spelling } = takeFlag(word, words, command, commands);
      flagWords.push(spelling);
      mayNameCommand &&= GLOBAL_FLAGS.some((global) => global === flag);
    } else if (command || !mayNameCommand) operands.push(word);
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
  command: CommandSpec | undefined,
  commands: CommandSpec[],
): { flag?: FlagSpec; spelling: string } {
  const flags = flagsOf(command);
  const isLong = word.startsWith("--");
  const [, typed = "", attached] = (isLong ? /^([^=]*)(?:=(.*))?$/s : /^(-.)(.+)?$/s).exec(word) ?? [];
  const flag = flags.find(({ name, short }) => typed === `--${name}` || (short && typed === `-${short}`));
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
  return { flag, spelling: `--${flag.name}=${value}` };
}

function findCommand(commands: CommandSpec[], group: string | undefined, word: string): Partial<CommandLine> {
  const name = group ? `${group} ${word}` : word;
  const command = commands.find((candidate) => candidate.name === name);
  if (command) return { command, group: undefined };
  if (commands.some((candidate) => candidate.name.startsWith(`${name} `))) return { group: name };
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

function unknownFlag(word: string, command: CommandSpec | undefined, commands: CommandSpec[]): Error {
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
