// Who conflicts with whom: each lane against the target, and lane against lane.
import type { Change } from "../git/diff.ts";
import { mergeCommits } from "../git/merge.ts";
import { writeCommits } from "../git/write_commits.ts";
import { must } from "../system/errors.ts";
import { foldersAbove } from "../system/files.ts";
import type { Audit } from "./audit_result.ts";
import type { History } from "./history.ts";

/** When a thousand lanes all edit one file, the first pairs tell the story. */
const MOST_PAIRS = 5000;

/** Two branches that cannot both land as they are. */
export interface Clash {
  /** Two lanes, or the target and a lane. */
  between: [string, string];
  /** The paths on which they conflict. */
  paths: string[];
}

/** Writes throw-away objects: run it on a repository from `withoutKeepingObjects`. */
export async function predictClashes(
  history: History,
  targetName: string,
  audits: readonly Audit[],
): Promise<Clash[]> {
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
    history.changes(lanes.map(({ tip }, at) => [must(bases[at]), tip])),
  ]);
  const alone = lanes.map((lane) =>
    merged[behind.indexOf(lane)] ?? { isClean: true, conflicts: [], tree: history.tree(lane.tip) }
  );
  const withTarget = lanes.flatMap(({ name }, at): Clash[] =>
    alone[at]?.isClean ? [] : [{ between: [targetName, name], paths: must(alone[at]).conflicts }]
  );

  const pairs = pairsThatMeet(diffs);
  const firsts = [...new Set(pairs.map(([first]) => first))];
  const landed = await writeCommits(
    repo,
    firsts.map((at) => ({ parents: [start, must(lanes[at]).tip], tree: must(alone[at]).tree })),
  );
  const isFree = (at: number): boolean => alone[at]?.isClean === true;
  const answers = await mergeCommits(
    repo,
    pairs.map(([a, b]) => {
      // Where one of them conflicts with the target, that must not be put down to the other.
      const ours = isFree(a) && isFree(b) ? must(landed[firsts.indexOf(a)]).oid : must(lanes[a]).tip;
      return { ours, theirs: must(lanes[b]).tip, attributes };
    }),
  );
  const withEachOther = pairs.flatMap(([a, b], at): Clash[] => {
    const changedByBoth = (path: string): boolean =>
      [a, b].every((lane) => diffs[lane]?.some((c) => c.path === path));
    const paths = must(answers[at]).conflicts.filter((path) =>
      (isFree(a) && isFree(b)) || changedByBoth(path)
    );
    return paths.length > 0 ? [{ between: [must(lanes[a]).name, must(lanes[b]).name], paths }] : [];
  });
  return [...withTarget, ...withEachOther];
}

/** Lanes can only conflict on a shared path, a file that is the other's folder, or a folder that one empties. */
function pairsThatMeet(diffs: Change[][]): [number, number][] {
  const claims = new Map<string, Set<number>>();
  for (const [lane, changes] of diffs.entries()) {
    for (const { path, to } of changes) {
      for (const key of to ? [path] : [path, ...foldersAbove(path)]) {
        claims.set(key, (claims.get(key) ?? new Set()).add(lane));
      }
    }
  }
  const pairs = new Map<string, [number, number]>();
  for (const [lane, changes] of diffs.entries()) {
    const keys = new Set(changes.flatMap(({ path }) => [path, ...foldersAbove(path)]));
    for (const other of [...keys].flatMap((key) => [...claims.get(key) ?? []])) {
      const pair: [number, number] = [Math.min(lane, other), Math.max(lane, other)];
      if (other !== lane && pairs.size < MOST_PAIRS) pairs.set(pair.join(), pair);
    }
  }
  return [...pairs.values()].sort((a, b) => a[0] - b[0] || a[1] - b[1]);
}
