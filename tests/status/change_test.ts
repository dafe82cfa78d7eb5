// The recovery summary of a staged change.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import fs from "node:fs";
import { changesTest } from "../support/samples.ts";
import { exits, test } from "../support/sandbox.ts";

const CURRENT = ".agent/.automaton/state/current.json";
const [SPEC, DESIGN, PLAN] = ["SPEC", "DESIGN", "PLAN"].map((name) => `.agent/work/c/${name}.md`);

const report = (folder) => exits(0, folder.holdfast("status", "--json")).json;
const textOf = (folder) => exits(0, folder.holdfast("status")).stdout;

const slice = (id, status, more = "") =>
  `### Slice ${id}: Part ${id}\n\n${status ? `**Status:** ${status}\n` : ""}${more}\n`;

function files(stage, state = {}, plan = slice(1, "pending")) {
  const pointers = { canonical_spec: SPEC, canonical_design: DESIGN, canonical_plan: PLAN };
  return {
    [CURRENT]: JSON.stringify({ active_change: "c", stage, ...pointers, extra: [1], ...state }),
    [SPEC]: "# Spec\n",
    [DESIGN]: "# Design\n",
    [PLAN]: plan,
  };
}

test("each stage loads its artifacts in order and has its next step, outside a repository", (sandbox) => {
  const unset = { canonical_design: undefined, canonical_plan: undefined };
  const cases = [
    ["frame", { ...unset, canonical_spec: undefined, active_change: "bootstrap" }, [], "auto-frame"],
    ["frame", {}, [SPEC], "auto-plan"],
    ["plan", unset, [SPEC], "auto-plan"],
    ["plan", {}, [SPEC, DESIGN, PLAN], "auto-execute"],
    ["execute", {}, [SPEC, DESIGN, PLAN], "auto-execute"],
    ["verify", {}, [SPEC, PLAN], "auto-verify"],
    ["verified", {}, [PLAN], undefined],
    ["complete", {}, [PLAN], undefined],
    ["execute", { engineering_review: "needs_correction" }, [SPEC, DESIGN, PLAN], "auto-plan"],
    [
      "execute",
      { stage: "Execute", engineering_review: "Needs_Correction" },
      [SPEC, DESIGN, PLAN],
      "auto-plan",
    ],
    ["execute", { canonical_design: "gone.md" }, [SPEC, PLAN], "auto-execute"],
    ["verify", { canonical_plan: "gone.md" }, [SPEC], "auto-plan"],
    ["verify", { canonical_plan: "gone.md", canonical_spec: "gone.md" }, [], "auto-frame"],
    ["verify", { canonical_plan: "gone.md", canonicalPlan: PLAN }, [SPEC, PLAN], "auto-verify"],
  ];
  for (const [stage, state, artifacts, action] of cases) {
    const { change, next, warnings } = report(sandbox.at("p").write(files(stage, state)).at(".agent/work"));
    assertEquals(
      [change.stage, change.artifacts, next?.action, change.complete, warnings],
      [stage, artifacts, action, action === undefined, []],
      JSON.stringify([stage, state]),
    );
  }
});

test.quick("a healthy change is five lines and its next step; a stale pointer is said plainly", (sandbox) => {
  const project = sandbox.at("p").write(files("plan"));
  assertEquals(textOf(project).trimEnd().split("\n").map((line) => line.split(":")[0]), [
    "Active change",
    "Stage",
    "Artifacts loaded",
    "What was done",
    "What comes next",
    "",
    "Next",
    "Why",
  ]);
  assertStringIncludes(
    textOf(project.write({ [DESIGN]: null })),
    `Missing state: canonical_design is stale: ${DESIGN} does not exist`,
  );
});

test("a verified change is complete, and pending roadmap phases are only mentioned", (sandbox) => {
  const roadmap = "## Phase 1: Old\n- status: complete\n\n## Phase 2: New\n\n- status: planned\n";
  const project = sandbox.at("p").write({ ...files("verified"), ".agent/steering/ROADMAP.md": roadmap });
  assertMatch(textOf(project), /\nRoadmap: phase 2, New, is pending\nChange status: complete\n$/);
  const { change, next } = report(project.write(files("verified", { active_change: "none" })));
  assertEquals([change, next], [null, null]);
});

test("slice commits since the spec outrank the plan, and dirty files are the next slice", (sandbox) => {
  const repo = sandbox.repo();
  repo.commit({}, "slice 6: of an earlier change");
  const plan = slice(1, "Complete.") + slice(2, "pending") + slice("3A") + slice("3B") + slice(4) +
    slice(5, "complete") + slice(6, "blocked", "**Evidence:** no key\n") + "```\n### Slice 9: example\n```\n";
  repo.commit(files("execute", {}, plan), "slice 1: with the spec");
  const subjects = ["slices 2-4: three", "slice 3a gap-fix: again", "slice 2b: extra", "about slice 5: no"];
  for (const subject of [...subjects, ...Array(15).fill("filler")]) {
    repo.git("commit", "-q", "--allow-empty", "-m", subject);
  }
  repo.write({ "README.md": "edit\n", "src/new.ts": "new\n", ".agent/.automaton/log": "x" });

  const { change, next } = sandbox.unchangedBy(() => report(repo));
  assertEquals(change.slicesDone, ["1", "2", "2b", "3A", "3B", "4"]);
  assertEquals(change.mismatches.map(({ slice, kind }) => `${slice} ${kind}`), [
    "2 unmarked",
    "2b unplanned",
    "3A unmarked",
    "3B unmarked",
    "4 unmarked",
    "5 uncommitted",
  ]);
  assertEquals([change.inFlight, change.nextSlice], [["README.md", "src/new.ts"], "5"]);
  assertEquals(next.action, "auto-execute");
  const text = textOf(repo);
  assertStringIncludes(text, "Blocked: slice 6 is marked blocked: no key\n");
  assertStringIncludes(text, "uncommitted for slice 5: README.md, src/new.ts\n");
  assertStringIncludes(text, "mismatch, slice 5: marked complete in the plan, but no commit says so\n");
});

