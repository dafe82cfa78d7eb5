// `land`: reads what the command asks for, lets decide.ts say what that means, asks, and starts the driver.
// Nothing is written before the confirmation.
import { lanesInWorktrees, type LaneTip, refuseTooManyLanes, selectLanes } from "../audit/lanes.ts";
import { confirmPlan, willAsk } from "../confirm.ts";
import { branchRef, readRefs, type Refs } from "../git/refs.ts";
import { readSurvey } from "../git/survey.ts";
import type { Worktree } from "../git/worktrees.ts";
import type { Classification } from "../preflight.ts";
import { readCheckoutsOf } from "../publish/target_checkouts.ts";
import { type Detached, startDetached } from "../queue/detach.ts";
import {
  askedLanes,
  claimedLanes,
  hasOpenPullRequest,
  type Journal,
  type JournalLane,
  journalLane,
  newJournal,
} from "../records/journal.ts";
import { saveAndPinJournal } from "../records/journal_store.ts";
import { Landings } from "../records/landings.ts";
import { laneWords } from "../records/lane_words.ts";
import { targetLockName } from "../records/locks.ts";
import { savingOutcome } from "../records/outcome.ts";
import { asStarter, isRunning } from "../records/owner.ts";
import { type LandResult, resultOf, withLandingFacts } from "../records/result.ts";
import { Context } from "../repo/context.ts";
import { lockEntries, withLock } from "../repo/lock.ts";
import { resolveTarget, targetName } from "../repo/target.ts";
import { stopped } from "../routes/route.ts";
import { inBackground } from "../system/async.ts";
import { explained, hasCode } from "../system/errors.ts";
import { listed } from "../system/text.ts";
import { type Extensions, openSource } from "./claim_source.ts";
import { decide, type Decision, type DecisionInput, optionsForResume } from "./decide.ts";
import { runLanding } from "./driver.ts";
import { type Forecast, forecast } from "./forecast.ts";
import {
  detachedRows,
  goneLanes,
  type LandInput,
  type LandOptions,
  leaveOutReserved,
  refuseContradictions,
  requestOf,
  selectExcluded,
  selectionOf,
  withoutExcluded,
} from "./land_options.ts";
import { auditForPlan } from "./make_plan.ts";
import { planLanding } from "./plan.ts";
import { planSummary } from "./plan_summary.ts";
import { isSuperseded } from "./recover.ts";
import { inPlaceOf, resolvedInLane } from "./replace.ts";
import { resumeLanding } from "./resume.ts";
import { type AskedLanes, hasSeenApprovals, isSameLanding, touches } from "./same_landing.ts";
import { type Begun, type Landed, type Landing, makeLanding, unplanned } from "./states.ts";

export async function land(
  options: LandOptions,
  extensions: Extensions,
): Promise<LandResult | Forecast | Detached> {
  refuseContradictions(options);
  return await landOnceDecided(await Context.open(options), options, extensions);
}

/** Another landing of the same lanes may be opened just as this one is saved. The command then decides anew. */
async function landOnceDecided(
  context: Context,
  options: LandOptions,
  extensions: Extensions,
): Promise<LandResult | Forecast | Detached> {
  for (;;) {
    const result = await decideAndLand(context, options, extensions);
    if (result) return result;
  }
}

/** What one look at the repository has found. */
interface Situation extends LandInput, Omit<DecisionInput, "target"> {
  landings: Landings;
  /** The words that select no lane. */
  unmatched: string[];
  earlyInspection?: Promise<Classification[]>;
}

async function readSituation(
  context: Context,
  options: LandOptions,
  extensions: Extensions,
): Promise<Situation> {
  const { repo } = context;
  const survey = await readSurvey(repo);
  const { refs, worktrees } = survey;
  const landings = await Landings.read(context, refs);
  const source = await openSource(context, extensions, refs, options.mission);
  const { all, approved } = options;
  const asked: AskedLanes = {
    selection: await selectionOf(context, options, survey),
    all,
    mission: source?.name,
    approved,
    approvals: source?.approvals,
  };
  const saved = landings.open.find((journal) => touches(journal, asked))?.target;
  const name = await targetName(repo, refs, options.target ?? saved ?? source?.target);
  // Reading the target's checkouts takes longer than the build, so it starts before the lock, if that is free.
  const startsAtOnce = saved === undefined && !options.dryRun && !options.detach && !willAsk(context) &&
    lockEntries(repo, targetLockName(name)).length === 0;
  const earlyInspection = startsAtOnce ? readCheckoutsOf(repo, survey, branchRef(name)) : undefined;

  const input = { context, refs, worktrees, target: await resolveTarget(repo, refs, name), asked, source };
  const excluded = selectExcluded(input, await laneWords(context, survey, options.exclude ?? []));
  const { lanes: named, unmatched } = selectLanes(refs, input.target, asked.selection);
  const ofAll = all
    ? withoutThoseInReview(context, landings, lanesInWorktrees(refs, input.target, worktrees))
    : [];
  const lanes = withoutExcluded([...named, ...ofAll], excluded);
  refuseTooManyLanes(lanes.length);
  const request = await requestOf(input, options, excluded);
  return { ...input, landings, request, lanes, excluded, unmatched, earlyInspection };
}

