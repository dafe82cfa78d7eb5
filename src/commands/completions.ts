// `holdfast completions`: prints a shell's completion script, and answers that script's requests.
import { didYouMean } from "../cli/arguments.ts";
import { type Call, command } from "../cli/command.ts";
import { helpRemedy } from "../cli/unknown_command.ts";
import { usageError } from "../system/errors.ts";

const SHELLS = ["bash", "zsh", "fish"] as const;

export const COMPLETIONS = command({
  name: "completions",
  summary: "Print the script that completes commands, flags and branches in a shell.",
  description: [
    "The script asks holdfast at each Tab, with the words so far after --, so it never goes out of date. " +
    "Put the line for your shell in its start-up file; in zsh, after compinit.",
  ],
  operands: { name: { usage: "bash|zsh|fish", completes: SHELLS }, words: { usage: "-- [WORD...]" } },
  flags: {},
  examples: [
    ['eval "$(holdfast completions bash)"', "in ~/.bashrc"],
    ['eval "$(holdfast completions zsh)"', "in ~/.zshrc"],
    ["holdfast completions fish | source", "in ~/.config/fish/config.fish"],
  ],
  async run({ name, words }: { name: string; words: string[] }, { commands }: Call) {
    const shell = SHELLS.find((shell) => shell === name);
    if (!shell) {
      const problem = `completions takes one of ${SHELLS.join(", ")}, not "${name}".`;
      throw usageError(problem + didYouMean(name, SHELLS), helpRemedy("completions"));
    }
    if (words.length > 0) {
      return await (await import("../cli/completion_answers.ts")).answerShell(shell, commands, words);
    }
    const script = (await import("../cli/completion_scripts.ts")).scriptFor(shell);
    return { json: { shell, script }, lines: [script] };
  },
});
