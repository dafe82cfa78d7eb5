// `holdfast clean`: removes landed lanes, and lists what became of each. With --stale it only lists idle lanes.
import type { CleanOptions } from "../cleanup/clean.ts";
import { command, type Outcome } from "../cli/command.ts";
import { clean, staleLanes } from "../library.ts";
import { holdfast, sentence, usageError } from "../system/errors.ts";
import { count, printable, table } from "../system/text.ts";
import { laneLines, wayBack, withFate } from "./landing_text.ts";
import { ANY_TARGET, LANES, shared } from "./shared.ts";

export const CLEAN = command({
  name: "clean",
  summary: "Remove the lanes that are proven landed.",
  description: ["With no names it looks at every branch that is not protected. undo brings the lanes back."],
  operands: LANES,
  flags: {
    target: ANY_TARGET,
    ...shared("fetch", "accept-loss", "delete-remote", "wait"),
    stale: {
      value: "DAYS",
      number: true,
      help: "Remove nothing: list the unlanded lanes that have been idle for this long.",
    },
    "dry-run": "Show what would be removed.",
  },
  asks: true,
  examples: [
    ["holdfast clean --dry-run", "see which lanes have landed"],
    ["holdfast clean --stale 14", "find lanes to drop"],
    ["holdfast clean --fetch --delete-remote", "tidy up after lanes that were merged on the remote"],
  ],
  async run({ stale, ...options }: CleanOptions & { stale?: number }) {
    if (stale !== undefined) return await listStale(options, stale);
    const result = await clean(options);
    const { id, dryRun, lanes } = result;
    const removed = count(lanes.filter(({ kept }) => !kept).length, "lane");
    const summary = dryRun ? `${removed} would be removed.` : `Removed ${removed}.`;
    return {
      json: result,
      lines: laneLines(lanes.map((lane) => withFate(lane, dryRun ? "to be removed" : "removed"))),
      summary: [id ? sentence(`${summary} `, wayBack(id)) : summary],
    };
  },
});

async function listStale(options: CleanOptions, days: number): Promise<Outcome> {
  const other = options.acceptLoss ? "accept-loss" : options.deleteRemote && "delete-remote";
  if (other) {
    throw usageError(`--stale removes nothing, so it takes no --${other}.`, holdfast(["clean", "--help"]));
  }
  const result = await staleLanes({ ...options, days });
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
