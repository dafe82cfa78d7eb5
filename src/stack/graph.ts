// This folder says which lanes build on which. A lane that starts from another's unlanded commits has that lane as its
// parent.
//
//   Which lane made each commit?                       makers.ts
//   What is below a lane, and what has become of it?   this file
//   Who brings which commit, in a landing's order?     shares.ts
import { type Audited, auditLanes } from "../audit/audit.ts";
import type { Audit } from "../audit/audit_result.ts";
import type { History, Span } from "../audit/history.ts";
import type { LaneTip } from "../audit/lanes.ts";
import type { ReflogEntry, Refs } from "../git/refs.ts";
import type { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import { must } from "../system/errors.ts";
import { count } from "../system/text.ts";
import { type Maker, Makers } from "./makers.ts";
import { inStackOrder } from "./shares.ts";

/** A lane below another: its parent, its parent's parent, and so on. */
export interface Below {
  name: string;
  /**
   * `open`: it still has the commits that the upper lane has of it. `rewritten`: it was amended, rebased or reset
   * since. `landed`: the target has a squashed or rebased copy of those commits.
   */
  state: "open" | "rewritten" | "dropped" | "landed";
  /** Its commits in the upper lane, parents first. None where it had made no commit when the upper lane started. */
  commits: string[];
  /** Where it is now. Null once it is gone, or has nothing left to land. */
  tip: string | null;
  /** Its reflog. */
  log: readonly ReflogEntry[];
  /** The id of the drop. Absent where plain git has deleted its branch. */
  droppedBy?: string;
}

/** The commits that one lane has of another. */
interface Debt {
  maker: Maker;
  commits: string[];
}

export class LaneGraph {
  /** The audits, where the commits of a parent that has landed no longer count as the lane's. */
  readonly audits: Audit[];
  private readonly auditOf: Map<string, Audit>;

  private constructor(
    readonly history: History,
    audits: Audit[],
    private readonly makers: Makers,
    private readonly links: Map<string, Below[]>,
  ) {
    this.auditOf = new Map(
      audits.map((audit) => [audit.name, withoutLandedParent(history, audit, this.below(audit.name).at(-1))]),
    );
    this.audits = Array.from(this.auditOf.values(), (audit) => {
      const [parent] = this.unlandedBelow(audit.name);
      const own = parent && audit.state === "ready" ? this.ownCommits(audit.name).commits.length : 0;
      return own > 0
        ? { ...audit, evidence: `${count(own, "commit")} to land, after those of ${parent?.name}` }
        : audit;
    });
  }

  /** The graph of the audited lanes. Their parents are looked for among all lanes. Writes throw-away objects. */
  static async read(context: Context, target: Target, refs: Refs, audited: Audited): Promise<LaneGraph> {
    const { history, audits } = audited;
    const makers = await Makers.read(context, target, refs, audited);
    const debts = new Map(audits.flatMap((audit): [Audit, Debt[]][] => {
      const lane = makers.living.get(audit.name);
      const found = lane && (audit.ahead > 0 || audit.state === "empty")
        ? debtsOf(history, makers, lane)
        : [];
      return found.length > 0 ? [[audit, found]] : [];
    }));
    const fates = await Fates.read(audited, [...debts.values()].flat());
    const links = new Map(Array.from(debts, ([audit, own]) => {
      const lane = must(makers.living.get(audit.name));
      return [audit.name, linksOf(lane, own, fates, history.ancestors(audit.copied ? [audit.copied] : []))];
    }));
    return new LaneGraph(history, audits, makers, links);
  }

  /** The lanes below `lane`, its parent first. The list ends at the first that has landed as a copy. */
  below(lane: string): readonly Below[] {
    return this.links.get(lane) ?? [];
  }

  /** Those of them whose commits the lane has, and the target lacks. */
  unlandedBelow(lane: string): Below[] {
    return this.below(lane).filter(({ state, commits }) => state !== "landed" && commits.length > 0);
  }

  /** Null for a lane that builds on the target, also once its parent has landed. */
  parentOf(lane: string): Below | null {
    const [parent] = this.below(lane);
    return parent && parent.state !== "landed" ? parent : null;
  }

  /** Whether one of the two lanes is below the other. */
  areStacked(a: string, b: string): boolean {
    const isBelow = (lower: string, upper: string): boolean =>
      this.below(upper).some(({ name }) => name === lower);
    return isBelow(a, b) || isBelow(b, a);
  }

  /** The lane's commits that are neither on the target nor of a lane below it. */
  ownCommits(lane: string): Span {
    const { tip, copied } = must(this.auditOf.get(lane));
    const others = [...this.below(lane).flatMap(({ commits }) => commits), ...copied ? [copied] : []];
    return this.history.beyondTarget(tip, this.history.ancestors(others));
  }

  /** The other living lanes whose commits would land with `lane`: its parents, and those that it has merged. */
  carriedBy(lane: string): string[] {
    if (!this.makers.borrowers.has(lane)) return [];
    const parents = this.below(lane).filter(({ state, commits }) => state === "open" && commits.length > 0);
    const own = this.makers.living.get(lane);
    const merged = this.ownCommits(lane).commits.filter(({ oid }) =>
      !this.makers.hasAdopted(lane, oid) && !this.makers.shared.has(oid)
    )
      .flatMap(({ oid }) => this.makers.of(oid, own) ?? []).filter((maker) =>
        maker.fate === "living" && maker !== own
      );
    return [...new Set([...parents, ...merged].map(({ name }) => name))];
  }

  /** `lanes` in their order, except that each comes after those that it is stacked on. */
  inOrder<Lane extends { name: string; tip: string }>(lanes: readonly Lane[]): Lane[] {
    return inStackOrder(this.history, lanes, (lane) => this.below(lane).map(({ name }) => name));
  }
}

/** Follows the lane's first parents down. Each run of commits that another lane made is a debt to that lane. */
function debtsOf(history: History, makers: Makers, lane: Maker): Debt[] {
  const chain = [lane];
  const makerOf = new Map<string, Maker>();
  const isOpen = (oid: string): boolean => history.isBeyondTarget(oid) && !makers.shared.has(oid);
  for (
    const oid of makers.borrowers.has(lane.name) ? history.lineFrom(lane.tip, isOpen).filter(isOpen) : []
  ) {
    const above = must(chain.at(-1));
    const found = makers.of(oid, above) ?? above;
    const maker = found.name === above.name || makers.hasAdopted(above.name, oid) ? above : found;
    // A lane that has commits below another's has only taken those in. They count as its own.
    if (chain.includes(maker)) chain.length = chain.indexOf(maker) + 1;
    else chain.push(maker);
    makerOf.set(oid, maker);
  }
  const debts = new Map(
    chain.slice(1).map((maker): [Maker | undefined, Debt] => [maker, { maker, commits: [] }]),
  );
  for (const { oid } of debts.size > 0 ? history.beyondTarget(lane.tip).commits : []) {
    debts.get(makerOf.get(oid) ?? makers.of(oid, lane))?.commits.push(oid);
  }
  const idle = idleParentOf(makers, lane);
  return [...idle && !debts.has(idle) ? [{ maker: idle, commits: [] }] : [], ...debts.values()];
}

/** The lane that `start --base` named, if that had made no commit yet. A mere copy of a branch is no such lane. */
function idleParentOf({ living }: Makers, { name, record }: Maker): Maker | undefined {
  const { name: recorded = name, at = "" } = record?.parent ?? {};
  const parent = recorded === name ? undefined : living.get(recorded);
  return parent?.stops.taken.has(at) && (parent.record || parent.stops.made.size > 0) ? parent : undefined;
}

/** What the audit says of the parents. */
class Fates {
  private readonly known = new Map<string, { audit: Audit; has: Set<string>; landed: Set<string> }>();

  /** Audits the parents that were not audited yet, and then the old commits of those that no longer have them. */
  static async read(audited: Audited, debts: readonly Debt[]): Promise<Fates> {
    const fates = new Fates();
    const { repo, target } = audited.history;
    const auditMissing = async (lanes: LaneTip[]): Promise<void> => {
      const wanted = new Map(lanes.map((lane) => [keyOf(lane), lane]));
      fates.add(audited, wanted);
      const missing = [...wanted].filter(([key]) => !fates.known.has(key)).map(([, lane]) => lane);
      if (missing.length > 0) fates.add(await auditLanes(repo, target, missing), wanted);
    };
    await auditMissing(debts.map(({ maker }) => laneOf(maker, maker.tip)));
    await auditMissing(
      debts.filter((debt) => fates.isWithdrawn(debt) && !fates.hasLanded(debt))
        .map(({ maker, commits }) => laneOf(maker, must(commits.at(-1)))),
    );
    return fates;
  }

  private add({ history, audits }: Audited, wanted: ReadonlyMap<string, LaneTip>): void {
    for (const audit of audits.filter((one) => wanted.has(keyOf(one)) && !this.known.has(keyOf(one)))) {
      const { tip, ahead, state, landedRange, copied } = audit;
      const landed = [ahead === 0 && state !== "empty" ? tip : null, landedRange?.tip, copied];
      this.known.set(keyOf(audit), {
        audit,
        has: new Set(history.beyondTarget(tip).commits.map(({ oid }) => oid)),
        landed: history.ancestors(landed.flatMap((oid) => oid ?? [])),
      });
    }
  }

  auditOf(maker: Maker): Audit {
    return must(this.known.get(keyOf(maker))).audit;
  }

  /** Null where the maker has no commit that the target lacks, or all of them have landed. */
  openTipOf(maker: Maker): string | null {
    const { audit: { ahead, state }, has } = must(this.known.get(keyOf(maker)));
    return maker.fate === "living" && has.size > 0 && (ahead > 0 || state === "empty") ? maker.tip : null;
  }

  isWithdrawn({ maker, commits }: Debt): boolean {
    const { has } = must(this.known.get(keyOf(maker)));
    return commits.some((oid) => maker.fate !== "living" || !has.has(oid));
  }

  hasLanded({ maker: { name, tip }, commits }: Debt): boolean {
    return [tip, commits.at(-1) ?? tip].some((at) => {
      const landed = this.known.get(keyOf({ name, tip: at }))?.landed;
      return commits.length > 0 && commits.every((oid) => landed?.has(oid));
    });
  }
}

const keyOf = ({ name, tip }: { name: string; tip: string }): string => `${tip} ${name}`;

function laneOf({ name, fate }: Maker, tip: string): LaneTip {
  return { name, tip, hasBranch: fate === "living" };
}

/** `copied` has the lane's commits of which its own audit has found copies on the target. */
function linksOf(lane: Maker, debts: Debt[], fates: Fates, copied: ReadonlySet<string>): Below[] {
  const links: Below[] = [];
  for (const [at, debt] of debts.entries()) {
    const { maker, commits } = debt;
    const { name, log, droppedBy } = maker;
    const link = { name, commits, log, droppedBy, tip: fates.openTipOf(maker) };
    const { landedRange, ahead } = fates.auditOf(maker);
    if (commits.length === 0) {
      const isMoved = fates.isWithdrawn({ maker, commits: debts[at + 1]?.commits ?? [] });
      if (!landedRange) links.push({ ...link, state: isMoved ? "rewritten" : "open" });
    } else if (commits.every((oid) => copied.has(oid)) || fates.hasLanded(debt)) {
      return [...links, { ...link, state: "landed", tip: null }];
    } else if (!fates.isWithdrawn(debt)) links.push({ ...link, state: "open" });
    else if (maker.fate === "removed" && !droppedBy && ahead > 0) {
      // It has landed on another target, as on a protected branch.
      return links;
    } else {
      const isDropped = maker.fate === "gone" || (droppedBy !== undefined && ahead > 0);
      const isCopy = links.length === 0 && commits.at(-1) === lane.tip && !lane.record?.parent;
      // A backup keeps the commits that its branch has given up.
      if (isCopy && (!isDropped || maker.fate === "gone")) continue;
      links.push({ ...link, state: isDropped ? "dropped" : "rewritten" });
    }
  }
  return links;
}

/** Makes the last commit of a parent that has landed the lane's merge base, so that the lane brings only its own changes. */
function withoutLandedParent(history: History, audit: Audit, parent: Below | undefined): Audit {
  const upTo = parent?.state === "landed" ? parent.commits.at(-1) : undefined;
  if (!parent || !upTo || history.ancestors(audit.copied ? [audit.copied] : []).has(upTo)) return audit;
  const ahead = history.beyondTarget(audit.tip, history.ancestors([upTo])).commits.length;
  const isReady = audit.state === "ready";
  return {
    ...audit,
    ahead,
    copied: upTo,
    copiedAs: undefined,
    mergesFromCopy: true,
    ...isReady && { evidence: `${count(ahead, "commit")} to land, after those of ${parent.name}` },
    ...isReady && ahead === 0 && { state: "empty", evidence: "it has no commit of its own" },
  };
}
