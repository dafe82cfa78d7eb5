// The one answer to "has this lane landed?", whichever tool landed it.
import { byPath } from "../git/diff.ts";
import type { Repository } from "../git/repository.ts";
import { must } from "../system/errors.ts";
import { count, listed, short } from "../system/text.ts";
import { byContent } from "./audit_content.ts";
import type { Audit } from "./audit_result.ts";
import { History } from "./history.ts";
import type { LaneTip } from "./lanes.ts";
import { findLosses } from "./loss.ts";
import { type Ownership, type Range, readOwnership } from "./ownership.ts";
import { readLandingTrailers } from "./trailers.ts";

export interface Audited {
  history: History;
  ownershipOf: (name: string) => Ownership;
  audits: Audit[];
}

/** `readAhead` may ask git for what the caller will need afterwards. */
export async function auditLanes(
  repo: Repository,
  target: string,
  lanes: readonly LaneTip[],
  readAhead?: (history: History) => void,
): Promise<Audited> {
  const [history, ownershipOf] = await Promise.all([
    History.read(repo, target, lanes.map(({ tip }) => tip)).then((history) => {
      readAhead?.(history);
      return history;
    }),
    readOwnership(repo, lanes.filter(({ hasBranch }) => hasBranch).map(({ name }) => name)),
  ]);
  const copies = copiesOnTarget(history);
  const audits = lanes.map((lane) => byAncestry(history, copies, lane, ownershipOf(lane.name)));
  markBorrowers(history, audits, ownershipOf);
  await byContent(history, audits.filter(({ state, isUnrelated }) => state === "ready" && !isUnrelated));
  await byLoss(history, audits.filter(({ landed, state }) => landed && state !== "empty"));
  return { history, ownershipOf, audits };
}

/** For each lane commit that a landing copied, the copy. */
function copiesOnTarget(history: History): Map<string, string> {
  const copies = new Map<string, string>();
  for (const { oid, message } of history.targetCommits()) {
    const marks = readLandingTrailers(message);
    for (const original of marks ? [...marks.original, ...marks.covers] : []) copies.set(original, oid);
  }
  return copies;
}

function byAncestry(
  history: History,
  copies: Map<string, string>,
  lane: LaneTip,
  ownership: Ownership,
): Audit {
  const { commits, boundary } = history.beyondTarget(lane.tip);
  const base = history.newestOf(boundary)[0];
  const audit: Audit = {
    ...lane,
    state: "ready",
    evidence: "",
    ahead: commits.length,
    isUnrelated: base === undefined,
    landed: null,
    lost: [],
    copied: null,
    mergesFromCopy: false,
  };
  if (base === undefined) return { ...audit, evidence: "it shares no history with the target" };

  const copied = commits.findLast(({ oid }) => copies.has(oid))?.oid;
  const copy = copied && must(copies.get(copied));
  if (copied && copy) {
    const before = history.beyondTarget(copied);
    audit.copied = copied;
    audit.ahead -= before.commits.length;
    audit.mergesFromCopy = !history.ancestors([base]).has(copy);
    const fork = history.newestOf(before.boundary)[0];
    if (audit.mergesFromCopy && fork) audit.landed = { fork, tip: copied };
    audit.evidence = `copied in as ${short(copy)}`;
  } else {
    audit.landed = mergedRange(history, base, ownership, commits.length === 0);
    const by = audit.landed && history.firstParents[history.arrival(audit.landed.tip)];
    audit.evidence = by && by !== audit.landed?.tip ? `merged in ${short(by)}` : "fast-forwarded in";
  }

  if (audit.ahead > 0) return { ...audit, evidence: `${count(audit.ahead, "commit")} to land` };
  const isEmpty = audit.landed === null || ownership.hasNoCommits(lane.tip);
  return isEmpty
    ? { ...audit, state: "empty", evidence: "it has no commit of its own" }
    : { ...audit, state: "landed" };
}

/** The lane's own work at or below `base`, the newest of its commits that the target has. */
function mergedRange(history: History, base: string, ownership: Ownership, isTip: boolean): Range | null {
  const isMergedWork = (oid: string): boolean => !history.isFirstParent(oid) && ownership.owns(oid) !== false;
  let fork = base;
  // A lane may have been merged several times.
  while (isMergedWork(fork)) {
    const below = history.newestOf(history.mergedSide(fork).boundary)[0];
    if (below === undefined || below === fork) break;
    fork = below;
  }
  const run = ownership.runEndingIn(base);
  // The run is the narrower answer where the lane was stacked on another, or fast-forwarded in.
  if (run && (fork === base || ownership.owns(run.fork) === false)) return run;
  if (fork !== base) return { fork, tip: base };
  if (!isTip) return null;

  // It may have landed, and then caught up with the target.
  const latest = ownership.latest();
  const caughtUp = latest === undefined ? null : ownership.runEndingIn(latest);
  if (caughtUp) return caughtUp;
  const { record } = ownership;
  const movedUnlogged = record?.isFresh && ownership.owns(base) === undefined;
  return movedUnlogged ? { fork: record.base, tip: base } : null;
}

/** A lane that was only started on top of another has nothing of its own to land. */
function markBorrowers(history: History, audits: Audit[], ownershipOf: (name: string) => Ownership): void {
  const unproven = new Set(
    audits.filter(({ name, tip, state }) => state === "ready" && ownershipOf(name).hasNoCommits(tip)),
  );
  if (unproven.size === 0) return;
  const ofOthers = history.ancestors(audits.filter((audit) => !unproven.has(audit)).map(({ tip }) => tip));
  for (const audit of unproven) {
    if (!ofOthers.has(audit.tip) && !ownershipOf(audit.name).record?.isFresh) continue;
    Object.assign(audit, { state: "empty", ahead: 0, evidence: "it has no commit of its own" });
  }
}

async function byLoss(history: History, audits: Audit[]): Promise<void> {
  const ranges = audits.map(({ landed }) => must(landed));
  const losses = await findLosses(history, ranges);
  const goingOn = audits.filter(({ ahead }, at) => ahead > 0 && losses[at]?.lost.length);
  const sequels = await history.changes(goingOn.map(({ landed, tip }) => [must(landed).tip, tip]));
  for (const [at, audit] of audits.entries()) {
    const { changed, lost } = must(losses[at]);
    // What the lane has taken back itself is not missed.
    const sequel = byPath(sequels[goingOn.indexOf(audit)] ?? []);
    audit.lost = lost.filter(({ path, from }) => !sequel.has(path) || sequel.get(path)?.to !== from);
    if (audit.lost.length === 0) continue;
    audit.state = audit.lost.length === changed ? "reverted" : "partial";
    audit.evidence = `it was merged, but its changes to ${
      listed(audit.lost.map(({ path }) => path))
    } are gone`;
  }
}
