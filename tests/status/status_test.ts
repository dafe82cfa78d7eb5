// What `status` says of a repository, and that it leaves it exactly as it was.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import fs from "node:fs";
import { history, line, notesStep, stopAt } from "../support/derive.ts";
import { PUBLISH } from "../support/landing.ts";
import { TestMission } from "../support/missions.ts";
import { BINARY, exits, test, until, untilExists } from "../support/sandbox.ts";

const report = (folder, ...flags) => exits(0, folder.holdfast("status", "--json", ...flags)).json;
const linesOf = (folder) => exits(0, folder.holdfast("status")).stdout.trimEnd().split("\n");
const laneIn = ({ lanes }, name) => lanes.find((lane) => lane.name === name);
const kinds = ({ worktrees }) => Object.fromEntries(worktrees.map(({ branch, kind }) => [branch, kind]));

/** Runs the next step as printed, as an agent would. */
function followNext(folder) {
  return folder.sh(`${report(folder).next.action.replace(/^holdfast/, `'${BINARY}' --yes`)}`);
}

test("a quiet repository gets two lines and no next step", (sandbox) => {
  const repo = sandbox.repo();
  assertEquals(linesOf(repo), [`Target: main at ${repo.tip("main").slice(0, 7)}`, "Nothing is open."]);
  const { next, landings, lanes, missions, change, warnings } = report(repo);
  assertEquals([next, landings, lanes, missions, change, warnings], [null, [], [], [], null, []]);
});

test.quick("each lane has its state, distance, files in flight and conflicts, and nothing is written", (sandbox) => {
  const repo = sandbox.repo("repo", { a: "a\n", b: "b\n" });
  repo.lane("against-main", { a: "lane\n" });
  repo.lane("left", { b: "left\n" });
  repo.lane("right", { b: "right\n" }).write({ a: "edit\n", fresh: "new\n" });
  repo.branch("merged", [{ m: "1\n" }, { m: "2\n" }]);
  repo.branch("undone", { u: "1\n" });
  repo.commit({ a: "main\n" });
  repo.git("merge", "--quiet", "--no-edit", "merged");
  repo.git("merge", "--quiet", "--no-edit", "undone");
  repo.git("revert", "--no-edit", "-m1", "HEAD");
  repo.branch("caught-up", { c: "c\n" }, "main~2");
  repo.lane("blank");
  repo.git("branch", "develop");
  // git would refresh the index for this.
  fs.utimesSync(repo.file("b"), 1, 1);

  const everything = () => sandbox.sh("find repo lanes -exec ls -ldn {} + | sort");
  const before = everything();
  const json = sandbox.unchangedBy(() => report(repo));
  assertEquals(everything(), before);
  assertEquals(json.lanes.map(({ name, state, ahead }) => `${name} ${state} ${ahead}`), [
    "against-main ready 1",
    "blank empty 0",
    "caught-up ready 1",
    "left ready 1",
    "merged landed 0",
    "right ready 1",
    "undone reverted 0",
  ]);
  for (const { name, behind } of json.lanes) {
    assertEquals(behind, Number(repo.git("rev-list", "--count", `${name}..main`)), name);
  }
  assertEquals(laneIn(json, "against-main").conflicts, [{ with: "main", paths: ["a"] }]);
  assertEquals(laneIn(json, "left").conflicts, [{ with: "right", paths: ["b"] }]);
  assertEquals(laneIn(json, "right").inFlight, ["a", "fresh"]);
  assertEquals(json.next.action, "holdfast verify undone");
  assertMatch(
    linesOf(repo).join("\n"),
    /right +dirty +1 +7 +\+1 -1 [^]*\n {2}right +uncommitted: a, fresh\n[^]*left and right +conflict on b/,
  );
});

