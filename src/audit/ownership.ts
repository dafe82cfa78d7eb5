// Which commits a lane made itself, as opposed to those that it started from or caught up with.
import type { ReflogEntry } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { readLaneLogs } from "./lane_log.ts";
import { type LaneRecord, laneRecords } from "./lane_record.ts";

const MADE_A_COMMIT =
  /^(commit|cherry-pick|revert|am)\b|: Merge made by|^holdfast: (merge |restore$|commit$)/;
const TOOK_OVER = /^(reset|branch|Branch)\b|: [Ff]ast-forward$|^holdfast: (fast-forward|undo update) /;
const REBASED = /(?:\(finish\):|^holdfast: replay) .* onto ([0-9a-f]+)$/;
const REPLAYED = /^holdfast: replay /;
const COPIED = /^Branch: copied /;
const CREATED = /^branch: Created from (.*)$/;
const MOVED_BY_HAND = /^reset\b|^merge .*: Fast-forward$/;

/** How many of a lane's earlier tips are taken from its reflog. */
const MOST_LOGGED_TIPS = 200;

export interface Range {
  fork: string;
  tip: string;
}

export class Ownership {
  /** Each own commit that was once the lane's tip, newest first, and the commit that it was built on. */
  private readonly made = new Map<string, { on: string | undefined; isRebase: boolean }>();
  /** Commits that the lane started from, or was moved to, without making them. */
  private readonly adopted = new Set<string>();
  /** The reflog has every move since the branch was made, so a commit that it does not show is another branch's. */
  private readonly isComplete: boolean;

  constructor(
    name: string,
    readonly log: readonly ReflogEntry[],
    readonly record: Pick<LaneRecord, "isFresh" | "base" | "parent"> | undefined,
  ) {
    const source = CREATED.exec(log.at(-1)?.message ?? "")?.[1];
    // A branch made from the remote's branch of the same name, or from a commit id, may start with its own commits.
    let isComplete = source !== undefined && !source.endsWith(`/${name}`) && !/^[0-9a-f]{7,}$/.test(source);
    let hasCommitted = false;
    const oldestFirst: [string, { on: string | undefined; isRebase: boolean }][] = [];
    for (const { oid, parents, message } of [...log].reverse()) {
      const onto = REBASED.exec(message)?.[1];
      if (onto !== undefined) {
        if (onto !== oid) oldestFirst.push([oid, { on: onto, isRebase: true }]);
        // git's rebase may build on a commit of the lane's own. A replay never does.
        if (onto === oid || REPLAYED.test(message)) this.adopted.add(onto);
      } else if (MADE_A_COMMIT.test(message)) {
        // After a merge, the lane's work is what it has beyond the side that it merged.
        if (parents.length < 2 || hasCommitted) {
          oldestFirst.push([oid, { on: parents.at(-1), isRebase: false }]);
        }
        hasCommitted ||= parents.length < 2;
      } else if (!TOOK_OVER.test(message) || /^pull\b/.test(message)) isComplete = false;
      else if (isComplete || !CREATED.test(message)) this.adopted.add(oid);
    }
    for (const [oid, step] of oldestFirst.reverse()) this.made.set(oid, step);
    if (record?.isFresh) this.adopted.add(record.base);
    this.isComplete = isComplete;
  }

  /** Whether the lane made the commit. Undefined where neither the reflog nor `start`'s record says. */
  owns(oid: string): boolean | undefined {
    if (this.made.has(oid)) return true;
    if (this.adopted.has(oid)) return false;
    return this.isComplete && ![...this.made.values()].some(({ isRebase }) => isRebase) ? false : undefined;
  }

  hasNoCommits(tip: string): boolean {
    return this.made.size === 0 && this.owns(tip) === false;
  }

  /** Whether a person brought the lane to `oid` by a reset or a fast-forward, as to work made on another branch. */
  wasMovedTo(oid: string): boolean {
    return MOVED_BY_HAND.test(this.log.findLast((entry) => entry.oid === oid)?.message ?? "");
  }

  /** Whether the lane was reset after it had stood at `oid`. */
  wasReset(oid: string): boolean {
    const since = this.log.slice(0, this.log.findIndex((entry) => entry.oid === oid) + 1);
    return since.some(({ message }) => /^(reset|branch: Reset)\b/.test(message));
  }

