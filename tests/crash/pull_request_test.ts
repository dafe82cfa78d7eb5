// SIGKILL while a pull request is opened, updated, finished and withdrawn.
import { assert, assertEquals } from "@std/assert";
import { crashTest } from "../support/crash.ts";
import { crashScene, finishWith, recover } from "../support/crash_scene.ts";
import { addForge, openRequest } from "../support/forge.ts";

const ARGS = ["land", "--pr", "a", "b"];
const SAMPLE = { sample: 1, tortureSample: 12 };

function requestScene(box) {
  const scene = crashScene(box);
  return { ...scene, ...addForge(scene.repo) };
}

for (const isUpdate of [false, true]) {
  crashTest(`${isUpdate ? "update" : "open"} a pull request`, (box) => {
    const { repo, a, origin, assertNothingLost } = requestScene(box);
    const propose = `echo >> '${box.file("proposals")}'; echo https://forge.example/o/r/pull/1`;
    repo.write({ "holdfast.jsonc": JSON.stringify({ propose }) });
    repo.sh("git add holdfast.jsonc; git commit -qm 'Add propose'");
    if (isUpdate) {
      openRequest(repo, "a", "b");
      a.commit({ second: "a has gone on\n" });
    }
    const tree = repo.tip("main^{tree}");
    const verify = () => {
      assertNothingLost([tree]);
      const { pullRequest: { branch }, warnings } = openRequest(repo, "a", "b");
      assertEquals([origin.branches(), origin.show(branch, "second")], [[branch, "main"], a.read("second")]);
      if (box.has("proposals")) assertEquals(box.read("proposals"), "\n");
      else assert(warnings.some((warning) => warning.includes("cut short")));
    };
    return { folder: repo, args: ARGS, exitCode: 3, verify };
  }, SAMPLE);
}

// The squash copies main's own commit too, so main's move is no fast-forward.
crashTest("finish a pull request that was merged", (box) => {
  const { repo, origin, merge, assertNothingLost, assertLanded } = requestScene(box);
  repo.sh("echo x > own; git add own; git commit -qm 'Only here'");
  merge(openRequest(repo, "a", "b").pullRequest.branch, "squash");
  const trees = [repo, origin].map((one) => one.tip("main^{tree}"));
  const verify = (turn) => {
    assertNothingLost(trees);
    recover(repo, turn, ARGS);
    assertLanded(trees[1]);
    assertEquals([origin.branches(), repo.tip("main")], [["main"], origin.tip("main")]);
  };
  return { folder: repo, args: ["resume"], verify };
}, SAMPLE);

crashTest("abort a pull request", (box) => {
  const { repo, origin, assertAsBefore } = requestScene(box);
  openRequest(repo, "a", "b");
  const verify = () => {
    finishWith(repo, "abort");
    repo.json("doctor", "--fix");
    assertAsBefore();
    assertEquals(origin.branches(), ["main"]);
  };
  return { folder: repo, args: ["abort"], verify };
}, SAMPLE);
