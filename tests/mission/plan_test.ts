import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { coveredBy, overlap } from "../../src/mission/planning/owned_files.ts";
import { packageText, refuses, TestMission } from "../support/missions.ts";
import { exits, test } from "../support/sandbox.ts";

test.quick("a new mission is committed, can be planned as it is, and is not made twice", (sandbox) => {
  const repo = sandbox.repo();
  const made = exits(0, repo.json("mission", "new", "Café Orders!")).json;
  assertMatch(made.mission, /^cafe-orders-[0-9A-Z]{8}$/);
  const meta = JSON.parse(repo.show("main", `${made.folder}/meta.json`));
  assertEquals([meta.target_branch, meta.friendly_name], ["main", "Café Orders!"]);
  assertEquals(made.mission.slice(-8), meta.mission_id.slice(0, 8));
  assertEquals(
    exits(0, sandbox.unchangedBy(() => repo.json("mission", "new", "cafe orders"))).json.created,
    false,
  );

  const plan = exits(0, repo.json("mission", "plan")).json;
  assertEquals([plan.lanes[0].packages, plan.warnings, repo.status()], [["WP01"], [], ""]);
  assertEquals(exits(0, sandbox.unchangedBy(() => repo.json("mission", "plan"))).json.commit, null);
  refuses(sandbox, () => repo.json("mission", "new", "cafe orders"), /is open under that name/);
  refuses(sandbox, () => repo.json("mission", "new", "../"), /needs a letter/, 2);
});

test("a mission on another target, in the configured folder, is found from main", (sandbox) => {
  const repo = sandbox.repo("repo", { "holdfast.jsonc": '{ "missions": "plans/open/" }' });
  repo.git("branch", "develop");
  const main = repo.tip("main");
  const { mission, ledger } =
    exits(0, repo.json("mission", "new", "x", "--target", "develop", "--coord")).json;
  exits(0, repo.json("mission", "plan"));
  exits(0, repo.json("mission", "move", "WP01", "--to", "claimed"));
  assertEquals(repo.tip("main"), main);
  assert(repo.files("develop").includes(`plans/open/${mission}/lanes.json`));
  assertStringIncludes(repo.show(ledger, `plans/open/${mission}/status.events.jsonl`), '"claimed"');
  assertEquals(repo.show("develop", `plans/open/${mission}/status.events.jsonl`), "");
});

test("plan commits the packages that were written, edited and deleted, and no other change", (sandbox) => {
  const repo = sandbox.repo("repo", { "README.md": "a\n", ".gitattributes": "*.md text\n" });
  const mission = new TestMission(repo, { WP01: {}, WP02: {} }, { plan: false });
  const edited = packageText("WP01", { owns: ["lib/**"] }).replaceAll("\n", "\r\n");
  mission.write({
    "tasks/WP01.md": edited,
    "tasks/WP02.md": null,
    "tasks/WP03.md": packageText("WP03"),
    "notes.md": "n",
  });
  repo.write({ "README.md": "staged\n" }).git("add", "README.md");

  assertEquals(mission.ok("plan").adopted.length, 3);
  assertEquals(mission.lanes(), { "lane-a": ["WP01"], "lane-b": ["WP03"] });
  assertEquals(repo.status(), `M  README.md\n?? ${mission.path("notes.md")}`);
  assertEquals(repo.read(mission.path("tasks/WP01.md")), edited);
  assertEquals(repo.show("main", mission.path("tasks/WP01.md")), edited.replaceAll("\r", ""));
});

test("plan commits a mission that was written by hand", (sandbox) => {
  const repo = sandbox.repo();
  repo.write({ "kitty-specs/hand/meta.json": "{}", "kitty-specs/hand/tasks/WP01.md": packageText("WP01") });
  assertEquals(exits(0, repo.json("mission", "board")).json.packages.WP01.state, "planned");
  refuses(sandbox, () => repo.json("mission", "move", "WP01", "--to", "claimed"), /not committed yet/);
  exits(0, repo.json("mission", "plan"));
  assertEquals(repo.status(), "");
});

test("plan refuses to drop a staged version, or to miss packages written in another checkout", (sandbox) => {
  const repo = sandbox.repo();
  const mission = new TestMission(repo, { WP01: {} });
  const other = repo.lane("other");
  mission.write({ "tasks/WP02.md": packageText("WP02") }, other);
  refuses(sandbox, () => other.json("mission", "plan"), /planned from main.*WP02/);

  mission.write({ "tasks/WP01.md": `${packageText("WP01")}staged\n` });
  repo.git("add", "--all");
  mission.write({ "tasks/WP01.md": `${packageText("WP01")}edited\n` });
  refuses(sandbox, () => mission.run("plan"), /one version is staged/);
});

