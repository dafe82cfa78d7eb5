// `holdfast run`: gives tasks to agents, and shows how each is getting on.
import { type Call, command } from "../cli/command.ts";
import { run } from "../library.ts";
import type { RunOptions } from "../run/options.ts";
import type { RunResult } from "../run/run.ts";
import { again, EXIT, holdfast, laneArgs, type Remedy, sentence } from "../system/errors.ts";
import type { TaskRow } from "../tasks/rows.ts";
import { shared } from "./shared.ts";

export const RUN = command({
  name: "run",
  summary: "Give each task file to an agent in a lane, and land its work.",
  description: [
    "The agent is a shell command. It runs in a lane named after the file, and gets the file on stdin. What it " +
    "leaves is committed and landed. A failed check or a conflict goes back to the agent.",
    "It is given HOLDFAST_LANE, HOLDFAST_TARGET, HOLDFAST_PORT, HOLDFAST_ATTEMPT, and HOLDFAST_RESULT, where it " +
    'may write {"message": "...", "cost": 0.02}. A reviewer writes {"approve": true, "reason": "..."} there.',
    "It exits 0 if every task has landed, and 4 if some have not. A failing target, the budget or Ctrl-C pauses " +
    "it with exit 3. The same command goes on, and repeats no finished turn.",
  ],
  operands: { files: { usage: "[FILE...]", completes: "file" } },
  flags: {
    agent: { value: "CMD", help: "The agent (default: the key agent)." },
    jobs: { value: "N", number: true, help: "Work on this many tasks at once (default 4)." },
    attempts: { value: "N", number: true, help: "Give the agent this many turns for a task (default 3)." },
    timeout: { value: "SECONDS", number: true, help: "End a turn that takes longer than this." },
    budget: { value: "USD", number: true, help: "Stop before this run spends more than this." },
    "no-land": "Stop at a lane that passes the check.",
    mission: { value: "SLUG", completes: "mission", help: "Build, review, land and accept this mission." },
    reviewer: { value: "CMD", help: "The reviewer of a mission's packages (default: the key reviewer)." },
    "dry-run": "Show where the tasks stand, and run nothing.",
    ...shared("target", "wait"),
  },
  asks: true,
  examples: [
    [
      "holdfast run tasks/*.md --agent 'claude -p --permission-mode acceptEdits'",
      "work through a folder of tasks",
    ],
    ["holdfast run --mission billing --budget 20", "with the agent and the reviewer of holdfast.jsonc"],
  ],
  async run(options: RunOptions, call: Call) {
    const { taskLines, taskTally } = await import("./task_text.ts");
    const states = new Map<string, string>();
    const onTasks = (tasks: TaskRow[]): void => {
      if (call.showBoard((rows) => [taskTally(tasks), ...taskLines(tasks, rows - 2)])) return;
      for (const { name, state, attempts, reason } of tasks.filter(({ state }) => state !== "waiting")) {
        if (states.get(name) === state) continue;
        states.set(name, state);
        const message = `${name}: ${state}${state === "working" ? `, attempt ${attempts}` : ""}${
          reason && `: ${reason}`
        }`;
        if (!call.json) options.onProgress?.({ kind: "note", message });
      }
    };
    const result = await run({ ...options, onTasks });
    const { tasks, leftOut, dryRun } = result;
    return {
      exitCode: leftOut.length > 0 && !dryRun ? EXIT.leftOut : EXIT.done,
      json: result,
      lines: [...taskLines(tasks), `${taskTally(tasks)}.`],
      summary: dryRun ? [] : waysOn(result),
    };
  },
});

function waysOn({ tasks, leftOut }: RunResult): Remedy[] {
  const kept = tasks.filter(({ name, lane }) => lane !== null && leftOut.includes(name));
  const [first] = kept;
  if (!first?.lane) return [];
  const most = Math.max(...kept.map(({ attempts }) => attempts));
  return [
    sentence(
      "Tasks that did not land keep their lanes. To look at one: ",
      holdfast(laneArgs(["diff"], [first.lane])),
    ),
    ...kept.some(({ state }) => !["unchanged", "in-review", "undone"].includes(state))
      ? [sentence("To let the agent go on: ", again(["--attempts", String(most + 2)]))]
      : [],
  ];
}
