// This folder writes the files that teach coding agents to use holdfast. This file is `agents install`.
import { join } from "../deps.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { holdfast, refusal, remedy, usageError } from "../system/errors.ts";
import { exists } from "../system/files.ts";
import { closest } from "../system/text.ts";
import { type AgentFile, applyPlan, planFiles } from "./files.ts";
import { FORMATS } from "./formats.ts";
import { planHooks } from "./hook_settings.ts";
import { AGENT_NAMES, type AgentName } from "./names.ts";

/** What {@linkcode installAgents} takes. */
export interface InstallAgentsOptions extends CommonOptions {
  /** Of `claude`, `codex`, `cursor`, `gemini` and `copilot`. Default: those that the project has files of. */
  agents?: string[];
  /** Also adds holdfast's hooks to each agent's settings. */
  hooks?: boolean;
  /** Writes nothing. */
  dryRun?: boolean;
}

/** What was written. */
export interface InstallAgentsResult {
  /** The top of the worktree that the files are in. */
  root: string;
  /** The agents that were named or found. */
  agents: AgentName[];
  /** Each of their files. */
  files: AgentFile[];
  /** Whether this was a dry run. */
  dryRun: boolean;
}

/** Writes the agents' files into the caller's worktree. It never overwrites a file that the user changed. */
export async function installAgents(options: InstallAgentsOptions = {}): Promise<InstallAgentsResult> {
  const named = [...new Set(options.agents?.map(agentNamed))];
  const { top: root } = (await Context.open(options)).repo;
  if (root === null) {
    throw refusal(
      "no-worktree",
      "Agent files belong in a worktree, and this folder is not in one.",
      remedy("Change to a worktree, or name one with -C DIR."),
    );
  }
  const agents = named.length > 0
    ? named
    : AGENT_NAMES.filter((agent) => FORMATS[agent].signs.some((sign) => exists(join(root, sign))));
  if (agents.length === 0) {
    throw refusal(
      "no-agent",
      `No file in ${root} shows which agents the project uses.`,
      remedy(`Run the same command again with one or more of: ${AGENT_NAMES.join(", ")}.`),
    );
  }
  const dryRun = options.dryRun ?? false;
  const settings = options.hooks ? agents.flatMap((agent) => planHooks(root, agent)) : [];
  return {
    root,
    agents,
    files: applyPlan(root, [...planFiles(root, agents, "all"), ...settings], dryRun),
    dryRun,
  };
}

export function agentNamed(word: string): AgentName {
  const agent = AGENT_NAMES.find((name) => name === word.toLowerCase());
  if (agent) return agent;
  const meant = closest(word, AGENT_NAMES);
  const hint = meant ? `Did you mean ${meant}?` : `They are ${AGENT_NAMES.join(", ")}.`;
  throw usageError(`There is no agent "${word}". ${hint}`, holdfast(["agents", "install", "--help"]));
}
