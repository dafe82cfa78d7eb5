// `mission show`: all that the builder or the reviewer of one package needs. Nothing here writes.
import { type BoardPackage, boardPackage, readableMission } from "../board/board.ts";
import { promptOf } from "../files/packages.ts";
import { type Rejection, rejectionsOf } from "../files/rejections.ts";
import type { PackageState } from "../files/states.ts";
import type { Mission } from "../mission.ts";
import { modeWarnings } from "../planning/validate.ts";
import { type ChosenMission, type MissionOptions, MissionReader } from "../reader.ts";
import { buildersOf } from "./holder.ts";
import { type PackageWork, packageWorkOf, uncommittedIn, workplaceOf } from "./package_work.ts";

/** What {@linkcode showPackage} takes. */
export interface ShowPackageOptions extends MissionOptions {
  /** The package's id, such as `WP01`. */
  package: string;
}

/** What a package asks for, and what has been done for it so far. */
export interface PackageBrief extends PackageWork {
  /** From its front matter. */
  title: string;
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
  /** The paths with uncommitted work in its lane. No review covers them. */
  uncommitted: string[];
  /** Each time that it was sent back, oldest first. */
  rejections: Rejection[];
}

/** One package in full. */
export interface ShownPackage extends BoardPackage, PackageBrief {
  /** The mission's slug. */
  mission: string;
  /** The package's id. */
  package: string;
  /** The branch that its work is on. For a planning package, the target. */
  branch: string | null;
  /** The worktree of that branch, if it has one. */
  path: string | null;
}

/** Reads one package: its prompt, its place among the others, its work so far, and its reviews. */
export async function showPackage(options: ShowPackageOptions): Promise<ShownPackage> {
  const mission = await readableMission(options);
  const wp = mission.packageNamed(options.package);
  const { branch, worktree } = workplaceOf(mission, wp);
  modeWarnings(mission.packages.get(wp)).forEach(mission.context.warn);
  return {
    mission: mission.slug,
    package: wp,
    ...boardPackage(mission, wp),
    branch,
    path: worktree?.path ?? null,
    ...await briefOf(mission, wp),
  };
}

/** Reads the mission again, so that the brief shows the lane as its start has left it. */
export async function readBrief({ reader, slug }: ChosenMission, wp: string): Promise<PackageBrief> {
  return await briefOf(await (await MissionReader.open(reader.context)).readOne(slug, "committed"), wp);
}

async function briefOf(mission: Mission, wp: string): Promise<PackageBrief> {
  const { log } = mission;
  const found = mission.packages.get(wp);
  const [work, uncommitted] = await Promise.all([packageWorkOf(mission, wp), uncommittedIn(mission, wp)]);
  return {
    title: found?.title ?? "",
    file: found?.file.path ?? null,
    prompt: found ? promptOf(found) : "",
    ownedFiles: found?.owned ?? [],
    dependencyStates: Object.fromEntries(mission.dependenciesOf(wp).map((id) => [id, log.stateOf(id)])),
    dependents: mission.packageIds().filter((id) => mission.dependenciesOf(id).includes(wp)),
    builders: buildersOf(log, wp),
    ...work,
    uncommitted,
    rejections: rejectionsOf(log, wp),
  };
}
