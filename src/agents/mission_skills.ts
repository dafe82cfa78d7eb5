// The instructions for agents that plan, build, review and accept a mission.
import { FILL_IN, ON_FAILURE, run, type Skill, skill, WHICH_MISSION } from "./skill.ts";

const YOUR_NAME =
  "`<your-name>` is one lowercase word that no other agent here uses. Give the same one every time: it is how " +
  "you get your own work back.";
const NOTHING_READY =
  "Exit code 1 with `error.code` `nothing-ready` is no fault. If `finished` is true, report `next`, the mission's " +
  "next step, and stop. Otherwise ask again at once: the command does the waiting. If `awaited` stays the same for " +
  "long, report it. Use `--take-over` only when the user tells you that the holder has stopped.";
const STAY_OUTSIDE =
  "Leave `path` before you move the package, as a landing removes that folder. From now on, add `--mission` with " +
  "the answer's `mission` to each command.";

const REVIEW_STEPS = [
  "Judge its `changes` between the commits `base` and `head` against its `prompt`. Look hard at a change " +
  "whose `isOwned` is false, at `mergedFiles`, and at whether earlier `rejections` were fixed. Run the tests " +
  "in `path`, and change nothing there.",
  "Then give one verdict. The reference says where your review can be found: a link, a file or a name. To send " +
  "it back, with a reason that tells its builder what to fix:",
  run(
    "holdfast mission move <package> --to in_progress --review-ref <reference> --reason <reason> " +
      "--actor <your-name> --yes --json",
  ),
  "To approve it, name the `head` that you reviewed:",
  run(
    "holdfast mission move <package> --to approved --head <head> --review-ref <reference> " +
      "--actor <your-name> --yes --json",
  ),
  "If the user wants the mission landed, approve with this command instead, which lands the package too:",
  run(
    "holdfast mission move <package> --to approved --head <head> --review-ref <reference> --land --timeout 100 " +
      "--actor <your-name> --yes --json",
  ),
  "While its error code is `running`, run it again. Exit code 4 means that the package is approved but has not " +
  "landed: follow the first remedy.",
];

const EXAMPLE_PACKAGE = `\`\`\`markdown
---
work_package_id: WP02
title: Take payments
dependencies: [WP01]
execution_mode: code_change
owned_files: ["src/pay/**", "tests/pay/**"]
authoritative_surface: src/pay/
---

# WP02: Take payments

Add \`charge(cart, card)\` in src/pay/charge.ts. It charges \`total(cart)\`, which WP01 exports from src/cart/.

Done when:

- A declined card leaves the cart as it was.
- \`npm test -- tests/pay\` passes.
\`\`\``;

