// The state of a derived branch: a small file that is written when a run starts and ends, and beside it
// a log that grows by one line a step. The steps themselves are in git.
import fs from "node:fs";
import { isCost, rounded } from "../cost/budget.ts";
import { isOid } from "../git/objects.ts";
import { stateFormat, type StateOf } from "../store/format.ts";
import { fields, isBoolean, isText, listOf, optional, orNull, type TypeOf } from "../store/shape.ts";
import { writeAtomically } from "../system/atomic_write.ts";
import { lstat, readText, refuseOversized, removeFile } from "../system/files.ts";
import { isRecord, parseJson } from "../system/text.ts";

const LOG_SIZE_LIMIT = 256 * 1024 * 1024;

export const DERIVE_STATE = stateFormat({
  place: "derive/BRANCH.json",
  version: 1,
  shape: fields({
    /** The id of the run that wrote it. A log with another id is stale, and is ignored. */
    run: isText,
    branch: isText,
    /** The source, as it can be named from any worktree. */
    source: isText,
    /** The command line that continues the run. */
    command: isText,
    tip: orNull(isOid),
    /** The newest originals that are done. */
    originals: listOf(isOid),
    total: isCost,
    done: isCost,
    cost: isCost,
    /** The part of `cost` that no commit records: failed attempts, and what allium-evolve spent. */
    unrecordedCost: isCost,
    isFinished: isBoolean,
    /** The temporary folder of a run that has not ended. */
    scratch: orNull(isText),
  }),
  holds: "[Derive](derive.md)'s state. While it runs, a log of its steps lies beside it.",
  until: "You delete it",
});

export type DeriveState = StateOf<typeof DERIVE_STATE>;

/** A line of the log. It is written before the step's ref, so the last one may be ahead of the refs. */
const isLogEntry = fields({
  cost: optional(isCost),
  /** Absent for a failed attempt. */
  step: optional(fields({ original: isOid, derived: isOid })),
  /** Where the branch moves. */
  tip: optional(isOid),
});

export type LogEntry = TypeOf<typeof isLogEntry>;

/** The progress that a state file records, whether holdfast or allium-evolve wrote it. */
export interface SavedProgress {
  /** The tips that the branch may have if nobody else has moved it. */
  tips: (string | null)[];
  originals: string[];
  /** Derived commits, by original. Some may have no ref. */
  steps: Map<string, string>;
  unrecordedCost: number;
  source?: string;
}

export function lockName(branch: string): string {
  return `derive ${branch}`;
}

const logOf = (file: string): string => `${file}.steps`;

function readLog(file: string, state: DeriveState): LogEntry[] {
  refuseOversized(logOf(file), lstat(logOf(file))?.size ?? 0, LOG_SIZE_LIMIT);
  // A kill can cut the last line short. It then parses as undefined, and is skipped.
  const [head, ...rows] = (readText(logOf(file)) ?? "").split("\n").map(parseJson);
  return isRecord(head) && head.run === state.run ? rows.filter(isLogEntry) : [];
}

function costOfAll(entries: LogEntry[]): number {
  return entries.reduce((sum, { cost = 0 }) => sum + cost, 0);
}

export function savedProgressOf(file: string, state: DeriveState): SavedProgress {
  const log = readLog(file, state);
  const steps = new Map(log.flatMap(({ step }) => step ? [[step.original, step.derived] as const] : []));
  return {
    tips: [state.tip, ...log.flatMap(({ tip }) => tip ?? [])].slice(-2),
    originals: [...state.originals, ...steps.keys()],
    steps,
    unrecordedCost: state.unrecordedCost + costOfAll(log.filter(({ step, tip }) => !step && !tip)),
    source: state.source,
  };
}

/** The steps done and their cost, from the state file and its log alone. */
export function doneAndCost(file: string, state: DeriveState): { done: number; cost: number } {
  const log = readLog(file, state);
  return {
    done: state.done + log.filter(({ step }) => step).length,
    cost: rounded(state.cost + costOfAll(log)),
  };
}

export function beginRun(file: string, state: DeriveState): void {
  DERIVE_STATE.at(file).write(state);
  writeAtomically(
    logOf(file),
    `${JSON.stringify({ format: DERIVE_STATE.definition.version, run: state.run })}\n`,
    {
      durable: false,
    },
  );
}

export function appendToLog(file: string, entry: LogEntry): void {
  fs.appendFileSync(logOf(file), `${JSON.stringify(entry)}\n`);
}

/** `state` must have a new run id, so that the log is not counted twice if a kill leaves it behind. */
export function endRun(file: string, state: DeriveState): void {
  DERIVE_STATE.at(file).write(state);
  removeFile(logOf(file));
}
