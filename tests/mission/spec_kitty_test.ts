// The rules that spec-kitty's validator and audit apply to what holdfast writes.
import { assertEquals, assertMatch } from "@std/assert";
import { foreignRow, packageText, refuses, TestMission } from "../support/missions.ts";
import { exits, test } from "../support/sandbox.ts";

const steps = (mission) => mission.rows().map((row) => `${row.wp_id} ${row.from_lane} ${row.to_lane}`);
const summary = (mission) => JSON.parse(mission.repo.show(mission.ledger, mission.path("status.json")));

test("a plan enters each package as planned, once, on the ledger", (sandbox) => {
  const mission = new TestMission(sandbox.repo(), { WP01: {}, WP02: {} }, { coord: true });
  mission.write({ "tasks/WP02.md": null, "tasks/WP03.md": packageText("WP03") });
  mission.ok("plan");
  sandbox.unchangedBy(() => mission.ok("plan"));
  assertEquals(steps(mission), ["WP01", "WP02", "WP03"].map((wp) => `${wp} genesis planned`));
  assertEquals(mission.states(), { WP01: "planned", WP03: "planned" });
  assertEquals([summary(mission).mission_number, summary(mission).mission_type], ["", ""]);
});

test("a first move brings its own seed, and a seed never undoes an older move", (sandbox) => {
  const meta = { mission_number: "007", mission_type: "research" };
  const mission = new TestMission(sandbox.repo(), { WP01: {}, WP02: {} }, { plan: false, meta });
  mission.ok("move", "WP01", "--to", "claimed");
  assertEquals(steps(mission), ["WP01 genesis planned", "WP01 planned claimed"]);

  mission.ok("plan");
  const actor = { role: "implementer", profile: null, tool: "claude", model: null };
  const review_result = { reviewer: "rita", verdict: "changes_requested", reference: "pr-1" };
  mission.append(
    foreignRow("WP02", "in_review", "in_progress", "2025-01-01T00:00:00Z", { review_result }) +
      foreignRow("WP02", "in_review", "blocked", "2025-01-02T00:00:00Z", { actor }),
  );
  mission.ok("move", "WP01", "--to", "in_progress");
  const { mission_number, mission_type, work_packages: { WP02 } } = summary(mission);
  assertEquals([mission_number, mission_type], ["7", "research"]);
  assertEquals([WP02.lane, WP02.actor, WP02.review_result], ["blocked", "claude", null]);
});

test("a verdict holds up acceptance until it has evidence, and a deferral names its follow-up", (sandbox) => {
  const mission = new TestMission(sandbox.repo(), { WP01: {} });
  mission.buildByHand("WP01");
  assertMatch(exits(0, mission.run("verdict", "12", "fixed")).stderr, /no evidence/);
  refuses(sandbox, () => mission.run("accept"), /#12 \(fixed, with no evidence\)/);
  mission.ok("verdict", "12", "deferred-with-followup", "--evidence", "SHOP-4");
  mission.ok("accept");
  const { rows } = JSON.parse(mission.repo.read(mission.path("issue-matrix.json")));
  assertEquals(rows["#12"].evidence_ref, "Follow-up: SHOP-4");
});
