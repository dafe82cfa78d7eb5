// `mission start`: makes or reuses a package's lane, and merges in the work that the package depends on.
import { laneRecords } from "../audit/lane_record.ts";
import { missingObjects } from "../git/objects.ts";
import { branchRef, readRef } from "../git/refs.ts";
import { mergeIntoLane } from "../jobs/update.ts";
import { checkoutsOf } from "../preflight.ts";
import { Context } from "../repo/context.ts";
import { resolveTarget } from "../repo/target.ts";
import { explained, type HoldfastError, must, refusal, remedy } from "../system/errors.ts";
import { exists } from "../system/files.ts";
import { short } from "../system/text.ts";
import { withEvents } from "./append.ts";
import { LOG, SNAPSHOT } from "./file_names.ts";
import { laneTip, reviewedCommit, upstreamPackages } from "./lane_commits.ts";
import type { Lane } from "./lanes_file.ts";
import type { Mission } from "./mission.ts";
import { laneFields, refuseUnmetDependencies } from "./move.ts";
import { type MissionOptions, MissionReader } from "./reader.ts";
import { hasPassed, type PackageState } from "./states.ts";
import { clearHalfMadeLanes, contextPath, openWorktree, writeContext } from "./workspace.ts";
import { actorOf, refuseUncommitted, withWriter } from "./writer.ts";

/** What {@linkcode startPackage} takes. */
export interface StartPackageOptions extends MissionOptions {
  /** The package's id, such as `WP01`. */
  package: string;
  /** Who starts it. Default: git's user. */
  actor?: string;
  /** Gives a lane its worktree back, or finishes a start that was killed. */
  recover?: boolean;
}

/** A package that is ready to work on. */
export interface StartedPackage {
  /** The mission's slug. */
  mission: string;
  /** The package's id. */
  package: string;
  /** Its state now: `in_progress`, unless `recover` only gave its lane a worktree. */
  state: PackageState;
  /** Its lane's id. */
  lane: string;
  /** The branch to commit on. For a planning package, the target. */
  branch: string;
  /** The worktree to work in. Null for a planning package whose target is not checked out. */
  path: string | null;
  /** The branches that were merged into the lane. */
  merged: string[];
  /** The commit that holds the events. Null if the package was already in progress. */
  commit: string | null;
}

/** For each state that can be started from, the moves that lead to `in_progress`. */
const STEPS_TO_START: Partial<Record<PackageState, PackageState[]>> = {
  planned: ["claimed", "in_progress"],
  claimed: ["in_progress"],
  blocked: ["in_progress"],
  in_progress: [],
};

/** Checks a package's dependencies, readies its lane's worktree, and moves it to in_progress. */
export async function startPackage(options: StartPackageOptions): Promise<StartedPackage> {
  const { recover = false } = options;
  const context = await Context.open(options);
  if (recover) await clearHalfMadeLanes(context);
  const reader = await MissionReader.open(context);
  const [slug, actor] = await Promise.all([
    reader.choose(options.mission),
    actorOf(reader.repo, options.actor),
  ]);

  // The ledger's lock is taken twice, because a lane's setup may take minutes and must not hold up other writers.
  const { mission, working } = await withWriter({ reader, slug }, "ledger", (read) => read);
  const wp = mission.packageNamed(options.package);
  if (stepsToStart(mission, wp, recover).length > 0) {
    refuseUncommitted(working, mission.ledgerBranch().branch, [LOG, SNAPSHOT]);
  }
  const lane = plannedLane(mission, wp);
  const home = mission.homeBranch();
  const place = mission.worksOnTarget(wp)
    ? { branch: home.branch, path: home.checkout?.path ?? null, merged: [] }
    : await prepareLane(mission, wp, lane, recover);

  return await withWriter({ reader, slug }, "ledger", async ({ mission, commit }) => {
    const steps = stepsToStart(mission, wp, recover);
    const fields = laneFields(mission, wp, laneTip(mission, lane));
    const events = steps.map((to) => ({ ...fields, to, actor }));
    const message = `Start ${wp} of ${slug}`;
    return {
      mission: slug,
      package: wp,
      state: steps.at(-1) ?? mission.log.stateOf(wp),
      lane: lane.id,
      ...place,
      commit: steps.length > 0 ? await commit({ message, files: withEvents(mission, events) }) : null,
    };
  });
}

