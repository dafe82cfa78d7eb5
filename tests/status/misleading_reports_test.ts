// Work that did not land is never reported as if nothing were amiss.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { exits, test } from "../support/sandbox.ts";

function detachedWorktree(repo, name) {
  repo.git("worktree", "add", "--quiet", "--detach", `../${name}`);
  return repo.sandbox.at(name);
}

test("land --all exits 4 for commits on a detached HEAD, and its advice lands them", (box) => {
  const repo = box.repo();
  repo.lane("a", { a: "a\n" });
  detachedWorktree(repo, "idle");
  const loose = detachedWorktree(repo, "loose");
  loose.commit({ work: "work\n" });
  const { leftOut, lanes } = exits(4, repo.json("land", "--all")).json;
  assertEquals([leftOut, repo.files("main")], [[loose.path], ["README.md", "a"]]);
  assertEquals(exits(4, repo.json("land", "--all")).json.leftOut, [loose.path]);

  exits(0, repo.json(...lanes.at(-1).reason.split("run: holdfast ")[1].split(" ")));
  assert(repo.has("work"));
});

test("land of a lane points at the commits that its worktree made after it was detached", (box) => {
  const repo = box.repo();
  const [empty, busy] = [repo.lane("empty"), repo.lane("busy", { busy: "x\n" })];
  for (const lane of [empty, busy]) lane.git("switch", "--quiet", "--detach");
  const tip = empty.commit({ work: "work\n" });
  busy.commit({ more: "more\n" });
  assertStringIncludes(exits(1, repo.json("land", "empty")).json.error.message, tip.slice(0, 7));
  assertEquals(exits(4, repo.json("land", "busy")).json.leftOut, [busy.path]);
  repo.lane("other", { other: "x\n" });
  exits(0, repo.json("land", "other"));
});

test("status shows commits on a detached HEAD until their content has landed", (box) => {
  const repo = box.repo();
  const loose = detachedWorktree(repo, "loose");
  const status = () => exits(0, repo.json("status")).json;
  assertEquals([status().lanes[0].state, status().next], ["empty", null]);
  const tip = loose.commit({ work: "work\n" });
  assertMatch(
    exits(0, repo.holdfast("status")).stdout,
    new RegExp(`loose +ready +1 [^]*loose +on no branch, at ${tip.slice(0, 7)}`),
  );
  assertEquals(status().next.action, `holdfast land ${loose.path} --yes`);
  repo.sh(`git merge -q --squash ${tip}; git commit -qm squashed`);
  assertEquals([status().lanes[0].state, status().next], ["landed", null]);
});

const CHECK = ["--check", "echo the reason; test ! -e bad"];

test("log marks a lane that a landing left out", (box) => {
  const repo = box.repo();
  for (const name of ["good", "bad"]) repo.lane(name, { [name]: "x\n" });
  exits(4, repo.json("land", "good", "bad", "--skip-failing", ...CHECK));
  assertMatch(exits(0, repo.holdfast("log")).stdout, / good; left out: bad \(failed\)\n/);
  assertEquals(repo.json("log").json.landings[0].notTaken, ["bad"]);
});

test("status says that a lane failed its check, until the lane changes or passes", (box) => {
  const repo = box.repo();
  const [, bad] = ["good", "bad"].map((name) => repo.lane(name, { [name]: "x\n" }));
  const failures = () =>
    exits(0, repo.json("status")).json.lanes.filter(({ failedCheck }) => failedCheck).map(({ name }) => name);
  box.unchangedBy(() => exits(1, repo.json("land", "good", "bad", ...CHECK)));
  assertEquals(failures(), ["bad"]);
  assertMatch(exits(0, bad.holdfast("status")).stdout, /bad .*failed the check/);
  assertStringIncludes(bad.sh(bad.json("status").json.next.action), "the reason");

  bad.commit({ bad: "still\n" });
  assertEquals(failures(), []);
  exits(4, repo.json("land", "good", "bad", "--skip-failing", ...CHECK));
  assertEquals(failures(), ["bad"]);
  exits(0, repo.json("check", "bad", "--check", "true"));
  assertEquals(failures(), []);
});
