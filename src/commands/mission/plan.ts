// `holdfast mission plan`: gives the packages lanes, and lists those.
import { command } from "../../cli/command.ts";
import { type MissionOptions, planMission } from "../../library.ts";
import { count, table } from "../../system/text.ts";
import { shared } from "../shared.ts";

export const MISSION_PLAN = command({
  name: "mission plan",
  summary: "Check the work packages, and give each a lane.",
  description: [
    "Checks dependencies, cycles and ownership, then commits lanes.json on the target. Packages that you " +
    "have written, changed or deleted in the target's checkout go into the same commit.",
  ],
  flags: shared("mission", "wait"),
  examples: [["holdfast mission plan", "plan the only open mission"]],
  async run(options: MissionOptions) {
    const result = await planMission(options);
    const { mission, target, lanes, adopted, commit } = result;
    const withYours = adopted.length > 0 ? `, with your changes to ${count(adopted.length, "file")}` : "";
    return {
      json: result,
      lines: table(lanes.map(({ id, packages, dependsOn }) => [
        id,
        packages.join(" "),
        dependsOn.length > 0 ? `after ${dependsOn.join(", ")}` : "",
      ])),
      summary: [
        commit
          ? `Committed ${count(lanes.length, "lane")} for ${mission} on ${target}${withYours}.`
          : `The plan of ${mission} is up to date.`,
      ],
    };
  },
});
