// `holdfast hold`: marks lanes whose work is not finished, and releases them.
import { command } from "../cli/command.ts";
import { hold } from "../library.ts";
import type { HoldOptions } from "../work/hold.ts";
import { LANES, shared } from "./shared.ts";

export const HOLD = command({
  name: "hold",
  summary: "Mark lanes as unfinished, so that they do not land.",
  description: [
    "A held lane lands neither by name nor through a lane that is stacked on it. --all, globs and clean skip it. " +
    "With no names it takes the current lane.",
  ],
  operands: LANES,
  flags: {
    reason: { value: "TEXT", help: "Say why. status and each refusal show it." },
    release: "End the hold.",
    ...shared("target"),
  },
  examples: [
    ["holdfast hold api --reason 'waits for the schema'", "keep a lane from landing"],
    ["holdfast hold api --release", "let it land"],
  ],
  async run(options: HoldOptions) {
    const result = await hold(options);
    return {
      json: result,
      lines: result.lanes.map(({ name, hold, wasHeld }) =>
        `${name} ${hold ? "is on hold" : wasHeld ? "is released" : "was not on hold"}.`
      ),
    };
  },
});
