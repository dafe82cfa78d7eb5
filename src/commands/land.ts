// `holdfast land`: lands lanes, or with --dry-run prints what that would do.
import { command } from "../cli/command.ts";
import type { Forecast } from "../landing/forecast.ts";
import type { LandOptions } from "../landing/land_options.ts";
import { land } from "../library.ts";
import { HoldfastError, must } from "../system/errors.ts";
import { listed, short } from "../system/text.ts";
import { landedOutcome, laneLines, resolutionLines } from "./landing_text.ts";
import { LANES, shared } from "./shared.ts";

export const LAND = command({
  name: "land",
  summary: "Merge lanes into the target if the check passes, and remove them.",
  description: [
    "A lane is a branch or a worktree. Give names, globs or folders; with none, the current lane lands. " +
    "The result is built without a checkout, verified, checked, and published in one step.",
    "The same command again resumes a landing that was cut short, and verifies a finished one.",
  ],
  operands: LANES,
  flags: {
    all:
      "Take every branch with a linked worktree; leave out those that are locked or have uncommitted work.",
    mission: { value: "SLUG", completes: "mission", help: "Land a mission's approved packages." },
    approved: "With --mission: land the approved packages whose dependencies are in.",
    ...shared("unreviewed", "target", "strategy", "message"),
    exclude: {
      value: "BRANCH",
      repeats: true,
      completes: "branch",
      help: "Refuse if a commit of BRANCH would land.",
    },
    check: { value: "CMD", help: "A shell command that the combined result must pass." },
    ...shared("no-check", "fresh", "new-gate", "allow-guarded", "no-verify"),
    resolve: { value: "CMD", help: "A shell command that resolves a conflict and stages the result." },
    ...shared("forget-resolutions", "skip-failing"),
    "allow-dirty": "Land the commits of a lane with uncommitted work, and keep that lane.",
    "allow-patch": {
      value: "OID",
      repeats: true,
      option: "allowPatches",
      help: "Land this commit although it makes the same change as an excluded one.",
    },
    ...shared("reapply", "accept-loss"),
    keep: "Keep the lanes' branches and worktrees.",
    push: "Fetch first, and push the target before any lane is removed.",
    pr: "Open or update a pull request, and exit 3. The lanes stay until it is merged.",
    "no-push": { option: "push", sets: false, help: "Land only here, whatever holdfast.jsonc says." },
    ...shared("allow-rewound", "delete-remote", "wait"),
    first: "Go to the head of the queue, behind only the landing whose turn it is.",
    detach: "Queue it in a process of its own, print its id and exit 3. --wait then has no default.",
    "dry-run": "Show each lane's state and the conflicts; write nothing.",
  },
  asks: true,
  examples: [
    ["holdfast land api docs", "land two lanes"],
    ["holdfast land --detach --yes", "queue the current lane, and leave"],
    ["holdfast land 'agent/*' --dry-run", "see who conflicts with whom"],
    ["holdfast land --all --check 'npm test' --skip-failing", "land what is good, and name the rest"],
  ],
  async run(options: LandOptions) {
    try {
      const result = await land(options);
      if ("detached" in result) {
        const { stillRunning } = await import("../landing/wait.ts");
        const message = `Landing ${result.id} is queued on ${result.target}, in a process of its own.`;
        return { json: result, lines: [must(result.id)], error: stillRunning(result, message) };
      }
      if (!("dryRun" in result)) return landedOutcome(result);
      const check = result.check === null ? "" : ", if its check passes";
      const summary = [`The landing would go through${check}. Nothing was written.`];
      return { json: result, lines: forecastLines(result), summary };
    } catch (error) {
      if (!(error instanceof HoldfastError) || error.details.dryRun !== true) throw error;
      return { json: {}, lines: forecastLines(error.details as unknown as Forecast), error };
    }
  },
});

function forecastLines({ target, before, strategy, lanes, conflicts, resolutions }: Forecast): string[] {
  return [
    `On ${target} (at ${short(before)}), by ${strategy}:`,
    ...laneLines(lanes).map((line) => `  ${line}`),
    ...conflicts.length > 0 ? ["Conflicts:"] : [],
    ...conflicts.map(({ between, paths }) => `  ${between[0]} and ${between[1]}: ${listed(paths)}`),
    ...resolutionLines(resolutions, "Conflicts that would be resolved:"),
  ];
}
