// Which landing `resume`, `abort` and `undo` mean.
import { landingOfScratch } from "../scratch/conflict_worktree.ts";
import type { Context } from "../repo/context.ts";
import { type HoldfastError, refusal, remedy, usageError } from "../system/errors.ts";
import type { Refs } from "../git/refs.ts";
import { listWorktrees } from "../git/worktrees.ts";
import { claimedLanes, isFinished, type Journal } from "../journal/journal.ts";
import { findJournal, listLandings } from "../journal/journal_store.ts";
import { currentLane } from "../audit/lanes.ts";
import { targetName } from "../repo/target.ts";
import { listed } from "../system/text.ts";

type Verb = "resume" | "abort" | "undo";

const ENDED = {
  landed: "landed",
  dropped: "dropped its lanes",
  aborted: "was aborted",
  undone: "was undone",
} as const;

export async function whichLanding(
  context: Context,
  refs: Refs,
  verb: Verb,
  given: string | undefined,
): Promise<Journal> {
  const id = given ?? landingOfScratch(context.repo);
  if (id !== null) {
    const journal = await findJournal(context, id, refs);
    if (!journal) {
      throw refusal("unknown-landing", `There is no landing ${id}.`, remedy("holdfast log", "lists them"));
    }
    if (journal.ending === null || (verb === "undo" && isFinished(journal))) return journal;
    throw nothingOpen(journal, verb, `Landing ${id}`);
  }

  const all = await listLandings(context, refs, "all");
  const branch = currentLane(context.repo, await listWorktrees(context.repo));
  const target = await targetName(context.repo, refs).catch(() => null);
  const isTarget = branch === target || all.some((journal) => journal.target === branch);
  const ofLane = all.filter((journal) => claimedLanes(journal).some(({ name }) => name === branch));
  // A linked worktree on any other branch is someone's lane, and only its own landing is its business.
  const isInLane = branch !== null && !isTarget &&
    (ofLane.length > 0 || context.repo.gitDir !== context.repo.commonDir);
  const near = isInLane ? ofLane : all;
  const open = near.filter(({ ending }) => ending === null);

  if (verb === "undo") {
    const ofTarget = isInLane
      ? []
      : all.filter((journal) => journal.target === (isTarget && branch ? branch : target));
    // One that waits before its publish has nothing to take back, and may be someone else's.
    const hasMoved = ({ ending, candidate }: Journal): boolean => ending !== "aborted" && candidate !== null;
    const pool = ofTarget.length > 0 ? ofTarget : near;
    const latest = open.find(({ phase }) => phase === "undoing") ?? pool.find(hasMoved) ?? open[0];
    if (latest?.ending === "undone") throw nothingOpen(latest, verb, `The latest landing, ${latest.id},`);
    if (latest) return latest;
  } else if (open.length === 1 && open[0]) return open[0];

  const choices = all.filter((journal) =>
    journal.ending === null || (verb === "undo" && isFinished(journal))
  );
  if (choices.length > 0) throw ambiguous(verb, choices, isInLane && open.length === 0 ? branch : null);
  if (all[0]) throw nothingOpen(all[0], verb, `The last landing, ${all[0].id},`);
  throw refusal(
    "nothing-open",
    `There is nothing to ${verb}: no landing has been made here.`,
    remedy("holdfast status"),
  );
}

function nothingOpen(journal: Journal, verb: Verb, subject: string): HoldfastError {
  const { id, target, ending } = journal;
  return refusal(
    "nothing-open",
    `There is nothing to ${verb}. ${subject} on ${target} ${ENDED[ending ?? "landed"]}.`,
    isFinished(journal) && verb === "abort"
      ? remedy(`holdfast undo ${id}`, "takes it back")
      : remedy("holdfast log"),
  ).withDetails({ last: { id, target, outcome: ending } });
}

function ambiguous(verb: Verb, choices: Journal[], lane: string | null): HoldfastError {
  const shown = choices.slice(0, 10);
  const problem = lane === null ? "Several landings could be meant" : `No landing to ${verb} holds ${lane}`;
  return usageError(
    `${problem}. Name one: ${listed(shown.map(({ id }) => id), 10)}.`,
    ...shown.map((journal) => {
      const lanes = listed(claimedLanes(journal).map(({ name }) => name), 3);
      return remedy(`holdfast ${verb} ${journal.id}`, `${lanes} on ${journal.target}`);
    }),
  ).withDetails({ ids: choices.map(({ id }) => id) });
}
