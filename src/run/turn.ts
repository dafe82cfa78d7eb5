// One turn of the agent or the reviewer. Its own shell notes how it ended, so a finished turn outlasts a kill of `run`.
import { readResultFile, type Reported } from "../cost/result_file.ts";
import { portVariable, reservePorts } from "../repo/ports.ts";
import { STARTED_BY } from "../system/environment.ts";
import { refusal, remedy } from "../system/errors.ts";
import { readText, removeFile, writeFile } from "../system/files.ts";
import { runProgram, tailOf } from "../system/shell.ts";
import { encode } from "../system/text.ts";
import { turnFile } from "../tasks/record.ts";
import type { Run } from "./shared.ts";
import { endingStrays } from "./strays.ts";
import type { ReadyLane, Task } from "./task.ts";

const NOTING_EXIT = '/bin/sh -c "$1" <"$2"; echo $? >"$3"';
/** A shell's exit codes for a program that it cannot run, or cannot find. */
const NOT_STARTED = ["126", "127"];

export interface Turn extends Reported {
  /** Null where the command succeeded. Otherwise such as "exited with 1". */
  failure: string | null;
  isTimedOut: boolean;
  log: string;
}

export interface TurnRequest extends Pick<ReadyLane, "lane" | "path" | "prompt"> {
  /** Names its files, such as `agent-2`. */
  turn: string;
  role: "agent" | "reviewer";
  attempt: number;
}

/** Null unless the turn has ended by itself, or by its timeout. */
export function finishedTurn({ context: { repo } }: Run, task: Task, turn: string): Turn | null {
  const exit = readText(turnFile(repo, task.name, turn, "exit"))?.trim();
  if (!exit || NOT_STARTED.includes(exit)) return null;
  const reported = readResultFile(turnFile(repo, task.name, turn, "result"));
  if (task.record.costs[turn] !== reported.cost) {
    task.save({ costs: { ...task.record.costs, [turn]: reported.cost } });
  }
  const failure = exit === "0" ? reported.fault ?? null : /^\d+$/.test(exit) ? `exited with ${exit}` : exit;
  const log = turnFile(repo, task.name, turn, "log");
  return { ...reported, failure, isTimedOut: exit.startsWith("timed out"), log };
}

/** The caller has asked the budget. */
export async function takeTurn(run: Run, task: Task, request: TurnRequest): Promise<Turn> {
  const { context, settings, target } = run;
  const { turn, role, lane, path, prompt, attempt } = request;
  const file = (kind: Parameters<typeof turnFile>[3]): string =>
    turnFile(context.repo, task.name, turn, kind);
  // A turn that was cut short may have reported a cost.
  const { cost: earlier } = readResultFile(file("result"));
  const costs = { ...task.record.costs };
  if (earlier > 0) costs[`${turn} (cut short)`] = (costs[`${turn} (cut short)`] ?? 0) + earlier;
  removeFile(file("result"));
  removeFile(file("exit"));
  writeFile(file("prompt"), encode(prompt));
  const env = {
    HOLDFAST_LANE: lane,
    HOLDFAST_TARGET: target.name,
    HOLDFAST_ATTEMPT: String(attempt),
    HOLDFAST_RESULT: file("result"),
    ...portVariable(await reservePorts(context, { lane })),
    // The agent's own holdfast commands may wait for this run's landings, which do not wait for the agent.
    [STARTED_BY]: undefined,
  };
  task.save({ state: role === "agent" ? "working" : "reviewing", reason: "", turn, costs });
  const argv = ["/bin/sh", "-c", NOTING_EXIT, "holdfast", settings[role] ?? "", file("prompt"), file("exit")];
  const limits = { timeoutSeconds: settings.timeout, signal: context.options.signal };
  const { outcome, timedOut } = await endingStrays(
    path,
    (mark) => runProgram(argv, { cwd: path, env: { ...env, ...mark }, log: file("log"), ...limits }),
  );
  if (timedOut || !readText(file("exit"))) writeFile(file("exit"), outcome);
  const finished = finishedTurn(run, task, turn);
  if (finished === null) {
    throw refusal(
      "no-program",
      `The ${role} could not be started in ${path}:\n${tailOf(file("log"))}`,
      remedy(`Fix the ${role}'s command. It runs in the lane, so give a script by its absolute path.`),
    );
  }
  run.budget.pay(finished.cost);
  return finished;
}
