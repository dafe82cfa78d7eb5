// `update`: merges the target into a lane. A conflict is left in the lane's own worktree.
import { acceptLoss } from "../audit/accepted.ts";
import { auditLanes } from "../audit/audit.ts";
import { laneRecords, saveLaneRecord } from "../audit/lane_record.ts";
import { isDetachedLane, selectLanes, unknownLane } from "../audit/lanes.ts";
import { proveUpdate } from "../claim/branch_proof.ts";
import { type ResolvedFile, type ResolvedPath, resolvedPaths, type Ruling } from "../claim/claim.ts";
import { confirmPlan } from "../confirm.ts";
import { Rules, type RulesOptions } from "../conflicts/rules.ts";
import { commonAncestor, lookUpCommit } from "../git/commits.ts";
import { readSignatures } from "../git/identity.ts";
import { mergeCommits } from "../git/merge.ts";
import { branchRef, readRef } from "../git/refs.ts";
import { readSurvey } from "../git/survey.ts";
import { listWorktrees } from "../git/worktrees.ts";
import { startMerge } from "../git/write_checkout.ts";
import { writeCommits, writeUserCommits } from "../git/write_commits.ts";
import type { Extensions } from "../landing/claim_source.ts";
import { laneInConflict } from "../landing/replace.ts";
import { checkoutsOf } from "../preflight.ts";
import { type MergeJob, settingsNotObeyed, signatureProblem } from "../publish/merge_settings.ts";
import {
  finishInterruptedMove,
  hasInterruptedMove,
  publish,
  refuseObstacles,
  runPostMergeHook,
} from "../publish/publish.ts";
import { Landings } from "../records/landings.ts";
import { namedOrCurrent } from "../records/lane_words.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { announcedTarget, catchUpRemedies, type FetchOption, type Upstream } from "../repo/newest_target.ts";
import { seenFromBranch } from "../repo/target.ts";
import { contradiction, hasCode, holdfast, laneArgs, must, refusal, remedy } from "../system/errors.ts";
import { quote, randomId, short } from "../system/text.ts";
import {
  conflictOf,
  type Incoming,
  laneConflict,
  laneMergeMessage,
  openLaneMerge,
  resumeLaneMerge,
} from "./lane_merge.ts";
import { markIfInputsChange, runDueSetups } from "./lane_setup.ts";
import { cleanCheckoutsOf } from "./movable_lane.ts";
import { restoreInLane } from "./restore.ts";

/** Which lane to bring up to date. */
export interface UpdateOptions extends CommonOptions, FetchOption {
  /** A branch, or its worktree's folder. Default: the current branch. */
  lane?: string;
  /** Default: as for `land`. */
  target?: string;
  /**
   * Goes on although the target has reverted work of the lane, which then goes from the lane too. With an open merge,
   * accepts the hunks that its resolution was refused for.
   */
  acceptLoss?: boolean;
  /** Merges nothing, and commits the hunks that the lane's merges, rebases or resets have taken back. */
  restore?: boolean;
  /** As for `land`. */
  forgetResolutions?: boolean;
  /** Skips the `commit-msg` hook. */
  noVerify?: boolean;
  /** Does not run `setup`, although the merge has changed its inputs. A later `update` does. */
  noSetup?: boolean;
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
  mode: "up-to-date" | "fast-forward" | "merge" | "restore";
  /** With `restore`: the paths that got hunks back. */
  restored?: string[];
  /** Each path whose conflict was resolved, and by what. */
  resolutions?: ResolvedPath[];
  /** The remote's copy of the target, as it was last fetched. Null where there is none. */
  upstream?: Upstream | null;
}

export async function update(options: UpdateOptions, extensions: Extensions): Promise<UpdateResult> {
  if (options.restore && options.acceptLoss) throw contradiction("update", "restore", "accept-loss");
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
  const isDetached = isDetachedLane(lane.name);
  // Two kinds of open landing allow an update of their branch: one in review, and one that waits at this lane's
  // conflict.
  (await Landings.read(context, refs)).refuseHeld(
    lanes,
    ({ journal }) =>
      !isDetached && !!journal && (journal.phase === "review" || laneInConflict(journal) === lane.name),
  );
  if (isDetached) {
    throw refusal(
      "no-branch",
      `${lane.name} is on no branch, and update moves only branches.`,
      remedy(
        `git -C ${quote(lane.name)} switch -c detached-${short(lane.tip)}`,
        "gives it one; then update again",
      ),
    );
  }

  const { history, audits } = await auditLanes(repo, target.tip, lanes);
  const audit = must(audits[0]);
  if (options.restore) {
    const restored = await restoreInLane(context, { history, audit, target }, options.noVerify);
    if (!options.noSetup) await runDueSetups(context, target, [lane.name]);
    return { lane: lane.name, target: target.name, before: lane.tip, mode: "restore", ...restored, upstream };
  }
  const hasLoss = audit.state === "reverted" || audit.state === "partial";
  if (hasLoss && !options.acceptLoss) {
    throw refusal(
      "content-lost",
      `${lane.name}: ${audit.evidence}. An update would make the lane follow ${target.name} there.`,
      ...catchUpRemedies(target.name, upstream),
      holdfast(
        laneArgs(["land"], [lane.name], "--reapply", "--keep"),
        `makes ${target.name} follow the lane first`,
      ),
      remedy(`Or add --accept-loss, if ${target.name} is right as it is.`),
    );
  }
  const accept = (): void => hasLoss ? acceptLoss(repo, lane.name, target.tip) : undefined;
  const copied = audit.mergesFromCopy ? audit.copied : null;
  const result = await mergeIntoLane(context, lane.name, target, {
    copied,
    rules: { target, forgets: options.forgetResolutions },
    asks: true,
    noVerify: options.noVerify,
    acceptLoss: options.acceptLoss,
    beforeChange: accept,
  }).catch(async (error: unknown) => {
    if (hasCode(error, "conflict")) await extensions.reportApprovals?.(context, lane.name, true);
    throw error;
  });
  await extensions.reportApprovals?.(context, lane.name, false);
  if (result.mode === "up-to-date") accept();
  if (!options.noSetup) await runDueSetups(context, target, [lane.name]);
  return { ...result, upstream };
}

