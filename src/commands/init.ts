// `holdfast init`: proposes a holdfast.jsonc for the project, and reports what was written.
import { init, type InitResult } from "../init/init.ts";
import { type HoldfastError, refusal, remedy } from "../system/errors.ts";
import { tailOf } from "../system/shell.ts";
import type { Call, Outcome } from "./spec.ts";

export async function run(call: Call): Promise<Outcome> {
  const dryRun = call.isOn("dry-run");
  const result = await init({
    ...call.common,
    check: call.text("check"),
    target: call.text("target"),
    dryRun,
  });
  const { target, path, text, written, trial, next } = result;
  const json = { ...result, next: next.map(({ action }) => action) };
  if (dryRun) return { json, lines: [text.trimEnd()], summary: ["Nothing was written."] };
  if (trial?.log) return { json, error: failedTrial(result, trial.outcome, trial.log) };
  const took = trial && trial.seconds >= 1 ? `, in ${trial.seconds} s` : "";
  return {
    json,
    summary: [
      `${written ? "Wrote" : "Kept"} ${path}.`,
      trial ? `Its check passes on ${target}${took}.` : "It has no check to try.",
      `The file counts once it is committed on ${target}:`,
      "",
      ...next.map(({ action }) => `  ${action}`),
    ],
  };
}

function failedTrial({ target, path, written }: InitResult, outcome: string, log: string): HoldfastError {
  const tail = tailOf(log);
  return refusal(
    "check-failed",
    `${written ? "Wrote" : "Kept"} ${path}, but on ${target} its check ${outcome}. ` +
      `With this config, nothing would land.\n${tail && `${tail}\n`}The whole log is ${log}`,
    remedy(
      `Correct that file, or mend the tests on ${target}. Then run holdfast init again: it keeps the file.`,
    ),
  );
}
