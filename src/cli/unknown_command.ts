// Answers a word that is no command with the command that was probably meant.
import { holdfast, type HoldfastError, type Remedy, usageError } from "../system/errors.ts";
import { closest } from "../system/text.ts";
import type { Command } from "./command.ts";

/** `NAME` stands for the first name that was typed, and `[NAME]` for all of them, if any. */
type Suggestion = [commandLine: string, effect: string];

const START: Suggestion = ["start NAME", "makes a new lane, and prints its folder"];
const LAND: Suggestion = ["land [NAME]", "merges a lane into the target"];
const UPDATE: Suggestion = ["update [NAME]", "merges the target into a lane"];
const CLEAN: Suggestion = ["clean [NAME]", "removes lanes that have landed"];
const PULL_REQUEST: Suggestion = ["land --pr", "opens a pull request for the current lane"];

/** What git, worktrunk and other tools call our commands. The first suggestion is the likeliest. */
const OTHER_NAMES: Record<string, Suggestion[]> = {
  "ls list ps branch branches lanes queue": [["status", "lists the lanes"]],
  "worktree": [["status", "lists the lanes"], ["start --help", "says how to make one"]],
  "rm remove delete": [["drop [NAME]", "removes a lane, landed or not; undo brings it back"], CLEAN],
  "prune cleanup": [CLEAN],
  "sync restack": [UPDATE, ["update --all", "does that for every lane"]],
  "rebase": [["update", "brings the target's commits into the current lane"]],
  "pull fetch": [["update --fetch", "fetches the target, and merges it into the current lane"]],
  "push": [["land --push", "merges the current lane into the target, and pushes the target"], PULL_REQUEST],
  "pr submit": [PULL_REQUEST],
  "merge": [LAND, UPDATE],
  "ship finish": [LAND],
  "switch checkout co cd": [["path NAME", "prints a lane's folder, to cd into"], START],
  "new create add": [START],
  "test": [["check [NAME]", "runs the check on what would land"]],
  "continue": [["resume", "goes on with a landing that stopped"]],
  "cancel": [["abort", "gives up a landing that is open"]],
  "revert rollback reset": [["undo", "takes the last landing back"]],
  "history": [["log", "lists the landings"]],
  "config setup": [["init", "writes a holdfast.jsonc"]],
  "lock": [["hold [NAME]", "keeps a lane from landing"]],
  "unlock release": [["hold [NAME] --release", "lets a held lane land"]],
  "version": [["--version", ""]],
};

export function helpRemedy(name?: string): Remedy {
  return holdfast([...name?.split(" ") ?? [], "--help"]);
}

/** `name` has two words for a subcommand. `names` are the operands after it, and `directory` the value of `-C`. */
export function unknownCommand(
  commands: Command[],
  name: string,
  { names, directory }: { names: string[]; directory?: string },
): HoldfastError {
  const problem = (meant?: string): string =>
    `There is no command "${name}".${meant ? ` Did you mean "${meant}"?` : ""}`;
  const suggestions = Object.entries(OTHER_NAMES).find(([words]) => words.split(" ").includes(name))?.[1];
  if (!suggestions) {
    const meant = similarCommand(commands, name);
    return usageError(problem(meant), helpRemedy(meant ?? name.split(" ").at(-2)));
  }
  const remedies = suggestions.map(([line, effect]) => {
    const words = line.split(" ");
    const args = words.flatMap((word) =>
      word === "[NAME]" ? names : word === "NAME" ? names[0] ?? word : word
    );
    return holdfast([...directory === undefined ? [] : ["-C", directory], ...args], effect || undefined);
  });
  return usageError(problem(suggestions[0]?.[0].replace(/ \[?NAME\]?/, "")), ...remedies);
}

/** The command that `name` ends, begins or misspells. */
function similarCommand(commands: Command[], name: string): string | undefined {
  const depth = name.split(" ").length;
  const names = [...new Set(commands.map((command) => command.name.split(" ").slice(0, depth).join(" ")))];
  const longer = names.filter((other) => other.startsWith(name));
  return commands.find((command) => command.name.endsWith(` ${name}`))?.name ??
    (longer.length === 1 ? longer[0] : closest(name, names));
}
