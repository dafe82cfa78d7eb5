// Refuses a lane whose own merges, rebases or resets have taken work back, or have left conflict markers.
import { isDetachedLane } from "../audit/lanes.ts";
import { judgeOfConfig } from "../losses/by_rule.ts";
import { findMistakes, type MergeMistakes } from "../losses/lanes.ts";
import { describeLosses, restorableOf } from "../losses/loss.ts";
import { describeMarkers } from "../losses/markers.ts";
import { noteNamed, unacceptedMistakes } from "../losses/named.ts";
import { claimedLanes, type Journal } from "../records/journal.ts";
import { sharesOf } from "../stack/shares.ts";
import { again, holdfast, type HoldfastError, laneArgs, must, refusal, remedy } from "../system/errors.ts";
import { listed, short } from "../system/text.ts";
import type { Plan } from "./make_plan.ts";
import type { Landing } from "./states.ts";

/** By lane, the mistakes that `candidate` has and nobody has accepted. Without a candidate, those of each lane's tip. */
export async function mistakesOf(
  { history, audits, target }: Plan,
  journal: Journal,
  candidate?: string,
): Promise<Map<string, MergeMistakes>> {
  const { repo } = history;
  const shares = sharesOf(history, claimedLanes(journal));
  const lanes = audits.flatMap((audit) => {
    const share = shares.get(audit.name);
    return share && audit.ahead > 0 ? [{ ...audit, below: share.boundary }] : [];
  });
  const found = await findMistakes(history, lanes, { candidate, judge: judgeOfConfig(repo, target.config) });
  const { acceptedLosses } = journal.request;
  return new Map([...found].flatMap(([lane, mistakes]): [string, MergeMistakes][] => {
    const { losses, markers } = unacceptedMistakes(repo, lane, mistakes, acceptedLosses);
    return losses.length + markers.length > 0 ? [[lane, { losses, markers }]] : [];
  }));
}

/** What the lane has done, in one line. */
export function describeMistakes({ losses, markers }: MergeMistakes): string {
  const pathsOf = (some: { path: string }[]): string => listed(new Set(some.map(({ path }) => path)));
  return markers.length > 0
    ? `has conflict markers in ${pathsOf(markers)}`
    : `takes back changes to ${pathsOf(losses)} that were not in conflict`;
}

/** The refusal for the first lane of `mistakes`. */
export function mistakesError(
  { context, purpose }: Landing,
  journal: Journal,
  mistakes: ReadonlyMap<string, MergeMistakes>,
): HoldfastError {
  const [lane, { losses, markers }] = must([...mistakes][0]);
  const hasMarkers = markers.length > 0;
  if (purpose !== "dry-run") noteNamed(context.repo, lane, hasMarkers ? markers : losses);
  const skip = claimedLanes(journal).length > mistakes.size && purpose !== "check"
    ? [again(["--skip-failing"], `lands the others, without ${listed(mistakes.keys())}`)]
    : [];
  const headline = `${lane} ${describeMistakes({ losses, markers })}. ${journal.target} has not moved.`;
  const rows = (some: typeof markers | typeof losses) => some.map(({ path }) => path);
  const details = { slip: { lane, paths: [...new Set(rows(hasMarkers ? markers : losses))] } };
  if (hasMarkers) {
    return refusal(
      "conflict-markers",
      [headline, ...describeMarkers(markers)].join("\n"),
      remedy(`Resolve them in ${lane}, commit, and run the same command again.`),
      ...skip,
      ...markers.some(({ isOfMerge }) => isOfMerge)
        ? []
        : [remedy("Or add --accept-loss, if the files only quote a conflict.")],
    ).withDetails(details);
  }
  const mayRestore = restorableOf(losses).length > 0 && !isDetachedLane(lane) &&
    journal.lanes.some(({ name, hasBranch }) => name === lane && hasBranch);
  return refusal(
    "taken-back",
    [headline, ...describeLosses(losses), causeOf(losses)].join("\n"),
    mayRestore
      ? holdfast(laneArgs(["update"], [lane], "--restore"), `commits them to ${lane} again; then land it`)
      : remedy(`Make those changes again in ${lane}, commit, and run the same command again.`),
    ...skip,
    remedy("Or add --accept-loss, if that was meant. It covers only the changes that a refusal has named."),
  ).withDetails(details);
}

const CAUSES = {
  merge: (commit: string) => `The merge ${commit} left them out, as taking one side of a file whole does.`,
  rebase: (commit: string) =>
    `The rebase to ${commit} left them out, as taking one side of a file whole does.`,
  reset: (commit: string) =>
    `${commit} was committed after a reset that kept the old files, such as git reset --soft.`,
};

function causeOf([loss]: MergeMistakes["losses"]): string {
  const { kind, commit } = must(loss).merge;
  return CAUSES[kind](short(commit));
}
