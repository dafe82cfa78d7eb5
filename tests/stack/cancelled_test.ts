// A lane that takes back work of a lane below it. Its changes since the fork then equal those of a lower lane, whose
// squash must not be taken for its own.
import { assert, assertEquals } from "@std/assert";
import { states } from "../support/landing.ts";
import { exits, test } from "../support/sandbox.ts";

/** The lanes a, b and c, each on the one before. main then gets a squash of a. */
function squashedStack(box, a, b, c) {
  const repo = box.repo();
  repo.lane("a", a);
  repo.lane("b", b, "a");
  repo.lane("c", c, "b");
  repo.sh("git merge -q --squash a && git commit -qm squashed");
  return repo;
}

test("after a replay, a lane still deletes what the squashed lane below its parent added", (box) => {
  const repo = squashedStack(box, { debug: "a\n" }, { b: "b\n" }, { debug: null });
  exits(0, repo.json("update", "--all"));
  exits(0, repo.json("land", "b"));
  assertEquals(states(repo.json("verify", "c").json), { c: "ready" });
  exits(0, repo.json("land", "c"));
  assertEquals(repo.files("main"), ["README.md", "b"]);
});

test("after a replay, a lane still deletes what its parent added", (box) => {
  const repo = squashedStack(box, { a: "a\n" }, { debug: "b\n" }, { debug: null });
  exits(0, repo.json("update", "--all"));
  assertEquals(states(repo.json("verify", "c").json), { c: "ready" });
  exits(0, repo.json("land", "c"));
  exits(0, repo.json("land", "b"));
  assertEquals(repo.files("main"), ["README.md", "a"]);
});

test("a replayed parent's deletion does not count as landed for its child", (box) => {
  const repo = squashedStack(box, { a: "a\n", debug: "a\n" }, { debug: null }, { c: "c\n" });
  exits(0, repo.json("update", "b"));
  assertEquals(exits(1, repo.json("land", "c")).json.error.code, "parent-rewritten");
  exits(0, repo.json("update", "c"));
  exits(0, repo.json("land", "c"));
  assert(!repo.has("debug"));
  assertEquals(repo.files("main"), ["README.md", "a", "c"]);
});
