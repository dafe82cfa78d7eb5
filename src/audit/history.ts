// The commit graph around a target and its lanes, read in a few git calls however many lanes there are.
import { type Commit, commonAncestor, lookUpCommits, readCommits } from "../git/commits.ts";
import { type Change, diffTrees, isFolderChange, type Pair } from "../git/diff.ts";
import { mergeCommits } from "../git/merge.ts";
import type { Repository } from "../git/repository.ts";
import { writeCommits } from "../git/write_commits.ts";
import { inBackground } from "../system/async.ts";
import { must } from "../system/errors.ts";
import { short } from "../system/text.ts";

/** Some commits, and those of their parents that are not among them. */
export interface Span {
  commits: Commit[];
  boundary: string[];
}

export interface Diff {
  files: Change[];
  /** The same, with each folder before what is in it. */
  withFolders: Change[];
}

const NO_DIFF: Diff = { files: [], withFolders: [] };

export class History {
  /** The target's first-parent chain, newest first, down to where the oldest lane forked. */
  readonly firstParents: string[] = [];
  private readonly commits = new Map<string, Commit>();
  /** The lanes' commits that the target lacks, numbered so that parents come first. */
  private readonly beyond = new Map<string, number>();
  /** For each commit of the target, the depth in `firstParents` of the commit that brought it in. */
  private readonly arrivals = new Map<string, number>();
  private readonly diffs = new Map<string, Promise<Diff>>();

  private constructor(readonly repo: Repository, readonly target: string) {}

  /** `extra` is read like a tip where the target lacks it. Where the target has it, it costs nothing. */
  static async read(
    repo: Repository,
    target: string,
    tips: readonly string[],
    extra = target,
  ): Promise<History> {
    const history = new History(repo, target);
    const ofLanes = await readCommits(repo, [...new Set([...tips, extra]), `^${target}`], [
      "--boundary",
      "--topo-order",
    ]);
    history.add(ofLanes);
    for (const { oid, isBoundary } of ofLanes.reverse()) {
      if (!isBoundary) history.beyond.set(oid, history.beyond.size);
    }
    const contacts = [...history.commits.keys(), ...tips].filter((oid) => !history.beyond.has(oid));
    await history.readTargetDownTo(await commonAncestor(repo, [target, ...contacts]));
    await history.include([target]);
    history.numberArrivals();
    return history;
  }

  /** Reads the target further down, until it takes in these commits of it. False where it did so already. */
  async readDownTo(oids: readonly string[]): Promise<boolean> {
    const below = oids.filter((oid) => this.arrival(oid) === this.firstParents.length);
    const floor = must(this.firstParents.at(-1));
    if (below.length === 0) return false;
    await this.readTargetDownTo(await commonAncestor(this.repo, [floor, ...below]));
    this.numberArrivals();
    return this.firstParents.at(-1) !== floor;
  }

  private add(commits: Iterable<Commit>): void {
    for (const commit of commits) this.commits.set(commit.oid, commit);
  }

  /** Makes sure that `commit(oid)` can answer for these. */
  async include(oids: readonly string[]): Promise<void> {
    this.add((await lookUpCommits(this.repo, oids.filter((oid) => !this.commits.has(oid)))).values());
  }

  private async readTargetDownTo(floor: string | null): Promise<void> {
    const range = floor === null ? [this.target] : [this.target, `^${floor}`];
    const read = floor === this.target ? [] : await readCommits(this.repo, range, ["--boundary"]);
    this.add(read);
    const above = new Set(read.filter(({ isBoundary }) => !isBoundary).map(({ oid }) => oid));
    this.firstParents.length = 0;
    for (let oid: string | undefined = this.target; oid; oid = this.commit(oid).parents[0]) {
      this.firstParents.push(oid);
      if (!above.has(oid)) break;
    }
    // If `floor` is on a side branch, read on down to where that branch forked.
    const end = must(this.firstParents.at(-1));
    if (floor !== null && end !== floor) await this.readTargetDownTo(above.has(end) ? null : end);
  }