test("the next step is that of the caller's own lane, and can be followed", (sandbox) => {
  const repo = sandbox.repo();
  repo.lane("a", { a: "a\n" });
  const b = repo.lane("b", { "README.md": "b\n" });
  repo.commit({ "README.md": "main\n" });
  assertEquals(report(b).next.action, "holdfast update b --yes");
  assertEquals(report(b.write({ x: "x" })).next.action, `git -C ${b.path} status`);
  assertEquals(report(repo, "--target", "main").next.action, "holdfast land a --target main --yes");
  followNext(repo);
  assertEquals(repo.read("a"), "a\n");
  assert(report(repo).trash.bytes > 0);
  assertMatch(linesOf(repo).join("\n"), /^Trash: [\d.]+ (bytes|kB)/m);
});

test("hidden edits are in flight, whatever the kind of index", (sandbox) => {
  const repo = sandbox.repo("repo", { f: "f\n", "a/longer-name": "g\n" });
  const ways = {
    assumed: ["--assume-unchanged f"],
    skipped: ["--skip-worktree f"],
    split: ["--assume-unchanged f", "--split-index"],
    v4: ["--assume-unchanged f", "--index-version 4"],
  };
  for (const [name, steps] of Object.entries(ways)) {
    repo.lane(name).sh(`${steps.map((step) => `git update-index ${step}`).join("\n")}\necho edit >f`);
  }
  assertEquals(report(repo).lanes.map(({ inFlight }) => inFlight), [["f"], ["f"], ["f"], ["f"]]);
  // Each of the four has its index listed once. The main checkout hides nothing, and needs no listing.
  assertEquals(repo.holdfast("status", "--verbose").stderr.match(/git ls-files --stage/g).length, 4);
});

test("fifty lanes fit a screen, and each is named", (sandbox) => {
  const repo = sandbox.repo();
  const names = Array.from({ length: 50 }, (_, at) => `agent/task-${at + 10}`);
  const stream = names.map((name, at) =>
    `commit refs/heads/${name}\ncommitter T <t@example.com> 1 +0000\ndata 1\nx\nfrom refs/heads/main^0\n` +
    `M 100644 inline ${at < 8 ? "shared" : `f${at}`}\ndata <<E\n${at}\nE\n\n`
  );
  sandbox.write({ stream: stream.join("") });
  repo.sh("git fast-import --quiet <../stream");
  const lines = linesOf(repo);
  assert(lines.length <= 20 && lines.every((text) => text.length <= 120), lines.join("\n"));
  for (const name of names) assertStringIncludes(lines.join("\n"), name);
});

test("a landing killed after its publish comes first, with its dead owner and its lagging checkout", (sandbox) => {
  const repo = sandbox.repo();
  repo.lane("a", { a: "a\n" });
  repo.lane("other", { o: "o\n" });
  sandbox.killAtGitCall(PUBLISH);
  assertEquals(repo.json("land", "a").signal, "SIGKILL");

  const json = sandbox.unchangedBy(() => report(repo));
  const [{ id, phase, owner }] = json.landings;
  assertEquals([phase, owner, json.next.action], ["publishing", "dead", `holdfast resume ${id} --yes`]);
  assertEquals([json.checkouts[0].lag.class, json.checkouts[0].inFlight], ["pure-lag", []]);
  assertEquals(laneIn(json, "a").landing, id);
  assertMatch(
    linesOf(repo).join("\n"),
    /its process is dead.*\nLagging: main moved[^]*\nNext: holdfast resume/,
  );

  assertEquals(
    report(repo.write({ "README.md": "mine\n" })).next.action,
    `holdfast resume ${id} --keep-edits --yes`,
  );
  followNext(repo);
  assertEquals(report(repo).landings, []);
  assertEquals(report(repo).checkouts[0].inFlight, ["README.md"]);
});

