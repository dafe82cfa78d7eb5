// Goes on with an open landing, for `resume` and for the same `land` again.
import { confirmPlan } from "../confirm.ts";
import { isAncestor } from "../git/commits.ts";
import { readRefs, type Refs } from "../git/refs.ts";
import { type Detached, detachedResult, startDetached } from "../queue/detach.ts";
import { claimedLanes, isOnlyQueued, type Journal, type SavedOptions } from "../records/journal.ts";
import { findJournal, findLanding, type FoundJournal, saveAndPinJournal } from "../records/journal_store.ts";
import { withLandingLock } from "../records/locks.ts";
import { readOutcome, savingOutcome } from "../records/outcome.ts";
import { asStarter, hasRunner, isRunning } from "../records/owner.ts";
import { type LandResult, resultOf, withLandingFacts } from "../records/result.ts";
import { withNewOptions } from "../records/transitions.ts";
import { Context } from "../repo/context.ts";
import { EXIT, explained, hasCode } from "../system/errors.ts";
import { count, listed, short } from "../system/text.ts";
import { type ClaimSource, type Extensions, openSource } from "./claim_source.ts";
import { runLanding } from "./driver.ts";
import { makeLanding } from "./states.ts";
import { stillRunning, waitFor } from "./wait.ts";

interface ResumeChanges {
  changes: Partial<SavedOptions>;
  skip?: boolean;
  keepEdits?: boolean;
  detach?: boolean;
}

/** Shows what is left of the open landing `id`, asks, and runs it. */
export async function resumeLanding(
  context: Context,
  id: string,
  extensions: Extensions,
  how: ResumeChanges,
): Promise<LandResult> {
  const { repo, options, warnings } = context;
  const { changes, skip, keepEdits, detach } = how;
  const refs = await readRefs(repo);
  const found = await findLanding(context, id, refs);
  // A detached landing that is refused leaves no journal, and that may have happened just now.
  if (!found) return await waitFor(context, id);
  const { journal } = found;
  if (detach ? isRunning(repo, id) : journal.isDetached && hasRunner(repo, id)) {
    return await joinRunning(context, journal, how) ?? await resumeLanding(context, id, extensions, how);
  }
  let source: ClaimSource | undefined;
  try {
    source = await openSource(context, extensions, refs, journal.request.mission);
    await confirmPlan(context, await summary(context, found, refs));
  } catch (error) {
    throw withLandingFacts(context, journal, error, true);
  }
  if (detach) return await detachAgain(context, journal, changes);

  const isNew = isOnlyQueued(journal);
  if (isNew) { for (const warning of readOutcome(repo, id)?.result.warnings ?? []) context.warn(warning); }
  const wait = options.wait ?? (journal.isDetached ? Infinity : undefined);
  const landing = makeLanding(new Context(repo, { ...options, wait }, warnings), {
    isResumed: !isNew,
    source,
    isLedgerMove: extensions.isLedgerMove,
    reviewGate: extensions.reviewGate,
    keepEdits,
  });
  return await savingOutcome(context, journal, async () => {
    const end = await runLanding(landing, { kind: "reopened", journal, changes, skipsConflict: skip });
    return resultOf(context, end.journal);
  }).catch((error: unknown) => {
    if (journal.isDetached && hasCode(error, "landing-closed")) return waitFor(context, id);
    throw error;
  });
}

/** For a landing that another process runs: that process's result. Null where it was killed first. */
async function joinRunning(
  context: Context,
  journal: Journal,
  { changes, skip, detach }: ResumeChanges,
): Promise<LandResult | null> {
  const { id } = journal;
  if (skip || changesRequest(journal, changes)) {
    const message =
      `Landing ${id} is running in another process, with other options. These were not applied.`;
    throw stillRunning(resultOf(context, journal), message);
  }
  if (detach) return detachedResult(context, journal);
  context.note(`Landing ${id} is running in another process. Waiting for it.`);
  return await waitFor(context, id, context.options.wait).catch((error: unknown) => {
    if (hasCode(error, "no-process") && explained(error).exitCode === EXIT.stopped) return null;
    throw error;
  });
}

function changesRequest(journal: Journal, changes: Partial<SavedOptions>): boolean {
  // A switch that is off may be false or absent. `laterLoss` and `acceptedLosses` go with `loss`, which is compared.
  const text = (given: Partial<SavedOptions>): string =>
    JSON.stringify(
      withNewOptions(journal, given).request,
      (key, value) =>
        ["laterLoss", "acceptedLosses", "inherited", "isRouteByConfig"].includes(key) ||
          (value === false && key !== "check")
          ? undefined
          : value,
    );
  return text(changes) !== text({});
}

/** Saves the new options of a landing that has stopped, and starts a process that goes on with it. */
function detachAgain(context: Context, seen: Journal, changes: Partial<SavedOptions>): Promise<Detached> {
  const { repo } = context;
  return asStarter(repo, seen.id, async () => {
    const journal = await withLandingLock(context, seen.id, async () => {
      const saved = await findJournal(context, seen.id);
      if (saved?.ending !== null) return null;
      const next = { ...withNewOptions(saved, changes), isDetached: true };
      await saveAndPinJournal(repo, next);
      return next;
    });
    return journal ? await startDetached(context, journal) : detachedResult(context, seen);
  });
}

async function summary({ repo }: Context, { journal, source }: FoundJournal, refs: Refs): Promise<string[]> {
  const { id, target, strategy, candidate, phase, request, conflict, resolutions } = journal;
  const tip = refs.branch(target);
  const hasMoved = !!candidate && !!tip && await isAncestor(repo, candidate, tip).catch(() => false);
  const names = claimedLanes(journal).map(({ name }) => name);
  const done = [
    phase === "queued" ? "the choice of commits" : "the plan",
    ...resolutions.map(({ lane }) => `the resolution of ${lane}`),
    ...journal.push === "done" ? ["the push"] : [],
    ...hasMoved ? [`${target} moved to ${short(candidate)}`] : [],
    ...hasMoved && phase !== "publishing" ? ["its checkouts updated"] : [],
  ];
  const untilMoved = request.pr
    ? ["open or update its pull request", `once that is merged, move ${target}`]
    : [
      ...journal.push === "done" ? [] : ["build", "verify", ...request.push ? ["push"] : []],
      `move ${target}`,
    ];
  const remaining = [
    ...conflict && phase === "conflict" ? [`take the resolution of ${conflict.lane}`] : [],
    ...hasMoved ? ["verify again"] : untilMoved,
    ...!hasMoved || phase === "publishing" ? ["update its checkouts"] : [],
    ...request.push && hasMoved && journal.push !== "done" ? ["push"] : [],
    ...request.keep ? [] : ["remove the landed lanes"],
  ];
  return [
    `Resume landing ${id}, from ${source === "refs" ? "git's refs" : "its journal"}: ` +
    `${count(names.length, "lane")} (${listed(names, 3)}) on ${target} by ${strategy}.`,
    `  Done: ${done.join(", ")}.`,
    `  Remaining: ${remaining.join(", ")}.`,
  ];
}
