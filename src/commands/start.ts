// `holdfast start`: makes or recovers lanes, and prints the paths of their worktrees.
import { command } from "../cli/command.ts";
import { start, type StartOptions } from "../library.ts";
import { short } from "../system/text.ts";
import { shared } from "./shared.ts";

export const START = command({
  name: "start",
  summary: "Make a lane with its worktree, and print the path.",
  description: [
    "Where the remote has a branch of that name, the lane starts from it.",
    "The ignored files that copy in holdfast.jsonc or .worktreeinclude name are copied in. Then setup runs, with " +
    "the first of the lane's ten ports in HOLDFAST_PORT.",
  ],
  operands: { name: { usage: "[NAME]", completes: "branch" } },
  flags: {
    base: { value: "REF", completes: "any-branch", help: "Start from REF instead of the target." },
    path: { value: "DIR", completes: "folder", help: "Put the worktree in DIR." },
    recover: "Reattach an existing branch; with no NAME, every lane that lost its worktree.",
    "no-setup": "Do not run setup. A later --recover does.",
    ...shared("target", "fetch"),
  },
  examples: [
    ['cd "$(holdfast start fix-login)"', "start a lane and go there"],
    ["holdfast start --recover", "recover every orphan"],
  ],
  async run(options: StartOptions) {
    const lanes = await start(options);
    // Report a recovery as a warning, so that --quiet does not hide it.
    for (const { name, recovered } of lanes.filter(({ recovered }) => recovered)) {
      options.onProgress?.({ kind: "warning", message: `Recovered ${name}: ${recovered}.` });
    }
    const started = lanes.filter(({ recovered }) => !recovered).map(({ name, base }) =>
      `Started ${name} at ${short(base)}.`
    );
    return {
      json: { ...options.name === undefined ? {} : lanes[0], lanes },
      lines: lanes.map(({ path }) => path),
      summary: lanes.length > 0 ? started : ["No lane needs recovery."],
    };
  },
});
