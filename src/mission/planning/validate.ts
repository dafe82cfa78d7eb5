// Checks a mission's packages before they get lanes: ids, dependencies and file ownership.
import { isPlanning, type WorkPackage } from "../files/packages.ts";
import { faultAt, type MissionProblem } from "../files/source_file.ts";
import type { Mission } from "../mission.ts";
import { cycleThrough, reachableFrom } from "./graph.ts";
import type { SharedOwnership } from "./ruled_files.ts";

/** A warning if the package's `execution_mode` is missing or unknown. */
export function modeWarnings(found: WorkPackage | undefined): string[] {
  if (!found || found.mode === "code_change" || isPlanning(found)) return [];
  const said = found.mode === null ? "no execution_mode" : `the execution_mode ${JSON.stringify(found.mode)}`;
  return [`${found.id} has ${said}, and is treated as code_change.`];
}

export function validatePackages(
  mission: Mission,
  sharedOwnership: SharedOwnership,
): { problems: MissionProblem[]; warnings: string[] } {
  const problems: MissionProblem[] = [];
  const warnings: string[] = [];
  const packages = [...mission.packages.values()];
  const edges = (wp: string): string[] => mission.dependenciesOf(wp);
  const upstream = new Map(packages.map(({ id }) => [id, reachableFrom(id, edges)]));
  const inCycles = new Set<string>();

  for (const [at, current] of packages.entries()) {
    const { id, file, dependencies, owned, surface } = current;
    const fault = (key: string, message: string): unknown =>
      problems.push(faultAt(file, key, message).problem);
    if (!/^WP\d{2,}$/.test(id)) fault("work_package_id", `${JSON.stringify(id)} is not an id such as WP01`);
    for (const other of dependencies.filter((other) => !mission.packages.has(other))) {
      fault("dependencies:", `${id} depends on ${other}, which is not a package of this mission`);
    }
    const cycle = inCycles.has(id) ? null : cycleThrough(id, edges);
    if (cycle) fault("dependencies:", `the dependencies form a cycle: ${cycle.join(" -> ")}`);
    cycle?.forEach((member) => inCycles.add(member));
    warnings.push(...modeWarnings(current));
    if (!/\/WP[^/]*\.md$/.test(file.path)) {
      warnings.push(`spec-kitty would not see ${file.path}: it reads only files named WP*.md, in that case.`);
    }
    if (current.isCodebaseWide) continue;

    if (surface === null) {
      warnings.push(`${id} has no ${owned.length > 0 ? "authoritative_surface" : "owned_files"}.`);
    } else if (!owned.some((entry) => entry.startsWith(surface))) {
      fault(
        "authoritative_surface:",
        `${id}'s authoritative_surface ${surface} is not a prefix of any of its owned_files`,
      );
    }
    for (const other of packages.slice(0, at)) {
      if (other.isCodebaseWide || upstream.get(id)?.has(other.id) || upstream.get(other.id)?.has(id)) {
        continue;
      }
      const shared = sharedOwnership(other, current);
      if (!shared) continue;
      const both = `${other.id} (${shared[0]}) and ${id} (${shared[1]})`;
      fault("owned_files:", `the owned_files of ${both} overlap, and neither depends on the other`);
    }
  }
  return { problems, warnings };
}
