// The instructions for agents. Each command stands alone in a code block, and runs without a terminal.

export interface Skill {
  name: string;
  /** What it does and when to use it: agents choose a skill by this. */
  description: string;
  body: string;
}

const run = (...commands: string[]): string => ["```sh", ...commands, "```"].join("\n");

const FILL_IN = "Words in angle brackets are yours to fill in, from the request. Quote them for the shell.";
const ON_FAILURE =
  "If a command fails, its JSON has `error.message` and `error.remedies`. Follow the first remedy that fits, " +
  "adding `--yes --json` to a holdfast command. Never work around a refusal with git.";
const WHICH_MISSION =
  "Where several missions are open and you are not in a lane of one, add `--mission <slug>`.";
const LAGGING_CHECKOUT =
  "A checkout that lags shows staged changes that nobody made. Never commit, stash, reset or discard them.";

function skill(name: string, description: string, ...paragraphs: string[]): Skill {
  return { name, description, body: paragraphs.join("\n\n") };
}

export const SKILLS: readonly Skill[] = [
  skill(
    "status",
    "Report where the work in this repository stands and what to do next. Use at the start of a session, " +
      "after an interruption, or when asked about lanes, landings or missions.",
    run("holdfast status --json"),
    "It changes nothing. Report the open `landings`, the `lanes` with `conflicts` or files `inFlight`, the " +
      "`missions`, the staged `change` and any `warnings`, leaving out what is empty. End with `next.action` " +
      "and `next.reason`, unless `next` is null. Then stop: take that step only if you were asked to carry on.",
    LAGGING_CHECKOUT,
  ),
  skill(
    "start",
    "Start a lane, which is a branch with its own worktree, or a work package of a mission. Use before " +
      "beginning a piece of work that will be landed with holdfast.",
    FILL_IN,
    "For a work package, such as WP01:",
    run("holdfast mission start <package> --yes --json"),
    WHICH_MISSION,
    "For any other work:",
    run("holdfast start <lane> --yes --json"),
    "If the branch exists but has lost its worktree:",
    run("holdfast start <lane> --recover --yes --json"),
    "The answer has the worktree's `path`. Do all the work there, and commit it there.",
    ON_FAILURE,
  ),
  skill(
    "move",
    "Move a work package of a mission to another state. Use to hand finished work in for review, or to mark " +
      "a package blocked, canceled or in progress.",
    FILL_IN,
    "To hand a package in, commit everything in its lane, then:",
    run("holdfast mission move <package> --to for_review --actor <your-name> --yes --json"),
    "For any other move, such as to `blocked`, `in_progress` or `canceled`:",
    run("holdfast mission move <package> --to <state> --reason <reason> --actor <your-name> --yes --json"),
    `${WHICH_MISSION} Never edit the status files by hand. Use \`--force\` only when the user asks for it.`,
    ON_FAILURE,
  ),
  skill(
    "review",
    "Review a work package of a mission, and approve it or send it back. Use when a package is in for_review.",
    FILL_IN,
    "Find the package and its lane's branch, and take the review:",
    run(
      "holdfast mission board --json",
      "holdfast mission move <package> --to in_review --actor <your-name> --yes --json",
    ),
    "Read the package's file in the mission's `tasks` folder, and the lane's changes against the target. Run " +
      "the tests. Then give one verdict. The reference says where your review can be found: a link or a file.",
    "To send it back:",
    run(
      "holdfast mission move <package> --to in_progress --review-ref <reference> --reason <reason> " +
        "--actor <your-name> --yes --json",
    ),
    "To approve it:",
    run(
      "holdfast mission move <package> --to approved --review-ref <reference> --actor <your-name> --yes --json",
    ),
    `An approval holds for the lane's commit at that moment, and no later one. ${WHICH_MISSION}`,
    ON_FAILURE,
  ),
  skill(
    "accept",
    "Check that a whole mission is complete, and record its acceptance. Use when every work package has been " +
      "reviewed, before the mission is landed.",
    FILL_IN,
    run("holdfast mission accept --actor <your-name> --yes --json"),
    "It refuses while a package is unfinished or an issue has no final verdict. Once you know what became of " +
      "an issue (`fixed`, `verified-already-fixed` or `deferred-with-followup`), record it and accept again:",
    run("holdfast mission verdict <issue> <verdict> --evidence <evidence> --yes --json"),
    `Report the warnings, and any files that are listed for manual review. ${WHICH_MISSION}`,
    ON_FAILURE,
  ),
  skill(
    "land",
    "Land lanes or a mission on the target branch as one verified transaction. Use when asked to land or merge " +
      "finished work, in place of git merge.",
    `${FILL_IN} Land only what you were asked to land. Several lanes may be named at once.`,
    "See what would happen, then land:",
    run("holdfast land <lane> --dry-run --json", "holdfast land <lane> --yes --json"),
    "For a mission:",
    run("holdfast land --mission <slug> --yes --json"),
    [
      "The exit code tells what happened:",
      "",
      "- 0: landed and verified. A lane's worktree is removed, unless someone stands in it.",
      "- 1: refused, and nothing changed.",
      "- 3: stopped, with the landing open. Its `id` is in the answer, and `conflict` if there is one.",
      "  With the error code `in-review`, a pull request is open. Report `pullRequest.url`. To update the request, " +
      "commit in the lane and run the same command again.",
      "- 4: landed, but the lanes in `leftOut` were not. Say so.",
    ].join("\n"),
    ON_FAILURE,
  ),
  skill(
    "resume",
    "Finish a holdfast landing that stopped or was killed. Use after a landing exits with code 3, or when " +
      "the status shows an open landing.",
    FILL_IN,
    "Find the landing's `id` under `landings`. If its `owner` is `alive`, it is still running: `holdfast wait` gives its result.",
    run("holdfast status --json"),
    "If it has a `conflict`, resolve `conflict.paths` in the folder `conflict.worktree`, keeping what both " +
      "sides meant, and stage them there with `git add`. Then:",
    run("holdfast resume <id> --yes --json"),
    "Only if the user wants the landing given up:",
    run("holdfast abort <id> --yes --json"),
    LAGGING_CHECKOUT,
    ON_FAILURE,
  ),
];
