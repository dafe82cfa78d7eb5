// `holdfast status`: prints where things stand.
import process from "node:process";
import { type Call, command } from "../../cli/command.ts";
import { status } from "../../library.ts";
import type { StatusOptions } from "../../status/status.ts";
import { isTerminal, STDOUT } from "../../system/streams.ts";
import { shared } from "../shared.ts";

export const STATUS = command({
  name: "status",
  summary: "Say where things stand, and what to do next.",
  description: [
    "It covers the queue, open landings and derive runs, lagging checkouts, lanes and their conflicts, odd worktrees, " +
    "missions, a staged change in .agent/, and the trash.",
    "Without --fetch it writes nothing. It takes no lock and repairs nothing. What it cannot read is a warning, and it exits 0.",
  ],
  flags: {
    ...shared("target", "fetch"),
    all: "Look into old branches too, give every lane a row, and show the ports.",
    watch: "Keep a live view open, until q. With --json or no terminal, the status is shown once.",
  },
  examples: [
    ["holdfast status", "pick the work up again"],
    ["holdfast status --json", "the same, with every lane in full"],
    ["holdfast status --watch", "watch the queue, the lanes and the recent landings"],
  ],
  async run({ watch, ...options }: StatusOptions & { watch?: boolean }, { json }: Call) {
    if (watch && !json && (await import("../../cli/screen.ts")).hasScreen()) {
      await (await import("./watch.ts")).watch(options);
      return { json: {} };
    }
    const result = await status(options);
    const { statusLines } = await import("./text.ts");
    // A script or an agent would wait for ever on a view that it cannot see.
    const message = "--watch needs a terminal and no --json, so the status is shown once.";
    if (watch) options.onProgress?.({ kind: "note", message });
    return { json: result, lines: statusLines(result, { width: outputWidth(), all: options.all }) };
  },
});

/** `COLUMNS`, as for git and `ls`; else the terminal's width. */
function outputWidth(): number | undefined {
  const given = Number(process.env.COLUMNS);
  return given > 0 ? given : isTerminal(STDOUT) ? process.stdout.columns || 80 : undefined;
}
