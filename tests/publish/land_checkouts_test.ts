// The target's checkout and the lanes' worktrees: what survives, what is refused, what is kept.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import fs from "node:fs";
import os from "node:os";
import { PUBLISH } from "../support/landing.ts";
import { exits, REAL_GIT, test } from "../support/sandbox.ts";

test.quick("unrelated edits in the target's checkout survive as they were", (box) => {
  const repo = box.repo("repo", {
    staged: "0\n",
    edited: "0\n",
    hidden: "0\n",
    touched: "0\n",
    ".gitignore": "*.log\n",
  });
  repo.branch("a", { a: "a\n", touched: "1\n" });
  repo.write({ staged: "1\n" }).git("add", "staged");
  repo.git("update-index", "--assume-unchanged", "hidden");
  repo.write({ staged: "2\n", edited: "1\n", hidden: "1\n", untracked: "u\n", "x.log": "l\n" });
  fs.utimesSync(repo.file("touched"), 1e9, 1e9);
  const status = repo.status();
  exits(0, repo.json("land", "a"));
  assertEquals([repo.status(), repo.show("", "staged")], [status, "1\n"]);
  assertEquals(["staged", "hidden", "x.log", "touched", "a"].map((name) => repo.read(name)), [
    "2\n",
    "1\n",
    "l\n",
    "1\n",
    "a\n",
  ]);
});

test("the target lands when it is checked out elsewhere, twice, or nowhere", (box) => {
  const repo = box.repo();
  for (const name of ["a", "b"]) repo.branch(name, { [name]: "x\n" });
  repo.git("switch", "-qc", "elsewhere");
  repo.write({ "README.md": "edited\n" });
  exits(0, repo.json("land", "a"));
  assertEquals([repo.files("main"), repo.has("a"), repo.status()], [
    ["README.md", "a"],
    false,
    " M README.md",
  ]);

  for (const name of ["one", "two"]) repo.git("worktree", "add", "-q", "--force", box.file(name), "main");
  exits(0, repo.json("land", "b"));
  for (const name of ["one", "two"]) assertEquals([box.at(name).has("b"), box.at(name).status()], [true, ""]);
});

const IN_THE_WAY = {
  "an edit": ["tracked", (repo) => repo.write({ tracked: "mine\n" })],
  "a staged edit": ["tracked", (repo) => repo.write({ tracked: "mine\n" }).git("add", "tracked")],
  "a deletion": ["tracked", (repo) => repo.write({ tracked: null })],
  "an edit hidden by assume-unchanged": [
    "tracked",
    (repo) => repo.sh("git update-index --assume-unchanged tracked; echo mine > tracked"),
  ],
  "an edit hidden by skip-worktree": [
    "tracked",
    (repo) => repo.sh("git update-index --skip-worktree tracked; echo mine > tracked"),
  ],
  "an untracked file": ["new/file", (repo) => repo.write({ "new/file": "mine\n" })],
  "an untracked file where a folder comes": ["new", (repo) => repo.write({ new: "mine\n" })],
  "a symlink where a folder comes": ["new", (repo) => repo.sh("ln -s .. new")],
  "an ignored file": ["forced.env", (repo) => repo.write({ "forced.env": "mine\n" })],
  "an ignored file under a folder that becomes a file": [
    "dir/x.env",
    (repo) => repo.write({ "dir/x.env": "mine\n" }),
  ],
  "a staged file under a folder that becomes a file": [
    "dir/y",
    (repo) => repo.write({ "dir/y": "mine\n" }).git("add", "dir/y"),
  ],
};

for (const [what, [path, arrange]] of Object.entries(IN_THE_WAY)) {
  test(`${what} in the way of an incoming path is refused by name`, (box) => {
    const repo = box.repo("repo", { tracked: "0\n", "dir/inner": "0\n", ".gitignore": "*.env\n" });
    const lane = repo.lane("a").write({ dir: null, "forced.env": "lane\n" });
    lane.git("add", "--force", "forced.env");
    lane.commit({ tracked: "lane\n", "new/file": "lane\n", dir: "now a file\n" });
    arrange(repo);
    const { json } = box.unchangedBy(() => exits(1, repo.json("land", "a")));
    assertEquals(json.error.code, "in-the-way");
    assertStringIncludes(json.error.message, `: ${path}.`);
  });
}

test.quick("an ignored file that appears as the ref moves is not overwritten", (box) => {
  const repo = box.repo();
  repo.branch("a", { "x.env": "lane\n" });
  repo.write({ ".git/info/exclude": "*.env\n" });
  box.onGitCall(PUBLISH, `echo mine > '${repo.file("x.env")}'`, "after");
  assertStringIncludes(exits(3, repo.json("land", "a")).json.error.message, "x.env");
  assertEquals([repo.read("x.env"), repo.branches()], ["mine\n", ["a", "main"]]);
});

