import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { numbered, states } from "../support/landing.ts";
import { exits, STRATEGIES, test } from "../support/sandbox.ts";

test.quick("undo moves the target back, and restores lanes with their ignored files and reflogs", (box) => {
  const repo = box.repo("repo", { ".gitignore": ".env\n" });
  const lane = repo.lane("a", { a: "a\n" }).write({ ".env": "secret\n" });
  repo.branch("b", { b: "b\n" });
  const look = () => [
    repo.tip("main"),
    repo.git("branch", "-vv"),
    lane.git("reflog"),
    repo.git("reflog", "b"),
    lane.read(".env"),
  ];
  const before = look();
  const { id } = exits(0, repo.json("land", "a", "b")).json;
  box.unchangedBy(() => exits(1, repo.holdfast("undo")));
  assertEquals(exits(0, repo.json("undo")).json.mode, "moved-back");
  assertEquals([look(), repo.status(), lane.status(), repo.has("a")], [before, "", "", false]);
  for (const args of [[], [id]]) box.unchangedBy(() => exits(1, repo.json("undo", ...args)));
  exits(0, repo.json("land", "a", "b"));
});

for (const strategy of STRATEGIES) {
  test(`${strategy}: after later commits, undo reverts only the landing's own changes`, (box) => {
    const repo = box.repo("repo", { f: numbered() });
    repo.lane("a", { a: "a\n", f: numbered({ 2: "a" }) });
    const { id } = exits(0, repo.json("land", "a", "--strategy", strategy)).json;
    const later = repo.commit({ theirs: "x\n", f: numbered({ 2: "a", 18: "theirs" }) });
    assertStringIncludes(exits(0, repo.holdfast("undo", id, "--yes")).stdout, "--reapply");
    assertEquals([repo.tip("main^"), repo.files("main"), repo.read("f")], [
      later,
      ["f", "theirs"],
      numbered({ 18: "theirs" }),
    ]);
    assertEquals(states(exits(1, repo.json("land", "a")).json), { a: "reverted" });
    exits(0, repo.json("land", "a", "--reapply", "--strategy", strategy));
    assertEquals(repo.read("f"), numbered({ 2: "a", 18: "theirs" }));
  });
}

test.quick("undo refuses a revert that conflicts, and an edit in its way", (box) => {
  const repo = box.repo();
  repo.lane("a", { a: "a\n" });
  exits(0, repo.json("land", "a"));
  repo.write({ a: "mine\n" });
  assertEquals(box.unchangedBy(() => exits(1, repo.json("undo"))).json.error.code, "in-the-way");
  repo.commit({});
  assertEquals(box.unchangedBy(() => exits(1, repo.json("undo"))).json.error.code, "undo-conflict");
});

test("undo overwrites no branch or folder that has taken a lane's place", (box) => {
  const repo = box.repo();
  const [, b] = ["a", "b"].map((name) => repo.lane(name, { [name]: "x\n" }));
  exits(0, repo.json("land", "a", "b"));
  const newcomer = repo.git("branch", "a") || repo.tip("a");
  b.write({ mine: "mine\n" });
  const { stderr } = exits(0, repo.json("undo"));
  assertEquals([repo.tip("a"), b.read("mine"), b.has("b"), repo.branches()], [newcomer, "mine\n", false, [
    "a",
    "b",
    "main",
  ]]);
  assert(/another branch has its name/.test(stderr) && /is in use again/.test(stderr), stderr);
});

test("without an id, a lane means its own landing, and several open ones must be named", (box) => {
  const repo = box.repo("repo", { f: "0\n" });
  const [a, , bystander] = ["a", "b", "bystander"].map((name) => repo.lane(name, { f: `${name}\n` }));
  repo.commit({ f: "main\n" });
  const ids = ["a", "b"].map((name) => exits(3, repo.json("land", name)).json.id);
  assertEquals(exits(2, repo.json("resume")).json.ids.sort(), [...ids].sort());
  assertEquals(exits(0, a.json("abort")).json.id, ids[0]);
  for (const command of ["abort", "undo"]) box.unchangedBy(() => exits(2, bystander.json(command)));
  assertEquals(exits(0, repo.json("abort")).json.id, ids[1]);
});

test("gc asks, and takes only finished landings that are old enough and were not written to", (box) => {
  const repo = box.repo("repo", { f: "0\n" });
  const ids = ["a", "written"].map((
    name,
  ) => (repo.lane(name, { [name]: "x\n" }), exits(0, repo.json("land", name)).json.id));
  repo.branch("c", { f: "c\n" });
  repo.commit({ f: "main\n" });
  const open = exits(3, repo.json("land", "c")).json;
  assertEquals(box.unchangedBy(() => exits(0, repo.json("gc"))).json.removed, []);

  repo.commit({ "holdfast.jsonc": '{"keepTrashDays": 0}' });
  repo.sh(`cd .git/holdfast/trash/${ids[1]}/*/files; echo late > late`);
  box.unchangedBy(() => exits(1, repo.holdfast("gc")));
  const { json } = exits(0, repo.json("gc"));
  assertEquals([json.removed, json.kept.map(({ id }) => id)], [[ids[0]], [ids[1]]]);
  assertEquals(exits(0, repo.json("gc", "--all")).json.removed, []);
  assertEquals(
    repo.git("for-each-ref", "--format=%(refname)", "refs/holdfast"),
    `refs/holdfast/landed/${ids[1]}\nrefs/holdfast/open/${open.id}`,
  );
  assertEquals(repo.sh(`ls .git/holdfast/trash; test -f '${open.conflict.worktree}/f'`), ids[1]);
});

