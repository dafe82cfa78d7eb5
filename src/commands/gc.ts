// `holdfast gc`: empties old trash, and lists what was kept.
import { gc } from "../cleanup/gc.ts";
import { count } from "../system/text.ts";
import type { Call, Outcome } from "./spec.ts";

export async function run(call: Call): Promise<Outcome> {
  const result = await gc({ ...call.common, all: call.isOn("all"), drop: call.list("drop") });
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
}