for (
  const [operation, begin] of Object.entries({
    rebase: "GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD",
    merge: "git merge -q --no-commit --no-ff other",
    bisect: "git bisect start; git switch -q --detach",
  })
) {
  test(`a target under ${operation} is refused`, (box) => {
    const repo = box.repo();
    for (const name of ["a", "other"]) repo.branch(name, { [name]: "x\n" });
    repo.sh(begin);
    assertStringIncludes(
      box.unchangedBy(() => exits(1, repo.json("land", "a"))).json.error.message,
      operation,
    );
  });
}

test("someone else's index.lock is refused before the ref moves, and stays", (box) => {
  const repo = box.repo();
  repo.branch("a", { a: "a\n" });
  repo.write({ ".git/index.lock": "" });
  assertStringIncludes(
    box.unchangedBy(() => exits(1, repo.json("land", "a"))).json.error.message,
    "index.lock",
  );
});

for (const [how, flags] of Object.entries({ staged: "", "marked with intent to add": "--intent-to-add" })) {
  test(`a file that is ${how} after the checkout was read stays so`, (box) => {
    const repo = box.repo();
    repo.branch("a", { a: "a\n" });
    // The pin is written after the checkout was read, and before its index is locked.
    box.onGitCall('*"hash-object -w -t commit"*', `echo late >late; git add ${flags} late`, "after");
    exits(0, repo.json("land", "a"));
    assertEquals([repo.sh("git status --short").trim(), repo.read("late")], [
      flags ? "A late" : "A  late",
      "late\n",
    ]);
  });
}

test("an edit that is staged by force, while the landing holds the index's lock, survives", (box) => {
  const repo = box.repo("repo", { other: "0\n" });
  repo.branch("a", { a: "a\n" });
  box.onGitCall(PUBLISH, "sleep 0.3; rm .git/index.lock; echo mine >other; git add other", "after");
  exits(0, repo.json("land", "a"));
  assertEquals([repo.read("other"), repo.show("", "other"), repo.read("a")], ["mine\n", "mine\n", "a\n"]);
});

test("with nothing staged, unrelated edits survive as they were too", (box) => {
  const repo = box.repo("repo", { edited: "0\n", hidden: "0\n", skipped: "0\n", deleted: "0\n" });
  repo.branch("a", { a: "a\n" });
  repo.sh("git update-index --assume-unchanged hidden; git update-index --skip-worktree skipped");
  repo.write({ edited: "1\n", hidden: "1\n", skipped: "1\n", deleted: null, untracked: "1\n" });
  const state = () =>
    repo.sh("git status --short; git ls-files -v hidden skipped; cat edited hidden skipped");
  const before = state();
  exits(0, repo.json("land", "a"));
  assertEquals([state(), repo.read("a")], [before, "a\n"]);
});

const UNCOMMITTED = {
  "an edit": "echo wip > a",
  "a staged file": "echo wip > wip; git add wip",
  "an untracked file that status is told not to show":
    "git config status.showUntrackedFiles no; echo wip > wip",
  "an edit hidden by assume-unchanged": "git update-index --assume-unchanged a; echo wip > a",
  "an edit hidden by skip-worktree": "git update-index --skip-worktree a; echo wip > a",
  "a paused rebase": "GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD",
};

for (const [what, arrange] of Object.entries(UNCOMMITTED)) {
  test(`a lane with ${what} is refused; --allow-dirty lands it and keeps it`, (box) => {
    const repo = box.repo();
    const lane = repo.lane("a", { a: "a\n" });
    lane.sh(arrange);
    assertEquals(box.unchangedBy(() => exits(1, repo.json("land", "a"))).json.lanes[0].state, "dirty");
    const content = lane.sh("cat *");
    assertEquals(exits(0, repo.json("land", "a", "--allow-dirty")).json.lanes[0].kept, true);
    assertEquals([repo.read("a"), lane.sh("cat *"), repo.branches()], ["a\n", content, ["a", "main"]]);
  });
}

for (
  const [what, act] of Object.entries({
    commit: "git commit -q --allow-empty -m late",
    edit: "echo late > a",
  })
) {
  test(`a lane that gains a late ${what} is kept and reported`, (box) => {
    const repo = box.repo();
    const lane = repo.lane("a", { a: "a\n" });
    repo.lane("b", { b: "b\n" });
    box.onGitCall(PUBLISH, `cd '${lane.path}'; ${act}`, "after");
    const { json } = exits(0, repo.json("land", "a", "b"));
    assertMatch(json.lanes[0].reason, /new commits|uncommitted/);
    assertEquals([json.lanes.map(({ kept }) => kept), lane.has("a"), repo.branches()], [[true, false], true, [
      "a",
      "main",
    ]]);
  });
}

test("a lane that moves as its branch is deleted gets its worktree back", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { a: "a\n" });
  repo.lane("b", { b: "b\n" });
  const late = repo.git("commit-tree", "a^{tree}", "-p", "a", "-m", "late");
  repo.script(".git/hooks/post-merge", "touch ../landed");
  box.script(
    "tools/bin/git",
    `case "$*" in *"update-ref --stdin"*) [ -e '${box.file("landed")}' ] && [ ! -e '${lane.path}' ] &&
    echo ${late} > '${repo.file(".git/refs/heads/a")}';; esac; exec '${REAL_GIT}' "$@"`,
  );
  exits(0, repo.json("land", "a", "b"));
  assertEquals([repo.branches(), lane.tip("HEAD"), lane.status()], [["a", "main"], late, ""]);
});

