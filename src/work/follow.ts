// Brings one lane along: it takes in its parent, then the target. Where the parent's commits have been replaced, the
// lane's own commits are replayed on what took their place.
import { auditBranch } from "../audit/audit.ts";
import type { Audit } from "../audit/audit_result.ts";
import { laneRecordOf, saveLaneRecord } from "../audit/lane_record.ts";
import { confirmPlan } from "../confirm.ts";
import { describeLosses, type Loss, restorableOf } from "../losses/loss.ts";
import { describeMarkers } from "../losses/markers.ts";
import { acceptNamed, noteNamed } from "../losses/named.ts";
import type { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import type { Below, LaneGraph } from "../stack/graph.ts";
import { staleError, staleIn } from "../stack/stale.ts";
import { holdfast, laneArgs, refusal, remedy } from "../system/errors.ts";
import { short } from "../system/text.ts";
import type { Incoming } from "./lane_merge.ts";
import { joinMoves, type LaneMove, mergeAnew, type MergeInOptions } from "./merge_in.ts";
import type { Replay } from "./replay.ts";
import { mistakesInLane } from "./restore.ts";

export interface FollowOptions extends Omit<MergeInOptions, "copied" | "ask"> {
  asks?: boolean;
  rebase?: boolean;
  /** Leaves the commits of a dropped parent behind. */
  withoutParent?: boolean;
  /** How this command has moved other lanes since the graph was read. */
  moved?: ReadonlyMap<string, LaneMove>;
  /** The lanes that this command has brought up to the target. Their children get the target from them. */
  current?: ReadonlySet<string>;
  /** Hears of each move. The lane may follow its parent, and then conflict with the target. */
  onMove?: (move: LaneMove) => void;
}

/** `parent` is the lane that was taken in, if any. */
export async function follow(
  context: Context,
  graph: LaneGraph,
  audit: Audit,
  target: Target,
  options: FollowOptions,
): Promise<LaneMove & { parent: string | null }> {
  const { name } = audit;
  const below = graph.below(name);
  const link = below.find(({ state }) => state !== "dropped" || !options.withoutParent);
  const moved = link && options.moved?.get(link.name);
  const isReplaced = link !== below[0] || (link && link.state !== "open") || moved?.mode === "rebase";
  const stale = link?.state === "dropped" ? link : isReplaced ? undefined : staleIn(below);
  if (stale) throw staleError(name, below, stale, "Nothing changed.");

  const parent = link?.tip ? { name: link.name, tip: moved?.after ?? link.tip } : null;
  const first: Incoming = parent ?? { name: target.name, tip: target.tip };
  const replay = isReplaced || options.rebase ? replayOf(graph, audit, first.tip) : undefined;
  if (replay) await refuseSlips(context, graph, audit, target, options.acceptLoss);
  const takesTarget = parent !== null && !options.rebase && !options.current?.has(parent.name);
  let hasAsked = !options.asks;
  const step = async (from: Audit, incoming: Incoming, more: string[]): Promise<LaneMove> => {
    const ask = async (plan: string[]): Promise<void> => {
      hasAsked = true;
      await confirmPlan(context, [...plan, ...more]);
    };
    const copied = incoming.name === target.name && from.mergesFromCopy ? from.copied : null;
    const move = await mergeAnew(context, name, incoming, {
      ...options,
      copied,
      ask: hasAsked ? undefined : ask,
    });
    options.onMove?.(move);
    return move;
  };

  const then = takesTarget
    ? [`Then merge ${target.name} (at ${short(target.tip)}), if ${name} lacks it.`]
    : [];
  const move = await step(audit, { ...first, replay }, then);
  const record = laneRecordOf(context.repo, name);
  if (record?.parent && move.mode !== "up-to-date" && (parent || replay)) {
    saveLaneRecord(context.repo, {
      ...record,
      parent: parent ? { name: parent.name, at: parent.tip } : undefined,
    });
  }
  if (!takesTarget) return { ...move, parent: parent?.name ?? null };
  // The parent may have brought commits that the target has a copy of, and those are the merge base.
  const onParent = move.after === audit.tip
    ? audit
    : (await auditBranch(context.repo, target.tip, name, move.after)).audit;
  const whole = joinMoves(move, await step(onParent, { name: target.name, tip: target.tip }, []));
  return { ...whole, parent: parent.name };
}

/** Undefined where the lane's commits are in one line on `onto` already. */
function replayOf(
  graph: LaneGraph,
  { name, tip, copied, mergesFromCopy }: Audit,
  onto: string,
): Replay | undefined {
  const { commits, boundary } = graph.ownCommits(name);
  const picks = commits.filter(({ parents }) => parents.length < 2).map(({ oid }) => oid);
  if (boundary.join() === onto && picks.length === commits.length) return undefined;
  // A lane that has merged the target since the copy has a better base there.
  return {
    of: tip,
    picks,
    bases: boundary.filter((oid) => oid !== onto && (oid !== copied || mergesFromCopy)),
  };
}

/** A replay leaves the lane's merges and resets behind, after which no landing could find what they took back. */
async function refuseSlips(
  { repo }: Context,
  graph: LaneGraph,
  audit: Audit,
  target: Target,
  accepts?: boolean,
): Promise<void> {
  const { name } = audit;
  if (accepts) acceptNamed(repo, name);
  const mistakes = await mistakesInLane(
    graph.history,
    { ...audit, below: graph.ownCommits(name).boundary },
    target,
  );
  const losses = mistakes.losses.filter((loss) => !isOfReplacedCommit(graph, graph.below(name)[0], loss));
  const { markers } = mistakes;
  if (losses.length + markers.length === 0) return;
  noteNamed(repo, name, [...losses, ...markers]);
  if (markers.length > 0) {
    throw refusal(
      "conflict-markers",
      [`${name} has conflict markers, so it is not replayed.`, ...describeMarkers(markers)].join("\n"),
      remedy(`Resolve them in ${name}, commit, and run the same command again.`),
      ...markers.some(({ isOfMerge }) => isOfMerge)
        ? []
        : [remedy("Or add --accept-loss, if the files only quote a conflict.")],
    );
  }
  throw refusal(
    "taken-back",
    [
      `${name} takes back changes that were not in conflict, and a replay would hide that.`,
      ...describeLosses(losses),
    ].join("\n"),
    restorableOf(losses).length > 0
      ? holdfast(laneArgs(["update"], [name], "--restore"), `commits them to ${name} again; then update it`)
      : remedy(`Make those changes again in ${name}, commit, and run the same command again.`),
    remedy("Or add --accept-loss, if that was meant."),
  );
}

/** The lane has merged the parent's new commits, and has left out a change that only the old ones make. */
function isOfReplacedCommit(
  { history }: LaneGraph,
  parent: Below | undefined,
  { origin, merge }: Loss,
): boolean {
  const [, merged = ""] = merge.parents;
  return merge.kind === "merge" && !!origin && !!parent && parent.commits.includes(merged) &&
    parent.commits.includes(origin.commit) && !history.ancestors([merged]).has(origin.commit);
}
