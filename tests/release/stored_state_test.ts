// Each release stores each kind of state, and today's binary finishes the job from it.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { relative } from "node:path";
import { crashScene } from "../support/crash_scene.ts";
import {
  assertHas,
  assertMirrors,
  derive,
  history,
  notesStep,
  sideRefs,
  STATE,
  stopAt,
  takeRuns,
  TANGLE,
} from "../support/derive.ts";
import {
  killedAfterPublish,
  killedAt,
  numbered,
  PUBLISH,
  PUBLISH_MAIN,
  states,
  SYNC,
} from "../support/landing.ts";
import { TestMission } from "../support/missions.ts";
import { asRelease, assertHealthy, releaseTest } from "../support/release.ts";
import { exits, STRATEGIES } from "../support/sandbox.ts";

const holdfastRefs = (repo) => repo.git("for-each-ref", "--format=%(refname)", "refs/holdfast");
const worktreeCount = (repo) => repo.git("worktree", "list").split("\n").length;

/** The release stops at a conflict of lane b, between two lanes that merge. */
function openConflict(box, ...flags) {
  const repo = box.repo("repo", { f: numbered() });
  repo.lane("a", { f: numbered({ 2: "a" }) });
  repo.lane("b", { f: numbered({ 2: "b" }), b: "b\n" });
  repo.branch("c", { c: "c\n" });
  const { id, conflict } = asRelease(box, () => exits(3, repo.json("land", "a", "b", "c", ...flags)).json);
  const checkout = box.at(relative(box.path, conflict.worktree));
  const resolve = () => checkout.write({ f: numbered({ 2: "both" }) }).git("add", "f");
  const assertLanded = () => {
    assertEquals(
      [
        repo.read("f"),
        repo.files("main"),
        repo.status(),
        repo.branches(),
        checkout.has(),
        worktreeCount(repo),
      ],
      [numbered({ 2: "both" }), ["b", "c", "f"], "", ["main"], false, 1],
    );
    assertHealthy(repo);
  };
  return { repo, id, checkout, resolve, assertLanded };
}

releaseTest("an unresolved conflict is shown, stays open, and lands once it is resolved", (box) => {
  const { repo, id, resolve, assertLanded } = openConflict(box);
  const [open] = exits(0, repo.json("status")).json.landings;
  assertEquals([open.id, open.conflict.paths], [id, ["f"]]);
  const { conflict } = exits(3, repo.json("resume")).json;
  assertStringIncludes(box.sh(`cat '${conflict.worktree}/f'`), "<<<<<<<");
  resolve();
  assertEquals(exits(0, repo.json("land", "a", "b", "c")).json.id, id);
  assertLanded();
});

for (const strategy of STRATEGIES) {
  releaseTest(`${strategy}: a conflict that was resolved and staged lands`, (box) => {
    const { checkout, id, resolve, assertLanded } = openConflict(box, "--strategy", strategy);
    resolve();
    assertHas(exits(0, checkout.json("resume")).json, { id, strategy });
    assertLanded();
  });
}

releaseTest("a resolution that the release recorded before a kill lands", (box) => {
  const { repo, resolve, assertLanded } = openConflict(box);
  resolve();
  asRelease(box, () => killedAt(repo, PUBLISH, "before", "resume"));
  repo.git("gc", "--quiet", "--prune=now");
  exits(0, repo.json("resume"));
  assertLanded();
});

releaseTest("abort keeps the edits made in the release's conflict checkout", (box) => {
  const { repo, checkout, resolve } = openConflict(box);
  resolve();
  const { trash } = exits(0, repo.json("abort")).json;
  assertEquals(
    [box.sh(`cat '${trash}/files/f'`), checkout.has(), repo.branches(), repo.read("f")],
    [numbered({ 2: "both" }).trim(), false, ["a", "b", "c", "main"], numbered()],
  );
  assertHealthy(repo);
});

const KILLS = {
  "before the target moved": [PUBLISH, "before"],
  "after the target moved": [PUBLISH, "after"],
  "after the checkout was written": [SYNC, "after"],
};

for (const [when, kill] of Object.entries(KILLS)) {
  for (const command of ["resume", "abort"]) {
    releaseTest(`${command} finishes a landing that was killed ${when}`, (box) => {
      const { repo, assertLanded, assertAsBefore } = crashScene(box);
      const id = asRelease(box, () => killedAt(repo, ...kill, "land", "a", "b"));
      const { json, stderr } = exits(0, repo.json(command));
      assertEquals(json.id, id);
      assert(!stderr.includes("unreadable"), stderr);
      if (command === "resume") assertLanded();
      else assertAsBefore();
    });
  }
}

