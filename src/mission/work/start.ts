// `mission start`: makes an actor the holder of a package, readies its lane, and moves it to in_progress.
import type { ResolvedPath } from "../../claim/claim.ts";
import { Context } from "../../repo/context.ts";
import { withLock } from "../../repo/lock.ts";
import { EXIT, explained, refusal, type Remedy, remedy } from "../../system/errors.ts";
import { randomId } from "../../system/text.ts";
import { LOG, SNAPSHOT } from "../files/file_names.ts";
import type { Lane } from "../files/lanes_file.ts";
import { openRejection, type Rejection } from "../files/rejections.ts";
import type { PackageState } from "../files/states.ts";
import { type NewEvent, withEvents } from "../ledger/append.ts";
import { actorOf, refuseUncommitted, withWriter } from "../ledger/writer.ts";
import type { Mission } from "../mission.ts";
import { modeWarnings } from "../planning/validate.ts";
import { type ChosenMission, type MissionOptions, MissionReader } from "../reader.ts";
import { laneTip } from "../review/lane_commits.ts";
import { holderOf } from "./holder.ts";
import { eventsToHold, laneFields, refuseUnmetDependencies } from "./move.ts";
import { occupantsOf } from "./readiness.ts";
import { type PackageBrief, readBrief } from "./show.ts";
import { readyPackageLane } from "./start_lane.ts";
import { clearHalfMadeLanes } from "./workspace.ts";

/** What {@linkcode startPackage} takes. */
export interface StartPackageOptions extends MissionOptions {
  /** The package's id, such as `WP01`. */
  package: string;
  /** Who starts it. Default: git's user. */
  actor?: string;
  /** Gives a lane its worktree back, or finishes a start that was killed. */
  recover?: boolean;
  /** Takes the package from the actor that holds it, with all the work in its lane. */
  takeOver?: boolean;
  /** As for `land`. */
  forgetResolutions?: boolean;
}

/** A package that is ready to work on. */
export interface StartedPackage extends PackageBrief {
  /** The mission's slug. */
  mission: string;
  /** The package's id. */
  package: string;
  /** Its state now: `in_progress`, unless `recover` only gave its lane a worktree. */
  state: PackageState;
  /** Who started it. */
  actor: string;
  /** Its lane's id. */
  lane: string;
  /** The branch to commit on. For a planning package, the target. */
  branch: string;
  /** The worktree to work in. Null for a planning package whose target is not checked out. */
  path: string | null;
  /** The branches that were merged into the lane. */
  merged: string[];
  /** Each path whose conflict was resolved in those merges, and by what. */
  resolutions: ResolvedPath[];
  /** The review that sent it back, unless it has been approved since. */
  rejection: Rejection | null;
  /** The commit that holds the events. Null if the package was already in progress. */
  commit: string | null;
}

type PackageStart = Omit<StartedPackage, keyof PackageBrief>;

/** For each state that can be started from, the moves that lead to `in_progress`. */
const STEPS_TO_START: Partial<Record<PackageState, PackageState[]>> = {
  planned: ["claimed", "in_progress"],
  claimed: ["in_progress"],
  blocked: ["in_progress"],
  in_progress: [],
};

/** Checks a package's dependencies and holder, readies its lane's worktree, and moves it to in_progress. */
export async function startPackage(options: StartPackageOptions): Promise<StartedPackage> {
  const chosen = await chooseForStart(options);
  const started = await startAs(chosen, options);
  return { ...started, ...await readBrief(chosen, started.package) };
}

/** Chooses the mission. With `recover`, it first clears half-made worktrees, which can make git fail. */
export async function chooseForStart(
  options: MissionOptions & { recover?: boolean },
): Promise<ChosenMission> {
  const context = await Context.open(options);
  if (options.recover) await clearHalfMadeLanes(context);
  const reader = await MissionReader.open(context);
  return { reader, slug: await reader.choose(options.mission) };
}

interface PackageToStart
  extends Pick<StartPackageOptions, "package" | "actor" | "recover" | "takeOver" | "forgetResolutions"> {
  /** False only gives the lane a worktree. Default: true, unless `recover` meets a package that cannot be started. */
  isBuilding?: boolean;
}

/**
 * Starts a package under that package's lock, so a second caller sees the first one's claim before it touches the
 * lane.
 */
export function startAs(chosen: ChosenMission, request: PackageToStart): Promise<PackageStart> {
  const lock = `the start of ${request.package.toUpperCase()} of ${chosen.slug}`;
  return withLock(chosen.reader.context, lock, randomId(), () => start(chosen, request));
}

