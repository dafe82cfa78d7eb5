import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import fs from "node:fs";
import { killedAt, states } from "../support/landing.ts";
import { BINARY, exits, test } from "../support/sandbox.ts";

test.quick("start makes the branch and the worktree, applies copy and setup, and prints only the path", (box) => {
  const config = { copy: [".env", "certs/dev.pem"], setup: 'echo noise; echo "$HOLDFAST_LANE" > made' };
  const repo = box.repo("repo", {
    ".gitignore": ".env\nmade\ncerts/\n",
    "holdfast.jsonc": JSON.stringify(config),
  });
  repo.write({ ".env": "secret\n", "certs/dev.pem": "dev\n", "certs/live.pem": "live\n" });
  const lane = repo.at("../repo.worktrees/agent-one");
  assertEquals(exits(0, repo.holdfast("start", "agent/one")).stdout, `${lane.path}\n`);
  assertEquals([lane.git("branch", "--show-current"), lane.read(".env"), lane.read("made")], [
    "agent/one",
    "secret\n",
    "agent/one\n",
  ]);
  assertEquals([lane.sh("ls certs"), repo.status()], ["dev.pem", ""]);
  assertEquals(
    box.unchangedBy(() => exits(1, repo.json("start", "agent/one"))).json.error.code,
    "lane-exists",
  );
});

test("start takes --base and --path, and its record tells an empty lane without a reflog", (box) => {
  const repo = box.repo();
  const base = repo.branch("below", { below: "x\n" });
  assertEquals(exits(0, repo.json("start", "a", "--base", "below", "--path", "../here")).json.base, base);
  assert(box.has("here/below"));
  repo.sh("git merge -q --no-ff --no-edit below; git reflog expire --expire=now --all");
  assertEquals(states(exits(1, repo.json("verify", "a")).json), { a: "empty" });
  for (
    const [code, ...args] of [[2, "a..b"], [2], [1, "b", "--base", "nope"], [1, "b", "--path", "../here"], [
      1,
      "a/b",
    ]]
  ) {
    box.unchangedBy(() => exits(code, repo.json("start", ...args)));
  }
});

test("start uses the remote's branch, never a new one that hides it", (box) => {
  const tip = box.repo("origin").branch("a", { a: "a\n" });
  box.git("clone", "-q", "origin", "clone");
  const clone = box.at("clone");
  assertEquals(exits(0, clone.json("start", "a", "--base", "main")).json.tip, tip);
  assertEquals(clone.git("rev-parse", "--abbrev-ref", "a@{upstream}"), "origin/a");
  assertEquals(states(exits(0, clone.json("land", "--all")).json), { a: "landed" });
});

test("a branch without a worktree needs --recover, which is never silent", (box) => {
  const repo = box.repo();
  const tip = repo.branch("plain", { work: "x\n" });
  assertEquals(box.unchangedBy(() => exits(1, repo.json("start", "plain"))).json.error.remedies, [
    "holdfast start plain --recover",
  ]);
  assertStringIncludes(
    exits(0, repo.holdfast("start", "plain", "--recover", "--quiet")).stderr,
    "Recovered plain",
  );
  assertEquals(repo.at("../repo.worktrees/plain").tip("HEAD"), tip);
});

test("start --recover recovers every orphan, and nothing else", (box) => {
  const repo = box.repo();
  repo.branch("bystander", { x: "x\n" });
  for (const name of ["deleted", "removed", "fine"]) exits(0, repo.json("start", name));
  fs.rmSync(repo.file("../repo.worktrees/deleted"), { recursive: true });
  repo.git("worktree", "remove", "../repo.worktrees/removed");
  killedAt(repo, '*"worktree add"*', "after", "start", "half");
  repo.write({ ".git/worktrees/half/commondir": "" });
  exits(1, repo.json("start", "half"));
  assertEquals(exits(0, repo.json("start", "--recover")).json.lanes.map(({ name }) => name).sort(), [
    "deleted",
    "half",
    "removed",
  ]);
  for (const name of ["deleted", "half", "removed"]) {
    assertEquals(repo.at(`../repo.worktrees/${name}`).git("status", "--short", "--branch"), `## ${name}`);
  }
  assertEquals(exits(0, repo.json("start", "--recover")).json.lanes, []);
});

