// The plan phase: decide what happens to each lane, and end early where there is no reason to build.
import { sharesOfClaim } from "../build/steps.ts";
import { Checks } from "../checks/checks.ts";
import { confirmPlan, willAsk } from "../confirm.ts";
import { isAncestor } from "../git/commits.ts";
import { readRefs } from "../git/refs.ts";
import { readSurvey } from "../git/survey.ts";
import { reasonsToKeep } from "../lane/teardown.ts";
import { claimedLanes, goesToRemote, type Journal } from "../records/journal.ts";
import { Landings } from "../records/landings.ts";
import { isRunning } from "../records/owner.ts";
import { leftOut, toPlanned, withoutLane } from "../records/transitions.ts";
import type { Context } from "../repo/context.ts";
import { localTipOf, type Target } from "../repo/target.ts";
import { outdatedRoute, routeOf } from "../routes/choose.ts";
import { rewoundProblem } from "../routes/rewound.ts";
import { type Route, type Stopped, stopped } from "../routes/route.ts";
import { stackedOnOf, withThoseStackedOn } from "../stack/shares.ts";
import { explained, HoldfastError } from "../system/errors.ts";
import { listed } from "../system/text.ts";
import { withGitSettings } from "./git_settings.ts";
import { claimOf, makePlan, nothingToLand, type Plan } from "./make_plan.ts";
import { planSummary } from "./plan_summary.ts";
import type { BeforeLock, Landed, Landing, Planned, Unplanned } from "./states.ts";

export async function planLanding(landing: Landing, state: Unplanned): Promise<Planned | Landed | Stopped> {
  const { context, source, reviewGate, purpose } = landing;
  const { worktrees, beforeLock, inspection } = state;
  const route = await routeOf(state.journal);
  const { target, remoteProblem } = await targetToBuildOn(landing, route, state);
  const audit = beforeLock?.target === target ? beforeLock.audit : undefined;
  const lanePlan = await makePlan(context, {
    journal: state.journal,
    target,
    worktrees,
    refs: state.refs,
    isOpen: landing.isResumed,
    isOnlyChecked: purpose === "check",
    source,
    reviewGate,
    audit,
  });
  const asked = { ...state.journal, request: lanePlan.request, resolutions: lanePlan.claim.resolutions };
  const plan = await withGitSettings(context, asked, lanePlan, worktrees);
  const planned = toPlanned(asked, plan.lanes, target.tip);
  const journal = state.skipsConflict ? withoutConflictingLane(planned, plan) : planned;
  const { beganAt, isTrial, slots } = landing;
  const options = { ...journal.request, beganAt, isTrial, slots, runsAnew: purpose === "check" };
  const checks = new Checks(context.repo, journal.id, target, options);
  const next: Planned = { kind: "planned", journal, plan, inspection, checks, route };
  const problem = remoteProblem ?? await routeProblem(landing, journal, plan) ?? plan.problem;
  for (
    const { lane, mission, packages } of claimedLanes(journal).flatMap(({ unreviewed }) => unreviewed ?? [])
  ) {
    context.warn(
      `${lane} lands unreviewed work of ${listed(packages) || "no package"} in the mission ${mission}.`,
    );
  }
  // A dry run shows the conflicts of a landing that would be refused too.
  if (purpose === "dry-run") return { ...next, plan: { ...plan, problem } };

  if (source && state.journal.phase === "queued") {
    // A mission's lanes are known only now. A landing that is running will have ended by this one's turn.
    const landings = await Landings.read(context, target.refs ?? await readRefs(context.repo));
    landings.refuseHeld(
      claimedLanes(plan),
      ({ id, journal: other }) =>
        !other || id === journal.id || (purpose === "show-plan" && isRunning(context.repo, id)),
    );
  }
  if (beforeLock) {
    const asksRemote = target.pushTo !== undefined || remoteProblem?.code === "remote-ahead";
    const finished = await sameFinishedLanding(context, journal, plan, beforeLock, asksRemote);
    if (finished) return { kind: "landed", journal: finished };
  }
  if (problem) return stopped(planned, problem);
  if (claimOf(plan, journal).lanes.length === 0) return stopped(journal, nothingToLand(journal.lanes));
  // A caller that is asked has seen the plan already, before the locks were taken.
  if (purpose === "land" && beforeLock && !willAsk(context)) {
    await confirmPlan(context, planSummary(journal, plan));
  }
  return next;
}

