// A repository that was renamed, moved or copied touches only its own folders, and doctor mends its links.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import fs from "node:fs";
import os from "node:os";
import { exits, test } from "../support/sandbox.ts";

/** The lanes `inside` and `beside`, each with a commit and an ignored file. */
function repoWithLanes(box, name = "repo") {
  const repo = box.repo(name, { ".gitignore": ".env\n.lanes\n" });
  repo.git("worktree", "add", "--quiet", "-b", "inside", ".lanes/inside");
  repo.git("worktree", "add", "--quiet", "-b", "beside", "../beside");
  repo.at(".lanes/inside").commit({ inside: "x\n", ".env": "inside\n" });
  repo.at("../beside").commit({ beside: "x\n", ".env": "beside\n" });
  return repo;
}

/** Runs `action`, and asserts that it changed nothing outside the folder `copy`. */
function onlyInCopy(box, action) {
  const outside = () => Object.entries(box.snapshot()).filter(([path]) => !path.startsWith("copy/"));
  const before = outside();
  action();
  assertEquals(outside(), before);
}

const commonDirOf = (folder) => folder.git("rev-parse", "--path-format=absolute", "--git-common-dir");

test.quick("land, clean, doctor, undo and gc in a copy leave the original's worktrees alone", (box) => {
  const repo = repoWithLanes(box);
  box.sh("cp -a repo copy");
  const copy = box.at("copy");
  onlyInCopy(box, () => {
    const { lanes } = exits(0, copy.json("land", "inside", "beside")).json;
    assertEquals(lanes.map(({ kept }) => kept), [true, true]);
    assertStringIncludes(lanes[1].reason, "belongs to another repository");
    assertEquals(exits(0, copy.json("clean")).json.id, null);
    const { findings } = exits(0, copy.json("doctor", "--fix")).json;
    assertEquals(findings.map(({ code }) => code).sort(), ["broken-link", "foreign-worktree"]);
    assertEquals(commonDirOf(copy.at(".lanes/inside")), copy.file(".git"));
    const { id } = exits(0, copy.json("clean")).json;
    assertEquals(copy.branches(), ["main"]);
    exits(0, copy.json("undo", id));
    exits(0, copy.json("gc", "--all"));
  });
  assertEquals(commonDirOf(box.at("beside")), repo.file(".git"));
});

test("a landing in a copy does not sync the original's checkout of the target", (box) => {
  const repo = box.repo();
  repo.branch("a", { a: "a\n" });
  repo.sh("git switch -q --detach; git worktree add -q ../main main; cp -a . ../copy");
  onlyInCopy(box, () => exits(0, box.at("copy").json("land", "a")));
});

test("a clone at a lane's old path stays", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { a: "a\n" });
  repo.sh(`rm -rf '${lane.path}'; git clone -q -b a . '${lane.path}'`);
  exits(0, repo.json("land", "a"));
  exits(0, repo.json("doctor", "--fix"));
  exits(0, repo.json("clean"));
  assertEquals([repo.branches(), commonDirOf(lane), lane.status()], [["main"], lane.file(".git"), ""]);
});

for (
  const [how, script, moved] of [["renamed", "mv top/repo top/new", "top/new"], [
    "moved with its lanes",
    "mv top new",
    "new/repo",
  ]]
) {
  test(`a repository that was ${how} sees uncommitted work, keeps its lanes, and is mended`, (box) => {
    repoWithLanes(box, "top/repo").at(".lanes/inside").write({ inside: "unfinished\n" });
    box.sh(script);
    const repo = box.at(moved);
    assertEquals(box.unchangedBy(() => exits(1, repo.json("land", "inside"))).json.error.code, "dirty-lane");
    assert(exits(0, repo.json("land", "beside")).json.lanes[0].kept);
    assertStringIncludes(exits(0, repo.holdfast("status")).stdout, "holdfast doctor --fix");
    exits(0, repo.json("doctor", "--fix"));
    assertEquals(repo.at(".lanes/inside").status(), " M inside");
    exits(0, repo.json("clean"));
    assertEquals([repo.branches(), repo.has("../beside"), box.has("top/repo")], [
      ["inside", "main"],
      false,
      false,
    ]);
  });

  test(`undo in a repository that was ${how} restores the lanes at their new places`, (box) => {
    exits(0, repoWithLanes(box, "top/repo").json("land", "inside", "beside"));
    box.sh(script);
    const repo = box.at(moved);
    assertEquals(exits(0, repo.json("undo")).json.warnings, []);
    for (
      const [lane, secret] of [[repo.at(".lanes/inside"), "inside\n"], [repo.at("../beside"), "beside\n"]]
    ) {
      assertEquals([lane.status(), lane.read(".env"), commonDirOf(lane)], ["", secret, repo.file(".git")]);
    }
    assertEquals([box.has("top/repo"), exits(0, repo.json("doctor")).json.findings], [false, []]);
  });
}

