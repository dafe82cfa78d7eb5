// This folder says what history knows about a lane. This file gives the one answer to "has it landed?", whichever tool
// landed it: deliveries.ts finds which tips of the lane arrived, and loss.ts whether each of their hunks is still there.
import { branchRef, refsContaining } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { mapLimited } from "../system/async.ts";
import { must } from "../system/errors.ts";
import { count, listed, short } from "../system/text.ts";
import { acceptedUpTo } from "./accepted.ts";
import type { Audit } from "./audit_result.ts";
import { findDeliveries, restAt, type Trail } from "./deliveries.ts";
import { History } from "./history.ts";
import type { LaneTip } from "./lanes.ts";
import { fatesIn, fatesOnTarget, type Part } from "./loss.ts";
import { readOwnership } from "./ownership.ts";
import type { Missing } from "./restoration.ts";
import { Timeline } from "./timeline.ts";

export interface Audited {
  history: History;
  audits: Audit[];
}

/** An audit in the making. */
interface Case extends Trail {
  audit: Audit;
}

const NO_COMMITS = { state: "empty", ahead: 0, evidence: "it has no commit of its own" } as const;

/** Writes throw-away objects. `readAhead` may ask git for what the caller will need afterwards. */
export async function auditLanes(
  repo: Repository,
  target: string,
  lanes: readonly LaneTip[],
  readAhead?: (history: History) => void,
): Promise<Audited> {
  const ownershipOf = await readOwnership(repo, lanes.filter((l) => l.hasBranch).map(({ name }) => name));
  const tips = lanes.flatMap(({ name, tip }) => [tip, ...ownershipOf(name).commitsToRead(tip)]);
  const history = await History.read(repo, target, tips);
  readAhead?.(history);
  const cases = lanes.map((lane): Case => (
    { tip: lane.tip, ownership: ownershipOf(lane.name), deliveries: [], audit: unlanded(history, lane) }
  ));
  await markEmpty(history, cases);
  const withWork = cases.filter(({ audit }) => audit.state !== "empty" && !audit.isUnrelated);
  const timeline = new Timeline(history);
  await findDeliveries(timeline, withWork);
  for (const one of withWork) Object.assign(one.audit, byDeliveries(history, one));
  await addLosses(timeline, withWork.filter(({ deliveries }) => deliveries.length > 0));
  return { history, audits: cases.map(({ audit }) => audit) };
}

