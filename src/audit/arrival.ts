// Finds the commit by which another tool squashed, rebased or cherry-picked a range in, with no trailer to say so.
import type { Change } from "../git/diff.ts";
import type { Versions } from "../git/hunks.ts";
import { mergeTrees } from "../git/merge.ts";
import { modeOf } from "../git/objects.ts";
import { inBackground } from "../system/async.ts";
import { must } from "../system/errors.ts";
import { distinctiveLines } from "./fate.ts";
import type { Range } from "./ownership.ts";
import type { FileChange, Timeline } from "./timeline.ts";

/** Of a file's versions since a lane forked, only so many of the oldest and of the newest are compared. */
const VERSIONS_AT_EACH_END = 500;

export interface SearchedRange extends Range {
  /** The depth at which the lane forked. Only later commits can have brought the range. */
  since: number;
  /** The depth from which the target's renames are followed. It is older than `since` where the lane landed before. */
  renamesSince: number;
  /** The depth by which it is known to have arrived, or -1. Only earlier commits are searched. */
  until: number;
  /** The oldest depth that counts as an arrival. */
  notBefore: number;
}

export interface Found {
  /** The depth of a commit that holds every change of the range. */
  depth?: number;
  /** Failing that, a commit that made most of the same changes, and the paths at which it differs. */
  nearest?: { depth: number; paths: string[] };
}

interface Search {
  range: SearchedRange;
  changes: Change[];
  found: Found;
}

export async function findArrivals(timeline: Timeline, ranges: readonly SearchedRange[]): Promise<Found[]> {
  if (ranges.length === 0) return [];
  const reading = timeline.history.changes(ranges.map(({ fork, tip }) => [fork, tip]));
  const [diffs] = await Promise.all([reading, timeline.readPaths(inBackground(reading.then(pathsOf)))]);
  const searches = ranges.map((range, at): Search => ({ range, changes: must(diffs[at]), found: {} }));
  // This ends the search for the usual lane, which changes a file that the target has not touched since.
  const possible = searches.filter(({ range, changes }) =>
    changes.length > 0 &&
    changes.every(({ path }) =>
      timeline.touchesOf(path).some(({ depth, to }) =>
        isWithin(to === null ? { ...range, since: range.renamesSince } : range, depth)
      )
    )
  );
  await timeline.readRenames(pathsOf(possible.map(({ changes }) => changes)));
  for (const search of possible) search.found.depth = depthOfSameFiles(timeline, search);
  await searchByLines(timeline, possible.filter(({ found }) => found.depth === undefined));
  return searches.map(({ found }) => found);
}

function isWithin({ since, until }: SearchedRange, depth: number): boolean {
  return depth < since && depth > until;
}

function pathsOf(diffs: Change[][]): string[] {
  return diffs.flat().map(({ path }) => path);
}

/** The oldest depth at which the target had each file exactly as the range leaves it. */
function depthOfSameFiles(timeline: Timeline, { range, changes }: Search): number | undefined {
  const paths = new Set(pathsOf([changes]));
  // A file that the target renamed to a path of its own choice is not deleted.
  const isDeletedAt = (path: string, depth: number): boolean => {
    const last = timeline.follow(path, range.renamesSince).findLast((touch) => touch.depth >= depth);
    return !last?.to || paths.has(last.path);
  };
  const matching = changes.flatMap(({ path, to }) => timeline.touchesOf(path).filter((one) => one.to === to));
  const depths = matching.filter(({ depth }) => isWithin(range, depth))
    .map(({ depth }) => Math.min(depth, range.notBefore));
  return [...new Set(depths)].sort((a, b) => b - a).find((depth) =>
    changes.every(({ path, to }) => timeline.entryAt(path, depth) === to) &&
    changes.every(({ path, to }) => to !== null || isDeletedAt(path, depth))
  );
}

/**
 * Picks a few likely commits by the lines that they added and removed. A commit holds the range if git's merge of
 * the range into it changes nothing.
 */
