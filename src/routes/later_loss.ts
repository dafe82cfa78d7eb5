// Asks the audit, after a landing has moved the target, whether the landing's content is still there.
import { acceptLoss } from "../audit/accepted.ts";
import { auditLanes } from "../audit/audit.ts";
import type { History } from "../audit/history.ts";
import { rowOf } from "../audit/lanes.ts";
import type { Missing } from "../audit/missing.ts";
import { partsOfMoves } from "../audit/parts.ts";
import { restorationsOf } from "../audit/restoration.ts";
import type { ClaimedLane } from "../claim/claim.ts";
import type { Repository } from "../git/repository.ts";
import { resumeRemedy } from "../records/commands.ts";
import { claimedLanes, type Journal, movesOf, resolvedConflicts } from "../records/journal.ts";
import type { Context } from "../repo/context.ts";
import { groupBy } from "../system/collections.ts";
import { holdfast, type HoldfastError, must, refusal, remedy } from "../system/errors.ts";
import { listed } from "../system/text.ts";

/**
 * What the target at `tip` lacks of the landing's own move, and of each lane that had landed before or was to be
 * reapplied. What the landing itself took out is no loss, and an older loss counts only under `--reapply`.
 */
async function laterLosses(
  repo: Repository,
  journal: Journal,
  tip: string,
): Promise<{ history: History; losses: { name: string; lost: Missing[] }[] }> {
  const [move] = movesOf(journal);
  const { before, after } = move ?? { before: journal.before, after: journal.before };
  const isReapplied = journal.request.loss === "reapply";
  const lanes = claimedLanes(journal).filter(({ proven }) => proven || isReapplied);
  const { history, audits } = await auditLanes(repo, tip, lanes);
  await history.readDownTo([before]);
  const ofMove = await partsOfMoves(history, move ? [move] : []);
  const counts = ({ depth, delivery }: Missing): boolean =>
    delivery.depth >= history.arrival(before) &&
    (depth < history.arrival(after) || (isReapplied && depth >= history.arrival(before)));
  const losses = [
    { name: `landing ${journal.id}`, lost: ofMove.filter(({ fate }) => fate === "lost") },
    ...audits.map(({ name, lost }) => ({ name, lost: lost.filter(counts) })),
  ];
  return { history, losses: losses.filter(({ lost }) => lost.length > 0) };
}

/** The paths whose landed content the target lacks at `tip`, which descends from the candidate. */
export async function lostSince({ repo }: Context, journal: Journal, tip: string): Promise<string[]> {
  // The verifier has proven the candidate's merges. Only a restoration's result is for the audit to judge.
  if (
    (tip === journal.candidate || tip === journal.batch?.tip) &&
    !journal.claim?.lanes.some(({ restoration }) => restoration)
  ) return [];
  const { losses } = await laterLosses(repo, journal, tip);
  return [...new Set(losses.flatMap(({ lost }) => lost.map(({ path }) => path)))];
}

/** What a landing claims in order to bring that content back. */
export async function restoringLanes(
  repo: Repository,
  journal: Journal,
  tip: string,
): Promise<{ history: History; lanes: ClaimedLane[] }> {
  const { history, losses } = await laterLosses(repo, journal, tip);
  const restorations = await restorationsOf(history, losses.map(({ lost }) => lost));
  const lanes = restorations.map((restoration, at) => (
    { name: must(losses[at]).name, tip: restoration.of, isLanded: true, restoration }
  ));
  // Someone else may have brought it back meanwhile.
  const nothing = { name: `landing ${journal.id}`, tip, isLanded: true };
  return { history, lanes: lanes.length > 0 ? lanes : [nothing] };
}

/**
 * Remembers the losses that a person chose: by `--accept-loss`, by leaving some lines out of a resolution, or by a
 * commit in another lane of the same stack. A resolution that drops all of the lane's changes to a file accepts nothing, and the lane is kept.
 */
export function rememberAcceptedLosses(repo: Repository, journal: Journal, tip: string): void {
  const { request } = journal;
  const conflictsOf = groupBy(resolvedConflicts(journal), ({ lane }) => lane);
  for (const { name, isInStack } of claimedLanes(journal)) {
    const isResolved = conflictsOf.get(name)?.every(({ dropped }) => dropped.length === 0);
    if (request.laterLoss === "accept") acceptLoss(repo, name, tip);
    else if (request.loss === "accept") acceptLoss(repo, name, must(journal.candidate));
    else if (isResolved) acceptLoss(repo, name, must(journal.candidate), { isByResolution: true });
    else if (isInStack && !conflictsOf.has(name)) {
      acceptLoss(repo, name, must(journal.candidate), { isByStack: true });
    }
  }
}

/** Bringing content back moves the target once more, which a pull request that has been merged cannot do. */
export function canRestore({ request }: Journal): boolean {
  return !request.pr;
}

export function contentGone(journal: Journal, paths: string[]): HoldfastError {
  const { id, target } = journal;
  const accept = resumeRemedy(id, "finish without it, if it was meant to go", "--accept-loss");
  const gone = { state: "reverted", reason: "content of the landing is gone" };
  const lanes = journal.lanes.map((lane) => ({ ...rowOf(lane), ...lane.isLeftOut ? {} : gone }));
  return refusal(
    "content-lost",
    `The landing reached ${target}, but its content is missing there: ${listed(paths)}.\n` +
      "Nothing more was removed, and the content can be brought back.",
    ...canRestore(journal)
      ? [
        resumeRemedy(id, "bring the content back, and finish", "--reapply"),
        accept,
        holdfast(["undo", id], "take the landing back, and keep the lanes"),
      ]
      : [
        remedy(`Commit that content on ${target} again, as by git revert of the commit that took it out.`),
        resumeRemedy(id, "finish, once it is back"),
        accept,
      ],
  ).withDetails({ lanes, after: journal.candidate });
}
