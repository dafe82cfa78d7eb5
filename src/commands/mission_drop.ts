// `holdfast mission drop`: takes a canceled package's work out of the mission.
import { dropPackage } from "../mission/drop/drop.ts";
import { listed } from "../system/text.ts";
import type { Run } from "./spec.ts";

export const run: Run = async ({ operands: [wp = ""], text, common }) => {
  const result = await dropPackage({
    ...common,
    mission: text("mission"),
    package: wp,
    actor: text("actor"),
  });
  const { rewritten, toReview, trashed, id } = result;
  return {
    json: result,
    summary: [
      `${result.package} is dropped. The packages that depend on it go on without it.`,
      ...rewritten.length > 0 ? [`Written anew without its commits: ${listed(rewritten)}.`] : [],
      ...toReview.length > 0 ? [`To be reviewed again: ${listed(toReview)}.`] : [],
      ...trashed.length > 0
        ? [`In the trash: ${listed(trashed)}. holdfast undo ${id} brings that back.`]
        : [],
    ],
  };
};
