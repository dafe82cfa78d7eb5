// `holdfast mission move`: moves a work package to another state.
import { command } from "../../cli/command.ts";
import { type MoveOptions, movePackage } from "../../library.ts";
import { STATES } from "../../mission/files/states.ts";
import { short } from "../../system/text.ts";
import { PACKAGE, shared } from "../shared.ts";

export const MISSION_MOVE = command({
  name: "mission move",
  summary: "Move a work package to another state.",
  description: [
    "The usual way is planned, claimed, in_progress, for_review, in_review, approved. Landing the mission " +
    "makes it done. An approval holds for the lane's commit at that moment: approve again after a new one.",
  ],
  operands: PACKAGE,
  flags: {
    to: { value: "STATE", completes: [...STATES, "doing"], required: true, help: "The new state." },
    ...shared("actor"),
    reason: { value: "TEXT", help: "Why. Needed with --force, and to go back to planned." },
    "review-ref": { value: "REF", help: "Where the review is. Needed to approve or reject." },
    force: "Allow a move that the state table does not.",
    ...shared("mission", "wait"),
  },
  examples: [
    ["holdfast mission move WP01 --to for_review", "hand it in"],
    ["holdfast mission move WP01 --to approved --review-ref pr-12", "approve the lane's commit"],
  ],
  async run(options: MoveOptions) {
    const result = await movePackage(options);
    const at = result.laneHead ? ` at ${short(result.laneHead)}` : "";
    return {
      json: result,
      summary: [
        result.commit
          ? `${result.package} moved from ${result.from} to ${result.to}${at}, recorded on ${result.ledger}.`
          : `${result.package} is ${result.to} already.`,
      ],
    };
  },
});
