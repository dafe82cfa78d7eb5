// Which commits a lane made itself, as opposed to those that it started from or caught up with.
import { branchRef, readReflogs, type ReflogEntry } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { type LaneRecord, laneRecords } from "./lane_record.ts";

const MADE_A_COMMIT = /^(commit|cherry-pick|revert|am)\b|: Merge made by|^holdfast: merge /;
const TOOK_OVER = /^(reset|branch|Branch)\b|: [Ff]ast-forward$|^holdfast: fast-forward /;
const REBASED = /\(finish\): .* onto ([0-9a-f]+)$/;
const CREATED = /^branch: Created from (.*)$/;

export interface Range {
  fork: string;
  tip: string;
}

export class Ownership {
  /** Each own commit that was once the lane's tip, newest first, and the commit that it was built on. */
  private readonly made = new Map<string, { on: string | undefined; isRebase: boolean }>();
  /** Commits that the lane is known to have taken over. */
  private readonly adopted = new Set<string>();
  /** The log tells the lane's whole life, so a commit that it does not show is someone else's. */
  private readonly isComplete: boolean;

  constructor(name: string, log: readonly ReflogEntry[], readonly record: LaneRecord | undefined) {
    const source = CREATED.exec(log.at(-1)?.message ?? "")?.[1];
    // A branch made from its remote namesake, or from a bare id, may have been born with its work.
    let isComplete = source !== undefined && !source.endsWith(`/${name}`) && !/^[0-9a-f]{7,}$/.test(source);
    let hasCommitted = false;
    const oldestFirst: [string, { on: string | undefined; isRebase: boolean }][] = [];
    for (const { oid, parents, message } of [...log].reverse()) {
      const onto = REBASED.exec(message)?.[1];
      if (onto !== undefined) {
        if (onto !== oid) oldestFirst.push([oid, { on: onto, isRebase: true }]);
        else this.adopted.add(oid);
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

  /** Undefined where neither the reflog nor the record tells. */
  owns(oid: string): boolean | undefined {
    if (this.made.has(oid)) return true;
    if (this.adopted.has(oid)) return false;
    return this.isComplete && ![...this.made.values()].some(({ isRebase }) => isRebase) ? false : undefined;
  }

  hasNoCommits(tip: string): boolean {
    return this.made.size === 0 && this.owns(tip) === false;
  }

  /** The newest commit that the lane made. */
  latest(): string | undefined {
    return this.made.keys().next().value;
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

/** `branches` must exist. Any other name gets an ownership that knows nothing. */
export async function readOwnership(
  repo: Repository,
  branches: string[],
): Promise<(name: string) => Ownership> {
  const logs = await readReflogs(repo, branches.map(branchRef));
  const records = laneRecords(repo);
  const known = new Map(
    branches.map((name) => [name, new Ownership(name, logs.get(branchRef(name)) ?? [], records.get(name))]),
  );
  return (name) => known.get(name) ?? new Ownership(name, [], undefined);
}
