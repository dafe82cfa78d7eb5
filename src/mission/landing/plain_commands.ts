// What `land`, `clean` and `update` need to know about missions when no mission is named, apart from the review gate.
import { changesBetween } from "../../git/diff.ts";
import type { Repository } from "../../git/repository.ts";
import type { Config } from "../../repo/config.ts";
import type { Context } from "../../repo/context.ts";
import { must, sentence } from "../../system/errors.ts";
import { listed } from "../../system/text.ts";
import { LANES, LEDGER_FILES, META } from "../files/file_names.ts";
import { MissionReader, parentOf } from "../reader.ts";
import { readReviewCoverage, unreviewedBelow } from "../review/unreviewed.ts";
import { approveAgain } from "./claim_refusals.ts";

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

/**
 * The branches that `land --all` and `clean` must skip because they belong to a mission, each with the reason.
 * Those are the ledgers, and without `--unreviewed` the lanes of an open mission that have a package left to land.
 */
export async function missionBranches(context: Context, unreviewed = false): Promise<Map<string, string>> {
  const missions = await (await MissionReader.open(context)).readAll("committed");
  return new Map(missions.flatMap((mission) => {
    const lanes = mission.isOpen() && !unreviewed
      ? mission.lanes.filter(({ packages }) => !packages.every((wp) => mission.log.stateOf(wp) === "done"))
        .map(({ id }) => mission.laneBranch(id))
      : [];
    const reason = `it belongs to the mission ${mission.slug}, which lands with --mission`;
    const branches = mission.coordination === null ? lanes : [...lanes, mission.coordination];
    return branches.map((name) => [name, reason]);
  }));
}

/** Says whether the approvals of the lane `branch` still hold after an update. */
export async function reportApprovals(context: Context, branch: string, hasConflict: boolean): Promise<void> {
  const reader = await MissionReader.open(context);
  for (const mission of await reader.readAll("committed")) {
    const lane = mission.lanes.find(({ id }) => mission.laneBranch(id) === branch);
    const approved = lane?.packages.filter((wp) => mission.log.stateOf(wp) === "approved") ?? [];
    const tip = reader.tipOf(branch);
    if (approved.length === 0 || tip === null) continue;
    const late = unreviewedBelow(await readReviewCoverage(mission), tip).filter(({ wp }) =>
      wp && approved.includes(wp)
    );
    const approval = `The approval of ${listed(approved)}`;
    if (hasConflict || late.length > 0) {
      const what = hasConflict ? "will not cover the resolution" : "does not cover the lane's last commits";
      context.warn(sentence(`${approval} ${what}. `, approveAgain(mission, must(approved.at(-1)))));
    } else context.note(`${approval} still holds.`);
  }
}
