// Outside the regions in conflict, the merges in a lane's history may not undo a hunk of either side.
import { assert, assertEquals, assertMatch, assertNotEquals } from "@std/assert";
import { describeLosses } from "../../src/losses/loss.ts";
import { numbered } from "../support/landing.ts";
import { exits, test } from "../support/sandbox.ts";
import { diverged, f, play, slipsOf } from "../support/slips.ts";

const OPEN = "git merge -q --no-commit main || true";
const OURS = "git merge -q -s ours --no-edit main";
const COMMIT = "git add -A; git commit -q --no-edit";
const taking = (side, path = "f") => `${OPEN}; git checkout -q --${side} ${path}; ${COMMIT}`;
const crlf = (replaced) => ({ f: numbered(replaced).replaceAll("\n", "\r\n") });
const CLASH = [[f({ 3: "main", 15: "far" })], [f({ 3: "lane" })]];
const OWN = { own: "own\n" };
const BLOCK = "line 15\nfirst();\nsecond();\nthird();";

/**
 * The steps on main, those in the lane, and the losses. Then the lane's files once those are restored, or null where
 * they cannot be. Last, more files for the first commit.
 */
const HISTORIES = {
  "a clean merge": [[f({ 3: "main" })], [f({ 15: "lane" }), "git merge -q --no-edit main"], []],
  "a conflict that is resolved well": [CLASH[0], [...CLASH[1], OPEN, f({ 3: "both", 15: "far" })], []],
  "-X ours": [CLASH[0], [...CLASH[1], "git merge -q -X ours --no-edit main"], []],
  "-X theirs": [CLASH[0], [...CLASH[1], "git merge -q -X theirs --no-edit main"], []],
  "-s ours": [[{ ...f({ 3: "main" }), a: "a\n" }], [OWN, OURS], ["a added", "f:3"], {
    ...f({ 3: "main" }),
    a: "a\n",
    ...OWN,
  }],
  "our side taken whole": [CLASH[0], [...CLASH[1], taking("ours")], ["f:15"], f({ 3: "lane", 15: "far" })],
  "our side taken whole, under diff3": [
    [...CLASH[0], "git config merge.conflictStyle diff3"],
    [...CLASH[1], taking("ours")],
    ["f:15"],
    f({ 3: "lane", 15: "far" }),
  ],
  "their side taken whole, which drops the lane's own hunk": [
    [f({ 3: "main" })],
    [f({ 3: "lane", 10: "own" }), taking("theirs")],
    ["f:10"],
    f({ 3: "main", 10: "own" }),
  ],
  "a hunk of each side dropped": [
    CLASH[0],
    [f({ 3: "lane", 10: "own" }), OPEN, f({ 3: "both" })],
    ["f:10", "f:15"],
    f({ 3: "both", 10: "own", 15: "far" }),
  ],
  "a hunk that both sides made": [
    [f({ 3: "main", 15: "same" })],
    [f({ 3: "lane", 15: "same" }), OPEN, f({ 3: "both" })],
    ["f:15"],
    f({ 3: "both", 15: "same" }),
  ],
  "an insertion and a deletion": [
    [{ f: numbered({ 3: "main", 15: BLOCK }).replace("line 9\n", "") }],
    [...CLASH[1], taking("ours")],
    ["f:15", "f:9"],
    { f: numbered({ 3: "lane", 15: BLOCK }).replace("line 9\n", "") },
  ],
  "one line of a hunk": [
    [f({ 14: "one", 15: "two" })],
    [OWN, OPEN, f({ 14: "one" })],
    ["f:15"],
    f({ 14: "one", 15: "two" }),
  ],
  "a hunk dropped, and the next line edited": [
    CLASH[0],
    [...CLASH[1], OPEN, f({ 3: "both", 16: "edited" })],
    ["f:15"],
    null,
  ],
  "a line that the lane adds elsewhere too": [
    [f({ 3: "main", 15: "line 15\nflush();" })],
    [f({ 3: "lane", 9: "line 9\nflush();" }), taking("ours")],
    ["f:17"],
    f({ 3: "lane", 9: "line 9\nflush();", 15: "line 15\nflush();" }),
  ],
  "a block that main moved": [
    [f({ 15: BLOCK })],
    [OWN, OURS],
    ["f:16", "f:5"],
    f({ 15: BLOCK }),
    f({ 4: "line 4\nfirst();\nsecond();\nthird();" }),
  ],
  "a block that main moved to another file": [
    [{ ...f(), g: "top\nfirst();\nsecond();\nthird();\n" }],
    [OWN, OURS],
    ["f:16", "g:2"],
    { ...f(), g: "top\nfirst();\nsecond();\nthird();\n" },
    { ...f({ 15: BLOCK }), g: "top\n" },
  ],
  "a heading's underline within the conflict": [
    [f({ 3: "Main\n=======\nmain", 15: "far" })],
    [
      f({ 3: "Lane\n=======\nlane" }),
      "git config merge.conflictStyle diff3",
      OPEN,
      f({ 3: "both", 15: "far" }),
    ],
    [],
  ],
  "a conflict in a last line that has no newline": [
    [{ f: numbered({ 3: "far" }) + "main" }],
    [{ f: numbered() + "lane" }, taking("ours")],
    ["f:3"],
    { f: numbered({ 3: "far" }) + "lane" },
  ],
  "CRLF": [
    [crlf({ 3: "main", 15: "far" })],
    [crlf({ 3: "lane" }), taking("ours")],
    ["f:15"],
    crlf({ 3: "lane", 15: "far" }),
    crlf(),
  ],
  "an editor that saves CRLF": [CLASH[0], [...CLASH[1], OPEN, crlf({ 3: "both", 15: "far" })], []],
  "an editor that saves CRLF, over a dropped hunk": [
    [f({ 3: "main", 15: BLOCK })],
    [...CLASH[1], OPEN, crlf({ 3: "both\nand more" })],
    ["f:16"],
    null,
  ],
  "a change of indentation alone": [[f({ 15: "  line 15" })], [OWN, OURS], ["f:15"], f({ 15: "  line 15" })],
  "a deleted file that comes back": [[{ g: null }], [OWN, OURS], ["g deleted"], { g: null }, { g: "g\n" }],
  "a file that one side changed, deleted": [CLASH[0], [OWN, OPEN, { f: null }], ["f:15", "f:3"], null],
  "a rename undone": [
    ["git mv f g", { g: numbered({ 3: "main" }) }],
    [f({ 15: "lane" }), OURS],
    ["g renamed", "g:3"],
    { f: null, g: numbered({ 3: "main", 15: "lane" }) },
  ],
  "a side taken whole in a renamed file": [
    CLASH[0],
    ["git mv f g", { g: numbered({ 3: "lane" }) }, taking("ours", "g")],
    ["g:15"],
    { f: null, g: numbered({ 3: "lane", 15: "far" }) },
  ],
  "a slip in a file that is renamed later": [
    CLASH[0],
    [...CLASH[1], taking("ours"), "git mv f g; git commit -qm move"],
    ["f:15"],
    { f: null, g: numbered({ 3: "lane", 15: "far" }) },
  ],
  "a binary file": [[{ bin: "\0new" }], [OWN, OURS], ["bin content"], { bin: "\0new" }, { bin: "\0old" }],
  "a binary file in conflict": [[{ bin: "\0main" }], [{ bin: "\0lane" }, taking("theirs", "bin")], [], {}, {
    bin: "\0old",
  }],
  "a link": [["ln -s one l; git add l; git commit -qm l"], [OWN, OURS], ["l added"], { l: "one" }],
  "either answer to a deletion in conflict": [
    [{ f: null, g: "main\n" }],
    [{ ...f({ 3: "lane" }), g: null }, OPEN, { f: null, g: null }],
    [],
    {},
    { g: "g\n" },
  ],
  "a file that both sides added": [[{ g: "main\n" }], [{ g: "lane\n" }, taking("ours", "g")], []],
  "a file in a folder's way": [[{ "d/x": "x\n" }], [{ d: "file\n" }, OURS], []],
  "a new file that follows a rename": [
    [{ "new.js": numbered({ 1: "new" }) }],
    [OWN, OPEN, "git mv new.js new.ts", COMMIT],
    [],
  ],
  "a call that follows a rename": [[f({ 15: "oldName();" })], [OWN, OPEN, f({ 15: "newName();" })], []],
  "a hunk that is indented": [
    [f({ 15: BLOCK })],
    [OWN, OPEN, f({ 15: BLOCK.replaceAll("\n", "\n    ") })],
    [],
  ],
  "a hunk that is moved and indented": [
    [f({ 15: BLOCK })],
    [OWN, OPEN, f({ 4: "line 4\n  first();\n  second();\n  third(1);" })],
    [],
  ],
  "a hunk that is moved to another file": [
    [f({ 15: BLOCK })],
    [OWN, OPEN, { ...f(), own: "own\nfirst();\nsecond();\nthird();\n" }],
    [],
  ],
  "an import that both sides added, kept once": [
    [{ ...f({ 2: "line 2\nimport x" }), a: "a\n" }],
    [f({ 6: "line 6\nimport x" }), OPEN, f({ 6: "line 6\nimport x" })],
    [],
  ],
  "a line that main moved out of the conflict": [
    [{ f: numbered({ 8: "line 8\nline 3" }).replace("line 3\n", "") }],
    [f({ 2: "lane" }), taking("ours")],
    [],
  ],
  "a blank line that is tidied away": [
    [f({ 3: "main", 15: "line 15\n" })],
    [...CLASH[1], OPEN, f({ 3: "both" })],
    [],
  ],
  "a slip that is mended later": [CLASH[0], [...CLASH[1], taking("ours"), f({ 3: "lane", 15: "far" })], []],
  "a slip that is mended at another place": [
    [f({ 15: BLOCK })],
    [OWN, OURS, f({ 4: "line 4\nfirst();\nsecond();\nthird();" })],
    [],
  ],
  "a slip that is mended in part": [
    [f({ 3: "main", 10: "near", 15: "far" })],
    [...CLASH[1], taking("ours"), f({ 3: "lane", 15: "far" })],
    ["f:10"],
    f({ 3: "lane", 10: "near", 15: "far" }),
  ],
  "a slip that is mended, and then moved to another file": [
    [f({ 15: BLOCK })],
    [OWN, OURS, f({ 15: BLOCK }), { ...f(), g: "first();\nsecond();\nthird();\n" }],
    [],
  ],
  "a slip in a file that is deleted later": [CLASH[0], [...CLASH[1], taking("ours"), { f: null }], []],
  "a slip that is amended": [
    CLASH[0],
    [...CLASH[1], taking("ours"), "sed 's/line 15/far/' f >t; mv t f; git commit -qa --amend --no-edit"],
    [],
  ],
  "a slip that is squashed afterwards": [
    CLASH[0],
    [...CLASH[1], taking("ours"), "git reset -q --soft main; git commit -qm squashed"],
    ["f:15"],
    f({ 3: "lane", 15: "far" }),
  ],
  "a slip that is thrown away, with the lane's work": [
    [f({ 3: "main" })],
    [f({ 3: "lane", 10: "own" }), taking("theirs"), "git reset -q --hard main", OWN],
    [],
  ],
  "a revert after a good merge": [
    CLASH[0],
    [OWN, "git merge -q --no-edit main; git revert --no-edit main"],
    [],
  ],
  "an octopus": [
    [f({ 3: "main" }), "git switch -qc side HEAD~1", f({ 15: "side" }), "git switch -q main"],
    [OWN, "git merge -q --no-edit main side"],
    [],
  ],
  "an octopus under -s ours": [
    [f({ 3: "main" }), "git switch -qc side HEAD~1", f({ 15: "side" }), "git switch -q main"],
    [OWN, "git merge -q -s ours --no-edit main side"],
    ["f:15", "f:3"],
    f({ 3: "main", 15: "side" }),
  ],
  "a merge of an unrelated history": [
    ["git switch -q --orphan other", { g: "g\n" }, "git switch -q main"],
    [OWN, "git merge -q --no-edit --allow-unrelated-histories other"],
    [],
  ],
  "a merge driver that keeps our file": [
    ["git config merge.keep.driver true", ...CLASH[0]],
    [...CLASH[1], "git merge -q --no-edit main"],
    [],
    {},
    { ".gitattributes": "f merge=keep\n" },
  ],
};

