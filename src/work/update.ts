// `update`: brings a lane up to its parent and the target. A conflict is left in the lane's own worktree.
import { acceptLoss } from "../audit/accepted.ts";
import { auditLanes } from "../audit/audit.ts";
import type { Audit } from "../audit/audit_result.ts";
import { isDetachedLane, type LaneTip, selectLanes, unknownLane } from "../audit/lanes.ts";
import type { ResolvedPath } from "../claim/claim.ts";
import { confirmPlan } from "../confirm.ts";
import { branchRef, readRef, type Refs } from "../git/refs.ts";
import { readSurvey, withDetachedHeads } from "../git/survey.ts";
import type { Extensions } from "../landing/claim_source.ts";
import { laneInConflict } from "../landing/replace.ts";
import { Landings } from "../records/landings.ts";
import { namedOrCurrent } from "../records/lane_words.ts";
import { UpdateLog } from "../records/updates.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { announcedTarget, catchUpRemedies, type FetchOption, type Upstream } from "../repo/newest_target.ts";
import type { Target } from "../repo/target.ts";
import { adoptedBy, setAdopted } from "../stack/adoption.ts";
import { LaneGraph } from "../stack/graph.ts";
import {
  contradiction,
  EXIT,
  explained,
  hasCode,
  holdfast,
  laneArgs,
  must,
  refusal,
  remedy,
} from "../system/errors.ts";
import { quote, short } from "../system/text.ts";
import { follow } from "./follow.ts";
import { runDueSetups } from "./lane_setup.ts";
import { concludeOpenMerge, joinMoves } from "./merge_in.ts";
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
  /** Replays the lane's own commits on its parent, or else on the target, and makes no merge. */
  rebase?: boolean;
  /** Makes the commits that the lane has of a dropped or rewritten parent its own. */
  adopt?: boolean;
  /** Replays the lane's own commits without those of a dropped parent. */
  withoutParent?: boolean;
  /** As for `land`. */
  forgetResolutions?: boolean;
  /** Skips the `commit-msg` hook. */
  noVerify?: boolean;
  /** Does not run `setup`, although the merge has changed its inputs. A later `update` does. */
  noSetup?: boolean;
}

/** How a lane moved. */
export interface UpdateResult {
  /** The id that `undo` takes. Null where nothing has changed. */
  id: string | null;
  /** The lane. */
  lane: string;
  /** The branch that was merged into it. */
  target: string;
  /** The lane that it has followed first, if it has a parent. */
  parent: string | null;
  /** Its tip before. */
  before: string;
  /** Its tip now. */
  after: string;
  /** How it moved. `rebase`: its commits were replayed. */
  mode: "up-to-date" | "fast-forward" | "merge" | "rebase" | "restore";
  /** With `restore`: the paths that got hunks back. */
  restored?: string[];
  /** Each path whose conflict was resolved, and by what. */
  resolutions?: ResolvedPath[];
  /** The remote's copy of the target, as it was last fetched. Null where there is none. */
  upstream?: Upstream | null;
}

