// `update` in a stack, and `undo` of an update.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { numbered } from "../support/landing.ts";
import { projectIn, projectWith, ruled } from "../support/rules.ts";
import { exits, test } from "../support/sandbox.ts";
import {
  amend,
  filesAt,
  followRemedy,
  modesOf,
  refused,
  stackScene,
  subjectsOf,
  tipsOf,
  WHOLE,
} from "../support/stack.ts";

const WORK = ["work of a", "work of b", "work of c"];

test.quick("update merges the parent, then the target, and undo takes both back", (box) => {
  const { repo, a, b } = stackScene(box, "start");
  a.commit({ later: "x\n" });
  const before = tipsOf(repo);
  const { stdout, stderr } = exits(0, b.holdfast("update", "--yes"));
  assertStringIncludes(stdout, "Updated b from a and main by merge");
  assertEquals(b.git("rev-parse", "HEAD^^2", "HEAD^2"), repo.git("rev-parse", "a", "main"));
  const { mode, id, parent } = exits(0, b.json("update")).json;
  assertEquals([mode, id, parent], ["up-to-date", null, "a"]);
  followRemedy(repo, /holdfast undo \w+/.exec(stderr)[0]);
  assertEquals([tipsOf(repo), b.status(), b.has("later")], [before, "", false]);
});

const REWRITES = {
  amended: ({ a }) => amend(a, { extra: "x\n" }),
  rebased: ({ a }) => a.sh("echo x >extra; git add extra; git commit -qm extra; git rebase -q main"),
  "squashed in by git": ({ repo, a }) => {
    a.commit({ extra: "x\n" });
    repo.sh(
      `git merge -q --squash a; git commit -qm squashed; git worktree remove '${a.path}'; git branch -qD a`,
    );
  },
  "squashed in by land": ({ repo, a }) => {
    a.commit({ extra: "x\n" });
    exits(0, repo.json("land", "a", "--strategy", "squash"));
  },
};

for (const [at, [how, rewrite]] of Object.entries(REWRITES).entries()) {
  test(`update --all replays the lanes above a parent that was ${how}`, (box) => {
    const scene = stackScene(box, at % 2 ? "start" : "git");
    const { repo, b, c } = scene;
    const before = repo.git("rev-parse", "a", "b", "c").split("\n");
    rewrite(scene);
    const updated = exits(0, repo.json("update", "--all"));
    assertEquals(modesOf(updated).slice(-2), ["b rebase", "c rebase"]);
    assertEquals([filesAt(repo, "c"), b.status(), c.status()], [{ ...WHOLE, extra: "x\n" }, "", ""]);
    assertEquals(subjectsOf(repo, "b..c"), ["work of c"]);
    assert(!repo.git("rev-list", "c").includes(before[0]), "c still has the parent's old commit");
    assertEquals(exits(0, repo.json("update", "--all")).json.id, null);

    exits(0, repo.json("undo", updated.json.id));
    assertEquals([b.tip("HEAD"), c.tip("HEAD"), c.status()], [before[1], before[2], ""]);
    for (const lane of [b, c]) assertEquals(exits(0, lane.json("update")).json.mode, "rebase");
    exits(0, repo.json("land", "c", "--strategy", "squash"));
    assertEquals([filesAt(repo), subjectsOf(repo, "-2")], [{ ...WHOLE, extra: "x\n" }, WORK.slice(1)]);
  });
}

test("what an amended parent has given up does not come back with its child", (box) => {
  const repo = box.repo();
  const parent = repo.lane("parent", { kept: "x\n", secret: "x\n" });
  const child = repo.lane("child", { child: "x\n" }, "parent");
  repo.commit({ other: "x\n" });
  exits(0, child.json("update"));
  amend(parent, { secret: null });
  exits(0, child.json("update"));
  exits(0, repo.json("land", "child"));
  assertEquals(repo.files("main"), ["README.md", "child", "kept", "other"]);
  assertEquals(repo.git("log", "--format=%h", "main", "--", "secret"), "");
});

test("a lane with no commit of its own follows its amended parent", (box) => {
  const repo = box.repo();
  const parent = repo.lane("parent", { one: "x\n" });
  exits(0, repo.json("start", "idle", "--base", "parent"));
  amend(parent, { one: "amended\n" });
  exits(0, repo.json("update", "idle"));
  assertEquals(repo.tip("idle"), repo.tip("parent"));
});

test("a lane that git has rebased on the target does not land its copies of the parents' commits", (box) => {
  const { repo, b } = stackScene(box, "start");
  b.git("rebase", "-q", "main");
  assertEquals(exits(0, repo.json("diff", "b")).json.files.map(({ path }) => path), [
    "b",
    "scratch",
    "shared",
  ]);
  followRemedy(repo, refused("parent-rewritten", repo, "land", "b").remedies[0]);
  exits(0, repo.json("update", "c"));
  exits(0, repo.json("land", "c", "--strategy", "squash"));
  assertEquals([filesAt(repo), subjectsOf(repo, "-3")], [WHOLE, WORK]);
});