for (const [name, [onMain, inLane, expected, restored, files]] of Object.entries(HISTORIES)) {
  test(`${name}: ${expected.join(", ") || "no loss"}`, async (box) => {
    const { repo, lane } = diverged(box, onMain, inLane, files);
    const { named, markers, restore } = await slipsOf(repo);
    assertEquals([named, markers], [expected, []]);
    if (expected.length === 0) return;
    const { tree, left } = await restore();
    if (restored === null) return assertEquals([tree, left.length], [repo.tip("b^{tree}"), expected.length]);
    for (const [path, text] of Object.entries(restored)) {
      assertEquals(repo.files(tree).includes(path) ? repo.show(tree, path) : null, text);
    }
    lane.sh(`git read-tree -m -u HEAD ${tree}; git commit -qm restored`);
    assertEquals([left, (await slipsOf(repo)).named], [[], []]);
  });
}

test("a mode is lost with a side that is taken whole, and a submodule's commit with commit -a", async (box) => {
  const [one, two] = ["1", "2"].map((digit) => digit.repeat(40));
  const link = (oid) => `mkdir -p sub; git update-index --add --cacheinfo 160000,${oid},sub`;
  const repo = box.repo("repo", f());
  repo.sh(`${link(one)}; git commit -qm sub`);
  const lane = repo.lane("b", f({ 3: "lane" }));
  play(repo, `chmod +x f; ${link(two)}`, f({ 3: "main" }));
  lane.sh(`${OPEN}; git checkout -q --ours f; ${link(one)}; git commit -qa --no-edit`);
  const { named, restore } = await slipsOf(repo);
  assertEquals(named, ["f mode", "sub content"]);
  assertMatch(repo.git("ls-tree", (await restore()).tree), new RegExp(`^100755 .*\n160000 commit ${two}`));
});

