// SIGKILL while checks run side by side, are remembered, or run with the guarded files put back.
import { assertEquals } from "@std/assert";
import { crashTest } from "../support/crash.ts";
import { recover } from "../support/crash_scene.ts";
import { PackagesScene } from "../support/packages.ts";
import { exits } from "../support/sandbox.ts";

const quickly = { sample: 1, tortureSample: 15 };
const SETUP = { setup: "cp lock deps", setupInputs: ["/lock"], setupOutputs: ["/deps"] };

function scene(box, config) {
  const files = { lock: "1\n", ".gitignore": "deps\n", "api/a.test": "x\n" };
  const { repo } = new PackagesScene(box, ["api", "web"], { ...SETUP, ...config }, files).warm();
  for (const path of ["api/good", "web/bad", "web/good"]) repo.branch(path, { [path]: "x\n" });
  /** No record that the kill left lets the bad lane through, and nothing is left for `doctor`. */
  const assertSound = () => {
    assertEquals(exits(1, repo.json("land", "web/bad")).json.check.lane, "web/bad");
    const { queue, warnings } = repo.json("status").json;
    assertEquals([queue, warnings, repo.status()], [[], [], ""]);
    assertEquals(repo.json("doctor").json.findings.filter(({ code }) => code !== "dead-lock"), []);
  };
  return { repo, assertSound };
}

crashTest("a parallel search with paths", (box) => {
  const { repo, assertSound } = scene(box, { checkJobs: 3 });
  const args = ["land", "api/good", "web/bad", "web/good", "--skip-failing"];
  const verify = (turn) => {
    assertEquals(repo.files("main").includes("web/bad"), false);
    recover(repo, turn, args, 4);
    assertEquals([repo.has("api/good"), repo.has("web/good")], [true, true]);
    assertSound();
  };
  return { folder: repo, args, exitCode: 4, verify };
}, quickly);

crashTest("check --each, with uncommitted work", (box) => {
  const { repo, assertSound } = scene(box, { checkJobs: 2 });
  const lane = repo.lane("draft").write({ "api/draft": "x\n" });
  const args = ["check", "--each", "draft", "web/bad", "--uncommitted"];
  const verify = () => {
    assertEquals([lane.status(), repo.tip("draft")], ["?? api/draft", repo.tip("main")]);
    assertEquals(exits(4, repo.json(...args)).json.each.map(({ result }) => result), ["passed", "failed"]);
    assertSound();
  };
  return { folder: repo, args, exitCode: 4, verify };
}, quickly);

crashTest("a landing that guard refuses", (box) => {
  const { repo, assertSound } = scene(box, { guard: ["*.test"] });
  const run = "! test -e api/a.test -a -e api/new";
  const config = JSON.parse(repo.read("holdfast.jsonc"));
  repo.commit({
    "holdfast.jsonc": JSON.stringify({
      ...config,
      check: { ...config.check, api: { run, paths: ["/api/"] } },
    }),
  });
  repo.branch("cheats", { "api/new": "x\n", "api/a.test": null });
  const before = repo.tip("main");
  const verify = () => {
    assertEquals([exits(1, repo.json("land", "cheats")).json.error.code, repo.tip("main")], [
      "guarded",
      before,
    ]);
    assertSound();
  };
  return { folder: repo, args: ["land", "cheats"], exitCode: 1, verify };
}, quickly);

crashTest("a gc that deletes the checkouts of several jobs", (box) => {
  const { repo, assertSound } = scene(box, { checkJobs: 2 });
  const verify = () => {
    assertSound();
    exits(0, repo.json("gc", "--all"));
    assertEquals(box.sh("find . -path './repo.holdfast/*' -name .git"), "");
  };
  return { folder: repo, args: ["gc", "--all"], verify };
}, quickly);