  private numberArrivals(): void {
    this.arrivals.clear();
    for (let depth = this.firstParents.length - 1; depth >= 0; depth--) {
      const pending = [must(this.firstParents[depth])];
      for (let oid = pending.pop(); oid; oid = pending.pop()) {
        const commit = this.commits.get(oid);
        if (!commit || this.arrivals.has(oid)) continue;
        // A boundary commit that is no first parent is older than all of them.
        const isBelow = commit.isBoundary && oid !== this.firstParents[depth];
        this.arrivals.set(oid, isBelow ? this.firstParents.length : depth);
        if (!commit.isBoundary) pending.push(...commit.parents);
      }
    }
  }

  commit(oid: string): Commit {
    return must(this.commits.get(oid), `commit ${oid}`);
  }

  tree(oid: string): string {
    return this.commit(oid).tree;
  }

  isBeyondTarget(oid: string): boolean {
    return this.beyond.has(oid);
  }

  /**
   * The depth of the first parent that brought `oid` in. The target's tip has depth 0 and its first parent 1, so a
   * smaller depth is later. What was not read is deeper than all.
   */
  arrival(oid: string): number {
    return this.arrivals.get(oid) ?? this.firstParents.length;
  }

  /** The short id of the first parent at that depth. */
  nameAt(depth: number): string {
    return short(must(this.firstParents[depth]));
  }

  isFirstParent(oid: string): boolean {
    return this.firstParents[this.arrival(oid)] === oid;
  }

  /** The target's commits since the oldest fork. */
  targetCommits(): Commit[] {
    return [...this.arrivals.keys()].map((oid) => this.commit(oid));
  }

  /** Commits that the target lacks, in an order in which parents come first. */
  parentsFirst(oids: Iterable<string>): string[] {
    return [...oids].sort((a, b) => must(this.beyond.get(a)) - must(this.beyond.get(b)));
  }

  /** What the tips have beyond the target, and beyond the commits that are `known` to be there too. Parents first. */
  beyondTarget(tips: string | string[], known?: { has(oid: string): boolean }): Span {
    const span = this.span([tips].flat(), (oid) => this.beyond.has(oid) && !known?.has(oid));
    span.commits.sort((a, b) => must(this.beyond.get(a.oid)) - must(this.beyond.get(b.oid)));
    return span;
  }

  /** The newest merge base of `tip` and the target, if they share any history. */
  baseOf(tip: string): string | undefined {
    return this.newestOf(this.beyondTarget(tip).boundary)[0];
  }

  /** The depth of the newest first parent that a commit of the target descends from. It has seen no later change. */
  forkDepth(oid: string): number {
    for (let last = oid;;) {
      const [base] = this.isFirstParent(last) ? [] : this.newestOf(this.sideOf(last).boundary);
      if (base === undefined || base === last) return this.arrival(last);
      last = base;
    }
  }

  /** The commits that `tip` has beyond the target or, if it is merged, had beyond it then. */
  sideOf(tip: string): Span {
    if (this.isBeyondTarget(tip)) return this.beyondTarget(tip);
    const depth = this.arrival(tip);
    return this.span([tip], (oid) => this.arrivals.get(oid) === depth && !this.commit(oid).isBoundary);
  }

  /** `tip` and its first parents, as far as they are `isInside`, and then the first that is not. */
  lineFrom(tip: string, isInside = (oid: string): boolean => this.isBeyondTarget(oid)): string[] {
    const line = [tip];
    for (let oid: string | undefined = tip; oid && isInside(oid);) {
      oid = this.commit(oid).parents[0];
      if (oid) line.push(oid);
    }
    return line;
  }

