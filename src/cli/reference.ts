// Builds docs/commands.md from the commands' definitions.
import { table } from "../system/text.ts";
import { type Command, type Flag, GLOBAL_FLAGS, type Groups } from "./command.ts";
import { EXIT_CODES, flagHelp, flagLabel, paragraphLines, usageOf } from "./help.ts";

/** Turns help text into Markdown: escapes special characters, and sets flags and variables as code. */
function prose(text: string): string {
  const code = /((?<![\w-])--[a-z][a-z-]*|\bHOLDFAST_[A-Z_]+)/;
  return text.split(code).map((part, at) =>
    at % 2 ? `\`${part}\`` : part.replace(/[\\`*<>[\]|]|(?<!\w)_|_(?!\w)/g, "\\$&")
  ).join("");
}

export function markdownTable(header: string[], rows: string[][]): string[] {
  return ["", ...[header, header.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |`)];
}

function flagTable(flags: Flag[]): string[] {
  const rows = flags.map((flag) => [`\`${flagLabel(flag).replaceAll("|", "\\|")}\``, prose(flagHelp(flag))]);
  return rows.length > 0 ? markdownTable(["Flag", "Meaning"], rows) : [];
}

function section(command: Command): string[] {
  const { name, summary, description = [], flags, examples } = command;
  return [
    ...["", `### ${name}`, "", prose(summary), "", "```text", usageOf(command), "```"],
    ...description.flatMap((paragraph) => ["", ...paragraphLines(prose(paragraph), 96)]),
    ...flagTable(flags),
    ...["", "```sh", ...table(examples.map(([line, effect]) => [line, `# ${effect}`])), "```"],
  ];
}

export function generatedPage(source: string, lines: string[]): string {
  return [
    "<!-- deno-fmt-ignore-file -->",
    `<!-- Made by \`deno task reference\` from ${source}. Edit those, not this. -->`,
    "",
    ...lines,
    "",
  ].join("\n");
}

export function reference(titled: Groups): string {
  const groups = Object.entries(titled);
  const link = ({ name }: Command): string => `[${name}](#${name.replaceAll(" ", "-")})`;
  return generatedPage("the definitions in src/commands/", [
    "# Commands",
    "",
    "Every command works from any folder or worktree of a repository. `holdfast COMMAND --help` shows the same",
    "text as this page.",
    ...markdownTable(["Group", "Commands"], groups.map(([title, all]) => [title, all.map(link).join(", ")])),
    "",
    "## Flags for every command",
    ...flagTable(GLOBAL_FLAGS),
    "",
    EXIT_CODES,
    ...groups.flatMap(([title, commands]) => ["", `## ${title}`, ...commands.flatMap(section)]),
  ]);
}
