// land, check and undo go by the same route, and by the same tip.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { codesOf, QueueScene } from "../support/queue.ts";
import { BINARY, exits, test } from "../support/sandbox.ts";
import { landNew } from "../support/scratch.ts";
import { followRemedy } from "../support/stack.ts";
import { configuredTeam } from "../support/team.ts";

for (const isFetched of [true, false]) {
  test(`a switch to pull requests stops a direct push, ${isFetched ? "fetched" : "unfetched"}`, (box) => {
    const { repo, origin, push } = configuredTeam(box, { push: true });
    repo.branch("a", { a: "a\n" });
    push({ "holdfast.jsonc": '{"push": "pr"}' });
    if (isFetched) repo.git("fetch", "--quiet");
    assertMatch(exits(1, repo.json("land", "a")).json.error.remedies[0], /^holdfast land a .*--pr/);
    assert(!origin.files("main").includes("a"));
    exits(0, repo.json("land", "a", "--push"));
  });
}

for (const isFetched of [true, false]) {
  test(`a switch to pull requests stops the push of an undo, ${isFetched ? "fetched" : "unfetched"}`, (box) => {
    const { repo, origin, push } = configuredTeam(box, { push: true });
    landNew(repo, "a");
    push({ "holdfast.jsonc": '{"push": "pr"}' });
    if (isFetched) repo.git("fetch", "--quiet");
    const before = origin.tip("main");
    const { json, stderr } = exits(0, repo.json("undo"));
    assertEquals([json.pushed, origin.tip("main"), repo.has("a")], [false, before, false]);
    repo.sh(/git push .*/.exec(stderr)[0]);
    assertEquals([origin.tip("main"), origin.tip(`revert-${json.id}`)], [before, repo.tip("main")]);
  });
}

test("the abort of a landing whose push may have arrived is offered as an undo", (box) => {
  const { repo } = configuredTeam(box, { push: true });
  repo.branch("a", { a: "a\n" });
  box.killAtGitCall("*push*--porcelain*", "after");
  assertEquals(repo.json("land", "a").signal, "SIGKILL");
  assertMatch(exits(3, repo.holdfast("wait")).stderr, /holdfast abort .* as undo does.* push a revert/s);
});

test("the remedy for an undo that conflicts on the remote's tip starts its lane there", (box) => {
  const { repo, push } = configuredTeam(box, { push: true });
  landNew(repo, "a");
  push({ a: "changed\n" });
  assertMatch(exits(1, repo.json("undo")).json.error.remedies.at(-1), /start --fetch/);
});

test("the same land again is not done once the remote has dropped its landing", (box) => {
  const { repo, origin } = configuredTeam(box, { push: true });
  landNew(repo, "a");
  origin.git("update-ref", "refs/heads/main", "main~1");
  assertEquals(exits(1, repo.json("land", "a")).json.error.code, "remote-rewound");
  exits(0, repo.json("land", "a", "--allow-rewound"));
  assert(origin.files("main").includes("a"));

  const other = origin.git("commit-tree", "-p", "main~1", "-m", "other", "main~1^{tree}");
  origin.git("update-ref", "refs/heads/main", other);
  assertEquals(exits(1, repo.json("land", "a")).json.error.code, "remote-ahead");
});

test("check builds on the fetched tip where land would open a pull request", (box) => {
  const { repo, push } = configuredTeam(box, { push: "pr", check: "test ! -e a || test ! -e other" });
  repo.branch("a", { a: "a\n" });
  push({ other: "x\n" });
  repo.git("fetch", "--quiet");
  assertEquals(exits(1, repo.json("check", "a")).json.check.lane, "a");
});

test("the remedy for a conflict with an unfetched commit opens that conflict in the lane", (box) => {
  const { repo, push } = configuredTeam(box, { push: true });
  const lane = repo.lane("a", { f: "lane\n" });
  push({ f: "other\n" });
  const [remedy] = exits(3, lane.json("land")).json.error.remedies;
  assertEquals(exits(3, lane.json(...remedy.split(" ").slice(1))).json.conflict.worktree, lane.path);
});

test("the way through a conflict of --reapply needs no update, which would refuse the lane", (box) => {
  const { repo, origin, push } = configuredTeam(box, { push: true });
  const lane = repo.lane("a", { a: "a\n" });
  exits(0, repo.json("land", "a", "--keep"));
  exits(0, repo.json("undo"));
  lane.commit({ f: "lane\n" });
  push({ f: "other\n" });
  const { conflict, error } = exits(3, lane.json("land", "--reapply")).json;
  box.sh(`cd '${conflict.worktree}'; echo both >f; git add f`);
  exits(0, repo.json(...error.remedies[0].split(" ").slice(1)));
  assertEquals([origin.show("main", "a"), origin.show("main", "f")], ["a\n", "both\n"]);
});

