// The instructions for agents: those for lanes and landings, with those for missions among them.
import { MISSION_SKILLS } from "./mission_skills.ts";
import { FILL_IN, ON_FAILURE, run, type Skill, skill, WHICH_MISSION } from "./skill.ts";

const LAGGING_CHECKOUT =
  "A checkout that lags shows staged changes that nobody made. Never commit, stash, reset or discard them.";

const IN_OWN_LANE = [
  "Resolve a conflict of your own lane in your own worktree. This merges the target " +
  "into the lane, and exits 3 with the markers in `conflict.paths`:",
  run("holdfast update <lane> --yes --json"),
  "Edit those files so that they keep what both sides meant, never by taking one side's file whole, and stage them with `git add`. Run that update again to " +
  "conclude the merge, and then the same `land` as before, which takes the place of the stopped one. Where the conflict " +
  "is with another lane of the landing, the first remedy has the `update` to run instead.",
  "A lane on a detached HEAD has no branch to update. Resolve and stage its conflict in the folder " +
  "`conflict.worktree`, and run the `resume` that the answer gives.",
];

export const SKILLS: readonly Skill[] = [
  skill(
    "status",
    "Report where the work in this repository stands and what to do next. Use at the start of a session, " +
      "after an interruption, or when asked about lanes, landings or missions.",
    run("holdfast status --json"),
    "It changes nothing. Report the open `landings`, the `lanes` with `conflicts` or files `inFlight`, the " +
      "`overlaps` (lanes that touch the same files), the `missions`, the staged `change` and any `warnings`, leaving out what is empty. End with `next.action` " +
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
    "The answer has the worktree's `path`. Do all the work there, and commit it there. If you are in a worktree of " +
      "your own already, start nothing: it is a lane, also on a detached HEAD.",
    "Begin only once `ok` is true. If the start fails, you still stand where you stood, perhaps in the main checkout: " +
      "edit nothing there.",
    "For a lane that exists, this gives its `path`, and its `port`. That port and the next nine are the lane's own, so " +
      "run your servers on them:",
    run("holdfast path <lane> --json"),
    "The `overlaps` of `holdfast status --json` name the lanes that touch the same files as yours. Only if the user " +
      "wants the work given up:",
    run("holdfast drop <lane> --yes --json"),
    ON_FAILURE,
  ),
  ...MISSION_SKILLS,
  skill(
    "land",
    "Land lanes or a mission on the target branch as one verified transaction. Use when asked to land or merge " +
      "finished work, in place of git merge.",
    `${FILL_IN} Land only what you were asked to land. Several lanes may be named at once.`,
    "Commit your work, and see what would land:",
    run("holdfast diff <lane> --stat --json"),
    "Queue the landing. It runs the project's check, so do not run `holdfast check` first. It runs in a process of its " +
      "own, so the command exits 3 at once, with the landing's `id`:",
    run("holdfast land <lane> --detach --yes --json"),
    "Then wait for it. While the error code is `running`, wait again. Do not change the lane meanwhile.",
    run("holdfast wait <id> --timeout 100 --json"),
    "For a mission, queue this, and wait in the same way:",
    run("holdfast land --mission <slug> --detach --yes --json"),
    "Add `--approved` to land the packages that are approved so far, while the mission goes on.",
    [
      "The exit code of `wait` tells what happened:",
      "",
      "- 0: landed and verified. A lane's worktree is removed, unless a process is in its folder.",
      "- 1: refused, and nothing changed. If the check failed, read the file `check.log`, fix your lane, commit, and land " +
      "again. With the error code `guarded`, make the code pass the tests as the target has them, or else ask the user.",
      "- 3: stopped, with the landing open. Its `id` is in the answer, and `conflict` if there is one.",
      "  With the error code `in-review`, a pull request is open. Report `pullRequest.url`. To update the request, " +
      "commit in the lane and run the same command again.",
      "- 4: landed, but the lanes in `leftOut` were not. Say so.",
    ].join("\n"),
    ...IN_OWN_LANE,
    ON_FAILURE,
  ),
  skill(
    "resume",
    "Finish a holdfast landing that stopped or was killed. Use after a landing exits with code 3, or when " +
      "the status shows an open landing.",
    FILL_IN,
    "Find the landing's `id` under `landings`. If its `owner` is `alive`, it is still running: `holdfast wait` gives its result.",
    run("holdfast status --json"),
    "If it has a `conflict` in a lane that is not yours, or in a mission, resolve `conflict.paths` in the folder " +
      "`conflict.worktree`, keeping what both sides meant, and stage them there with `git add`. If that is null, " +
      "`resume` makes the folder. Then, or if it has no conflict:",
    run("holdfast resume <id> --yes --json"),
    ...IN_OWN_LANE,
    "Only if the user wants the landing given up:",
    run("holdfast abort <id> --yes --json"),
    LAGGING_CHECKOUT,
    ON_FAILURE,
  ),
];
