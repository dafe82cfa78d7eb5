// A landing that meets a conflict: it stops, hands the conflict to someone, and later takes their resolution.
import { join } from "../deps.ts";
import type { Journal } from "../journal/journal.ts";
import { findLanding, recordLanding, saveJournal } from "../journal/journal_store.ts";
import { toConflict, withResolution } from "../journal/transitions.ts";
import type { Context } from "../repo/context.ts";
import { logsFolder } from "../scratch/check.ts";
import {
  isLaidOut,
  layOutConflict,
  readResolution,
  trashConflictWorktrees,
  withNewWorktree,
} from "../scratch/conflict_worktree.ts";
import { hasCode, HoldfastError, messageOf, must, refusal } from "../system/errors.ts";
import { runShell, tailOf } from "../system/shell.ts";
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
  const open = withNewWorktree(repo, state.journal.id, conflict);
  const journal = toConflict(state.journal, open);
  await recordLanding(repo, journal);
  trashConflictWorktrees(repo, journal.id, open.worktree);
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
export async function takeResolution(context: Context, journal: Journal): Promise<Journal | HoldfastError> {
  const conflict = must(journal.conflict);
  const isWaiting = journal.phase === "conflict";
  if (!isLaidOut(context.repo, conflict)) {
    if (!isWaiting) return journal;
    await layOutConflict(context.repo, journal.id, conflict);
    return conflictStop(journal);
  }
  if (isWaiting && awaitsResolver(journal)) return conflictStop(journal);
  try {
    return withResolution(journal, await readResolution(context, journal, conflict));
  } catch (error) {
    if (!(error instanceof HoldfastError) || error.code !== "conflict") throw error;
    error.remedies.push(...conflictStop(journal).remedies);
    return error;
  }
}

function awaitsResolver({ request, conflict }: Journal): boolean {
  return request.resolve !== undefined && !conflict?.wasHandedOver;
}

/** Runs the `--resolve` command, or else skips the lane under `--skip-failing`. The caller holds no lock. */
export async function answerConflict(
  context: Context,
  { journal, error }: Unresolved,
): Promise<Reopened | Refused> {
  const { request, earlier } = journal;
  // The `resolve` option is left out: given again, it would have the command run again.
  const reopened: Reopened = { kind: "reopened", journal, changes: { ...request, resolve: undefined } };
  if (awaitsResolver(journal)) {
    const problem = await runResolver(context, journal, must(request.resolve));
    await markHandedOver(context, journal);
    if (problem === null) return reopened;
    context.warn(problem);
  }
  return request.skipFailing && earlier.length === 0
    ? { ...reopened, skipsConflict: true }
    : refused(journal, error);
}

function markHandedOver(context: Context, { id, request, conflict }: Journal): Promise<void> {
  return withLandingLock(context, id, async () => {
    const saved = (await findLanding(context, id))?.journal;
    if (saved?.ending !== null || !saved.conflict || saved.conflict.worktree !== conflict?.worktree) return;
    saveJournal(context.repo, { ...saved, request, conflict: { ...saved.conflict, wasHandedOver: true } });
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
  context.step(`Resolving ${lane}`);
  const log = join(logsFolder(context.repo), `${id}-resolve.log`);
  const env = {
    HOLDFAST_ID: id,
    HOLDFAST_TARGET: target,
    HOLDFAST_LANE: lane,
    HOLDFAST_CONFLICTS: paths.join("\n"),
  };
  try {
    const { passed, outcome } = await runShell(command, {
      cwd: worktree,
      env,
      log,
      signal: context.options.signal,
    });
    return passed ? null : `The --resolve command ${outcome}. Its log is ${log}\n${tailOf(log)}`.trimEnd();
  } catch (error) {
    if (hasCode(error, "interrupted")) throw error;
    return `The --resolve command could not be run: ${messageOf(error)}`;
  }
}
