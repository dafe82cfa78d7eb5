// Builds the help text from the commands' definitions.
import { unicodeWidth } from "../deps.ts";
import { must } from "../system/errors.ts";
import { table, wrapped } from "../system/text.ts";
import type { CommandLine } from "./arguments.ts";
import { type Command, type Flag, GLOBAL_FLAGS, type Groups, isTrailing } from "./command.ts";

const WIDTH = 80;

export const EXIT_CODES =
  "Exit codes: 0 done and verified, 1 refused, 2 wrong usage, 3 stopped and open, 4 lanes left out.";

const INTRODUCTION = [
  "holdfast lands parallel git branches as one verified transaction.",
  "A lane is a branch with its worktree. Lanes land on the target, such as main.",
  "",
  "Usage: holdfast COMMAND [flags]",
];

/** The commands that the overview explains, in the order of a first day. It only names the others. */
const MAIN_COMMANDS = [
  "init",
  "start",
  "status",
  "check",
  "land",
  "update",
  "resume",
  "undo",
  "drop",
  "clean",
  "run",
  "mission",
  "derive",
];

/** The summaries of first words that are no command by themselves. */
const GROUP_SUMMARIES: Record<string, string> = {
  mission: "Plan, review and land a feature that is split into work packages.",
};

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

/** The lines of each label, with its text wrapped in a second column. */
function described(rows: [label: string, text: string][]): string[][] {
  const column = Math.max(...rows.map(([label]) => label.length)) + 4;
  return rows.map(([label, text]) =>
    paragraphLines(text, WIDTH - column).map((line, at) =>
      (at === 0 ? `  ${label}` : "").padEnd(column) + line
    )
  );
}

function flagSection(title: string, flags: Flag[]): string[] {
  const lines = described(flags.map((flag) => [flagLabel(flag), flagHelp(flag)])).flat();
  return lines.length > 0 ? ["", title, ...lines] : [];
}

export function paragraphLines(paragraph: string, width = WIDTH): string[] {
  return wrapped(paragraph.split(" "), width);
}

/** The help of a command, of a group such as `mission`, or of holdfast as a whole. */
export function helpFor(
  groups: Groups,
  { command, group, isOn }: Pick<CommandLine, "command" | "group" | "isOn">,
): string[] {
  if (command) return commandHelp(command);
  if (group) return groupHelp(groups, group);
  return isOn("verbose") ? listOfAll(groups) : overview(groups);
}

/** Fits a terminal of 24 lines. */
function overview(groups: Groups): string[] {
  const commands = Object.values(groups).flat();
  const summaryOf = (name: string): string =>
    GROUP_SUMMARIES[name] ?? must(commands.find((one) => one.name === name)).summary;
  const others = commands.map(({ name }) => name).filter((name) =>
    !MAIN_COMMANDS.includes(must(name.split(" ")[0]))
  );
  return [
    ...INTRODUCTION,
    "",
    ...table(MAIN_COMMANDS.map((name) => [name, summaryOf(name)]), "  "),
    "",
    ...paragraphLines(`Also: ${others.join(", ")}.`),
    "",
    "For more: holdfast COMMAND --help, holdfast --help --verbose, or holdfast demo.",
  ];
}

function listOfAll(groups: Groups): string[] {
  const rows = described(Object.values(groups).flat().map(({ name, summary }) => [name, summary]));
  const sections = Object.entries(groups)
    .flatMap(([title, commands]) => ["", `${title}:`, ...rows.splice(0, commands.length).flat()]);
  return [
    ...INTRODUCTION,
    ...sections,
    ...flagSection("Flags for every command:", GLOBAL_FLAGS),
    "",
    ...paragraphLines(EXIT_CODES),
  ];
}

/** Side by side where all fit, and else each effect as a comment above its command. */
function exampleLines(examples: Command["examples"]): string[] {
  const rows = table(examples, "  ");
  return rows.every((row) => unicodeWidth(row) <= WIDTH)
    ? rows
    : examples.flatMap(([line, effect]) => [`  # ${effect}`, `  ${line}`]);
}

function groupHelp(groups: Groups, group: string): string[] {
  const members = Object.values(groups).flat().filter(({ name }) => name.startsWith(`${group} `));
  return [
    `Usage: holdfast ${group} COMMAND [flags]`,
    "",
    ...described(members.map(({ name, summary }) => [name, summary])).flat(),
    "",
    "Examples:",
    ...exampleLines(members.flatMap(({ examples }) => examples.slice(0, 1))),
  ];
}

function commandHelp(command: Command): string[] {
  return [
    command.summary,
    "",
    `Usage: ${usageOf(command)}`,
    ...(command.description ?? []).flatMap((paragraph) => ["", ...paragraphLines(paragraph)]),
    ...flagSection("Flags:", command.flags),
    ...flagSection("Flags for every command:", GLOBAL_FLAGS),
    "",
    "Examples:",
    ...exampleLines(command.examples),
  ];
}
