// `holdfast wait`: waits for a landing, and prints what its own `land` would have.
import { EXTENSIONS } from "../extensions.ts";
import { wait } from "../landing/wait_for_merge.ts";
import { landedOutcome } from "./landing_text.ts";
import type { Call, Outcome } from "./spec.ts";

export async function run(call: Call): Promise<Outcome> {
  return landedOutcome(
    await wait({ ...call.common, id: call.operands[0], timeout: call.number("timeout") }, EXTENSIONS),
  );
}
