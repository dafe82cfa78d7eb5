import { assert, assertEquals } from "@std/assert";
import { releaseTest } from "../../support/release.ts";
import { BINARY, test } from "../../support/sandbox.ts";
import { countsTable, playSeeds } from "../runner.ts";
import { shrink } from "../shrinker.ts";
import { MergesTemplate } from "./sequence.ts";

const SAMPLE = { seed: 1, sequences: 12 };

const numbered = (...steps) => steps.map((step, at) => ({ number: at + 1, ...step }));
const on = (kind, lane = "a") => ({ kind, lane });
const branch = (lane, base = "main") => ({ kind: "branch", lane, base });
const commit = (on, cells, kind = "commit") => (
  { kind, on, edits: Object.entries(cells).map(([cell, value]) => ({ cell, value })) }
);
const land = (lane = "a") => ({ kind: "land", lane, strategy: "merge" });
const update = (lane = "a") => ({ kind: "update", lane, flags: [] });
const resolve = (how) => ({ kind: "resolve", how });

const DIVERGED = [branch("a"), commit("a", { "f 1a": "t2" }), commit("main", { "f 1a": "t3", "f 3a": "t3" })];
const STACK = [branch("a"), commit("a", { "f 1a": "t2" }), branch("b", "a"), commit("b", { "g 1a": "t4" })];

test("a sample of sequences with resolutions and stacks keeps the promise, and reaches the states that matter", async () => {
  using template = new MergesTemplate(BINARY);
  const { counts, failures } = await playSeeds(template, SAMPLE);
  console.log(countsTable(counts));
  const faults = failures.map(({ seed, fault }) =>
    `deno task model --merges --sequences 1 --seed ${seed}: ${fault.message}`
  );
  assertEquals(faults, []);
  const wanted = [
    "user resolve: well",
    "user soft-reset",
    "holdfast land: taken-back",
    "resolved by union",
    "replayed a lane",
    "landed a stack of 2",
  ];
  assertEquals(wanted.filter((outcome) => !counts.has(outcome)), []);
});

/** For each kind of fault, steps that show it in release f710df0. */
const FAULTS = {
  "resume exited 0 with work missing or taken back": [...DIVERGED, land(), resolve("theirs"), {
    kind: "resume",
  }],
  "land exited 0 with work missing or taken back": [...DIVERGED, on("soft-reset"), land()],
  "land let conflict markers through": [
    ...DIVERGED,
    on("merge"),
    resolve("markers"),
    on("commit-merge"),
    land(),
  ],
  "land misplaced an entry": [
    ...[branch("a"), commit("a", { "CHANGELOG.md t2": "Unreleased/Added" }), { kind: "release" }, land()],
  ],
  "update used a resolution that nobody stands by": [
    ...[...DIVERGED, update(), resolve("well"), { kind: "conclude" }, on("reset-merge"), update()],
  ],
  "land brought withdrawn work": [...STACK, commit("a", { "f 3a": "t5" }, "amend"), land("b")],
  "land did not name a parent": [...STACK, land("b")],
};

releaseTest("the oracle of resolutions and stacks finds its faults", async (_box, { binary }) => {
  using template = new MergesTemplate(binary);
  for (const [kind, steps] of Object.entries(FAULTS)) {
    const { fault } = await template.playSteps(numbered(...steps));
    assertEquals(fault?.kind, kind, fault?.message ?? kind);
  }
}, { only: "f710df0" });

test("the steps that show the release's faults play clean", async () => {
  using template = new MergesTemplate(BINARY);
  for (const steps of Object.values(FAULTS)) {
    const record = await template.playSteps(numbered(...steps));
    assertEquals([record.fault?.message, record.steps.length], [undefined, steps.length]);
  }
});

releaseTest("a lost hunk shrinks to a script that shows it", async (box, { binary }) => {
  using template = new MergesTemplate(binary);
  const steps = numbered(branch("b"), ...FAULTS["resume exited 0 with work missing or taken back"]);
  const shrunk = await shrink(template, await template.playSteps(steps));
  assertEquals(shrunk.steps.map(({ number }) => number), [2, 3, 4, 5, 6, 7]);
  box.write({ "fault.sh": template.scriptFor(shrunk) });
  const { stderr } = box.run("/bin/sh", ["fault.sh"], { env: { HOLDFAST_BINARY: binary } });
  assert(/holdfast resume \w+: exit 0\n$/.test(stderr), stderr);
}, { only: "f710df0" });
