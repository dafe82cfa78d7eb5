// What a mission does with no flags: where its states go, what an approval covers, and what a second caller gets.
import { assertEquals, assertMatch } from "@std/assert";
import { foreignRow, refuses, TestMission } from "../support/missions.ts";
import { BINARY, exits, test, until, untilExists } from "../support/sandbox.ts";

const THREE = { WP01: {}, WP02: {}, WP03: {} };

test.quick("a new mission has a coordination branch, unless told --no-coord", (sandbox) => {
  const repo = sandbox.repo();
  const make = (...args) => exits(0, repo.json("mission", "new", ...args)).json;
  const { mission, ledger } = make("shop");
  assertEquals([ledger, make("shop", "--coord").created], [`kitty/mission-${mission}`, false]);
  assertEquals(make("cart", "--no-coord").ledger, "main");
  const { created, ledger: again } = sandbox.unchangedBy(() => make("cart"));
  assertEquals([created, again], [false, "main"]);

  assertMatch(exits(0, repo.json("clean", ledger)).json.lanes[0].reason, /belongs to the mission/);
  assertEquals(repo.branches(), [ledger, "main"]);
});

test("an approval is for the commit that it names, or at which its review began", (sandbox) => {
  const mission = new TestMission(sandbox.repo(), { WP01: {} });
  const lane = mission.start("WP01");
  const seen = lane.commit({ "src/WP01/a": "a" });
  for (const to of ["for_review", "in_review"]) mission.ok("move", "WP01", "--to", to);
  const late = lane.commit({ "src/WP01/b": "b" });
  const approve = (...flags) =>
    mission.run("move", "WP01", "--to", "approved", "--review-ref", "r", ...flags);
  for (const flags of [[], ["--head", seen], ["--head", seen, "--force", "--reason", "why"]]) {
    const { code, remedies } = refuses(sandbox, () => approve(...flags), /but its lane is at/);
    assertEquals([code, remedies[1].includes(late)], ["unreviewed", true]);
  }
  assertEquals(exits(0, approve("--head", late.slice(0, 7))).json.laneHead, late);

  lane.commit({ "src/WP01/c": "c" });
  assertEquals(exits(0, sandbox.unchangedBy(() => approve("--head", late))).json.laneHead, late);
  refuses(sandbox, () => approve("--head", seen), /but its lane is at/);
  refuses(sandbox, () => mission.land(), /came after its approval/);
});

for (const state of ["approved", "done"]) {
  test(`${state} with no commit named covers only the commits made before it`, (sandbox) => {
    const repo = sandbox.repo();
    const mission = new TestMission(repo, { WP01: {}, WP02: { deps: ["WP01"] } });
    const lane = repo.lane(mission.branch("a"));
    const commitOn = (day, name) => {
      lane.write({ [`src/WP01/${name}`]: name }).git("add", "--all");
      lane.sh(`GIT_COMMITTER_DATE=2025-01-0${day}T12:00:00Z git commit -qm ${name}`);
    };
    commitOn(1, "seen");
    commitOn(3, "late");
    commitOn(1, "backdated");
    mission.append(foreignRow("WP01", "in_review", state, "2025-01-02T00:00:00Z"));

    const { message } = refuses(sandbox, () => mission.land("--approved"), /came after its approval/);
    assertEquals(message.match(/"\w+"/g), ['"backdated"', '"late"']);
    assertEquals(exits(1, repo.json("land", mission.branch("a"))).json.error.code, "unreviewed");
    assertEquals(mission.start("WP02").sh("ls src/WP01"), "seen");
    lane.git("reset", "--quiet", "--hard", "HEAD~2");
    exits(0, mission.land("--approved"));
    assertEquals(repo.sh("ls src/WP01"), "seen");
  });
}

/** WP01 is approved. The check stands still until the file `go` exists. */
function withSlowCheck(sandbox, coord) {
  const check = `touch '${sandbox.file("held")}'; ${untilExists(sandbox.file("go"))}`;
  const repo = sandbox.repo("repo", { "holdfast.jsonc": JSON.stringify({ check }) });
  const mission = new TestMission(repo, THREE, { coord });
  mission.build("WP01");
  return { repo, mission };
}

for (const [coord, ...flags] of [[true, "--detach"], [false, "--detach"], [true]]) {
  const how = `${coord ? "a coordination branch" : "the target"} as ledger${
    flags.length > 0 ? ", detached" : ""
  }`;
  test(`a package approved while another lands is landed by its own command, with ${how}`, async (sandbox) => {
    const { repo, mission } = withSlowCheck(sandbox, coord);
    const { id } = exits(3, mission.land("--approved", "--detach")).json;
    await until(() => sandbox.has("held"));
    mission.build("WP02");
    const second = repo.spawn(BINARY, [
      "land",
      "--mission",
      "demo",
      "--approved",
      "--yes",
      "--json",
      ...flags,
    ]);
    await until(() => repo.json("status").json.queue.length === 2);
    const queued = flags.length > 0 ? exits(3, await second.done).json.id : null;
    if (queued) assertEquals(exits(3, mission.land("--approved", "--detach")).json.id, queued);
    sandbox.write({ go: "" });
    exits(0, queued ? repo.json("wait", queued) : await second.done);
    exits(0, repo.json("wait", id));
    assertEquals(mission.states(), { WP01: "done", WP02: "done", WP03: "planned" });
    assertEquals(repo.sh("cat src/*/code.txt"), "WP01\nWP02");
  });
}