test("what a lane has put into its copy of the parent's commit is its own, and outlasts an update", (box) => {
  const { repo, b } = stackScene(box, "start");
  b.commit({ fixed: "x\n" }, "fixup! work of a");
  b.sh("GIT_SEQUENCE_EDITOR=: git rebase -q -i --autosquash main");
  exits(0, repo.json("update", "--all", "--rebase"));
  assertEquals(b.read("fixed"), "x\n");
});

test("update --rebase makes one line of a stack, and keeps each commit's author and message", (box) => {
  const { repo, b } = stackScene(box);
  b.sh("git commit -q --allow-empty --author 'Ann <ann@example.com>' -m 'empty' -m 'A body.'");
  exits(0, repo.json("update", "--all"));
  assertEquals(modesOf(exits(0, repo.json("update", "--all", "--rebase"))), [
    "a rebase",
    "b rebase",
    "c rebase",
  ]);
  assertEquals(subjectsOf(repo, "main..c"), ["work of a", "work of b", "empty", "work of c"]);
  assertEquals([repo.tip("c~4"), repo.tip("c~3"), repo.tip("c^")], [
    repo.tip("main"),
    ...tipsOf(repo).slice(0, 2),
  ]);
  assertEquals([b.git("log", "-1", "--format=%an %b"), filesAt(repo, "c")], ["Ann A body.\n", WHOLE]);
  assertEquals(exits(0, repo.json("update", "--all", "--rebase")).json.id, null);
});

test("a dirty lane is not replayed, nor is the lane above it", (box) => {
  const { repo, a, b } = stackScene(box);
  amend(a, { extra: "x\n" });
  b.write({ b: "edited\n" });
  const before = tipsOf(repo).slice(1);
  refused("dirty-lane", b, "update");
  refused("dirty-lane", b, "update", "--rebase");
  refused("parent-rewritten", repo, "update", "c");
  assertEquals(modesOf(exits(4, repo.json("update", "--all"))), ["a merge", "b dirty", "c skipped"]);
  assertEquals([tipsOf(repo).slice(1), b.read("b")], [before, "edited\n"]);
});

test("a replay settles conflicts by the rules, in each of its commits", (box) => {
  const repo = ruled(box);
  const lane = repo.lane("y", projectWith("y"));
  lane.commit({ second: "x\n" });
  repo.commit(projectWith("x"));
  assertEquals(exits(0, lane.json("update", "--rebase")).json.resolutions.length, 3);
  assertEquals([projectIn(lane), lane.tip("HEAD~2")], [projectWith("x", "y"), repo.tip("main")]);
  assertEquals(lane.git("diff", "--name-only", "HEAD^", "HEAD"), "second");
});

for (const ending of ["git add shared", "git commit -qam resolved"]) {
  test(`a replay that conflicts is resolved in the lane, and concluded after ${ending}`, (box) => {
    const { repo, b, c } = stackScene(box);
    amend(b, { shared: numbered({ 2: "b" }) });
    const before = c.tip("HEAD");
    assertEquals(modesOf(exits(4, repo.json("update", "--all"))), ["a merge", "b merge", "c conflict"]);
    assertEquals([c.tip("HEAD"), c.status()], [before, ""]);
    assertEquals(exits(3, c.json("update")).json.conflict.paths, ["shared"]);
    c.git("merge", "--abort");
    assertEquals([c.tip("HEAD"), c.status()], [before, ""]);
    exits(3, c.json("update"));
    c.write({ shared: numbered({ 2: "b and c" }) }).sh(ending);
    assertEquals(exits(0, c.json("update")).json.mode, "rebase");
    assertEquals([c.tip("HEAD^"), subjectsOf(repo, "b..c"), c.status()], [b.tip("HEAD"), ["work of c"], ""]);
    assertEquals(filesAt(repo, "c"), { ...WHOLE, shared: numbered({ 2: "b and c" }) });
    exits(0, c.json("undo"));
    assertEquals([c.tip("HEAD"), c.status()], [before, ""]);
  });
}

test("a replay does not hide a merge that took the target's change back", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { a: "x\n" });
  repo.commit({ other: "x\n" });
  lane.git("merge", "-q", "--no-edit", "--strategy=ours", "main");
  followRemedy(lane, refused("taken-back", lane, "update", "--rebase").remedies[0]);
  exits(0, lane.json("update", "--rebase"));
  assertEquals([lane.files("HEAD"), subjectsOf(repo, "main..a")], [["README.md", "a", "other"], [
    "work of a",
  ]]);
});

/** A stack whose lanes each add one file, after its bottom lane was dropped. */
function afterDrop(box) {
  const repo = box.repo();
  const lanes = [["a", "main"], ["b", "a"], ["c", "b"]].map(([name, base]) =>
    repo.lane(name, { [name]: "x\n" }, base)
  );
  repo.lane("apart", { apart: "x\n" });
  assertEquals(exits(0, repo.json("drop", "a", "--dry-run")).json.children, [{
    name: "b",
    parent: "a",
    above: ["c"],
  }]);
  const { stderr } = exits(0, repo.holdfast("drop", "a", "--yes"));
  refused("parent-dropped", repo, "land", "c");
  refused("parent-dropped", repo, "update", "b");
  return { repo, b: lanes[1], ways: stderr.match(/holdfast update .*/g) };
}

