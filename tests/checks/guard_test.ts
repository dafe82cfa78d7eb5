// `guard`: a lane cannot pass the check by weakening it.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { PackagesScene } from "../support/packages.ts";
import { QueueScene, resultsOf } from "../support/queue.ts";
import { exits, STRATEGIES, test } from "../support/sandbox.ts";
import { warned } from "../support/scratch.ts";

const FILES = { code: "right\n", "tests/one": "grep -q right code\n", "tests/two": "true\n" };
const RUN_TESTS = 'for test in tests/*; do sh "$test" || exit 1; done';
const CHEAT = { code: "wrong\n", "tests/one": null };

/** The queue's check, and then every file in `tests`. */
function guarded(box, config = {}) {
  const check = `${box.file("tools/check")} && ${RUN_TESTS}`;
  return new QueueScene(box, { check, guard: ["/tests/"], ...config }, FILES);
}

const trailers = (repo, range = "main") =>
  repo.git("log", "--format=%(trailers:key=Holdfast-Allow-Guarded,valueonly)", range).split("\n").filter(
    Boolean,
  );

test.quick("a lane that deletes, edits or moves a test in order to pass is refused", (box) => {
  const { repo } = guarded(box);
  const cheats = {
    deletes: CHEAT,
    skips: { code: "wrong\n", "tests/one": "exit 0\ngrep -q right code\n" },
    moves: { ...CHEAT, "attic/one": FILES["tests/one"] },
  };
  for (const [name, files] of Object.entries(cheats)) {
    repo.branch(name, files);
    const { json } = box.unchangedBy(() => exits(1, repo.json("land", name)));
    assertEquals([json.error.code, json.check.lane, json.guarded], ["guarded", name, ["tests/one"]]);
    assertEquals(json.error.remedies.filter((way) => way.startsWith("holdfast")), []);
    assertStringIncludes(json.error.remedies.join(), "--allow-guarded");
  }
  assertEquals(exits(1, repo.json("check", "deletes")).json.error.code, "guarded");
  for (const flags of [["--no-check"], ["--check", "true"], ["--new-gate"]]) {
    assertEquals(exits(1, repo.json("land", "deletes", ...flags)).json.error.code, "guarded", flags.join());
  }
});

test("status does not suggest landing a lane that guard has refused", (box) => {
  const { repo } = guarded(box);
  repo.lane("cheat", CHEAT);
  exits(1, repo.json("land", "cheat"));
  assertEquals(repo.json("status").json.next.action, "holdfast diff cheat");
  assertStringIncludes(repo.holdfast("status").stdout, "guarded");
});

test("a new test costs no run, an honest edit costs one, and new files are left out of that run", (box) => {
  const scene = guarded(box, {
    check: `${box.file("tools/check")} && { test -e tests/skip || ${RUN_TESTS}; }`,
  });
  const { repo } = scene;
  repo.branch("adds", { "tests/three": "true\n" });
  repo.branch("edits", { "tests/two": "true\ntrue\n" });
  repo.branch("hides", { ...CHEAT, "tests/skip": "\n" });
  repo.branch("breaks", { bad: "x\n", "tests/one": "true\n" });
  for (const name of ["adds", "edits"]) exits(0, repo.json("land", name));
  assertEquals([scene.runs(), trailers(repo)], [["adds", "edits", "edits"], []]);
  assertEquals(exits(1, repo.json("land", "hides")).json.error.code, "guarded");
  assertEquals(exits(1, repo.json("land", "breaks")).json.error.code, "check-failed");
});

test("a change of the config is refused without a run, also by a dry run", (box) => {
  const scene = guarded(box);
  const { repo } = scene;
  repo.branch("a", { "holdfast.jsonc": '{"check": "true"}' });
  for (const flags of [[], ["--new-gate"], ["--no-check"], ["--dry-run"]]) {
    const { error } = exits(1, repo.json("land", "a", ...flags)).json;
    assertEquals([error.code, error.message.includes("holdfast.jsonc")], ["guarded", true]);
  }
  assertEquals(scene.runs(), []);
  exits(0, repo.json("land", "a", "--allow-guarded"));
  assertEquals(trailers(repo), ["true"]);
});

