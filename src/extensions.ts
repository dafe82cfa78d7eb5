// Connects missions to the core, which may not import them. Only commands/ and library.ts import this file.
import type { Extensions } from "./landing/claim_source.ts";
import { isMissionBranch, REVIEW_GATE } from "./mission/review/gate_trigger.ts";

export const EXTENSIONS: Extensions = {
  openSource: async (context, _refs, name) =>
    (await import("./mission/landing/source.ts")).openMissionSource(context, name),
  isLedgerMove: async (...question) =>
    (await import("./mission/landing/plain_commands.ts")).isLedgerMove(...question),
  // Most repositories have no mission, so read missions only if a branch is named like one of theirs.
  reserved: async (context, branches, request) =>
    branches.some(isMissionBranch)
      ? (await import("./mission/landing/plain_commands.ts")).missionBranches(context, request?.unreviewed)
      : new Map(),
  reviewGate: REVIEW_GATE,
  reportApprovals: async (context, branch, hasConflict) => {
    if (!isMissionBranch(branch)) return;
    await (await import("./mission/landing/plain_commands.ts")).reportApprovals(context, branch, hasConflict);
  },
  examine: async (context, refs) =>
    (await import("./mission/landing/done.ts")).examineMissions(context, refs),
};
