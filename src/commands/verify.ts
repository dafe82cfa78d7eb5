// `holdfast verify`: lists each lane's state, and fails unless all have landed.
import { catchUpRemedies } from "../repo/newest_target.ts";
import { verify } from "../status/verify.ts";
import { refusal, remedy } from "../system/errors.ts";
import { listed } from "../system/text.ts";
import { laneLines } from "./landing_text.ts";
import type { Call, Outcome } from "./spec.ts";

export async function run(call: Call): Promise<Outcome> {
  const result = await verify({
    ...call.common,
    lanes: call.operands,
    target: call.text("target"),
    fetch: call.isOn("fetch"),
  });
  const others = result.lanes.filter(({ state }) => state !== "landed");
  const isLoss = others.some(({ state }) => state === "reverted" || state === "partial");
  const error = result.allLanded ? undefined : refusal(
    "not-landed",
    `Not landed on ${result.target}: ${listed(others.map(({ name }) => name))}.`,
    ...isLoss ? catchUpRemedies(result.target, result.upstream) : [],
    remedy(`Land those that have work${isLoss ? ", with --reapply to bring lost content back" : ""}.`),
  );
  return { json: result, lines: laneLines(result.lanes), error };
}
