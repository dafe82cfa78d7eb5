// `holdfast clean`: removes landed lanes, and lists what became of each. With --stale it only lists idle lanes.
import { clean } from "../cleanup/clean.ts";
import { staleLanes } from "../cleanup/stale.ts";
import { EXTENSIONS } from "../extensions.ts";
import { holdfast, usageError } from "../system/errors.ts";
import { count, printable, table } from "../system/text.ts";
import { laneLines, withFate } from "./landing_text.ts";
import type { Call, Outcome } from "./spec.ts";

export async function run(call: Call): Promise<Outcome> {
  const days = call.number("stale");
  if (days !== undefined) return await listStale(call, days);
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

async function listStale(call: Call, days: number): Promise<Outcome> {
  const other = ["accept-loss", "delete-remote"].find(call.isOn);
  if (other) {
    throw usageError(`--stale removes nothing, so it takes no --${other}.`, holdfast(["clean", "--help"]));
  }
  const options = {
    ...call.common,
    lanes: call.operands,
    target: call.text("target"),
    fetch: call.isOn("fetch"),
  };
  const result = await staleLanes({ ...options, days }, EXTENSIONS);
  const { lanes, commands } = result;
  const rows = lanes.map(({ name, idleDays, reason, uncommitted, keptBecause }) => [
    name,
    `idle for ${count(idleDays, "day")}`,
    [reason, uncommitted, keptBecause && `drop would keep it: ${keptBecause}`].filter(Boolean).join("; "),
  ]);
  return {
    json: result,
    lines: [
      ...table(rows),
      ...commands.length > 0 ? ["To give them up:", ...commands.map((one) => `  ${printable(one)}`)] : [],
    ],
    summary: [
      lanes.length > 0 ? "Nothing was removed." : `No unlanded lane has been idle for ${count(days, "day")}.`,
    ],
  };
}
