// `holdfast verify`: lists each lane's state, and fails unless all have landed.
import { command } from "../cli/command.ts";
import { verify, type VerifyOptions } from "../library.ts";
import { refusal, remedy } from "../system/errors.ts";
import { listed } from "../system/text.ts";
import { laneLines } from "./landing_text.ts";
import { ANY_TARGET, LANES, shared } from "./shared.ts";

export const VERIFY = command({
  name: "verify",
  summary: "Say whether lanes have landed, by any tool, and are still there.",
  description: [
    "Each lane is landed, partial, reverted, unlanded (in JSON: ready) or empty, with the evidence. It exits 0 only if all are landed.",
    "With no names it takes the current lane.",
  ],
  operands: LANES,
  flags: {
    target: ANY_TARGET,
    ...shared("fetch"),
  },
  examples: [["holdfast verify 'agent/*'", "audit every agent's branch"]],
  async run(options: VerifyOptions) {
    const result = await verify(options);
    const others = result.lanes.filter(({ state }) => state !== "landed");
    const isLoss = others.some(({ state }) => state === "reverted" || state === "partial");
    const { catchUpRemedies } = await import("../repo/newest_target.ts");
    const error = result.allLanded ? undefined : refusal(
      "not-landed",
      `Not landed on ${result.target}: ${listed(others.map(({ name }) => name))}.`,
      ...isLoss ? catchUpRemedies(result.target, result.upstream) : [],
      remedy(`Land those that have work${isLoss ? ", with --reapply to bring lost content back" : ""}.`),
    );
    return { json: result, lines: laneLines(result.lanes), error };
  },
});
