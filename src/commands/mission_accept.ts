// `holdfast mission accept`: accepts a mission, and prints the command that lands it.
import { acceptMission } from "../mission/landing/accept.ts";
import { missionCommand } from "../mission/mission.ts";
import { count, table } from "../system/text.ts";
import type { Run } from "./spec.ts";

export const run: Run = async ({ text, common }) => {
  const result = await acceptMission({ ...common, mission: text("mission"), actor: text("actor") });
  const { mission, acceptedBy, files, manualReview, commit } = result;
  return {
    json: result,
    lines: table(files.map(({ action, category, path }) => [action, category, path]).sort()),
    summary: [
      ...(manualReview.length > 0
        ? [`Look by hand at the ${count(manualReview.length, "file")} marked manual_review.`]
        : []),
      `${mission} ${commit ? "is accepted" : "was accepted already"}, by ${acceptedBy}. To land it:`,
      `  ${missionCommand({ slug: mission }, "land")}`,
    ],
  };
};
