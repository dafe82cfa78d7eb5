// This folder has one function for each of the core commands. The library exports them, and commands/ prints their results.
// This file is `land`. It finds the lanes and the target, then resumes the same landing if that is open, or starts one.
import { lanesInWorktrees, refuseTooManyLanes, selectLanes } from "../audit/lanes.ts";
import { confirmPlan, willAsk } from "../confirm.ts";
import { readRefs } from "../git/refs.ts";
import { readSurvey } from "../git/survey.ts";
import type { Worktree } from "../git/worktrees.ts";
import { type Detached, startDetached } from "../queue/detach.ts";
import {
  claimedLanes,
  type Journal,
  type JournalLane,
  journalLane,
  newJournal,
  type Request,
} from "../records/journal.ts";
import { listLandings, saveAndPinJournal } from "../records/journal_store.ts";
import { laneWords } from "../records/lane_words.ts";
import { savingOutcome } from "../records/outcome.ts";
import { asStarter } from "../records/owner.ts";
import { type LandResult, resultOf, withLandingFacts } from "../records/result.ts";
import { Context } from "../repo/context.ts";
import { withLock } from "../repo/lock.ts";
import { resolveTarget, targetName } from "../repo/target.ts";
import { inBackground } from "../system/async.ts";
import { type Extensions, openSource } from "./claim_source.ts";
import { readIfFirstInLine, runLanding } from "./driver.ts";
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
import { runPhases } from "./landing.ts";
import { auditForPlan } from "./make_plan.ts";
import { planSummary } from "./plan_summary.ts";
import { isOvertaken } from "./recover.ts";
import { findOutgrown, giveWay, inPlaceOf } from "./replace.ts";
import { resumeLanding } from "./resume.ts";
import {
  type Asked,
  isSameLanding,
  isSameRequest,
  refuseHeldLanes,
  takesOtherWay,
  touches,
} from "./same_landing.ts";
import { refuseUnpulledPush } from "./stale_target.ts";
import { type Begun, errorOf, type Landed, type Landing, makeLanding, type Unplanned } from "./states.ts";
import { lanesNotFound, updateRequest, withoutThoseInReview } from "./update_request.ts";

export async function land(
  options: LandOptions,
  extensions: Extensions,
): Promise<LandResult | Forecast | Detached> {
  refuseContradictions(options);
  return await landIn(await Context.open(options), options, extensions);
}

