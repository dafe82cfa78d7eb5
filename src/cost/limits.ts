// The numbers that limit `run` and `derive`.
import { holdfast, usageError } from "../system/errors.ts";

/** Each of `counts` is a flag that takes a whole number. */
export function refuseBadLimits(
  command: "run" | "derive",
  { budget = 0, timeout = 1 }: { budget?: number; timeout?: number },
  counts: [flag: string, value: number, least: number][],
): void {
  const help = holdfast([command, "--help"]);
  for (const [flag, value, least] of counts) {
    if (!Number.isInteger(value) || value < least) {
      throw usageError(`--${flag} takes a whole number, ${least} or more, not ${value}.`, help);
    }
  }
  if (!(budget >= 0)) throw usageError(`--budget takes a number, 0 or more, not ${budget}.`, help);
  if (!(timeout > 0)) throw usageError(`--timeout takes a number above 0, not ${timeout}.`, help);
}
