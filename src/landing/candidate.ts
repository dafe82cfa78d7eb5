// From a plan to a candidate that is verified, would harm no checkout, and has passed the check.
import { ahead } from "../system/async.ts";
import { build, type BuildOptions, type Built } from "../build/build.ts";
import type { Checker } from "../scratch/check.ts";
import type { Context } from "../repo/context.ts";
import { must } from "../system/errors.ts";
import type { Signatures } from "../git/repository.ts";
import { writeUserCommits } from "../git/write_commits.ts";
import type { Run } from "./landing_run.ts";
import type { Plan } from "./plan.ts";
import type { Verdict } from "../preflight.ts";
import type { Proof } from "../claim/proof.ts";
import { reconcile } from "../reconciliation.ts";
import { drop, meetFailedCheck, refuseEmptyClaim, stopAtConflict } from "./lane_failures.ts";
import { inspectSettledTarget, refuseHarmful } from "../publish/target_checkouts.ts";
import { listed } from "../system/text.ts";
import { addTrailers } from "../audit/trailers.ts";

export interface Candidate {
  proof: Proof;
  /** The latest look at the target's checkouts. */
  inspected: Verdict[];
}

export interface Ingredients {
  who: Signatures;
  /** The look at the target's checkouts, which goes on beside the build. */
  inspection: Promise<Verdict[]>;
  checker: Checker | null;
}

/** Builds again for each lane that fails the check and may be left out. */
export async function makeCandidate(
  run: Run,
  plan: Plan,
  { who, inspection, checker }: Ingredients,
): Promise<Candidate> {
  const { context, journal, source } = run;
  const { target } = plan;
  while (true) {
    const unbuilt = { lanes: journal.lanes.map((lane) => ({ ...lane })), claimed: plan.claim.lanes };
    const vet = vetting(context, plan, inspection);
    const built = await buildClaim(run, plan, { who, onLikely: source ? undefined : vet }, inspection);
    context.step("Verifying");
    const inspected = await inspection;
    const proof = await vet(built.candidate.oid);
    if (!checker || proof.to === target.tip || journal.checkedTree === built.candidate.tree) {
      return { proof, inspected };
    }
    const blame = await checker.blame(built, plan.history.commit(target.tip));
    if (!blame) {
      journal.checkedTree = built.candidate.tree;
      // A check takes time, in which anything may have happened in the checkouts.
      const afterCheck = await inspectSettledTarget(context, journal.id, target);
      await refuseHarmful(context.repo, target, afterCheck, proof);
      return { proof, inspected: afterCheck };
    }
    // A lane that conflicted may have done so only with the one that now falls out.
    if (blame.lane !== null) [journal.lanes, plan.claim.lanes] = [unbuilt.lanes, unbuilt.claimed];
    meetFailedCheck(run, plan, built, blame);
  }
}

/** Verifies a candidate, and sees that it would harm no checkout. Asked again, it gives the same answer. */
function vetting(
  { repo }: Context,
  plan: Plan,
  inspection: Promise<Verdict[]>,
): (candidate: string) => Promise<Proof> {
  let last: { candidate: string; lanes: unknown; proof: Promise<Proof> } | undefined;
  return (candidate) => {
    const { claim, target } = plan;
    if (last?.candidate !== candidate || last.lanes !== claim.lanes) {
      const proof = reconcile(repo, { ...claim }, candidate).then(async (passed) => {
        await refuseHarmful(repo, target, await inspection, passed);
        return passed;
      });
      last = { candidate, lanes: claim.lanes, proof: ahead(proof) };
    }
    return last.proof;
  };
}

async function buildClaim(
  run: Run,
  plan: Plan,
  { who, onLikely }: Pick<BuildOptions, "who" | "onLikely">,
  inspection: Promise<unknown>,
): Promise<Built> {
  const { context, journal, source } = run;
  const { skipFailing, resolve, message } = journal.request;
  // A program that resolves conflicts gets its turn before a lane is given up.
  const skipConflicts = skipFailing === true && resolve === undefined;
  const built = await build(context, plan.history, plan.claim, { who, message, skipConflicts, onLikely });
  if (built.conflicts[0] && !skipConflicts) {
    await inspection;
    throw await stopAtConflict(run, built.conflicts[0]);
  }
  for (const { lane, paths } of built.conflicts) {
    const stacked = [...built.skipped].filter(([, below]) => below === lane).map(([name]) => name);
    drop(journal, plan, lane, "conflict", `it conflicts on ${listed(paths)}`, stacked);
  }
  refuseEmptyClaim(journal, plan);

  const closing = journal.earlier.length === 0 && await source?.closing(built.candidate, journal);
  plan.claim.closingPaths = closing ? closing.edits.map(({ path }) => path) : undefined;
  if (!closing) return built;
  const commit = {
    ...closing,
    parents: [built.candidate.oid],
    message: addTrailers(closing.message, { landing: journal.id }),
  };
  return { ...built, candidate: must((await writeUserCommits(context.repo, [commit], who))[0]) };
}
