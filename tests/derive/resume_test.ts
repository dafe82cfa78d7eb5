// Finding where a derivation stands: by the state file, by the branch, or afresh.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import {
  assertHas,
  assertMirrors,
  commitByHand,
  derive,
  history,
  line,
  notesStep,
  sideRefs,
  STATE,
  stopAt,
  takeRuns,
  TANGLE,
} from "../support/derive.ts";
import { exits, test } from "../support/sandbox.ts";

test.quick("after a finished run only a new commit runs, and being up to date needs no --yes", (sandbox) => {
  const repo = history(sandbox, line(3));
  const step = notesStep(sandbox);
  exits(0, derive(repo, step));
  takeRuns(sandbox);
  assertMatch(exits(0, repo.holdfast("derive", "--branch", "out", "--", step)).stdout, /up to date/);
  repo.commit({ more: "" }, "new");
  const { json, stderr } = exits(0, derive(repo, step));
  assertStringIncludes(stderr, "3 of 4 steps done, cost so far $0.75");
  assertHas(json, { mode: "state-file", ran: 1, spent: 0.25, cost: 1, warnings: [] });
  assertEquals(takeRuns(sandbox), ["new"]);
});

test("a dry run reports each mode, and changes nothing", (sandbox) => {
  const repo = history(sandbox, line(5));
  const step = notesStep(sandbox);
  const look = () =>
    sandbox.unchangedBy(() => exits(0, repo.holdfast("derive", "--branch=out", "--dry-run", "--json")));
  assertHas(look().json, { mode: "fresh", total: 5, done: 0, remaining: 5, cost: 0, commitsBeyondAnchor: 0 });
  stopAt(repo, step, "c3");
  assertHas(look().json, { mode: "state-file", total: 5, done: 2, remaining: 3, cost: 0.5 });
  const tip = commitByHand(repo, "out", { notes: "fixed\n" });
  repo.write({ [STATE]: null });
  const { json, stderr } = look();
  assertHas(json, { mode: "branch", total: 5, done: 2, remaining: 3, cost: 0.5, commitsBeyondAnchor: 1 });
  assertMatch(
    stderr,
    new RegExp(`Last processed +${repo.oids.c2.slice(0, 7)} c2\n +Tip +${tip.slice(0, 7)}, 1 commit beyond`),
  );
  assertMatch(stderr, /Done +2 of 5\n +Remaining +3\n +Cost so far +\$0.50/);
});

for (const [name, shape, stop] of [["a line", line(5), "c4"], ["side branches", TANGLE, "octopus"]]) {
  test(`with the state file deleted and git pruned, no finished step of ${name} runs again`, (sandbox) => {
    const repo = history(sandbox, shape);
    const step = notesStep(sandbox);
    const { finished } = stopAt(repo, step, stop);
    repo.write({ [STATE]: null }).git("gc", "--quiet", "--prune=now");
    const total = Object.keys(shape).length;
    assertHas(exits(0, derive(repo, step)).json, { mode: "branch", cost: total * 0.25 });
    assertEquals([...finished, ...takeRuns(sandbox)].sort(), Object.keys(shape).sort());
    assertMirrors(repo, "out");
    assertEquals(sideRefs(repo), []);
  });
}

test("the next step starts from a fix by hand, and the branch wins over the state file", (sandbox) => {
  const repo = history(sandbox, line(4));
  const step = notesStep(sandbox, "ls >listing");
  stopAt(repo, step, "c3");
  const fix = commitByHand(repo, "out", { notes: "fixed\n", added: "new\n", "c1.txt": null });
  const { json, stderr } = exits(0, derive(repo, step));
  assertMatch(stderr, /warning: out is at .* The branch wins/);
  assertHas(json, { mode: "branch", commitsBeyondAnchor: 1, ran: 2 });
  assertEquals(repo.show("out", "notes"), "fixed\nc3\nc4\n");
  assertEquals(repo.show("out", "listing"), "added\nlisting\nnotes\n");
  assertEquals(repo.show("out", "c1.txt"), "c1\n");
  assertEquals(repo.tip("out~2"), fix);

  commitByHand(repo, "out", { notes: "amended\n" }, "--amend", "--no-edit");
  repo.commit({}, "c5");
  exits(0, derive(repo, step));
  assertEquals(repo.show("out", "notes"), "amended\nc5\n");
});

test("a fix by hand survives when the old head comes back as a second parent", (sandbox) => {
  const repo = history(sandbox, { a: "", b: "a", feature: "a", merge: "feature b" });
  const step = notesStep(sandbox);
  exits(0, derive(repo, step, "--ref", repo.oids.b));
  const fix = commitByHand(repo, "out", { notes: "fixed\n" });
  exits(0, derive(repo, step));
  assertEquals(repo.tip("out^2"), fix);
  assertEquals(repo.show("out", "notes"), "a\nfeature\n[fixed]\nmerge\n");
});

