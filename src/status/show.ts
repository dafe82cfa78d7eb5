// `log ID` and `log LANE`: one landing whole, and with `follow` the output of its checks.
import fs from "node:fs";
import type { LaneRow } from "../audit/lanes.ts";
import { join } from "../deps.ts";
import type { Repository } from "../git/repository.ts";
import { resolvedConflicts } from "../records/journal.ts";
import {
  errorOfRecord,
  findRecord,
  isUnderWay,
  type LandingRecord,
  outcomeOf,
} from "../records/landing_record.ts";
import { landingMeant } from "../records/meant.ts";
import { readRunningCheck, type RunningCheck } from "../records/queue_entry.ts";
import { type QueueRow, queueRows } from "../records/queue_rows.ts";
import type { CheckRow } from "../repo/check_row.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { logsFolder } from "../repo/logs.ts";
import { sleep } from "../system/async.ts";
import { EXIT, hasCode, must } from "../system/errors.ts";
import { listFolder, lstat } from "../system/files.ts";
import { type LandingRow, takenBackOf } from "./log.ts";

const LOOK_EVERY_MS = 100;
const CHUNK_BYTES = 64 * 1024;

/** Which landing to show. */
export interface ShowOptions extends CommonOptions {
  /** A landing's id, or a lane's name or folder for its latest landing. */
  id: string;
  /** Gets the raw output of each run of the landing's check. The call then returns when the landing has ended. */
  follow?: (text: string, log: string) => void;
}

/** One landing, also one that has no journal because it waits or was refused. */
export interface LandingDetail extends Omit<LandingRow, "outcome"> {
  /** As in the list; or `refused`; or `killed`, where its process died before it had changed anything. */
  outcome: LandingRow["outcome"] | "refused" | "killed";
  /** When it ended, in ISO 8601. */
  endedAt: string | null;
  /** What `wait` exits with. Null while a process runs it. */
  exitCode: number | null;
  /** Why it was refused, or has stopped. */
  error: { code: string; message: string; remedies: string[] } | null;
  /** Its place in the queue, while it has one. */
  queue: QueueRow | null;
  /** The batch in which it was published. */
  batch: { leader: string; size: number } | null;
  /** The lanes whose conflicts were resolved. */
  resolved: string[];
  /** Only with named checks: how each went. */
  checks?: CheckRow[];
  /** Whether the remote has the result. */
  pushed: boolean;
  /** Its logs that are on disk, oldest first. The log of a check that passed is deleted. */
  logs: string[];
  /** What it warned of. */
  warnings: string[];
}

export async function show(options: ShowOptions): Promise<{ landings: [LandingDetail]; warnings: string[] }> {
  const context = await Context.open(options);
  const { id: word, follow } = options;
  let record = must((await landingMeant(context, "log", word)).record);
  if (follow) await followChecks(context, record, follow);
  const isRunning = isUnderWay(context.repo, record);
  // The landing may have ended since its record was read.
  if (!isRunning) record = await findRecord(context, record.id) ?? record;
  return { landings: [detailOf(context, record, isRunning)], warnings: context.warnings };
}

function detailOf(context: Context, record: LandingRecord, isRunning: boolean): LandingDetail {
  const { id, startedAt, journal, outcome, facts: { leftOut, ...facts } } = record;
  const error = isRunning ? null : errorOfRecord(context, record);
  const names = (lanes: readonly LaneRow[]): string[] => lanes.map(({ name }) => name);
  return {
    ...facts,
    id,
    kind: journal?.kind ?? "land",
    startedAt,
    endedAt: (journal ? journal.ending && journal.endedAt : outcome?.endedAt) ?? null,
    outcome: outcomeOf(record, isRunning),
    phase: journal?.phase ?? "queued",
    notTaken: journal ? names(journal.lanes.filter(({ isLeftOut }) => isLeftOut)) : leftOut,
    ...journal && takenBackOf(journal),
    exitCode: isRunning ? null : error?.exitCode ?? (leftOut.length > 0 ? EXIT.leftOut : EXIT.done),
    error: error &&
      { code: error.code, message: error.message, remedies: error.remedies.map(context.spell) },
    queue: queueRows(context.repo).find((row) => row.id === id) ?? null,
    batch: journal?.batch ? { leader: journal.batch.leader, size: journal.batch.size } : null,
    resolved: [...new Set((journal ? resolvedConflicts(journal) : []).map(({ lane }) => lane))],
    logs: logsOf(context.repo, `${id}-`),
  };
}

function logsOf(repo: Repository, prefix: string): string[] {
  const written = (path: string): number => lstat(path)?.mtimeMs ?? 0;
  return listFolder(logsFolder(repo)).filter((file) => file.startsWith(prefix) && !file.endsWith(".json"))
    .map((file) => join(logsFolder(repo), file)).sort((a, b) => written(a) - written(b));
}

/** Passes on the landing's own logs, and those of the batches that it is in, until it ends or the caller stops. */
async function followChecks(
  { repo, options: { signal } }: Context,
  record: LandingRecord,
  onOutput: NonNullable<ShowOptions["follow"]>,
): Promise<void> {
  const { id, facts: { target } } = record;
  const seen = new Set<string>();
  let current: OpenLog | null = null;
  try {
    for (let isLast = false; !isLast; await sleep(isLast ? 0 : LOOK_EVERY_MS)) {
      isLast = signal?.aborted === true || !isUnderWay(repo, record);
      const own = logsOf(repo, `${id}-check-`);
      const running = readRunningCheck(repo, target);
      const shown = running?.ids.includes(id) ? running.log : undefined;
      // Of several runs at once, one is followed. The logs of those that fail come after it.
      const due = shown === undefined
        ? own
        : seen.has(shown)
        ? []
        : [...own.filter(isBefore(running)), shown];
      for (const log of isLast ? [...due, ...own] : due) {
        if (seen.has(log)) continue;
        seen.add(log);
        current?.close();
        current = OpenLog.at(log, onOutput);
      }
      current?.readOn();
    }
  } finally {
    current?.close();
  }
}

function isBefore(running: RunningCheck | null): (log: string) => boolean {
  return (log) =>
    log !== running?.log && (lstat(log)?.mtimeMs ?? 0) < Date.parse(running?.since ?? "") - LOOK_EVERY_MS;
}

/** A log is held open, as it is deleted the moment that its check passes. */
class OpenLog {
  private readonly decoder = new TextDecoder();
  private readonly chunk = new Uint8Array(CHUNK_BYTES);

  private constructor(private readonly descriptor: number, private readonly onText: (text: string) => void) {}

  /** Null where it is gone already. */
  static at(path: string, onOutput: (text: string, log: string) => void): OpenLog | null {
    try {
      return new OpenLog(fs.openSync(path, "r"), (text) => onOutput(text, path));
    } catch (error) {
      if (hasCode(error, "ENOENT")) return null;
      throw error;
    }
  }

  /** Passes on what has been added. A check that prints without a pause cannot keep this from returning. */
  readOn(): void {
    for (let left = fs.fstatSync(this.descriptor).size; left > 0; left -= CHUNK_BYTES) {
      const length = fs.readSync(this.descriptor, this.chunk, 0, CHUNK_BYTES, null);
      if (length === 0) return;
      this.onText(this.decoder.decode(this.chunk.subarray(0, length), { stream: true }));
    }
  }

  close(): void {
    this.readOn();
    fs.closeSync(this.descriptor);
  }
}
