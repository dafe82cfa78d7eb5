// `mission next`: gives an actor a package to build or to review. The package is chosen and claimed under the
// ledger's lock, so no two actors get the same one.
import { branchRef, readRefs } from "../../git/refs.ts";
import { sleep } from "../../system/async.ts";
import { EXIT, explained, hasCode, must, refusal, remedy, usageError } from "../../system/errors.ts";
import { listed } from "../../system/text.ts";
import { openRejection } from "../files/rejections.ts";
import { type NewEvent, withEvents } from "../ledger/append.ts";
import { actorOf, withWriter } from "../ledger/writer.ts";
import type { Mission } from "../mission.ts";
import { type ChosenMission, type MissionOptions, MissionReader } from "../reader.ts";
import { laneTip, packageTip } from "../review/lane_commits.ts";
import { buildersOf, holderOf, refuseOwnWork } from "./holder.ts";
import { eventsToHold, laneFields } from "./move.ts";
import { type IdleActor, isAtRest, nothingReady, type WorkKind } from "./nothing_ready.ts";
import { workplaceOf } from "./package_work.ts";
import { mostUnblockingFirst, readyPackages, waitsFor } from "./readiness.ts";
import { type PackageBrief, readBrief } from "./show.ts";
import { chooseForStart, refuseUnlessStartable, startAs, type StartedPackage } from "./start.ts";

/** What {@linkcode nextPackage} takes. */
export interface NextOptions extends MissionOptions {
  /** Who takes the package. Each agent needs a name of its own. Default: git's user. */
  actor?: string;
  /** Takes a package to review, and not one to build. */
  review?: boolean;
  /** Takes a package to review, or else one to build. */
  any?: boolean;
  /** Seconds to wait for a package. Default: 0. The wait ends early once no package can come. */
  timeout?: number;
  /** Takes this package, and does not choose one. */
  package?: string;
  /** Takes the package from its holder. `package` may be left out where others hold only one. */
  takeOver?: boolean;
  /** With `takeOver`: takes it from this holder only. `package` may then be left out. */
  from?: string;
}

/**
 * The package that an actor now holds, to build (`state` is `in_progress`) or to review (`in_review`). An approval
 * names its `head`. Only a package under review can lack a lane and a branch.
 */
export type NextPackage = Omit<StartedPackage, "lane" | "branch"> & {
  /** Its lane's id. */
  lane: string | null;
  /** The branch that has its work. */
  branch: string | null;
};

type PackageQuery = IdleActor & Pick<NextOptions, "package" | "takeOver" | "from">;

interface Choice {
  wp: string;
  kind: WorkKind;
}

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 1000;

/** Claims a package for the actor, and readies its lane. Throws `nothing-ready` if there is none. */
export async function nextPackage(options: NextOptions = {}): Promise<NextPackage> {
  const { any, review, timeout = 0 } = options;
  if (options.from !== undefined && !options.takeOver) throw usageError("--from goes with --take-over.");
  if (any && review) throw usageError("Give --any or --review, not both.");
  if (options.timeout !== undefined && options.package !== undefined) {
    throw usageError("--timeout waits for any package that is ready, so none can be named.");
  }
  const deadline = Date.now() + timeout * 1000;
  let chosen = await chooseForStart({ ...options, recover: true });
  const actor = await actorOf(chosen.reader.repo, options.actor);
  const kinds: WorkKind[] = any ? ["review", "build"] : [review ? "review" : "build"];
  const request = { ...options, actor, kinds };
  for (;; chosen = { ...chosen, reader: await MissionReader.open(chosen.reader.context) }) {
    const mission = await chosen.reader.readOne(chosen.slug, "committed");
    mission.refuseBroken();
    try {
      // Idle agents ask again and again. Refuse them without the lock, so that they hold up no writer.
      choose(mission, request);
      return await take(chosen, request);
    } catch (error) {
      if (!hasCode(error, "nothing-ready") || isAtRest(mission) || Date.now() >= deadline) throw error;
    }
    await untilWritten(mission, deadline);
  }
}

/** Waits until the mission's ledger or target has moved since it was read, or until the deadline. */
async function untilWritten(
  { context, slug, target, coordination, snapshot }: Mission,
  deadline: number,
): Promise<void> {
  const remote = `refs/remotes/${snapshot.config.remote}/`;
  const watched = [target ?? [], coordination ?? []].flat().flatMap((
    name,
  ) => [branchRef(name), remote + name]);
  context.step(`Waiting for a package of ${slug}`);
  for (let pause = FIRST_PAUSE_MS; Date.now() < deadline; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
    await sleep(Math.min(pause, deadline - Date.now()));
    context.safePoint();
    const { tips } = await readRefs(context.repo, watched);
    if (watched.some((ref) => tips.get(ref) !== snapshot.refs.tips.get(ref))) return;
  }
}

