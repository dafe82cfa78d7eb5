// `holdfast doctor`: lists the findings, and fails if a fault remains.
import { doctor } from "../cleanup/doctor.ts";
import { EXTENSIONS } from "../extensions.ts";
import { refusal, remedy } from "../system/errors.ts";
import { count } from "../system/text.ts";
import type { Call, Outcome } from "./spec.ts";

const LABELS = { note: "note", fixable: "fault", manual: "fault", fixed: "fixed" } as const;

export async function run(call: Call): Promise<Outcome> {
  const result = await doctor(
    { ...call.common, fix: call.isOn("fix"), keepEdits: call.isOn("keep-edits") },
    EXTENSIONS,
  );
  const faults = result.findings.filter(({ state }) => LABELS[state] === "fault");
  const lines = result.findings.map(({ state, message, remedy }) =>
    `${LABELS[state]}: ${message}${state === "note" && remedy ? ` To go on: ${remedy}` : ""}`
  );
  if (result.healthy) {
    return { json: result, lines: [...lines, lines.length > 0 ? "No fault remains." : "No fault found."] };
  }
  const remedies = [...new Set(faults.flatMap((fault) => fault.remedy ?? []))].map((action) =>
    remedy(action)
  );
  return {
    json: result,
    lines,
    error: refusal("faults-found", `Found ${count(faults.length, "fault")}.`, ...remedies),
  };
}
