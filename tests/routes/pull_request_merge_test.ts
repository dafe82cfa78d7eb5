// What becomes of a landing once its pull request is merged.
import { assert, assertEquals, assertMatch } from "@std/assert";
import { forgeScene, openRequest, stopsWith } from "../support/forge.ts";
import { numbered, states } from "../support/landing.ts";
import { TestMission } from "../support/missions.ts";
import { BINARY, exits, test, until } from "../support/sandbox.ts";
import { install } from "../support/tools.ts";

for (const style of ["merge", "squash", "rebase"]) {
  test(`lanes stay until their request is merged by ${style}, and main then follows`, (box) => {
    const { repo, a, origin, work, merge } = forgeScene(box, { push: "pr" });
    // b changes a line of a, so no single commit of a squash shows a's version.
    repo.lane("b", { shared: numbered({ 2: "b", 18: "b" }) }, "a");
    const before = repo.tip("main");
    const { id, pullRequest: { branch }, after } = stopsWith("in-review", repo, "land", "a", "b");
    assertEquals([branch, after, repo.tip("main"), origin.tip("main")], [
      `holdfast/${id}`,
      null,
      before,
      before,
    ]);
    work("main", "echo x > other; git add other; git commit -qm other");
    stopsWith("in-review", repo, "resume");
    assertEquals([repo.branches(), repo.tip("main")], [["a", "b", "main"], before]);

    merge(branch, style);
    const { json } = exits(0, repo.json("resume"));
    const tip = origin.tip("main");
    assertEquals([states(json), json.after, json.pushed], [{ a: "landed", b: "landed" }, tip, true]);
    assertEquals([repo.tip("main"), repo.tip("origin/main"), repo.status()], [tip, tip, ""]);
    assertEquals([repo.branches(), origin.branches(), a.has(), repo.read("of-a")], [
      ["main"],
      ["main"],
      false,
      "a\n",
    ]);
    assertEquals(exits(0, repo.json("land", "a", "b")).json.id, id);
    assertEquals(box.unchangedBy(() => exits(1, repo.json("undo"))).json.error.code, "merged-by-forge");
  });
}

for (const style of ["merge", "squash"]) {
  test(`content that a review took out is named, and the lane is kept (${style})`, (box) => {
    const { repo, a, origin, work, merge } = forgeScene(box);
    const { pullRequest: { branch } } = openRequest(repo, "a");
    work(branch, "git rm -q of-a; git commit -qm 'Drop a file'");
    merge(branch, style);
    const { error } = stopsWith("content-lost", repo, "resume");
    assertMatch(error.message, /of-a/);
    assert(a.has("of-a"));
    if (style === "merge") {
      exits(0, repo.json("resume", "--accept-loss"));
      return assertEquals([repo.branches(), repo.tip("main")], [["main"], origin.tip("main")]);
    }
    install(box);
    const again = exits(
      3,
      repo.run("/bin/sh", ["-c", `${error.remedies[0]} --yes --json | tail -n 1; exit 3`]),
    );
    merge(JSON.parse(again.stdout.trim().split("\n").at(-1)).pullRequest.branch, style);
    exits(0, repo.json("resume"));
    assertEquals([repo.branches(), repo.read("of-a")], [["main"], "a\n"]);
  });
}

test.quick("a reviewer's edit of the lane's line is no loss, also under a squash", (box) => {
  const { repo, work, merge } = forgeScene(box);
  const { pullRequest: { branch } } = openRequest(repo, "a");
  work(branch, "sed 's/^a$/better/' shared > new; mv new shared; git commit -qam 'Apply a suggestion'");
  merge(branch, "squash");
  assertMatch(exits(0, repo.json("resume")).json.warnings.join(), /someone else has pushed/);
  assertEquals([repo.branches(), repo.read("shared")], [["main"], numbered({ 2: "better" })]);
});

test.quick("work that came too late for a merged request gets a request of its own", (box) => {
  const { repo, a, origin, merge } = forgeScene(box);
  const first = openRequest(repo, "a");
  merge(first.pullRequest.branch, "squash");
  a.commit({ "of-a": "later\n" });
  const second = openRequest(repo, "a");
  assertEquals(repo.json("log").json.landings.map(({ id, outcome }) => [id, outcome]), [
    [second.id, "open"],
    [first.id, "landed"],
  ]);
  assertEquals(origin.show(second.pullRequest.branch, "of-a"), "later\n");
});

