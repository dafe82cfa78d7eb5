// `holdfast path`: prints the folder of a lane.
import { command } from "../cli/command.ts";
import { lanePath } from "../library.ts";
import type { LanePathOptions } from "../work/lane_path.ts";

export const PATH = command({
  name: "path",
  summary: "Print the folder of a lane.",
  operands: { lane: { usage: "LANE", completes: "lane" } },
  flags: {},
  examples: [
    ['lane=$(holdfast path fix-login) && cd "$lane"', "go to a lane"],
    ["holdfast path main", "find the target's checkout"],
  ],
  async run(options: LanePathOptions) {
    const result = await lanePath(options);
    return { json: result, lines: [result.path] };
  },
});
