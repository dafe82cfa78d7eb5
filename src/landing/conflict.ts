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
import { hasCode, holdfast, HoldfastError, must, refusal, type Remedy, remedy } from "../system/errors.ts";
import { listed } from "../system/text.ts";
import type { Conflicted, Landing, Reopened, Unresolved } from "./states.ts";

/** The conflict phase: saves the landing, and shows the conflict in a checkout of its own. */
export async function openConflict(
  { context }: Landing,
  { conflict, target, ...state }: Conflicted,
): Promise<Unresolved> {
  const { repo } = context;
  const open = await withNewWorktree(repo, state.journal.id, conflict, target.config).catch(async (error) => {
    // A caller that may write only in its lane can still resolve the conflict there.
    const sides = hasCode(error, "no-scratch") ? await sidesOf(context, state.journal, conflict) : null;
    const inLane = sides ? await waysInLane(context, state.journal, conflict, sides) : [];
    if (!sides || inLane.length === 0) throw error;
    const details = { conflict: { lane: conflict.lane, paths: conflict.paths, worktree: null } };
    const message = `${headlineOf(state.journal, conflict)}\n${describeConflict(conflict, sides)}`;
    throw refusal("conflict", message, ...inLane).withDetails(details);
  });
  const journal = toConflict(state.journal, open);
  await saveAndPinJournal(repo, journal);
  trashConflictWorktrees(repo, journal.id);
  await layOutConflict(repo, journal.id, open);
  return { kind: "unresolved", journal, target, error: await conflictStop(context, journal) };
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

async function conflictStop(context: Context, journal: Journal): Promise<HoldfastError> {
  const { id } = journal;
  const conflict = must(journal.conflict);
  const sides = await sidesOf(context, journal, conflict);
  const inLane = await waysInLane(context, journal, conflict, sides);
  return refusal(
    "conflict",
    `${headlineOf(journal, conflict)}\n${describeConflict(conflict, sides)}\n` +
      `Resolve it in ${inLane.length > 0 ? "your lane, or in " : ""}this scratch worktree, ` +
      `by editing the files and running git add on them:\n  ${conflict.worktree}`,
    ...inLane,
    resumeRemedy(id, `go on, once it is resolved${inLane.length > 0 ? " in the scratch worktree" : ""}`),
    resumeRemedy(id, `go on without ${conflict.lane}`, "--skip"),
  );
}

/** For a caller in the lane that conflicts: the steps that resolve the conflict there. */
async function waysInLane(
  { repo }: Context,
  journal: Journal,
  { lane, kind }: Conflict,
  sides: Side[],
): Promise<Remedy[]> {
  const { target, request, isDetached } = journal;
  // A merge brings no lost content back.
  if (!mayBeReplaced(journal) || kind !== "merge") return [];
  const standsIn = isDetached ? request.callersLane : currentBranch(repo, await listWorktrees(repo));
  if (standsIn !== lane) return [];
  const others = sides.slice(0, -1).map(({ name }) => name);
  const merges = (others.length > 0 ? others : [target]).flatMap((other) => {
    return [
      holdfast(
        updateArguments(journal, lane, other),
        `merges ${other} into your lane, and shows the conflict there`,
      ),
      remedy(`Edit those files in your lane, git add them, and run that update again to conclude the merge.`),
    ];
  });
  const words = [
    ...request.selection,
    ...request.all ? ["--all"] : [],
    ...request.exclude.flatMap(({ name }) => ["--exclude", name]),
  ];
  return [...merges, holdfast(["land", ...words], "lands it then, in place of this landing")];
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
  const isWaiting = saved.phase === "conflict";
  const conflict = findLaidOut(context.repo, must(saved.conflict));
  if (conflict === null) {
    return isWaiting ? { kind: "conflicted", journal: saved, conflict: must(saved.conflict), target } : saved;
  }
  const journal = { ...saved, conflict };
  // The checkout has moved with the repository.
  if (conflict.worktree !== saved.conflict?.worktree) saveJournalFile(context.repo, journal);
  if (isWaiting && awaitsResolver(journal, target)) {
    return { kind: "unresolved", journal, target, error: await conflictStop(context, journal) };
  }
  try {
    const resolution = await readResolution(context, {
      id: journal.id,
      target,
      targetSide: "ours",
      checkout: conflictCheckout(context.repo, conflict.worktree),
      conflict,
      before: journal.before,
      by: isByResolver ? "resolve" : "person",
      wayToAcceptLoss: journal.request.loss === "accept" ? null : "resume with --accept-loss",
    });
    const isKnown = journal.resolutions.some(({ commit }) => commit === resolution.commit);
    return isKnown ? journal : withResolution(journal, resolution);
  } catch (error) {
    if (!(error instanceof HoldfastError) || error.code !== "conflict") throw error;
    // A caller in the lane is told the way that works there first, also when it asks again.
    const { remedies } = await conflictStop(context, journal);
    const ways = [...remedies.slice(0, -2), ...error.remedies, ...remedies.slice(-2)];
    return { kind: "unresolved", journal, target, error: error.with({ remedies: ways }) };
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
  const conflict = must(journal.conflict);
  if (awaitsResolver(journal, target) || !maySkip) {
    await prepareConflict(context, journal.id, target, conflict);
  }
  if (awaitsResolver(journal, target)) {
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
