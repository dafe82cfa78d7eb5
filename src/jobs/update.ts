// `update`: merges the target into a lane. A conflict is left in the lane's own worktree.
import { acceptLoss } from "../audit/accepted.ts";
import { auditLanes } from "../audit/audit.ts";
import { laneRecords, saveLaneRecord } from "../audit/lane_record.ts";
import { isDetachedLane, selectLanes, unknownLane } from "../audit/lanes.ts";
import { inspectWorktree } from "../checkout/lane_work.ts";
import { proveUpdate } from "../claim/branch_proof.ts";
import { confirmPlan } from "../confirm.ts";
import { join } from "../deps.ts";
import { commonAncestor, lookUpCommits } from "../git/commits.ts";
import { mergeCommits } from "../git/merge.ts";
import { branchRef, readRef } from "../git/refs.ts";
import { readSignatures } from "../git/repository.ts";
import { readSurvey } from "../git/survey.ts";
import { listWorktrees } from "../git/worktrees.ts";
import { startMerge } from "../git/write_checkout.ts";
import { writeCommits, writeUserCommits } from "../git/write_commits.ts";
import { listLandings } from "../journal/journal_store.ts";
import type { Extensions } from "../landing/claim_source.ts";
import { refuseHeldLanes } from "../landing/same_landing.ts";
import { checkoutsOf } from "../preflight.ts";
import { refuseBrokenLink } from "../publish/checkout_refusals.ts";
import { type MergeJob, settingsNotObeyed, signatureProblem } from "../publish/merge_settings.ts";
import {
  finishInterruptedMove,
  hasInterruptedMove,
  inspectCheckouts,
  publish,
  refuseObstacles,
  runPostMergeHook,
} from "../publish/publish.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { announcedTarget, catchUpRemedies, type FetchOption, type Upstream } from "../repo/newest_target.ts";
import { seenFromBranch } from "../repo/target.ts";
import { EXIT, hasCode, HoldfastError, must, refusal, remedy } from "../system/errors.ts";
import { writeAtomically } from "../system/state_file.ts";
import { listed, quote, randomId, short } from "../system/text.ts";
import { namedOrCurrent } from "./lane_words.ts";

/** Which lane to bring up to date. */
export interface UpdateOptions extends CommonOptions, FetchOption {
  /** A branch, or its worktree's folder. Default: the current branch. */
  lane?: string;
  /** Default: as for `land`. */
  target?: string;
  /** Goes on although the target has reverted work of the lane, which then goes from the lane too. */
  acceptLoss?: boolean;
}

/** How a lane moved. */
export interface UpdateResult {
  /** The lane. */
  lane: string;
  /** The branch that was merged into it. */
  target: string;
  /** Its tip before. */
  before: string;
  /** Its tip now. */
  after: string;
  /** How the target was brought in. */
  mode: "up-to-date" | "fast-forward" | "merge";
  /** The remote's copy of the target, as it was last fetched. Null where there is none. */
  upstream?: Upstream | null;
}

export async function update(options: UpdateOptions, extensions: Extensions): Promise<UpdateResult> {
  const context = await Context.open(options);
  const { repo } = context;
  const { refs, worktrees } = await readSurvey(repo);
  const { target, upstream } = await announcedTarget(context, refs, {
    given: options.target,
    fetch: options.fetch,
  });
  const word = must(
    (await namedOrCurrent(context, { refs, worktrees }, options.lane === undefined ? [] : [options.lane]))[0],
  );
  const { lanes } = selectLanes(refs, target, [word]);
  const lane = lanes[0];
  if (!lane?.hasBranch || lanes.length > 1) throw unknownLane(refs, word);
  if (isDetachedLane(lane.name)) {
    throw refusal(
      "no-branch",
      `${lane.name} is on no branch, and update moves only branches.`,
      remedy(
        `git -C ${quote(lane.name)} switch -c detached-${short(lane.tip)}`,
        "gives it one; then update again",
      ),
    );
  }
  // A lane in review may go on, and the next `land` updates its request.
  refuseHeldLanes(
    (await listLandings(context, refs, "open")).filter(({ phase }) => phase !== "review"),
    lanes,
  );

  const audit = must((await auditLanes(repo, target.tip, lanes)).audits[0]);
  const hasLoss = audit.state === "reverted" || audit.state === "partial";
  if (hasLoss && !options.acceptLoss) {
    throw refusal(
      "content-lost",
      `${lane.name}: ${audit.evidence}. An update would make the lane follow ${target.name} there.`,
      ...catchUpRemedies(target.name, upstream),
      remedy(
        `holdfast land ${quote(lane.name)} --reapply --keep`,
        `makes ${target.name} follow the lane first`,
      ),
      remedy(`Or add --accept-loss, if ${target.name} is right as it is.`),
    );
  }
  const accept = (): void => hasLoss ? acceptLoss(repo, lane.name, target.tip) : undefined;
  const copied = audit.mergesFromCopy ? audit.copied : null;
  const result = await mergeIntoLane(context, lane.name, target, {
    copied,
    asks: true,
    beforeChange: accept,
  }).catch(async (error: unknown) => {
    if (hasCode(error, "conflict")) await extensions.reportApprovals?.(context, lane.name, true);
    throw error;
  });
  await extensions.reportApprovals?.(context, lane.name, false);
  if (result.mode === "up-to-date") accept();
  return { ...result, upstream };
}

