// `holdfast status`: prints where things stand.
import { status } from "../status/status.ts";
import type { Call, Outcome } from "./spec.ts";
import { statusLines } from "./status_text.ts";

export async function run(call: Call): Promise<Outcome> {
  const result = await status({ ...call.common, target: call.text("target") });
  return { json: result, lines: statusLines(result) };
}
