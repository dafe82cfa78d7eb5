// Lanes that go on after they have landed: what arrived earlier still counts, across updates and rewrites.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { killedAfterPublish, numbered, states } from "../support/landing.ts";
import { exits, Folder, STRATEGIES, test } from "../support/sandbox.ts";

const SQUASH = "git merge -q --squash a; git commit -qm squashed";
const stateOf = (repo) => states(repo.json("verify", "a").json).a;

test.quick("a removal after an update and another tool's squash has to land", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { one: "1\n", two: "2\n" });
  repo.commit({ x: "x\n" });
  exits(0, lane.json("update"));
  repo.sh(SQUASH);
  lane.commit({ two: null });
  assertEquals(stateOf(repo), "ready");
  exits(0, repo.json("land", "a"));
  assertEquals(repo.files("main"), ["README.md", "one", "x"]);
});

test("a hunk that is amended away after a squash keeps the lane, and --reapply takes it out", (box) => {
  const repo = box.repo("repo", { f: numbered() });
  const lane = repo.lane("a", { f: numbered({ 3: "fix", 15: "debug" }) });
  repo.sh(SQUASH);
  lane.write({ f: numbered({ 3: "fix" }) }).git("commit", "-qa", "--amend", "--no-edit");
  assertEquals(stateOf(repo), "partial");
  for (const command of ["clean", "land", "update"]) box.unchangedBy(() => exits(1, repo.json(command, "a")));
  exits(0, repo.json("land", "a", "--reapply", "--keep"));
  assertEquals(repo.read("f"), numbered({ 3: "fix" }));
  exits(0, lane.json("update"));
  assertEquals(stateOf(repo), "landed");
});

test("a lane that is reset to begin other work takes nothing back", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { one: "1\n" });
  exits(0, repo.json("land", "a", "--keep"));
  lane.git("reset", "-q", "--hard", "HEAD^");
  lane.commit({ two: "2\n" });
  exits(0, repo.json("land", "a"));
  assertEquals(repo.files("main"), ["README.md", "one", "two"]);
});

for (const strategy of STRATEGIES) {
  const land = (repo, ...flags) => repo.json("land", "a", "--strategy", strategy, ...flags);

  test(`${strategy}: work that is undone after an update is still missed`, (box) => {
    const repo = box.repo();
    const lane = repo.lane("a", { one: "1\n" });
    const { id } = exits(0, land(repo, "--keep")).json;
    repo.commit({ x: "x\n" });
    exits(0, lane.json("update"));
    assertEquals(stateOf(repo), "landed");
    lane.commit({ more: "m\n" });
    exits(0, repo.json("undo", id));
    assertEquals(box.unchangedBy(() => exits(1, lane.json("update"))).json.error.code, "content-lost");
    // git's own merge takes the file out of the lane too.
    lane.git("merge", "-q", "--no-edit", "main");
    exits(1, land(repo));
    exits(0, land(repo, "--reapply"));
    assertEquals(repo.files("main"), ["README.md", "more", "one", "x"]);
  });

  test(`${strategy}: --reapply brings back several landings of one lane`, (box) => {
    const repo = box.repo();
    const lane = repo.lane("a", { one: "1\n" });
    exits(0, land(repo, "--keep"));
    lane.commit({ one: "1\n2\n", two: "2\n" });
    exits(0, land(repo, "--keep"));
    repo.commit({ one: null, two: null });
    assertEquals(stateOf(repo), "reverted");
    exits(0, land(repo, "--reapply"));
    assertEquals([repo.read("one"), repo.read("two")], ["1\n2\n", "2\n"]);
  });

  test(`${strategy}: what a lane takes back itself is no loss, but undoing that is`, (box) => {
    const repo = box.repo();
    const lane = repo.lane("a", { one: "1\n", two: "2\n" });
    exits(0, land(repo, "--keep"));
    lane.commit({ two: null });
    exits(0, land(repo, "--keep"));
    exits(0, lane.json("update"));
    assertEquals(stateOf(repo), "landed");
    repo.commit({ two: "2\n" });
    assertEquals(stateOf(repo), "partial");
  });
}

