// Predicts conflicts: of each lane with the target, and of lanes with each other.
import { type Change, diffTrees, isFolderChange } from "../git/diff.ts";
import { diffVersions, type Hunk } from "../git/hunks.ts";
import { type MergeAnswer, mergeCommits } from "../git/merge.ts";
import { writeCommits } from "../git/write_commits.ts";
import { groupBy } from "../system/collections.ts";
import { must } from "../system/errors.ts";
import type { Audit } from "./audit_result.ts";
import type { Diff, History } from "./history.ts";

/** A lane is tried against at most this many of the lanes before it, so the merges grow no faster than the lanes. */
const MOST_RIVALS = 10;

/** Two branches that cannot both land as they are. */
export interface Clash {
  /** Two lanes, or the target and a lane. */
  between: [string, string];
  /** The paths on which they conflict. */
  paths: string[];
}

/** git's merge of two branches. */
export interface TriedMerge extends Pick<Clash, "between"> {
  merge: MergeAnswer;
  /** Whether a conflict on the path would be one between these two. */
  isOwedToThem(path: string): boolean;
}

/** Writes throw-away objects: run it on a repository from `withoutKeepingObjects`. */
export async function tryMerges(
  history: History,
  targetName: string,
  audits: readonly Audit[],
): Promise<TriedMerge[]> {
  const { repo, target } = history;
  const lanes = audits.filter(({ ahead, isUnrelated }) => ahead > 0 && !isUnrelated);
  const attributes = history.tree(target);
  const copied = [
    ...new Set(lanes.flatMap(({ copied, mergesFromCopy }) => mergesFromCopy && copied ? [copied] : [])),
  ];
  const start = copied.length > 0
    ? must((await writeCommits(repo, [{ parents: [target, ...copied] }]))[0]).oid
    : target;
  const bases = lanes.map(({ tip }) => must(history.baseOf(tip)));
  // A lane that holds the target's tip cannot conflict with it.
  const behind = lanes.filter((_, at) => bases[at] !== start);
  const [merged, diffs] = await Promise.all([
    mergeCommits(repo, behind.map(({ tip }) => ({ ours: start, theirs: tip, attributes }))),
    history.diffsOf(lanes.map(({ tip }, at) => [must(bases[at]), tip])),
  ]);
  const mergeOf = new Map(behind.map((lane, at) => [lane, merged[at]]));
  const alone = lanes.map((lane) => mergeOf.get(lane) ?? { isClean: true, tree: history.tree(lane.tip) });
  const withTarget = behind.map(({ name }, at): TriedMerge => (
    { between: [targetName, name], merge: must(merged[at]), isOwedToThem: () => true }
  ));

  const pairs = await pairsThatMeet(history, diffs, alone.map(({ tree }) => tree));
  const firsts = [...new Set(pairs.map(([first]) => first))];
  const landed = await writeCommits(
    repo,
    firsts.map((at) => ({ parents: [start, must(lanes[at]).tip], tree: must(alone[at]).tree })),
  );
  const landedOf = new Map(firsts.map((lane, at) => [lane, must(landed[at]).oid]));
  const isFree = (at: number): boolean => alone[at]?.isClean === true;
  const answers = await mergeCommits(
    repo,
    pairs.map(([a, b]) => {
      // Where one of them conflicts with the target, that must not be put down to the other.
      const ours = isFree(a) && isFree(b) ? must(landedOf.get(a)) : must(lanes[a]).tip;
      return { ours, theirs: must(lanes[b]).tip, attributes };
    }),
  );
  const withEachOther = pairs.map(([a, b], at): TriedMerge => ({
    between: [must(lanes[a]).name, must(lanes[b]).name],
    merge: must(answers[at]),
    isOwedToThem: (path) =>
      (isFree(a) && isFree(b)) || [a, b].every((lane) => diffs[lane]?.files.some((c) => c.path === path)),
  }));
  return [...withTarget, ...withEachOther];
}

/** The lines of a path that a lane changes, counted in the target's version. */
interface ChangedLines {
  lane: number;
  start: number;
  end: number;
}

/**
 * Lanes can conflict only on a shared file, on a file that is the other's folder, or on a folder that one empties.
 * `trees` are the lanes, each merged into the target alone.
 */
async function pairsThatMeet(history: History, diffs: Diff[], trees: string[]): Promise<[number, number][]> {
  const changes = diffs.flatMap(({ withFolders }, lane) => withFolders.map((change) => ({ lane, change })));
  const byPath = groupBy(changes, ({ change }) => change.path.replace(/\/$/, ""));
  const isCrowded = (path: string): boolean => (byPath.get(path)?.length ?? 0) > MOST_RIVALS;
  const hasCrowdedFile = diffs.some(({ files }) => files.some(({ path }) => isCrowded(path)));
  const hunks = hasCrowdedFile ? await hunksOnTarget(history, trees, isCrowded) : new Map<string, Hunk[]>();

  const rivals = diffs.map(() => new Set<number>());
  const meet = (lane: number, others: ChangedLines[]): void => {
    const own = must(rivals[lane]);
    for (const other of others) {
      if (own.size === MOST_RIVALS) return;
      if (other.lane !== lane && !rivals[other.lane]?.has(lane)) own.add(other.lane);
    }
  };
  // Files that few lanes share come first. Otherwise a changelog would use up every lane's rivals.
  for (const [path, here] of [...byPath].sort(([, a], [, b]) => a.length - b.length)) {
    const isInside = (change: Change): boolean => isFolderChange(change) && change.to !== null;
    const touched = here.filter(({ change }) => !isInside(change)).flatMap(
      ({ lane }): ChangedLines[] => {
        const lines = hunks.get(`${lane} ${path}`) ?? [];
        const ranges = lines.map(({ oldStart, removed }) => ({
          lane,
          start: oldStart,
          end: oldStart + removed.length,
        }));
        return ranges.length > 0 ? ranges : [{ lane, start: 0, end: Infinity }];
      },
    );
    let open: ChangedLines[] = [];
    for (const changed of touched.sort((a, b) => a.start - b.start)) {
      open = open.filter(({ end }) => end >= changed.start);
      meet(changed.lane, open);
      open.push(changed);
    }
    for (const { lane, change } of here) if (isInside(change)) meet(lane, touched);
  }
  return rivals.flatMap((others, lane) =>
    [...others].map((other): [number, number] => [Math.min(lane, other), Math.max(lane, other)])
  ).sort((a, b) => a[0] - b[0] || a[1] - b[1]);
}

/** By lane and path, the hunks by which each tree differs from the target in the wanted files. */
async function hunksOnTarget(
  history: History,
  trees: string[],
  isWanted: (path: string) => boolean,
): Promise<Map<string, Hunk[]>> {
  const diffs = await diffTrees(history.repo, trees.map((tree) => [history.tree(history.target), tree]));
  const edits = diffs.flatMap((changes, lane) =>
    changes.filter(({ path, from, to }) => from && to && isWanted(path)).map((change) => ({
      ...change,
      lane,
    }))
  );
  const hunks = await diffVersions(history.repo, edits);
  return new Map(edits.map(({ lane, path }, at) => [`${lane} ${path}`, must(hunks[at])]));
}