test("a side step is used when its commit has become the head", (sandbox) => {
  const repo = history(sandbox, { a: "", side: "a", merge: "a side" });
  const step = notesStep(sandbox);
  stopAt(repo, step, "merge");
  assertHas(exits(0, derive(repo, step, "--ref", repo.oids.side)).json, { ran: 0, remaining: 0 });
  assertMirrors(repo, "out", repo.oids.side);
});

test("steps that were reset away run again, and a deleted branch starts afresh", (sandbox) => {
  const repo = history(sandbox, TANGLE);
  const step = notesStep(sandbox);
  stopAt(repo, step, "octopus");
  repo.git("branch", "--force", "out", "out~2");
  const redone = stopAt(repo, step, "octopus").finished;
  assertEquals(redone.filter((name) => name !== "root").sort(), ["c", "d", "s2"]);
  repo.git("branch", "--delete", "--force", "out");
  const { json, stderr } = exits(0, derive(repo, step));
  assertMatch(stderr, /no longer exists[^]*drops \d side steps/);
  assertHas(json, { mode: "fresh", ran: 10, cost: 2.5 });
});

test("an unreadable state file is named in a warning and set aside; a newer one is refused", (sandbox) => {
  const repo = history(sandbox, line(2));
  const step = notesStep(sandbox);
  exits(0, derive(repo, step));
  for (const content of ["", "{torn", "[]", '{"format": 1}']) {
    const { json, stderr } = exits(0, derive(repo.write({ [STATE]: content }), step));
    assertStringIncludes(stderr, `${repo.file(STATE)} is unreadable`);
    assertHas(json, { mode: "branch", ran: 0 });
  }
  assertStringIncludes(repo.sh(`cat ${STATE}.unreadable-*`), "{torn");
  repo.write({ [STATE]: '{"format": 2}' });
  assertEquals(sandbox.unchangedBy(() => exits(1, derive(repo, step))).json.error.code, "newer-format");
});

test("--state-file and a branch with slashes each get their state", (sandbox) => {
  const repo = history(sandbox, line(2));
  const step = notesStep(sandbox);
  for (
    const [file, ...flags] of [
      [".git/holdfast/derive/a/b/c.json", "--branch", "a/b/c"],
      ["../elsewhere/state.json", "--state-file", "../elsewhere/state.json"],
    ]
  ) {
    stopAt(repo, step, "c2", ...flags);
    assert(repo.has(file));
    assertHas(exits(0, derive(repo, step, ...flags)).json, { mode: "state-file", ran: 1 });
  }
  assert(!repo.has(STATE));
});

test("a rewritten history is a hard error, by the state file and then by the branch", (sandbox) => {
  const repo = history(sandbox, line(3));
  const step = notesStep(sandbox);
  exits(0, derive(repo, step));
  repo.git("commit", "--quiet", "--amend", "--message", "rewritten");
  const refusal = () => sandbox.unchangedBy(() => exits(1, derive(repo, step))).json.error;
  const goOn = new RegExp(`^git branch .* && git branch --force out ${repo.tip("out~1")}`);
  assertMatch(refusal().remedies[0], goOn);
  const state = repo.read(STATE);
  repo.write({ [STATE]: null });
  assertEquals(refusal().code, "anchor-outside-history");
  repo.sh("rm -f .git/ORIG_HEAD; git reflog expire --expire=now --all; git gc --quiet --prune=now");
  exits(1, repo.tryGit("cat-file", "-e", repo.oids.c3));
  assertMatch(refusal().remedies[0], goOn);

  const [{ drift }] = exits(0, repo.write({ [STATE]: state }).json("status")).json.derives;
  assertEquals(drift.kind, "rewritten");
  repo.sh(drift.remedy);
  assertHas(exits(0, derive(repo, step)).json, { ran: 1 });
});

test("status shows a derived branch that its source has left behind, or that was moved", (sandbox) => {
  const repo = history(sandbox, line(2));
  exits(0, derive(repo, notesStep(sandbox)));
  assertEquals(repo.json("status").json.derives, []);
  repo.commit({ more: "x\n" });
  assertMatch(
    repo.holdfast("status").stdout,
    /out is out of step: main has 1 commit with no step. To go on: holdfast derive/,
  );
  repo.git("branch", "--force", "out", "out~1");
  assertMatch(
    repo.holdfast("status").stdout,
    /it was moved to \w+ after the last run, and main has 2 commits/,
  );
});

