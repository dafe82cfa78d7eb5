// Finds the commits of canceled packages, so that a landing can exclude them.
import type { LaneTip } from "../audit/lanes.ts";
import type { Exclusion } from "../claim/claim.ts";
import { exclusionsOf } from "../claim/exclusion.ts";
import { type Commit, subjectOf } from "../git/commits.ts";
import { missingObjects } from "../git/objects.ts";
import { mapLimited } from "../system/async.ts";
import { LEDGER_FILES } from "./file_names.ts";
import { commitsBeyond, isStart, pathsTouchedBy, upstreamHeads } from "./lane_commits.ts";
import { namesIn, PLANNING_LANE } from "./lanes_file.ts";
import type { Mission } from "./mission.ts";
import { coveredBy } from "./owned_files.ts";
import { hasPassed } from "./states.ts";

export interface CanceledWork extends Exclusion {
  wp: string;
}

/** For each canceled package, its commits that are not on the target. Packages with none are left out. */
export async function canceledWork(mission: Mission, claimed: LaneTip[]): Promise<CanceledWork[]> {
  const { log } = mission;
  const found: CanceledWork[] = [];
  for (const wp of mission.packageIds().filter((id) => log.stateOf(id) === "canceled")) {
    const history = log.historyOf(wp);
    // A package that was deleted from the plan has no lane, but its events name the lane that it had.
    const id = mission.laneOf(wp)?.id ?? namesIn(history.map(({ policy }) => policy.lane_id)).at(-1);
    if (id === undefined || id === PLANNING_LANE) continue;
    const name = mission.laneBranch(id);
    const tip = mission.snapshot.tipOf(name) ?? history.findLast(({ laneHead }) => laneHead)?.laneHead;
    if (!tip || (await missingObjects(mission.repo, [tip])).length > 0) continue;

    const target = mission.homeBranch().tip;
    const bases = [target, ...upstreamHeads(mission, [wp])];
    const members = mission.lanes.find((other) => other.id === id)?.packages ?? [];
    const siblings = members.filter((other) => hasPassed(log.stateOf(other)));
    const otherLanes = claimed.filter((other) => other.name !== name);
    const [exclusion] = await exclusionsOf(mission.repo, target, [mission.laneAt(name, tip)], otherLanes);
    const ofLane = new Set(exclusion?.commits);
    const beyond = (await commitsBeyond(mission.repo, tip, bases)).filter(({ oid }) => ofLane.has(oid));
    const all = await withoutLedgerWrites(mission, beyond);
    const own = siblings.length === 0 ? all : await commitsOfPackage(mission, wp, siblings, all);
    if (own.length > 0) found.push({ wp, name, commits: own.map(({ oid }) => oid) });
  }
  return found;
}

/** Drops commits that only change ledger files. spec-kitty forks lanes from the ledger, so they have some. */
async function withoutLedgerWrites(mission: Mission, commits: Commit[]): Promise<Commit[]> {
  const touched = await pathsTouchedBy(mission.repo, commits);
  return commits.filter((_, at) =>
    touched[at]?.some((path) => !LEDGER_FILES.some((name) => path === `${mission.folder}/${name}`))
  );
}

/** The commits made while one of `packages` was in progress, by the lane tips that their events record. */
async function madeDuring(mission: Mission, packages: string[]): Promise<Set<string>> {
  const periods = packages.flatMap((wp) => {
    const history = mission.log.historyOf(wp);
    return history.flatMap((event, at) => {
      const end = history[at + 1]?.laneHead;
      return isStart(event) && end ? [{ end, start: event.laneHead ?? mission.homeBranch().tip }] : [];
    });
  });
  const commits = await mapLimited(periods, ({ start, end }) => commitsBeyond(mission.repo, end, [start]));
  return new Set(commits.flat().map(({ oid }) => oid));
}

/** The commits of `wp` in a lane shared with approved `siblings`. A doubtful commit counts as its own. */
async function commitsOfPackage(
  mission: Mission,
  wp: string,
  siblings: string[],
  commits: Commit[],
): Promise<Commit[]> {
  const [duringPackage, duringSiblings, touched] = await Promise.all([
    madeDuring(mission, [wp]),
    madeDuring(mission, siblings),
    pathsTouchedBy(mission.repo, commits),
  ]);
  const ownedBy = (ids: string[]): (path: string) => boolean =>
    coveredBy(ids.flatMap((id) => mission.packages.get(id)?.owned ?? []));
  const [packageOwns, siblingsOwn] = [ownedBy([wp]), ownedBy(siblings)];
  const names = (commit: Commit, id: string): boolean => subjectOf(commit).split(/\W+/).includes(id);
  return commits.filter((commit, at) => {
    const paths = touched[at] ?? [];
    if (duringPackage.has(commit.oid)) {
      return !duringSiblings.has(commit.oid) || paths.some((path) => packageOwns(path) || !siblingsOwn(path));
    }
    if (duringSiblings.has(commit.oid)) return false;
    // spec-kitty's events record no lane tip, so go by the commit's paths and subject.
    return paths.some((path) => packageOwns(path) && !siblingsOwn(path)) ||
      (names(commit, wp) && !siblings.some((id) => names(commit, id)));
  });
}
