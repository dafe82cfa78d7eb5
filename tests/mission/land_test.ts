import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { PUBLISH_MAIN } from "../support/landing.ts";
import { foreignRow, LOG, packageText, refuses, TestMission } from "../support/missions.ts";
import { BINARY, exits, STRATEGIES, test } from "../support/sandbox.ts";

const holdfastIn = (repo) => `'${BINARY}' -C '${repo.path}' -q mission`;
const REOPEN = "move WP01 --to in_progress --review-ref late";

function twoLanes(sandbox, options) {
  const mission = new TestMission(sandbox.repo(), { WP01: {}, WP02: {} }, options);
  return { mission, repo: mission.repo, lanes: mission.buildByHand("WP01", "WP02") };
}

for (const [at, strategy] of STRATEGIES.entries()) {
  test(`by ${strategy}, code and done land in one move, through a cycle of lanes, and undo takes both back`, (sandbox) => {
    const repo = sandbox.repo();
    const mission = new TestMission(repo, {
      WP01: { owns: ["a/"] },
      WP02: { deps: ["WP01"] },
      WP03: { owns: ["a/"], deps: ["WP02"] },
      WP04: {},
    }, { coord: at !== 1 });
    mission.build("WP01", { "a/1": "1" });
    mission.build("WP02");
    mission.build("WP03", { "a/3": "3" });
    repo.branch(mission.branch("c"), { "src/WP04/code.txt": "4" });
    mission.ok("move", "WP04", "--to", "canceled");
    const [before, branches, states] = [repo.tip("main"), repo.branches(), mission.states()];
    exits(0, sandbox.unchangedBy(() => mission.land("--strategy", strategy, "--dry-run")));

    const { id } = exits(0, mission.land("--strategy", strategy)).json;
    assertEquals(repo.tip("main@{1}"), before);
    assertEquals(repo.files("main").filter((path) => !path.startsWith("kitty")), [
      "README.md",
      "a/1",
      "a/3",
      "src/WP02/code.txt",
    ]);
    mission.assertDoneOnce("WP01", "WP02", "WP03");
    assertEquals(mission.states(), { WP01: "done", WP02: "done", WP03: "done", WP04: "canceled" });
    assertEquals([repo.branches(), repo.status()], [[mission.branch("c"), "main"], ""]);
    assertEquals(JSON.parse(repo.read(mission.path("meta.json"))).coordination_branch, undefined);
    assert(!repo.has(".kittify/workspaces/demo-lane-a.json"));
    assertEquals(exits(0, sandbox.unchangedBy(() => mission.land())).json.id, id);
    exits(0, repo.json("doctor"));

    exits(0, repo.json("undo", id));
    assertEquals([repo.tip("main"), repo.branches(), mission.states()], [before, branches, states]);
  });
}

test("work of a canceled package is refused, naming its commits, in whichever lane it rides", (sandbox) => {
  const mission = new TestMission(sandbox.repo(), {
    WP01: {},
    WP02: { deps: ["WP01"] },
    WP03: { owns: ["c/"] },
    WP04: { owns: ["c/"], deps: ["WP03"] },
  });
  const first = mission.build("WP01").tip("HEAD");
  mission.build("WP02");
  mission.build("WP03", { "c/3": "3" });
  const lane = mission.build("WP04", { "c/4": "4" });
  const shared = lane.tip("HEAD");
  mission.ok("move", "WP01", "--to", "canceled");
  refuses(
    sandbox,
    () => mission.land(),
    new RegExp(`lane-b would bring in .*WP01: ${first.slice(0, 7)} "build WP01"\\.`),
  );

  mission.ok("move", "WP02", "--to", "canceled");
  mission.ok("move", "WP04", "--to", "canceled");
  mission.approve("WP03");
  refuses(
    sandbox,
    () => mission.land(),
    new RegExp(`lane-c would bring in .*WP04: ${shared.slice(0, 7)} "build WP04"\\.`),
  );

  lane.git("reset", "--quiet", "--hard", "HEAD^");
  lane.git("cherry-pick", first);
  mission.approve("WP03");
  refuses(sandbox, () => mission.land(), /makes the same change as/);
  lane.git("reset", "--quiet", "--hard", "HEAD^");
  mission.approve("WP03");
  exits(0, mission.land());
  mission.assertDoneOnce("WP03");
});