test("a merge with two bases is judged from both", async (box) => {
  const { repo, lane } = diverged(box, [f({ 3: "main" })], [f({ 7: "lane" })]);
  repo.git("merge", "-q", "--no-edit", "b");
  lane.git("merge", "-q", "--no-edit", "main~1");
  repo.commit(f({ 3: "main", 7: "lane", 11: "main", 15: "far" }));
  lane.commit(f({ 7: "lane", 11: "lane" }));
  assertEquals(repo.git("merge-base", "--all", "main", "b").split("\n").length, 2);
  lane.sh(taking("ours"));
  const { named, restore } = await slipsOf(repo);
  assertEquals(named, ["f:15"]);
  assertEquals(repo.show((await restore()).tree, "f"), numbered({ 7: "lane", 11: "lane", 15: "far" }));
});

test("a hunk that main has dropped since is no loss", async (box) => {
  const { repo } = diverged(box, CLASH[0], [...CLASH[1], taking("ours")]);
  repo.commit(f({ 3: "main" }));
  assertEquals((await slipsOf(repo)).named, []);
});

for (const strategy of ["squash", "rebase"]) {
  test(`after a ${strategy}, an update may keep out what the lane has taken back since`, async (box) => {
    const { repo, lane } = diverged(box, [], [{ ...f({ 3: "lane", 15: "debug" }), tmp: "tmp\n" }]);
    exits(0, repo.json("land", "b", "--keep", "--strategy", strategy));
    lane.commit({ ...f({ 3: "lane" }), tmp: null });
    repo.commit({ other: "other\n" });
    exits(0, lane.json("update"));
    assertEquals([lane.has("tmp"), (await slipsOf(repo)).named], [false, []]);
  });
}

