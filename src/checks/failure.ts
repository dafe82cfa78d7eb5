// The error for a check that failed.
import { type HoldfastError, refusal, type Remedy } from "../system/errors.ts";
import { exists } from "../system/files.ts";
import { tailOf } from "../system/shell.ts";
import type { Blame } from "./checks.ts";
import { checkLines } from "./words.ts";

/** `cause` is followed by the end of the log. */
export function checkError(
  cause: string,
  { lane, log, ownLog, check: { name, variant }, checks, hasRun }: Blame,
  ...remedies: Remedy[]
): HoldfastError {
  const lines = [
    cause,
    exists(log) && tailOf(log),
    hasRun && `The whole log is ${log}`,
    ownLog && `With the lanes it fails too, and that log is ${ownLog}`,
    ...checkLines(checks),
  ];
  const check = {
    ...name !== null && { name },
    lane: lane?.name ?? null,
    log,
    targetWasFailing: lane === null,
  };
  return refusal(
    variant === "guarded" ? "guarded" : "check-failed",
    lines.filter(Boolean).join("\n"),
    ...remedies,
  )
    .withDetails({ check, ...checks.length > 0 && { checks } });
}
