// SIGKILL while a stack three deep lands, is brought along, or has its update taken back.
import { assert, assertEquals } from "@std/assert";
import { crashTest } from "../support/crash.ts";
import { finishWith, recover } from "../support/crash_scene.ts";
import { exits } from "../support/sandbox.ts";
import { amend, filesAt, stackScene, subjectsOf, tipsOf, WHOLE } from "../support/stack.ts";

const OPTIONS = { sample: 1, tortureSample: 25 };
const WORK = ["work of a", "work of b", "work of c"];

function assertClean({ repo, a, b, c }) {
  assertEquals([a, b, c].map((lane) => lane.status()), ["", "", ""]);
  assertEquals(repo.sh("find .git -name '*.lock' -not -path '*/holdfast/*'"), "");
}

crashTest("land of a stack by squash", (box) => {
  const { repo } = stackScene(box, "start");
  const before = repo.tip("main");
  const args = ["land", "c", "--strategy", "squash"];
  const verify = (turn) => {
    assert(repo.tip("main") === before || repo.tip("main~3") === before, "main has a part of the stack");
    recover(repo, turn, args);
    assertEquals([filesAt(repo), subjectsOf(repo, `${before}..`)], [WHOLE, WORK]);
    assertEquals([repo.branches(), repo.status()], [["a", "b", "main"], ""]);
  };
  return { folder: repo, args, verify };
}, OPTIONS);

for (const flags of [[], ["--rebase"]]) {
  const args = ["update", "--all", ...flags];
  crashTest(`${args.join(" ")} of a stack whose bottom lane was amended`, (box) => {
    const scene = stackScene(box, "start");
    const { repo } = scene;
    amend(scene.a, { extra: "x\n" });
    const before = tipsOf(repo);
    const verify = () => {
      const { id } = exits(0, repo.json(...args)).json;
      assertEquals(filesAt(repo, "c"), { ...WHOLE, extra: "x\n" });
      assertEquals(subjectsOf(repo, "--no-merges", "main..c"), WORK);
      assertEquals(repo.git("rev-parse", "b^", "c^"), repo.git("rev-parse", "a", "b"));
      assertClean(scene);
      // One undo takes back what both runs have done. Without an id, the killed run had finished.
      if (id) exits(0, repo.json("undo", id));
      else for (const lane of [scene.a, scene.b, scene.c]) exits(0, lane.json("undo"));
      assertEquals(tipsOf(repo), before);
      assertClean(scene);
    };
    return { folder: repo, args, verify };
  }, OPTIONS);
}

crashTest("undo of a stack's update", (box) => {
  const scene = stackScene(box);
  const { repo } = scene;
  const before = tipsOf(repo);
  const args = ["undo", exits(0, repo.json("update", "--all", "--rebase")).json.id];
  const verify = () => {
    finishWith(repo, ...args);
    assertEquals(tipsOf(repo), before);
    assertClean(scene);
  };
  return { folder: repo, args, verify };
}, OPTIONS);
