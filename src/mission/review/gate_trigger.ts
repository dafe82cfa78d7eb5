// Tells cheaply whether a repository may have a mission. Every landing loads this file, so it loads the rest of the
// folder only when it does.
import type { ReviewGate } from "../../checks/review_gate.ts";
import { join } from "../../deps.ts";
import { exists } from "../../system/files.ts";

/** Whether a branch or a ref is named like a mission's lane or ledger. */
export function isMissionBranch(name: string): boolean {
  return name.includes("kitty/mission-");
}

export const REVIEW_GATE: ReviewGate = {
  isNeeded: ({ ref, refs, config }, worktrees) =>
    !refs || [...refs.tips.keys()].some(isMissionBranch) ||
    worktrees.some((one) => (one.isMain || one.ref === ref) && exists(join(one.path, config.missions))),
  findUnreviewed: async (...question) => (await import("./review_gate.ts")).findUnreviewed(...question),
};
