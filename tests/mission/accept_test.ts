import { assertEquals, assertMatch } from "@std/assert";
import { refuses, TestMission } from "../support/missions.ts";
import { test } from "../support/sandbox.ts";

test("acceptance waits for every package and verdict, warns of strays, and is recorded once", (sandbox) => {
  const repo = sandbox.repo();
  const mission = new TestMission(repo, { WP01: {}, WP02: { deps: ["WP01"] }, WP03: {} }, {
    meta: { mine: 1 },
  });
  repo.branch(mission.branch("a"), { "src/WP01/a": "a", "stray.txt": "s" });
  repo.branch(mission.branch("b"), { "src/WP02/b": "b" }, mission.branch("a"));
  mission.force("WP01", "approved");
  refuses(sandbox, () => mission.run("accept"), /WP02 \(planned\), WP03 \(planned\)/);
  mission.force("WP02", "approved");
  mission.ok("move", "WP03", "--to", "canceled");
  mission.ok("verdict", "5", "in-mission");
  refuses(sandbox, () => mission.run("accept"), /#5 \(in-mission, with no evidence\)/);
  mission.ok("verdict", "5", "deferred-with-followup", "--evidence", "#6");

  const tip = repo.tip("main");
  const result = mission.ok("accept");
  assertEquals(result.outsideOwnership, { "lane-a": ["stray.txt"] });
  assertMatch(result.warnings.join(), /lane-a changes files outside its owned_files: stray\.txt/);
  const meta = JSON.parse(repo.read(mission.path("meta.json")));
  assertEquals([meta.accepted_by, meta.accept_commit, meta.accepted_at, meta.mine], [
    "Test",
    tip,
    result.acceptedAt,
    1,
  ]);
  assertEquals(sandbox.unchangedBy(() => mission.ok("accept")).commit, null);
  assertEquals(mission.ok("board").next, "holdfast land --mission demo --yes");
});

const MAP = `target: { term: old, replacement: new, operation: rename }
categories:
  code_symbols: { action: rename }
  serialized_keys: { action: do_not_change }
  user_facing_strings: { action: manual_review }
  tests_fixtures: { action: rename }
exceptions:
  - { path: "src/legacy/**", action: do_not_change, reason: frozen }
  - { path: "src/names.json", action: rename, reason: not serialized }
`;

test("a bulk edit is sorted by its occurrence map, and may not touch what it marks do_not_change", (sandbox) => {
  const repo = sandbox.repo();
  const mission = new TestMission(repo, { WP01: { owns: ["**"] } }, { meta: { change_mode: "bulk_edit" } });
  const allowed = {
    "docs/a.md": "1",
    "logo.png": "2",
    "src/a.py": "3",
    "src/names.json": "4",
    "tests/b.json": "5",
  };
  const lane = repo.lane(mission.branch("a"), { ...allowed, "api.yaml": "6", "src/legacy/c.py": "7" });
  mission.force("WP01", "approved");
  refuses(sandbox, () => mission.run("accept"), /no committed occurrence_map/);
  mission.commit({ "occurrence_map.yaml": MAP.replace("do_not_change", "do-not-change") });
  refuses(sandbox, () => mission.run("accept"), /occurrence_map\.yaml:4: the action for serialized_keys/);
  mission.commit({ "occurrence_map.yaml": MAP });
  refuses(
    sandbox,
    () => mission.run("accept"),
    /api\.yaml \(serialized_keys\), src\/legacy\/c\.py \(exception\)/,
  );

  lane.commit({ "api.yaml": null, "src/legacy": null });
  mission.approve("WP01");
  const { files, manualReview } = mission.ok("accept");
  assertEquals(manualReview, ["docs/a.md", "logo.png"]);
  assertEquals(files.map(({ category }) => category), [
    "user_facing_strings",
    "unclassified",
    "code_symbols",
    "exception",
    "tests_fixtures",
  ]);
});
