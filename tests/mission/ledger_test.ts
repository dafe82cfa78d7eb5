import { assert, assertEquals, assertMatch, assertRejects, assertStringIncludes } from "@std/assert";
import { HoldfastError } from "../../src/system/errors.ts";
import { openRepository } from "../../src/git/repository.ts";
import { proveLedgerMove } from "../../src/mission/ledger/ledger_proof.ts";
import { foreignRow, LOG, refuses, TestMission } from "../support/missions.ts";
import { BINARY, exits, test } from "../support/sandbox.ts";

test("moves follow the state table, and record the lane's commit and the reviewer", (sandbox) => {
  const repo = sandbox.repo();
  const mission = new TestMission(repo, { WP01: {}, WP02: { deps: ["WP01"] } });
  const move = (to, ...flags) => mission.run("move", "WP01", "--to", to, ...flags);
  refuses(sandbox, () => move("approved"), /planned, and cannot move to approved.*claimed/);
  refuses(sandbox, () => move("approved", "--force"), /needs a reason/);
  refuses(sandbox, () => mission.run("move", "WP02", "--to", "claimed"), /WP01 \(planned\)/);
  refuses(sandbox, () => mission.run("move", "WP3", "--to", "claimed"), /no committed work package WP3/);
  exits(0, move("claimed"));
  exits(0, move("doing"));
  const lane = repo.lane(mission.branch("a"));
  refuses(sandbox, () => move("for_review"), /no commit of its own/);
  refuses(sandbox, () => move("planned"), /needs a reason/);
  const head = lane.commit({ "src/WP01/a": "a" });
  exits(0, lane.json("mission", "move", "wp01", "--to", "for_review"));
  exits(0, move("in_review"));
  refuses(sandbox, () => move("approved"), /needs a review/);
  exits(0, move("approved", "--actor", "Rita", "--review-ref", "pr-1"));
  exits(0, sandbox.unchangedBy(() => move("approved", "--actor", "Rita", "--review-ref", "pr-1")));

  const events = mission.events();
  assertEquals(events.map((row) => [row.from_lane, row.actor, row.policy_metadata.lamport]), [
    ["planned", "Test", 3],
    ["claimed", "Test", 4],
    ["in_progress", "Test", 5],
    ["for_review", "Test", 6],
    ["in_review", "Rita", 7],
  ]);
  assertEquals(events[4].policy_metadata.lane_head, head);
  assertEquals(events[4].evidence.review, { reference: "pr-1", reviewer: "Rita", verdict: "approved" });
  assertEquals(JSON.parse(repo.read(mission.path("status.json"))).work_packages.WP01.lane, "approved");
  assertEquals(repo.status(), "");

  exits(0, move("in_progress", "--review-ref", "pr-1 again"));
  assertEquals(mission.events()[5].review_result.verdict, "changes_requested");
});

test("a new event is later than every earlier row, whatever their clocks and zones said", (sandbox) => {
  const mission = new TestMission(sandbox.repo(), { WP01: {} });
  for (const at of ["2999-01-01T00:00:00Z", "2999-01-01T09:00:00+08:00", "2999-01-01T09:00:00-08:00"]) {
    mission.append(foreignRow("WP01", "genesis", "planned", at));
    mission.ok("move", "WP01", "--to", "claimed");
    const written = mission.events().at(-1).at;
    assert(written > at && Date.parse(written) > Date.parse(at), `${written} is not after ${at}`);
  }
});

test("twenty writers at once lose nothing", async (sandbox) => {
  const repo = sandbox.repo();
  const ids = Array.from({ length: 10 }, (_, at) => `WP1${at}`);
  const mission = new TestMission(repo, Object.fromEntries(ids.map((id) => [id, {}])));
  const calls = ids.flatMap((id, at) => [["move", id, "--to", "claimed"], ["verdict", `${at}`, "fixed"]]);
  for (
    const result of await Promise.all(calls.map((call) => repo.spawn(BINARY, ["mission", ...call]).done))
  ) {
    exits(0, result);
  }
  assertEquals(mission.events().map((row) => row.wp_id).sort(), ids);
  // The plan wrote one row a package, and each move another.
  assertEquals(
    mission.rows().map((row) => row.policy_metadata.lamport),
    [...ids, ...ids].map((_, at) => at + 1),
  );
  assertEquals(Object.keys(JSON.parse(repo.read(mission.path("issue-matrix.json"))).rows).length, 10);
  assertEquals(repo.status(), "");
});

