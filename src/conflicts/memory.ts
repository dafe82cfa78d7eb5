// Remembered resolutions: what a person, or the `resolve` command, made of the three versions of one path.
import type { PathResolution, Ruling } from "../claim/claim.ts";
import { basename, join } from "../deps.ts";
import type { MergeAnswer } from "../git/merge.ts";
import { type Entry, isSubmodule, listTreeFiles, missingObjects, oidOf } from "../git/objects.ts";
import { findMerges } from "../git/path_history.ts";
import type { Repository } from "../git/repository.ts";
import type { Edit } from "../git/write_commits.ts";
import type { Config } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import { mergedMode } from "../rules/text_rules.ts";
import type { ThreeVersions } from "../rules/three_way.ts";
import { isOld, stateFormat } from "../store/format.ts";
import { fields, isText } from "../store/shape.ts";
import { groupBy } from "../system/collections.ts";
import { must } from "../system/errors.ts";
import { removeFile } from "../system/files.ts";
import { fileKey } from "../system/text.ts";
import { mergeEntries, type OpenMerge, ValidResolutions } from "./path_resolutions.ts";

type Memory = PathResolution | Pick<PathResolution, "path" | "stages"> & { merge: OpenMerge };

const hasStages = fields({ path: isText, stages: Array.isArray });

export const MEMORY = stateFormat({
  place: "resolutions/NAME.json",
  version: 1,
  shape: (value): value is Memory =>
    hasStages(value) && ("merge" in value || "also" in value && Array.isArray(value.also)),
  holds: "A remembered resolution of one path's [conflict](conflicts.md).",
  until: "`gc`",
  isExpired: isOld,
});

/** The start of a file's name. It is the same for all conflicts over one version of the merge base. */
function prefixOf({ path, stages: [base] }: Pick<PathResolution, "path" | "stages">): string {
  return `${fileKey(base ?? path)}-`;
}

/** The sides are sorted, so that it does not matter which was merged into which. */
function keyOf({ path, stages: [base, ...sides] }: Pick<PathResolution, "path" | "stages">): string {
  return JSON.stringify([path, base, ...sides.sort()]);
}

/** Each lane's merge has a file of its own, so that one which is called off hides no other resolution. */
function nameOf(memory: Memory): string {
  return `${prefixOf(memory)}${fileKey(keyOf(memory) + ("merge" in memory ? memory.merge.lane : ""))}`;
}

interface Stored {
  name: string;
  memory: Memory;
}

/** The memories in the files whose names start with one of `prefixes`, newest first. */
function readMemories(repo: Repository, prefixes: readonly string[]): Stored[] {
  const wanted = new Set(prefixes);
  return MEMORY.files(repo).flatMap((file) => {
    const name = basename(file.path);
    const memory = wanted.has(prefixIn(name)) && file.read();
    return memory ? [{ name, memory, time: file.writtenAt() }] : [];
  }).sort((a, b) => b.time - a.time);
}

const prefixIn = (name: string): string => name.slice(0, name.indexOf("-") + 1);

export function remember(repo: Repository, resolutions: readonly PathResolution[]): void {
  for (const resolution of resolutions) store(repo, resolution);
}

function store(repo: Repository, memory: Memory): void {
  MEMORY.file(repo, nameOf(memory)).write(memory);
}

/** Notes where the resolution will be found, once the merge of `incoming` into the lane is committed. */
export async function rememberOpenMerge(
  repo: Repository,
  { lane, incoming, ruling }: { lane: string; incoming: string; ruling: Ruling },
  { ours, theirs, stages }: MergeAnswer,
): Promise<void> {
  const { left, files, unmerged = [] } = ruling;
  const parents: [string, string] = [ours, incoming];
  const earlier = await findMerges(repo, parents);
  const merge = { lane, parents, theirs, earlier, unmerged: unmerged.map(({ path }) => path) };
  // The user may also overrule what was remembered.
  const paths = [...left, ...files.filter(({ by }) => by === "remembered").map(({ path }) => path)];
  const ofGit = paths.flatMap((path) => stages.has(path) ? [{ path, ...must(stages.get(path)) }] : []);
  for (const { path, entries } of [...ofGit, ...unmerged]) {
    store(repo, { path, stages: entries, merge });
  }
}

