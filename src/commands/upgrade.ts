// `holdfast upgrade`: updates the agent files, and reports on the state files.
import type { AgentFile } from "../agents/files.ts";
import { FORMATS } from "../agents/formats.ts";
import { SKILLS } from "../agents/skills.ts";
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
      ...absentLines(files),
      `State: ${count(checked, "file")} checked${broken}. None needs converting.`,
    ],
  };
}

/** An absent skill may be new, or deleted on purpose, so it is only named. */
function absentLines(files: AgentFile[]): string[] {
  return [...new Set(files.map(({ agent }) => agent))].flatMap((agent) => {
    const absent = SKILLS.filter((skill) => !files.some(({ path }) => path === FORMATS[agent].path(skill)));
    const names = absent.map(({ name }) => name).join(", ");
    return names ? [`holdfast agents install ${agent} adds the skills that are not here: ${names}.`] : [];
  });
}
