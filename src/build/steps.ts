// A claim as a list of merges, each with what it would change.
import { ahead } from "../system/async.ts";
import {
  type Claim,
  type ClaimedLane,
  copiedTips,
  type Resolution,
  resolutionFor,
  type StepKind,
} from "../claim/claim.ts";
import { must } from "../system/errors.ts";
import type { Commit } from "../git/commits.ts";
import { byPath, type Change, type Pair } from "../git/diff.ts";
import type { History } from "../audit/history.ts";

export interface Step {
  lane: ClaimedLane;
  kind: StepKind;
  /** The commits that it brings, parents first. */
  commits: Commit[];
  /** Its one merge base, or null where git has to work that out. */
  base: string | null;
  /** From its base to its tip. */
  changes: Change[];
  /** The same, with each folder before what is in it. */
  withFolders: Change[];
  /** The files and folders that the target has changed since the lane, or the stack that it is part of, forked. */
  drift: Map<string, Change>;
  /** Where set, these trees are merged instead of the lane's tip. */
  trees: { base: string; theirs: string } | null;
  resolution: Resolution | undefined;
}

export interface Steps {
  steps: Step[];
  /** For each lane, the earlier lanes whose commits it holds. */
  stackedOn: Map<string, Set<string>>;
}

/** Has git list what each lane and the target have changed since they forked, while the lanes are still audited. */
export function readStepsAhead(history: History, lanes: readonly { tip: string }[]): void {
  const pairs = lanes.filter(({ tip }) => history.isUnlanded(tip)).flatMap(({ tip }): Pair[] => {
    const base = history.baseOf(tip);
    return base === undefined ? [] : [[base, tip], [base, history.target]];
  });
  ahead(history.diffsOf(pairs));
}

export async function stepsOf(history: History, claim: Claim): Promise<Steps> {
  /** Who brings each commit: a lane, or nobody for those that were copied in earlier. */
  const bringer = new Map<string, string | null>();
  for (const tip of copiedTips(claim)) {
    for (const { oid } of history.beyondTarget(tip).commits) bringer.set(oid, null);
  }
  const stackedOn = new Map<string, Set<string>>();
  const roots = new Map<string, string>();
  const steps: Step[] = [];
  const pairs: Pair[] = [];

  for (const lane of claim.lanes) {
    const step = (kind: StepKind): Step => {
      const resolution = resolutionFor(claim, lane.name, kind);
      const trees = resolution ? { base: resolution.before, theirs: resolution.after } : null;
      const nothing = { commits: [], base: null, changes: [], withFolders: [], drift: new Map() };
      return { lane, kind, ...nothing, trees, resolution };
    };
    if (lane.restoration) {
      const restore = step("restore");
      steps.push({
        ...restore,
        trees: restore.trees ?? { base: lane.restoration.base, theirs: lane.restoration.tree },
      });
    }
    if (lane.isLanded) continue;
    const { commits, boundary } = history.beyondTarget(lane.tip, bringer);
    stackedOn.set(lane.name, new Set(boundary.flatMap((oid) => bringer.get(oid) ?? [])));
    if (commits.length === 0) continue;
    for (const { oid } of commits) bringer.set(oid, lane.name);

    const bases = history.newestOf(boundary);
    const base = must(bases[0], `the base of ${lane.name}`);
    const root = roots.get(bringer.get(base) ?? "") ?? base;
    roots.set(lane.name, root);
    pairs.push([base, lane.tip], [root, claim.before]);
    steps.push({ ...step("merge"), commits, base: bases.length === 1 ? base : null });
  }

  const diffs = await history.diffsOf(pairs);
  const drifts = new Map<Change[], Map<string, Change>>();
  for (const [at, step] of steps.filter(({ kind }) => kind === "merge").entries()) {
    const drift = must(diffs[2 * at + 1]).withFolders;
    ({ files: step.changes, withFolders: step.withFolders } = must(diffs[2 * at]));
    step.drift = drifts.get(drift) ?? byPath(drift);
    drifts.set(drift, step.drift);
  }
  return { steps, stackedOn };
}

/** `fallen` and every lane that is stacked on it, at any height. */
export function withThoseStackedOn(fallen: string, stackedOn: Steps["stackedOn"]): Set<string> {
  const lanes = new Set([fallen]);
  for (const [name, below] of stackedOn) if ([...below].some((lane) => lanes.has(lane))) lanes.add(name);
  return lanes;
}