for (const strategy of STRATEGIES) {
  test(`--allow-guarded lands by ${strategy}, and a trailer marks only the lane that needed it`, (box) => {
    const scene = guarded(box);
    const { repo } = scene;
    scene.branches("plain");
    repo.branch("changes", CHEAT);
    exits(0, repo.json("land", "plain", "changes", "--allow-guarded", "--strategy", strategy));
    assertEquals([trailers(repo), trailers(repo, "main^")], [["true"], []]);
  });
}

test("--allow-guarded covers no later commit, and resume takes it", (box) => {
  const { repo } = guarded(box);
  const lane = repo.lane("a", { f: "lane\n" });
  repo.commit({ f: "main\n" });
  exits(3, repo.json("land", "a", "--allow-guarded"));
  lane.tryGit("merge", "main");
  lane.commit({ f: "both\nlane\nmain\n", ...CHEAT });
  assertEquals(repo.json("land", "a").json.error.code, "guarded");

  repo.branch("b", { g: "lane\n", ...CHEAT });
  repo.commit({ g: "main\n" });
  const { id, conflict } = exits(3, repo.json("land", "b")).json;
  repo.sh(`cd '${conflict.worktree}'; printf 'lane\\nmain\\n' >g; git add g`);
  assertEquals(exits(3, repo.json("resume", id)).json.error.code, "guarded");
  exits(0, repo.json("resume", id, "--allow-guarded"));
});

for (const checkJobs of [1, 3]) {
  test(`in a batch with ${checkJobs} jobs, only the lane that weakens the gate is refused`, async (box) => {
    const scene = guarded(box, { checkJobs });
    const { repo } = scene;
    scene.branches("a", "z");
    repo.branch("honest", { "tests/two": "true\ntrue\n" });
    repo.branch("cheats", CHEAT);
    repo.branch("config", { "holdfast.jsonc": "{}" });
    repo.branch("allowed", { "tests/two": "true\ntrue\n", allowed: "x\n" });
    const callers = await scene.queueUp([
      ["allowed", "--allow-guarded"],
      "a",
      "cheats",
      "honest",
      "config",
      "z",
    ]);
    const codes = (await resultsOf(callers)).map(({ json }) => json.error?.code ?? "landed");
    assertEquals(codes, ["landed", "landed", "guarded", "landed", "guarded", "landed"]);
    assertEquals([repo.read("code"), repo.has("tests/one")], ["right\n", true]);
  });
}

test("--skip-failing leaves the lane out", (box) => {
  const scene = guarded(box);
  scene.branches("a", "z");
  scene.repo.branch("cheats", CHEAT);
  const { leftOut, lanes } = exits(4, scene.repo.json("land", "a", "cheats", "z", "--skip-failing")).json;
  assertEquals(leftOut, ["cheats"]);
  assertStringIncludes(lanes.find(({ name }) => name === "cheats").reason, "guarded files");
});

for (const route of ["--push", "--pr"]) {
  test(`with ${route}, nothing reaches the remote until it is allowed`, (box) => {
    const { repo } = guarded(box);
    repo.sh("git clone -q --bare . ../origin.git; git remote add origin ../origin.git; git fetch -q origin");
    const refs = () => box.at("origin.git").git("for-each-ref");
    const lane = repo.lane("a", CHEAT);
    const before = refs();
    assertEquals([exits(1, repo.json("land", "a", route)).json.error.code, refs()], ["guarded", before]);
    exits(route === "--pr" ? 3 : 0, repo.json("land", "a", route, "--allow-guarded"));
    const pushed = refs();
    assert(pushed !== before);
    if (route === "--push") return;
    lane.commit({ "tests/two": "exit 0\n" });
    assertEquals([repo.json("land", "a", route).json.error.code, refs()], ["guarded", pushed]);
  });
}

test("only the checks whose paths hold a changed guarded file run again, and an unused pattern is named", (box) => {
  const scene = new PackagesScene(box, ["api", "web"], { guard: ["*.test", "/spec/"] }, {
    "api/a.test": "x\n",
  }).warm();
  assertEquals(scene.ranFor({ "api/a.test": "y\n", "api/index": "y\n", "web/index": "y\n" }), [
    "api",
    "web",
    "api",
  ]);
  assertEquals(scene.last.json.checks.map(({ variant }) => variant), [null, null, "guarded"]);
  assertEquals(warned(scene.last.json), '"/spec/" in "guard" matches no file.');
});