test("start --recover makes no worktree at an old path, and takes none from the original", (box) => {
  const repo = box.repo();
  for (const name of ["gone", "pruned", "whole"]) {
    exits(0, repo.json("start", name, "--path", `.worktrees/${name}`));
  }
  repo.sh("rm -r .worktrees/pruned; git worktree prune; rm -r .worktrees/gone; cp -a . ../copy");
  onlyInCopy(box, () => exits(0, box.at("copy").json("start", "--recover")));
  box.sh("mv repo renamed");
  exits(0, box.at("renamed").json("start", "--recover"));
  for (const root of ["copy", "renamed"]) {
    for (const name of ["gone", "pruned", "whole"]) {
      assertEquals(commonDirOf(box.at(`${root}/.worktrees/${name}`)), box.file(`${root}/.git`));
    }
  }
  assert(!box.has("repo"));
});

test("no branch moves while its checkout has a broken link", (box) => {
  const old = box.repo();
  old.lane("a", { a: "a\n" });
  old.commit({ more: "more\n" });
  old.sh("git switch -q --detach; git worktree add -q ../main main; mv ../repo ../renamed");
  const repo = box.at("renamed");
  for (const command of ["update", "land"]) {
    const { error } = box.unchangedBy(() => exits(1, repo.json(command, "a"))).json;
    assertEquals(error.remedies, ["holdfast doctor --fix --yes"]);
  }
  exits(0, repo.json("doctor", "--fix"));
  for (const command of ["update", "land"]) exits(0, repo.json(command, "a"));
  assertEquals([box.at("main").status(), box.has("main/a")], ["", true]);
});

test("doctor mends a worktree that was moved by hand, when it is run there", (box) => {
  const repo = box.repo();
  repo.lane("a", { a: "a\n" });
  box.sh("mv lanes/a elsewhere");
  exits(0, box.at("elsewhere").json("doctor", "--fix"));
  exits(0, repo.json("land", "a"));
  assertEquals([repo.branches(), box.has("elsewhere")], [["main"], false]);
});

test("undo in a copy does not take the places to which the original would restore its lanes", (box) => {
  const repo = repoWithLanes(box);
  exits(0, repo.json("land", "inside", "beside"));
  box.sh("cp -a repo copy");
  onlyInCopy(box, () => exits(0, box.at("copy").json("undo")));
  assertEquals(commonDirOf(box.at("copy/.lanes/inside")), box.file("copy/.git"));
  assertEquals(exits(0, repo.json("undo")).json.warnings, []);
});

const OTHER_DEVICE = ["/dev/shm", "/var/tmp"].find((folder) =>
  fs.existsSync(folder) && fs.statSync(folder).dev !== fs.statSync(os.tmpdir()).dev
);

test("trash on another file system is emptied by a renamed repository, and not by a copy", (box) => {
  const far = fs.mkdtempSync(`${OTHER_DEVICE}/holdfast-test-`);
  try {
    const repo = box.repo();
    repo.sh(`git worktree add -qb a '${far}/a'; cd '${far}/a'; echo a >a; git add a; git commit -qm a`);
    exits(0, repo.json("land", "a"));
    box.sh("cp -a repo copy");
    assertEquals(exits(0, box.at("copy").json("gc", "--all")).json.removed.length, 1);
    assertEquals(box.sh(`cat '${far}'/.holdfast-trash/*/a`), "a");
    box.sh("mv repo renamed");
    exits(0, box.at("renamed").json("gc", "--all"));
    assertEquals(fs.readdirSync(far), []);
  } finally {
    fs.rmSync(far, { recursive: true });
  }
}, { ignore: !OTHER_DEVICE });
