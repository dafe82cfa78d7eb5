// Readies a package's lane: makes or reuses its worktree, and merges in the work that the package builds on.
import { laneRecords } from "../../audit/lane_record.ts";
import type { ResolvedPath } from "../../claim/claim.ts";
import { missingObjects } from "../../git/objects.ts";
import { branchRef, readRef } from "../../git/refs.ts";
import { checkoutsOf } from "../../preflight.ts";
import { resolveTarget } from "../../repo/target.ts";
import { explained, type HoldfastError, must, refusal, type Remedy, remedy } from "../../system/errors.ts";
import { exists } from "../../system/files.ts";
import { short } from "../../system/text.ts";
import { mergeIntoLane } from "../../work/merge_in.ts";
import type { Lane } from "../files/lanes_file.ts";
import { hasPassed } from "../files/states.ts";
import type { Mission } from "../mission.ts";
import { coveredCommit, laneTip, upstreamPackages } from "../review/lane_commits.ts";
import { contextPath, openWorktree, writeContext } from "./workspace.ts";

export interface PackageLaneOptions {
  wp: string;
  lane: Lane;
  recover: boolean;
  /** False where the lane only needs its worktree, as for a review. Nothing is merged then. */
  isBuilding: boolean;
  forgetResolutions?: boolean;
  /** The command that starts the package again, with more flags. */
  again(...flags: string[]): Remedy;
}

export async function readyPackageLane(
  mission: Mission,
  { wp, lane, recover, isBuilding, again, forgetResolutions }: PackageLaneOptions,
): Promise<{ branch: string; path: string; merged: string[]; resolutions: ResolvedPath[] }> {
  const { context, repo, snapshot } = mission;
  const branch = mission.laneBranch(lane.id);
  const recovery = again("--recover");
  const incoming = isBuilding ? await upstreamTips(mission, wp) : [];
  const record = laneRecords(repo).get(branch);
  const [attached] = record?.isReady === false ? [] : checkoutsOf(snapshot.worktrees, branchRef(branch));
  const isKnown = record !== undefined || snapshot.tipOf(branch) !== null;
  if (!isKnown && !recover && exists(contextPath(mission, lane))) {
    throw refusal(
      "needs-recovery",
      `${lane.id} has a context file, but neither a worktree nor a branch. Nothing changed.`,
      { ...recovery, effect: "make the lane anew" },
    );
  }

  const target = await resolveTarget(repo, snapshot.refs, mission.homeBranch().branch);
  const path = attached?.path ??
    await openWorktree(snapshot, target, branch, `${mission.slug}-${lane.id}`, recover && isKnown)
      .catch((error: unknown) => {
        throw withRecovery(error, recovery);
      });
  const merged: string[] = [];
  const resolved: ResolvedPath[] = [];
  for (const other of incoming) {
    const rules = { target, forgets: forgetResolutions };
    const { mode, resolutions = [] } = await mergeIntoLane(context, branch, other, { rules }).catch(
      (thrown: unknown) => {
        const error = explained(thrown);
        const goOn = { ...again(), effect: "goes on, once it is resolved and staged" };
        throw error.code === "conflict" ? error.with({ remedies: [goOn, ...error.remedies] }) : error;
      },
    );
    if (mode !== "up-to-date") merged.push(other.name);
    resolved.push(...resolutions);
  }
  const base = laneRecords(repo).get(branch)?.base ?? must(await readRef(repo, branchRef(branch)));
  writeContext(mission, lane, { wp, path, base });
  return { branch, path, merged, resolutions: resolved };
}

/** Makes the error's remedy `mission start --recover`. A plain `start --recover` would not move the package. */
function withRecovery(thrown: unknown, recovery: Remedy): HoldfastError {
  const error = explained(thrown);
  const remedies = error.code === "path-in-use"
    ? [remedy("Move that folder elsewhere, then run the same command again.")]
    : error.remedies.map((way) =>
      way.commands?.[0]?.includes("--recover") ? { ...recovery, effect: way.effect } : way
    );
  return error.with({ remedies });
}

/** What to merge into the lane: the approved commits of upstream lanes, and the target for landed ones. */
async function upstreamTips(mission: Mission, wp: string): Promise<{ name: string; tip: string }[]> {
  const state = mission.log.stateOf(wp);
  if (mission.unmetDependencies(wp).length > 0) return [];
  const home = mission.homeBranch();
  const found: { name: string; tip: string }[] = [];
  for (const other of upstreamPackages(mission, wp).filter((id) => hasPassed(mission.log.stateOf(id)))) {
    const lane = mission.laneOf(other);
    const isDone = mission.log.stateOf(other) === "done";
    // Merge the target only when the package starts. It moves with every ledger write, so it is always ahead.
    if ((isDone || mission.worksOnTarget(other)) && state !== "in_progress") {
      found.push({ name: home.branch, tip: home.tip });
    }
    const tip = await coveredCommit(mission, other);
    if (!lane || tip === null || (isDone && laneTip(mission, lane) === null)) continue;
    const name = mission.laneBranch(lane.id);
    if ((await missingObjects(mission.repo, [tip])).length > 0) {
      throw refusal(
        "unknown-lane",
        `${wp} builds on ${other}, whose approved commit ${short(tip)} is not in this repository.`,
        remedy(`Fetch ${name}, then run the same command again.`),
      );
    }
    found.push({ name, tip });
  }
  return found;
}
