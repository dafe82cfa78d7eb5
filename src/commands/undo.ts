// `holdfast undo`: takes a landing back.
import { EXTENSIONS } from "../extensions.ts";
import { undo } from "../undo/undo.ts";
import { undoneOutcome } from "./landing_text.ts";
import type { Call, Outcome } from "./spec.ts";

export async function run(call: Call): Promise<Outcome> {
  const options = {
    ...call.common,
    id: call.operands[0],
    lanes: call.list("lane"),
    check: call.isOn("no-check") ? false as const : undefined,
    noVerify: call.isOn("no-verify"),
  };
  return undoneOutcome(await undo(options, EXTENSIONS, "undo"));
}
