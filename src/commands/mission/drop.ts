// `holdfast mission drop`: takes a canceled package's work out of the mission.
import { command } from "../../cli/command.ts";
import { dropPackage } from "../../library.ts";
import type { DropPackageOptions } from "../../mission/drop/drop.ts";
import { holdfast, must, sentence } from "../../system/errors.ts";
import { listed } from "../../system/text.ts";
import { PACKAGE, shared } from "../shared.ts";

export const MISSION_DROP = command({
  name: "mission drop",
  summary: "Take a canceled package's work out, so that the rest can go on.",
  description: [
    "Each lane that was built on its commits is rewritten without them, and what was approved there goes " +
    "back to for_review. Its own lane goes into the trash. The packages that depend on it can then start.",
  ],
  operands: PACKAGE,
  flags: shared("actor", "mission", "wait"),
  asks: true,
  examples: [["holdfast mission drop WP02", "go on without the canceled WP02"]],
  async run(options: DropPackageOptions) {
    const result = await dropPackage(options);
    const { rewritten, toReview, trashed, id } = result;
    return {
      json: result,
      summary: [
        `${result.package} is dropped. The packages that depend on it go on without it.`,
        ...rewritten.length > 0 ? [`Rewritten without its commits: ${listed(rewritten)}.`] : [],
        ...toReview.length > 0 ? [`To be reviewed again: ${listed(toReview)}.`] : [],
        ...trashed.length > 0
          ? [
            sentence(
              `In the trash: ${listed(trashed)}. `,
              holdfast(["undo", must(id)]),
              " brings that back.",
            ),
          ]
          : [],
      ],
    };
  },
});