export interface MergeInOptions {
  /** The lane's commit that `incoming` holds a squashed or rebased copy of. */
  copied?: string | null;
  asks?: boolean;
  /** Leaves the lane as it is if a conflict remains. Otherwise the merge is left open in its worktree. */
  refusesConflict?: boolean;
  /** Runs just before the lane or its worktree changes. */
  beforeChange?: () => void;
}

/** Merges any commit into a clean lane, through the publish seam. */
export async function mergeIntoLane(
  context: Context,
  lane: string,
  incoming: { name: string; tip: string },
  { copied, asks, refusesConflict, beforeChange }: MergeInOptions = {},
): Promise<UpdateResult> {
  const { repo } = context;
  const id = randomId();
  const ref = branchRef(lane);
  const worktrees = await listWorktrees(repo);
  if (hasInterruptedMove(repo, ref, worktrees)) await finishInterruptedMove(context, ref, id);
  const from = must(await readRef(repo, ref), `the branch ${lane}`);
  const result = (after: string, mode: UpdateResult["mode"]): UpdateResult => ({
    lane,
    target: incoming.name,
    before: from,
    after,
    mode,
  });
  const base = await commonAncestor(repo, [from, incoming.tip]);
  if (base === incoming.tip) return result(from, "up-to-date");
  if (base === null) {
    throw refusal(
      "unrelated-histories",
      `${lane} and ${incoming.name} have unrelated histories.`,
      remedy("Check both names."),
    );
  }

  refuseBrokenLink(worktrees, ref, { needsFiles: true });
  const checkouts = checkoutsOf(await listWorktrees(repo), ref);
  const inspected = await inspectCheckouts(repo, ref, from, checkouts);
  for (const checkout of checkouts) {
    const { uncommitted } = await inspectWorktree(repo, checkout);
    if (uncommitted) {
      throw refusal(
        "dirty-lane",
        `${lane} has ${uncommitted}.`,
        remedy("Commit that work in the lane, then run the same command again."),
      );
    }
  }
  const job: MergeJob = {
    repo: await seenFromBranch(repo, ref, worktrees),
    branch: lane,
    how: base === from ? "fast-forward" : "merge",
  };
  const badSignature = await signatureProblem(job, from, [incoming]);
  if (badSignature) throw badSignature;
  if (asks) {
    await confirmPlan(context, [
      `Merge ${incoming.name} (at ${short(incoming.tip)}) into ${lane} (at ${short(from)}).`,
      ...await settingsNotObeyed(context, job),
    ]);
  }

  const theirs = copied
    ? must((await writeCommits(repo, [{ parents: [incoming.tip, copied] }]))[0]).oid
    : incoming.tip;
  let to = incoming.tip;
  if (base !== from) {
    const attributes = must((await lookUpCommits(repo, [from])).get(from)).tree;
    const { isClean, tree, conflicts } = must(
      (await mergeCommits(repo, [{ ours: from, theirs, attributes }]))[0],
    );
    const parents = [from, incoming.tip];
    const commit = { parents, tree, message: `Merge branch '${incoming.name}' into ${lane}\n` };
    to =
      must((await (isClean ? writeUserCommits : writeCommits)(repo, [commit], await readSignatures(repo)))[0])
        .oid;
    if (!isClean) {
      if (refusesConflict) throw laneConflict(lane, incoming.name, conflicts, undefined);
      await refuseObstacles(repo, inspected, to);
      if (checkouts[0]) {
        beforeChange?.();
        await startMerge(repo, checkouts[0], theirs, incoming.name);
        // `theirs` only gave git the right merge base. The commit must have the real parent.
        writeAtomically(join(checkouts[0].gitDir, "MERGE_HEAD"), `${incoming.tip}\n`);
      }
      throw laneConflict(lane, incoming.name, conflicts, checkouts[0]?.path);
    }
  }

  const mode = to === incoming.tip ? "fast-forward" : "merge";
  const proof = await proveUpdate(repo, {
    ref,
    from,
    to,
    incoming: incoming.tip,
    incomingWithCopies: theirs,
  });
  beforeChange?.();
  const followed = await publish(context, proof, {
    id,
    isLanding: false,
    reason: `${mode} ${incoming.name}`,
  });
  const record = laneRecords(repo).get(lane);
  if (record?.isFresh && record.base === from) saveLaneRecord(repo, { ...record, base: to });
  await runPostMergeHook(context, followed, from);
  return result(to, mode);
}

function laneConflict(
  lane: string,
  incoming: string,
  paths: string[],
  worktree: string | undefined,
): HoldfastError {
  const cause = `${lane} conflicts with ${incoming} on ${listed(paths)}`;
  const details = { conflict: { lane, paths, worktree: worktree ?? null } };
  if (worktree === undefined) {
    return new HoldfastError(
      "conflict",
      `${cause}, and has no worktree to resolve that in. Nothing changed.`,
      {
        remedies: [remedy(`holdfast start ${quote(lane)} --recover`, "gives it one; then update again")],
        details,
      },
    );
  }
  return new HoldfastError(
    "conflict",
    `${cause}. The merge is open in ${worktree}: edit those files, and git add them.`,
    {
      exitCode: EXIT.stopped,
      remedies: [
        remedy(`git -C ${quote(worktree)} commit --no-edit`, "concludes the merge, once it is resolved"),
        remedy(`git -C ${quote(worktree)} merge --abort`, "calls it off"),
      ],
      details,
    },
  );
}
