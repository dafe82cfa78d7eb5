// For `status` and the dry run: the conflicts that git would report, less those that a rule would take.
import type { Audit } from "../audit/audit_result.ts";
import { type Clash, predictClashes } from "../audit/clashes.ts";
import type { History } from "../audit/history.ts";
import type { Stages } from "../git/merge.ts";
import { isRegularFile, oidOf, readSmallTexts } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import type { Target } from "../repo/target.ts";
import { rulesFor } from "../rules/rules_for.ts";
import { isForRules } from "./rules.ts";
import { mergeAsJson } from "../rules/text_rules.ts";
import { mapThree, Unmergeable } from "../rules/three_way.ts";

/** How much JSON is merged for one prediction. Any further conflict counts as not settled. */
const MOST_JSON_BYTES = 4 * 1024 * 1024;

/** Only `json` is tried, as it needs no process for each pair. `union` and `regenerate` are taken to succeed. */
export async function predictStops(
  history: History,
  target: Target,
  audits: readonly Audit[],
): Promise<Clash[]> {
  const { repo } = history;
  const clashes = await predictClashes(history, target.name, audits);
  const rules = await rulesFor(repo, target.config, [...new Set(clashes.flatMap(({ paths }) => paths))]);
  const ruled = clashes.flatMap(({ stages }) =>
    [...stages].filter(([path, one]) => rules.has(path) && isForRules(one))
  );
  const settled = new Set<Stages | undefined>([
    ...ruled.flatMap(([path, stages]) => rules.get(path) === "json" ? [] : [stages]),
    ...await settledAsJson(
      repo,
      ruled.flatMap(([path, stages]) => rules.get(path) === "json" ? [stages] : []),
    ),
  ]);
  return clashes
    .map(({ between, paths, stages }) => ({
      between,
      paths: paths.filter((path) => !settled.has(stages.get(path))),
    }))
    .filter(({ paths }) => paths.length > 0);
}

async function settledAsJson(repo: Repository, conflicts: Stages[]): Promise<Stages[]> {
  const oids = conflicts.flatMap(({ entries }) => entries.filter(isRegularFile).map(oidOf));
  const texts = await readSmallTexts(repo, oids, { each: MOST_JSON_BYTES, total: MOST_JSON_BYTES });
  let room = MOST_JSON_BYTES;
  return conflicts.filter(({ entries }) => {
    try {
      mergeAsJson(mapThree(entries, (entry) => {
        const text = entry === null ? "" : texts.get(oidOf(entry));
        if (text === undefined || (room -= text.length) < 0) throw new Unmergeable();
        return text;
      }));
      return true;
    } catch (error) {
      if (error instanceof Unmergeable) return false;
      throw error;
    }
  });
}