test("a package that is not approved, has no events or no commits, or an empty claim, is refused", (sandbox) => {
  const mission = new TestMission(sandbox.repo(), { WP01: {}, WP02: { deps: ["WP01"] } });
  mission.build("WP01");
  refuses(sandbox, () => mission.land(), /WP02 \(planned\)/);
  mission.force("WP02", "approved");
  refuses(sandbox, () => mission.land(), /WP02 is approved, but has no commit/);
  mission.force("WP02", "planned");
  mission.start("WP02");
  refuses(sandbox, () => mission.land(), /WP02 \(in_progress\)/);
  mission.approve("WP02");
  refuses(sandbox, () => mission.land(), /WP02 is approved, but has no commit/);
  for (const wp of ["WP01", "WP02"]) mission.ok("move", wp, "--to", "canceled");
  refuses(sandbox, () => mission.land(), /nothing to land/);
});

test.quick("a commit after the approval is refused until it is approved", (sandbox) => {
  const { mission, repo, lanes } = twoLanes(sandbox);
  const late = lanes[0].commit({ "src/WP01/late": "x" }, "one more");
  refuses(sandbox, () => mission.land(), new RegExp(`after its approval: ${late.slice(0, 7)} "one more"`));
  mission.approve("WP01");
  exits(0, mission.land());
  assert(repo.has("src/WP01/late"));
});

test("a rejection counts though it is dated before the approval, or is only on the remote and not fetched", (sandbox) => {
  const { mission, repo } = twoLanes(sandbox);
  sandbox.git("clone", "--quiet", "repo", "theirs");
  repo.git("remote", "add", "origin", sandbox.file("theirs"));
  mission.append(foreignRow("WP01", "in_review", "planned", "2020-01-01T00:00:00Z"));
  refuses(sandbox, () => mission.land(), /WP01 \(planned\)/);
  mission.force("WP01", "approved");
  exits(0, sandbox.at("theirs").json("mission", "move", "WP02", "--to", "in_progress", "--review-ref", "no"));
  refuses(sandbox, () => mission.land(), /not approved on origin\/main: WP02 \(in_progress\)/);
  refuses(sandbox, () => mission.run("accept"), /not approved on origin\/main/);
});

test("a missing ledger, a torn log and a merge of spec-kitty's each block the landing", (sandbox) => {
  const { mission, repo } = twoLanes(sandbox, { coord: true, meta: { mission_id: "01ABC" } });
  repo.write({ ".kittify/runtime/merge/01ABC/state.json": "{}" });
  refuses(sandbox, () => mission.land(), /spec-kitty has a merge of demo open/);
  repo.write({ ".kittify/runtime": null }).git("worktree", "add", "--quiet", "../coord", mission.ledger);
  mission.append('{"event_id', sandbox.at("coord"));
  refuses(sandbox, () => mission.land(), /jsonl:7: this line is torn/);
  repo.git("worktree", "remove", "../coord");
  repo.git("branch", "-D", mission.ledger);
  refuses(sandbox, () => mission.land(), /exists neither here nor on the remote/);
});

for (const coord of [false, true]) {
  const where = coord ? "a coordination branch" : "the target";
  test(`on ${where}, a verdict during the check lands with no second check, and a rejection stops the landing`, (sandbox) => {
    const { mission, repo, lanes } = twoLanes(sandbox, { coord });
    const count = `echo run >>'${sandbox.file("runs")}'`;
    assertMatch(
      exits(1, mission.land("--check", `${holdfastIn(repo)} ${REOPEN}`)).json.error.message,
      /WP01 \(in_progress\)/,
    );
    mission.approve("WP01");
    const more = `git -C '${lanes[0].path}' mv README.md moved && git -C '${lanes[0].path}' commit -qm more`;
    const unchecked = mission.land(
      "--check",
      `${more} && ${holdfastIn(repo)} move WP01 --to approved --review-ref r`,
    );
    assertEquals([unchecked.json.error.code, repo.has("src")], ["claim-changed", false]);

    exits(0, mission.land("--check", `${count}; ${holdfastIn(repo)} verdict 9 fixed`));
    assertEquals([sandbox.read("runs"), repo.branches(), repo.status()], ["run\n", ["main"], ""]);
    assertStringIncludes(repo.read(mission.path("issue-matrix.json")), "#9");
    mission.assertDoneOnce("WP01", "WP02");
  });
}

