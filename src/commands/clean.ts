// `holdfast clean`: removes landed lanes, and lists what became of each.
import { clean } from "../jobs/clean.ts";
import { EXTENSIONS } from "../extensions.ts";
import { count } from "../system/text.ts";
import { laneLines, withFate } from "./landing_text.ts";
import type { Call, Outcome } from "./spec.ts";

export async function run(call: Call): Promise<Outcome> {
  const result = await clean({
    ...call.common,
    lanes: call.operands,
    target: call.text("target"),
    fetch: call.isOn("fetch"),
    acceptLoss: call.isOn("accept-loss"),
    deleteRemote: call.isOn("delete-remote"),
    dryRun: call.isOn("dry-run"),
  }, EXTENSIONS);
  const { id, dryRun, lanes } = result;
  const removed = count(lanes.filter(({ kept }) => !kept).length, "lane");
  const summary = dryRun ? `${removed} would be removed.` : `Removed ${removed}.`;
  return {
    json: result,
    lines: laneLines(lanes.map((lane) => withFate(lane, dryRun ? "to be removed" : "removed"))),
    summary: [id ? `${summary} To take it back: holdfast undo ${id}` : summary],
  };
}
