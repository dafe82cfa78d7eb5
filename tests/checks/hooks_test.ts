// The commit-msg and pre-push hooks see what they judge.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { codesOf, QueueScene } from "../support/queue.ts";
import { exits, STRATEGIES, test } from "../support/sandbox.ts";
import { configured, landNew } from "../support/scratch.ts";

/** The remote's URL is relative, so git finds it only from the repository's own folder. */
function withOrigin(repo) {
  repo.sh("git clone -q --bare . ../origin; git remote add origin ../origin; git fetch -q origin");
  return repo.sandbox.at("origin");
}

/** Installs a hook as husky does: an ignored folder of stubs, which only the main checkout has. */
function husky(repo, name, body) {
  repo.commit({ [`.husky/${name}`]: `${body}\n` });
  repo.write({ ".husky/_/.gitignore": "*\n" }).git("config", "core.hooksPath", ".husky/_");
  repo.script(`.husky/_/${name}`, `exec sh -e "$(dirname "$(dirname "$0")")/${name}" "$@"`);
}

for (const flag of ["--push", "--pr"]) {
  test(`with ${flag}, pre-push runs on the pushed files, after setup, also from an ignored folder`, (box) => {
    const repo = configured(box, { setup: "touch installed" }, {
      "test.sh": "false\n",
      ".gitignore": "installed\n",
    });
    const same = 'read -r _ oid _; test "$(git rev-parse HEAD)" = "$oid"';
    husky(
      repo,
      "pre-push",
      `${same}; test "$1 $(git config core.hooksPath)" = "origin .husky/_"; ls installed; sh test.sh`,
    );
    const origin = withOrigin(repo);
    const before = origin.git("for-each-ref");
    const lane = repo.lane("a", { a: "a\n" });
    const { error } = exits(1, lane.json("land", flag)).json;
    assertEquals([error.code, origin.git("for-each-ref")], ["push-failed", before]);
    assertStringIncludes(error.remedies.join(), "--no-verify");

    lane.commit({ "test.sh": "true\n" });
    exits(flag === "--pr" ? 3 : 0, lane.json("land", flag));
    assert(origin.git("for-each-ref") !== before);
  });
}

test("a lane cannot push itself past the hook by deleting it, and --no-verify skips it", (box) => {
  const repo = configured(box, { push: true });
  husky(repo, "pre-push", "false");
  const origin = withOrigin(repo);
  repo.branch("a", { ".husky/pre-push": null });
  exits(1, repo.json("land", "a"));
  exits(0, repo.json("land", "a", "--no-verify"));
  assertEquals(origin.tip("main"), repo.tip("main"));
});

for (
  const [how, leader] of [["HUSKY=0", { options: { env: { HUSKY: "0" } } }], ["--no-verify", {
    args: ["a", "--no-verify"],
  }]]
) {
  test(`a leader with ${how} takes no waiter past the pre-push hook`, async (box) => {
    const scene = new QueueScene(box, { push: true });
    const origin = withOrigin(scene.repo);
    scene.repo.script(".git/hooks/pre-push", 'test "$HUSKY" = 0 || test ! -e b');
    scene.branches("a", "b");
    assertEquals(await codesOf(await scene.queueUp([{ args: "a", ...leader }, "b"])), [0, 1]);
    assert(!origin.files("main").includes("b"));
  });
}

for (const strategy of STRATEGIES) {
  test(`commit-msg judges the messages that a landing by ${strategy} writes, as git would`, (box) => {
    const repo = configured(box, { strategy });
    repo.branch("a", { a: "a\n" });
    repo.branch("b", { b: "b\n" });
    husky(repo, "commit-msg", 'grep -q ^feat "$1" || { echo no type; exit 1; }');
    if (strategy === "rebase") return void exits(0, repo.json("land", "a"));
    exits(0, repo.json("land", "a", "--dry-run"));
    const { error } = exits(1, box.unchangedBy(() => repo.json("land", "a"))).json;
    assertEquals(error.code, "hook-failed");
    assertStringIncludes(error.message, "no type");
    exits(0, repo.json("land", "a", "-m", "feat: {lane}"));
    exits(0, repo.json("land", "b", "--no-verify"));
  });
}

test("what commit-msg adds to a message lands, and the lane can still be verified and undone", (box) => {
  const repo = configured(box, { strategy: "squash" });
  repo.branch("a", { a: "a\n" });
  repo.script(".git/hooks/commit-msg", 'printf "\\nSee ticket 7.\\n" >>"$1"');
  const { id } = exits(0, repo.json("land", "a", "--keep")).json;
  assertMatch(repo.git("log", "-1", "--format=%B"), new RegExp(`See ticket 7.\n\nHoldfast-Landing: ${id}\n`));
  exits(0, repo.json("verify", "a"));
  exits(0, repo.json("undo"));
});

test("commit-msg judges a revert, and the merge of an update", (box) => {
  const repo = configured(box, {});
  repo.lane("late", { late: "x\n" });
  const { id } = landNew(repo, "a");
  landNew(repo, "b");
  repo.script(".git/hooks/commit-msg", "false");
  for (const args of [["undo", id], ["update", "late"]]) {
    assertEquals(exits(1, box.unchangedBy(() => repo.json(...args))).json.error.code, "hook-failed");
    exits(0, repo.json(...args, "--no-verify"));
  }
});
