// The two questions that a plain `land` or `clean` asks about missions.
import { changesBetween } from "../git/diff.ts";
import type { Repository } from "../git/repository.ts";
import type { Config } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import { LANES, LEDGER_FILES, META } from "./file_names.ts";
import { MissionReader, parentOf } from "./reader.ts";

/** Whether nothing but missions' status files changed between two commits. */
export async function isLedgerMove(
  repo: Repository,
  config: Config,
  from: string,
  to: string,
): Promise<boolean> {
  const parent = parentOf(config);
  const prefix = parent && `${parent}/`;
  const names = [...LEDGER_FILES, META, LANES];
  const changes = await changesBetween(repo, from, to);
  return changes.every(({ path }) =>
    path.startsWith(prefix) && names.includes(path.slice(prefix.length).replace(/^[^/]*\//, ""))
  );
}

/** The branches that `land --all` and `clean` must skip because they belong to a mission, each with the reason. */
export async function missionBranches(context: Context): Promise<Map<string, string>> {
  const missions = await (await MissionReader.open(context)).readAll("committed");
  return new Map(missions.flatMap((mission) => {
    const lanes = mission.isOpen() ? mission.lanes.map(({ id }) => mission.laneBranch(id)) : [];
    const reason = `it belongs to the mission ${mission.slug}, which lands with --mission`;
    const branches = mission.coordination === null ? lanes : [...lanes, mission.coordination];
    return branches.map((name) => [name, reason]);
  }));
}
