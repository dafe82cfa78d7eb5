// `holdfast check`: runs the check without landing, and reports the result.
import { command } from "../cli/command.ts";
import type { CheckOptions } from "../landing/check_command.ts";
import { check } from "../library.ts";
import { count, short } from "../system/text.ts";
import { laneLines } from "./landing_text.ts";
import { LANES, shared } from "./shared.ts";

export const CHECK = command({
  name: "check",
  summary: "Run the check on what would land, and land nothing.",
  description: [
    "It builds what land would build, and runs the target's check on that. With no names it takes the current " +
    "lane; outside any lane, the target alone. It exits 0 if the check passes, and otherwise 1.",
    "If you have edited holdfast.jsonc and not committed it, the edited file is tried.",
  ],
  operands: LANES,
  flags: {
    all: "Take the lanes that land --all would take.",
    ...shared("target", "strategy", "message"),
    check: { value: "CMD", help: "Run this shell command instead of the check of holdfast.jsonc." },
    ...shared("fresh", "new-gate"),
    ...shared("uncommitted"),
    "allow-dirty": "Check the commits of a lane that also has uncommitted work.",
    ...shared("reapply", "accept-loss", "wait"),
  },
  examples: [
    ["holdfast check", "see whether the current lane would pass"],
    ["holdfast check --uncommitted", "the same, with the edits that are not committed yet"],
    ["holdfast check api docs", "check two lanes together"],
  ],
  async run(options: CheckOptions) {
    const result = await check(options);
    const { target, before, lanes } = result;
    const added = lanes.filter(({ state }) => state === "ready").length;
    const what = `${target} (at ${short(before)}) ${added > 0 ? `with ${count(added, "lane")}` : "alone"}`;
    return {
      json: result,
      lines: [`The check passed on ${what}.`, ...laneLines(lanes).map((line) => `  ${line}`)],
      summary: added > 0 ? ["Nothing was landed."] : [],
    };
  },
});
