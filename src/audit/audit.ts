// This folder says what history knows about a lane. This file gives the one answer to "has it landed?", whichever tool
// landed it. It asks three questions in turn:
//
//   Has the lane any work of its own?          empty.ts
//   Which of its tips reached the target?      recorded.ts where history says so, copies.ts where only content does
//   Which of their hunks are not there now?    missing.ts, which has parts.ts follow each hunk by the rule in fate.ts
import type { Repository } from "../git/repository.ts";
import { groupBy } from "../system/collections.ts";
import { must } from "../system/errors.ts";
import { count, listed } from "../system/text.ts";
import { ACCEPTED_LOSS } from "./accepted.ts";
import type { Audit } from "./audit_result.ts";
import { addCopies } from "./copies.ts";
import { remainderAt, type TracedLane } from "./deliveries.ts";
import { lanesWithWork } from "./empty.ts";
import { History } from "./history.ts";
import type { LaneRow, LaneTip } from "./lanes.ts";
import { type Findings, findMissing, type Missing } from "./missing.ts";
import { logUpTo, Ownership, readOwnership } from "./ownership.ts";
import { addRecorded } from "./recorded.ts";
import { Timeline } from "./timeline.ts";

export interface Audited {
  history: History;
  audits: Audit[];
  ownershipOf(lane: string): Ownership;
}

/** For a caller that goes on with the audit's history. */
export interface AuditOptions {
  /** One more commit that the history must know, if the target lacks it. */
  upstream?: string;
  /** May ask git for what the caller will need afterwards. */
  readAhead?: (history: History) => void;
}

const EMPTY = {
  state: "empty",
  evidence: "it has no commit of its own",
  ahead: 0,
  isUnrelated: false,
  landedRange: null,
  copied: null,
  mergesFromCopy: false,
} as const;

/** Writes throw-away objects. */
export async function auditLanes(
  repo: Repository,
  target: string,
  lanes: readonly LaneTip[],
  { upstream, readAhead }: AuditOptions = {},
): Promise<Audited> {
  const branches = lanes.filter(({ hasBranch }) => hasBranch).map(({ name }) => name);
  const ownershipOf = await readOwnership(repo, branches);
  const traced = lanes.map((lane): TracedLane => ({
    ...lane,
    ownership: lane.startedAt
      ? new Ownership(lane.name, [], { isFresh: true, base: lane.startedAt })
      : ownershipOf(lane.name),
    deliveries: [],
  }));
  const tips = traced.flatMap((
    { tip, earlierTips = [], ownership },
  ) => [tip, ...earlierTips, ...ownership.commitsToRead(tip)]);
  const history = await History.read(repo, target, tips, upstream);
  readAhead?.(history);

  const withWork = await lanesWithWork(history, traced);
  const related = [...withWork].filter(({ tip }) => history.baseOf(tip) !== undefined);
  const timeline = new Timeline(history);
  await addRecorded(history, related);
  await addCopies(timeline, related);
  const findings = await findMissing(timeline, related);

  const audits = traced.map((lane, at): Audit => {
    const audit = {
      ...must(lanes[at]),
      ...EMPTY,
      ...withWork.has(lane) && byDeliveries(history, lane),
      isAdopted: lane.ownership.hasNoCommits(lane.tip),
      log: logUpTo(lane.ownership.log, lane.tip),
      lost: findings.get(lane)?.missing ?? [],
    };
    return audit.lost.length > 0
      ? { ...audit, ...byLosses(history, audit, must(findings.get(lane))) }
      : audit;
  });
  return { history, audits, ownershipOf };
}

/** The audit of one local branch as it stands at `tip`. */
export async function auditBranch(
  repo: Repository,
  target: string,
  name: string,
  tip: string,
): Promise<{ history: History; audit: Audit }> {
  const { history, audits } = await auditLanes(repo, target, [{ name, tip, hasBranch: true }]);
  return { history, audit: must(audits[0]) };
}

/** Where the lane stands if nothing was lost. */
function byDeliveries(history: History, { tip, deliveries, nearest }: TracedLane): Partial<Audit> {
  const rest = history.isBeyondTarget(tip) ? remainderAt(history, tip, deliveries) : undefined;
  if (rest === null) {
    const ahead = history.beyondTarget(tip).commits.length;
    return { state: "ready", evidence: "it shares no history with the target", ahead, isUnrelated: true };
  }
  const ofTip = deliveries.findLast((delivery) => delivery.tip === tip);
  const last = ofTip ?? rest?.copy ?? deliveries.at(-1);
  const landedRange = last ? { fork: last.fork, tip: last.tip } : null;
  if (ofTip || !rest) {
    const copy = rest && { copied: tip, mergesFromCopy: true };
    return last ? { state: "landed", evidence: last.evidence, landedRange, ...copy } : EMPTY;
  }
  const { copy, commits, fork, base } = rest;
  const evidence = [
    `${count(commits.length, "commit")} to land`,
    copy?.isFoundByContent && `, after those that arrived by ${history.nameAt(copy.depth)}`,
    nearest &&
    `; ${history.nameAt(nearest.depth)} made most of its changes, but differs in ${listed(nearest.paths)}`,
  ].filter(Boolean).join("");
  const copied = copy?.tip ?? null;
  return {
    state: "ready",
    ahead: commits.length,
    evidence,
    landedRange,
    copied,
    copiedAs: copy && history.firstParents[copy.depth],
    mergesFromCopy: fork !== base,
  };
}

function byLosses(
  history: History,
  { name, evidence }: Audit,
  { missing, isAllLost }: Findings,
): Partial<Audit> {
  const { upTo, isByResolution, isByStack } = ACCEPTED_LOSS.file(history.repo, name).read() ?? {};
  const open = missing.filter(({ depth }) => upTo === undefined || depth < history.arrival(upTo));
  const pathsOf = (some: Missing[]): string => listed([...new Set(some.map(({ path }) => path))]);
  if (open.length === 0) {
    const how = isByResolution
      ? `a conflict's resolution left out some of its lines in ${pathsOf(missing)}`
      : isByStack
      ? `another lane of its stack took out some of its changes to ${pathsOf(missing)}`
      : `the loss in ${pathsOf(missing)} was accepted`;
    return { evidence: `${evidence}; ${how}` };
  }

  const commitOf = ([part]: Missing[]): string => history.nameAt(must(part).depth);
  const kinds = groupBy(open, ({ isTakenBack = false }) => isTakenBack);
  const [gone, takenBack] = [kinds.get(false), kinds.get(true)];
  const findings = [
    gone && `it was merged, but its changes to ${pathsOf(gone)} are gone since ${commitOf(gone)}`,
    takenBack &&
    `it arrived by ${commitOf(takenBack)}, and was then rewritten without changes to ${
      pathsOf(takenBack)
    } that the target still has`,
  ];
  return {
    state: isAllLost && !takenBack ? "reverted" : "partial",
    evidence: findings.filter(Boolean).join("; "),
  };
}

export function rowOfAudit({ name, tip, state, evidence, hasBranch }: Audit): LaneRow {
  return { name, tip, state, kept: hasBranch, reason: evidence };
}
