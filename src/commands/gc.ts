// `holdfast gc`: empties old trash, and lists what was kept.
import type { GcOptions } from "../cleanup/gc.ts";
import { command } from "../cli/command.ts";
import { gc } from "../library.ts";
import { count } from "../system/text.ts";

export const GC = command({
  name: "gc",
  summary: "Delete old trash, and the records of old landings.",
  description: [
    "It takes finished landings older than keepTrashDays. It keeps one that holds the last copy of some work, " +
    "and says how to save that work or let it go.",
  ],
  flags: {
    all: "Take every finished landing, the scratch checkouts of checks, and the copies of setups.",
    drop: {
      value: "ID",
      repeats: true,
      completes: "landing",
      help: "Take this landing now, even if it holds the last copy of some work.",
    },
  },
  asks: true,
  examples: [["holdfast gc --all", "free all the space"]],
  async run(options: GcOptions) {
    const result = await gc(options);
    const { removed, kept, bytes } = result;
    const freed = `Emptied the trash of ${count(removed.length, "landing")}: ${(bytes / 1e6).toFixed(1)} MB.`;
    return {
      json: result,
      lines: [
        removed.length > 0 ? freed : "Nothing to empty.",
        ...kept.flatMap(({ id, reason, remedies: [rescue, drop] }) => [
          `Kept ${id}: ${reason}.`,
          ...drop ? [`  To save it:   ${rescue}`, `  To let it go: ${drop}`] : [`  ${rescue}`],
        ]),
      ],
    };
  },
});
