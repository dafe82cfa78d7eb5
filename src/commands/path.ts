// `holdfast path`: prints the folder of a lane.
import { command } from "../cli/command.ts";
import { lanePath, type LanePathOptions } from "../library.ts";

export const PATH = command({
  name: "path",
  summary: "Print the folder of a lane.",
  operands: { lane: { usage: "LANE", completes: "lane" } },
  flags: {},
  examples: [
    ['cd "$(holdfast path fix-login)"', "go to a lane"],
    ['cd "$(holdfast path main)"', "go to the target's checkout"],
  ],
  async run(options: LanePathOptions) {
    const result = await lanePath(options);
    return { json: result, lines: [result.path] };
  },
});
