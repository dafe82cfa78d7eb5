import { type CommandSpec, SHELLS } from "./spec.ts";

export const SETUP_COMMANDS: CommandSpec[] = [{
  name: "completions",
  summary: "Print the script that completes commands, flags and branches in a shell.",
  description: [
    "The script asks holdfast at each Tab, with the words so far after --, so it never goes out of date. " +
    "Put the line for your shell in its start-up file; in zsh, after compinit.",
  ],
  operands: { usage: SHELLS.join("|"), least: 1, most: 1, completes: SHELLS },
  trailing: "[WORD...]",
  flags: [],
  examples: [
    ['eval "$(holdfast completions bash)"', "in ~/.bashrc"],
    ['eval "$(holdfast completions zsh)"', "in ~/.zshrc"],
    ["holdfast completions fish | source", "in ~/.config/fish/config.fish"],
  ],
  load: () => import("./completions.ts"),
}, {
  name: "demo",
  summary: "Watch real landings in a throw-away repository.",
  description: [
    "It starts four lanes in a temporary folder, and shows a dry run, the queue with a check, a conflict " +
    "with its resolution, and undo. It uses none of your repositories and none of your git settings.",
  ],
  flags: [{ name: "keep", help: "Leave the repository in place, to try commands in." }],
  examples: [["holdfast demo", "see what holdfast does"], ["holdfast demo --keep", "then go on by hand"]],
  load: () => import("./demo.ts"),
}];
