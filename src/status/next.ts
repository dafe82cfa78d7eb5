// Chooses the one next step that `status` suggests. It must be safe to follow literally.
import type { DeriveRun } from "../derive/runs.ts";
import type { OpenMission } from "../mission/board/board.ts";
import { laneArgs } from "../system/errors.ts";
import { listed, quote } from "../system/text.ts";
import type { CheckoutStatus, Lag } from "./checkouts.ts";
import type { OpenLanding } from "./landings.ts";
import { ofLanes, ofLoss, ofUncommitted } from "./next_for_lanes.ts";
import type { NextStep, Suggest } from "./next_step.ts";
import { stepAfterMerge, stepsInReview } from "./pull_requests.ts";
import type { StatusFacts } from "./result.ts";

/** The most urgent step. `here` is the caller's worktree, whose lane comes before the others. */
export function suggestedStep(found: StatusFacts, here: string | null, suggest: Suggest): NextStep | null {
  const { landings, checkouts, unfinishedMoves, worktrees, change, derives, missions } = found;
  const ownLane = found.lanes.find(({ worktree }) => here !== null && worktree === here);
  const running = runningLandings(found, suggest);
  const own = running.find(({ id }) => id === ownLane?.landing);
  if (own) return own.step;
  // A run finishes its own landings and lanes.
  const run = found.runs.find(({ isRunning, command }) => isRunning || command);
  const isOfRun = (name: string): boolean => run?.tasks.some(({ lane }) => lane === name) ?? false;
  if (run?.command && !run.isRunning && !found.failedCheck && (!ownLane || isOfRun(ownLane.name))) {
    return { action: run.command, reason: "a run has stopped before its end" };
  }
  const stopped = landings.find(({ owner, phase }) => owner !== "alive" && phase !== "review");
  if (stopped) return ofLanding(stopped, found, suggest);
  const inReview = stepsInReview(landings, found.lanes, suggest);
  const failing = found.failedCheck && {
    action: `cat ${quote(found.failedCheck.log)}`,
    reason: `${found.target} fails the check, and only a lane that fixes it can land`,
  };
  const ownStep = ownLane &&
    (inReview.get(ownLane.name) ?? ofLanes([ownLane], found, suggest));
  // The faults below may be temporary states of a running landing, so only the caller's own lane gets a step
  // meanwhile.
  if (running[0]) return ownStep ?? running[0].step;

  const behind = checkouts.find(({ lag }) => lag);
  if (behind?.lag) return ofLag(behind, behind.lag);
  if (unfinishedMoves[0]) {
    return { action: suggest(["doctor", "--fix"]), reason: `a move of ${unfinishedMoves[0]} was cut short` };
  }
  const halfMade = worktrees.find(({ kind }) => kind === "half-made");
  if (halfMade?.remedy) {
    return { action: halfMade.remedy, reason: `the making of ${halfMade.path} was cut short` };
  }
  if (change?.next) return change.next;

  const derive = derives.map((run) => ofDerive(run, checkouts)).find((step) => step);
  if (derive) return derive;
  const hasLanded = (branch: string | null): boolean =>
    found.lanes.some(({ name, state }) => name === branch && state === "landed");
  const lost = worktrees.find(({ remedy, branch }) => remedy && !hasLanded(branch));
  if (lost?.remedy) {
    const { path, branch, remedy, reason } = lost;
    return { action: remedy, reason: `the worktree of ${branch ?? path} is not ready for work: ${reason}` };
  }
  // The caller's own work comes before a mission that may have rested for months.
  const ownMission = missions.filter(({ branches }) => ownLane && branches.includes(ownLane.name));
  const mission = [...ownMission, ...missions].find(({ next, branches }) =>
    next && !branches.some((branch) => inReview.has(branch))
  );
  const others = found.lanes.filter(({ name }) => !inReview.has(name));
  return failing ?? ownStep ?? stepAfterMerge(landings, found.lanes, suggest) ??
    (mission && ofMission(mission, found, suggest)) ??
    ofLanes(others, found, suggest) ?? [...inReview.values()][0] ?? null;
}

