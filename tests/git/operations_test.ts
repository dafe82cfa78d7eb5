// A branch is left alone while git is in the middle of something with it.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { exits, test } from "../support/sandbox.ts";
import { HAS_REFTABLE } from "../support/tools.ts";

const SETTLE = "echo settled >list; git add list";

/** Shell that stops in the middle of each, with no conflict left in the index. */
const OPERATIONS = [
  ["cherry-pick", "a cherry-pick", `! git cherry-pick side~; ${SETTLE}`],
  ["revert", "a revert", `! git revert --no-edit HEAD~; ${SETTLE}`],
  ["cherry-pick", "a series of picks", `! git cherry-pick side~ side; ${SETTLE}; git commit -qm picked`],
  ["revert", "a series of reverts", `! git revert --no-edit HEAD~ HEAD; ${SETTLE}; git commit -qm reverted`],
  ["git am", "git am", "git format-patch -1 --stdout side~ | git am || :"],
  ["merge", "a merge", `! git merge side; ${SETTLE}`],
  ["bisect", "a bisection", "git bisect start HEAD HEAD~2"],
];

for (const format of ["files", "reftable"]) {
  for (const [operation, what, begin] of OPERATIONS) {
    test(`with ${format} refs, neither a target nor a lane in the middle of ${what} is touched`, (box) => {
      const repo = box.repo("repo", { list: "0\n" }, ...HAS_REFTABLE ? [`--ref-format=${format}`] : []);
      repo.branch("side", [{ list: "side\n" }, { more: "x\n" }]);
      repo.branch("a", { a: "x\n" });
      const lane = repo.lane("busy");
      for (const place of [lane, repo]) {
        for (const line of ["1", "2"]) place.commit({ list: `${line}\n` }, `in ${place.path}`);
        place.sh(begin);
        const { error } = exits(
          1,
          box.unchangedBy(() => repo.json("land", place === lane ? "busy" : "a")),
        ).json;
        assertMatch(error.message, new RegExp(`a ${operation} (is under way )?in `));
      }
    }, { ignore: format === "reftable" && !HAS_REFTABLE });
  }
}

/** `top` is in a rebase that will move `low` when it ends. Returns its worktree. */
function rebasingStack(repo) {
  repo.branch("low", { low: "x\n" });
  const top = repo.lane("top", { top: "x\n" }, "low");
  repo.git("branch", "base", repo.commit({ later: "x\n" }));
  top.sh("GIT_SEQUENCE_EDITOR='f() { echo break >>\"$1\"; }; f' git rebase --quiet -i --update-refs base");
  assert(repo.tryGit("branch", "--force", "low", "main").code !== 0, "git holds the branch");
  return top;
}

test("a branch that rebase --update-refs holds is neither landed on nor updated", (box) => {
  const repo = box.repo();
  repo.branch("a", { a: "x\n" });
  const top = rebasingStack(repo);
  for (const args of [["land", "a", "--target", "low"], ["update", "low"]]) {
    const { error } = exits(1, box.unchangedBy(() => repo.json(...args))).json;
    assertEquals(error.code, "target-busy");
    assertStringIncludes(error.message, top.path);
  }
  top.git("rebase", "--continue");
});

test("a landing that rebase --update-refs holds the target of is not undone", (box) => {
  const repo = box.repo();
  repo.branch("a", { a: "x\n" });
  repo.git("branch", "low");
  exits(0, repo.json("land", "a", "--target", "low"));
  const top = repo.lane("top", { top: "x\n" }, "low");
  repo.commit({ later: "x\n" });
  top.sh(
    "GIT_SEQUENCE_EDITOR='f() { echo break >>\"$1\"; }; f' git rebase --quiet -i --rebase-merges --update-refs main",
  );
  const tip = repo.tip("low");
  assertEquals([repo.json("undo").json.error.code, repo.tip("low")], ["target-busy", tip]);
});

test("a lane that rebase --update-refs holds lands, but neither land nor clean deletes it", (box) => {
  const repo = box.repo();
  const top = rebasingStack(repo);
  for (const args of [["land", "low"], ["clean"]]) {
    const lane = exits(0, repo.json(...args)).json.lanes.find(({ name }) => name === "low");
    assertMatch(lane.reason, /a rebase in /);
    assert(repo.branches().includes("low"));
  }
  top.git("rebase", "--continue");
});
