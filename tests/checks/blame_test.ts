// Blame needs proof, and a failing target is found out once.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import fs from "node:fs";
import { QueueScene, resultsOf } from "../support/queue.ts";
import { exits, test } from "../support/sandbox.ts";
import { configured, landNew } from "../support/scratch.ts";

const RED = { "bad-main": "x\n" };

test("a lane is blamed only once its base has passed after the lane's failure", (box) => {
  const scene = new QueueScene(box);
  scene.branches("a", "b", "bad", "c");
  assertEquals(exits(1, scene.repo.json("land", "a", "b", "bad", "c")).json.check.lane, "bad");
  assertEquals(scene.runs(), ["a b bad c", "a b", "a b bad", "a b bad", "a b"]);
});

test("a service that is down for a lane and its base, and then up again, blames nobody", (box) => {
  const scene = new QueueScene(box);
  scene.branches("a");
  [1, 2, 3].forEach((run) => scene.flake(run));
  exits(0, scene.repo.json("land", "a"));
  assertEquals(scene.runs(), ["a", "a", "", "", "a"]);
});

test("waiters hear that the target has turned red, although it passed just before", async (box) => {
  const scene = new QueueScene(box);
  for (let run = 2; run < 12; run++) scene.flake(run);
  const results = await resultsOf(await scene.queueUp(scene.branches("a", "b")));
  assertEquals(results.map(({ json }) => json.check.lane), [null, null]);
  assertEquals(scene.runs().slice(1), ["a b", "a", "a", "", "", "b"]);
});

test("a failing target is shown by status, and later callers run only their own result", (box) => {
  const scene = new QueueScene(box, {}, RED);
  const { repo } = scene;
  for (const name of scene.branches("a", "b", "c")) {
    assert(exits(1, repo.json("land", name)).json.check.targetWasFailing);
  }
  assertEquals(scene.runs(), ["a", "a", "", "", "b", "c"]);
  const { failedCheck, next, lanes } = exits(0, repo.json("status")).json;
  assertEquals([failedCheck.outcome, next.action], ["exited with 1", `cat ${failedCheck.log}`]);
  assertEquals(lanes.map((lane) => lane.failedCheck), [null, null, null]);
  assertStringIncludes(repo.holdfast("status").stdout, "main fails the check");

  landNew(repo, "fix", { "bad-main": null });
  assertEquals(repo.json("status").json.failedCheck, null);
});

test("a target that failed over ten minutes ago is checked again, and a pass clears status", (box) => {
  const scene = new QueueScene(box);
  scene.branches("bad");
  [1, 2].forEach((run) => scene.flake(run));
  exits(1, scene.repo.json("check"));
  assert(scene.repo.json("status").json.failedCheck);
  const logs = scene.repo.at(".git/holdfast/logs");
  for (const file of fs.readdirSync(logs.path).filter((name) => name.startsWith("result-"))) {
    const result = JSON.parse(logs.read(file));
    logs.write({ [file]: JSON.stringify({ ...result, endedAt: result.endedAt - 601_000 }) });
  }
  assertEquals(exits(1, scene.repo.json("land", "bad")).json.check.lane, "bad");
  assertEquals(scene.repo.json("status").json.failedCheck, null);
});

test("a failure of --check CMD does not call the target failing", (box) => {
  const repo = configured(box, { check: "true" });
  exits(1, repo.json("check", "--check", "false"));
  assertEquals(repo.json("status").json.failedCheck, null);
});

test("--skip-failing finds the lane that mends the target, with the lane that it is stacked on", (box) => {
  const scene = new QueueScene(box, {}, RED);
  const { repo } = scene;
  scene.branches("a", "bad", "base");
  repo.branch("fix", { "bad-main": null }, "base");
  const { leftOut } = exits(4, repo.json("land", "a", "bad", "base", "fix", "--skip-failing")).json;
  assertEquals([leftOut, scene.landed()], [["bad"], ["a", "base"]]);
});

test("--skip-failing with no lane that mends the target lands nothing, and blames none", (box) => {
  const scene = new QueueScene(box, {}, RED);
  const { json } = exits(1, scene.repo.json("land", ...scene.branches("a", "b", "c"), "--skip-failing"));
  assertEquals([json.check.lane, scene.landed()], [null, ["bad-main"]]);
});

test("a lane that is behind is told of update, and of the landings that changed its files", (box) => {
  const text = (first, last) => `${first}\n\n\n\n\n${last}\n`;
  const repo = configured(box, { check: "sh script" }, { script: text("old() { :; }", ":") });
  repo.branch("uses", { script: text("old() { :; }", "old") });
  const other = landNew(repo, "other").id;
  const { id } = landNew(repo, "rename", { script: text("new() { :; }", ":") });
  const { error } = exits(1, repo.json("land", "uses")).json;
  assertStringIncludes(error.message, `landing ${id} "Merge branch 'rename'": script`);
  assert(!error.message.includes(other));
  assertMatch(error.remedies[0], /^holdfast update uses/);
});

test("a lane that is reworded after a failure is not blamed for its old history", (box) => {
  const repo = configured(box, { check: "! git log --format=%s | grep wip" });
  const lane = repo.lane("a");
  lane.commit({ a: "a\n" }, "wip");
  exits(1, repo.json("land", "a"));
  lane.git("commit", "--quiet", "--amend", "--message", "Add a");
  exits(0, repo.json("check", "a"));
  lane.git("commit", "--quiet", "--amend", "--message", "wip again");
  exits(1, repo.json("land", "a"));
});
