// The queues as `status`, `log` and `wait` show them. This reads files only, and takes no lock.
import type { Repository } from "../git/repository.ts";
import type { CheckRow } from "../repo/check_row.ts";
import { duration } from "../system/text.ts";
import { liveEntries, readRunningCheck, runnerOf, type RunningCheck } from "./queue_entry.ts";

/** A caller in a target's queue. */
export interface QueueRow {
  /** The id that `abort` takes. For a landing, `wait` and `log` take it too. */
  id: string;
  /** The command that it runs. */
  kind: "land" | "check";
  /** The branch whose queue it is in. */
  target: string;
  /** The names of its lanes. */
  lanes: string[];
  /** `preparing`: it has its turn, and no check runs. `finishing`: the target has it, and its lanes are removed. */
  state: "waiting" | "preparing" | "checking" | "publishing" | "finishing";
  /** When it joined the queue, in ISO 8601. */
  since: string;
  /** The run of the check that holds it: when that began, its log, all callers in it, and any named checks. */
  check: { since: string; log: string; ids: string[]; checks?: CheckRow[] } | null;
}

/** The living callers of all targets, each target's in the order of its queue. */
export function queueRows(repo: Repository): QueueRow[] {
  const entries = liveEntries(repo).filter(({ state }) => state !== "aborted" && state !== "withdrawn");
  const checks = new Map<string, RunningCheck>();
  for (const entry of entries.filter(({ holdsLock, kind }) => holdsLock || kind === "check")) {
    const running = readRunningCheck(repo, runnerOf(entry));
    // Any other is what a killed leader has left.
    if (running?.ids[0] === entry.id) checks.set(runnerOf(entry), running);
  }
  return entries.map(({ id, kind, target, lanes, since, state, holdsLock }): QueueRow => {
    const row = { id, kind, target, lanes, since, check: null };
    const running = checks.get(runnerOf(row));
    if (state !== "waiting") return { ...row, state: state === "taken" ? "publishing" : "finishing" };
    if (!running?.ids.includes(id)) return { ...row, state: holdsLock ? "preparing" : "waiting" };
    const check = { since: running.since, log: running.log, ids: running.ids };
    return {
      ...row,
      state: "checking",
      check: { ...check, ...running.checks && { checks: running.checks } },
    };
  }).sort((a, b) => a.target < b.target ? -1 : a.target > b.target ? 1 : 0);
}

/** Whole seconds from an ISO 8601 time until now. */
export function secondsSince(time: string): number {
  return Math.max(0, Math.floor((Date.now() - Date.parse(time)) / 1000));
}

/** How long the row's check has run, or else how long it has been in the queue. */
export function timeInState({ since, check }: QueueRow): string {
  return duration(secondsSince(check?.since ?? since));
}
