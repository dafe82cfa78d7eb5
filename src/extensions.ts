// Where the features are plugged into the core. Only commands/ and mod.ts import this.
import type { Extensions } from "./landing/claim_source.ts";

export const EXTENSIONS: Extensions = {
  openSource: async (context, _refs, name) =>
    (await import("./mission/landing_source.ts")).openMissionSource(context, name),
  isLedgerMove: async (...question) => (await import("./mission/landing_hooks.ts")).isLedgerMove(...question),
  // Most repositories have no mission, and do not pay for reading them.
  reserved: async (context, branches) =>
    branches.some((name) => name.startsWith("kitty/"))
      ? (await import("./mission/landing_hooks.ts")).missionBranches(context)
      : new Map(),
  examine: async (context, refs) => (await import("./mission/done.ts")).examineMissions(context, refs),
};
