// SIGKILL in mission landings and ledger writes: a sample of three commands, or with HOLDFAST_TORTURE set,
// a larger one of all of them.
import { assert, assertEquals } from "@std/assert";
import { crashTest, TORTURE } from "../support/crash.ts";
import { packageText, TestMission } from "../support/missions.ts";
import { exits, REAL_GIT } from "../support/sandbox.ts";

/** `arrange(repo)` returns the command, and the recovery that follows each kill of it. */
function killed(name, arrange) {
  crashTest(name, (sandbox) => {
    const repo = sandbox.repo();
    const { args, recover } = arrange(repo);
    const verify = (turn) => {
      recover(turn);
      assertEquals(repo.status(), "");
      assert(!repo.has(".git/index.lock"));
    };
    return { folder: repo, args, verify };
  }, { sample: 1, tortureSample: 6 });
}

const killedInTorture = TORTURE ? killed : () => {};

function landing(repo, coord, strategy) {
  const mission = new TestMission(repo, { WP01: {}, WP02: {} }, { coord });
  mission.buildByHand("WP01", "WP02");
  const args = ["land", "--mission", "demo", "--strategy", strategy];
  if (coord) {
    repo.git("worktree", "add", "--quiet", ".worktrees/demo-coord", mission.ledger);
    const late =
      `git log -1 --format=%s | grep -q late || { echo late >late; git add late; git commit -qm late; }`;
    args.push(
      "--check",
      `cd '${repo.file(".worktrees/demo-coord")}'; ${late.replaceAll("git ", `'${REAL_GIT}' `)}`,
    );
  }
  const recover = (turn) => {
    const hasCode = repo.files("main").includes("src/WP01/code.txt");
    if (coord && !hasCode) assert(repo.branches().includes(mission.ledger));
    else mission.assertDoneOnce(...hasCode ? ["WP01", "WP02"] : []);
    const isOpen = repo.git("for-each-ref", "refs/holdfast/open") !== "";
    if (isOpen && turn % 2 === 1) repo.json("resume");
    exits(0, repo.json(...args));
    mission.assertDoneOnce("WP01", "WP02");
    assertEquals([repo.branches(), repo.has("src/WP02/code.txt"), repo.has("late")], [["main"], true, coord]);
  };
  return { args, recover };
}

killed("a mission's landing, with a late commit on its ledger", (repo) => landing(repo, true, "merge"));
killedInTorture("a mission's landing by squash, with a late commit", (repo) => landing(repo, true, "squash"));
killedInTorture(
  "a mission's landing by rebase, with the target as ledger",
  (repo) => landing(repo, false, "rebase"),
);

killedInTorture("the undo of a mission's landing", (repo) => {
  const mission = new TestMission(repo, { WP01: {} });
  mission.buildByHand("WP01");
  const args = ["undo", exits(0, mission.land()).json.id];
  mission.ok("verdict", "1", "fixed");
  const recover = () => {
    // It refuses if the killed one had finished.
    repo.json(...args);
    assertEquals(mission.events().map((row) => row.to_lane).slice(1), ["approved", "done", "approved"]);
    assertEquals([repo.has("src"), repo.has(".worktrees/demo-lane-a/src")], [false, true]);
  };
  return { args, recover };
});

killed("a move, whichever writer comes next", (repo) => {
  const mission = new TestMission(repo, { WP01: {} });
  const args = ["mission", "move", "WP01", "--to", "claimed"];
  const recover = (turn) => {
    if (turn % 2 === 1) mission.ok("verdict", "1", "fixed");
    exits(0, repo.json(...args));
    assertEquals(mission.events().map((row) => row.to_lane), ["claimed"]);
  };
  return { args, recover };
});

killed("a plan that takes in uncommitted packages", (repo) => {
  const mission = new TestMission(repo, { WP01: {}, WP02: {} });
  const edited = `${packageText("WP01")}More.\n`;
  mission.write({ "tasks/WP01.md": edited, "tasks/WP02.md": null, "tasks/WP03.md": packageText("WP03") });
  const recover = () => {
    mission.ok("plan");
    assertEquals(mission.lanes(), { "lane-a": ["WP01"], "lane-c": ["WP03"] });
    assertEquals(repo.read(mission.path("tasks/WP01.md")), edited);
  };
  return { args: ["mission", "plan"], recover };
});

killedInTorture("the start of a package", (repo) => {
  const mission = new TestMission(repo, { WP01: {}, WP02: { deps: ["WP01"] } });
  mission.buildByHand("WP01");
  const recover = () => {
    const again = mission.run("start", "WP02");
    if (again.code !== 0) {
      exits(0, repo.json(...again.json.error.remedies[0].split(" ").slice(1)));
      mission.ok("start", "WP02");
    }
    assertEquals(mission.events().filter((row) => row.wp_id === "WP02").length, 2);
    const lane = repo.at(".worktrees/demo-lane-b");
    assertEquals([lane.status(), lane.has("src/WP01/code.txt")], ["", true]);
  };
  return { args: ["mission", "start", "WP02"], recover };
});

killedInTorture("a new mission", (repo) => {
  const args = ["mission", "new", "demo", "--coord"];
  const recover = () => {
    const { mission, ledger } = exits(0, repo.json(...args)).json;
    assertEquals([repo.sh("ls kitty-specs"), repo.branches()], [mission, [ledger, "main"]]);
    assertEquals(repo.at(`.worktrees/${mission}-coord`).status(), "");
  };
  return { args, recover };
});
