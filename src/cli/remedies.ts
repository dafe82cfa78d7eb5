// Spells a remedy so that this caller can run it as printed.
import fs from "node:fs";
import { dirname } from "../deps.ts";
import { commandText, type Remedy } from "../system/errors.ts";
import { isTerminal, STDIN } from "../system/streams.ts";
import { quote } from "../system/text.ts";
import type { CommandLine, Word } from "./arguments.ts";
import { type Call, type Command, flagNamed, isTrailing } from "./command.ts";

interface Caller {
  commands: Command[];
  line: CommandLine;
  /** The folder for `-C` of this command, if the caller gave one. */
  directory(command: string): string | undefined;
}

/** A command line, without the command's name. */
type Arguments = Pick<CommandLine, "words" | "trailing">;

export const plainly: Call["spell"] = (text) => typeof text === "string" ? text : text.action;

export async function spellerFor(line: CommandLine, commands: Command[]): Promise<Call["spell"]> {
  const given = line.directory;
  const lasting = given !== undefined && line.command?.asks ? await repositoryOfLane(given) : undefined;
  // `clean` keeps the lane in which it runs.
  const directory = (command: string): string | undefined =>
    given && lasting && (command === "clean" || !fs.existsSync(given)) ? lasting : given;
  return (text) => spell({ commands, line, directory }, text);
}

/** The repository whose linked worktree holds `folder`. It stands in for `-C` once the command has removed that lane. */
async function repositoryOfLane(folder: string): Promise<string | undefined> {
  const { gitDirNamedBy } = await import("../git/worktree_links.ts");
  if (!fs.existsSync(folder)) return undefined;
  for (let at = fs.realpathSync(folder); at !== dirname(at); at = dirname(at)) {
    const gitDir = gitDirNamedBy(at);
    if (gitDir !== null) return /^(.*?)(?:\/\.git)?\/worktrees\/[^/]+$/s.exec(gitDir)?.[1];
  }
}

function spell(caller: Caller, remedy: string | Remedy): string {
  if (typeof remedy === "string") return remedy;
  const { action, commands, addedFlags, parts } = remedy;
  if (parts) return parts.map((part) => spell(caller, part)).join("");
  if (commands) return commands.map((args) => spellCommand(caller, args)).join(" && ");
  return addedFlags && spellAgain(caller, addedFlags) || action;
}

/** A holdfast command works on the caller's target, and fetches if the caller did. */
function spellCommand(caller: Caller, args: string[]): string {
  const command = caller.commands.find(({ name }) => name.split(" ").every((word, at) => word === args[at]));
  if (!command) return commandText(args);
  const { words, trailing } = read(command, args.slice(command.name.split(" ").length));
  if (has(words, "help")) return commandText(args);
  const carried = caller.line.words.filter(({ flag, value }) => {
    const taken = flag && !has(words, flag.name) && flagNamed(command, `--${flag.name}`);
    if (!taken || taken.name !== "target") return taken && taken.name === "fetch";
    // A mission has a target of its own, which only a caller that named the mission meant to override.
    if (has(words, "mission") && !has(caller.line.words, "mission")) return false;
    // `verify` and `clean` also take a remote's branch, such as origin/main. The other commands do not.
    return flag.completes === taken.completes || flag.completes !== "any-branch" || !value?.includes("/");
  });
  return write(caller, command, { words: [...words, ...carried], trailing });
}

/** The caller's own command line. An added flag replaces any that sets the same option. */
function spellAgain(caller: Caller, flags: string[]): string | undefined {
  const { command, words, trailing } = caller.line;
  const takesAll = (one: Command): boolean =>
    read(one, flags).words.every(({ flag, value }) => flag || !value?.startsWith("-"));
  if (!command || !takesAll(command)) {
    // `wait`, `log` and `resume` show the error of another command.
    const other = caller.commands.find(takesAll);
    return other && `Run that ${other.name} again with ${flags.map(quote).join(" ")}`;
  }
  const added = read(command, flags).words;
  const kept = words.filter(({ flag }) =>
    !flag || flag.repeats || !added.some((word) => word.flag?.option === flag.option)
  );
  return write(caller, command, { words: [...kept, ...added], trailing });
}

const has = (words: Word[], name: string): boolean => words.some(({ flag }) => flag?.name === name);

/** Reads a remedy's arguments. Only a flag's full name counts as the flag, so a lane `-main` is an operand. */
function read(command: Command, args: string[]): Arguments {
  const [rest, words]: [string[], Word[]] = [[...args], []];
  for (let word = rest.shift(); word !== undefined && word !== "--"; word = rest.shift()) {
    const flag = word.startsWith("--") ? flagNamed(command, word) : undefined;
    words.push(flag ? { flag, value: flag.value && rest.shift() } : { value: word });
  }
  if (command.operands.some(isTrailing)) return { words, trailing: rest };
  return { words: [...rest.map((value) => ({ value })), ...words], trailing: [] };
}

function write(caller: Caller, command: Command, { words, trailing }: Arguments): string {
  const { name, asks } = command;
  const directory = caller.directory(name);
  const mayAsk = (typeof asks === "object" ? has(words, asks.onlyWith) : asks) && !has(words, "dry-run");
  const yes = mayAsk && !has(words, "yes") && !isTerminal(STDIN) ? ["--yes"] : [];
  const operands = words.flatMap(({ flag, value = "" }) => flag ? [] : [value]);
  const needsDashes = operands.some((operand) => operand.startsWith("-"));
  const shown = words.filter(({ flag }) => flag ? flag.name !== "directory" : !needsDashes);
  const last = needsDashes ? operands : trailing;
  return commandText([
    ...directory === undefined ? [] : ["-C", directory],
    ...name.split(" "),
    ...shown.flatMap(textOf),
    ...yes,
    ...last.length > 0 ? ["--", ...last] : [],
  ]);
}

function textOf({ flag, value }: Word): string[] {
  if (!flag) return [value ?? ""];
  if (value === undefined) return [`--${flag.name}`];
  return value.startsWith("-") ? [`--${flag.name}=${value}`] : [`--${flag.name}`, value];
}