test("where no commit added the spec, the last 15 count, and .agent/ is no slice's work", (sandbox) => {
  const repo = sandbox.repo();
  for (const subject of ["slice 1: old", "slice 2: new", ...Array(14).fill("filler")]) {
    repo.git("commit", "-q", "--allow-empty", "-m", subject);
  }
  const { change } = report(repo.write(files("verify", {}, slice(1) + slice(2))));
  assertEquals([change.slicesDone, change.inFlight], [["2"], []]);
});

test("a worktree that holdfast did not start is a stray in execute, and an open landing comes first", (sandbox) => {
  const repo = sandbox.repo("repo", files("plan"));
  repo.lane("by-hand", { f: "lane\n" });
  exits(0, repo.holdfast("start", "ours"));
  assertEquals(report(repo).worktrees, []);
  repo.commit({ ...files("execute"), f: "main\n" });
  assertEquals(report(repo).worktrees.map(({ kind, branch }) => [kind, branch]), [["stray", "by-hand"]]);
  const { id } = exits(3, repo.json("land", "by-hand")).json;
  assertEquals(textOf(repo).match(/^Next: .*/gm), [`Next: holdfast resume ${id} --yes`]);
});

test("the review is summarised and a slice's file is read, with CRLF and a BOM too", (sandbox) => {
  const plan = slice(1, "complete", "**Detail:** [notes](slices/1.md)\n") +
    slice(2, "pending", "**Detail:** `slices/2.md`\n") +
    "## Review: Engineering\n\n- Verdict: approved_with_risks\n- Concern: one\n  two\n- Action: act \x1b[2J\n";
  const state = files("execute", { engineering_review: "approved_with_risks" }, plan);
  const all = Object.entries({ ...state, ".agent/work/c/slices/1.md": "**Evidence:** it ran\n" });
  const project = sandbox.at("p")
    .write(Object.fromEntries(all.map(([name, text]) => [name, `\ufeff${text.replaceAll("\n", "\r\n")}`])));
  const { change } = report(project);
  assertEquals([change.slicesDone, change.slices[0].evidence], [["1"], "it ran"]);
  assertEquals(change.missing, ["the detail of slice 2 is stale: slices/2.md does not exist"]);
  assertStringIncludes(
    textOf(project),
    "Review verdicts: engineering: approved_with_risks\n  concern: one two\n  action: act \\x1b[2J\n",
  );
});

test("a pointer that leads out of the project is not followed", (sandbox) => {
  sandbox.write({ "outside.md": slice(7, "complete", "**Evidence:** secret\n") });
  const project = sandbox.at("p").write(files("execute"));
  fs.symlinkSync(sandbox.path, project.file("link"));
  for (const pointer of ["../outside.md", sandbox.file("outside.md"), "link/outside.md"]) {
    const { change, next, warnings } = report(project.write(files("execute", { canonical_plan: pointer })));
    assertEquals([change.slices, next.action], [[], "auto-plan"]);
    assertEquals(warnings, [`${pointer} leads out of the project, and was not followed.`]);
  }
  const linked = slice(1, "complete", "**Detail:** ../../../../outside.md\n");
  assertEquals(report(project.write(files("execute", {}, linked))).change.slices[0].evidence, null);
});

test("a broken state file is a warning that names it, and an absent one suggests the install", (sandbox) => {
  const repo = sandbox.repo();
  for (const content of ["", "{", "[]", "{}", '{"active_change":"c","stage":3}']) {
    const { change, warnings, target } = report(repo.write({ [CURRENT]: content }));
    assertEquals([change, target, warnings.length], [null, "main", 1]);
    assertStringIncludes(warnings[0], CURRENT);
  }
  const { change } = report(repo.write(files("odd")));
  assert(!change.complete);
  assertStringIncludes(change.missing[0], 'unknown stage "odd"');
  assertEquals(report(repo.write({ [CURRENT]: null })).next.action, "automaton install");
});

test("another tool's .agent/ folder is not taken for automaton's", (sandbox) => {
  const { next, warnings } = report(sandbox.repo("repo", { ".agent/rules/style.md": "Use tabs.\n" }));
  assertEquals([next, warnings], [null, []]);
});

test("a checkpoint for a person blocks from its slice's commit until the next one", (sandbox) => {
  const checkpoint = "**Checkpoint after:** human-verify\n**Checkpoint reason:** Look at it.\n";
  const repo = sandbox.repo(
    "repo",
    files("execute", {}, slice(1, "", checkpoint) + slice(2, "", "**Checkpoint after:** none\n")),
  );
  const blocked = ["plan", "slice 1: draw", "slice 2: print"].map((subject) => {
    repo.commit({}, subject);
    return report(repo).change.blocked;
  });
  assertEquals(blocked, [[], ["slice 1 ends in a checkpoint for a person, human-verify: Look at it."], []]);
});

changesTest("whole projects give their known answers", (_, { verified, verifying, corrected }) => {
  assertMatch(textOf(verified), /\nChange status: complete\n$/);
  const { change, next } = report(verifying);
  assertEquals([next.action, change.nextSlice], ["auto-verify", "4"]);
  assertEquals(change.slicesDone, ["1", "2", "2a", "3", "5", "6", "7"]);
  const again = report(corrected);
  assertEquals([again.next.action, again.change.review.verdict], ["auto-plan", "needs_correction"]);
});
