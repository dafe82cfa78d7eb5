// `update --all`: brings along every clean lane that has a worktree, parents first. A lane that cannot follow stays as it was.
import { auditLanes } from "../audit/audit.ts";
import type { Audit } from "../audit/audit_result.ts";
import { holdOn, holdWords } from "../audit/holds.ts";
import { lanesInWorktrees, type LaneTip, refuseTooManyLanes } from "../audit/lanes.ts";
import type { ResolvedPath } from "../claim/claim.ts";
import { confirmPlan } from "../confirm.ts";
import { readSurvey, withDetachedHeads } from "../git/survey.ts";
import type { Extensions } from "../landing/claim_source.ts";
import { findDetachedWork } from "../lane/detached_work.ts";
import { Landings } from "../records/landings.ts";
import { UpdateLog } from "../records/updates.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { announcedTarget, type FetchOption, type Upstream } from "../repo/newest_target.ts";
import type { Target } from "../repo/target.ts";
import { LaneGraph } from "../stack/graph.ts";
import { EXIT, hasCode, holdfast, HoldfastError, laneArgs } from "../system/errors.ts";
import { count, listed, short } from "../system/text.ts";
import { follow, type FollowOptions } from "./follow.ts";
import { runDueSetups } from "./lane_setup.ts";
import { joinMoves, type LaneMove } from "./merge_in.ts";
import type { UpdateResult } from "./update.ts";

/** What to bring the lanes up to. */
export interface UpdateAllOptions extends CommonOptions, FetchOption {
  /** Default: as for `land`. */
  target?: string;
  /** As for `update`. */
  rebase?: boolean;
  /** As for `land`. */
  forgetResolutions?: boolean;
  /** As for `update`. */
  noVerify?: boolean;
  /** As for `update`. */
  noSetup?: boolean;
}

/** What became of one lane. */
export interface UpdatedLane {
  /** The lane. */
  name: string;
  /** Its tip before. */
  before: string;
  /** Its tip now. */
  after: string;
  /** How it moved. With `landed` there was no need, `held` was passed over, and the last three left the lane behind. */
  mode: UpdateResult["mode"] | "landed" | "held" | "conflict" | "dirty" | "skipped";
  /** Why it was left as it was. */
  reason: string;
  /** The paths on which it would conflict. */
  conflicts: string[];
  /** Each path whose conflict was resolved, and by what. */
  resolutions: ResolvedPath[];
}

/** What became of the lanes. */
export interface UpdateAllResult {
  /** The id that `undo` takes. Null where no lane has moved. */
  id: string | null;
  /** The branch that was merged into them. */
  target: string;
  /** Its tip. */
  tip: string;
  /** The remote's copy of the target, as it was last fetched. Null where there is none. */
  upstream: Upstream | null;
  /** Every lane that has a linked worktree, each after its parent. */
  lanes: UpdatedLane[];
  /** The names of those that were left behind. The command line exits 4 if there are any. */
  leftOut: string[];
  /** Whatever was warned of on the way. */
  warnings: string[];
}

