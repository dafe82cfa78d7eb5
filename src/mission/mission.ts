// This folder runs missions: sets of work packages (`wp`), kept in spec-kitty's files and built in lanes.
// A mission's definition is committed on its target. Its states and verdicts are committed on its "ledger":
// the target too, or a separate coordination branch. This file parses a mission from its files.
import type { LaneTip } from "../audit/lanes.ts";
import { basename } from "../deps.ts";
import type { Repository } from "../git/repository.ts";
import type { Survey } from "../git/survey.ts";
import type { Worktree } from "../git/worktrees.ts";
import type { Config } from "../repo/config.ts";
import { Context } from "../repo/context.ts";
import { refusal, type Remedy, remedy, usageError } from "../system/errors.ts";
import { closest } from "../system/text.ts";
import { missionCommand } from "./command.ts";
import { type EventLog, isSeed, parseLog } from "./files/events.ts";
import { LANES, LEDGER_FILES, LOG, META } from "./files/file_names.ts";
import type { Folder, MissionPlace } from "./files/folders.ts";
import { type Lane, type LanesFile, missionBranch, parseLanes, PLANNING_LANE } from "./files/lanes_file.ts";
import { type IssueRow, parseMatrix } from "./files/matrix.ts";
import { byId, isPlanning, parsePackages, type WorkPackage } from "./files/packages.ts";
import {
  brokenMission,
  collectFault,
  jsonOf,
  type MissionProblem,
  type SourceFile,
  textOrNull,
} from "./files/source_file.ts";
import { hasPassed, isClosed } from "./files/states.ts";
import type { YamlReader } from "./files/yaml.ts";

/** What meta.json and lanes.json say. They are read first, because they name the target and the ledger. */
interface Header {
  meta: Record<string, unknown>;
  lanesFile: LanesFile | null;
  namedTarget: string | null;
  coordination: string | null;
  problems: MissionProblem[];
}

export function headerOf({ files }: Folder): Header {
  const problems: MissionProblem[] = [];
  const [metaFile, lanes] = [files.get(META), files.get(LANES)];
  const meta = (metaFile && collectFault(problems, () => jsonOf(metaFile))) ?? {};
  const lanesFile = (lanes && collectFault(problems, () => parseLanes(lanes))) ?? null;
  const namedTarget = lanesFile?.target ?? textOrNull(meta.target_branch);
  return { meta, lanesFile, namedTarget, coordination: textOrNull(meta.coordination_branch), problems };
}

/** A place on a branch that has a commit. */
export interface BranchPlace extends MissionPlace {
  branch: string;
  tip: string;
}

/** The repository as it was when a mission was read. */
export interface Snapshot extends Survey {
  context: Context;
  config: Config;
  defaultTarget: string | null;
  /** The worktree in which the caller stands. */
  caller: Worktree | undefined;
  /** A branch's local tip, else its remote-tracking tip. */
  tipOf(branch: string): string | null;
}

export function lostLedger({ slug, coordination }: Mission): string {
  return `The ledger of ${slug}, ${coordination}, exists nowhere.`;
}

export class Mission {
  readonly context: Context;
  readonly repo: Repository;
  readonly slug: string;
  readonly id: string | null;
  /** From the repository's root. */
  readonly folder: string;
  readonly meta: Header["meta"];
  readonly lanesFile: LanesFile | null;
  readonly lanes: Lane[];
  /** The coordination branch. Null where the target is the ledger. */
  readonly coordination: string | null;
  /** By name: the ledger's copy of each of `LEDGER_FILES`, and the `home` copy of every other file. */
  readonly files: Map<string, SourceFile>;
  readonly packages: Map<string, WorkPackage>;
  readonly log: EventLog;
  readonly issues: IssueRow[];
  readonly problems: MissionProblem[];
  private ids?: readonly string[];

  constructor(
    readonly snapshot: Snapshot,
    /** The folder that the definition was read from: the target's, unless no local target holds the mission. */
    readonly home: Folder,
    /** The folder on the ledger. Null if the coordination branch is missing; states are then read from `home`. */
    readonly ledger: Folder | null,
    readonly target: string | null,
    readYaml: YamlReader,
  ) {
    const header = headerOf(home);
    this.context = snapshot.context;
    this.repo = snapshot.context.repo;
    this.slug = basename(home.path);
    this.id = textOrNull(header.meta.mission_id);
    this.folder = home.path;
    this.meta = header.meta;
    this.lanesFile = header.lanesFile;
    this.lanes = header.lanesFile?.lanes ?? [];
    this.coordination = header.coordination;
    this.problems = header.problems;
    // Where the ledger lacks one of its files, the target's copy stays.
    const ofLedger = [...ledger?.files ?? []].filter(([name]) => LEDGER_FILES.includes(name));
    this.files = new Map([...home.files, ...ofLedger]);
    this.packages = parsePackages(this.files, readYaml, this.problems);
    this.log = parseLog(this.files.get(LOG), this.problems);
    this.issues = collectFault(this.problems, () => parseMatrix(this.files)) ?? [];
  }

  refuseBroken(): void {
    if (this.problems.length > 0) throw brokenMission(this.slug, this.problems);
  }