test("a failing setup leaves the lane to be recovered", (box) => {
  const repo = box.repo("repo", {
    "holdfast.jsonc": JSON.stringify({ setup: `test -f '${box.file("ok")}'` }),
  });
  assertEquals(exits(3, repo.json("start", "a")).json.error.remedies, ["holdfast start a --recover"]);
  box.write({ ok: "" });
  exits(0, repo.json("start", "a", "--recover"));
});

test("ten starts at once all succeed", async (box) => {
  const repo = box.repo();
  const results = await Promise.all(
    Array.from({ length: 10 }, (_, at) => repo.spawn(BINARY, ["start", `l${at}`]).done),
  );
  assertEquals(new Set(results.map((result) => exits(0, result).stdout)).size, 10);
});

test("update merges the target into a clean lane, and leaves a conflict in its worktree", (box) => {
  const repo = box.repo("repo", { f: "0\n" });
  const [clean, clash, fresh] = [
    repo.lane("clean", { a: "a\n" }),
    repo.lane("clash", { f: "lane\n" }),
    repo.lane("fresh"),
  ];
  const tip = repo.commit({ f: "main\n" });
  clean.write({ wip: "x\n" });
  assertEquals(box.unchangedBy(() => exits(1, clean.json("update"))).json.error.code, "dirty-lane");
  clean.write({ wip: null });
  assertEquals([clean, clean, fresh].map((lane) => exits(0, lane.json("update")).json.mode), [
    "merge",
    "up-to-date",
    "fast-forward",
  ]);
  assertEquals([clean.tip("HEAD^2"), clean.read("f"), clean.status(), repo.tip("main")], [
    tip,
    "main\n",
    "",
    tip,
  ]);

  assertEquals(exits(3, repo.json("update", "clash")).json.conflict, {
    lane: "clash",
    paths: ["f"],
    worktree: clash.path,
  });
  assertMatch(clash.read("f"), /^<<<<<<< /);
  clash.sh("echo both > f; git add f; git commit -q --no-edit");
  assertEquals(states(exits(0, repo.json("land", "--all")).json), {
    clash: "landed",
    clean: "landed",
    fresh: "empty",
  });
});

test("update neither resurrects what a squashed lane deleted, nor pulls a revert in unasked", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { gone: "x\n", stays: "x\n" });
  exits(0, repo.json("land", "a", "--strategy", "squash", "--keep"));
  lane.commit({ gone: null });
  exits(0, lane.json("update"));
  assertEquals(lane.files("HEAD"), ["README.md", "stays"]);
  exits(0, repo.json("land", "a", "--strategy", "squash"));
  assertEquals(repo.files("main"), ["README.md", "stays"]);

  const other = repo.lane("b", { b: "x\n" });
  repo.sh("git merge -q --no-ff --no-edit b; git revert --no-edit -m1 HEAD");
  assertEquals(box.unchangedBy(() => exits(1, other.json("update"))).json.error.code, "content-lost");
});

test("start needs no clear target when it is given a base", (box) => {
  const repo = box.repo();
  repo.git("branch", "master");
  assertEquals(exits(0, repo.json("start", "a", "--base", "master")).json.base, repo.tip("master"));
});

test("update refuses a lane whose worktree lost its link in a move, until doctor has mended it", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { a: "a\n" });
  repo.commit({ x: "x\n" });
  box.sh("mv repo renamed");
  const renamed = box.at("renamed");
  assertMatch(
    box.unchangedBy(() => exits(1, renamed.json("update", "a"))).json.error.message,
    /lost its link/,
  );
  exits(0, renamed.json("doctor", "--fix"));
  exits(0, renamed.json("update", "a"));
  assertEquals([lane.status(), lane.has("x")], ["", true]);
});
