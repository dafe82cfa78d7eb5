// This folder has what `run` keeps of each task, and the view of that which `run`, `status` and `log` show.
// This file has the record. The prompt, output and result of each turn lie beside it.
import { rounded } from "../cost/budget.ts";
import { dirname, join } from "../deps.ts";
import type { Repository } from "../git/repository.ts";
import { stateFormat } from "../store/format.ts";
import { isNumber, isText, listOf, mapOf, oneOf, someFields } from "../store/shape.ts";
import { listFolder, removeFile } from "../system/files.ts";

/** The states of a task that a run is at work on. */
const ACTIVE_STATES: TaskState[] = ["starting", "working", "reviewing", "landing", "checking"];

/** Where a task stands. */
export type TaskState =
  | "waiting"
  | "starting"
  | "working"
  | "reviewing"
  | "landing"
  | "checking"
  | "stopped"
  | "landed"
  | "passed"
  | "approved"
  | "in-review"
  | "agent-failed"
  | "timed-out"
  | "unchanged"
  | "check-failed"
  | "conflict"
  | "guarded"
  | "rejected"
  | "unreviewed"
  | "blocked"
  | "refused"
  | "undone";

/** Why a task's work was handed back. */
export interface Problem {
  /** The task's state if no attempt is left. */
  state: TaskState;
  /** For the agent. Its first line is the task's reason. */
  text: string;
}

export interface TaskRecord {
  /** Its lane's name, or for a mission's package `SLUG/WP01`. */
  name: string;
  /** The hash of its prompt. Another prompt makes another task. */
  promptKey: string;
  /** The last run that had the task, and the arguments that go on with that run. */
  run: string;
  command: string[];
  /** The task's place in that run. */
  position: number;
  /** What is to be done next. Each step can be taken again. */
  step: "turn" | "commit" | "deliver" | "send-back" | "done";
  state: TaskState;
  reason: string;
  /** The agent's finished turns. */
  attempts: number;
  problem?: Problem;
  /** The lane, once the task has one. */
  lane?: string;
  /** For the commit of what the agent leaves. */
  subject?: string;
  /** What `setup` left uncommitted: each path, with its file's stamp. */
  leftBySetup?: Record<string, string>;
  /** The lane's commit that was last handed in. */
  tip?: string;
  landing?: string;
  /** The name of the last turn that began, such as `agent-2`. */
  turn?: string;
  /** Dollars, by the name of the turn. */
  costs: Record<string, number>;
  /** The time that runs have worked on it, up to `savedAt`. */
  seconds: number;
  /** In milliseconds. */
  createdAt: number;
  savedAt: number;
}

export const TASK = stateFormat({
  place: "tasks/HASH/task.json",
  version: 1,
  shape: someFields<TaskRecord>({
    name: isText,
    promptKey: isText,
    run: isText,
    command: listOf(isText),
    step: oneOf("turn", "commit", "deliver", "send-back", "done"),
    state: isText,
    reason: isText,
    attempts: isNumber,
    costs: mapOf(isNumber),
  }),
  durable: false,
  holds: "A task of [`run`](agents.md). The prompt, output and result of each turn lie beside it.",
  until: "`gc` finds its lane gone. Of a landed task, the record stays",
});

/** A file of one of the task's turns. */
export function turnFile(
  repo: Repository,
  task: string,
  turn: string,
  kind: "prompt" | "log" | "result" | "exit",
): string {
  return join(dirname(TASK.file(repo, task).path), `${turn}.${kind}`);
}

export function removeTurnFiles(repo: Repository, task: string): void {
  const { path } = TASK.file(repo, task);
  for (const file of listFolder(dirname(path)).map((name) => join(dirname(path), name))) {
    if (file !== path) removeFile(file);
  }
}

export function costOf({ costs }: TaskRecord): number {
  return rounded(Object.values(costs).reduce((sum, cost) => sum + cost, 0));
}

export function isActive(state: TaskState): boolean {
  return ACTIVE_STATES.includes(state);
}

/** The ticket that a run's process keeps, by which others see that it is alive. */
export function runTicketName(id: string): string {
  return `run ${id}`;
}