function unlanded(history: History, lane: LaneTip): Audit {
  const isUnrelated = history.baseOf(lane.tip) === undefined;
  return {
    ...lane,
    state: "ready",
    evidence: isUnrelated ? "it shares no history with the target" : "",
    ahead: history.beyondTarget(lane.tip).commits.length,
    isUnrelated,
    landed: null,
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
  await mapLimited([...idle], async ({ tip, ownership, audit }) => {
    const isHeldElsewhere = async (): Promise<boolean> =>
      (await refsContaining(history.repo, tip, "refs/")).some((ref) =>
        /^refs\/(heads|remotes|tags)\//.test(ref) && !idleRefs.has(ref) && !ref.endsWith(`/${audit.name}`)
      );
    // A lane that was moved to work which has landed since answers for that work.
    const isEmpty = history.isUnlanded(tip)
      ? ofOthers.has(tip) || (ownership.record?.isFresh && await isHeldElsewhere())
      : !ownership.wasMovedTo(tip);
    if (isEmpty) Object.assign(audit, NO_COMMITS);
  });
}

/** Where the lane stands if nothing was lost. */
function byDeliveries(history: History, { tip, deliveries, nearest }: Case): Partial<Audit> {
  const ofTip = deliveries.findLast((delivery) => delivery.tip === tip);
  const rest = history.isUnlanded(tip) ? must(restAt(history, tip, deliveries)) : null;
  const last = ofTip ?? rest?.copy ?? deliveries.at(-1);
  const landed = last ? { fork: last.fork, tip: last.tip } : null;
  if (ofTip || !rest) {
    if (!last) return NO_COMMITS;
    const copy = rest ? { copied: tip, mergesFromCopy: true } : {};
    return { state: "landed", ahead: 0, evidence: last.evidence, landed, ...copy };
  }
  const { copy, commits, fork, base } = rest;
  const commitAt = (place: number): string => short(must(history.firstParents[place]));
  const evidence = [
    `${count(commits.length, "commit")} to land`,
    copy?.isFoundByContent ? `, after those that arrived by ${commitAt(copy.place)}` : "",
    nearest
      ? `; ${commitAt(nearest.place)} made most of its changes, but differs in ${listed(nearest.paths)}`
      : "",
  ].join("");
  return {
    ahead: commits.length,
    evidence,
    landed,
    copied: copy?.tip ?? null,
    mergesFromCopy: fork !== base,
  };
}

async function addLosses(timeline: Timeline, cases: Case[]): Promise<void> {
  const { history } = timeline;
  const deliveries = cases.flatMap((one) => one.deliveries);
  const onTarget = (await fatesOnTarget(timeline, deliveries)).values();
  const partsOf = new Map(deliveries.map((delivery) => [delivery, must(onTarget.next().value)]));

  // Where the lane has changed since a delivery, it may have taken a part back itself, or have made it again.
  const earlier = cases.flatMap(({ tip, deliveries }) => {
    const inLane = history.ancestors(deliveries.some((delivery) => delivery.tip !== tip) ? [tip] : []);
    return deliveries.filter((delivery) =>
      delivery.tip !== tip && (!inLane.has(delivery.tip) || partsOf.get(delivery)?.some(isLost))
    ).map((delivery) => ({ delivery, commit: tip }));
  });
  const inLanes = await fatesIn(timeline, earlier);
  const partsInLane = new Map(earlier.map(({ delivery }, at) => [delivery, must(inLanes[at])]));

  for (const one of cases) {
    const parts = one.deliveries.flatMap((delivery) => must(partsOf.get(delivery)));
    one.audit.lost = one.deliveries.flatMap((delivery) => {
      const [there, inLane] = [must(partsOf.get(delivery)), partsInLane.get(delivery)];
      return inLane ? missingOf(history, one, there, inLane) : there.filter(isLost);
    });
    Object.assign(one.audit, byLosses(history, one.audit, parts));
  }
}

function isLost({ fate }: Part): boolean {
  return fate === "lost";
}

/** Compares the fate of an earlier delivery's parts on the target with their fate in the lane as it is now. */
function missingOf(history: History, one: Case, onTarget: Part[], inLane: Part[]): Missing[] {
  const { tip, audit, deliveries, ownership } = one;
  const ancestors = history.ancestors([tip]);
  const hasMerged = (place: number): boolean => ancestors.has(must(history.firstParents[place]));
  const keyOf = ({ kind, path, hunk, isInner }: Part): string =>
    [kind, hunk?.newStart, hunk?.added.length, isInner, path].join();
  const fatesOf = (parts: Part[]): (part: Part) => Part["fate"] => {
    const fates = new Map(parts.map((part) => [keyOf(part), part.fate]));
    return (part) => fates.get(keyOf(part)) ?? "kept";
  };
  const [fateOnTarget, fateInLane] = [fatesOf(onTarget), fatesOf(inLane)];
  const isRewritten = ({ delivery }: Part): boolean =>
    !ancestors.has(delivery.tip) && !hasMerged(delivery.place);

  const lost = onTarget.filter(isLost).filter((part) => {
    const fate = fateInLane(part);
    const isByLane = deliveries.some(({ place, firstPlace }) =>
      place < part.delivery.place && place <= part.place && part.place <= firstPlace
    );
    const isTakenBack = isByLane ? fate !== "kept" : fate === "lost" && !hasMerged(part.place);
    const landsAgain = audit.ahead > 0 && !audit.mergesFromCopy &&
      (isRewritten(part) ? fate !== "lost" : fate === "kept" && hasMerged(part.place));
    return !isTakenBack && !landsAgain;
  });
  // A lane that was reset, and kept nothing of the delivery, has begun other work. It takes nothing back.
  const hasBegunAnew = inLane.every(isLost) &&
    inLane.some(({ delivery }) => ownership.wasReset(delivery.tip));
  const takenBack = inLane.filter((part) =>
    isLost(part) && isRewritten(part) && fateOnTarget(part) === "kept"
  )
    .map((part) => ({ ...part, place: part.delivery.place, isTakenBack: true }));
  return hasBegunAnew ? lost : [...lost, ...takenBack];
}

function byLosses(history: History, { name, lost, evidence }: Audit, parts: Part[]): Partial<Audit> {
  if (lost.length === 0) return {};
  const upTo = acceptedUpTo(history.repo, name);
  const open = lost.filter(({ place }) => upTo === undefined || place < history.arrival(upTo));
  const pathsOf = (some: Missing[]): string => listed([...new Set(some.map(({ path }) => path))]);
  if (open.length === 0) return { evidence: `${evidence}; the loss in ${pathsOf(lost)} was accepted` };

  const commitOf = ([part]: Missing[]): string => short(must(history.firstParents[must(part).place]));
  const { gone, takenBack } = Object.groupBy(open, ({ isTakenBack }) => isTakenBack ? "takenBack" : "gone");
  const findings = [
    gone && `it was merged, but its changes to ${pathsOf(gone)} are gone since ${commitOf(gone)}`,
    takenBack &&
    `it arrived by ${commitOf(takenBack)}, and was then rewritten without changes to ${
      pathsOf(takenBack)
    } that the target still has`,
  ];
  const isAllGone = !takenBack && parts.every((part) => part.isInner || isLost(part));
  return { state: isAllGone ? "reverted" : "partial", evidence: findings.filter(Boolean).join("; ") };
}
