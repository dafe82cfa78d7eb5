// `holdfast update`: merges the target into a lane.
import { command, type Outcome } from "../cli/command.ts";
import { update, updateAll } from "../library.ts";
import { EXIT, holdfast, laneArgs, sentence, usageError } from "../system/errors.ts";
import { listed, short, table } from "../system/text.ts";
import type { UpdateOptions } from "../work/update.ts";
import { resolutionLines } from "./landing_text.ts";
import { shared } from "./shared.ts";

export const UPDATE = command({
  name: "update",
  summary: "Merge the target into a clean lane.",
  description: [
    "A conflict that no rule settles is left in the lane's own worktree, as an ordinary merge (exit 3). Once it " +
    "is resolved and staged, the same command concludes it.",
    "--all leaves each lane that is dirty or would conflict as it is, and names it (exit 4).",
  ],
  operands: { lane: { usage: "[LANE]", completes: "branch" } },
  flags: {
    all: "Take every branch with a linked worktree.",
    restore: "Merge nothing, and commit the hunks that the lane has taken back by accident.",
    ...shared("target", "fetch", "accept-loss", "forget-resolutions"),
    "no-setup": "Do not run setup, although its inputs have changed.",
    "no-verify": "Skip the commit-msg hook.",
  },
  asks: true,
  examples: [
    ["holdfast update", "bring the current lane up to date"],
    ["holdfast update --all", "bring every clean lane along"],
  ],
  async run({ all, ...options }: UpdateOptions & { all?: boolean }) {
    if (all) return await runForAll(options);
    const result = await update(options);
    const { lane, target, before, after, mode, restored } = result;
    if (restored) {
      const done = `Restored ${listed(restored)} in ${lane}: ${short(before)} -> ${short(after)}.`;
      return { json: result, lines: [restored.length > 0 ? done : `${lane} has taken nothing back.`] };
    }
    const moved = `Updated ${lane} from ${target} by ${mode}: ${short(before)} -> ${short(after)}.`;
    return {
      json: result,
      lines: [
        mode === "up-to-date" ? `${lane} is up to date with ${target}.` : moved,
        ...resolutionLines(result.resolutions),
      ],
    };
  },
});

async function runForAll(options: UpdateOptions): Promise<Outcome> {
  if (options.lane !== undefined || options.acceptLoss || options.restore) {
    throw usageError(
      "--all takes no lane, no --accept-loss and no --restore.",
      holdfast(["update", "--help"]),
    );
  }
  const result = await updateAll(options);
  const { lanes, leftOut } = result;
  const conflicting = lanes.filter(({ mode }) => mode === "conflict");
  return {
    exitCode: leftOut.length > 0 ? EXIT.leftOut : EXIT.done,
    json: result,
    lines: [
      ...table(
        lanes.map((
          { name, mode, before, after, reason },
        ) => [name, mode, before === after ? reason : `${short(before)} -> ${short(after)}`]),
      ),
      ...resolutionLines(lanes.flatMap(({ resolutions }) => resolutions)),
    ],
    summary: [
      ...lanes.length === 0 ? ["No branch has a linked worktree."] : [],
      ...leftOut.length > 0 ? [`Left as they were: ${listed(leftOut)}.`] : [],
      ...conflicting.slice(0, 8).map(({ name }) =>
        sentence("  ", holdfast(laneArgs(["update"], [name])), "   opens its conflict in its worktree")
      ),
    ],
  };
}
