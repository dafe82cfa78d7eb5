// A landing that meets a conflict: it stops, hands the conflict to someone, and later takes their resolution.
import { join } from "../deps.ts";
import type { Journal } from "../journal/journal.ts";
import { findLanding, saveAndPinJournal, saveJournalFile } from "../journal/journal_store.ts";
import { toConflict, withResolution } from "../journal/transitions.ts";
import type { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import { logsFolder } from "../scratch/check.ts";
import { runCommand } from "../scratch/command.ts";
import { prepareConflict } from "../scratch/conflict_setup.ts";
import {
  findLaidOut,
  layOutConflict,
  trashConflictWorktrees,
  withNewWorktree,
} from "../scratch/conflict_worktree.ts";
import { readResolution } from "../scratch/resolution.ts";
import { hasCode, HoldfastError, messageOf, must, refusal } from "../system/errors.ts";
import { tailOf } from "../system/shell.ts";
import { listed } from "../system/text.ts";
import { resumeRemedy } from "./landing_result.ts";
import { withLandingLock } from "./locks.ts";
import {
  type Conflicted,
  type Landing,
  type Refused,
  refused,
  type Reopened,
  type Unresolved,
} from "./states.ts";

/** The conflict phase: saves the landing, and shows the conflict in a checkout of its own. */
export async function openConflict(
  { context }: Landing,
  { conflict, target, ...state }: Conflicted,
): Promise<Unresolved> {
  const { repo } = context;
  const open = await withNewWorktree(repo, state.journal.id, conflict, target.config);
  const journal = toConflict(state.journal, open);
  await saveAndPinJournal(repo, journal);
  trashConflictWorktrees(repo, journal.id);
  await layOutConflict(repo, journal.id, open);
  return { kind: "unresolved", journal, target, error: conflictStop(journal) };
}

function conflictStop({ id, target, conflict }: Journal): HoldfastError {
  const { lane, paths, worktree } = must(conflict);
  return refusal(
    "conflict",
    `${lane} conflicts on ${listed(paths)}. ${target} has not moved.\n` +
      `Resolve it in this scratch worktree, by editing the files and running git add on them:\n  ${worktree}`,
    resumeRemedy(id, "go on, once it is resolved"),
    resumeRemedy(id, `go on without ${lane}`, "--skip"),
  );
}

/**
 * The journal with the resolution that is staged in the conflict's checkout, or else what is still to be done there.
 * The checkout stays until the landing ends, so that a resolution can still be mended after a failed check.
 */
export async function takeResolution(
  context: Context,
  saved: Journal,
  target: Target,
): Promise<Journal | Conflicted | Unresolved> {
  const isWaiting = saved.phase === "conflict";
  const conflict = findLaidOut(context.repo, must(saved.conflict));
  if (conflict === null) {
    return isWaiting ? { kind: "conflicted", journal: saved, conflict: must(saved.conflict), target } : saved;
  }
  const journal = { ...saved, conflict };
  // The checkout has moved with the repository.
  if (conflict.worktree !== saved.conflict?.worktree) saveJournalFile(context.repo, journal);
  const stop = conflictStop(journal);
  if (isWaiting && awaitsResolver(journal)) return { kind: "unresolved", journal, target, error: stop };
  try {
    return withResolution(journal, await readResolution(context, journal, conflict));
  } catch (error) {
    if (!(error instanceof HoldfastError) || error.code !== "conflict") throw error;
    error.remedies.push(...stop.remedies);
    return { kind: "unresolved", journal, target, error };
  }
}

function awaitsResolver({ request, conflict }: Journal): boolean {
  return request.resolve !== undefined && !conflict?.wasHandedOver;
}

/**
 * Sets the conflict's checkout up, and runs the `--resolve` command, or else skips the lane under `--skip-failing`.
 * The caller holds no lock.
 */
export async function answerConflict(
  context: Context,
  { journal, target, error }: Unresolved,
): Promise<Reopened | Refused> {
  const { request, earlier } = journal;
  // The `resolve` option is left out: given again, it would have the command run again.
  const reopened: Reopened = { kind: "reopened", journal, changes: { ...request, resolve: undefined } };
  const maySkip = request.skipFailing === true && earlier.length === 0;
  if (awaitsResolver(journal) || !maySkip) {
    await prepareConflict(context, journal.id, target, must(journal.conflict));
  }
  if (awaitsResolver(journal)) {
    const problem = await runResolver(context, journal, must(request.resolve));
    await markHandedOver(context, journal);
    if (problem === null) return reopened;
    context.warn(problem);
  }
  return maySkip ? { ...reopened, skipsConflict: true } : refused(journal, error);
}

function markHandedOver(context: Context, { id, request, conflict }: Journal): Promise<void> {
  return withLandingLock(context, id, async () => {
    const saved = (await findLanding(context, id))?.journal;
    if (saved?.ending !== null || !saved.conflict || saved.conflict.worktree !== conflict?.worktree) return;
    saveJournalFile(context.repo, {
      ...saved,
      request,
      conflict: { ...saved.conflict, wasHandedOver: true },
    });
  });
}

/** Returns what went wrong, if anything. */
async function runResolver(
  context: Context,
  { id, target, conflict }: Journal,
  command: string,
): Promise<string | null> {
  const { lane, paths, worktree } = must(conflict);
  context.note(`${lane} conflicts: handing ${worktree} to the --resolve command.`);
  const log = join(logsFolder(context.repo), `${id}-resolve.log`);
  const env = {
    HOLDFAST_ID: id,
    HOLDFAST_TARGET: target,
    HOLDFAST_LANE: lane,
    HOLDFAST_CONFLICTS: paths.join("\n"),
  };
  try {
    const { passed, outcome } = await runCommand(context, `Resolving ${lane}`, command, {
      cwd: worktree,
      env,
      log,
    });
    return passed ? null : `The --resolve command ${outcome}. Its log is ${log}\n${tailOf(log)}`.trimEnd();
  } catch (error) {
    if (hasCode(error, "interrupted")) throw error;
    return `The --resolve command could not be run: ${messageOf(error)}`;
  }
}
