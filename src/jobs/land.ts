// `land`: from what the user asked for to a new landing, or to the one that is the same.
import { ahead } from "../system/async.ts";
import type { Extensions } from "../landing/claim_source.ts";
import { confirmPlan, willAsk } from "../confirm.ts";
import { Context } from "../repo/context.ts";
import { hasCode, refusal } from "../system/errors.ts";
import { type Forecast, forecast } from "../landing/forecast.ts";
import { readSignatures } from "../git/repository.ts";
import { readSurvey } from "../git/survey.ts";
import { claimedLanes, type Journal, journalLane, newJournal } from "../journal/journal.ts";
import { listLandings } from "../journal/journal_store.ts";
import { drive } from "../landing/landing.ts";
import { type LandResult, resultOf, withLandingFacts } from "../landing/landing_result.ts";
import { openSource, type Run } from "../landing/landing_run.ts";
import { lanesInWorktrees, refuseTooManyLanes, selectLanes } from "../audit/lanes.ts";
import {
  goneLanes,
  type LandOptions,
  leaveOutReserved,
  refuseContradictions,
  requestOf,
  type Scene,
  selectExcluded,
  selectionOf,
  withoutExcluded,
} from "./land_request.ts";
import { auditForPlan, makePlan, type Plan } from "../landing/plan.ts";
import { planSummary } from "../landing/plan_summary.ts";
import { goOnWith } from "./resume.ts";
import { type Asked, isSameLanding, refuseHeldLanes, stillHolds, touches } from "../landing/same_landing.ts";
import { resolveTarget } from "../repo/target.ts";

export async function land(options: LandOptions, extensions: Extensions): Promise<LandResult | Forecast> {
  refuseContradictions(options);
  const context = await Context.open(options);
  while (true) {
    try {
      return await landOnce(context, options, extensions);
    } catch (error) {
      // While we queued, a landing of the same lanes has stopped. It may be this very one.
      if (!hasCode(error, "overtaken")) throw error;
    }
  }
}

async function landOnce(
  context: Context,
  options: LandOptions,
  extensions: Extensions,
): Promise<LandResult | Forecast> {
  const { repo } = context;
  const { refs, worktrees } = await readSurvey(repo);
  const open = await listLandings(context, refs, "open");
  const source = await openSource(context, extensions, refs, options.mission);
  const asked: Asked = {
    selection: selectionOf(context, options, worktrees),
    all: options.all,
    mission: source?.name,
  };
  const saved = open.find((journal) => touches(journal, asked))?.target;
  const target = await resolveTarget(repo, refs, options.target ?? saved ?? source?.target);
  const signatures = ahead(readSignatures(repo));
  const scene: Scene = { context, refs, worktrees, target, asked, source };

  const exclude = selectExcluded(scene, options.exclude ?? []);
  const named = selectLanes(refs, target, asked.selection);
  const present = withoutExcluded([
    ...named.lanes,
    ...options.all ? lanesInWorktrees(refs, target, worktrees) : [],
  ], exclude);
  refuseTooManyLanes(present.length);
  const request = await requestOf(scene, options, exclude);
  const isSame = (journal: Journal): boolean => isSameLanding(journal, asked, target.name, present, refs);

  const same = open.find(isSame);
  if (same && same.phase !== "undoing" && !options.dryRun) {
    if (options.strategy && options.strategy !== same.strategy) {
      context.warn(`Landing ${same.id} was begun with --strategy ${same.strategy}, and keeps it.`);
    }
    return await goOnWith(context, same.id, extensions, {
      changes: { ...request, laterLoss: options.reapply ? "reapply" : undefined },
    });
  }
  refuseHeldLanes(open, present);

  let past: Promise<Journal[]> | undefined;
  const pastLandings = (): Promise<Journal[]> => past ??= listLandings(context, refs, "all");
  const sameFinished = async (): Promise<Journal | undefined> =>
    (await pastLandings()).find((journal) => journal.ending === "landed" && isSame(journal));
  const isLookingBack = named.unmatched.length > 0 || (options.all === true && present.length === 0);
  const gone = isLookingBack
    ? goneLanes(scene, named.unmatched, await pastLandings(), await sameFinished())
    : [];

  const journal = newJournal(target, options.strategy ?? target.config.strategy, request, [
    ...gone,
    ...present,
  ]);
  journal.lanes.push(
    ...exclude.map((lane) => ({
      ...journalLane(lane),
      state: "excluded" as const,
      reason: "by --exclude",
      isLeftOut: true,
    })),
  );
  if (options.all) await leaveOutReserved(scene, journal, extensions);
  if (journal.strategy === "rebase" && request.message) {
    context.warn("-m is not used: a rebase keeps each commit's message.");
  }
  if (options.dryRun) return await forecast(context, { journal, target, worktrees, source });
  if (!source) auditForPlan(context, target, claimedLanes(journal));

  const alreadyDone = async (plan: Plan): Promise<Journal | null> => {
    const finished = plan.audits.every(({ ahead }) => ahead === 0) ? await sameFinished() : undefined;
    if (
      !finished || (request.push && !finished.request.push) ||
      !await stillHolds(context, finished, plan.target)
    ) return null;
    context.note(`This was done by landing ${finished.id}, which has been verified again.`);
    return finished;
  };
  const run: Run = {
    context,
    journal,
    isRecorded: false,
    source,
    isLedgerMove: extensions.isLedgerMove,
    signatures,
    seenTarget: target,
  };
  run.onTurn = async (now) => {
    const others = await listLandings(context, now, "open");
    const isNew = ({ id }: Journal): boolean => !open.some((known) => known.id === id);
    if (others.filter(isNew).some((other) => touches(other, asked))) throw refusal("overtaken", "");
    refuseHeldLanes(others, present);
  };
  run.onPlan = async (plan) => {
    if (source) refuseHeldLanes(open, claimedLanes(plan));
    const finished = await alreadyDone(plan);
    if (!finished && !plan.problem && !willAsk(context)) {
      await confirmPlan(context, planSummary(context, journal, plan));
    }
    return finished;
  };
  const finished = willAsk(context) ? await ask(scene, journal, alreadyDone) : null;
  return finished ? resultOf(context, finished) : await drive(run);
}

/** No lock is held over the question, so the plan is made once to be shown, and again in its turn. */
async function ask(
  scene: Scene,
  journal: Journal,
  alreadyDone: (plan: Plan) => Promise<Journal | null>,
): Promise<Journal | null> {
  const { context } = scene;
  try {
    const plan = await makePlan(context, { ...scene, journal });
    journal.lanes = plan.lanes;
    const finished = await alreadyDone(plan);
    if (finished) return finished;
    if (plan.problem) throw plan.problem;
    await confirmPlan(context, planSummary(context, journal, plan));
    return null;
  } catch (error) {
    throw withLandingFacts(context, journal, error, false);
  }
}
