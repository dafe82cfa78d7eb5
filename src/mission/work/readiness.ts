// Says which packages can be started now, what the others wait for, and which to hand out first.
import { groupBy } from "../../system/collections.ts";
import { hasPassed, isClosed } from "../files/states.ts";
import type { Mission } from "../mission.ts";
import { reachableFrom } from "../planning/graph.ts";
import { buildersOf } from "./holder.ts";

/**
 * The other packages that are using the lane of `wp`. A lane has one worktree and one tip, so two builders
 * in it would commit each other's files, and a review would cover both.
 */
export function occupantsOf(mission: Mission, wp: string): string[] {
  const { log } = mission;
  if (mission.worksOnTarget(wp)) return [];
  const hasBegun = (id: string): boolean => buildersOf(log, id).length > 0;
  return (mission.laneOf(wp)?.packages ?? []).filter((other) => {
    const state = log.stateOf(other);
    if (other === wp || hasPassed(state) || isClosed(state)) return false;
    if (state === "in_progress" || state === "for_review" || state === "in_review") return true;
    // A package with unmet dependencies does not occupy the lane: it may be waiting for `wp` itself.
    if (mission.unmetDependencies(other).length > 0) return false;
    return state === "claimed" || (hasBegun(other) && !hasBegun(wp));
  });
}

/** What keeps a package from starting: its unmet dependencies, or else the packages that are using its lane. */
export function waitsFor(mission: Mission, wp: string): string[] {
  const state = mission.log.stateOf(wp);
  if (state !== "planned" && state !== "claimed") return [];
  const unmet = mission.unmetDependencies(wp);
  return unmet.length > 0 || state === "claimed" ? unmet : occupantsOf(mission, wp);
}

/** The planned packages that wait for nothing, in the order in which they are handed out. */
export function readyPackages(mission: Mission): string[] {
  const isReady = (wp: string): boolean =>
    mission.log.stateOf(wp) === "planned" && mission.laneOf(wp) !== undefined &&
    waitsFor(mission, wp).length === 0;
  return mostUnblockingFirst(mission, [...mission.packages.keys()].filter(isReady));
}

/** Sorts by how many unfinished packages depend on each, at any distance. Equals keep their order. */
export function mostUnblockingFirst(mission: Mission, packages: readonly string[]): string[] {
  const edges = mission.unfinished().flatMap((wp) => mission.dependenciesOf(wp).map((on) => ({ wp, on })));
  const dependents = groupBy(edges, ({ on }) => on);
  const unblocked = (wp: string): number =>
    reachableFrom(wp, (id) => dependents.get(id)?.map((edge) => edge.wp) ?? []).size;
  return packages.map((wp) => ({ wp, amount: unblocked(wp) })).sort((a, b) => b.amount - a.amount)
    .map(({ wp }) => wp);
}
