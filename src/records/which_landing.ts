// Which landing `resume`, `abort` and `undo` mean.
import { currentLane } from "../audit/lanes.ts";
import type { Refs } from "../git/refs.ts";
import { landingOfScratch } from "../git/scratch_mark.ts";
import { listWorktrees } from "../git/worktrees.ts";
import type { Context } from "../repo/context.ts";
import { targetName } from "../repo/target.ts";
import { holdfast, type HoldfastError, must, refusal, usageError } from "../system/errors.ts";
import { listed } from "../system/text.ts";
import { claimedLanes, isFinished, type Journal } from "./journal.ts";
import { findJournal, listLandings } from "./journal_store.ts";
import { allEntries, liveEntries, type QueueEntry } from "./queue_entry.ts";

type Verb = "resume" | "abort" | "undo";

const ENDED = {
  landed: "landed",
  dropped: "dropped its lanes",
  aborted: "was aborted",
  undone: "was undone",
} as const;

/** A landing that has not ended, or a check. One that is only in the queue has no journal yet. */
type Choice = Pick<QueueEntry, "id" | "target" | "lanes">;

function choiceOf(journal: Journal): Choice {
  return { ...journal, lanes: claimedLanes(journal).map(({ name }) => name) };
}

/** All landings, newest first, and where the caller stands: on which target, or in which lane. */
async function standing(
  context: Context,
  refs: Refs,
): Promise<{ all: Journal[]; target: string | null; lane: string | null }> {
  const { repo } = context;
  const all = await listLandings(context, refs, "all");
  const branch = currentLane(repo, await listWorktrees(repo));
  const target = await targetName(repo, refs).catch(() => null);
  if (branch === target || all.some((journal) => journal.target === branch)) {
    return { all, target: branch ?? target, lane: null };
  }
  // A linked worktree on any other branch is someone's lane, and only its own landing is its business.
  const isLane = repo.gitDir !== repo.commonDir ||
    [...all.map(choiceOf), ...liveEntries(repo)].some((one) => holds(one, branch));
  return { all, target, lane: isLane ? branch : null };
}

function holds({ lanes }: Choice, lane: string | null): boolean {
  return lane !== null && lanes.includes(lane);
}

/** The waiting or running caller that `abort` means. Null where it means none of those. */
export async function whichQueued(
  context: Context,
  refs: Refs,
  given: string | undefined,
): Promise<QueueEntry | null> {
  const { repo } = context;
  const entries = liveEntries(repo);
  const word = given ?? landingOfScratch(repo);
  if (word !== null) {
    return allEntries(repo).find(({ id }) => id === word) ?? entries.find((one) => holds(one, word)) ?? null;
  }
  if (entries.length === 0) return null;
  const { all, lane } = await standing(context, refs);
  if (lane !== null) return entries.find((one) => holds(one, lane)) ?? null;
  const stopped = all.filter(({ id, ending }) => ending === null && !entries.some((one) => one.id === id));
  const choices = [...entries, ...stopped.map(choiceOf)];
  if (choices.length > 1) throw ambiguous("abort", choices, null);
  return must(entries[0]);
}

export async function whichLanding(
  context: Context,
  refs: Refs,
  verb: Verb,
  given: string | undefined,
): Promise<Journal> {
  const word = given ?? landingOfScratch(context.repo);
  if (word !== null) return await namedLanding(context, refs, verb, word);

  const { all, target, lane } = await standing(context, refs);
  const near = lane === null ? all : all.filter((journal) => holds(choiceOf(journal), lane));
  const open = near.filter(({ ending }) => ending === null);

  if (verb === "undo") {
    const ofTarget = lane === null ? all.filter((journal) => journal.target === target) : [];
    const pool = ofTarget.length > 0 ? ofTarget : near;
    const latest = open.find(({ phase }) => phase === "undoing") ?? pool.find(hasChangedAnything) ?? open[0];
    if (latest?.ending === "undone") throw nothingOpen(latest, verb, `The latest landing, ${latest.id},`);
    if (latest) return latest;
  } else if (open.length === 1 && open[0]) return open[0];

  const choices = all.filter((journal) =>
    journal.ending === null || (verb === "undo" && isFinished(journal))
  );
  if (choices.length > 0) throw ambiguous(verb, choices.map(choiceOf), open.length === 0 ? lane : null);
  if (all[0]) throw nothingOpen(all[0], verb, `The last landing, ${all[0].id},`);
  throw refusal(
    "nothing-open",
    `There is nothing to ${verb}: no landing has been made here.`,
    holdfast(["status"]),
  );
}

/** `word` is an id. For `resume` and `abort` it may also be a lane that an open landing holds. */
async function namedLanding(context: Context, refs: Refs, verb: Verb, word: string): Promise<Journal> {
  const byId = await findJournal(context, word, refs);
  const journal = byId ??
    (await listLandings(context, refs, "all")).find((one) => holds(choiceOf(one), word));
  if (!journal) {
    throw refusal("unknown-landing", `There is no landing ${word}.`, holdfast(["log"], "lists them"));
  }
  const { id } = journal;
  if (!byId && verb === "undo") {
    throw refusal(
      "unknown-landing",
      `${word} is a lane, and undo takes a landing's id. The lane's latest landing is ${id}.`,
      holdfast(["undo", id, "--lane", word], "takes that lane back"),
      holdfast(["undo", id], "takes the whole landing back"),
    );
  }
  if (journal.ending === null || (verb === "undo" && isFinished(journal))) return journal;
  throw nothingOpen(journal, verb, `Landing ${id}`);
}

/** False for one that waits before its publish, and for one that only found its lanes landed and gone. */
function hasChangedAnything(journal: Journal): boolean {
  const { ending, candidate, before, earlier } = journal;
  if (ending === "aborted" || candidate === null) return false;
  return candidate !== before || earlier.length > 0 ||
    claimedLanes(journal).some(({ hasBranch }) => hasBranch) ||
    ending === null;
}

function nothingOpen(journal: Journal, verb: Verb, subject: string): HoldfastError {
  const { id, target, ending } = journal;
  return refusal(
    "nothing-open",
    `There is nothing to ${verb}. ${subject} on ${target} ${ENDED[ending ?? "landed"]}.`,
    isFinished(journal) && verb === "abort" ? holdfast(["undo", id], "takes it back") : holdfast(["log"]),
  ).withDetails({ last: { id, target, outcome: ending } });
}

function ambiguous(verb: Verb, choices: Choice[], lane: string | null): HoldfastError {
  const shown = choices.slice(0, 10);
  const problem = lane === null ? "Several landings could be meant" : `No landing to ${verb} holds ${lane}`;
  return usageError(
    `${problem}. Name one: ${listed(shown.map(({ id }) => id), 10)}.`,
    ...shown.map(({ id, lanes, target }) => holdfast([verb, id], `${listed(lanes, 3)} on ${target}`)),
  ).withDetails({ ids: choices.map(({ id }) => id) });
}
