// `holdfast mission move`: moves a work package to another state.
import { stateNamed } from "../mission/files/states.ts";
import { movePackage } from "../mission/work/move.ts";
import { usageError } from "../system/errors.ts";
import { short } from "../system/text.ts";
import { helpRemedy } from "./arguments.ts";
import type { Run } from "./spec.ts";

export const run: Run = async ({ operands: [wp = ""], text, isOn, common }) => {
  const to = stateNamed(text("to"));
  if (!to) throw usageError("mission move needs --to STATE.", helpRemedy("mission move"));
  const result = await movePackage({
    ...common,
    mission: text("mission"),
    package: wp,
    to,
    actor: text("actor"),
    reason: text("reason"),
    reviewRef: text("review-ref"),
    force: isOn("force"),
  });
  const at = result.laneHead ? ` at ${short(result.laneHead)}` : "";
  return {
    json: result,
    summary: [
      result.commit
        ? `${result.package} moved from ${result.from} to ${to}${at}, recorded on ${result.ledger}.`
        : `${result.package} is ${to} already.`,
    ],
  };
};
