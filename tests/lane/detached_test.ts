// A worktree on a detached HEAD is a lane.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { relative } from "node:path";
import { crashTest } from "../support/crash.ts";
import { finishWith, recover } from "../support/crash_scene.ts";
import { killedAt, numbered, states } from "../support/landing.ts";
import { exits, test } from "../support/sandbox.ts";

function detached(repo, name, files) {
  repo.git("worktree", "add", "--quiet", "--detach", `../${name}`);
  const lane = repo.sandbox.at(name);
  if (files) lane.commit(files, `work in ${name}`);
  return lane;
}

test.quick("a detached worktree lands by its path, goes to the trash, and comes back", (box) => {
  const repo = box.repo("repo", { ".gitignore": ".env\n" });
  const lane = detached(repo, "codex [1]", { a: "a\n" }).write({ ".env": "secret\n", draft: "x\n" });
  const tip = lane.tip("HEAD");
  assertEquals(box.unchangedBy(() => exits(1, repo.json("land", lane.path))).json.error.code, "dirty-lane");
  lane.write({ draft: null });
  assertEquals(exits(1, repo.json("land", "../elsewhere")).json.error.code, "unknown-lane");
  const { id, lanes } = exits(0, repo.json("land", "../codex [1]/", "--all")).json;
  assertEquals(lanes, [{ name: lane.path, tip, state: "landed", kept: false, reason: "" }]);
  assertEquals([repo.git("log", "-1", "--format=%s"), lane.has()], [
    `Merge commit '${tip.slice(0, 7)}' into main`,
    false,
  ]);
  assertEquals(exits(0, repo.json("land", "../codex [1]", "--all")).json.id, id);
  exits(0, repo.json("verify", "../codex [1]"));
  assertEquals(exits(0, repo.json("log", "../codex [1]")).json.landings[0].id, id);
  exits(0, repo.json("undo"));
  assertEquals([lane.tip("HEAD"), lane.read(".env"), repo.branches(), repo.has("a")], [tip, "secret\n", [
    "main",
  ], false]);
});

test("the current detached worktree is the lane, and what it takes back after a squash has to land too", (box) => {
  const repo = box.repo("repo", { f: numbered() });
  const lane = detached(repo, "codex", { f: numbered({ 2: "a", 18: "b" }) });
  exits(1, lane.json("verify"));
  assertEquals(exits(0, lane.json("diff")).json.files.map(({ path }) => path), ["f"]);
  assertEquals(exits(1, lane.json("check", "--check", "! grep -qx a f")).json.error.code, "check-failed");
  assertStringIncludes(exits(1, lane.json("update")).json.error.remedies[0], "switch -c");
  const { id, lanes } = exits(0, lane.json("land", "--strategy", "squash")).json;
  assertEquals([lanes[0].kept, exits(0, lane.json("wait")).json.id], [true, id]);
  exits(0, lane.json("verify"));

  const landed = lane.tip("HEAD");
  lane.write({ f: numbered({ 2: "a" }) }).git("commit", "--quiet", "--all", "--amend", "--no-edit");
  assertEquals(states(exits(1, lane.json("verify")).json), { [lane.path]: "partial" });
  lane.git("reset", "--quiet", "--hard", landed);
  exits(0, repo.json("clean"));
  assert(!lane.has());
});

test("at a conflict, update sends a detached lane to its landing, which a new branch would strand", (box) => {
  const repo = box.repo();
  const lane = detached(repo, "codex", { f: "lane\n" });
  repo.commit({ f: "main\n" });
  const { id, conflict } = exits(3, lane.json("land")).json;
  assertEquals(exits(1, lane.json("update")).json.error.remedies[0], `holdfast resume ${id} --yes`);
  box.at(relative(box.path, conflict.worktree)).write({ f: "both\n" }).git("add", "f");
  exits(0, lane.json("resume", id));
  assertEquals(repo.read("f"), "both\n");
});

test("a folder that holds nothing but worktrees is no work in flight", (box) => {
  const repo = box.repo();
  repo.git("worktree", "add", "--quiet", "--detach", ".claude/worktrees/one");
  const inFlight = () => exits(0, repo.json("status")).json.checkouts[0].inFlight;
  assertEquals(inFlight(), []);
  repo.write({ ".claude/notes": "mine\n" });
  assertEquals(inFlight(), [".claude/"]);
});

