// The prepare phase: build the candidate, have it verified, and see that it would harm no checkout.
// It writes only git objects.
import { addTrailers } from "../audit/trailers.ts";
import { build, type BuildOptions, type Built } from "../build/build.ts";
import type { Claim } from "../claim/claim.ts";
import type { Proof } from "../claim/proof.ts";
import { Rules } from "../conflicts/rules.ts";
import { flushRepository } from "../git/durability.ts";
import { notBefore, writeUserCommits } from "../git/write_commits.ts";
import { commitMessageHook } from "../publish/hooks.ts";
import { refuseHarmful } from "../publish/target_checkouts.ts";
import { verifyCandidate } from "../reconciliation.ts";
import { claimedLanes, isRestoring, type Journal } from "../records/journal.ts";
import { leftOut, withoutLane } from "../records/transitions.ts";
import { type Stopped, stopped } from "../routes/route.ts";
import { withThoseStackedOn } from "../stack/shares.ts";
import { inBackground } from "../system/async.ts";
import { must } from "../system/errors.ts";
import { listed } from "../system/text.ts";
import { resolverOf } from "./conflict.ts";
import { claimOf, nothingToLand } from "./make_plan.ts";
import { describeMistakes, mistakesError, mistakesOf } from "./merge_mistakes.ts";
import { announcePhase } from "./phases.ts";
import { planLanding } from "./plan.ts";
import { withResolved, withResolvedPaths } from "./resolved.ts";
import type { Conflicted, Landing, Planned, Unplanned, Verified } from "./states.ts";

/** The plan and prepare phases alone, for a job that needs a candidate and is not that landing's driver. */
export async function planAndPrepare(
  landing: Landing,
  state: Unplanned,
): Promise<Verified | Conflicted | Stopped> {
  announcePhase(landing.context, state);
  const planned = await planLanding(landing, state).catch((error: unknown) => stopped(state.journal, error));
  if (planned.kind === "landed") {
    throw new Error("Impossible state: only a new landing can have finished before.");
  }
  if (planned.kind === "stopped") return planned;
  announcePhase(landing.context, planned);
  return await prepare(landing, planned).catch((error: unknown) => stopped(planned.journal, error));
}

export async function prepare(landing: Landing, planned: Planned): Promise<Verified | Conflicted | Stopped> {
  const { context, source, purpose } = landing;
  const { plan, inspection } = planned;
  const { skipFailing, noVerify } = planned.journal.request;
  const verify = async (claim: Claim, candidate: string): Promise<Proof> => {
    const proof = await verifyCandidate(context.repo, claim, candidate);
    await refuseHarmful(context.repo, plan.target, planned.route.movesTarget ? await inspection : [], proof);
    return proof;
  };

  const mistakesAtTips = inBackground(mistakesOf(plan, planned.journal));
  // The verifier starts on the candidate while git is still confirming the builder's guesses.
  const wholeClaim = claimOf(plan, planned.journal);
  const earlyProofs = new Map<string, Promise<Proof>>();
  const onUnconfirmed = (candidate: string): void =>
    void earlyProofs.set(candidate, inBackground(verify(wholeClaim, candidate)));
  // `--resolve` gets its turn before a lane is given up. A dry run goes on, to find every lane that conflicts.
  const isDryRun = purpose === "dry-run";
  const skipConflicts = isDryRun ||
    (skipFailing === true && resolverOf(planned.journal, plan.target) === undefined);
  const options = await buildOptions(landing, planned);
  const merged = await build(context, plan.history, wholeClaim, {
    ...options,
    skipConflicts,
    isTrial: purpose !== "land",
    messageHook: purpose === "land" && !noVerify
      ? await commitMessageHook(context, plan.target.ref)
      : undefined,
    onUnconfirmed: source ? undefined : onUnconfirmed,
  });
  const [conflict] = merged.conflicts;
  // Another lane may bring a hunk back, so where the candidate is whole, only what that lacks counts.
  const mistakes = conflict || (await mistakesAtTips).size === 0
    ? await mistakesAtTips
    : await mistakesOf(plan, planned.journal, merged.candidate.tree);
  if (mistakes.size > 0) {
    if (!skipFailing) return stopped(planned.journal, mistakesError(landing, planned.journal, mistakes));
    const journal = [...mistakes].reduce((rest, [lane, found]) => {
      const how = leftOut("skipped", `it ${describeMistakes(found)}`);
      return withoutLane(rest, lane, how, withThoseStackedOn(lane, merged.stackedOn));
    }, planned.journal);
    return claimedLanes(journal).length > 0
      ? await prepare(landing, { ...planned, journal })
      : stopped(planned.journal, mistakesError(landing, planned.journal, mistakes));
  }
  // A conflict that is opened gives these reasons in its own message.
  if (skipConflicts || purpose === "check") {
    for (const { lane, ruling } of merged.conflicts) {
      for (const reason of ruling?.reasons ?? []) context.warn(`${lane}: ${reason}`);
    }
  }
  if (conflict && !skipConflicts) {
    // A checkout that would refuse the landing anyway does so before anyone resolves the conflict.
    await inspection;
    return { kind: "conflicted", journal: planned.journal, conflict, target: plan.target };
  }

  const remaining = withoutConflictingLanes(withResolvedPaths(planned.journal, merged, isDryRun), merged);
  if (claimOf(plan, remaining).lanes.length === 0) return stopped(remaining, nothingToLand(remaining.lanes));
  // A parent that only a conflicting lane needed has been built in.
  if (
    remaining.lanes.some(({ name, parentOf, isLeftOut }) =>
      parentOf && isLeftOut && merged.stages.some(({ lane }) => lane === name)
    )
  ) {
    return await prepare(landing, { ...planned, journal: remaining });
  }
  // The publish flushes the lanes and the candidate. Doing that beside the verifier leaves it little to wait for.
  const flushing = purpose === "land" ? flushRepository(context.repo).catch(() => {}) : undefined;
  try {
    const { journal, claim, built } = await addClosingCommit(
      landing,
      remaining,
      await withResolved(landing, plan.history, claimOf(plan, remaining), merged, options.rules),
      merged,
    );
    context.step("Verifying");
    await inspection;
    const proof = await (earlyProofs.get(built.candidate.oid) ?? verify(claim, built.candidate.oid));
    return { kind: "verified", journal, planned, claim, built, proof };
  } catch (error) {
    return stopped(remaining, error);
  } finally {
    await flushing;
  }
}

