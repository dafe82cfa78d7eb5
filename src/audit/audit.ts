// This folder says what history knows about a lane. This file gives the one answer to "has it landed?", whichever tool
// landed it: deliveries.ts finds which tips of the lane arrived, and missing.ts which of their hunks are not there.
import { subjectOf } from "../git/commits.ts";
import { branchRef, refsContaining } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { mapLimited } from "../system/async.ts";
import { groupBy } from "../system/collections.ts";
import { must } from "../system/errors.ts";
import { count, listed, short } from "../system/text.ts";
import { acceptedUpTo } from "./accepted.ts";
import type { Audit } from "./audit_result.ts";
import { findDeliveries, remainderAt, type TracedLane } from "./deliveries.ts";
import { History } from "./history.ts";
import type { LaneTip } from "./lanes.ts";
import { type Findings, findMissing, type Missing } from "./missing.ts";
import { readOwnership } from "./ownership.ts";
import { Timeline } from "./timeline.ts";

export interface Audited {
  history: History;
  audits: Audit[];
}

/** For a caller that goes on with the audit's history. */
export interface AuditOptions {
  /** One more commit that the history must know, if the target lacks it. */
  upstream?: string;
  /** May ask git for what the caller will need afterwards. */
  readAhead?: (history: History) => void;
}

/** An audit in the making. */
interface Case extends TracedLane {
  audit: Audit;
}

const NO_COMMITS = { state: "empty", ahead: 0, evidence: "it has no commit of its own" } as const;

/** Writes throw-away objects. */
export async function auditLanes(
  repo: Repository,
  target: string,
  lanes: readonly LaneTip[],
  { upstream, readAhead }: AuditOptions = {},
): Promise<Audited> {
  const ownershipOf = await readOwnership(
    repo,
    lanes.filter(({ hasBranch }) => hasBranch).map(({ name }) => name),
  );
  const tips = lanes.flatMap((
    { name, tip, earlierTips = [] },
  ) => [tip, ...earlierTips, ...ownershipOf(name).commitsToRead(tip)]);
  const history = await History.read(repo, target, tips, upstream);
  readAhead?.(history);
  const cases = lanes.map((lane): Case => (
    { ...lane, ownership: ownershipOf(lane.name), deliveries: [], audit: firstAudit(history, lane) }
  ));
  await markEmpty(history, cases);
  const withWork = cases.filter(({ audit }) => audit.state !== "empty" && !audit.isUnrelated);
  const timeline = new Timeline(history);
  await findDeliveries(timeline, withWork);
  for (const one of withWork) Object.assign(one.audit, byDeliveries(history, one));
  const delivered = withWork.filter(({ deliveries }) => deliveries.length > 0);
  for (const [at, findings] of (await findMissing(timeline, delivered)).entries()) {
    const { audit } = must(delivered[at]);
    Object.assign(audit, { lost: findings.missing }, byLosses(history, audit, findings));
  }
  return { history, audits: cases.map(({ audit }) => audit) };
}

function firstAudit(history: History, lane: LaneTip): Audit {
  const isUnrelated = history.baseOf(lane.tip) === undefined;
  return {
    ...lane,
    state: "ready",
    evidence: isUnrelated ? "it shares no history with the target" : "",
    ahead: history.beyondTarget(lane.tip).commits.length,
    isUnrelated,
    landedRange: null,
    lost: [],
    copied: null,
    mergesFromCopy: false,
  };
}

/** A lane that made no commit is empty, but only if the target or another ref holds its tip. */
async function markEmpty(history: History, cases: Case[]): Promise<void> {
  const idle = new Set(cases.filter(({ tip, ownership }) => ownership.hasNoCommits(tip)));
  const others = cases.filter((one) => !idle.has(one)).map(({ tip }) => tip);
  const ofOthers = new Set(history.beyondTarget(idle.size > 0 ? others : []).commits.map(({ oid }) => oid));
  const idleRefs = new Set([...idle].map(({ audit }) => branchRef(audit.name)));
  await mapLimited([...idle], async (one) => {
    const { tip, ownership, audit } = one;
    const isHeldElsewhere = async (): Promise<boolean> =>
      (await refsContaining(history.repo, tip, "refs/")).some((ref) =>
        /^refs\/(heads|remotes|tags)\//.test(ref) && !idleRefs.has(ref) && !ref.endsWith(`/${audit.name}`)
      );
    const merge = history.isBeyondTarget(tip) ? undefined : history.firstParents[history.arrival(tip)];
    const isMergedByName = merge !== undefined && history.commit(merge).parents[1] === tip &&
      subjectOf(history.commit(merge)).includes(`'${audit.name}'`);
    one.hasAdoptedTip = isMergedByName || ownership.wasMovedTo(tip);
    const isEmpty = history.isBeyondTarget(tip)
      ? ofOthers.has(tip) || (ownership.record?.isFresh && await isHeldElsewhere())
      : !one.hasAdoptedTip;
    if (isEmpty) Object.assign(audit, NO_COMMITS);
  });
}

/** Where the lane stands if nothing was lost. */
function byDeliveries(history: History, { tip, deliveries, nearest }: Case): Partial<Audit> {
  const ofTip = deliveries.findLast((delivery) => delivery.tip === tip);
  const rest = history.isBeyondTarget(tip) ? must(remainderAt(history, tip, deliveries)) : null;
  const last = ofTip ?? rest?.copy ?? deliveries.at(-1);
  const landedRange = last ? { fork: last.fork, tip: last.tip } : null;
  if (ofTip || !rest) {
    if (!last) return NO_COMMITS;
    const copy = rest ? { copied: tip, mergesFromCopy: true } : {};
    return { state: "landed", ahead: 0, evidence: last.evidence, landedRange, ...copy };
  }
  const { copy, commits, fork, base } = rest;
  const commitAt = (depth: number): string => short(must(history.firstParents[depth]));
  const evidence = [
    `${count(commits.length, "commit")} to land`,
    copy?.isFoundByContent ? `, after those that arrived by ${commitAt(copy.depth)}` : "",
    nearest
      ? `; ${commitAt(nearest.depth)} made most of its changes, but differs in ${listed(nearest.paths)}`
      : "",
  ].join("");
  return {
    ahead: commits.length,
    evidence,
    landedRange,
    copied: copy?.tip ?? null,
    mergesFromCopy: fork !== base,
  };
}

function byLosses(
  history: History,
  { name, evidence }: Audit,
  { missing: lost, isAllLost }: Findings,
): Partial<Audit> {
  if (lost.length === 0) return {};
  const upTo = acceptedUpTo(history.repo, name);
  const open = lost.filter(({ depth }) => upTo === undefined || depth < history.arrival(upTo));
  const pathsOf = (some: Missing[]): string => listed([...new Set(some.map(({ path }) => path))]);
  if (open.length === 0) return { evidence: `${evidence}; the loss in ${pathsOf(lost)} was accepted` };

  const commitOf = ([part]: Missing[]): string => short(must(history.firstParents[must(part).depth]));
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
