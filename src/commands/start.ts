// `holdfast start`: makes or recovers lanes, and prints the paths of their worktrees.
import { short } from "../system/text.ts";
import { start } from "../work/start.ts";
import type { Call, Outcome } from "./spec.ts";

export async function run(call: Call): Promise<Outcome> {
  const [name] = call.operands;
  const lanes = await start({
    ...call.common,
    name,
    base: call.text("base"),
    path: call.text("path"),
    target: call.text("target"),
    fetch: call.isOn("fetch"),
    noSetup: call.isOn("no-setup"),
    recover: call.isOn("recover"),
  });
  // Report a recovery as a warning, so that --quiet does not hide it.
  for (const { name, recovered } of lanes.filter(({ recovered }) => recovered)) {
    call.common.onProgress?.({ kind: "warning", message: `Recovered ${name}: ${recovered}.` });
  }
  const started = lanes.filter(({ recovered }) => !recovered).map(({ name, base }) =>
    `Started ${name} at ${short(base)}.`
  );
  return {
    json: { ...name === undefined ? {} : lanes[0], lanes },
    lines: lanes.map(({ path }) => path),
    summary: lanes.length > 0 ? started : ["No lane needs recovery."],
  };
}
