// The flags and help of `derive`.
import { type CommandSpec, WAIT_FLAG } from "./spec.ts";

export const DERIVE_COMMANDS: CommandSpec[] = [{
  name: "derive",
  summary: "Run a command once for each commit, and keep the results on a branch.",
  description: [
    "CMD starts without a shell, in a folder that holds the artifacts of the first parent's step. What it " +
    "leaves there is committed on top of the original's files. The same command again runs only the steps " +
    "that are left.",
    "A step is given HOLDFAST_COMMIT, HOLDFAST_PARENTS and HOLDFAST_REPO; the files HOLDFAST_DIFF and " +
    "HOLDFAST_CONTEXT; the folders HOLDFAST_MERGED and, with --checkout, HOLDFAST_SOURCE; and " +
    'HOLDFAST_RESULT, where it may write {"message": "...", "cost": 0.02}.',
    "A failed step, the budget or Ctrl-C stops the run with exit code 3, and all finished steps kept. The " +
    "first Ctrl-C lets the running steps finish, and the second ends them.",
  ],
  trailing: "CMD...",
  flags: [
    {
      name: "branch",
      value: "BRANCH",
      completes: "branch",
      help: "The branch that keeps the results (needed).",
    },
    { name: "ref", value: "REF", completes: "branch", help: "The history to walk (default HEAD)." },
    { name: "jobs", value: "N", help: "Run at most this many steps at once (default 4)." },
    { name: "window", value: "N", help: "Put this many commits in HOLDFAST_CONTEXT (default 5)." },
    { name: "budget", value: "USD", help: "Stop before this run spends more than this." },
    { name: "timeout", value: "SECONDS", help: "End a step that takes longer than this." },
    { name: "retries", value: "N", help: "Try a failed step again this many times (default 0)." },
    { name: "checkout", help: "Give each step the commit's files in HOLDFAST_SOURCE." },
    {
      name: "state-file",
      value: "FILE",
      completes: "file",
      help: "Keep the state here, not in the git folder.",
    },
    { name: "dry-run", help: "Show where the work stands, and run nothing." },
    WAIT_FLAG,
  ],
  examples: [
    ["holdfast derive --branch changelog -- ./step.sh", "start, or go on from where the last run stopped"],
    ["holdfast derive --branch spec --budget 5 -- ./spec.mjs", "spend at most about five dollars"],
    ["holdfast derive --branch spec --dry-run", "see what is done and what is left"],
  ],
  load: () => import("./derive.ts"),
}];
