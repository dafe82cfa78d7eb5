// Works out what a landing would do with each lane on the target's present tip. It changes no ref and no file.
import { type Audited, auditLanes } from "../audit/audit.ts";
import type { Audit } from "../audit/audit_result.ts";
import type { History } from "../audit/history.ts";
import { type Hold, holdsIn, holdWords } from "../audit/holds.ts";
import { type LaneState, type LaneTip, refuseTooManyLanes, worktreesByBranch } from "../audit/lanes.ts";
import { restorationsOf } from "../audit/restoration.ts";
import { readStepsAhead } from "../build/steps.ts";
import { inspectWorktree, lockOf, type WorktreeState } from "../checkout/lane_work.ts";
import { guardedChanges } from "../checks/guard.ts";
import { afterGate, askGate, type ReviewGate, unreviewedProblem } from "../checks/review_gate.ts";
import type { Claim, ClaimedLane } from "../claim/claim.ts";
import { exclusionsOf, refuseExcluded } from "../claim/exclusion.ts";
import { readRefs, type Refs } from "../git/refs.ts";
import type { Worktree } from "../git/worktrees.ts";
import {
  askedLanes,
  claimedLanes,
  isRestoring,
  type Journal,
  type JournalLane,
  journalLane,
  type SavedOptions,
} from "../records/journal.ts";
import { requestFor } from "../records/waivers.ts";
import { CONFIG_FILE } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import { restoringLanes } from "../routes/later_loss.ts";
import { LaneGraph } from "../stack/graph.ts";
import { mapLimited } from "../system/async.ts";
import { again, holdfast, type HoldfastError, must, refusal, remedy } from "../system/errors.ts";
import { listed, quote } from "../system/text.ts";
import type { ClaimSource } from "./claim_source.ts";
import { holdProblem, planStacks, staleProblem } from "./parents.ts";
import { isSwept } from "./same_landing.ts";
import { staleTargetProblem } from "./stale_target.ts";
import { REWRITTEN, rewrittenError, rewrittenLanes } from "./withdrawn.ts";

export interface Plan {
  target: Target;
  /** The landing's request, without the waivers that were given for other commits. */
  request: SavedOptions;
  history: History;
  /** Absent where the landing only brings lost content back. */
  graph?: LaneGraph;
  /** Those of the lanes that were asked for, then those of the parents that land with them. */
  audits: Audit[];
  worktreeStates: WorktreeState[];
  /** Every lane of the landing: the claimed ones in landing order, then those left out. */
  lanes: readonly JournalLane[];
  claim: Claim;
  /** Why the landing must be refused. */
  problem: HoldfastError | null;
  /** The landing's gate, which the publish and the members of a batch ask too. */
  reviewGate?: ReviewGate;
  /** The mission has something to record, even if every lane is on the target already. */
  hasClosing?: boolean;
  /** Lines for the summary: git settings that are not obeyed, and where the target is pushed. */
  gitNotes?: string[];
}

export interface PlanInput {
  journal: Journal;
  target: Target;
  worktrees: Worktree[];
  /** Where the lanes are now. */
  refs?: Refs;
  /** The journal is on disk. */
  isOpen: boolean;
  /** Nothing will land, so neither a hold nor another landing of a parent is a reason to refuse. */
  isOnlyChecked?: boolean;
  source?: ClaimSource;
  reviewGate?: ReviewGate;
  /** An audit of the same lanes against the same tip, if one was started earlier. */
  audit?: Promise<Audited>;
}

