// `holdfast drop`: gives lanes up, and says what never landed.
import { drop } from "../cleanup/drop.ts";
import { EXTENSIONS } from "../extensions.ts";
import { droppedOutcome } from "./landing_text.ts";
import type { Call, Outcome } from "./spec.ts";

export async function run(call: Call): Promise<Outcome> {
  return droppedOutcome(
    await drop({
      ...call.common,
      lanes: call.operands,
      target: call.text("target"),
      allowDirty: call.isOn("allow-dirty"),
      unlock: call.isOn("unlock"),
      dryRun: call.isOn("dry-run"),
    }, EXTENSIONS),
  );
}