test("plan names every fault of the packages at once, with file and line", (sandbox) => {
  const mission = new TestMission(sandbox.repo(), {
    WP01: { deps: ["WP02"] },
    WP02: { deps: ["WP01"] },
    WP03: { deps: ["WP09"], owns: ["src/a*.py"] },
    WP04: { owns: ["src/*b.py"], surface: "lib/" },
  }, { plan: false });
  const { message } = refuses(
    sandbox,
    () => mission.run("plan"),
    /WP01\.md:4: .*cycle: WP01 -> WP02 -> WP01/,
  );
  assertMatch(message, /WP03\.md:4: WP03 depends on WP09/);
  assertMatch(message, /WP04\.md:7: .*authoritative_surface lib\//);
  assertMatch(message, /WP04\.md:6: .*WP03 \(src\/a\*\.py\) and WP04 \(src\/\*b\.py\) overlap/);
});

test("ordered and codebase-wide packages may share files, and then share a lane", (sandbox) => {
  const mission = new TestMission(sandbox.repo(), {
    WP01: { owns: ["core/x.ts"], deps: ["WP02"] },
    WP02: { deps: ["WP03"], mode: "research" },
    WP03: { owns: ["core/"] },
    WP04: { owns: ["web/**"], surface: "nowhere", more: "scope: codebase-wide\n" },
    WP05: { owns: ["web/a.ts"] },
    WP06: { owns: ["docs/plan.md"], mode: "planning_artifact" },
  }, { plan: false });
  const { lanes, warnings } = mission.ok("plan");
  assertEquals(lanes.map(({ id, packages, dependsOn }) => [id, packages, dependsOn]), [
    ["lane-a", ["WP03", "WP01"], ["lane-b"]],
    ["lane-b", ["WP02"], ["lane-a"]],
    ["lane-c", ["WP04", "WP05"], []],
    ["lane-planning", ["WP06"], []],
  ]);
  assertEquals(warnings, ['WP02 has the execution_mode "research", and is treated as code_change.']);
});

test("lane ids survive a dropped package, and a used one is never given out again, past 26 too", (sandbox) => {
  const ids = Array.from({ length: 28 }, (_, at) => `WP${String(at + 1).padStart(2, "0")}`);
  const mission = new TestMission(sandbox.repo(), Object.fromEntries(ids.map((id) => [id, {}])));
  const { "lane-a": first, "lane-ab": last, ...survivors } = mission.lanes();
  assertEquals([first, survivors["lane-z"], survivors["lane-aa"], last], [["WP01"], ["WP26"], ["WP27"], [
    "WP28",
  ]]);

  mission.write({ "tasks/WP01.md": null, "tasks/WP28.md": null });
  mission.ok("plan");
  assertEquals(mission.lanes(), survivors);
  mission.write({ "tasks/WP29.md": packageText("WP29") });
  mission.ok("plan");
  assertEquals(mission.lanes(), { ...survivors, "lane-ac": ["WP29"] });
});

test("a package that has begun is dropped only once it is canceled", (sandbox) => {
  const mission = new TestMission(sandbox.repo(), { WP01: {}, WP02: {} });
  mission.ok("move", "WP01", "--to", "claimed");
  mission.write({ "tasks/WP01.md": null });
  refuses(sandbox, () => mission.run("plan"), /out of its lane: WP01 \(claimed\)/);
  mission.ok("move", "WP01", "--to", "canceled");
  mission.ok("plan");
  assertEquals(mission.lanes(), { "lane-b": ["WP02"] });
});

Deno.test("owned files are compared as globs", () => {
  const cases = [
    ["src/foo/**", "src/foobar.py", false],
    ["src/a*.py", "src/*b.py", true],
    ["src/*.py", "src/*.ts", false],
    ["src/*", "src/*/x*", false],
    ["src/", "**/*.md", true],
    ["**/test_*.py", "test_?.py", true],
    ["a/**/b*", "a/xb*", false],
    ["src/{a,b}/*", "src/{c,{d,b}}/x", true],
    ["src/{a,b}/*", "src/{c,d}/*", false],
    ["v[0-4]*", "v[5-9]*", false],
    ["v[!0-4]*", "v[3-5]*", true],
    ["src/foo", "src/foo/bar.py", true],
    ["src/foo.py", "**/*.md", false],
  ];
  for (const [a, b, expected] of cases) {
    assertEquals([overlap(a, b), overlap(b, a)], [expected, expected], `${a} ${b}`);
  }
  assertEquals(["app/[id]/x.ts", "app/i/x.ts", "app/z/x.ts"].map(coveredBy(["app/[id]/**"])), [
    true,
    true,
    false,
  ]);
});
