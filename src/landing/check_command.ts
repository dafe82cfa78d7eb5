// `check`: runs the gate on what a landing would give, or on the target alone. It moves and saves nothing.
import {
  currentLane,
  type LaneRow,
  lanesInWorktrees,
  type LaneTip,
  rowOf,
  selectLanes,
  unknownLane,
} from "../audit/lanes.ts";
import { type Candidate, firstCandidate } from "../checks/candidate.ts";
import { Checks } from "../checks/checks.ts";
import { checkError } from "../checks/failure.ts";
import { checkCommandOf } from "../checks/gate.ts";
import type { Slots } from "../checks/slots.ts";
import { checkWords } from "../checks/words.ts";
import { join } from "../deps.ts";
import { readCheckout, uncommittedPaths } from "../git/checkout.ts";
import { lookUpCommit } from "../git/commits.ts";
import { readSurvey } from "../git/survey.ts";
import { currentWorktree, type Worktree } from "../git/worktrees.ts";
import { commitUncommitted, withUncommitted } from "../lane/uncommitted.ts";
import { inspectTarget } from "../publish/target_checkouts.ts";
import { checkInQueue } from "../queue/check_in_queue.ts";
import { updateArguments } from "../records/commands.ts";
import { claimedLanes, type Journal, newJournal } from "../records/journal.ts";
import { laneWords } from "../records/lane_words.ts";
import { withLane } from "../records/transitions.ts";
import type { CheckRow } from "../repo/check_row.ts";
import { callersConfig, type Config, CONFIG_FILE } from "../repo/config.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { resolveTarget, type Target } from "../repo/target.ts";
import { routeOf } from "../routes/choose.ts";
import { stopped } from "../routes/route.ts";
import { mapLimited } from "../system/async.ts";
import {
  again,
  contradiction,
  hasCode,
  holdfast,
  HoldfastError,
  must,
  refusal,
  remedy,
} from "../system/errors.ts";
import { exists } from "../system/files.ts";
import { listed } from "../system/text.ts";
import { afterBlame, chainToCheck } from "./check.ts";
import type { Extensions } from "./claim_source.ts";
import {
  type LandInput,
  type LandOptions,
  leaveOutReserved,
  refuseContradictions,
  requestOf,
  withoutExcluded,
} from "./land_options.ts";
import { nothingToLand } from "./make_plan.ts";
import { planAndPrepare } from "./prepare.ts";
import { type Conflicted, type Landing, makeLanding, unplanned, type Verified } from "./states.ts";

/** What to check. The options mean what they mean for `land`. */
export interface CheckOptions extends
  CommonOptions,
  Pick<
    LandOptions,
    | "all"
    | "target"
    | "strategy"
    | "message"
    | "allowDirty"
    | "reapply"
    | "acceptLoss"
    | "fresh"
    | "newGate"
    | "allowGuarded"
  > {
  /** Branch names, globs or worktrees' folders. Default: the current lane. Outside any lane, the target alone is checked. */
  lanes?: string[];
  /** A shell command. Default: the config's check. */
  check?: string;
  /** Takes the lanes' uncommitted work along, as `git add --all` would. Outside any lane, that of the target. */
  uncommitted?: boolean;
}

/** A check that passed. One that fails is thrown as `check-failed`, with the same keys in its `details`. */
export interface CheckResult {
  /** The branch that the lanes would land on. */
  target: string;
  /** Its tip. */
  before: string;
  /** The shell command that was run. */
  command: string;
  /** Whether it passed. */
  passed: boolean;
  /** The tree that passed; null where none did. */
  tree: string | null;
  /** The lanes that were looked at. None where the target was checked alone. */
  lanes: LaneRow[];
  /** Only with named checks: how each went. */
  checks?: CheckRow[];
  /** Whatever was warned of on the way. */
  warnings: string[];
}

/** A check that is ready to wait for its turn. */
export interface AskedCheck {
  context: Context;
  target: Target;
  /** That of a landing of the same lanes. It is never saved. */
  journal: Journal;
  /** The caller's uncommitted config. */
  edited?: Config;
  /** Where the lanes change nothing, the target is not checked in their place. */
  needsWork?: boolean;
}

/** How a check went, with the commit and the runs that it took. */
export interface CheckEnd {
  result: CheckResult;
  error?: HoldfastError;
  /** Absent where the lanes gave nothing to check. */
  candidate?: string;
  /** How long the last run of each check took on the candidate, in all. */
  seconds?: number;
}

export async function check(options: CheckOptions, extensions: Extensions): Promise<CheckResult> {
  const { result, error } = await runAsked(await readAsked(options, extensions));
  if (error) throw error.with({ details: { ...result, ...error.details } });
  return result;
}

