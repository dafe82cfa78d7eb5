// The search for the lane at fault. From the results so far, it says what to run next, or what has been proven.
import { must } from "../system/errors.ts";
import type { Result } from "./results.ts";

/** What is known of one check on one candidate. */
export interface Known extends Pick<Result, "passed" | "hadCaches" | "startedAt" | "failedAt"> {
  /** It failed without caches, on this very commit, and in every retry. */
  isConfirmed: boolean;
}

/** Each `at` is a position in the chain. Position 0 is the target's tip. */
export type SearchStep =
  | { kind: "run"; at: number; mayUseCaches: boolean }
  | { kind: "passed"; at: number }
  | { kind: "blamed"; at: number };

/**
 * `chain` has what is known of each candidate. Up to the position `own`, those are the caller's lanes, and only they
 * are blamed. The later ones are other landings, which are taken along as far as they pass.
 *
 * A lane is blamed only if the candidate below it has passed, without caches, after the lane's first failure.
 */
export function nextStep(chain: readonly (Known | undefined)[], own: number): SearchStep {
  const run = (at: number): SearchStep => ({ kind: "run", at, mayUseCaches: true });
  const prove = (at: number): SearchStep => ({ kind: "run", at, mayUseCaches: false });

  const good = chain.findLastIndex((known) => known?.passed);
  const hasFailure = chain.some((known, at) => at > good && at >= own && known);
  if (good === chain.length - 1 || (good >= own && hasFailure)) return { kind: "passed", at: good };
  if (good < 0 && chain[0]?.isConfirmed) {
    // The target fails. All that is left to learn is whether the caller's lanes mend it.
    return chain[own]?.hadCaches === false ? { kind: "blamed", at: 0 } : prove(own);
  }
  if (own === 0) return chain[0] ? prove(0) : run(0);

  const low = Math.max(good, 0);
  if (!hasFailure) return run(chain.length - 1);
  const bad = chain.findIndex((known, at) => at > low && known);
  if (bad > own && !chain[own]) return run((own - 1 + bad) >> 1);
  if (bad - low > 1) return run((low + bad) >> 1);

  const [below, suspect] = [chain[low], must(chain[bad])];
  if (!suspect.isConfirmed) return prove(bad);
  if (!below?.passed || below.hadCaches || below.startedAt < must(suspect.failedAt[0])) return prove(low);
  // Something outside may have been down for both, and be up again.
  const hasRecovered = (below.failedAt.at(-1) ?? 0) > must(suspect.failedAt.at(-1));
  return hasRecovered ? prove(bad) : { kind: "blamed", at: bad };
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