export async function makePlan(context: Context, input: PlanInput): Promise<Plan> {
  const { repo } = context;
  const { journal: saved, target, worktrees, source, reviewGate } = input;
  if (isRestoring(saved)) return await planRestoration(context, input);
  const derived = await source?.derive(target, saved);
  const earlierLeftOut = saved.lanes.filter(({ isLeftOut }) => isLeftOut);
  const wanted = derived?.lanes.filter(({ name }) => !earlierLeftOut.some((lane) => lane.name === name)) ??
    askedLanes(saved);
  const request = requestFor(saved.request, wanted);
  const journal = { ...saved, request };
  refuseTooManyLanes(wanted.length);

  // Uncommitted work refuses only a new landing. Work that appears later just keeps its lane from being removed.
  const worktreesOf = worktreesByBranch(journal.phase === "queued" ? worktrees : []);
  const [audited, worktreeStates] = await Promise.all([
    input.audit ?? auditForPlan(context, target, wanted),
    mapLimited(
      wanted.flatMap(({ name }) => derived?.inUse.includes(name) ? [] : worktreesOf(name)),
      (worktree) => inspectWorktree(repo, worktree),
    ),
  ]);
  const refs = input.refs ?? target.refs ?? await readRefs(repo);
  const graph = await LaneGraph.read(context, target, refs, audited);
  const { history, audits } = graph;
  const statesOf = (name: string): WorktreeState[] =>
    worktreeStates.filter(({ worktree }) => worktreesOf(name).includes(worktree));
  const unreviewed = reviewGate?.isNeeded(target, worktrees)
    ? await askGate(context, reviewGate, { target, history, audits }, journal.request)
    : [];
  const rewritten = input.refs
    ? await rewrittenLanes(repo, audits.filter(({ ahead }) => ahead > 0), input.refs)
    : [];
  const holdOf = holdsIn(repo);
  const judged = audits.map((audit) =>
    judge(journal, audit, {
      worktreeStates: statesOf(audit.name),
      isRewritten: rewritten.includes(audit.name),
      hold: holdOf(audit.name),
    })
  ).map((lane) => afterGate(request, lane, unreviewed));
  const stacks = await planStacks(context, graph, journal, judged, refs);
  const { lanes } = stacks;

  const auditOf = new Map([...audits, ...stacks.parents].map((audit) => [audit.name, audit]));
  const claimed = claimedLanes({ lanes }).map(({ name }) => must(auditOf.get(name)));
  const excluded = await exclusionsOf(repo, target.tip, journal.request.exclude, claimed);
  const claim = newClaim(
    { ...journal, resolutions: standingResolutions(saved, lanes) },
    target,
    await claimLanes(history, { ...journal, lanes }, claimed, target),
  );
  claim.excluded = [...excluded, ...derived?.excluded ?? []];
  const all = [
    ...claimedLanes({ lanes }),
    ...lanes.filter(({ isLeftOut }) => isLeftOut),
    ...earlierLeftOut.filter(({ name }) => !stacks.parents.some((parent) => parent.name === name)),
  ];
  const withdrawn = claimed.map(({ name }) => name).filter((name) => rewritten.includes(name));
  const problem = (withdrawn.length > 0 ? rewrittenError(journal, withdrawn, input.isOpen) : null) ??
    staleProblem(graph, lanes, target.name) ??
    (input.isOnlyChecked ? null : holdProblem(graph, lanes, target.name) ?? stacks.takenParent) ??
    firstProblem(context, journal, target, all, claimed) ??
    await staleTargetProblem(history, target, journal.strategy, claimed) ??
    await refuseExcluded(repo, claim).then(() => null, (error: HoldfastError) => error) ??
    unreviewedProblem(journal.request, claimed, unreviewed);
  const hasClosing = derived?.hasClosing;
  return {
    target,
    request,
    history,
    graph,
    audits: [...auditOf.values()],
    worktreeStates,
    lanes: all,
    claim,
    problem,
    reviewGate,
    hasClosing,
  };
}

export function auditForPlan(
  { repo }: Context,
  { tip, upstream }: Target,
  lanes: readonly LaneTip[],
): Promise<Audited> {
  return auditLanes(repo, tip, lanes, {
    upstream: upstream?.tip,
    readAhead: (history) => readStepsAhead(history, lanes),
  });
}

function newClaim(journal: Journal, { ref, tip }: Target, lanes: ClaimedLane[]): Claim {
  const { id, strategy, resolutions, request } = journal;
  return {
    id,
    ref,
    before: tip,
    strategy,
    lanes,
    excluded: [],
    allowedPatches: request.allowPatches,
    resolutions,
  };
}

/** A parent's resolution stands for its commits up to one tip, and goes once its children need another. */
function standingResolutions(
  { lanes: before, resolutions }: Journal,
  lanes: readonly JournalLane[],
): Journal["resolutions"] {
  return resolutions.filter(({ lane: name }) => {
    const [old, now] = [before, lanes].map((some) => some.find((lane) => lane.name === name));
    return !now?.parentOf || old?.tip === now.tip;
  });
}

/** Whether a lane lands, is left out, or is a reason to refuse the landing. */
function judge(
  { request }: Journal,
  audit: Audit,
  { worktreeStates, isRewritten, hold }: {
    worktreeStates: WorktreeState[];
    isRewritten: boolean;
    hold: Hold | null;
  },
): JournalLane {
  const lane: JournalLane = { ...journalLane(audit), state: audit.state, reason: audit.evidence };
  const leaveOut = (state: LaneState, reason: string, hasWork: boolean): JournalLane => (
    { ...lane, state, reason, hasWork, isLeftOut: true }
  );
  const isOnlyFromAll = request.all && !request.selection.includes(audit.name);
  if (hold && isSwept(request, audit.name)) return leaveOut("held", `it is ${holdWords(hold)}`, false);
  if (isRewritten && (isOnlyFromAll || request.skipFailing)) return leaveOut("skipped", REWRITTEN, true);
  const uncommitted = worktreeStates.find(({ uncommitted }) => uncommitted)?.uncommitted;
  if (uncommitted && !request.allowDirty) {
    return isOnlyFromAll
      ? leaveOut("dirty", uncommitted, true)
      : { ...lane, state: "dirty", reason: uncommitted };
  }
  if (audit.state === "empty") return leaveOut("empty", audit.evidence, false);
  if (isOnlyFromAll && worktreeStates.some(({ worktree }) => lockOf(worktree) !== null)) {
    return leaveOut("skipped", "its worktree is locked, so it lands only by name", audit.state !== "landed");
  }
  if (audit.lost.length > 0 && request.loss) {
    const verb = request.loss === "reapply" ? "to be reapplied" : "a loss that is accepted";
    const state = audit.ahead === 0 && request.loss === "accept" ? "landed" : "ready";
    return { ...lane, state, reason: `${audit.evidence}: ${verb}` };
  }
  return audit.state === "landed" ? { ...lane, proven: must(audit.landedRange) } : lane;
}

