// `holdfast diff`: lets git print what a lane would change on the target.
import { diff } from "../status/diff.ts";
import { contradiction } from "../system/errors.ts";
import type { Call, Outcome } from "./spec.ts";

export async function run(call: Call): Promise<Outcome> {
  const [format, other] = (["stat", "name-only"] as const).filter(call.isOn);
  if (other) throw contradiction("diff", "stat", "name-only");
  const result = await diff({
    ...call.common,
    lane: call.operands[0],
    paths: call.trailing,
    target: call.text("target"),
    fetch: call.isOn("fetch"),
    reapply: call.isOn("reapply"),
    format,
  }, !call.isOn("json"));
  return { json: result };
}
