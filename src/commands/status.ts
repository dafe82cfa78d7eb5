// `holdfast status`: prints where things stand.
import { status } from "../status/status.ts";
import { hasScreen } from "./screen.ts";
import type { Call, Outcome } from "./spec.ts";
import { statusLines } from "./status_text.ts";

export async function run(call: Call): Promise<Outcome> {
  const options = { ...call.common, target: call.text("target"), fetch: call.isOn("fetch") };
  const wantsWatch = call.isOn("watch");
  if (wantsWatch && !call.isOn("json") && hasScreen()) {
    await (await import("./status_watch.ts")).watch(options);
    return { json: {} };
  }
  const result = await status(options);
  // A script or an agent would wait for ever on a view that it cannot see.
  const summary = wantsWatch ? ["--watch needs a terminal and no --json, so the status is shown once."] : [];
  return { json: result, lines: statusLines(result), summary };
}
