// Content that a landing put on the target, and that a later commit took out again.
import type { ClaimedLane } from "../claim/claim.ts";
import type { Context } from "../repo/context.ts";
import { type HoldfastError, must, refusal } from "../system/errors.ts";
import { type Change, changesBetween } from "../git/diff.ts";
import { History } from "../audit/history.ts";
import { claimedLanes, type Journal, movesOf } from "../journal/journal.ts";
import { resumeRemedy } from "./landing_result.ts";
import { findLosses, restorationsOf } from "../audit/loss.ts";
import { listed } from "../system/text.ts";

/** Of the landing's own move, and of each lane that it found landed. What the landing itself took out is no loss. */
async function laterLosses(history: History, journal: Journal): Promise<{ of: string; lost: Change[] }[]> {
  const [first] = movesOf(journal);
  const ranges = [
    ...first ? [{ fork: first.before, tip: first.after }] : [],
    ...claimedLanes(journal).flatMap(({ proven }) => proven ?? []),
  ];

  const [losses, changes] = await Promise.all([
    findLosses(history, ranges),
    changesBetween(history.repo, first?.after ?? journal.before, history.target),
  ]);
  const changedSince = new Set(changes.map(({ path }) => path));
  return losses.map(({ lost }, at) => ({
    of: must(ranges[at]).tip,
    lost: lost.filter(({ path }) => changedSince.has(path)),
  }))
    .filter(({ lost }) => lost.length > 0);
}

/** The paths whose landed content the target no longer has at `tip`, which descends from the candidate. */
export async function lostSince({ repo }: Context, journal: Journal, tip: string): Promise<string[]> {
  if (tip === journal.candidate) return [];
  const losses = await laterLosses(await History.read(repo, tip, []), journal);
  return [...new Set(losses.flatMap(({ lost }) => lost.map(({ path }) => path)))];
}

/** What a landing claims in order to bring that content back. */
export async function restoringLanes(history: History, journal: Journal): Promise<ClaimedLane[]> {
  const restorations = await restorationsOf(history, await laterLosses(history, journal));
  const nameOf = (tip: string): string =>
    journal.lanes.find(({ proven }) => proven?.tip === tip)?.name ?? `landing ${journal.id}`;
  const lanes = restorations.map((restoration) => ({
    name: nameOf(restoration.of),
    tip: restoration.of,
    isLanded: true,
    restoration,
  }));
  // Someone else may have brought it back meanwhile.
  return lanes.length > 0 ? lanes : [{ name: nameOf(history.target), tip: history.target, isLanded: true }];
}

export function contentGone(journal: Journal, paths: string[]): HoldfastError {
  const { id, target } = journal;
  const error = refusal(
    "content-lost",
    `The landing reached ${target}, but a later commit took its content out again: ${listed(paths)}.\n` +
      "Nothing more was removed, and the content can be brought back.",
    resumeRemedy(id, "bring the content back, and finish", "--reapply"),
    { action: `holdfast undo ${id}`, effect: "take the landing back, and keep the lanes" },
  );
  const lanes = journal.lanes.map(({ name, tip, kept, state, reason, isLeftOut }) => (
    isLeftOut
      ? { name, tip, kept, state, reason }
      : { name, tip, kept, state: "reverted", reason: "content of the landing is gone" }
  ));
  error.details = { lanes, after: journal.candidate };
  return error;
}
