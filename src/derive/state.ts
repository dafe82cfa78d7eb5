// The state of a derived branch: a small file that is written when a run starts and ends, and beside it
// a log that grows by one line a step. The steps themselves are in git.
import fs from "node:fs";
import { join } from "../deps.ts";
import { isOid } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import { lstat, readText, removeFile } from "../system/files.ts";
import {
  isRecord,
  refuseOversized,
  type StateFormat,
  writeAtomically,
  writeState,
} from "../system/state_file.ts";
import { parseJson } from "../system/text.ts";
import { isCost, rounded } from "./message.ts";

const LOG_SIZE_LIMIT = 256 * 1024 * 1024;

export interface DeriveState {
  format: number;
  /** The id of the run that wrote it. A log with another id is stale, and is ignored. */
  run: string;
  branch: string;
  /** The source, as it can be named from any worktree. */
  source: string;
  /** The command line that continues the run. */
  command: string;
  tip: string | null;
  /** The newest originals that are done. */
  originals: string[];
  total: number;
  done: number;
  cost: number;
  /** The part of `cost` that no commit records: failed attempts, and what allium-evolve spent. */
  unrecordedCost: number;
  isFinished: boolean;
  /** The temporary folder of a run that has not ended. */
  scratch: string | null;
}

export const DERIVE_STATE: StateFormat<DeriveState> = {
  version: 1,
  isWhole: (value): value is Record<string, unknown> & DeriveState =>
    ["run", "branch", "source", "command"].every((key) => typeof value[key] === "string") &&
    ["total", "done", "cost", "unrecordedCost"].every((key) => isCost(value[key])) &&
    (value.tip === null || isOid(value.tip)) &&
    Array.isArray(value.originals) && value.originals.every(isOid) &&
    typeof value.isFinished === "boolean" && (value.scratch === null || typeof value.scratch === "string"),
};

/** A line of the log. It is written before the step's ref, so the last one may be ahead of the refs. */
export interface LogEntry {
  cost?: number;
  /** Absent for a failed attempt. */
  step?: { original: string; derived: string };
  /** Where the branch moves. */
  tip?: string;
}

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

export function statesFolder(repo: Repository): string {
  return join(repo.stateDir, "derive");
}

export function defaultStateFile(repo: Repository, branch: string): string {
  return join(statesFolder(repo), `${branch}.json`);
}

export function lockName(branch: string): string {
  return `derive ${branch}`;
}

const logOf = (file: string): string => `${file}.steps`;

function isLogEntry(value: unknown): value is LogEntry {
  return isRecord(value) && (value.cost === undefined || isCost(value.cost)) &&
    (value.tip === undefined || isOid(value.tip)) &&
    (value.step === undefined ||
      isRecord(value.step) && isOid(value.step.original) && isOid(value.step.derived));
}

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
export function tally(file: string, state: DeriveState): { done: number; cost: number } {
  const log = readLog(file, state);
  return {
    done: state.done + log.filter(({ step }) => step).length,
    cost: rounded(state.cost + costOfAll(log)),
  };
}

export function beginRun(file: string, state: DeriveState): void {
  writeState(file, state);
  writeAtomically(logOf(file), `${JSON.stringify({ format: state.format, run: state.run })}\n`, {
    durable: false,
  });
}

export function appendToLog(file: string, entry: LogEntry): void {
  fs.appendFileSync(logOf(file), `${JSON.stringify(entry)}\n`);
}

/** `state` must have a new run id, so that the log is not counted twice if a kill leaves it behind. */
export function endRun(file: string, state: DeriveState): void {
  writeState(file, state);
  removeFile(logOf(file));
}
