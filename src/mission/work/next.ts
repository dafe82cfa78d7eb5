// `mission next`: gives an actor a package to build or to review. The package is chosen and claimed under the
// ledger's lock, so no two actors get the same one.
import { EXIT, explained, refusal, remedy, usageError } from "../../system/errors.ts";
import { listed } from "../../system/text.ts";
import { openRejection } from "../files/rejections.ts";
import { type NewEvent, withEvents } from "../ledger/append.ts";
import { actorOf, withWriter } from "../ledger/writer.ts";
import type { Mission } from "../mission.ts";
import type { ChosenMission, MissionOptions } from "../reader.ts";
import { laneTip } from "../review/lane_commits.ts";
import { buildersOf, holderOf } from "./holder.ts";
import { eventsToHold, laneFields } from "./move.ts";
import { type IdleActor, nothingReady } from "./nothing_ready.ts";
import { workplaceOf } from "./package_work.ts";
import { mostUnblockingFirst, readyPackages, waitsFor } from "./readiness.ts";
import { chooseForStart, refuseUnlessStartable, startAs, type StartedPackage } from "./start.ts";

/** What {@linkcode nextPackage} takes. */
export interface NextOptions extends MissionOptions {
  /** Who takes the package. Each agent needs a name of its own. Default: git's user. */
  actor?: string;
  /** Takes a package to review, and not one to build. */
  review?: boolean;
  /** Takes this package, and does not choose one. */
  package?: string;
  /** Takes the package from its holder. `package` may be left out where others hold only one. */
  takeOver?: boolean;
  /** With `takeOver`: takes it from this holder only. `package` may then be left out. */
  from?: string;
}

/** The package that an actor now holds. Only one under review can lack a lane and a branch. */
export type NextPackage = Omit<StartedPackage, "lane" | "branch"> & {
  /** Its lane's id. */
  lane: string | null;
  /** The branch that has its work. */
  branch: string | null;
};

type PackageQuery = IdleActor & Pick<NextOptions, "package" | "takeOver" | "from">;

/** Claims a package for the actor, and readies its lane. Throws `nothing-ready` if there is none. */
export async function nextPackage(options: NextOptions = {}): Promise<NextPackage> {
  if (options.from !== undefined && !options.takeOver) throw usageError("--from goes with --take-over.");
  const chosen = await chooseForStart({ ...options, recover: true });
  const actor = await actorOf(chosen.reader.repo, options.actor);
  const request = { ...options, actor, review: options.review ?? false };
  // Idle agents ask again and again. Refuse them without the lock, so that they hold up no writer.
  const unlocked = await chosen.reader.readOne(chosen.slug, "committed");
  unlocked.refuseBroken();
  choose(unlocked, request);

  const claim = await withWriter(chosen, "ledger", async ({ mission, commit }) => {
    const wp = choose(mission, request);
    const events = claimEvents(mission, wp, request);
    const message = `Claim ${wp} of ${mission.slug}${request.review ? " for review" : ""}`;
    const written = events.length > 0 ? await commit({ message, files: withEvents(mission, events) }) : null;
    return { mission, wp, commit: written };
  });
  const taken = await enterLane(chosen, claim, request).catch((thrown: unknown) => {
    // The actor holds the package now, so the error has exit code 3 (job open), and not that of a refusal.
    const error = explained(thrown);
    const exitCode = claim.commit === null ? error.exitCode : EXIT.stopped;
    throw error.with({ exitCode }).withDetails({ mission: chosen.slug, package: claim.wp });
  });
  return { ...taken, commit: taken.commit ?? claim.commit };
}

function choose(mission: Mission, request: PackageQuery): string {
  if (request.package !== undefined) return mission.packageNamed(request.package);
  const { own, free, others: held } = candidates(mission, request);
  const others = held.filter((wp) =>
    request.from === undefined || holderOf(mission.log, wp) === request.from
  );
  if (request.takeOver && request.from === undefined && others.length > 1) {
    const holders = others.map((wp) => `${wp} (${holderOf(mission.log, wp)})`);
    throw usageError(
      `Others hold several packages: ${listed(holders)}.`,
      remedy("Name the holder that has stopped, with --from NAME."),
    );
  }
  const [wp] = [...own, ...request.takeOver ? others : [], ...free];
  if (wp !== undefined) return wp;
  const otherKind = candidates(mission, { ...request, review: !request.review });
  throw nothingReady(mission, request, otherKind.own.length + otherKind.free.length > 0);
}

/** The packages that the actor could work on, best first: its own, the free ones, and those that others hold. */
function candidates(
  mission: Mission,
  { actor, review }: IdleActor,
): Record<"own" | "free" | "others", string[]> {
  const { log } = mission;
  const open = mission.unfinished().filter((wp) => waitsFor(mission, wp).length === 0);
  const inState = (...states: string[]): string[] =>
    mostUnblockingFirst(mission, open.filter((wp) => states.includes(log.stateOf(wp))));
  const held = review ? inState("in_review") : inState("claimed", "in_progress");
  const own = held.filter((wp) => holderOf(log, wp) === actor);
  const others = held.filter((wp) => !own.includes(wp));
  if (review) {
    const mayReview = (wp: string): boolean => !buildersOf(log, wp).includes(actor);
    return { own, free: inState("for_review").filter(mayReview), others: others.filter(mayReview) };
  }
  const free = readyPackages(mission);
  const rejected = free.filter((wp) => openRejection(log, wp) && buildersOf(log, wp).at(-1) === actor);
  return { own: [...own, ...rejected], free, others };
}

/** The events that make the actor the package's holder. None if it is the holder already. */
function claimEvents(mission: Mission, wp: string, request: PackageQuery): NewEvent[] {
  const { actor, review } = request;
  if (review) refuseUnlessReviewable(mission, wp, actor);
  else refuseUnlessStartable(mission, wp);
  const state = mission.log.stateOf(wp);
  if (state !== "planned" && state !== "for_review") return eventsToHold(mission, wp, request);
  const fields = laneFields(mission, wp, laneTip(mission, mission.laneOf(wp)));
  return [{ ...fields, to: review ? "in_review" : "claimed", actor }];
}

function refuseUnlessReviewable(mission: Mission, wp: string, actor: string): void {
  const state = mission.log.stateOf(wp);
  const another = mission.command(["next", "--review", "--actor", actor], "takes another package");
  if (state !== "for_review" && state !== "in_review") {
    throw refusal("illegal-move", `${wp} is ${state}, so it cannot be taken for review.`, another);
  }
  if (buildersOf(mission.log, wp).includes(actor)) {
    throw refusal("own-work", `${listed([actor])} has worked on ${wp}, so another must review it.`, another);
  }
}

/** Starts the package. A review leaves the lane as it is, but gives its branch a worktree if it has none. */
async function enterLane(
  chosen: ChosenMission,
  { mission, wp }: { mission: Mission; wp: string },
  { actor, review }: PackageQuery,
): Promise<NextPackage> {
  const lane = mission.laneOf(wp);
  const { branch, worktree } = workplaceOf(mission, wp);
  if (!review || (!worktree && laneTip(mission, lane) !== null)) {
    return await startAs(chosen, { package: wp, actor, recover: true, isBuilding: !review });
  }
  return {
    mission: mission.slug,
    package: wp,
    state: "in_review",
    actor,
    lane: lane?.id ?? null,
    branch,
    path: worktree?.path ?? null,
    merged: [],
    resolutions: [],
    rejection: openRejection(mission.log, wp),
    commit: null,
  };
}
