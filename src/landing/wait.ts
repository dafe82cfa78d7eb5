// Waits for a landing that another process runs, and gives its result. It only reads.
import process from "node:process";
import { currentLane } from "../audit/lanes.ts";
import { isAncestor } from "../git/commits.ts";
import { branchRef, readRef } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { readSurvey } from "../git/survey.ts";
import { abortedError } from "../queue/turn.ts";
import type { Journal } from "../records/journal.ts";
import {
  findRecord,
  type LandingRecord,
  latestOfLane,
  listRecords,
  unknownLanding,
} from "../records/landings.ts";
import type { SavedOutcome } from "../records/outcome.ts";
import { isRunning, ownersOf } from "../records/owner.ts";
import { entryState, readRunningCheck } from "../records/queue_entry.ts";
import { queueRows, secondsSince, timeInState } from "../records/queue_rows.ts";
import { type LandResult, withLandingFacts } from "../records/result.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { sleep } from "../system/async.ts";
import { STARTED_BY } from "../system/environment.ts";
import { EXIT, holdfast, HoldfastError, must, refusal, remedy, usageError } from "../system/errors.ts";
import { listed, short } from "../system/text.ts";

const LOOK_EVERY_MS = 100;

/** Which landing to wait for, and how long. */
export interface WaitOptions extends CommonOptions {
  /** An id, or a lane's name. Default: the latest landing of the lane where the caller stands, else the only one under way, else the latest. */
  id?: string;
  /** Seconds after which to stop waiting, with the error `running`. The landing goes on. Default: no limit. */
  timeout?: number;
}

/** Returns or throws what the landing's own command did. */
export async function waitFor(context: Context, id: string, timeout?: number): Promise<LandResult> {
  const record = await awaitEnd(context, id, timeout);
  for (const warning of record.facts.warnings) context.warn(warning);
  const facts = { ...record.facts, warnings: context.warnings };
  const error = errorOf(context, record);
  if (!error) {
    await warnIfRewritten(context, facts);
    return facts;
  }
  const details = { ...facts, ...error.details, warnings: facts.warnings };
  throw error.with({ details: { ...details, id: details.id ?? record.id } });
}

/** The result is what was true when the landing ended. A reset or a rebase of the target may have come since. */
async function warnIfRewritten(context: Context, { id, target, after }: LandResult): Promise<void> {
  const { repo } = context;
  const tip = await readRef(repo, branchRef(target));
  if (after === null || (tip !== null && await isAncestor(repo, after, tip).catch(() => false))) return;
  context.warn(
    `${target} has been rewritten since, and lacks the commit that landing ${id} made, ${short(after)}.`,
  );
}

async function awaitEnd(context: Context, id: string, timeout = Infinity): Promise<LandingRecord> {
  const { repo, options: { signal } } = context;
  const started = new Date().toISOString();
  const deadline = Date.now() + timeout * 1000;
  const read = async (): Promise<LandingRecord> => {
    const record = await findRecord(context, id);
    if (!record) throw unknownLanding(context, id, `There is no landing ${id}.`);
    return record;
  };
  let record = await read();
  for (let shown = -1;; await sleep(LOOK_EVERY_MS)) {
    if (!isUnderWay(repo, record)) {
      // The record was read before the process ended. Once it is read again, another may have begun.
      record = await read();
      if (!isUnderWay(repo, record)) return record;
    }
    if (signal?.aborted || Date.now() >= deadline) {
      throw stillRunning(record.facts, `Landing ${record.id} is still running, and goes on.`);
    }
    const seconds = secondsSince(started);
    if (seconds === shown) continue;
    shown = seconds;
    refuseToWaitForParent(repo, record);
    context.options.onProgress?.({ kind: "step", message: progressOf(repo, record.id), seconds });
  }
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

function refuseToWaitForParent(repo: Repository, { id, facts }: LandingRecord): void {
  const parent = process.env[STARTED_BY];
  if (parent === undefined) return;
  if (!ownersOf(repo, id).some(({ caller }) => caller?.owner.token === parent)) return;
  throw stillRunning(facts, `Landing ${id} started this command from a hook or a check, and waits for it.`);
}

function progressOf(repo: Repository, id: string): string {
  const rows = queueRows(repo);
  const row = rows.find((one) => one.id === id);
  if (!row) return `Landing ${id} is running`;
  const ahead = rows.filter(({ target }) => target === row.target).indexOf(row);
  return `Landing ${id} is ${row.state} (${timeInState(row)})${
    row.state === "waiting" ? `, ${ahead} ahead` : ""
  }`;
}

/** Exit 3 for a landing that is in another process's hands. */
export function stillRunning(facts: LandResult, message: string): HoldfastError {
  const id = must(facts.id);
  return new HoldfastError("running", message, {
    exitCode: EXIT.stopped,
    details: { ...facts },
    remedies: [
      holdfast(["wait", id], "waits for it, and gives its result"),
      holdfast(["log", id, "--follow"], "shows the output of its check"),
      holdfast(["abort", id], "stops it; the lanes stay as they are"),
    ],
  });
}

/**
 * Null for a landing that has landed. No process runs it. The journal decides, as `abort` and `undo` change only
 * that, and the saved outcome gives the words.
 */
export function errorOf(context: Context, { id, journal, outcome }: LandingRecord): HoldfastError | null {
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

/** The landing with the id `word`, else that of the lane which it names. Without a word, see `WaitOptions`. */
export async function landingToWaitFor(context: Context, word?: string): Promise<string> {
  const { repo } = context;
  if (word !== undefined && await findRecord(context, word)) return word;
  const [all, { refs, worktrees }] = await Promise.all([listRecords(context), readSurvey(repo)]);
  const records = all.filter(({ journal }) => (journal?.kind ?? "land") === "land");
  const branch = word ?? currentLane(repo, worktrees);
  const unfinished = records.filter((record) =>
    record.journal?.ending === null ||
    (!record.journal && !record.outcome?.endedAt && isUnderWay(repo, record))
  );
  const nothing = (message: string): HoldfastError =>
    refusal(
      "nothing-open",
      message,
      holdfast(["log"], "lists the landings; wait takes any of their ids"),
    );

  // In a lane, the result of another lane, or of its own earlier commits, would be taken for that of its work.
  const own = branch === null ? undefined : latestOfLane(unfinished, branch) ?? latestOfLane(records, branch);
  const isTarget = records.some(({ facts }) => facts.target === branch);
  if (own && !isTarget) {
    const hasMoved = own.facts.lanes.some(({ name, tip }) =>
      name === branch && tip !== (refs.lane(name) ?? tip)
    );
    if (unfinished.includes(own) || !hasMoved) return own.id;
    throw nothing(`${branch} has changed since its last landing, ${own.id}, and no landing holds it.`);
  }
  if (word !== undefined) throw unknownLanding(context, word, `No landing has the id or the lane ${word}.`);
  if (repo.gitDir !== repo.commonDir && !isTarget) {
    throw nothing(`No landing holds ${branch ?? "this worktree"}.`);
  }
  if (!records[0]) throw nothing("No landing has been made here.");
  if (unfinished.length <= 1) return (unfinished[0] ?? records[0]).id;
  throw usageError(
    `Several landings could be meant. Name one: ${listed(unfinished.map(({ id }) => id), 10)}.`,
    ...unfinished.slice(0, 10).map(({ id, facts: { lanes, target } }) =>
      holdfast(["wait", id], `${listed(lanes.map(({ name }) => name), 3)} on ${target}`)
    ),
  ).withDetails({ ids: unfinished.map(({ id }) => id) });
}
