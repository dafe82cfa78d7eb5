// `holdfast mission start`: starts a work package, and prints the path of its worktree.
import { command } from "../../cli/command.ts";
import { startPackage } from "../../library.ts";
import type { StartPackageOptions } from "../../mission/work/start.ts";
import { PACKAGE, shared } from "../shared.ts";
import { takenOutcome } from "./taken_text.ts";

export const MISSION_START = command({
  name: "mission start",
  summary: "Prepare a work package's lane, and move it to in_progress.",
  description: [
    "Its dependencies must be approved or done, and no other actor may hold it. The lane's worktree is made " +
    "or reused, with their approved commits merged in. Prints the worktree's path.",
  ],
  operands: PACKAGE,
  flags: {
    recover: "Give the lane its worktree back, or finish a start that was killed.",
    ...shared("forget-resolutions", "take-over", "actor", "mission", "wait"),
  },
  examples: [['lane=$(holdfast mission start WP01) && cd "$lane"', "start WP01, and go to its lane"]],
  run: async (options: StartPackageOptions) => takenOutcome(await startPackage(options), options.actor),
});
