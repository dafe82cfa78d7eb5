// `holdfast mission new`: makes a mission, and says where to write its packages.
import { join } from "../deps.ts";
import { missionCommand } from "../mission/mission.ts";
import { newMission } from "../mission/planning/create.ts";
import type { Run } from "./spec.ts";

export const run: Run = async ({ operands: [name = ""], text, isOn, common }) => {
  const result = await newMission({ ...common, name, target: text("target"), coord: isOn("coord") });
  const { mission, target, ledger, example, checkout, created } = result;
  return {
    json: result,
    lines: [mission],
    summary: [
      created
        ? `Committed the mission ${mission} on ${target}.`
        : `The mission ${mission} is on ${target} already.`,
      ...(ledger === target ? [] : [`Its states are kept on ${ledger}.`]),
      checkout
        ? `Write its packages, starting from ${join(checkout, example)}. Then:`
        : `Check out ${target} and write its packages, starting from ${example}. Then:`,
      `  ${missionCommand({ slug: mission }, "mission", "plan")}`,
    ],
  };
};