async function claimLanes(
  history: History,
  { request, lanes }: Journal,
  audits: Audit[],
  { config }: Target,
): Promise<ClaimedLane[]> {
  const toRestore = request.loss === "reapply" ? audits.filter(({ lost }) => lost.length > 0) : [];
  const restorations = await restorationsOf(history, toRestore.map(({ lost }) => lost));
  const unreviewedIn = new Map(lanes.map(({ name, unreviewed }) => [name, unreviewed]));
  const changes = request.newGate || request.allowGuarded
    ? await history.changes(audits.map(({ tip }) => [history.baseOf(tip) ?? tip, tip]))
    : [];
  const guarded = request.allowGuarded ? await guardedChanges(history.repo, config, changes) : [];
  return audits.map((audit, at) => {
    const { name, tip, copied, mergesFromCopy, ahead, isAdopted } = audit;
    const restoration = restorations[toRestore.indexOf(audit)];
    const unreviewed = unreviewedIn.get(name)?.map(({ mission, packages }) =>
      [mission, ...packages].join(" ")
    );
    return {
      name,
      tip,
      ...isAdopted && { isAdopted },
      isLanded: ahead === 0,
      restoration,
      unreviewed,
      ...request.newGate && changes[at]?.some(({ path }) => path === CONFIG_FILE) && { hasNewGate: true },
      ...guarded[at]?.length && { hasGuardedChange: true },
      ...copied ? { copied, mergesFromCopy } : {},
    };
  });
}

function firstProblem(
  { repo }: Context,
  { request }: Journal,
  target: Target,
  lanes: JournalLane[],
  claimed: Audit[],
): HoldfastError | null {
  const reasons = (some: JournalLane[]): string =>
    some.slice(0, 20).map(({ name, reason }) => `\n  ${name}: ${reason}`).join("");
  const unrelated = claimed.filter(({ isUnrelated }) => isUnrelated).map(({ name }) => name);
  if (unrelated.length > 0) {
    return refusal(
      "unrelated-histories",
      `${listed(unrelated)} and ${target.name} have unrelated histories${
        repo.isShallow ? " in this shallow clone" : ""
      }.`,
      repo.isShallow
        ? remedy(
          `git fetch --unshallow ${quote(target.config.remote)}`,
          "fetches the history that they may share",
        )
        : remedy("Check the names of the lane and the target."),
    );
  }
  const dirty = claimedLanes({ lanes }).filter(({ state }) => state === "dirty");
  if (dirty.length > 0) {
    return refusal(
      "dirty-lane",
      `Not all work is committed, so some would not land:${reasons(dirty)}`,
      remedy("Commit that work in its lane, then run the same command again."),
      again(["--allow-dirty"], "takes the commits, and keeps the lane with its edits"),
    );
  }
  const lost = claimedLanes({ lanes }).filter(({ state }) => state === "reverted" || state === "partial");
  if (lost.length > 0 && !request.loss) {
    return refusal(
      "content-lost",
      `This work was merged before, but ${target.name} now differs from it in ways that a merge would not repair (${
        lost[0]?.state
      }):${reasons(lost)}`,
      again(["--reapply"], "lands the missing changes again"),
      remedy("Or add --accept-loss, if the target is right as it is."),
    );
  }
  return claimed.length > 0 ? null : nothingToLand(lanes);
}

export function nothingToLand(lanes: readonly JournalLane[]): HoldfastError {
  const rows = lanes.slice(0, 20).map(({ name, state, reason }) => `\n  ${name} (${state}): ${reason}`);
  return refusal(
    "nothing-to-land",
    rows.length > 0
      ? `There is nothing to land:${rows.join("")}`
      : "There is nothing to land: no lane was found.",
    holdfast(["status"], "shows each lane and where it stands"),
  );
}

/** For a landing that has moved the target, and whose content has gone from it since. */
async function planRestoration(context: Context, { journal, target }: PlanInput): Promise<Plan> {
  const { history, lanes } = await restoringLanes(context.repo, journal, target.tip);
  const claim = newClaim(journal, target, lanes);
  const { request } = journal;
  return {
    target,
    request,
    history,
    audits: [],
    worktreeStates: [],
    lanes: journal.lanes,
    claim,
    problem: null,
  };
}

/** The plan's claim, without the lanes that have been left out since. */
export function claimOf({ claim }: Plan, { lanes }: Journal): Claim {
  const dropped = new Set(lanes.filter(({ isLeftOut }) => isLeftOut).map(({ name }) => name));
  return { ...claim, lanes: claim.lanes.filter(({ name }) => !dropped.has(name)) };
}