export async function readAsked(options: CheckOptions, extensions: Extensions): Promise<AskedCheck> {
  refuseContradictions(options);
  if (options.uncommitted && options.allowDirty) throw contradiction("check", "uncommitted", "allow-dirty");
  const context = await Context.open(options);
  const { repo } = context;
  const { refs, worktrees } = await readSurvey(repo);
  const target = await resolveTarget(repo, refs, options.target);
  const edited = await editedConfig(context, worktrees);
  const asked = {
    selection: await laneWords(
      context,
      { refs, worktrees },
      selectionOf(context, options, target, worktrees),
    ),
    all: options.all,
  };
  const journal = await journalOf(
    { context, refs, worktrees, target, asked, source: undefined },
    { ...options, allowDirty: options.allowDirty || options.uncommitted || edited?.isOnlyEdit },
    extensions,
  );
  return {
    context,
    target: { ...target, config: edited?.config ?? target.config },
    journal,
    edited: edited?.config,
  };
}

export function runAsked(asked: AskedCheck): Promise<CheckEnd> {
  const { context, target, journal } = asked;
  const caller = { id: journal.id, target, lanes: claimedLanes(journal).map(({ name }) => name) };
  return checkInQueue(
    context,
    caller,
    (watched, slots) => checkInTurn({ ...asked, context: watched }, slots),
  );
}

/** The config in the caller's checkout, if it has an uncommitted change. */
async function editedConfig(
  { repo, note }: Context,
  worktrees: Worktree[],
): Promise<{ config: Config; isOnlyEdit: boolean } | null> {
  const checkout = currentWorktree(repo, worktrees);
  if (!checkout || !exists(join(checkout.path, CONFIG_FILE))) return null;
  const paths = uncommittedPaths(await readCheckout(repo, checkout, { others: true }));
  if (!paths.includes(CONFIG_FILE)) return null;
  note(`${CONFIG_FILE} is tried as you have edited it. Landings go by the committed file.`);
  return { config: await callersConfig(repo), isOnlyEdit: paths.length === 1 };
}

async function checkInTurn(
  { context, journal, edited, needsWork }: AskedCheck,
  slots: Slots,
): Promise<CheckEnd> {
  const { repo, warnings } = context;
  const { refs, worktrees } = await readSurvey(repo);
  // A landing that pushes builds on the remote's target. A check goes by the last fetch, and needs no network.
  const local = await resolveTarget(repo, refs, journal.target);
  const committed = await (await routeOf(journal)).base(context, local, { fetches: false });
  // Of all that can be wrong in the target's checkouts, only an uncommitted config bears on the check.
  await inspectTarget(repo, committed, edited ? [] : worktrees).catch((error: unknown) => {
    if (hasCode(error, "uncommitted-config", "interrupted")) throw error;
  });
  const target = { ...committed, config: edited ?? committed.config };
  const landing = makeLanding(context, { purpose: "check", isTrial: edited !== undefined, slots });

  const end = await checkLanes(landing, { target, worktrees }, journal);
  const { journal: last, tree, error, config, checks = [], candidate, seconds }: LanesEnd = !end.hasNoWork
    ? end
    : needsWork
    ? { journal: end.journal, error: nothingToLand(end.journal.lanes) }
    : await checkTarget(landing, target, end.journal);
  const result = {
    target: target.name,
    before: target.tip,
    command: checkCommandOf(journal.request, target) ?? (config && checkCommandOf({}, { config })) ?? "",
    lanes: last.lanes.map(rowOf),
    ...checks.length > 0 && { checks },
    warnings,
    passed: !error,
    tree: tree ?? null,
  };
  return { result, error, candidate, seconds };
}

function selectionOf(
  { repo }: Context,
  { lanes = [], all }: CheckOptions,
  target: Target,
  worktrees: Worktree[],
): string[] {
  const current = currentLane(repo, worktrees);
  return lanes.length > 0 || all || current === null || current === target.name ? lanes : [current];
}

async function journalOf(input: LandInput, options: CheckOptions, extensions: Extensions): Promise<Journal> {
  const { refs, target, worktrees, asked } = input;
  const named = selectLanes(refs, target, asked.selection);
  if (named.unmatched[0] !== undefined) throw unknownLane(refs, named.unmatched[0]);
  const lanes = withoutExcluded([
    ...named.lanes,
    ...asked.all ? lanesInWorktrees(refs, target, worktrees) : [],
  ], []);
  const journal = newJournal(
    target,
    options.strategy ?? target.config.strategy,
    await requestOf(input, options, []),
    options.uncommitted ? await withTheirEdits(input, lanes) : lanes,
  );
  return asked.all ? await leaveOutReserved(input, journal, extensions) : journal;
}

