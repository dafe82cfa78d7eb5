// The flags and help of the commands that land, undo, and manage lanes.
import {
  type CommandSpec,
  FETCH_FLAG,
  type FlagSpec,
  FORGET_RESOLUTIONS_FLAG,
  TARGET_FLAG,
  WAIT_FLAG,
} from "./spec.ts";

const LANES = { usage: "[LANE...]", least: 0, most: Infinity, completes: "lane" } as const;
const LANDING_ID = { usage: "[ID]", least: 0, most: 1, completes: "landing" } as const;

const SKIP_FAILING: FlagSpec = {
  name: "skip-failing",
  help: "Leave out lanes that conflict or fail the check, and land the rest (exit 4).",
};
const STRATEGY: FlagSpec = {
  name: "strategy",
  value: "NAME",
  completes: ["merge", "squash", "rebase"],
  help: "merge (the default), squash or rebase.",
};
const MESSAGE: FlagSpec = {
  name: "message",
  short: "m",
  value: "TEXT",
  help: "The message of each merge or squash, with {lane}, {subject} and {target}.",
};
const REAPPLY: FlagSpec = { name: "reapply", help: "Bring back content that was merged and then lost." };
const ACCEPT_LOSS: FlagSpec = {
  name: "accept-loss",
  help: "Say that content which was merged and then lost was meant to go.",
};
const UNREVIEWED: FlagSpec = {
  name: "unreviewed",
  help: "Land a mission's commits that no approval covers, and record that.",
};
const FRESH: FlagSpec = { name: "fresh", help: "Use no cache, no earlier setup and no recorded result." };
const NEW_GATE: FlagSpec = {
  name: "new-gate",
  help: "Where the lanes change check or setup, pass only the new ones, and record that.",
};
const NO_VERIFY: FlagSpec = { name: "no-verify", help: "Skip the commit-msg and pre-push hooks." };
const NO_CHECK: FlagSpec = { name: "no-check", help: "Do not run the check of holdfast.jsonc." };
const KEEP_EDITS: FlagSpec = {
  name: "keep-edits",
  help: "Carry edits made in a lagging checkout, where they do not overlap.",
};
const DELETE_REMOTE: FlagSpec = {
  name: "delete-remote",
  help: "Also delete each landed lane's branch on the remote, if it is at the verified tip.",
};
const ANY_TARGET: FlagSpec = {
  ...TARGET_FLAG,
  completes: "any-branch",
  help: "The branch to look on: a local one, or a remote's such as origin/main.",
};