async function landIn(
  context: Context,
  options: LandOptions,
  extensions: Extensions,
): Promise<LandResult | Forecast | Detached> {
  const { repo } = context;
  const { refs, worktrees } = await readSurvey(repo);
  const open = await listLandings(context, refs, "open");
  const source = await openSource(context, extensions, refs, options.mission);
  const asked: Asked = {
    selection: await selectionOf(context, options, { refs, worktrees }),
    all: options.all,
    mission: source?.name,
    approved: options.approved,
  };
  const saved = open.find((journal) => touches(journal, asked))?.target;
  const name = await targetName(repo, refs, options.target ?? saved ?? source?.target);
  const startsAtOnce = saved === undefined && !options.dryRun && !options.detach && !willAsk(context);
  const reading = startsAtOnce ? readIfFirstInLine(repo, { refs, worktrees }, name) : undefined;
  const target = await resolveTarget(repo, refs, name);
  const { isLedgerMove, reviewGate } = extensions;
  const landing = makeLanding(context, { source, isLedgerMove, reviewGate });
  const input: LandInput = { context, refs, worktrees, target, asked, source };

  const exclude = selectExcluded(input, await laneWords(context, { refs, worktrees }, options.exclude ?? []));
  const named = selectLanes(refs, target, asked.selection);
  const present = withoutExcluded([
    ...named.lanes,
    ...options.all ? withoutThoseInReview(context, open, lanesInWorktrees(refs, target, worktrees)) : [],
  ], exclude);
  refuseTooManyLanes(present.length);
  const request = await requestOf(input, options, exclude);
  if (saved === undefined) await refuseUnpulledPush(repo, target, request);
  const isSame = (journal: Journal): boolean => isSameLanding(journal, asked, target.name, present, refs);

  const sameWay = open.filter((journal) => !takesOtherWay(journal, request));
  const inReview = sameWay.find((journal) =>
    isSameRequest(journal, asked, target.name, [...present, ...exclude])
  );
  const same = inReview ? undefined : sameWay.find(isSame);
  if (same && same.phase !== "undoing" && !options.dryRun) {
    if (options.strategy && options.strategy !== same.strategy) {
      context.warn(`Landing ${same.id} was begun with --strategy ${same.strategy}, and keeps it.`);
    }
    // An --accept-loss from before the target moved was not about what it has lost since, even when it is repeated.
    const isAcceptedNow = same.candidate !== null && same.request.loss !== "accept";
    const laterLoss = request.loss === "reapply" || isAcceptedNow ? request.loss : undefined;
    const changes: Partial<Request> = { ...request, laterLoss };
    return await resumeLanding(context, same.id, extensions, { changes, detach: options.detach });
  }
  const outgrown = await findOutgrown(repo, sameWay, { asked, target: target.name, lanes: present, refs });
  const others = open.filter((journal) => journal !== outgrown);
  refuseHeldLanes(others.filter((journal) => journal !== inReview), present);

  let past: Promise<Journal[]> | undefined;
  const pastLandings = (): Promise<Journal[]> => past ??= listLandings(context, refs, "all");
  const findFinished = async (): Promise<Journal | undefined> =>
    (await pastLandings()).find((journal) => journal.ending === "landed" && isSame(journal));
  const staying = inReview ? lanesNotFound(inReview, [...present, ...exclude], refs) : [];
  const unmatched = named.unmatched.filter((word) => !staying.some(({ name }) => name === word));
  const isLookingBack = unmatched.length > 0 || (options.all === true && present.length === 0 && !inReview);
  const gone = isLookingBack ? goneLanes(input, unmatched, await pastLandings(), await findFinished()) : [];

  const fresh = newJournal(target, options.strategy ?? target.config.strategy, request, [
    ...gone,
    ...staying,
    ...present,
  ]);
  const excluded = exclude.map((lane): JournalLane => ({
    ...journalLane(lane),
    state: "excluded",
    reason: "by --exclude",
    isLeftOut: true,
  }));
  const withExcluded = {
    ...fresh,
    lanes: [...fresh.lanes, ...excluded, ...await detachedRows(input, present, exclude)],
  };
  const selected = options.all ? await leaveOutReserved(input, withExcluded, extensions) : withExcluded;
  const journal = outgrown ? inPlaceOf(outgrown, selected, options.strategy !== undefined) : selected;
  if (journal.strategy === "rebase" && request.message) {
    context.warn("-m is not used: a rebase keeps each commit's message.");
  }
  if (options.dryRun) return await forecast(landing, { journal, target, worktrees });
  const startOver = (): ReturnType<typeof landIn> => landIn(context, options, extensions);
  if (outgrown && !await giveWay(context, outgrown)) return await startOver();
  if (inReview) {
    return await updateRequest(context, inReview, journal, { extensions, detach: options.detach, startOver });
  }

  const audit = source ? undefined : inBackground(auditForPlan(context, target, claimedLanes(journal)));
  const begun: Begun = {
    kind: "begun",
    journal,
    beforeLock: { asked, target, open: others, audit, reading, findFinished },
  };
  // The plan verifies a landing that has finished before, and then there is nothing to detach.
  const plansFirst = willAsk(context) || (options.detach && await findFinished());
  const first = plansFirst ? await ask(landing, begun, worktrees) : begun;
  if (first.kind === "landed") return resultOf(context, first.journal);
  // The landing that overtook this one may be the very same, which is then resumed.
  if (options.detach) return await detach(context, first) ?? await startOver();
  return await savingOutcome(context, first.journal, async () => {
    const end = await runLanding(landing, first);
    return end.kind === "overtaken" ? await startOver() : resultOf(context, end.journal);
  });
}

/** Saves a new landing and starts its process. Null where another landing of its lanes was opened meanwhile. */
function detach(context: Context, { journal: begun, beforeLock }: Begun): Promise<Detached | null> {
  const { repo } = context;
  const journal = { ...begun, isDetached: true };
  // Under this lock, two of the same command cannot both find that there is no such landing yet.
  const record = (): Promise<boolean> =>
    withLock(
      new Context(repo, { ...context.options, wait: undefined }),
      "detaching",
      journal.id,
      async () => {
        const open = await listLandings(context, await readRefs(repo), "open");
        if (isOvertaken(beforeLock, open)) return false;
        refuseHeldLanes(open, claimedLanes(journal).filter(({ hasBranch }) => hasBranch));
        await saveAndPinJournal(repo, journal);
        return true;
      },
    );
  return asStarter(repo, journal.id, async () => await record() ? startDetached(context, journal) : null);
}

/** Shows the plan and asks. No lock is held over the question, so the landing plans again in its turn. */
async function ask(
  landing: Landing,
  { journal, beforeLock }: Begun,
  worktrees: Worktree[],
): Promise<Begun | Landed> {
  const { context } = landing;
  const unplanned: Unplanned = {
    kind: "unplanned",
    journal,
    beforeLock,
    target: beforeLock.target,
    worktrees,
    inspection: Promise.resolve([]),
  };
  const end = await runPhases({ ...landing, purpose: "show-plan" }, unplanned, "planned");
  if (end.kind === "landed") return end;
  try {
    if (end.kind !== "planned") throw errorOf(end);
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