test("with no worktree of the ledger, writes go on its tip and earlier rows survive", (sandbox) => {
  const repo = sandbox.repo();
  const mission = new TestMission(repo, { WP01: {}, WP02: {} }, { coord: true });
  const main = repo.tip("main");
  mission.ok("verdict", "1", "fixed", "--evidence", "first");
  mission.ok("move", "WP01", "--to", "claimed");
  mission.ok("verdict", "#2", "in-mission");
  mission.ok("move", "WP02", "--to", "blocked");
  const { rows } = JSON.parse(repo.show(mission.ledger, mission.path("issue-matrix.json")));
  assertEquals([rows["#1"].evidence_ref, rows["#2"].verdict], ["first", "in-mission"]);
  assertEquals(mission.states(), { WP01: "claimed", WP02: "blocked" });
  assertEquals([repo.tip("main"), repo.status()], [main, ""]);
});

test("a ledger that exists nowhere refuses writes, and reads fall back with a warning", (sandbox) => {
  const repo = sandbox.repo();
  const mission = new TestMission(repo, { WP01: {} }, { coord: true });
  repo.git("branch", "-D", mission.ledger);
  for (const call of [["move", "WP01", "--to", "claimed"], ["verdict", "1", "fixed"], ["accept"], ["plan"]]) {
    refuses(sandbox, () => mission.run(...call), /kitty\/mission-demo, which exists neither/);
  }
  const board = exits(0, mission.run("board"));
  assertEquals(board.json.packages.WP01.state, "planned");
  assertMatch(board.stderr, /warning: The ledger of demo.*exists nowhere/);
});

test("a ledger that only the remote has is continued from there", (sandbox) => {
  const mission = new TestMission(sandbox.repo(), { WP01: {} }, { coord: true });
  mission.ok("move", "WP01", "--to", "claimed");
  sandbox.git("clone", "--quiet", "repo", "clone");
  mission.repo = sandbox.at("clone");
  assertEquals(mission.states(), { WP01: "claimed" });
  mission.ok("move", "WP01", "--to", "in_progress");
  assertEquals(mission.events().map((row) => row.to_lane), ["claimed", "in_progress"]);
});

test("a verdict keeps the form of an older table, and an uncommitted edit to it is never reset", (sandbox) => {
  const repo = sandbox.repo();
  const table = "# Matrix\r\n\r\n| verdict | ISSUE | evidence_ref | wp |\r\n|---|---|---|---|\r\n" +
    "| unknown | [#7](https://example.com/7) | old | WP01 |\r\n\r\nA note.";
  const mission = new TestMission(repo, { WP01: {} }, { files: { "issue-matrix.md": table } });
  mission.ok("verdict", "7", "fixed");
  mission.ok("verdict", "8", "in-mission", "--evidence", "a | b\nc");
  const expected = table.replace("unknown", "fixed").replace(
    "WP01 |",
    "WP01 |\r\n| in-mission | #8 | a \\| b c | |",
  );
  assertEquals(repo.read(mission.path("issue-matrix.md")), expected);
  assertEquals(sandbox.unchangedBy(() => mission.ok("verdict", "#7", "fixed")).commit, null);
  refuses(sandbox, () => mission.run("verdict", "7", "maybe"), /one of fixed/, 2);

  mission.write({ "issue-matrix.md": `${expected} Mine.` });
  refuses(sandbox, () => mission.run("verdict", "8", "fixed"), /in the way: .*issue-matrix\.md/);
  mission.ok("move", "WP01", "--to", "claimed");
  assertStringIncludes(repo.read(mission.path("issue-matrix.md")), "Mine.");
});

test("the verifier passes no commit that strays from its paths or loses a row", async (sandbox) => {
  const repo = sandbox.repo();
  const mission = new TestMission(repo, { WP01: {} });
  mission.ok("move", "WP01", "--to", "claimed");
  mission.ok("verdict", "1", "fixed");
  const [from, log] = [repo.tip("main"), repo.read(mission.path(LOG))];
  const paths = [LOG, "issue-matrix.json"].map((name) => mission.path(name));
  const faults = [
    [{ "meta.json": "{}" }, "also changes"],
    [{ [LOG]: "" }, mission.events()[0].event_id],
    [{ [LOG]: log.replace("Test", "Else") }, "loses or alters"],
    [{ [LOG]: `${log}{"torn` }, "torn"],
    [{ "issue-matrix.json": '{"rows":{}}' }, "#1"],
  ];
  const opened = await openRepository(repo.path);
  for (const [files, said] of faults) {
    const move = { branch: "main", from, to: mission.commit(files), folder: "kitty-specs/demo", paths };
    await assertRejects(() => proveLedgerMove(opened, move), HoldfastError, said);
    repo.git("reset", "--quiet", "--hard", from);
  }
});
