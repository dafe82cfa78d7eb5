// A landing refuses a lane that has taken work back or left markers, and its remedies lead to a true landing.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { numbered, states } from "../support/landing.ts";
import { detach, QueueScene } from "../support/queue.ts";
import { exits, Folder, STRATEGIES, test } from "../support/sandbox.ts";
import { diverged, f, play } from "../support/slips.ts";

const MAIN = f({ 3: "main", 15: "distant" });
const LANE = f({ 3: "lane" });
const BOTH = numbered({ 3: "lane", 15: "distant" });
const OURS = "git checkout -q --ours f; git add f";

const refusedFor = (code, result) => {
  assertEquals(exits(1, result).json.error.code, code);
  return result.json.error;
};

const SLIPS = {
  "a merge that took one side": `git merge -q main || { ${OURS}; git commit -q --no-edit; }`,
  "a soft reset": "git reset -q --soft main; git commit -qm squashed",
  "a rebase that took one side":
    "git rebase -q main || { git checkout -q --theirs f; git add f; GIT_EDITOR=true git rebase --continue; }",
};

for (const [at, [name, slip]] of Object.entries(SLIPS).entries()) {
  test(`${name} is refused, and its first remedy restores the hunk`, (box) => {
    // Nobody has resolved a conflict in a reset, so that one has none.
    const { repo, lane } = diverged(box, name.includes("reset") ? f({ 15: "distant" }) : MAIN, [LANE, slip]);
    const strategy = ["--strategy", STRATEGIES[at]];
    const error = refusedFor("taken-back", box.unchangedBy(() => lane.json("land", ...strategy)));
    assertMatch(error.message, /f:15: "distant", from \w+ "change f"/);
    assertEquals(error.remedies[0], "holdfast update b --restore --yes");
    assertEquals(exits(0, lane.json("update", "b", "--restore")).json.restored, ["f"]);
    assertEquals([lane.read("f"), lane.status()], [BOTH, ""]);
    assertEquals(exits(0, lane.json("update", "--restore")).json.restored, []);
    exits(0, repo.json("land", "b", ...strategy));
    assertEquals(repo.read("f"), BOTH);
  }, { quick: at === 0 });
}

test("a merge that took one side counts no more once it is reset away", (box) => {
  const { repo } = diverged(box, MAIN, [
    LANE,
    SLIPS["a merge that took one side"],
    "git reset -q --hard HEAD^",
  ]);
  assertEquals(exits(3, repo.json("land", "b")).json.error.code, "conflict");
});

test("a hunk of the lane's that a merge left out is not mended by the target's change of its lines", (box) => {
  const theirs = "git merge -q main || { git checkout -q --theirs f; git commit -qam merge; }";
  const { repo } = diverged(box, f({ 3: "main" }), [f({ 3: "lane", 15: "own" }), theirs]);
  repo.commit(f({ 3: "main", 15: "later" }));
  assertStringIncludes(refusedFor("taken-back", repo.json("land", "b")).message, '"own"');
  exits(0, repo.json("update", "b", "--restore"));
  assertEquals(exits(3, repo.json("land", "b")).json.conflict.paths, ["f"]);
});

for (const name of ["a soft reset", "a rebase that took one side"]) {
  test(`after ${name} onto a release, the lane's entry is restored under Unreleased`, (box) => {
    const log = (...lines) => ({ "CHANGELOG.md": ["# Changes", "## Unreleased", ...lines, ""].join("\n\n") });
    const repo = box.repo();
    repo.commit({ "holdfast.jsonc": '{"conflicts": {"CHANGELOG.md": "union"}}', ...log("- old") });
    const lane = repo.lane("b", log("- old\n- new"));
    repo.commit(log("## 1.0.0", "- old"));
    lane.sh(SLIPS[name]);
    assertEquals(
      refusedFor("taken-back", repo.json("land", "b")).remedies[0],
      "holdfast update b --restore --yes",
    );
    exits(0, repo.json("update", "b", "--restore"));
    exits(0, repo.json("land", "b"));
    assertEquals(repo.read("CHANGELOG.md").trim(), log("- new", "## 1.0.0", "- old")["CHANGELOG.md"].trim());
  });
}

const LISTS = {
  json: (...keys) => JSON.stringify(Object.fromEntries(keys.map((key) => [key, 1])), null, 2) + "\n",
  union: (...keys) => keys.map((key) => `- ${key}\n`).join(""),
};

for (const [rule, list] of Object.entries(LISTS)) {
  test(`${rule}: an entry that a reset took back is missed although the target has added the next`, (box) => {
    const files = { "holdfast.jsonc": `{"conflicts": {"list": "${rule}"}}`, list: list("first") };
    const { repo } = diverged(box, { list: list("first", "second") }, [LANE, SLIPS["a soft reset"]], files);
    repo.commit({ list: list("first", "second", "third") });
    assertStringIncludes(refusedFor("taken-back", repo.json("land", "b")).message, "second");
    exits(0, repo.json("update", "b", "--restore"));
    exits(0, repo.json("land", "b"));
    assertEquals(repo.read("list"), list("first", "second", "third"));
  });
}

