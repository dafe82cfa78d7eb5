// Splits what each side brought to git's merge into the parts that can be undone one by one.
import { anyWrote, placeOfHunk, singleLinesOf } from "../audit/fate.ts";
import { byPath, type Change } from "../git/diff.ts";
import type { Hunk } from "../git/hunks.ts";
import { type Entry, isRegularFile, modeOf, oidOf } from "../git/objects.ts";
import { groupBy } from "../system/collections.ts";
import { must } from "../system/errors.ts";
import { keyOf, linesOf, squeeze } from "./lines.ts";
import { type OneSided, type Remerged, takeSide } from "./remerge.ts";
import type { Texts } from "./texts.ts";

/** A merge, and how other trees differ from git's merge of its parents. */
export interface Compared extends Remerged {
  /** From our side, their side and the base to git's merge, with renames. */
  arriving: [Change[], Change[], Change[]];
  /** From git's merge to the merge that was made, with renames. */
  edits: Change[];
}

/** One file of git's merge, against the version that lacks a side's changes. */
export interface File {
  remerged: Compared;
  /** Whose changes these are: ours, theirs, or those that both sides made alike. */
  side: 0 | 1 | "both";
  /** `from` lacks the changes. `to` is git's merge, without conflict markers. */
  change: Change;
  /** The file as git made it, with any markers. */
  merged: Entry | null;
  /** The file in the merge base, and its path there. */
  base: { entry: Entry | null; path: string };
  isInConflict: boolean;
  /** What the other side has in the conflicts, squeezed. */
  conflictLines?: Set<string>;
  /** The paths that the side deleted or renamed. */
  removedPaths: Set<string>;
}

export interface Part {
  file: File;
  key: string;
  /** `content` is all of a binary file, a link or a submodule. */
  kind: "added" | "deleted" | "renamed" | "mode" | "content" | "lines";
  /** Its `newStart` counts in the `to` of the file's change. */
  hunk?: Hunk;
  /** For one line of a hunk: that hunk. */
  whole?: Hunk;
  /** It conflicts with the lane's old tip, and a reset has shown that to nobody. */
  isInConflict?: boolean;
}

export function pathsOf({ path, renamedFrom }: Change): string[] {
  return renamedFrom === undefined ? [path] : [path, renamedFrom];
}

/** The parts in those files that the merge did not leave as git made them. */
export async function partsOf(
  texts: Texts,
  merges: readonly Compared[],
  isWanted: (file: File) => boolean,
): Promise<Part[]> {
  const files = merges.flatMap(filesOf).filter(isWanted);
  await texts.read(files.flatMap((file) => [file.change.from, file.merged, file.base.entry, takenOf(file)]));
  const sided = new Map(
    files.filter(({ isInConflict }) => isInConflict).map((file) => [file, withoutMarkers(texts, file)]),
  );
  const written = await texts.write([...sided.values()].flatMap((one) => one?.text ?? []));
  const judged = files.flatMap((file): [File, OneSided["regions"] | null][] => {
    const one = sided.get(file);
    const withEntry = (to: Entry | null): File => ({ ...file, change: { ...file.change, to } });
    if (one === undefined) return [[file, []]];
    if (one === null) return isUnseen(file) && stagesOf(file) ? [[withEntry(takenOf(file)), null]] : [];
    const entry = `${modeOf(must(file.change.to))} ${oidOf(must(written.get(one.text)))}`;
    const lines = isUnseen(file) ? [] : linesOf(one.text);
    const conflictLines = new Set(
      one.regions.flatMap(({ start, end }) => lines.slice(start, end).map(squeeze)),
    );
    return [[{ ...withEntry(entry), conflictLines }, one.regions]];
  });
  await texts.readHunks(
    judged.flatMap(([{ change: { from, to } }, regions]) =>
      from && to && regions ? [{ from: to, to: from }] : []
    ),
  );
  return withoutRepeats(judged.flatMap(([file, regions]) => split(texts, file, regions)));
}

/** After a reset, nobody was shown the conflicts. */
function isUnseen({ remerged }: File): boolean {
  return remerged.merge.kind === "reset";
}

function stagesOf({ remerged, change }: File): readonly (Entry | null)[] | undefined {
  return remerged.answer.stages.get(change.path)?.entries;
}

/** The side that stands in for each conflict. If that is the side that lacks the changes, no part lies in a conflict. */
function sideTakenOf(file: File): 0 | 1 {
  return file.side === 0 || isUnseen(file) ? 1 : 0;
}

function takenOf(file: File): Entry | null {
  return stagesOf(file)?.[1 + sideTakenOf(file)] ?? null;
}

function withoutMarkers(texts: Texts, file: File): OneSided | null {
  const [merged, own] = [texts.textOf(file.merged), texts.textOf(takenOf(file))];
  if (merged === null || own === null || !stagesOf(file)?.every(Boolean) && !isUnseen(file)) return null;
  return takeSide(merged, file.remerged.answer, sideTakenOf(file), own);
}