for (const strategy of ["merge", "squash"]) {
  test(`by ${strategy}, what reaches the ledger at the last instant is carried, and a reopened package keeps its lane`, (sandbox) => {
    const { mission, repo } = twoLanes(sandbox, { coord: true });
    repo.git("worktree", "add", "--quiet", "../coord", mission.ledger);
    const note = `cd '${
      sandbox.file("coord")
    }' && echo n >notes.md && git add notes.md && git commit -qm notes`;
    const late = `${holdfastIn(repo)} verdict 9 fixed && ${holdfastIn(repo)} ${REOPEN} && ${note}`;
    sandbox.onGitCall(PUBLISH_MAIN, `${late} && git rev-parse HEAD >../late`);
    const { id, lanes } = exits(0, mission.land("--strategy", strategy)).json;
    assertEquals(lanes.filter(({ kept }) => kept).map(({ reason }) => reason), ["WP01 was reopened"]);
    assertEquals([repo.branches(), repo.status(), repo.read("notes.md")], [
      [mission.branch("a"), "main"],
      "",
      "n\n",
    ]);
    assertEquals(
      repo.tryGit("merge-base", "--is-ancestor", sandbox.read("late").trim(), "main").code,
      strategy === "merge" ? 0 : 1,
    );
    assertStringIncludes(repo.read(mission.path("issue-matrix.json")), "#9");
    assertEquals(mission.states(), { WP01: "in_progress", WP02: "done" });

    exits(0, repo.json("undo", id));
    assertEquals([mission.states(), repo.has("src")], [{ WP01: "in_progress", WP02: "approved" }, false]);
    assertStringIncludes(repo.read(mission.path("issue-matrix.json")), "#9");
  });
}

test("rows that were written to the target's stale copy are joined with the ledger's, not conflicted", (sandbox) => {
  const { mission, repo } = twoLanes(sandbox, { coord: true });
  mission.ok("verdict", "1", "fixed", "--evidence", "WP01");
  const rows = mission.events().length;
  mission.commit({
    [LOG]: foreignRow("WP01", "genesis", "planned", "2020-01-01T00:00:00Z"),
    "issue-matrix.json":
      '{"rows": {"#1": {"verdict": "unknown"}, "#2": {"verdict": "fixed", "evidence_ref": "x"}}}',
  });
  exits(0, mission.land());
  assertEquals([mission.events("main").length, repo.branches(), mission.ok("board").openIssues], [rows + 3, [
    "main",
  ], []]);
  assertEquals(Object.keys(JSON.parse(repo.read(mission.path("issue-matrix.json"))).rows), ["#1", "#2"]);
});

test("an uncommitted edit to the issue matrix survives a landing and its undo, which keeps later events", (sandbox) => {
  const table = "| Issue | Verdict |\n|---|---|\n| #1 | fixed |\n";
  const { mission, repo } = twoLanes(sandbox, { files: { "issue-matrix.md": table } });
  mission.write({ "issue-matrix.md": `${table}Mine.\n` });
  const { id } = exits(0, mission.land()).json;
  mission.force("WP02", "blocked");
  const rows = mission.events();
  assertEquals(exits(0, repo.json("undo", id)).json.mode, "reverted");
  assertEquals([mission.states(), repo.has("src")], [{ WP01: "approved", WP02: "blocked" }, false]);
  assertEquals(mission.events().slice(0, -1), rows);

  mission.force("WP02", "approved");
  exits(0, mission.land("--reapply"));
  assertEquals([mission.states(), repo.has("src/WP01/code.txt")], [{ WP01: "done", WP02: "done" }, true]);
  assertEquals(repo.read(mission.path("issue-matrix.md")), `${table}Mine.\n`);
});

test("a lane that is left out is not marked done, and lands later", (sandbox) => {
  const { mission, repo } = twoLanes(sandbox, { coord: true });
  exits(4, mission.land("--skip-failing", "--check", "test ! -e src/WP02"));
  assertEquals(mission.states(), { WP01: "done", WP02: "approved" });
  mission.write({ "tasks/WP03.md": packageText("WP03", { deps: ["WP01"] }) });
  mission.ok("plan");
  assert(mission.build("WP03").has("src/WP01/code.txt"));
  exits(0, mission.land());
  mission.assertDoneOnce("WP01", "WP02", "WP03");
  assertEquals(repo.branches(), ["main"]);
});

test("a conflict stops a mission's landing, and resume writes each done once", (sandbox) => {
  const { mission, repo } = twoLanes(sandbox, { coord: true });
  repo.commit({ "src/WP02/code.txt": "hotfix\n" });
  const { id, conflict } = exits(3, mission.land()).json;
  mission.ok("verdict", "3", "fixed");
  sandbox.at(conflict.worktree.slice(sandbox.path.length)).write({ "src/WP02/code.txt": "both\n" }).git(
    "add",
    "--all",
  );
  exits(0, repo.json("resume", id));
  mission.assertDoneOnce("WP01", "WP02");
  assertEquals([repo.branches(), repo.has(mission.path("issue-matrix.json"))], [["main"], true]);
});

