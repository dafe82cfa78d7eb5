// The flags and operands that several commands take.
import type { Flags } from "../cli/command.ts";

const SHARED = {
  target: { value: "BRANCH", completes: "branch", help: "The branch that lanes land on." },
  fetch: "Fetch the remote's target first.",
  wait: {
    value: "SECONDS",
    number: true,
    help: "Give up when the queue has not moved for this long (default 600).",
  },
  strategy: {
    value: "NAME",
    completes: ["merge", "squash", "rebase"],
    help: "merge (the default), squash or rebase.",
  },
  message: {
    short: "m",
    value: "TEXT",
    help: "The message of each merge or squash, with {lane}, {subject} and {target}.",
  },
  "skip-failing": "Leave out lanes that conflict or fail the check, and land the rest (exit 4).",
  reapply: "Bring back content that was merged and then lost.",
  "accept-loss": "Accept the loss of the changes that a refusal has listed.",
  unreviewed: "Land a mission's commits that no approval covers, and record that.",
  "no-check": { option: "check", sets: false, help: "Do not run the check of holdfast.jsonc." },
  uncommitted: "Take uncommitted work along, as git add --all would. No file, index or branch changes.",
  fresh: "Use no cache, no earlier setup and no recorded result.",
  "new-gate": "Where the lanes change check or setup, pass only the new ones, and record that.",
  "allow-guarded": "Accept a change to guarded files or to holdfast.jsonc, and record that.",
  "allow-rewound": "Push commits that the remote once had and has dropped.",
  "no-verify": "Skip the commit-msg and pre-push hooks.",
  "forget-resolutions": "Use no remembered resolution, and stop at each conflict again.",
  "delete-remote": "Also delete each landed lane's branch on the remote, if it is at the verified tip.",
  "keep-edits": "Keep edits made in a checkout that has not caught up, unless they overlap.",
  mission: {
    value: "SLUG",
    completes: "mission",
    help: "The mission, or a unique prefix (default: that of this lane, or the only open one).",
  },
  actor: { value: "NAME", help: "Who does this (default: git's user)." },
  "take-over": "Take the package from a holder that has stopped for good, with the work in its lane.",
} as const satisfies Flags;

/** These flags, to spread into a command's own. */
export function shared<Name extends keyof typeof SHARED>(...names: Name[]): Pick<typeof SHARED, Name> {
  return Object.fromEntries(names.map((name) => [name, SHARED[name]])) as Pick<typeof SHARED, Name>;
}

/** `--target`, for a command that only reads the target. */
export const ANY_TARGET = {
  ...SHARED.target,
  completes: "any-branch",
  help: "The branch to look on: a local one, or a remote's such as origin/main.",
} as const;

export const LANES = { lanes: { usage: "[LANE...]", completes: "lane" } } as const;
export const LANDING_ID = { id: { usage: "[ID]", completes: "landing" } } as const;
export const PACKAGE = { package: { usage: "WP", completes: "package" } } as const;
