// Which landing a command means: by its id, by one of its lanes, or by where the caller stands.
import { currentLane } from "../audit/lanes.ts";
import { branchName, type Refs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { landingOfScratch } from "../git/scratch_mark.ts";
import { readSurvey, type Survey } from "../git/survey.ts";
import type { Context } from "../repo/context.ts";
import { targetName } from "../repo/target.ts";
import { holdfast, type HoldfastError, must, refusal, usageError } from "../system/errors.ts";
import { listed } from "../system/text.ts";
import { claimedLanes, isFinished, type Journal } from "./journal.ts";
import { findRecord, isUnderWay, type LandingRecord, listRecords } from "./landing_record.ts";
import { withoutReplaced } from "./landings.ts";
import { laneWords } from "./lane_words.ts";
import { liveEntries, type QueueEntry, readQueueEntry } from "./queue_entry.ts";

type Verb = "resume" | "abort" | "undo" | "wait" | "log";

/** A landing, or a run of `holdfast check` in a queue. */
export interface LandingOrCheck {
  id: string;
  target: string;
  /** The lanes that it lands. */
  lanes: string[];
  /** Absent for a check. */
  record?: LandingRecord;
  /** It waits or runs in a queue. */
  entry?: QueueEntry;
  /** The lane by whose name the caller has asked for it. For `undo`, also the lane in which the caller stands. */
  named?: string;
}

const ENDED = {
  landed: "landed",
  dropped: "dropped its lanes",
  aborted: "was aborted",
  undone: "was undone",
};

export async function landingMeant(context: Context, verb: Verb, given?: string): Promise<LandingOrCheck> {
  const { repo } = context;
  const word = given ?? landingOfScratch(repo) ?? undefined;
  const byId = word === undefined ? undefined : await findById(context, word);
  if (byId) return accepted(verb, byId);

  const [all, survey] = await Promise.all([listAll(context), readSurvey(repo)]);
  const [named] = word === undefined ? [] : (await laneWords(context, survey, [word])).map(branchName);
  const place = named === undefined ? await standing(repo, all, survey) : { lane: named, target: null };
  const { lane, target } = place;
  const isOwnTarget = lane === null && repo.gitDir !== repo.commonDir && target !== place.usualTarget;
  const near = all.filter((one) =>
    lane !== null ? concerns(one, lane, verb) : !isOwnTarget || one.target === target
  );
  if (word !== undefined && near.length === 0) {
    const message = `There is no landing ${word}, and none has a lane of that name.`;
    throw refusal("unknown-landing", message, holdfast(["log"], "lists the landings"));
  }

  const found = verb === "undo" && named === undefined
    ? latestToUndo(near, lane === null ? target : null)
    : choose(repo, verb, near, lane, survey.refs);
  // Inside a lane, `undo` takes back nothing of the other lanes that have landed with it.
  const journal = found?.record?.journal;
  const isOwnPart = verb === "undo" && lane !== null && journal && isFinished(journal);
  if (found) return { ...found, named: isOwnPart ? lane : named };
  if (named !== undefined) return { ...accepted(verb, must(near[0])), named };
  throw noneMeant(repo, verb, all, near, lane);
}

async function findById(context: Context, id: string): Promise<LandingOrCheck | undefined> {
  const record = await findRecord(context, id) ?? undefined;
  const entry = /^[a-z0-9]+$/.test(id)
    ? readQueueEntry(context.repo, record?.id ?? id) ?? undefined
    : undefined;
  return record || entry ? meantOf(record, entry) : undefined;
}

/** Newest first. */
async function listAll(context: Context): Promise<LandingOrCheck[]> {
  const entries = new Map(liveEntries(context.repo).map((entry) => [entry.id, entry]));
  const records = await listRecords(context);
  const current = new Set(withoutReplaced(records.flatMap(({ journal }) => journal ?? [])));
  const landings = records.filter(({ journal }) => !journal || current.has(journal))
    .map((record) => meantOf(record, entries.get(record.id)));
  for (const { id } of records) entries.delete(id);
  return [...landings, ...Array.from(entries.values(), (entry) => meantOf(undefined, entry))];
}

function meantOf(record: LandingRecord | undefined, entry: QueueEntry | undefined): LandingOrCheck {
  if (!record) return { ...must(entry), entry };
  const rows = record.journal ? claimedLanes(record.journal) : record.facts.lanes;
  return {
    id: record.id,
    target: record.facts.target,
    lanes: entry?.lanes ?? rows.map(({ name }) => name),
    record,
    entry,
  };
}

/** `wait` and `log` also show a landing that has left the lane out. */
function concerns({ lanes, record }: LandingOrCheck, lane: string, verb: Verb): boolean {
  if (verb !== "wait" && verb !== "log") return lanes.includes(lane);
  const kind = record?.journal?.kind ?? "land";
  return (kind === "land" || (kind === "drop" && verb === "log")) &&
    record?.facts.lanes.some(({ name, state }) => name === lane && state !== "excluded") === true;
}

/** Whether the caller stands in a lane, or on a target. A branch that has been both is what it was last. */
async function standing(
  repo: Repository,
  all: LandingOrCheck[],
  { refs, worktrees }: Survey,
): Promise<{ lane: string | null; target: string | null; usualTarget?: string | null }> {
  const branch = currentLane(repo, worktrees);
  const usualTarget = await targetName(repo, refs).catch(() => null);
  const last = all.find((one) => one.target === branch || (branch !== null && one.lanes.includes(branch)));
  const isLane = branch !== usualTarget && (last ? last.target !== branch : repo.gitDir !== repo.commonDir);
  return {
    lane: isLane ? branch : null,
    target: last?.target === branch ? branch : usualTarget,
    usualTarget,
  };
}

/** Whether `verb` has something to do for it now. */
function isUnfinished(repo: Repository, verb: Verb, { record, entry }: LandingOrCheck): boolean {
  if (verb === "wait" && (record?.journal?.kind ?? entry?.kind ?? "land") !== "land") return false;
  if (record?.journal?.ending === null) return true;
  if (verb === "abort") return entry !== undefined;
  return verb === "wait" && !!record && !record.journal && !record.outcome?.endedAt &&
    isUnderWay(repo, record);
}

function choose(
  repo: Repository,
  verb: Verb,
  near: LandingOrCheck[],
  lane: string | null,
  refs: Refs,
): LandingOrCheck | undefined {
  if (verb === "log") return near[0];
  if (verb === "undo") {
    return near.find(({ record }) =>
      record?.journal && record.journal.ending !== "aborted" && record.journal.ending !== "undone"
    );
  }
  const unfinished = near.filter((one) => isUnfinished(repo, verb, one));
  if (unfinished.length > 0) return unfinished.length === 1 || lane !== null ? unfinished[0] : undefined;
  const latest = near.find(({ record }) => record && (record.journal?.kind ?? "land") === "land");
  if (verb !== "wait" || !latest) return undefined;
  // The result of a lane's earlier commits would be taken for that of its present work.
  const hasMoved = latest.record?.facts.lanes.some(({ name, tip }) =>
    name === lane && tip !== (refs.lane(name) ?? tip)
  );
  if (!hasMoved) return latest;
  throw nothingToWaitFor(
    `${lane} has changed since its last landing, ${latest.id}, and no landing holds it.`,
  );
}

/** An undo that was cut short, else the latest landing that has changed anything, on `target` if it has any. */
function latestToUndo(near: LandingOrCheck[], target: string | null): LandingOrCheck | undefined {
  const recorded = near.flatMap((one) => one.record?.journal ? [{ one, journal: one.record.journal }] : []);
  const open = recorded.filter(({ journal }) => journal.ending === null);
  const ofTarget = recorded.filter(({ journal }) => journal.target === target);
  const latest = open.find(({ journal }) => journal.phase === "undoing") ??
    (ofTarget.length > 0 ? ofTarget : recorded).find(({ journal }) => hasChangedAnything(journal)) ?? open[0];
  if (latest?.journal.ending === "undone") {
    throw nothingOpen(
      latest.journal,
      "undo",
      `The latest landing, ${latest.one.id} on ${latest.journal.target},`,
    );
  }
  return latest?.one;
}

/** False for one that waits before its publish, and for one that only found its lanes landed and gone. */
function hasChangedAnything(journal: Journal): boolean {
  const { ending, candidate, before, earlier } = journal;
  if (ending === "aborted" || candidate === null) return false;
  return candidate !== before || earlier.length > 0 || ending === null ||
    claimedLanes(journal).some(({ hasBranch }) => hasBranch);
}

/** Refuses a landing that was named, and with which `verb` can do nothing. */
function accepted(verb: Verb, meant: LandingOrCheck): LandingOrCheck {
  const { id, record, entry } = meant;
  const journal = record?.journal;
  if (verb === "abort" && entry) return meant;
  if (!record) {
    const what = entry?.kind === "check"
      ? "is a run of holdfast check, which keeps no record"
      : "has only just begun";
    throw refusal(
      "unknown-landing",
      `${id} ${what}.`,
      holdfast(["status"], "shows where it stands, and its log"),
    );
  }
  if (verb === "wait" || verb === "log" || journal?.ending === null) return meant;
  if (!journal) {
    throw refusal(
      "unknown-landing",
      `There is no landing ${id} to ${verb}.`,
      holdfast(["log", id], "shows what became of it"),
    );
  }
  if (verb === "undo" && isFinished(journal)) return meant;
  throw nothingOpen(journal, verb, `Landing ${id}`);
}

function noneMeant(
  repo: Repository,
  verb: Verb,
  all: LandingOrCheck[],
  near: LandingOrCheck[],
  lane: string | null,
): HoldfastError {
  if (verb === "wait" && !near.some((one) => isUnfinished(repo, verb, one))) {
    return nothingToWaitFor(lane === null ? "No landing has been made here." : `No landing holds ${lane}.`);
  }
  const choices = all.filter((one) =>
    isUnfinished(repo, verb, one) ||
    (verb === "undo" && one.record?.journal && isFinished(one.record.journal))
  );
  const shown = choices.slice(0, 10);
  if (shown.length > 0) {
    const problem = lane === null ? "Several landings could be meant" : `No landing to ${verb} holds ${lane}`;
    return usageError(
      `${problem}. Name one: ${listed(shown.map(({ id }) => id), 10)}.`,
      ...shown.map(({ id, lanes, target }) => holdfast([verb, id], `${listed(lanes, 3)} on ${target}`)),
    ).withDetails({ ids: choices.map(({ id }) => id) });
  }
  const last = all.find(({ record }) => record?.journal)?.record?.journal;
  return last ? nothingOpen(last, verb, `The last landing, ${last.id} on ${last.target},`) : refusal(
    "nothing-open",
    `There is nothing to ${verb}: no landing has been made here.`,
    holdfast(["status"]),
  );
}

function nothingOpen(journal: Journal, verb: Verb, subject: string): HoldfastError {
  const { id, target, ending } = journal;
  return refusal(
    "nothing-open",
    `There is nothing to ${verb}. ${subject} ${ENDED[ending ?? "landed"]}.`,
    isFinished(journal) && verb === "abort"
      ? holdfast(["undo", id], "takes it back")
      : holdfast(["log"], "lists the landings"),
  ).withDetails({ last: { id, target, outcome: ending } });
}

function nothingToWaitFor(message: string): HoldfastError {
  return refusal(
    "nothing-open",
    message,
    holdfast(["log"], "lists the landings; wait takes any of their ids"),
  );
}
