// Checks a move against the state table, and records it on the ledger.
import { type HoldfastError, refusal, remedy, sentence, usageError } from "../../system/errors.ts";
import { listed, short } from "../../system/text.ts";
import { hasPassed, isClosed, MOVES, type PackageState, stateNamed, STATES } from "../files/states.ts";
import { type NewEvent, withEvents } from "../ledger/append.ts";
import { actorOf, withWriter } from "../ledger/writer.ts";
import type { Mission } from "../mission.ts";
import type { ChosenMission, MissionOptions } from "../reader.ts";
import { hasOwnCommits, laneTip, packageTip } from "../review/lane_commits.ts";
import { buildersOf, heldByAnother, holderOf, refuseOwnWork } from "./holder.ts";
import { uncommittedIn } from "./package_work.ts";

/** Which package to move, and where. */
export interface PackageMoveOptions extends MissionOptions {
  /** The package's id, such as `WP01`. */
  package: string;
  /** Its new state. `doing` means `in_progress`. */
  to: PackageState | "doing";
  /** Who moves it, and on a review, the reviewer. Default: git's user. */
  actor?: string;
  /** Why. Needed to go back to planned, and with `force`. */
  reason?: string;
  /** Where the review can be found. Needed for every move that a review decides. */
  reviewRef?: string;
  /** For an approval: the commit that was reviewed. The move is refused unless the lane is at that commit. */
  head?: string;
  /** Allows any move that the state table does not. */
  force?: boolean;
}

/** A move, as the ledger has recorded it. */
export interface RecordedMove {
  /** The mission's slug. */
  mission: string;
  /** The package's id. */
  package: string;
  /** Its state before. */
  from: PackageState;
  /** Its state now. */
  to: PackageState;
  /** The lane's commit, which the event records. */
  laneHead: string | null;
  /** The branch that holds the event. */
  ledger: string;
  /** The commit that holds the event. Null if the package was already in that state. */
  commit: string | null;
}

/** Moves a package to another state. The same move twice writes one event. */
export async function recordMove(
  chosen: ChosenMission,
  options: PackageMoveOptions & { land?: boolean },
): Promise<RecordedMove> {
  const to = stateNamed(options.to);
  if (!to) throw usageError(`The state is one of ${STATES.join(", ")}, not "${options.to}".`);
  const [reason, reviewRef] = [options.reason?.trim() || undefined, options.reviewRef?.trim() || undefined];
  const head = options.head?.trim().toLowerCase();
  if (head !== undefined && !hasPassed(to)) throw usageError("--head goes with an approval.");
  if (head !== undefined && !/^[0-9a-f]{7,64}$/.test(head)) {
    throw usageError(`--head takes a commit's id, of at least 7 digits, not "${options.head}".`);
  }
  const actor = await actorOf(chosen.reader.repo, options.actor);

  return await withWriter(chosen, "ledger", async ({ mission, commit }) => {
    const wp = mission.packageNamed(options.package);
    const from = mission.log.stateOf(wp);
    const recorded = mission.log.lastEvent(wp)?.laneHead ?? null;
    // The same command again, once the package has landed or its lane has gone on, approves nothing new.
    const isRepeat = from === "done" ? options.land : from === to && head && recorded?.startsWith(head);
    const laneHead = isRepeat ? recorded : packageTip(mission, wp);
    const ledger = mission.ledgerBranch().branch;
    const result = { mission: mission.slug, package: wp, from, to, laneHead, ledger };
    if (!options.force) await refuseOthersMove(mission, wp, to, actor);
    // An approval that names no commit is for the one at which the review began.
    const reviewed = head ?? (from === "in_review" && hasPassed(to) && !options.force ? recorded : null);
    const hasMoved = !isRepeat && reviewed !== null && laneHead !== null && !laneHead.startsWith(reviewed);
    const isNewApproval = from === "approved" && laneHead !== null && laneHead !== recorded;
    if (isRepeat || (from === to && !isNewApproval && !hasMoved)) return { ...result, commit: null };

    // One person may run a mission alone, as git's user. An actor with a name of its own has a colleague to ask.
    if (options.actor?.trim() && (hasPassed(to) || to === "in_review")) refuseOwnWork(mission, wp, actor);
    const move = { wp, from, to, actor, reason, reviewRef };
    if (!options.force) await refuseUnlessAllowed(mission, move);
    else if (!reason) throw missingFlag("A forced move needs a reason.", "--reason");
    if (hasMoved) throw notReviewed(mission, wp, reviewed, laneHead);
    const left = to === "for_review" ? await uncommittedIn(mission, wp) : [];
    if (left.length > 0) {
      mission.context.warn(`The review of ${wp} will not cover what is uncommitted: ${listed(left)}.`);
    }
    if (to === "canceled") warnOfDependents(mission, wp);
    const isReviewed = hasPassed(to) || MOVES[from][to] === "review";
    const verdict = hasPassed(to) ? "approved" : "changes_requested";
    const event: NewEvent = {
      ...laneFields(mission, wp, laneHead),
      to,
      actor,
      // spec-kitty's table has no step from approved to approved.
      force: options.force || from === to,
      reason: reason ?? (from === to ? "Approved again, at a new commit" : undefined),
      review: isReviewed ? { reviewer: actor, verdict, reference: reviewRef ?? reason ?? "" } : undefined,
    };
    const message = `Move ${wp} of ${mission.slug} to ${to}`;
    return { ...result, commit: await commit({ message, files: withEvents(mission, [event]) }) };
  });
}

