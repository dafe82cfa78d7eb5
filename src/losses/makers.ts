// Finds the commits that made a part: those after which its file has it, and before which it had not.
import type { History } from "../audit/history.ts";
import { readLandingTrailers } from "../audit/trailers.ts";
import { subjectOf } from "../git/commits.ts";
import { type Change, diffTrees, type Pair } from "../git/diff.ts";
import { groupBy } from "../system/collections.ts";
import { must } from "../system/errors.ts";
import { fateOfContent } from "./fates.ts";
import type { Origin } from "./loss.ts";
import { type Compared, type File, type Part, pathsOf } from "./parts.ts";
import type { Texts } from "./texts.ts";

/** A command line holds only so many paths. Without any, git lists all. */
const MOST_PATHSPECS = 200;

/** By part, those of its merge's `commits` that made it. Merges among them are passed over. */
export async function makersOf(
  texts: Texts,
  parts: readonly Part[],
  commitsOf: (remerged: Compared) => Iterable<string>,
): Promise<Map<Part, string[]>> {
  const { history } = texts;
  const merges = new Set(parts.map(({ file }) => file.remerged));
  const commits = new Map([...merges].map((remerged) => [remerged, new Set(commitsOf(remerged))]));
  const plain = [...new Set([...commits.values()].flatMap((oids) => [...oids]))]
    .map((oid) => history.commit(oid)).filter(({ parents }) => parents.length === 1);
  await history.include(plain.flatMap(({ parents }) => parents));
  const paths = [...new Set(parts.flatMap(({ file }) => namesOf(file)))];
  const diffs = await diffTrees(
    history.repo,
    plain.map(({ parents, tree }): Pair => [history.tree(must(parents[0])), tree]),
    { paths: paths.length > MOST_PATHSPECS ? [] : paths },
  );
  const touches = groupBy(
    diffs.flatMap((changes, at) => changes.map((change) => ({ ...change, oid: must(plain[at]).oid }))),
    ({ path }) => path,
  );
  const touchesOf = ({ file }: Part) =>
    namesOf(file).flatMap((path) => touches.get(path) ?? [])
      .filter(({ oid }) => commits.get(file.remerged)?.has(oid));
  const onePerFile = new Map(parts.filter(({ hunk }) => hunk).map((part) => [part.file, part]));
  await texts.readHunks(
    [...onePerFile.values()].flatMap((part) =>
      touchesOf(part).flatMap(({ from, to }) => [from, to]).filter(Boolean)
        .map((to) => ({ from: part.file.change.to, to }))
    ),
  );
  return new Map(
    parts.map((part) => [
      part,
      touchesOf(part).filter((touch) => makes(texts, touch, part)).map(({ oid }) => oid),
    ]),
  );
}

function namesOf({ change, base }: File): string[] {
  return [...new Set([...pathsOf(change), base.path])];
}

function makes(texts: Texts, { path, from, to }: Change, part: Part): boolean {
  const { kind, file: { change } } = part;
  if (kind === "deleted" || kind === "renamed") {
    return to === null && path === (change.renamedFrom ?? change.path);
  }
  if (kind === "added") return from === null;
  // Without that limit, a commit that renames the file would pass for the maker of all that is in it.
  const isNewFile = from === null && part.file.base.entry === null;
  return (from !== null || isNewFile) && fateOfContent(texts, part, to) === "kept" &&
    fateOfContent(texts, part, from) !== "kept";
}

/** The commit's lane and landing are those of the first parent that brought it to the target. */
export function originOf(history: History, commit: string): Origin {
  const isOnTarget = !history.isBeyondTarget(commit);
  const arrival = isOnTarget ? history.firstParents[history.arrival(commit)] : undefined;
  const { message } = history.commit(arrival ?? commit);
  const trailers = readLandingTrailers(message);
  const lane = trailers ? trailers.lane ?? /^Merge branch '(.+)'$/m.exec(message)?.[1] : undefined;
  return { commit, subject: subjectOf(history.commit(commit)), isOnTarget, lane, landing: trailers?.landing };
}