test("--accept-loss covers only the hunks that a refusal has named", (box) => {
  const { repo, lane } = diverged(box, { one: "1\n" }, [LANE, SLIPS["a soft reset"]]);
  exits(1, repo.json("land", "b", "--dry-run"));
  assertStringIncludes(refusedFor("taken-back", repo.json("land", "b", "--accept-loss")).message, "one");
  repo.commit({ two: "2\n" });
  lane.sh("git reset -q --soft main; git commit -qm again");
  const { message } = refusedFor("taken-back", repo.json("land", "b", "--accept-loss"));
  assert(message.includes("two:") && !message.includes("one:"), message);
  refusedFor("taken-back", repo.json("land", "b"));
  exits(0, repo.json("land", "b", "--accept-loss"));
  assertEquals(repo.files("main"), ["f"]);
});

test("a hunk that another lane of the landing brings back is no loss", (box) => {
  const { repo } = diverged(box, MAIN, [LANE, SLIPS["a merge that took one side"]]);
  repo.lane("mend", { f: BOTH }, "b");
  exits(0, repo.json("land", "b", "mend"));
  assertEquals(repo.read("f"), BOTH);
});

test("--skip-failing leaves out a lane that takes work back, and the lanes on it", (box) => {
  const { repo } = diverged(box, MAIN, [LANE, SLIPS["a soft reset"]]);
  repo.lane("good", { good: "1\n" });
  repo.lane("child", { child: "1\n" }, "b");
  assertStringIncludes(refusedFor("taken-back", repo.json("land", "--all")).remedies[1], "--skip-failing");
  const { json } = exits(4, repo.json("land", "--all", "--skip-failing"));
  assertEquals(states(json), { good: "landed", b: "skipped", child: "skipped" });
  assertEquals(repo.read("f"), MAIN.f);
});

test("check refuses the slip too, and diff still shows the lane", (box) => {
  const { repo } = diverged(box, MAIN, [LANE, SLIPS["a soft reset"]]);
  refusedFor("taken-back", repo.json("check", "b", "--check", "true"));
  assertStringIncludes(exits(0, repo.json("diff", "b")).json.text, "-distant");
});

test("an entry of main that the lane lost before a release is restored under that release", (box) => {
  const log = (...lines) => ({ "CHANGELOG.md": `# Changelog\n\n## Unreleased\n\n${lines.join("\n\n")}\n` });
  const [added, fixed, old] = ["### Added\n\n- old", "### Fixed\n\n- by main", "## 1.0.0\n\n- first"];
  const config = JSON.stringify({ conflicts: { "CHANGELOG.md": "union" } });
  const repo = box.repo("repo", { ...log(added, old), "holdfast.jsonc": config });
  const lane = repo.lane("a", { a: "a\n" });
  repo.commit(log(added, fixed, old));
  lane.sh("git reset -q --soft main; git commit -qm squashed");
  const released = log("## 1.1.0", added, fixed, old);
  repo.commit(released);
  lane.git("merge", "--quiet", "--no-edit", "main");
  assertEquals(exits(1, repo.json("land", "a")).json.error.code, "taken-back");
  assert(!exits(0, repo.json("update", "a", "--restore")).stderr.includes("need a person"));
  exits(0, repo.json("land", "a"));
  assertEquals(repo.show("main", "CHANGELOG.md"), released["CHANGELOG.md"]);
});

test("--restore refuses a dirty lane, and names a hunk that needs a person", (box) => {
  const { lane } = diverged(box, MAIN, [LANE, SLIPS["a merge that took one side"]]);
  lane.write({ f: "edited\n" });
  refusedFor("dirty-lane", box.unchangedBy(() => lane.json("update", "--restore")));
  lane.commit(f({ 3: "lane", 16: "beside it" }));
  assertStringIncludes(refusedFor("taken-back", lane.json("update", "--restore")).message, "f:15");
});

test("update --accept-loss concludes a refused resolution, and the landing does not ask again", (box) => {
  const { repo, lane } = diverged(box, MAIN, LANE);
  exits(3, lane.json("update"));
  lane.sh(OURS);
  assertStringIncludes(exits(3, lane.json("update", "--accept-loss")).json.error.message, '"distant"');
  exits(3, lane.json("update"));
  exits(0, lane.json("update", "--accept-loss"));
  exits(0, repo.json("land", "b"));
  assertEquals(repo.read("f"), LANE.f);
});

test("resume --accept-loss does not cover what the resolution takes back afterwards", (box) => {
  const { repo } = diverged(box, [MAIN, { g: "new\n" }], LANE);
  const scratch = new Folder(box, exits(3, repo.json("land", "b", "--accept-loss")).json.conflict.worktree);
  scratch.sh("git checkout -q --theirs f; git add f");
  exits(3, repo.json("resume"));
  scratch.git("rm", "-q", "g");
  assertStringIncludes(exits(3, repo.json("resume", "--accept-loss")).json.error.message, "g: the new file");
  exits(0, repo.json("resume", "--accept-loss"));
  assertEquals([repo.files("main"), repo.read("f")], [["f"], LANE.f]);
});

