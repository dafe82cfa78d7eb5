// `run`, killed again and again. It must end right, and pay for no finished turn twice.
import { assert, assertEquals } from "@std/assert";
import { crashTest, seeded } from "../support/crash.ts";
import { outcomes, RunScene } from "../support/run.ts";
import { missionScene } from "../support/run_mission.ts";
import { exits, test, until } from "../support/sandbox.ts";

const KILLS = 20;
const MENDS =
  "if [ $HOLDFAST_ATTEMPT = 1 ]; then touch bad-$HOLDFAST_LANE; else rm -f bad-*; fi; touch $HOLDFAST_LANE";

const assertNoneTwice = (scene) => assertEquals(scene.turns(), [...new Set(scene.turns())]);

function assertAtRest(repo) {
  const { landings, runs, lanes } = repo.json("status").json;
  assertEquals([landings, runs, lanes, repo.status()], [[], [], [], ""]);
}

/** Kills the run `KILLS` times, spread over its `turns`, and then lets it end. */
async function runThroughKills(scene, args, turns) {
  const random = seeded(args.join());
  for (let kill = 1; kill <= KILLS; kill++) {
    const running = scene.spawn(...args);
    let ended;
    running.done.then((result) => ended = result);
    await until(() => ended || scene.turns().length >= Math.floor(turns * kill / (KILLS + 8)));
    await new Promise((done) => setTimeout(done, random() * 250));
    assert(await scene.kill(running), `the run ended before kill ${kill}: ${ended?.stdout}`);
  }
  const { json } = exits(0, await scene.spawn(...args).done);
  assertNoneTwice(scene);
  assertEquals(scene.turns().length, turns);
  assertAtRest(scene.repo);
  return json;
}

test(`50 tasks end right through ${KILLS} kills`, async (box) => {
  const scene = new RunScene(box);
  const names = Array.from({ length: 50 }, (_, at) => `t${at}`);
  const scriptOf = (at) =>
    at % 10 === 0
      ? MENDS
      : `touch $HOLDFAST_LANE${at % 2 ? "; git add -A; git commit -qm work || git diff --quiet HEAD" : ""}`;
  const files = scene.tasks(Object.fromEntries(names.map((name, at) => [name, scriptOf(at)])));
  const json = await runThroughKills(scene, [...files, "--jobs", "10"], 55);
  assertEquals(Object.values(outcomes(json)), names.map((_, at) => at % 10 === 0 ? "landed 2" : "landed 1"));
  assertEquals(scene.repo.files("main"), ["holdfast.jsonc", ...names].sort());
});

test(`a mission of 20 packages with rejections ends right through ${KILLS} kills`, async (box) => {
  const ids = Array.from({ length: 20 }, (_, at) => `WP${String(at + 1).padStart(2, "0")}`);
  const specOf = (at) => ({
    does: at % 4 === 0 ? "sloppy" : at === 7 ? "breaks" : "good",
    deps: at > 9 ? [ids[at - 10]] : [],
  });
  const { scene, mission, args } = missionScene(
    box,
    Object.fromEntries(ids.map((id, at) => [id, specOf(at)])),
    {
      coord: true,
    },
  );
  await runThroughKills(scene, args, 2 * (20 + 6));
  mission.assertDoneOnce(...ids);
  assertEquals(ids.map((id) => scene.repo.read(`src/${id}/code`)), ids.map(() => "good\n"));
  assert(mission.ok("board").acceptedAt);
});

crashTest("a run with a failed check and a conflict", (box) => {
  const scene = new RunScene(box, {}, { f: "base\n" });
  // The first turn of `clashes` builds on the commit before `mends`, and so conflicts with that.
  const files = scene.tasks({
    mends: `${MENDS}; echo main >f`,
    clashes:
      "if [ $HOLDFAST_ATTEMPT = 1 ]; then git reset -q --hard base; echo lane >f; else echo both >f; fi",
  });
  scene.repo.git("tag", "base");
  const args = ["run", ...files, "--jobs", "1"];
  const verify = async () => {
    await scene.untilNoAgentRuns();
    assert(!scene.repo.files("main").some((path) => path.startsWith("bad")));
    assertEquals(outcomes(exits(0, scene.repo.json(...args)).json), {
      mends: "landed 2",
      clashes: "landed 2",
    });
    assertEquals([scene.repo.files("main"), scene.repo.read("f")], [
      ["f", "holdfast.jsonc", "mends"],
      "both\n",
    ]);
    assertNoneTwice(scene);
    assertAtRest(scene.repo);
  };
  return { folder: scene.repo, args, verify };
}, { tortureSample: 25 });
