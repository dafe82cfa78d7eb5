// Compares each lane with the target: its state, commits ahead and behind, and predicted conflicts.
import { auditLanes, rowOfAudit } from "../audit/audit.ts";
import type { Audit } from "../audit/audit_result.ts";
import type { Clash } from "../audit/clashes.ts";
import type { History } from "../audit/history.ts";
import { type Hold, holdOn } from "../audit/holds.ts";
import type { LaneRow, LaneTip } from "../audit/lanes.ts";
import { type FailedCheck, failedCheckOf } from "../checks/blames.ts";
import { askGate, type ReviewGate } from "../checks/review_gate.ts";
import { predictStops } from "../conflicts/prediction.ts";
import { subjectOf } from "../git/commits.ts";
import type { Refs } from "../git/refs.ts";
import { withoutKeepingObjects } from "../git/repository.ts";
import type { Holder } from "../records/landings.ts";
import { Context } from "../repo/context.ts";
import { portsOfLanes } from "../repo/ports.ts";
import type { Target } from "../repo/target.ts";
import { LaneGraph } from "../stack/graph.ts";
import { staleIn } from "../stack/stale.ts";
import { sentence } from "../system/errors.ts";
import type { CheckoutStatus } from "./checkouts.ts";
import { orWarn, type Warn } from "./or_warn.ts";
import { committedPaths, type CommittedWork } from "./overlaps.ts";
import { type OwnWork, ownWork } from "./own_work.ts";
import { undoneLandings } from "./undone.ts";

/** A conflict that landing a lane would meet. */
export interface LaneConflict {
  /** The target, or another lane. */
  with: string;
  /** The paths on which they conflict. */
  paths: string[];
}

/** Where a lane stands. As in `verify`, its `state` is about its commits, not its uncommitted work. */
export interface LaneStatus extends LaneRow {
  /** How many of its commits have yet to land. */
  ahead: number;
  /** How many commits of the target it lacks. Null where the two share no history. */
  behind: number | null;
  /** The lane that it is stacked on. */
  parent: string | null;
  /** `ahead`: the parent has commits that it lacks. `outdated`: a lane further down was `rewritten` or `dropped`. */
  parentState: "current" | "ahead" | "rewritten" | "dropped" | "outdated" | null;
  /** What it has made itself. */
  own: OwnWork;
  /** The subject of its tip. */
  subject: string;
  /** When its tip was committed, in ISO 8601. */
  committedAt: string;
  /** The programs that stand in its worktree, such as an agent or a shell. The caller's own are left out. */
  inUseBy: string[];
  /** The landing whose `undo` took it back, if it has not changed since. */
  undone: string | null;
  /** The folder in which it is checked out. */
  worktree: string | null;
  /** The first of its ten ports, which its `setup` got as `HOLDFAST_PORT`. */
  port: number | null;
  /** The paths with uncommitted work there. */
  inFlight: string[];
  /** What its commits would conflict with. */
  conflicts: LaneConflict[];
  /** The open or queued landing that holds it. */
  landing: string | null;
  /** The lane's last check, if that failed at the current tip and the lane still has commits to land. */
  failedCheck: FailedCheck | null;
  /** Why `land` would refuse it: it has a mission's unapproved or canceled commits. */
  unreviewed: string | null;
  /** Its hold. Its `state` is then `held`, in place of `ready` or `empty`. */
  hold: Hold | null;
}

export type AuditedLane = Omit<LaneStatus, "worktree" | "inFlight" | "inUseBy" | "landing">;

/** What the lanes' commits say. */
export interface AuditedLanes extends CommittedWork {
  rows: AuditedLane[];
}

export const NO_LANES: AuditedLanes = { rows: [], paths: new Map(), clashes: [], graph: null };

