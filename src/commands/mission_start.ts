// `holdfast mission start`: starts a work package, and prints the path of its worktree.
import { missionCommand } from "../mission/mission.ts";
import { startPackage } from "../mission/start.ts";
import { listed } from "../system/text.ts";
import type { Run } from "./spec.ts";

export const run: Run = async ({ operands: [name = ""], text, isOn, common }) => {
  const options = { mission: text("mission"), package: name, actor: text("actor"), recover: isOn("recover") };
  const result = await startPackage({ ...common, ...options });
  const { mission, package: wp, state, branch, path, merged } = result;
  const handIn = missionCommand({ slug: mission }, "mission", "move", wp, "--to", "for_review");
  return {
    json: result,
    lines: path === null ? [] : [path],
    summary: [
      ...merged.length > 0 ? [`Merged in ${listed(merged)}.`] : [],
      `${wp} is ${state}, on ${branch}.`,
      ...state === "in_progress" ? ["Commit its work there. Then:", `  ${handIn}`] : [],
    ],
  };
};
