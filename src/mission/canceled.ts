// Which commits are the work of canceled packages.
import { mapLimited } from "../system/async.ts";
import type { Exclusion } from "../claim/claim.ts";
import { exclusionsOf } from "../claim/exclusion.ts";
import { type Commit, subjectOf } from "../git/commits.ts";
import { missingObjects } from "../git/objects.ts";
import type { LaneTip } from "../audit/lanes.ts";
import { stateOf } from "./events.ts";
import { commitsBeyond, isStart, pathsTouchedBy, upstreamHeads } from "./lane_commits.ts";
import { laneBranch, namesIn, PLANNING_LANE } from "./lanes_file.ts";
import { homeBranch, laneOf, type Mission, packageIds } from "./mission.ts";
import { coveredBy } from "./owned_files.ts";
import type { MissionIndex } from "./mission_index.ts";
import { LEDGER_FILES } from "./source_file.ts";
import { hasPassed } from "./states.ts";

export interface CanceledWork extends Exclusion {
  wp: string;
}

/** For each canceled package that has any, its commits that the target lacks. */
export async function canceledWork(
  index: MissionIndex,
  mission: Mission,
  claimed: LaneTip[],
): Promise<CanceledWork[]> {
  const { log } = mission;
  const found: CanceledWork[] = [];
  for (const wp of packageIds(mission).filter((id) => stateOf(log, id) === "canceled")) {
    const history = log.histories.get(wp) ?? [];
    // A package that was dropped from the plan is in no lane now, but its events remember.
    const id = laneOf(mission, wp)?.id ?? namesIn(history.map(({ policy }) => policy.lane_id)).at(-1);
    if (id === undefined || id === PLANNING_LANE) continue;
    const name = laneBranch(mission, id);
    const tip = index.tipOf(name) ?? history.findLast(({ laneHead }) => laneHead)?.laneHead;
    if (!tip || (await missingObjects(index.repo, [tip])).length > 0) continue;

    const target = homeBranch(mission).tip;
    const bases = [target, ...upstreamHeads(index, mission, [wp])];
    const members = mission.lanes.find((other) => other.id === id)?.packages ?? [];
    const siblings = members.filter((other) => hasPassed(stateOf(log, other)));
    const otherLanes = claimed.filter((other) => other.name !== name);
    const [exclusion] = await exclusionsOf(index.repo, target, [index.laneAt(name, tip)], otherLanes);
    const ofLane = new Set(exclusion?.commits);
    const beyond = (await commitsBeyond(index, tip, bases)).filter(({ oid }) => ofLane.has(oid));
    const all = await withoutLedgerWrites(index, mission, beyond);
    const own = siblings.length === 0 ? all : await shareOf(index, mission, wp, siblings, all);
    if (own.length > 0) found.push({ wp, name, commits: own.map(({ oid }) => oid) });
  }
  return found;
}

/** A lane that spec-kitty starts from the coordination branch has the ledger's commits too. */
async function withoutLedgerWrites(
  index: MissionIndex,
  mission: Mission,
  commits: Commit[],
): Promise<Commit[]> {
  const touched = await pathsTouchedBy(index, commits);
  return commits.filter((_, at) =>
    touched[at]?.some((path) => !LEDGER_FILES.some((name) => path === `${mission.folder}/${name}`))
  );
}

/** The commits that the lane gained while any of `packages` was being worked on, by the heads in their events. */
async function madeDuring(index: MissionIndex, mission: Mission, packages: string[]): Promise<Set<string>> {
  const spells = packages.flatMap((wp) => {
    const history = mission.log.histories.get(wp) ?? [];
    return history.flatMap((event, at) => {
      const end = history[at + 1]?.laneHead;
      return isStart(event) && end ? [{ end, start: event.laneHead ?? homeBranch(mission).tip }] : [];
    });
  });
  const commits = await mapLimited(spells, ({ start, end }) => commitsBeyond(index, end, [start]));
  return new Set(commits.flat().map(({ oid }) => oid));
}

/** The package's part of a lane that it shares with approved `siblings`. In doubt, a commit is the package's. */
async function shareOf(
  index: MissionIndex,
  mission: Mission,
  wp: string,
  siblings: string[],
  commits: Commit[],
): Promise<Commit[]> {
  const [inItsTime, inTheirTime, touched] = await Promise.all([
    madeDuring(index, mission, [wp]),
    madeDuring(index, mission, siblings),
    pathsTouchedBy(index, commits),
  ]);
  const ownedBy = (ids: string[]): (path: string) => boolean =>
    coveredBy(ids.flatMap((id) => mission.packages.get(id)?.owned ?? []));
  const [isIts, isTheirs] = [ownedBy([wp]), ownedBy(siblings)];
  const names = (commit: Commit, id: string): boolean => subjectOf(commit).split(/\W+/).includes(id);
  return commits.filter((commit, at) => {
    const paths = touched[at] ?? [];
    if (inItsTime.has(commit.oid)) {
      return !inTheirTime.has(commit.oid) || paths.some((path) => isIts(path) || !isTheirs(path));
    }
    if (inTheirTime.has(commit.oid)) return false;
    // spec-kitty records no heads, so only the commit itself can tell.
    return paths.some((path) => isIts(path) && !isTheirs(path)) ||
      (names(commit, wp) && !siblings.some((id) => names(commit, id)));
  });
}
