// This folder runs missions: sets of work packages (`wp`), kept in spec-kitty's files and built in lanes.
// A mission's definition is committed on its target. Its states and verdicts are committed on its "ledger":
// the target too, or a separate coordination branch. This file parses a mission from its files.
import { basename } from "../deps.ts";
import { refusal, remedy, usageError } from "../system/errors.ts";
import { closest, listed, quote } from "../system/text.ts";
import { type EventLog, parseLog, stateOf } from "./events.ts";
import type { Folder, Place } from "./folders.ts";
import { type Lane, type LanesFile, parseLanes, PLANNING_LANE } from "./lanes_file.ts";
import { type IssueRow, parseMatrix } from "./matrix.ts";
import { byId, isPlanning, PACKAGE_FILE, parsePackage, type WorkPackage } from "./packages.ts";
import {
  brokenMission,
  collectFault,
  faultAt,
  jsonOf,
  LANES,
  LEDGER_FILES,
  LOG,
  META,
  type MissionProblem,
  type SourceFile,
  textOrNull,
} from "./source_file.ts";
import { hasPassed, isClosed } from "./states.ts";
import type { YamlReader } from "./yaml.ts";

/** What meta.json and lanes.json say. They are read first, because they name the target and the ledger. */
export interface Header {
  id: string | null;
  meta: Record<string, unknown>;
  lanesFile: LanesFile | null;
  namedTarget: string | null;
  /** The coordination branch. Null where the target is the ledger. */
  coordination: string | null;
  problems: MissionProblem[];
}

export interface Mission extends Header {
  slug: string;
  folder: string;
  target: string | null;
  /** The folder that the definition was read from: the target's, unless no local target holds the mission. */
  home: Folder;
  /** The folder on the ledger. Null if the coordination branch is missing; states are then read from `home`. */
  ledger: Folder | null;
  /** By name: the ledger's copy of each of `LEDGER_FILES`, and the `home` copy of every other file. */
  files: Map<string, SourceFile>;
  packages: Map<string, WorkPackage>;
  lanes: Lane[];
  log: EventLog;
  issues: IssueRow[];
}

export function headerOf({ files }: Folder): Header {
  const problems: MissionProblem[] = [];
  const [metaFile, lanes] = [files.get(META), files.get(LANES)];
  const meta = (metaFile && collectFault(problems, () => jsonOf(metaFile))) ?? {};
  const lanesFile = (lanes && collectFault(problems, () => parseLanes(lanes))) ?? null;
  return {
    id: textOrNull(meta.mission_id),
    meta,
    lanesFile,
    namedTarget: lanesFile?.target ?? textOrNull(meta.target_branch),
    coordination: textOrNull(meta.coordination_branch),
    problems,
  };
}

export function parseMission(
  { home, ledger, target }: Pick<Mission, "home" | "ledger" | "target">,
  readYaml: YamlReader,
): Mission {
  const header = headerOf(home);
  const { problems } = header;
  const files = new Map(home.files);
  // Where the ledger lacks one of its files, the target's copy stays.
  for (const [name, file] of ledger?.files ?? []) if (LEDGER_FILES.includes(name)) files.set(name, file);

  const packages = new Map<string, WorkPackage>();
  for (const [name, file] of [...files].filter(([name]) => PACKAGE_FILE.test(name))) {
    collectFault(problems, () => {
      const found = parsePackage(name, file, readYaml);
      const twin = packages.get(found.id);
      if (twin) throw faultAt(file, "work_package_id", `${found.id} is also the id of ${twin.file.path}`);
      packages.set(found.id, found);
    });
  }
  return {
    ...header,
    slug: basename(home.path),
    folder: home.path,
    target,
    home,
    ledger,
    files,
    packages: new Map([...packages].sort(([a], [b]) => byId(a, b))),
    lanes: header.lanesFile?.lanes ?? [],
    log: parseLog(files.get(LOG), problems),
    issues: collectFault(problems, () => parseMatrix(files)) ?? [],
  };
}

export function refuseBroken({ slug, problems }: Mission): void {
  if (problems.length > 0) throw brokenMission(slug, problems);
}

