// `holdfast mission next`: gives an actor a package to build or review, and prints the path of its worktree.
import { command } from "../../cli/command.ts";
import { nextPackage } from "../../library.ts";
import type { NextOptions } from "../../mission/work/next.ts";
import { shared } from "../shared.ts";
import { takenOutcome } from "./taken_text.ts";

export const MISSION_NEXT = command({
  name: "mission next",
  summary: "Take a work package to build or review, and print its worktree.",
  description: [
    "Gives the actor its own unfinished or rejected package, else the ready one that unblocks most, and " +
    "starts it. No two actors get the same package. With nothing ready it exits 1, and says what is awaited.",
  ],
  operands: { package: { usage: "[WP]", completes: "package" } },
  flags: {
    ...shared("actor"),
    review: "Take a package to review. It is never one that the actor has worked on.",
    any: "Take a package to review, or else one to build.",
    timeout: {
      value: "SECONDS",
      number: true,
      help: "Wait this long for a package, unless the mission is finished.",
    },
    ...shared("take-over"),
    from: { value: "NAME", help: "With --take-over: only if NAME is still the holder." },
    ...shared("mission", "wait"),
  },
  examples: [
    ['lane=$(holdfast mission next --actor ann) && cd "$lane"', "take a package, and go to its lane"],
    [
      "holdfast mission next --any --timeout 100 --actor rita --json",
      "wait for a review or a build, with its prompt",
    ],
    ["holdfast mission next --take-over --from ann --actor bob", "go on with the package of a dead agent"],
  ],
  run: async (options: NextOptions) => takenOutcome(await nextPackage(options), options.actor),
});