/** A run that has finished is not continued unasked, because steps may cost money. */
function ofDerive(run: DeriveRun, checkouts: CheckoutStatus[]): NextStep | null {
  const { branch, owner, unfinished, drift, done, total, command } = run;
  if (!unfinished || owner === "alive" || checkouts.some((checkout) => checkout.branch === branch)) {
    return null;
  }
  if (drift && drift.kind !== "moved") {
    return drift.remedy
      ? { action: drift.remedy, reason: `${branch} is out of step: ${drift.reason}` }
      : null;
  }
  return { action: command, reason: `${branch} has ${done} of ${total} steps` };
}

/** The mission's next step. If that is its landing, a fault in its lanes that would refuse the landing comes first. */
function ofMission(
  { slug, progress, next, isReadyToLand, branches }: OpenMission,
  found: StatusFacts,
  suggest: Suggest,
): NextStep | null {
  const lanes = isReadyToLand ? found.lanes.filter(({ name }) => branches.includes(name)) : [];
  const toLand = lanes.filter(({ unreviewed }) => unreviewed === null);
  return ofLoss(toLand, found.target, suggest) ??
    toLand.map((lane) => ofUncommitted(lane, found.checkouts)).find((step) => step) ??
    (next === null ? null : { action: next, reason: `${slug} is at ${Math.floor(progress)}%` });
}

/** The landings that a process is at work on, in the queue's order, each with the step that waits for it. */
function runningLandings(
  { queue, landings }: StatusFacts,
  suggest: Suggest,
): { id: string; step: NextStep }[] {
  const waitFor = (id: string, state: string, lanes: string[]): { id: string; step: NextStep } => (
    {
      id,
      step: {
        action: suggest(["wait", id]),
        reason: `the landing of ${listed(lanes, 3) || "a mission"} is ${state}`,
      },
    }
  );
  return [
    ...queue.filter(({ kind }) => kind === "land").map(({ id, state, lanes }) =>
      waitFor(id, state === "checking" ? "being checked" : state, lanes)
    ),
    ...landings.filter(({ owner }) => owner === "alive").map(({ id, lanes }) =>
      waitFor(id, "running", lanes.map(({ name }) => name))
    ),
  ];
}

function ofLanding(
  { id, target, owner, phase, conflict, lanes }: OpenLanding,
  { checkouts, lanes: now }: StatusFacts,
  suggest: Suggest,
): NextStep {
  const behind = checkouts.find(({ lag }) => lag?.landing === id);
  if (behind?.lag) return ofLag(behind, behind.lag);
  const action = suggest(["resume", id]);
  if (conflict) {
    const { lane, paths, worktree } = conflict;
    const [old, tip] = [lanes, now].map((some) => some.find(({ name }) => name === lane)?.tip);
    if (worktree === null && tip !== undefined && tip !== old) {
      const names = lanes.map(({ name }) => name);
      return { action: suggest(["land"], names), reason: `${lane} has changed since its conflict` };
    }
    if (worktree === null) {
      const own = checkouts.find(({ branch }) => branch === lane);
      const fault = `${lane} conflicts on ${listed(paths, 3)}`;
      // Among several lanes, only the landing knows which one the conflict is with.
      if (!own || (lanes.length > 1 && !own.operation)) {
        return { action, reason: `${fault}; this says how to resolve it` };
      }
      const how = own.operation
        ? `first resolve that in ${own.path}, and git add the files`
        : `this merges ${target} into the lane, to resolve it there`;
      return {
        action: suggest(laneArgs(["update"], [lane], "--target", target)),
        reason: `${fault}; ${how}`,
      };
    }
    return {
      action,
      reason: `${lane} conflicts on ${
        listed(paths, 3)
      }; first resolve that in ${worktree}, and stage the files`,
    };
  }
  const fate = { dead: "was killed", unknown: "may still run on another host", stopped: "stopped" };
  return {
    action,
    reason: `landing ${id} is open, and ${
      fate[owner === "dead" || owner === "unknown" ? owner : "stopped"]
    } (phase: ${phase})`,
  };
}

function ofLag({ path, branch }: CheckoutStatus, { command }: Lag): NextStep {
  return {
    action: command,
    reason: `${branch} moved, but the checkout in ${path} has not caught up`,
  };
}
