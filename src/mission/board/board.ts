// `mission board`, and the list of open missions that `status` shows. Nothing here writes.
import { withoutKeepingObjects } from "../../git/repository.ts";
import type { Survey } from "../../git/survey.ts";
import { type CommonOptions, Context } from "../../repo/context.ts";
import { mapLimited } from "../../system/async.ts";
import { byTime, isSeed, timeOf } from "../files/events.ts";
import { PLANNING_LANE } from "../files/lanes_file.ts";
import { openIssues } from "../files/matrix.ts";
import { reasonFor } from "../files/rejections.ts";
import { brokenMission, describeProblem, type MissionProblem, textOrNull } from "../files/source_file.ts";
import { countStates, type PackageState, progressOf } from "../files/states.ts";
import { lostLedger, type Mission } from "../mission.ts";
import { depths } from "../planning/graph.ts";
import { chooseMission, type MissionOptions, MissionReader } from "../reader.ts";
import { holderOf } from "../work/holder.ts";
import { readyPackages, waitsFor } from "../work/readiness.ts";
import { nextCommand } from "./next_command.ts";
import { hasUnknownStates } from "./standing.ts";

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
  /** The next sensible command, if there is one that would not be refused. */
  next: string | null;
  /** Where there is none: why the command that is due would be refused. */
  heldUpBy: string | null;
  /** Whether `next` is its landing. */
  isReadyToLand: boolean;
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
  /** The next sensible command, if there is one that would not be refused. */
  next: string | null;
  /** Where there is none: why the command that is due would be refused. */
  heldUpBy: string | null;
  /** Whether `next` is its landing. */
  isReadyToLand: boolean;
  /** The time of its last event, or else of its creation. */
  activeAt: string | null;
  /** The branches of its lanes. */
  branches: string[];
}

/** Reads one mission's board, including uncommitted edits. Throws if its states cannot be read. */
export async function missionBoard(options: MissionOptions = {}): Promise<Board> {
  return await withReader(
    await Context.open(options),
    async (reader) => boardOf(await readWithWarnings(reader, await reader.choose(options.mission))),
  );
}

/** Finding the next command runs audits and merges. The objects that they write are thrown away. */
function withReader<T>(
  { repo, options, warnings }: Context,
  work: (reader: MissionReader) => Promise<T>,
  survey?: Survey,
): Promise<T> {
  return withoutKeepingObjects(
    repo,
    async (view) => work(await MissionReader.open(new Context(view, options, warnings), undefined, survey)),
  );
}

/** The chosen mission, with uncommitted edits. Warns of its faults, and throws if they hide its states. */
export async function readableMission(options: MissionOptions): Promise<Mission> {
  const { reader, slug } = await chooseMission(options);
  return await readWithWarnings(reader, slug);
}

async function readWithWarnings(reader: MissionReader, slug: string): Promise<Mission> {
  const mission = await reader.readOne(slug, "working");
  if (hasUnknownStates(mission)) throw brokenMission(slug, mission.problems);
  [...staleWarnings(mission), ...mission.problems.map(describeProblem)].forEach(reader.context.warn);
  return mission;
}

/** Every mission's board. A broken mission has `problems`, and does not hide the others. */
export async function allBoards(options: CommonOptions = {}): Promise<Boards> {
  const context = await Context.open(options);
  const boards = await withReader(
    context,
    async (reader) => mapLimited(await reader.readAll("working"), boardOf),
  );
  for (const board of boards) warnOf(context, board);
  return { missions: Object.fromEntries(boards.map((board) => [board.mission, board])) };
}

/** The missions that have work left, the most recently active first. A broken one is left out, with a warning. */
export function openMissions(context: Context, survey?: Survey): Promise<OpenMission[]> {
  return withReader(context, async (reader) => {
    const open = (await reader.readAll("working")).filter((mission) => mission.isOpen());
    const found = await mapLimited(
      open,
      async (mission) => ({ board: await boardOf(mission), ...activityOf(mission) }),
    );
    for (const { board } of found) warnOf(context, board);
    return found.filter(({ board }) => board.problems.length === 0).sort((a, b) => b.time - a.time)
      .map((
        { board: { mission: slug, progress, counts, next, heldUpBy, isReadyToLand, lanes }, activeAt },
      ) => (
        {
          slug,
          progress,
          counts,
          next,
          heldUpBy,
          isReadyToLand,
          activeAt,
          branches: lanes.flatMap(({ branch }) => branch ?? []),
        }
      ));
  }, survey);
}

function activityOf({ log, meta }: Mission): { activeAt: string | null; time: number } {
  const last = [...log.histories.values()].flat().sort(byTime).at(-1);
  const activeAt = last?.at ?? textOrNull(meta.created_at);
  return { activeAt, time: timeOf(activeAt) || 0 };
}

function warnOf(context: Context, { problems: [first], warnings }: Board): void {
  [...warnings, ...(first ? [describeProblem(first)] : [])].forEach(context.warn);
}

async function boardOf(mission: Mission): Promise<Board> {
  const { log, slug, target, coordination, lanes } = mission;
  const ids = mission.packageIds();
  const statesOf = (packages: readonly string[]): PackageState[] => packages.map((wp) => log.stateOf(wp));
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
    ...await nextCommand(mission),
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

function staleWarnings(mission: Mission): string[] {
  const isLedgerLost = mission.coordination !== null && mission.ledger === null;
  return isLedgerLost ? [`${lostLedger(mission)} Its states are from the target, and may be stale.`] : [];
}
