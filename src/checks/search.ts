// The search for the lane at fault. From the results so far, it says what to run next, or what has been proven.
import { must } from "../system/errors.ts";
import type { Result } from "./results.ts";

/** What is known of one check on one candidate. */
export interface Known extends Pick<Result, "passed" | "hadCaches" | "startedAt" | "endedAt" | "failedAt"> {
  /** It is of this very candidate, and not only of the same files with another history. */
  isOfSameCandidate: boolean;
  /** It failed without caches, on this very candidate, and in every retry. */
  isConfirmed: boolean;
}

/** One check on a chain. A position stands for candidates in a row that share a result. Position 0 has the target's tip. */
export interface Chain {
  known: readonly (Known | undefined)[];
  /** Up to here, the lanes are the caller's, and only they are blamed. The later ones are other landings. */
  own: number;
  /** The positions whose runs are under way. */
  running: readonly number[];
  /** Whether every other check has passed at a position. */
  passesOthers(at: number): boolean;
}

/** `runs` are all that matter now, best first. With `passed`, the check fails further up the chain. */
export type SearchStep =
  | { kind: "run"; runs: { at: number; isConfirming: boolean }[] }
  | { kind: "passed"; at: number }
  | { kind: "blamed"; at: number };

/** The first position with all of the caller's lanes that fails, and has no pass above it. -1 where there is none. */
export function firstFailure({ known, own }: Pick<Chain, "known" | "own">): number {
  const good = known.findLastIndex((one) => one?.passed);
  return known.findIndex((one, at) => at > good && at >= own && one);
}

/**
 * For a check that has not passed at the end of the chain. At most `jobs` runs are asked for.
 * A lane is blamed only if the candidate below it has passed, without caches, after the lane's first failure.
 */
export function nextStep(chain: Chain, jobs: number): SearchStep {
  const { known, own, running } = chain;
  const steps = (isConfirming: boolean) => (...positions: number[]): SearchStep => (
    { kind: "run", runs: positions.slice(0, jobs).map((at) => ({ at, isConfirming })) }
  );
  const [run, prove] = [steps(false), steps(true)];
  const runningIn = (from: number, to: number): number[] => running.filter((at) => at > from && at < to);
  // New runs wait for those under way, so that all of them divide what is left evenly.
  const divide = (from: number, to: number): SearchStep =>
    run(...runningIn(from, to).length > 0 ? runningIn(from, to) : between(from, to, jobs));

  const good = known.findLastIndex((one) => one?.passed);
  const failed = firstFailure(chain);
  if (good >= own && failed >= 0) {
    const mayEnd = failed - good === 1 || (chain.passesOthers(good) && runningIn(good, failed).length === 0);
    return mayEnd ? { kind: "passed", at: good } : divide(good, failed);
  }
  if (good < 0 && known[0]?.isConfirmed) {
    // The target fails. All that is left to learn is whether the caller's lanes mend it.
    return known[own]?.hadCaches === false ? { kind: "blamed", at: 0 } : prove(own);
  }
  const low = Math.max(good, 0);
  if (failed < 0) {
    const top = known.length - 1;
    const from = top > own ? Math.max(good, own - 1) : low;
    return run(top, ...running.includes(top) ? runningIn(from, top) : between(from, top, jobs - 1));
  }
  if (failed > own) return divide(own - 1, failed);
  if (own === 0) return prove(0);

  const bad = known.findIndex((one, at) => at > low && one);
  if (bad - low > 1) return divide(low, bad);
  const [below, firstFailing] = [known[low], must(known[bad])];
  const firstFailedAt = must(firstFailing.failedAt[0]);
  const isBaseProven = below?.passed && !below.hadCaches && below.startedAt >= firstFailedAt;
  if (!firstFailing.isConfirmed) {
    return firstFailing.isOfSameCandidate && !isBaseProven ? prove(bad, low) : prove(bad);
  }
  if (!isBaseProven) return prove(low);
  // Something outside may have been down for both, and be up again.
  const hasRecovered = (below.failedAt.at(-1) ?? 0) > firstFailedAt && firstFailing.startedAt < below.endedAt;
  return hasRecovered ? prove(bad) : { kind: "blamed", at: bad };
}

/** Up to `most` positions that divide the range evenly, without its ends. */
function between(from: number, to: number, most: number): number[] {
  const amount = Math.max(0, Math.min(most, to - from - 1));
  return Array.from({ length: amount }, (_, at) => from + Math.floor((to - from) * (at + 1) / (amount + 1)));
}

/**
 * The most landings to check together, going by the queue's recent results. One failing caller is taken for an
 * accident. After more, a batch is only as long as has about an even chance to pass.
 */
export function batchSize(recent: readonly Result[], leader: string): number {
  const passed = new Set(recent.flatMap(({ passed, ids }) => passed ? ids : []));
  const blamed = new Set(recent.flatMap(({ isBlamed, ids }) => isBlamed ? ids : []));
  const isSuspect = recent.some(({ passed, ids }) =>
    !passed && ids.includes(leader) && !ids.some((id) => blamed.has(id))
  );
  const failures = blamed.size + (isSuspect ? 1 : 0);
  return failures < 2
    ? Infinity
    : Math.max(1, Math.round(Math.LN2 * (passed.size + blamed.size + 1) / failures));
}
