// `mission board`, and the list of open missions that `status` shows. Nothing here writes.
import { type CommonOptions, Context } from "../repo/context.ts";
import { isSeed } from "./events.ts";
import { MATRIX, OLD_MATRIX } from "./file_names.ts";
import { depths } from "./graph.ts";
import { holderOf } from "./holder.ts";
import { PLANNING_LANE } from "./lanes_file.ts";
import { isOpenVerdict } from "./matrix.ts";
import { type Mission, missionCommand } from "./mission.ts";
import { chooseMission, type MissionOptions, MissionReader } from "./reader.ts";
import { readyPackages, waitsFor } from "./readiness.ts";
import { reasonFor } from "./rejections.ts";
import { brokenMission, describeProblem, type MissionProblem, textOrNull } from "./source_file.ts";
import { countStates, type PackageState, progressOf } from "./states.ts";

/** A package on the board. */
export interface BoardPackage {
  /** Its state. */
  state: PackageState;
  /** From its front matter. */
  title: string;
  /** Its lane's id, once it has one. */
  lane: string | null;
  /** The packages that it depends on. */
  dependencies: string[];
  /** Who made its last move. */
  actor: string | null;
  /** The time of its last move. */
  at: string | null;
  /** Who is building it, or during a review, reviewing it. */
  holder: string | null;
  /** Why it is blocked or canceled, or its last rejection until it is approved. */
  reason: string | null;
  /** What keeps it from starting: dependencies, or else packages that are using its lane. */
  waitsFor: string[];
}

/** A lane on the board. */
export interface BoardLane {
  /** Such as `lane-a`. */
  id: string;
  /** Null for the planning lane, whose work is on the target. */
  branch: string | null;
  /** Its packages, in order. */
  packages: string[];
  /** The lanes that it builds on. */
  dependsOn: string[];
  /** How many steps of dependencies lie before it. */
  group: number;
  /** Of its packages, 0 to 100. */
  progress: number;
}

/** Where a mission stands. */
export interface Board {
  /** Its slug. */
  mission: string;
  /** Its friendly name. */
  title: string;
  /** The branch that it lands on. */
  target: string | null;
  /** The branch that holds its states. */
  ledger: string | null;
  /** The mean weight of its packages' states, 0 to 100. */
  progress: number;
  /** How many packages are in each state. */
  counts: Record<PackageState, number>;
  /** By id. */
  packages: Record<string, BoardPackage>;
  /** The packages that can start now, in the order in which `mission next` hands them out. */
  ready: string[];
  /** As lanes.json lists them. */
  lanes: BoardLane[];
  /** The issues whose verdict holds up acceptance. */
  openIssues: string[];
  /** When it was accepted. */
  acceptedAt: string | null;
  /** The next sensible command, if there is one. */
  next: string | null;
  /** Faults in its files. Where there are any, the rest shows only what could be read. */
  problems: MissionProblem[];
  /** Reasons why the states may be out of date. */
  warnings: string[];
}

/** Every mission's board. */
export interface Boards {
  /** By slug. */
  missions: Record<string, Board>;
}

/** An open mission, in brief. */
export interface OpenMission {
  /** Its folder's name. */
  slug: string;
  /** 0 to 100. */
  progress: number;
  /** How many packages are in each state. */
  counts: Record<PackageState, number>;
  /** The next sensible command. */
  next: string | null;
}

/** Reads one mission's board, including uncommitted edits. Throws if its states cannot be read. */
export async function missionBoard(options: MissionOptions = {}): Promise<Board> {
  return boardOf(await readableMission(options));
}

/** The chosen mission, with uncommitted edits. Warns of its faults, and throws if they hide its states. */
export async function readableMission(options: MissionOptions): Promise<Mission> {
  const { reader, slug } = await chooseMission(options);
  const mission = await reader.readOne(slug, "working");
  if (hasUnknownStates(mission)) throw brokenMission(slug, mission.problems);
  [...staleWarnings(mission), ...mission.problems.map(describeProblem)].forEach(reader.context.warn);
  return mission;
}

/** Every mission's board. A broken mission has `problems`, and does not hide the others. */
export async function allBoards(options: CommonOptions = {}): Promise<Boards> {
  const reader = await MissionReader.open(await Context.open(options));
  const boards = (await reader.readAll("working")).map(boardOf);
  for (const board of boards) warnOf(reader.context, board);
  return { missions: Object.fromEntries(boards.map((board) => [board.mission, board])) };
}