test("without a reflog, an earlier merge of the lane is found in the target's history", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { one: "1\n" });
  repo.commit({ x: "x\n" });
  exits(0, repo.json("land", "a", "--keep"));
  lane.commit({ two: "2\n" });
  exits(0, lane.json("update"));
  exits(0, repo.json("land", "a"));
  repo.commit({ one: null });
  assertEquals(stateOf(repo), "partial");
});

test("a loss is accepted once, a later loss is not, and --reapply still brings both back", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { one: "1\n", two: "2\n" });
  exits(0, repo.json("land", "a", "--keep"));
  repo.commit({ one: null });
  exits(0, repo.json("land", "a", "--accept-loss", "--keep"));
  exits(0, lane.json("update"));
  lane.commit({ more: "m\n" });
  exits(0, repo.json("land", "a", "--keep"));
  assertStringIncludes(exits(0, repo.json("verify", "a")).json.lanes[0].reason, "one was accepted");
  repo.commit({ two: null });
  exits(1, repo.json("land", "a", "--keep"));
  exits(0, repo.json("land", "a", "--reapply"));
  assertEquals(repo.files("main"), ["README.md", "more", "one", "two"]);
});

test("a lane that makes its lost change again lands without a flag", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { one: "1\n" });
  repo.sh("git merge -q --no-ff --no-edit a; git revert --no-edit -m1 HEAD");
  lane.sh("git merge -q main; git revert --no-edit HEAD");
  exits(0, repo.json("land", "a"));
  assert(repo.has("one"));
});

test("the same land again tells of new uncommitted work, and without --keep removes the lane", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { one: "1\n" });
  const { id } = exits(0, repo.json("land", "a", "--keep")).json;
  assertEquals(exits(0, repo.json("land", "a", "--keep")).json.id, id);
  lane.write({ one: "forgotten\n" });
  assertEquals(
    box.unchangedBy(() => exits(1, repo.json("land", "a", "--keep"))).json.error.code,
    "dirty-lane",
  );
  lane.git("restore", "one");
  exits(0, repo.json("land", "a"));
  assertEquals(repo.branches(), ["main"]);
});

test("a lane that was fast-forwarded to work that no other ref holds is not empty", (box) => {
  const repo = box.repo();
  const lane = new Folder(box, exits(0, repo.json("start", "a")).json.path);
  lane.git("switch", "-qc", "try");
  lane.commit({ one: "1\n" });
  lane.sh("git switch -q a; git merge -q --ff-only try");
  assertEquals(stateOf(repo), "empty");
  lane.git("branch", "-qd", "try");
  exits(0, repo.json("land", "a", "--keep"));
  assertEquals([repo.has("one"), stateOf(repo)], [true, "landed"]);
});

test("clean removes an empty lane only if it is named", (box) => {
  const repo = box.repo();
  repo.lane("a");
  box.unchangedBy(() => exits(0, repo.json("clean")));
  exits(0, repo.json("clean", "a"));
  assertEquals(repo.branches(), ["main"]);
});

test("an update that stops at a conflict merges from the lane's squashed copy", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { one: "1\n", two: "2\n" });
  exits(0, repo.json("land", "a", "--strategy", "squash", "--keep"));
  const target = repo.commit({ two: null, "README.md": "main\n" });
  lane.commit({ "README.md": "lane\n" });
  exits(3, lane.json("update", "--accept-loss"));
  lane.commit({ "README.md": "both\n" });
  assertEquals(lane.tip("HEAD^2"), target);
  exits(0, repo.json("land", "a"));
  assertEquals(repo.files("main"), ["README.md", "one"]);
});

test("a commit that was reworded, merged and then reverted in the lane lands its revert", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { one: "1\n" });
  lane.git("commit", "-q", "--amend", "-m", "Other words");
  repo.git("merge", "-q", "--no-ff", "--no-edit", "a");
  lane.git("revert", "--no-edit", "HEAD");
  exits(0, repo.json("land", "a"));
  assertEquals(repo.files("main"), ["README.md"]);
});

