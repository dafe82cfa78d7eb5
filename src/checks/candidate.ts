// The commits that a check runs on. They form a chain from the target's tip, and each adds one lane to the one before.
import type { Written } from "../git/write_commits.ts";
import type { Config } from "../repo/config.ts";

export interface Candidate extends Written {
  /** Its own config. */
  config: Config;
  /**
   * Equal for two commits that were made from the same commits in the same way. A check may read the history, so a
   * pass counts only for those.
   */
  history: string;
  /** What it adds. Null for the first of a chain. */
  adds: { lane: { name: string; tip: string }; landing: string; to: Candidate } | null;
}

export function firstCandidate({ oid, tree }: Written, config: Config, history = oid): Candidate {
  return { oid, tree, config, history, adds: null };
}

/** The lanes that the candidate has and the target lacks, in landing order, each with its landing's id. */
export function lanesIn(candidate: Candidate): { name: string; tip: string; landing: string }[] {
  const lanes = [];
  for (let { adds } = candidate; adds; adds = adds.to.adds) {
    lanes.push({ ...adds.lane, landing: adds.landing });
  }
  return lanes.reverse();
}