export async function auditAll(
  context: Context,
  target: Target,
  refs: Refs,
  lanes: LaneTip[],
  gate?: ReviewGate,
): Promise<AuditedLanes> {
  if (lanes.length === 0) return NO_LANES;
  return await withoutKeepingObjects(context.repo, async (repo) => {
    const view = new Context(repo, context.options, context.warnings);
    const graph = await LaneGraph.read(view, target, refs, await auditLanes(repo, target.tip, lanes));
    const { history, audits } = graph;
    context.safePoint();
    const warn: Warn = (message) => context.warn(sentence("Conflicts could not be predicted: ", message));
    // A lane on a parent's former commits is replayed before it lands, so a merge of its tip tells nothing.
    const mergeable = audits.filter(({ name }) => !staleIn(graph.below(name)));
    const [clashes, paths, work, held, portOf] = await Promise.all([
      orWarn(warn, [], () => predictStops(history, target, mergeable)),
      orWarn(warn, new Map(), () => committedPaths(graph)),
      orWarn(context.warn, new Map<Audit, OwnWork>(), () => ownWork(graph)),
      orWarn(context.warn, [], () => gate ? askGate(view, gate, { target, history, audits }) : []),
      orWarn(context.warn, () => null, () => portsOfLanes(repo)),
      history.include(audits.map(({ tip }) => tip)),
    ]);
    const conflicts = byLane(clashes);
    const behind = behindCounter(history);
    const undoneBy = undoneLandings(history, refs);
    const rows = audits.map((audit) => ({
      ...withHold(rowOfAudit(audit), holdOn(repo, audit.name)),
      ahead: audit.ahead,
      behind: behind(audit),
      parent: graph.parentOf(audit.name)?.name ?? null,
      parentState: parentState(graph, audit.name),
      own: work.get(audit) ?? { commits: audit.ahead, added: 0, deleted: 0 },
      subject: subjectOf(history.commit(audit.tip)),
      committedAt: new Date(history.commit(audit.tip).committedAt * 1000).toISOString(),
      undone: undoneBy(audit),
      port: portOf(audit.name),
      conflicts: conflicts.get(audit.name) ?? [],
      failedCheck: audit.ahead > 0 ? failedCheckOf(repo, target.name, audit) : null,
      unreviewed: held.find(({ lane }) => lane === audit.name)?.reason ?? null,
    }));
    return { rows, clashes, paths, graph };
  });
}

function parentState(graph: LaneGraph, lane: string): LaneStatus["parentState"] {
  const parent = graph.parentOf(lane);
  if (!parent) return null;
  if (parent.state === "rewritten" || parent.state === "dropped") return parent.state;
  if (staleIn(graph.below(lane))) return "outdated";
  const { tip, commits } = parent;
  return tip !== null && !commits.includes(tip) ? "ahead" : "current";
}

function withHold(row: LaneRow, hold: Hold | null): LaneRow & Pick<LaneStatus, "hold"> {
  const isHeld = hold && (row.state === "ready" || row.state === "empty");
  return { ...row, ...isHeld && { state: "held" }, hold };
}

function byLane(clashes: Clash[]): Map<string, LaneConflict[]> {
  const conflicts = new Map<string, LaneConflict[]>();
  for (const { between: [a, b], paths } of clashes) {
    for (const [name, other] of [[a, b], [b, a]] as const) {
      const conflict = { with: other, paths };
      if (!conflicts.get(name)?.push(conflict)) conflicts.set(name, [conflict]);
    }
  }
  return conflicts;
}

/** Counts the target's commits that a lane lacks. Lanes with the same fork point are counted once. */
function behindCounter(history: History): (audit: Audit) => number | null {
  // Boundary commits are ancestors of every lane, so no lane lacks them.
  const ofTarget = history.targetCommits().filter(({ isBoundary }) => !isBoundary);
  const counts = new Map<string, number>();
  return ({ tip, isUnrelated }) => {
    if (isUnrelated) return null;
    const { boundary } = history.beyondTarget(tip);
    const known = counts.get(boundary.join());
    if (known !== undefined) return known;
    const shared = history.reachedFrom(boundary);
    const behind = ofTarget.filter(({ oid }) => !shared.has(oid)).length;
    counts.set(boundary.join(), behind);
    return behind;
  };
}

export function laneStatus(
  lane: AuditedLane,
  checkouts: CheckoutStatus[],
  holder: Holder | undefined,
  programs: ReadonlyMap<string, string[]>,
): LaneStatus {
  const own = checkouts.filter(({ branch, path }) => (branch ?? path) === lane.name);
  return {
    ...lane,
    worktree: own[0]?.path ?? null,
    inFlight: [...new Set(own.flatMap(({ inFlight }) => inFlight))],
    inUseBy: own.flatMap(({ path }) => programs.get(path) ?? []),
    landing: holder?.id ?? null,
  };
}