test("a merge's markers never land, and those of a plain commit only if accepted", (box) => {
  const { repo, lane } = diverged(box, MAIN, [LANE, "git merge -q main || git commit -qa --no-edit"]);
  assertStringIncludes(refusedFor("conflict-markers", repo.json("land", "b")).message, "f:3,5,7");
  refusedFor("conflict-markers", repo.json("land", "b", "--accept-loss"));
  lane.commit({ f: BOTH });
  exits(0, repo.json("land", "b", "--keep"));

  lane.write({ f: numbered({ 3: "stashed", 15: "distant" }) });
  play(lane, "git stash -q", f({ 3: "newer", 15: "distant" }), "git stash pop -q || git commit -qam popped");
  refusedFor("conflict-markers", repo.json("land", "b"));
  exits(0, repo.json("land", "b", "--accept-loss"));
});

test("a resolution is not recorded as an accepted loss", (box) => {
  const { repo } = diverged(box, f({ 3: "main" }), f({ 3: "lane", 15: "kept" }));
  const resolve = `git checkout -q --ours f; sed -i.old 's/^line 15$/kept/' f; rm f.old; git add f`;
  exits(0, repo.json("land", "b", "--keep", "--resolve", resolve));
  const [{ state, reason }] = exits(0, repo.json("verify", "b")).json.lanes;
  assertEquals(state, "landed");
  assert(!reason.includes("accepted"), reason);
});

test("a lane of which a later lane's resolution takes nothing is kept", (box) => {
  const repo = box.repo("repo", f());
  repo.lane("a", f({ 5: "A" }));
  repo.lane("other", { other: "1\n" });
  repo.lane("b", f({ 5: "B" }));
  const resolve = "git checkout -q --theirs f; git add f";
  const { lanes } = exits(0, repo.json("land", "a", "other", "b", "--resolve", resolve)).json;
  assertEquals(lanes.filter(({ kept }) => kept).map(({ name }) => name), ["a"]);
  assertEquals(repo.branches(), ["a", "main"]);
});

const WITHDRAW = "git rm -q mistake; git commit -q --amend --no-edit";

for (const [when, run] of [["it waits", 1], ["its batch is checked", 2]]) {
  test(`a commit that is amended away while ${when} does not land`, async (box) => {
    const scene = new QueueScene(box);
    const { repo } = scene;
    const lanes = ["lead", "member"].map((name) => repo.lane(name, { [name]: "1\n", mistake: "x\n" }));
    scene.branches("first", "good");
    [1, 2].forEach((one) => scene.hold(one));
    const callers = [await scene.join("first")];
    await scene.reached(1);
    for (const name of ["lead", "good", "member"]) callers.push(await scene.join(name));
    if (run === 2) scene.release(1);
    await scene.reached(run);
    lanes.forEach((lane) => lane.sh(WITHDRAW));
    [1, 2].slice(run - 1).forEach((one) => scene.release(one));
    const results = await Promise.all(callers.map(({ done }) => done));
    assertEquals(results.map(({ code }) => code), [0, 1, 0, 1]);
    assertEquals(JSON.parse(results[3].stdout).error.code, "lane-rewritten");
    assertEquals(scene.landed(), ["good"]);
    exits(0, repo.json("land", "lead", "member"));
    assertEquals(scene.landed(), ["good", "lead", "member"]);
  });
}

test("--all goes on without a lane that was reset during the check, and lands one that only went on", async (box) => {
  const scene = new QueueScene(box);
  const [reset, longer] = ["reset", "longer"].map((name) => scene.repo.lane(name, { [name]: "1\n" }));
  scene.hold(1);
  const id = detach(scene.repo, "--all");
  await scene.reached(1);
  reset.git("reset", "-q", "--hard", "main");
  longer.commit({ later: "1\n" });
  scene.release(1);
  assertEquals(states(exits(4, scene.repo.json("wait", id)).json), { longer: "landed", reset: "skipped" });
  assertEquals(scene.landed(), ["longer"]);
});

test("a landing that waits at a conflict does not land a lane that was amended since", (box) => {
  const { repo } = diverged(box, f({ 3: "main" }), LANE);
  const other = repo.lane("other", { other: "1\n", mistake: "x\n" });
  const { id, conflict } = exits(3, repo.json("land", "other", "b")).json;
  new Folder(box, conflict.worktree).sh("git checkout -q --theirs f; git add f");
  other.sh(WITHDRAW);
  const { error } = exits(3, repo.json("resume")).json;
  assertEquals(error.code, "lane-rewritten");
  assertEquals(error.remedies.length, 1);
  assertMatch(error.remedies[0], new RegExp(`^holdfast abort ${id} --yes && holdfast land other b `));
});
