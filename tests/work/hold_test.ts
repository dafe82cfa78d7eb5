import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { exits, test } from "../support/sandbox.ts";

const statesOf = ({ json }) => json.lanes.map(({ name, state }) => `${name} ${state}`);

test.quick("a held lane does not land by name, until it is released", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { a: "a\n" });
  const [held] = exits(0, lane.json("hold", "--reason", "no tests yet")).json.lanes;
  assertEquals([held.name, held.hold.reason, held.wasHeld], ["a", "no tests yet", false]);
  assertEquals(exits(0, repo.json("hold", "a")).json.lanes, [{ ...held, wasHeld: true }]);

  const status = exits(0, repo.json("status"));
  assertEquals([statesOf(status), status.json.lanes[0].hold, status.json.next], [
    ["a held"],
    held.hold,
    null,
  ]);
  assertStringIncludes(repo.holdfast("status").stdout, "on hold: no tests yet");
  for (const flags of [[], ["--dry-run"], ["--skip-failing"]]) {
    const { error } = box.unchangedBy(() => exits(1, repo.json("land", "a", ...flags))).json;
    assertEquals(error.code, "on-hold");
    assertStringIncludes(error.message, "no tests yet");
  }
  exits(0, repo.json("check", "a", "--check", "test -f a"));
  assertEquals(exits(0, repo.json("diff", "a")).json.files.length, 1);

  for (const wasHeld of [true, false]) {
    assertEquals(exits(0, repo.json("hold", "--release", "a")).json.lanes, [{
      name: "a",
      hold: null,
      wasHeld,
    }]);
  }
  exits(0, repo.json("land", "a"));
});

test("--all, globs and clean pass a held lane over", (box) => {
  const repo = box.repo();
  for (const name of ["x/held", "x/one", "two", "x/merged"]) repo.lane(name, { [name]: "x\n" });
  repo.git("merge", "--quiet", "--no-ff", "--no-edit", "x/merged");
  exits(0, repo.json("hold", "x/held", "x/merged"));
  const tip = repo.tip("x/held");
  const landed = exits(0, repo.json("land", "x/*"));
  assertEquals([statesOf(landed), landed.json.leftOut], [
    ["x/one landed", "x/held held", "x/merged held"],
    [],
  ]);
  exits(0, repo.json("land", "--all"));
  assertEquals(exits(0, repo.json("update", "--all")).json.lanes[0].mode, "held");
  assertEquals(exits(0, repo.json("clean")).json.id, null);
  assertEquals(exits(0, repo.json("clean", "--stale", "0")).json.lanes, []);
  assertEquals(exits(1, repo.json("drop", "x/*")).json.error.code, "lane-kept");
  assertEquals([repo.branches(), repo.tip("x/held")], [["main", "x/held", "x/merged"], tip]);
  assert(!repo.has("x/held"));
});

test("start --hold holds a lane, undo of its drop holds it again, and a new lane of its name is free", (box) => {
  const repo = box.repo();
  const holdOf = () => exits(0, repo.json("status")).json.lanes[0].hold;
  const { path } = exits(0, repo.json("start", "a", "--hold")).json;
  const hold = holdOf();
  assertEquals(hold.reason, null);
  exits(0, repo.json("drop", "a"));
  exits(0, repo.json("undo"));
  assertEquals(holdOf(), hold);
  repo.sh(`git worktree remove '${path}'; git branch -q -D a`);
  exits(0, repo.json("start", "a"));
  assertEquals(holdOf(), null);
});

test("hold refuses wrong words, and stops a landing that waits at a conflict", (box) => {
  const repo = box.repo("repo", { f: "0\n" });
  repo.lane("a", { f: "a\n" });
  repo.commit({ f: "main\n" });
  box.unchangedBy(() => exits(2, repo.json("hold", "a", "--release", "--reason", "x")));
  for (const [words, code] of [[["a", "nope"], "unknown-lane"], [[], "lane-is-target"]]) {
    assertEquals(box.unchangedBy(() => exits(1, repo.json("hold", ...words))).json.error.code, code);
  }
  const { worktree } = exits(3, repo.json("land", "a")).json.conflict;
  exits(0, repo.json("hold", "a"));
  box.sh(`cd '${worktree}'; echo both >f; git add f`);
  assertEquals(exits(3, repo.json("resume")).json.error.code, "on-hold");
  exits(0, repo.json("hold", "a", "--release"));
  exits(0, repo.json("resume"));
});
