// Finding and running the user's hooks.
import process from "node:process";
import { join } from "../deps.ts";
import { mapLimited } from "../system/async.ts";
import { lstat, realPath } from "../system/files.ts";
import { decode } from "../system/text.ts";
import { type GitCall, type GitResult, HOLDFASTS_VARIABLES } from "./process.ts";
import { type Repository, withTemporaryFolder } from "./repository.ts";

/** The folder of hooks for the checkout in which `repo.git` runs. */
export async function hooksFolderOf(repo: Repository): Promise<string> {
  const configured = repo.settings.get("core.hookspath");
  if (configured === undefined) return join(repo.commonDir, "hooks");
  // Gemini CLI's shell sets the empty path. git then looks for hooks in the root, and cannot print that path.
  if (configured === "") return "/";
  return await repo.git.line(["rev-parse", "--path-format=absolute", "--git-path", "hooks"]);
}

export function hasExecuteBit(path: string): boolean {
  return ((lstat(realPath(path))?.mode ?? 0) & 0o111) !== 0;
}

/** Those of `names` that git would run for the checkout in which `repo.git` runs. */
export async function installedHooks(repo: Repository, names: readonly string[]): Promise<string[]> {
  const folder = await hooksFolderOf(repo);
  const found = await mapLimited(
    names,
    async (name) => hasExecuteBit(join(folder, name)) || await hasConfiguredHook(repo, name),
  );
  return names.filter((_, at) => found[at]);
}

/** Whether `hook.NAME.event` gives the event a hook that is enabled. A git before 2.54 has no such hooks, and no list. */
async function hasConfiguredHook({ git, settings }: Repository, event: string): Promise<boolean> {
  if (!settings.entries.some(([key, value]) => /^hook\..+\.event$/.test(key) && value === event)) {
    return false;
  }
  const { code, stdout } = await git.attempt(["hook", "list", "-z", event]);
  return code === 0 &&
    decode(stdout).split("\0").some((row) => row !== "" && !/^(event-)?disabled\t/.test(row));
}

/** The settings that turn off every hook: those in the hooks' folder, and those in git's config. */
export function hooksOff({ settings }: Repository): Record<string, string> {
  const configured = [...settings.subsections("hook", "event").keys()];
  return {
    "core.hooksPath": "/dev/null",
    ...Object.fromEntries(configured.map((name) => [`hook.${name}.enabled`, "false"])),
  };
}

export interface HookedResult {
  isOk: boolean;
  /** What git and the hook printed, on stdout and on stderr. */
  output: string;
}

/**
 * Makes a git call whose hook speaks to the user. A job that the hook leaves in the background is not waited
 * for, and may go on printing.
 */
function withHookOutput(
  repo: Repository,
  run: (call: GitCall) => Promise<GitResult>,
): Promise<HookedResult> {
  return withTemporaryFolder(repo, async (outputFolder) => {
    const { code, stdout, stderr } = await run({ outputFolder });
    return { isOk: code === 0, output: `${decode(stdout).trim()}\n${stderr}`.trim() };
  });
}

/** Runs a hook as git would, in the checkout in which `repo.git` runs. One that is not installed succeeds. */
export function runHook(repo: Repository, name: string, args: string[]): Promise<HookedResult> {
  const env = Object.fromEntries(Object.keys(HOLDFASTS_VARIABLES).map((name) => [name, process.env[name]]));
  return withHookOutput(
    repo,
    (call) => repo.git.attempt(["hook", "run", "--ignore-missing", name, "--", ...args], { ...call, env }),
  );
}
