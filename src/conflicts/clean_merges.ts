// Finds the files with a `union` or `json` rule that git has merged without a conflict, and against their rule.
import { type MergeAnswer, readStages, type Stages } from "../git/merge.ts";
import { isRegularFile, oidOf, readSmallTexts } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import type { Config } from "../repo/config.ts";
import { judgeByRule } from "../rules/breach.ts";
import { rulesFor } from "../rules/rules_for.ts";
import { mapThree } from "../rules/three_way.ts";
import { must } from "../system/errors.ts";
import { FILE_SIZE_LIMIT } from "../system/files.ts";
import { changedRuns, matchLines } from "../system/line_match.ts";

/** A merge in which those files count as conflicts. */
export interface JudgedMerge extends MergeAnswer {
  /** For each such file, what is wrong with git's merge of it. */
  breaches: Map<string, string>;
}

/** Makes no git call unless the config has rules and git has merged a file's lines. */
export async function judgeMerges(
  repo: Repository,
  config: Config,
  merges: readonly MergeAnswer[],
  mostBytes = Infinity,
): Promise<JudgedMerge[]> {
  const rules = await rulesFor(repo, config, [...new Set(merges.flatMap(({ lineMerged }) => lineMerged))]);
  const isJudged = (path: string): boolean => typeof rules.get(path) === "string";
  const ruled = merges.filter(({ lineMerged }) => lineMerged.some(isJudged));
  const stages = await readStages(repo, ruled, [...rules.keys()].filter(isJudged));
  const files = ruled.flatMap((merge, at) =>
    merge.lineMerged.filter(isJudged).flatMap((path) => {
      const entries = stages[at]?.get(path)?.entries;
      return entries ? [{ merge, path, entries }] : [];
    })
  );
  const oids = files.flatMap(({ merge, path, entries }) => [
    ...entries.filter(isRegularFile).map(oidOf),
    `${merge.tree}:${path}`,
  ]);
  const texts = await readSmallTexts(repo, oids, { each: FILE_SIZE_LIMIT, total: mostBytes });

  const judged = new Map(
    merges.map((merge): [MergeAnswer, JudgedMerge] => [merge, { ...merge, breaches: new Map() }]),
  );
  for (const { merge, path, entries } of files) {
    const [base, ours, theirs] = mapThree(entries, (entry) => entry === null ? "" : texts.get(oidOf(entry)));
    const result = texts.get(`${merge.tree}:${path}`);
    if (base === undefined || ours === undefined || theirs === undefined || result === undefined) continue;
    const verdict = judgeByRule(must(rules.get(path)), path, { base, ours, theirs, result });
    if (verdict.is !== "broken") continue;
    const one = must(judged.get(merge));
    one.breaches.set(path, verdict.reason);
    one.isClean = false;
    one.conflicts = [...one.conflicts, path].sort();
    one.stages = new Map<string, Stages>(one.stages).set(path, { entries, isOfContent: true });
  }
  return [...judged.values()];
}

/** git's merge of a file, with conflict markers around each place where that differs from the target's version. */
export function withMarkers(
  { target, merged }: { target: string; merged: string },
  targetSide: "ours" | "theirs",
  labels: { target: string; lane: string },
): string {
  const lineEnd = /\r?\n/.exec(merged)?.[0] ?? "\n";
  const [old = [], lines = []] = [target, merged].map((text) => text.split(/(?<=\n)/));
  const ended = (some: string[]): string => some.join("").replace(/(?<=[^\n])$/, lineEnd);
  const [ours, theirs] = targetSide === "ours" ? ["target", "lane"] as const : ["lane", "target"] as const;
  let text = "";
  let done = 0;
  for (const { start, end, from, to } of changedRuns(matchLines(old, lines), lines.length)) {
    const sides = { target: ended(old.slice(start, end)), lane: ended(lines.slice(from, to)) };
    text += `${old.slice(done, start).join("")}<<<<<<< ${labels[ours]}${lineEnd}${sides[ours]}`;
    text += `=======${lineEnd}${sides[theirs]}>>>>>>> ${labels[theirs]}${lineEnd}`;
    done = end;
  }
  return text + old.slice(done).join("");
}
