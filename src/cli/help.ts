// Builds the help text from the commands' definitions.
import { unicodeWidth } from "../deps.ts";
import { table, wrapped } from "../system/text.ts";
import type { CommandLine } from "./arguments.ts";
import { type Command, type Flag, GLOBAL_FLAGS, type Groups, isTrailing } from "./command.ts";

const WIDTH = 96;

export const EXIT_CODES =
  "Exit codes: 0 done and verified, 1 refused, 2 wrong usage, 3 stopped and open, 4 lanes left out.";

/** What the overview leads with, in the order of a day's work. */
const ORDINARY_DAY = [
  ["holdfast start NAME", "begin a piece of work, in a branch and folder of its own"],
  ["holdfast status", "see the lanes, who is in whose way, and what to do next"],
  ["holdfast check", "try what you have committed, together with the target"],
  ["holdfast land", "put it on the target, and remove the lane"],
  ["holdfast undo", "take that back"],
];

export function usageOf({ name, operands }: Command): string {
  const usages = (trailing: boolean): string[] =>
    operands.filter((operand) => isTrailing(operand) === trailing).map(({ usage }) => usage);
  return ["holdfast", name, ...usages(false), "[flags]", ...usages(true)].join(" ");
}

export function flagLabel({ name, short, value, repeats }: Flag): string {
  return `${short ? `-${short}, ` : ""}--${name}${value ? ` ${value}` : ""}${repeats ? "..." : ""}`;
}

/** A flag's help, with the values that it accepts. */
export function flagHelp({ help, completes }: Flag): string {
  const needsList = typeof completes === "object" && !completes.every((value) => help.includes(value));
  return needsList ? `${help} One of: ${completes.join(", ")}.` : help;
}

function flagLines(flags: Flag[]): string[] {
  const width = WIDTH - Math.max(...flags.map((flag) => unicodeWidth(flagLabel(flag))));
  const rows = flags.flatMap((flag) =>
    paragraphLines(flagHelp(flag), width).map((line, at) => [at === 0 ? flagLabel(flag) : "", line])
  );
  return table(rows, "  ");
}

export function paragraphLines(paragraph: string, width = WIDTH): string[] {
  return wrapped(paragraph.split(" "), width);
}

/** The help of a command, of a group such as `mission`, or of holdfast as a whole. */
export function helpFor(
  groups: Groups,
  { command, group }: Pick<CommandLine, "command" | "group">,
): string[] {
  return command ? commandHelp(command) : group ? groupHelp(groups, group) : overview(groups);
}

function overview(groups: Groups): string[] {
  const rows = table(Object.values(groups).flat().map(({ name, summary }) => [name, summary]), "  ");
  const sections = Object.entries(groups)
    .flatMap(([title, commands]) => ["", `${title}:`, ...rows.splice(0, commands.length)]);
  return [
    "holdfast lands parallel git branches as one verified transaction.",
    "",
    "An ordinary day:",
    ...table(ORDINARY_DAY, "  "),
    "",
    "Usage: holdfast COMMAND [flags]",
    ...sections,
    "",
    "Flags for every command:",
    ...flagLines(GLOBAL_FLAGS),
    "",
    EXIT_CODES,
    "See holdfast COMMAND --help for more, holdfast demo for a tour, and holdfast --version.",
  ];
}

function groupHelp(groups: Groups, group: string): string[] {
  const members = Object.values(groups).flat().filter(({ name }) => name.startsWith(`${group} `));
  return [
    `Usage: holdfast ${group} COMMAND [flags]`,
    "",
    ...table(members.map(({ name, summary }) => [name, summary]), "  "),
    "",
    "Examples:",
    ...table(members.flatMap(({ examples }) => examples.slice(0, 1)), "  "),
  ];
}

function commandHelp(command: Command): string[] {
  return [
    command.summary,
    "",
    `Usage: ${usageOf(command)}`,
    ...(command.description ?? []).flatMap((paragraph) => ["", ...paragraphLines(paragraph)]),
    ...(command.flags.length > 0 ? ["", "Flags:", ...flagLines(command.flags)] : []),
    "",
    "Flags for every command:",
    ...flagLines(GLOBAL_FLAGS),
    "",
    "Examples:",
    ...table(command.examples, "  "),
  ];
}
