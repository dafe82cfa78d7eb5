// A release drops lanes, takes one back, opens a merge in a lane and remembers resolutions. Today's binary goes on.
import { assertEquals } from "@std/assert";
import { assertHas } from "../support/derive.ts";
import { killedAt, numbered, PUBLISH_MAIN, states } from "../support/landing.ts";
import { asRelease, assertHealthy, assertStored, releaseTest } from "../support/release.ts";
import { projectIn, projectWith, resolutionsOf, ruled } from "../support/rules.ts";
import { exits } from "../support/sandbox.ts";
import { resolveIn, stopAtConflict } from "../support/scratch.ts";

const SINCE = { since: "f710df0" };

/** Lanes a and b. Lane a has an edited, a staged, an untracked and an ignored file. */
function dirtyLanes(box) {
  const repo = box.repo("repo", { ".gitignore": ".env\n" });
  const [a] = ["a", "b"].map((name) => repo.lane(name, { [name]: "x\n" }));
  a.write({ a: "edited\n", staged: "s\n", untracked: "u\n", ".env": "secret\n" }).git("add", "staged");
  const stateOfA = () => [a.tip("HEAD"), a.status(), a.sh("cat a staged untracked .env")];
  return { repo, before: stateOfA(), stateOfA };
}

releaseTest("gc keeps its drop, and undo restores the lanes one by one, with uncommitted work", (box) => {
  const { repo, before, stateOfA } = dirtyLanes(box);
  const { id } = asRelease(box, () => exits(0, repo.json("drop", "a", "b", "--allow-dirty")).json);
  assertEquals(exits(0, repo.json("gc", "--all")).json.removed, []);
  repo.git("gc", "--quiet", "--prune=now");
  assertEquals(exits(0, repo.json("undo", id, "--lane", "a")).json.remaining, ["b"]);
  assertEquals(stateOfA(), before);
  exits(0, repo.json("undo", id));
  assertEquals(box.read("lanes/b/b"), "x\n");
  assertHealthy(repo);
}, SINCE);

releaseTest("its drop that was killed is finished, and can be undone", (box) => {
  const { repo, before, stateOfA } = dirtyLanes(box);
  const id = asRelease(box, () => killedAt(repo, "*update-ref*", "after", "drop", "a", "b", "--allow-dirty"));
  assertEquals(exits(0, repo.json("resume")).json.id, id);
  assertEquals(repo.branches(), ["main"]);
  exits(0, repo.json("undo", id));
  assertEquals([stateOfA(), repo.branches()], [before, ["a", "b", "main"]]);
}, SINCE);

function threeLanes(box) {
  const repo = box.repo("repo", { base: "x\n" });
  for (const name of ["a", "b", "c"]) repo.lane(name, { [name]: "x\n" });
  return { repo, id: asRelease(box, () => exits(0, repo.json("land", "a", "b", "c")).json.id) };
}

for (const [lane, mode] of [["c", "moved-back"], ["a", "reverted"]]) {
  releaseTest(`after its undo of one lane (${mode}), undo takes only the others`, (box) => {
    const { repo, id } = threeLanes(box);
    assertEquals(asRelease(box, () => exits(0, repo.json("undo", id, "--lane", lane)).json.mode), mode);
    assertEquals(exits(0, repo.json("log")).json.landings[0].takenBack, [lane]);
    box.at(`lanes/${lane}`).commit({ later: "x\n" });
    assertEquals(exits(0, repo.json("undo", id, "--lane", "b")).json.remaining, [lane === "a" ? "c" : "a"]);
    exits(0, repo.json("undo", id));
    assertEquals([repo.files("main"), repo.branches(), repo.status()], [
      ["base"],
      ["a", "b", "c", "main"],
      "",
    ]);
    assertEquals(box.read(`lanes/${lane}/later`), "x\n");
    assertHealthy(repo);
  }, SINCE);
}

