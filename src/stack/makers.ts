// Finds out which lanes made the commits that other lanes have. Lanes that made all their commits cost no git call.
import type { Audited } from "../audit/audit.ts";
import type { History } from "../audit/history.ts";
import { readLaneLogs } from "../audit/lane_log.ts";
import { laneRecords } from "../audit/lane_record.ts";
import { MISSION_BRANCH_PREFIX } from "../audit/lanes.ts";
import { type Ownership, type Stops, stopsOf } from "../audit/ownership.ts";
import {
  branchesThatStoodAt,
  branchName,
  HEADS,
  readRefs,
  type ReflogEntry,
  type Refs,
} from "../git/refs.ts";
import { protectedBy } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import { must } from "../system/errors.ts";
import { adoptedBy } from "./adoption.ts";
import { type Copy, copyKeyOf, exactCopies, likelyCopies } from "./rebased.ts";
import { removedLanes } from "./removed.ts";

/** A lane that has made commits, or that a lane was started from. */
export interface Maker {
  name: string;
  /** `removed`: by holdfast. `gone`: its branch was deleted by other means, and `tip` is only the newest commit known. */
  fate: "living" | "removed" | "gone";
  tip: string;
  log: readonly ReflogEntry[];
  stops: Stops;
  record?: Ownership["record"];
  droppedBy?: string;
}