test("undo of a pushed landing builds on the remote's tip, by the rules, and pushes as the config says", (box) => {
  const { repo, origin, push } = configuredTeam(box, { push: true, conflicts: { log: "union" } }, {
    log: "# log\n",
  });
  landNew(repo, "a", { log: "# log\n- a\n" });
  push({ log: "# log\n- a\n- other\n" });
  assertEquals(exits(0, repo.json("undo")).json.pushed, true);
  assertEquals([origin.show("main", "log"), repo.tip("main"), repo.status()], [
    "# log\n- other\n",
    origin.tip("main"),
    "",
  ]);
});

test("an undo that is not pushed can be pushed as it is, and status says so", (box) => {
  const { repo, origin, push } = configuredTeam(box, {});
  landNew(repo, "a", undefined, "--push");
  push({ other: "x\n" });
  assertEquals(exits(0, repo.json("undo")).json.pushed, false);
  assert(origin.files("main").includes("a"));
  assertStringIncludes(repo.holdfast("status").stdout, "not pushed");
  repo.git("push", "--quiet");
  assertEquals(origin.files("main"), ["f", "holdfast.jsonc", "other"]);
});

test("undo pushes nothing for a landing that the remote never had", (box) => {
  const { repo, origin } = configuredTeam(box, { push: true });
  const before = origin.tip("main");
  landNew(repo, "a", undefined, "--no-push");
  assertEquals(exits(0, repo.json("undo")).json.mode, "moved-back");
  assertEquals(origin.tip("main"), before);
});

test("an undo whose push is rejected changes nothing, and one that loses a race builds again", (box) => {
  const { repo, origin } = configuredTeam(box, { push: true });
  const { id } = landNew(repo, "a");
  const tip = repo.tip("main");
  origin.script("hooks/pre-receive", "false");
  assertEquals(exits(1, repo.json("undo")).json.error.code, "push-failed");
  assertEquals([repo.tip("main"), repo.branches(), repo.json("log", id).json.landings[0].outcome], [tip, [
    "main",
  ], "landed"]);

  origin.write({ "hooks/pre-receive": null });
  box.onGitCall(
    "*push*--porcelain*",
    `cd '${box.file("other")}'; git pull -q; echo >o; git add o; git commit -qm o; git push -q`,
  );
  exits(0, repo.json("undo"));
  assertEquals(origin.files("main"), ["f", "holdfast.jsonc", "o"]);
});

for (const when of ["before", "after"]) {
  test(`an undo that is killed ${when} its push is finished with one revert`, (box) => {
    const { repo, origin } = configuredTeam(box, { push: true });
    landNew(repo, "a");
    box.killAtGitCall("*push*--porcelain*", when);
    assertEquals(repo.json("undo").signal, "SIGKILL");
    exits(0, repo.json("resume"));
    assertEquals([origin.git("rev-list", "--count", "--first-parent", "main"), repo.tip("main")], [
      "3",
      origin.tip("main"),
    ]);
    assertEquals([repo.has("a"), repo.branches(), repo.status()], [false, ["a", "main"], ""]);
  });
}

test("no commit is dated before its parents", (box) => {
  const repo = box.repo();
  const later = Math.floor(Date.now() / 1000) + 3600;
  repo.lane("old", { old: "x\n" });
  repo.lane("a").write({ a: "a\n" }).sh(`git add a; GIT_COMMITTER_DATE='${later} +0000' git commit -qm a`);
  const { id } = exits(0, repo.json("land", "a", "--strategy", "squash")).json;
  landNew(repo, "b");
  exits(0, repo.json("undo", id));
  exits(0, repo.json("update", "old"));
  assertEquals(
    repo.git("log", "--first-parent", "-3", "--format=%ct", "main").split("\n"),
    Array(3).fill(`${later}`),
  );
  assertEquals(repo.git("log", "-1", "--format=%ct", "old"), `${later}`);
});