export interface MergeInOptions {
  /** The lane's commit that `incoming` holds a squashed or rebased copy of. */
  copied?: string | null;
  /** If this is absent, no rule, remembered resolution or `resolve` command is tried. */
  rules?: Pick<RulesOptions, "target" | "forgets">;
  asks?: boolean;
  noVerify?: boolean;
  /** Accepts the hunks that the resolution of an open merge was refused for. */
  acceptLoss?: boolean;
  /** Leaves the lane as it is if a conflict remains. Otherwise the merge is left open in its worktree. */
  refusesConflict?: boolean;
  /** Runs just before the lane or its worktree changes. */
  beforeChange?: () => void;
}

/** Merges any commit into a clean lane, through the publish seam. It first concludes a merge that it left open there. */
export async function mergeIntoLane(
  context: Context,
  lane: string,
  { name, tip }: Incoming,
  options: MergeInOptions = {},
): Promise<UpdateResult> {
  const { rules, refusesConflict, asks, noVerify, acceptLoss } = options;
  const [checkout] = rules && !refusesConflict
    ? checkoutsOf(await listWorktrees(context.repo), branchRef(lane))
    : [];
  const concluded = rules && checkout &&
    await resumeLaneMerge({ context, id: randomId(), lane, target: rules.target, checkout, noVerify }, {
      asks,
      acceptLoss,
    });
  const next = await mergeAnew(context, lane, { name, tip }, options);
  if (!concluded) return next;
  const resolutions = [...resolvedPaths(lane, concluded.files), ...next.resolutions ?? []];
  return {
    ...next,
    before: concluded.before,
    mode: concluded.incoming.name === name ? "merge" : next.mode,
    resolutions,
  };
}

async function mergeAnew(
  context: Context,
  lane: string,
  incoming: Incoming,
  { copied, rules, asks, refusesConflict, noVerify, beforeChange }: MergeInOptions,
): Promise<UpdateResult> {
  const { repo } = context;
  const id = randomId();
  const ref = branchRef(lane);
  const worktrees = await listWorktrees(repo);
  if (hasInterruptedMove(repo, ref, worktrees)) await finishInterruptedMove(context, ref, id);
  const from = must(await readRef(repo, ref), `the branch ${lane}`);
  const result = (after: string, mode: UpdateResult["mode"], files: ResolvedFile[] = []): UpdateResult => ({
    lane,
    target: incoming.name,
    before: from,
    after,
    mode,
    resolutions: resolvedPaths(lane, files),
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

  const { checkouts, inspected } = await cleanCheckoutsOf(repo, lane, from, worktrees);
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
  let ruling: Ruling | undefined;
  const announce = async (): Promise<void> => {
    beforeChange?.();
    if (rules) await markIfInputsChange(repo, rules.target.config, checkouts, { from, to });
  };
  if (base !== from) {
    const attributes = (await lookUpCommit(repo, from)).tree;
    const merge = must((await mergeCommits(repo, [{ ours: from, theirs, attributes }]))[0]);
    if (rules) {
      ruling = await new Rules(context, { ...rules, id, targetSide: "theirs" }).apply(lane, merge);
    }
    const isWhole = ruling ? ruling.left.length === 0 && ruling.files.length > 0 : merge.isClean;
    const { tree } = ruling ?? merge;
    const message = await laneMergeMessage({ context, lane, noVerify: noVerify || !isWhole }, incoming);
    const commit = { parents: [from, incoming.tip], tree, message };
    to =
      must((await (isWhole ? writeUserCommits : writeCommits)(repo, [commit], await readSignatures(repo)))[0])
        .oid;
    if (!isWhole) {
      const [checkout] = refusesConflict ? [] : checkouts;
      const conflict = conflictOf(lane, merge, ruling);
      if (!checkout) throw await laneConflict(repo, incoming, conflict, null);
      await refuseObstacles(repo, inspected, to);
      await announce();
      if (!rules || !ruling) {
        await startMerge(repo, checkout, merge, incoming.name);
        throw await laneConflict(repo, incoming, conflict, checkout.path);
      }
      const job = { context, id, lane, target: rules.target, checkout, noVerify };
      const { after, files } = await openLaneMerge(job, incoming, merge, ruling);
      return result(after, "merge", files);
    }
  }

  const mode = to === incoming.tip ? "fast-forward" : "merge";
  const proof = await proveUpdate(repo, {
    ref,
    from,
    to,
    incoming: incoming.tip,
    incomingWithCopies: theirs,
    resolved: ruling?.files,
  });
  await announce();
  const followed = await publish(context, proof, {
    id,
    isLanding: false,
    reason: `${mode} ${incoming.name}`,
  });
  const record = laneRecords(repo).get(lane);
  if (record?.isFresh && record.base === from) saveLaneRecord(repo, { ...record, base: to });
  await runPostMergeHook(context, followed, from);
  return result(to, mode, ruling?.files);
}