for (const [when, ...flags] of [["before"], ["after"], ["after", "--detach"]]) {
  test(`killed ${when} the move, land ${flags} also takes what was approved since`, (sandbox) => {
    const repo = sandbox.repo();
    const mission = new TestMission(repo, THREE, { coord: true });
    mission.build("WP01");
    sandbox.killAtGitCall("*update-ref*refs/heads/main*", when);
    assertEquals(mission.land("--approved").signal, "SIGKILL");
    mission.build("WP02");
    const { json } = exits(flags.length > 0 ? 3 : 0, mission.land("--approved", ...flags));
    exits(0, repo.json("wait", json.id));
    assertEquals(mission.states(), { WP01: "done", WP02: "done", WP03: "planned" });
    assertEquals([repo.sh("cat src/*/code.txt"), repo.json("status").json.landings], ["WP01\nWP02", []]);
  });
}

test("a detached landing does not open a second conflict behind one that has stopped", (sandbox) => {
  const repo = sandbox.repo();
  const mission = new TestMission(repo, THREE, { coord: true });
  mission.build("WP01", { "README.md": "lane\n" });
  repo.commit({ "README.md": "main\n" });
  const { id } = exits(3, mission.land("--approved")).json;
  mission.build("WP02");
  const second = exits(3, mission.land("--approved", "--detach")).json.id;
  assertEquals(exits(1, repo.json("wait", second)).json.error.code, "landing-open");
  exits(3, repo.json("wait", id));
  assertEquals(repo.json("status").json.landings.map((landing) => landing.id), [id]);
});

for (const coord of [false, true]) {
  test(`an acceptance stands until a package moves, ${coord ? "with" : "without"} a coordination branch`, (sandbox) => {
    const mission = new TestMission(sandbox.repo(), { WP01: {} }, { coord });
    const accept = (actor) => mission.ok("accept", "--actor", actor);
    const lane = mission.build("WP01");
    accept("ann");
    lane.commit({ "src/WP01/more": "x" });
    mission.approve("WP01");
    assertMatch(mission.ok("board").next, /mission accept/);
    assertEquals(accept("rita").acceptedBy, "rita");
    exits(0, mission.land());
    const { acceptedBy, commit, isLanded } = sandbox.unchangedBy(() => accept("bob"));
    assertEquals([acceptedBy, commit, isLanded], ["rita", null, true]);
  });
}

test("an acceptance that spec-kitty recorded stands too", (sandbox) => {
  const meta = { accepted_at: "2025-02-01T00:00:00+00:00", accepted_by: "kitty" };
  const mission = new TestMission(sandbox.repo(), { WP01: {} }, { meta, plan: false });
  mission.buildByHand("WP01");
  assertEquals(sandbox.unchangedBy(() => mission.ok("accept")).acceptedBy, "kitty");
});

for (const way of ["holdfast clean", "git branch -d"]) {
  test(`a lane merged by hand before its review is reviewed and landed after ${way}`, (sandbox) => {
    const repo = sandbox.repo();
    const mission = new TestMission(repo, { WP01: {} }, { coord: true });
    const [lane, branch] = [mission.start("WP01"), mission.branch("a")];
    const head = lane.commit({ "src/WP01/a": "a" });
    mission.ok("move", "WP01", "--to", "for_review");
    repo.git("merge", "--quiet", "--no-edit", branch);
    if (way === "holdfast clean") assertEquals(exits(0, repo.json("clean", branch)).json.lanes[0].kept, true);
    else repo.sh(`git worktree remove '${lane.path}'; git branch -d ${branch}`);

    const review = mission.ok("next", "--any", "--actor", "rita");
    assertEquals([review.head, review.changes.map(({ path }) => path)], [head, ["src/WP01/a"]]);
    mission.ok("move", "WP01", "--to", "approved", "--head", head, "--review-ref", "r", "--actor", "rita");
    exits(0, mission.land());
    mission.assertDoneOnce("WP01");
  });
}

test("a file with a conflict rule needs no owner, and several packages may list it", (sandbox) => {
  const config = JSON.stringify({ conflicts: { "CHANGELOG.md": "union" } });
  const repo = sandbox.repo("repo", { "CHANGELOG.md": "# Changes\n\n", "holdfast.jsonc": config });
  const owning = (wp, file) => ({ owns: [`src/${wp}/**`, file] });
  const packages = (file) => ({ WP01: owning("WP01", file), WP02: owning("WP02", file), WP03: {} });
  const unruled = new TestMission(repo, packages("NOTES.md"), { slug: "other", plan: false });
  refuses(sandbox, () => unruled.run("plan"), /NOTES.md\) overlap/);

  const mission = new TestMission(repo, packages("CHANGELOG.md"));
  assertEquals(mission.lanes(), { "lane-a": ["WP01"], "lane-b": ["WP02"], "lane-c": ["WP03"] });
  for (const wp of ["WP01", "WP02", "WP03"]) {
    mission.build(wp, {
      "CHANGELOG.md": `# Changes\n\n- ${wp}\n`,
      [wp === "WP03" ? "stray" : `src/${wp}/f`]: "",
    });
  }
  assertEquals(mission.ok("show", "WP03").changes.map(({ isOwned }) => isOwned), [true, false]);
  assertEquals(mission.ok("accept").outsideOwnership, { "lane-c": ["stray"] });
  exits(0, mission.land());
  assertEquals(repo.read("CHANGELOG.md"), "# Changes\n\n- WP01\n- WP02\n- WP03\n");
});
