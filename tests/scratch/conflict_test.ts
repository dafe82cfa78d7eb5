import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { relative } from "node:path";
import { killedAt, numbered, PUBLISH, states } from "../support/landing.ts";
import { BINARY, exits, STRATEGIES, test } from "../support/sandbox.ts";

function scene(box, ...flags) {
  const repo = box.repo("repo", { f: numbered() });
  repo.branch("a", { f: numbered({ 2: "a" }), a: "a\n" });
  repo.branch("b", [{ f: numbered({ 2: "b" }) }, { b: "b\n" }]);
  repo.branch("c", { c: "c\n" });
  const { json } = exits(3, repo.json("land", "a", "b", "c", ...flags));
  const scratch = box.at(relative(box.path, json.conflict.worktree));
  const resolve = () => scratch.write({ f: numbered({ 2: "both" }) }).git("add", "f");
  return { repo, scratch, resolve, id: json.id };
}

for (const strategy of STRATEGIES) {
  test(`${strategy}: edit, git add, resume`, (box) => {
    const { repo, scratch, resolve } = scene(box, "--strategy", strategy);
    assertMatch(scratch.read("f"), /^<<<<<<< .*\na\n=======\nb\n>>>>>>> /m);
    assertEquals([repo.read("f"), repo.status()], [numbered(), ""]);
    assertMatch(box.unchangedBy(() => exits(3, repo.json("resume"))).json.error.message, /unmerged paths: f/);
    scratch.git("add", "f");
    assertMatch(
      box.unchangedBy(() => exits(3, repo.json("resume"))).json.error.message,
      /conflict markers in f/,
    );
    resolve();
    exits(0, scratch.json("resume"));
    assertEquals([repo.read("f"), repo.files("main"), repo.branches()], [numbered({ 2: "both" }), [
      "a",
      "b",
      "c",
      "f",
    ], ["main"]]);
    assertEquals([repo.git("worktree", "list").split("\n").length, repo.git("log", "-p", "-G<<<<")], [1, ""]);
  });

  test(`${strategy}: a resolution survives a kill, git gc and a moved target`, (box) => {
    const { repo, resolve } = scene(box, "--strategy", strategy);
    resolve();
    repo.branch("other", { f: numbered({ 18: "other" }) });
    exits(0, repo.json("land", "other"));
    repo.git("gc", "-q", "--prune=now");
    killedAt(repo, PUBLISH, "before", "resume");
    repo.sh("rm -r ../repo.holdfast .git/index.lock; git gc -q --prune=now");
    repo.commit({ later: "x\n" });
    exits(0, repo.json("resume"));
    assertEquals([repo.read("f"), repo.has("later"), repo.status()], [
      numbered({ 2: "both", 18: "other" }),
      true,
      "",
    ]);
  });
}

test("where the moved target conflicts with the resolution, that is shown, not picked", (box) => {
  const repo = box.repo("repo", { f: "0\n" });
  repo.branch("a", { f: "a\n" });
  repo.commit({ f: "first\n" });
  const settle = (text, { json }) =>
    box.sh(`cd '${json.conflict.worktree}'; cat f; echo ${text} > f; git add f`);
  settle("resolved", exits(3, repo.json("land", "a")));
  repo.commit({ f: "second\n" });
  assertMatch(settle("final", exits(3, repo.json("resume"))), /second\n=======\nresolved/);
  exits(0, repo.json("resume"));
  assertEquals(repo.read("f"), "final\n");
});

test.quick("a resolution may be committed, but not called off, left unstaged, or drop clean work", (box) => {
  const { repo, scratch, resolve } = scene(box);
  const refusal = () => box.unchangedBy(() => exits(3, repo.json("resume"))).json.error;
  scratch.git("merge", "--abort");
  scratch.sh(`${/git merge \w+/.exec(refusal().remedies[0])[0]} || :`);
  resolve();
  scratch.write({ f: "more\n" });
  assertMatch(refusal().message, /not staged: f/);
  resolve();
  for (const path of ["a", "b"]) {
    scratch.git("rm", "-qf", path);
    assertMatch(refusal().message, new RegExp(`not in conflict: ${path}`));
    scratch.write({ [path]: `${path}\n` }).git("add", path);
  }
  scratch.commit({ caller: "mended too\n" });
  assertStringIncludes(exits(0, repo.json("resume")).stderr, "also changes caller");
  assert(repo.has("caller"));
});

test("a lane whose side was not taken at all is kept", (box) => {
  const { repo, scratch } = scene(box);
  scratch.sh("git checkout -q --ours f; git add f");
  assertMatch(exits(0, repo.json("resume")).json.lanes[1].reason, /took none of its changes to f/);
  assertEquals(repo.branches(), ["b", "main"]);
});

