// Says what a `land` means, given the landings that are open. It reads and writes nothing.
import type { LaneTip } from "../audit/lanes.ts";
import type { Refs } from "../git/refs.ts";
import type { Journal, SavedOptions } from "../records/journal.ts";
import { withLane } from "../records/transitions.ts";
import { must } from "../system/errors.ts";
import { type AskedLanes, hasSeenApprovals, isSameLanding, isSamePullRequest } from "./same_landing.ts";

/** What the command asks for. */
export interface DecisionInput {
  asked: AskedLanes;
  target: string;
  request: SavedOptions;
  /** The lanes that its words select now, and those that it excludes. */
  lanes: LaneTip[];
  excluded: LaneTip[];
  refs: Refs;
}

export type Decision =
  /** The same landing is open. */
  | { kind: "resume"; journal: Journal }
  /** The mission's landing is open, and more has been approved since it was asked for. A new one comes after it. */
  | { kind: "follow"; journal: Journal }
  /** A pull request is open for these lanes, which may have gone on since. */
  | { kind: "update-pull-request"; journal: Journal }
  /** The same landing waits at a conflict that has been resolved in the lane. */
  | { kind: "replace"; journal: Journal }
  | { kind: "new"; journal?: undefined };

/** `resolvedInLane` has the ids of the landings whose conflicting lane has taken in the other side. */
export function decide(
  input: DecisionInput,
  open: readonly Journal[],
  resolvedInLane: ReadonlySet<string>,
): Decision {
  const { asked, target, lanes, excluded, request, refs } = input;
  const onSameRoute = open.filter((journal) => journal.request.pr ? request.push === undefined : !request.pr);

  const inReview = onSameRoute.find((journal) =>
    isSamePullRequest(journal, asked, target, [...lanes, ...excluded])
  );
  if (inReview) return { kind: "update-pull-request", journal: inReview };

  const same = onSameRoute.filter((journal) =>
    journal.phase !== "undoing" && isSameLanding(journal, asked, target, lanes, refs)
  );
  const whole = same.find((journal) => hasSeenApprovals(journal, asked));
  if (whole) return { kind: "resume", journal: whole };
  if (same[0]) return { kind: "follow", journal: same[0] };

  const replaced = onSameRoute.filter(({ id }) => resolvedInLane.has(id)).find((journal) => {
    const name = must(journal.conflict).lane;
    const moved = withLane(journal, name, { tip: must(refs.branch(name)) });
    return isSameLanding(moved, asked, target, lanes, refs);
  });
  return replaced ? { kind: "replace", journal: replaced } : { kind: "new" };
}

/** The options with which the same `land` goes on with `journal`. */
export function optionsForResume(
  { candidate, request: saved }: Journal,
  request: SavedOptions,
): Partial<SavedOptions> {
  // --accept-loss covers only the losses known when it was first given. Later losses need the flag again, from resume.
  const isAcceptedNow = candidate !== null && saved.loss !== "accept";
  return { ...request, laterLoss: request.loss === "reapply" || isAcceptedNow ? request.loss : undefined };
}
