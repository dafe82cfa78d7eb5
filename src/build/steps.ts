// Turns a claim into steps: one merge for each lane, after one that restores its lost content, if any.
import type { History } from "../audit/history.ts";
import {
  type Claim,
  type ClaimedLane,
  copiedTips,
  type Resolution,
  resolutionFor,
  type Settlement,
  type StepKind,
} from "../claim/claim.ts";
import type { Commit } from "../git/commits.ts";
import { byPath, type Change, type Pair } from "../git/diff.ts";
import { type Share, sharesOf, type StackedOn, stackedOnOf } from "../stack/shares.ts";
import { inBackground } from "../system/async.ts";
import { must } from "../system/errors.ts";

export interface Step {
  lane: ClaimedLane;
  kind: StepKind;
  /** The lane's commits that neither the target nor an earlier lane has, parents first. */
  commits: Commit[];
  /** The merge base. Null where there are several, or the step restores content. */
  base: string | null;
  /** The files that differ between the base and the lane's tip. */
  changes: Change[];
  /** `changes`, plus the changed folders, each before its contents. */
  withFolders: Change[];
  /** The files and folders that the target has changed since the lane, or its stack of lanes, forked. */
  targetChanges: Map<string, Change>;
  /** For a resolution or a restoration: the trees to merge instead of the lane's tip. */
  trees: { base: string; theirs: string } | null;
  resolution: Resolution | undefined;
  /** Set once the merge has conflicted, and the rules have settled that. */
  settlement?: Settlement;
}

export interface Steps {
  steps: Step[];
  stackedOn: StackedOn;
}

/** Starts reading the diffs that `stepsOf` will need, so that git works while the lanes are audited. */
export function readStepsAhead(history: History, lanes: readonly { tip: string }[]): void {
  const pairs = lanes.filter(({ tip }) => history.isBeyondTarget(tip)).flatMap(({ tip }): Pair[] => {
    const base = history.baseOf(tip);
    return base === undefined ? [] : [[base, tip], [base, history.target]];
  });
  inBackground(history.diffsOf(pairs));
}

export async function stepsOf(history: History, claim: Claim): Promise<Steps> {
  const shares = sharesOfClaim(history, claim);
  /** For each commit of a lane: where that lane, or the lowest lane of its stack, forked from the target. */
  const forks = new Map<string, string>();
  const steps: Step[] = [];
  const pairs: Pair[] = [];

  for (const lane of claim.lanes) {
    const step = (kind: StepKind, unresolved: Step["trees"] = null): Step => {
      const resolution = resolutionFor(claim, lane.name, kind);
      const trees = resolution ? { base: resolution.before, theirs: resolution.after } : unresolved;
      const empty = { commits: [], base: null, changes: [], withFolders: [], targetChanges: new Map() };
      return { lane, kind, ...empty, trees, resolution };
    };
    const { restoration } = lane;
    if (restoration) steps.push(step("restore", { base: restoration.base, theirs: restoration.tree }));
    if (lane.isLanded) continue;
    const { commits, boundary } = must(shares.get(lane.name));
    if (commits.length === 0) continue;

    const bases = history.newestOf(boundary);
    const base = must(bases[0], `the base of ${lane.name}`);
    const fork = forks.get(base) ?? base;
    for (const { oid } of commits) forks.set(oid, fork);
    pairs.push([base, lane.tip], [fork, claim.before]);
    steps.push({ ...step("merge"), commits, base: bases.length === 1 ? base : null });
  }

  const diffs = await history.diffsOf(pairs);
  // Lanes that forked at the same commit get the same diff, and share one map of it.
  const maps = new Map<Change[], Map<string, Change>>();
  for (const [at, step] of steps.filter(({ kind }) => kind === "merge").entries()) {
    const ofTarget = must(diffs[2 * at + 1]).withFolders;
    ({ files: step.changes, withFolders: step.withFolders } = must(diffs[2 * at]));
    step.targetChanges = maps.get(ofTarget) ?? byPath(ofTarget);
    maps.set(ofTarget, step.targetChanges);
  }
  return { steps, stackedOn: stackedOnOf(shares) };
}

export function sharesOfClaim(history: History, claim: Claim): Map<string, Share> {
  return sharesOf(history, claim.lanes.filter(({ isLanded }) => !isLanded), copiedTips(claim));
}