test("late work goes to its request's target, and not to the default one", (box) => {
  const { repo, a, merge } = forgeScene(box, { target: "trunk" });
  const trunk = repo.sh("git branch trunk main; git rev-parse trunk");
  merge(openRequest(repo, "a", "--target", "main").pullRequest.branch, "squash");
  a.commit({ "of-a": "later\n" });
  assertEquals([openRequest(repo, "a").target, repo.tip("trunk")], ["main", trunk]);
});

test("a refusal of late work says that the merged request was finished first", (box) => {
  const { repo, a, origin, merge } = forgeScene(box);
  const { id, pullRequest } = openRequest(repo, "a");
  merge(pullRequest.branch, "squash");
  a.commit({ "of-a": "later\n" });
  a.write({ unsaved: "x\n" });
  const { error } = exits(1, repo.json("land", "a")).json;
  assertEquals([error.code, repo.tip("main")], ["dirty-lane", origin.tip("main")]);
  assertMatch(error.message, new RegExp(`^Landing ${id} was finished first, and main has its work`));
});

test("a landing that the forge merged is not reported as pushed", (box) => {
  const { repo, merge } = forgeScene(box);
  merge(openRequest(repo, "a").pullRequest.branch);
  const { stdout, stderr } = exits(0, repo.holdfast("wait"));
  assertMatch(stdout, /^Landed 1 lane on main: \w+ -> \w+\.\n/);
  assertMatch(stderr, /merged by the pull request/);
});

for (const style of ["merge", "squash"]) {
  test(`after the abort of a merged request, status shows its lane as landed (${style})`, (box) => {
    const { repo, origin, merge } = forgeScene(box);
    merge(openRequest(repo, "a").pullRequest.branch, style);
    assertMatch(exits(0, repo.json("abort")).json.warnings.join(), /has been merged/);
    assertEquals(states(repo.json("status").json), { a: "landed" });
    assertEquals(repo.tip("origin/main"), origin.tip("main"));
  });
}

test("wait polls until the merge and finishes, and status shows the link meanwhile", async (box) => {
  const url = "https://forge.example/o/r/pull/7";
  const { repo, origin, merge } = forgeScene(box, { propose: `echo ${url}` });
  const { id, pullRequest } = openRequest(repo, "a");
  const { landings, next } = repo.json("status").json;
  assertEquals([landings[0].pullRequest.url, next.action], [url, `holdfast wait ${id}`]);
  assert(repo.holdfast("status").stdout.includes(url));
  exits(0, repo.json("upgrade"));
  stopsWith("in-review", repo, "wait", id, "--timeout", "0.1");

  const hasLooked = box.onGitCall(
    '*ls-remote*"refs/heads/main"',
    "touch '" + box.file("looked") + "'",
    "after",
  );
  const { done } = repo.spawn(BINARY, ["wait", id, "--json"]);
  await until(() => hasLooked() && box.has("looked"));
  merge(pullRequest.branch);
  assertEquals(exits(0, await done).json.pullRequest, pullRequest);
  assertEquals([repo.branches(), repo.tip("main")], [["main"], origin.tip("main")]);
});

test("an edit in main's checkout holds up only the last step, and is kept", (box) => {
  const { repo, merge } = forgeScene(box);
  repo.write({ "of-a": "mine\n" });
  merge(openRequest(repo, "a").pullRequest.branch);
  stopsWith("in-the-way", repo, "resume");
  assertEquals([repo.read("of-a"), repo.branches()], ["mine\n", ["a", "main"]]);
  repo.write({ "of-a": null });
  exits(0, repo.json("resume"));
});

test("a lane that the remote's main has already needs no request", (box) => {
  const { repo, origin, merge } = forgeScene(box);
  repo.git("push", "-q", "origin", "a");
  merge("a", "squash");
  assertEquals(exits(0, repo.json("land", "--pr", "a")).json.pullRequest, undefined);
  assertEquals([repo.branches(), repo.tip("main")], [["main"], origin.tip("main")]);
});