/** The fields of an event that record the package's lane and that lane's tip. */
export function laneFields(
  mission: Mission,
  wp: string,
  laneHead: string | null,
): Pick<NewEvent, "wp" | "isOnTarget" | "policy"> {
  const lane = mission.laneOf(wp);
  const isOnTarget = mission.worksOnTarget(wp);
  const policy = {
    ...lane ? { lane_id: lane.id } : {},
    ...laneHead ? { lane_head: laneHead } : {},
    ...isOnTarget ? { target_head: mission.home.place.tip } : {},
  };
  return { wp, isOnTarget, policy };
}

/** Refuses a package that another actor holds. With `takeOver`, returns the event that hands it to `actor`. */
export function eventsToHold(
  mission: Mission,
  wp: string,
  { actor, takeOver, from }: { actor: string; takeOver?: boolean; from?: string },
): NewEvent[] {
  const holder = holderOf(mission.log, wp);
  if (holder === null || holder === actor) return [];
  if (!takeOver || (from ?? holder) !== holder) throw heldByAnother(mission, wp, actor);
  const fields = laneFields(mission, wp, packageTip(mission, wp));
  const policy = { ...fields.policy, taken_from: holder };
  // The state stays, and spec-kitty's table has no such step unless it is forced.
  return [{
    ...fields,
    policy,
    to: mission.log.stateOf(wp),
    actor,
    force: true,
    reason: `Taken over from ${holder}`,
  }];
}

/** Refuses to take a package from its holder, or to hand it in or judge it in the holder's place. */
async function refuseOthersMove(
  mission: Mission,
  wp: string,
  to: PackageState,
  actor: string,
): Promise<void> {
  const [from, holder] = [mission.log.stateOf(wp), holderOf(mission.log, wp)];
  if (holder === null || holder === actor) return;
  const takes = from === "claimed"
    ? to === from || to === "in_progress"
    : from === "in_review" && to === from;
  const concludes = from === "in_review" ? MOVES[from][to] === "review" : to === "for_review";
  // git's user is whoever gave no --actor: a person who oversees the agents, or an agent that gave no name.
  if (takes || (concludes && ![holder, actor].includes(await actorOf(mission.repo)))) {
    throw heldByAnother(mission, wp, actor);
  }
}

function notReviewed(mission: Mission, wp: string, reviewed: string, tip: string): HoldfastError {
  return refusal(
    "unreviewed",
    `The review of ${wp} is of ${short(reviewed)}, but its lane is at ${short(tip)}.`,
    mission.command(["show", wp], "shows its changes as they are now"),
    remedy(`Once you have reviewed those, run the same command again with --head ${tip}.`),
  ).withDetails({ mission: mission.slug, package: wp, head: tip });
}

function warnOfDependents(mission: Mission, wp: string): void {
  const { context, log } = mission;
  const dependents = mission.packageIds().filter((other) =>
    !isClosed(log.stateOf(other)) && mission.prerequisitesOf(other).includes(wp)
  );
  if (dependents.length === 0) return;
  const drop = mission.command(["drop", wp]);
  context.warn(sentence(`${wp} is needed by ${log.withStates(dependents)}. To go on without it: `, drop));
}

function missingFlag(message: string, flag: string): HoldfastError {
  return refusal("move-incomplete", message, remedy(`Run the same command again with ${flag}.`));
}

type PackageMove = Pick<PackageMoveOptions, "reason" | "reviewRef"> & {
  wp: string;
  actor: string;
  from: PackageState;
  to: PackageState;
};

async function refuseUnlessAllowed(
  mission: Mission,
  { wp, from, to, actor, reason, reviewRef }: PackageMove,
): Promise<void> {
  const need = from === to ? "review" : MOVES[from][to];
  if (!need) {
    const ways = listed(Object.keys(MOVES[from]));
    throw refusal(
      "illegal-move",
      `${wp} is ${from}, and cannot move to ${to}.${ways && ` It can move to ${ways}.`}`,
      ...from === "for_review" && MOVES.in_review[to] && !buildersOf(mission.log, wp).includes(actor)
        ? [mission.command(["next", wp, "--review", "--actor", actor], "takes it for review first")]
        : [],
      remedy("To overrule the state table, run the same command again with --force and --reason."),
    );
  }
  if (need === "reason" && !reason) {
    throw missingFlag(`Moving ${wp} back to ${to} needs a reason.`, "--reason");
  }
  if (need === "review" && !reviewRef) {
    throw missingFlag(
      `Moving ${wp} from ${from} to ${to} needs a review: a link, a file or a name for it.`,
      "--review-ref",
    );
  }
  if (need === "dependencies") refuseUnmetDependencies(mission, wp);
  if (need === "commits" && mission.lanesFile && !mission.worksOnTarget(wp)) {
    const head = laneTip(mission, mission.laneOf(wp));
    if (head !== null && await hasOwnCommits(mission, wp, head)) return;
    throw refusal(
      "no-commits",
      `${wp} has no commit of its own in its lane, so there is nothing to review.`,
      mission.command(
        ["start", wp, "--actor", holderOf(mission.log, wp) ?? actor],
        "show the lane's worktree, in which to commit the work",
      ),
    );
  }
}

export function refuseUnmetDependencies(mission: Mission, wp: string): void {
  const unmet = mission.unmetDependencies(wp);
  if (unmet.length === 0) return;
  throw refusal(
    "dependencies",
    `${wp} cannot start until its dependencies are approved or done: ${mission.log.withStates(unmet)}.`,
    ...mission.dropRemedies(unmet),
    mission.command(["board"], "see which packages can start"),
  );
}
