// `hold`: marks lanes whose work is not finished, and releases them.
import { type Hold, holdOn, putOnHold, releaseHold } from "../audit/holds.ts";
import { refuseTooManyLanes, selectLanes, unknownLane } from "../audit/lanes.ts";
import { readSurvey } from "../git/survey.ts";
import { hasOpenPullRequest } from "../records/journal.ts";
import { type Holder, Landings } from "../records/landings.ts";
import { namedOrCurrent } from "../records/lane_words.ts";
import { readQueueEntry } from "../records/queue_entry.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { resolveTarget } from "../repo/target.ts";
import { contradiction } from "../system/errors.ts";

/** Which lanes to hold or release. */
export interface HoldOptions extends CommonOptions {
  /** Branch names, globs or worktrees' folders. Default: the current lane. */
  lanes?: string[];
  /** Why. `status` and each refusal show it. */
  reason?: string;
  /** Ends the hold. A lane that is not on hold is no error. */
  release?: boolean;
  /** Default: as for `land`. */
  target?: string;
}

/** How the lanes stand now. */
export interface HoldResult {
  /** Each lane that was named. `hold` is null once it is released, and `wasHeld` says how it stood before. */
  lanes: { name: string; hold: Hold | null; wasHeld: boolean }[];
}

export async function hold(options: HoldOptions): Promise<HoldResult> {
  const { release, reason } = options;
  if (release && reason !== undefined) throw contradiction("hold", "release", "reason");
  const context = await Context.open(options);
  const { repo } = context;
  const survey = await readSurvey(repo);
  const { refs } = survey;
  const target = await resolveTarget(repo, refs, options.target);
  const { lanes, unmatched } = selectLanes(
    refs,
    target,
    await namedOrCurrent(context, survey, options.lanes),
  );
  const unknown = unmatched[0] ?? lanes.find(({ hasBranch }) => !hasBranch)?.name;
  if (unknown !== undefined) throw unknownLane(refs, unknown);
  refuseTooManyLanes(lanes.length);

  // A landing that has stopped before its publish plans again when it goes on, and then finds the hold.
  const plansAgain = ({ id, journal }: Holder): boolean =>
    journal?.candidate === null && !hasOpenPullRequest(journal) && !readQueueEntry(repo, id);
  if (!release) (await Landings.read(context, refs)).refuseHeld(lanes, plansAgain);
  return {
    lanes: lanes.map(({ name }) => {
      const wasHeld = holdOn(repo, name) !== null;
      if (release) releaseHold(repo, name);
      return { name, hold: release ? null : putOnHold(repo, name, { reason }), wasHeld };
    }),
  };
}
