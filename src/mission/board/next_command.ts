// The command that the board and `status` suggest for a mission. A command is suggested only if its own checks pass.
// Approving and rejecting are never suggested, because agents follow suggestions literally.
import { hasCode, HoldfastError, must, type Remedy } from "../../system/errors.ts";
import { droppable, refuseUncommittedWork } from "../drop/drop.ts";
import { LEDGER_FILES } from "../files/file_names.ts";
import { namesIn } from "../files/lanes_file.ts";
import { closingStep, isAccepted, refuseUnacceptable } from "../landing/accept.ts";
import { deriveClaim } from "../landing/claim.ts";
import { auditForClose } from "../landing/close.ts";
import { refuseUncommitted } from "../ledger/writer.ts";
import type { Mission } from "../mission.ts";
import { checkedLayout } from "../planning/plan.ts";
import { readyPackages } from "../work/readiness.ts";

export interface NextCommand {
  next: string | null;
  /** Where there is no command: why the one that is due would be refused. */
  heldUpBy: string | null;
  isReadyToLand: boolean;
}

/** `mission` is read with its uncommitted edits. */
export async function nextCommand(mission: Mission): Promise<NextCommand> {
  const { spell } = mission.context;
  const held = (heldUpBy: string | null): NextCommand => ({ next: null, heldUpBy, isReadyToLand: false });
  const run = (next: Remedy): NextCommand => ({
    next: spell(next),
    heldUpBy: null,
    isReadyToLand: next.commands?.[0]?.[0] === "land",
  });
  if (!mission.isOpen() || mission.problems.length > 0) return held(null);
  const due = await orRefusal(() => dueCommand(mission));
  if (!(due instanceof HoldfastError)) return run(due);
  const [canceled] = due.code === "excluded-commit" ? namesIn(due.details.packages) : [];
  if (canceled) {
    const drop = await orRefusal(() => dropCommand(mission, canceled));
    return drop instanceof HoldfastError ? held(drop.message) : run(drop);
  }
  // A mission that cannot go on may have been merged long ago, and its branches deleted.
  const merged = await orRefusal(() => auditForClose(mission));
  if (Array.isArray(merged) && merged.length > 0) return run(mission.command(["close"]));
  const isAbandoned = hasCode(due, "no-target", "no-ledger") && hasCode(merged, "not-merged");
  const giveUp = ` If the mission is over: ${spell(mission.command(["close", "--cancel-rest"]))}`;
  return held(due.message + (isAbandoned ? giveUp : ""));
}

async function dueCommand(mission: Mission): Promise<Remedy> {
  const { log } = mission;
  const left = mission.unfinished();
  refuseUncommitted(mission, mission.ledgerBranch().branch, LEDGER_FILES);
  const lacksLane = left.some((wp) => !mission.laneOf(wp) && log.stateOf(wp) === "planned");
  if (
    lacksLane || mission.packages.size === 0 ||
    mission.home.uncommitted.some((name) => name.startsWith("tasks/"))
  ) {
    await checkedLayout(mission);
    return mission.command(["plan"]);
  }
  if (left.length === 0) {
    await deriveClaim(mission, { target: mission.homeBranch().tip });
    if (!isAccepted(mission)) await refuseUnacceptable(mission);
    return must(closingStep(mission));
  }

  const toReview = left.find((wp) =>
    log.stateOf(wp) === "for_review" && mission.unmetDependencies(wp).length === 0
  );
  if (toReview) return mission.command(["move", toReview, "--to", "in_review"]);
  const [toStart] = readyPackages(mission);
  if (toStart) return mission.command(["start", toStart]);
  const [canceled] = mission.awaitingDrop();
  if (canceled) return await dropCommand(mission, canceled);
  // Each remaining package is held or blocked, so `mission start` would refuse another actor.
  const underWay = left.find((wp) => log.stateOf(wp) !== "planned") ?? left[0];
  return mission.command(["show", underWay ?? ""]);
}

async function dropCommand(mission: Mission, wp: string): Promise<Remedy> {
  await refuseUncommittedWork(mission, await droppable(mission, wp));
  return mission.command(["drop", wp]);
}

async function orRefusal<T>(work: () => Promise<T>): Promise<T | HoldfastError> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof HoldfastError && error.code !== "interrupted") return error;
    throw error;
  }
}
