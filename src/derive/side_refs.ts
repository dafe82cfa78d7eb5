// Side refs, `refs/holdfast/derive/<branch>/<original>`, keep finished steps that the branch does not reach.
import { readCommits } from "../git/commits.ts";
import { isOid } from "../git/objects.ts";
import type { Refs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { updateRefs } from "../git/write_refs.ts";

/** Derived commits, by original. */
export type DerivedCommits = ReadonlyMap<string, string>;

export function sidePrefix(branch: string): string {
  return `refs/holdfast/derive/${branch}/`;
}

export function sideSteps(refs: Refs, branch: string): Map<string, string> {
  return new Map([...refs.under(sidePrefix(branch))].filter(([original]) => isOid(original)));
}

/** Those of `steps` that are in the history of `tip`. */
export async function stepsReachedBy(
  repo: Repository,
  tip: string,
  steps: DerivedCommits,
): Promise<DerivedCommits> {
  if (steps.size === 0) return steps;
  const outside = new Set((await readCommits(repo, [...steps.values(), `^${tip}`])).map(({ oid }) => oid));
  return new Map([...steps].filter(([, derived]) => !outside.has(derived)));
}

export function updateSideRefs(
  repo: Repository,
  branch: string,
  steps: DerivedCommits,
  verb: "update" | "delete",
): Promise<void> {
  const prefix = sidePrefix(branch);
  return updateRefs(repo, Array.from(steps, ([original, oid]) => ({ verb, ref: prefix + original, oid })));
}
