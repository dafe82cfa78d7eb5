// Divides commits among lanes that land in some order: each commit comes with the first lane that has it.
import type { History, Span } from "../audit/history.ts";
import { groupBy } from "../system/collections.ts";

interface Tip {
  name: string;
  tip: string;
}

/** The commits that one lane adds to the target and to the lanes before it. */
export interface Share extends Span {
  /** The earlier lanes on whose commits it builds. */
  stackedOn: Set<string>;
}

/** For each lane, the earlier lanes on whose commits it builds. */
export type StackedOn = ReadonlyMap<string, ReadonlySet<string>>;

/** `copied` are commits that count as landed, with their ancestors. */
export function sharesOf(history: History, lanes: readonly Tip[], copied: string[] = []): Map<string, Share> {
  const laneOf = new Map<string, string | null>();
  for (const { oid } of history.beyondTarget(copied).commits) laneOf.set(oid, null);
  return new Map(lanes.map(({ name, tip }) => {
    const { commits, boundary } = history.beyondTarget(tip, laneOf);
    const stackedOn = new Set(boundary.flatMap((oid) => laneOf.get(oid) ?? []));
    for (const { oid } of commits) laneOf.set(oid, name);
    return [name, { commits, boundary, stackedOn }];
  }));
}

export function stackedOnOf(shares: ReadonlyMap<string, Share>): StackedOn {
  return new Map(Array.from(shares, ([name, { stackedOn }]) => [name, stackedOn]));
}

/** `lane`, and every lane that is stacked on it, directly or through others. */
export function withThoseStackedOn(lane: string, stackedOn: StackedOn): Set<string> {
  const lanes = new Set([lane]);
  for (const [name, below] of stackedOn) if ([...below].some((other) => lanes.has(other))) lanes.add(name);
  return lanes;
}

/** The order given, except that a lane comes after its parents, and after each lane whose tip it has. */
export function inStackOrder<Lane extends Tip>(
  history: History,
  lanes: readonly Lane[],
  parentsOf: (lane: string) => string[],
): Lane[] {
  const atTip = groupBy(lanes, ({ tip }) => tip);
  const named = new Map(lanes.map((lane) => [lane.name, lane]));
  const [seen, walked] = [new Set<Lane>(), new Set<string>()];
  const ordered: Lane[] = [];
  const place = (lane: Lane): void => {
    if (seen.has(lane)) return;
    seen.add(lane);
    for (const name of parentsOf(lane.name).reverse()) {
      const parent = named.get(name);
      // A parent that has merged its child comes after the child, which would otherwise have no commit left.
      if (parent && !seen.has(parent) && !hasMerged(parent, lane)) place(parent);
    }
    for (const { oid } of history.beyondTarget(lane.tip, walked).commits) {
      if (oid !== lane.tip) atTip.get(oid)?.forEach(place);
      walked.add(oid);
    }
    ordered.push(lane);
  };
  const hasMerged = (parent: Lane, child: Lane): boolean =>
    parent.tip !== child.tip && history.beyondTarget(parent.tip).commits.some(({ oid }) => oid === child.tip);
  lanes.forEach(place);
  return ordered;
}

/** The commits that the lanes have beyond the target. */
export function commitsOf(history: History, lanes: readonly Tip[]): string[] {
  return history.beyondTarget(lanes.map(({ tip }) => tip)).commits.map(({ oid }) => oid);
}

/** Whether the lanes have one of `commits` beyond the target, or fork from the target at one. */
export function buildsOn(history: History, lanes: readonly Tip[], commits: ReadonlySet<string>): boolean {
  const span = history.beyondTarget(lanes.map(({ tip }) => tip));
  return [...span.boundary, ...span.commits.map(({ oid }) => oid)].some((oid) => commits.has(oid));
}
