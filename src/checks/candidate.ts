// The commits that a check runs on. They form a chain from the target's tip, and each adds one lane to the one before.
import type { Repository } from "../git/repository.ts";
import type { Written } from "../git/write_commits.ts";
import type { Config } from "../repo/config.ts";
import { isOld, stateFormat } from "../store/format.ts";
import { fields, isText } from "../store/shape.ts";

export interface Candidate extends Written {
  /** Its own config. */
  config: Config;
  /**
   * Equal for two commits that were made from the same commits in the same way. A check may read the history, so a
   * pass counts only for those.
   */
  history: string;
  /** The first of its chain. Absent for that one. */
  root?: Candidate;
  /** The guarded files that it changes or deletes, and a commit on top of it that has all of them as `root` does. */
  guarded?: { paths: string[]; restored: Written };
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

export const TIP_HISTORY = stateFormat({
  place: "logs/history-HASH.json",
  version: 1,
  shape: fields({ commit: isText, history: isText }),
  durable: false,
  holds: "For each target: how its tip was made, so that the next leader can use the results of the last.",
  until: "`gc`",
  isExpired: isOld,
});

/** For a candidate that is about to become the target's tip. */
export function saveHistory(repo: Repository, target: string, { oid, history }: Candidate): void {
  TIP_HISTORY.file(repo, target).write({ commit: oid, history });
}

/** A tip keeps the history that it had as a candidate, so a candidate on top of it has the same as before. */
export function historyOfTip(repo: Repository, { name, tip }: { name: string; tip: string }): string {
  const saved = TIP_HISTORY.file(repo, name).read();
  return saved?.commit === tip ? saved.history : tip;
}