test("a lane that was cherry-picked and updated has still landed after the target is reworded", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { one: "1\n" });
  repo.git("cherry-pick", "-x", "a");
  exits(0, lane.json("update"));
  repo.git("commit", "-q", "--amend", "-m", "Other words");
  assertEquals(stateOf(repo), "landed");
});

test("a fetched branch that is merged again and again answers for what was lost since its last merge", (box) => {
  const repo = box.repo("repo", { version: "1\n" });
  const stable = repo.lane("stable", { version: "1.1\n", fix: "1\n" });
  const fetch = () => repo.git("update-ref", "refs/remotes/origin/a", "stable");
  repo.commit({ version: "2\n" });
  repo.git("merge", "-q", "-X", "ours", "--no-edit", "stable");
  fetch();
  assertEquals(stateOf(repo), "partial");
  stable.commit({ more: "m\n" });
  fetch();
  exits(0, repo.json("land", "a"));
  assertEquals(stateOf(repo), "landed");
  repo.commit({ fix: null });
  assertEquals(stateOf(repo), "partial");
});

test("a removed lane still answers for the landings that kept it, and not for another lane of its name", (box) => {
  const repo = box.repo();
  repo.branch("a", { other: "o\n" });
  exits(0, repo.json("land", "a"));
  const lane = repo.lane("a", { one: "1\n" });
  exits(0, repo.json("land", "a", "--keep"));
  exits(0, lane.json("update"));
  lane.commit({ two: "2\n" });
  exits(0, repo.json("land", "a"));
  repo.commit({ other: null });
  assertEquals(stateOf(repo), "landed");
  repo.commit({ one: null });
  assertEquals(stateOf(repo), "partial");
  exits(0, repo.json("land", "a", "--reapply"));
  assertEquals(repo.files("main"), ["README.md", "one", "two"]);
});

test("a removal after another tool's squash is missed where a plain merge drops it, or it is reverted", (box) => {
  for (const way of ["merge", ...STRATEGIES.map((strategy) => `--strategy=${strategy}`)]) {
    const repo = box.repo(`repo${way}`);
    repo.branch("a", { one: "1\n", two: "2\n" });
    repo.sh(`${SQUASH}; git switch -q a; git rm -q two; git commit -qm less; git switch -q main`);
    if (way === "merge") repo.git("merge", "-q", "--no-edit", "a");
    else {
      exits(0, repo.json("land", "a", way, "--keep"));
      assertEquals(stateOf(repo), "landed");
      repo.commit({ two: "2\n" });
    }
    assertEquals(exits(1, repo.json("land", "a")).json.error.code, "content-lost");
    exits(0, repo.json("land", "a", "--reapply"));
    assertEquals(repo.files("main"), ["README.md", "one"]);
  }
});

test("a lane that caught up with its merge has still landed after that merge is reworded", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { one: "1\n" });
  exits(0, repo.json("land", "a", "--keep"));
  exits(0, lane.json("update"));
  repo.git("commit", "-q", "--amend", "-m", "Other words");
  assertEquals(stateOf(repo), "landed");
});

test("a branch that was made at another's commit answers for that work once it has landed it", (box) => {
  const repo = box.repo();
  repo.branch("first", { one: "1\n" });
  repo.git("branch", "a", "first");
  exits(0, repo.json("land", "a", "--keep"));
  assertEquals(stateOf(repo), "landed");
  repo.commit({ one: null });
  assertEquals(exits(1, repo.json("land", "a", "--keep")).json.error.code, "content-lost");
});

test("the same land again removes a lane that it had to keep, once that is free to go", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { one: "1\n" });
  repo.git("worktree", "lock", lane.path);
  const { id } = exits(0, repo.json("land", "a")).json;
  assertEquals(exits(0, repo.json("land", "a")).json.id, id);
  repo.git("worktree", "unlock", lane.path);
  exits(0, repo.json("land", "a"));
  assertEquals(repo.branches(), ["main"]);
});

