// `mission show`: all that the builder or the reviewer of one package needs. Nothing here writes.
import { type BoardPackage, boardPackage, readableMission } from "../board/board.ts";
import { promptOf } from "../files/packages.ts";
import { type Rejection, rejectionsOf } from "../files/rejections.ts";
import type { PackageState } from "../files/states.ts";
import { modeWarnings } from "../planning/validate.ts";
import type { MissionOptions } from "../reader.ts";
import { buildersOf } from "./holder.ts";
import { type PackageWork, packageWorkOf, uncommittedIn, workplaceOf } from "./package_work.ts";

/** What {@linkcode showPackage} takes. */
export interface ShowPackageOptions extends MissionOptions {
  /** The package's id, such as `WP01`. */
  package: string;
}

/** One package in full. */
export interface ShownPackage extends BoardPackage, PackageWork {
  /** The mission's slug. */
  mission: string;
  /** The package's id. */
  package: string;
  /** Its file, from the repository's root. Null if only the log or lanes.json names the package. */
  file: string | null;
  /** The text of that file below the front matter. */
  prompt: string;
  /** The paths and globs that it may change. */
  ownedFiles: string[];
  /** The state of each of its `dependencies`. */
  dependencyStates: Record<string, PackageState>;
  /** The packages that depend on it directly. */
  dependents: string[];
  /** Everyone who has worked on it. */
  builders: string[];
  /** The branch that its work is on. For a planning package, the target. */
  branch: string | null;
  /** The worktree of that branch, if it has one. */
  path: string | null;
  /** The paths with uncommitted work in its lane. No review covers them. */
  uncommitted: string[];
  /** Each time that it was sent back, oldest first. */
  rejections: Rejection[];
}

/** Reads one package: its prompt, its place among the others, its work so far, and its reviews. */
export async function showPackage(options: ShowPackageOptions): Promise<ShownPackage> {
  const mission = await readableMission(options);
  const { log } = mission;
  const wp = mission.packageNamed(options.package);
  const found = mission.packages.get(wp);
  const { branch, worktree } = workplaceOf(mission, wp);
  modeWarnings(found).forEach(mission.context.warn);
  const [work, uncommitted] = await Promise.all([packageWorkOf(mission, wp), uncommittedIn(mission, wp)]);
  return {
    mission: mission.slug,
    package: wp,
    ...boardPackage(mission, wp),
    file: found?.file.path ?? null,
    prompt: found ? promptOf(found) : "",
    ownedFiles: found?.owned ?? [],
    dependencyStates: Object.fromEntries(mission.dependenciesOf(wp).map((id) => [id, log.stateOf(id)])),
    dependents: mission.packageIds().filter((id) => mission.dependenciesOf(id).includes(wp)),
    builders: buildersOf(log, wp),
    branch,
    path: worktree?.path ?? null,
    ...work,
    uncommitted,
    rejections: rejectionsOf(log, wp),
  };
}