async function take(chosen: ChosenMission, request: PackageQuery): Promise<NextPackage> {
  const claim = await withWriter(chosen, "ledger", async ({ mission, commit }) => {
    const choice = choose(mission, request);
    const events = claimEvents(mission, choice, request);
    const message = `Claim ${choice.wp} of ${mission.slug}${choice.kind === "review" ? " for review" : ""}`;
    const written = events.length > 0 ? await commit({ message, files: withEvents(mission, events) }) : null;
    return { ...choice, mission, commit: written };
  });
  const { wp } = claim;
  try {
    const taken = await enterLane(chosen, claim, request.actor);
    return { ...taken, commit: taken.commit ?? claim.commit, ...await readBrief(chosen, wp) };
  } catch (thrown) {
    // The actor holds the package now, so the error has exit code 3 (job open), and not that of a refusal.
    const error = explained(thrown);
    const exitCode = claim.commit === null ? error.exitCode : EXIT.stopped;
    throw error.with({ exitCode }).withDetails({ mission: chosen.slug, package: wp });
  }
}

function choose(mission: Mission, request: PackageQuery): Choice {
  const { actor, kinds } = request;
  if (request.package !== undefined) {
    const wp = mission.packageNamed(request.package);
    const due = isForReviewer(mission, wp) ? "review" : "build";
    return { wp, kind: kinds.includes(due) ? due : must(kinds[0]) };
  }
  const found = kinds.map((kind) => ({ kind, ...candidates(mission, actor, kind) }));
  const all = (group: keyof Candidates): Choice[] =>
    found.flatMap((one) => one[group].map((wp) => ({ wp, kind: one.kind })));
  const others = all("others").filter(({ wp }) =>
    request.from === undefined || holderOf(mission.log, wp) === request.from
  );
  if (request.takeOver && request.from === undefined && others.length > 1) {
    const holders = others.map(({ wp }) => `${wp} (${holderOf(mission.log, wp)})`);
    throw usageError(
      `Others hold several packages: ${listed(holders)}.`,
      remedy("Name the holder that has stopped, with --from NAME."),
    );
  }
  const [choice] = [...all("own"), ...request.takeOver ? others : [], ...all("free")];
  if (choice) return choice;
  const otherWork = (["review", "build"] as const).find((kind) => {
    const { own, free } = candidates(mission, actor, kind);
    return own.length + free.length > 0;
  });
  throw nothingReady(mission, request, otherWork);
}

function isForReviewer({ log }: Mission, wp: string): boolean {
  return log.stateOf(wp) === "for_review" || log.stateOf(wp) === "in_review";
}

type Candidates = Record<"own" | "free" | "others", string[]>;

/** The packages that the actor could work on, best first: its own, the free ones, and those that others hold. */
function candidates(mission: Mission, actor: string, kind: WorkKind): Candidates {
  const { log } = mission;
  const review = kind === "review";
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
function claimEvents(mission: Mission, { wp, kind }: Choice, request: PackageQuery): NewEvent[] {
  const [actor, review] = [request.actor, kind === "review"];
  if (review) refuseUnlessReviewable(mission, wp, actor);
  else refuseUnlessStartable(mission, wp);
  const state = mission.log.stateOf(wp);
  if (state !== "planned" && state !== "for_review") return eventsToHold(mission, wp, request);
  const fields = laneFields(mission, wp, packageTip(mission, wp));
  return [{ ...fields, to: review ? "in_review" : "claimed", actor }];
}

function refuseUnlessReviewable(mission: Mission, wp: string, actor: string): void {
  const state = mission.log.stateOf(wp);
  const another = mission.command(["next", "--review", "--actor", actor], "takes another package");
  if (!isForReviewer(mission, wp)) {
    throw refusal("illegal-move", `${wp} is ${state}, so it cannot be taken for review.`, another);
  }
  refuseOwnWork(mission, wp, actor);
}

/** Starts the package. A review leaves the lane as it is, but gives its branch a worktree if it has none. */
async function enterLane(
  chosen: ChosenMission,
  { mission, wp, kind }: Choice & { mission: Mission },
  actor: string,
): Promise<Omit<NextPackage, keyof PackageBrief>> {
  const review = kind === "review";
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
