// `holdfast update`: merges the target into a lane.
import { EXTENSIONS } from "../extensions.ts";
import { EXIT, holdfast, usageError } from "../system/errors.ts";
import { listed, quote, short, table } from "../system/text.ts";
import { update } from "../work/update.ts";
import { updateAll } from "../work/update_all.ts";
import { resolutionLines } from "./landing_text.ts";
import type { Call, Outcome } from "./spec.ts";

export async function run(call: Call): Promise<Outcome> {
  if (call.isOn("all")) return await runForAll(call);
  const result = await update({
    ...call.common,
    lane: call.operands[0],
    target: call.text("target"),
    fetch: call.isOn("fetch"),
    noVerify: call.isOn("no-verify"),
    noSetup: call.isOn("no-setup"),
    acceptLoss: call.isOn("accept-loss"),
    forgetResolutions: call.isOn("forget-resolutions"),
  }, EXTENSIONS);
  const { lane, target, before, after, mode } = result;
  const moved = `Updated ${lane} from ${target} by ${mode}: ${short(before)} -> ${short(after)}.`;
  return {
    json: result,
    lines: [
      mode === "up-to-date" ? `${lane} is up to date with ${target}.` : moved,
      ...resolutionLines(result.resolutions),
    ],
  };
}

async function runForAll(call: Call): Promise<Outcome> {
  if (call.operands.length > 0 || call.isOn("accept-loss")) {
    throw usageError("--all takes no lane, and no --accept-loss.", holdfast(["update", "--help"]));
  }
  const given = call.text("target");
  const result = await updateAll({
    ...call.common,
    target: given,
    noVerify: call.isOn("no-verify"),
    noSetup: call.isOn("no-setup"),
    fetch: call.isOn("fetch"),
    forgetResolutions: call.isOn("forget-resolutions"),
  }, EXTENSIONS);
  const { lanes, leftOut } = result;
  const conflicting = lanes.filter(({ mode }) => mode === "conflict");
  const flag = given === undefined ? "" : ` --target ${quote(given)}`;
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
        `  holdfast update ${quote(name)}${flag}   opens its conflict in its worktree`
      ),
    ],
  };
}
