// A local target that is behind its fetched upstream.
import { assertEquals } from "@std/assert";
import { states } from "../support/landing.ts";
import { exits, STRATEGIES, test } from "../support/sandbox.ts";
import { team } from "../support/team.ts";

/** A repository whose origin/main has one commit more than main. */
function behindBy(box, files) {
  const repo = box.repo();
  repo.git("update-ref", "refs/remotes/origin/main", repo.branch("fetched", files));
  repo.git("branch", "-D", "fetched");
  return repo;
}

test.quick("a lane that upstream has squashed does not land a second time", (box) => {
  const repo = behindBy(box, { a: "a\n" });
  repo.lane("a").commit({ a: "a\n" }, "The lane's own words");
  assertEquals(box.unchangedBy(() => exits(1, repo.json("land", "a"))).json.error.code, "remote-ahead");
  repo.git("merge", "-q", "origin/main");
  assertEquals(states(exits(0, repo.json("land", "a")).json), { a: "landed" });
  assertEquals(repo.tip("main"), repo.tip("origin/main"));
});

for (const strategy of STRATEGIES) {
  test(`${strategy}: upstream's commits keep their ids, and a lane without them lands`, (box) => {
    const repo = behindBy(box, { x: "x\n" });
    repo.lane("a", { a: "a\n" }, "origin/main");
    repo.lane("b", { b: "b\n" });
    const land = (lane) => repo.json("land", lane, "--strategy", strategy);
    exits(0, land("b"));
    if (strategy !== "merge") {
      assertEquals(box.unchangedBy(() => exits(1, land("a"))).json.error.code, "remote-ahead");
      repo.git("merge", "-q", "--no-edit", "origin/main");
    }
    exits(0, land("a"));
    assertEquals(repo.git("log", "--format=%H", "main", "--", "x"), repo.tip("origin/main"));
  });
}

test.quick("a push setting that is fetched and not pulled keeps a landing from staying local unasked", (box) => {
  const { origin, repo } = team(box, ["a"]);
  box.at("seed").commit({ "holdfast.jsonc": '{ "push": true }' });
  box.at("seed").git("push", "-q", "../origin.git", "main");
  repo.git("fetch", "-q");
  const { error } = box.unchangedBy(() => exits(1, repo.json("land", "a"))).json;
  assertEquals([error.code, error.remedies[0]], [
    "remote-ahead",
    "holdfast land a --target main --strategy merge --push --yes",
  ]);
  exits(0, repo.json("land", "a", "--no-push", "--dry-run"));
  exits(0, repo.json("land", "a", "--push"));
  assertEquals(origin.tip("main"), repo.tip("main"));
});
