// How the last command that ran a landing ended, saved beside the logs for `wait` and `log`.
// A refused landing leaves no journal, so this is its only record.
import { join } from "../deps.ts";
import type { Repository } from "../git/repository.ts";
import type { Context } from "../repo/context.ts";
import { logsFolder } from "../repo/logs.ts";
import { EXIT, explained, HoldfastError } from "../system/errors.ts";
import { exists, listFolder, removeFile } from "../system/files.ts";
import { isRecord, readState, type StateFormat, writeAtomically } from "../system/state_file.ts";
import type { Journal } from "./journal.ts";
import { asRunner } from "./owner.ts";
import { type LandResult, resultOf } from "./result.ts";

export interface SavedOutcome {
  format: number;
  id: string;
  /** In ISO 8601. */
  startedAt: string;
  /** Absent while the command runs, and for good if it is killed. */
  endedAt?: string;
  /** What the command returned. Until then, and after an error, the landing as it stood at the start. */
  result: LandResult;
  error?: Pick<HoldfastError, "code" | "message" | "exitCode" | "remedies" | "details">;
}

export const OUTCOME: StateFormat<SavedOutcome> = {
  version: 1,
  isWhole: (value): value is Record<string, unknown> & SavedOutcome =>
    typeof value.id === "string" && typeof value.startedAt === "string" && isRecord(value.result) &&
    Array.isArray(value.result.lanes) && Array.isArray(value.result.warnings) &&
    (value.error === undefined || isRecord(value.error) && isRecord(value.error.details)),
};

export const OUTCOME_SUFFIX = "-outcome.json";

const outcomePath = (repo: Repository, id: string): string => join(logsFolder(repo), id + OUTCOME_SUFFIX);

export function readOutcome(repo: Repository, id: string): SavedOutcome | undefined {
  return /^[a-z0-9]+$/.test(id) ? readState(outcomePath(repo, id), OUTCOME).state : undefined;
}

export function listOutcomes(repo: Repository): SavedOutcome[] {
  return listFolder(logsFolder(repo)).filter((file) => file.endsWith(OUTCOME_SUFFIX))
    .flatMap((file) => readOutcome(repo, file.slice(0, -OUTCOME_SUFFIX.length)) ?? []);
}

function save(repo: Repository, outcome: SavedOutcome): void {
  try {
    const old = readOutcome(repo, outcome.id);
    // Two commands can be at one landing. The outcome of the one that ended it stays.
    if (old?.endedAt && (old.error?.exitCode ?? EXIT.done) !== EXIT.stopped) return;
    writeAtomically(outcomePath(repo, outcome.id), JSON.stringify(outcome), { durable: false });
  } catch {
    // A full disk must not turn a finished landing into a failure. `wait` then goes by the journal.
  }
}

/** Says that a command has begun to run the landing, and has not ended yet. */
export function saveStart(context: Context, journal: Journal): SavedOutcome {
  const { id, startedAt } = journal;
  const outcome = { format: OUTCOME.version, id, startedAt, result: resultOf(context, journal) };
  save(context.repo, outcome);
  return outcome;
}

/** For a landing that is refused at once. Its caller has the answer, and nobody else has had time to wait for it. */
export function dropOutcome(repo: Repository, id: string): void {
  removeFile(outcomePath(repo, id));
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
      if (!exists(outcomePath(repo, journal.id))) return;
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
