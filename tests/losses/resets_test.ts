// Where a reset or a rebase has moved a lane's base, what follows is judged as a merge of the old tip and the new base.
import { assertEquals } from "@std/assert";
import { numbered } from "../support/landing.ts";
import { exits, test } from "../support/sandbox.ts";
import { diverged, f, play, slipsOf } from "../support/slips.ts";

const SOFT = "git reset -q --soft main; git commit -qm squashed";
const HARD = "git reset -q --hard main";
const OWN = { own: "own\n" };
const ALL = ["a added", "f:15"];
const stopped = (side) => `git rebase -q main || true; git checkout -q --${side} f; git add f`;
const GO_ON = "GIT_EDITOR=true git rebase --continue";

/** The lane's steps and its losses, where main has added `a` and changed line 15 of `f` meanwhile. */
const HISTORIES = {
  "reset --soft": [[OWN, SOFT], ALL],
  "reset, and add -A": [[OWN, "git reset -q main; git add -A; git commit -qm all"], ALL],
  "reset, and commit -a": [[OWN, "git reset -q main; git commit -qam tracked"], ALL],
  "reset, and add -A only in the second commit": [
    [OWN, "git reset -q main; git add own; git commit -qm own; git add -A; git commit -qm rest"],
    ALL,
  ],
  "reset, and only the lane's own file": [[OWN, "git reset -q main; git add own; git commit -qm own"], []],
  "reset, and an amend that adds the rest": [
    [OWN, "git reset -q main; git add own; git commit -qm own; git add -A; git commit -q --amend -m all"],
    ALL,
  ],
  "reset --soft before the first commit": [[`echo own >own; git add own; ${SOFT}`], ALL],
  "reset --soft, and two amends": [
    [OWN, SOFT, "git commit -q --amend -m one; echo 2 >>own; git commit -qa --amend -m two"],
    ALL,
  ],
  "reset --soft, and an amend that mends a part": [
    [OWN, SOFT, "git checkout -q main a; git commit -q --amend --no-edit"],
    ["f:15"],
  ],
  "reset --soft, and more commits": [[OWN, SOFT, { more: "more\n" }], ALL],
  "reset --soft twice": [[OWN, SOFT, { more: "more\n" }, SOFT], ALL],
  "reset --soft in two steps": [[OWN, `git reset -q --soft HEAD~1; ${SOFT}`], ALL],
  "reset --soft, and a later commit that mends it": [[
    OWN,
    SOFT,
    "git checkout -q main a f; git commit -qm mend",
  ], []],
  "reset --soft, taken back": [[OWN, SOFT, "git reset -q --hard b@{2}"], []],
  "reset --soft after a merge": [[OWN, "git merge -q --no-edit main", SOFT], []],
  "reset --soft to the fork": [
    [OWN, { more: "more\n" }, "git reset -q --soft main~1; git commit -qm one"],
    [],
  ],
  "update-ref": [[OWN, "git update-ref refs/heads/b main; git commit -qm squashed"], ALL],
  "commit-tree": [[OWN, "git reset -q $(git commit-tree HEAD^{tree} -p main -m squashed)"], ALL],
  "reset --hard, and other work": [[OWN, HARD, { other: "other\n" }], []],
  "reset --hard, and a deletion by hand": [[OWN, HARD, { a: null }], []],
  "reset --hard, and a revert": [[OWN, HARD, "git revert --no-edit main"], []],
  "reset --hard, a pick, and a deletion by hand": [[OWN, HARD, "git cherry-pick b@{1}", { a: null }], []],
  "a clean rebase, and a deletion by hand": [[OWN, "git rebase -q main", { a: null }], []],
  "a rebase that drops the lane's own hunk": [
    [{ ...f({ 15: "x", 9: "y" }), ...OWN }, stopped("ours"), GO_ON],
    [],
  ],
};

for (const [name, [steps, expected]] of Object.entries(HISTORIES)) {
  test(`${name}: ${expected.join(", ") || "no loss"}`, async (box) => {
    const { repo, lane } = diverged(box, [{ ...f({ 15: "far" }), a: "a\n" }], steps);
    const { named, restore } = await slipsOf(repo);
    assertEquals(named, expected);
    if (expected.length === 0) return;
    const { tree, left } = await restore();
    assertEquals([left, repo.show(tree, "f"), repo.show(tree, "a")], [[], numbered({ 15: "far" }), "a\n"]);
    assertEquals(repo.git("diff", "--name-only", "b", tree, "--", ":!f", ":!a"), "");
    lane.sh(`git read-tree -m -u HEAD ${tree}; git commit -qm restored`);
    assertEquals((await slipsOf(repo)).named, []);
  });
}

