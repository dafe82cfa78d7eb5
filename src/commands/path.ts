// `holdfast path`: prints the folder of a lane.
import { must } from "../system/errors.ts";
import { lanePath } from "../work/lane_path.ts";
import type { Call, Outcome } from "./spec.ts";

export async function run(call: Call): Promise<Outcome> {
  const result = await lanePath({ ...call.common, lane: must(call.operands[0]) });
  return { json: result, lines: [result.path] };
}
