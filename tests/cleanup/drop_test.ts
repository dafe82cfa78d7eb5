import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { crashTest } from "../support/crash.ts";
import { crashScene, finishWith, recover } from "../support/crash_scene.ts";
import { killedAt, states } from "../support/landing.ts";
import { BINARY, exits, test, until, untilExists } from "../support/sandbox.ts";

test("drop says what never landed, nothing takes it for landed, and undo restores it", (box) => {
  const repo = box.repo("repo", { ".gitignore": ".env\n" });
  const lane = repo.lane("a", { a: "a\n" }).write({ ".env": "secret\n" });
  const tip = lane.tip("HEAD");
  repo.branch("b", { b: "b\n" });
  exits(0, repo.json("land", "b", "--keep"));
  const main = repo.tip("main");
  assertEquals(box.unchangedBy(() => exits(0, repo.json("drop", "a", "--dry-run"))).json.id, null);
  box.unchangedBy(() => exits(1, repo.holdfast("drop", "a")));
  for (const word of ["main", "nothing", "x*"]) box.unchangedBy(() => exits(1, repo.json("drop", "a", word)));

  const { json } = exits(0, repo.json("drop", "a", "b"));
  assertEquals([json.dropped, states(json)], [["a", "b"], { a: "ready", b: "landed" }]);
  assertEquals(json.lanes[0].reason, `1 commit never landed: ${tip.slice(0, 7)} "work of a"`);
  assertEquals([repo.branches(), lane.has(), repo.tip("main")], [["main"], false, main]);
  assertEquals(box.unchangedBy(() => exits(0, repo.json("drop", "a", "b"))).json.id, json.id);
  assertEquals(exits(1, repo.json("land", "a")).json.error.code, "unknown-lane");
  assertEquals(repo.json("log").json.landings[0].outcome, "dropped");
  const { kept } = exits(0, repo.json("gc", "--all")).json;
  assertEquals(kept.map(({ remedies }) => remedies[0]), [`holdfast undo ${json.id} --yes`]);

  exits(0, repo.json("undo"));
  assertEquals([lane.tip("HEAD"), lane.read(".env"), repo.branches()], [tip, "secret\n", ["a", "b", "main"]]);
  assertEquals(repo.tip("main"), main);
});

test.quick("uncommitted work goes only with --allow-dirty, and outlives both kinds of gc", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a").write({ staged: "only in the index\n", untracked: "new\n" });
  lane.git("add", "staged");
  const before = lane.write({ staged: "edited\n" }).status();
  const { error } = box.unchangedBy(() => exits(1, repo.json("drop", "a"))).json;
  assertEquals(error.code, "dirty-lane");
  assertStringIncludes(error.remedies[0], "--allow-dirty");

  const { id, lanes } = exits(0, repo.json("drop", "a", "--allow-dirty")).json;
  assertStringIncludes(lanes[0].reason, "staged, untracked");
  assertEquals(exits(0, repo.json("gc", "--all")).json.kept[0].remedies[0], `holdfast undo ${id} --yes`);
  repo.git("gc", "--quiet", "--prune=now");
  exits(0, repo.json("undo", id));
  assertEquals([lane.status(), lane.show("", "staged")], [before, "only in the index\n"]);
});

for (const operation of ["rebase", "merge"]) {
  test(`a ${operation} that is under way can still be called off after a drop, git gc and undo`, (box) => {
    const repo = box.repo();
    repo.git("worktree", "add", "--quiet", "--detach", "../codex");
    const lane = box.at("codex");
    lane.commit({ f: "lane\n" });
    const tip = lane.commit({ later: "x\n" });
    repo.commit({ f: "main\n" });
    exits(1, lane.write({ later: "edited\n" }).tryGit(operation, "--autostash", "main"));
    exits(0, repo.json("drop", lane.path, "--allow-dirty"));
    repo.git("gc", "--quiet", "--prune=now");
    exits(0, repo.json("undo"));
    lane.git(operation, "--abort");
    assertEquals([lane.tip("HEAD"), lane.read("later")], [tip, "edited\n"]);
  });
}

test("the undo of a drop waits until the lane's name and folder are free again", (box) => {
  const repo = box.repo();
  const old = repo.lane("a", { a: "old\n" }).write({ draft: "x\n" });
  const { id } = exits(0, repo.json("drop", "a", "--allow-dirty")).json;
  const refusal = () => box.unchangedBy(() => exits(1, repo.json("undo", id))).json.error;
  repo.lane("a", { a: "new\n" });
  exits(0, repo.json(...refusal().remedies[0].split(" ").slice(1)));
  old.write({ other: "mine\n" });
  assertEquals(refusal().code, "path-in-use");
  old.write({ other: null });
  exits(0, repo.json("undo", id));
  assertEquals([old.read("a"), old.read("draft")], ["old\n", "x\n"]);
});

