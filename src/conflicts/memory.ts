// Remembered resolutions: what a person, or the `resolve` command, made of the three versions of a file.
import type { Lesson } from "../claim/claim.ts";
import { join } from "../deps.ts";
import { readCommits } from "../git/commits.ts";
import { diffTrees } from "../git/diff.ts";
import { type MergeAnswer, mergeCommits } from "../git/merge.ts";
import { mergeTexts } from "../git/merge_file.ts";
import {
  type Entry,
  isRegularFile,
  isSubmodule,
  listTreeFiles,
  missingObjects,
  oidOf,
} from "../git/objects.ts";
import { findMerges } from "../git/path_history.ts";
import type { Repository } from "../git/repository.ts";
import type { Edit } from "../git/write_commits.ts";
import { pathsWithMarkers } from "../scratch/markers.ts";
import { must } from "../system/errors.ts";
import { listFolder, lstat, removeFile } from "../system/files.ts";
import { readState, type StateFormat, writeState } from "../system/state_file.ts";
import { fileKey } from "../system/text.ts";
import { mergedMode, readTexts } from "../rules/text_rules.ts";
import { type Three, Unmergeable } from "../rules/three_way.ts";

/** A merge that was left open in a lane. Its resolution is in the commit that concludes it, if there ever is one. */
interface OpenMerge {
  lane: string;
  parents: [string, string];
  /** The commit that git merged. It differs from the second parent where the lane has landed as a copy. */
  theirs: string;
  /** Earlier commits with these parents, which do not conclude it. */
  earlier: string[];
}

type Memory = { format: number } & (Lesson | Pick<Lesson, "path" | "stages"> & { merge: OpenMerge });

export const MEMORY: StateFormat<Memory> = {
  version: 1,
  isWhole: (value): value is Record<string, unknown> & Memory =>
    typeof value.path === "string" && Array.isArray(value.stages) &&
    ("merge" in value || Array.isArray(value.also)),
};

export const MEMORY_FOLDER = "resolutions";

const folderOf = (repo: Repository): string => join(repo.stateDir, MEMORY_FOLDER);

/** The start of a file's name. It is the same for all conflicts over one version of the merge base. */
function prefixOf({ path, stages: [base] }: Pick<Lesson, "path" | "stages">): string {
  return `${fileKey(base ?? path)}-`;
}

/** The sides are sorted, so that it does not matter which was merged into which. */
function nameOf(conflict: Pick<Lesson, "path" | "stages">): string {
  return `${prefixOf(conflict)}${fileKey(conflict.stages.slice(1).sort().join())}.json`;
}

/** What the tree `resolved` makes of each conflict in `merge`. */
export async function lessonsOf(repo: Repository, merge: MergeAnswer, resolved: string): Promise<Lesson[]> {
  const [files, [edits = []]] = await Promise.all([
    listTreeFiles(repo, resolved),
    diffTrees(repo, [[merge.tree, resolved]]),
  ]);
  const entries = new Map(files);
  const conflicts = new Set(merge.conflicts);
  const also = edits.filter(({ path }) => !conflicts.has(path));
  return Array.from(merge.stages, ([path, { entries: stages }]) => (
    { path, stages, result: entries.get(path) ?? null, also }
  ));
}

export function remember(repo: Repository, lessons: readonly Lesson[]): void {
  for (const lesson of lessons) {
    writeState(join(folderOf(repo), nameOf(lesson)), { format: MEMORY.version, ...lesson });
  }
}

/** Notes where the resolution of `paths` will be found, once the merge of `incoming` into the lane is committed. */
export async function rememberOpenMerge(
  repo: Repository,
  { lane, incoming, paths }: { lane: string; incoming: string; paths: string[] },
  { ours, theirs, stages }: MergeAnswer,
): Promise<void> {
  const parents: [string, string] = [ours, incoming];
  const merge = { lane, parents, theirs, earlier: await findMerges(repo, parents) };
  for (const path of paths.filter((path) => stages.has(path))) {
    const memory: Memory = { format: MEMORY.version, path, stages: must(stages.get(path)).entries, merge };
    writeState(join(folderOf(repo), nameOf(memory)), memory);
  }
}

/** Forgets the resolutions with these names. */
export function forget(repo: Repository, names: readonly string[]): void {
  for (const name of names) removeFile(join(folderOf(repo), name));
}

/** Forgets the resolutions that were made in a lane's own merges. */
export function forgetMergesOf(repo: Repository, lane: string): void {
  const isOfLane = (name: string): boolean => {
    const memory = readState(join(folderOf(repo), name), MEMORY).state;
    return memory !== undefined && "merge" in memory && memory.merge.lane === lane;
  };
  forget(repo, listFolder(folderOf(repo)).filter(isOfLane));
}

