// `holdfast mission close`: records a mission that was merged by other means.
import { closeMission } from "../mission/landing/close.ts";
import { short, table } from "../system/text.ts";
import type { Run } from "./spec.ts";

export const run: Run = async ({ text, isOn, common }) => {
  const result = await closeMission({
    ...common,
    mission: text("mission"),
    actor: text("actor"),
    reason: text("reason"),
    cancelRest: isOn("cancel-rest"),
  });
  const { mission, target, packages, commit } = result;
  return {
    json: result,
    lines: table(packages.map((one) => [one.package, one.finding, one.evidence])),
    summary: [
      commit
        ? `${mission} is closed, on ${target} at ${
          short(commit)
        }. holdfast clean removes lanes that have landed.`
        : `${mission} has no open package.`,
    ],
  };
};
