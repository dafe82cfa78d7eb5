// The standard streams, and whether each is a terminal.
import fs from "node:fs";
import process from "node:process";

export const STDIN = 0;
export const STDOUT = 1;
export const STDERR = 2;

export function isTerminal(descriptor: typeof STDIN | typeof STDOUT | typeof STDERR): boolean {
  // `process.stdin` and `process.stderr` are slow to set up, so first rule out files, pipes and /dev/null.
  try {
    const stats = fs.fstatSync(descriptor);
    if (
      !stats.isCharacterDevice() || stats.rdev === fs.statSync("/dev/null", { throwIfNoEntry: false })?.rdev
    ) return false;
  } catch {
    return false;
  }
  return process[(["stdin", "stdout", "stderr"] as const)[descriptor]].isTTY === true;
}
