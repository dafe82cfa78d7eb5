// All that is known of a landing: its journal, if it has one, and the outcome of the last command that ran it.
import { readRefs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import type { Context } from "../repo/context.ts";
import { EXIT, holdfast, HoldfastError, must, refusal, remedy } from "../system/errors.ts";
import type { Ending, Journal } from "./journal.ts";
import { findJournal, listLandings } from "./journal_store.ts";
import { listOutcomes, readOutcome, type SavedOutcome } from "./outcome.ts";
import { isRunning } from "./owner.ts";
import { entryState, readRunningCheck } from "./queue_entry.ts";
import { queueRows } from "./queue_rows.ts";
import { type LandResult, resultOf, withLandingFacts } from "./result.ts";

export interface LandingRecord {
  id: string;
  startedAt: string;
  /** Absent for a landing that was refused, and for one that waits in its caller's own process. */
  journal?: Journal;
  outcome?: SavedOutcome;
  /** Its target and lanes, from the better of the two sources. */
  facts: LandResult;
}

function recordOf(context: Context, journal?: Journal, outcome?: SavedOutcome): LandingRecord {
  const { id, startedAt } = must(journal ?? outcome);
  const stopped: Partial<LandResult> = outcome?.error?.details ?? {};
  const { target, strategy, before, after, lanes, leftOut, pushed, pullRequest, checks } = journal
    ? resultOf(context, journal)
    : { ...must(outcome).result, ...stopped };
  const warnings = stopped.warnings ?? outcome?.result.warnings ?? [];
  const facts = {
    id,
    target,
    strategy,
    before,
    after,
    lanes,
    leftOut,
    pushed,
    ...pullRequest && { pullRequest },
    ...(stopped.checks ?? checks) && { checks: stopped.checks ?? checks },
    warnings,
  };
  return { id, startedAt, journal, outcome, facts };
}

/** The id of another landing, if this one's command found that to be the same and went on with it. */
function continuedAs({ id, result, error }: SavedOutcome): string | null {
  const last = error && error.code !== "landing-open" ? error.details.id : result.id;
  return typeof last === "string" && last !== id ? last : null;
}

export async function findRecord(context: Context, id: string): Promise<LandingRecord | null> {
  const journal = await findJournal(context, id);
  const outcome = readOutcome(context.repo, id);
  const other = !journal && outcome && continuedAs(outcome);
  if (other) return await findRecord(context, other);
  return journal || outcome ? recordOf(context, journal, outcome) : null;
}

/** Newest first. */
export async function listRecords(context: Context): Promise<LandingRecord[]> {
  const journals = await listLandings(context, await readRefs(context.repo), "all");
  const outcomes = new Map(listOutcomes(context.repo).map((outcome) => [outcome.id, outcome]));
  const records = journals.map((journal) => recordOf(context, journal, outcomes.get(journal.id)));
  for (const { id } of journals) outcomes.delete(id);
  for (const outcome of outcomes.values()) {
    if (!continuedAs(outcome)) records.push(recordOf(context, undefined, outcome));
  }
  return records.sort((a, b) => b.startedAt.localeCompare(a.startedAt));
}

/** Its own process runs, or a leader has it in a batch and may publish it without that process. */
export function isUnderWay(repo: Repository, { id, facts: { target } }: LandingRecord): boolean {
  if (isRunning(repo, id)) return true;
  const state = entryState(repo, id);
  if (state !== "waiting" && state !== "taken") return false;
  const batch = readRunningCheck(repo, target)?.ids ?? [];
  if (state === "waiting" && !batch.includes(id)) return false;
  return queueRows(repo).some((row) => state === "taken" ? row.state === "publishing" : row.id === batch[0]);
}

/**
 * Null for a landing that has landed. No process runs it. The journal decides, as `abort` and `undo` change only
 * that, and the saved outcome gives the words.
 */
export function errorOfRecord(
  context: Context,
  { id, journal, outcome }: LandingRecord,
): HoldfastError | null {
  switch (journal?.ending) {
    case "landed":
    case "dropped":
      return null;
    case "undone":
      return refusal("undone", `Landing ${id} has been undone.`, holdfast(["log", id]));
    case "aborted":
      return savedError(outcome, false) ?? abortedError(id);
    case null:
      return errorOfOpen(context, journal, outcome);
    case undefined:
      return savedError(outcome, false) ?? refusal(
        "no-process",
        `The process of landing ${id} is dead. It had changed nothing.`,
        remedy("Run the same land command again."),
      );
  }
}

/** An open landing that no process runs. Each of these needs someone to act, so there is nothing to wait for. */
function errorOfOpen(context: Context, journal: Journal, outcome?: SavedOutcome): HoldfastError {
  const { id, phase } = journal;
  const dead = refusal("no-process", `Landing ${id} is open, and its process is dead (phase: ${phase}).`);
  return (phase === "undoing" ? null : savedError(outcome, true)) ??
    withLandingFacts(context, journal, dead, true);
}

/** The error that the last command ended with, unless the landing has been opened or closed since. */
function savedError(outcome: SavedOutcome | undefined, isOpen: boolean): HoldfastError | null {
  const error = outcome?.error;
  if (!error || (error.exitCode === EXIT.stopped) !== isOpen) return null;
  return new HoldfastError(error.code, error.message, error);
}

export function outcomeOf(
  { journal, outcome }: LandingRecord,
  isRunning: boolean,
): Ending | "open" | "refused" | "killed" {
  if (journal) return journal.ending ?? "open";
  if (outcome?.error) return outcome.error.code === "aborted" ? "aborted" : "refused";
  return isRunning ? "open" : "killed";
}

export function abortedError(id: string): HoldfastError {
  return refusal(
    "aborted",
    `${id} was stopped by holdfast abort. Nothing changed.`,
    remedy("If it is still wanted, run the command that began it again."),
  );
}
