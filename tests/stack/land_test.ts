// However a stack lands, the target gets the same files, and each lane has a commit, a message and an undo of its own.
import { assert, assertEquals, assertMatch } from "@std/assert";
import { relative } from "node:path";
import { addForge, openRequest } from "../support/forge.ts";
import { numbered, states } from "../support/landing.ts";
import { QueueScene, resultsOf } from "../support/queue.ts";
import { exits, STRATEGIES, test } from "../support/sandbox.ts";
import {
  amend,
  filesAt,
  followRemedy,
  LANES,
  refused,
  stackIn,
  stackScene,
  subjectsOf,
  WHOLE,
} from "../support/stack.ts";

/** Each way is a series of landings. */
const WAYS = [["c"], ["--all"], ["c a b"], ["a", "b", "c"], ["a", "c"], ["b", "c", "a"], ["c", "a", "b"]];

/** The last three commits of the target are those of a, b and c, and hold the whole stack. */
function assertLandedInTurn(repo, strategy, tip = "main", named = LANES) {
  const { first: _, ...files } = filesAt(repo, tip);
  assertEquals(files, WHOLE);
  const subjects = subjectsOf(repo, "--first-parent", "-3", tip);
  for (const name of named) {
    assertMatch(
      subjects[LANES.indexOf(name)],
      new RegExp(strategy === "merge" ? `^Merge branch '${name}'` : `^work of ${name}$`),
    );
  }
  assertEquals(
    [2, 1, 0].map((back) => repo.git("diff", "--name-only", `${tip}~${back + 1}`, `${tip}~${back}`)),
    ["a\nscratch\nshared", "b\nscratch\nshared", "a\nc\nshared"],
  );
}

for (const [at, strategy] of STRATEGIES.entries()) {
  test(`a stack lands the same by ${strategy}, whole or in part, and in any order`, (box) => {
    const { repo } = stackScene(box, at === 1 ? "start" : "git");
    box.sh("mkdir saved; cp -a repo lanes saved");
    for (const way of WAYS) {
      box.sh("rm -rf repo lanes; cp -a saved/repo saved/lanes .");
      for (const words of way) exits(0, repo.json("land", ...words.split(" "), "--strategy", strategy));
      assertLandedInTurn(repo, strategy);
    }
  });

  test(`parents that land with their child by ${strategy} are named and kept, and each has its own undo`, (box) => {
    const { repo, a, b, c } = stackScene(box, at === 1 ? "git" : "start");
    const before = filesAt(repo);
    const { json } = exits(0, repo.json("land", "c", "--strategy", strategy));
    assertEquals(states(json), { a: "landed", b: "landed", c: "landed" });
    assertEquals([a.has(), b.has(), c.has()], [true, true, false]);
    refused("stacked-lane", repo, "undo", "a");
    for (const [name, below] of [["c", "b"], ["b", "a"]]) {
      exits(0, repo.json("undo", name));
      assertEquals(filesAt(repo), { ...filesAt(repo, below), other: "x\n" });
    }
    exits(0, a.json("undo"));
    assertEquals([filesAt(repo), c.status()], [before, ""]);
  });

  test(`the lanes of a stack land in one batch by ${strategy}`, async (box) => {
    const scene = new QueueScene(box, { strategy }, { shared: numbered() });
    const { repo } = stackIn(scene.repo);
    for (const result of await resultsOf(await scene.queueUp(["c", "a", "b"]))) exits(0, result);
    assertLandedInTurn(repo, strategy);
    assertEquals([scene.runs().length, repo.branches()], [2, ["main"]]);
  });

  test(`a stack is pushed in parts by ${strategy}`, (box) => {
    const { repo } = stackScene(box);
    const { origin } = addForge(repo);
    origin.write({ "hooks/update": null });
    for (const lane of ["a", "c"]) exits(0, repo.json("land", lane, "--push", "--strategy", strategy));
    assertLandedInTurn(origin, strategy);
  });

  test(`a stack lands by pull requests that the forge merges by ${strategy}`, (box) => {
    const { repo } = stackScene(box);
    const { origin, merge } = addForge(repo);
    const first = openRequest(repo, "a", "--strategy", strategy);
    assertEquals(exits(1, repo.json("land", "c", "--pr")).json.error.code, "landing-open");
    merge(first.pullRequest.branch, strategy);
    exits(0, repo.json("resume", first.id));
    const second = openRequest(repo, "c", "--strategy", strategy);
    assertLandedInTurn(origin, strategy, second.pullRequest.branch, ["b", "c"]);
    merge(second.pullRequest.branch, strategy);
    assertEquals(states(exits(0, repo.json("resume", second.id)).json), { b: "landed", c: "landed" });
    assertEquals([filesAt(origin), filesAt(repo)], [WHOLE, WHOLE]);
  });
}