  /**
   * Every package that a file, a lane or an event names, except one that was deleted from the plan before its first
   * move.
   */
  packageIds(): readonly string[] {
    if (this.ids) return this.ids;
    const inLanes = this.lanes.flatMap((lane) => lane.packages);
    const moved = [...this.log.histories].flatMap(([wp, history]) => history.every(isSeed) ? [] : wp);
    return this.ids = [...new Set([...this.packages.keys(), ...inLanes, ...moved])].sort(byId);
  }

  packageNamed(name: string): string {
    const ids = this.packageIds();
    const found = ids.find((id) => id === name) ?? ids.find((id) => id.toLowerCase() === name.toLowerCase());
    if (found) return found;
    if (name.trim() === "") throw usageError("A work package's id is needed, such as WP01.");
    const meant = closest(name, ids);
    throw refusal(
      "no-package",
      `${this.slug} has no committed work package ${name}.${meant ? ` Did you mean ${meant}?` : ""}`,
      this.command(["board"], "list its packages"),
      this.command(["plan"], "commit new packages, and give them lanes"),
    );
  }

  /** The packages that block acceptance and landing. One that was deleted while still planned does not count. */
  unfinished(): string[] {
    return this.packageIds().filter((wp) => {
      const state = this.log.stateOf(wp);
      const isDeleted = state === "planned" && !this.packages.has(wp) && !this.laneOf(wp);
      return !hasPassed(state) && state !== "canceled" && !isDeleted;
    });
  }

  /** Whether the mission is broken, is empty, or has a package that is unfinished or has not landed. */
  isOpen(): boolean {
    const states = this.packageIds().map((wp) => this.log.stateOf(wp));
    return this.problems.length > 0 || states.length === 0 || this.unfinished().length > 0 ||
      states.includes("approved");
  }

  laneOf(wp: string): Lane | undefined {
    return this.lanes.find((lane) => lane.packages.includes(wp));
  }

  /** The lanes that have a branch: all but the planning lane. */
  codeLanes(): Lane[] {
    return this.lanes.filter(({ id }) => id !== PLANNING_LANE);
  }

  laneBranch(laneId: string): string {
    return `${missionBranch(this)}-${laneId}`;
  }

  /** The lane `name` at `tip`, as a landing or an audit takes it. */
  laneAt(name: string, tip: string): LaneTip {
    return { name, tip, hasBranch: this.snapshot.refs.branch(name) !== undefined };
  }

  /** Whether the package's work is made on the target itself, with no branch of its own. */
  worksOnTarget(wp: string): boolean {
    const [lane, found] = [this.laneOf(wp), this.packages.get(wp)];
    return lane ? lane.id === PLANNING_LANE : found !== undefined && isPlanning(found);
  }

  dependenciesOf(wp: string): string[] {
    return this.packages.get(wp)?.dependencies ?? [];
  }

  /** Whether the package is canceled, and `mission drop` has taken its work out of the lanes. */
  isDropped(wp: string): boolean {
    const last = this.log.lastEvent(wp);
    return last?.to === "canceled" && last.policy.dropped === true;
  }

  /** The packages that must come before this one. A dropped dependency is replaced by its own dependencies. */
  prerequisitesOf(wp: string): string[] {
    const found = new Set(this.dependenciesOf(wp));
    for (const other of found) {
      if (this.isDropped(other)) { for (const next of this.dependenciesOf(other)) found.add(next); }
    }
    return [...found].filter((other) => !this.isDropped(other));
  }

  unmetDependencies(wp: string): string[] {
    return this.prerequisitesOf(wp).filter((other) => !hasPassed(this.log.stateOf(other)));
  }

  /** A `mission drop` remedy for each package of `awaited` that is canceled, and so will never be approved. */
  dropRemedies(awaited: readonly string[]): Remedy[] {
    return [...new Set(awaited)].filter((wp) => this.log.stateOf(wp) === "canceled" && !this.isDropped(wp))
      .map((wp) => this.command(["drop", wp], `lets the packages that depend on ${wp} go on without it`));
  }

  /** The canceled packages that are not dropped, and hold up a package that has yet to land. */
  awaitingDrop(): string[] {
    const open = this.packageIds().filter((wp) => !isClosed(this.log.stateOf(wp)));
    const needed = new Set(open.flatMap((wp) => this.prerequisitesOf(wp)));
    return [...needed].filter((wp) => this.log.stateOf(wp) === "canceled");
  }

  /** `holdfast mission ARGS` for this mission, as a remedy. */
  command(args: string[], effect?: string): Remedy {
    return missionCommand(this.slug, ["mission", ...args], effect);
  }

  /** The mission's target. Throws unless it is a local branch that holds the mission. */
  homeBranch(): BranchPlace {
    const { slug, target, home: { place } } = this;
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
  ledgerBranch(): BranchPlace {
    const { slug, folder, coordination, ledger } = this;
    const home = this.homeBranch();
    if (coordination === null) return home;
    if (ledger?.place.tip) return { ...ledger.place, branch: coordination, tip: ledger.place.tip };
    throw refusal(
      "no-ledger",
      `The ledger of ${slug} is the branch ${coordination}, which exists neither here nor on the remote.`,
      remedy("Fetch that branch, or restore it from a clone that has it."),
      remedy(`If it is gone for good, remove coordination_branch from ${folder}/${META} and commit that.`),
    );
  }
}