test("resume --skip leaves the lane out and exits 4; skipping the only lane lands nothing", (box) => {
  const { repo } = scene(box);
  assertEquals(states(exits(4, repo.json("resume", "--skip")).json), {
    a: "landed",
    b: "skipped",
    c: "landed",
  });
  assertEquals([repo.files("main"), repo.branches()], [["a", "c", "f"], ["b", "main"]]);
  exits(3, repo.json("land", "b"));
  exits(1, repo.json("resume", "--skip"));
  assertEquals([repo.json("log").json.landings[0].outcome, repo.git("worktree", "list").split("\n").length], [
    "aborted",
    1,
  ]);
});

test.quick("abort sends the resolution to the trash, and changes nothing else", (box) => {
  const { repo, scratch, resolve } = scene(box);
  resolve();
  const { trash } = exits(0, repo.holdfast("abort", "--json")).json;
  assertEquals([box.sh(`cat '${trash}/files/f'`), scratch.has(), repo.branches().length], [
    numbered({ 2: "both" }).trim(),
    false,
    4,
  ]);
});

test("a failed check keeps the resolution open, where it can be mended", (box) => {
  const { repo, scratch, resolve } = scene(box, "--check", "! grep -q both f");
  resolve();
  assertEquals(states(exits(3, repo.json("resume")).json).b, "failed");
  scratch.write({ f: "better\n" }).git("add", "f");
  exits(0, repo.json("resume"));
  assertEquals(repo.read("f"), "better\n");
});

test("--resolve hands each conflict to a program, with no lock held, and verifies its result", (box) => {
  const repo = box.repo("repo", { f: "0\n" });
  for (const name of ["a", "b$(x)", "c"]) repo.branch(name, { f: `${name}\n` });
  repo.branch("other", { other: "x\n" });
  const lanes = ["land", "a", "b$(x)", "c", "--resolve"];
  for (const bad of ["true", "git add f", "exit 1"]) {
    assertEquals(exits(3, repo.json(...lanes, bad)).json.conflict.lane, "b$(x)");
  }
  const meanwhile = `'${BINARY}' -C '${repo.path}' land other --yes --wait 0`;
  exits(
    0,
    repo.json(
      ...lanes,
      `${meanwhile} && echo "$HOLDFAST_LANE" >> '${
        box.file("seen")
      }' && echo merged $HOLDFAST_LANE > $HOLDFAST_CONFLICTS && git add f`,
    ),
  );
  assertEquals([repo.read("f"), box.read("seen"), repo.branches()], ["merged c\n", "b$(x)\nc\n", ["main"]]);
});

test("--skip-failing gives up a lane that --resolve could not settle", (box) => {
  const repo = box.repo("repo", { f: "0\n" });
  for (const name of ["a", "b"]) repo.branch(name, { f: `${name}\n` });
  assertEquals(states(exits(4, repo.json("land", "a", "b", "--resolve", "true", "--skip-failing")).json), {
    a: "landed",
    b: "skipped",
  });
});

test("a dry run names every pair that conflicts, even behind one that falls out", (box) => {
  const repo = box.repo("repo", { f: "0\n", g: "0\n" });
  repo.branch("a", { f: "a\n" });
  repo.branch("b", { f: "b\n", g: "b\n" });
  repo.branch("c", { g: "c\n" });
  repo.branch("on-b", { more: "x\n" }, "b");
  const { json } = exits(
    1,
    repo.json("land", "a", "b", "c", "on-b", "--dry-run", "--check", `touch '${box.file("ran")}'`),
  );
  assertEquals(states(json), { a: "ready", b: "conflict", c: "ready", "on-b": "skipped" });
  assertEquals(json.conflicts.map(({ between, paths }) => `${between} ${paths}`), [
    "a,b f",
    "a,on-b f",
    "b,c g",
    "c,on-b g",
  ]);
  exits(
    0,
    repo.json("land", "a", "b", "c", "--dry-run", "--skip-failing", "--check", `touch '${box.file("ran")}'`),
  );
  assert(!box.has("ran"));
});

test("after a resolution and a failed check, status shows no conflict, and --skip means the failing lane", (box) => {
  const { repo, resolve } = scene(box, "--check", "test ! -f c");
  resolve();
  exits(3, repo.json("resume"));
  assertEquals(repo.json("status").json.landings[0].conflict, null);
  assertEquals(states(exits(4, repo.json("resume", "--skip")).json), {
    a: "landed",
    b: "landed",
    c: "failed",
  });
});
