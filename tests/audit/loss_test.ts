// Lanes that git calls up to date, and whether their content is really there.
import { assert, assertEquals, assertMatch } from "@std/assert";
import { numbered, states } from "../support/landing.ts";
import { exits, STRATEGIES, test } from "../support/sandbox.ts";

function laneOfTwoFiles(box) {
  const repo = box.repo("repo", { f: numbered() });
  const lane = repo.lane("a", { added: numbered({ 1: "a new file" }).replaceAll("line", "row") });
  lane.commit({ f: numbered({ 2: "a" }) });
  return { repo, lane };
}

const MERGE = "git merge -q --no-ff --no-edit a";
const SQUASH = "git merge -q --squash a; git commit -qm squashed";
const EDIT_FAR = "sed -i.bak 's/line 18/far/' f; rm f.bak; git commit -qam far";
const EDIT_SAME = "sed -i.bak 's/^a$/again/' f; rm f.bak; git commit -qam again";

const HISTORIES = {
  "merged": [MERGE, "landed"],
  "fast-forwarded": ["git merge -q --ff-only a", "landed"],
  "fast-forwarded, with later commits": [`git merge -q --ff-only a; ${EDIT_SAME}`, "landed"],
  "squashed, and the same lines edited": [`${SQUASH}; ${EDIT_SAME}`, "landed"],
  "squashed onto other edits, and the same lines edited": [`${EDIT_FAR}; ${SQUASH}; ${EDIT_SAME}`, "landed"],
  "cherry-picked": [`${EDIT_FAR}; git cherry-pick main..a`, "landed"],
  "merged and renamed": [`${MERGE}; git mv added moved; git mv f g; git commit -qm move`, "landed"],
  "merged, renamed and rewritten": [
    `${MERGE}; git mv added moved; git commit -qm move; echo new > moved; git commit -qam new`,
    "landed",
  ],
  "merged, and the edited file deleted": [`${MERGE}; git rm -q f; git commit -qm gone`, "landed"],
  "merged, reverted and restored": [
    `${MERGE}; git revert --no-edit -m1 HEAD; git revert --no-edit HEAD`,
    "landed",
  ],
  "merged and caught up with": [`${MERGE}; ${EDIT_FAR}; git -C ../lanes/a merge -q main`, "landed"],
  "half cherry-picked": ["git cherry-pick -x a^", "ready"],
  "merged and reverted": [`${MERGE}; git revert --no-edit -m1 HEAD`, "reverted"],
  "merged, reverted and edited elsewhere": [
    `${MERGE}; git revert --no-edit -m1 HEAD; ${EDIT_FAR}`,
    "reverted",
  ],
  "merged with -s ours": [`${EDIT_FAR}; git merge -q -s ours --no-edit a`, "reverted"],
  "fast-forwarded and reverted": ["git merge -q --ff-only a; git revert --no-edit a a^", "reverted"],
  "squashed and reverted": [`${SQUASH}; git revert --no-edit HEAD`, "reverted"],
  "merged, and one commit reverted": [`${MERGE}; git revert --no-edit a`, "partial"],
  "merged, and the new file deleted": [`${MERGE}; git rm -q added; git commit -qm gone`, "partial"],
};

for (const [history, [script, state]] of Object.entries(HISTORIES)) {
  test(`a lane that was ${history} is ${state}`, (box) => {
    const { repo } = laneOfTwoFiles(box);
    repo.sh(script);
    const { json } = box.unchangedBy(() => exits(state === "landed" ? 0 : 1, repo.json("verify", "a")));
    assertEquals(states(json), { a: state });
    assertMatch(json.lanes[0].reason, /\w/);
    exits(0, repo.json("clean"));
    assertEquals(repo.branches().includes("a"), state !== "landed");
  });
}

for (const strategy of STRATEGIES) {
  for (const goesOn of [false, true]) {
    test(`${strategy}: a reverted lane${goesOn ? " with one more commit" : ""} is refused until --reapply`, (box) => {
      const { repo, lane } = laneOfTwoFiles(box);
      const before = repo.tip("main");
      exits(0, repo.json("land", "a", "--strategy", strategy, "--keep"));
      repo.sh(`git restore -s ${before} -SW .; git commit -qm back; ${EDIT_FAR}`);
      if (goesOn) lane.commit({ more: "x\n" });
      const { json } = box.unchangedBy(() => exits(1, repo.json("land", "a", "--strategy", strategy)));
      assertEquals([json.error.code, states(json)], ["content-lost", { a: "reverted" }]);
      box.unchangedBy(() => exits(1, repo.json("clean", "a")));

      exits(0, repo.json("land", "a", "--strategy", strategy, "--reapply", "--keep"));
      assertEquals([repo.read("f"), repo.has("added"), repo.has("more")], [
        numbered({ 2: "a", 18: "far" }),
        true,
        goesOn,
      ]);
      exits(0, repo.json("verify", "a"));
    });
  }
}