/** For `gc`: forgets the resolutions that were made at a time which `isOld`. */
export function forgetOld(repo: Repository, isOld: (time: number) => boolean): void {
  const names = listFolder(folderOf(repo));
  forget(repo, names.filter((name) => isOld(lstat(join(folderOf(repo), name))?.mtimeMs ?? 0)));
}

/** A remembered resolution of one path, with the edits to other files that were made with it. */
export interface Recalled {
  name: string;
  edits: Edit[];
}

/** The remembered resolutions that fit the conflicts of `merge`, by path. */
export async function recall(repo: Repository, merge: MergeAnswer): Promise<Map<string, Recalled>> {
  const names = listFolder(folderOf(repo)).filter((name) => name.endsWith(".json"));
  const concluded = new Map<string, Promise<Lesson[]>>();
  const lessonOf = async (memory: Memory): Promise<Lesson | undefined> => {
    if (!("merge" in memory)) return memory;
    const key = JSON.stringify(memory.merge);
    if (!concluded.has(key)) concluded.set(key, lessonsOfCommit(repo, memory.merge));
    return (await concluded.get(key))?.find(({ path }) => path === memory.path);
  };
  let files: Map<string, Entry> | undefined;

  const found = new Map<string, Recalled>();
  for (const [path, { entries: stages }] of merge.stages) {
    const [exact, prefix] = [nameOf({ path, stages }), prefixOf({ path, stages })];
    for (const name of [exact, ...names.filter((other) => other !== exact && other.startsWith(prefix))]) {
      const memory = readState(join(folderOf(repo), name), MEMORY).state;
      const sharesSide = memory?.stages.slice(1).some((side) => stages.slice(1).includes(side));
      const lesson = memory && sharesSide && memory.stages[0] === stages[0]
        ? await lessonOf(memory)
        : undefined;
      if (!lesson || await isPruned(repo, lesson)) continue;
      const to = await resultFor(repo, lesson, stages);
      if (lesson.also.length > 0) files ??= new Map(await listTreeFiles(repo, merge.tree));
      const also = lesson.also.filter((edit) => (files?.get(edit.path) ?? null) !== edit.to);
      if (to === undefined || also.some((edit) => (files?.get(edit.path) ?? null) !== edit.from)) continue;
      found.set(path, { name, edits: [{ path, to }, ...also] });
      break;
    }
  }
  return found;
}

/** Nothing where the merge was called off, or was committed with conflict markers. */
async function lessonsOfCommit(repo: Repository, { parents, theirs, earlier }: OpenMerge): Promise<Lesson[]> {
  if ((await missingObjects(repo, [...parents, theirs])).length > 0) return [];
  const oid = (await findMerges(repo, parents)).find((one) => !earlier.includes(one));
  if (oid === undefined) return [];
  const [resolved, ours] = await readCommits(repo, [oid, parents[0]], ["--no-walk=unsorted"]);
  const [merge] = await mergeCommits(repo, [{ ours: parents[0], theirs, attributes: must(ours).tree }]);
  const lessons = await lessonsOf(repo, must(merge), must(resolved).tree);
  const changes = lessons.map(({ path, stages, result }) => ({ path, from: stages[1], to: result }));
  const marked = await pathsWithMarkers(repo, null, changes, theirs);
  return lessons.filter(({ path }) => !marked.includes(path));
}

/** Only a landing's pin holds the files of its resolution, so `git gc` may have taken them since. */
async function isPruned(repo: Repository, { stages, result, also }: Lesson): Promise<boolean> {
  const entries = [...stages, result, ...also.map(({ to }) => to)];
  const blobs = entries.flatMap((entry) => entry === null || isSubmodule(entry) ? [] : oidOf(entry));
  return (await missingObjects(repo, blobs)).length > 0;
}

/**
 * The lesson's result. If one side has changed since, that change is merged into the result, provided that it is
 * clear of all the lines in which the sides differed. Undefined where the lesson does not fit.
 */
async function resultFor(
  repo: Repository,
  { stages: [, ...then], result }: Lesson,
  [, ...now]: Three<Entry | null>,
): Promise<Edit["to"] | undefined> {
  const [before, after] = [
    then.find((side) => !now.includes(side)),
    now.find((side) => !then.includes(side)),
  ];
  if (before === undefined && after === undefined) return result;
  const same = then.find((side) => now.includes(side));
  if (![before, after, same, result].every((entry) => isRegularFile(entry ?? null))) return undefined;
  const carriedTo = async (entry: Entry | null | undefined): Promise<string | null> =>
    await mergeTexts(repo, await readTexts(repo, [must(before), must(after), must(entry)]));
  try {
    const text = await carriedTo(same) === null ? null : await carriedTo(result);
    return text === null ? undefined : { mode: mergedMode([must(before), must(after), result]), text };
  } catch (error) {
    if (error instanceof Unmergeable) return undefined;
    throw error;
  }
}
