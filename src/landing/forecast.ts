// `land --dry-run`: the whole landing up to its publish, with new objects sent to a temporary folder.
import { build } from "../build/build.ts";
import { type Clash, predictClashes } from "../audit/clashes.ts";
import { lagging } from "../publish/checkout_refusals.ts";
import { Context } from "../repo/context.ts";
import { explained, type HoldfastError, refusal, remedy } from "../system/errors.ts";
import { readSignatures, withoutKeepingObjects } from "../git/repository.ts";
import { claimedLanes } from "../journal/journal.ts";
import { type LandResult, resultOf } from "./landing_result.ts";
import { pendingMove } from "../checkout/move_record.ts";
import { leaveOutLane, makePlan, nothingToLand, type Plan, type PlanInput } from "./plan.ts";
import { checkCommandOf } from "./plan_summary.ts";
import { refuseIfRemoteIsAhead } from "../publish/push.ts";
import { reconcile } from "../reconciliation.ts";
import { inspectTarget, refuseHarmful } from "../publish/target_checkouts.ts";
import { listed } from "../system/text.ts";

/** What a landing would do. */
export interface Forecast extends LandResult {
  /** Tells it from a landing. */
  dryRun: true;
  /** Who conflicts with whom. */
  conflicts: Clash[];
  /** The tree that the target would have; null where the landing would not go through. */
  tree: string | null;
  /** The check that would have to pass. A dry run never runs it. */
  check: string | null;
}

export function forecast(outer: Context, input: PlanInput): Promise<Forecast> {
  return withoutKeepingObjects(outer.repo, async (repo) => {
    const context = new Context(repo, outer.options);
    const { journal, target } = input;
    const plan = await makePlan(context, input);
    journal.lanes = plan.lanes;
    const names = new Set(claimedLanes(plan).map(({ name }) => name));
    const conflicts = await predictClashes(
      plan.history,
      target.name,
      plan.audits.filter(({ name }) => names.has(name)),
    );
    const outcome = await rehearse(context, input, plan, conflicts).catch(explained);
    const tree = typeof outcome === "string" ? outcome : null;
    const check = checkCommandOf(journal, target) ?? null;
    const warnings = [...outer.warnings, ...context.warnings];
    const result: Forecast = {
      ...resultOf(context, journal),
      id: null,
      dryRun: true,
      conflicts,
      tree,
      check,
      warnings,
    };
    if (typeof outcome === "string") return result;
    outcome.details = { ...result, ...outcome.details };
    throw outcome;
  });
}

/** Returns the tree that would land. */
async function rehearse(
  context: Context,
  { journal, target, worktrees }: PlanInput,
  plan: Plan,
  clashes: Clash[],
): Promise<string> {
  const { repo } = context;
  const { request } = journal;
  if (plan.problem?.code === "unrelated-histories") throw plan.problem;
  const who = await readSignatures(repo);
  const options = { who, message: request.message, skipConflicts: true, isRehearsal: true };
  const { candidate, conflicts, skipped } = await build(context, plan.history, plan.claim, options);

  for (const lane of claimedLanes(journal)) {
    const paths = conflicts.find((conflict) => conflict.lane === lane.name)?.paths;
    const others = clashes.filter(({ between }) => between[1] === lane.name).map(({ between }) => between[0]);
    const against = others.length > 0 ? ` with ${listed(others)}` : "";
    if (paths) leaveOutLane(lane, "conflict", `it conflicts${against} on ${listed(paths)}`);
    if (skipped.has(lane.name)) {
      leaveOutLane(lane, "skipped", `it is stacked on ${skipped.get(lane.name)}, which conflicts`);
    }
  }
  if (plan.problem) throw plan.problem;
  if (conflicts[0] && !request.skipFailing) throw wouldConflict(conflicts[0]);
  const staying = new Set(claimedLanes(journal).map(({ name }) => name));
  if (staying.size === 0) throw nothingToLand(journal.lanes);

  const proof = await reconcile(
    repo,
    { ...plan.claim, lanes: plan.claim.lanes.filter(({ name }) => staying.has(name)) },
    candidate.oid,
  );
  const verdicts = await inspectTarget(repo, target, worktrees);
  const stuck = verdicts.find((verdict) => verdict.class === "new-edits");
  if (stuck) throw lagging(stuck, pendingMove(repo, target.ref, [stuck.checkout]));
  await refuseHarmful(repo, target, verdicts, proof);
  if (request.push) await refuseIfRemoteIsAhead(context, target);
  return candidate.tree;
}

function wouldConflict({ lane, paths }: { lane: string; paths: string[] }): HoldfastError {
  const error = refusal(
    "conflict",
    `The landing would stop: ${lane} conflicts on ${listed(paths)}. Nothing was written.`,
    remedy("Land without --dry-run, to resolve it in a scratch worktree."),
    remedy("Or add --skip-failing, to land the other lanes."),
  );
  error.details = { conflict: { lane, paths, worktree: null } };
  return error;
}