/** The missions that have work left. A broken mission is left out, with a warning. */
export async function openMissions(context: Context): Promise<OpenMission[]> {
  const reader = await MissionReader.open(context);
  const boards = (await reader.readAll("working")).filter((mission) => mission.isOpen()).map(boardOf);
  for (const board of boards) warnOf(context, board);
  return boards.filter(({ problems }) => problems.length === 0)
    .map(({ mission, progress, counts, next }) => ({ slug: mission, progress, counts, next }));
}

/** Whether a fault makes the states unreliable. A fault in the issue matrix does not. */
export function hasUnknownStates({ problems }: Pick<Board, "problems">): boolean {
  return problems.some(({ file }) => !file.endsWith(MATRIX) && !file.endsWith(OLD_MATRIX));
}

function warnOf(context: Context, { problems: [first], warnings }: Board): void {
  [...warnings, ...(first ? [describeProblem(first)] : [])].forEach(context.warn);
}

function boardOf(mission: Mission): Board {
  const { log, slug, target, coordination, lanes } = mission;
  const ids = mission.packageIds();
  const statesOf = (packages: string[]): PackageState[] => packages.map((wp) => log.stateOf(wp));
  const groups = depths(
    lanes.map(({ id }) => id),
    (id) => lanes.find((lane) => lane.id === id)?.dependsOn ?? [],
  );
  return {
    mission: slug,
    title: textOrNull(mission.meta.friendly_name) ?? slug,
    target,
    ledger: coordination ?? target,
    progress: progressOf(statesOf(ids)),
    counts: countStates(statesOf(ids)),
    packages: Object.fromEntries(ids.map((wp) => [wp, boardPackage(mission, wp)])),
    ready: readyPackages(mission),
    lanes: lanes.map(({ id, packages, dependsOn }) => ({
      id,
      branch: id === PLANNING_LANE ? null : mission.laneBranch(id),
      packages,
      dependsOn,
      group: groups.get(id) ?? 0,
      progress: progressOf(statesOf(packages)),
    })),
    openIssues: openIssues(mission),
    acceptedAt: textOrNull(mission.meta.accepted_at),
    next: mission.problems.length > 0 || mission.ledger === null ? null : nextCommand(mission),
    problems: mission.problems,
    warnings: staleWarnings(mission),
  };
}

export function boardPackage(mission: Mission, wp: string): BoardPackage {
  const { log } = mission;
  const move = log.historyOf(wp).findLast((event) => !isSeed(event));
  return {
    state: log.stateOf(wp),
    title: mission.packages.get(wp)?.title ?? "",
    lane: mission.laneOf(wp)?.id ?? null,
    dependencies: mission.dependenciesOf(wp),
    actor: move?.actor ?? null,
    at: move?.at ?? null,
    holder: holderOf(log, wp),
    reason: reasonFor(log, wp),
    waitsFor: waitsFor(mission, wp),
  };
}

/** "held by ann", "ready" or "waits for WP01". Empty if none of them applies. */
export function standingOf({ holder, waitsFor, state, lane }: BoardPackage): string {
  if (holder !== null) return `held by ${holder}`;
  if (waitsFor.length > 0) return `waits for ${waitsFor.join(", ")}`;
  return state === "planned" && lane !== null ? "ready" : "";
}

function staleWarnings(mission: Mission): string[] {
  const isLedgerLost = mission.coordination !== null && mission.ledger === null;
  return isLedgerLost ? [`${lostLedger(mission)} Its states are from the target, and may be stale.`] : [];
}

export function lostLedger({ slug, coordination }: Mission): string {
  return `The ledger of ${slug}, ${coordination}, exists nowhere.`;
}

export function openIssues({ issues }: Mission): string[] {
  return [...new Set(issues.filter(isOpenVerdict).map(({ issue }) => issue))];
}

/** The command to suggest next. It never approves or rejects, because agents follow suggestions literally. */
function nextCommand(mission: Mission): string | null {
  if (!mission.isOpen()) return null;
  const left = mission.unfinished();
  const first = (...states: PackageState[]): string | undefined =>
    left.find((wp) => states.includes(mission.log.stateOf(wp)) && mission.unmetDependencies(wp).length === 0);
  const lacksLane = left.some((wp) => !mission.laneOf(wp) && mission.log.stateOf(wp) === "planned");
  if (lacksLane || mission.packages.size === 0) return mission.command("plan");
  const [toReview, [toStart]] = [first("for_review"), readyPackages(mission)];
  if (toReview) return mission.command("move", toReview, "--to", "in_review");
  if (toStart) return mission.command("start", toStart);
  // A package that is under way has a holder, and `start` would refuse anyone else.
  const underWay = first("claimed", "in_progress", "in_review");
  if (underWay) return mission.command("show", underWay);
  if (left.length > 0) return mission.command("board");
  return mission.meta.accepted_at ? missionCommand(mission, "land") : mission.command("accept");
}
