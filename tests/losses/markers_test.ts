// Conflict markers that a merge or a replay has left in a lane are found, and those that a file quotes are not.
import { assertEquals } from "@std/assert";
import { describeMarkers } from "../../src/losses/markers.ts";
import { numbered } from "../support/landing.ts";
import { test } from "../support/sandbox.ts";
import { diverged, f, slipsOf } from "../support/slips.ts";

const LANE = f({ 3: "lane" });
const MERGE = "git merge -q main || git commit -qa --no-edit";
const GO_ON = "git add -A; GIT_EDITOR=true git rebase --continue";
const REBASE = `git rebase -q main || { ${GO_ON}; }`;
const OPEN = "git merge -q main || true";
const QUOTE = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> main\n";
const OF_REBASE = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> 1a2b3c4 (Fix it)\n";
const DOCUMENTS = {
  "new.md": `\`\`\`\n${QUOTE}\`\`\`\n`,
  fixture: OF_REBASE,
  doc: `Title\n=======\n\n${OF_REBASE}\nend\n`,
};
const TEN_COMMITS = "for n in 0 1 2 3 4 5 6 7 8 9; do git commit -q --allow-empty -m $n; done";
const BLOCK = ["f:3,5,7"];

/** The lane's steps and its markers, where main has changed line 3 of `f` meanwhile. */
const HISTORIES = {
  "a merge": [[LANE, MERGE], BLOCK],
  "a merge under diff3": [[LANE, "git config merge.conflictStyle diff3", MERGE], ["f:3,5,7,9"]],
  "a rebase": [[LANE, REBASE], BLOCK],
  "a rebase by --apply": [[LANE, `git rebase -q --apply main || { ${GO_ON}; }`], BLOCK],
  "a cherry-pick": [[LANE, "git cherry-pick main || git commit -qam 'other words'"], BLOCK],
  "a revert": [[LANE, f({ 3: "again" }), "git revert HEAD~1 || git commit -qa --no-edit"], ["f:3,5,7"]],
  "merge --squash": [[LANE, "git merge -q --squash main || git commit -qa --no-edit"], BLOCK],
  "a merge, and an amend": [[LANE, MERGE, "git commit -q --amend -m again"], BLOCK],
  "a merge, and a squash": [[LANE, MERGE, "git reset -q --soft main; git commit -qm squashed"], BLOCK],
  "a rebase, and a squash": [[LANE, REBASE, "git reset -q --soft main; git commit -qm squashed"], BLOCK],
  "a merge, a rename and edits": [
    [LANE, MERGE, "git mv f g; { echo top; sed 's/^lane/edited/' g; } >t; mv t g; git commit -qam move"],
    ["g:4,6,8"],
  ],
  "a merge, and CRLF": [
    [LANE, MERGE, `awk '{ printf "%s\\r\\n", $0 }' f >t; mv t f; git commit -qam crlf`],
    BLOCK,
  ],
  "a merge with its last marker left": [
    [LANE, OPEN, "sed '/^[<=]/d' f >t; mv t f; git commit -qa --no-edit"],
    [
      "f:5",
    ],
  ],
  "a rebase with its last marker left": [[
    LANE,
    `git rebase -q main || { sed '/^[<=]/d' f >t; mv t f; }; ${GO_ON}`,
  ], [
    "f:5",
  ]],
  "a merge, mended later": [[LANE, MERGE, f({ 3: "both" })], []],
  "a rebase, mended later": [[LANE, REBASE, f({ 3: "both" })], []],
  "a merge, mended and then quoted": [[LANE, MERGE, { f: numbered({ 3: "both" }) + QUOTE }], []],
  "a merge that is thrown away": [[LANE, MERGE, "git reset -q --hard HEAD~1"], []],
  "a merge of a file that quotes the same markers": [[{ f: LANE.f + QUOTE }, MERGE], BLOCK],
  "a good merge of a file that quotes markers": [
    [{ f: LANE.f + QUOTE }, OPEN, { f: numbered({ 3: "both" }) + QUOTE }],
    [],
  ],
  "documents, merged": [[DOCUMENTS, MERGE], []],
  "documents, rebased": [[DOCUMENTS, REBASE], []],
  "documents that a merge adds": [[LANE, OPEN, { ...f({ 3: "both" }), ...DOCUMENTS }], []],
  "documents, rebased over a conflict": [
    [{ ...LANE, ...DOCUMENTS }, `git rebase -q main || git checkout -q --ours f; ${GO_ON}`],
    [],
  ],
  "a fixture that gets other labels": [[{ fixture: QUOTE }, { fixture: OF_REBASE }, REBASE], []],
};

const placesOf = (markers) => markers.map(({ path, lines }) => `${path}:${lines}`);

for (const [name, [steps, expected]] of Object.entries(HISTORIES)) {
  test(`${name}: ${expected.join(", ") || "no markers"}`, async (box) => {
    const { repo, lane } = diverged(box, [f({ 3: "main" })], steps, { doc: "Title\n=======\n\nend\n" });
    // A long lane is searched in another way.
    for (const more of ["true", TEN_COMMITS]) {
      lane.sh(more);
      const { markers, named } = await slipsOf(repo);
      assertEquals([placesOf(markers), named], [expected, []]);
    }
  });
}

test("a lane that comes without its reflog is searched all the same", async (box) => {
  const { repo } = diverged(box, [f({ 3: "main" })], [
    LANE,
    MERGE,
    "git reset -q --soft main; git commit -qm one",
  ]);
  repo.git("branch", "fetched", "b");
  const { markers } = await slipsOf(repo, { name: "fetched" });
  assertEquals(describeMarkers(markers), [`  f:3,5,7: conflict markers, since ${repo.tip("b").slice(0, 7)}`]);
});

test("markers are found in a file with CRLF, and in one that both sides added", async (box) => {
  const crlf = (replaced) => numbered(replaced).replaceAll("\n", "\r\n");
  const sides = ["main", "lane"].map((side) => ({ f: crlf({ 3: side }), g: `${side}\n` }));
  const { repo, lane } = diverged(box, [sides[0]], [sides[1]], { f: crlf() });
  for (const command of [MERGE, `git reset -q --hard HEAD~1; ${REBASE}`]) {
    lane.sh(command);
    assertEquals(placesOf((await slipsOf(repo)).markers), ["f:3,5,7", "g:1,3,5"]);
  }
});

test("markers that main has already are not the lane's", async (box) => {
  const { repo, lane } = diverged(box, [f({ 3: "main" })], [LANE, MERGE]);
  repo.commit({ f: lane.read("f"), other: "other\n" });
  lane.commit({ own: "own\n" });
  assertEquals((await slipsOf(repo)).markers, []);
});
