// `undo --lane`: which lanes of a landing may go alone, and which of its commits are theirs.
import { History } from "../audit/history.ts";
import { readLandingTrailers } from "../audit/trailers.ts";
import type { CompletedMove } from "../claim/proof.ts";
import { readCommits } from "../git/commits.ts";
import { branchName } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { readSurvey } from "../git/survey.ts";
import { abortRemedy, resumeRemedy } from "../records/commands.ts";
import { claimedLanes, type Journal, type JournalLane, movesOf } from "../records/journal.ts";
import { laneWords } from "../records/lane_words.ts";
import type { Context } from "../repo/context.ts";
import { sharesOf } from "../stack/shares.ts";
import { holdfast, refusal } from "../system/errors.ts";
import { listed } from "../system/text.ts";

/** The journal with its `undoLanes` set to the lanes that `words` name, unless those are all of its lanes. */
export async function narrowed(context: Context, journal: Journal, words: string[] = []): Promise<Journal> {
  const { id } = journal;
  const all = claimedLanes(journal).map(({ name }) => name);
  const given = words.length > 0 ? await laneWords(context, await readSurvey(context.repo), words) : all;
  const names = [...new Set(given.map(branchName))].sort();
  const isWhole = names.length === all.length && all.every((name) => names.includes(name));
  if (journal.phase === "undoing") {
    refuseOtherUndo(journal, isWhole ? undefined : names);
    return journal;
  }
  if (isWhole) return journal;
  for (const name of names) refuseUnclaimed(journal, name);
  if (journal.ending === null) {
    throw refusal(
      "landing-open",
      `Landing ${id} is open, and single lanes can be taken back only from a finished one.`,
      resumeRemedy(id, "finish it first"),
      abortRemedy(journal),
    );
  }
  if (journal.request.mission !== undefined) {
    throw refusal(
      "whole-mission",
      `Landing ${id} landed the mission ${journal.request.mission}, which is taken back as a whole.`,
      holdfast(["undo", id], "takes all of it back"),
    );
  }
  await refuseSharedCommits(context.repo, journal, names);
  return { ...journal, undoLanes: names };
}

/** An undo that was cut short must be finished as it was begun. */
export function refuseOtherUndo({ id, undoLanes }: Journal, asked: string[] | undefined): void {
  if (undoLanes?.join("\0") === asked?.join("\0")) return;
  throw refusal(
    "landing-open",
    `An undo of ${undoLanes ? listed(undoLanes) : "all lanes"} of landing ${id} was cut short.`,
    resumeRemedy(id, "finish that first"),
  );
}

function refuseUnclaimed(journal: Journal, name: string): void {
  const lane = journal.lanes.find((one) => one.name === name);
  if (lane && !lane.isLeftOut) return;
  const details = holdfast(["log", journal.id], "shows its lanes");
  if (lane?.isTakenBack) {
    throw refusal("nothing-open", `There is nothing to undo. ${name} has been taken back already.`, details);
  }
  const others = listed(claimedLanes(journal).map((one) => one.name));
  throw refusal("unknown-lane", `Landing ${journal.id} did not take ${name}. It took ${others}.`, details);
}

/** A commit comes with the first lane that has it. A lane cannot go alone if that took another's commits out too. */
async function refuseSharedCommits(repo: Repository, journal: Journal, names: string[]): Promise<void> {
  const [move] = movesOf(journal);
  if (!move) return;
  const lanes = claimedLanes(journal).filter(({ proven }) => !proven);
  const history = await History.read(repo, move.before, lanes.map(({ tip }) => tip));
  const shares = sharesOf(history, lanes);
  const needed = new Set(names);
  for (const [name, { commits, stackedOn }] of shares) {
    if ([...stackedOn].some((lower) => needed.has(lower))) needed.add(name);
    // All of this lane came with another.
    if (needed.has(name) && commits.length === 0) { for (const other of stackedOn) needed.add(other); }
  }
  const others = [...needed].filter((name) => !names.includes(name));
  if (others.length === 0) return;
  throw refusal(
    "stacked-lane",
    `${listed(names)} cannot be taken back without ${listed(others)}: they share commits.`,
    holdfast(
      ["undo", journal.id, ...[...needed].flatMap((name) => ["--lane", name])],
      "takes them back together",
    ),
  );
}

export function lanesToUndo(journal: Journal): JournalLane[] {
  return claimedLanes(journal).filter(({ name }) => journal.undoLanes?.includes(name) ?? true);
}

/** The parts of the target's history that the undo takes back, oldest first. */
export async function movesToUndo(repo: Repository, journal: Journal): Promise<CompletedMove[]> {
  const [move] = movesOf(journal);
  if (!move || (!journal.undoLanes && !journal.lanes.some(({ isTakenBack }) => isTakenBack))) {
    return movesOf(journal);
  }
  const going = new Set(lanesToUndo(journal).map(({ name }) => name));
  const merged = journal.lanes.filter(({ isLeftOut, isTakenBack, proven }) =>
    (!isLeftOut || isTakenBack) && !proven
  );
  const restored = journal.claim?.lanes.filter(({ restoration }) => restoration) ?? [];
  const commits = await readCommits(repo, [move.after, `^${move.before}`], ["--first-parent", "--reverse"]);
  const moves: CompletedMove[] = [];
  let before = move.before;
  for (const { oid, message } of commits) {
    // A lane's last commit names the lane's tip. One that brings lost content back comes in the lanes' order.
    const { original = [], covers = [], restores = [] } = readLandingTrailers(message) ?? {};
    const lane = restores.length > 0
      ? restored.shift()
      : merged.find(({ tip }) => original.includes(tip) || covers.includes(tip));
    if (!lane) continue;
    if (going.has(lane.name)) {
      const joined = moves.at(-1)?.after === before ? moves.pop() : undefined;
      moves.push({ before: joined?.before ?? before, after: oid });
    }
    before = oid;
  }
  return moves;
}