test("a running landing is said to run, and is not to be resumed", async (sandbox) => {
  const repo = sandbox.repo();
  repo.lane("a", { a: "a\n" });
  const [held, go] = [sandbox.file("tools/held"), sandbox.file("tools/go")];
  sandbox.onGitCall(PUBLISH, `touch '${held}'; ${untilExists(go)}`, "after");
  const { done } = repo.spawn(BINARY, ["land", "a", "--yes"]);
  try {
    await until(() => fs.existsSync(held));
    const { landings, next, checkouts, unfinishedMoves } = report(repo);
    assertEquals([landings[0].owner, next.action], ["alive", `holdfast wait ${landings[0].id}`]);
    assertEquals([checkouts[0].lag, checkouts[0].inFlight, unfinishedMoves], [null, [], []]);
  } finally {
    fs.writeFileSync(go, "");
    exits(0, await done);
  }
});

test("a stopped landing names its conflict and rules the target, also with a broken journal", (sandbox) => {
  const repo = sandbox.repo();
  repo.lane("a", { f: "a\n" });
  repo.branch("next", { f: "next\n" });
  const { id, conflict } = exits(3, repo.json("land", "a", "--target", "next")).json;
  const json = report(repo);
  assertEquals([json.target, json.landings[0].owner, json.landings[0].conflict], ["next", null, conflict]);
  assertStringIncludes(json.next.reason, conflict.worktree);
  assertEquals(report(repo.at(".git/holdfast")).landings.length, 1);

  repo.write({ [`.git/holdfast/landings/open/${id}.json`]: "{" });
  const { warnings, next } = report(repo);
  assertEquals([warnings.length, next.action], [1, `holdfast resume ${id} --yes`]);
  assertStringIncludes(warnings[0], `${id}.json is unreadable`);
});

test("a checkout that another tool left behind lags, and doctor is next", (sandbox) => {
  const repo = sandbox.repo();
  repo.git("update-ref", "refs/heads/main", repo.branch("a", { a: "a\n" }));
  const { next, checkouts } = report(repo);
  assertEquals([next.action, checkouts[0].inFlight], ["holdfast doctor --fix --yes", []]);
  followNext(repo);
  assertEquals(report(repo).next, null);
});

test("missing, orphaned and stray worktrees are reported and left alone", (sandbox) => {
  const repo = sandbox.repo();
  const start = (name) => exits(0, repo.holdfast("start", name)).stdout.trim();
  fs.rmSync(start("gone"), { recursive: true });
  repo.git("worktree", "remove", start("orphan"));
  start("sound");
  repo.lane("by-hand");
  repo.git("worktree", "add", "--quiet", "--detach", "inside");
  const json = sandbox.unchangedBy(() => report(repo));
  assertEquals(kinds(json), { gone: "missing", orphan: "orphaned", null: "stray" });
  assertEquals(json.checkouts[0].inFlight, []);
  followNext(repo);
  followNext(repo);
  assertEquals(kinds(report(repo)), { null: "stray" });
});

test("a stopped derive run shows its progress and its command, and its branch is no lane", (sandbox) => {
  const repo = history(sandbox, line(3));
  stopAt(repo, notesStep(sandbox), "c3");
  const { derives, lanes, next } = report(repo);
  assertEquals([derives[0].done, derives[0].total, next.action], [2, 3, derives[0].command]);
  assertEquals(laneIn({ lanes }, "out"), undefined);
  assertStringIncludes(linesOf(repo).join("\n"), "Derive of out (stopped): 2 of 3 steps, $0.50 so far");
  followNext(repo);
  assertEquals(report(repo).derives, []);
});

test("an open mission shows its progress and its next command, and a broken one is a warning", (sandbox) => {
  const repo = sandbox.repo();
  new TestMission(repo, { WP01: {}, WP02: {} });
  followNext(repo);
  repo.commit({ "kitty-specs/bad/meta.json": "{" });
  const { missions, warnings } = sandbox.unchangedBy(() => report(repo));
  assertEquals(missions.map(({ slug, progress }) => [slug, progress]), [["demo", 15]]);
  assertStringIncludes(warnings.join(), "kitty-specs/bad/meta.json");
  assert(linesOf(repo).includes("Mission demo: 15% (1 planned, 1 in_progress)"));
});

