import { assert, assertEquals } from "@std/assert";
import { releaseTest } from "../../support/release.ts";
import { BINARY, test } from "../../support/sandbox.ts";
import { countsTable, playSeeds } from "../runner.ts";
import { shrink } from "../shrinker.ts";
import { TeamTemplate } from "./sequence.ts";

const SAMPLE = { seed: 3, sequences: 15 };

const numbered = (...steps) => steps.map((step, at) => ({ number: at + 1, ...step }));
const configure = (push, more) => ({ kind: "configure", push, ...more });
const lane = (name, edit = "new") => ({ kind: "lane", lane: name, base: "main", edit });
const land = (name, more) => ({ kind: "land", lanes: [name], strategy: "merge", flags: [], ...more });
const colleague = (edit) => ({ kind: "colleague", edit });
const sync = (how) => ({ kind: "sync", clone: "one", how });
const update = (more) => ({ kind: "update", lane: "a", flags: [], ...more });
const UNDO = { kind: "undo", lane: "a", flags: [] };
const REWIND = { kind: "rewind", back: 1 };
const HEEDLESS = { ignoresRemedies: true };

test("a sample of a team's sequences keeps the promise, and reaches the states that matter", async () => {
  using template = new TeamTemplate(BINARY);
  const { counts, failures } = await playSeeds(template, SAMPLE);
  console.log(countsTable(counts));
  const faults = failures.map(({ seed, fault }) =>
    `deno task model --team --sequences 1 --seed ${seed}: ${fault.message}`
  );
  assertEquals(faults, []);
  const wanted = [
    ...["exit 0, pushed", "in-review", "conflict"].map((outcome) => `holdfast land: ${outcome}`),
    "holdfast land without --yes: needs-confirmation",
    "holdfast detach: exit 0, pushed",
    "holdfast detach: aborted",
    "remedy wait for in-review: exit 0",
    "remedy abort for conflict: exit 0",
    "remedy resume for conflict: exit 0",
    "user rewind",
  ];
  assertEquals(wanted.filter((outcome) => !counts.has(outcome)), []);
});

/** For each kind of fault, steps that show it in release f710df0. */
const FAULTS = {
  "land wrote before the confirmation": [
    ...[lane("a", "line"), colleague("line"), sync("pull"), land("a", HEEDLESS)],
    ...[update(HEEDLESS), { kind: "resolve", lane: "a" }, update(), land("a", { unconfirmed: true })],
  ],
  "the remedy resume for in-review cannot be run as printed (needs-confirmation)": [
    configure("pr"),
    lane("a"),
    land("a"),
  ],
  "the remedy update for conflict did nothing": [
    ...[configure(true), lane("a", "line"), colleague("line"), land("a", { inLane: true })],
  ],
  "land pushed to main unasked": [configure(true), lane("a"), configure("pr"), sync("fetch"), land("a")],
  "undo did not push": [configure(true), lane("a"), land("a"), UNDO],
  "undo did not build on the remote's tip": [
    ...[lane("a"), land("a", { flags: ["--push"] }), colleague("new"), sync("fetch"), UNDO],
  ],
  "land pushed dropped commits again": [configure(true), lane("a"), lane("b"), land("a"), REWIND, land("b")],
  "land pushed a copy of dropped commits": [
    ...[
      configure(true),
      lane("a"),
      land("a"),
      lane("b"),
      REWIND,
      sync("reset"),
      land("b", { strategy: "squash" }),
    ],
  ],
  "land dated a commit before its parent": [{ kind: "clock" }, lane("a"), land("a")],
  "wait gave another lane's result": [
    ...[lane("a"), lane("b"), { kind: "stack", lane: "a" }, land("b")],
    { kind: "wait", lane: "a", by: "place", inLane: true },
  ],
};

releaseTest("the team's oracle finds its faults", async (_box, { binary }) => {
  using template = new TeamTemplate(binary);
  for (const [kind, steps] of Object.entries(FAULTS)) {
    const { fault } = await template.playSteps(numbered(...steps));
    assertEquals(fault?.kind, kind, fault?.message);
  }
}, { only: "f710df0" });

releaseTest("a team's failure shrinks to a script that shows it", async (box, { binary }) => {
  using template = new TeamTemplate(binary);
  const record = await template.playSteps(numbered(configure("pr"), colleague("new"), lane("a"), land("a")));
  const shrunk = await shrink(template, record);
  assertEquals(shrunk.steps.map(({ number }) => number), [1, 3, 4]);
  box.write({ "fault.sh": template.scriptFor(shrunk) });
  const { stderr } = box.run("/bin/sh", ["fault.sh"], { env: { HOLDFAST_BINARY: binary } });
  assert(/no terminal to ask on[^]*holdfast resume \w+: exit 3\n$/.test(stderr), stderr);
}, { only: "f710df0" });

test("the team's oracle sees a false exit 0, a forced push, lost work, a needless refusal and a remedy that loops", async (box) => {
  const refusal = (code, ...remedies) =>
    `echo '${JSON.stringify({ error: { code, message: "Not now.", remedies } })}'; echo Not now. >&2; exit 1`;
  const steps = numbered(configure(true), lane("a"), { kind: "edit", lane: "a" }, land("a"));
  const faults = {
    "land exited 0 with work missing": "echo {}",
    "land forced the remote's main": "git push -qf origin main~:main; echo {}",
    "land put work beyond recovery": `git -C ../a clean -qf; ${refusal("dirty-lane")}`,
    "land refused honest work (conflict)": refusal("conflict"),
    "the remedy land for dirty-lane gives the same error": refusal("dirty-lane", "holdfast land a --yes"),
    "the remedy git for dirty-lane put work beyond recovery": refusal("dirty-lane", "git -C ../a clean -f"),
  };
  for (const [kind, body] of Object.entries(faults)) {
    using template = new TeamTemplate(box.script("faulty", body));
    assertEquals((await template.playSteps(steps)).fault?.kind, kind);
  }
});
