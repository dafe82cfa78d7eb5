// `resume`: picks an open landing up from what is on disk.
import { confirmPlan } from "../confirm.ts";
import { isAncestor } from "../git/commits.ts";
import { readRefs, type Refs } from "../git/refs.ts";
import { claimedLanes, type Request } from "../journal/journal.ts";
import { findLanding, type FoundJournal } from "../journal/journal_store.ts";
import { type ClaimSource, type Extensions, openSource } from "../landing/claim_source.ts";
import { drive } from "../queue/queue.ts";
import { type LandResult, resultOf, withLandingFacts } from "../landing/landing_result.ts";
import { makeLanding } from "../landing/states.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { must, remedy, usageError } from "../system/errors.ts";
import { count, listed, short } from "../system/text.ts";
import { takeBack, type UndoResult } from "./undo.ts";
import { whichLanding } from "./which_landing.ts";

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
}

export async function resume(
  options: ResumeOptions,
  extensions: Extensions,
): Promise<LandResult | UndoResult> {
  const { skip, skipFailing, keepEdits, reapply, acceptLoss } = options;
  if (reapply && acceptLoss) {
    throw usageError("--reapply and --accept-loss contradict each other.", remedy("holdfast resume --help"));
  }
  const context = await Context.open(options);
  const journal = await whichLanding(context, await readRefs(context.repo), "resume", options.id);
  if (journal.phase === "undoing") return await takeBack(context, journal, extensions, keepEdits);
  const hasConflict = journal.phase === "conflict";
  const loss = reapply ? "reapply" : acceptLoss ? "accept" : undefined;
  const changes: Partial<Request> = {
    loss,
    laterLoss: loss,
    // With no conflict to skip, the lane to leave out can only be one that fails.
    skipFailing: skipFailing || (skip && !hasConflict),
  };
  return await resumeLanding(context, journal.id, extensions, {
    changes,
    skip: skip && hasConflict,
    keepEdits,
  });
}

interface ResumeChanges {
  changes: Partial<Request>;
  skip?: boolean;
  keepEdits?: boolean;
}

/** Shows what is left of the open landing `id`, asks, and runs it. */
export async function resumeLanding(
  context: Context,
  id: string,
  extensions: Extensions,
  { changes, skip, keepEdits }: ResumeChanges,
): Promise<LandResult> {
  const refs = await readRefs(context.repo);
  const found = must(await findLanding(context, id, refs), `landing ${id}`);
  const { journal } = found;
  let source: ClaimSource | undefined;
  try {
    source = await openSource(context, extensions, refs, journal.request.mission);
    await confirmPlan(context, await summary(context, found, refs));
  } catch (error) {
    throw withLandingFacts(context, journal, error, true);
  }
  const landing = makeLanding(context, {
    isResumed: true,
    source,
    isLedgerMove: extensions.isLedgerMove,
    keepEdits,
  });
  const end = await drive(landing, { kind: "reopened", journal, changes, skipsConflict: skip });
  return resultOf(context, end.journal);
}

async function summary({ repo }: Context, { journal, source }: FoundJournal, refs: Refs): Promise<string[]> {
  const { id, target, strategy, candidate, phase, request, conflict, resolutions } = journal;
  const tip = refs.branch(target);
  const hasMoved = !!candidate && !!tip && await isAncestor(repo, candidate, tip).catch(() => false);
  const names = claimedLanes(journal).map(({ name }) => name);
  const done = [
    phase === "queued" ? "the lanes' tips are fixed" : "the plan",
    ...resolutions.map(({ lane }) => `the resolution of ${lane}`),
    ...hasMoved ? [`${target} moved to ${short(candidate)}`] : [],
    ...hasMoved && phase !== "publishing" ? ["its checkouts followed"] : [],
  ];
  const remaining = [
    ...conflict && phase === "conflict" ? [`take the resolution of ${conflict.lane}`] : [],
    ...hasMoved ? ["verify again"] : ["build", "verify", `move ${target}`],
    ...!hasMoved || phase === "publishing" ? ["bring its checkouts along"] : [],
    ...request.push ? ["push"] : [],
    ...request.keep ? [] : ["remove the landed lanes"],
  ];
  return [
    `Resume landing ${id}, as ${source === "refs" ? "the refs tell" : "its journal tells"}: ` +
    `${count(names.length, "lane")} (${listed(names, 3)}) on ${target} by ${strategy}.`,
    `  Done: ${done.join(", ")}.`,
    `  Remaining: ${remaining.join(", ")}.`,
  ];
}
