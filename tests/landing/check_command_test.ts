import { assertEquals, assertStringIncludes } from "@std/assert";
import { states } from "../support/landing.ts";
import { PUBLISH } from "../support/landing.ts";
import { exits, test } from "../support/sandbox.ts";

const GATE = { "holdfast.jsonc": '{"check": "! grep -rq --include=*.txt broken ."}' };

test.quick("check runs the gate on what would land, names the lane that fails, and changes nothing", (box) => {
  const repo = box.repo("repo", GATE);
  repo.lane("good", { "good.txt": "fine\n" });
  repo.lane("bad", { "bad.txt": "broken\n" });
  const passed = box.unchangedBy(() => exits(0, repo.holdfast("check", "good", "--json"))).json;
  assertEquals([passed.passed, states(passed)], [true, { good: "ready" }]);
  const failed = box.unchangedBy(() => exits(1, repo.json("check", "--all"))).json;
  assertEquals([failed.error.code, failed.check.lane, failed.tree], ["check-failed", "bad", null]);
  assertEquals(states(failed), { bad: "failed", good: "ready" });
  exits(0, repo.json("land", "good"));
  assertEquals(passed.tree, repo.tip("main^{tree}"));
});

test("with no lane named, check takes the current lane, and outside any lane the target", (box) => {
  const repo = box.repo("repo", GATE);
  const [bad, idle] = [repo.lane("bad", { "bad.txt": "broken\n" }), repo.lane("idle")];
  assertEquals(states(exits(1, bad.json("check")).json), { bad: "failed" });
  assertEquals(states(exits(0, idle.json("check")).json), { idle: "empty" });
  assertEquals(exits(0, repo.json("check")).json.lanes, []);
  repo.commit({ "main.txt": "broken\n" });
  for (const place of [repo, idle, bad]) {
    assertEquals(exits(1, place.json("check")).json.check.targetWasFailing, true);
  }
});

test("check tests the lane together with the target, by the target's gate", (box) => {
  const repo = box.repo("repo", { "holdfast.jsonc": '{"check": "! test -e left -a -e right"}' });
  const lane = repo.lane("a", { left: "x\n", "holdfast.jsonc": '{"check": "true"}' });
  repo.commit({ right: "x\n" });
  assertEquals(exits(1, lane.json("check")).json.check.lane, "a");
  exits(0, lane.json("check", "--check", "test -e left -a -e right"));
});

test("check exits 1 and opens nothing for a conflict, uncommitted work or a missing gate", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { f: "lane\n" });
  const code = (...args) => box.unchangedBy(() => exits(1, repo.json("check", ...args))).json.error.code;
  assertEquals([code("a"), code("nobody", "--check", "true")], ["no-check", "unknown-lane"]);
  repo.write(GATE);
  assertEquals(box.unchangedBy(() => exits(1, lane.json("check"))).json.error.code, "uncommitted-config");
  repo.commit({});
  lane.write({ more: "x\n" });
  assertEquals(code("a"), "dirty-lane");
  // An edit in the target's checkout would stop a landing, but not a check.
  repo.write({ f: "in the way\n" });
  exits(0, repo.json("check", "a", "--allow-dirty"));
  repo.commit({});
  assertEquals(code("a", "--allow-dirty"), "conflict");
});

function withRemote(box, files) {
  const repo = box.repo("repo", files);
  repo.sh("git clone -q --bare . ../origin.git; git remote add origin ../origin.git");
  return { repo, origin: box.at("origin.git") };
}

test("a landing that is resumed with --push after its publish checks the tip that goes out", (box) => {
  const { repo, origin } = withRemote(box);
  repo.lane("a", { a: "x\n" });
  const args = ["land", "a", "--check", "! test -e later"];
  box.killAtGitCall(PUBLISH);
  repo.json(...args);
  exits(0, repo.json("doctor", "--fix"));
  repo.commit({ later: "x\n" });
  const { error } = exits(3, repo.json(...args, "--push")).json;
  assertEquals([error.code, origin.files("main"), repo.branches()], ["check-failed", ["README.md"], [
    "a",
    "main",
  ]]);
  assertStringIncludes(error.message, "Nothing was pushed");
  repo.commit({ later: null });
  exits(0, repo.json("resume"));
  assertEquals(origin.tip("main"), repo.tip("main"));
});

test("a landing that moves nothing does not push a target that fails the check", (box) => {
  const { repo, origin } = withRemote(box, GATE);
  const before = origin.tip("main");
  repo.lane("bad", { "bad.txt": "broken\n" });
  repo.git("merge", "--quiet", "--no-ff", "--no-edit", "bad");
  assertEquals(exits(1, repo.json("land", "bad", "--push")).json.error.code, "check-failed");
  assertEquals(origin.tip("main"), before);
});

test("a tree that passed is not checked again for its push", (box) => {
  const { repo } = withRemote(box);
  repo.lane("a", { a: "x\n" });
  exits(0, repo.json("land", "a", "--push", "--check", `echo run >>'${box.file("runs")}'`));
  assertEquals(box.read("runs"), "run\n");
});

test("a failed check shows its words without the stack, and offers no skip of the only lane", (box) => {
  const check =
    `test ! -e bad || { echo 'adds two numbers'; for n in $(seq 20); do echo "    at f (a.js:$n:1)"; done; exit 1; }`;
  const repo = box.repo("repo", { "holdfast.jsonc": JSON.stringify({ check }) });
  repo.branch("a", { bad: "bad\n" });
  const { message, remedies } = exits(1, repo.json("land", "a")).json.error;
  assertEquals([message.includes("adds two numbers"), remedies.length], [true, 1]);
});
