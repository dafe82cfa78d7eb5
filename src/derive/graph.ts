// The source history, as a graph of originals.
import { type Commit, readCommits } from "../git/commits.ts";
import type { Repository } from "../git/repository.ts";
import { must } from "../system/errors.ts";

export interface Original extends Commit {
  /** Its index in a topological order, parents first. */
  position: number;
  children: string[];
  /** The date of its derived commit: its author date, but never before that of a parent. */
  seconds: number;
}

export class SourceGraph {
  private constructor(readonly head: string, readonly commits: ReadonlyMap<string, Original>) {}

  static async read(repo: Repository, head: string): Promise<SourceGraph> {
    const commits = new Map<string, Original>();
    for (const commit of await readCommits(repo, [head], ["--topo-order", "--reverse"])) {
      const parents = [...new Set(commit.parents)].map((oid) => must(commits.get(oid), "a parent"));
      for (const parent of parents) parent.children.push(commit.oid);
      const authored = Number(/ (\d{1,11}) [+-]\d+$/.exec(commit.author)?.[1] ?? 0);
      const seconds = Math.max(authored, ...parents.map((parent) => parent.seconds));
      commits.set(commit.oid, { ...commit, position: commits.size, children: [], seconds });
    }
    return new SourceGraph(head, commits);
  }

  get size(): number {
    return this.commits.size;
  }

  has(oid: string): boolean {
    return this.commits.has(oid);
  }

  get(oid: string): Original {
    return must(this.commits.get(oid), `the commit ${oid}`);
  }

  /** The number of stretches in which history neither forks nor merges. */
  countSegments(): number {
    return [...this.commits.values()].filter(({ parents: [first, second] }) =>
      first === undefined || second !== undefined || this.get(first).children.length > 1
    ).length;
  }

  /** `start` with all its ancestors, or with all its descendants. */
  reach(start: string, links: "parents" | "children"): Set<string> {
    const found = new Set([start]);
    for (const oid of found) for (const next of this.get(oid)[links]) found.add(next);
    return found;
  }

  /**
   * The commits from the head back to `anchor`, preferring first parents. Only their steps move the derived
   * branch. Each is the parent of the one before, so the branch only moves forward.
   */
  pathToHead(anchor: string | null): Set<string> {
    const after = anchor === null ? null : this.reach(anchor, "children");
    const path = new Set<string>();
    let oid: string | undefined = this.head;
    while (oid !== undefined && oid !== anchor) {
      path.add(oid);
      oid = this.get(oid).parents.find((parent) => after?.has(parent) ?? true);
    }
    return path;
  }

  /** The last `length` commits that lead to `oid` by first parents, oldest first. */
  window(oid: string, length: number): Original[] {
    const window: Original[] = [];
    let next: string | undefined = oid;
    while (next !== undefined && window.length < length) {
      window.push(this.get(next));
      next = this.get(next).parents[0];
    }
    return window.reverse();
  }
}
