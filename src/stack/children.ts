// Finds the lanes that are stacked on some given lanes, without auditing every branch.
import { type Audited, auditLanes } from "../audit/audit.ts";
import { detachedLanes, unprotectedBranches } from "../audit/lanes.ts";
import { branchRef, HEADS, refsContaining } from "../git/refs.ts";
import type { Survey } from "../git/survey.ts";
import type { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import { LaneGraph } from "./graph.ts";

/** A lane that has unlanded commits of a dropped lane. */
export interface Child {
  /** The lane. */
  name: string;
  /** The dropped lane. */
  parent: string;
  /** The lanes that are stacked on it in turn, each after its parent. */
  above: string[];
}

/** The children that the audited lanes have among the other lanes. Writes throw-away objects. */
export async function childrenOf(
  context: Context,
  target: Target,
  { refs, worktrees }: Survey,
  { history, audits }: Audited,
): Promise<Child[]> {
  const { repo } = context;
  const names = new Set(audits.map(({ name }) => name));
  // A child may have commits that its parent has amended since.
  const tips = audits.flatMap(({ tip, log }) => [tip, ...log.map(({ oid }) => oid)]);
  const firsts = history.beyondTarget(tips).commits
    .filter(({ parents }) => !parents.some((oid) => history.isBeyondTarget(oid))).map(({ oid }) => oid);
  if (firsts.length === 0) return [];
  const containing = new Set(await refsContaining(repo, firsts, HEADS));
  const others = [
    ...unprotectedBranches(refs, target).filter(({ name }) => containing.has(branchRef(name))),
    ...detachedLanes(worktrees),
  ].filter(({ name }) => !names.has(name));
  if (others.length === 0) return [];

  const audited = await auditLanes(repo, target.tip, others, { upstream: target.upstream?.tip });
  const graph = await LaneGraph.read(context, target, refs, audited);
  const children = new Map<string, Child>();
  for (const { name } of graph.inOrder(graph.audits)) {
    const below = graph.unlandedBelow(name).map((lower) => lower.name);
    const at = below.findIndex((lower) => names.has(lower));
    const parent = below[at];
    if (parent === undefined) continue;
    const child = children.get(below[at - 1] ?? name);
    if (child) child.above.push(name);
    else children.set(name, { name, parent, above: [] });
  }
  return [...children.values()];
}
