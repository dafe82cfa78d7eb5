// The flags and help of the `mission` commands.
import { STATES, VERDICTS } from "../mission/files/states.ts";
import { type CommandSpec, type FlagSpec, FORGET_RESOLUTIONS_FLAG, TARGET_FLAG, WAIT_FLAG } from "./spec.ts";

const MISSION_FLAG: FlagSpec = {
  name: "mission",
  value: "SLUG",
  completes: "mission",
  help: "The mission, or a unique prefix (default: that of this lane, or the only open one).",
};

const PACKAGE = { usage: "WP", least: 1, most: 1, completes: "package" } as const;

const ACTOR_FLAG: FlagSpec = { name: "actor", value: "NAME", help: "Who does this (default: git's user)." };

const TAKE_OVER_FLAG: FlagSpec = {
  name: "take-over",
  help: "Take the package from a holder that has stopped for good, with the work in its lane.",
};

export const MISSION_COMMANDS: CommandSpec[] = [
  {
    name: "mission new",
    summary: "Scaffold a mission with an example package, and commit it.",
    operands: { usage: "NAME", least: 1, most: 1 },
    flags: [
      TARGET_FLAG,
      { name: "coord", help: "Keep the states on a coordination branch, not on the target." },
      WAIT_FLAG,
    ],
    examples: [["holdfast mission new checkout-flow", "make kitty-specs/checkout-flow-<id>/"]],
    load: () => import("./mission_new.ts"),
  },
  {
    name: "mission plan",
    summary: "Check the work packages, and give each a lane.",
    description: [
      "Checks dependencies, cycles and ownership, then commits lanes.json on the target. Packages that you " +
      "have written, changed or deleted in the target's checkout go into the same commit.",
    ],
    flags: [MISSION_FLAG, WAIT_FLAG],
    examples: [["holdfast mission plan", "plan the only open mission"]],
    load: () => import("./mission_plan.ts"),
  },
  {
    name: "mission next",
    summary: "Take a work package to build or review, and print its worktree.",
    description: [
      "Gives the actor its own unfinished or rejected package, else the ready one that unblocks most, and " +
      "starts it. No two actors get the same package. With nothing ready it exits 1, and says what is awaited.",
    ],
    operands: { ...PACKAGE, usage: "[WP]", least: 0 },
    flags: [
      ACTOR_FLAG,
      { name: "review", help: "Take a package to review. It is never one that the actor has worked on." },
      TAKE_OVER_FLAG,
      { name: "from", value: "NAME", help: "With --take-over: only if NAME is still the holder." },
      MISSION_FLAG,
      WAIT_FLAG,
    ],
    examples: [
      ['lane=$(holdfast mission next --actor ann) && cd "$lane"', "take a package, and go to its lane"],
      ["holdfast mission next --review --actor rita", "take a review"],
      ["holdfast mission next --take-over --from ann --actor bob", "go on with the package of a dead agent"],
    ],
    load: () => import("./mission_next.ts"),
  },
  {
    name: "mission show",
    summary: "Show a work package: its prompt, its changes and its rejections.",
    operands: PACKAGE,
    flags: [MISSION_FLAG],
    examples: [["holdfast mission show WP01", "read what WP01 asks for, and what it has changed"]],
    load: () => import("./mission_show.ts"),
  },
  {
    name: "mission start",
    summary: "Ready a work package's lane, and move it to in_progress.",
    description: [
      "Its dependencies must be approved or done, and no other actor may hold it. The lane's worktree is made " +
      "or reused, with their approved commits merged in. Prints the worktree's path.",
    ],
    operands: PACKAGE,
    flags: [
      { name: "recover", help: "Give the lane its worktree back, or finish a start that was killed." },
      FORGET_RESOLUTIONS_FLAG,
      TAKE_OVER_FLAG,
      ACTOR_FLAG,
      MISSION_FLAG,
      WAIT_FLAG,
    ],
    examples: [['cd "$(holdfast mission start WP01)"', "start WP01, and go to its lane"]],
    load: () => import("./mission_start.ts"),
  },
  {
    name: "mission move",
    summary: "Move a work package to another state.",
    description: [
      "The usual way is planned, claimed, in_progress, for_review, in_review, approved. Landing the mission " +
      "makes it done. An approval holds for the lane's commit at that moment: approve again after a new one.",
    ],
    operands: PACKAGE,
    flags: [
      { name: "to", value: "STATE", completes: [...STATES, "doing"], help: "The new state." },
      ACTOR_FLAG,
      { name: "reason", value: "TEXT", help: "Why. Needed with --force, and to go back to planned." },
      { name: "review-ref", value: "REF", help: "Where the review is. Needed to approve or reject." },
      { name: "force", help: "Allow a move that the state table does not." },
      MISSION_FLAG,
      WAIT_FLAG,
    ],
    examples: [
      ["holdfast mission move WP01 --to for_review", "hand it in"],
      ["holdfast mission move WP01 --to approved --review-ref pr-12", "approve the lane's commit"],
    ],
    load: () => import("./mission_move.ts"),
  },
  {
    name: "mission verdict",
    summary: "Record what became of an issue.",
    description: [
      `VERDICT is one of ${VERDICTS.join(", ")}. The last holds up acceptance, as does one without evidence.`,
    ],
    operands: { usage: "ISSUE VERDICT", least: 2, most: 2, completes: VERDICTS },
    flags: [{ name: "evidence", value: "TEXT", help: "What shows it." }, MISSION_FLAG, WAIT_FLAG],
    examples: [["holdfast mission verdict 123 fixed --evidence WP02", "close #123 in the issue matrix"]],
    load: () => import("./mission_verdict.ts"),
  },
  {
    name: "mission board",
    summary: "Show a mission's states, holders, lanes and progress.",
    flags: [
      { name: "all", help: "List every mission." },
      {
        name: "html",
        value: "FILE",
        completes: "file",
        help: "Also write the board as a self-contained page.",
      },
      MISSION_FLAG,
    ],
    examples: [
      ["holdfast mission board", "see where the open mission stands"],
      ["holdfast mission board --html board.html", "write a page with the lane graph"],
    ],
    load: () => import("./mission_board.ts"),
  },
  {
    name: "mission accept",
    summary: "Check that a mission is complete, and record its acceptance.",
    description: [
      "Every package must be approved, done or canceled, and every issue must have a final verdict. A bulk " +
      "edit must also leave alone what its occurrence map marks do_not_change.",
    ],
    flags: [ACTOR_FLAG, MISSION_FLAG, WAIT_FLAG],
    examples: [["holdfast mission accept", "accept the open mission"]],
    load: () => import("./mission_accept.ts"),
  },
  {
    name: "mission drop",
    summary: "Take a canceled package's work out of the mission, so that the rest can go on.",
    description: [
      "Each lane that was built on its commits is written anew without them, and what was approved there goes " +
      "back to for_review. Its own lane goes into the trash. The packages that depend on it can then start.",
    ],
    operands: PACKAGE,
    flags: [ACTOR_FLAG, MISSION_FLAG, WAIT_FLAG],
    examples: [["holdfast mission drop WP02", "go on without the canceled WP02"]],
    load: () => import("./mission_drop.ts"),
  },
  {
    name: "mission close",
    summary: "Record a mission that was merged by other means.",
    description: [
      "Each open package's commit is audited against the target. If all of that work is there, the packages are " +
      "marked done. No lane is moved or removed.",
    ],
    flags: [
      { name: "cancel-rest", help: "Cancel the packages that are neither approved nor on the target." },
      { name: "reason", value: "TEXT", help: "Where or how it was merged, for the record." },
      ACTOR_FLAG,
      MISSION_FLAG,
      WAIT_FLAG,
    ],
    examples: [[
      "holdfast mission close --reason 'pull request 41'",
      "after a merge on the forge, and a pull",
    ]],
    load: () => import("./mission_close.ts"),
  },
];
