// Finding content that another tool squashed, rebased or cherry-picked in, and left no trace of.
import { must } from "../system/errors.ts";
import { byPath, type Change, diffTrees, type Pair } from "../git/diff.ts";
import { mergeTrees } from "../git/merge.ts";
import type { Entry } from "../git/objects.ts";
import type { History } from "./history.ts";
import type { Range } from "./ownership.ts";

/** Of a busy file's versions, only so many of the first and of the last are tried. A miss proves nothing. */
const TRIES_AT_EACH_END = 100;
const TRIES_FOR_A_GUESS = 3;
/** Past this many commits, it pays to have git look at the lanes' paths only. */
const LONG_HISTORY = 1000;
const MOST_PATHSPECS = 200;

type Timeline = Map<string, { place: number; to: Entry | null }[]>;

export interface Sought extends Range {
  /** The place on the spine after which it could have arrived. */
  after: number;
  /** A commit of the spine before which it does not count. */
  notBefore?: string;
  /** One of many that may have arrived, so not worth a long search. */
  isGuess?: boolean;
}

interface Places {
  /** Where the target had each of the paths just as the range leaves it. */
  exact?: number;
  possible: number[];
}

interface Search extends Places {
  range: Sought;
  changes: Change[];
}

/** For each range that has arrived, a commit of the target that holds all of its changes. */
export async function findArrivals(
  history: History,
  ranges: readonly Sought[],
): Promise<Map<Sought, string>> {
  const depth = Math.min(
    ranges.reduce((most, { after }) => Math.max(most, after), 0),
    history.firstParents.length - 1,
  );
  const reading = history.changes(ranges.map(({ fork, tip }) => [fork, tip]));
  const [diffs, timeline] = await Promise.all([reading, readTimeline(history, depth, reading)]);

  const searches = ranges.map((range, at): Search => {
    const latest = range.notBefore === undefined ? range.after : history.arrival(range.notBefore);
    const changes = must(diffs[at]);
    return { range, changes, ...placesToTry(changes, timeline, range.after, latest) };
  });
  const misled = await misledByRenames(history, searches, timeline);

  const found = new Map<Sought, string>();
  const tries: { range: Sought; commit: string }[] = [];
  for (const search of searches) {
    const { range, exact, possible } = search;
    const most = range.isGuess ? TRIES_FOR_A_GUESS : TRIES_AT_EACH_END;
    const likely = possible.filter((_, position) => position < most || position >= possible.length - most);
    if (exact !== undefined && !misled.has(search)) found.set(range, must(history.firstParents[exact]));
    else tries.push(...likely.map((place) => ({ range, commit: must(history.firstParents[place]) })));
  }
  const answers = await mergeTrees(
    history.repo,
    tries.map(({ range: { fork, tip }, commit }) => ({
      base: history.tree(fork),
      ours: history.tree(commit),
      theirs: history.tree(tip),
    })),
  );
  for (const [position, { range, commit }] of tries.entries()) {
    const { isClean, tree } = must(answers[position]);
    if (isClean && tree === history.tree(commit) && !found.has(range)) found.set(range, commit);
  }
  return found;
}

/** The exact matches in which a file that the range deletes has only gone to a name that the range does not know. */
async function misledByRenames(
  history: History,
  searches: Search[],
  timeline: Timeline,
): Promise<Set<Search>> {
  const deletions = searches.flatMap((search) => {
    const { exact, changes } = search;
    return exact === undefined ? [] : changes.filter(({ to }) => to === null).map(({ path }) => (
      { search, path, place: must(timeline.get(path)?.find(({ place }) => place >= exact)).place }
    ));
  });
  const places = [...new Set(deletions.map(({ place }) => place))];
  const treeAt = (place: number): string => history.tree(must(history.firstParents[place]));
  const diffs = await diffTrees(history.repo, places.map((place) => [treeAt(place + 1), treeAt(place)]), {
    renames: true,
  });
  const renamedTo = new Map(
    places.map((
      place,
      at,
    ) => [place, new Map(diffs[at]?.map(({ renamedFrom, path }) => [renamedFrom, path]))]),
  );
  const known = new Map(
    [...new Set(deletions.map(({ search }) => search))].map((one) => [one, byPath(one.changes)]),
  );
  return new Set(
    deletions.filter(({ search, path, place }) => {
      const newName = renamedTo.get(place)?.get(path);
      return newName !== undefined && !known.get(search)?.has(newName);
    }).map(({ search }) => search),
  );
}

async function readTimeline(history: History, depth: number, sought: Promise<Change[][]>): Promise<Timeline> {
  const trees = history.firstParents.slice(0, depth + 1).map((oid) => history.tree(oid));
  const pairs = trees.slice(1).map((older, place): Pair => [older, must(trees[place])]);
  const wanted = depth > LONG_HISTORY ? (await sought).flat().map(({ path }) => path) : [];
  const paths = wanted.length <= MOST_PATHSPECS ? wanted : [];
  const timeline: Timeline = new Map();
  for (const [place, changes] of (await diffTrees(history.repo, pairs, { paths })).entries()) {
    for (const { path, to } of changes) {
      if (!timeline.has(path)) timeline.set(path, []);
      timeline.get(path)?.push({ place, to });
    }
  }
  return timeline;
}

/** The places, from `start` on, by which the target had touched every one of the paths. Oldest first. */
function placesToTry(
  changes: Change[],
  timeline: Timeline,
  after: number,
  start: number,
): Places {
  const isTouched = ({ path }: Change): boolean =>
    timeline.get(path)?.some(({ place }) => place < after) ?? false;
  if (changes.length === 0 || !changes.every(isTouched)) return { possible: [] };
  const touches = changes.map(({ path }) => (timeline.get(path) ?? []).filter(({ place }) => place < after));
  const first = touches.reduce((latest, ofPath) => Math.min(latest, must(ofPath.at(-1)).place), start);
  const later = touches.flat().map(({ place }) => place).filter((place) => place < first);
  const possible = [...new Set([first, ...later])].sort((a, b) => b - a);
  const exact = possible.find((place) =>
    changes.every(({ to }, at) => touches[at]?.find((touch) => touch.place >= place)?.to === to)
  );
  return { exact, possible };
}
