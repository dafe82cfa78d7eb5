// `holdfast abort`: gives up an open landing.
import { EXTENSIONS } from "../extensions.ts";
import { undo } from "../undo/undo.ts";
import { undoneOutcome } from "./landing_text.ts";
import type { Call, Outcome } from "./spec.ts";

export async function run(call: Call): Promise<Outcome> {
  return undoneOutcome(
    await undo(
      {
        ...call.common,
        id: call.operands[0],
        check: call.isOn("no-check") ? false : undefined,
        noVerify: call.isOn("no-verify"),
      },
      EXTENSIONS,
      "abort",
    ),
  );
}
