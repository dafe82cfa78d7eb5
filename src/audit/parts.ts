// Splits a delivery into parts, and follows each through later commits to find its fate.
import { trailers } from "../git/commits.ts";
import { type Change, diffTrees, type Pair } from "../git/diff.ts";
import type { Hunk, Versions } from "../git/hunks.ts";
import { type Entry, modeOf } from "../git/objects.ts";
import { groupBy } from "../system/collections.ts";
import { must } from "../system/errors.ts";
import type { Delivery } from "./deliveries.ts";
import { editsNear } from "./edits.ts";
import {
  addedLinesOf,
  advance,
  anyWrote,
  editAddingLinesOf,
  type Fate,
  isMoveWithin,
  placeOfHunk,
  singleLinesOf,
} from "./fate.ts";
import type { History } from "./history.ts";
import { Timeline } from "./timeline.ts";
import { readLandingTrailers } from "./trailers.ts";

/** Of a delivery with more commits than this, only the total change is followed, and not also each commit's. */
const MOST_COMMITS = 30;

/** The smallest piece of a delivery that can be lost on its own. */
export interface Part {
  delivery: Delivery;
  /** The change that it belongs to. Its `to` is the file in the delivery's tip. */
  change: Change;
  /** `added`, `deleted` and `mode` concern the file. `content` is `hunk`, or all hunks where none was touched. */
  kind: "added" | "deleted" | "mode" | "content";
  path: string;
  /** Its `newStart` counts in the delivery's tip. */
  hunk?: Hunk;
  /** It is one commit's hunk, or one changed line, and may lie within a hunk of the total change. */
  isInner?: boolean;
  fate: Fate;
  /** The depth of the commit that sealed its fate. */
  depth: number;
  /** Its file's path at the end. Null where the file is gone. */
  lastPath: string | null;
}

/** A file at one point of a history. */
interface Version {
  depth: number;
  path: string;
  entry: Entry | null;
  /** For the version that delivers: the file just before, and whether a merge brought the delivery's tip. */
  before?: Entry | null;
  isMerge?: boolean;
}

/** One changed file of a delivery. */
interface File {
  delivery: Delivery;
  change: Change;
  /** What each commit of the delivery did to it, where several did something. */
  steps: Change[];
  /** The paths of all the delivery's files. */
  deliveredPaths: Set<string>;
}

/** The versions, oldest first, that `path` goes through after the delivery's tip. */
type Route = (file: File, path: string) => Version[];

/** The parts of each delivery, and their fate on the target. */
export async function partsOnTarget(timeline: Timeline, deliveries: readonly Delivery[]): Promise<Part[]> {
  const { history } = timeline;
  const files = await filesOf(history, deliveries);
  await timeline.readRenames(files.flatMap(({ change }) => pathsOfChange(change)));
  const forkDepths = new Map(
    deliveries.map(({ fork }) => [fork, history.forkDepth(history.baseOf(fork) ?? fork)]),
  );

  return await follow(timeline, files, ({ delivery, change, deliveredPaths }, ownPath) => {
    const { depth, fork } = delivery;
    // The target may have renamed the file between the fork and the delivery. A rename by the lane is not that.
    const since = must(forkDepths.get(fork));
    const renamed = timeline.follow(ownPath, since).findLast((touch) => touch.depth >= depth)?.path;
    const path = renamed === undefined || deliveredPaths.has(renamed) ? ownPath : renamed;
    const atFork = ownPath === (change.renamedFrom ?? change.path) ? change.from : null;
    const entryAt = (at: number): Entry | null => {
      const entry = timeline.entryAt(path, at);
      return entry === undefined ? atFork : entry;
    };
    const isMerge = history.arrival(delivery.tip) === depth && !history.isFirstParent(delivery.tip);
    return [
      { depth, path, entry: entryAt(depth), before: entryAt(delivery.firstDepth + 1), isMerge },
      ...timeline.follow(path, depth).map(({ depth, path, to }) => ({ depth, path, entry: to })),
    ];
  });
}