test("the anchor is looked for in 100 commits, and a landed commit is none", (sandbox) => {
  const repo = history(sandbox, line(2));
  const step = notesStep(sandbox);
  stopAt(repo, step, "c2");
  const stream = "commit refs/heads/out\ncommitter T <t@example.com> 1 +0000\ndata 0\n";
  sandbox.write({ "tools/stream": `${stream}from refs/heads/out^0\n${stream.repeat(99)}` });
  repo.sh("git fast-import --quiet <../tools/stream");
  assertMatch(exits(1, derive(repo, step)).json.error.message, /No "Original:" line/);
  repo.git("branch", "--force", "out", "out~1");
  assertHas(exits(0, derive(repo, step)).json, { commitsBeyondAnchor: 99, ran: 1 });

  const message = `work\n\nHoldfast-Landing: k3x9\nOriginal: ${repo.oids.c1}`;
  repo.git("branch", "release", repo.git("commit-tree", "-p", "main", "-m", message, "main^{tree}"));
  assertEquals(exits(1, derive(repo, step, "--branch", "release")).json.error.code, "no-anchor");
});

test("ancestors of the anchor count as done even where their steps were squashed away", (sandbox) => {
  const repo = history(sandbox, { ...line(3), side: "c1", merge: "c3 side" });
  const step = notesStep(sandbox);
  exits(0, derive(repo, step, "--ref", repo.oids.c3));
  repo.git(
    "branch",
    "--force",
    "out",
    repo.git("commit-tree", "-m", `Original: ${repo.oids.c3}`, "out^{tree}"),
  );
  takeRuns(sandbox);
  assertMatch(exits(0, derive(repo, step)).stderr, /has no step for/);
  assertEquals(takeRuns(sandbox), ["side", "merge"]);
});

/** The commits that allium-evolve would have made for `names`, on no ref. */
function alliumSteps(repo, names) {
  const shaMap = {};
  let parent = [];
  for (const name of names) {
    const original = repo.oids[name];
    const tree = repo.sh(`export GIT_INDEX_FILE=.git/allium-index; git read-tree ${original}
for file in spec.allium allium-changelog.md; do
  git update-index --add --cacheinfo 100644,$(echo after ${name} | git hash-object -w --stdin),$file
done; git write-tree`);
    const message = `allium: quoting\nOriginal: ${
      "f".repeat(40)
    }\n\nOriginal: ${original} "${name}"\nModel: m`;
    shaMap[original] = repo.git("commit-tree", ...parent, "-m", message, tree);
    parent = ["-p", shaMap[original]];
  }
  return shaMap;
}

const ALLIUM = ["--branch", "allium/evolution"];

test("a branch of allium-evolve is taken over", (sandbox) => {
  const repo = history(sandbox, line(3));
  repo.git("branch", "allium/evolution", alliumSteps(repo, ["c1", "c2"])[repo.oids.c2]);
  assertHas(exits(0, derive(repo, notesStep(sandbox, "echo $name >>spec.allium"), ...ALLIUM)).json, {
    mode: "branch",
    ran: 1,
  });
  assertEquals(repo.show("allium/evolution", "spec.allium"), "after c2\nc3\n");
  assertEquals(repo.show("allium/evolution", "allium-changelog.md"), "after c2\n");
});

for (const onBranch of [true, false]) {
  test(`allium-evolve's state is found, with steps that no ref reaches, ${onBranch ? "beyond" : "without"} a branch`, (sandbox) => {
    const repo = history(sandbox, line(5));
    const shaMap = alliumSteps(repo, ["c1", "c2", "c3"]);
    const alliumBranchHead = onBranch ? shaMap[repo.oids.c1] : "";
    if (onBranch) repo.git("branch", "allium/evolution", alliumBranchHead);
    const state = {
      version: 1,
      rootCommit: repo.oids.c1,
      shaMap: { ...shaMap, [repo.oids.c4]: "e".repeat(40) },
      alliumBranchHead,
      totalCostUsd: 3,
      totalSteps: 4,
      segmentProgress: {},
    };
    const step = notesStep(sandbox);
    repo.write({ ".allium-state.json": JSON.stringify({ ...state, rootCommit: "d".repeat(40) }) });
    assertEquals(exits(1, derive(repo, step, ...ALLIUM)).json.error.code, "state-outside-history");
    repo.write({ ".allium-state.json": JSON.stringify(state), "sub/file": "" });
    const { result, finished } = stopAt(repo.at("sub"), step, "c5", ...ALLIUM);
    assertMatch(result.stderr, /no longer has 1 step/);
    assertEquals([result.json.mode, finished], ["state-file", ["c4"]]);
    assertHas(exits(0, derive(repo, step, ...ALLIUM)).json, { mode: "state-file", cost: 3.5, warnings: [] });
    assertEquals(repo.tip("allium/evolution~2"), shaMap[repo.oids.c3]);
    assertEquals(repo.read(".allium-state.json"), JSON.stringify(state));
  });
}
