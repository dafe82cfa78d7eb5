// SIGKILL during conflicts, checks, pushes, and the rest of a lane's life.
import { assert, assertEquals } from "@std/assert";
import { crashTest } from "../support/crash.ts";
import { crashScene, finishWith, recover } from "../support/crash_scene.ts";
import { numbered } from "../support/landing.ts";
import { exits } from "../support/sandbox.ts";
import { clash, configured } from "../support/scratch.ts";

const quickly = { sample: 1, tortureSample: 12 };

function conflictScene(box) {
  const scene = crashScene(box);
  scene.repo.branch("c", { shared: numbered({ 2: "c" }) });
  const lane = scene.repo.lane("expected", null, "a");
  lane.git("merge", "-q", "--no-edit", "b");
  lane.commit({ shared: "resolved\n" });
  const resolved = lane.tip("HEAD^{tree}");
  scene.repo.sh(`git worktree remove '${lane.path}'; git branch -qD expected`);
  return { ...scene, resolved, trees: [scene.repo.tip("main^{tree}"), resolved] };
}

crashTest("a conflict that --resolve settles", (box) => {
  const scene = conflictScene(box);
  const args = [
    "land",
    "a",
    "b",
    "c",
    "--resolve",
    "rm -f $(git rev-parse --git-path index.lock); echo resolved > shared; git add shared",
  ];
  const verify = (turn) => {
    scene.assertNothingLost(scene.trees);
    recover(scene.repo, turn, args);
    scene.assertLanded(scene.resolved);
  };
  return { folder: scene.repo, args, verify };
}, quickly);

crashTest("setup in a conflict and before the check", (box) => {
  const config = {
    setup: "mkdir -p deps; cp lock deps; echo more >> lock; touch made",
    setupInputs: ["lock"],
    check: "cmp lock deps/lock && test -f made",
  };
  const repo = clash(configured(box, config, { lock: "1\n", ".gitignore": "deps/\n" }));
  const resolve = "rm -f $(git rev-parse --git-path index.lock); test -f made && echo both > f && git add -A";
  const args = ["land", "a", "--resolve", resolve];
  const verify = (turn) => {
    recover(repo, turn, args);
    assertEquals([repo.read("f"), repo.git("diff", "--name-only", "main^", "main")], ["both\n", "f"]);
    assertEquals(
      [repo.git("worktree", "list").split("\n").length, box.sh("ls repo.holdfast | cut -d- -f1")],
      [1, "check"],
    );
  };
  return { folder: repo, args, verify };
}, quickly);

for (const command of ["resume", "abort"]) {
  crashTest(`${command} with a resolution`, (box) => {
    const scene = conflictScene(box);
    const { conflict } = exits(3, scene.repo.json("land", "a", "b", "c")).json;
    box.sh(`cd '${conflict.worktree}'; echo resolved > shared; git add shared`);
    const verify = () => {
      scene.assertNothingLost(scene.trees);
      finishWith(scene.repo, command);
      if (command === "resume") return scene.assertLanded(scene.resolved);
      scene.assertAsBefore();
      assertEquals(box.sh("find repo/.git/holdfast/trash -name shared -exec cat {} +"), "resolved");
    };
    return { folder: scene.repo, args: [command], verify };
  }, quickly);
}

crashTest("a check with --skip-failing", (box) => {
  const scene = crashScene(box);
  scene.repo.branch("bad", { bad: "x\n" });
  const args = ["land", "a", "bad", "b", "--check", "test ! -f bad", "--skip-failing"];
  const verify = (turn) => {
    scene.assertNothingLost();
    recover(scene.repo, turn, args, 4);
    scene.assertLanded(undefined, ["bad"]);
  };
  return { folder: scene.repo, args, exitCode: 4, verify };
}, quickly);

crashTest("--push", (box) => {
  const scene = crashScene(box);
  const { repo } = scene;
  repo.sh("git init -q --bare ../origin.git; git remote add origin ../origin.git; git push -q origin main");
  const args = ["land", "a", "b", "--push"];
  const verify = (turn) => {
    scene.assertNothingLost();
    assert(
      scene.a.has() || box.at("origin.git").tip("main") === repo.tip("main"),
      "a lane went before the push",
    );
    recover(repo, turn, args);
    scene.assertLanded();
    assertEquals(box.at("origin.git").tip("main"), repo.tip("main"));
  };
  return { folder: repo, args, verify };
}, quickly);

crashTest("clean", (box) => {
  const scene = crashScene(box);
  scene.repo.sh("git merge -q --no-ff --no-edit a; git merge -q --no-edit b");
  const verify = (turn) => {
    scene.assertNothingLost();
    recover(scene.repo, turn, ["clean"]);
    scene.assertLanded();
  };
  return { folder: scene.repo, args: ["clean"], verify };
}, quickly);

crashTest("start", (box) => {
  const repo = box.repo("repo", {
    "a/file": "x\n",
    ".gitignore": "ready\n",
    "holdfast.jsonc": '{"setup": "touch ready"}',
  });
  const verify = () => {
    const again = repo.json("start", "x");
    if (again.code !== 0 && again.json.error.code !== "lane-exists") {
      assertEquals(exits(1, again).json.error.remedies, ["holdfast start x --recover"]);
      exits(0, repo.json("start", "x", "--recover"));
    }
    const lane = repo.at("../repo.worktrees/x");
    assertEquals([lane.git("branch", "--show-current"), lane.status(), lane.has("ready"), repo.status()], [
      "x",
      "",
      true,
      "",
    ]);
    assert(!repo.git("worktree", "list").includes("locked"));
    assertEquals(repo.json("doctor").json.findings.filter(({ code }) => code !== "dead-lock"), []);
  };
  return { folder: repo, args: ["start", "x"], verify };
}, quickly);

crashTest("update", (box) => {
  const scene = crashScene(box);
  scene.repo.git("merge", "-q", "a");
  const merged = scene.repo.git("merge-tree", "--write-tree", "a", "b");
  const verify = () => {
    exits(0, scene.repo.json("update", "b"));
    assertEquals([scene.b.tip("HEAD^{tree}"), scene.b.status(), scene.b.has(".env")], [merged, "", true]);
    scene.b.commit({ next: "x\n" });
  };
  return { folder: scene.repo, args: ["update", "b"], verify };
}, quickly);

crashTest("gc", (box) => {
  const scene = crashScene(box);
  exits(0, scene.repo.json("land", "a", "b"));
  const verify = () => {
    exits(0, scene.repo.json("gc", "--all"));
    assertEquals(
      box.sh("find repo/.git/holdfast/trash -mindepth 1; git -C repo for-each-ref refs/holdfast"),
      "",
    );
    scene.assertLanded();
  };
  return { folder: scene.repo, args: ["gc", "--all"], verify };
}, quickly);