test("lanes that were squashed over a resolution count as landed afterwards, until their content goes", (box) => {
  const { repo, work, merge } = forgeScene(box);
  repo.lane("b", { shared: numbered({ 2: "b" }), "of-b": "b\n" });
  const resolve = ["--resolve", `printf '${numbered({ 2: "both" })}' > shared; git add shared`];
  merge(openRequest(repo, "a", "b", "--keep", ...resolve).pullRequest.branch, "squash");
  work("main", "echo x > other; git add other; git commit -qm other");
  exits(0, repo.json("resume"));
  exits(0, repo.json("gc", "--all"));
  repo.commit({ "of-b": null });
  assertEquals(states(exits(1, repo.json("verify", "a", "b")).json), { a: "landed", b: "partial" });
  exits(0, repo.json("clean", "a"));
  exits(0, repo.json("gc", "--all"));
  assertEquals(repo.sh("cat .git/holdfast/squashed/*").match(/"lane":"\w+"/g), ['"lane":"b"']);
});

test("commits that only main had go into the request, and their squashed copy replaces them", (box) => {
  const { repo, origin, merge } = forgeScene(box);
  const own = repo.commit({ unpushed: "x\n" });
  const { warnings, pullRequest } = openRequest(repo, "a");
  assertMatch(warnings.join(), /main has commits that origin lacks/);
  merge(pullRequest.branch, "squash");
  // A commit that was not in the request has no copy.
  const newer = repo.commit({ newer: "x\n" });
  stopsWith("remote-ahead", repo, "resume");
  assertEquals([repo.tip("main"), repo.branches()], [newer, ["a", "main"]]);
  repo.git("reset", "-q", "--hard", own);
  exits(0, repo.json("resume"));
  assertEquals([repo.tip("main"), repo.status(), repo.read("unpushed")], [origin.tip("main"), "", "x\n"]);
});

test("the forge's own ref shows what was merged, where the branch is gone or was updated too late", (box) => {
  const { repo, a, origin, work, merge } = forgeScene(box, { forge: "github" });
  const keepAs = (number, branch) => origin.git("update-ref", `refs/pull/${number}/head`, branch);
  repo.lane("b", { b: "x\n" });
  const [ofA, ofB] = ["a", "b"].map((lane) => openRequest(repo, lane));
  for (const [number, { id, pullRequest }] of [ofA, ofB].entries()) {
    keepAs(number + 1, pullRequest.branch);
    stopsWith("in-review", repo, "resume", id, "--accept-loss");
  }
  work(ofB.pullRequest.branch, "echo better > b; git commit -qam 'Apply a suggestion'");
  keepAs(2, ofB.pullRequest.branch);
  merge(ofB.pullRequest.branch, "squash");
  origin.git("branch", "-D", ofB.pullRequest.branch);
  exits(0, repo.json("resume", ofB.id));

  a.commit({ more: "x\n" });
  openRequest(repo, "a");
  work(
    "main",
    "git fetch -q origin refs/pull/1/head; git merge -q --squash FETCH_HEAD; git commit -qm 'The old one'",
  );
  assertMatch(stopsWith("content-lost", repo, "resume").error.message, /a: 2 commits to land/);
  assertEquals(repo.branches(), ["a", "main"]);
});

test("a mission's request needs its approvals, and wait finishes it", (box) => {
  const { repo, origin, merge } = forgeScene(box);
  const mission = new TestMission(repo, { WP01: {} });
  mission.buildByHand("WP01")[0].commit({ "src/WP01/late.txt": "x\n" });
  for (const what of [["--mission", "demo"], [mission.branch("a")]]) {
    assertEquals(exits(1, repo.json("land", "--pr", ...what)).json.error.code, "unreviewed");
  }
  assertEquals(origin.branches(), ["main"]);
  repo.at(".worktrees/demo-lane-a").git("reset", "-q", "--hard", "HEAD^");
  const { id, pullRequest } = openRequest(repo, "--mission", "demo");
  assertEquals(openRequest(repo, "--mission", "demo").id, id);
  assertEquals(repo.json("status").json.next.action, "holdfast land a --yes");
  merge(pullRequest.branch, "squash");
  exits(0, repo.json("wait"));
  assertEquals([repo.branches(), repo.tip("main")], [["a", "main"], origin.tip("main")]);
  assertMatch(repo.read(mission.path("status.events.jsonl")), /"to_lane": ?"done"/);
});