/** Forgets the resolutions with these names, and any others of the same conflicts. */
export function forget(repo: Repository, names: readonly string[]): void {
  if (names.length === 0) return;
  const stored = readMemories(repo, names.map(prefixIn));
  const keys = new Set(stored.filter(({ name }) => names.includes(name)).map(({ memory }) => keyOf(memory)));
  for (const { name, memory } of stored) {
    if (keys.has(keyOf(memory))) removeFile(join(MEMORY.folder(repo), name));
  }
}

/** Forgets the resolutions that were made in a lane's own merges. */
export function forgetMergesOf(repo: Repository, lane: string): void {
  for (const file of MEMORY.files(repo)) {
    const memory = file.read();
    if (memory && "merge" in memory && memory.merge.lane === lane) file.remove();
  }
}

/** A remembered resolution of one path, with the edits to other files that were made with it. */
export interface Recalled {
  name: string;
  edits: Edit[];
}

/** The remembered resolutions that fit the conflicts of `merge`, by path. */
export async function recall(
  context: Context,
  config: Config,
  merge: MergeAnswer,
): Promise<Map<string, Recalled>> {
  const { repo } = context;
  const prefixes = Array.from(merge.stages, ([path, { entries }]) => prefixOf({ path, stages: entries }));
  const byPath = groupBy(readMemories(repo, prefixes), ({ memory }) => memory.path);
  const valid = new ValidResolutions(context, config);
  let files: Map<string, Entry> | undefined;

  const found = new Map<string, Recalled>();
  for (const [path, { entries: stages }] of merge.stages) {
    const isExact = ({ memory }: Stored): boolean => keyOf(memory) === keyOf({ path, stages });
    const near = (byPath.get(path) ?? []).filter(({ memory: { stages: [base, ...sides] } }) =>
      base === stages[0] && sides.some((side) => stages.slice(1).includes(side))
    );
    for (const { name, memory } of [...near.filter(isExact), ...near.filter((one) => !isExact(one))]) {
      const resolution = "merge" in memory
        ? await valid.ofMerge(memory, memory.merge)
        : await valid.ofLanding(memory);
      if (!resolution || await isPruned(repo, resolution)) continue;
      const to = await resultFor(repo, resolution, stages);
      if (resolution.also.length > 0) files ??= new Map(await listTreeFiles(repo, merge.tree));
      const also = resolution.also.filter((edit) => (files?.get(edit.path) ?? null) !== edit.to);
      if (to === undefined || also.some((edit) => (files?.get(edit.path) ?? null) !== edit.from)) continue;
      found.set(path, { name, edits: [{ path, to }, ...also] });
      break;
    }
  }
  return found;
}

/** Only a landing's pin holds the files of its resolution, so `git gc` may have taken them since. */
async function isPruned(repo: Repository, { stages, result, also }: PathResolution): Promise<boolean> {
  const entries = [...stages, result, ...also.map(({ to }) => to)];
  const blobs = entries.flatMap((entry) => entry === null || isSubmodule(entry) ? [] : oidOf(entry));
  return (await missingObjects(repo, blobs)).length > 0;
}

/**
 * The resolution's result. If one side has changed since, that change is merged into the result, provided that it is
 * clear of all the lines in which the sides differed. Undefined where the resolution does not fit.
 */
async function resultFor(
  repo: Repository,
  { stages: [, ...then], result }: PathResolution,
  [, ...now]: ThreeVersions<Entry | null>,
): Promise<Edit["to"] | undefined> {
  const [before, after] = [
    then.find((side) => !now.includes(side)),
    now.find((side) => !then.includes(side)),
  ];
  if (before === undefined && after === undefined) return result;
  const same = then.find((side) => now.includes(side));
  if (!before || !after || !same || !result) return undefined;
  const text = await mergeEntries(repo, [before, after, same]) === null
    ? null
    : await mergeEntries(repo, [before, after, result]);
  return text === null ? undefined : { mode: mergedMode([before, after, result]), text };
}
