// `check --each`: checks each lane alone on the target, so that several attempts at one task can be compared.
import { readFileStats } from "../git/user_diff.ts";
import { claimedLanes, type JournalLane } from "../records/journal.ts";
import type { CheckRow } from "../repo/check_row.ts";
import type { Context } from "../repo/context.ts";
import { mapLimited } from "../system/async.ts";
import { explained, remedy, usageError } from "../system/errors.ts";
import { randomId } from "../system/text.ts";
import { type AskedCheck, type CheckOptions, readAsked, runAsked } from "./check_command.ts";
import type { Extensions } from "./claim_source.ts";

/** How one lane did alone. */
export interface LaneTrial {
  /** Its branch. For a worktree on a detached HEAD, its absolute path. */
  name: string;
  /** The commit that was checked. */
  tip: string;
  /** `empty`: it changes nothing. `refused`: `error` says why it was not checked, or may not land. */
  result: "passed" | "failed" | "conflict" | "empty" | "refused";
  /** How long its checks took, without retries and waiting. Null where none ran. */
  seconds: number | null;
  /** What it would change on the target. Null where it gives no result to check. */
  change: { files: number; added: number; deleted: number } | null;
  /** The log of the check that failed. */
  log: string | null;
  /** Why it did not pass, as `check` would say for this lane. */
  error: { code: string; message: string } | null;
  /** Only with named checks: how each went. */
  checks?: CheckRow[];
}

/** Each lane's result. A lane that fails is no error. */
export interface CheckEachResult {
  /** The branch that the lanes would land on. */
  target: string;
  /** In the order in which they were named. */
  each: LaneTrial[];
  /** Whatever was warned of on the way. */
  warnings: string[];
}

export async function checkEach(options: CheckOptions, extensions: Extensions): Promise<CheckEachResult> {
  if (!options.lanes?.length && !options.all) {
    throw usageError("--each needs lanes to compare.", remedy("Name the lanes, or add --all."));
  }
  const asked = await readAsked(options, extensions);
  const { context, target, journal } = asked;
  // An error that is no lane's own, or an `abort`, ends the other lanes' checks too.
  const stop = new AbortController();
  const shared = { ...asked, context: context.with(stop.signal, () => {}) };
  const tryOne = (lane: JournalLane): Promise<LaneTrial | null> =>
    stop.signal.aborted ? Promise.resolve(null) : tryAlone(shared, lane).catch((error: unknown) => {
      stop.abort(error);
      return null;
    });
  const each = await mapLimited(claimedLanes(journal), tryOne, target.config.checkJobs ?? 1);
  if (stop.signal.aborted) throw explained(stop.signal.reason);
  return { target: target.name, each: each.flatMap((one) => one ?? []), warnings: context.warnings };
}

async function tryAlone(asked: AskedCheck, lane: JournalLane): Promise<LaneTrial> {
  const { name, tip } = lane;
  const { context, journal } = asked;
  const request = { ...journal.request, selection: [name], all: false };
  const alone = { ...asked, journal: { ...journal, id: randomId(), request, lanes: [lane] } };
  const { result, error, candidate, seconds } = await runAsked({ ...alone, needsWork: true });
  if (error && (error.code === "interrupted" || error.code === "no-check")) throw error;
  const failed = error?.details.check as { log: string } | undefined;
  const checks = result.checks ?? error?.details.checks as CheckRow[] | undefined;
  const isEmpty = error?.code === "nothing-to-land";
  return {
    name,
    tip,
    result: isEmpty
      ? "empty"
      : !error
      ? "passed"
      : error.code === "check-failed"
      ? "failed"
      : error.code === "conflict"
      ? "conflict"
      : "refused",
    seconds: seconds ?? null,
    change: candidate ? await sizeOf(context, result.before, candidate) : null,
    log: failed?.log ?? null,
    error: error ? { code: error.code, message: error.message } : null,
    ...checks && { checks },
  };
}

async function sizeOf({ repo }: Context, from: string, to: string): Promise<LaneTrial["change"]> {
  const files = await readFileStats(repo, { from, to, paths: [] });
  const sum = (key: "added" | "deleted"): number => files.reduce((all, file) => all + (file[key] ?? 0), 0);
  return { files: files.length, added: sum("added"), deleted: sum("deleted") };
}
