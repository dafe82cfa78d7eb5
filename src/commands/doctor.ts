// `holdfast doctor`: lists the findings, and fails if a fault remains.
import type { DoctorOptions } from "../cleanup/doctor.ts";
import { command } from "../cli/command.ts";
import { doctor } from "../library.ts";
import { refusal, remedy } from "../system/errors.ts";
import { count } from "../system/text.ts";
import { shared } from "./shared.ts";

const LABELS = { note: "note", fixable: "fault", manual: "fault", fixed: "fixed" } as const;

export const DOCTOR = command({
  name: "doctor",
  summary: "Find outdated checkouts, stale locks and broken worktrees.",
  flags: {
    fix: "Repair what can be proven safe. No work is removed.",
    ...shared("keep-edits", "wait"),
  },
  asks: { onlyWith: "fix" },
  examples: [["holdfast doctor --fix", "repair after a crash"]],
  async run(options: DoctorOptions) {
    const result = await doctor(options);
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
  },
});