function filesOf(remerged: Compared): File[] {
  const { merge, answer, arriving: [ofTheirs, ofOurs, ofBase], edits, earlierConflicts } = remerged;
  const edited = new Set(edits.flatMap(pathsOf));
  const sinceBase = byPath(ofBase);
  const conflicts = new Set(answer.conflicts);
  // git moves a file that is in a folder's way to `path~commit`.
  const contested = new Set([
    ...earlierConflicts,
    ...answer.conflicts.flatMap((path) => /^(.*)~[0-9a-f]{40,64}$/s.exec(path)?.[1] ?? []),
  ]);
  const isContested = (path: string): boolean =>
    contested.has(path) || (path.includes("/") && isContested(path.slice(0, path.lastIndexOf("/"))));
  // A lane is free to drop its own changes when it rewrites its commits.
  const sides: [File["side"], Change[]][] = merge.kind === "merge"
    ? [[0, ofOurs], [1, ofTheirs], ["both", ofBase]]
    : [[1, ofTheirs]];
  return sides.flatMap(([side, changes]) => {
    const removedPaths = new Set(changes.flatMap((one) => one.to ? one.renamedFrom ?? [] : one.path));
    const fileOf = (change: Change, merged = change.to): File => {
      const old = sinceBase.get(change.path);
      const base = { entry: old ? old.from : merged, path: old?.renamedFrom ?? change.path };
      return { remerged, side, change, merged, base, isInConflict: conflicts.has(change.path), removedPaths };
    };
    const touched = changes.filter((change) => {
      const paths = pathsOf(change);
      return paths.some((path) => edited.has(path)) && !paths.some(isContested) &&
        !conflicts.has(change.renamedFrom ?? "");
    });
    // git leaves our file where the other side deleted it, and where it is binary, so no diff shows those conflicts.
    const changed = byPath(changes);
    const hidden = [...merge.kind === "reset" ? answer.stages : []]
      .filter(([path, { entries: [base, ours, theirs] }]) => !changed.has(path) && ours && (base || theirs));
    return [
      ...touched.map((change) => fileOf(change)),
      ...hidden.map(([path, { entries: [, from, to] }]) => fileOf({ path, from, to }, from)),
    ];
  });
}

/** `regions` is null where the whole file is in conflict. */
function split(texts: Texts, file: File, regions: OneSided["regions"] | null): Part[] {
  const { path, from, to, renamedFrom } = file.change;
  const partOf = (kind: Part["kind"], ...facts: unknown[]): Part => (
    { file, kind, key: keyOf(path, kind, ...facts), isInConflict: regions === null }
  );
  if (from === to && renamedFrom === undefined) return [];
  if (to === null) return [partOf("deleted", from)];
  if (from === null) return [partOf("added", to)];
  const parts = renamedFrom === undefined ? [] : [partOf("renamed", renamedFrom)];
  if ([from, to].every(isRegularFile) && modeOf(from) !== modeOf(to)) {
    parts.push(partOf("mode", to.slice(0, 6)));
  }
  if (oidOf(from) === oidOf(to)) return parts;
  // The diff runs from git's merge, as those to later versions do, so that all pair the same lines up.
  const undoing = regions && texts.hunksOf({ from: to, to: from });
  const text = texts.textOf(to);
  if (!undoing || text === null || undoing[0]?.isOpaque) return [...parts, partOf("content", oidOf(to))];

  const lines = linesOf(text);
  const seen = new Map<string, number>();
  for (const { oldStart, newStart, removed, added } of undoing) {
    const whole: Hunk = { oldStart: newStart, newStart: oldStart, removed: added, added: removed };
    const isInConflict = file.side !== 0 && (file.side === "both" || isUnseen(file)) &&
      regions.some((region) => anyWrote([whole], region));
    if (isInConflict && file.side === "both") continue;
    for (const hunk of [whole, ...singleLinesOf(whole)]) {
      const facts = keyOf(hunk.removed, hunk.added, lines[placeOfHunk(hunk).start - 1]);
      seen.set(facts, (seen.get(facts) ?? 0) + 1);
      const part = partOf("lines", facts, seen.get(facts));
      parts.push({ ...part, hunk, whole: hunk === whole ? undefined : whole, isInConflict });
    }
  }
  return parts;
}

/** The diff from the base also shows each side's own changes. Those are left to that side's parts. */
function withoutRepeats(parts: Part[]): Part[] {
  const marksOf = ({ file: { change }, hunk }: Part): string[] =>
    hunk ? [...hunk.removed, ...hunk.added].map((line) => `${change.path}\0${line}`) : [];
  return [...groupBy(parts, ({ file }) => file.remerged)].flatMap(([{ arriving }, ofMerge]) => {
    const ofOneSide = new Set(ofMerge.filter(({ file }) => file.side !== "both").flatMap(marksOf));
    const differing = new Set([...arriving[0], ...arriving[1]].flatMap(pathsOf));
    return ofMerge.filter((part) =>
      part.file.side !== "both" ||
      (part.hunk
        ? !marksOf(part).some((mark) => ofOneSide.has(mark))
        : !pathsOf(part.file.change).some((path) => differing.has(path)))
    );
  });
}
