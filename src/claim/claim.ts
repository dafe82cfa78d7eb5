// This folder holds what a move of a branch promises, and the proofs that it keeps the promise. A claim
// lists the commits that a landing brings in or excludes. The builder and the verifier both start from it.
import type { Restoration } from "../audit/restoration.ts";
import type { Strategy } from "../repo/config.ts";

export interface ClaimedLane {
  name: string;
  tip: string;
  /** The audit found its commits on the target already, so it is not merged. */
  isLanded?: boolean;
  /** Its newest commit that an earlier landing squashed or rebased in. */
  copied?: string | null;
  /** Its merge base is `copied`, not the commit that it forked from. */
  mergesFromCopy?: boolean;
  /** Its content that the target has lost, and that this landing brings back. */
  restoration?: Restoration;
}

export interface Exclusion {
  name: string;
  commits: string[];
}

export type StepKind = "restore" | "merge";

/** How a conflict was resolved: the change from the tree `before` to the tree `after`. */
export interface Resolution {
  lane: string;
  kind: StepKind;
  before: string;
  after: string;
  /** A commit that keeps both trees from being pruned. */
  commit: string;
  /** The paths that conflicted, and any others that were edited with them. */
  paths: string[];
  /** Conflicted paths at which nothing of the lane was taken. */
  dropped: string[];
}

export interface Claim {
  id: string;
  ref: string;
  /** The target's tip that it builds on. */
  before: string;
  strategy: Strategy;
  /** In landing order. */
  lanes: ClaimedLane[];
  excluded: Exclusion[];
  /** From --allow-patch: commits that may have the same patch as an excluded one. */
  allowedPatches: string[];
  resolutions: Resolution[];
  /** Allows one last commit after the lanes, such as a mission's, that changes only these paths. */
  closingPaths?: string[];
}

export function resolutionFor(claim: Claim, lane: string, kind: StepKind): Resolution | undefined {
  return claim.resolutions.find((resolution) => resolution.lane === lane && resolution.kind === kind);
}

/** The lanes' commits that count as merged, because the target has squashed or rebased copies of them. */
export function copiedTips(claim: Claim): string[] {
  const continued = claim.lanes.filter(({ mergesFromCopy, isLanded }) => mergesFromCopy && !isLanded);
  return [...new Set(continued.flatMap(({ copied }) => copied ?? []))];
}

export interface Conflict {
  lane: string;
  kind: StepKind;
  paths: string[];
  /** The commits that `git merge` shows the conflict between. */
  ours: string;
  theirs: string;
  /** The merged tree, with conflict markers. */
  tree: string;
}
