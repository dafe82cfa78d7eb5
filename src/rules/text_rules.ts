// Applies the `union` or `json` rule to one file that conflicts.
import { mergeTexts } from "../git/merge_file.ts";
import { type Entry, isRegularFile, modeOf, oidOf, readSmallTexts } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import type { NewFile } from "../git/write_commits.ts";
import { must } from "../system/errors.ts";
import { FILE_SIZE_LIMIT } from "../system/state_file.ts";
import { mergeJson } from "./json_merge.ts";
import { changed, mapThree, type Three, Unmergeable } from "./three_way.ts";

const BYTE_ORDER_MARK = "\ufeff";
const LFS_POINTER = "version https://git-lfs.github.com/spec/";

/** Throws `Unmergeable`. */
export async function mergeByRule(
  repo: Repository,
  rule: "union" | "json",
  entries: Three<Entry | null>,
): Promise<NewFile> {
  const whole = await readTexts(repo, entries);
  // The mark would count as a part of the first line.
  const marks = mapThree(whole, (text) => text.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : "");
  const texts = mapThree(whole, (text) => text.startsWith(BYTE_ORDER_MARK) ? text.slice(1) : text);
  const merged = rule === "json" ? mergeJson(texts) : await mergeUnion(repo, texts);
  return { mode: mergedMode(entries), text: changed(marks) + merged };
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
  return must(await mergeTexts(repo, texts, { union: true }));
}