test("a detached leader whose push is rejected leaves nothing open for the next leader to find", async (box) => {
  const scene = new QueueScene(box, { push: true, batch: 1 });
  const { repo } = scene;
  repo.sh("git clone -q --bare . ../origin; git remote add origin ../origin");
  repo.script(".git/hooks/pre-push", `test ! -e a || { touch '${box.file("tmp/rejected")}'; false; }`);
  scene.branches("a", "b");
  scene.hold(1);
  const slow = box.script(
    "tools/slow/git",
    `case "$*" in *for-each-ref*) test ! -e '${box.file("tmp/rejected")}' || sleep 1;; esac
    PATH='${box.env.PATH}' exec git "$@"`,
  );
  const env = { PATH: `${slow.slice(0, -"/git".length)}:${box.env.PATH}` };
  const { id } = exits(3, repo.run(BINARY, ["land", "a", "--detach", "--yes", "--json"], { env })).json;
  await scene.reached(1);
  const next = await scene.join("b");
  scene.release(1);
  exits(0, await next.done);
  exits(1, repo.json("wait", id));
  assertEquals(repo.git("for-each-ref", "refs/holdfast/open"), "");
});

/** `secret` has landed with a push, and an admin has taken it off the remote. */
function afterRemoval(box) {
  const scene = configuredTeam(box, { push: true });
  landNew(scene.repo, "secret");
  scene.origin.git("update-ref", "refs/heads/main", "main~1");
  return scene;
}

test("undo does not advise a push of what the remote has dropped", (box) => {
  const { repo } = afterRemoval(box);
  const { json, stderr } = exits(0, repo.json("undo"));
  assert(!stderr.includes("git push"), stderr);
  assertMatch(json.warnings.join(), /has since dropped.*Do not push main/s);
});

test("where the remote has dropped commits and gone on, the first advice is to take them out", (box) => {
  const { repo, origin, push } = afterRemoval(box);
  push({ theirs: "x\n" });
  repo.branch("b", { b: "b\n" }, "main~1");
  const { message, remedies } = exits(1, repo.json("land", "b")).json.error;
  assertMatch(message, /has since dropped/);
  repo.sh(/git rebase --onto \w+ \w+/.exec(remedies[0])[0]);
  exits(0, repo.json("land", "b"));
  assertEquals(origin.git("log", "--oneline", "main", "--", "secret"), "");
});

test("status warns of commits that the remote has dropped", (box) => {
  const { repo } = afterRemoval(box);
  assertMatch(exits(0, repo.json("status", "--fetch")).json.warnings.join(), /has since dropped/);
});

test("the remedy of an unconfirmed undo takes back the landing that its plan showed", (box) => {
  const repo = box.repo();
  landNew(repo, "first");
  const { error } = JSON.parse(exits(1, repo.run(BINARY, ["undo", "--json"])).stdout);
  landNew(repo, "second");
  followRemedy(repo, error.remedies[0]);
  assertEquals(repo.files("main"), ["README.md", "second"]);
});

/** A queue with a remote, whose `hook` runs these `case` branches on the push's number. The batch's push is number 2. */
function pushingQueue(box, hook, branches) {
  const scene = new QueueScene(box, { push: true });
  scene.repo.sh("git clone -q --bare . ../origin; git remote add origin ../origin");
  const count = box.file("tmp/pushes");
  box.script(`origin/hooks/${hook}`, `echo >>'${count}'; case $(($(wc -l <'${count}'))) in ${branches} esac`);
  return scene;
}

test("a member gets the warnings of its batch's check, also where the leader is killed in the push", async (box) => {
  const scene = pushingQueue(box, "post-receive", `2) kill -9 $(cat '${box.file("tmp/leader")}');;`);
  box.sh(`echo 'echo >>holdfast.jsonc' >>tools/check`);
  scene.hold(2);
  const [leader, member] = await scene.queueUp(scene.branches("a", "b"));
  box.write({ "tmp/leader": `${leader.child.pid}` });
  scene.release(2);
  await leader.done;
  assertMatch(exits(0, await member.done).json.warnings.join(), /holdfast.jsonc/);
});

test("a member that outlasts its --wait in a rejected push shows its check when it leads", async (box) => {
  const scene = pushingQueue(box, "pre-receive", "2) sleep 4; exit 1;; 3) exit 1;;");
  scene.hold(4);
  const [a, b] = scene.branches("a", "b");
  const callers = await scene.queueUp([a, [b, "--wait", "3"]]);
  await scene.reached(4);
  const { queue } = exits(0, scene.repo.json("status")).json;
  scene.release(4);
  assertEquals(await codesOf(callers), [1, 0]);
  assertMatch(JSON.stringify(queue), /\.log"/);
});