/** Null where the command has to decide anew. */
async function decideAndLand(
  context: Context,
  options: LandOptions,
  extensions: Extensions,
): Promise<LandResult | Forecast | Detached | null> {
  const situation = await readSituation(context, options, extensions);
  const { landings, target, worktrees, request, source, asked } = situation;
  const { isLedgerMove, reviewGate } = extensions;
  const landing = makeLanding(context, { source, isLedgerMove, reviewGate });
  const decision = decide(
    { ...situation, target: target.name },
    landings.open,
    await resolvedInLane(context.repo, landings.open, situation.refs),
  );
  const { journal: old } = decision;
  // A mission's earlier landing that no process runs is finished first, and the newer approvals land after it.
  const isStopped = decision.kind === "follow" && !isRunning(context.repo, decision.journal.id);
  if (old && (decision.kind === "resume" || isStopped) && !options.dryRun) {
    const { id, strategy } = old;
    if (options.strategy && options.strategy !== strategy) {
      context.warn(`Landing ${id} was begun with --strategy ${strategy}, and keeps it.`);
    }
    const changes = optionsForResume(old, request);
    const result = await resumeLanding(context, id, extensions, { changes, detach: options.detach });
    if (!isStopped) return result;
    if (!options.detach) return await landTheRest(context, result, options, extensions);
  }
  // A landing that only waits in the queue is no obstacle: this one waits behind it, and then looks again.
  landings.refuseHeld(
    situation.lanes,
    ({ journal }) => !journal || (journal === old && decision.kind !== "resume"),
  );

  const findFinished = async (): Promise<Journal | undefined> =>
    (await landings.all()).find((journal) =>
      journal.ending === "landed" &&
      isSameLanding(journal, asked, target.name, situation.lanes, situation.refs)
    );
  const fresh = await journalOf(situation, decision, options, extensions, findFinished);
  const journal = decision.kind === "replace"
    ? inPlaceOf(decision.journal, fresh, !!options.strategy)
    : fresh;
  if (journal.strategy === "rebase" && request.message) {
    context.warn("-m is not used: a rebase keeps each commit's message.");
  }
  if (options.dryRun) return await forecast(landing, { journal, target, worktrees });
  if (decision.kind === "update-pull-request") {
    return await updatePullRequest(context, decision.journal, journal, options, extensions);
  }

  const audit = source ? undefined : inBackground(auditForPlan(context, target, askedLanes(journal)));
  const beforeLock = {
    asked,
    target,
    open: landings.open,
    audit,
    earlyInspection: situation.earlyInspection,
    findFinished,
  };
  const begun: Begun = { kind: "begun", journal, beforeLock };
  // The plan verifies a landing that has finished before, and then there is nothing to detach.
  const plansFirst = willAsk(context) || (options.detach && await findFinished());
  const first = plansFirst ? await ask(landing, begun, worktrees) : begun;
  if (first.kind === "landed") return resultOf(context, first.journal);
  if (options.detach) return await detach(context, first);
  return await savingOutcome(context, first.journal, async () => {
    const end = await runLanding(landing, first);
    // After a wait in the queue too. The outcome is then that of the landing which the command goes on with.
    return end.kind === "landed"
      ? resultOf(context, end.journal)
      : await landOnceDecided(context, options, extensions);
  });
}

/** The journal that a new landing starts with. Beside the selected lanes, it has a row for each that is left out. */
async function journalOf(
  situation: Situation,
  decision: Decision,
  options: LandOptions,
  extensions: Extensions,
  findFinished: () => Promise<Journal | undefined>,
): Promise<Journal> {
  const { lanes, excluded, refs, target, landings } = situation;
  const request = { ...situation.request, approvals: situation.asked.approvals };
  const inReview = decision.kind === "update-pull-request" ? decision.journal : undefined;
  const staying = inReview ? lanesNotFound(inReview, [...lanes, ...excluded], refs) : [];
  const unmatched = situation.unmatched.filter((word) => !staying.some(({ name }) => name === word));
  const looksBack = unmatched.length > 0 || (options.all === true && lanes.length === 0 && !inReview);
  const gone = looksBack ? goneLanes(situation, unmatched, await landings.all(), await findFinished()) : [];

  const journal = newJournal(target, options.strategy ?? target.config.strategy, request, [
    ...gone,
    ...staying,
    ...lanes,
  ]);
  const leftOut = [
    ...excluded.map((lane): JournalLane => (
      { ...journalLane(lane), state: "excluded", reason: "by --exclude", isLeftOut: true }
    )),
    ...await detachedRows(situation, lanes, excluded),
  ];
  const whole = { ...journal, lanes: [...journal.lanes, ...leftOut] };
  return options.all ? await leaveOutReserved(situation, whole, extensions) : whole;
}

