// `holdfast agents install`: writes the coding agents' files, and lists them.
import type { AgentFile } from "../agents/files.ts";
import type { InstallAgentsOptions } from "../agents/install.ts";
import { AGENT_NAMES } from "../agents/names.ts";
import { command } from "../cli/command.ts";
import { installAgents } from "../library.ts";
import { table } from "../system/text.ts";

const WOULD = { created: "would create", updated: "would update", removed: "would remove" } as const;

/** A line for each file that is written or kept. */
export function fileLines(files: AgentFile[], dryRun: boolean): string[] {
  return table(files.flatMap(({ path, action, reason }) => {
    if (action === "unchanged") return [];
    return [[dryRun && action !== "kept" ? WOULD[action] : action, path, reason ?? ""]];
  }));
}

export const AGENTS_INSTALL = command({
  name: "agents install",
  summary: "Write holdfast's commands as skills for coding agents.",
  description: [
    `AGENT is one of ${AGENT_NAMES.join(", ")}. With none, it takes those that the project has files of.`,
    "Each gets status, start, land and resume, and for missions plan, next, move, review and accept. A file that you changed is kept.",
  ],
  operands: { agents: { usage: "[AGENT...]", completes: AGENT_NAMES } },
  flags: {
    hooks: "Also add holdfast hook to each agent's settings, and keep all else there.",
    "dry-run": "Show what would be written.",
  },
  examples: [
    ["holdfast agents install", "for the agents that this project uses"],
    ["holdfast agents install claude codex", "for these two"],
    ["holdfast agents install claude --hooks", "and make each of Claude Code's worktrees a lane"],
  ],
  async run(options: InstallAgentsOptions) {
    const result = await installAgents(options);
    const lines = fileLines(result.files, result.dryRun);
    const hasWritten = !result.dryRun &&
      result.files.some(({ action }) => action in WOULD);
    return {
      json: result,
      lines: lines.length > 0 ? lines : [`The files for ${result.agents.join(", ")} are up to date.`],
      summary: hasWritten ? ["Commit them, so that every lane has them."] : [],
    };
  },
});
