// The review gate: a mission's unapproved or canceled commits land only with `--unreviewed`. Every plan asks, and
// so does the publish after a check. The answer comes from mission/, through `Extensions.reviewGate`.
import type { Audit } from "../audit/audit_result.ts";
import type { History } from "../audit/history.ts";
import { type Commit, readCommits } from "../git/commits.ts";
import type { Worktree } from "../git/worktrees.ts";
import type { JournalLane, SavedOptions, UnreviewedWork } from "../records/journal.ts";
import { leftOut } from "../records/transitions.ts";
import type { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import { type HoldfastError, refusal, type Remedy, remedy } from "../system/errors.ts";

export interface ReviewQuestion {
  target: Target;
  /** Each lane with the commits that it would bring, parents first. */
  lanes: { name: string; commits: Commit[] }[];
  /** For work that the target had and lost: the commit from which that work counts. */
  since?: string;
  /** From --allow-patch. */
  allowedPatches: readonly string[];
  /** Also looks on the remote for a rejection that has not been pulled. */
  asksRemote: boolean;
}

export interface Unreviewed extends UnreviewedWork {
  reason: string;
  remedies: Remedy[];
}

export interface ReviewGate {
  /** Whether the repository may have a mission. It starts no git process. */
  isNeeded(target: Target, worktrees: readonly Worktree[]): boolean;
  findUnreviewed(context: Context, question: ReviewQuestion): Promise<Unreviewed[]>;
}

/** Which of the audited lanes have unreviewed work. Without a `request`, no remote is asked. */
export async function askGate(
  context: Context,
  gate: ReviewGate,
  { target, history, audits }: { target: Target; history: History; audits: readonly Audit[] },
  request?: SavedOptions,
): Promise<Unreviewed[]> {
  // A mission's own landing has asked the remote already.
  const asksRemote = request !== undefined && request.mission === undefined;
  const common = { target, allowedPatches: request?.allowPatches ?? [], asksRemote };
  const lanes = audits.filter(({ ahead }) => ahead > 0).map(({ name, tip, copied }) => (
    { name, commits: history.beyondTarget(tip, history.ancestors(copied ? [copied] : [])).commits }
  ));
  const found = lanes.length > 0 ? await gate.findUnreviewed(context, { ...common, lanes }) : [];
  for (const { name, tip, lost, landedRange } of request?.loss === "reapply" ? audits : []) {
    if (lost.length === 0 || !landedRange || found.some(({ lane }) => lane === name)) continue;
    const since = landedRange.fork;
    const commits = (await readCommits(context.repo, [tip, `^${since}`])).reverse();
    found.push(...await gate.findUnreviewed(context, { ...common, since, lanes: [{ name, commits }] }));
  }
  return found;
}

/** With `--unreviewed`, the lane records its unreviewed work. Without, one that only `--all` took is left out. */
export function afterGate(
  request: SavedOptions,
  lane: JournalLane,
  found: readonly Unreviewed[],
): JournalLane {
  const own = found.filter((work) => work.lane === lane.name);
  if (!own[0]) return lane;
  if (request.unreviewed) return { ...lane, unreviewed: own.map(recordOf) };
  const isOnlyFromAll = request.all && !request.selection.includes(lane.name);
  return isOnlyFromAll ? { ...lane, ...leftOut("skipped", own[0].reason) } : lane;
}

/** The refusal of a landing of `claimed`, if one has unreviewed work that it was not told to land. */
export function unreviewedProblem(
  request: SavedOptions,
  claimed: readonly { name: string }[],
  found: readonly Unreviewed[],
): HoldfastError | null {
  const held = request.unreviewed
    ? []
    : found.filter(({ lane }) => claimed.some(({ name }) => name === lane));
  if (held.length === 0) return null;
  const rows = held.slice(0, 20).map(({ lane, reason }) => `\n  ${lane}: ${reason}`);
  const ways = new Map(held.flatMap(({ remedies }) => remedies).map((way) => [way.action, way]));
  return refusal(
    "unreviewed",
    `No approval covers this work, so it may not land:${rows.join("")}`,
    ...[...ways.values()].slice(0, 5),
    remedy("Only if the mission's owner has decided to skip the review, add --unreviewed. That is recorded."),
  ).withDetails({ commits: held.flatMap(({ commits }) => commits) });
}

function recordOf({ lane, mission, packages, commits }: UnreviewedWork): UnreviewedWork {
  return { lane, mission, packages, commits };
}
