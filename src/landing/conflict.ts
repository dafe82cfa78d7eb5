// A landing that meets a conflict: it stops, hands the conflict to someone, and later takes their resolution.
import { currentBranch } from "../audit/lanes.ts";
import type { Conflict } from "../claim/claim.ts";
import { describeConflict, readSides, runResolver, type Side } from "../conflicts/report.ts";
import { listWorktrees } from "../git/worktrees.ts";
import { resumeRemedy, updateArguments } from "../records/commands.ts";
import { claimedLanes, type Journal, mayBeReplaced } from "../records/journal.ts";
import { findJournal, saveAndPinJournal, saveJournalFile } from "../records/journal_store.ts";
import { withLandingLock } from "../records/locks.ts";
import { toConflict, withResolution } from "../records/transitions.ts";
import type { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import { type Stopped, stopped } from "../routes/route.ts";
import { prepareConflict } from "../scratch/conflict_setup.ts";
import {
  conflictCheckout,
  findLaidOut,
  layOutConflict,
  trashConflictWorktrees,
  withNewWorktree,
} from "../scratch/conflict_worktree.ts";
import { readResolution } from "../scratch/resolution.ts";
import { holdfast, HoldfastError, must, nullIfCode, refusal, type Remedy } from "../system/errors.ts";
import { listed } from "../system/text.ts";
import type { Conflicted, Landing, Reopened, Unresolved } from "./states.ts";

/** The conflict phase: saves the landing, and lays the conflict out in a scratch checkout if someone is to work there. */
export async function openConflict(
  { context }: Landing,
  { conflict, target, ...state }: Conflicted,
): Promise<Unresolved> {
  const { repo } = context;
  const { id } = state.journal;
  const isInLane = await standsInLane(context, state.journal, conflict);
  const isHandedOver = resolverOf(state.journal, target) !== undefined;
  const scratch = isInLane && !isHandedOver ? null : await withNewWorktree(repo, id, conflict, target.config)
    // A caller that may write only in its lane can still resolve the conflict there.
    .catch((error: unknown) => isInLane ? nullIfCode("no-scratch")(error) : Promise.reject(error));
  const journal = toConflict(state.journal, scratch ?? { ...conflict, worktree: null });
  await saveAndPinJournal(repo, journal);
  trashConflictWorktrees(repo, id);
  if (scratch) await layOutConflict(repo, id, scratch);
  return { kind: "unresolved", journal, target, error: await conflictStop(context, journal, isInLane) };
}

export function resolverOf({ request }: Journal, { config }: Target): string | undefined {
  return request.resolve ?? config.resolve;
}

function headlineOf({ target }: Journal, { lane, paths }: Conflict): string {
  return `${lane} conflicts on ${listed(paths)}. ${target} has not moved.`;
}

/** The other side is the target, and the lanes that land before this one. */
function sidesOf({ repo }: Context, journal: Journal, { lane, paths }: Conflict): Promise<Side[]> {
  const lanes = claimedLanes(journal);
  const at = lanes.findIndex(({ name }) => name === lane);
  const target = { name: journal.target, tip: journal.before };
  // Content that is brought back for a whole landing belongs to no lane.
  return at < 0
    ? Promise.resolve([])
    : readSides(repo, paths, must(lanes[at]), [target, ...lanes.slice(0, at)]);
}

/** Whether the caller stands in the lane that conflicts, and can resolve the conflict there. */
async function standsInLane({ repo }: Context, journal: Journal, { lane, kind }: Conflict): Promise<boolean> {
  // A merge brings no lost content back, and `update` refuses a lane that has some.
  if (!mayBeReplaced(journal) || kind !== "merge" || journal.request.loss === "reapply") return false;
  const { isDetached, request, resolutions } = journal;
  // What conflicts now is the lane's earlier resolution, and the lane does not have that.
  if (resolutions.some((resolution) => resolution.lane === lane)) return false;
  return lane ===
    (request.callersLane ?? (isDetached ? null : currentBranch(repo, await listWorktrees(repo))));
}

/** Gives one way through the conflict: in the caller's lane, or else in the scratch worktree. */
async function conflictStop(context: Context, journal: Journal, isInLane: boolean): Promise<HoldfastError> {
  const conflict = must(journal.conflict);
  const sides = await sidesOf(context, journal, conflict);
  const report = `${headlineOf(journal, conflict)}\n${describeConflict(conflict, sides)}`;
  if (isInLane) return refusal("conflict", report, ...wayInLane(journal, conflict.lane, sides));
  return refusal(
    "conflict",
    `${report}\nEdit those files in this scratch worktree, and git add them:\n  ${conflict.worktree}`,
    ...wayInScratch(journal),
  );
}

function wayInLane(journal: Journal, lane: string, sides: Side[]): Remedy[] {
  const { target, request } = journal;
  // The landing that follows names any further side.
  const other = sides.length > 1 ? must(sides[0]).name : target;
  const words = [
    ...request.selection,
    ...request.all ? ["--all"] : [],
    ...request.exclude.flatMap(({ name }) => ["--exclude", name]),
  ];
  return [
    holdfast(updateArguments(journal, lane, other), `merges ${other} into your lane, to resolve it there`),
    holdfast(["land", ...words], "once that merge is concluded"),
  ];
}

function wayInScratch(journal: Journal): Remedy[] {
  const { id, conflict } = journal;
  const skip = resumeRemedy(id, `go on without ${must(conflict).lane}`, "--skip");
  return [resumeRemedy(id, "go on, once it is resolved"), ...claimedLanes(journal).length > 1 ? [skip] : []];
}

/**
 * The journal with the resolution that is staged in the conflict's checkout, or else what is still to be done there.
 * The checkout stays until the landing ends, so that a resolution can still be mended after a failed check.
 */
export async function takeResolution(
  context: Context,
  saved: Journal,
  target: Target,
  isByResolver = false,
): Promise<Journal | Conflicted | Unresolved> {
  // A conflict that was left to the lane has no checkout to keep. The plan finds it again, if the target still has it.
  if (saved.conflict?.worktree === null) return saved;
  const isWaiting = saved.phase === "conflict";
  const conflict = findLaidOut(context.repo, must(saved.conflict));
  if (conflict === null) {
    return isWaiting ? { kind: "conflicted", journal: saved, conflict: must(saved.conflict), target } : saved;
  }
  const journal = { ...saved, conflict };
  // The checkout has moved with the repository.
  if (conflict.worktree !== saved.conflict?.worktree) saveJournalFile(context.repo, journal);
  if (isWaiting && awaitsResolver(journal, target)) {
    return { kind: "unresolved", journal, target, error: await conflictStop(context, journal, false) };
  }
  try {
    const resolution = await readResolution(context, {
      id: journal.id,
      target,
      targetSide: "ours",
      checkout: conflictCheckout(context.repo, conflict.worktree),
      conflict,
      by: isByResolver ? "resolve" : "person",
      wayToAcceptLoss: "resume with --accept-loss",
      acceptedLosses: journal.request.acceptedLosses,
    });
    const isKnown = journal.resolutions.some(({ commit }) => commit === resolution.commit);
    return isKnown ? journal : withResolution(journal, resolution);
  } catch (error) {
    if (!(error instanceof HoldfastError) || error.code !== "conflict") throw error;
    const remedies = [...error.remedies, ...wayInScratch(journal)];
    return { kind: "unresolved", journal, target, error: error.with({ remedies }) };
  }
}

function awaitsResolver(journal: Journal, target: Target): boolean {
  return resolverOf(journal, target) !== undefined && !journal.conflict?.wasHandedOver;
}

/**
 * Sets the conflict's checkout up, and runs the `--resolve` command, or else skips the lane under `--skip-failing`.
 * The caller holds no lock.
 */
export async function answerConflict(
  context: Context,
  { journal, target, error }: Unresolved,
): Promise<Reopened | Stopped> {
  const { request, earlier } = journal;
  // The `resolve` option is left out: given again, it would have the command run again.
  const reopened: Reopened = { kind: "reopened", journal, changes: { ...request, resolve: undefined } };
  const maySkip = request.skipFailing === true && earlier.length === 0;
  const conflict = findLaidOut(context.repo, must(journal.conflict));
  if (conflict && (awaitsResolver(journal, target) || !maySkip)) {
    await prepareConflict(context, journal.id, target, conflict);
  }
  if (conflict && awaitsResolver(journal, target)) {
    const problem = await runResolver(context, must(resolverOf(journal, target)), {
      id: journal.id,
      target: journal.target,
      headline: headlineOf(journal, conflict),
      conflict,
      sides: await sidesOf(context, journal, conflict),
      worktree: conflict.worktree,
    });
    await markHandedOver(context, journal);
    if (problem === null) return { ...reopened, isByResolver: true };
    context.warn(problem);
  }
  return maySkip ? { ...reopened, skipsConflict: true } : stopped(journal, error);
}

function markHandedOver(context: Context, { id, request, conflict }: Journal): Promise<void> {
  return withLandingLock(context, id, async () => {
    const saved = await findJournal(context, id);
    if (saved?.ending !== null || !saved.conflict || saved.conflict.worktree !== conflict?.worktree) return;
    saveJournalFile(context.repo, {
      ...saved,
      request,
      conflict: { ...saved.conflict, wasHandedOver: true },
    });
  });
}