test.quick("--reapply brings back only what was lost, and --accept-loss lets it go", (box) => {
  const { repo, lane } = laneOfTwoFiles(box);
  repo.sh(`${MERGE}; git rm -q added; git commit -qm gone; ${EDIT_SAME}`);
  lane.commit({ more: "x\n" });
  exits(0, repo.json("land", "a", "--reapply"));
  assertEquals([repo.read("f"), repo.files("main")], [numbered({ 2: "again" }), ["added", "f", "more"]]);
  exits(0, repo.json("undo"));
  exits(0, repo.json("land", "a", "--accept-loss"));
  assertEquals([repo.files("main"), repo.branches()], [["f", "more"], ["main"]]);
});

test("a lane with no commits is empty wherever it was started, and clean leaves it", (box) => {
  const repo = box.repo();
  repo.lane("a", { a: "a\n" });
  repo.lane("on-main");
  repo.lane("on-a", null, "a");
  const caughtUp = repo.lane("caught-up");
  exits(0, repo.json("land", "a", "--keep"));
  caughtUp.git("merge", "-q", "main");
  repo.git("-c", "core.logAllRefUpdates=false", "branch", "unlogged", "main^");
  const { json } = exits(0, repo.json("clean"));
  assertEquals(states(json), {
    a: "landed",
    "caught-up": "empty",
    "on-a": "empty",
    "on-main": "empty",
    unlogged: "empty",
  });
  assertEquals(repo.branches().length, 5);
  exits(1, repo.json("verify", "on-main"));
});

test.quick("clean keeps what the gate keeps, asks first, and can be undone", (box) => {
  const repo = box.repo("repo", { ".gitignore": ".env\n" });
  const lanes = ["a", "dirty", "lost"].map((name) => repo.lane(name, { [name]: "x\n" }));
  repo.sh("git merge -q --no-edit a dirty lost; git rm -q lost; git commit -qm lost");
  lanes[0].write({ ".env": "secret\n" });
  lanes[1].write({ wip: "wip\n" });
  const tip = repo.tip("main");
  const dry = box.unchangedBy(() => exits(0, repo.json("clean", "--dry-run"))).json;
  assertEquals(dry.lanes.map(({ kept }) => kept), [false, true, true]);
  box.unchangedBy(() => exits(1, repo.holdfast("clean")));

  exits(0, repo.json("clean", "--accept-loss"));
  assertEquals(repo.branches(), ["dirty", "main"]);
  exits(0, repo.json("undo"));
  assertEquals([repo.branches().length, lanes[0].read(".env"), repo.tip("main")], [4, "secret\n", tip]);
  assert(lanes[2].has("lost"));
});

test("verify finds a removed lane in the record of its landing", (box) => {
  const { repo } = laneOfTwoFiles(box);
  exits(0, repo.json("land", "a", "--strategy", "rebase"));
  assertEquals(states(exits(0, repo.json("verify", "a")).json), { a: "landed" });
});

for (const strategy of STRATEGIES) {
  test(`${strategy}: a lane that goes on after another tool squashed it merges from there`, (box) => {
    const { repo, lane } = laneOfTwoFiles(box);
    repo.sh(`${EDIT_FAR}; ${SQUASH}`);
    lane.commit({ added: null });
    assertEquals(states(exits(1, repo.json("verify", "a")).json), { a: "ready" });
    lane.commit({ f: numbered({ 2: "second thoughts" }) });
    exits(0, repo.json("land", "a", "--strategy", strategy));
    assertEquals([repo.files("main"), repo.read("f")], [
      ["f"],
      numbered({ 2: "second thoughts", 18: "far" }),
    ]);
  });
}

test("a commit that was cherry-picked in and reverted comes back with its lane only by --reapply", (box) => {
  const { repo } = laneOfTwoFiles(box);
  repo.sh("git cherry-pick -x a^; git revert --no-edit HEAD");
  assertEquals(exits(1, repo.json("land", "a")).json.error.code, "content-lost");
  exits(0, repo.json("land", "a", "--reapply"));
  assertEquals(repo.files("main"), ["added", "f"]);
});

test("a lane that deletes a file has not landed where the target only renamed that file", (sandbox) => {
  const repo = sandbox.repo("repo", { secret: numbered() });
  repo.branch("lane", { secret: null });
  repo.commit({ secret: null, "moved/secret": numbered({ 3: "edited" }) });
  assertEquals(states(exits(1, repo.json("verify", "lane")).json), { lane: "ready" });
  exits(1, repo.json("clean", "lane"));
  assertEquals(exits(3, repo.json("land", "lane")).json.conflict.paths, ["moved/secret"]);
});

