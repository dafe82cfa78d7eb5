import { assertEquals, assertStringIncludes } from "@std/assert";
import { crashTest } from "../support/crash.ts";
import { crashScene, finishWith } from "../support/crash_scene.ts";
import { numbered, states } from "../support/landing.ts";
import { exits, STRATEGIES, test } from "../support/sandbox.ts";

for (const strategy of STRATEGIES) {
  test(`${strategy}: undo --lane takes one lane back, and a later undo the rest`, (box) => {
    const repo = box.repo("repo", { f: numbered() });
    const [a, b, c] = [["a", 2], ["b", 10], ["c", 18]].map(([name, line]) => {
      const lane = repo.lane(name, { f: numbered({ [line]: name }) });
      lane.commit({ [name]: "x\n" });
      return lane;
    });
    const { id } = exits(0, repo.json("land", "a", "b", "c", "--strategy", strategy)).json;
    const last = exits(0, repo.json("undo", id, "--lane", "c")).json;
    assertEquals([last.mode, states(last), last.remaining], ["moved-back", { c: "ready" }, ["a", "b"]]);
    assertEquals(states(exits(0, repo.json("undo", "--lane", "a")).json), { a: "reverted" });
    assertEquals([repo.read("f"), repo.files("main")], [numbered({ 10: "b" }), ["b", "f"]]);
    assertEquals([a.has(), b.has(), c.has()], [true, false, true]);
    assertEquals(states(repo.json("verify", "a", "b", "c").json), { a: "reverted", b: "landed", c: "ready" });
    for (const name of ["a", "other"]) box.unchangedBy(() => exits(1, repo.json("undo", id, "--lane", name)));

    exits(0, repo.json("land", "a", "--reapply", "--strategy", strategy));
    // The pin alone must know which lanes are left.
    repo.write({ ".git/holdfast/landings": null });
    exits(0, repo.json("undo", id));
    assertEquals([repo.read("f"), repo.files("main"), b.has()], [numbered({ 2: "a" }), ["a", "f"], true]);
  });
}

for (const strategy of STRATEGIES) {
  test(`${strategy}: an undo that conflicts names the lane in its way, and log says what was taken back`, (box) => {
    const repo = box.repo("repo", { f: numbered() });
    repo.branch("a", { f: numbered({ 2: "a" }) });
    const first = exits(0, repo.json("land", "a", "--strategy", strategy)).json.id;
    repo.branch("far", { f: numbered({ 2: "a", 18: "far" }) });
    repo.branch("near", [{ f: numbered({ 2: "near" }) }, { near: "x\n" }]);
    repo.branch("other", { f: numbered({ 2: "a", 10: "other" }) });
    const { id } = exits(0, repo.json("land", "far", "near", "other", "--strategy", strategy)).json;
    const refusal = () => box.unchangedBy(() => exits(1, repo.json("undo", first))).json.error;
    assertEquals(refusal().remedies[0], `holdfast undo ${id} --lane near --yes`);
    exits(0, repo.json("undo", id, "--lane", "near"));
    assertStringIncludes(repo.holdfast("log").stdout, "far, other; taken back: near\n");

    const tip = repo.commit({ f: numbered({ 2: "mine", 10: "other", 18: "far" }) }, "By hand");
    assertStringIncludes(refusal().message, `In the way: ${tip.slice(0, 7)} "By hand".`);
    repo.git("reset", "--quiet", "--hard", "HEAD^");
    exits(0, repo.json("undo", first));
    assertEquals(repo.read("f"), numbered({ 10: "other", 18: "far" }));
  });
}

test.quick("a lane goes only together with those stacked on it, and one lane of a drop comes back alone", (box) => {
  const repo = box.repo();
  repo.branch("a", { a: "a\n" });
  repo.branch("b", { b: "b\n" }, "a");
  repo.branch("c", { c: "c\n" });
  const { id } = exits(0, repo.json("land", "a", "b", "c")).json;
  const { error } = box.unchangedBy(() => exits(1, repo.json("undo", id, "--lane", "a"))).json;
  exits(0, repo.json(...error.remedies[0].split(" ").slice(1)));
  assertEquals(repo.files("main"), ["README.md", "c"]);

  const drop = exits(0, repo.json("drop", "a", "b")).json;
  exits(0, repo.json("undo", drop.id, "--lane", "b"));
  assertEquals([repo.branches(), repo.json("log").json.landings[0].outcome], [["b", "main"], "dropped"]);
});

crashTest("undo of one lane", (box) => {
  const scene = crashScene(box);
  const { repo, a, b } = scene;
  const ofB = repo.tip("b^{tree}");
  const { id } = exits(0, repo.json("land", "a", "b")).json;
  const trees = [repo.tip("main^{tree}"), ofB];
  const args = ["undo", id, "--lane", "a"];
  const verify = (turn) => {
    scene.assertNothingLost(trees);
    if (turn % 2 === 1) finishWith(repo, "resume");
    finishWith(repo, ...args);
    assertEquals([repo.tip("main^{tree}"), a.status(), b.has()], [ofB, "", false]);
    exits(0, repo.json("undo", id));
    scene.assertAsBefore();
  };
  return { folder: repo, args, verify };
}, { sample: 1 });
