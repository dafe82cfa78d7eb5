// `land --dry-run`: the plan and prepare phases, with new objects sent to a temporary folder.
import type { Clash } from "../audit/clashes.ts";
import { pendingMove } from "../checkout/move_record.ts";
import { checkCommandOf } from "../checks/gate.ts";
import { predictStops } from "../conflicts/prediction.ts";
import { type Repository, withoutKeepingObjects } from "../git/repository.ts";
import type { Worktree } from "../git/worktrees.ts";
import type { Classification } from "../preflight.ts";
import { lagging } from "../publish/checkout_refusals.ts";
import { inspectTarget } from "../publish/target_checkouts.ts";
import { claimedLanes, type JournalLane } from "../records/journal.ts";
import { type LandResult, resultOf } from "../records/result.ts";
import { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import { stopped } from "../routes/route.ts";
import { inBackground } from "../system/async.ts";
import { again, type HoldfastError, refusal, remedy } from "../system/errors.ts";
import { listed } from "../system/text.ts";
import { resolverOf } from "./conflict.ts";
import { guardRefusal } from "./guarded.ts";
import { planLanding } from "./plan.ts";
import { prepare } from "./prepare.ts";
import type { Landing, Unplanned } from "./states.ts";

/** What a landing would do. */
export interface Forecast extends LandResult {
  /** Tells it from a landing. */
  dryRun: true;
  /** Who conflicts with whom, on paths that no rule settles. */
  conflicts: Clash[];
  /** The tree that the target would have; null where the landing would not go through, or would regenerate a file. */
  tree: string | null;
  /** The check that would have to pass. A dry run never runs it. */
  check: string | null;
}

export function forecast(
  outer: Landing,
  { journal, target, worktrees }: Pick<Unplanned, "journal" | "target" | "worktrees">,
): Promise<Forecast> {
  return withoutKeepingObjects(outer.context.repo, async (repo) => {
    const context = new Context(repo, outer.context.options);
    const landing: Landing = { ...outer, context, purpose: "dry-run" };
    const inspection = inBackground(inspectWithoutSettling(repo, target, worktrees));
    const planned = await planLanding(landing, { kind: "unplanned", journal, target, worktrees, inspection });
    if (planned.kind !== "planned") throw new Error("Impossible state: the plan of a dry run has ended it.");

    const { history, audits, problem, gitNotes = [] } = planned.plan;
    for (const note of gitNotes) context.note(note);
    const names = new Set(claimedLanes(planned.journal).map(({ name }) => name));
    const conflicts = await predictStops(
      history,
      planned.plan.target,
      audits.filter(({ name }) => names.has(name)),
    );
    const end = problem?.code === "unrelated-histories"
      ? stopped(planned.journal, problem)
      : await prepare(landing, planned).catch((error: unknown) => stopped(planned.journal, error));
    const hasResolver = resolverOf(journal, planned.plan.target) !== undefined;
    const regenerates = end.journal.lanes.some(({ resolved }) =>
      resolved?.some(({ by }) => by === "regenerate")
    );
    const conflicting = journal.request.skipFailing
      ? undefined
      : end.journal.lanes.find(({ conflictPaths }) => conflictPaths);
    const error = problem ?? (conflicting && wouldConflict(conflicting, hasResolver)) ??
      (end.kind === "stopped"
        ? end.error
        : end.kind === "verified"
        ? await guardRefusal(repo, end)
        : undefined);

    const result: Forecast = {
      ...resultOf(context, {
        ...end.journal,
        lanes: end.journal.lanes.map((lane) => withOpponents(lane, conflicts)),
      }),
      id: null,
      dryRun: true,
      conflicts,
      tree: !error && !regenerates && end.kind === "verified" ? end.built.candidate.tree : null,
      check: checkCommandOf(planned.journal.request, planned.plan.target) ?? null,
      warnings: [...outer.context.warnings, ...context.warnings],
    };
    if (!error) return result;
    throw error.with({ details: { ...result, ...error.details } });
  });
}

/** A real landing first finishes a sync that was cut short. A dry run only sees whether that would be refused. */
async function inspectWithoutSettling(
  repo: Repository,
  target: Target,
  worktrees: Worktree[],
): Promise<Classification[]> {
  const verdicts = await inspectTarget(repo, target, worktrees);
  const stuck = verdicts.find((verdict) => verdict.class === "new-edits");
  if (stuck) throw lagging(stuck, pendingMove(repo, target.ref, [stuck.checkout]));
  return verdicts;
}

/** Says in a conflicting lane's reason which branches it conflicts with. */
function withOpponents(lane: JournalLane, clashes: Clash[]): JournalLane {
  const { name, conflictPaths = [] } = lane;
  const others = clashes
    .filter(({ between, paths }) => between[1] === name && paths.some((path) => conflictPaths.includes(path)))
    .map(({ between }) => between[0]);
  if (others.length === 0) return lane;
  return { ...lane, reason: `it conflicts with ${listed(others)} on ${listed(conflictPaths)}` };
}

function wouldConflict(
  { name: lane, conflictPaths: paths = [] }: JournalLane,
  hasResolver: boolean,
): HoldfastError {
  return refusal(
    "conflict",
    `The landing would stop${hasResolver ? ", unless the --resolve command resolves this" : ""}: ` +
      `${lane} conflicts on ${listed(paths)}. Nothing was written.`,
    remedy("Land without --dry-run, to resolve it in a scratch worktree."),
    again(["--skip-failing"], "shows the landing of the other lanes"),
  ).withDetails({ conflict: { lane, paths, worktree: null } });
}