/**
 * A landing that pushes fetches first. If that fails, it is planned on the local target all the same, because a
 * landing that has finished needs no remote.
 */
async function targetToBuildOn(
  { context, purpose }: Landing,
  route: Route,
  { target }: Unplanned,
): Promise<{ target: Target; remoteProblem?: HoldfastError }> {
  // `holdfast check` has chosen its base already, and may have put an edited config on it.
  if (purpose === "check") return { target };
  try {
    return { target: await route.base(context, target, { fetches: true }) };
  } catch (error) {
    context.safePoint();
    return { target, remoteProblem: explained(error) };
  }
}

/** Why the landing may not take its route. */
async function routeProblem(
  { context, purpose, isResumed }: Landing,
  journal: Journal,
  { target }: Plan,
): Promise<HoldfastError | null> {
  const { request } = journal;
  const outdated = isResumed || purpose === "check"
    ? null
    : await outdatedRoute(context.repo, target, request);
  if (outdated || !target.pushTo || request.allowRewound) return outdated;
  return await rewoundProblem(context, target, target.pushTo.tips, [target, ...claimedLanes(journal)]);
}

/**
 * The earlier landing that did this very work, if the audit finds nothing left to do. With `asksRemote`, the remote
 * must still have that landing.
 */
async function sameFinishedLanding(
  context: Context,
  { request }: Journal,
  { audits, claim, lanes, problem, target, hasClosing }: Plan,
  beforeLock: BeforeLock,
  asksRemote: boolean,
): Promise<Journal | null> {
  const isDone = !hasClosing && (problem === null || problem.code === "nothing-to-land") &&
    audits.every(({ state }) => state === "landed" || state === "empty") &&
    !lanes.some(({ hasWork }) => hasWork) && !claim.lanes.some(({ restoration }) => restoration);
  const finished = isDone ? await beforeLock.findFinished() : undefined;
  if (!finished?.candidate || finished.lanes.some(({ hasWork }) => hasWork)) return null;
  if (goesToRemote(request) && !goesToRemote(finished.request)) return null;
  if (request.deleteRemote && await mayBeOnRemote(context, finished)) return null;
  // A lane that it landed must be proven landed, and not just be called empty.
  const claimed = new Set(claimedLanes(finished).map(({ name }) => name));
  if (audits.some(({ name, state }) => state === "empty" && claimed.has(name))) return null;
  // A lane that it had to keep may be free to go by now. A mission decides that for its own lanes.
  const toRemove = request.keep || request.mission
    ? []
    : claimedLanes({ lanes }).filter(({ hasBranch, parentOf }) => hasBranch && !parentOf);
  if (toRemove.length > 0) {
    const survey = await readSurvey(context.repo);
    const kept = await reasonsToKeep(context, { config: target.config, lanes: toRemove, survey });
    if (kept.size < toRemove.length) return null;
  }
  if (!await isAncestor(context.repo, finished.candidate, localTipOf(target)).catch(() => false)) return null;
  if (asksRemote) {
    const { findOnRemote } = await import("../publish/push.ts");
    if (!await findOnRemote(context, target, finished.candidate)) return null;
  }
  context.note(`Landing ${finished.id} has done this already, and its result was verified again.`);
  return finished;
}

/** Whether `--delete-remote` may still find a branch of a finished landing to delete. */
async function mayBeOnRemote({ repo }: Context, finished: Journal): Promise<boolean> {
  if (!finished.request.deleteRemote) return true;
  const tracking = [...(await readRefs(repo, ["refs/remotes/"])).tips];
  return claimedLanes(finished).some(({ name, tip }) =>
    tracking.some(([ref, at]) => at === tip && ref.endsWith(`/${name}`))
  );
}

/** For `resume --skip`. */
function withoutConflictingLane(journal: Journal, plan: Plan): Journal {
  if (!journal.conflict || plan.problem) return journal;
  const { lane, paths } = journal.conflict;
  const stackedOn = stackedOnOf(sharesOfClaim(plan.history, plan.claim));
  const how = leftOut("skipped", `it conflicts on ${listed(paths)}`);
  return { ...withoutLane(journal, lane, how, withThoseStackedOn(lane, stackedOn)), conflict: null };
}