test("a locked lane, one with a nested repository, and one whose folder was deleted all land", (box) => {
  const repo = box.repo("repo", { ".gitignore": "vendor/\n" });
  repo.git("worktree", "lock", "--reason", "mine", repo.lane("locked", { l: "x\n" }).path);
  repo.lane("nest", { n: "x\n" }).git("init", "-q", "vendor/deep/lib");
  fs.rmSync(repo.lane("gone", { g: "x\n" }).path, { recursive: true });
  const { lanes } = exits(0, repo.json("land", "locked", "nest", "gone")).json;
  assertMatch(lanes[0].reason, /locked: mine/);
  assertMatch(lanes[1].reason, /another repository, vendor\/deep\/lib/);
  assertEquals([repo.files("main").length, repo.branches()], [4, ["locked", "main", "nest"]]);
  assert(!repo.git("worktree", "list").includes("gone"));
});

test("a lane with work in a submodule lands and is kept; one without is removed and restored", (box) => {
  box.repo("library");
  const repo = box.repo();
  repo.git("submodule", "add", "-q", "../library", "sub");
  repo.commit({}, "add the submodule");
  const work = {
    edit: "echo wip > sub/wip",
    branch: "cd sub; git switch -qc wip; git commit -q --allow-empty -m wip; git switch -qd HEAD^",
    none: "",
  };
  for (const [name, act] of Object.entries(work)) {
    repo.lane(name, { [name]: "x\n" }).sh(`git submodule -q update --init; ${act}`);
  }
  const { lanes } = exits(0, repo.json("land", ...Object.keys(work))).json;
  assertEquals(lanes.map(({ reason }) => reason), [
    "it has work in the submodule sub",
    "it has work in the submodule sub",
    "",
  ]);
  exits(0, repo.json("undo"));
  assertEquals([box.at("lanes/none").status(), box.at("lanes/none/sub").status()], ["", ""]);
});

test("a lane in which a process stands is kept, naming the process", async (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { "deep/a": "a\n" });
  const { child, done } = lane.at("deep").spawn("sleep", ["600"]);
  try {
    assertStringIncludes(
      exits(0, repo.json("land", "a")).json.lanes[0].reason,
      `process ${child.pid} (sleep)`,
    );
    assert(lane.has("deep/a"));
  } finally {
    child.kill("SIGKILL");
    await done;
  }
});

test("a branch's settings go with it, and disposable paths do not go to the trash", (box) => {
  const repo = box.repo("repo", {
    ".gitignore": "node_modules/\n.env\n",
    "holdfast.jsonc": `{"disposable": ["node_modules"]}`,
  });
  const lane = repo.lane("a", { "pkg/a": "a\n" }).write({
    "pkg/node_modules/big": "x",
    ".env": "SECRET=1\n",
  });
  repo.git("config", "branch.a.description", "mine");
  exits(0, repo.json("land", "a"));
  assertEquals(repo.tryGit("config", "branch.a.description").code, 1);
  exits(0, repo.json("undo"));
  assertEquals(
    [lane.read(".env"), lane.has("pkg/node_modules"), repo.git("config", "branch.a.description")],
    ["SECRET=1\n", false, "mine"],
  );
});

const OTHER_DEVICE = fs.existsSync("/dev/shm") &&
  fs.statSync("/dev/shm").dev !== fs.statSync(os.tmpdir()).dev;

test("a worktree on another file system goes to a trash beside it, and comes back", (box) => {
  const far = fs.mkdtempSync("/dev/shm/holdfast-test-");
  try {
    const repo = box.repo("repo", { ".gitignore": ".env\n" });
    repo.git("worktree", "add", "-qb", "a", `${far}/a`);
    repo.sh(`cd '${far}/a'; echo a > a; git add a; git commit -qm a; echo secret > .env`);
    assertEquals(exits(0, repo.json("land", "a")).json.lanes[0].kept, false);
    exits(0, repo.json("undo"));
    assertEquals(repo.sh(`cd '${far}/a'; git status --short; cat .env`), "secret");
    exits(0, repo.json("land", "a"));
    exits(0, repo.json("gc", "--all"));
    assertEquals(fs.readdirSync(far), []);
  } finally {
    fs.rmSync(far, { recursive: true });
  }
}, { ignore: !OTHER_DEVICE });

test("what is written to a file after git has checked it, and before git replaces it, is saved", (box) => {
  const repo = box.repo("repo", { "a.slow": "old\n", z: "old\n", ".gitattributes": "*.slow filter=slow\n" });
  repo.branch("a", { "a.slow": "new\n", z: "new\n" });
  repo.git("config", "filter.slow.smudge", `echo late >> '${repo.file("z")}'; cat`);
  const { warnings } = exits(0, repo.json("land", "a")).json;
  assertEquals([repo.read("z"), repo.sh("cat .git/holdfast/trash/*/written-late-*/z")], [
    "new\n",
    "old\nlate",
  ]);
  assertStringIncludes(warnings[0], "written-late");
});