test("wait does not wait for a request that conflicts, and names the update", (box) => {
  const { repo, work, merge } = forgeScene(box, { conflicts: { shared: "union" } });
  const { pullRequest: { branch } } = openRequest(repo, "a");
  work("main", "sed 's/^line 2$/theirs/' shared > new; mv new shared; git commit -qam theirs");
  const { error } = stopsWith("request-conflicts", repo, "wait", "--timeout", "0");
  assertMatch(error.message, /conflicts with main on origin.* shared/);
  assertEquals(error.remedies[0], "holdfast land --pr a --target main --yes");
  assertEquals(error.remedies.map((remedy) => remedy.split(" ")[1]), ["land", "abort"]);
  assertMatch(openRequest(repo, "a").error.message, /Resolved in a: shared, by the union rule/);

  work(branch, "echo x > fix; git add fix; git commit -qm fix");
  work("main", "echo other > of-a; git add of-a; git commit -qm clash");
  assertMatch(stopsWith("request-conflicts", repo, "resume").error.remedies[0], /run git merge \w{40}/);
  // The conflict may go away without a command of ours.
  work("main", "git revert --no-edit HEAD");
  merge(branch);
  exits(0, repo.json("wait"));
});

test("wait stops once an approval of its request is taken back", (box) => {
  const { repo, origin } = forgeScene(box);
  const mission = new TestMission(repo, { WP01: {} });
  mission.buildByHand("WP01");
  const { id } = openRequest(repo, "--mission", "demo");
  mission.force("WP01", "in_progress");
  const { error } = stopsWith("unreviewed", repo, "wait", "--timeout", "0");
  assertEquals(error.remedies[0], `holdfast abort ${id} --yes`);
  exits(0, repo.json("abort", id));
  assertEquals(origin.branches(), ["main"]);
});

test("unreviewed work does not get into a request by way of main or of another lane", (box) => {
  const { repo, origin } = forgeScene(box);
  const mission = new TestMission(repo, { WP01: {} });
  mission.start("WP01").commit({ "src/WP01/code.txt": "x\n" });
  const refused = (lane) => {
    const { error } = exits(1, repo.json("land", "--pr", lane)).json;
    assertEquals([error.code, origin.branches()], ["unreviewed", ["main"]]);
    return error;
  };
  repo.branch("stacked", { stacked: "x\n" }, mission.branch("a"));
  refused("stacked");
  repo.git("merge", "-q", "--no-edit", mission.branch("a"));
  assertMatch(refused("a").message, /main: it has work of WP01/);
  mission.approve("WP01");
  openRequest(repo, "a");
});

test("status tells why a request has stopped, and puts one that is merged before other lanes", (box) => {
  const { repo, merge, work } = forgeScene(box, { propose: `test -e '${box.file("mended")}'` });
  const { id } = stopsWith("propose-failed", repo, "land", "--pr", "a");
  const next = () => repo.json("status").json.next.action;
  assertMatch(repo.holdfast("status").stdout, /has stopped \(a\): .* the propose command exited with 1/);
  assertEquals(next(), `holdfast resume ${id} --yes`);
  box.write({ mended: "" });
  stopsWith("in-review", repo, "resume");
  assertEquals(next(), `holdfast wait ${id}`);

  work("main", "echo theirs > of-a; git add of-a; git commit -qm theirs");
  stopsWith("request-conflicts", repo, "wait", id);
  assertEquals(next(), "holdfast land --pr a --target main --yes");
  work("main", "git rm -q of-a; git commit -qm back");
  stopsWith("in-review", repo, "resume");

  repo.lane("other", { other: "other\n" });
  assertEquals(next(), "holdfast land other --yes");
  merge(`holdfast/${id}`, "squash");
  assertEquals(repo.json("status", "--fetch").json.next.action, `holdfast wait ${id}`);
});

test("content of a merged request that main has lost here gets only remedies that work", (box) => {
  const { repo, a, merge } = forgeScene(box);
  const { id, pullRequest } = openRequest(repo, "a");
  merge(pullRequest.branch, "merge");
  repo.sh("git pull -q --ff-only origin main && git rm -q of-a && git commit -qm 'Drop a file'");
  const { error } = stopsWith("content-lost", repo, "resume");
  assertMatch(error.remedies[0], /^Commit that content on main again/);
  assertEquals(error.remedies.slice(1), [
    `holdfast resume ${id} --yes`,
    `holdfast resume ${id} --accept-loss --yes`,
  ]);
  assertEquals([stopsWith("content-lost", repo, "resume", "--reapply").error, a.has()], [error, true]);
  repo.git("revert", "--no-edit", "HEAD");
  exits(0, repo.json("resume"));
  assertEquals([repo.read("of-a"), repo.branches()], ["a\n", ["main"]]);
});
