import { assert, assertEquals } from "@std/assert";
import { releaseTest } from "../support/release.ts";
import { BINARY, test } from "../support/sandbox.ts";
import { countsTable, playSeeds } from "./runner.ts";
import { Template } from "./sequence.ts";
import { shrink } from "./shrinker.ts";

const SAMPLE = { seed: 1, sequences: 40 };

const numbered = (...steps) => steps.map((step, at) => ({ number: at + 1, ...step }));
const BRANCH = { kind: "branch", lane: "a" };
const commit = (on, cell, value) => ({ kind: "commit", on, edits: [{ cell, value }] });
const land = (...flags) => ({ kind: "land", lanes: ["a"], strategy: "merge", flags });

test("a sample of sequences keeps the promise, and reaches the states that matter", async () => {
  using template = new Template(BINARY);
  const { counts, failures } = await playSeeds(template, SAMPLE);
  console.log(countsTable(counts));
  const faults = failures.map(({ seed, fault }) =>
    `deno task model --sequences 1 --seed ${seed}: ${fault.message}`
  );
  assertEquals(faults, []);
  const wanted = [
    ...["start", "land", "update", "undo", "drop", "clean", "gc", "verify"].map((name) =>
      `holdfast ${name}: exit 0`
    ),
    ...["merge", "squash", "rebase", "--keep", "--reapply"].map((word) => `landed with ${word}`),
    ...["landed", "not landed", "lost"].map((verdict) => `lane judged: ${verdict}`),
    ...["amend", "revert", "squash", "pull-rebase", "move"].map((kind) => `user ${kind}`),
    "killed land",
    "landed in a batch",
    "undid one lane",
  ];
  assertEquals(wanted.filter((outcome) => !counts.has(outcome)), []);
});

test("the oracle sees a false exit 0, destroyed work and a needless refusal", async (box) => {
  const steps = numbered(BRANCH, commit("a", "f 1a", "t2"), { kind: "ignored", on: "a" }, land());
  const faults = {
    "land exited 0 with work missing": "echo {}",
    "land put work beyond recovery": `'${BINARY}' "$@" && rm -r .git/holdfast/trash`,
    "land refused honest work (conflict)": `echo '{"error": {"code": "conflict"}}'; exit 1`,
  };
  for (const [kind, body] of Object.entries(faults)) {
    using template = new Template(box.script("faulty", body));
    assertEquals((await template.playSteps(steps)).fault?.kind, kind);
  }
});

releaseTest("the seeds find its faults", async (_box, { binary }) => {
  using template = new Template(binary);
  const { failures } = await playSeeds(template, { seed: 1, sequences: 10 });
  // That release has no `drop` and no `undo --lane`, so a crash proves nothing.
  assert(failures.some(({ fault }) => /^(land|verify|clean|undo|update) (?!crashed)/.test(fault.kind)));
}, { only: "c344379" });

releaseTest("a failure shrinks to a script that shows it", async (box, { binary }) => {
  using template = new Template(binary);
  const record = await template.playSteps(
    numbered(
      BRANCH,
      commit("a", "f 1a", "t2"),
      commit("main", "g 3a", "t3"),
      land("--keep"),
      { kind: "revert", on: "main", back: 0 },
      { kind: "ignored", on: "a" },
      commit("main", "f 1b", "t7"),
      { kind: "verify", lanes: ["a"] },
    ),
  );
  assertEquals(record.fault?.kind, "verify called a lane landed that has work missing");
  const shrunk = await shrink(template, record);
  assertEquals(shrunk.steps.map(({ number }) => number), [1, 2, 4, 5, 7, 8]);

  box.write({ "fault.sh": template.scriptFor(shrunk) });
  const { stderr } = box.run("/bin/sh", ["fault.sh"], { env: { HOLDFAST_BINARY: binary } });
  assert(stderr.includes("holdfast verify a: exit 0"), stderr);
}, { only: "c344379" });
