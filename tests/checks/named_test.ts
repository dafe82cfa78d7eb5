// Named checks: their order, and what results, errors, `status` and `log` say of each.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { PackagesScene, statesOf } from "../support/packages.ts";
import { detach } from "../support/queue.ts";
import { exits, test } from "../support/sandbox.ts";
import { configured, landNew, warned } from "../support/scratch.ts";

test.quick("named checks run in order, a failure ends the run, and the search reruns only that check", (box) => {
  const scene = new PackagesScene(box, ["a", "b", "c"]);
  const { repo } = scene;
  scene.configure({
    check: Object.fromEntries(Object.entries(scene.check).map(([name, { run }]) => [name, run])),
  });
  repo.branch("good", { "a/more": "x\n" });
  repo.branch("bad", { "b/bad": "x\n" });
  const { json } = exits(1, repo.json("land", "good", "bad"));
  assertEquals(scene.runs(), ["a: good bad", "b: good bad", "b: good", "b: good bad"]);
  assertEquals([json.check.name, json.check.lane], ["b", "bad"]);
  assertEquals(statesOf(json), ["a passed", "b failed", "c not-run"]);
  assertStringIncludes(json.error.message, 'bad fails the check "b": it exited with 1.');

  assertEquals(repo.json("status").json.lanes.find(({ name }) => name === "bad").failedCheck.name, "b");
  assertStringIncludes(repo.holdfast("status").stdout, 'failed the check "b"');
  assertEquals(statesOf(repo.json("log", "bad").json.landings[0]), statesOf(json));
});

test("results, status and log say which checks were skipped, and why", async (box) => {
  const scene = new PackagesScene(box, ["api", "web", "cli"]).warm();
  const { repo } = scene;
  repo.branch("a", { "web/more": "x\n", "cli/more": "x\n" });
  box.write({ "tools/hold-web": "" });
  const id = detach(repo, "a");
  await scene.reached(1);
  assertEquals(statesOf(repo.json("status").json.queue[0].check), [
    "api skipped",
    "web running",
    "cli not-run",
  ]);
  const skipped = /api +skipped +it passed on the same files \d+ (s|min) before\n +web +(running|passed)/;
  assertMatch(repo.holdfast("status").stdout, skipped);

  box.write({ "tools/hold-web": null });
  assertEquals(statesOf(exits(0, repo.json("wait", id)).json), ["api skipped", "web passed", "cli passed"]);
  for (const verb of ["wait", "log"]) assertMatch(repo.holdfast(verb, id).stdout, skipped);
  assertEquals(statesOf(exits(0, repo.json("check")).json), ["api skipped", "web skipped", "cli skipped"]);
});

test("one command stays one check, with no new key in its JSON", (box) => {
  const repo = configured(box, { check: "test ! -e bad" });
  assert(!("checks" in landNew(repo, "good")));
  repo.branch("bad", { bad: "x\n" });
  const { json } = exits(1, repo.json("check", "bad"));
  assertEquals([Object.keys(json.check), json.command, json.checks], [
    ["lane", "log", "targetWasFailing"],
    "test ! -e bad",
    undefined,
  ]);
});

test("a named check sees nothing that an earlier one made, and its error says so", (box) => {
  const repo = configured(box, { check: { build: "touch out", test: "test -e out" } }, {
    ".gitignore": "out\n",
  });
  repo.branch("a", { a: "x\n" });
  const { error, check } = exits(1, repo.json("land", "a")).json;
  assertEquals([check.name, check.targetWasFailing], ["test", true]);
  assertStringIncludes(error.remedies.join(), "starts clean");
  assertStringIncludes(repo.holdfast("status").stdout, 'main fails the check "test"');
});

test("a lane that narrows or drops a check passes the old one too, and a check that it adds", (box) => {
  const scene = new PackagesScene(box).warm();
  const config = (check) => ({ "holdfast.jsonc": JSON.stringify({ check }) });
  const { api } = scene.check;
  scene.ranFor({ ...config({ api }), "web/bad": "x\n" }, { code: 1 });
  scene.ranFor({ ...config({ api, web: scene.checkOf("web", ["/web/index"]) }), "web/bad": "x\n" }, {
    code: 1,
  });
  const added = { ...config({ ...scene.check, cli: scene.checkOf("cli") }), "cli/index": "x\n" };
  assertEquals(scene.ranFor(added), ["cli"]);
  assertEquals(scene.last.json.checks.at(-1).variant, "new");
  assertEquals(scene.ranFor({ other: "x\n" }), []);
});

test("paths that match no file are an error that names them, and one such pattern is a warning", (box) => {
  const scene = new PackagesScene(box).warm();
  const { repo } = scene;
  assertEquals(scene.ranFor({ web: null }, { code: 1 }), []);
  assertEquals(scene.last.json.check.lane, "lane1");
  assertStringIncludes(
    scene.last.json.error.message,
    '"web": it cannot run (its "paths" match no file: ["/web/"])',
  );

  scene.configure({ check: { api: scene.checkOf("api", ["/apl/"]) } });
  assertStringIncludes(exits(1, repo.json("check")).json.error.message, '["/apl/"]');
  const mended = {
    "holdfast.jsonc": JSON.stringify({ check: { api: scene.checkOf("api", ["/api/", "index", "/lbi/"]) } }),
  };
  scene.ranFor(mended, { code: 1 });
  assertStringIncludes(scene.last.json.error.remedies[0], "--new-gate");
  scene.ranFor(mended, { flags: ["--new-gate"] });
  assertEquals(warned(scene.last.json), '"/lbi/" in the "paths" of the check "api" matches no file.');
});

test("a broken named check is an error that names it", (box) => {
  const repo = box.repo();
  for (
    const [keys, words] of [
      [{ check: {} }, "an object of named checks"],
      [{ check: ["a"] }, "an object of named checks"],
      [{ check: { a: "" } }, '"a" must have a command'],
      [{ check: { a: { paths: ["x"] } } }, '"a" must have a command'],
      [{ check: { a: { run: "true", path: ["x"] } } }, 'Did you mean "paths"?'],
      [{ check: { a: { run: "true", paths: "src" } } }, '"a" must have as "paths" a list'],
      [{ check: { a: { run: "true", paths: ["../x"] } } }, "inside the repository"],
      [{ check: { run: "true", paths: ["x"] } }, "belongs inside a named check"],
      [{ check: { b: "true", 1: "true" } }, "not a number"],
      [{ checkJobs: 0 }, '"checkJobs" must be'],
      [{ guard: "tests" }, '"guard" must be'],
    ]
  ) {
    repo.write({ "holdfast.jsonc": JSON.stringify(keys) });
    const { error } = exits(1, repo.json("check")).json;
    assertEquals(error.code, "bad-config");
    assertStringIncludes(error.message, words);
  }
});