test("a lane that was updated and then squashed in has landed, and answers for its own work only", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { one: "1\n" });
  for (const name of ["x", "y"]) {
    repo.commit({ [name]: "main\n" });
    exits(0, lane.json("update"));
  }
  repo.sh(SQUASH);
  assertEquals(stateOf(repo), "landed");
  repo.commit({ x: null });
  assertEquals(stateOf(repo), "landed");
  repo.commit({ one: null });
  assertEquals(stateOf(repo), "reverted");
});

test("what a merge of the target takes back of a squashed lane has to land", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { one: "1\n", two: "2\n" });
  repo.commit({ x: "x\n" });
  repo.sh(SQUASH);
  lane.sh("git merge -q --no-commit main^; git rm -q two; git commit -q --no-edit");
  assertEquals(stateOf(repo), "ready");
  assertEquals(exits(1, repo.json("land", "a")).json.error.code, "taken-back");
  exits(0, repo.json("land", "a", "--accept-loss"));
  assertEquals(repo.files("main"), ["README.md", "one", "x"]);
});

test("a lane that caught up with a merge that was then amended does not answer for the merge's other side", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { one: "1\n" });
  repo.commit({ x: "x\n" });
  exits(0, repo.json("land", "a", "--keep"));
  exits(0, lane.json("update"));
  repo.sh("echo y >y; git add y; git commit -q --amend --no-edit");
  assertEquals(stateOf(repo), "landed");
  lane.commit({ two: "2\n" });
  exits(0, repo.json("land", "a", "--keep"));
  repo.commit({ x: null });
  assertEquals(stateOf(repo), "landed");
});

test("a landed file that is amended away, or to another name, is taken out by --reapply", (box) => {
  for (const moved of [[], ["moved"]]) {
    const repo = box.repo(`repo${moved.length}`);
    repo.branch("a", { one: "1\n", two: numbered() });
    repo.sh(
      `git merge -q --no-ff --no-edit a; git switch -q a; git ${moved.length ? "mv" : "rm -q"} two ${moved}
      git commit -q --amend --no-edit`,
    );
    repo.commit({ more: "m\n" });
    repo.git("switch", "-q", "main");
    assertEquals(exits(1, repo.json("land", "a")).json.error.code, "content-lost");
    exits(0, repo.json("land", "a", "--reapply", "--keep"));
    assertEquals([repo.files("main"), stateOf(repo)], [["README.md", "more", ...moved, "one"], "landed"]);
  }
});

test("a merged lane has still landed after it rewords a commit that cancels an earlier one", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { one: "1\n", two: "2\n" });
  lane.commit({ two: null });
  repo.git("merge", "-q", "--no-ff", "--no-edit", "a");
  lane.git("commit", "-q", "--amend", "-m", "Other words");
  assertEquals(stateOf(repo), "landed");
  repo.commit({ one: null });
  assertEquals(stateOf(repo), "reverted");
});

test("a reverted lane that is amended and landed again answers for its new version", (box) => {
  const repo = box.repo("repo", { f: numbered() });
  const lane = repo.lane("a", { f: numbered({ 3: "first try" }) });
  repo.sh(`${SQUASH}; git revert --no-edit HEAD`);
  lane.write({ f: numbered({ 3: "second try" }) }).git("commit", "-qa", "--amend", "--no-edit");
  exits(0, repo.json("land", "a", "--keep"));
  assertEquals(stateOf(repo), "landed");
  repo.commit({ f: numbered() });
  assertEquals(stateOf(repo), "reverted");
});

test("land --accept-loss accepts what an open landing has lost, unless it began with that flag", (box) => {
  for (const flags of [[], ["--accept-loss"]]) {
    const repo = box.repo(`repo${flags.length}`);
    repo.branch("a", { one: "1\n" });
    repo.git("switch", "-q", "--detach");
    killedAfterPublish(repo, "a", "--target", "main", ...flags);
    repo.git("switch", "-q", "main");
    repo.commit({ one: null });
    assertEquals(exits(3, repo.json("land", "a", ...flags)).json.error.code, "content-lost");
    exits(flags.length > 0 ? 3 : 0, repo.json("land", "a", "--accept-loss"));
    assertEquals(repo.branches(), flags.length > 0 ? ["a", "main"] : ["main"]);
  }
});