test("a slip that has landed in a squash is not named again", async (box) => {
  const { repo, lane } = diverged(box, [f({ 3: "main" })], [
    f({ 3: "lane", 10: "own" }),
    taking("theirs"),
    OWN,
  ]);
  assertEquals((await slipsOf(repo)).named, ["f:10"]);
  repo.sh("git merge -q --squash b; git commit -qm squashed");
  lane.commit({ own: "own, edited\n" });
  assertEquals((await slipsOf(repo)).named, []);
});

test("a loss names its lines, commit, lane and landing, and keeps its key while both sides move on", async (box) => {
  const { repo, lane } = diverged(box, [], CLASH[1]);
  const made = repo.branch("a", [f({ 3: "main", 15: "far" })]);
  const { id } = exits(0, repo.json("land", "a")).json;
  repo.commit(f({ 3: "main", 10: "far", 15: "far" }), "tune");
  lane.sh(taking("ours"));
  const { losses } = await slipsOf(repo);
  assertEquals(describeLosses(losses), [
    `  f:10: "far", from ${repo.tip("main").slice(0, 7)} "tune"`,
    `  f:15: "far", from ${made.slice(0, 7)} "work of a" (lane a, landing ${id})`,
  ]);
  assertEquals(losses[1].lines, { start: 15, removed: ["line 15\n"], added: ["far\n"] });
  assertEquals(losses[1].merge.commit, repo.tip("b"));
  assertNotEquals(losses[0].key, losses[1].key);

  repo.commit({ later: "later\n" });
  play(lane, { f: `top\n${numbered({ 3: "lane" })}` }, "git reset -q --soft main~1; git commit -qm squashed");
  assertEquals((await slipsOf(repo)).losses.map(({ key }) => key), losses.map(({ key }) => key));
});

