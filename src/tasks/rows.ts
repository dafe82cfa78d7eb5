// The view of tasks that `run`, `status` and `log` show.
import type { Refs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { livenessOfLock, lockEntries } from "../repo/lock.ts";
import { groupBy } from "../system/collections.ts";
import { holdfast, must, type Remedy } from "../system/errors.ts";
import { exists } from "../system/files.ts";
import { lastLineOf } from "../system/shell.ts";
import {
  costOf,
  isActive,
  runTicketName,
  TASK,
  type TaskRecord,
  type TaskState,
  turnFile,
} from "./record.ts";

/** One task of `run`. */
export interface TaskRow {
  /** Its lane's name, or for a mission's package `SLUG/WP01`. */
  name: string;
  /** Where it stands. */
  state: TaskState;
  /** The agent's turns, with one that is under way. */
  attempts: number;
  /** How long runs have worked on it. */
  seconds: number;
  /** Dollars, as its turns have reported them. */
  cost: number;
  /** Why it is in that state. Empty where that needs no word. */
  reason: string;
  /** The last line that its latest turn has printed. */
  lastLine: string;
  /** The file with that turn's output. */
  log: string | null;
  /** Its lane, once it has had one. */
  lane: string | null;
  /** The landing that took it. */
  landing: string | null;
}

/** The tasks that were last given to one `run`. */
export interface RunRow {
  /** Whether its process lives. */
  isRunning: boolean;
  /** The command that goes on with it. Null where each task has come to an end. */
  command: string | null;
  /** In the order given. */
  tasks: TaskRow[];
}

export function taskRow(repo: Repository, record: TaskRecord, isRunning: boolean): TaskRow {
  const { name, attempts, seconds, reason, turn, lane = null, landing = null } = record;
  const state = isActive(record.state) && !isRunning ? "stopped" : record.state;
  const log = turn && turnFile(repo, name, turn, "log");
  const hasLog = !!log && exists(log);
  return {
    name,
    state,
    attempts: attempts + Number(state === "working"),
    seconds: Math.round(seconds + (isActive(state) ? (Date.now() - record.savedAt) / 1000 : 0)),
    cost: costOf(record),
    reason,
    lastLine: hasLog ? lastLineOf(log) : "",
    log: hasLog ? log : null,
    lane,
    landing,
  };
}

/** Says of a run's id whether its process lives. One on another host cannot be proven dead. */
export function liveRuns(repo: Repository): (id: string) => boolean {
  const tickets = lockEntries(repo);
  return (id) => (livenessOfLock(tickets, runTicketName(id)) ?? "dead") !== "dead";
}

/** Newest first. With `refs`, only the runs that are at work, are unfinished, or have left a lane. */
export function listRuns(repo: Repository, spell: (way: Remedy) => string, refs?: Refs): RunRow[] {
  const records = TASK.readAll(repo).sort((a, b) => b.savedAt - a.savedAt);
  if (records.length === 0) return [];
  const isLive = liveRuns(repo);
  return [...groupBy(records, ({ run }) => run)].flatMap(([id, ofRun]) => {
    const isRunning = isLive(id);
    const isUnfinished = ofRun.some(({ state }) =>
      isActive(state) || state === "waiting" || state === "stopped"
    );
    const hasLeftLane = ofRun.some(({ state, lane }) => state !== "landed" && lane && refs?.branch(lane));
    if (refs && !isRunning && !isUnfinished && !hasLeftLane) return [];
    return {
      isRunning,
      command: isUnfinished ? spell(holdfast(must(ofRun[0]).command)) : null,
      tasks: ofRun.toSorted((a, b) => a.position - b.position).map((one) => taskRow(repo, one, isRunning)),
    };
  });
}
