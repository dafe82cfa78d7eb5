// `holdfast upgrade`: updates the agent files, and reports on the state files.
import { type Call, command } from "../cli/command.ts";
import { type AgentFile, upgrade, type UpgradeOptions } from "../library.ts";
import { holdfast, type Remedy, sentence } from "../system/errors.ts";
import { count } from "../system/text.ts";
import { fileLines } from "./agents_install.ts";

export const UPGRADE = command({
  name: "upgrade",
  summary: "Refresh the agent files that holdfast wrote, and check its state.",
  description: [
    "Run it after installing a new holdfast. It keeps every file that you changed, and refuses while a " +
    "landing is open or where the state is from a newer holdfast.",
  ],
  flags: { "dry-run": "Show what would be refreshed." },
  examples: [["holdfast upgrade --dry-run", "see what is out of date"]],
  async run(options: UpgradeOptions, { spell }: Call) {
    const result = await upgrade(options);
    const { files, dryRun, state: { checked, unreadable } } = result;
    const current = files.filter(({ action }) => action === "unchanged").length;
    const broken = unreadable.length > 0 ? `, ${unreadable.length} unreadable and left alone` : "";
    return {
      json: result,
      lines: [
        ...fileLines(files, dryRun),
        ...files.length === 0
          ? [`Agent files: none here (${spell(holdfast(["agents", "install"]))} writes them).`]
          : [],
        ...current > 0 ? [`Agent files: ${current} up to date.`] : [],
        ...(await absentLines(files)).map(spell),
        `State: ${count(checked, "file")} checked${broken}. None needs converting.`,
      ],
    };
  },
});

/** An absent skill may be new, or deleted on purpose, so it is only named. */
async function absentLines(files: AgentFile[]): Promise<Remedy[]> {
  const { FORMATS } = await import("../agents/formats.ts");
  const { SKILLS } = await import("../agents/skills.ts");
  return [...new Set(files.map(({ agent }) => agent))].flatMap((agent) => {
    const absent = SKILLS.filter((skill) => !files.some(({ path }) => path === FORMATS[agent].path(skill)));
    const names = absent.map(({ name }) => name).join(", ");
    return names
      ? [sentence(holdfast(["agents", "install", agent]), ` adds the skills that are not here: ${names}.`)]
      : [];
  });
}
