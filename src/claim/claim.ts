// What a landing says that it will do. The builder works from it, and the verifier holds the result to it.
import type { Restoration } from "../audit/restoration.ts";
import type { Strategy } from "../repo/config.ts";

export interface ClaimedLane {
  name: string;
  tip: string;
  /** Its commits need no landing: the plan has proven them on the target. */
  isLanded?: boolean;
  /** Its newest commit that an earlier landing squashed or rebased in. */
  copied?: string | null;
  /** It merges from `copied`, not from where it forked. */
  mergesFromCopy?: boolean;
  /** Content of it that the target lost, and that is to come back. */
  restoration?: Restoration;
}

export interface Exclusion {
  name: string;
  commits: string[];
}

export type StepKind = "restore" | "merge";

/** Someone's answer to a conflict: the change from the tree `before` to the tree `after`. */
export interface Resolution {
  lane: string;
  kind: StepKind;
  before: string;
  after: string;
  /** A commit that keeps both trees. */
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
  /** Commits whose match with an excluded one is waived. */
  allowedPatches: string[];
  resolutions: Resolution[];
  /** The paths that one last commit, which belongs to no lane, may change. */
  closingPaths?: string[];
}

export function resolutionFor(claim: Claim, lane: string, kind: StepKind): Resolution | undefined {
  return claim.resolutions.find((resolution) => resolution.lane === lane && resolution.kind === kind);
}

/** The lanes' commits that count as merged already, though the target has only their copies. */
export function copiedTips(claim: Claim): string[] {
  const goingOn = claim.lanes.filter(({ mergesFromCopy, isLanded }) => mergesFromCopy && !isLanded);
  return [...new Set(goingOn.flatMap(({ copied }) => copied ?? []))];
}

export interface Conflict {
  lane: string;
  kind: StepKind;
  paths: string[];
  /** The commits that `git merge` shows the conflict between. */
  ours: string;
  theirs: string;
  /** git's result, with markers. */
  tree: string;
}
