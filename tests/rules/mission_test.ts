// Rules in `mission start`, and in the landing that follows it.
import { assertEquals } from "@std/assert";
import { TestMission } from "../support/missions.ts";
import { byRules, projectIn, projectWith, resolutionsOf, ruled } from "../support/rules.ts";
import { exits, test } from "../support/sandbox.ts";

test("rules join two packages for a third, and the landing has each change once", (box) => {
  const repo = ruled(box);
  const mission = new TestMission(repo, { WP01: {}, WP02: {}, WP03: { deps: ["WP01", "WP02"] } });
  mission.build("WP01", projectWith("x"));
  mission.build("WP02", projectWith("y"));
  assertEquals(resolutionsOf(mission.ok("start", "WP03")), byRules(mission.branch("c")));
  const lane = mission.start("WP03");
  assertEquals(projectIn(lane), projectWith("x", "y"));
  lane.commit(projectWith("y", "x", "z"));
  mission.approve("WP03");

  // The third lane's merge then has two bases, which conflict with each other, and it has their lines in another order.
  repo.commit(projectWith("m"));
  exits(0, mission.land());
  assertEquals(projectIn(repo), projectWith("m", "x", "y", "z"));
});