/** The parts of a landing's own moves of the target, and their fate on it. */
export async function partsOfMoves(
  history: History,
  moves: readonly { before: string; after: string }[],
): Promise<Part[]> {
  const deliveries = moves.map(({ before, after }): Delivery => {
    const depth = history.isBeyondTarget(after) ? 0 : history.arrival(after);
    return { fork: before, tip: after, commits: [], depth, firstDepth: depth, evidence: "" };
  });
  // A move that was amended or rebased is not in the history, so it is compared with the target's tip.
  const rewritten = deliveries.filter(({ tip }) => history.isBeyondTarget(tip));
  const timeline = new Timeline(history);
  return [
    ...await partsOnTarget(timeline, deliveries.filter((one) => !rewritten.includes(one))),
    ...await partsIn(timeline, new Map(rewritten.map((one) => [one, history.target]))),
  ];
}

/** The parts of each delivery, and their fate in the commit that it maps to, such as the lane's present tip. */
export async function partsIn(timeline: Timeline, commits: ReadonlyMap<Delivery, string>): Promise<Part[]> {
  const { history } = timeline;
  const [files, diffs] = await Promise.all([
    filesOf(history, [...commits.keys()]),
    diffWithRenames(history, [...commits].map(([{ tip }, commit]) => [tip, commit])),
  ]);
  const changesSince = new Map([...commits.keys()].map((delivery, at) => [
    delivery,
    new Map(must(diffs[at]).flatMap((change) => pathsOfChange(change).map((path) => [path, change]))),
  ]));
  return await follow(timeline, files, ({ delivery, change }, path) => {
    const later = changesSince.get(delivery)?.get(path);
    const entry = later ? later.to : path === change.path ? change.to : null;
    return [{ depth: -1, path: later?.path ?? path, entry }];
  });
}

function pathsOfChange({ path, renamedFrom }: Change): string[] {
  return renamedFrom === undefined ? [path] : [path, renamedFrom];
}

function diffWithRenames(history: History, pairs: Pair[]): Promise<Change[][]> {
  const trees = pairs.map(([from, to]): Pair => [history.tree(from), history.tree(to)]);
  return diffTrees(history.repo, trees, { renames: true });
}

async function filesOf(history: History, deliveries: readonly Delivery[]): Promise<File[]> {
  const pairs = deliveries.map(({ fork, tip, commits }): Pair[] => [
    [fork, tip],
    ...(commits.length > 1 && commits.length <= MOST_COMMITS ? commits : []).flatMap((oid): Pair[] => {
      const [parent, merged] = history.commit(oid).parents;
      return parent && !merged ? [[parent, oid]] : [];
    }),
  ]);
  await history.include(pairs.flat(2));
  const diffs = (await diffWithRenames(history, pairs.flat())).values();
  return deliveries.flatMap((delivery, at) => {
    const [total = [], ...ofCommits] = must(pairs[at]).map(() => must(diffs.next().value));
    const steps = groupBy(ofCommits.flat(), ({ path }) => path);
    const deliveredPaths = new Set(total.flatMap(pathsOfChange));
    return total.map((change) => {
      const ofFile = steps.get(change.path) ?? [];
      return { delivery, change, steps: ofFile.length > 1 ? ofFile : [], deliveredPaths };
    });
  });
}

/** Splits each file into parts, and follows them along the route. git diffs only the files that changed again. */
async function follow(timeline: Timeline, files: File[], route: Route): Promise<Part[]> {
  // Many lanes of one file ask for the same pairs, so each is kept once.
  const wanted = new Map<string, Versions>();
  const want = (from: Entry | null, to: Entry | null): unknown => wanted.set(`${from} ${to}`, { from, to });
  const changedAgain = new Set<File>();
  for (const file of files) {
    const { change: { path, from, to }, steps } = file;
    const versions = route(file, path);
    if (to === null || versions.every(({ entry }) => entry === to)) continue;
    changedAgain.add(file);
    want(from, to);
    for (const step of steps) {
      want(step.from, step.to);
      want(step.to, to);
    }
    let last = to;
    for (const { entry, before } of versions) {
      if (entry === null) continue;
      want(last, entry);
      if (before !== undefined) want(before, entry);
      last = entry;
    }
  }
  await timeline.readHunks([...wanted.values()]);
  return files.flatMap((file) => partsOf(timeline, file, route, changedAgain.has(file)));
}

