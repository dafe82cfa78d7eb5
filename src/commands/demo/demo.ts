// `holdfast demo`: runs real commands in a throw-away repository, and prints what a user would see.
import { type Call, command } from "../../cli/command.ts";
import type { CommonOptions } from "../../repo/context.ts";

export const DEMO = command({
  name: "demo",
  summary: "Watch real landings in a throw-away repository.",
  description: [
    "It starts four lanes in a temporary folder, and shows a dry run, the queue with a check, a conflict " +
    "with its resolution, and undo. It uses none of your repositories and none of your git settings.",
  ],
  flags: { keep: "Leave the repository in place, to try commands in." },
  examples: [
    ["holdfast demo", "see what holdfast does"],
    ["holdfast demo --keep", "then go on by hand"],
  ],
  run: async (options: CommonOptions & { keep?: boolean }, call: Call) =>
    (await import("./tour.ts")).runTour(options, call),
});
