// `holdfast update`: brings a lane up to its parent and the target.
import { command, type Outcome } from "../cli/command.ts";
import { update, updateAll } from "../library.ts";
import { EXIT, holdfast, laneArgs, sentence, usageError } from "../system/errors.ts";
import { listed, short, table } from "../system/text.ts";
import type { UpdateOptions } from "../work/update.ts";
import { resolutionLines, wayBack } from "./landing_text.ts";
import { shared } from "./shared.ts";

export const UPDATE = command({
  name: "update",
  summary: "Bring a clean lane up to its parent and the target.",
  description: [
    "It merges the parent, then the target. If the parent was amended, rebased or squashed in, the lane's own commits " +
    "are replayed on what took its place. undo takes an update back.",
    "A conflict that no rule resolves is left in the lane's own worktree, as an ordinary merge (exit 3). Once it " +
    "is resolved and staged, the same command concludes it.",
    "--all leaves each lane that is dirty or would conflict as it is, and names it (exit 4).",
  ],
  operands: { lane: { usage: "[LANE]", completes: "branch" } },
  flags: {
    all: "Take every branch with a linked worktree, parents first.",
    rebase: "Replay the lane's own commits on its parent, or else on the target, and make no merge.",
    adopt: "Keep the commits of a dropped or rewritten parent, as the lane's own.",
    "without-parent": "Go on without the commits of a dropped parent.",
    restore: "Merge nothing, and commit the hunks that the lane has taken back by accident.",
    ...shared("target", "fetch", "accept-loss", "forget-resolutions"),
    "no-setup": "Do not run setup, although its inputs have changed.",
    "no-verify": "Skip the commit-msg hook.",
  },
  asks: true,
  examples: [
    ["holdfast update", "bring the current lane up to date"],
    ["holdfast update --all", "bring every clean lane up to date"],
    ["holdfast update --all --rebase", "the same, for a linear history"],
  ],
  async run({ all, ...options }: UpdateOptions & { all?: boolean }) {
    if (all) return await runForAll(options);
    const result = await update(options);
    const { id, lane, target, parent, before, after, mode, restored } = result;
    const summary = id ? [wayBack(id)] : [];
    const tips = `${short(before)} -> ${short(after)}`;
    if (restored) {
      const line = restored.length > 0
        ? `Restored ${listed(restored)} in ${lane}: ${tips}.`
        : `${lane} has taken nothing back.`;
      return { json: result, lines: [line], summary };
    }
    const from = parent === null ? target : options.rebase ? parent : `${parent} and ${target}`;
    const line = mode === "up-to-date"
      ? `${lane} is up to date with ${from}.`
      : `Updated ${lane} from ${from} by ${mode}: ${tips}.`;
    return { json: result, lines: [line, ...resolutionLines(result.resolutions)], summary };
  },
});

async function runForAll(options: UpdateOptions): Promise<Outcome> {
  if (
    options.lane !== undefined || options.acceptLoss || options.restore || options.adopt ||
    options.withoutParent
  ) {
    throw usageError(
      "--all takes no lane, and none of --accept-loss, --restore, --adopt and --without-parent.",
      holdfast(["update", "--help"]),
    );
  }
  const result = await updateAll(options);
  const { id, lanes, leftOut } = result;
  const conflicting = lanes.filter(({ mode }) => mode === "conflict");
  return {
    exitCode: leftOut.length > 0 ? EXIT.leftOut : EXIT.done,
    json: result,
    lines: [
      ...table(
        lanes.map((
          { name, mode, before, after, reason },
        ) => [
          name,
          mode,
          [before !== after && `${short(before)} -> ${short(after)}`, reason].filter(Boolean).join("; "),
        ]),
      ),
      ...resolutionLines(lanes.flatMap(({ resolutions }) => resolutions)),
    ],
    summary: [
      ...lanes.length === 0 ? ["No branch has a linked worktree."] : [],
      ...leftOut.length > 0 ? [`Left behind: ${listed(leftOut)}.`] : [],
      ...conflicting.slice(0, 8).map(({ name }) =>
        sentence(
          "  ",
          holdfast(laneArgs(["update"], [name], ...options.rebase ? ["--rebase"] : [])),
          "   opens its conflict in its worktree",
        )
      ),
      ...id ? [wayBack(id)] : [],
    ],
  };
}