releaseTest("pins without their journal finish the landing, and undo it", (box) => {
  const { repo, assertLanded, assertAsBefore } = crashScene(box);
  const id = asRelease(box, () => killedAfterPublish(repo, "a", "b", "--strategy", "squash"));
  repo.write({ ".git/holdfast/landings": null }).git("gc", "--quiet", "--prune=now");
  assertHas(exits(0, repo.json("resume")).json, { id, strategy: "squash" });
  assertLanded();
  exits(0, repo.json("undo", id));
  assertAsBefore();
});

releaseTest("the locks of a release that was killed are found dead, and hold nobody up", (box) => {
  const repo = box.repo();
  for (const name of ["a", "b"]) repo.branch(name, { [name]: "x\n" });
  asRelease(box, () => killedAt(repo, PUBLISH, "before", "land", "a"));
  assert(repo.has(".git/index.lock"));
  assert(exits(1, repo.json("doctor")).json.findings.some(({ code }) => code === "dead-lock"));
  exits(0, repo.json("land", "b", "--wait", "0"));
  exits(0, repo.json("resume", "--wait", "0"));
  assertEquals([repo.files("main"), repo.status()], [["README.md", "a", "b"], ""]);
  assertHealthy(repo);
});

for (const command of ["resume", "abort"]) {
  // Later releases push before they move the target, so a rejected push leaves nothing open.
  releaseTest(`${command} finishes a landing whose push failed`, (box) => {
    box.repo("seed");
    box.sh("git clone -q --bare seed origin.git; git clone -q origin.git repo");
    const [origin, repo] = [box.at("origin.git"), box.at("repo")];
    repo.lane("a", { a: "a\n" });
    origin.script("hooks/pre-receive", 'rm "$0"; exit 1');
    const { error } = asRelease(box, () => exits(3, repo.json("land", "a", "--push")).json);
    assertEquals(error.code, "push-failed");
    exits(0, repo.json(command));
    assertEquals(
      [origin.files("main"), repo.branches()],
      command === "resume" ? [["README.md", "a"], ["main"]] : [["README.md"], ["a", "main"]],
    );
    assertEquals([repo.tip("main"), repo.status()], [origin.tip("main"), ""]);
  }, { only: "c344379" });
}

releaseTest("the checkout of the release's check is no obstacle, and gc --all frees it", (box) => {
  const check = `test ! -e litter && touch litter cache && git ls-files > '${box.file("seen")}'`;
  const repo = box.repo("repo", { ".gitignore": "cache\n", "holdfast.jsonc": JSON.stringify({ check }) });
  for (const name of ["a", "b"]) repo.branch(name, { [name]: "x\n" });
  asRelease(box, () => exits(0, repo.json("land", "a")));
  assert(box.sh("find . -name cache") !== "");
  assertHealthy(repo);
  exits(0, repo.json("land", "b"));
  assertEquals(box.read("seen"), ".gitignore\na\nb\nholdfast.jsonc\n");
  exits(0, repo.json("gc", "--all"));
  assertEquals([box.sh("find . -name cache"), worktreeCount(repo)], ["", 1]);
});

releaseTest(
  "undo restores lanes from the release's trash, with ignored files, settings and reflogs",
  (box) => {
    const { repo, a, assertAsBefore } = crashScene(box);
    const reflog = a.git("reflog", "a");
    const { id } = asRelease(box, () => exits(0, repo.json("land", "a", "b")).json);
    assertEquals(exits(0, repo.json("land", "a", "b")).json.id, id);
    assertHas(exits(0, repo.json("undo")).json, { id, mode: "moved-back" });
    assertAsBefore();
    assertEquals(a.git("reflog", "a"), reflog);
  },
);

releaseTest("log lists the release's landings of every outcome, and gc empties their trash", (box) => {
  const repo = box.repo("repo", { ".gitignore": ".env\n" });
  for (const name of ["landed", "undone", "cleaned"]) {
    repo.lane(name, { [name]: "x\n" }).write({ ".env": name });
  }
  const { landings } = asRelease(box, () => {
    for (const args of ["land landed", "land undone", "undo", "land cleaned --keep", "clean cleaned"]) {
      exits(0, repo.json(...args.split(" ")));
    }
    return repo.json("log").json;
  });
  const listed = exits(0, repo.json("log")).json.landings;
  assertEquals(listed.length, 4);
  for (const [at, landing] of landings.entries()) {
    const { id, kind, outcome, startedAt, before, after } = landing;
    assertHas(listed[at], { id, kind, outcome, startedAt, before, after });
  }
  assertEquals(exits(0, repo.json("gc")).json.removed, []);
  assertEquals(exits(0, repo.json("gc", "--all")).json.removed.sort(), landings.map(({ id }) => id).sort());
  assertEquals([box.sh("find . -name .env -exec cat {} +"), holdfastRefs(repo)], ["undone", ""]);
});