export async function updateAll(options: UpdateAllOptions, extensions: Extensions): Promise<UpdateAllResult> {
  const context = await Context.open(options);
  const { repo } = context;
  const { refs, worktrees } = await readSurvey(repo);
  const { target, upstream, refs: known } = await announcedTarget(context, refs, {
    given: options.target,
    fetch: options.fetch,
  });
  const lanes = lanesInWorktrees(refs, target, worktrees);
  refuseTooManyLanes(lanes.length);
  const busy = new Map(await extensions.reserved?.(context, lanes.map(({ name }) => name)));
  const landings = await Landings.read(context, refs);
  for (const { name } of lanes) {
    const holder = landings.holderOf(name);
    if (holder) busy.set(name, `landing ${holder.id} holds it`);
  }

  context.step("Looking at the lanes");
  const audited = await auditLanes(repo, target.tip, lanes, { upstream: target.upstream?.tip });
  const graph = await LaneGraph.read(context, target, withDetachedHeads(known, worktrees), audited);
  const audits = graph.inOrder(graph.audits);
  const rows = audits.map((audit) => leftAlone(context, audit, busy.get(audit.name)));
  const going = audits.filter((_, at) => !rows[at]).map(({ name }) => name);
  if (going.length > 0) {
    await confirmPlan(context, [
      `Bring ${count(going.length, "lane")} up to ${target.name} (at ${short(target.tip)})${
        options.rebase ? " by rebase" : ""
      }: ${listed(going, 60)}.`,
      ...going.some((name) => graph.below(name).length > 0)
        ? [
          "A stacked lane follows its parent first. If the parent was rewritten or squashed in, the lane is rebased.",
        ]
        : [],
      "A lane that has uncommitted work, or would conflict, stays as it is.",
    ]);
  }
  const log = UpdateLog.open(repo, refs, target.name);
  const moved = new Map<string, LaneMove>();
  const current = new Set<string>();
  const { forgetResolutions: forgets, noVerify, rebase } = options;
  const how = {
    rules: { target, forgets },
    refusesConflict: true,
    noVerify,
    rebase,
    log,
    moved,
    current,
    worktrees,
  };
  const results: UpdatedLane[] = [];
  for (const [at, audit] of audits.entries()) {
    context.safePoint();
    context.step(`Updating: ${at} of ${audits.length} done`);
    const row = rows[at] ?? await updateOne(context, graph, audit, target, how);
    if (["up-to-date", "fast-forward", "merge", "rebase"].includes(row.mode)) current.add(row.name);
    results.push(row);
  }
  const id = await log.settle({ isFinished: true });
  if (!options.noSetup) await runDueSetups(context, target, [...current]);
  for (const { path, tip } of await findDetachedWork(repo, worktrees, target.tip)) {
    context.note(`${path} is on no branch, and stays at ${short(tip)}.`);
  }
  const leftOut = results.filter(({ mode }) => ["conflict", "dirty", "skipped"].includes(mode)).map((
    { name },
  ) => name);
  return {
    id,
    target: target.name,
    tip: target.tip,
    upstream,
    lanes: results,
    leftOut,
    warnings: context.warnings,
  };
}

function unmoved({ name, tip }: LaneTip, mode: UpdatedLane["mode"], reason: string): UpdatedLane {
  return { name, before: tip, after: tip, mode, reason, conflicts: [], resolutions: [] };
}

function leftAlone({ repo, spell }: Context, audit: Audit, whyBusy: string | undefined): UpdatedLane | null {
  const { name, state, evidence } = audit;
  if (state === "landed") return unmoved(audit, "landed", evidence);
  const hold = holdOn(repo, name);
  if (hold) return unmoved(audit, "held", `it is ${holdWords(hold)}`);
  if (whyBusy) return unmoved(audit, "skipped", whyBusy);
  if (state !== "reverted" && state !== "partial") return null;
  const update = spell(holdfast(laneArgs(["update"], [name])));
  return unmoved(audit, "skipped", `${evidence}; ${update} shows what you can do`);
}

async function updateOne(
  context: Context,
  graph: LaneGraph,
  audit: Audit,
  target: Target,
  options: FollowOptions & { moved: Map<string, LaneMove> },
): Promise<UpdatedLane> {
  const { name } = audit;
  const onMove = (move: LaneMove): void =>
    void options.moved.set(name, joinMoves(options.moved.get(name) ?? null, move));
  const row = (mode: UpdatedLane["mode"], reason: string): UpdatedLane => ({
    ...unmoved(audit, mode, reason),
    ...options.moved.get(name),
    mode,
  });
  try {
    return row((await follow(context, graph, audit, target, { ...options, onMove })).mode, "");
  } catch (error) {
    if (
      !(error instanceof HoldfastError) || error.code === "interrupted" || error.exitCode !== EXIT.refused
    ) throw error;
    if (error.code === "dirty-lane") return row("dirty", error.message);
    if (error.code !== "conflict") {
      const hasChoice = hasCode(
        error,
        "parent-dropped",
        "parent-rewritten",
        "taken-back",
        "conflict-markers",
      );
      const update = context.spell(holdfast(laneArgs(["update"], [name])));
      return row(
        "skipped",
        hasChoice
          ? `${error.message.split(/\.(?:\s|$)/)[0]}; ${update} shows what you can do`
          : error.message,
      );
    }
    const { paths } = error.details.conflict as { paths: string[] };
    return { ...row("conflict", `it would conflict on ${listed(paths)}`), conflicts: paths };
  }
}
