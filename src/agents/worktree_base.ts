// The commit from which Claude Code would start a worktree. Its hook is told only a name, so this is worked out here.
import os from "node:os";
import process from "node:process";
import { join } from "../deps.ts";
import { branchName, type Refs } from "../git/refs.ts";
import { fetchTip } from "../git/remote_tip.ts";
import { currentWorktree, type Worktree } from "../git/worktrees.ts";
import { shownRemote } from "../publish/destination.ts";
import type { Context } from "../repo/context.ts";
import { fetchFailed, remoteLimits } from "../repo/remote.ts";
import type { Target } from "../repo/target.ts";
import { refusal, remedy } from "../system/errors.ts";
import { readQuietly } from "../system/processes.ts";
import { isRecord, parseJson } from "../system/text.ts";

const MANAGED_FOLDER = process.platform === "darwin"
  ? "/Library/Application Support/ClaudeCode"
  : "/etc/claude-code";

/** For a lane that does not exist yet. Undefined leaves the choice to `start`. */
export async function worktreeBase(
  context: Context,
  { refs, worktrees, target }: { refs: Refs; worktrees: Worktree[]; target: Target },
  name: string,
): Promise<string | undefined> {
  // Claude Code gives this name to the worktree of `#12`, and to that of a request's link.
  const number = /^pr-(\d+)$/.exec(name)?.[1];
  if (number) return await requestTip(context, target, number);
  const caller = currentWorktree(context.repo, worktrees);
  if (!caller || refs.tips.has(`refs/remotes/${target.config.remote}/${name}`)) return undefined;
  const main = worktrees.find(({ isMain }) => isMain) ?? caller;
  if (baseRefSetting(process.env.CLAUDE_PROJECT_DIR || caller.path, main.path) !== "head") return undefined;
  return caller.ref ? branchName(caller.ref) : caller.head ?? undefined;
}

async function requestTip(context: Context, { config }: Target, number: string): Promise<string> {
  for (const folder of ["pull", "merge-requests"]) {
    const answer = await fetchTip(
      context.repo,
      config.remote,
      `refs/${folder}/${number}/head`,
      remoteLimits(context, config),
    );
    if (answer.tip === undefined) throw fetchFailed(config.remote, answer.failure);
    if (answer.tip !== null) return answer.tip;
  }
  throw refusal(
    "unknown-commit",
    `The name pr-${number} stands for a pull request, and ${
      shownRemote(config.remote)
    } has none of that number.`,
    remedy("Check the number, or choose another name."),
  );
}

/** `worktree.baseRef`, from the first of Claude Code's settings that has it. */
function baseRefSetting(project: string, mainWorktree: string): unknown {
  return [
    join(MANAGED_FOLDER, "managed-settings.json"),
    ...[mainWorktree, project].map((folder) => join(folder, ".claude/settings.local.json")),
    join(project, ".claude/settings.json"),
    join(process.env.CLAUDE_CONFIG_DIR || join(os.homedir(), ".claude"), "settings.json"),
  ].map((file) => parseJson(readQuietly(file)))
    .map((settings) =>
      isRecord(settings) && isRecord(settings.worktree) ? settings.worktree.baseRef : undefined
    )
    .find((value) => value !== undefined);
}