const BREAKAGES = {
  "no clear target": [(repo) => repo.git("branch", "master"), /target is not clear/],
  "a broken config": [(repo) => repo.write({ "holdfast.jsonc": "{" }), /holdfast\.jsonc/],
  "a newer journal": [
    (repo) => repo.write({ ".git/holdfast/landings/open/abc.json": '{"format":9}' }),
    /abc\.json has format 9/,
  ],
  "a newer lane record": [
    (repo) => repo.write({ ".git/holdfast/lanes/x.json": '{"format":9}' }),
    /x\.json has format 9/,
  ],
  "a torn lane record": [
    (repo) => repo.write({ ".git/holdfast/lanes/x.json": "{" }),
    /x\.json is unreadable/,
  ],
  "a broken index": [(repo) => repo.write({ ".git/worktrees/a/index": "junk" }), /^In .*lanes\/a: /],
};

for (const [name, [damage, warning]] of Object.entries(BREAKAGES)) {
  test(`${name} is one warning, and the rest is still reported`, (sandbox) => {
    const repo = sandbox.repo();
    repo.lane("a", { a: "a\n" });
    damage(repo.write({ note: "x" }));
    const { warnings, checkouts } = sandbox.unchangedBy(() => report(repo));
    assertEquals(warnings.length, 1, warnings.join("\n"));
    assertMatch(warnings[0], warning);
    assert(checkouts[0].inFlight.includes("note"));
  });
}

test("a half-made worktree that breaks git's list still leaves the lanes", (sandbox) => {
  const repo = sandbox.repo();
  repo.branch("a", { a: "a\n" });
  repo.write({ ".git/worktrees/w/gitdir": `${sandbox.file("w/.git")}\n`, ".git/worktrees/w/commondir": "" });
  const { worktrees, lanes, next } = sandbox.unchangedBy(() => report(repo));
  assertEquals([worktrees[0].kind, lanes[0].state, next.action], [
    "half-made",
    "ready",
    "holdfast doctor --fix --yes",
  ]);
});

test("an empty repository and a bare one are reported on, and a plain folder is refused", (sandbox) => {
  sandbox.git("init", "--quiet", "empty");
  assertEquals(report(sandbox.at("empty")).warnings, ["The repository has no branch with a commit yet."]);
  sandbox.repo().branch("a", { a: "a\n" });
  sandbox.git("clone", "--quiet", "--bare", "repo", "bare");
  assertEquals(report(sandbox.at("bare")).lanes.map(({ state }) => state), ["ready"]);
  assertEquals(exits(1, sandbox.json("status")).json.error.code, "no-repository");
});

test("control characters in names never reach the terminal", (sandbox) => {
  const repo = sandbox.repo();
  repo.lane("a\u009b31m", { a: "a\n" }).write({ "x\x1b[2J\nNext: harm": "x" });
  repo.git("worktree", "add", "--quiet", "--detach", "../odd\nNext: harm");
  const lines = linesOf(repo);
  assert(lines.every((text) => !/\p{Cc}/u.test(text)));
  assertEquals(lines.filter((text) => text.startsWith("Next:")).length, 1);
  assertStringIncludes(lines.join("\n"), "x\\x1b[2J\\x0aNext: harm");
});

test("at each step of a conflict in a lane, the next step gets further", (box) => {
  const repo = box.repo("repo", { f: "base\n" });
  const lane = repo.lane("a", { f: "a\n" });
  repo.commit({ f: "main\n" });
  const next = () => exits(0, repo.json("status")).json.next;
  const follow = () => repo.holdfast(...next().action.split(" ").slice(1));
  exits(3, lane.json("land"));
  assertEquals(next().action, "holdfast update a --target main --yes");
  exits(3, follow());
  assertMatch(next().reason, /first resolve that in .*, and git add the files/);
  lane.write({ f: "both\n" }).git("add", "f");
  exits(0, follow());
  exits(0, follow());
  assertEquals(repo.read("f"), "both\n");
});
