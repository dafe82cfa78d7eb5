import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import fs from "node:fs";
import { states } from "../support/landing.ts";
import { BINARY, exits, test, until } from "../support/sandbox.ts";
import { needs } from "../support/tools.ts";

/** The default of checkRetries. */
const RETRIES = 1;

test.quick("the check sees the combined lanes, prepared by copy and setup, and keeps its caches", (box) => {
  const check =
    "test -f a && test -f b && test -f .env && test -f cache/ready && test ! -f litter && touch litter && echo x >> cache/runs";
  const config = {
    check: `${check} && cp cache/runs '${box.file("runs")}' && echo dirt > a`,
    copy: [".env"],
    setup: "mkdir -p cache; touch cache/ready",
    caches: ["cache"],
  };
  const repo = box.repo("repo", { ".gitignore": ".env\ncache/\n", "holdfast.jsonc": JSON.stringify(config) })
    .write({ ".env": "x\n" });
  for (const name of ["a", "b", "c", "d"]) repo.branch(name, { [name]: `${name}\n` });
  exits(0, repo.json("land", "a", "b"));
  exits(0, repo.json("land", "c"));
  exits(0, repo.json("land", "d", "--no-check"));
  assertEquals([
    box.read("runs"),
    repo.read("a"),
    repo.status(),
    repo.git("worktree", "list").split("\n").length,
  ], ["x\nx\n", "a\n", "", 1]);
});

test("a failure is bisected to the first bad lane within the bound, and its log is kept", (box) => {
  const repo = box.repo();
  const names = Array.from({ length: 9 }, (_, at) => `l${at}`);
  for (const name of names) repo.branch(name, { [name]: "x\n" });
  for (const bad of ["l0", "l4", "l8"]) {
    box.write({ "tools/runs": "" });
    const check = `printf x >> '${box.file("tools/runs")}'; test ! -f ${bad} || { echo it broke; exit 9; }`;
    const { json } = box.unchangedBy(() => exits(1, repo.json("land", ...names, "--check", check)));
    assertEquals(json.lanes.filter(({ state }) => state === "failed").map(({ name }) => name), [bad]);
    assert(box.read("tools/runs").length <= Math.ceil(Math.log2(names.length)) + 2 + RETRIES);
    assertEquals(fs.readFileSync(json.check.log, "utf8"), "it broke\n");
  }
});

test("a target that was already failing blames no lane, and a lane that mends it lands", (box) => {
  const repo = box.repo();
  for (const name of ["a", "fix"]) repo.branch(name, { [name]: "x\n" });
  const { json } = exits(1, repo.json("land", "a", "--check", "test -f fix", "--skip-failing"));
  assertStringIncludes(json.error.message, "main was already failing");
  assertEquals(states(json), { a: "ready" });
  exits(0, repo.json("land", "a", "fix", "--check", "test -f fix"));
});

test("--skip-failing lands only a tree that passed, without the failing, the conflicting and the stacked", (box) => {
  const repo = box.repo();
  const lanes = {
    good: { f: "good\n" },
    bad: { bad: "x\n" },
    clash: { f: "clash\n" },
    left: { left: "x\n" },
    right: { right: "x\n" },
  };
  for (const [name, files] of Object.entries(lanes)) repo.branch(name, files);
  for (const below of ["bad", "clash"]) repo.branch(`on-${below}`, { [`on-${below}`]: "x\n" }, below);
  const check = `test ! -f bad && ! { test -f left && test -f right; } && git rev-parse HEAD^{tree} > '${
    box.file("passed")
  }'`;
  const args = [
    "land",
    ...Object.keys(lanes),
    "on-bad",
    "on-clash",
    "--skip-failing",
    "--strategy",
    "squash",
    "--check",
    check,
  ];
  const expected = {
    good: "landed",
    bad: "failed",
    clash: "conflict",
    left: "landed",
    right: "failed",
    "on-bad": "skipped",
    "on-clash": "skipped",
  };
  assertEquals(states(exits(4, repo.json(...args)).json), expected);
  assertEquals([repo.files("main"), box.read("passed").trim()], [
    ["README.md", "f", "left"],
    repo.tip("main^{tree}"),
  ]);
  assertEquals(states(exits(4, repo.json(...args)).json), expected);
  box.unchangedBy(() => exits(1, repo.json("land", "bad", "--skip-failing", "--check", check)));
});

test("checkTimeout ends a check that hangs", (box) => {
  const repo = box.repo();
  repo.branch("a", { a: "x\n" });
  // The lane is blamed only if the target alone passes within the limit, so a busy machine gets a longer one.
  for (let checkTimeout = 0.25;; checkTimeout *= 4) {
    repo.commit({ "holdfast.jsonc": JSON.stringify({ check: "test ! -f a || sleep 600", checkTimeout }) });
    const { check, lanes } = exits(1, repo.json("land", "a")).json;
    if (check.targetWasFailing && checkTimeout < 60) continue;
    return assertStringIncludes(lanes[0].reason, `timed out after ${checkTimeout} s`);
  }
});

for (const signal of ["SIGKILL", "SIGINT"]) {
  test(`${signal} leaves no check running`, async (box) => {
    const repo = box.repo();
    repo.branch("a", { a: "x\n" });
    const check = `test -f '${box.file("pid")}' || { (trap '' TERM; sleep 600) & echo $! > '${
      box.file("pid.new")
    }'; cd '${box.path}'; mv pid.new pid; wait; }`;
    const { child, done } = repo.spawn(BINARY, ["land", "a", "--yes", "--json", "--check", check]);
    await until(() => box.has("pid"));
    child.kill(signal);
    const result = await done;
    await until(
      () => !/^\s*[^Z\s]/.test(box.run("ps", ["-o", "state=", "-p", box.read("pid").trim()]).stdout),
      "the check to end",
    );
    assertEquals(repo.has("a"), false);
    if (signal === "SIGINT") exits(3, result);
    exits(0, repo.json("land", "a", "--check", check));
  }, needs("ps"));
}

test("a lane that conflicts only with a failing one lands after all", (box) => {
  const repo = box.repo();
  for (const name of ["bad", "good"]) repo.branch(name, { f: `${name}\n` });
  const { json } = exits(4, repo.json("land", "bad", "good", "--skip-failing", "--check", "! grep -q bad f"));
  assertEquals([states(json), repo.read("f")], [{ bad: "failed", good: "landed" }, "good\n"]);
});
