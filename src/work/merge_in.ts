// Takes one commit into a clean lane, through the publish seam: by a fast-forward, a merge or a replay.
import { laneRecordOf, saveLaneRecord } from "../audit/lane_record.ts";
import { proveReplay, proveUpdate } from "../claim/branch_proof.ts";
import { type ResolvedFile, type ResolvedPath, resolvedPaths, type Ruling } from "../claim/claim.ts";
import { Rules, type RulesOptions } from "../conflicts/rules.ts";
import { commonAncestor, lookUpCommit } from "../git/commits.ts";
import { mergeCommits } from "../git/merge.ts";
import { branchRef, readRef } from "../git/refs.ts";
import { listWorktrees, type Worktree } from "../git/worktrees.ts";
import { filesDroppingLines } from "../git/dropped_lines.ts";
import { stageUnmerged, startMerge } from "../git/write_checkout.ts";
import { writeCommits } from "../git/write_commits.ts";
import { checkoutsOf } from "../preflight.ts";
import { type MergeJob, settingsNotObeyed, signatureProblem } from "../publish/merge_settings.ts";
import {
  finishInterruptedMove,
  hasInterruptedMove,
  publish,
  refuseObstacles,
  runPostMergeHook,
} from "../publish/publish.ts";
import type { UpdateLog } from "../records/updates.ts";
import { Context } from "../repo/context.ts";
import { seenFromBranch } from "../repo/target.ts";
import { holdfast, must, refusal, remedy, RUN_AGAIN } from "../system/errors.ts";
import { count, randomId, short } from "../system/text.ts";
import {
  commitMerge,
  conflictOf,
  type Incoming,
  laneConflict,
  openLaneMerge,
  reflogReason,
  resumeLaneMerge,
} from "./lane_merge.ts";
import { markIfInputsChange } from "./lane_setup.ts";
import { cleanCheckoutsOf } from "./movable_lane.ts";

/** How a lane has moved. */
export interface LaneMove {
  before: string;
  after: string;
  mode: "up-to-date" | "fast-forward" | "merge" | "rebase";
  resolutions: ResolvedPath[];
}

export interface MergeInOptions {
  /** The lane's commit that `incoming` holds a squashed or rebased copy of. */
  copied?: string | null;
  /** If this is absent, no rule, remembered resolution or `resolve` command is tried. A replay needs it. */
  rules?: Pick<RulesOptions, "target" | "forgets">;
  /** Gets the plan, before anything changes. */
  ask?: (plan: string[]) => Promise<void>;
  noVerify?: boolean;
  /** Accepts the hunks that the resolution of an open merge was refused for. */
  acceptLoss?: boolean;
  /** Leaves the lane as it is if a conflict remains. Otherwise the merge is left open in its worktree. */
  refusesConflict?: boolean;
  /** Runs just before the lane or its worktree changes. */
  beforeChange?: () => void;
  /** Records each move for `undo`. */
  log?: UpdateLog;
  /** An earlier listing, for a caller that moves many lanes. The publish lists the worktrees anew. */
  worktrees?: Worktree[];
}

/** Of two moves, the mode that says more. */
const MODES = ["up-to-date", "fast-forward", "merge", "rebase"] as const;

export function joinMoves(first: LaneMove | null, next: LaneMove): LaneMove {
  if (!first) return next;
  const mode = MODES.indexOf(first.mode) > MODES.indexOf(next.mode) ? first.mode : next.mode;
  return { ...next, before: first.before, mode, resolutions: [...first.resolutions, ...next.resolutions] };
}

/** Merges any commit into a clean lane. It first concludes a merge that it left open there. */
export async function mergeIntoLane(
  context: Context,
  lane: string,
  { name, tip }: Incoming,
  options: MergeInOptions = {},
): Promise<LaneMove> {
  const concluded = await concludeOpenMerge(context, lane, options);
  return joinMoves(concluded, await mergeAnew(context, lane, { name, tip }, options));
}

/** Null where no earlier command has left a merge or a replay open in the lane. */
export async function concludeOpenMerge(
  context: Context,
  lane: string,
  { rules, ask, noVerify, acceptLoss, log }: MergeInOptions,
): Promise<LaneMove | null> {
  const [checkout] = rules ? checkoutsOf(await listWorktrees(context.repo), branchRef(lane)) : [];
  if (!rules || !checkout) return null;
  const job = { context, id: randomId(), lane, target: rules.target, checkout, noVerify, log };
  const concluded = await resumeLaneMerge(job, { ask, acceptLoss });
  if (!concluded) return null;
  const { before, after, incoming, files } = concluded;
  return {
    before,
    after,
    mode: incoming.replay ? "rebase" : "merge",
    resolutions: resolvedPaths(lane, files),
  };
}

