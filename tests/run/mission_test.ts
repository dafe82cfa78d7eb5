// `run --mission`: packages are built, reviewed, sent back and landed, and the mission is accepted.
import { assert, assertEquals, assertMatch } from "@std/assert";
import { missionScene } from "../support/run_mission.ts";
import { outcomes } from "../support/run.ts";
import { exits, test } from "../support/sandbox.ts";

for (const coord of [true, false]) {
  test(`a mission is built, reviewed and accepted, with its ledger on ${coord ? "a branch" : "main"}`, (box) => {
    const { scene, mission, args } = missionScene(box, {
      WP01: { does: "good" },
      WP02: { does: "sloppy", deps: ["WP01"] },
      WP03: { does: "breaks" },
      WP04: { does: "good", deps: ["WP01"], owns: ["src/WP04/**", "src/WP01/**"] },
    }, { coord });
    const { json } = exits(0, scene.repo.json("run", ...args));
    assertEquals(outcomes(json), {
      "demo/WP01": "landed 1",
      "demo/WP02": "landed 2",
      "demo/WP03": "landed 2",
      "demo/WP04": "landed 1",
    });
    mission.assertDoneOnce("WP01", "WP02", "WP03", "WP04");
    assert(mission.ok("board").acceptedAt);
    assertMatch(box.read("tools/asked/WP02 2"), /attempt 2 of 3[^]*It is sloppy/);
    assertMatch(box.read("tools/asked/WP03 2"), /the check exited with 1[^]*bad-WP03/);
    assertMatch(box.read("tools/reviewed/WP02 1"), /# The task[^]*WP02[^]*\+sloppy/);
    assertEquals([scene.repo.read("src/WP02/code"), scene.repo.branches()], ["good\n", ["main"]]);
    const turns = scene.turns().length;
    exits(0, scene.repo.json("run", ...args));
    assertEquals(scene.turns().length, turns);
  });
}

test("with squash and push, the remote gets the packages and the acceptance", (box) => {
  const { scene: { repo }, args } = missionScene(box, { WP01: { does: "good" } }, { coord: true });
  repo.commit({ "holdfast.jsonc": JSON.stringify({ check: "true", strategy: "squash", push: true }) });
  repo.sh(
    "git clone -q --bare --single-branch . ../origin; git remote add origin ../origin; git fetch -q origin",
  );
  assertEquals(outcomes(exits(0, repo.json("run", ...args)).json), { "demo/WP01": "landed 1" });
  const origin = box.at("origin");
  assertEquals([origin.git("show", "main:src/WP01/code"), origin.tip("main")], ["good", repo.tip("main")]);
  assertMatch(origin.git("show", "main:kitty-specs/demo/meta.json"), /accepted_at/);
});

test("no answer is no approval, and what depends on an unfinished package waits", (box) => {
  const { scene, mission, args } = missionScene(box, {
    WP01: { does: "unanswered" },
    WP02: { does: "good", deps: ["WP01"] },
    WP03: { does: "hopeless" },
    WP04: { does: "good" },
    WP05: { does: "good" },
    WP06: { does: "good", mode: "planning_artifact", owns: ["kitty-specs/demo/notes.md"] },
  }, { coord: true });
  mission.ok("start", "WP05", "--actor", "ann");
  const { json } = exits(4, scene.repo.json("run", ...args, "--attempts", "2"));
  assertEquals(Object.values(outcomes(json)), [
    "unreviewed 1",
    "blocked 0",
    "rejected 2",
    "landed 1",
    "blocked 0",
    "blocked 0",
  ]);
  assertEquals([1, 4].map((at) => json.tasks[at].reason), ["it waits for WP01", "ann holds it"]);
  assertEquals(scene.repo.files("main").filter((path) => path.startsWith("src/")), ["src/WP04/code"]);
  assertEquals([mission.ok("board").acceptedAt, mission.ok("show", "WP03").rejections.length], [null, 2]);
});

test("a package that conflicts when it lands is sent back, and its resolution is reviewed", (box) => {
  const { scene, args } = missionScene(box, { WP01: { does: "clashes" } }, { coord: true });
  assertEquals(outcomes(exits(0, scene.repo.json("run", ...args)).json), { "demo/WP01": "landed 2" });
  assertMatch(box.read("tools/asked/WP01 2"), /A merge is open/);
  assertEquals([scene.repo.read("src/WP01/code"), box.has("tools/reviewed/WP01 2")], ["good\n", true]);
});

test("--no-land stops at approved packages, and a mission needs a reviewer", (box) => {
  const { scene, args } = missionScene(box, {
    WP01: { does: "good" },
    WP02: { does: "good", deps: ["WP01"] },
  }, {
    coord: true,
  });
  assertMatch(exits(2, scene.repo.json("run", "--mission", "demo")).json.error.message, /no reviewer/);
  const before = scene.repo.tip("main");
  const { json } = exits(0, scene.repo.json("run", ...args, "--no-land"));
  assertEquals([Object.values(outcomes(json)), scene.repo.tip("main")], [
    ["approved 1", "approved 1"],
    before,
  ]);
  exits(0, scene.repo.json("run", ...args));
  assertEquals(scene.turns().length, 4);
});
