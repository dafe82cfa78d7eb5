import { assert, assertEquals, assertMatch } from "@std/assert";
import { refuses, TestMission } from "../support/missions.ts";
import { exits, test } from "../support/sandbox.ts";

test("start checks dependencies, merges their approved commits in, and writes the context", (sandbox) => {
  const repo = sandbox.repo();
  const mission = new TestMission(repo, { WP01: {}, WP02: { deps: ["WP01"] } });
  refuses(sandbox, () => mission.run("start", "WP02"), /dependencies are approved or done: WP01 \(planned\)/);
  mission.build("WP01").commit({ "src/WP01/unreviewed": "x" });
  refuses(sandbox, () => mission.run("start", "WP01"), /is approved, so it cannot be started/);

  const lane = mission.start("WP02");
  assertEquals(lane.path, repo.file(".worktrees/demo-lane-b"));
  assertEquals([lane.has("src/WP01/code.txt"), lane.has("src/WP01/unreviewed")], [true, false]);
  const context = JSON.parse(repo.read(".kittify/workspaces/demo-lane-b.json"));
  assertEquals(
    [context.wp_id, context.worktree_path, context.branch_name, context.base_branch, context.dependencies],
    ["WP02", ".worktrees/demo-lane-b", mission.branch("b"), "main", ["WP01"]],
  );
  assertEquals(mission.events().filter((row) => row.wp_id === "WP02").map((row) => row.to_lane), [
    "claimed",
    "in_progress",
  ]);
  assertEquals([repo.status(), lane.status()], ["", ""]);
  refuses(sandbox, () => mission.run("move", "WP02", "--to", "for_review"), /no commit of its own/);
  lane.write({ "draft.txt": "mine" });
  assertEquals(sandbox.unchangedBy(() => mission.ok("start", "WP02")).commit, null);
});

test("packages of one lane share its worktree, and a planning package works on the target", (sandbox) => {
  const repo = sandbox.repo();
  const mission = new TestMission(repo, {
    WP01: { owns: ["a/"] },
    WP02: { owns: ["docs/"], mode: "planning_artifact" },
    WP03: { owns: ["a/"], deps: ["WP01", "WP02"] },
  });
  const lane = mission.build("WP01", { "a/1": "1" });
  assertEquals(mission.build("WP02", { "docs/plan.md": "plan" }).path, repo.path);
  assertEquals(mission.start("WP03").path, lane.path);
  assert(lane.has("docs/plan.md"));
  refuses(sandbox, () => mission.run("move", "WP03", "--to", "for_review"), /no commit of its own/);
});

test("a lane that only the remote has starts from there", (sandbox) => {
  const mission = new TestMission(sandbox.repo(), { WP01: {} });
  const tip = mission.start("WP01").commit({ "src/WP01/a": "a" });
  sandbox.git("clone", "--quiet", "repo", "clone");
  mission.repo = sandbox.at("clone");
  assertEquals(mission.start("WP01").tip("HEAD"), tip);
});

test("a lane that has lost its worktree is refused until --recover, which reuses the branch", (sandbox) => {
  const repo = sandbox.repo();
  const mission = new TestMission(repo, { WP01: {}, WP02: {} });
  const lane = mission.start("WP01");
  const tip = lane.commit({ "src/WP01/a": "a" });
  repo.git("worktree", "remove", lane.path);
  repo.write({ ".kittify/workspaces/demo-lane-b.json": "{}" });
  for (const wp of ["WP01", "WP02"]) {
    const { remedies } = refuses(sandbox, () => mission.run("start", wp), /worktree/);
    assertEquals(remedies, [`holdfast mission start ${wp} --recover --mission demo`]);
    mission.ok("start", wp, "--recover");
  }
  assertEquals([lane.tip("HEAD"), mission.states().WP02], [tip, "in_progress"]);
});

test("a conflict with a dependency is left in the lane, and the same command goes on after it", (sandbox) => {
  const mission = new TestMission(sandbox.repo(), { WP01: {}, WP02: {}, WP03: { deps: ["WP01", "WP02"] } });
  mission.build("WP01", { both: "1\n" });
  mission.build("WP02", { both: "2\n" });
  const { conflict, error } = exits(3, mission.run("start", "WP03")).json;
  assertMatch(error.remedies.join("\n"), /mission start WP03/);
  assertEquals(mission.states().WP03, "claimed");
  sandbox.at(conflict.worktree.slice(sandbox.path.length)).commit({ both: "12\n" });
  assertEquals(mission.start("WP03").read("both"), "12\n");
});
