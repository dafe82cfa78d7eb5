// `holdfast wait`: waits for a landing, and prints what its own `land` would have.
import { wait } from "../jobs/wait.ts";
import { landedOutcome } from "./landing_text.ts";
import type { Call, Outcome } from "./spec.ts";

export async function run(call: Call): Promise<Outcome> {
  return landedOutcome(await wait({ ...call.common, id: call.operands[0], timeout: call.number("timeout") }));
}
