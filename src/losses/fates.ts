// Says what has become of a part in some version of its file.
import { editsNear } from "../audit/edits.ts";
import { advance, type Fate, placeOfHunk } from "../audit/fate.ts";
import type { Change } from "../git/diff.ts";
import type { Hunk } from "../git/hunks.ts";
import { type Entry, modeOf, oidOf } from "../git/objects.ts";
import { must } from "../system/errors.ts";
import { isWordy } from "../system/text.ts";
import { squeeze } from "./lines.ts";
import type { File, Part } from "./parts.ts";
import type { Texts } from "./texts.ts";

/** A file of git's merge, as some tree has it. */
export interface Version {
  /** Under whatever name it has there. Null where it is gone. */
  entry: Entry | null;
  /** The tree has the path that the side deleted or renamed. */
  hasOldPath: boolean;
}

/** Looks files up in a tree, given the changes from git's merge to that tree. */
export function versionsAfter(changes: readonly Change[]): (file: File) => Version {
  const bySource = new Map(changes.map((change) => [change.renamedFrom ?? change.path, change]));
  const written = new Map(changes.map(({ path, to }) => [path, to]));
  return ({ change: { path, to, renamedFrom }, merged, removedPaths }) => {
    const edit = bySource.get(path) ?? { path, to: merged };
    // A file that comes back may look like a new one that goes, without being that file.
    const isOther = edit.path !== path && edit.path !== renamedFrom && removedPaths.has(edit.path);
    const old = written.get(renamedFrom ?? path) ?? null;
    const entry = (isOther ? null : edit.to) ?? old;
    return { entry, hasOldPath: (to === null ? entry : old) !== null };
  };
}

/** `texts` must have the hunks from git's merge to `entry`. */
export function fateOfContent(
  texts: Texts,
  { kind, hunk, file: { change } }: Part,
  entry: Entry | null,
): Fate {
  if (entry === null) return "lost";
  const factOf = kind === "mode" ? modeOf : oidOf;
  if (factOf(entry) === factOf(must(change.to))) return "kept";
  if (factOf(entry) === factOf(must(change.from))) return "lost";
  return hunk ? fateOfHunk(hunk, texts.hunksOf({ from: change.to, to: entry })) : "replaced";
}

function fateOfHunk(hunk: Hunk, edits: Hunk[]): Fate {
  // harmless.ts looks for lines that went elsewhere, in all files.
  return edits[0]?.isOpaque ? "replaced" : advance(hunk, placeOfHunk(hunk), edits, true).fate;
}

/** For each part, whether the version that `versionOf` gives has in its place what there was without it. */
export async function lacking(
  texts: Texts,
  parts: readonly Part[],
  versionOf: (file: File) => Version,
): Promise<Part[]> {
  const pairOf = ({ file }: Part) => ({ from: file.change.to, to: versionOf(file).entry });
  const pairs = parts.filter(({ hunk }) => hunk).map(pairOf).filter(({ from, to }) => to && from !== to);
  await texts.read(pairs.map(({ to }) => to));
  await texts.readSqueezedHunks(pairs);
  return parts.filter((part) => {
    const { entry, hasOldPath } = versionOf(part.file);
    const { kind, hunk } = part;
    if (kind === "deleted" || kind === "renamed") return hasOldPath;
    if (kind === "added") return entry === null;
    if (entry !== null && showsInUniqueLines(texts, part, entry)) return false;
    if (fateOfContent(texts, part, entry) === "lost") return true;
    if (!hunk) return false;
    // New line ends or a new indentation must not hide that a hunk is gone.
    const [removed = [], added = []] = [hunk.removed, hunk.added]
      .map((lines) => lines.map((line) => `${squeeze(line)}\n`));
    return removed.join("") !== added.join("") &&
      fateOfHunk({ ...hunk, removed, added }, texts.squeezedHunksOf(pairOf(part))) === "lost";
  });
}

/** Whether all these versions have the same other lines in the part's place. `lacking` must have read each of them. */
export function isReplacedAlike(texts: Texts, part: Part, ...versions: ((file: File) => Version)[]): boolean {
  const { hunk, file } = part;
  const replacements = versions.map((versionOf) => {
    const { entry } = versionOf(file);
    if (!hunk || entry === null || showsInUniqueLines(texts, part, entry)) return null;
    if (fateOfContent(texts, part, entry) !== "replaced") return null;
    const edits = editsNear(texts.hunksOf({ from: file.change.to, to: entry }), placeOfHunk(hunk)).near;
    return edits.some(({ isOpaque }) => isOpaque) ? null : edits.flatMap(({ added }) => added).join("");
  });
  return replacements.every((lines) => lines !== null && lines === replacements[0]);
}

/**
 * Whether `entry` has the lines that only the hunk brings to the file, and none that only the hunk takes out. That
 * holds wherever a diff pairs lines up, and also after the lines have moved within the file.
 */
function showsInUniqueLines(texts: Texts, { hunk, file: { change } }: Part, entry: Entry): boolean {
  if (!hunk || texts.textOf(entry) === null) return false;
  const timesIn = (version: Entry | null, line: string): number => texts.countsOf(version).get(line) ?? 0;
  const unique = [...hunk.removed, ...hunk.added].filter(isWordy).map(squeeze)
    .filter((line) => timesIn(change.from, line) + timesIn(change.to, line) === 1);
  return unique.length > 0 &&
    unique.every((line) => Math.sign(timesIn(entry, line)) === timesIn(change.to, line));
}
