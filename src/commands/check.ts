// `holdfast check`: runs the check without landing, and reports the result.
import { EXTENSIONS } from "../extensions.ts";
import { check } from "../landing/check_command.ts";
import { STRATEGIES } from "../repo/config.ts";
import { count, short } from "../system/text.ts";
import { laneLines } from "./landing_text.ts";
import type { Call, Outcome } from "./spec.ts";

export async function run(call: Call): Promise<Outcome> {
  const result = await check({
    ...call.common,
    lanes: call.operands,
    all: call.isOn("all"),
    target: call.text("target"),
    strategy: STRATEGIES.find((strategy) => strategy === call.text("strategy")),
    message: call.text("message"),
    check: call.text("check"),
    fresh: call.isOn("fresh"),
    newGate: call.isOn("new-gate"),
    allowDirty: call.isOn("allow-dirty"),
    reapply: call.isOn("reapply"),
    acceptLoss: call.isOn("accept-loss"),
  }, EXTENSIONS);
  const { target, before, lanes } = result;
  const added = lanes.filter(({ state }) => state === "ready").length;
  const what = `${target} (at ${short(before)}) ${added > 0 ? `with ${count(added, "lane")}` : "alone"}`;
  return {
    json: result,
    lines: [`The check passed on ${what}.`, ...laneLines(lanes).map((line) => `  ${line}`)],
    summary: added > 0 ? ["Nothing was landed."] : [],
  };
}