function partsOf(timeline: Timeline, file: File, route: Route, isChangedAgain: boolean): Part[] {
  const { delivery, change } = file;
  const { path, from, to, renamedFrom } = change;
  const partOf = (kind: Part["kind"], at: string, isUndone: (version: Version) => boolean): Part => {
    const versions = route(file, at);
    const last = must(versions.at(-1));
    const undoing = versions[versions.findLastIndex((version) => !isUndone(version)) + 1];
    const { depth } = undoing ?? last;
    const fate = !undoing ? "kept" : isMeantToChange(timeline.history, depth, delivery) ? "replaced" : "lost";
    return { delivery, change, kind, path: at, fate, depth, lastPath: last.entry && last.path };
  };
  const parts: Part[] = [];
  if (to === null || renamedFrom !== undefined) {
    const isBack = (version: Version): boolean => version.entry !== null && (!to || version.path !== path);
    parts.push(partOf("deleted", renamedFrom ?? path, isBack));
  }
  if (to === null) return parts;
  if (from === null || renamedFrom !== undefined) {
    // Deleting a file that the lane only renamed is later work, unless the file is back under its old name.
    const mustExist = from === null || parts[0]?.fate === "lost";
    parts.push(partOf("added", path, (version) => version.entry ? version.path === renamedFrom : mustExist));
  }
  const hasVanished = parts.some(({ kind, fate, lastPath }) =>
    kind === "added" && fate === "lost" && !lastPath
  );
  if (from !== null && modeOf(from) !== modeOf(to)) {
    parts.push(partOf("mode", path, ({ entry }) => entry !== null && modeOf(entry) === modeOf(from)));
  }
  const content = partOf("content", path, () => false);
  if (!isChangedAgain) return from === null || from === to ? parts : [...parts, content];
  if (hasVanished && from === null) return parts;

  const versions = route(file, path);
  const edited = withEdits(timeline, to, versions);
  for (const { hunk, isMove, isInner } of hunksOf(timeline, file)) {
    parts.push({ ...content, hunk, isInner, ...fateOfHunk(timeline, file, edited, hunk, isMove) });
  }
  // Later work may remove some lines of a hunk. An undo is no later work: it has taken a line that two lanes added.
  const undos = versions.filter(({ depth }) => isUndoAt(timeline.history, depth)).map(({ depth }) => depth);
  const kept = parts.filter(({ isInner, fate }) => undos.length > 0 && !isInner && fate !== "lost");
  for (const hunk of kept.flatMap(({ hunk }) => hunk ? addedLinesOf(hunk) : [])) {
    const { fate, depth } = fateOfHunk(timeline, file, edited, hunk, false);
    if (fate === "lost" && undos.includes(depth)) {
      parts.push({ ...content, hunk, isInner: true, fate, depth });
    }
  }
  return parts;
}

function isUndoAt(history: History, depth: number): boolean {
  const oid = history.firstParents[depth];
  return oid !== undefined && trailers(history.commit(oid).message, "Holdfast-Undoes").length > 0;
}

/**
 * The hunks of the total change. Within them, as these can be reverted alone: each commit's hunks that reach the
 * delivery's tip as they were written, and each line of a short hunk that changes lines one for one.
 */
