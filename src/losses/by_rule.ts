// Hands the paths that have a rule in the config to that rule, which judges them in place of their hunks.
import { byPath, type Change } from "../git/diff.ts";
import { type Entry, isRegularFile, oidOf, readSmallTexts } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import type { Config, ConflictRule } from "../repo/config.ts";
import { judgeByRule } from "../rules/breach.ts";
import { rulesFor } from "../rules/rules_for.ts";
import { mergeByRule } from "../rules/text_rules.ts";
import { attempt, type ThreeVersions, Unmergeable } from "../rules/three_way.ts";
import { lacksReleasedEntry } from "../rules/union.ts";
import { must } from "../system/errors.ts";
import { FILE_SIZE_LIMIT } from "../system/files.ts";
import { keyOf } from "./lines.ts";
import type { Loss } from "./loss.ts";
import { type Compared, pathsOf } from "./parts.ts";

/** The four versions of a merged file. Null where it is absent. */
export interface MergedFile {
  path: string;
  base: Entry | null;
  /** The side that is the target's, or else that was merged in. */
  target: Entry | null;
  lane: Entry | null;
  result: Entry | null;
  /** A rebase or a reset made the result. */
  isRewrite?: boolean;
}

/** `problem` is null where the rule accepts the result. */
export interface RuleVerdict {
  problem: string | null;
  mend?: Loss["mend"];
}

/** A verdict for each file, in order. Null leaves a file to the rule for hunks. */
export type RuleJudge = (files: MergedFile[]) => Promise<(RuleVerdict | null)[]>;

/**
 * Whether the file's hunks are judged in any case, and its rule can only add a problem. A hunk that is gone may look
 * merely replaced once the rule has merged later lines into its place.
 */
export function isJudgedByHunksToo({ base, lane, isRewrite }: MergedFile): boolean {
  return isRewrite === true || base === lane;
}

/** The config's rules, for the files that the target's side changed. Undefined where the config has none. */
export function judgeOfConfig(repo: Repository, config: Config): RuleJudge | undefined {
  if (Object.keys(config.conflicts ?? {}).length === 0) return undefined;
  return async (files) => {
    const changed = files.filter(({ base, target, lane, result }) =>
      base !== target && [target, lane, result].every(isRegularFile)
    );
    const rules = await rulesFor(repo, config, [...new Set(changed.map(({ path }) => path))]);
    const ruled = new Set(
      changed.filter((file) =>
        isJudgedByHunksToo(file) ? typeof rules.get(file.path) === "string" : rules.has(file.path)
      ),
    );
    const versionsOf = ({ base, target, lane, result }: MergedFile) => [base, target, lane, result];
    const oids = [...ruled].flatMap(versionsOf).filter(isRegularFile).map(oidOf);
    const texts = await readSmallTexts(repo, oids, { each: FILE_SIZE_LIMIT, total: Infinity });
    return files.map((file) => {
      const [base, ours, theirs, result] = ruled.has(file)
        ? versionsOf(file).map((entry) => entry === null ? "" : texts.get(oidOf(entry)))
        : [];
      if (base === undefined || ours === undefined || theirs === undefined || result === undefined) {
        return null;
      }
      const [{ path }, isRewrite] = [file, isJudgedByHunksToo(file)];
      const rule = must(rules.get(path));
      const verdict = judgeByRule(rule, path, { base, ours, theirs, result }, { isRewrite });
      if (verdict.is !== "broken") return verdict.is === "unread" || isRewrite ? null : { problem: null };
      return { problem: verdict.reason, mend: mendByRule(rule, path, [base, ours, theirs], result) };
    });
  };
}

/** Puts the rule's own merge in the place of `result`. Undefined where the rule cannot merge the file. */
function mendByRule(
  rule: ConflictRule,
  path: string,
  texts: ThreeVersions<string>,
  result: string,
): Loss["mend"] {
  if (rule !== "union" && rule !== "json") return undefined;
  const merge = (three: ThreeVersions<string>): string | null => {
    const text = attempt(() => mergeByRule(rule, path, three));
    return text instanceof Unmergeable ? null : text;
  };
  const sound = merge(texts);
  if (sound === null) return undefined;
  const isReleased = (now: string): boolean =>
    rule === "union" && attempt(() => lacksReleasedEntry(path, [texts[1], result, now])) !== false;
  return (now) => now === result ? sound : isReleased(now) ? null : merge([result, sound, now]);
}

export interface Ruled extends RuleVerdict {
  remerged: Compared;
  file: MergedFile;
  /** The file in git's merge. */
  merged: Entry | null;
}

/** Asks about each file that both sides changed, also where git's merge stands, and each that the merge edited. */
export async function judgeByRules(
  merges: readonly Compared[],
  judge: RuleJudge,
  isOnTarget: (commit: string) => boolean,
): Promise<Ruled[]> {
  const asked = merges.flatMap((remerged) => {
    const [ours, theirs, base] = remerged.arriving.map(byPath);
    const edited = new Set(remerged.edits.flatMap(pathsOf));
    const resultOf = entriesAfter(remerged.edits);
    const isTargetFirst = remerged.sides[0].tips.every(isOnTarget) &&
      !remerged.sides[1].tips.every(isOnTarget);
    return [...new Map([...must(ours), ...must(theirs)])]
      .filter(([path]) => edited.has(path) || (ours?.has(path) && theirs?.has(path)))
      .map(([path, { to: merged }]) => {
        const entryIn = (side?: Map<string, Change>): Entry | null => {
          const change = side?.get(path);
          return change ? change.from : merged;
        };
        const [target, lane] = isTargetFirst ? [ours, theirs] : [theirs, ours];
        const versions = { base: entryIn(base), target: entryIn(target), lane: entryIn(lane) };
        const how = remerged.merge.kind === "merge" ? {} : { isRewrite: true };
        return { remerged, merged, file: { path, ...versions, result: resultOf(path, merged), ...how } };
      });
  });
  const verdicts = asked.length > 0 ? await judge(asked.map(({ file }) => file)) : [];
  return asked.flatMap((one, at) => verdicts[at] ? [{ ...one, ...verdicts[at] }] : []);
}

/** Looks a file of git's merge up in the tree that `changes` lead to. */
export function entriesAfter(
  changes: readonly Change[],
): (path: string, merged: Entry | null) => Entry | null {
  const entries = new Map(changes.flatMap((change) => pathsOf(change).map((path) => [path, change.to])));
  return (path, merged) => entries.has(path) ? entries.get(path) ?? null : merged;
}

export function lossByRule(
  { remerged: { merge }, file: { path, base, target, lane }, problem, mend }: Ruled,
): Loss {
  const key = keyOf(path, "rule", base, target, lane, problem);
  return { key, kind: "rule", path, lines: null, problem: must(problem), origin: null, merge, mend };
}
