// `hook`: answers an event of a coding agent. A worktree that it asks for is a lane, and a session starts with a status.
import { laneNameOf } from "../audit/lanes.ts";
import { clean } from "../cleanup/clean.ts";
import { join } from "../deps.ts";
import { readRefs } from "../git/refs.ts";
import { listWorktrees } from "../git/worktrees.ts";
import type { Extensions } from "../landing/claim_source.ts";
import { protectedBy } from "../repo/config.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { resolveTarget } from "../repo/target.ts";
import {
  EXIT,
  explained,
  hasCode,
  holdfast,
  laneArgs,
  must,
  nullIfCode,
  refusal,
  remedy,
} from "../system/errors.ts";
import { exists, realPath } from "../system/files.ts";
import { callersWithHelpers } from "../system/processes.ts";
import { isRecord } from "../system/text.ts";
import { start } from "../work/start.ts";
import { briefing } from "./briefing.ts";
import { HOOK_FORMATS, type HookEvent } from "./hook_formats.ts";
import { agentNamed } from "./install.ts";
import { worktreeBase } from "./worktree_base.ts";

/** What {@linkcode hook} takes. */
export interface HookOptions extends CommonOptions {
  /** `claude`, `codex`, `cursor`, `gemini` or `copilot`. */
  agent: string;
  /** The JSON object that the agent sent. Its `cwd` counts unless that option is given. */
  input: unknown;
}

/** The answer to an agent's event. */
export interface HookResult {
  /** Null for an event that holdfast does not answer. */
  event: HookEvent | null;
  /** What the agent expects on stdout. It may be empty. */
  output: string;
  /** The first port of the lane in which a session starts. */
  port: number | null;
}

const EVENTS: HookEvent[] = ["SessionStart", "WorktreeCreate", "WorktreeRemove"];

export async function hook(options: HookOptions, extensions: Extensions): Promise<HookResult> {
  const agent = agentNamed(options.agent);
  const { input, signal, onProgress, wait, spell } = options;
  const field = (key: string): string => {
    const value = isRecord(input) ? input[key] : undefined;
    if (typeof value === "string" && value !== "") return value;
    // Not wrong usage: to these agents, exit code 2 means "block what you were doing".
    throw refusal(
      "bad-hook-input",
      `The hook expects a JSON object with "${key}" on its standard input.`,
      holdfast(["agents", "install", agent, "--hooks"], "has the agent call it"),
    );
  };
  const sent = isRecord(input) ? input : {};
  // Copilot does not name the event.
  const name = agent === "copilot" && !sent.hook_event_name ? "SessionStart" : field("hook_event_name");
  const event = EVENTS.find((known) => known.toLowerCase() === name.toLowerCase()) ?? null;
  // Cursor has no `cwd`, but a list of folders.
  const folders = [sent.cwd, sent.workspace_roots].flat();
  const cwd = options.cwd ?? folders.find((one): one is string => typeof one === "string" && exists(one));
  const common = { cwd, signal, onProgress, wait, spell };

  const silence = { event, output: "", port: null };
  if (event === "WorktreeCreate") return { ...silence, output: await openLane(common, field("name")) };
  if (event === "WorktreeRemove") await removeLane(common, field("worktree_path"), extensions);
  if (event !== "SessionStart") return silence;
  const found = await briefing(common).catch(nullIfCode("no-repository"));
  return found
    ? { event, output: JSON.stringify(HOOK_FORMATS[agent].context(found.text)), port: found.port }
    : silence;
}

/** Starts the lane, or goes on with the one of that name, as Claude Code does with its own worktrees. */
async function openLane(options: CommonOptions, name: string): Promise<string> {
  const context = await Context.open(options);
  const { repo } = context;
  const [refs, worktrees] = [await readRefs(repo), await listWorktrees(repo).catch(() => [])];
  const target = await resolveTarget(repo, refs);
  const isShared = name === target.name || protectedBy(target.config)(name) ||
    worktrees.some((worktree) => worktree.isMain && laneNameOf(worktree) === name);
  if (isShared && refs.branch(name)) {
    throw refusal(
      "lane-exists",
      `${name} is the target, is protected or is in the main worktree, so it cannot be an agent's own lane.`,
      remedy("Choose another name."),
    );
  }
  const base = refs.branch(name) ? undefined : await worktreeBase(context, { refs, worktrees, target }, name);
  const lanes = await start({ ...options, name, base }).catch((error: unknown) => {
    if (hasCode(error, "usage")) throw explained(error).with({ exitCode: EXIT.refused });
    if (!hasCode(error, "lane-exists", "needs-recovery")) throw error;
    return start({ ...options, name, recover: true });
  });
  return must(lanes[0]).path;
}

/** `clean` for the lane in `folder`. It throws if the lane stays, as that is how the agent learns of it. */
async function removeLane(options: CommonOptions, folder: string, extensions: Extensions): Promise<void> {
  // A landing may have removed it already.
  if (!exists(join(folder, ".git"))) return;
  const { repo } = await Context.open({ ...options, cwd: folder });
  const worktrees = await listWorktrees(repo);
  const worktree = worktrees.find(({ path, isMain }) => path === realPath(folder) && !isMain);
  if (!worktree) {
    throw refusal(
      "unknown-lane",
      `${folder} is not a lane's worktree, so it stays.`,
      holdfast(["status"]),
    );
  }
  const lane = laneNameOf(worktree);
  const cwd = worktrees.find(({ isMain }) => isMain)?.path ?? repo.commonDir;
  // Claude Code still stands in the worktree when it asks for its removal.
  const callers = callersWithHelpers(worktree.path);
  const stays = (reason: string): Error =>
    refusal(
      "lane-kept",
      `${lane} stays in ${folder}: ${reason}.`,
      holdfast(["status"], "says what is left to do in it"),
      holdfast(laneArgs(["drop"], [lane]), "if its work is not wanted; undo takes that back"),
    );
  const { lanes: [row] } = await clean({ ...options, cwd, lanes: [lane] }, extensions, { callers }).catch(
    (error: unknown) => {
      throw hasCode(error, "not-landed") ? stays("it has work that has not landed") : error;
    },
  );
  if (row?.kept) throw stays(row.reason);
}