/** Where no lane is asked for, the edits in the target's checkout are a lane, named by that folder. */
async function withTheirEdits(
  { context, worktrees, asked }: LandInput,
  lanes: LaneTip[],
): Promise<LaneTip[]> {
  if (asked.selection.length > 0 || asked.all) {
    return await mapLimited(lanes, (lane) => withUncommitted(context, worktrees, lane));
  }
  const here = currentWorktree(context.repo, worktrees);
  const tip = here?.head && await commitUncommitted(context, here, here.head);
  return here && tip ? [{ name: here.path, tip, hasBranch: false }] : [];
}

interface LanesEnd extends Omit<CheckEnd, "result"> {
  journal: Journal;
  /** The tree that passed. */
  tree?: string;
  /** The config of that tree. */
  config?: Config;
  checks?: CheckRow[];
  /** The lanes would not change the target, so nothing was checked. */
  hasNoWork?: boolean;
}

async function checkLanes(
  landing: Landing,
  { target, worktrees }: Pick<LandInput, "target" | "worktrees">,
  asked: Journal,
): Promise<LanesEnd> {
  // The lanes' tips are not compared with their branches, which lack the commits of `--uncommitted`.
  const end = await planAndPrepare(
    landing,
    { ...unplanned(asked, target, worktrees), refs: undefined },
  );
  const { journal } = end;
  if (end.kind === "conflicted") {
    return stopped(withLane(journal, end.conflict.lane, { state: "conflict" }), conflicts(end));
  }
  if (end.kind === "verified") {
    const chain = await chainToCheck(landing.context.repo, end);
    if (chain) return await checkChain(landing, end, chain);
    if (checkCommandOf(journal.request, target) === undefined) throw noCheck(target);
    return { journal, hasNoWork: true };
  }
  if (end.error.code === "dirty-lane") {
    const remedies = [again(["--uncommitted"], "checks that work too"), ...end.error.remedies];
    return stopped(journal, end.error.with({ remedies }));
  }
  const hasNoWork = end.error.code === "nothing-to-land" && !journal.lanes.some(({ hasWork }) => hasWork);
  return hasNoWork ? { journal, hasNoWork } : end;
}

async function checkChain(landing: Landing, verified: Verified, chain: Candidate[]): Promise<LanesEnd> {
  const { context } = landing;
  const { journal, planned: { checks } } = verified;
  const top = must(chain.at(-1));
  const verdict = await checks.search(context, chain);
  const times = (await checks.reportOn(context, top)).map(({ seconds }) => seconds ?? 0);
  const facts = { candidate: top.oid, seconds: times.reduce((sum, one) => sum + one * 10, 0) / 10 };
  if (verdict.passed) {
    return { ...facts, journal, tree: top.tree, config: top.config, checks: verdict.checks };
  }
  const end = await afterBlame(landing, verified, must(verdict.blame));
  if (end.kind === "planned") throw new Error("Impossible state: a check left a lane out.");
  return { ...facts, ...end };
}

async function checkTarget(
  { context, beganAt, isTrial, slots }: Landing,
  target: Target,
  journal: Journal,
): Promise<LanesEnd> {
  const { repo } = context;
  if (checkCommandOf(journal.request, target) === undefined) throw noCheck(target);
  const options = { ...journal.request, beganAt, isTrial, slots, runsAnew: true };
  const tip = firstCandidate(await lookUpCommit(repo, target.tip), target.config);
  const verdict = await new Checks(repo, journal.id, target, options).search(context, [tip]);
  if (verdict.passed) return { journal, tree: tip.tree, checks: verdict.checks };
  const blame = must(verdict.blame);
  const cause = `The ${checkWords(blame.check)} ${blame.outcome} on ${target.name} alone.`;
  return stopped(
    journal,
    checkError(cause, blame, remedy(`Fix ${target.name}, then run the same command again.`)),
  );
}

function conflicts({ journal, conflict: { lane, paths }, target }: Conflicted): HoldfastError {
  return refusal(
    "conflict",
    `${lane} conflicts on ${listed(paths)}, so there is no result to check.`,
    holdfast(
      updateArguments(journal, lane),
      `merges ${target.name} into it, to resolve a conflict with ${target.name}`,
    ),
    remedy("If it conflicts with another of the lanes, check them one at a time."),
  ).withDetails({ conflict: { lane, paths, worktree: null } });
}

function noCheck({ name }: Target): HoldfastError {
  return refusal(
    "no-check",
    `There is no check to run: ${name} has no ${CONFIG_FILE} that sets "check".`,
    holdfast(["init"], `writes a ${CONFIG_FILE}, if there is none`),
    remedy("Or give a command with --check CMD."),
  );
}
