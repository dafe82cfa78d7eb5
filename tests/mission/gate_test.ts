// The review gate: no route brings a mission's unapproved or canceled commits to the target.
import { assert, assertEquals, assertMatch } from "@std/assert";
import { refuses, TestMission } from "../support/missions.ts";
import { QueueScene } from "../support/queue.ts";
import { BINARY, exits, test } from "../support/sandbox.ts";

const CODE = "src/WP01/code.txt";
const REJECT = ["move", "WP01", "--to", "in_progress", "--review-ref", "no"];

function inProgress(sandbox, options) {
  const repo = sandbox.repo();
  const mission = new TestMission(repo, { WP01: {}, WP02: {} }, options);
  const lane = mission.start("WP01");
  lane.commit({ [CODE]: "one\n" }, "build WP01");
  return { repo, mission, lane };
}

test("unapproved work is refused by name, by glob, stacked, copied, amended away and detached", (sandbox) => {
  const { repo, mission, lane } = inProgress(sandbox);
  repo.branch("top", { top: "x\n" }, mission.branch("a"));
  repo.sh(
    `git switch -qc copy; git commit -q --allow-empty -m other; git cherry-pick ${mission.branch("a")}`,
  );
  repo.git("switch", "--quiet", "main");
  const isRefused = (word) => {
    const error = refuses(sandbox, () => repo.json("land", word), /WP01 \(in_progress\) in the mission demo/);
    assertEquals(error.code, "unreviewed");
  };
  for (const word of [mission.branch("a"), "kitty/*", "top", "copy"]) isRefused(word);
  lane.sh(`echo two >${CODE}; git commit -qa --amend -m amended`);
  isRefused("top");
  lane.git("switch", "--quiet", "--detach", "main");
  lane.commit({ other: "x\n" });
  isRefused(lane.path);
});

test("a branch that a lane merged or picked from is free to land, and --all leaves only the rest", (sandbox) => {
  const { repo, mission, lane } = inProgress(sandbox);
  for (const name of ["merged", "picked"]) repo.lane(name, { [name]: "x\n" });
  lane.sh("git merge -q --no-edit merged; git cherry-pick picked");
  repo.lane("top", { top: "x\n" }, mission.branch("a"));
  const { lanes, next } = exits(0, sandbox.at("lanes/top").json("status")).json;
  assertEquals(lanes.filter((row) => row.unreviewed).map(({ name }) => name), [mission.branch("a"), "top"]);
  assert(!next.action.includes("land top"));
  assertEquals(exits(4, repo.json("land", "--all")).json.leftOut.sort(), [mission.branch("a"), "top"]);
  assertEquals(["merged", "picked", "top", CODE].map((path) => repo.has(path)), [true, true, false, false]);
});

test("canceled work stays out after its mission has landed and its branch is gone", (sandbox) => {
  const { repo, mission, lane } = inProgress(sandbox);
  repo.branch("top", { top: "x\n" }, mission.branch("a"));
  mission.ok("move", "WP01", "--to", "canceled");
  mission.build("WP02");
  exits(0, mission.land());
  repo.git("worktree", "remove", lane.path);
  repo.git("branch", "-D", mission.branch("a"));
  refuses(sandbox, () => repo.json("land", "top"), /WP01 \(canceled\)/);
});

test("--unreviewed lands and is recorded, and --reapply after an undo needs it again", (sandbox) => {
  const { repo, mission, lane } = inProgress(sandbox);
  const record = [{
    lane: mission.branch("a"),
    mission: "demo",
    packages: ["WP01"],
    commits: [lane.tip("HEAD")],
  }];
  const { json } = exits(0, repo.json("land", mission.branch("a"), "--unreviewed"));
  assertEquals([json.unreviewed, repo.json("log").json.landings[0].unreviewed], [record, record]);
  assertMatch(repo.git("log", "-1", "--format=%B"), /^Holdfast-Unreviewed: demo WP01$/m);
  repo.commit({ later: "x\n" });
  exits(0, repo.json("undo", json.id));
  refuses(sandbox, () => repo.json("land", mission.branch("a"), "--reapply"), /No approval covers/);
});

test("a mission lands with --unreviewed, and its done event says so", (sandbox) => {
  const { repo, mission } = inProgress(sandbox);
  exits(0, mission.land("--unreviewed"));
  const { force, policy_metadata } = mission.events().at(-1);
  assertEquals([repo.has(CODE), force, policy_metadata.unreviewed], [true, true, true]);
  assertEquals(mission.states(), { WP01: "done", WP02: "planned" });
});

