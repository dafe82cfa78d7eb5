// SIGKILL during a landing.
import { crashTest } from "../support/crash.ts";
import { crashScene, finishWith, recover } from "../support/crash_scene.ts";
import { STRATEGIES } from "../support/sandbox.ts";

for (const strategy of STRATEGIES) {
  crashTest(`land by ${strategy}`, (box) => {
    const scene = crashScene(box);
    const args = ["land", ...strategy === "squash" ? ["--all"] : ["a", "b"], "--strategy", strategy];
    const verify = (turn) => {
      scene.assertNothingLost();
      if (turn % 5 === 4) {
        // The other way out, from wherever the kill left it.
        finishWith(scene.repo, "undo");
        // Killed before it was journalled, it has nothing to undo, and no later landing sweeps up its locks.
        if (scene.repo.json("log").json.landings.length === 0) scene.repo.json("doctor", "--fix");
        return scene.assertAsBefore();
      }
      recover(scene.repo, turn, args);
      scene.assertLanded();
    };
    return { folder: scene.repo, args, verify };
  }, { sample: 3 });
}