/** Every package that a file, a lane or an event names. */
export function packageIds({ packages, lanes, log }: Mission): string[] {
  const ids = [...packages.keys(), ...lanes.flatMap((lane) => lane.packages), ...log.histories.keys()];
  return [...new Set(ids)].sort(byId);
}

/** The packages that block acceptance and landing. One that was deleted while still planned does not count. */
export function unfinished(mission: Mission): string[] {
  return packageIds(mission).filter((wp) => {
    const state = stateOf(mission.log, wp);
    const isDropped = state === "planned" && !mission.packages.has(wp) && !laneOf(mission, wp);
    return !hasPassed(state) && state !== "canceled" && !isDropped;
  });
}

/** Whether the mission is broken, is empty, or has a package that is unfinished or has not landed. */
export function isOpen(mission: Mission): boolean {
  const states = packageIds(mission).map((wp) => stateOf(mission.log, wp));
  return mission.problems.length > 0 || states.length === 0 || unfinished(mission).length > 0 ||
    states.some((state) => hasPassed(state) && !isClosed(state));
}

export function laneOf(mission: Mission, wp: string): Lane | undefined {
  return mission.lanes.find((lane) => lane.packages.includes(wp));
}

/** Whether the package's work is made on the target itself, with no branch of its own. */
export function worksOnTarget(mission: Mission, wp: string): boolean {
  const [lane, found] = [laneOf(mission, wp), mission.packages.get(wp)];
  return lane ? lane.id === PLANNING_LANE : found !== undefined && isPlanning(found);
}

export function dependenciesOf(mission: Mission, wp: string): string[] {
  return mission.packages.get(wp)?.dependencies ?? [];
}

export function unmetDependencies(mission: Mission, wp: string): string[] {
  return dependenciesOf(mission, wp).filter((other) => !hasPassed(stateOf(mission.log, other)));
}

export function withStates(mission: Mission, packages: string[]): string {
  return listed(packages.map((wp) => `${wp} (${stateOf(mission.log, wp)})`));
}

/** Spells a holdfast command for a remedy, with `--mission` added. */
export function missionCommand({ slug }: Pick<Mission, "slug">, ...words: string[]): string {
  return ["holdfast", ...[...words, "--mission", slug].map(quote)].join(" ");
}

export function packageNamed(mission: Mission, name: string): string {
  const ids = packageIds(mission);
  const found = ids.find((id) => id === name) ?? ids.find((id) => id.toLowerCase() === name.toLowerCase());
  if (found) return found;
  if (name.trim() === "") throw usageError("A work package's id is needed, such as WP01.");
  const meant = closest(name, ids);
  throw refusal(
    "no-package",
    `${mission.slug} has no committed work package ${name}.${meant ? ` Did you mean ${meant}?` : ""}`,
    remedy(missionCommand(mission, "mission", "board"), "list its packages"),
    remedy(missionCommand(mission, "mission", "plan"), "commit new packages, and give them lanes"),
  );
}

/** A place on a branch that has a commit. */
export interface BranchPlace extends Place {
  branch: string;
  tip: string;
}

/** The mission's target. Throws unless it is a local branch that holds the mission. */
export function homeBranch({ slug, target, home: { place } }: Mission): BranchPlace {
  if (target !== null && place.branch === target && place.tip !== null) {
    return { ...place, branch: target, tip: place.tip };
  }
  throw refusal(
    "no-target",
    target === null
      ? `The mission ${slug} names no target, and the repository has no clear one.`
      : `The target of ${slug} is ${target}, and no local branch of that name holds the mission.`,
    remedy(
      `Make that branch with the mission on it, or correct target_branch in ${LANES} and ${META} and commit them.`,
    ),
  );
}

/** The mission's ledger. Throws if it is missing, so that states are never written to another branch. */
export function ledgerBranch(mission: Mission): BranchPlace {
  const home = homeBranch(mission);
  if (mission.coordination === null) return home;
  const place = mission.ledger?.place;
  if (place?.tip) return { ...place, branch: mission.coordination, tip: place.tip };
  throw refusal(
    "no-ledger",
    `The ledger of ${mission.slug} is the branch ${mission.coordination}, which exists neither here nor on the remote.`,
    remedy("Fetch that branch, or restore it from a clone that has it."),
    remedy(
      `If it is gone for good, remove coordination_branch from ${mission.folder}/${META} and commit that.`,
    ),
  );
}
