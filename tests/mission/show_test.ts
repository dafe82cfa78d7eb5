// `mission show`, and what the board and its page say of holders, reasons and readiness.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { packageText, TestMission } from "../support/missions.ts";
import { exits, test } from "../support/sandbox.ts";

test("show has the prompt, the package's own changes and each rejection", (sandbox) => {
  const repo = sandbox.repo();
  const mission = new TestMission(repo, { WP01: {}, WP02: { deps: ["WP01"] }, WP03: { deps: ["WP02"] } });
  mission.build("WP01");
  const lane = mission.start("WP02");
  const base = lane.tip("HEAD");
  const reject = (reason) => {
    mission.force("WP02", "in_review");
    mission.ok("move", "WP02", "--to", "in_progress", "--review-ref", "pr-7", "--reason", reason);
  };
  const first = lane.commit({ "src/WP02/a": "a", "README.md": null }, "first try");
  reject("totals skip the tax");
  repo.commit({ unrelated: "x" });
  exits(0, repo.json("update", mission.branch("b")));
  const head = lane.commit({ "src/WP01/code.txt": "changed" }, "second try");
  reject("<b>\x1b[2Jstill wrong");
  lane.write({ draft: "x" });

  const shown = sandbox.unchangedBy(() => mission.ok("show", "wp02"));
  assertEquals(
    [shown.prompt, shown.ownedFiles, shown.dependencyStates, shown.dependents, shown.uncommitted],
    ["Build it.", ["src/WP02/**"], { WP01: "approved" }, ["WP03"], ["draft"]],
  );
  assertEquals([shown.base, shown.head, shown.path], [base, head, lane.path]);
  assertEquals(shown.commits.map(({ subject }) => subject), ["first try", "second try"]);
  assertEquals(shown.changes, [
    { path: "README.md", change: "deleted", isOwned: false },
    { path: "src/WP01/code.txt", change: "modified", isOwned: false },
    { path: "src/WP02/a", change: "added", isOwned: true },
  ]);
  assertEquals(shown.rejections.map(({ reason, commit }) => [reason, commit]), [
    ["totals skip the tax", first],
    ["<b>\x1b[2Jstill wrong", head],
  ]);

  const said = [["show", "WP02"], ["start", "WP02"], ["board", "--html", "../board.html"]].map((args) => {
    const { stdout, stderr } = exits(0, repo.holdfast("mission", ...args));
    return stdout + stderr;
  });
  const page = sandbox.read("board.html");
  for (const text of [...said, page]) assertMatch(text, /rejected by Test: .*\\x1b\[2Jstill wrong \(pr-7\)/);
  for (const text of [said[2], page]) assertMatch(text, /waits for WP02/), assertMatch(text, /held by Test/);
  assert(!page.includes("Test: <b>"));
});

test("show tells a package's work from that of its lane, of the target and of a landing", (sandbox) => {
  const repo = sandbox.repo();
  const mission = new TestMission(repo, {
    WP01: { owns: ["a/"] },
    WP02: { owns: ["a/"], deps: ["WP01"] },
    WP03: { owns: ["docs/"], mode: "planning_artifact" },
  });
  const changed = () =>
    ["WP01", "WP02", "WP03"].map((wp) => mission.ok("show", wp).changes.map(({ path }) => path));
  mission.build("WP01", { "a/1": "1" });
  assertEquals(changed(), [["a/1"], [], []]);
  mission.build("WP02", { "a/2": "2" });
  mission.build("WP03", { "docs/plan": "3" });
  repo.commit({ other: "x" });
  assertEquals(changed(), [["a/1"], ["a/2"], ["docs/plan"]]);
  exits(0, mission.land());
  assertEquals(changed(), [["a/1"], ["a/2"], ["docs/plan"]]);
});

test("a package saved as .MD, with a BOM and CRLF and no execution_mode, is read with warnings", (sandbox) => {
  const text = `\ufeff${packageText("WP01").replace(/execution_mode.*\n/, "")}Twice.\n`.replaceAll(
    "\n",
    "\r\n",
  );
  const mission = new TestMission(sandbox.repo(), {}, { plan: false });
  mission.write({ "tasks/WP01-part.MD": text });
  assertMatch(mission.ok("plan").warnings.join(), /spec-kitty would not see .*WP01-part\.MD/);
  assertEquals(mission.ok("show", "WP01").prompt, "Build it.\nTwice.");
  assertStringIncludes(exits(0, mission.run("next")).stderr, "WP01 has no execution_mode");
});
