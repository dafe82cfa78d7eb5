// `resume`: picks an open landing up from what is on disk.
import type { Extensions } from "../landing/claim_source.ts";
import { confirmPlan } from "../confirm.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { must, remedy, usageError } from "../system/errors.ts";
import { isAncestor } from "../git/commits.ts";
import { readRefs, type Refs } from "../git/refs.ts";
import { claimedLanes, type Journal, type Request } from "../journal/journal.ts";
import { findLanding, type FoundJournal } from "../journal/journal_store.ts";
import { drive } from "../landing/landing.ts";
import { type LandResult, withLandingFacts } from "../landing/landing_result.ts";
import { openSource } from "../landing/landing_run.ts";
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
  return await goOnWith(context, journal.id, extensions, { changes, skip: skip && hasConflict, keepEdits });
}

interface Amendments {
  changes: Partial<Request>;
  skip?: boolean;
  keepEdits?: boolean;
}

export async function goOnWith(
  context: Context,
  id: string,
  extensions: Extensions,
  { changes, skip, keepEdits }: Amendments,
): Promise<LandResult> {
  const refs = await readRefs(context.repo);
  const found = must(await findLanding(context, id, refs), `landing ${id}`);
  const { journal } = found;
  try {
    const source = await openSource(context, extensions, refs, journal.request.mission);
    await confirmPlan(context, await summary(context, found, refs));
    const amend = (current: Journal): void => applyChanges(current, changes);
    return await drive({
      context,
      journal,
      isRecorded: true,
      source,
      isLedgerMove: extensions.isLedgerMove,
      skip,
      keepEdits,
      amend,
    });
  } catch (error) {
    const hasFacts = error instanceof Error && "details" in error &&
      Object.hasOwn(Object(error.details), "target");
    throw hasFacts ? error : withLandingFacts(context, journal, error, true);
  }
}

/** The target, the strategy and the lanes stay. What is given anew about how to go on replaces what was saved. */
function applyChanges(journal: Journal, changes: Partial<Request>): void {
  const { request } = journal;
  if (changes.check !== undefined && changes.check !== request.check) {
    request.check = changes.check;
    journal.checkedTree = undefined;
  }
  if (changes.resolve !== undefined && journal.conflict) journal.conflict.wasHandedOver = false;
  request.resolve = changes.resolve ?? request.resolve;
  request.message = changes.message ?? request.message;
  request.loss = changes.loss ?? request.loss;
  request.laterLoss = changes.laterLoss ?? request.laterLoss;
  for (const flag of ["skipFailing", "allowDirty", "keep", "push"] as const) request[flag] ||= changes[flag];
  request.allowPatches = [...new Set([...request.allowPatches, ...changes.allowPatches ?? []])];
  request.exclude.push(
    ...changes.exclude?.filter(({ tip }) => !request.exclude.some((old) => old.tip === tip)) ?? [],
  );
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
