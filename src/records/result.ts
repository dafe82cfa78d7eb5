// What a landing reports, when it ends and when it stops.
import { type LaneRow, rowOf } from "../audit/lanes.ts";
import { type ResolvedPath, resolvedPaths } from "../claim/claim.ts";
import type { CheckRow } from "../repo/check_row.ts";
import type { Strategy } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import { EXIT, explained, type HoldfastError } from "../system/errors.ts";
import { abortRemedy, forLanding, resumeRemedy } from "./commands.ts";
import { claimedLanes, goesToRemote, type Journal, type UnreviewedWork } from "./journal.ts";

/** A landing's pull request. */
export interface PullRequest {
  /** The branch that was pushed. For Gitea it is the request's topic. */
  branch: string;
  /** The request's page, or else the page that opens it. Null where neither is known. */
  url: string | null;
}

/** A landing that has ended, or the forecast of one. */
export interface LandResult {
  /** The landing's id. Null for a dry run. */
  id: string | null;
  /** The branch that it lands on. */
  target: string;
  /** How the lanes' commits reach it. */
  strategy: Strategy;
  /** The target's tip before. In a batch: the commit that this landing was built on. */
  before: string;
  /** The target's tip after, or in a batch this landing's last commit. Null where it has not moved and will not. */
  after: string | null;
  /** Every lane that was named, in landing order. */
  lanes: LaneRow[];
  /** The lanes that have work and were left out. The command line exits 4 if there are any. */
  leftOut: string[];
  /** Each path whose conflict was resolved, and by what. */
  resolutions?: ResolvedPath[];
  /** Only with named checks: how each went. In a batch, that is on the whole batch. */
  checks?: CheckRow[];
  /** Whether the remote has the result. */
  pushed: boolean;
  /** With `deleteRemote`: the remote's branches that were deleted, such as `origin/fix`. */
  deletedRemote?: string[];
  /** Only where there is some: what lands with `--unreviewed`. */
  unreviewed?: UnreviewedWork[];
  /** Only for a landing that has pushed for review. */
  pullRequest?: PullRequest;
  /** Whatever was warned of on the way. */
  warnings: string[];
}

/** Whether the journal alone shows that the target has moved. In the phase `publishing`, only history can tell. */
export function hasMovedTarget({ ending, phase }: Journal): boolean {
  return ending !== null ? ending !== "aborted" : phase === "pushing" || phase === "teardown";
}

export function resultOf(context: Context, journal: Journal): LandResult {
  const { id, target, strategy, earlier, before, candidate, lanes, ending } = journal;
  return {
    id,
    target,
    strategy,
    before: earlier[0]?.before ?? before,
    after: hasMovedTarget(journal) ? candidate : null,
    lanes: lanes.map(rowOf),
    leftOut: lanes.filter(({ hasWork }) => hasWork).map(({ name }) => name),
    resolutions: lanes.flatMap(({ name, resolved }) => resolvedPaths(name, resolved)),
    ...journal.checks?.length && { checks: journal.checks },
    pushed: journal.push === "done" || (ending === "landed" && goesToRemote(journal.request)),
    ...journal.review && { pullRequest: { branch: journal.review.branch, url: journal.review.url } },
    ...journal.deletedRemote && { deletedRemote: journal.deletedRemote },
    ...unreviewedOf(journal),
    warnings: context.warnings,
  };
}

/** The key `unreviewed` of a result, or nothing. */
export function unreviewedOf(journal: Journal): Pick<LandResult, "unreviewed"> {
  const unreviewed = claimedLanes(journal).flatMap((lane) => lane.unreviewed ?? []);
  return unreviewed.length > 0 ? { unreviewed } : {};
}

/** Adds the landing's JSON keys to an error. For an open landing it also sets exit 3, and offers resume and abort. */
export function withLandingFacts(
  context: Context,
  journal: Journal,
  thrown: unknown,
  isOpen: boolean,
): HoldfastError {
  const cause = explained(thrown);
  const error = cause.with({ remedies: cause.remedies.map((way) => forLanding(journal, isOpen, way)) });
  const { id, conflict } = journal;
  const facts = resultOf(context, journal);
  const shown = isOpen && conflict && error.code === "conflict"
    ? { conflict: { lane: conflict.lane, paths: conflict.paths, worktree: conflict.worktree } }
    : {};
  const details = { ...facts, id: isOpen || journal.ending ? id : null, ...shown, ...error.details };
  if (!isOpen) {
    return error.with({ details, exitCode: error.exitCode === EXIT.usage ? EXIT.usage : EXIT.refused });
  }

  const offers = (verb: string): boolean =>
    error.remedies.some(({ commands }) => commands?.[0]?.[0] === verb && commands[0][1] === id);
  // These errors give the one way on, which takes the landing's place.
  const isReplaced = error.code === "lane-rewritten" ||
    (error.code === "conflict" && error.remedies.some(({ commands }) => commands?.[0]?.[0] === "land"));
  if (isReplaced) return error.with({ details, exitCode: EXIT.stopped });
  const hasBlockedResume = ["lagging-checkout", "unknown-base", "request-conflicts"].includes(error.code) ||
    (error.code === "remote-rewound" && journal.phase === "review");
  // The caller's own command with --yes goes on with the landing.
  const offersResume = offers("resume") || error.code === "needs-confirmation";
  const mayAbort = journal.phase !== "undoing" && !(journal.review && journal.phase === "teardown");
  const remedies = [
    ...error.remedies,
    ...offersResume || hasBlockedResume ? [] : [resumeRemedy(id, "go on")],
    ...offers("undo") || offers("abort") || !mayAbort ? [] : [abortRemedy(journal)],
  ];
  return error.with({ details, remedies, exitCode: EXIT.stopped });
}