export const LANDING_COMMANDS: CommandSpec[] = [{
  name: "land",
  summary: "Land lanes on the target, all or nothing, and remove them.",
  description: [
    "A lane is a branch or a worktree. Give names, globs or folders; with none, the current lane lands. " +
    "The result is built without a checkout, verified, checked, and published in one step.",
    "The same command again resumes a landing that was cut short, and verifies a finished one.",
  ],
  operands: LANES,
  flags: [
    { name: "all", help: "Take every branch with a linked worktree; leave out the dirty and the locked." },
    { name: "mission", value: "SLUG", completes: "mission", help: "Land a mission's approved packages." },
    { name: "approved", help: "With --mission: land the approved packages whose dependencies are in." },
    UNREVIEWED,
    TARGET_FLAG,
    STRATEGY,
    MESSAGE,
    {
      name: "exclude",
      value: "BRANCH",
      repeats: true,
      completes: "branch",
      help: "Refuse if a commit of BRANCH would land.",
    },
    { name: "check", value: "CMD", help: "A shell command that the combined result must pass." },
    NO_CHECK,
    FRESH,
    NEW_GATE,
    NO_VERIFY,
    {
      name: "resolve",
      value: "CMD",
      help: "A shell command that resolves a conflict and stages the result.",
    },
    FORGET_RESOLUTIONS_FLAG,
    SKIP_FAILING,
    { name: "allow-dirty", help: "Land the commits of a lane with uncommitted work, and keep that lane." },
    {
      name: "allow-patch",
      value: "OID",
      repeats: true,
      help: "Waive one commit's likeness to an excluded commit.",
    },
    REAPPLY,
    ACCEPT_LOSS,
    { name: "keep", help: "Keep the lanes' branches and worktrees." },
    { name: "push", help: "Fetch first, and push the target before any lane is removed." },
    { name: "pr", help: "Open or update a pull request, and exit 3. The lanes stay until it is merged." },
    { name: "no-push", help: "Land only here, whatever holdfast.jsonc says." },
    DELETE_REMOTE,
    WAIT_FLAG,
    {
      name: "detach",
      help: "Queue it in a process of its own, print its id and exit 3. --wait then has no default.",
    },
    { name: "dry-run", help: "Show each lane's state and the conflicts; write nothing." },
  ],
  examples: [
    ["holdfast land api docs", "land two lanes"],
    ["holdfast land --detach --yes", "queue the current lane, and leave"],
    ["holdfast land 'agent/*' --dry-run", "see who conflicts with whom"],
    ["holdfast land --all --check 'npm test' --skip-failing", "land what is good, and name the rest"],
  ],
  load: () => import("./land.ts"),
}, {
  name: "wait",
  summary: "Wait for a landing, and give its result.",
  description: [
    "It prints what that landing's own land does, and exits with the same code, also long after it ended. Where " +
    "the landing is open and its process is dead, it exits 3. It runs no check and takes no lock.",
    "For a pull request it polls the remote, and after the merge it finishes the landing as resume does.",
    "A lane's name does for the id. With neither it takes the latest landing of the lane where you stand, else the only one under way, else the latest.",
  ],
  operands: LANDING_ID,
  flags: [{ name: "timeout", value: "SECONDS", help: "Exit 3 after this long. The landing goes on." }],
  examples: [["holdfast wait k3x9v2md --timeout 100", "come back to a detached landing"]],
  load: () => import("./wait.ts"),
}, {
  name: "check",
  summary: "Run the check on what would land, and land nothing.",
  description: [
    "It builds what land would build, and runs the target's check on that. With no names it takes the current " +
    "lane; outside any lane, the target alone. It exits 0 if the check passes, and otherwise 1.",
    "If you have edited holdfast.jsonc and not committed it, the edited file is tried.",
  ],
  operands: LANES,
  flags: [
    { name: "all", help: "Take the lanes that land --all would take." },
    TARGET_FLAG,
    STRATEGY,
    MESSAGE,
    { name: "check", value: "CMD", help: "Run this shell command instead of the check of holdfast.jsonc." },
    FRESH,
    NEW_GATE,
    { name: "allow-dirty", help: "Check the commits of a lane that also has uncommitted work." },
    REAPPLY,
    ACCEPT_LOSS,
    WAIT_FLAG,
  ],
  examples: [["holdfast check", "see whether the current lane would pass"], [
    "holdfast check api docs",
    "check two lanes together",
  ]],
  load: () => import("./check.ts"),
}, {
  name: "resume",
  summary: "Go on with a landing that stopped or was killed.",
  description: ["Without an id it takes the landing of the lane where you stand, else the only open one."],
  operands: LANDING_ID,
  flags: [
    { name: "skip", help: "Leave out the lane that conflicts (exit 4)." },
    SKIP_FAILING,
    KEEP_EDITS,
    REAPPLY,
    ACCEPT_LOSS,
    UNREVIEWED,
    FRESH,
    NEW_GATE,
    NO_VERIFY,
    WAIT_FLAG,
  ],
  examples: [["holdfast resume", "go on after a conflict is resolved"], [
    "holdfast resume k3x9v2md --skip",
    "go on without that lane",
  ]],
  load: () => import("./resume.ts"),
}, {
  name: "abort",
  summary: "Give up a landing that is open, waiting or running.",
  description: [
    "Before the target has moved, this only drops the landing, and ends its check. After, it is the same as undo.",
  ],
  operands: LANDING_ID,
  flags: [NO_CHECK, NO_VERIFY, WAIT_FLAG],
  examples: [["holdfast abort", "drop the open landing"]],
  load: () => import("./abort.ts"),
}, {
  name: "undo",
  summary: "Take a landing back, and restore its branches and worktrees.",
  description: [
    "The target moves back if nothing came after the landing, and no remote or other branch has it. Otherwise one " +
    "new commit reverts the landing's own changes. No remote is touched.",
    "A result that the target has never had must pass the check.",
  ],
  operands: LANDING_ID,
  flags: [
    {
      name: "lane",
      value: "NAME",
      repeats: true,
      completes: "landed-lane",
      help: "Take only this lane back.",
    },
    NO_CHECK,
    NO_VERIFY,
    WAIT_FLAG,
  ],
  examples: [
    ["holdfast undo", "take back the latest landing, clean or drop"],
    ["holdfast undo k3x9v2md --lane api", "take back one of its lanes"],
  ],
  load: () => import("./undo.ts"),
}, {
  name: "log",
  summary: "List the landings on record, or show one whole.",
  description: [
    "The list is newest first. With an id, or a lane for its latest landing, it shows that one, also if it waits " +
    "in the queue or was refused.",
  ],
  operands: { usage: "[ID|LANE]", least: 0, most: 1, completes: "landing-or-lane" },
  flags: [{
    name: "follow",
    short: "f",
    help: "First print the output of its checks, until the landing ends.",
  }],
  examples: [["holdfast log", "find the id of a landing"], [
    "holdfast log api --follow",
    "watch the check of api",
  ]],
  load: () => import("./log.ts"),
}];

