// SIGKILL during resume, abort and undo.
import { crashTest } from "../support/crash.ts";
import { crashScene, finishWith } from "../support/crash_scene.ts";
import { killedAfterPublish } from "../support/landing.ts";
import { exits } from "../support/sandbox.ts";

crashTest("resume", (box) => {
  const scene = crashScene(box);
  killedAfterPublish(scene.repo, "a", "b");
  const verify = () => {
    scene.assertNothingLost();
    finishWith(scene.repo, "resume");
    scene.assertLanded();
  };
  return { folder: scene.repo, args: ["resume"], verify };
});

crashTest("abort after the publish", (box) => {
  const scene = crashScene(box);
  killedAfterPublish(scene.repo, "a", "b");
  const verify = () => {
    scene.assertNothingLost();
    finishWith(scene.repo, "abort");
    scene.assertAsBefore();
  };
  return { folder: scene.repo, args: ["abort"], verify };
});

for (const mode of ["moving back", "revert"]) {
  crashTest(`undo by ${mode}`, (box) => {
    const scene = crashScene(box);
    const { repo } = scene;
    repo.write({ later: "x\n" });
    const later = mode === "revert"
      ? repo.sh("git add later; git write-tree; git rm -q --cached later")
      : undefined;
    exits(0, repo.json("land", "a", "b"));
    repo.sh(later ? "git add later; git commit -qm later" : "rm later");
    const trees = later && [repo.tip("main^{tree}"), later];
    const verify = (turn) => {
      scene.assertNothingLost(trees);
      if (turn % 2 === 1) finishWith(repo, "resume");
      finishWith(repo, "undo");
      scene.assertAsBefore(later);
    };
    return { folder: repo, args: ["undo"], verify };
  });
}
