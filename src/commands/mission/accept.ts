// `holdfast mission accept`: accepts a mission, and prints the command that lands it.
import { command } from "../../cli/command.ts";
import { acceptMission } from "../../library.ts";
import { missionCommand } from "../../mission/command.ts";
import type { AcceptOptions } from "../../mission/landing/accept.ts";
import { sentence } from "../../system/errors.ts";
import { count, table } from "../../system/text.ts";
import { shared } from "../shared.ts";

export const MISSION_ACCEPT = command({
  name: "mission accept",
  summary: "Check that a mission is complete, and record its acceptance.",
  description: [
    "Every package must be approved, done or canceled, and every issue must have a final verdict. A bulk " +
    "edit must also leave alone what its occurrence map marks do_not_change.",
  ],
  flags: shared("actor", "mission", "wait"),
  examples: [["holdfast mission accept", "accept the open mission"]],
  async run(options: AcceptOptions) {
    const result = await acceptMission(options);
    const { mission, acceptedBy, files, manualReview, commit, isLanded } = result;
    return {
      json: result,
      lines: table(files.map(({ action, category, path }) => [action, category, path]).sort()),
      summary: [
        ...(manualReview.length > 0
          ? [`Look by hand at the ${count(manualReview.length, "file")} marked manual_review.`]
          : []),
        `${mission} ${commit ? "is accepted" : "was accepted already"}, by ${acceptedBy}.`,
        isLanded ? "It has landed." : sentence("To land it: ", missionCommand(mission, ["land"])),
      ],
    };
  },
});