export async function mergeAnew(
  context: Context,
  lane: string,
  asked: Incoming,
  { copied, rules, ask, refusesConflict, noVerify, beforeChange, log, worktrees: known }: MergeInOptions,
): Promise<LaneMove> {
  const { repo } = context;
  const id = randomId();
  const ref = branchRef(lane);
  const worktrees = known ?? await listWorktrees(repo);
  if (hasInterruptedMove(repo, ref, worktrees)) await finishInterruptedMove(context, ref, id);
  const from = await readRef(repo, ref);
  if (from === null) {
    throw refusal("unknown-lane", `${lane} has been removed meanwhile.`, holdfast(["status"]));
  }
  if (asked.replay && asked.replay.of !== from) {
    throw refusal("target-moved", `${lane} has moved on from ${short(asked.replay.of)}.`, RUN_AGAIN);
  }
  const result = (after: string, mode: LaneMove["mode"], files?: ResolvedFile[]): LaneMove => (
    { before: from, after, mode, resolutions: resolvedPaths(lane, files) }
  );
  const base = await commonAncestor(repo, [from, asked.tip]);
  const incoming = base === from ? { ...asked, replay: undefined } : asked;
  const { replay } = incoming;
  if (base === incoming.tip && !replay) return result(from, "up-to-date");
  if (base === null) {
    throw refusal(
      "unrelated-histories",
      `${lane} and ${incoming.name} have unrelated histories.`,
      remedy("Check both names."),
    );
  }

  const { checkouts, inspected } = await cleanCheckoutsOf(repo, lane, from, worktrees);
  const mode = replay ? "rebase" : base === from ? "fast-forward" : "merge";
  const job: MergeJob = { repo: await seenFromBranch(repo, ref, worktrees), branch: lane, how: mode };
  const badSignature = await signatureProblem(job, from, [incoming]);
  if (badSignature) throw badSignature;
  const [own, other] = [`${lane} (at ${short(from)})`, `${incoming.name} (at ${short(incoming.tip)})`];
  await ask?.([
    replay?.picks.length === 0
      ? `Move ${own}, which has no commit of its own, to ${other}.`
      : replay
      ? `Replay ${count(replay.picks.length, "commit")} of ${own} on ${other}.`
      : `Merge ${other} into ${own}.`,
    ...await settingsNotObeyed(context, job),
  ]);

  // git takes the further parents of this stand-in as the merge base.
  const bases = replay?.bases ?? (copied ? [copied] : []);
  const theirs = bases.length > 0
    ? must((await writeCommits(repo, [{ parents: [incoming.tip, ...bases] }]))[0]).oid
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
    if (isWhole) {
      to = await commitMerge({ context, id, lane, noVerify, target: rules?.target }, from, incoming, tree);
    } else {
      to = must((await writeCommits(repo, [{ parents: [from], tree }]))[0]).oid;
      const [checkout] = refusesConflict ? [] : checkouts;
      const conflict = conflictOf(lane, merge, ruling);
      if (!checkout) throw await laneConflict(repo, incoming, conflict, null);
      await refuseObstacles(repo, inspected, to);
      await announce();
      if (!rules || !ruling) {
        await startMerge(repo, checkout, merge, incoming.name);
        await stageUnmerged(repo, checkout, merge.tree, filesDroppingLines(merge));
        throw await laneConflict(repo, incoming, conflict, checkout.path);
      }
      const job = { context, id, lane, target: rules.target, checkout, noVerify, log };
      const { after, files } = await openLaneMerge(job, incoming, merge, ruling);
      return result(after, mode, files);
    }
  }

  const update = {
    ref,
    from,
    to,
    incoming: incoming.tip,
    incomingWithCopies: theirs,
    resolved: ruling?.files,
  };
  const proof = await (replay ? proveReplay : proveUpdate)(repo, update);
  await announce();
  log?.note(lane, from, to);
  const reason = mode === "fast-forward" ? `${mode} ${incoming.name}` : reflogReason(incoming);
  const followed = await publish(context, proof, { id, isLanding: false, reason, inspected });
  const record = laneRecordOf(repo, lane);
  if (record?.isFresh && record.base === from && !replay) saveLaneRecord(repo, { ...record, base: to });
  if (!replay) await runPostMergeHook(context, followed, from);
  return result(to, mode, ruling?.files);
}