/** A revision that is no branch's name, whether or not such a branch is left. */
const NO_BRANCH = /^refs\/|^([A-Z_]*HEAD|[0-9a-f]{7,}|@|-)$|[~^:]|@\{/;

/** Whether a branch stays out of stacks. A mission has its own plan of which lane builds on which. */
export function standsApart({ name: target, config }: Target): (branch: string) => boolean {
  const isProtected = protectedBy(config);
  return (branch) => branch === target || isProtected(branch) || branch.startsWith(MISSION_BRANCH_PREFIX);
}

export class Makers {
  /** The audited lanes, and the others that have stood at one of their commits. */
  readonly living = new Map<string, Maker>();
  /** The commits that a protected branch or the remote's target has. No lane answers for those. */
  shared: ReadonlySet<string> = new Set();
  /** The audited lanes that may have commits of others. */
  readonly borrowers = new Set<string>();
  /** Each commit's makers, by the best evidence that there is for it. */
  private readonly makers = new Map<string, Maker[]>();
  private removed: Maker[] = [];
  private readonly adoptions = new Map<string, Set<string>>();

  private constructor(private readonly context: Context, private readonly history: History) {}

  static async read(context: Context, target: Target, refs: Refs, audited: Audited): Promise<Makers> {
    const { history, audits, ownershipOf } = audited;
    const found = new Makers(context, history);
    const isApart = standsApart(target);
    const copies = new Map<Maker, Copy[]>();
    for (const { name, tip } of audits.filter(({ name }) => !isApart(name))) {
      const { log, record } = ownershipOf(name);
      const lane = livingLane(name, tip, log, record);
      found.living.set(name, lane);
      // Without a recorded parent, a rebased branch may as well be the successor of the one that it was made from.
      if (record?.parent) copies.set(lane, likelyCopies(history, tip, lane.stops));
      if (copies.get(lane)?.length || mayHaveCommitsOfOthers(history, lane)) found.borrowers.add(name);
    }
    const recorded = [...found.living.values()].flatMap(({ record }) => record?.parent?.name ?? [])
      .filter((name) => refs.branch(name) !== undefined);
    if (found.borrowers.size === 0 && recorded.length === 0) return found;

    const tips = audits.filter(({ name }) => found.borrowers.has(name)).map(({ tip }) => tip);
    const originals = [...copies.values()].flat().map(({ original }) => original.oid);
    const commits = new Set(history.beyondTarget([...tips, ...originals]).commits.map(({ oid }) => oid));
    await found.readOthers(target, refs, commits, recorded);
    const living = [...found.living.values()];
    found.mark(living, ({ stops }) => stops.made);
    if (found.unexplained(commits).length > 0) await found.markRemoved(refs, commits, isApart);
    found.mark(living, mayHaveMade);
    await found.markSources(refs, commits, isApart);
    await found.markCopies(copies);
    return found;
  }

  /** The lane that made the commit, if anything says so. `above` has a later commit, and is preferred in a tie. */
  of(oid: string, above?: Maker): Maker | undefined {
    const makers = this.makers.get(oid) ?? [];
    const isAbove = makers.some(({ name }) => name === above?.name);
    if (isAbove && (above?.tip === oid || above?.stops.made.has(oid))) return above;
    return makers.find(({ tip }) => tip === oid) ?? (isAbove ? above : makers[0]);
  }

  /** Whether the lane has made the commit its own by `update --adopt`, or the commit is a replay of such a one. */
  hasAdopted(lane: string, oid: string): boolean {
    const keyOf = (one: string): string =>
      this.history.isBeyondTarget(one) ? copyKeyOf(this.history.commit(one)) : one;
    const keys = this.adoptions.get(lane) ?? new Set(adoptedBy(this.context.repo, lane).map(keyOf));
    this.adoptions.set(lane, keys);
    return keys.size > 0 && keys.has(keyOf(oid));
  }

  private async readOthers(
    target: Target,
    refs: Refs,
    commits: Set<string>,
    recorded: string[],
  ): Promise<void> {
    const { repo } = this.context;
    const isOther = (name: string): boolean => name !== target.name && !this.living.has(name);
    const branches = [...refs.under(HEADS)].filter(([name]) => isOther(name));
    const names = new Set([
      ...recorded,
      ...branches.filter(([, tip]) => commits.has(tip)).map(([name]) => name),
      ...branchesThatStoodAt(repo, branches.map(([name]) => name), commits),
      ...commits.size > 0 ? refs.detached.keys() : [],
    ].filter(isOther));
    const records = names.size > 0 ? laneRecords(repo) : undefined;
    const isApart = standsApart(target);
    const shared = target.upstream ? [target.upstream.tip] : [];
    for (const [name, log] of await readLaneLogs(repo, [...names])) {
      const tip = refs.lane(name);
      if (tip === undefined) continue;
      if (isApart(name)) shared.push(tip, ...log.map(({ oid }) => oid));
      else this.living.set(name, livingLane(name, tip, log, records?.get(name)));
    }
    this.shared = this.history.ancestors(shared.filter((oid) => this.history.isBeyondTarget(oid)));
  }

  /** Names `lanes` as the makers of their commits, where no better evidence has named any. */
  private mark(lanes: readonly Maker[], commitsOf: (lane: Maker) => Iterable<string>): void {
    const added = new Map<string, Maker[]>();
    for (const lane of lanes) {
      for (const oid of commitsOf(lane)) {
        if (!this.makers.has(oid) && !added.get(oid)?.push(lane)) added.set(oid, [lane]);
      }
    }
    for (const [oid, makers] of added) this.makers.set(oid, makers);
  }

  /** The commits that a lane has started from or was moved to, and that have no maker yet. */
  private unexplained(commits: Set<string>): string[] {
    return [...this.living.values()].flatMap((
      { stops, record },
    ) => [...stops.taken, record?.parent?.at ?? ""])
      .filter((oid) => commits.has(oid) && !this.makers.has(oid) && !this.shared.has(oid));
  }

  private async markRemoved(
    refs: Refs,
    commits: Set<string>,
    isApart: (name: string) => boolean,
  ): Promise<void> {
    const removed = (await removedLanes(this.context, refs)).filter(({ name }) => !isApart(name))
      .map((lane): Maker => ({ ...lane, fate: "removed", stops: stopsOf(lane.name, lane.log) }));
    this.removed = removed;
    // A lane that was started again under its name, such as from the remote, has taken its commits back.
    const isBack = ({ name }: Maker, oid: string): boolean =>
      this.living.get(name)?.log.some((entry) => entry.oid === oid) ?? false;
    for (const commitsOf of [(lane: Maker) => lane.stops.made, mayHaveMade]) {
      this.mark(
        removed,
        (lane) => [...commitsOf(lane)].filter((oid) => commits.has(oid) && !isBack(lane, oid)),
      );
    }
  }

  /** An exact copy belongs to the maker of its original, unless a commit of the rebased lane lies below it. */
  private async markCopies(likely: ReadonlyMap<Maker, Copy[]>): Promise<void> {
    const isOfAnother = (oid: string, lane: Maker): boolean => (this.of(oid, lane) ?? lane) !== lane;
    const open = [...likely].flatMap(([lane, copies]) =>
      copies.filter(({ copy, original }) =>
        !isOfAnother(copy.oid, lane) && isOfAnother(original.oid, lane) &&
        !this.hasAdopted(lane.name, original.oid)
      )
        .map((copy) => ({ ...copy, lane }))
    );
    const exact = await exactCopies(this.history, [...new Map(open.map((one) => [one.copy, one])).values()]);
    for (const { copy: { oid, parents }, original, lane } of open) {
      if (
        !exact.has(oid) || parents.some((one) => this.history.isBeyondTarget(one) && !isOfAnother(one, lane))
      ) continue;
      this.makers.set(oid, [must(this.of(original.oid, lane))]);
    }
  }

  /** The last resort: the branch that `start` recorded, or that the reflog says a lane was created from. */
  private async markSources(
    refs: Refs,
    commits: Set<string>,
    isApart: (name: string) => boolean,
  ): Promise<void> {
    const { repo } = this.context;
    const open = new Set(this.unexplained(commits));
    const remotes = [...repo.settings.subsections("remote", "url").keys()];
    const sources = [...this.living.values()].flatMap(({ record, stops }) =>
      [record?.parent ?? [], stops.source ?? []].flat()
    )
      .map(({ name, at }) => ({ name: branchName(name), at }))
      .filter(({ name, at }) => open.has(at) && !isApart(name) && !NO_BRANCH.test(name))
      .filter(({ name }) => !remotes.some((remote) => name === remote || name.startsWith(`${remote}/`)));
    const gone = sources.filter(({ name }) => refs.branch(name) === undefined).map(({ name }) =>
      `refs/tags/${name}`
    );
    const tags = gone.length > 0 ? (await readRefs(repo, gone)).tips : undefined;
    for (const { name, at } of sources.filter(({ name }) => !tags?.has(`refs/tags/${name}`))) {
      const maker: Maker | undefined = refs.branch(name) !== undefined
        ? this.living.get(name)
        : this.removed.find((lane) => lane.name === name) ??
          { name, fate: "gone", tip: at, log: [], stops: stopsOf(name, []) };
      // A branch that only took the commit itself is a mere copy.
      if (maker && !maker.stops.taken.has(at)) this.mark([maker], () => [at]);
    }
  }
}

function livingLane(
  name: string,
  tip: string,
  log: readonly ReflogEntry[],
  record?: Ownership["record"],
): Maker {
  return { name, fate: "living", tip, log, stops: stopsOf(name, log), record };
}

/** Where the lane has stood, with nothing to say how it got there. */
function mayHaveMade({ tip, stops: { unclear, taken } }: Maker): string[] {
  return [...new Set([...unclear, tip])].filter((oid) => !taken.has(oid));
}

function mayHaveCommitsOfOthers(history: History, { tip, stops }: Maker): boolean {
  const { made, taken, isComplete } = stops;
  const isForeign = (oid: string): boolean => history.isBeyondTarget(oid) && !made.has(oid);
  return history.beyondTarget(tip).commits.some(({ oid, parents }) =>
    (isForeign(oid) && (!isComplete || taken.has(oid))) || parents.slice(1).some(isForeign)
  );
}
