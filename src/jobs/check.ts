// `check`: runs the gate on what a landing would give, or on the target alone. It moves and saves nothing.
import {
  currentLane,
  type LaneRow,
  lanesInWorktrees,
  rowOf,
  selectLanes,
  unknownLane,
} from "../audit/lanes.ts";
import { readSurvey } from "../git/survey.ts";
import type { Worktree } from "../git/worktrees.ts";
import { claimedLanes, type Journal, newJournal } from "../journal/journal.ts";
import { withLane } from "../journal/transitions.ts";
import { checkError, checkTip } from "../landing/check.ts";
import type { Extensions } from "../landing/claim_source.ts";
import { runPhases } from "../landing/landing.ts";
import { withLandingLock } from "../landing/locks.ts";
import { checkAndRemember } from "../landing/passes.ts";
import { checkCommandOf } from "../landing/plan_summary.ts";
import {
  type Conflicted,
  errorOf,
  makeLanding,
  type Refused,
  refused,
  type Unplanned,
} from "../landing/states.ts";
import { inspectTarget } from "../publish/target_checkouts.ts";
import { addQueueEntry, entryState, removeQueueEntry } from "../queue/entries.ts";
import { abortedError, awaitTurn } from "../queue/turn.ts";
import { CONFIG_FILE } from "../repo/config.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { newestTarget } from "../repo/newest_target.ts";
import { resolveTarget, type Target } from "../repo/target.ts";
import { hasCode, HoldfastError, must, refusal, remedy } from "../system/errors.ts";
import { listed, quote } from "../system/text.ts";
import {
  type LandInput,
  type LandOptions,
  leaveOutReserved,
  refuseContradictions,
  requestOf,
  withoutExcluded,
} from "./land_request.ts";
import { laneWords } from "./lane_words.ts";

/** What to check. The options mean what they mean for `land`. */
export interface CheckOptions
  extends
    CommonOptions,
    Pick<LandOptions, "all" | "target" | "strategy" | "message" | "allowDirty" | "reapply" | "acceptLoss"> {
  /** Branch names, globs or worktrees' folders. Default: the current lane. Outside any lane, the target alone is checked. */
  lanes?: string[];
  /** A shell command. Default: the config's check. */
  check?: string;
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
  /** Whatever was warned of on the way. */
  warnings: string[];
}

export async function check(options: CheckOptions, extensions: Extensions): Promise<CheckResult> {
  refuseContradictions(options);
  const context = await Context.open(options);
  const { repo } = context;
  const { refs, worktrees } = await readSurvey(repo);
  const target = await resolveTarget(repo, refs, options.target);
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
    options,
    extensions,
  );
  const { id } = journal;
  // It waits in the target's queue, whose lock covers the checkout that checks run in.
  return await withLandingLock(context, id, async () => {
    const entry = addQueueEntry(repo, {
      id,
      kind: "check",
      target: target.name,
      lanes: claimedLanes(journal).map(({ name }) => name),
    });
    try {
      const result = await awaitTurn(context, entry, (watched) => checkInTurn(watched, journal));
      return must(result === "published" ? null : result, "the result of the check");
    } catch (error) {
      throw entryState(repo, id) === "aborted" ? abortedError(id) : error;
    } finally {
      removeQueueEntry(repo, id);
    }
  });
}

async function checkInTurn(context: Context, journal: Journal): Promise<CheckResult> {
  const { repo, warnings } = context;
  const { refs, worktrees } = await readSurvey(repo);
  // A landing that pushes builds on the remote's target. A check goes by the last fetch, and needs no network.
  const target = journal.request.push
    ? (await newestTarget(context, refs, { given: journal.target })).target
    : await resolveTarget(repo, refs, journal.target);
  // Of all that can be wrong in the target's checkouts, only an uncommitted config bears on the check.
  await inspectTarget(repo, target, worktrees).catch((error: unknown) => {
    if (hasCode(error, "uncommitted-config", "interrupted")) throw error;
  });
  const command = checkCommandOf(journal, target);
  if (command === undefined) throw noCheck(target);

  const end = await checkLanes({ context, target, worktrees }, journal, command);
  const result = {
    target: target.name,
    before: target.tip,
    command,
    lanes: end.journal.lanes.map(rowOf),
    warnings,
  };
  if ("tree" in end) return { ...result, passed: true, tree: end.tree };
  end.error.details = { ...result, passed: false, tree: null, ...end.error.details };
  throw end.error;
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

/** The journal that a landing of the same lanes would start with. It is never saved. */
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
    lanes,
  );
  return asked.all ? await leaveOutReserved(input, journal, extensions) : journal;
}

async function checkLanes(
  { context, target, worktrees }: Pick<LandInput, "context" | "target" | "worktrees">,
  asked: Journal,
  command: string,
): Promise<{ journal: Journal; tree: string } | Refused> {
  const first: Unplanned = {
    kind: "unplanned",
    journal: asked,
    target,
    worktrees,
    inspection: Promise.resolve([]),
  };
  const landing = makeLanding(context, { purpose: "check" });
  const prepared = await runPhases(landing, first, "verified", "conflicted");
  const end = prepared.kind === "verified" ? await checkAndRemember(landing, prepared) : prepared;
  if (end.kind === "planned") throw new Error("Impossible state: a check left a lane out.");
  const { journal } = end;
  if (end.kind === "conflicted") {
    return refused(withLane(journal, end.conflict.lane, { state: "conflict" }), conflicts(end));
  }
  if (end.kind === "checked" && end.hasRunCheck) return { journal, tree: end.verified.built.candidate.tree };
  const hasNoWork = end.kind === "checked" ||
    (errorOf(end).code === "nothing-to-land" && !journal.lanes.some(({ hasWork }) => hasWork));
  if (!hasNoWork) return refused(journal, errorOf(end));

  const { tree, run } = await checkTip(context, journal.id, target, command);
  if (run.passed) return { journal, tree };
  const mend = remedy(`Mend ${target.name}, then run the same command again.`);
  return refused(
    journal,
    checkError(`The check ${run.outcome} on ${target.name} alone.`, { lane: null, run }, mend),
  );
}

function conflicts({ conflict: { lane, paths }, target }: Conflicted): HoldfastError {
  return refusal(
    "conflict",
    `${lane} conflicts on ${listed(paths)}, so there is no result to check.`,
    remedy(
      `holdfast update ${quote(lane)} --target ${quote(target.name)}`,
      `merges ${target.name} into it, to resolve a conflict with ${target.name}`,
    ),
    remedy("If it conflicts with another of the lanes, check them one at a time."),
  ).withDetails({ conflict: { lane, paths, worktree: null } });
}

function noCheck({ name }: Target): HoldfastError {
  return refusal(
    "no-check",
    `There is no check to run: ${name} has no ${CONFIG_FILE} that sets "check".`,
    remedy("holdfast init", `writes a ${CONFIG_FILE}, if there is none`),
    remedy("Or give a command with --check CMD."),
  );
}
