// The next step for a lane: finish its work, update it, or land it.
import { isDetachedLane } from "../audit/lanes.ts";
import { BRANCH_PREFIX } from "../mission/files/lanes_file.ts";
import { count, quote } from "../system/text.ts";
import type { CheckoutStatus } from "./checkouts.ts";
import type { LaneStatus } from "./lanes.ts";
import type { NextStep, Suggest } from "./next_step.ts";
import type { StatusFacts } from "./result.ts";

/**
 * A step for the first of `lanes` that has one. A branch with no worktree may be set aside on purpose, so it gets a
 * step only if landed work was lost.
 */
export function ofLanes(lanes: LaneStatus[], found: StatusFacts, suggest: Suggest): NextStep | null {
  const { checkouts, target } = found;
  // A mission's lanes land with it, once their packages are approved.
  const free = lanes.filter(({ name }) => !name.startsWith(BRANCH_PREFIX));
  const lost = ofLoss(free, target, suggest);
  if (lost) return lost;

  const named = new Map<string | null, LaneStatus>(found.lanes.map((lane) => [lane.name, lane]));
  const ofLane = (lane: LaneStatus): NextStep | null => {
    const uncommitted = ofUncommitted(lane, checkouts);
    if (uncommitted) return uncommitted;
    if (lane.ahead === 0 || lane.behind === null) return null;
    const stack = new Set([lane]);
    for (const { parent } of stack) stack.add(named.get(parent) ?? lane);
    // A lane lands with the lanes below it, so what stops the lowest of them comes first.
    const lowestFirst = [...stack].reverse();
    if (lowestFirst.some(({ unreviewed, hold, undone }) => unreviewed || hold || undone)) return null;
    return lowestFirst.map((one) => ofObstacle(one, target, suggest)).find((step) => step) ?? {
      action: suggest(["land"], [lane.name]),
      reason: `${lane.name} has ${count(lane.ahead, "commit")} to land, if its work is finished`,
    };
  };
  const started = free.filter(({ worktree }) => worktree !== null);
  const parentsFirst = [
    ...started.filter(({ parent }) => !parent),
    ...started.filter(({ parent }) => parent),
  ];
  for (const lane of parentsFirst) {
    const step = ofLane(lane);
    if (step) return step;
  }
  return null;
}

/** The step against what would stop the lane's landing. */
function ofObstacle(lane: LaneStatus, target: string | null, suggest: Suggest): NextStep | null {
  const { name, parent, parentState, failedCheck, conflicts } = lane;
  if (failedCheck?.guarded) {
    return {
      action: suggest(["diff"], [name]),
      reason: `${name} changes guarded files, and needs a person's approval`,
    };
  }
  if (failedCheck) {
    return {
      action: `cat ${quote(failedCheck.log)}`,
      reason: `${name} failed the check; fix it and land again, or give it up with holdfast drop`,
    };
  }
  // `update` needs a branch. The landing itself lets a detached lane's conflict be resolved.
  if (isDetachedLane(name)) return null;
  const reason = parentState === "rewritten" || parentState === "dropped"
    ? `${name} is stacked on ${parent}, which was ${parentState}`
    : conflicts.some((conflict) => conflict.with === target) && `${name} conflicts with ${target}`;
  return reason ? { action: suggest(["update"], [name]), reason } : null;
}

export function ofLoss(lanes: LaneStatus[], target: string | null, suggest: Suggest): NextStep | null {
  const lost = lanes.find(({ state, undone }) => (state === "reverted" || state === "partial") && !undone);
  const ways = "land --reapply brings it back, clean --accept-loss lets it go";
  return lost
    ? {
      action: suggest(["verify"], [lost.name]),
      reason: `work of ${lost.name} is gone from ${target}: ${ways}`,
    }
    : null;
}

export function ofUncommitted(
  { name, worktree, inFlight }: LaneStatus,
  checkouts: CheckoutStatus[],
): NextStep | null {
  const checkout = checkouts.find(({ path }) => path === worktree);
  if (!checkout || (!checkout.operation && inFlight.length === 0)) return null;
  const what = checkout.operation ? `a ${checkout.operation} under way` : "uncommitted work";
  return { action: `git -C ${quote(checkout.path)} status`, reason: `${name} has ${what}` };
}
