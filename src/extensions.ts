// Connects missions to the core, which may not import them. Only commands/ and library.ts import this file.
import type { Extensions } from "./landing/claim_source.ts";

export const EXTENSIONS: Extensions = {
  openSource: async (context, _refs, name) =>
    (await import("./mission/landing_source.ts")).openMissionSource(context, name),
  isLedgerMove: async (...question) => (await import("./mission/landing_hooks.ts")).isLedgerMove(...question),
  // Most repositories have no mission, so read missions only if a branch is named like one of theirs.
  reserved: async (context, branches) =>
    branches.some((name) => name.startsWith("kitty/"))
      ? (await import("./mission/landing_hooks.ts")).missionBranches(context)
      : new Map(),
  examine: async (context, refs) => (await import("./mission/done.ts")).examineMissions(context, refs),
};
