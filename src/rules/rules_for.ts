// This folder says what each rule of the config's `conflicts` makes of a file, and what a merge has to keep there.
// This file finds the rule for a path.
import { matchPatterns } from "../git/ignore.ts";
import type { Repository } from "../git/repository.ts";
import type { Config, ConflictRule } from "../repo/config.ts";
import { must } from "../system/errors.ts";

/** The config's rule for each of `paths` that has one, in the order of the config. */
export async function rulesFor(
  repo: Repository,
  { conflicts = {} }: Config,
  paths: readonly string[],
): Promise<Map<string, ConflictRule>> {
  const rules = Object.values(conflicts);
  const matches = [...await matchPatterns(repo, Object.keys(conflicts), paths)];
  return new Map(matches.sort((a, b) => a[1] - b[1]).map(([path, at]) => [path, must(rules[at])]));
}
