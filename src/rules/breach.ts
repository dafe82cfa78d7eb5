// Whether a merge of one file has kept what the file's rule must keep. It asks git nothing.
import type { ConflictRule } from "../repo/config.ts";
import { FILE_SIZE_LIMIT } from "../system/files.ts";
import { decode } from "../system/text.ts";
import { jsonBreach, jsonRewriteBreach } from "./json_breach.ts";
import { lockfileBreach } from "./lockfile.ts";
import { isLfsPointer, withoutBaseConflicts, withoutMark } from "./text_rules.ts";
import { attempt, mapThree, Unmergeable } from "./three_way.ts";
import { unionBreach, unionRewriteBreach } from "./union_breach.ts";

/** A file in a merge, as bytes or as decoded text. A version that lacks the file is empty. */
export type MergedFile = Record<"base" | "ours" | "theirs" | "result", Uint8Array | string>;

/**
 * `broken` comes with its reason, as the end of a sentence. `unread`: the rule takes no such file, as one of the
 * merged versions is binary, too large, or for `json` no JSON.
 */
export type Verdict = { is: "kept" | "unread" } | { is: "broken"; reason: string };

/**
 * `path` tells the file's syntax. A rebase or a reset is free to drop
 * the lane's lines, so with `isRewrite` only the changes of `ours` are due, and those of `theirs` must only lie right.
 */
export function judgeByRule(
  rule: ConflictRule,
  path: string,
  { base, ours, theirs, result }: MergedFile,
  { isRewrite = false } = {},
): Verdict {
  if ([base, ours, theirs, result].some(({ length }) => length > FILE_SIZE_LIMIT)) return { is: "unread" };
  const textOf = (content: Uint8Array | string): string =>
    withoutMark(typeof content === "string" ? content : decode(content));
  const texts = mapThree([base, ours, theirs], textOf);
  if (texts.some((text) => text.includes("\0") || isLfsPointer(text))) return { is: "unread" };
  const reason = attempt(() =>
    rule === "union"
      ? (isRewrite ? unionRewriteBreach : unionBreach)(
        path,
        withoutBaseConflicts(rule, texts),
        textOf(result),
      )
      : rule === "json"
      ? (isRewrite ? jsonRewriteBreach : jsonBreach)(withoutBaseConflicts(rule, texts), textOf(result))
      : lockfileBreach(texts, textOf(result))
  );
  return reason instanceof Unmergeable
    ? { is: "unread" }
    : reason === null
    ? { is: "kept" }
    : { is: "broken", reason };
}