test("restoring brings back the files that it can, and names the rest", async (box) => {
  const { repo } = diverged(box, [{ ...f({ 15: "far" }), a: "a\n" }], [OWN, OURS, f({ 16: "next" })]);
  const { tree, restored, left } = await (await slipsOf(repo)).restore();
  assertEquals([restored, left].map((losses) => losses.map(({ path }) => path)), [["a"], ["f"]]);
  assertEquals([repo.files(tree), repo.show(tree, "f")], [["a", "f", "own"], numbered({ 16: "next" })]);
});

test("a path with a rule is judged by the rule, also where git's merge stands", async (box) => {
  const log = (replaced) => ({ log: numbered(replaced) });
  const { repo, lane } = diverged(box, [{ ...log({ 3: "main" }), lock: "new\n", a: "a\n" }], [
    log({ 15: "lane" }),
    `${OPEN}; git checkout -q HEAD lock; git rm -qf a; ${COMMIT}`,
  ], { ...log(), lock: "old\n" });
  const asked = [];
  const judge = (files) => {
    asked.push(...files);
    const isMended = ({ result }) => repo.git("cat-file", "blob", result.slice(7)).includes("mended");
    const verdicts = { log: (file) => isMended(file) ? null : "an entry is misplaced", lock: () => null };
    return Promise.resolve(
      files.map((file) => file.path in verdicts ? { problem: verdicts[file.path](file) } : null),
    );
  };
  const { named, losses } = await slipsOf(repo, { judge });
  assertEquals(named, ["a added", "log rule"]);
  assert(describeLosses(losses).includes("  log: an entry is misplaced"));
  const [base, target, own, result] = ["main~1", "main", "b~1", "b"].map((at) =>
    `100644 ${repo.tip(`${at}:log`)}`
  );
  assertEquals(asked.find(({ path }) => path === "log"), { path: "log", base, target, lane: own, result });
  lane.commit(log({ 3: "main", 15: "mended" }));
  assertEquals((await slipsOf(repo, { judge })).named, ["a added"]);
});

test("a short lane of plain commits costs one git call, and eight merges cost no more than two", async (box) => {
  const { repo, lane } = diverged(box, [{ a: "a\n" }], [
    OWN,
    "git commit -q --amend -m again",
    f({ 3: "lane" }),
    "git reset -q --soft HEAD~2; git commit -qm squashed",
  ]);
  assertEquals((await slipsOf(repo)).calls.length, 1);
  lane.sh("for n in 0 1 2 3 4 5 6 7 8 9; do git commit -q --allow-empty -m $n; done");
  assertEquals((await slipsOf(repo)).calls.length, 2);
  const costs = [];
  for (let round = 1; round <= 8; round++) {
    repo.commit({ f: numbered({ 3: `main ${round}` }) + `far ${round}\n`, [`new${round}`]: `${round}\n` });
    lane.sh(OURS);
    if (round !== 2 && round !== 8) continue;
    const { calls, named } = await slipsOf(repo);
    assertEquals(named.filter((one) => one.startsWith("new")).length, round);
    costs.push(calls.length);
  }
  assertEquals(costs[1], costs[0]);
});