/** `--all` passes over the lanes of open pull requests, but for one that `--all` opened, which it updates. */
function withoutThoseInReview(context: Context, landings: Landings, lanes: LaneTip[]): LaneTip[] {
  const held = lanes.filter(({ name }) => {
    const journal = landings.holderOf(name)?.journal;
    return journal && hasOpenPullRequest(journal) && !journal.request.all;
  });
  if (held.length > 0) {
    context.note(`In review, and so not part of --all: ${listed(held.map(({ name }) => name))}.`);
  }
  return lanes.filter((lane) => !held.includes(lane));
}

/** The pull request's lanes that the command did not find, such as one whose branch was deleted. They stay in it. */
function lanesNotFound(open: Journal, found: readonly LaneTip[], refs: Refs): LaneTip[] {
  const names = new Set(found.map(({ name }) => name));
  return askedLanes(open).filter(({ name }) => !names.has(name))
    .map((lane) => ({ ...lane, hasBranch: lane.hasBranch && refs.lane(lane.name) !== undefined }));
}

/**
 * Brings an open pull request to the lanes of `wanted`, or finishes it after its merge. Work that came too
 * late for the merge gets another.
 */
async function updatePullRequest(
  context: Context,
  open: Journal,
  wanted: Journal,
  options: LandOptions,
  extensions: Extensions,
): Promise<LandResult> {
  const changes = { ...wanted.request, update: wanted.lanes };
  const result = await resumeLanding(context, open.id, extensions, { changes, detach: options.detach });
  const pushed = new Map((open.review?.offer ?? open).lanes.map(({ name, tip }) => [name, tip]));
  const late = claimedLanes(wanted).filter(({ name, tip }) =>
    result.leftOut.includes(name) && pushed.get(name) !== tip
  );
  if (result.after === null || (late.length === 0 && hasSeenApprovals(open, wanted.request))) return result;
  context.note(
    `The request of landing ${open.id} was merged, and is finished. The newer work needs another.`,
  );
  return await landTheRest(context, result, options, extensions);
}

/** Lands what came too late for the `finished` landing, on its target. Where none of it is ready, gives `finished`. */
async function landTheRest(
  context: Context,
  finished: LandResult,
  options: LandOptions,
  extensions: Extensions,
): Promise<LandResult | Forecast | Detached> {
  const { id, target } = finished;
  try {
    return await landOnceDecided(context, { ...options, target }, extensions);
  } catch (thrown) {
    if (hasCode(thrown, "nothing-to-land", "dependencies")) return finished;
    const error = explained(thrown);
    const first = `Landing ${id} was finished first, and ${target} has its work. As for the later work:`;
    throw error.with({ message: `${first}\n${error.message}` });
  }
}

/** Saves a new landing and starts its process. Null where another landing of its lanes was opened meanwhile. */
function detach(context: Context, { journal: begun, beforeLock }: Begun): Promise<Detached | null> {
  const { repo } = context;
  const journal = { ...begun, isDetached: true };
  const withoutTimeout = new Context(repo, { ...context.options, wait: undefined });
  // Under this lock, two of the same command cannot both find that there is no such landing yet.
  const record = (): Promise<boolean> =>
    withLock(withoutTimeout, "detaching", journal.id, async () => {
      if (isSuperseded(await Landings.read(context, await readRefs(repo)), journal, beforeLock)) return false;
      await saveAndPinJournal(repo, journal);
      return true;
    });
  return asStarter(repo, journal.id, async () => await record() ? startDetached(context, journal) : null);
}

/** Shows the plan and asks. No lock is held over the question, so the landing plans again in its turn. */
async function ask(
  landing: Landing,
  { journal, beforeLock }: Begun,
  worktrees: Worktree[],
): Promise<Begun | Landed> {
  const { context } = landing;
  const state = { ...unplanned(journal, beforeLock.target, worktrees), beforeLock };
  const end = await planLanding({ ...landing, purpose: "show-plan" }, state).catch((error: unknown) =>
    stopped(journal, error)
  );
  if (end.kind === "landed") return end;
  try {
    if (end.kind === "stopped") throw end.error;
    await confirmPlan(context, planSummary(end.journal, end.plan));
  } catch (error) {
    throw withLandingFacts(context, end.journal, error, false);
  }
  // The lanes that the plan showed as left out stay out, so the audit of all lanes no longer fits.
  return {
    kind: "begun",
    journal: { ...journal, lanes: end.journal.lanes },
    beforeLock: { ...beforeLock, audit: undefined },
  };
}