  /** The own commits at which the lane stood until it was at `tip`, newest first. */
  tipsUpTo(tip: string): string[] {
    const tips = new Set(logUpTo(this.log, tip).map(({ oid }) => oid));
    return [...tips].filter((oid) => this.made.has(oid)).slice(0, MOST_LOGGED_TIPS);
  }

  /** Those tips, the commits that they were built on, and the commit that the lane took from its parent. */
  commitsToRead(tip: string): string[] {
    const ofParent = this.log.find(({ oid }) => oid === this.record?.parent?.at)?.oid;
    return this.tipsUpTo(tip).flatMap((oid) => [oid, this.runEndingIn(oid)?.fork ?? oid]).concat(
      ofParent ?? [],
    );
  }

  /** For a lane that `start` made, and whose reflog does not show `tip`: the range from where it started. */
  unloggedRun(tip: string): Range | null {
    return this.record?.isFresh && this.owns(tip) === undefined ? { fork: this.record.base, tip } : null;
  }

  /** The unbroken run of own commits that ends in `tip`. */
  runEndingIn(tip: string): Range | null {
    let fork: string | undefined = tip;
    const seen = new Set<string>();
    while (fork !== undefined && this.made.has(fork) && !seen.has(fork)) {
      seen.add(fork);
      fork = this.made.get(fork)?.on;
    }
    return fork === undefined || fork === tip ? null : { fork, tip };
  }
}

/** The reflog as it was when its lane last stood at `tip`. */
export function logUpTo(log: readonly ReflogEntry[], tip: string): readonly ReflogEntry[] {
  const at = log.findIndex(({ oid }) => oid === tip);
  return at < 0 ? [] : log.slice(at);
}

/** The commits at which a lane has stood, by how it first came to each. */
export interface Stops {
  made: Set<string>;
  /** It started there, was moved there, or was rebased onto it. */
  taken: Set<string>;
  /** As after a pull, which may bring the lane's own commits or another's. */
  unclear: Set<string>;
  /** The revision that it was created from, as that was typed. */
  source?: { name: string; at: string };
  /** The reflog begins where the branch was made, and has no unclear move. */
  isComplete: boolean;
}

export function stopsOf(name: string, whole: readonly ReflogEntry[]): Stops {
  // `git branch --copy` gives the copy the reflog of the original.
  const copiedAt = whole.findIndex(({ message }) => COPIED.test(message));
  const log = copiedAt < 0 ? whole : whole.slice(0, copiedAt + 1);
  const [made, taken, unclear] = [new Set<string>(), new Set<string>(), new Set<string>()];
  const note = (kind: Set<string>, oid: string): void => {
    if (!made.has(oid) && !taken.has(oid) && !unclear.has(oid)) kind.add(oid);
  };
  const first = log.at(-1);
  const source = CREATED.exec(first?.message ?? "")?.[1];
  for (const entry of log.toReversed()) {
    const { oid, message } = entry;
    const onto = REBASED.exec(message)?.[1];
    const isFromRemote = /^pull\b/.test(message) || (entry === first && source?.endsWith(`/${name}`));
    if (onto !== undefined) note(taken, onto);
    const isMade = onto !== undefined || MADE_A_COMMIT.test(message);
    note(isMade ? made : TOOK_OVER.test(message) && !isFromRemote ? taken : unclear, oid);
  }
  const isComplete = (source !== undefined || copiedAt >= 0) && unclear.size === 0;
  return {
    made,
    taken,
    unclear,
    isComplete,
    source: first && source ? { name: source, at: first.oid } : undefined,
  };
}

/** `branches` must exist. Any other name gets an ownership that knows nothing. */
export async function readOwnership(
  repo: Repository,
  branches: string[],
): Promise<(name: string) => Ownership> {
  const logs = await readLaneLogs(repo, branches);
  const records = laneRecords(repo);
  const known = new Map(
    branches.map((name) => [name, new Ownership(name, logs.get(name) ?? [], records.get(name))]),
  );
  return (name) => known.get(name) ?? new Ownership(name, [], undefined);
}
