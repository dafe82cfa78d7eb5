// Makes a mission's worktrees, and writes the context file by which spec-kitty finds each of them.
import { dirname, join, relative } from "../../deps.ts";
import { branchRef } from "../../git/refs.ts";
import { clearHalfMade, halfMadeWorktrees, laneLockName } from "../../lane/half_made.ts";
import { missionLanesFolder } from "../../lane/lane_place.ts";
import type { Context } from "../../repo/context.ts";
import { homeOf } from "../../repo/home.ts";
import { withLock } from "../../repo/lock.ts";
import type { Target } from "../../repo/target.ts";
import { writeAtomically } from "../../system/atomic_write.ts";
import { exists, readText, removeFile, writeFile } from "../../system/files.ts";
import { linkLeadingOut } from "../../system/links.ts";
import { isRecord, parseJson, randomId } from "../../system/text.ts";
import { startLane } from "../../work/start.ts";
import { BRANCH_PREFIX, type Lane } from "../files/lanes_file.ts";
import { jsonText } from "../files/source_file.ts";
import { timestamp } from "../ledger/append.ts";
import type { Mission, Snapshot } from "../mission.ts";

const CREATOR = "holdfast";

/** Makes or recovers the worktree of `branch` under the name `folder`, and returns its path. */
export async function openWorktree(
  { context, worktrees }: Snapshot,
  target: Target,
  branch: string,
  folder: string,
  recover: boolean,
): Promise<string> {
  // Recover a worktree that git still lists at its old path, because its index may hold staged work.
  const isRegistered = worktrees.some(({ ref }) => ref === branchRef(branch));
  const path = isRegistered
    ? undefined
    : join(missionLanesFolder(homeOf(context.repo, worktrees), target.config), folder.replaceAll("/", "-"));
  return (await startLane(context, target, { name: branch, path, recover })).path;
}

/** Removes missions' half-made worktrees. One can make `git worktree list` fail, and so every command. */
export async function clearHalfMadeLanes(context: Context): Promise<void> {
  const { repo } = context;
  for (const { lane } of halfMadeWorktrees(repo)) {
    if (!lane?.startsWith(BRANCH_PREFIX)) continue;
    // Look again under the lane's lock: another agent may have been making this worktree just now.
    const id = randomId();
    await withLock(context, laneLockName(lane), id, async () => {
      for (const one of halfMadeWorktrees(repo, id)) {
        if (one.lane === lane) await clearHalfMade(repo, id, one);
      }
    });
  }
}

function rootOf({ repo, snapshot: { worktrees } }: Mission): string {
  return worktrees.find(({ isMain }) => isMain)?.path ?? repo.commonDir;
}

export function contextPath(mission: Mission, { id }: Lane): string {
  return join(rootOf(mission), ".kittify/workspaces", `${mission.slug}-${id}.json`);
}

function readContext(path: string): Record<string, unknown> {
  // The file only repeats the mission, so a broken one is written anew.
  const value = parseJson(readText(path) ?? "");
  return isRecord(value) ? value : {};
}

export function writeContext(
  mission: Mission,
  lane: Lane,
  { wp, path, base }: Record<"wp" | "path" | "base", string>,
): void {
  const file = contextPath(mission, lane);
  const link = linkOnTheWay(mission, file);
  if (link !== null) {
    return mission.context.warn(`${file} was not written: ${link} is a link that leads out of the project.`);
  }
  const text = jsonText({
    created_at: timestamp(),
    created_by: CREATOR,
    vcs_backend: "git",
    base_branch: mission.target,
    base_commit: base,
    ...readContext(file),
    wp_id: wp,
    current_wp: wp,
    dependencies: mission.dependenciesOf(wp),
    mission_slug: mission.slug,
    lane_id: lane.id,
    lane_wp_ids: lane.packages,
    branch_name: mission.laneBranch(lane.id),
    worktree_path: relative(rootOf(mission), path),
  });
  // Context files describe one machine, and must not show as untracked work.
  const ignoreFile = join(dirname(file), ".gitignore");
  if (!exists(ignoreFile)) writeFile(ignoreFile, "*\n");
  if (readText(file) !== text) writeAtomically(file, text);
}

/** Deletes the context file of a removed lane, unless another tool wrote it. */
export function dropContext(mission: Mission, lane: Lane): void {
  const file = contextPath(mission, lane);
  if (linkOnTheWay(mission, file) === null && readContext(file).created_by === CREATOR) removeFile(file);
}

function linkOnTheWay(mission: Mission, file: string): string | null {
  return linkLeadingOut(rootOf(mission), relative(rootOf(mission), file));
}
