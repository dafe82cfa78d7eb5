// `holdfast diff`: lets git print what a lane would change on the target.
import { type Call, command } from "../cli/command.ts";
import type { DiffOptions } from "../status/diff.ts";
import { shared } from "./shared.ts";

export const DIFF = command({
  name: "diff",
  summary: "Show what a lane would change on the target.",
  description: [
    "It builds what land would build, and shows that through git's own diff and pager. With no name it takes the current lane.",
    "Of a lane that is stacked on another, it shows only the lane's own changes.",
  ],
  operands: { lane: { usage: "[LANE]", completes: "lane" }, paths: { usage: "-- [PATH...]" } },
  flags: {
    stat: { option: "format", sets: "stat", help: "Show how much each file changes." },
    "name-only": { option: "format", sets: "name-only", help: "List the files." },
    ...shared("uncommitted", "target", "fetch"),
    reapply: "Include what land --reapply would bring back.",
  },
  examples: [
    ["holdfast diff", "review the current lane"],
    ["holdfast diff api --stat", "see which files it changes"],
  ],
  async run(options: DiffOptions, { json }: Call) {
    const { diff } = await import("../status/diff.ts");
    return { json: await diff(options, !json) };
  },
});
