// All that is known of a landing: its journal, if it has one, and the outcome of the last command that ran it.
import type { LaneRow } from "../audit/lanes.ts";
import { readRefs } from "../git/refs.ts";
import type { Context } from "../repo/context.ts";
import { holdfast, type HoldfastError, must, refusal } from "../system/errors.ts";
import type { Journal } from "./journal.ts";
import { findJournal, listLandings } from "./journal_store.ts";
import { listOutcomes, readOutcome, type SavedOutcome } from "./outcome.ts";
import { readQueueEntry } from "./queue_entry.ts";
import { type LandResult, resultOf } from "./result.ts";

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
  const { target, strategy, before, after, lanes, leftOut, pushed, pullRequest } = journal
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

/** The latest of the landings that were asked to land `lane`. */
export function latestOfLane(records: LandingRecord[], lane: string): LandingRecord | undefined {
  const isLane = ({ name, state }: LaneRow): boolean => name === lane && state !== "excluded";
  return records.find(({ journal, facts }) => journal?.kind !== "clean" && facts.lanes.some(isLane));
}

export function unknownLanding({ repo }: Context, word: string, message: string): HoldfastError {
  return /^[a-z0-9]+$/.test(word) && readQueueEntry(repo, word)?.kind === "check"
    ? refusal(
      "unknown-landing",
      `${word} is a run of holdfast check, which keeps no record.`,
      holdfast(["status"], "shows where it stands, and its log"),
    )
    : refusal("unknown-landing", message, holdfast(["log"], "lists the landings"));
}