function hunksOf(
  timeline: Timeline,
  { change, steps }: File,
): { hunk: Hunk; isMove: boolean; isInner: boolean }[] {
  const total = timeline.hunksOf(change);
  return [change, ...steps.filter(({ to }) => to !== null)].flatMap((step) => {
    const hunks = timeline.hunksOf(step);
    const untilTip = timeline.hunksOf({ from: step.to, to: change.to });
    return hunks.flatMap((whole) =>
      [whole, ...singleLinesOf(whole)].flatMap((hunk) => {
        const isMove = isMoveWithin(hunk, hunks);
        const { fate, start, end } = advance(hunk, placeOfHunk(hunk), untilTip, isMove);
        const isInner = step !== change || hunk !== whole;
        const isIntact = fate === "kept" && end - start === hunk.added.length;
        // A commit may only have cancelled an earlier one of the same delivery.
        const isOfTotal = !isInner || anyWrote(total, { start, end });
        return isIntact && isOfTotal ? [{ hunk: { ...hunk, newStart: start }, isMove, isInner }] : [];
      })
    );
  });
}

/** A version in which the file exists, with the hunks that lead to it from the one before. */
type EditedVersion = Version & { entry: Entry; edits(): Hunk[] };

/** Deleting a file is later work on its lines. If it comes back, it is compared with how it was. */
function withEdits(timeline: Timeline, first: Entry, versions: Version[]): EditedVersion[] {
  const present = versions.flatMap(({ entry, ...version }) => entry === null ? [] : { ...version, entry });
  return present.map((version, at) => {
    let edits: Hunk[] | undefined;
    return {
      ...version,
      edits: () => edits ??= timeline.hunksOf({ from: present[at - 1]?.entry ?? first, to: version.entry }),
    };
  });
}

function fateOfHunk(
  timeline: Timeline,
  { delivery }: File,
  versions: EditedVersion[],
  own: Hunk,
  isMove: boolean,
): Pick<Part, "fate" | "depth"> {
  let hunk = own;
  let spot = placeOfHunk(hunk);
  let sealedAt = delivery.depth;
  for (const version of versions) {
    const { depth, entry, before, isMerge } = version;
    const edits = version.edits();
    let next = advance(hunk, spot, edits, isMove);
    if (next.fate === "replaced" && before !== undefined) {
      // It was blended with the target's lines as it landed, so from here on the blend is followed.
      const blend = timeline.hunksOf({ from: before, to: entry }).find((one) => anyWrote([one], next));
      if (blend) [hunk, next] = [blend, { ...placeOfHunk(blend), fate: "replaced" }];
      // A merge that left the target's own lines here as they were took nothing of the hunk.
      else if (isMerge) next.fate = "lost";
    }
    // A rule may put reapplied lines in another place, such as after the newer entries of a changelog.
    const back = next.fate === "lost" ? editAddingLinesOf(own, edits) : undefined;
    if (back && isMeantToChange(timeline.history, depth, delivery)) [hunk, next] = [own, placeOfHunk(back)];
    const isEdited = next.fate === "lost" && editsNear(edits, spot).near.length > 0;
    // What was lost can come back in the form that the lane has given it since.
    const isRepeated = spot.fate === "lost" && delivery.repeatedAt?.includes(depth);
    if (
      isEdited && (isRepeated || isMeantToChange(timeline.history, depth, delivery))
    ) {
      next.fate = "replaced";
    }
    if (next.fate !== spot.fate) sealedAt = depth;
    spot = next;
  }
  return { fate: spot.fate, depth: sealedAt };
}

/**
 * Whether the commit at `depth` may change a delivery without losing any of it. It may if it is that delivery's
 * `--reapply`, where a person can blend it with other work, or a lane that was stacked on it in the same landing.
 */
function isMeantToChange(history: History, depth: number, delivery: Delivery): boolean {
  const [later, own] = [depth, delivery.depth].map((at) => {
    const oid = history.firstParents[at];
    return oid === undefined ? null : readLandingTrailers(history.commit(oid).message);
  });
  if (!later || depth >= delivery.depth) return false;
  return later.restores.includes(delivery.tip) || later.landing === own?.landing;
}
