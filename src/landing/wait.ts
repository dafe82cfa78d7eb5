// Waits for a landing that another process runs, and gives its result. It changes nothing.
import process from "node:process";
import { auditLanes } from "../audit/audit.ts";
import { isAncestor } from "../git/commits.ts";
import { branchRef, readRef, readRefs } from "../git/refs.ts";
import { type Repository, withoutKeepingObjects } from "../git/repository.ts";
import { errorOfRecord, findRecord, isUnderWay, type LandingRecord } from "../records/landing_record.ts";
import { ownersOf } from "../records/owner.ts";
import { readRunningCheck } from "../records/queue_entry.ts";
import { type QueueRow, queueRows, secondsSince, timeInState } from "../records/queue_rows.ts";
import type { LandResult } from "../records/result.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { bellOf, inspectEntry, type LockEntry } from "../repo/lock.ts";
import { newestTarget } from "../repo/newest_target.ts";
import { STARTED_BY } from "../system/environment.ts";
import { EXIT, holdfast, HoldfastError, must, refusal } from "../system/errors.ts";
import { duration, listed, short } from "../system/text.ts";

/** The queue is read again after this many milliseconds times the square of its length, as all in it may read it. */
const QUEUE_PAUSE_MS = 5;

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
  const error = errorOfRecord(context, record) ?? await lossByRewrite(context, facts);
  if (!error) return facts;
  const details = { ...facts, ...error.details, warnings: facts.warnings };
  throw error.with({ details: { ...details, id: details.id ?? record.id } });
}

/** A reset or a rebase of the target may have come after the landing. One that kept the lanes' work only warns. */
async function lossByRewrite(
  context: Context,
  { id, target, after, lanes }: LandResult,
): Promise<HoldfastError | null> {
  const { repo } = context;
  const tip = await readRef(repo, branchRef(target));
  if (after === null || (tip !== null && await isAncestor(repo, after, tip).catch(() => false))) return null;
  const rewritten = `${target} has been rewritten since, and lacks the commit that landing ${id} made, ${
    short(after)
  }.`;
  const landed = lanes.filter(({ state }) => state === "landed").map(({ name, tip }) => ({
    name,
    tip,
    hasBranch: false,
  }));
  const newest = tip && (await newestTarget(context, await readRefs(repo), { given: target })).target.tip;
  const lost = newest
    ? (await withoutKeepingObjects(repo, (view) => auditLanes(view, newest, landed))).audits
      .filter(({ state }) => state !== "landed" && state !== "empty")
    : landed;
  if (lost.length === 0) {
    context.warn(rewritten);
    return null;
  }
  return refusal(
    "target-moved",
    `${rewritten} It also lacks the work of ${listed(lost.map(({ name }) => name))}.`,
    holdfast(["log", must(id)], "shows each lane's commit"),
  );
}

async function awaitEnd(context: Context, id: string, timeout = Infinity): Promise<LandingRecord> {
  const { repo, options: { signal } } = context;
  const started = new Date().toISOString();
  const deadline = Date.now() + timeout * 1000;
  const read = async (): Promise<LandingRecord> => {
    const record = await findRecord(context, id);
    if (!record) {
      throw refusal("unknown-landing", `There is no landing ${id}.`, holdfast(["log"], "lists the landings"));
    }
    return record;
  };
  let record = await read();
  const bell = bellOf(repo, record.id);
  const progress = progressOf(repo, record);
  let owners: LockEntry[] = [];
  try {
    for (let shown = -1;; await bell.pause({ until: deadline, signal })) {
      // To find the landing's processes, all tickets are listed. That is put off while those that are known live.
      if (
        owners.length === 0 ||
        owners.some(({ path }) => (inspectEntry(repo, path)?.liveness ?? "dead") === "dead")
      ) {
        if (!isUnderWay(repo, record)) {
          // The record was read before the process ended. Once it is read again, another may have begun.
          record = await read();
          if (!isUnderWay(repo, record)) return record;
        }
        owners = ownersOf(repo, record.id).filter(({ liveness }) => liveness !== "dead").slice(0, 1);
        refuseToWaitForParent(repo, record);
      }
      if (signal?.aborted || Date.now() >= deadline) {
        throw stillRunning(record.facts, `Landing ${record.id} is still running, and goes on.`);
      }
      const seconds = secondsSince(started);
      if (seconds !== shown) context.options.onProgress?.({ kind: "step", message: progress(), seconds });
      shown = seconds;
    }
  } finally {
    bell.close();
  }
}

function refuseToWaitForParent(repo: Repository, { id, facts }: LandingRecord): void {
  const parent = process.env[STARTED_BY];
  if (parent === undefined) return;
  if (!ownersOf(repo, id).some(({ caller }) => caller?.owner.token === parent)) return;
  throw stillRunning(facts, `Landing ${id} started this command from a hook or a check, and waits for it.`);
}

/** The function that it returns says where the landing stands. */
function progressOf(repo: Repository, { id, facts: { target } }: LandingRecord): () => string {
  let [rows, dueAt]: [QueueRow[], number] = [[], 0];
  return () => {
    const running = readRunningCheck(repo, target);
    if (running?.ids.includes(id)) {
      return `Landing ${id} is checking (${duration(secondsSince(running.since))})`;
    }
    if (Date.now() >= dueAt) {
      rows = queueRows(repo).filter((row) => row.target === target);
      dueAt = Date.now() + QUEUE_PAUSE_MS * rows.length ** 2;
    }
    const row = rows.find((one) => one.id === id);
    if (!row) return `Landing ${id} is running`;
    const ahead = row.state === "waiting" ? `, ${rows.indexOf(row)} ahead` : "";
    return `Landing ${id} is ${row.state} (${timeInState(row)})${ahead}`;
  };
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
