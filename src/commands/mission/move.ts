// `holdfast mission move`: moves a work package to another state.
import { command } from "../../cli/command.ts";
import { movePackage } from "../../library.ts";
import { STATES } from "../../mission/files/states.ts";
import type { MoveOptions } from "../../mission/work/move_command.ts";
import { short } from "../../system/text.ts";
import { landedOutcome } from "../landing_text.ts";
import { PACKAGE, shared } from "../shared.ts";

export const MISSION_MOVE = command({
  name: "mission move",
  summary: "Move a work package to another state.",
  description: [
    "The usual way is planned, claimed, in_progress, for_review, in_review, approved. Landing the mission " +
    "makes it done. An approval holds for the commit that was reviewed: approve again after a new one. " +
    "An actor cannot approve a package that it has worked on.",
  ],
  operands: PACKAGE,
  flags: {
    to: { value: "STATE", completes: [...STATES, "doing"], required: true, help: "The new state." },
    ...shared("actor"),
    reason: { value: "TEXT", help: "Why. Needed with --force, and to go back to planned." },
    "review-ref": { value: "REF", help: "Where the review is. Needed to approve or reject." },
    head: {
      value: "COMMIT",
      help: "Approve only if the lane is at COMMIT (default: where the review began).",
    },
    land: "After an approval, land what is approved. Exit 4 if this package conflicts or fails the check.",
    timeout: {
      value: "SECONDS",
      number: true,
      help: "With --land: stop waiting after this long (exit 3). The landing goes on.",
    },
    force: "Allow a move that the state table does not.",
    ...shared("mission", "wait"),
  },
  asks: { onlyWith: "land" },
  examples: [
    ["holdfast mission move WP01 --to for_review", "hand it in"],
    ["holdfast mission move WP01 --to approved --review-ref pr-12", "approve the lane's commit"],
    ["holdfast mission move WP01 --to approved --review-ref pr-12 --land", "approve it, and land it"],
  ],
  async run(options: MoveOptions) {
    const result = await movePackage(options);
    const at = result.laneHead ? ` at ${short(result.laneHead)}` : "";
    const landed = result.landing && landedOutcome(result.landing);
    return {
      json: result,
      lines: landed?.lines,
      summary: [
        result.commit
          ? `${result.package} moved from ${result.from} to ${result.to}${at}, recorded on ${result.ledger}.`
          : `${result.package} is ${result.from} already.`,
        ...landed?.summary ?? [],
        ...result.next ? ["Nothing is left to build or review.", `Next: ${result.next}`] : [],
      ],
    };
  },
});