export const LANE_COMMANDS: CommandSpec[] = [{
  name: "start",
  summary: "Make a lane with its worktree, and print the path.",
  description: [
    "Where the remote has a branch of that name, the lane starts from it.",
    "The ignored files that copy in holdfast.jsonc or .worktreeinclude name are copied in. Then setup runs, with " +
    "the first of the lane's ten ports in HOLDFAST_PORT.",
  ],
  operands: { usage: "[NAME]", least: 0, most: 1, completes: "branch" },
  flags: [
    { name: "base", value: "REF", completes: "any-branch", help: "Start from REF instead of the target." },
    { name: "path", value: "DIR", completes: "folder", help: "Put the worktree in DIR." },
    {
      name: "recover",
      help: "Reattach an existing branch; with no NAME, every lane that lost its worktree.",
    },
    { name: "no-setup", help: "Do not run setup. A later --recover does." },
    TARGET_FLAG,
    FETCH_FLAG,
  ],
  examples: [['cd "$(holdfast start fix-login)"', "start a lane and go there"], [
    "holdfast start --recover",
    "recover every orphan",
  ]],
  load: () => import("./start.ts"),
}, {
  name: "path",
  summary: "Print the folder of a lane.",
  operands: { usage: "LANE", least: 1, most: 1, completes: "lane" },
  flags: [],
  examples: [['cd "$(holdfast path fix-login)"', "go to a lane"], [
    'cd "$(holdfast path main)"',
    "go to the target's checkout",
  ]],
  load: () => import("./path.ts"),
}, {
  name: "update",
  summary: "Merge the target into a clean lane.",
  description: [
    "A conflict that no rule settles is left in the lane's own worktree, as an ordinary merge (exit 3). Once it " +
    "is resolved and staged, the same command concludes it.",
    "--all leaves each lane that is dirty or would conflict as it is, and names it (exit 4).",
  ],
  operands: { usage: "[LANE]", least: 0, most: 1, completes: "branch" },
  flags: [
    { name: "all", help: "Take every branch with a linked worktree." },
    TARGET_FLAG,
    FETCH_FLAG,
    ACCEPT_LOSS,
    FORGET_RESOLUTIONS_FLAG,
    { name: "no-setup", help: "Do not run setup, although its inputs have changed." },
    { ...NO_VERIFY, help: "Skip the commit-msg hook." },
  ],
  examples: [["holdfast update", "bring the current lane up to date"], [
    "holdfast update --all",
    "bring every clean lane along",
  ]],
  load: () => import("./update.ts"),
}, {
  name: "diff",
  summary: "Show what a lane would change on the target.",
  description: [
    "It builds what land would build, and shows that through git's own diff and pager. With no name it takes the current lane.",
  ],
  operands: { usage: "[LANE]", least: 0, most: 1, completes: "lane" },
  trailing: "[PATH...]",
  flags: [
    { name: "stat", help: "Show how much each file changes." },
    { name: "name-only", help: "List the files." },
    TARGET_FLAG,
    FETCH_FLAG,
    { name: "reapply", help: "Include what land --reapply would bring back." },
  ],
  examples: [["holdfast diff", "review the current lane"], [
    "holdfast diff api --stat",
    "see which files it changes",
  ]],
  load: () => import("./diff.ts"),
}, {
  name: "verify",
  summary: "Say whether lanes have landed, by any tool, and are still there.",
  description: [
    "Each lane is landed, partial, reverted, ready or empty, with the evidence. It exits 0 only if all are landed.",
    "With no names it takes the current lane.",
  ],
  operands: LANES,
  flags: [ANY_TARGET, FETCH_FLAG],
  examples: [["holdfast verify 'agent/*'", "audit every agent's branch"]],
  load: () => import("./verify.ts"),
}, {
  name: "clean",
  summary: "Remove the lanes that are proven landed.",
  description: ["With no names it looks at every branch that is not protected. undo brings the lanes back."],
  operands: LANES,
  flags: [ANY_TARGET, FETCH_FLAG, ACCEPT_LOSS, DELETE_REMOTE, WAIT_FLAG, {
    name: "stale",
    value: "DAYS",
    help: "Remove nothing: list the unlanded lanes that have been idle for this long.",
  }, {
    name: "dry-run",
    help: "Show what would be removed.",
  }],
  examples: [["holdfast clean --dry-run", "see which lanes have landed"], [
    "holdfast clean --stale 14",
    "find lanes to drop",
  ], [
    "holdfast clean --fetch --delete-remote",
    "tidy up after lanes that were merged on the remote",
  ]],
  load: () => import("./clean.ts"),
}, {
  name: "drop",
  summary: "Give lanes up, whether or not they have landed.",
  description: [
    "It says what never landed, deletes the branches, and moves the worktrees to the trash. With no names it takes " +
    "the current lane. undo brings the lanes back, and gc keeps their work until you tell it not to.",
  ],
  operands: LANES,
  flags: [
    { name: "allow-dirty", help: "Take uncommitted work along into the trash." },
    { name: "unlock", help: "Drop a lane although its worktree is locked." },
    TARGET_FLAG,
    { name: "dry-run", help: "Show what would be dropped." },
  ],
  examples: [["holdfast drop spike", "give up one lane"], [
    "holdfast drop 'try/*' --allow-dirty",
    "give up many, with their edits",
  ]],
  load: () => import("./drop.ts"),
}, {
  name: "gc",
  summary: "Empty old trash, pins and journals.",
  description: [
    "It takes finished landings older than keepTrashDays. It keeps one that holds the last copy of some work, " +
    "and says how to save that work or let it go.",
  ],
  flags: [{ name: "all", help: "Take every finished landing, and the scratch checkouts of checks." }, {
    name: "drop",
    value: "ID",
    repeats: true,
    completes: "landing",
    help: "Take this landing now, even if it holds the last copy of some work.",
  }],
  examples: [["holdfast gc --all", "free all the space"]],
  load: () => import("./gc.ts"),
}, {
  name: "doctor",
  summary: "Find lagging checkouts, dead locks and broken worktrees.",
  flags: [
    { name: "fix", help: "Repair what can be proven safe. No work is removed." },
    KEEP_EDITS,
    WAIT_FLAG,
  ],
  examples: [["holdfast doctor --fix", "repair after a crash"]],
  load: () => import("./doctor.ts"),
}];