test("a lock keeps a lane, unless it is waived or its Claude Code session has ended", (box) => {
  const repo = box.repo();
  const ended = box.sh("echo $$");
  const locks = {
    live: `claude session live (pid ${Deno.pid})`,
    dead: `claude agent agent-1 (pid ${ended})`,
  };
  for (const [name, reason] of Object.entries(locks)) {
    repo.git("worktree", "lock", "--reason", reason, repo.lane(name, { [name]: "x\n" }).path);
  }
  const { error } = box.unchangedBy(() => exits(1, repo.json("drop", "live", "dead"))).json;
  assertEquals([error.message.includes("dead:"), error.remedies.length], [false, 1]);
  assertStringIncludes(error.remedies[0], "--unlock");
  exits(0, repo.json("drop", "dead"));
  exits(0, repo.json("drop", "live", "--unlock"));
  assertEquals(repo.branches(), ["main"]);
});

test("a shell can drop the lane in which it stands, but not one in which another process does", async (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { a: "a\n" });
  const other = lane.spawn("sleep", ["300"], { detached: true });
  const dropHere = () => lane.run("/bin/sh", ["-c", `'${BINARY}' drop --yes | cat`]);
  assertStringIncludes(dropHere().stderr, `process ${other.child.pid} `);
  other.child.kill();
  await other.done;
  assertStringIncludes(dropHere().stderr, `cd ${repo.path}`);
  assertEquals([repo.branches(), lane.has()], [["main"], false]);
});

test("a drop that was cut short keeps a lane that has gone on, and abort takes it back", (box) => {
  const repo = box.repo();
  const [a, b] = ["a", "b"].map((name) => repo.lane(name, { [name]: "x\n" }));
  killedAt(repo, '*"update-ref"*', "after", "drop", "a", "b");
  assertEquals(exits(1, repo.json("land", "a")).json.error.code, "landing-open");
  const tip = a.commit({ more: "x\n" });
  assertEquals(exits(4, repo.json("resume")).json.dropped, ["b"]);
  assertEquals([a.tip("HEAD"), b.has()], [tip, false]);
  killedAt(repo, '*"update-ref"*', "after", "drop", "a");
  exits(0, repo.json("abort"));
  assertEquals([a.tip("HEAD"), repo.files("main")], [tip, ["README.md"]]);
});

test("neither a drop nor its undo waits for a check that is running", async (box) => {
  const repo = box.repo();
  const [, spike] = ["a", "spike"].map((name) => repo.lane(name, { [name]: "x\n" }));
  const check = `touch '${box.file("checking")}'; ${untilExists(box.file("go"))}`;
  const landing = repo.spawn(BINARY, ["land", "a", "--yes", "--check", check]);
  try {
    await until(() => box.has("checking"));
    const { id } = exits(0, repo.json("drop", "spike")).json;
    exits(0, repo.json("undo", id, "--wait", "0"));
  } finally {
    box.write({ go: "" });
    exits(0, await landing.done);
  }
  assertEquals([spike.read("spike"), repo.files("main")], ["x\n", ["README.md", "a"]]);
});

crashTest("drop", (box) => {
  const scene = crashScene(box);
  const { repo, a, b } = scene;
  a.write({ draft: "staged\n" }).git("add", "draft");
  const args = ["drop", "a", "b", "--allow-dirty"];
  const verify = (turn) => {
    scene.assertNothingLost();
    recover(repo, turn, args);
    assert(!a.has() && !b.has());
    finishWith(repo, "undo");
    assertEquals(a.show("", "draft"), "staged\n");
    a.git("rm", "--quiet", "--force", "draft");
    scene.assertAsBefore();
  };
  return { folder: repo, args, verify };
}, { sample: 1 });

crashTest("undo of a drop", (box) => {
  const scene = crashScene(box);
  const args = ["undo", exits(0, scene.repo.json("drop", "a", "b")).json.id];
  const verify = (turn) => {
    scene.assertNothingLost();
    if (turn % 2 === 1) finishWith(scene.repo, "resume");
    finishWith(scene.repo, ...args);
    scene.assertAsBefore();
  };
  return { folder: scene.repo, args, verify };
}, { sample: 1 });
