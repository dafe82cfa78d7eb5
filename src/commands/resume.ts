// `holdfast resume`: continues a landing or an undo that stopped.
import { command } from "../cli/command.ts";
import { resume } from "../library.ts";
import type { ResumeOptions } from "../resume/resume.ts";
import { droppedOutcome, landedOutcome, undoneOutcome } from "./landing_text.ts";
import { LANDING_ID, shared } from "./shared.ts";

export const RESUME = command({
  name: "resume",
  summary: "Go on with a landing that stopped or was killed.",
  description: ["Without an id it takes the landing of the current lane, else the only open one."],
  operands: LANDING_ID,
  flags: {
    skip: "Leave out the lane that conflicts (exit 4).",
    ...shared(
      "skip-failing",
      "keep-edits",
      "reapply",
      "accept-loss",
      "unreviewed",
      "fresh",
      "new-gate",
      "allow-guarded",
      "no-verify",
      "allow-rewound",
      "wait",
    ),
  },
  asks: true,
  examples: [
    ["holdfast resume", "go on after a conflict is resolved"],
    ["holdfast resume k3x9v2md --skip", "go on without that lane"],
  ],
  async run(options: ResumeOptions) {
    const result = await resume(options);
    if ("dropped" in result) return droppedOutcome(result);
    return "outcome" in result ? undoneOutcome(result) : landedOutcome(result);
  },
});