  private span(tips: string[], isInside: (oid: string) => boolean): Span {
    const span: Span = { commits: [], boundary: [] };
    const seen = new Set(tips);
    for (const oid of seen) {
      if (!isInside(oid)) span.boundary.push(oid);
      else {
        span.commits.push(this.commit(oid));
        for (const parent of this.commit(oid).parents) seen.add(parent);
      }
    }
    return span;
  }

  /** Those of `oids` that are no ancestor of another. Of a span's boundary: its merge bases. */
  newestOf(oids: readonly string[]): string[] {
    if (oids.length < 2) return [...oids];
    const below = this.reachedFrom(oids.flatMap((oid) => this.commits.get(oid)?.parents ?? []));
    return oids.filter((oid) => !below.has(oid)).sort((a, b) => this.arrival(a) - this.arrival(b));
  }

  /** `oids` and their ancestors, as far as the graph was read. */
  ancestors(oids: readonly string[]): Set<string> {
    const seen = new Set(oids);
    for (const oid of seen) for (const parent of this.commits.get(oid)?.parents ?? []) seen.add(parent);
    return seen;
  }

  /** Says whether a commit is among `oids` and their ancestors, without a walk of the target's history. */
  reachedFrom(oids: readonly string[]): Pick<Set<string>, "has"> {
    // A first parent has all that arrived by then. This is the depth of the newest that the walk has met.
    let depth = Infinity;
    const isBelow = (oid: string): boolean => (this.arrivals.get(oid) ?? -1) >= depth;
    const seen = new Set(oids);
    for (const oid of seen) {
      if (this.isFirstParent(oid)) depth = Math.min(depth, this.arrival(oid));
      if (isBelow(oid)) continue;
      for (const parent of this.commits.get(oid)?.parents ?? []) seen.add(parent);
    }
    return { has: (oid) => seen.has(oid) || isBelow(oid) };
  }

  /** A throw-away commit of git's merge of each pair, conflict markers included. It counts as beyond the target. */
  async mergesOf(pairs: readonly Pair[]): Promise<string[]> {
    if (pairs.length === 0) return [];
    const questions = new Map(pairs.map(([ours, theirs]) => [`${ours} ${theirs}`, { ours, theirs }]));
    const answers = await mergeCommits(this.repo, [...questions.values()]);
    const written = await writeCommits(
      this.repo,
      answers.map(({ ours, theirs, tree }) => ({ parents: [ours, theirs], tree })),
    );
    const merges = new Map([...questions.keys()].map((key, at) => [key, must(written[at]).oid]));
    await this.include([...merges.values()]);
    for (const oid of merges.values()) if (!this.beyond.has(oid)) this.beyond.set(oid, this.beyond.size);
    return pairs.map((pair) => must(merges.get(pair.join(" "))));
  }

  /** The files that differ between pairs of commits. */
  async changes(pairs: readonly Pair[]): Promise<Change[][]> {
    return (await this.diffsOf(pairs)).map(({ files }) => files);
  }

  /** The files and folders that differ between pairs of commits. git is asked about each pair once. */
  diffsOf(pairs: readonly Pair[]): Promise<Diff[]> {
    const unknown = new Map<string, Pair>();
    const keys = pairs.map((pair) => {
      const [from, to] = [this.tree(pair[0]), this.tree(pair[1])];
      const key = `${from} ${to}`;
      if (from !== to && !this.diffs.has(key)) unknown.set(key, [from, to]);
      return key;
    });
    const answers = diffTrees(this.repo, [...unknown.values()], { folders: true });
    for (const [at, key] of [...unknown.keys()].entries()) {
      this.diffs.set(key, inBackground(answers.then((all) => diffOf(must(all[at])))));
    }
    return Promise.all(keys.map((key) => this.diffs.get(key) ?? NO_DIFF));
  }
}

function diffOf(withFolders: Change[]): Diff {
  return { withFolders, files: withFolders.filter((change) => !isFolderChange(change)) };
}
