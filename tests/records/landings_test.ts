// Which landing a command means, and which landing holds a lane.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { QueueScene } from "../support/queue.ts";
import { exits, test } from "../support/sandbox.ts";
import { configured, landNew } from "../support/scratch.ts";

/** A landing of `a` on dev has stopped at a conflict, which has since been resolved in the lane. */
function resolvedInLane(box, config = {}) {
  const repo = configured(box, config);
  const lane = repo.lane("a", { f: "lane\n" });
  repo.branch("dev", { f: "dev\n" });
  const { id } = exits(3, repo.json("land", "a", "--target", "dev")).json;
  lane.sh("git merge -q dev || true; echo both >f; git commit -qam both");
  return { repo, lane, id };
}

const openIds = (repo) => repo.json("status").json.landings.map(({ id }) => id);

test("a land that is not confirmed leaves the landing that it would replace, and so its target", (box) => {
  const { repo, id } = resolvedInLane(box);
  const main = repo.tip("main");
  assertEquals(
    exits(1, box.unchangedBy(() => repo.holdfast("land", "a", "--json"))).json.error.code,
    "needs-confirmation",
  );
  assertEquals(exits(0, repo.json("land", "a")).json.target, "dev");
  assertEquals([repo.tip("main"), openIds(repo), repo.json("log", id).json.landings[0].outcome], [
    main,
    [],
    "aborted",
  ]);
});

for (const flags of [[], ["--detach"]]) {
  test(`a land ${flags} that fails the check leaves the landing that it would replace`, (box) => {
    const { repo, lane, id } = resolvedInLane(box, { check: "test ! -e bad" });
    lane.commit({ bad: "x\n" });
    const first = repo.json("land", "a", ...flags);
    assertEquals(
      exits(1, flags[0] ? repo.json("wait", first.json.id) : first).json.error.code,
      "check-failed",
    );
    assertEquals(openIds(repo), [id]);
    lane.commit({ bad: null });
    assertEquals(exits(0, repo.json("land", "a")).json.target, "dev");
    assertEquals(openIds(repo), []);
  });
}

test("a kill after the replacing landing has moved the target leaves one landing to resume", (box) => {
  const { repo } = resolvedInLane(box);
  box.killAtGitCall("*update-ref*refs/heads/dev*");
  assertEquals(repo.json("land", "a").signal, "SIGKILL");
  exits(0, repo.json("resume"));
  assertEquals([openIds(repo), repo.show("dev", "f"), repo.branches()], [[], "both\n", ["dev", "main"]]);
});

test("in a lane that was once a target, wait and undo mean that lane's own landing", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { a: "a\n" });
  repo.branch("b", { b: "b\n" }, "a");
  const onLane = exits(0, repo.json("land", "b", "--target", "a")).json.id;
  landNew(repo, "c");
  assertEquals(exits(0, lane.json("wait")).json.id, onLane);

  exits(1, repo.json("land", "a", "--check", "false"));
  landNew(repo, "d");
  assertEquals(exits(1, lane.json("wait")).json.error.code, "check-failed");
  exits(2, box.unchangedBy(() => lane.json("undo")));
});

test("a folder names its lane, also once a branch that ends in that name is pushed", (box) => {
  const repo = box.repo("repo", { ".gitignore": "/fix\n" });
  repo.sh(
    "git clone -q --bare . ../origin; git remote add origin ../origin; git worktree add -q -b agent/fix fix",
  );
  repo.at("fix").commit({ fix: "x\n" });
  repo.git("push", "--quiet", "origin", "agent/fix");
  assertEquals(exits(0, repo.json("land", "fix")).json.lanes[0].name, "agent/fix");
});

test("every command finds that a landing in the queue holds its lane", async (box) => {
  const scene = new QueueScene(box);
  const { repo } = scene;
  repo.lane("a", { a: "a\n" });
  repo.commit({ later: "x\n" });
  scene.hold(1);
  const { id, done } = await scene.join("a");
  await scene.reached(1);
  for (const command of ["drop", "update", "clean"]) {
    assertStringIncludes(exits(1, repo.json(command, "a")).json.error.message, `${id} is about to land a`);
  }
  assertEquals(exits(0, repo.json("clean", "--stale", "0")).json.commands, []);
  assertEquals(exits(4, repo.json("update", "--all")).json.leftOut, ["a"]);
  assertEquals(repo.json("status").json.lanes[0].landing, id);
  scene.release(1);
  exits(0, await done);
});

test("undo LANE takes that lane of its latest landing back", (box) => {
  const repo = box.repo();
  for (const name of ["a", "b"]) repo.branch(name, { [name]: "x\n" });
  exits(0, repo.json("land", "a", "b"));
  landNew(repo, "c");
  assertEquals(exits(0, repo.json("undo", "a")).json.remaining, ["b"]);
  assert(!repo.has("a") && repo.has("b") && repo.has("c"));
});

test("a remedy that wait passes on repeats the landing's own command", (box) => {
  const repo = configured(box, { check: "test ! -e bad" });
  for (const name of ["a", "bad"]) repo.branch(name, { [name]: "x\n" });
  const { id } = exits(3, repo.json("land", "a", "bad", "--strategy", "squash", "--keep", "--detach")).json;
  const remedy = exits(1, repo.json("wait", id)).json.error.remedies.find((one) =>
    one.includes("--skip-failing")
  );
  exits(4, repo.run("sh", ["-c", `${remedy.replace("holdfast", box.binary)} --yes`]));
  assertEquals([repo.git("log", "-1", "--format=%p").includes(" "), repo.branches()], [false, [
    "a",
    "bad",
    "main",
  ]]);
});
