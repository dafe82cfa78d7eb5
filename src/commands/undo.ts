// `holdfast undo`: takes a landing back.
import { command } from "../cli/command.ts";
import { undo } from "../library.ts";
import type { UndoOptions } from "../undo/undo.ts";
import { undoneOutcome } from "./landing_text.ts";
import { LANDING_ID, shared } from "./shared.ts";

export const UNDO = command({
  name: "undo",
  summary: "Take a landing or an update back, and restore its lanes.",
  description: [
    "The target moves back if nothing came after the landing, and no remote or other branch has it. Otherwise one " +
    "new commit reverts the landing's own changes. If the remote has the landing, the revert builds on the remote's tip.",
    "A result that the target has never had must pass the check.",
    "Inside a lane, and with no ID, it takes back only that lane's last update or landing.",
  ],
  operands: LANDING_ID,
  flags: {
    lane: {
      value: "NAME",
      repeats: true,
      completes: "landed-lane",
      option: "lanes",
      help: "Take only this lane back.",
    },
    push: "Push the revert, if the remote has the landing.",
    "no-push": { option: "push", sets: false, help: "Undo only here, whatever holdfast.jsonc says." },
    ...shared("no-check", "no-verify", "wait"),
  },
  asks: true,
  examples: [
    ["holdfast undo", "take back the latest landing, clean or drop"],
    ["holdfast undo k3x9v2md --lane api", "take back one of its lanes"],
  ],
  run: async (options: UndoOptions) => undoneOutcome(await undo(options)),
});