test("undo brings back a lane that the landing kept and someone has removed since", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { a: "a\n" });
  const { id, lanes } = exits(0, lane.json("land")).json;
  const cleaned = exits(0, repo.json("clean")).json;
  exits(0, repo.json("undo", id));
  assertEquals([repo.has("a"), repo.tip("a")], [false, lanes[0].tip]);
  exits(0, repo.json("undo", cleaned.id));
  assertEquals(lane.status(), "");
});

const REWRITES = {
  "an amend": "git commit -q --amend -m 'Another message'",
  "a rebase": `git switch -qc upstream main^; echo x >x; git add x; git commit -qm x
    git switch -q main; git rebase -q upstream`,
};

for (const [rewrite, script] of Object.entries(REWRITES)) {
  test(`undo takes the content out after ${rewrite} of the target`, (box) => {
    const repo = box.repo();
    repo.lane("a", { a: "a\n" });
    const { id } = exits(0, repo.json("land", "a")).json;
    repo.sh(script);
    assertEquals([exits(0, repo.json("undo", id)).json.mode, repo.has("a")], ["reverted", false]);
  });
}

test("undo leaves a target that was reset to before the landing", (box) => {
  const repo = box.repo("repo", { f: numbered() });
  repo.lane("a", { f: numbered({ 2: "a" }) });
  const { id } = exits(0, repo.json("land", "a")).json;
  repo.git("reset", "-q", "--hard", "HEAD^");
  const tip = repo.commit({ f: numbered({ 2: "other" }) });
  assertEquals([exits(0, repo.json("undo", id)).json.mode, repo.tip("main")], ["nothing", tip]);
});

test("undo refuses content that lives on under another name, until it is taken out", (box) => {
  const repo = box.repo();
  repo.lane("a", { a: numbered() });
  const { id } = exits(0, repo.json("land", "a")).json;
  repo.commit({ a: null, moved: numbered() });
  repo.commit({ moved: numbered() + "much more\n".repeat(100) });
  assertStringIncludes(box.unchangedBy(() => exits(1, repo.json("undo", id))).json.error.message, "moved");
  repo.commit({ moved: "much more\n".repeat(100) });
  exits(0, repo.json("undo", id));
  assertEquals(repo.branches(), ["a", "main"]);
});

test("undo leaves a kept lane that a later landing removed to the undo of that landing", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { one: "1\n" });
  const first = exits(0, repo.json("land", "a", "--keep")).json.id;
  const tip = lane.commit({ two: "2\n" });
  const second = exits(0, repo.json("land", "a")).json.id;
  assertStringIncludes(
    exits(0, repo.json("undo", first)).stderr,
    `holdfast undo ${second} --yes brings it back`,
  );
  exits(0, repo.json("undo", second));
  assertEquals([lane.tip("HEAD"), repo.files("main")], [tip, ["README.md"]]);
});

test("undo passes over a landing that changed nothing, and such a landing does not offer it", (box) => {
  const repo = box.repo();
  for (const name of ["a", "b"]) repo.branch(name, { [name]: `${name}\n` });
  exits(0, repo.json("land", "a"));
  const real = exits(0, repo.json("land", "b")).json.id;
  const again = exits(0, repo.holdfast("land", "a", "b", "--yes"));
  assertEquals(`${again.stdout}${again.stderr}`.includes("To take it back"), false);
  assertEquals([exits(0, repo.json("undo")).json.id, repo.has("b")], [real, false]);
});

for (const holder of ["updated", "started", "detached"]) {
  test(`undone work does not come back with a lane that was ${holder} after its landing`, (box) => {
    const repo = box.repo();
    repo.lane("bad", { bad: "bad\n" });
    let good = holder === "updated" ? repo.lane("good", { early: "early\n" }) : null;
    exits(0, repo.json("land", "bad"));
    if (good) exits(0, repo.json("update", "good"));
    else {
      repo.git("worktree", "add", "-q", ...holder === "detached" ? ["--detach"] : [], box.file("good"));
      good = box.at("good");
    }
    const { mode } = exits(0, repo.json("undo")).json;
    good.commit({ good: "good\n" });
    exits(0, repo.json("land", holder === "detached" ? good.path : "good"));
    assertEquals([repo.has("good"), repo.has("bad"), mode], [true, false, "reverted"]);
  });
}

test("undo refuses a rebased landing whose line was changed since, but not one that was reset away", (box) => {
  const repo = box.repo("repo", { f: numbered() });
  const base = repo.tip("main");
  repo.branch("up", { up: "up\n" });
  repo.lane("a", { f: numbered({ 2: "a" }) });
  const { id } = exits(0, repo.json("land", "a")).json;
  repo.commit({ f: numbered({ 2: "a, and more" }) });
  repo.git("rebase", "-q", "up");
  assertEquals(box.unchangedBy(() => exits(1, repo.json("undo", id))).json.error.code, "undo-conflict");
  repo.git("reset", "-q", "--hard", base);
  repo.commit({ f: numbered({ 2: "other" }) });
  assertEquals(exits(0, repo.json("undo", id)).json.mode, "nothing");
});

test("undo refuses a landing whose new file was renamed by an amend", (box) => {
  const repo = box.repo();
  repo.lane("a", { a: numbered() });
  exits(0, repo.json("land", "a"));
  repo.sh("git mv a moved; git commit -q --amend --no-edit");
  assertEquals(box.unchangedBy(() => exits(1, repo.json("undo"))).json.error.code, "undo-conflict");
});