test("drop names the children, which can go on without the parent's commits", (box) => {
  const { repo, ways } = afterDrop(box);
  followRemedy(repo, ways[0]);
  exits(0, repo.json("land", "c"));
  assertEquals(repo.files("main"), ["README.md", "b", "c"]);
});

test("a child can adopt the commits of its dropped parent, and undo takes that back", (box) => {
  const { repo, b, ways } = afterDrop(box);
  followRemedy(repo, ways[1]);
  exits(0, b.json("undo"));
  refused("parent-dropped", repo, "land", "c");
  followRemedy(repo, ways[1]);
  exits(0, repo.json("land", "c"));
  assertEquals(repo.files("main"), ["README.md", "a", "b", "c"]);
});

test("adopted commits stay the lane's own after a replay that conflicts", (box) => {
  const { repo, b } = stackScene(box, "start");
  repo.commit({ b: "main\n" });
  exits(0, repo.json("drop", "a"));
  exits(3, repo.json("update", "b", "--adopt", "--rebase"));
  b.sh("echo both >b; git add b");
  exits(0, repo.json("update", "b"));
  exits(0, repo.json("land", "b"));
  assertEquals(repo.files("main"), ["a", "b", "other", "shared"]);
});

test("adopted commits stay the lane's own for its child, after both were replayed", (box) => {
  const { repo } = stackScene(box, "start");
  exits(0, repo.json("drop", "a"));
  exits(0, repo.json("update", "b", "--adopt"));
  repo.commit({ newer: "x\n" });
  exits(0, repo.json("update", "b", "--rebase"));
  exits(0, repo.json("update", "c"));
  exits(0, repo.json("land", "c"));
  assertEquals(repo.files("main"), ["a", "b", "c", "newer", "other", "shared"]);
});

test("a lane whose own commit has landed gets it from the target, once a replay has left it behind", (box) => {
  const repo = box.repo();
  const a = repo.lane("a", { a: "a\n" });
  const b = repo.sandbox.at("lanes/b");
  exits(0, repo.json("start", "b", "--base", "a", "--path", b.path));
  b.commit({ b: "b\n" });
  repo.lane("c", null, "b");
  a.commit({ more: "first\n" });
  exits(0, repo.json("update", "b"));
  amend(a, { more: "amended\n" });
  exits(0, repo.json("land", "c", "--strategy", "rebase"));
  exits(0, repo.json("update", "b"));
  assertEquals(filesAt(repo, "b"), { ...filesAt(repo, "main"), more: "amended\n" });
});

test("a bare undo in a lane takes only that lane's last update or landing", (box) => {
  const repo = box.repo();
  const [x, y, idle] = ["x", "y", "idle"].map((name) => repo.lane(name, { [name]: "x\n" }));
  repo.commit({ other: "x\n" });
  const before = x.tip("HEAD");
  exits(0, repo.json("update", "--all"));
  exits(0, repo.json("land", "y", "--keep"));
  const [main, tipOfY] = [repo.tip("main"), y.tip("HEAD")];
  assertEquals(exits(0, x.json("undo")).json.kind, "update");
  assertEquals([x.tip("HEAD"), y.tip("HEAD"), repo.tip("main"), idle.has("other")], [
    before,
    tipOfY,
    main,
    true,
  ]);
  refused("nothing-open", x, "undo");

  exits(0, repo.json("land", "x", "idle", "--keep"));
  exits(0, x.json("undo"));
  assertEquals(repo.files("main"), ["README.md", "idle", "other", "y"]);
  y.commit({ more: "x\n" });
  exits(0, y.json("update"));
  exits(0, repo.json("undo", "y"));
  assertEquals(repo.files("main"), ["README.md", "idle", "other"]);
});

test("undo of an update keeps a lane's later work", (box) => {
  const { repo, b, c } = stackScene(box);
  const before = tipsOf(repo);
  const { id } = exits(0, repo.json("update", "--all")).json;
  b.write({ b: "edited\n" });
  refused("dirty-lane", repo, "undo", id);
  b.git("restore", "b");
  const tip = c.commit({ later: "x\n" });
  followRemedy(repo, refused("undo-conflict", repo, "undo", id).remedies[0]);
  assertEquals(tipsOf(repo), [before[0], before[1], tip]);
});

test("a replayed lane that deletes its parent's file has not landed, though the target once had its files", (box) => {
  const repo = box.repo();
  repo.lane("a", { x: "x\n" });
  repo.lane("b", { y: "y\n" }, "a");
  repo.lane("c", { y: null }, "b");
  repo.commit({ moved: "" });
  repo.git("revert", "--no-edit", "HEAD");
  exits(0, repo.json("land", "b", "--strategy", "rebase"));
  exits(0, repo.json("update", "c"));
  exits(0, repo.json("land", "c"));
  assertEquals(repo.files("main"), ["README.md", "x"]);
});
