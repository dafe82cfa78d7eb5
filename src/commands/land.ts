// `holdfast land`: lands lanes, or with --dry-run prints what that would do.
import { EXTENSIONS } from "../extensions.ts";
import type { Forecast } from "../landing/forecast.ts";
import { land } from "../landing/land.ts";
import { stillRunning } from "../landing/wait.ts";
import { STRATEGIES } from "../repo/config.ts";
import { contradiction, EXIT, HoldfastError } from "../system/errors.ts";
import { listed, short } from "../system/text.ts";
import { landedOutcome, laneLines, resolutionLines } from "./landing_text.ts";
import type { Call, Outcome } from "./spec.ts";

export async function run(call: Call): Promise<Outcome> {
  if (call.isOn("no-check") && call.text("check") !== undefined) {
    throw contradiction("land", "check", "no-check");
  }
  if (call.isOn("no-push") && call.isOn("push")) throw contradiction("land", "push", "no-push");
  try {
    const result = await land({
      ...call.common,
      lanes: call.operands,
      all: call.isOn("all"),
      mission: call.text("mission"),
      approved: call.isOn("approved"),
      unreviewed: call.isOn("unreviewed"),
      target: call.text("target"),
      strategy: STRATEGIES.find((strategy) => strategy === call.text("strategy")),
      message: call.text("message"),
      exclude: call.list("exclude"),
      check: call.isOn("no-check") ? false : call.text("check"),
      fresh: call.isOn("fresh"),
      newGate: call.isOn("new-gate"),
      noVerify: call.isOn("no-verify"),
      resolve: call.text("resolve"),
      forgetResolutions: call.isOn("forget-resolutions"),
      skipFailing: call.isOn("skip-failing"),
      allowDirty: call.isOn("allow-dirty"),
      allowPatches: call.list("allow-patch"),
      reapply: call.isOn("reapply"),
      acceptLoss: call.isOn("accept-loss"),
      keep: call.isOn("keep"),
      push: call.isOn("no-push") ? false : call.isOn("push") || undefined,
      pr: call.isOn("pr") || undefined,
      deleteRemote: call.isOn("delete-remote"),
      dryRun: call.isOn("dry-run"),
      detach: call.isOn("detach"),
    }, EXTENSIONS);
    if ("detached" in result) {
      const message = `Landing ${result.id} is queued on ${result.target}, in a process of its own.`;
      return { json: result, lines: [result.id], error: stillRunning(result, message) };
    }
    if (!("dryRun" in result)) return landedOutcome(result);
    const check = result.check === null ? "" : ", if its check passes";
    const summary = [`The landing would go through${check}. Nothing was written.`];
    return { exitCode: EXIT.done, json: result, lines: forecastLines(result), summary };
  } catch (error) {
    if (!(error instanceof HoldfastError) || error.details.dryRun !== true) throw error;
    return { json: {}, lines: forecastLines(error.details as unknown as Forecast), error };
  }
}

function forecastLines({ target, before, strategy, lanes, conflicts, resolutions }: Forecast): string[] {
  return [
    `On ${target} (at ${short(before)}), by ${strategy}:`,
    ...laneLines(lanes).map((line) => `  ${line}`),
    ...conflicts.length > 0 ? ["Conflicts:"] : [],
    ...conflicts.map(({ between, paths }) => `  ${between[0]} and ${between[1]}: ${listed(paths)}`),
    ...resolutionLines(resolutions, "Would be resolved:"),
  ];
}