async function start(chosen: ChosenMission, request: PackageToStart): Promise<PackageStart> {
  const { recover = false, takeOver, forgetResolutions } = request;
  const actor = await actorOf(chosen.reader.repo, request.actor);
  // The ledger's lock is taken twice, because a lane's setup may take minutes and must not hold up other writers.
  const { mission, working } = await withWriter(chosen, "ledger", (read) => read);
  const wp = mission.packageNamed(request.package);
  const [state, holder] = [mission.log.stateOf(wp), holderOf(mission.log, wp)];
  // Anyone may give a lane its worktree back. That leaves the package as it is.
  const isOthers = state === "in_progress" && holder !== actor && !takeOver;
  const isBuilding = request.isBuilding ?? (!recover || (state in STEPS_TO_START && !isOthers));
  const eventsUpTo = (now: Mission, last: PackageState) =>
    isBuilding ? startEvents(now, wp, { actor, takeOver, last }) : [];
  if (eventsUpTo(mission, "in_progress").length > 0) {
    refuseUncommitted(working, mission.ledgerBranch().branch, [LOG, SNAPSHOT]);
  }
  const lane = plannedLane(mission, wp);
  if (isBuilding) warnBeforeStart(mission, wp, actor);

  const record = (last: PackageState): Promise<string | null> =>
    withWriter(chosen, "ledger", async ({ mission, commit }) => {
      const events = eventsUpTo(mission, last);
      const message = `${last === "claimed" ? "Claim" : "Start"} ${wp} of ${mission.slug}`;
      return events.length > 0 ? await commit({ message, files: withEvents(mission, events) }) : null;
    });
  const again = (...flags: string[]): Remedy =>
    mission.command(["start", wp, ...flags, ...request.actor ? ["--actor", actor] : []]);
  const home = mission.homeBranch();
  const place = mission.worksOnTarget(wp)
    ? { branch: home.branch, path: home.checkout?.path ?? null, merged: [], resolutions: [] }
    : await readyPackageLane(mission, { wp, lane, recover, isBuilding, again, forgetResolutions }).catch(
      async (thrown: unknown) => {
        // A conflict or a failed setup is left in the lane for this actor, so nobody else may be given it.
        const error = explained(thrown);
        if (error.exitCode === EXIT.stopped) await record("claimed");
        throw error;
      },
    );
  return {
    mission: mission.slug,
    package: wp,
    state: isBuilding ? "in_progress" : state,
    actor,
    lane: lane.id,
    ...place,
    rejection: openRejection(mission.log, wp),
    commit: isBuilding ? await record("in_progress") : null,
  };
}

/** The events that make the actor the package's holder, and take the package as far as `last`. */
function startEvents(
  mission: Mission,
  wp: string,
  { last, ...who }: { actor: string; takeOver?: boolean; last: PackageState },
): NewEvent[] {
  refuseUnlessStartable(mission, wp);
  const steps = STEPS_TO_START[mission.log.stateOf(wp)] ?? [];
  const fields = laneFields(mission, wp, laneTip(mission, mission.laneOf(wp)));
  const moves = steps.slice(0, steps.indexOf(last) + 1).map((to) => ({ ...fields, to, actor: who.actor }));
  return [...eventsToHold(mission, wp, who), ...moves];
}

export function refuseUnlessStartable(mission: Mission, wp: string): void {
  const state = mission.log.stateOf(wp);
  if (!(state in STEPS_TO_START)) {
    throw refusal(
      "illegal-move",
      `${wp} is ${state}, so it cannot be started.`,
      mission.command(["start", wp, "--recover"], "only give its lane a worktree"),
      remedy("To work on it again, have it moved back to in_progress first."),
    );
  }
  if (state !== "in_progress") refuseUnmetDependencies(mission, wp);
  plannedLane(mission, wp);
}

function warnBeforeStart(mission: Mission, wp: string, actor: string): void {
  const { context, log } = mission;
  modeWarnings(mission.packages.get(wp)).forEach(context.warn);
  const others = occupantsOf(mission, wp).filter((other) => holderOf(log, other) !== actor);
  if (others.length > 0) context.warn(`${wp} shares its worktree and branch with ${log.withStates(others)}.`);
}

function plannedLane(mission: Mission, wp: string): Lane {
  const lane = mission.laneOf(wp);
  if (lane) return lane;
  throw refusal(
    "not-planned",
    `${wp} has no lane yet.`,
    mission.command(["plan"], "give every package its lane"),
  );
}