test("a slip is still found after the lane is rebased or merged with a later main", async (box) => {
  const { repo, lane } = diverged(box, [{ a: "a\n" }], [OWN, SOFT]);
  for (const command of ["git rebase -q main", "git merge -q --no-edit main"]) {
    repo.commit({ later: command });
    lane.sh(command);
    assertEquals((await slipsOf(repo)).named, ["a added"]);
  }
});

test("a rebase in which a side is taken whole loses main's clean hunk", async (box) => {
  const { repo } = diverged(box, [f({ 3: "main", 15: "far" })], [f({ 3: "lane" }), stopped("theirs"), GO_ON]);
  const { named, restore } = await slipsOf(repo);
  assertEquals(named, ["f:15"]);
  assertEquals(repo.show((await restore()).tree, "f"), numbered({ 3: "lane", 15: "far" }));
});

test("a worktree on no branch is judged by the log of its HEAD", async (box) => {
  const repo = box.repo("repo", f());
  const slips = [[SOFT], [stopped("theirs"), GO_ON]];
  const lanes = slips.map((_, at) => box.at(`detached-${at}`));
  for (const lane of lanes) repo.git("worktree", "add", "-q", "--detach", lane.path);
  repo.commit(f({ 3: "main", 15: "far" }));
  for (const [at, lane] of lanes.entries()) {
    play(lane, f({ 3: "lane" }), slips[at]);
    const { named } = await slipsOf(repo, { name: lane.path, tip: lane.tip("HEAD") });
    assertEquals(named, [["f:15", "f:3"], ["f:15"]][at]);
  }
});

test("a reset has shown its conflicts to nobody, so they are losses that need a person", async (box) => {
  const { repo, lane } = diverged(
    box,
    [{ f: `${numbered()}main\n`, bin: "\0main", gone: null, both: "main\n" }],
    [{ f: `${numbered()}lane\n`, bin: "\0lane", gone: "lane\n", both: "lane\n" }, SOFT],
    { bin: "\0old", gone: "old\n" },
  );
  const { named, restore } = await slipsOf(repo);
  assertEquals(named, ["bin content", "both:1", "f:21", "gone deleted"]);
  const { tree, left } = await restore();
  assertEquals([tree, left.length], [repo.tip("b^{tree}"), 4]);
  lane.commit({ f: `${numbered()}main\nlane\n`, bin: "\0both", gone: null, both: "main\nlane\n" });
  assertEquals((await slipsOf(repo)).named, []);
});

test("a reset onto the lane's own squash takes nothing back", async (box) => {
  const { repo, lane } = diverged(box, [], [{ ...f({ 3: "one", 15: "debug" }), ...OWN }]);
  exits(0, repo.json("land", "b", "--keep", "--strategy", "squash"));
  play(lane, { ...f({ 3: "two" }), own: "own, edited\n" }, SOFT);
  assertEquals((await slipsOf(repo)).named, []);
});

test("a reset onto a parent lane takes back that lane's newer commits", async (box) => {
  const repo = box.repo("repo", f());
  const parent = repo.lane("a", { a: "a\n" });
  const lane = repo.lane("b", OWN, "a");
  const made = parent.commit(f({ 15: "far" }));
  lane.sh("git reset -q --soft a --; git commit -qm squashed");
  const { named, losses } = await slipsOf(repo);
  assertEquals([named, losses[0].origin.commit, losses[0].origin.isOnTarget], [["f:15"], made, false]);
});

test("a restore of an older loss does not hide a newer one on the same line", (box) => {
  const repo = box.repo("repo", { f: "first\n" });
  const lane = repo.lane("a", null);
  for (const text of ["second\n", "third\n"]) {
    repo.commit({ f: text });
    lane.sh("git reset -q --soft main; git commit -qm stale");
  }
  assertEquals(exits(1, repo.json("update", "a", "--restore")).json.error.code, "taken-back");
  assertEquals(exits(1, repo.json("land", "a")).json.error.code, "taken-back");
  lane.commit({ f: "third\n", a: "a\n" });
  exits(0, repo.json("land", "a"));
  assertEquals(repo.show("main", "f"), "third\n");
});
