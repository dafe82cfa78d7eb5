// The ways on from a canceled package and from a mission that was merged by other means, and the next step.
import { assert, assertEquals, assertMatch } from "@std/assert";
import fs from "node:fs";
import { refuses, TestMission } from "../support/missions.ts";
import { missionsTest } from "../support/samples.ts";
import { BINARY, exits, test } from "../support/sandbox.ts";

const nextOf = (repo) => exits(0, repo.json("status")).json.next?.action;
const follow = (repo, command) =>
  repo.run("/bin/sh", ["-c", `${command.replace(/^holdfast/, `'${BINARY}'`)} --yes`]);
const subjects = (repo, revision) => repo.git("log", "--format=%s", revision);

test("dropping canceled work rewrites the lanes built on it, and their packages are reviewed again", (sandbox) => {
  const repo = sandbox.repo();
  const packages = { WP01: {}, WP02: { deps: ["WP01"] }, WP03: { deps: ["WP02"] }, WP04: { deps: ["WP01"] } };
  const mission = new TestMission(repo, packages);
  for (const wp of ["WP01", "WP02", "WP03"]) mission.build(wp);
  const canceled = repo.tip(mission.branch("a"));
  refuses(sandbox, () => mission.run("drop", "WP01"), /only a canceled package/);
  const drop = "holdfast mission drop WP01 --mission demo --yes";
  assert(exits(0, mission.run("move", "WP01", "--to", "canceled")).stderr.includes(drop));
  assertEquals(nextOf(repo), drop);
  assertMatch(exits(1, mission.run("start", "WP04")).json.error.remedies[0], /^holdfast mission drop WP01/);

  const { toReview, id } = mission.ok("drop", "WP01");
  assertEquals([toReview, repo.branches().includes(mission.branch("a"))], [["WP02", "WP03"], false]);
  assertEquals(sandbox.unchangedBy(() => mission.ok("drop", "WP01")).rewritten, []);
  assertEquals(mission.ok("show", "WP03").changes.map(({ path }) => path), ["src/WP03/code.txt"]);
  for (const wp of toReview) mission.force(wp, "approved");
  mission.build("WP04");
  exits(0, mission.land());
  assertEquals(fs.readdirSync(repo.file("src")).sort(), ["WP02", "WP03", "WP04"]);
  assertEquals(subjects(repo, "main").match(/^build \w+/gm).sort(), [
    "build WP02",
    "build WP03",
    "build WP04",
  ]);
  exits(0, repo.json("undo", id));
  assertEquals(repo.tip(mission.branch("a")), canceled);
});

test("in a shared lane, a conflict of the drop is resolved with git add, and a kill loses nothing", (sandbox) => {
  const repo = sandbox.repo("repo", { "holdfast.jsonc": '{"conflicts": {"both": "union"}}' });
  const mission = new TestMission(repo, {
    WP01: { owns: ["src/**"] },
    WP02: { owns: ["src/**"], deps: ["WP01"] },
  });
  mission.build("WP01", { "src/both": "one\n", "src/one": "1\n" });
  const lane = mission.start("WP02");
  lane.commit({ "src/both": "one\ntwo\n", "src/two": "2\n" }, "build WP02");
  mission.ok("move", "WP01", "--to", "canceled");
  lane.write({ "src/two": "draft\n" });
  refuses(sandbox, () => mission.run("drop", "WP01"), /cannot be taken out of \S+ yet/);
  assertEquals(mission.ok("board").next, null);
  lane.git("restore", ".");
  for (const _ of ["told", "told again"]) {
    assertEquals(exits(3, mission.run("drop", "WP01")).json.conflict.paths, ["src/both"]);
  }
  lane.sh("echo two >src/both; git add src/both");

  const fired = sandbox.killAtGitCall(`*update-ref*refs/heads/${mission.branch("a")}*`, "before");
  mission.run("drop", "WP01");
  assert(fired());
  assertEquals(mission.ok("drop", "WP01").rewritten, [mission.branch("a")]);
  assertEquals([lane.status(), subjects(repo, `main..${mission.branch("a")}`)], ["", "build WP02"]);
  mission.approve("WP02");
  exits(0, mission.land());
  assertEquals([repo.read("src/both"), repo.has("src/one"), repo.has("src/two")], ["two\n", false, true]);
});