test("clean takes a detached worktree that holdfast did not land only by name, and never one with work", (box) => {
  const repo = box.repo();
  const [idle, merged, busy] = [["idle"], ["merged", { a: "a\n" }], ["busy", { b: "b\n" }]].map((one) =>
    detached(repo, ...one)
  );
  repo.git("merge", "--quiet", "--ff-only", merged.tip("HEAD"));
  const { lanes } = box.unchangedBy(() => exits(0, repo.json("clean"))).json;
  assertEquals(states({ lanes }), { [idle.path]: "empty", [merged.path]: "landed", [busy.path]: "ready" });
  box.unchangedBy(() => exits(1, repo.json("clean", "../busy")));
  exits(0, repo.json("clean", "../idle", "../merged"));
  const { id } = exits(0, repo.json("drop", "../busy")).json;
  assertEquals([idle.has(), merged.has(), busy.has()], [false, false, false]);
  assertEquals(exits(0, repo.json("gc", "--all")).json.kept.map((kept) => kept.id), [id]);
});

test("a commit that a detached worktree gets while the gate looks at it keeps the lane", (box) => {
  const repo = box.repo();
  const lane = detached(repo, "codex", { a: "a\n" });
  killedAt(repo, '*"update-ref"*', "after", "drop", lane.path);
  const fired = box.onGitCall(
    '*"status --porcelain"*',
    `git -C '${lane.path}' commit -qm late --allow-empty`,
    "after",
  );
  exits(4, repo.json("resume"));
  assertEquals([fired(), lane.git("log", "-1", "--format=%s")], [true, "late"]);
});

test("a branch's worktree is named by its path, also once a killed landing has removed it", (box) => {
  const repo = box.repo();
  repo.lane("fix/a", { a: "a\n" });
  box.onGitCall(
    "*update-ref*--stdin*",
    `[ -e ../lanes/fix-a ] && rmdir '${box.file("tools/fired")}' || kill -9 $PPID $$`,
  );
  assertEquals(repo.json("land", "../lanes/fix-a").signal, "SIGKILL");
  assertEquals(states(exits(0, repo.json("land", "../lanes/fix-a")).json), { "fix/a": "landed" });
  assertEquals(repo.branches(), ["main"]);
});

test("--all takes a worktree whose Claude Code session has ended, and leaves one whose session runs", (box) => {
  const repo = box.repo();
  for (const [name, pid] of [["live", Deno.pid], ["dead", box.sh("echo $$")]]) {
    repo.git(
      "worktree",
      "lock",
      "--reason",
      `claude session ${name} (pid ${pid})`,
      repo.lane(name, { [name]: "x\n" }).path,
    );
  }
  assertEquals(exits(4, repo.json("land", "--all")).json.leftOut, ["live"]);
  assertEquals(repo.branches(), ["live", "main"]);
});

crashTest("the landing of a detached worktree", (box) => {
  const repo = box.repo("repo", { ".gitignore": ".env\n" });
  const lane = detached(repo, "codex", { a: "a\n" }).write({ ".env": "secret\n" });
  const tip = lane.tip("HEAD");
  const args = ["land", "../codex", "--strategy", "squash"];
  const verify = (turn) => {
    assertEquals(repo.git("rev-list", tip, "--not", "--all"), "");
    recover(repo, turn, args);
    assertEquals([repo.read("a"), lane.has(), repo.git("worktree", "list").split("\n").length], [
      "a\n",
      false,
      1,
    ]);
    finishWith(repo, "undo");
    assertEquals([lane.tip("HEAD"), lane.read(".env"), lane.status()], [tip, "secret\n", ""]);
  };
  return { folder: repo, args, verify };
}, { sample: 1 });

test("a detached worktree that another caller removes meanwhile does not stop a landing", (box) => {
  const repo = box.repo();
  repo.lane("a", { a: "a\n" });
  repo.sh("git worktree add -q --detach ../other");
  box.at("other").commit({ other: "x\n" });
  box.onGitCall("*rev-list*--branches*", `git -C '${repo.path}' worktree remove ../other`);
  assertEquals(exits(0, repo.json("land", "a")).json.warnings, []);
  assertEquals(repo.read("a"), "a\n");
});

for (const command of [["land", "--all"], ["doctor"], ["clean", "--stale", "0"]]) {
  test(`${command.join(" ")} goes on when a lane's worktree is removed meanwhile`, (box) => {
    const repo = box.repo();
    const lane = repo.lane("a", { a: "a\n" });
    const remove = `git -C '${repo.path}' worktree remove '${lane.path}'`;
    box.onGitCall("*status*|*ls-files*", remove);
    exits(0, repo.json(...command));
    assertEquals(lane.has(), false);
  });
}