async function searchByLines(timeline: Timeline, searches: Search[]): Promise<void> {
  const { history } = timeline;
  const touches = new Set<FileChange>();
  for (const { range, changes } of searches) {
    // A range's rename is a deletion and an addition, and a file that the target renamed is edited under its new path.
    const lists = changes.flatMap((
      { path },
    ) => [timeline.touchesOf(path), timeline.follow(path, range.renamesSince)]);
    for (const all of lists.map((list) => list.filter(({ depth }) => isWithin(range, depth)))) {
      for (const touch of all.slice(0, VERSIONS_AT_EACH_END)) touches.add(touch);
      for (const touch of all.slice(-VERSIONS_AT_EACH_END)) touches.add(touch);
    }
  }
  await timeline.readHunks([...touches, ...searches.flatMap(({ changes }) => changes)]);
  const depthsOfEdit = new Map<string, Set<number>>();
  for (const touch of touches) {
    for (const edit of editsOf(timeline, touch)) {
      depthsOfEdit.set(edit, (depthsOfEdit.get(edit) ?? new Set<number>()).add(touch.depth));
    }
  }

  const tries = searches.flatMap((search) => {
    const { range, changes, found } = search;
    const edits = new Set(changes.flatMap((change) => editsOf(timeline, change)));
    const matches = [...edits].map((edit) =>
      [...depthsOfEdit.get(edit) ?? []].filter((at) => isWithin(range, at))
    )
      .filter((depths) => depths.length > 0);
    if (matches.length * 2 <= edits.size) return [];
    const { best, score, others } = likelyDepths(matches);
    if (score * 2 > edits.size && deletesAlike(timeline, search, best)) {
      const isMade = (edit: string): boolean => depthsOfEdit.get(edit)?.has(best) ?? false;
      const differing = changes.filter((change) => !editsOf(timeline, change).every(isMade));
      found.nearest = { depth: best, paths: pathsOf([differing.length > 0 ? differing : changes]) };
    }
    const depths = new Set([best, ...others].map((depth) => Math.min(depth, range.notBefore)));
    return [...depths].sort((a, b) => b - a).map((depth) => ({ search, depth }));
  });
  const questions = tries.map(({ search: { range }, depth }) => ({
    base: history.tree(range.fork),
    ours: history.tree(must(history.firstParents[depth])),
    theirs: history.tree(range.tip),
  }));
  for (const [at, { isClean, tree }] of (await mergeTrees(history.repo, questions)).entries()) {
    const { search, depth } = must(tries[at]);
    if (isClean && tree === questions[at]?.ours) search.found.depth ??= depth;
  }
}

/**
 * False if the commit at `depth` deletes a file that the range keeps, or renames one that the range deletes. It
 * may remove the same lines as the range does, and is another change all the same.
 */
function deletesAlike(timeline: Timeline, { range, changes }: Search, depth: number): boolean {
  const paths = new Set(pathsOf([changes]));
  return changes.every(({ path, to }) =>
    timeline.follow(path, range.renamesSince).filter((touch) => touch.depth === depth)
      .every((touch) => touch.to === null ? to === null : to !== null || paths.has(touch.path))
  );
}

/** A change as a list of small edits that can be compared wherever in a file they were made. */
function editsOf(timeline: Timeline, change: Versions): string[] {
  const { from, to } = change;
  const lines = timeline.hunksOf(change).map(distinctiveLines).flatMap(({ oldLines, newLines }) => [
    ...oldLines.map((line) => `-${line}`),
    ...newLines.map((line) => `+${line}`),
  ]);
  const [oldMode, newMode] = [from, to].map((entry) => entry && modeOf(entry));
  return oldMode === newMode ? lines : [...lines, `mode ${oldMode} ${newMode}`];
}

/**
 * `matches` has, for each edit, the depths that made it. `best` made the most of them. The others are the depth by
 * which all had been made once, and the newest depth that made any.
 */
function likelyDepths(matches: number[][]): { best: number; score: number; others: number[] } {
  const scores = new Map<number, number>();
  for (const depth of matches.flat()) scores.set(depth, (scores.get(depth) ?? 0) + 1);
  const [best, score] = must([...scores].sort((a, b) => b[1] - a[1] || b[0] - a[0])[0]);
  const oldest = (depths: number[]): number => depths.reduce((a, b) => Math.max(a, b));
  const newest = (depths: number[]): number => depths.reduce((a, b) => Math.min(a, b));
  return { best, score, others: [newest(matches.map(oldest)), newest([...scores.keys()])] };
}
