// `resume`: picks an open landing, undo or drop up from what is on disk.
import { type DropResult, resultOfDrop, resumeDrop } from "../cleanup/finish_drop.ts";
import type { Extensions } from "../landing/claim_source.ts";
import { resumeLanding } from "../landing/resume.ts";
import { namedSoFar } from "../losses/named.ts";
import type { SavedOptions } from "../records/journal.ts";
import { landingMeant } from "../records/meant.ts";
import { type LandResult, resultOf } from "../records/result.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { contradiction, must } from "../system/errors.ts";
import type { UndoResult } from "../undo/restore_lanes.ts";
import { takeBack } from "../undo/undo.ts";

/** Which landing to go on with, and how. */
export interface ResumeOptions extends CommonOptions {
  /** Default: the landing of the lane where the caller stands, else the only open one. */
  id?: string;
  /** Leaves out the lane that conflicts. */
  skip?: boolean;
  /** Leaves out every lane that conflicts or fails the check. */
  skipFailing?: boolean;
  /** Carries edits that were made in a lagging checkout, where no incoming path touches them. */
  keepEdits?: boolean;
  /** Brings back content that a later commit took out. */
  reapply?: boolean;
  /** Says that such a loss was meant. */
  acceptLoss?: boolean;
  /** Lands a mission's commits that no approval covers, and records that. */
  unreviewed?: boolean;
  /** Skips the `commit-msg` and `pre-push` hooks. */
  noVerify?: boolean;
  /** As for `land`. */
  newGate?: boolean;
  /** As for `land`. */
  allowGuarded?: boolean;
  /** As for `land`. */
  fresh?: boolean;
  /** As for `land`. */
  allowRewound?: boolean;
}

export async function resume(
  options: ResumeOptions,
  extensions: Extensions,
): Promise<LandResult | UndoResult | (LandResult & DropResult)> {
  const { skip, skipFailing, keepEdits, reapply, acceptLoss } = options;
  if (reapply && acceptLoss) throw contradiction("resume", "reapply", "accept-loss");
  const context = await Context.open(options);
  const journal = must((await landingMeant(context, "resume", options.id)).record?.journal);
  if (journal.phase === "undoing") return await takeBack(context, journal, extensions, options);
  if (journal.kind === "drop") {
    const ended = await resumeDrop(context, journal);
    return { ...resultOf(context, ended), ...resultOfDrop(context, ended) };
  }
  const hasConflict = journal.phase === "conflict";
  const loss = reapply ? "reapply" : acceptLoss ? "accept" : undefined;
  const changes: Partial<SavedOptions> = {
    loss,
    acceptedLosses: acceptLoss ? namedSoFar(context.repo) : undefined,
    laterLoss: loss,
    unreviewed: options.unreviewed,
    noVerify: options.noVerify,
    newGate: options.newGate,
    allowGuarded: options.allowGuarded,
    fresh: options.fresh,
    allowRewound: options.allowRewound,
    // With no conflict to skip, the lane to leave out can only be one that fails.
    skipFailing: skipFailing || (skip && !hasConflict),
  };
  return await resumeLanding(context, journal.id, extensions, {
    changes,
    skip: skip && hasConflict,
    keepEdits,
  });
}
