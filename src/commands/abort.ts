// `holdfast abort`: gives up an open landing.
import { command } from "../cli/command.ts";
import { abort } from "../library.ts";
import type { UndoOptions } from "../undo/undo.ts";
import { undoneOutcome } from "./landing_text.ts";
import { LANDING_ID, shared } from "./shared.ts";

export const ABORT = command({
  name: "abort",
  summary: "Give up a landing that is open, waiting or running.",
  description: [
    "Before the target has moved, this does not ask: it closes the landing, ends its check, and deletes the branch " +
    "of its pull request. The lanes stay. After, it is the same as undo.",
  ],
  operands: LANDING_ID,
  flags: shared("no-check", "no-verify", "wait"),
  asks: true,
  examples: [["holdfast abort", "give up the open landing"]],
  run: async (options: UndoOptions) => undoneOutcome(await abort(options)),
});
