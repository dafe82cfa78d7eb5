// `land --mission M --approved`: what is ready lands, and the mission goes on.
import { assertEquals, assertMatch } from "@std/assert";
import { refuses, TestMission } from "../support/missions.ts";
import { BINARY, exits, test } from "../support/sandbox.ts";

const SHARED = {
  WP01: { owns: ["src/**"] },
  WP02: { owns: ["src/**"], deps: ["WP01"] },
  WP03: { owns: ["doc/**"] },
};

for (const [strategy, coord] of [["merge", false], ["squash", true]]) {
  test(`by ${strategy}, a package lands from a lane that is still in use, and the rest follows`, (sandbox) => {
    const repo = sandbox.repo();
    const mission = new TestMission(repo, SHARED, { coord });
    const land = (...flags) => exits(0, mission.land("--strategy", strategy, ...flags)).json;
    mission.build("WP01");
    const lane = mission.start("WP02");
    lane.commit({ "src/two": "2\n" });
    lane.write({ "src/draft": "not committed\n" });

    const { id } = land("--approved");
    assertEquals([repo.has("src/WP01"), repo.has("src/two"), lane.has("src/draft")], [true, false, true]);
    assertEquals(mission.states(), { WP01: "done", WP02: "in_progress", WP03: "planned" });
    exits(0, repo.json("undo", id));
    assertEquals([repo.has("src"), mission.states().WP01], [false, "approved"]);
    assertEquals(land("--approved").id, land("--approved").id);

    lane.commit({});
    mission.approve("WP02");
    mission.ok("move", "WP03", "--to", "canceled");
    land();
    assertEquals([repo.has("src/draft"), repo.branches()], [true, ["main"]]);
    assertEquals(repo.json("mission", "board").json.progress, 66.67);
  });
}

test("a package waits for its dependency, and an approval during the check for the next landing", (sandbox) => {
  const repo = sandbox.repo();
  const mission = new TestMission(repo, { WP01: {}, WP02: { deps: ["WP01"] }, WP03: {} });
  mission.build("WP01");
  mission.build("WP02");
  mission.force("WP01", "in_progress");
  refuses(sandbox, () => mission.land("--approved"), /WP02 waits for WP01 \(in_progress\)/);
  exits(2, repo.json("land", "--approved"));

  mission.build("WP03");
  const check = `'${BINARY}' -C '${repo.path}' mission move WP01 --to approved --review-ref late`;
  assertMatch(exits(0, mission.land("--approved", "--check", check)).json.warnings[0], /WP02 waits for WP01/);
  assertEquals(mission.states(), { WP01: "approved", WP02: "approved", WP03: "done" });
  exits(0, mission.land("--approved"));
  mission.assertDoneOnce("WP01", "WP02", "WP03");
});

test("killed once the target has moved, the same command records done on the coordination branch", (sandbox) => {
  const repo = sandbox.repo();
  const mission = new TestMission(repo, { WP01: {}, WP02: {} }, { coord: true });
  mission.build("WP01");
  const fired = sandbox.killAtGitCall("*update-ref*refs/heads/main*");
  mission.land("--approved");
  assertEquals([fired(), mission.states().WP01], [true, "approved"]);
  exits(0, mission.land("--approved"));
  assertEquals([mission.states().WP01, repo.branches()], ["done", [mission.ledger, "main"]]);
});