test.quick("a parent lands only up to the commits that its child has", (box) => {
  const { repo, a } = stackScene(box, "start");
  a.commit({ later: "x\n" });
  a.write({ unsaved: "x\n" });
  exits(0, repo.json("land", "c", "--strategy", "squash"));
  assertLandedInTurn(repo, "squash");
  a.write({ unsaved: null });
  exits(0, repo.json("land", "a", "--strategy", "squash"));
  assertEquals(filesAt(repo), { ...WHOLE, later: "x\n" });
});

test("after another tool has squashed the parent in, the child brings only its own changes", (box) => {
  const repo = box.repo();
  const parent = repo.lane("parent", { kept: "x\n", debug: "x\n" });
  repo.lane("child", { child: "x\n" }, "parent");
  parent.commit({ debug: null });
  repo.sh("git merge -q --squash parent; git commit -qm squashed");
  assertEquals(exits(0, repo.json("diff", "child")).json.files.map(({ path }) => path), ["child"]);
  exits(0, repo.json("land", "child"));
  assertEquals(repo.files("main"), ["README.md", "child", "kept"]);
});

test("a child of a held or amended parent does not land, and the remedy gets it there", (box) => {
  const { repo, a } = stackScene(box);
  exits(0, repo.json("hold", "a"));
  refused("on-hold", repo, "land", "c");
  refused("nothing-to-land", repo, "land", "--all");
  exits(0, repo.json("hold", "--release", "a"));
  amend(a, { extra: "x\n" });
  followRemedy(repo, refused("parent-rewritten", repo, "land", "c").remedies[0]);
  exits(0, repo.json("land", "c"));
  assertEquals(filesAt(repo), { ...WHOLE, extra: "x\n" });
});

for (const copy of ["git branch backup work", "git branch --copy work backup"]) {
  test(`a backup is no parent: ${copy}`, (box) => {
    const repo = box.repo();
    const work = repo.lane("work", { one: "x\n" });
    repo.sh(copy);
    work.commit({ two: "x\n" });
    exits(0, repo.json("hold", "backup"));
    const { parent, files } = exits(0, repo.json("diff", "work")).json;
    assertEquals([parent, files.length], [null, 2]);
    const dropped = exits(0, repo.json("drop", "backup")).json;
    assertEquals(dropped.children, []);
    assertEquals(states(exits(0, repo.json("land", "work", "--strategy", "squash")).json), {
      work: "landed",
    });
    assert(repo.has("one") && repo.has("two"));
  });
}

test("parents keep their worktrees where the landing takes the place of one that stopped at a conflict", (box) => {
  const { repo, c } = stackScene(box);
  repo.commit({ c: "main\n" });
  exits(3, c.json("land"));
  c.sh("git merge -q main || { echo both >c; git commit -qam merge; }");
  exits(0, repo.json("land", "c"));
  assertEquals(repo.branches(), ["a", "b", "main"]);
});

test("an unnamed parent brings only its own commits, where the lane below it was rebased in", (box) => {
  const repo = box.repo();
  repo.lane("a", { a: "a\n" });
  repo.lane("b", { a: null, b: "b\n" }, "a");
  repo.commit({ moved: "" });
  exits(0, repo.json("land", "a", "--strategy", "rebase"));
  repo.lane("c", { c: "c\n" }, "b");
  exits(0, repo.json("update", "c"));
  exits(0, repo.json("land", "c", "--strategy", "squash"));
  assertEquals([repo.git("log", "-2", "--format=%s"), repo.files("main^")], ["work of c\nwork of b", [
    "README.md",
    "b",
    "moved",
  ]]);
});

const notes = (...added) =>
  `# Notes\n\n## Added\n\n- old\n${added.join("")}\n## Released\n\n## Fixed\n\n- older\n`;
const SECTION = "\n## Fixed\n\n- by a\n";

/** main has a squashed copy of a, which c has merged. git's merge of that copy and b has a's lines twice. */
function copyAndOriginal(box, config = {}) {
  const repo = box.repo("repo", { "notes.md": notes(), "holdfast.jsonc": JSON.stringify(config) });
  const lanes = {};
  const contents = { a: notes(SECTION), b: notes("- b\n", SECTION), c: notes("- b\n- c\n", SECTION) };
  for (const [at, name] of LANES.entries()) {
    lanes[name] = repo.lane(name, { "notes.md": contents[name] }, LANES[at - 1] ?? "main");
  }
  repo.sh("git merge -q --squash a && git commit -qm squashed");
  exits(0, repo.json("update", "c"));
  assertEquals(repo.show("c", "notes.md"), contents.c);
  return { repo, ...lanes, whole: contents.c };
}

