// For `status` and the dry run: the conflicts that a landing would meet, less those that a rule would take.
import type { Audit } from "../audit/audit_result.ts";
import { type Clash, tryMerges } from "../audit/clashes.ts";
import type { History } from "../audit/history.ts";
import type { Stages } from "../git/merge.ts";
import { isRegularFile, oidOf, readSmallTexts } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import type { ConflictRule } from "../repo/config.ts";
import type { Target } from "../repo/target.ts";
import { withoutOldSections } from "../rules/outline.ts";
import { rulesFor } from "../rules/rules_for.ts";
import { mergeByRule } from "../rules/text_rules.ts";
import { attempt, mapThree, Unmergeable } from "../rules/three_way.ts";
import { must } from "../system/errors.ts";
import { judgeMerges } from "./clean_merges.ts";
import { isForRules } from "./rules.ts";

/** How much text one prediction merges by the rules, and how much of git's clean merges it judges. */
const MOST_BYTES = 4 * 1024 * 1024;

/** git starts a process for each clean merge that is judged. */
const MOST_CLEAN_MERGES = 200;

interface Ruled {
  path: string;
  rule: ConflictRule;
  stages: Stages;
}

/** `regenerate` is taken to succeed. The merges with the target come first, and so are the last to be left untried. */
export async function predictStops(
  history: History,
  target: Target,
  audits: readonly Audit[],
): Promise<Clash[]> {
  const { repo } = history;
  const tried = await tryMerges(history, target.name, audits);
  let room = MOST_CLEAN_MERGES;
  const merges = tried.map(({ merge }) =>
    merge.lineMerged.length > 0 && room-- <= 0 ? { ...merge, lineMerged: [] } : merge
  );
  const judged = await judgeMerges(repo, target.config, merges, MOST_BYTES);
  const rules = await rulesFor(repo, target.config, [
    ...new Set(judged.flatMap(({ conflicts }) => conflicts)),
  ]);
  const settled = await settledOf(
    repo,
    judged.flatMap(({ stages }) =>
      [...stages].flatMap(([path, stages]) => {
        const rule = rules.get(path);
        return rule && isForRules(stages) ? [{ path, rule, stages }] : [];
      })
    ),
  );
  return tried.flatMap(({ between, isOwedToThem }, at) => {
    const { conflicts, stages, isClean } = must(judged[at]);
    const paths = conflicts.filter((path) => isOwedToThem(path) && !settled.has(stages.get(path)));
    return !isClean && paths.length > 0 ? [{ between, paths }] : [];
  });
}

/** Beyond the limit, `union` is taken to succeed, as it mostly does, and `json` to fail. */
async function settledOf(repo: Repository, conflicts: Ruled[]): Promise<Set<Stages | undefined>> {
  const oids = conflicts.flatMap(({ rule, stages }) =>
    typeof rule === "string" ? stages.entries.filter(isRegularFile).map(oidOf) : []
  );
  const texts = await readSmallTexts(repo, [...new Set(oids)], { each: MOST_BYTES, total: 4 * MOST_BYTES });
  let room = MOST_BYTES;
  const isSettled = ({ path, rule, stages }: Ruled): boolean => {
    if (typeof rule !== "string") return true;
    const [base, ours, theirs] = mapThree(
      stages.entries,
      (entry) => entry === null ? "" : texts.get(oidOf(entry)),
    );
    if (base === undefined || ours === undefined || theirs === undefined || room < 0) return rule === "union";
    const versions = rule === "union"
      ? withoutOldSections(path, [base, ours, theirs] as const).texts
      : [base, ours, theirs] as const;
    room -= versions.reduce((sum, { length }) => sum + length, 0);
    return !(attempt(() => mergeByRule(rule, path, versions)) instanceof Unmergeable);
  };
  return new Set(conflicts.filter(isSettled).map(({ stages }) => stages));
}
