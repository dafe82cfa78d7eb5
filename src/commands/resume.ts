// `holdfast resume`: continues a landing or an undo that stopped.
import { EXTENSIONS } from "../extensions.ts";
import { resume } from "../resume/resume.ts";
import { droppedOutcome, landedOutcome, undoneOutcome } from "./landing_text.ts";
import type { Call, Outcome } from "./spec.ts";

export async function run(call: Call): Promise<Outcome> {
  const result = await resume({
    ...call.common,
    id: call.operands[0],
    skip: call.isOn("skip"),
    skipFailing: call.isOn("skip-failing"),
    keepEdits: call.isOn("keep-edits"),
    reapply: call.isOn("reapply"),
    acceptLoss: call.isOn("accept-loss"),
    fresh: call.isOn("fresh") || undefined,
    newGate: call.isOn("new-gate") || undefined,
    noVerify: call.isOn("no-verify") || undefined,
    unreviewed: call.isOn("unreviewed"),
  }, EXTENSIONS);
  if ("dropped" in result) return droppedOutcome(result);
  return "outcome" in result ? undoneOutcome(result) : landedOutcome(result);
}
