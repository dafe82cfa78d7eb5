// `holdfast update`: merges the target into a lane.
import { short } from "../system/text.ts";
import { EXTENSIONS } from "../extensions.ts";
import { update } from "../jobs/update.ts";
import type { Call, Outcome } from "./spec.ts";

export async function run(call: Call): Promise<Outcome> {
  const result = await update({
    ...call.common,
    lane: call.operands[0],
    target: call.text("target"),
    fetch: call.isOn("fetch"),
    acceptLoss: call.isOn("accept-loss"),
  }, EXTENSIONS);
  const { lane, target, before, after, mode } = result;
  const moved = `Updated ${lane} from ${target} by ${mode}: ${short(before)} -> ${short(after)}.`;
  return { json: result, lines: [mode === "up-to-date" ? `${lane} is up to date with ${target}.` : moved] };
}