test("a branch made at another's commit is landed under any strategy and message, and a new one there is empty", (box) => {
  for (const strategy of STRATEGIES) {
    const repo = box.repo(strategy);
    repo.branch("first", [{ one: "1\n" }, { two: "2\n" }]);
    repo.git("branch", "a", "first");
    exits(0, repo.json("land", "a", "--keep", "--strategy", strategy, "-m", "Other words"));
    repo.git("branch", "new", "first");
    const { json } = repo.json("verify", "a", "first", "new");
    assertEquals(states(json), { a: "landed", first: "landed", new: "empty" });
  }
});

test("a reverted copy is not missed once plain git has brought the lane's later version of it", (box) => {
  for (const [at, again] of [SQUASH, "git merge -q --no-ff --no-edit a"].entries()) {
    const repo = box.repo(`repo${at}`, { f: numbered() });
    repo.branch("a", { f: numbered({ 3: "first try" }) });
    exits(0, repo.json("land", "a", "--strategy", "squash", "--keep"));
    repo.sh("git revert --no-edit HEAD; git switch -q a");
    repo.commit({ f: numbered({ 3: "second try" }) });
    repo.sh(`git switch -q main; ${again}`);
    assertEquals(stateOf(repo), "landed");
    repo.commit({ f: numbered() });
    assertEquals(stateOf(repo), "partial");
  }
});

test("a reverted file is not missed once the lane has landed it under another name", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { old: numbered() });
  repo.sh(`${SQUASH}; git revert --no-edit HEAD`);
  lane.sh("git mv old new; git commit -q --amend --no-edit");
  exits(0, repo.json("land", "a", "--keep"));
  assertEquals(stateOf(repo), "landed");
  repo.commit({ new: null });
  exits(0, repo.json("land", "a", "--reapply"));
  assertEquals(repo.files("main"), ["README.md", "new"]);
});

test("the search ends where two later landings both hold a commit that another tool squashed in", (box) => {
  const repo = box.repo("repo", { f: numbered(), g: "g\n" });
  const lane = repo.lane("a", { f: numbered({ 3: "first" }), one: "1\n" });
  repo.sh(SQUASH);
  lane.commit({ f: numbered({ 3: "first", 15: "second" }) });
  exits(0, repo.json("land", "a", "--keep", "--strategy", "squash"));
  repo.git("revert", "--no-edit", "HEAD~1");
  lane.sh("echo 2 >two; git add two; git commit -q --amend --no-edit");
  // Without the limit, an endless search would hang the test.
  repo.sh(`ulimit -t 20; '${box.binary}' land a --strategy squash --keep --reapply --yes`);
  assertEquals(repo.tip("main^{tree}"), repo.tip("a^{tree}"));
  assertEquals(stateOf(repo), "landed");
});

test("a reverted squash that the lane has merged is missed, also after a second squash", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { one: "1\n" });
  repo.sh(SQUASH);
  lane.commit({ two: "2\n" });
  exits(0, lane.json("update"));
  repo.sh(`${SQUASH}; git revert --no-edit HEAD~1`);
  lane.commit({ three: "3\n" });
  assertEquals(exits(1, repo.json("land", "a")).json.error.code, "content-lost");
  exits(0, repo.json("land", "a", "--reapply"));
  assertEquals(repo.files("main"), ["README.md", "one", "three", "two"]);
});

test("a lane goes on in other files while the target edits or renames what another tool squashed in", (box) => {
  const laterWork = { edited: "echo more >>one", renamed: "git mv one moved" };
  for (const [name, script] of Object.entries(laterWork)) {
    const repo = box.repo(name);
    repo.branch("a", { one: numbered() });
    repo.sh(`${SQUASH}; ${script}; git commit -qam later`);
    repo.sh("git switch -q a; echo 2 >two; git add two; git commit -qm two; git switch -q main");
    exits(0, repo.json("land", "a"));
    assertEquals(repo.git("diff", "--name-only", "main~1", "main"), "two");
  }
});