for (const when of ["before", "after"]) {
  releaseTest(`its undo of one lane that was killed ${when} the target moved is finished`, (box) => {
    const { repo, id } = threeLanes(box);
    const undo = ["undo", id, "--lane", "a"];
    asRelease(box, () => killedAt(repo, PUBLISH_MAIN, when, ...undo));
    assertHas(exits(0, repo.json(...undo)).json, { id, remaining: ["b", "c"] });
    assertEquals([repo.files("main"), repo.branches(), repo.status()], [
      ["b", "base", "c"],
      ["a", "main"],
      "",
    ]);
  }, SINCE);
}

releaseTest("its open merge in a lane is told again, and concluded with the rules' results", (box) => {
  const repo = ruled(box);
  const lane = repo.lane("y", { ...projectWith("y"), f: "y\n" });
  repo.commit({ ...projectWith("x"), f: "x\n" });
  asRelease(box, () => exits(3, lane.json("update")));
  assertStored(repo, "worktrees/y/holdfast*");
  assertEquals(exits(3, lane.json("update")).json.error.code, "conflict");
  resolveIn(lane);
  exits(0, lane.json("update"));
  assertEquals([projectIn(lane), lane.read("f"), lane.status()], [projectWith("x", "y"), "both\n", ""]);
  exits(0, repo.json("land", "y"));
  assertHealthy(repo);
}, SINCE);

releaseTest("its conflict with paths that rules have settled lands", (box) => {
  const repo = ruled(box);
  repo.lane("y", { ...projectWith("y"), f: "y\n" });
  repo.commit({ ...projectWith("x"), f: "x\n" });
  resolveIn(asRelease(box, () => stopAtConflict(repo, "land", "y")).checkout);
  exits(0, repo.json("resume"));
  assertEquals([projectIn(repo), repo.read("f"), repo.status()], [projectWith("x", "y"), "both\n", ""]);
}, SINCE);

releaseTest("its remembered resolution serves again, and can be forgotten", (box) => {
  const repo = box.repo("repo", { f: numbered(), caller: "old\n" });
  for (const name of ["a", "b"]) repo.lane(name, { f: numbered({ 2: name }) });
  const resolved = { f: numbered({ 2: "both" }), caller: "mended\n" };
  asRelease(box, () => {
    stopAtConflict(repo, "land", "a", "b").checkout.write(resolved).git("add", "--all");
    for (const command of ["resume", "undo"]) exits(0, repo.json(command));
  });
  repo.git("gc", "--quiet", "--prune=now");
  assertHealthy(repo);
  const { json } = exits(0, repo.json("land", "a", "b"));
  assertEquals(resolutionsOf(json), ["b caller remembered", "b f remembered"]);
  assertEquals({ f: repo.read("f"), caller: repo.read("caller") }, resolved);
  exits(0, repo.json("undo"));
  stopAtConflict(repo, "land", "a", "b", "--forget-resolutions");
}, SINCE);

releaseTest("a loss that was accepted under it stays accepted, and a lane keeps its ports", (box) => {
  const repo = box.repo("repo", { "holdfast.jsonc": '{"setup": "true"}' });
  const port = asRelease(box, () => {
    const lane = box.at("a");
    const { port } = exits(0, repo.json("start", "a", "--path", lane.path)).json;
    lane.commit({ kept: "x\n", lost: "x\n" });
    exits(0, repo.json("land", "a", "--keep"));
    repo.commit({ lost: null });
    assertEquals(states(repo.json("verify", "a").json), { a: "partial" });
    exits(0, repo.json("update", "a", "--accept-loss"));
    return port;
  });
  assertStored(repo, "holdfast/accepted/*", "holdfast/ports.json");
  box.at("a").commit({ more: "x\n" });
  assertEquals(exits(0, repo.json("path", "a")).json.port, port);
  exits(0, repo.json("land", "a"));
  assertEquals(repo.files("main"), ["holdfast.jsonc", "kept", "more"]);
}, SINCE);
