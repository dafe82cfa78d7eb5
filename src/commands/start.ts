// `holdfast start`: makes or recovers lanes, and prints the paths of their worktrees or runs a command in them.
import { type Call, command, type Outcome } from "../cli/command.ts";
import { start } from "../library.ts";
import { explained, holdfast, type HoldfastError, usageError } from "../system/errors.ts";
import { short } from "../system/text.ts";
import type { StartOptions } from "../work/start.ts";
import { runInLanes } from "./exec.ts";
import { shared } from "./shared.ts";

export const START = command({
  name: "start",
  summary: "Make lanes with their worktrees, and print their folders.",
  description: [
    "Where the remote has a branch of that name, the lane starts from it. If one name is refused, no lane is made.",
    "Ignored files are copied in if .worktreeinclude or the key copy names them. Then setup runs, with " +
    "the first of the lane's ten ports in HOLDFAST_PORT. Where an earlier setup had the same setupInputs, the lane " +
    "gets a copy of its setupOutputs instead.",
    "With CMD, no path is printed. Once the lanes are ready, CMD runs in each, as with exec.",
  ],
  operands: { names: { usage: "[NAME...]", completes: "branch" }, command: { usage: "-- [CMD...]" } },
  flags: {
    base: {
      value: "REF",
      completes: "any-branch",
      help: "Start from REF instead of the target. A lane becomes the parent.",
    },
    path: { value: "DIR", completes: "folder", help: "Put the worktree in DIR." },
    recover: "Reattach an existing branch; with no NAME, every lane that lost its worktree.",
    hold: "Put the lanes on hold, so that they do not land until they are released.",
    "no-setup": "Do not run setup. A later --recover does.",
    fresh: "Run setup even where an earlier one could be copied.",
    ...shared("target", "fetch"),
  },
  examples: [
    ["holdfast start fix-login -- claude", "start a lane, and an agent in it"],
    ['lane=$(holdfast start fix-login) && cd "$lane"', "start a lane and go there"],
    ["holdfast start api docs search", "start three lanes"],
    ["holdfast start --recover", "give each lane its lost worktree back"],
  ],
  async run({ command, ...options }: StartOptions & { names: string[]; command: string[] }, call: Call) {
    const { names, onProgress } = options;
    if (command.length > 0 && (names.length === 0 || command[0] === "")) {
      throw usageError(
        "start takes the lane's name before --, and a command after it.",
        holdfast(["start", "--help"]),
      );
    }
    let lanes;
    try {
      lanes = await start(options);
    } catch (error) {
      return failure(explained(error), names, command);
    }
    // Report a recovery as a warning, so that --quiet does not hide it.
    for (const { name, recovered } of lanes.filter(({ recovered }) => recovered)) {
      onProgress?.({ kind: "warning", message: `Recovered ${name}: ${recovered}.` });
    }
    const started = lanes.filter(({ recovered }) => !recovered).map(({ name, base }) =>
      `Started ${name} at ${short(base)}.`
    );
    const json = <Lane extends object>(lanes: Lane[]): object => ({
      ...names.length === 1 ? lanes[0] : {},
      lanes,
    });
    if (command.length === 0) {
      const summary = lanes.length > 0 ? started : ["No lane needs recovery."];
      return { json: json(lanes), lines: lanes.map(({ path }) => path), summary };
    }
    for (const message of started) onProgress?.({ kind: "note", message });
    const ran = await runInLanes({ ...options, lanes: lanes.map(({ name }) => name), command }, call);
    return { ...ran, json: json(lanes.map((lane, at) => ({ ...lane, ...ran.json.lanes[at] }))) };
  },
});

/**
 * A lane that has its worktree has its path printed, also if its setup failed: after `cd ""` the caller would still
 * stand in the main checkout. The remedies go on to run `command`.
 */
function failure(error: HoldfastError, names: string[], command: string[]): Outcome {
  if (command.length === 0) {
    const { path, lanes = path ? [{ path }] : [] } = error.details as {
      path?: string;
      lanes?: { path: string }[];
    };
    return { json: {}, lines: lanes.map((lane) => lane.path), error };
  }
  const remedies = error.remedies.map((way) => {
    const args = way.commands?.length === 1 ? way.commands[0] : undefined;
    return args?.[0] === "start" && !args.includes("--help")
      ? holdfast([...args, "--", ...command], way.effect)
      : way;
  });
  if (error.code === "lane-exists" && names.length === 1) {
    remedies.unshift(holdfast(["exec", ...names, "--", ...command], "runs the command there"));
  }
  return { json: {}, error: error.with({ remedies }) };
}