export const MISSION_SKILLS: readonly Skill[] = [
  skill(
    "plan",
    "Turn a goal into a mission of work packages that several agents can build side by side. Use when asked to " +
      "plan, split or parallelise a feature, or to change the plan of a mission.",
    FILL_IN,
    "First read the code that the goal touches, and find out how its tests are run. Ask the user about " +
      "anything that would change the split. Then, unless the mission exists already:",
    run("holdfast mission new <name> --yes --json"),
    "The answer has the `mission` (its slug) and its `folder`, which lies in `checkout`. Delete the file `example`. " +
      "Write one file for each package in that folder, as `tasks/WP01-short-name.md`, `tasks/WP02-…`:",
    EXAMPLE_PACKAGE,
    [
      "- A package is what one agent can build and another can review in one sitting, with its tests.",
      "- Its builder sees only its text. Say what to build, name the interfaces that it shares with other " +
      "packages, and end with checks that a reviewer can run.",
      "- `owned_files` lists every path or glob that it may change, new files too. Quote each one. " +
      "`authoritative_surface` is the start of one of them: its main folder or file.",
      "- Two packages may own the same file only if one depends on the other. They then share a lane, and are " +
      "built in turn. So split by files, and give a file that all would touch (a manifest, an index) to one " +
      "package: a first one that lays the ground, or a last one that wires things up.",
      "- A file with a rule under `conflicts` in holdfast.jsonc, such as a changelog, needs no owner. Every package " +
      "may change it.",
      "- `dependencies` names only the packages whose code it needs, since each one makes it wait for a review. " +
      "There must be no cycle.",
      "- `execution_mode` is `code_change`, or `planning_artifact` for documents that are committed straight " +
      "on the target.",
      "- A sweep such as a rename may say `scope: codebase-wide` in place of owning files. Make it the first " +
      "package or the last, by dependencies.",
    ].join("\n"),
    "Do not commit the files. This checks them, gives them lanes, and commits them:",
    run("holdfast mission plan --mission <slug> --yes --json"),
    "If it refuses, `problems` has the `file`, `line` and `message` of each fault. Fix them and any `warnings`, " +
      "and plan again. Then report the packages, and which are `ready` now:",
    run("holdfast mission board --mission <slug> --json"),
    "Build nothing unless you were asked to. To change a plan later, edit the files and plan again.",
  ),
  skill(
    "next",
    "Take the next work package of a mission, and build or review it. Use when asked to work on a mission, " +
      "or to go on with one after an interruption.",
    `${FILL_IN} ${YOUR_NAME} ${WHICH_MISSION}`,
    "This waits for a package. If you were asked only to build, leave out `--any`.",
    run("holdfast mission next --any --timeout 100 --actor <your-name> --yes --json"),
    `The answer has your \`package\`, its \`prompt\`, and the \`path\` of its worktree. ${STAY_OUTSIDE}`,
    "If `state` is `in_progress`, build it. `ownedFiles` is what you may change. If there is a `rejection`, fix " +
      "what it says. `commits` and `uncommitted` are work that was begun before: go on from it. Work only in " +
      "`path`, run the tests, commit everything there, and hand it in:",
    run("holdfast mission move <package> --to for_review --actor <your-name> --yes --json"),
    "If `state` is `in_review`, review it.",
    ...REVIEW_STEPS,
    "If you were asked to keep going, start again from the top, until an answer's `finished` is true.",
    "Exit code 3 with `conflict` means that the packages you build on clash. Resolve `conflict.paths` in the " +
      "folder `conflict.worktree`, keeping what both sides meant, `git add` them, and run the same command again.",
    NOTHING_READY,
    ON_FAILURE,
  ),
  skill(
    "move",
    "Move a work package of a mission to another state. Use to hand finished work in for review, or to mark " +
      "a package blocked, canceled or in progress.",
    FILL_IN,
    "To hand a package in, commit everything in its lane, then:",
    run("holdfast mission move <package> --to for_review --actor <your-name> --yes --json"),
    "For any other move, such as to `blocked`, `canceled`, or `planned` to leave it to another agent:",
    run("holdfast mission move <package> --to <state> --reason <reason> --actor <your-name> --yes --json"),
    `${WHICH_MISSION} Never edit the status files by hand. Use \`--force\` only when the user asks for it.`,
    ON_FAILURE,
  ),
  skill(
    "review",
    "Review a work package of a mission, and approve it or send it back. Use when a package is in for_review.",
    `${FILL_IN} ${YOUR_NAME} ${WHICH_MISSION}`,
    "Take a package. To review a certain one, put its id in place of `--timeout 100`.",
    run("holdfast mission next --review --timeout 100 --actor <your-name> --yes --json"),
    STAY_OUTSIDE,
    ...REVIEW_STEPS,
    NOTHING_READY,
    ON_FAILURE,
  ),
  skill(
    "accept",
    "Check that a whole mission is complete, and record its acceptance. Use when every work package has been " +
      "reviewed.",
    FILL_IN,
    run("holdfast mission accept --actor <your-name> --yes --json"),
    "It refuses while a package is unfinished, or an issue lacks a final verdict or evidence. Once you know what " +
      "became of an issue (`fixed`, `verified-already-fixed` or `deferred-with-followup`), record it and accept again:",
    run("holdfast mission verdict <issue> <verdict> --evidence <evidence> --yes --json"),
    `Report the warnings, and any files that are listed for manual review. ${WHICH_MISSION}`,
    ON_FAILURE,
  ),
];
