// The next step for the lanes of a pull request that is in review.
import { BRANCH_PREFIX } from "../mission/files/lanes_file.ts";
import type { OpenLanding } from "./landings.ts";
import type { LaneStatus } from "./lanes.ts";
import type { NextStep, Suggest } from "./next_step.ts";

/**
 * The next step, by lane name: wait for the merge, unless the lane has new commits or the pull request stopped with
 * an error.
 */
export function stepsInReview(
  landings: OpenLanding[],
  now: LaneStatus[],
  suggest: Suggest,
): Map<string, NextStep> {
  // A mission's newer commits need an approval first.
  const tips = new Map(
    now.filter(({ name }) => !name.startsWith(BRANCH_PREFIX)).map(({ name, tip }) => [name, tip]),
  );
  return new Map(
    landings.filter(({ phase }) => phase === "review").flatMap(({ id, lanes, notTaken, stoppedBy }) => {
      const offered = lanes.filter(({ name }) => !notTaken.includes(name));
      const goneOn = offered.find(({ name, tip }) => (tips.get(name) ?? tip) !== tip);
      const wayOn = stoppedBy?.command;
      const step = goneOn
        ? {
          action: suggest(["land", "--pr"], offered.map(({ name }) => name)),
          reason: `${goneOn.name} has commits to add to its pull request, if its work is finished`,
        }
        : stoppedBy && wayOn
        ? { action: wayOn, reason: `its pull request has stopped with ${stoppedBy.code}` }
        : { action: suggest(["wait", id]), reason: "its pull request waits for review" };
      return offered.map(({ name }) => [name, step]);
    }),
  );
}

/** For a request whose lanes are all on the target already, and which only has to be finished. */
export function stepAfterMerge(
  landings: OpenLanding[],
  now: LaneStatus[],
  suggest: Suggest,
): NextStep | null {
  const landed = new Set(now.filter(({ state }) => state === "landed").map(({ name }) => name));
  const merged = landings.find(({ phase, lanes, notTaken, stoppedBy }) =>
    phase === "review" && !stoppedBy && lanes.every(({ name }) => notTaken.includes(name) || landed.has(name))
  );
  return merged ? { action: suggest(["wait", merged.id]), reason: "its pull request was merged" } : null;
}
