// Commands go by the remote's target where the local one is merely behind, and --delete-remote tidies the remote.
import { assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { killedAt, states } from "../support/landing.ts";
import { exits, test } from "../support/sandbox.ts";
import { team } from "../support/team.ts";

test("verify, status, start, update and clean use the remote's target once it is fetched", (box) => {
  const { origin, repo } = team(box, ["open"]);
  const [local, theirs] = [repo.tip("main"), origin.tip("main")];
  assertStringIncludes(exits(1, repo.json("verify", "merged")).stderr, "origin/main was last fetched");
  const { json, stderr } = exits(0, repo.json("verify", "merged", "--fetch"));
  assertEquals([json.target, json.tip, json.upstream.isUsed], ["main", theirs, true]);
  assertStringIncludes(stderr, "main is behind origin/main, which is used instead.");
  assertEquals(states(repo.json("status").json), { merged: "landed", open: "ready" });
  assertEquals(exits(0, repo.json("start", "fresh")).json.base, theirs);
  exits(0, repo.json("update", "open"));
  assertEquals(repo.tip("open^2"), theirs);
  exits(0, repo.json("clean"));
  assertEquals([repo.branches(), repo.tip("main")], [["fresh", "main", "open"], local]);
  exits(0, repo.json("undo"));
  // The fresh lane has the remote's commits, and none of its own.
  assertEquals(states(repo.json("land", "fresh", "--dry-run").json), { fresh: "empty" });
  assertEquals([repo.branches(), repo.tip("main")], [["fresh", "main", "merged", "open"], local]);
});

test("the age is that of the last fetch, also of one that found nothing", (box) => {
  const { repo } = team(box);
  repo.sh("GIT_COMMITTER_DATE='2001-01-01T00:00:00Z' git fetch -q; rm -r .git/logs/refs/remotes/origin/HEAD");
  repo.sh("TZ=UTC touch -t 200202020000 .git/FETCH_HEAD");
  assertEquals(repo.json("status").json.upstream.fetchedAt, "2002-02-02T00:00:00.000Z");
  assertMatch(repo.holdfast("status").stdout, /last fetched \d+ days ago; --fetch refreshes it/);
  assertEquals(Date.parse(repo.json("status", "--fetch").json.upstream.fetchedAt) > Date.parse("2020"), true);
  box.at("seed").git("push", "-q", "../origin.git", "main~:refs/heads/theirs");
  assertEquals(exits(0, repo.json("start", "theirs", "--fetch")).json.base, box.at("seed").tip("main~"));
  assertMatch(repo.json("status").json.upstream.fetchedAt, /^20[2-9]/);
  box.write({ "origin.git": null });
  assertMatch(exits(0, repo.json("status", "--fetch")).json.warnings[0], /could not be reached/);
  assertEquals(exits(1, repo.json("clean", "--fetch")).json.error.code, "fetch-failed");
});

test.quick("a target with commits of its own is used as it is, unless --target names the remote's", (box) => {
  const { repo } = team(box);
  repo.commit({ mine: "x\n" });
  exits(1, repo.json("verify", "merged", "--fetch"));
  assertEquals(exits(0, repo.json("verify", "merged", "--target", "origin/main")).json.target, "origin/main");
  box.killAtGitCall('*"update-ref --stdin"*');
  assertEquals(repo.json("clean", "--target", "origin/main").signal, "SIGKILL");
  exits(0, repo.json("resume"));
  assertEquals([repo.branches(), repo.files("main")], [["main"], ["README.md", "mine"]]);
});

test("a clean that was cut short lands nothing after the remote's target is rewound", (box) => {
  const { origin, repo } = team(box);
  const before = repo.tip("main");
  repo.git("fetch", "-q");
  killedAt(repo, '*"update-ref --stdin"*', "after", "clean");
  origin.git("update-ref", "refs/heads/main", before);
  repo.git("fetch", "-q");
  for (const command of ["resume", "clean"]) {
    const { error } = exits(3, repo.json(command)).json;
    assertEquals(error.code, "target-moved");
    assertMatch(error.remedies[0], /^holdfast abort/);
  }
  exits(0, repo.json("abort"));
  assertEquals([repo.tip("main"), repo.branches(), box.has("lanes/merged")], [
    before,
    ["main", "merged"],
    true,
  ]);
});

test("a fetch that was killed with the ref locked holds up no later one", (box) => {
  const { repo } = team(box);
  repo.script(".git/hooks/reference-transaction", 'rm "$0"; kill -9 $PPID');
  exits(1, repo.json("verify", "merged", "--fetch"));
  exits(0, repo.json("verify", "merged", "--fetch"));
});

test("a branch that only tracks the remote's main does not count as behind it", (box) => {
  const { repo } = team(box);
  repo.git("branch", "--track", "release", "origin/main");
  assertEquals(exits(1, repo.json("verify", "merged", "--target", "release", "--fetch")).json.upstream, null);
});

test("a loss that only the remote's target has is mended by following the remedies", (box) => {
  const { repo } = team(box);
  repo.git("pull", "-q");
  box.at("seed").sh("git revert --no-edit HEAD; git push -q ../origin.git main");
  for (const command of ["verify", "update", "clean"]) {
    const { remedies } = exits(1, repo.json(command, "merged", "--fetch")).json.error;
    assertStringIncludes(remedies[0], "git merge --ff-only origin/main");
  }
  repo.git("merge", "--ff-only", "origin/main");
  exits(0, repo.json("land", "merged", "--reapply"));
  assertEquals(repo.read("merged"), "x\n");
});

test("a deletion that the server refuses is a warning, and clean makes it later", (box) => {
  const { origin, repo } = team(box, ["a"]);
  origin.script("hooks/update", 'test "$1" != refs/heads/a || { echo not now; exit 1; }');
  const { json } = exits(0, repo.json("land", "a", "merged", "--push", "--delete-remote"));
  assertEquals(json.deletedRemote, ["origin/merged"]);
  assertMatch(json.warnings[0], /^a could not be deleted[^]*not now/);
  origin.write({ "hooks/update": null });
  repo.git("branch", "--remotes", "--delete", "origin/a");
  assertEquals(exits(0, repo.json("clean", "a", "--delete-remote")).json.deletedRemote, ["origin/a"]);
  assertEquals(origin.branches(), ["main"]);
});

test("--delete-remote deletes a branch only at the verified tip, and only once the remote has its work", (box) => {
  const { origin, repo } = team(box, ["a", "moved", "raced", "unpushed"]);
  const moveOn = (name) => `git -C '${origin.path}' update-ref refs/heads/${name} main`;
  box.sh(moveOn("moved"));
  assertEquals(exits(0, repo.json("clean", "--fetch", "--delete-remote")).json.deletedRemote, [
    "origin/merged",
  ]);
  box.onGitCall('*"--force-with-lease=refs/heads/raced"*', moveOn("raced"));
  const { json } = exits(0, repo.json("land", "a", "moved", "raced", "--push", "--delete-remote"));
  assertEquals([json.deletedRemote, json.warnings.map((text) => text.split(" ")[0])], [["origin/a"], [
    "moved",
    "raced",
  ]]);
  assertMatch(
    exits(0, repo.json("land", "unpushed", "--delete-remote")).json.warnings[0],
    /does not have its work/,
  );
  assertEquals([origin.branches(), repo.branches()], [["main", "moved", "raced", "unpushed"], ["main"]]);
  assertEquals(exits(0, repo.json("land", "unpushed", "--push", "--delete-remote")).json.deletedRemote, [
    "origin/unpushed",
  ]);
});
