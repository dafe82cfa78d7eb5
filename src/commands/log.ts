// `holdfast log`: prints the recorded landings as a table, or one of them whole.
import type { LaneRow } from "../audit/lanes.ts";
import { log } from "../status/log.ts";
import { holdfast, usageError } from "../system/errors.ts";
import { listed, short, table } from "../system/text.ts";
import { showLanding } from "./log_landing.ts";
import type { Call, Outcome } from "./spec.ts";

export async function run(call: Call): Promise<Outcome> {
  const [id] = call.operands;
  if (id !== undefined) return await showLanding(call, id);
  if (call.isOn("follow")) {
    throw usageError(
      "--follow needs a landing's id, or a lane.",
      holdfast(["status"], "shows the queue"),
    );
  }
  const result = await log(call.common);
  const rows = result.landings.map((
    { id, kind, startedAt, outcome, phase, target, before, after, lanes, notTaken, takenBack, unreviewed },
  ) => [
    id,
    `${startedAt.slice(0, 16).replace("T", " ")}Z`,
    outcome === "open" ? `open (${phase})` : kind === "clean" && outcome === "landed" ? "cleaned" : outcome,
    target,
    after && after !== before ? `${short(before)}..${short(after)}` : "",
    laneNames(lanes, new Set(notTaken), takenBack) + (unreviewed ? "; with --unreviewed" : ""),
  ]);
  return { json: result, lines: table(rows), summary: rows.length > 0 ? [] : ["No landing is on record."] };
}

function laneNames(lanes: LaneRow[], notTaken: Set<string>, takenBack: string[] = []): string {
  const taken = lanes.filter(({ name }) => !notTaken.has(name)).map(({ name }) => name);
  const others = lanes.filter(({ name }) => notTaken.has(name) && !takenBack.includes(name)).map((
    { name, state },
  ) => `${name} (${state})`);
  return listed(taken, 5) + (takenBack.length > 0 ? `; taken back: ${listed(takenBack, 3)}` : "") +
    (others.length > 0 ? `; left out: ${listed(others, 3)}` : "");
}
