// Reads from the log why a package was sent back, blocked or canceled.
import { isRecord } from "../../system/text.ts";
import { type EventLog, isSentBack, type Transition } from "./events.ts";
import { textOrNull } from "./source_file.ts";
import { hasPassed } from "./states.ts";

/** A review that sent a package back. */
export interface Rejection {
  /** Who sent it back. */
  reviewer: string;
  /** When. */
  at: string;
  /** What the reviewer gave as the reason. */
  reason: string | null;
  /** Where the review can be found. */
  reference: string | null;
  /** The lane's commit that was rejected, if the event records it. */
  commit: string | null;
}

function rejectionOf({ actor, at, laneHead, row }: Transition): Rejection {
  const review = isRecord(row.review_result) ? row.review_result : {};
  return {
    reviewer: textOrNull(review.reviewer) ?? actor,
    at,
    reason: textOrNull(row.reason),
    reference: textOrNull(review.reference) ?? textOrNull(row.review_ref),
    commit: laneHead,
  };
}

/** Oldest first. */
export function rejectionsOf(log: EventLog, wp: string): Rejection[] {
  return log.historyOf(wp).filter(isSentBack).map(rejectionOf);
}

/** The last rejection, unless the package has been approved since. */
export function openRejection(log: EventLog, wp: string): Rejection | null {
  const verdict = log.historyOf(wp).findLast((event) => isSentBack(event) || hasPassed(event.to));
  return verdict && !hasPassed(verdict.to) ? rejectionOf(verdict) : null;
}

/** "rejected by rita: totals skip the tax (pr-7)". */
export function describeRejection({ reviewer, reason, reference }: Rejection): string {
  const where = reference !== null && reference !== reason ? ` (${reference})` : "";
  return `rejected by ${reviewer}${reason === null ? "" : `: ${reason}`}${where}`;
}

/** Why the package is blocked or canceled, or else its open rejection. */
export function reasonFor(log: EventLog, wp: string): string | null {
  const state = log.stateOf(wp);
  if (state === "blocked" || state === "canceled") {
    return textOrNull(log.historyOf(wp).findLast(({ from, to }) => to === state && from !== to)?.row.reason);
  }
  const rejection = openRejection(log, wp);
  return rejection && describeRejection(rejection);
}
