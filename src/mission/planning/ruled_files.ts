// A file with a rule in the config's `conflicts` needs no owner: any package may change it, and the rule merges it.
import { configAt } from "../../repo/config.ts";
import { rulesFor } from "../../rules/rules_for.ts";
import { isGlob } from "../../system/glob.ts";
import type { WorkPackage } from "../files/packages.ts";
import type { Mission } from "../mission.ts";
import { overlap } from "./owned_files.ts";

/** Those of `paths` that have no rule on the mission's target. */
export async function needingOwner({ repo, home, target }: Mission, paths: string[]): Promise<string[]> {
  const { tip } = home.place;
  if (paths.length === 0 || tip === null) return paths;
  const rules = await rulesFor(repo, await configAt(repo, tip, target ?? "HEAD"), paths);
  return paths.filter((path) => !rules.has(path));
}

/** The first pair of `owned_files` entries, one from each package, that could match a file which needs an owner. */
export type SharedOwnership = (a: WorkPackage, b: WorkPackage) => [string, string] | undefined;

export async function sharedOwnershipIn(mission: Mission): Promise<SharedOwnership> {
  const entries = [...new Set([...mission.packages.values()].flatMap(({ owned }) => owned))];
  // The other entries are not paths that git could match against a rule's pattern.
  const isPath = (entry: string): boolean =>
    !isGlob(entry) && entry.split("/").every((part) => !["", ".", ".."].includes(part));
  const needed = new Set(await needingOwner(mission, entries.filter(isPath)));
  const counts = (entry: string): boolean => !isPath(entry) || needed.has(entry);
  return (a, b) => {
    for (const first of a.owned.filter(counts)) {
      const second = b.owned.find((entry) => counts(entry) && overlap(first, entry));
      if (second !== undefined) return [first, second];
    }
  };
}
