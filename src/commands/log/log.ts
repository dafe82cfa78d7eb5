// `holdfast log`: prints the recorded landings as a table, or one of them whole.
import type { LaneRow } from "../../audit/lanes.ts";
import { type Call, command } from "../../cli/command.ts";
import { log } from "../../library.ts";
import type { CommonOptions } from "../../repo/context.ts";
import { holdfast, usageError } from "../../system/errors.ts";
import { listed, short, table } from "../../system/text.ts";

export const LOG = command({
  name: "log",
  summary: "List the landings, or show one in full.",
  description: [
    "The list is newest first. With an id, or a lane for its latest landing, it shows that one, also if it waits " +
    "in the queue or was refused.",
  ],
  operands: { id: { usage: "[ID|LANE]", completes: "landing-or-lane" } },
  flags: { follow: { short: "f", help: "First print the output of its checks, until the landing ends." } },
  examples: [
    ["holdfast log", "find the id of a landing"],
    ["holdfast log api --follow", "watch the check of api"],
  ],
  async run({ id, follow, ...options }: CommonOptions & { id?: string; follow?: boolean }, { json }: Call) {
    if (id !== undefined) {
      return await (await import("./one_landing.ts")).showLanding({ ...options, id }, { follow, json });
    }
    if (follow) {
      throw usageError("--follow needs a landing's id, or a lane.", holdfast(["status"], "shows the queue"));
    }
    const result = await log(options);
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
    const { runLines } = await import("../task_text.ts");
    const lines = [...table(rows), ...result.runs.flatMap((run) => runLines(run))];
    return { json: result, lines, summary: rows.length > 0 ? [] : ["No landing is on record."] };
  },
});

function laneNames(lanes: LaneRow[], notTaken: Set<string>, takenBack: string[] = []): string {
  const taken = lanes.filter(({ name }) => !notTaken.has(name)).map(({ name }) => name);
  const others = lanes.filter(({ name }) => notTaken.has(name) && !takenBack.includes(name)).map((
    { name, state },
  ) => `${name} (${state})`);
  return listed(taken, 5) + (takenBack.length > 0 ? `; taken back: ${listed(takenBack, 3)}` : "") +
    (others.length > 0 ? `; left out: ${listed(others, 3)}` : "");
}
