// `holdfast drop`: gives lanes up, and says what never landed.
import type { DropOptions } from "../cleanup/drop.ts";
import { command } from "../cli/command.ts";
import { drop } from "../library.ts";
import { droppedOutcome } from "./landing_text.ts";
import { LANES, shared } from "./shared.ts";

export const DROP = command({
  name: "drop",
  summary: "Give lanes up, whether or not they have landed.",
  description: [
    "It says what never landed, deletes the branches, and moves the worktrees to the trash. With no names it takes " +
    "the current lane. undo brings the lanes back, and gc keeps their work until you tell it not to.",
    "It names each lane that is stacked on a dropped one, and how to go on with it.",
  ],
  operands: LANES,
  flags: {
    "allow-dirty": "Take uncommitted work along into the trash.",
    unlock: "Drop a lane although its worktree is locked.",
    ...shared("target"),
    "dry-run": "Show what would be dropped.",
  },
  asks: true,
  examples: [
    ["holdfast drop spike", "give up one lane"],
    ["holdfast drop 'try/*' --allow-dirty", "give up many, with their edits"],
  ],
  run: async (options: DropOptions) => droppedOutcome(await drop(options)),
});
