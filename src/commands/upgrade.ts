// `holdfast upgrade`: updates the agent files, and reports on the state files.
import { upgrade } from "../agents/upgrade.ts";
import { count } from "../system/text.ts";
import { fileLines } from "./agents_install.ts";
import type { Call, Outcome } from "./spec.ts";

export async function run(call: Call): Promise<Outcome> {
  const result = await upgrade({ ...call.common, dryRun: call.isOn("dry-run") });
  const { files, dryRun, state: { checked, unreadable } } = result;
  const current = files.filter(({ action }) => action === "unchanged").length;
  const broken = unreadable.length > 0 ? `, ${unreadable.length} unreadable and left alone` : "";
  return {
    json: result,
    lines: [
      ...fileLines(files, dryRun),
      ...files.length === 0 ? ["Agent files: none here (holdfast agents install writes them)."] : [],
      ...current > 0 ? [`Agent files: ${current} up to date.`] : [],
      `State: ${count(checked, "file")} checked${broken}. None needs converting.`,
    ],
  };
}
