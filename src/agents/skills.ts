// The instructions for agents: those for lanes and landings, with those for missions among them.
import { MISSION_SKILLS } from "./mission_skills.ts";
import { FILL_IN, ON_FAILURE, run, type Skill, skill, WHICH_MISSION } from "./skill.ts";

const LAGGING_CHECKOUT =
  "A checkout that lags shows staged changes that nobody made. Never commit, stash, reset or discard them.";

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
    run("holdfast mission start <package> --actor <your-name> --yes --json"),
    WHICH_MISSION,
    "For any other work:",
    run("holdfast start <lane> --yes --json"),
    "If the branch exists but has lost its worktree:",
    run("holdfast start <lane> --recover --yes --json"),
    "The answer has the worktree's `path`. Do all the work there, and commit it there.",
    ON_FAILURE,
  ),
  ...MISSION_SKILLS,
  skill(
    "land",
    "Land lanes or a mission on the target branch as one verified transaction. Use when asked to land or merge " +
      "finished work, in place of git merge.",
    `${FILL_IN} Land only what you were asked to land. Several lanes may be named at once.`,
    "See what would happen, then land:",
    run("holdfast land <lane> --dry-run --json", "holdfast land <lane> --yes --json"),
    "For a mission:",
    run("holdfast land --mission <slug> --yes --json"),
    "Add `--approved` to land the packages that are approved so far, while the mission goes on.",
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
