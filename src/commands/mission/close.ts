// `holdfast mission close`: records a mission that was merged by other means.
import { command } from "../../cli/command.ts";
import { closeMission, type CloseOptions } from "../../library.ts";
import { holdfast, sentence } from "../../system/errors.ts";
import { short, table } from "../../system/text.ts";
import { shared } from "../shared.ts";

export const MISSION_CLOSE = command({
  name: "mission close",
  summary: "Record a mission that was merged by other means.",
  description: [
    "Each open package's commit is audited against the target. If all of that work is there, the packages are " +
    "marked done. No lane is moved or removed.",
  ],
  flags: {
    "cancel-rest": "Cancel the packages that are neither approved nor on the target.",
    reason: { value: "TEXT", help: "Where or how it was merged, for the record." },
    ...shared("actor", "mission", "wait"),
  },
  asks: true,
  examples: [["holdfast mission close --reason 'pull request 41'", "after a merge on the forge, and a pull"]],
  async run(options: CloseOptions) {
    const result = await closeMission(options);
    const { mission, target, packages, commit } = result;
    return {
      json: result,
      lines: table(packages.map((one) => [one.package, one.finding, one.evidence])),
      summary: [
        commit
          ? sentence(
            `${mission} is closed, on ${target} at ${short(commit)}. `,
            holdfast(["clean"]),
            " removes lanes that have landed.",
          )
          : `${mission} has no open package.`,
      ],
    };
  },
});
