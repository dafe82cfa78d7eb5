// Applies the `union` or `json` rule to one file that conflicts.
import { mergeInPieces } from "../git/merge_file.ts";
import { type Entry, isRegularFile, modeOf, oidOf, readSmallTexts } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import type { NewFile } from "../git/write_commits.ts";
import { must } from "../system/errors.ts";
import { FILE_SIZE_LIMIT } from "../system/state_file.ts";
import { mergeJson } from "./json_merge.ts";
import { changed, mapThree, type Three, Unmergeable } from "./three_way.ts";
import { unite } from "./union.ts";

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

/** Throws `Unmergeable`. */
export async function mergeByRule(
  repo: Repository,
  rule: "union" | "json",
  entries: Three<Entry | null>,
): Promise<NewFile> {
  const texts = await readTexts(repo, entries);
  const mark = changed(mapThree(texts, (text) => text.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : ""));
  const merged = rule === "json"
    ? mergeAsJson(texts)
    : await mergeUnion(repo, withoutBaseConflicts(mapThree(texts, withoutMark)));
  return { mode: mergedMode(entries), text: mark + merged };
}

/** A byte order mark would count as a part of the first line. */
function withoutMark(text: string): string {
  return text.startsWith(BYTE_ORDER_MARK) ? text.slice(1) : text;
}

/** Throws `Unmergeable`. */
export function mergeAsJson(texts: Three<string>): string {
  const [base, target, lane] = mapThree(texts, withoutMark);
  return mergeJson([jsonBase(base), target, lane]);
}

/**
 * Both sides have the lines that conflict in the base, perhaps in another order, and a union would have them twice.
 * So they are taken out of the base and of the lane's version, and come from the target's.
 */
function withoutBaseConflicts([base, target, lane]: Three<string>): Three<string> {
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
  return plain === base ? [base, target, lane] : withoutBaseConflicts([plain, target, rest.slice(1)]);
}

function jsonBase(base: string, level = 0): string {
  const [first = base, second = base] = ["$1", "$2"].map((side) => base.replace(BASE_CONFLICT, side));
  if (first === base || level === MOST_LEVELS) return base;
  return mergeJson(["", jsonBase(first, level + 1), jsonBase(second, level + 1)]);
}

export function mergedMode(entries: Three<Entry | null>): string {
  return must(changed(mapThree(entries, (entry) => entry && modeOf(entry))));
}

/** An absent file reads as empty. Throws `Unmergeable` for one that is not plain text. */
export async function readTexts(repo: Repository, entries: Three<Entry | null>): Promise<Three<string>> {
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

async function mergeUnion(repo: Repository, texts: Three<string>): Promise<string> {
  // Every line would differ, and the union would hold the whole file twice.
  if (new Set(texts.flatMap((text) => /\r\n?|\n/.exec(text)?.[0] ?? [])).size > 1) {
    throw new Unmergeable("one side has changed the line ends");
  }
  if (texts.some((text) => text.includes("\r") && !text.includes("\n"))) {
    throw new Unmergeable("its lines end in a carriage return alone");
  }
  const pieces = await mergeInPieces(repo, texts);
  const merged = pieces.map((piece) => typeof piece === "string" ? piece : unite(piece)).join("");
  // git ends the last line of a conflict, also where the file does not.
  const isUnended = changed(mapThree(texts, (text) => /[^\n]/.test(text.slice(-1))));
  return isUnended && pieces.at(-1) === "" ? merged.replace(/\r?\n$/, "") : merged;
}
