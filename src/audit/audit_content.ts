// The part of an audit that goes by content, for lanes that another tool squashed, rebased or cherry-picked in.
import { byPath, type Pair } from "../git/diff.ts";
import { must } from "../system/errors.ts";
import { count, short } from "../system/text.ts";
import { findArrivals, type Sought } from "./arrival.ts";
import type { Audit } from "./audit_result.ts";
import type { History } from "./history.ts";
import { findLosses } from "./loss.ts";

/** How far back in a lane another tool's squash of it is looked for. */
const MOST_EARLIER_TIPS = 30;

/** Lanes whose commits are not on the target, but whose changes are: all of them, or those up to some commit. */
export async function byContent(history: History, audits: Audit[]): Promise<void> {
  const wholes = audits.map(({ tip, copied, mergesFromCopy }): Sought => {
    const base = must(history.baseOf(tip));
    const after = history.arrival(base) + (history.isFirstParent(base) ? 0 : 1);
    return { fork: mergesFromCopy && copied ? copied : base, tip, after };
  });
  const parts = wholes.map((whole) =>
    earlierTips(history, whole).map((tip): Sought => ({ ...whole, tip, isGuess: true }))
  );
  const arrivals = await findArrivals(history, [...wholes, ...parts.flat()]);

  // Where a part arrived, the rest is measured from it: a later commit may undo some of that part.
  const arrived = await furthestParts(history, parts, arrivals);
  const intact = await withoutLoss(history, await touchedAgain(history, arrived, wholes));
  const rests = wholes.map((whole, at) => {
    const part = arrived[at];
    return part && intact.has(part) ? { ...whole, fork: part.tip, notBefore: arrivals.get(part) } : null;
  });
  const restArrivals = await findArrivals(history, rests.filter((rest) => rest !== null));

  for (const [at, audit] of audits.entries()) {
    const whole = must(wholes[at]);
    const rest = rests[at];
    const fork = audit.landed?.fork ?? whole.fork;
    const commit = rest ? restArrivals.get(rest) : arrivals.get(whole);
    if (commit) {
      const evidence = `its changes arrived by ${short(commit)}`;
      Object.assign(audit, { state: "landed", ahead: 0, landed: { fork, tip: audit.tip }, evidence });
    } else if (rest) {
      const ahead = history.beyondTarget(audit.tip, history.ancestors([rest.fork])).commits.length;
      const evidence = `${count(ahead, "commit")} to land, after those that arrived by ${
        short(must(rest.notBefore))
      }`;
      Object.assign(audit, {
        ahead,
        copied: rest.fork,
        mergesFromCopy: true,
        landed: { fork, tip: rest.fork },
        evidence,
      });
    }
  }
}

/** The commits at which the lane stood before its tip, newest first, where it runs straight from its fork. */
function earlierTips(history: History, { fork, tip, after }: Sought): string[] {
  const line: string[] = [];
  for (let oid = tip; after > 0 && oid !== fork; oid = must(history.commit(oid).parents[0])) {
    if (!history.isUnlanded(oid) || history.commit(oid).parents.length !== 1) return [];
    line.push(oid);
  }
  return line.slice(1, 1 + MOST_EARLIER_TIPS);
}

/** Only where a lane goes on in the same files could it meet its own copy. Any other gets git's plain merge. */
async function touchedAgain(
  history: History,
  parts: (Sought | undefined)[],
  wholes: Sought[],
): Promise<Sought[]> {
  const found = parts.flatMap((part, at) => part ? [{ part, tip: must(wholes[at]).tip }] : []);
  const diffs = await history.changes(
    found.flatMap(({ part, tip }): Pair[] => [[part.fork, part.tip], [part.tip, tip]]),
  );
  return found.filter((_, at) => {
    const ofPart = byPath(must(diffs[2 * at]));
    return must(diffs[2 * at + 1]).some(({ path }) => ofPart.has(path));
  }).map(({ part }) => part);
}

/** A part that arrived and was lost again is not merged from: a plain merge brings it back. */
async function withoutLoss(history: History, parts: Sought[]): Promise<Set<Sought>> {
  const losses = await findLosses(history, parts);
  return new Set(parts.filter((_, at) => losses[at]?.lost.length === 0));
}

/**
 * Of each lane's parts that arrived, the newest that can be trusted. A part that takes back some of an
 * earlier one looks as if it had arrived with it, so each step from one to the next must have arrived too.
 */
async function furthestParts(
  history: History,
  parts: Sought[][],
  arrivals: Map<Sought, string>,
): Promise<(Sought | undefined)[]> {
  const arrived = parts.map((ofLane) => ofLane.filter((part) => arrivals.has(part)).reverse());
  const steps = arrived.map((ofLane) =>
    ofLane.slice(1).map((part, at): Sought => {
      const earlier = must(ofLane[at]);
      return { ...part, fork: earlier.tip, notBefore: arrivals.get(earlier) };
    })
  );
  const taken = await findArrivals(history, steps.flat());
  return arrived.map((ofLane, lane) => ofLane.at(must(steps[lane]).findIndex((step) => !taken.has(step))));
}