test("a squashed lane has landed with its renames, and with the deletion of a file that was copied before", (sandbox) => {
  const repo = sandbox.repo("repo", { old: numbered(), name: "some other text\n" });
  const work = { old: null, name: null, renamed: "some other text\n" };
  repo.branch("lane", work);
  repo.commit({ copy: numbered() });
  repo.commit(work, "squashed by another tool");
  assertEquals(states(exits(0, repo.json("verify", "lane")).json), { lane: "landed" });
});

for (const way of ["cherry-pick", "merge --no-edit"]) {
  test(`a kept lane's later edit is followed into a file that main renamed before it first landed (${way})`, (box) => {
    const repo = box.repo("repo", { f: numbered() });
    const lane = repo.lane("a", { a: "a\n" });
    repo.sh("git mv f moved; git commit -qm Rename");
    exits(0, repo.json("land", "a", "--keep"));
    lane.commit({ f: numbered({ 2: "a" }) });
    repo.sh(`git ${way} a`);
    assertEquals(repo.json("verify", "a").json.lanes[0].state, "landed");
    repo.commit({ moved: numbered() });
    assertEquals(repo.json("verify", "a").json.lanes[0].state, "partial");
  });
}

test("what a lane takes back is not lost after another tool squashed it in with an edit", (box) => {
  const repo = box.repo("repo", { f: numbered() });
  const edits = { 2: "a", 6: "a", 10: "a" };
  const lane = repo.lane("a", { f: numbered(edits) });
  repo.commit({ f: numbered({ ...edits, 10: "reviewed" }) }, "Squashed");
  lane.commit({ f: numbered({ 2: "a" }), later: "later\n" });
  assertEquals(exits(3, repo.json("land", "a")).json.conflict.paths, ["f"]);
  exits(0, repo.json("abort"));

  const added = repo.lane("b", { g: numbered(), h: "h\n" });
  repo.commit({ g: numbered({ 2: "reviewed" }), h: "h\n" }, "Squashed");
  added.commit({ g: numbered({ 2: "reviewed" }), h: null });
  exits(0, repo.json("land", "b"));
  assertEquals([repo.has("h"), repo.read("g")], [false, numbered({ 2: "reviewed" })]);
});

test("--reapply does not delete a new file that main has renamed back to its first name", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { first: numbered() });
  lane.sh("git commit -q --amend -m Reworded; git mv first second; git commit -qm Rename");
  exits(0, repo.json("land", "a", "--strategy", "rebase", "--keep"));
  repo.git("revert", "--no-edit", "HEAD");
  exits(0, repo.json("land", "a", "--reapply"));
  assert(repo.has("first"));
});

test("a squashed lane has landed although its last commits cancel each other", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { a: "a\n" });
  lane.commit({ a: "a\nb\n" });
  lane.git("revert", "--no-edit", "HEAD");
  repo.sh("git merge -q --squash a; git commit -qm Squashed");
  exits(0, repo.json("verify", "a"));
});

test("a reverted rename is settled by the lane's landing of another name", (box) => {
  const repo = box.repo("repo", { f: numbered() });
  const lane = repo.lane("a", { f: null, one: numbered() });
  exits(0, repo.json("land", "a", "--keep"));
  repo.git("revert", "--no-edit", "-m1", "HEAD");
  lane.sh("git mv one two; git commit -q --amend --no-edit");
  exits(0, repo.json("land", "a", "--keep"));
  exits(0, repo.json("verify", "a"));
});

test("main's deletion of a file is no copy of a lane's deletion of one line", (box) => {
  const repo = box.repo("repo", { f: "one\ntwo\nthree\n" });
  const lane = repo.lane("a", { f: "one\nthree\n" });
  lane.commit({ f: "one\ntwo\nthree\n", a: "a\n" });
  repo.commit({ f: null });
  exits(0, repo.json("land", "a"));
});

test("main's rename of a file is no copy of a lane's deletion of it", (box) => {
  const [f, g] = ["one\ntwo\nthree\nfour\nfive\n", "old\n"];
  const repo = box.repo("repo", { f, g });
  const lane = repo.lane("a", { f: null, g: "new\n" });
  lane.commit({ f, g, a: "a\n" });
  repo.commit({ f: null, renamed: f });
  repo.commit({ g: null });
  exits(0, repo.json("land", "a"));
  assertEquals(repo.files("main"), ["a", "renamed"]);
});
