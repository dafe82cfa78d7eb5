// The flags and help of the commands that set holdfast up.
import { type CommandSpec, SHELLS, TARGET_FLAG, WAIT_FLAG } from "./spec.ts";

export const SETUP_COMMANDS: CommandSpec[] = [{
  name: "init",
  summary: "Write a holdfast.jsonc that fits the project, and try its check.",
  description: [
    "It knows npm, pnpm, yarn, bun, Deno, uv, Poetry, pytest, cargo, go, CMake and make, also in subfolders. " +
    "It shows the file and asks, writes it into the target's checkout, and runs its setup and check on the " +
    "target's tip. It exits 1 if they fail. It commits nothing.",
    "It never overwrites a config. One that is not on the target yet is kept and tried, so you can edit " +
    "the file and run init again.",
  ],
  flags: [
    { name: "check", value: "CMD", help: "Use this shell command as the check." },
    { name: "dry-run", help: "Only print what it would write today, also where a config exists." },
    TARGET_FLAG,
    WAIT_FLAG,
  ],
  examples: [
    ["holdfast init", "find the project's tests, and try them"],
    ["holdfast init --check ./run-tests", "for a project of another kind"],
  ],
  load: () => import("./init.ts"),
}, {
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
