// `holdfast agents install`: writes the coding agents' files, and lists them.
import type { AgentFile } from "../agents/files.ts";
import { installAgents } from "../agents/install.ts";
import { table } from "../system/text.ts";
import type { Call, Outcome } from "./spec.ts";

const WOULD = { created: "would create", updated: "would update" } as const;

/** A line for each file that is written or kept. */
export function fileLines(files: AgentFile[], dryRun: boolean): string[] {
  return table(files.flatMap(({ path, action, reason }) => {
    if (action === "unchanged") return [];
    return [[dryRun && action !== "kept" ? WOULD[action] : action, path, reason ?? ""]];
  }));
}

export async function run(call: Call): Promise<Outcome> {
  const result = await installAgents({
    ...call.common,
    agents: call.operands,
    hooks: call.isOn("hooks"),
    dryRun: call.isOn("dry-run"),
  });
  const lines = fileLines(result.files, result.dryRun);
  const hasWritten = !result.dryRun &&
    result.files.some(({ action }) => action === "created" || action === "updated");
  return {
    json: result,
    lines: lines.length > 0 ? lines : [`The files for ${result.agents.join(", ")} are up to date.`],
    summary: hasWritten ? ["Commit them, so that every lane has them."] : [],
  };
}
