// `holdfast mission start`: starts a work package, and prints the path of its worktree.
import { startPackage } from "../mission/work/start.ts";
import { takenOutcome } from "./mission_text.ts";
import type { Run } from "./spec.ts";

export const run: Run = async ({ operands: [name = ""], text, isOn, common }) => {
  const options = { mission: text("mission"), package: name, actor: text("actor") };
  const result = await startPackage({
    ...common,
    ...options,
    recover: isOn("recover"),
    forgetResolutions: isOn("forget-resolutions"),
    takeOver: isOn("take-over"),
  });
  return takenOutcome(result, options.actor);
};
