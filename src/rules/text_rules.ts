// Applies the `union` or `json` rule to one file that both sides have changed.
import { type Entry, isRegularFile, modeOf, oidOf, readSmallTexts } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import { must } from "../system/errors.ts";
import { FILE_SIZE_LIMIT } from "../system/files.ts";
import { mergeJson } from "./json_merge.ts";
import { changed, mapThree, type ThreeVersions, Unmergeable } from "./three_way.ts";
import { mergeUnion } from "./union.ts";

const BYTE_ORDER_MARK = "\ufeff";
const LFS_POINTER = "version https://git-lfs.github.com/spec/";

/**
 * Where a merge has several bases, git merges those first, and leaves their conflicts in the base that it gives. This
 * matches such a conflict with no other inside it, and captures its two sides.
 */
const BASE_CONFLICT =
  /^<{9,} Temporary merge branch 1.*\r?\n((?:(?!<{9})[^\n]*\n)*?)(?:\|{9}[^\n]*\n(?:(?!<{9})[^\n]*\n)*?)?={9,}\r?\n((?:(?!<{9})[^\n]*\n)*?)>{9}[^\n]*\n/gm;

/** Each level of conflicts in a base doubles the work for `json`. */
const MOST_LEVELS = 8;

export type TextRule = "union" | "json";

/** Throws `Unmergeable`. */
export function mergeByRule(rule: TextRule, path: string, marked: ThreeVersions<string>): string {
  const mark = changed(mapThree(marked, (text) => text.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : ""));
  const texts = withoutBaseConflicts(rule, mapThree(marked, withoutMark));
  return mark + (rule === "json" ? mergeJson(texts) : mergeUnion(path, texts));
}

/** A byte order mark would count as a part of the first line. */
export function withoutMark(text: string): string {
  return text.startsWith(BYTE_ORDER_MARK) ? text.slice(1) : text;
}

export const isLfsPointer = (text: string): boolean => text.startsWith(LFS_POINTER);

/** The texts, with the conflicts settled that git has left in the base. Throws `Unmergeable`. */
export function withoutBaseConflicts(
  rule: TextRule,
  [base, target, lane]: ThreeVersions<string>,
): ThreeVersions<string> {
  if (!base.includes("<<<<<<<<< Temporary")) return [base, target, lane];
  return rule === "json" ? [jsonBase(base), target, lane] : withoutSharedConflicts([base, target, lane]);
}

/**
 * Both sides have the lines that conflict in the base, perhaps in another order, and a union would have them twice.
 * So they are taken out of the base and of the lane's version, and come from the target's.
 */
function withoutSharedConflicts([base, target, lane]: ThreeVersions<string>): ThreeVersions<string> {
  let rest = `\n${lane}`;
  const unlessShared = (lines: string): string => {
    const parts = rest.split(`\n${lines}`);
    if (lines === "" || parts.length !== 2 || !`\n${target}`.includes(`\n${lines}`)) return lines;
    rest = parts.join("\n");
    return "";
  };
  const plain = base.replace(
    BASE_CONFLICT,
    (_, one: string, other: string) => unlessShared(one) + unlessShared(other),
  );
  return plain === base ? [base, target, lane] : withoutSharedConflicts([plain, target, rest.slice(1)]);
}

function jsonBase(base: string, level = 0): string {
  const [first = base, second = base] = ["$1", "$2"].map((side) => base.replace(BASE_CONFLICT, side));
  if (first === base || level === MOST_LEVELS) return base;
  return mergeJson(["", jsonBase(first, level + 1), jsonBase(second, level + 1)]);
}

export function mergedMode(entries: ThreeVersions<Entry | null>): string {
  return must(changed(mapThree(entries, (entry) => entry && modeOf(entry))));
}

/** An absent file reads as empty. Throws `Unmergeable` for one that is not plain text. */
export async function readTexts(
  repo: Repository,
  entries: ThreeVersions<Entry | null>,
): Promise<ThreeVersions<string>> {
  const oids = entries.filter(isRegularFile).map(oidOf);
  const texts = await readSmallTexts(repo, oids, { each: FILE_SIZE_LIMIT, total: Infinity });
  return mapThree(entries, (entry, side) => {
    const text = entry === null ? "" : texts.get(oidOf(entry));
    if (text === undefined) {
      throw new Unmergeable(`${side} is binary, UTF-16, or larger than ${FILE_SIZE_LIMIT / 1024 / 1024} MB`);
    }
    if (text.startsWith(LFS_POINTER)) throw new Unmergeable(`${side} is kept in git-lfs`);
    return text;
  });
}
