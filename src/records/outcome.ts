// How the last command that ran a landing ended, saved beside the logs for `wait` and `log`.
// A refused landing leaves no journal, so this is its only record.
import type { Repository } from "../git/repository.ts";
import type { Context } from "../repo/context.ts";
import { isOfEndedJob, stateFormat } from "../store/format.ts";
import { fields, isText, optional, someFields } from "../store/shape.ts";
import { EXIT, explained, HoldfastError } from "../system/errors.ts";
import { isRecord } from "../system/text.ts";
import type { Journal } from "./journal.ts";
import { asRunner } from "./owner.ts";
import { type LandResult, resultOf } from "./result.ts";

export interface SavedOutcome {
  id: string;
  /** In ISO 8601. */
  startedAt: string;
  /** Absent while the command runs, and for good if it is killed. */
  endedAt?: string;
  /** What the command returned. Until then, and after an error, the landing as it stood at the start. */
  result: LandResult;
  error?: Pick<HoldfastError, "code" | "message" | "exitCode" | "remedies" | "details">;
}

export const OUTCOME = stateFormat({
  place: "logs/ID-outcome.json",
  version: 1,
  shape: someFields<SavedOutcome>({
    id: isText,
    startedAt: isText,
    result: fields({ lanes: Array.isArray, warnings: Array.isArray }),
    error: optional(fields({ details: isRecord })),
  }),
  durable: false,
  holds: "How a landing's last command ended, for `wait` and `log`.",
  until: "`gc`",
  isExpired: isOfEndedJob,
});

export function readOutcome(repo: Repository, id: string): SavedOutcome | undefined {
  return /^[a-z0-9]+$/.test(id) ? OUTCOME.file(repo, id).read() : undefined;
}

export function listOutcomes(repo: Repository): SavedOutcome[] {
  return OUTCOME.readAll(repo);
}

function save(repo: Repository, outcome: SavedOutcome): void {
  try {
    const old = readOutcome(repo, outcome.id);
    // Two commands can be at one landing. The outcome of the one that ended it stays.
    if (old?.endedAt && (old.error?.exitCode ?? EXIT.done) !== EXIT.stopped) return;
    OUTCOME.file(repo, outcome.id).write(outcome);
  } catch {
    // A full disk must not turn a finished landing into a failure. `wait` then goes by the journal.
  }
}

/** Says that a command has begun to run the landing, and has not ended yet. */
export function saveStart(context: Context, journal: Journal): SavedOutcome {
  const { id, startedAt } = journal;
  const outcome = { id, startedAt, result: resultOf(context, journal) };
  save(context.repo, outcome);
  return outcome;
}

/** For a landing that is refused at once. Its caller has the answer, and nobody else has had time to wait for it. */
export function dropOutcome(repo: Repository, id: string): void {
  OUTCOME.file(repo, id).remove();
}

/** Runs `work` as the landing's process, and saves what it returns or throws, unless it drops the outcome. */
export function savingOutcome(
  context: Context,
  journal: Journal,
  work: () => Promise<LandResult>,
): Promise<LandResult> {
  const { repo } = context;
  return asRunner(repo, journal.id, async () => {
    const start = saveStart(context, journal);
    const end = (fields: Partial<SavedOutcome>): void => {
      if (!OUTCOME.file(repo, journal.id).exists()) return;
      save(repo, { ...start, ...fields, endedAt: new Date().toISOString() });
    };
    try {
      const result = await work();
      end({ result });
      return result;
    } catch (thrown) {
      const error = explained(thrown);
      const { code, message, exitCode, remedies, details } = error;
      // With this code, another command has ended the landing, and the outcome is that one's to give.
      if (code !== "landing-closed") end({ error: { code, message, exitCode, remedies, details } });
      throw error;
    }
  });
}