test("doctor takes back a done whose code is not on the target, and nothing else", (sandbox) => {
  const { mission, repo } = twoLanes(sandbox);
  mission.append(foreignRow("WP01", "approved", "done", "2999-01-01T00:00:00Z"));
  mission.ok("move", "WP02", "--to", "in_progress", "--review-ref", "second thoughts");
  const rows = mission.events();
  const { findings } = exits(1, sandbox.unchangedBy(() => repo.json("doctor"))).json;
  assertEquals(findings.map(({ code, state }) => [code, state]), [["done-without-code", "fixable"]]);
  exits(0, repo.json("doctor", "--fix"));
  assertEquals([mission.states(), mission.events().slice(0, -1)], [
    { WP01: "approved", WP02: "in_progress" },
    rows,
  ]);

  mission.approve("WP02");
  mission.ok("move", "WP02", "--to", "done", "--review-ref", "a reviewer's own done");
  exits(0, mission.land());
  assertEquals([repo.has("src/WP01/code.txt"), repo.has("src/WP02/code.txt")], [true, true]);
});

test("a mission that spec-kitty tracked lands at its lanes' tips, on a target that stands in for its own", (sandbox) => {
  const repo = sandbox.repo();
  const slug = "007-old-01ABCDEF";
  const lanes = [["a", "b"], ["b", "a"]].map(([id, other], at) => (
    { lane_id: `lane-${id}`, wp_ids: [`WP0${at + 1}`], depends_on_lanes: [`lane-${other}`] }
  ));
  const files = {
    "lanes.json": JSON.stringify({ version: 1, target_branch: "gone", lanes }),
    [LOG]: ["WP01", "WP02"].map((wp) => foreignRow(wp, "in_review", "approved", "2099-01-01T00:00:00Z")).join(
      "",
    ),
  };
  const mission = new TestMission(repo, { WP01: {}, WP02: {} }, {
    slug,
    files,
    meta: { mission_id: "01ABCDEF99" },
    plan: false,
  });
  for (const id of "ab") repo.branch(`kitty/mission-old-01ABCDEF-lane-${id}`, { [id]: id });
  refuses(sandbox, () => mission.land(), /no branch gone/);
  assertMatch(exits(0, mission.land("--target", "main")).stderr, /approval of WP01 names no commit/);
  mission.assertDoneOnce("WP01", "WP02");
  assertEquals([repo.has("a"), repo.has("b"), repo.branches()], [true, true, ["main"]]);
});

test("a canceled lane that merged an approved one does not bar that one's commits", (sandbox) => {
  const { mission, repo, lanes } = twoLanes(sandbox);
  lanes[1].git("merge", "--quiet", "--no-edit", mission.branch("a"));
  mission.ok("move", "WP02", "--to", "canceled");
  exits(0, mission.land());
  assertEquals([repo.has("src/WP01"), repo.has("src/WP02")], [true, false]);
});

test("a coordination branch that is excluded keeps its other work, and an uncommitted rejection counts", (sandbox) => {
  const { mission, repo } = twoLanes(sandbox, { coord: true });
  repo.git("worktree", "add", "--quiet", "../coord", mission.ledger);
  const coord = sandbox.at("coord");
  coord.commit({ "notes.md": "n" });
  const rejection = foreignRow("WP01", "approved", "planned", "2999-01-01T00:00:00Z");
  mission.write({ [LOG]: coord.read(mission.path(LOG)) + rejection }, coord);
  refuses(sandbox, () => mission.land("--allow-dirty"), /uncommitted changes .*status\.events\.jsonl/);
  coord.git("checkout", "--", ".");
  exits(0, mission.land("--exclude", mission.ledger));
  assertEquals([repo.branches(), repo.has("notes.md")], [[mission.ledger, "main"], false]);
});

test("a ledger write during a plain landing's check neither stops it nor costs a second check", (sandbox) => {
  const { mission, repo } = twoLanes(sandbox);
  repo.branch("plain", { plain: "x\n" });
  const check = `echo run >> '${sandbox.file("runs")}'; ${holdfastIn(repo)} ${REOPEN}`;
  exits(0, repo.json("land", "plain", "--check", check));
  assertEquals([sandbox.read("runs"), repo.has("plain"), mission.states().WP01], [
    "run\n",
    true,
    "in_progress",
  ]);
});

test("land --all and clean pass over a mission's lanes and its ledger", (sandbox) => {
  const { mission, repo } = twoLanes(sandbox, { coord: true });
  const branches = repo.branches();
  repo.lane("plain", { plain: "x\n" });
  const { json } = exits(4, repo.json("land", "--all"));
  assertEquals([json.leftOut.includes(mission.branch("a")), repo.has("src"), repo.branches()], [
    true,
    false,
    branches,
  ]);
  repo.git("merge", "-q", "--no-ff", "--no-edit", mission.ledger);
  exits(0, repo.json("clean"));
  assertEquals(repo.branches(), branches);
});
