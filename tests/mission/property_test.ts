// Seeded random missions against a model, and the pure parts against slower oracles.
import { assert, assertEquals } from "@std/assert";
import * as fc from "npm:fast-check@5.0.1";
import { coveredBy, overlap } from "../../src/mission/planning/owned_files.ts";
import { TORTURE } from "../support/crash.ts";
import { TestMission } from "../support/missions.ts";
import { exits, IS_QUICK, Sandbox, STRATEGIES } from "../support/sandbox.ts";

const SEED = Number(Deno.env.get("HOLDFAST_SEED") ?? 6);
const IDS = ["WP01", "WP02", "WP03"];

const story = fc.record({
  coord: fc.boolean(),
  strategy: fc.constantFrom(...STRATEGIES),
  packages: fc.tuple(
    ...IDS.map((_, at) => fc.record({ deps: fc.subarray(IDS.slice(0, at)), shares: fc.boolean() })),
  ),
  // What happens once every package has been built and approved.
  twists: fc.array(
    fc.record({
      wp: fc.constantFrom(...IDS),
      act: fc.constantFrom("cancel", "reject", "commit", "rework", "verdict"),
    }),
    { maxLength: 3 },
  ),
  killAfter: fc.constantFrom(
    "*fast-import*",
    "*'update-ref --stdin'*",
    "*'update-ref refs/heads/'*",
    "*read-tree*",
  ),
});

/** Plays the story, and returns what a landing owes by a model that knows nothing of git. */
function play(mission, { packages, twists }) {
  const laneOf = (wp) => Object.entries(mission.lanes()).find(([, members]) => members.includes(wp))[0];
  const lanes = {};
  const model = {};
  const commit = (wp) => {
    const { lane, own } = model[wp];
    const path = `src/${wp}/${own.length}.txt`;
    lane.folder.commit({ [path]: `${path}\n` });
    own.push(path);
    lane.files.push(path);
  };
  const approve = (wp) =>
    Object.assign(model[wp], { state: mission.approve(wp).to, seen: [...model[wp].lane.files] });
  for (const [at, wp] of IDS.entries()) {
    const folder = mission.start(wp);
    const lane = lanes[laneOf(wp)] ??= { folder, files: [] };
    lane.files.push(...packages[at].deps.flatMap((other) => model[other].seen));
    model[wp] = { lane, own: [] };
    commit(wp);
    approve(wp);
  }
  for (const { wp, act } of twists) {
    if (act === "verdict") mission.ok("verdict", wp, "fixed");
    if (model[wp].state === "canceled") continue;
    if (act === "cancel") model[wp].state = mission.ok("move", wp, "--to", "canceled").to;
    if (act === "reject" || act === "rework") model[wp].state = mission.force(wp, "in_progress").to;
    if (act === "commit" || act === "rework") commit(wp);
    if (act === "rework") approve(wp);
  }
  const inState = (state) => IDS.filter((wp) => model[wp].state === state);
  const approved = inState("approved");
  const files = new Set(approved.flatMap((wp) => model[wp].lane.files));
  const reviewed = new Set(approved.flatMap((wp) => model[wp].seen));
  const isSound = approved.length > 0 && inState("in_progress").length === 0 &&
    approved.every((wp) =>
      approved.some((other) =>
        model[other].lane === model[wp].lane && model[other].seen.length === model[wp].lane.files.length
      )
    ) &&
    [...files].every((path) => reviewed.has(path)) &&
    !inState("canceled").some((wp) => model[wp].own.some((path) => files.has(path)));
  return { isSound, approved, files: [...files].sort() };
}

Deno.test("a mission lands exactly its approved work, killed or not, or is refused with nothing changed", {
  ignore: IS_QUICK,
}, () => {
  const outcomes = { landed: 0, refused: 0, killed: 0 };
  const property = fc.property(story, (plot) => {
    const sandbox = new Sandbox();
    try {
      const repo = sandbox.repo();
      const specs = plot.packages.map(({ deps, shares }, at) => [IDS[at], {
        deps,
        owns: [`src/${IDS[at]}/**`, ...shares && deps[0] ? [`src/${deps[0]}/shared-with-${at}`] : []],
      }]);
      const mission = new TestMission(repo, Object.fromEntries(specs), { coord: plot.coord });
      const { isSound, approved, files } = play(mission, plot);
      const args = ["land", "--mission", "demo", "--strategy", plot.strategy];
      outcomes[isSound ? "landed" : "refused"]++;
      if (!isSound) return void exits(1, sandbox.unchangedBy(() => repo.json(...args)));

      const rows = mission.events();
      sandbox.killAtGitCall(plot.killAfter, "after", { mayMiss: true });
      if (repo.json(...args).signal === "SIGKILL") outcomes.killed++;
      exits(0, repo.json(...args));
      assertEquals(repo.files("main").filter((path) => path.startsWith("src/")), files);
      mission.assertDoneOnce(...approved);
      assertEquals([mission.events("main").slice(0, rows.length), repo.status()], [rows, ""]);
    } finally {
      sandbox.dispose();
    }
  });
  fc.assert(property, { seed: SEED, numRuns: TORTURE ? 60 : 2, endOnFailure: true });
  assert(outcomes.landed > 0 && (outcomes.refused > 0 || !TORTURE), JSON.stringify(outcomes));
  if (TORTURE) console.log(`kills: ${outcomes.killed}`);
});

Deno.test("two globs overlap exactly when some path matches both", () => {
  const segment = fc.array(fc.constantFrom("a", "b", "*", "?", "[ab]"), { minLength: 1, maxLength: 2 })
    .map((parts) => parts.join("").replace("**", "*")).filter((text) => /[*?[]/.test(text));
  const glob = fc.tuple(fc.constantFrom("", "a/", "**/", "*/"), segment).map((parts) => parts.join(""));
  const names = ["a", "b", "c"].flatMap((x) =>
    ["", "a", "b"].flatMap((y) => ["", "a", "b"].map((z) => x + y + z))
  );
  const paths = names.flatMap((name) => [name, `a/${name}`, `b/${name}`]);
  const property = fc.property(
    glob,
    glob,
    (a, b) => overlap(a, b) === paths.filter(coveredBy([a])).some(coveredBy([b])),
  );
  fc.assert(property, { seed: SEED, numRuns: 1000 });
});
