// Parses lanes.json, and names a mission's branches.
import { MISSION_BRANCH_PREFIX } from "../../audit/lanes.ts";
import { isRecord } from "../../system/text.ts";
import { faultAt, jsonOf, refuseNewerVersion, type SourceFile, textOrNull } from "./source_file.ts";

export const PLANNING_LANE = "lane-planning";
export const BRANCH_PREFIX = MISSION_BRANCH_PREFIX;
export const LANES_VERSION = 1;

export interface Lane {
  id: string;
  packages: string[];
  dependsOn: string[];
  raw: Record<string, unknown>;
}

export interface LanesFile {
  target: string | null;
  lanes: Lane[];
  raw: Record<string, unknown>;
}

export function namesIn(value: unknown): string[] {
  return Array.isArray(value) ? value.filter((name) => typeof name === "string") : [];
}

export function parseLanes(file: SourceFile): LanesFile {
  const raw = jsonOf(file);
  refuseNewerVersion(file, "version", raw.version, LANES_VERSION);
  if (!Array.isArray(raw.lanes)) throw faultAt(file, '"lanes"', '"lanes" must be a list');
  const seen = new Set<string>();
  const lanes = raw.lanes.map((lane: unknown): Lane => {
    if (!isRecord(lane) || typeof lane.lane_id !== "string" || !Array.isArray(lane.wp_ids)) {
      throw faultAt(file, '"lanes"', 'every lane needs a "lane_id" and a list "wp_ids"');
    }
    const id = lane.lane_id;
    // The id becomes part of a branch name and of two paths, so it must be plain.
    if (!/^\w[\w-]*$/.test(id)) throw faultAt(file, id, `${JSON.stringify(id)} is not a lane id`);
    const packages = namesIn(lane.wp_ids);
    for (const name of [id, ...packages]) {
      if (seen.has(name)) throw faultAt(file, `"${name}"`, `${name} is listed twice`);
      seen.add(name);
    }
    return { id, packages, dependsOn: namesIn(lane.depends_on_lanes), raw: lane };
  });
  return { target: textOrNull(raw.target_branch), lanes, raw };
}

/** The name of the coordination branch. Each lane's branch is this name plus the lane's id. */
export function missionBranch({ slug, id }: { slug: string; id: string | null }): string {
  const endsInId = id !== null && slug.endsWith(`-${id.slice(0, 8)}`);
  return BRANCH_PREFIX + (endsInId ? slug.replace(/^\d{3}-/, "") : slug);
}