test("agents are not sent home while an approved package has canceled work in its lane", (sandbox) => {
  const mission = new TestMission(sandbox.repo(), { WP01: {}, WP02: { deps: ["WP01"] } });
  for (const wp of ["WP01", "WP02"]) mission.build(wp);
  mission.ok("move", "WP01", "--to", "canceled");
  const { finished, error: { remedies: [drop] } } = exits(1, mission.run("next", "--actor", "ann")).json;
  assertEquals([finished, mission.ok("board").next], [false, drop]);
  exits(0, follow(mission.repo, drop));
  assertEquals(mission.ok("next", "--review", "--actor", "ann").package, "WP02");
});

test("close refuses until the target holds the work, and takes in a coordination branch", (sandbox) => {
  const repo = sandbox.repo();
  const mission = new TestMission(repo, { WP01: {}, WP02: {}, WP03: {} }, { coord: true });
  mission.build("WP01");
  mission.start("WP02").commit({ two: "2\n" });
  refuses(
    sandbox,
    () => mission.run("close", "--cancel-rest"),
    /does not hold all of demo:\n {2}WP01: ready/,
  );
  for (const letter of "ab") {
    repo.sh(`git merge -q --squash ${mission.branch(letter)}; git commit -qm squashed`);
  }
  refuses(sandbox, () => mission.run("close"), /demo:\n {2}WP03: it is planned/);

  const { packages, warnings } = mission.ok("close", "--cancel-rest", "--reason", "pull request 41");
  assertEquals(packages.map(({ finding }) => finding), ["landed", "landed", "unbuilt"]);
  assertMatch(warnings[0], /WP02 was merged without an approval/);
  assertEquals(mission.states(), { WP01: "done", WP02: "done", WP03: "canceled" });
  assertMatch(mission.events("main").at(-1).reason, /pull request 41/);
  assertEquals([mission.ok("board").ledger, mission.ok("close").commit, repo.status()], ["main", null, ""]);
});

test("status puts the most recent mission first, and says why one has no next step", (sandbox) => {
  const repo = sandbox.repo();
  const [first, second] = ["a", "b"].map((slug) => new TestMission(repo, { WP01: {} }, { slug }));
  first.ok("move", "WP01", "--to", "blocked");
  const lane = second.build("WP01");
  second.ok("accept");
  lane.write({ draft: "x\n" });
  assertEquals(nextOf(repo), `git -C ${lane.path} status`);
  lane.commit({});
  const { missions } = exits(0, sandbox.unchangedBy(() => repo.json("status"))).json;
  assertEquals(missions.map(({ slug, next }) => [slug, next]), [["b", null], [
    "a",
    "holdfast mission show WP01 --mission a",
  ]]);
  assertMatch(missions[0].heldUpBy, /came after its approval/);
});

missionsTest("no next step of a mission is refused, with or without its target branch", (_, repo) => {
  const followed = new Set();
  const followAll = () => {
    const steps = exits(0, repo.json("status")).json.missions.flatMap(({ next }) => next ?? []);
    for (const step of steps.filter((one) => !followed.has(one))) {
      followed.add(step);
      exits(0, follow(repo, step));
    }
  };
  followAll();
  for (const { target } of Object.values(repo.json("mission", "board", "--all").json.missions)) {
    repo.tryGit("branch", target);
  }
  followAll();
  followAll();
  const verbs = new Set([...followed].map((step) => step.split(" ")[2]));
  assert(verbs.has("close") && verbs.has("start"), [...followed].join("\n"));
});
