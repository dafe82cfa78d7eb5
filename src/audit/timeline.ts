// What each first-parent commit of the target did to each file.
import { diffTrees, type Pair } from "../git/diff.ts";
import { diffVersions, type Hunk, type Versions } from "../git/hunks.ts";
import type { Entry } from "../git/objects.ts";
import { must } from "../system/errors.ts";
import type { History } from "./history.ts";

/** Past this many commits, it pays to have git look at the wanted paths only. */
const LONG_HISTORY = 1000;
const MOST_PATHSPECS = 200;

/** One commit's change to one file. */
export interface FileChange extends Versions {
  /** How many first parents below the target's tip the commit is. Smaller is later. */
  depth: number;
  /** The file's path after the commit. */
  path: string;
}

export class Timeline {
  /** By path, oldest first. A rename is a deletion and an addition here. */
  private readonly touches = new Map<string, FileChange[]>();
  private hasAllPaths = false;
  /** By depth: the new path of each file that the commit renamed. */
  private readonly renames = new Map<number, Map<string | undefined, string>>();
  private readonly hunks = new Map<string, Hunk[]>();

  constructor(readonly history: History) {}

  /** Makes `touchesOf` answer for these paths. A short history is read without waiting for them. */
  async readPaths(paths: string[] | Promise<string[]>): Promise<void> {
    if (this.hasAllPaths) return;
    const depths = [...this.history.firstParents.keys()].slice(0, -1).reverse();
    const isLong = depths.length > LONG_HISTORY;
    const unread = isLong ? [...new Set(await paths)].filter((path) => !this.touches.has(path)) : [];
    if (isLong && unread.length === 0) return;
    this.hasAllPaths = !isLong || unread.length > MOST_PATHSPECS;
    const read = new Map(unread.map((path): [string, FileChange[]] => [path, []]));
    const diffs = await diffTrees(this.history.repo, depths.map((depth) => this.treesAround(depth)), {
      paths: this.hasAllPaths ? [] : unread,
    });
    for (const [at, changes] of diffs.entries()) {
      for (const { path, from, to } of changes) {
        const touch = { depth: must(depths[at]), path, from, to };
        if (!read.get(path)?.push(touch)) read.set(path, [touch]);
      }
    }
    for (const [path, touches] of read) this.touches.set(path, touches);
  }

  /** Makes `follow` answer for these paths. git looks for renames only in commits that delete one of them. */
  async readRenames(paths: string[]): Promise<void> {
    const seen = new Set<string>();
    for (let wanted = [...new Set(paths)]; wanted.length > 0;) {
      wanted.forEach((path) => seen.add(path));
      await this.readPaths(wanted);
      const deletions = wanted.flatMap((path) => this.touchesOf(path).filter(({ to }) => to === null));
      const depths = [...new Set(deletions.map(({ depth }) => depth))].filter((at) => !this.renames.has(at));
      const pairs = depths.map((depth) => this.treesAround(depth));
      for (const [at, changes] of (await diffTrees(this.history.repo, pairs, { renames: true })).entries()) {
        this.renames.set(must(depths[at]), new Map(changes.map((one) => [one.renamedFrom, one.path])));
      }
      wanted = [...new Set(deletions.flatMap((touch) => this.newPathOf(touch) ?? []))]
        .filter((path) => !seen.has(path));
    }
  }

  /** Makes `hunksOf` answer for these pairs. */
  async readHunks(pairs: readonly Versions[]): Promise<void> {
    const unread = [...new Map(pairs.map((pair) => [keyOf(pair), pair]))]
      .filter(([key, { from, to }]) => from !== to && !this.hunks.has(key));
    const answers = await diffVersions(this.history.repo, unread.map(([, pair]) => pair));
    unread.forEach(([key], at) => this.hunks.set(key, must(answers[at])));
  }

  hunksOf(pair: Versions): Hunk[] {
    return pair.from === pair.to ? [] : must(this.hunks.get(keyOf(pair)), "the hunks of a change");
  }

  touchesOf(path: string): FileChange[] {
    return this.touches.get(path) ?? [];
  }

  /** What the target held at `path` at that depth. Undefined where no commit that was read touches the path. */
  entryAt(path: string, depth: number): Entry | null | undefined {
    const touches = this.touchesOf(path);
    const last = touches.findLast((touch) => touch.depth >= depth);
    return last ? last.to : touches[0]?.from;
  }

  /** The changes to a file after the depth `since`, oldest first, under whatever path it then had. */
  follow(path: string, since: number): FileChange[] {
    const touches = this.touchesOf(path).filter(({ depth }) => depth < since);
    const at = touches.findIndex((touch) => this.newPathOf(touch) !== undefined);
    const rename = touches[at];
    if (!rename) return touches;
    const newPath = must(this.newPathOf(rename));
    const renamed = { ...rename, path: newPath, to: this.entryAt(newPath, rename.depth) ?? null };
    return [...touches.slice(0, at), renamed, ...this.follow(newPath, rename.depth)];
  }

  private newPathOf({ depth, path, to }: FileChange): string | undefined {
    return to === null ? this.renames.get(depth)?.get(path) : undefined;
  }

  private treesAround(depth: number): Pair {
    const treeAt = (at: number): string => this.history.tree(must(this.history.firstParents[at]));
    return [treeAt(depth + 1), treeAt(depth)];
  }
}

function keyOf({ from, to }: Versions): string {
  return `${from} ${to}`;
}
