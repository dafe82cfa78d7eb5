// How many callers to check at once. Each leader learns that from what the leaders before it found.
import { join } from "../deps.ts";
import type { Repository } from "../git/repository.ts";
import type { CheckRun } from "../scratch/check.ts";
import { readState, type StateFormat, writeAtomically } from "../system/state_file.ts";
import { fileKey } from "../system/text.ts";
import { type QueueEntry, queueFolder } from "./entries.ts";

/** What the checks have shown since the queue was last empty. */
export interface CheckHistory {
  format: number;
  /** When it was written, in ISO 8601. */
  at: string;
  /** The commands that it holds for. */
  gate: string;
  /** How many callers have passed or failed, and how many of them failed. */
  decided: number;
  failed: number;
  /** The tree that passed last. */
  passedTree?: string;
  /** The last batch that failed: those of its callers that have not passed since, and its tree and run. */
  suspects?: { ids: string[]; tree: string; run: CheckRun };
}

export const CHECK_HISTORY: StateFormat<CheckHistory> = {
  version: 1,
  isWhole: (value): value is Record<string, unknown> & CheckHistory =>
    typeof value.at === "string" && typeof value.decided === "number" && typeof value.failed === "number",
};

const historyPath = (repo: Repository, target: string): string =>
  join(queueFolder(repo), `${fileKey(target)}.history`);

/** It counts only for a caller that was already waiting when it was written. */
export function readCheckHistory(
  repo: Repository,
  { target, since }: QueueEntry,
  gate: string,
): CheckHistory {
  const saved = readState(historyPath(repo, target), CHECK_HISTORY).state;
  if (saved?.gate === gate && saved.at >= since) return saved;
  return { format: CHECK_HISTORY.version, at: since, gate, decided: 0, failed: 0 };
}

export function saveCheckHistory(repo: Repository, target: string, checks: CheckHistory): void {
  const content = JSON.stringify({ ...checks, at: new Date().toISOString() });
  writeAtomically(historyPath(repo, target), content, { durable: false });
}

export function afterPass(checks: CheckHistory, ids: string[], passedTree: string): CheckHistory {
  const { decided, suspects } = checks;
  const rest = suspects?.ids.filter((id) => !ids.includes(id)) ?? [];
  return {
    ...checks,
    decided: decided + ids.length,
    passedTree,
    suspects: suspects && rest.length > 0 ? { ...suspects, ids: rest } : undefined,
  };
}

/** One caller has been found to fail. That explains the failed batch, so the others in it are suspects no more. */
export function afterBlame(checks: CheckHistory): CheckHistory {
  return { ...checks, decided: checks.decided + 1, failed: checks.failed + 1, suspects: undefined };
}

/**
 * The most callers that `leader` should check together, itself included. While a failed batch is searched, that is
 * half of its suspects. One failing caller is taken for an accident. After more, a batch is only as long as has about
 * an even chance to pass, so it shrinks with each failure and grows with each pass.
 */
export function batchSize({ decided, failed, suspects }: CheckHistory, leader: string): number {
  const isSearching = suspects?.ids.includes(leader) === true;
  const failures = failed + (isSearching ? 1 : 0);
  const evenChance = failures < 2 ? Infinity : Math.round(Math.LN2 * (decided + 1) / failures);
  return Math.max(1, Math.min(evenChance, isSearching ? Math.floor(suspects.ids.length / 2) : Infinity));
}