test("a rejection during the check, or before a resume, stops a lane that was approved", (sandbox) => {
  const { repo, mission } = inProgress(sandbox, { coord: true });
  mission.approve("WP01");
  const check = `'${BINARY}' -C '${repo.path}' mission ${REJECT.join(" ")}`;
  assertEquals(
    exits(1, repo.json("land", mission.branch("a"), "--check", check)).json.error.code,
    "unreviewed",
  );

  mission.approve("WP01");
  repo.commit({ [CODE]: "main\n" });
  const { id, conflict } = exits(3, repo.json("land", mission.branch("a"))).json;
  sandbox.at(conflict.worktree.slice(sandbox.path.length)).sh(`echo both >${CODE}; git add .`);
  mission.ok(...REJECT);
  assertEquals([exits(3, repo.json("resume", id)).json.error.code, repo.read(CODE)], [
    "unreviewed",
    "main\n",
  ]);
  assertEquals([exits(0, repo.json("resume", id, "--unreviewed")).json.unreviewed.length, repo.read(CODE)], [
    1,
    "both\n",
  ]);
});

test("a batch leaves out a caller that is unapproved, or is rejected during its check", async (sandbox) => {
  const scene = new QueueScene(sandbox);
  const { repo } = scene;
  const mission = new TestMission(repo, { WP01: {}, WP02: {} }, { coord: true });
  mission.build("WP01");
  mission.start("WP02").commit({ "src/WP02/code.txt": "two\n" });
  scene.branches("plain");
  scene.hold(2);
  const callers = await scene.queueUp(["plain", mission.branch("a"), mission.branch("b")]);
  await scene.reached(2);
  assertEquals(scene.runs()[1], `plain ${mission.branch("a")}`);
  mission.ok(...REJECT);
  scene.release(2);
  assertEquals((await Promise.all(callers.map(({ done }) => done))).map(({ code }) => code), [0, 1, 1]);
  assertEquals([repo.has("plain"), repo.has("src")], [true, false]);
});

test("a rejection that only the remote has stops a lane that is landed by name", (sandbox) => {
  const { repo, mission } = inProgress(sandbox);
  mission.approve("WP01");
  sandbox.git("clone", "--quiet", "repo", "other");
  exits(0, sandbox.at("other").json("mission", ...REJECT));
  repo.git("remote", "add", "origin", sandbox.file("other"));
  refuses(sandbox, () => repo.json("land", mission.branch("a")), /WP01 \(rejected on the remote\)/);
});

test("unapproved work is neither pushed nor offered in a pull request, and resume tells of a rejection since", (sandbox) => {
  const { repo, mission } = inProgress(sandbox, { coord: true });
  sandbox.git("clone", "--quiet", "--bare", "--single-branch", "repo", "origin");
  repo.sh(`git remote add origin '${sandbox.file("origin")}'; git fetch -q origin`);
  const pushed = exits(1, repo.json("land", mission.branch("a"), "--push")).json;
  assertEquals([pushed.error.code, sandbox.at("origin").files("main").includes(CODE)], ["unreviewed", false]);
  const land = () => repo.json("land", mission.branch("a"), "--pr");
  assertEquals([exits(1, land()).json.error.code, sandbox.at("origin").branches()], ["unreviewed", ["main"]]);
  mission.approve("WP01");
  const { id } = exits(3, land()).json;
  mission.ok(...REJECT);
  assertMatch(exits(3, repo.json("resume")).json.error.remedies[0], new RegExp(`^holdfast abort ${id}`));
});

test("an update keeps an approval in a lane whose first package was squashed onto the target", (sandbox) => {
  const repo = sandbox.repo();
  const owns = ["src/**"];
  const mission = new TestMission(repo, { WP01: { owns }, WP02: { owns, deps: ["WP01"] } });
  mission.build("WP01", { "src/both": "one\n" });
  mission.start("WP02").commit({ "src/both": "two\n" });
  exits(0, mission.land("--approved", "--strategy", "squash"));
  mission.approve("WP02");
  assertMatch(exits(0, repo.holdfast("update", mission.branch("a"), "--yes")).stderr, /WP02 still holds/);
  exits(0, mission.land());
  assertEquals(repo.read("src/both"), "two\n");
});

test("an update that brings only the target keeps an approval, and a merge that adds more does not", (sandbox) => {
  const { repo, mission, lane } = inProgress(sandbox);
  mission.approve("WP01");
  mission.ok("move", "WP02", "--to", "canceled");
  repo.commit({ fix: "1\n" });
  assertMatch(
    exits(0, repo.holdfast("update", mission.branch("a"), "--yes")).stderr,
    /approval of WP01 still holds/,
  );
  const updated = lane.tip("HEAD");
  repo.commit({ fix: "2\n" });
  lane.sh("git merge -q --no-commit main; echo more >extra; git add extra; git commit -q --no-edit");
  refuses(sandbox, () => mission.land(), /came after its approval/);
  lane.git("reset", "--quiet", "--hard", updated);
  const verdict = `'${BINARY}' -C '${repo.path}' mission verdict 1 fixed --evidence x`;
  exits(0, mission.land("--check", verdict));
  assertEquals([mission.states().WP01, repo.branches()], ["done", ["main"]]);
});
