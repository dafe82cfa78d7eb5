// `holdfast mission next`: gives an actor a package to build or review, and prints the path of its worktree.
import { nextPackage } from "../mission/work/next.ts";
import { takenOutcome } from "./mission_text.ts";
import type { Run } from "./spec.ts";

export const run: Run = async ({ operands: [name], text, isOn, common }) => {
  const options = { mission: text("mission"), package: name, actor: text("actor") };
  const result = await nextPackage({
    ...common,
    ...options,
    review: isOn("review"),
    takeOver: isOn("take-over"),
    from: text("from"),
  });
  return takenOutcome(result, options.actor);
};