async function buildOptions(
  { context, purpose, signatures }: Landing,
  { journal: { id, request }, plan: { target, history, claim } }: Planned,
): Promise<Pick<BuildOptions, "who" | "message"> & { rules: Rules }> {
  const rules = new Rules(context, {
    id,
    target,
    targetSide: "ours",
    forgets: request.forgetResolutions,
    isDryRun: purpose === "dry-run",
  });
  return {
    who: notBefore(await signatures, [target, ...claim.lanes].map(({ tip }) => history.commit(tip))),
    message: request.message ?? target.config.message,
    rules,
  };
}

/** Builds `claim` only in order to check it. Nothing verifies the result, so it cannot be published. */
export async function buildTrial(landing: Landing, planned: Planned, claim: Claim): Promise<Built> {
  const options = { ...await buildOptions(landing, planned), skipConflicts: false, isTrial: true };
  return await build(landing.context, planned.plan.history, claim, options);
}

function withoutConflictingLanes(journal: Journal, { conflicts, skipped }: Built): Journal {
  return conflicts.reduce((rest, { lane, paths }) => {
    const stacked = new Set([...skipped].filter(([, below]) => below === lane).map(([name]) => name));
    const how = { ...leftOut("conflict", `it conflicts on ${listed(paths)}`), conflictPaths: paths };
    return withoutLane(rest, lane, how, stacked);
  }, journal);
}

/** A mission ends its candidate with a commit that marks its packages done. */
async function addClosingCommit(
  { context, source, purpose, signatures }: Landing,
  before: Journal,
  claim: Claim,
  built: Built,
): Promise<Pick<Verified, "journal" | "claim" | "built">> {
  if (!source || purpose !== "land" || isRestoring(before)) return { journal: before, claim, built };
  const { commit, notes } = await source.closing(built.candidate, before);
  const journal = { ...before, notes };
  if (!commit) return { journal, claim, built };
  const message = addTrailers(commit.message, { landing: journal.id });
  const [candidate] = await writeUserCommits(context.repo, [{
    ...commit,
    parents: [built.candidate.oid],
    message,
  }], await signatures);
  const closingPaths = commit.edits.map(({ path }) => path);
  return { journal, claim: { ...claim, closingPaths }, built: { ...built, candidate: must(candidate) } };
}