for (const strategy of STRATEGIES) {
  test(`a ${strategy} stops where git's merge would drop lines that both sides have`, (box) => {
    const { repo, whole } = copyAndOriginal(box);
    const { conflict, error } = exits(3, repo.json("land", "c", "--strategy", strategy)).json;
    assertEquals(conflict.paths, ["notes.md"]);
    assertMatch(error.message, /git would drop lines of notes.md that both sides have/);
    const worktree = box.at(relative(box.path, conflict.worktree));
    assertEquals(worktree.status(), "AA notes.md");
    worktree.sh("sed -i.old '/^[<=>]\\{7\\}/d' notes.md; rm notes.md.old; git add notes.md");
    exits(0, repo.json("resume"));
    assertEquals(repo.show("main", "notes.md"), whole);
  });
}

test("an update stops there too, also with a rule for the file", (box) => {
  const { repo, c, whole } = copyAndOriginal(box, { conflicts: { "notes.md": "union" } });
  exits(0, repo.json("land", "b"));
  assertEquals(exits(3, repo.json("update", "c")).json.conflict.paths, ["notes.md"]);
  c.sh("sed -i.old '/^[<=>]\\{7\\}/d' notes.md; rm notes.md.old; git add notes.md");
  exits(0, repo.json("update", "c"));
  exits(0, repo.json("land", "c"));
  assertEquals(repo.show("main", "notes.md"), whole);
});

test("a lane in which plain git has made that merge is refused", (box) => {
  const { repo, c } = copyAndOriginal(box);
  exits(0, repo.json("land", "b"));
  c.git("merge", "--quiet", "--no-edit", "main");
  assert(!repo.show("c", "notes.md").includes("by a"));
  assertMatch(refused("taken-back", repo, "land", "c").message, /by a/);
});

test("an update knows the squashed commits that the parent has just brought", (box) => {
  const log = (...lines) => ({ "CHANGELOG.md": `## Unreleased\n\n${lines.join("\n")}\n` });
  const config = JSON.stringify({ conflicts: { "CHANGELOG.md": "union" } });
  const repo = box.repo("repo", { ...log("- old"), "holdfast.jsonc": config });
  const a = repo.lane("a", { a: "a\n" });
  repo.lane("b", { b: "b\n" }, "a");
  repo.lane("c", { c: "c\n" }, "b");
  a.commit(log("- old", "- by a"));
  exits(0, repo.json("update", "b"));
  exits(0, repo.json("land", "a", "--strategy", "squash"));
  const released = log("## 1.1.0", "", "- old", "- by a");
  repo.commit(released);
  exits(0, repo.json("update", "c"));
  assertEquals(repo.show("c", "CHANGELOG.md"), released["CHANGELOG.md"]);
});

const RENAME = "git mv notes.md moved.md; git commit -qm move";

for (const side of ["repo", "c"]) {
  const who = side === "c" ? "the lane" : "main";

  test(`a landing and an update stop there too, where ${who} has renamed the file`, (box) => {
    const { repo, c, whole } = copyAndOriginal(box);
    exits(0, repo.json("land", "b"));
    ({ repo, c })[side].sh(RENAME);
    assertEquals(exits(3, repo.json("land", "c")).json.conflict.paths, ["moved.md"]);
    exits(0, repo.json("abort"));
    assertEquals(exits(3, repo.json("update", "c")).json.conflict.paths, ["moved.md"]);
    c.sh("grep -v '^[<=>]\\{7\\}' moved.md >t; mv t moved.md; git add moved.md");
    exits(0, repo.json("update", "c"));
    exits(0, repo.json("land", "c"));
    assertEquals([repo.show("main", "moved.md"), repo.files("main").includes("notes.md")], [whole, false]);
  });

  test(`plain git's merge is refused also where ${who} has renamed the file since`, (box) => {
    const { repo, c } = copyAndOriginal(box);
    exits(0, repo.json("land", "b"));
    c.git("merge", "--quiet", "--no-edit", "main");
    ({ repo, c })[side].sh(RENAME);
    assertMatch(refused("taken-back", repo, "land", "c").message, /by a/);
  });
}

test("a squash of the bottom lane is not taken for that of a lane which takes its own parent's work back", (box) => {
  const repo = box.repo();
  repo.lane("a", { a: "a\n" });
  repo.lane("b", { debug: "b\n" }, "a");
  repo.lane("c", { debug: null }, "b");
  repo.sh("git merge -q --squash a && git commit -qm squashed");
  assertEquals(states(repo.json("verify", "a", "b", "c").json), {
    a: "landed",
    b: "ready",
    c: "ready",
  });
  exits(0, repo.json("update", "c", "--rebase"));
  exits(0, repo.json("land", "b", "c"));
  assertEquals(repo.files("main"), ["README.md", "a"]);
});

test("a parent stays landed when a merge of its child brings its squashed commits a second time", (box) => {
  const { repo } = stackScene(box, "start");
  exits(0, repo.json("land", "b", "--strategy", "squash", "--keep"));
  exits(0, repo.json("land", "c", "--strategy", "merge"));
  assertEquals(states(exits(0, repo.json("verify", "a", "b")).json), { a: "landed", b: "landed" });
});
