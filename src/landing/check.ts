// The check phase: run the user's check on the candidate, and leave out or name the lane that fails it.
import type { Candidate } from "../checks/candidate.ts";
import type { Blame } from "../checks/checks.ts";
import { checkWords } from "../checks/words.ts";
import type { Repository } from "../git/repository.ts";
import { claimedLanes, isRestoring, type Journal } from "../records/journal.ts";
import { saveAndPinJournal } from "../records/journal_store.ts";
import { leftOut, withLane, withoutLane } from "../records/transitions.ts";
import { type Stopped, stopped } from "../routes/route.ts";
import { withThoseStackedOn } from "../stack/shares.ts";
import { must } from "../system/errors.ts";
import { tailOf } from "../system/shell.ts";
import { candidatesOn, chainOf, targetCandidate } from "./candidates.ts";
import { checkFailed } from "./check_failed.ts";
import { guardedReason } from "./guarded.ts";
import { nothingToLand } from "./make_plan.ts";
import { buildTrial } from "./prepare.ts";
import { forgetResolutionsOf } from "./resolved.ts";
import type { Landing, Planned, Verified } from "./states.ts";

/** The chain to check. Null where the target would not move, or nothing has to pass. */
export async function chainToCheck(repo: Repository, verified: Verified): Promise<Candidate[] | null> {
  const { built, planned: { plan, checks } } = verified;
  if (built.candidate.oid === plan.target.tip) return null;
  const chain = await chainOf(repo, verified);
  return checks.checksOf(must(chain.at(-1))).length > 0 ? chain : null;
}

/** With `--skip-failing`, the landing is built again: without the lane at fault, or with the target's mender first. */
export async function afterBlame(
  landing: Landing,
  verified: Verified,
  blame: Blame,
): Promise<Planned | Stopped> {
  const { context } = landing;
  const { journal, built, planned } = verified;
  const maySkip = journal.request.skipFailing && !isRestoring(journal);
  if (blame.lane === null) {
    const mended = maySkip ? await withMenderFirst(landing, verified) : null;
    return mended ?? await refuse(landing, verified, planned.journal, blame);
  }
  const { name } = blame.lane;
  const culprit = journal.lanes.find((lane) => lane.name === name);
  if (culprit) forgetResolutionsOf(context, culprit);
  const cause = blame.check.variant === "guarded"
    ? guardedReason(blame)
    : `the ${checkWords(blame.check)} ${blame.outcome}`;
  const reason = cause + (blame.hasRun ? `; its log is ${blame.log}` : "");
  if (!maySkip) {
    return await refuse(
      landing,
      verified,
      withLane(planned.journal, name, { state: "failed", reason }),
      blame,
    );
  }
  const tail = tailOf(blame.log);
  if (tail) {
    context.note(
      `${name} fails the ${checkWords(blame.check)}, and is left out. The output ends with:\n${tail}`,
    );
  }
  // This starts from the planned journal, as a lane that conflicted may have done so only with the failing one.
  const stacked = withThoseStackedOn(name, built.stackedOn);
  const rest = withoutLane(planned.journal, name, leftOut("failed", reason), stacked);
  return claimedLanes(rest).length > 0
    ? { ...planned, journal: rest }
    : stopped(rest, nothingToLand(rest.lanes));
}

async function refuse(
  landing: Landing,
  verified: Verified,
  journal: Journal,
  blame: Blame,
): Promise<Stopped> {
  // The resolutions are saved, so that nobody has to make them again.
  if (landing.isResumed && journal.resolutions.length > 0) {
    await saveAndPinJournal(landing.context.repo, journal);
  }
  return stopped(journal, await checkFailed(landing, verified, blame));
}

/**
 * For a target that fails: checks each lane on it alone, with the lanes that it is stacked on. The first that passes
 * moves to the front, and the others then have a sound base. Null where none does.
 */
async function withMenderFirst(
  landing: Landing,
  { built, claim, planned }: Verified,
): Promise<Planned | null> {
  const { context } = landing;
  const { plan, journal, checks } = planned;
  const base = targetCandidate(plan);
  for (const { lane } of built.stages) {
    const isNeeded = ({ name }: { name: string }): boolean =>
      withThoseStackedOn(name, built.stackedOn).has(lane);
    const lanes = claim.lanes.filter(isNeeded);
    if (lanes.length === claim.lanes.length) continue;
    const alone = await buildTrial(landing, planned, { ...claim, lanes });
    if (alone.conflicts.length > 0) continue;
    const chain = [base, ...await candidatesOn(context.repo, base, journal, alone)];
    if ((await checks.search(context, chain)).blame) continue;
    context.note(`${lane} fixes ${plan.target.name}, so it lands first.`);
    const inOrder = <T extends { name: string }>(all: readonly T[]): T[] => [
      ...all.filter(isNeeded),
      ...all.filter((one) => !isNeeded(one)),
    ];
    const lanesInOrder = inOrder(plan.claim.lanes);
    if (lanesInOrder.every((one, at) => one === plan.claim.lanes[at])) return planned;
    return {
      ...planned,
      journal: { ...journal, lanes: inOrder(journal.lanes) },
      plan: { ...plan, claim: { ...plan.claim, lanes: lanesInOrder } },
    };
  }
  return null;
}
