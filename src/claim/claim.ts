// This folder holds what a move of a branch promises, and the proofs that it keeps the promise. A claim
// lists the commits that a landing brings in or excludes. The builder and the verifier both start from it.
import type { Restoration } from "../audit/restoration.ts";
import type { Change } from "../git/diff.ts";
import type { Stages } from "../git/merge.ts";
import type { Entry } from "../git/objects.ts";
import type { Strategy } from "../repo/config.ts";

export interface ClaimedLane {
  name: string;
  tip: string;
  /** The audit found its commits on the target already, so it is not merged. */
  isLanded?: boolean;
  /** It made none of its commits, so the landing's commits name it. */
  isAdopted?: boolean;
  /** Its newest commit that an earlier landing squashed or rebased in. */
  copied?: string | null;
  /** Its merge base is `copied`, not the commit that it forked from. */
  mergesFromCopy?: boolean;
  /** Its content that the target has lost, and that this landing brings back. */
  restoration?: Restoration;
  /** What it lands with `--unreviewed`, for its commits' trailers: a mission's slug and packages. */
  unreviewed?: string[];
  /** It changes the config, and lands with `--new-gate`. Its commits' trailers say so. */
  hasNewGate?: boolean;
  /** It changes guarded files, and lands with `--allow-guarded`. Its commits' trailers say so. */
  hasGuardedChange?: boolean;
}

export interface Exclusion {
  name: string;
  commits: string[];
}

export type StepKind = "restore" | "merge";

/** What resolved a conflict: a remembered resolution, a rule, the `resolve` command, or a person. */
export type ResolvedBy = "remembered" | "union" | "json" | "regenerate" | "resolve" | "person";

/** A path that conflicted, or that was edited along with one. */
export interface ResolvedFile {
  path: string;
  by: ResolvedBy;
  /** The name of the remembered resolution that was used. */
  memory?: string;
}

/** A path of a lane that conflicted, or that was edited along with one, and what resolved it. */
export interface ResolvedPath {
  /** The lane. */
  lane: string;
  /** The path. */
  path: string;
  /** What resolved it. */
  by: ResolvedBy;
}

export function resolvedPaths(lane: string, files: readonly ResolvedFile[] = []): ResolvedPath[] {
  return files.map(({ path, by }) => ({ lane, path, by }));
}

/** What remembered resolutions and the config's rules make of a merge that conflicts. */
export interface Ruling {
  /** git's merge, with `files` resolved. */
  tree: string;
  /** While paths are left: a commit that keeps the tree from being pruned. Null where that is git's own tree. */
  keeper: string | null;
  files: ResolvedFile[];
  /** The paths that are left for someone to resolve. */
  left: string[];
  /** The paths whose `regenerate` command has to wait for those. */
  toRegenerate: string[];
  /** For each rule that did not settle its path, why not. */
  reasons: string[];
  /** Those of `left` that git has merged cleanly, and against their rule. `tree` has conflict markers in them. */
  unmerged?: { path: string; entries: Stages["entries"] }[];
}

/** A conflict that needed nobody. It is settled anew in each build. */
export interface Settlement {
  lane: string;
  kind: StepKind;
  files: ResolvedFile[];
  /** Paths at which a remembered resolution took nothing of the lane. */
  dropped: string[];
}

/** How one path was resolved, in the form in which that is remembered. */
export interface PathResolution {
  path: string;
  stages: Stages["entries"];
  result: Entry | null;
  /** The edits to files that did not conflict, which were made with it. */
  also: Change[];
  /** The landing that it was made for, and the commit that the landing put on `ref`. */
  landing?: { id: string; ref: string; commit: string };
}

/** How someone resolved a conflict: the change from the tree `before` to the tree `after`. */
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
  /** What resolved each of `paths`. An earlier holdfast did not record that. */
  files?: ResolvedFile[];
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
  /** Set by the build. The candidate may differ from git's merges at these files, and no others. */
  settlements?: Settlement[];
  /** Set by the build: lanes of whose changes to the paths `dropped` a later lane's resolution took nothing. */
  overruled?: Pick<Resolution, "lane" | "dropped">[];
  /** Set by the build: what to remember of `resolutions`, once they have landed. Journals store this key. */
  lessons?: PathResolution[];
  /** Allows one last commit after the lanes, such as a mission's, that changes only these paths. */
  closingPaths?: string[];
}

export function resolutionFor(claim: Claim, lane: string, kind: StepKind): Resolution | undefined {
  return claim.resolutions.find((resolution) => resolution.lane === lane && resolution.kind === kind);
}

export function settlementFor(claim: Claim, lane: string, kind: StepKind): Settlement | undefined {
  return claim.settlements?.find((settlement) => settlement.lane === lane && settlement.kind === kind);
}

/** The lanes' commits that count as merged, because the target has squashed or rebased copies of them. */
export function copiedTips(claim: Claim): string[] {
  const continued = claim.lanes.filter(({ mergesFromCopy, isLanded }) => mergesFromCopy && !isLanded);
  return [...new Set(continued.flatMap(({ copied }) => copied ?? []))];
}

export interface Conflict {
  lane: string;
  kind: StepKind;
  /** Those that someone has to resolve. */
  paths: string[];
  /** What the rules have done with the others. */
  ruling?: Ruling;
  /** The commits that `git merge` shows the conflict between. */
  ours: string;
  theirs: string;
  /** The merged tree, with conflict markers. */
  tree: string;
}