function stepsToStart(mission: Mission, wp: string, recover: boolean): PackageState[] {
  const state = mission.log.stateOf(wp);
  const steps = STEPS_TO_START[state] ?? (recover ? [] : undefined);
  if (!steps) {
    throw refusal(
      "illegal-move",
      `${wp} is ${state}, so it cannot be started.`,
      remedy(mission.command("start", wp, "--recover"), "only give its lane a worktree"),
      remedy("To work on it again, have it moved back to in_progress first."),
    );
  }
  if (steps.length > 0) refuseUnmetDependencies(mission, wp);
  return steps;
}

function plannedLane(mission: Mission, wp: string): Lane {
  const lane = mission.laneOf(wp);
  if (lane) return lane;
  throw refusal(
    "not-planned",
    `${wp} has no lane yet.`,
    remedy(mission.command("plan"), "give every package its lane"),
  );
}

async function prepareLane(
  mission: Mission,
  wp: string,
  lane: Lane,
  recover: boolean,
): Promise<Pick<StartedPackage, "branch" | "path" | "merged">> {
  const { context, repo, snapshot } = mission;
  const branch = mission.laneBranch(lane.id);
  const recovery = mission.command("start", wp, "--recover");
  const incoming = await upstreamTips(mission, wp);
  const record = laneRecords(repo).get(branch);
  const [attached] = record?.isReady === false ? [] : checkoutsOf(snapshot.worktrees, branchRef(branch));
  const isKnown = record !== undefined || snapshot.tipOf(branch) !== null;
  if (!isKnown && !recover && exists(contextPath(mission, lane))) {
    throw refusal(
      "needs-recovery",
      `${lane.id} has a context file, but neither a worktree nor a branch. Nothing changed.`,
      remedy(recovery, "make the lane anew"),
    );
  }

  const target = await resolveTarget(repo, snapshot.refs, mission.homeBranch().branch);
  const path = attached?.path ??
    await openWorktree(snapshot, target, branch, `${mission.slug}-${lane.id}`, recover && isKnown)
      .catch((error: unknown) => {
        throw withRecovery(error, recovery);
      });
  const merged: string[] = [];
  for (const other of incoming) {
    const { mode } = await mergeIntoLane(context, branch, other).catch((thrown: unknown) => {
      const error = explained(thrown);
      const again = remedy(mission.command("start", wp), "goes on, once the merge is concluded");
      if (error.code === "conflict") error.remedies.splice(1, 0, again);
      throw error;
    });
    if (mode !== "up-to-date") merged.push(other.name);
  }
  const base = laneRecords(repo).get(branch)?.base ?? must(await readRef(repo, branchRef(branch)));
  writeContext(mission, lane, { wp, path, base });
  return { branch, path, merged };
}

/** Makes the error's remedy `mission start --recover`. A plain `start --recover` would not move the package. */
function withRecovery(thrown: unknown, command: string): HoldfastError {
  const error = explained(thrown);
  for (const way of error.remedies) if (way.action.endsWith(" --recover")) way.action = command;
  if (error.code === "path-in-use") {
    error.remedies = [remedy("Move that folder elsewhere, then run the same command again.")];
  }
  return error;
}

/** What to merge into the lane: the approved commits of upstream lanes, and the target for landed ones. */
async function upstreamTips(mission: Mission, wp: string): Promise<{ name: string; tip: string }[]> {
  const state = mission.log.stateOf(wp);
  if (!STEPS_TO_START[state] || mission.unmetDependencies(wp).length > 0) return [];
  const home = mission.homeBranch();
  const found: { name: string; tip: string }[] = [];
  for (const other of upstreamPackages(mission, wp).filter((id) => hasPassed(mission.log.stateOf(id)))) {
    const lane = mission.laneOf(other);
    const isDone = mission.log.stateOf(other) === "done";
    // Merge the target only when the package starts. It moves with every ledger write, so it is always ahead.
    if ((isDone || mission.worksOnTarget(other)) && state !== "in_progress") {
      found.push({ name: home.branch, tip: home.tip });
    }
    const tip = reviewedCommit(mission, other);
    if (!lane || tip === null || (isDone && laneTip(mission, lane) === null)) continue;
    const name = mission.laneBranch(lane.id);
    if ((await missingObjects(mission.repo, [tip])).length > 0) {
      throw refusal(
        "unknown-lane",
        `${wp} builds on ${other}, whose approved commit ${short(tip)} is not in this repository.`,
        remedy(`Fetch ${name}, then run the same command again.`),
      );
    }
    found.push({ name, tip });
  }
  return found;
}