releaseTest(
  "the release's lane records tell an empty lane, a lane's folder and an unfinished setup",
  (box) => {
    const setup = `test ! -e '${box.file("broken")}' && touch ready`;
    const repo = box.repo("repo", { ".gitignore": "ready\n", "holdfast.jsonc": JSON.stringify({ setup }) });
    const moved = box.at("elsewhere");
    asRelease(box, () => {
      exits(0, repo.json("start", "empty"));
      exits(0, repo.json("start", "moved", "--path", moved.path));
      box.write({ broken: "" });
      assertEquals(repo.json("start", "unready").json.error.code, "setup-failed");
    });
    moved.commit({ work: "x\n" });
    box.write({ broken: null, elsewhere: null });
    repo.sh("git worktree prune; git reflog expire --expire=now --all");
    assertEquals(states(repo.json("verify", "empty", "moved").json), { empty: "empty", moved: "ready" });
    assertEquals(exits(0, repo.json("start", "moved", "--recover")).json.path, moved.path);
    exits(0, repo.json("start", "unready", "--recover"));
    assert(repo.has(".worktrees/unready/ready"));
    exits(0, repo.json("land", "moved"));
    assertEquals([repo.read("work"), moved.has()], ["x\n", false]);
  },
);

for (const coord of [false, true]) {
  releaseTest(`a mission under way ${coord ? "on a coordination branch" : "on the target"} lands`, (box) => {
    const repo = box.repo();
    const { mission, lane } = asRelease(box, () => {
      const mission = new TestMission(repo, { WP01: {}, WP02: { deps: ["WP01"] }, WP03: {} }, { coord });
      mission.build("WP01");
      mission.ok("verdict", "7", "fixed", "--evidence", "WP01");
      return { mission, lane: mission.start("WP02") };
    });
    assertEquals(mission.states(), { WP01: "approved", WP02: "in_progress", WP03: "planned" });
    lane.commit({ "src/WP02/code.txt": "WP02\n" });
    mission.approve("WP02");
    mission.build("WP03");
    mission.ok("accept");
    exits(0, mission.land());
    mission.assertDoneOnce("WP01", "WP02", "WP03");
    assertEquals([repo.sh("cat src/*/code.txt"), repo.branches()], ["WP01\nWP02\nWP03", ["main"]]);
    assertEquals(JSON.parse(repo.read(mission.path("issue-matrix.json"))).rows["#7"].verdict, "fixed");
    assertHealthy(repo);
  });
}

releaseTest("a mission's landing that was killed after the target moved is finished", (box) => {
  const repo = box.repo();
  const mission = asRelease(box, () => {
    const mission = new TestMission(repo, { WP01: {} }, { coord: true });
    mission.build("WP01");
    killedAt(repo, PUBLISH_MAIN, "after", "land", "--mission", mission.slug);
    return mission;
  });
  exits(0, repo.json("resume"));
  mission.assertDoneOnce("WP01");
  assertEquals([repo.read("src/WP01/code.txt"), repo.branches(), repo.status()], ["WP01\n", ["main"], ""]);
});

for (const mode of ["state-file", "branch"]) {
  releaseTest(`a derive run under way goes on by its ${mode}, and repeats no step`, (box) => {
    const repo = history(box, TANGLE);
    const step = notesStep(box);
    const { finished } = asRelease(box, () => stopAt(repo, step, "octopus"));
    if (mode === "branch") repo.write({ [STATE]: null });
    assertHas(exits(0, derive(repo, step)).json, { mode, cost: Object.keys(TANGLE).length * 0.25 });
    assertEquals([...finished, ...takeRuns(box)].sort(), Object.keys(TANGLE).sort());
    assertMirrors(repo, "out");
    assertEquals(sideRefs(repo), []);
  });
}

releaseTest(
  "upgrade turns the release's agent files into today's, and keeps one that the user changed",
  (box) => {
    const [repo, fresh] = [box.repo(), box.repo("fresh")];
    const install = ["agents", "install", "claude", "codex", "cursor", "gemini"];
    const { files } = asRelease(box, () => exits(0, repo.json(...install)).json);
    const [changed, ...untouched] = files.map(({ path }) => path);
    const mine = `${repo.read(changed)}My own note.\n`;
    repo.write({ [changed]: mine });
    const upgraded = exits(0, repo.json("upgrade")).json.files;
    assertEquals(upgraded.filter(({ action }) => action === "kept").map(({ path }) => path), [changed]);
    exits(0, fresh.json(...install));
    // A file that holdfast no longer writes, such as a command file of Gemini's, is in neither repository.
    const textsIn = (folder) => untouched.map((path) => folder.has(path) ? folder.read(path) : null);
    assertEquals([repo.read(changed), ...textsIn(repo)], [mine, ...textsIn(fresh)]);
  },
);
