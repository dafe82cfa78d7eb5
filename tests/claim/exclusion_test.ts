import { assertEquals, assertStringIncludes } from "@std/assert";
import { numbered, states } from "../support/landing.ts";
import { exits, STRATEGIES, test } from "../support/sandbox.ts";

const RIDES = {
  merged: "git merge -q --no-edit bad",
  "cherry-picked": "git cherry-pick bad",
  "cherry-picked into a larger commit":
    "git cherry-pick -n bad; echo more > more; git add more; git commit -qm more",
};

for (const [how, ride] of Object.entries(RIDES)) {
  for (
    const [what, change] of Object.entries({ "a new file": { evil: "x\n" }, "a deletion": { keep: null } })
  ) {
    test(`${what} of an excluded branch, ${how}, is refused by its commit`, (box) => {
      const repo = box.repo("repo", { keep: "keep\n" });
      const bad = repo.branch("bad", change);
      repo.lane("a", { a: "a\n" }).sh(ride);
      for (const strategy of STRATEGIES) {
        const { json } = box.unchangedBy(() =>
          exits(1, repo.json("land", "a", "--exclude", "bad", "--strategy", strategy))
        );
        assertStringIncludes(json.error.message, bad.slice(0, 7));
      }
      exits(
        how === "merged" ? 1 : 0,
        repo.json("land", "a", "--exclude", "bad", "--allow-patch", bad.slice(0, 9)),
      );
    });
  }
}

test.quick("an excluded branch that was squashed into a lane, and edited there, is refused", (box) => {
  const repo = box.repo("repo", { f: numbered() });
  repo.branch("bad", [{ f: numbered({ 2: "one" }) }, { f: numbered({ 2: "two" }) }]);
  const lane = repo.lane("a", { f: numbered({ 18: "a" }) });
  lane.sh("git merge -q --squash bad; git commit -qm squashed");
  assertEquals(exits(1, repo.json("land", "a", "--exclude", "bad")).json.error.code, "excluded-patch");
});

test.quick("a lane that is built on the excluded branch is refused, from its tip or its middle", (box) => {
  const repo = box.repo();
  repo.branch("bad", [{ one: "x\n" }, { two: "x\n" }]);
  repo.branch("on-tip", { a: "a\n" }, "bad");
  repo.branch("on-middle", { b: "b\n" }, "bad^");
  for (const lane of ["on-tip", "on-middle"]) {
    assertEquals(exits(1, repo.json("land", lane, "--exclude", "bad")).json.error.code, "excluded-commit");
  }
});

test("an excluded branch that is built on a claimed lane does not block it", (box) => {
  const repo = box.repo();
  repo.lane("a", { one: "x\n" }).commit({ two: "x\n" });
  repo.lane("bad/tip", { evil: "x\n" }, "a");
  repo.lane("bad/middle", { wicked: "x\n" }, "a^");
  const { json } = exits(0, repo.json("land", "--all", "--exclude", "bad/*"));
  assertEquals(states(json), { a: "landed", "bad/middle": "excluded", "bad/tip": "excluded" });
  assertEquals(repo.files("main"), ["README.md", "one", "two"]);
});
