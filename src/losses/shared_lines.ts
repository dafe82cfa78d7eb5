// Finds the lines that both sides of a merge had, and that git's own merge dropped. See git/dropped_lines.ts.
import type { History } from "../audit/history.ts";
import { readLineCounts } from "../git/dropped_lines.ts";
import { keyOf } from "./lines.ts";
import type { Loss } from "./loss.ts";
import type { Merge, Remerged } from "./remerge.ts";

/** Those that the merge as it was made and its candidate both lack, and that the target still has. */
export async function lostSharedLines(
  history: History,
  merges: readonly Remerged[],
  candidateOf: (merge: Merge) => string,
): Promise<Loss[]> {
  const losses: Loss[] = [];
  for (const { merge, answer } of merges.filter(({ merge }) => merge.kind === "merge")) {
    for (const [path, { dropped }] of answer.stages) {
      if (!dropped) continue;
      const versions = [merge.commit, candidateOf(merge), history.target];
      const sources = [merge.commit, ...merge.parents];
      const [inMerge, inCandidate, onTarget] = await readLineCounts(history.repo, versions, path, sources);
      for (const { line, at, times } of dropped) {
        const lacks = (counts?: Map<string, number>): boolean => !!counts && (counts.get(line) ?? 0) < times;
        if (!lacks(inMerge) || !lacks(inCandidate) || lacks(onTarget)) continue;
        const lines = { start: at + 1, removed: [], added: [`${line}\n`] };
        losses.push({ key: keyOf(path, "shared", line), kind: "lines", path, lines, origin: null, merge });
      }
    }
  }
  return losses;
}
