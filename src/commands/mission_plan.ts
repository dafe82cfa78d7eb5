// `holdfast mission plan`: gives the packages lanes, and lists those.
import { planMission } from "../mission/planning/plan.ts";
import { count, table } from "../system/text.ts";
import type { Run } from "./spec.ts";

export const run: Run = async ({ text, common }) => {
  const result = await planMission({ ...common, mission: text("mission") });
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
};