export async function update(options: UpdateOptions, extensions: Extensions): Promise<UpdateResult> {
  refuseContradictions(options);
  const context = await Context.open(options);
  const { repo } = context;
  const { refs, worktrees } = await readSurvey(repo);
  const { target, upstream, refs: known } = await announcedTarget(context, refs, {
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

  const log = UpdateLog.open(repo, refs, target.name, lane.name);
  const job = { context, options, target, upstream, refs: withDetachedHeads(known, worktrees), log };
  let adoption: string[] | null = null;
  const result =
    await (options.restore ? restore(job, lane) : bringUpToDate(job, lane, (earlier) => adoption = earlier))
      .catch(async (error: unknown) => {
        const isRefused = explained(error).exitCode === EXIT.refused;
        const isUnmoved = await readRef(repo, branchRef(lane.name)) === lane.tip;
        if (adoption && isRefused && isUnmoved) setAdopted(repo, lane.name, adoption);
        const id = await log.settle({ isFinished: false, hasAdopted: !!adoption && !isRefused });
        if (hasCode(error, "conflict")) await extensions.reportApprovals?.(context, lane.name, true);
        if (id === null) throw error;
        // The lane has followed its parent already.
        const stop = explained(error).withDetails({ id });
        throw !isRefused || isUnmoved ? stop : stop.with({
          exitCode: EXIT.stopped,
          remedies: [
            ...stop.remedies,
            holdfast(["undo", id], `takes back what has been done to ${lane.name} so far`),
          ],
        });
      });
  const before = log.before(lane.name) ?? result.before;
  const id = await log.settle({ isFinished: true, hasAdopted: options.adopt });
  if (!options.restore) await extensions.reportApprovals?.(context, lane.name, false);
  if (!options.noSetup) await runDueSetups(context, target, [lane.name]);
  return { id, lane: lane.name, target: target.name, ...result, before, upstream };
}

function refuseContradictions({ restore, acceptLoss, rebase, adopt, withoutParent }: UpdateOptions): void {
  const others = { "accept-loss": acceptLoss, rebase, adopt, "without-parent": withoutParent };
  const [other] = Object.entries(others).find(([, isGiven]) => isGiven) ?? [];
  if (restore && other) throw contradiction("update", "restore", other);
  if (adopt && withoutParent) throw contradiction("update", "adopt", "without-parent");
}

interface Job {
  context: Context;
  options: UpdateOptions;
  target: Target;
  upstream: Upstream | null;
  refs: Refs;
  log: UpdateLog;
}

type Done = Omit<UpdateResult, "id" | "lane" | "target">;

async function readGraph(
  { context, target, refs }: Job,
  lane: LaneTip,
): Promise<{ graph: LaneGraph; audit: Audit }> {
  const audited = await auditLanes(context.repo, target.tip, [lane], { upstream: target.upstream?.tip });
  const graph = await LaneGraph.read(context, target, refs, audited);
  return { graph, audit: must(graph.audits[0]) };
}

async function restore(job: Job, lane: LaneTip): Promise<Done> {
  const { context, target, options: { noVerify }, log } = job;
  const { graph: { history }, audit } = await readGraph(job, lane);
  const restored = await restoreInLane(context, { history, audit, target }, { noVerify, log });
  return { parent: null, before: lane.tip, mode: "restore", ...restored };
}

async function bringUpToDate(job: Job, seen: LaneTip, onAdopt: (earlier: string[]) => void): Promise<Done> {
  const { context, options, target, upstream, log } = job;
  const { noVerify, acceptLoss: accepts, rebase, withoutParent } = options;
  const common = {
    rules: { target, forgets: options.forgetResolutions },
    noVerify,
    acceptLoss: accepts,
    log,
  };
  const concluded = await concludeOpenMerge(context, seen.name, {
    ...common,
    ask: (plan) => confirmPlan(context, plan),
  });
  const lane = { ...seen, tip: concluded?.after ?? seen.tip };
  let { graph, audit } = await readGraph(job, lane);
  const hasLoss = audit.state === "reverted" || audit.state === "partial";
  if (hasLoss && !accepts) {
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
  const earlier = options.adopt ? adoptParent(context, graph, audit, log) : null;
  if (earlier) {
    onAdopt(earlier);
    context.note(`${lane.name} adopts the commits that it has of ${graph.parentOf(lane.name)?.name}.`);
    ({ graph, audit } = await readGraph(job, lane));
  }
  const accept = (): void => hasLoss ? acceptLoss(context.repo, lane.name, target.tip) : undefined;
  const move = await follow(context, graph, audit, target, {
    ...common,
    asks: true,
    rebase,
    withoutParent,
    beforeChange: accept,
  });
  if (move.mode === "up-to-date") accept();
  return { ...joinMoves(concluded, move), parent: move.parent };
}

/** Makes the commits of the lane's dropped or rewritten parent its own. Returns what it had adopted before, if it does. */
function adoptParent(
  { repo }: Context,
  graph: LaneGraph,
  { name, tip }: Audit,
  log: UpdateLog,
): string[] | null {
  const below = graph.below(name).filter(({ commits }) => commits.length > 0);
  const end = below.findIndex(({ state }, at) => state !== "dropped" && (state !== "rewritten" || at > 0));
  const commits = below.slice(0, end < 0 ? undefined : end).flatMap(({ commits }) => commits);
  if (commits.length === 0) return null;
  const earlier = adoptedBy(repo, name);
  log.note(name, tip, tip, earlier);
  setAdopted(repo, name, [...earlier, ...commits]);
  return earlier;
}
