// `holdfast mission new`: makes a mission, and says where to write its packages.
import { command } from "../../cli/command.ts";
import { join } from "../../deps.ts";
import { newMission } from "../../library.ts";
import { missionCommand } from "../../mission/command.ts";
import type { NewMissionOptions } from "../../mission/planning/create.ts";
import { sentence } from "../../system/errors.ts";
import { shared } from "../shared.ts";

export const MISSION_NEW = command({
  name: "mission new",
  summary: "Scaffold a mission with an example package, and commit it.",
  operands: { name: { usage: "NAME" } },
  flags: {
    ...shared("target"),
    coord: "Keep the states on a coordination branch (the default).",
    "no-coord": { option: "coord", sets: false, help: "Commit each change of state on the target." },
    ...shared("wait"),
  },
  examples: [["holdfast mission new checkout-flow", "make kitty-specs/checkout-flow-<id>/"]],
  async run(options: NewMissionOptions) {
    const result = await newMission(options);
    const { mission, target, ledger, example, checkout, created } = result;
    return {
      json: result,
      lines: [mission],
      summary: [
        created
          ? `Committed the mission ${mission} on ${target}.`
          : `The mission ${mission} is on ${target} already.`,
        ...(ledger === target ? [] : [`Its states are kept on ${ledger}.`]),
        checkout
          ? `Write its packages, starting from ${join(checkout, example)}. Then:`
          : `Check out ${target} and write its packages, starting from ${example}. Then:`,
        sentence("  ", missionCommand(mission, ["mission", "plan"])),
      ],
    };
  },
});
