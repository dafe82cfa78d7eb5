// Assigns packages to lanes. Once a lane has an id in lanes.json, later plans keep that id.
import { must } from "../../system/errors.ts";
import { namesIn, PLANNING_LANE } from "../files/lanes_file.ts";
import { byId, isPlanning } from "../files/packages.ts";
import type { Mission } from "../mission.ts";
import { depths, inDependencyOrder } from "./graph.ts";
import type { SharedOwnership } from "./ruled_files.ts";

/** A lane, as planned. */
export interface PlannedLane {
  /** Such as `lane-a`. */
  id: string;
  /** Its packages, in the order in which they are built. */
  packages: string[];
  /** The lanes that it builds on. */
  dependsOn: string[];
  /** Lanes of one group can be built side by side. The first group is 0. */
  group: number;
}

export interface Layout {
  lanes: PlannedLane[];
  /** Ids of lanes that have been removed. They are never reused. */
  retired: string[];
}

/** lane-a is 1, lane-z 26, lane-aa 27. Any other kind of id is 0. */
function numberOf(id: string): number {
  const letters = /^lane-([a-z]{1,4})$/.exec(id)?.[1] ?? "";
  return [...letters].reduce((number, letter) => number * 26 + letter.charCodeAt(0) - 96, 0);
}

function lettersOf(number: number): string {
  return number === 0
    ? ""
    : lettersOf(Math.floor((number - 1) / 26)) + String.fromCharCode(97 + (number - 1) % 26);
}

/** Computes the lanes. `started` holds the ids of lanes that have a branch; their packages are never moved. */
export function layOut(
  mission: Mission,
  started: ReadonlySet<string>,
  sharedOwnership: SharedOwnership,
): Layout {
  const ordered = inDependencyOrder([...mission.packages.keys()], (wp) => mission.dependenciesOf(wp));
  const used = new Set([
    ...started,
    ...mission.lanes.map(({ id }) => id),
    ...namesIn(mission.lanesFile?.raw.retired_lane_ids),
    ...namesIn([...mission.log.histories.values()].flat().map(({ policy }) => policy.lane_id)),
  ]);
  let highest = Math.max(0, ...[...used].map(numberOf));
  const laneIds = new Map<string, string>();
  for (const members of codeGroups(mission, sharedOwnership)) {
    const earlier = members.flatMap((wp) => earlierLane(mission, wp) ?? []).sort(byId);
    const shared = earlier.find((id) => started.has(id)) ?? earlier[0] ?? `lane-${lettersOf(++highest)}`;
    for (const wp of members) {
      const own = earlierLane(mission, wp);
      laneIds.set(wp, own !== undefined && started.has(own) ? own : shared);
    }
  }

  const laneIdOf = (wp: string): string => laneIds.get(wp) ?? PLANNING_LANE;
  const ids = [...new Set(ordered.map(laneIdOf))].sort(byId);
  const lanes = new Map(ids.map((id) => {
    const packages = ordered.filter((wp) => laneIdOf(wp) === id);
    const upstream = new Set(packages.flatMap((wp) => mission.dependenciesOf(wp)).map(laneIdOf));
    return [id, { id, packages, dependsOn: ids.filter((other) => other !== id && upstream.has(other)) }];
  }));
  const groups = depths(ids, (id) => must(lanes.get(id)).dependsOn);
  return {
    lanes: [...lanes.values()].map((lane) => ({ ...lane, group: must(groups.get(lane.id)) })),
    retired: [...used].filter((id) => id !== PLANNING_LANE && !lanes.has(id)).sort(byId),
  };
}

function earlierLane(mission: Mission, wp: string): string | undefined {
  const id = mission.laneOf(wp)?.id;
  return id === PLANNING_LANE ? undefined : id;
}

/** Groups the code packages that must share a lane: those that own a common file, or shared a lane before. */
function codeGroups(mission: Mission, sharedOwnership: SharedOwnership): string[][] {
  const waiting = new Set([...mission.packages.values()].filter((found) => !isPlanning(found)));
  const groups: string[][] = [];
  for (const first of waiting) {
    const group = [first];
    waiting.delete(first);
    for (const member of group) {
      const lane = earlierLane(mission, member.id);
      for (const other of waiting) {
        const wereTogether = lane !== undefined && lane === earlierLane(mission, other.id);
        if (!wereTogether && !sharedOwnership(member, other)) continue;
        waiting.delete(other);
        group.push(other);
      }
    }
    groups.push(group.map(({ id }) => id));
  }
  return groups;
}
