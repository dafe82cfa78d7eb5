// Early warning: which lanes touch the same files, committed or not, and which of those conflict.
import type { Audit } from "../audit/audit_result.ts";
import type { Clash } from "../audit/clashes.ts";
import { listUntrackedFiles } from "../git/checkout.ts";
import type { Pair } from "../git/diff.ts";
import type { Repository } from "../git/repository.ts";
import type { Worktree } from "../git/worktrees.ts";
import type { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import type { LaneGraph } from "../stack/graph.ts";
import { mapLimited } from "../system/async.ts";
import { groupBy } from "../system/collections.ts";
import { must, sentence } from "../system/errors.ts";
import { foldersAbove } from "../system/files.ts";
import type { CheckoutStatus } from "./checkouts.ts";
import { orWarn, type Warn } from "./or_warn.ts";
import { clashesIfCommitted, type TouchedFiles } from "./uncommitted_clashes.ts";

/** A file that more lanes touch is reported once, and not for each pair. That keeps the report linear. */
const MOST_PAIRED = 5;

/** Lanes that touch the same files, in commits that have yet to land or in uncommitted work. */
export interface Overlap {
  /** Two lanes. Where more than five touch a file, all of them. */
  between: string[];
  /** The files that each of them touches. */
  paths: string[];
  /** Those of `paths` on which they conflict, or would once their work is committed. */
  conflicts: string[];
  /** Those of `between` that take part in such a conflict. */
  conflicting: string[];
}

/** What is known from the lanes' commits. */
export interface CommittedWork {
  /** Every lane, with the files that it has yet to land. */
  paths: Map<Audit, string[]>;
  clashes: Clash[];
  /** Null where there is no lane. */
  graph: LaneGraph | null;
}

/**
 * The files that each lane's commits have yet to land. Those of the lanes below it do not count. Any other commit that
 * lanes share, as after a merge of one into another, counts for the lane with the fewest commits.
 */
export async function committedPaths(graph: LaneGraph): Promise<Map<Audit, string[]>> {
  const { history, audits } = graph;
  const lanes = audits.filter(({ ahead, isUnrelated }) => ahead > 0 && !isUnrelated)
    .sort((a, b) => a.ahead - b.ahead);
  const counted = new Set<string>();
  const ranges = lanes.map(({ name, tip, copied }): Pair[] => {
    const ofParents = new Set(graph.below(name).flatMap(({ commits }) => commits));
    const { commits, boundary } = history.beyondTarget(tip, {
      has: (oid) => counted.has(oid) || ofParents.has(oid),
    });
    for (const { oid } of commits) counted.add(oid);
    const below = [...boundary, ...copied ? [copied] : []].filter((oid) => history.isBeyondTarget(oid));
    return [must(history.baseOf(tip)), ...below].map((start) => [start, tip]);
  });
  const diffs = await history.changes(ranges.flat());
  const paths = new Map(audits.map((audit): [Audit, string[]] => [audit, []]));
  let next = 0;
  // A file is the lane's own only if it differs from each commit that the lane builds on.
  for (const [at, lane] of lanes.entries()) {
    const amount = must(ranges[at]).length;
    const changes = groupBy(diffs.slice(next, next += amount).flat(), ({ path }) => path);
    paths.set(lane, [...changes].flatMap(([path, { length }]) => length === amount ? [path] : []));
  }
  return paths;
}

/** The overlaps with a conflict come first. */
export async function findOverlaps(
  context: Context,
  target: Target,
  { paths, clashes, graph }: CommittedWork,
  checkouts: CheckoutStatus[],
  worktrees: Worktree[],
): Promise<Overlap[]> {
  // During a merge or the like, git's own changes cannot be told from the lane's.
  const atRest = groupBy(
    checkouts.filter(({ operation }) => !operation),
    ({ branch, path }) => branch ?? path,
  );
  const worktreeAt = new Map(worktrees.map((worktree) => [worktree.path, worktree]));
  const footprints = [...paths].filter(([{ isUnrelated }]) => !isUnrelated).map(([audit, committed]) => {
    const [own] = atRest.get(audit.name) ?? [];
    return { audit, committed, uncommitted: own?.inFlight ?? [], checkout: own && worktreeAt.get(own.path) };
  });
  const lanes = await withSharedFoldersOpened(context.repo, footprints);
  const touches = lanes.flatMap((lane) =>
    [...new Set([...lane.committed, ...lane.uncommitted])].map((path) => ({ path, lane }))
  );
  const areApart = (a: string, b: string): boolean => a !== b && !graph?.areStacked(a, b);
  const shared = new Map<string, TouchedFiles[]>();
  for (const [path, here] of groupBy(touches, ({ path }) => path)) {
    const all = here.map(({ lane }) => lane);
    const meeting = all.filter((one) => all.some((other) => areApart(one.audit.name, other.audit.name)));
    if (meeting.length > 0) shared.set(path, meeting);
  }
  const warn: Warn = (message) =>
    context.warn(sentence("Conflicts of uncommitted work could not be predicted: ", message));
  const all = await orWarn(warn, clashes, () => clashesIfCommitted(context.repo, target, shared, clashes));
  return overlapsOf(shared, all.filter(({ between }) => areApart(...between)), areApart);
}

/** git names an untracked folder as a whole. Its files are listed only where another lane works in that folder too. */
async function withSharedFoldersOpened(repo: Repository, lanes: TouchedFiles[]): Promise<TouchedFiles[]> {
  const isFolder = (path: string): boolean => path.endsWith("/");
  if (!lanes.some(({ uncommitted }) => uncommitted.some(isFolder))) return lanes;
  const visitors = groupBy(
    lanes.flatMap(({ committed, uncommitted }) => [
      ...new Set([...committed, ...uncommitted].flatMap(foldersAbove)),
    ]),
    (folder) => `${folder}/`,
  );
  const isShared = (path: string): boolean => (visitors.get(path)?.length ?? 0) > 1;
  return await mapLimited(lanes, async (lane) => {
    const { checkout, uncommitted } = lane;
    const folders = new Set(uncommitted.filter(isShared));
    const untracked = checkout && folders.size > 0 ? await listUntrackedFiles(repo, checkout) : [];
    const inside = untracked.filter((path) => foldersAbove(path).some((above) => folders.has(`${above}/`)));
    return { ...lane, uncommitted: [...uncommitted, ...inside].filter((path) => !isFolder(path)) };
  });
}

function overlapsOf(
  shared: Map<string, TouchedFiles[]>,
  clashes: Clash[],
  areApart: (a: string, b: string) => boolean,
): Overlap[] {
  const clashesOn = groupBy(
    clashes.flatMap(({ between, paths }) => paths.map((path) => ({ between, path }))),
    ({ path }) => path,
  );
  const meetings = [...shared.keys()].sort().flatMap((path) => {
    const names = must(shared.get(path)).map(({ audit }) => audit.name);
    const groups = names.length > MOST_PAIRED
      ? [names]
      : names.flatMap((first, at) =>
        names.slice(at + 1).filter((second) => areApart(first, second)).map((second) => [first, second])
      );
    return groups.map((between) => {
      const members = new Set(between);
      const here = clashesOn.get(path)?.filter((clash) => clash.between.every((name) => members.has(name)));
      return { between, path, conflicting: here?.flatMap((clash) => clash.between) ?? [] };
    });
  });
  const overlaps = [...groupBy(meetings, ({ between }) => between.join("\0")).values()].map((alike) => ({
    between: must(alike[0]).between,
    paths: alike.map(({ path }) => path),
    conflicts: alike.filter(({ conflicting }) => conflicting.length > 0).map(({ path }) => path),
    conflicting: [...new Set(alike.flatMap(({ conflicting }) => conflicting))].sort(),
  }));
  return overlaps.sort((a, b) => Math.sign(b.conflicts.length) - Math.sign(a.conflicts.length));
}
