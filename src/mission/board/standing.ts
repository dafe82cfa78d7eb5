// What the board says of a package or a mission, in text and on its page.
import { MATRIX, OLD_MATRIX } from "../files/file_names.ts";
import type { MissionProblem } from "../files/source_file.ts";
import type { PackageState } from "../files/states.ts";

/** Whether a fault makes the states unreliable. A fault in the issue matrix does not. */
export function hasUnknownStates({ problems }: { problems: MissionProblem[] }): boolean {
  return problems.some(({ file }) => !file.endsWith(MATRIX) && !file.endsWith(OLD_MATRIX));
}

interface Standing {
  holder: string | null;
  waitsFor: string[];
  state: PackageState;
  lane: string | null;
}

/** "held by ann", "ready" or "waits for WP01". Empty if none of them applies. */
export function standingOf({ holder, waitsFor, state, lane }: Standing): string {
  if (holder !== null) return `held by ${holder}`;
  if (waitsFor.length > 0) return `waits for ${waitsFor.join(", ")}`;
  return state === "planned" && lane !== null ? "ready" : "";
}
