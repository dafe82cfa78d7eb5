// Finds the merges that a lane has made: in its history, and by its reflog those that it has rewritten since, and the
// resets and rebases that gave it a new base.
import type { History } from "../audit/history.ts";
import type { Change } from "../git/diff.ts";
import type { ReflogEntry } from "../git/refs.ts";
import { type Merge, mergeBase } from "./remerge.ts";

const COMMITTED = /^commit( \(amend\))?:|^holdfast: commit$/;
const AMENDED = /^commit \(amend\):/;
/** `git update-ref` logs no message. */
const RESET = /^reset:|^$/;
const REBASED = /\(finish\): .* onto ([0-9a-f]+)$/;
/** A detached HEAD logs each step of a rebase. */
const REBASE_STEP = /^(?:rebase|pull)\b[^:]* \(\w+\):/;

export interface LaneToJudge {
  name: string;
  tip: string;
  /** Newest entry first, as `readLaneLogs` gives it. */
  log: readonly ReflogEntry[];
  /** Its newest commit that an earlier landing squashed or rebased in. What lies below has been judged. */
  copied?: string | null;
  /** The target's commit that is that copy. */
  copiedAs?: string;
  /** The commits of other lanes on which it builds. Those lanes answer for what lies below. */
  below?: string[];
}

/** A reset, and the commits that were made on from there. */
export interface Reset {
  from: string;
  to: string;
  /** The first commit, as it was last amended, and the last. */
  first: string;
  last: string;
}

/** What a lane's history and reflog show. */
export interface Trace {
  lane: LaneToJudge;
  /** Those that have not landed, also those that only the reflog still has. Parents first. */
  commits: Set<string>;
  /** Its merges and rebases. */
  merges: Merge[];
  resets: Reset[];
}

/** It asks git nothing. */
export function traceOf(history: History, lane: LaneToJudge): Trace {
  const { tip, log, copied, below = [] } = lane;
  const logged = log.map(({ oid }) => oid).filter((oid) => history.isBeyondTarget(oid));
  const judged = history.ancestors([
    ...copied ? [copied] : [],
    ...below.filter((oid) => history.isBeyondTarget(oid)),
  ]);
  const unlanded = history.beyondTarget([tip, ...logged], judged).commits;
  const commits = new Set(unlanded.map(({ oid }) => oid));
  const isNewBase = (old: string, base: string): boolean => !history.ancestors([old]).has(base);
  const merges = unlanded.filter(({ parents }) => parents.length > 1)
    .map(({ oid, parents }): Merge => ({ kind: "merge", commit: oid, parents }));
  const rebases = rebasesIn(log).filter(({ commit, from, to }) => commits.has(commit) && isNewBase(from, to))
    .map(({ commit, from, to }): Merge => ({ kind: "rebase", commit, parents: [from, to] }));
  const resets = resetsAmong(history, commits, log).filter(({ from, to }) => isNewBase(from, to));
  return { lane, commits, merges: [...merges, ...rebases], resets };
}

/** The old tip, the new base and the new tip of each rebase. */
function rebasesIn(log: readonly ReflogEntry[]): Record<"from" | "to" | "commit", string>[] {
  return log.flatMap(({ oid: commit, message }, at) => {
    const onto = REBASED.exec(message)?.[1];
    const isLastStep = REBASE_STEP.test(message) && !REBASE_STEP.test(log[at - 1]?.message ?? "");
    if (!onto && !isLastStep) return [];
    const start = onto
      ? at
      : log.findIndex((entry, later) => later >= at && entry.message.includes("(start):"));
    const [to, from] = [onto ?? log[start]?.oid, log[start + 1]?.oid];
    return from && to ? [{ from, to, commit }] : [];
  });
}

/** The resets that were followed by one of `commits`. */
function resetsAmong(history: History, commits: Set<string>, log: readonly ReflogEntry[]): Reset[] {
  const entries = [...log].reverse();
  const own = new Set<string>();
  const resets: Reset[] = [];
  for (const [at, { oid: to, parents, message }] of entries.entries()) {
    const from = entries[at - 1]?.oid;
    if (COMMITTED.test(message)) own.add(to);
    if (!RESET.test(message) || from === undefined || from === to || own.has(to)) continue;
    const next = entries.slice(at + 1);
    const end = next.findIndex((entry) => !COMMITTED.test(entry.message) && !isStepBack(entry, to, next));
    const run = next.slice(0, end < 0 ? undefined : end).filter((entry) => COMMITTED.test(entry.message));
    const second = run.findIndex((entry, position) => position > 0 && !AMENDED.test(entry.message));
    const [first, last] = [run.at(second < 0 ? -1 : second - 1)?.oid, run.at(-1)?.oid];
    if (first && last && commits.has(first) && commits.has(last)) resets.push({ from, to, first, last });
    // `git commit-tree` makes a commit on the new base first, and the lane is then moved to it.
    const [base] = parents;
    const isCopyOfOld = commits.has(to) && commits.has(from) && history.tree(to) === history.tree(from);
    if (base && isCopyOfOld) resets.push({ from, to: base, first: to, last: to });
  }
  return resets;
}

/** A reset to the base again, or to a commit that was made on it, leaves the files as stale as they were. */
function isStepBack({ oid, message }: ReflogEntry, base: string, later: ReflogEntry[]): boolean {
  return RESET.test(message) &&
    (oid === base || later.some((entry) => entry.oid === oid && COMMITTED.test(entry.message)));
}

/**
 * Each reset as a merge of the old tip and the new base. A reflog does not tell `--hard` from `--soft`, so the commits
 * have to. If they bring the old tip's work back, the files were kept, and any of those commits may hold the mistake.
 */
export async function resetsAsMerges(history: History, resets: readonly Reset[]): Promise<Map<Reset, Merge>> {
  const related = resets.flatMap((reset) => {
    const fork = mergeBase(history, [reset.from], reset.to);
    return fork ? [{ reset, fork }] : [];
  });
  const diffs = await history.changes(related.flatMap(({ reset: { from, to, first, last }, fork }) => (
    [[fork, from], [fork, to], [to, first], [to, last]] as const
  )));
  return new Map(related.flatMap(({ reset }, at): [Reset, Merge][] => {
    const [oldWork = [], arrived = [], ofFirst = [], ofAll = []] = diffs.slice(4 * at, 4 * at + 4);
    const ownWork = without(oldWork, arrived);
    const isWorkBack = without(ownWork, ofAll).length < ownWork.length;
    // `git commit -a` leaves new files out, but takes back every file that arrived.
    const isAllStale = without(arrived.filter(({ to }) => to !== null), ofFirst).length === 0;
    if (ownWork.length > 0 && !isWorkBack && !isAllStale) return [];
    const commit = isWorkBack ? reset.last : reset.first;
    return [[reset, { kind: "reset", commit, parents: [reset.from, reset.to] }]];
  }));
}

function without(changes: Change[], others: Change[]): Change[] {
  const paths = new Set(others.map(({ path }) => path));
  return changes.filter(({ path }) => !paths.has(path));
}
