// A lane's changes are followed hunk by hunk, and --reapply brings back exactly those that were lost.
import { assertEquals, assertStringIncludes } from "@std/assert";
import { numbered, states } from "../support/landing.ts";
import { exits, Folder, test } from "../support/sandbox.ts";

const REVERT = "git revert --no-edit -m1 HEAD";
const f = (replaced) => ({ f: numbered(replaced) });
const appended = (...lines) => ({ f: numbered() + lines.map((line) => `${line}\n`).join("") });

function play(folder, steps) {
  for (const step of steps) typeof step === "string" ? folder.sh(step) : folder.commit(step);
}

const merged = (...steps) => ["git merge -q --no-ff --no-edit a", ...steps];

/**
 * The lane's commits, what then happens on main, the lane's state, and main's files after --reapply. A step is a
 * script or a commit. "conflict" says that --reapply has to stop.
 */
const HISTORIES = {
  "one of two hunks is taken out": [
    [f({ 3: "a", 15: "b" })],
    merged(f({ 3: "a", 9: "other" })),
    "partial",
    f({ 3: "a", 9: "other", 15: "b" }),
  ],
  "the next line is edited after a revert": [
    [f({ 10: "a" })],
    merged(REVERT, f({ 11: "other" })),
    "reverted",
    "conflict",
  ],
  "the same line is edited after a revert": [
    [f({ 10: "a" })],
    merged(REVERT, f({ 10: "other" })),
    "reverted",
    "conflict",
  ],
  "another line is appended after a revert": [
    [appended("a")],
    merged(REVERT, appended("other")),
    "reverted",
    "conflict",
  ],
  "one commit drops an inserted line and edits the next": [
    [f({ 10: "line 10\na" })],
    merged(f({ 11: "other" })),
    "reverted",
    "conflict",
  ],
  "one line of a hunk is put back": [
    [f({ 3: "a", 4: "b" })],
    merged(f({ 3: "a" })),
    "partial",
    f({ 3: "a", 4: "b" }),
  ],
  "the second of two commits to one place is reverted": [
    [appended("a"), appended("a", "b")],
    merged("git revert --no-edit a"),
    "partial",
    appended("a", "b"),
  ],
  "a deleted line is back": [
    [{ f: numbered().replace("line 10\n", "") }],
    merged(f({ 2: "other" })),
    "reverted",
    { f: numbered({ 2: "other" }).replace("line 10\n", "") },
  ],
  "a moved line is moved back": [
    [{ f: `${numbered().replace("line 3\n", "")}line 3\n` }],
    merged(REVERT),
    "reverted",
    { f: `${numbered().replace("line 3\n", "")}line 3\n` },
  ],
  "a deleted file is back, and edited": [
    [{ f: null }],
    merged(REVERT, f({ 2: "x" })),
    "reverted",
    "conflict",
  ],
  "a hunk is taken out after a rename": [
    [f({ 3: "a" })],
    merged("git mv f g; git commit -qm move", { g: numbered() }),
    "reverted",
    { g: numbered({ 3: "a" }) },
  ],
  "a rename is reverted": [
    ["git mv f g; git commit -qm move"],
    merged(REVERT, f({ 2: "other" })),
    "reverted",
    { g: numbered({ 2: "other" }) },
  ],
  "a binary file is reverted, and then changed": [
    [{ bin: "\0lane" }],
    merged(REVERT, { bin: "\0other" }),
    "reverted",
    "conflict",
  ],
  "a binary file is reverted": [[{ bin: "\0lane" }], merged(REVERT), "reverted", { bin: "\0lane" }],
  "a merge keeps the target's side of a line": [
    [f({ 10: "a" })],
    [f({ 10: "other" }), "git merge -q -s ours --no-edit a"],
    "reverted",
    "conflict",
  ],
  "a merge keeps the target's side of a binary file": [
    [{ bin: "\0lane" }],
    [{ bin: "\0other" }, "git merge -q -s ours --no-edit a"],
    "reverted",
    "conflict",
  ],
  "a line of an added block is deleted": [[appended("a", "b", "c")], merged(appended("a", "c")), "landed"],
  "a commit that only cancelled an earlier one is reverted": [
    [f({ 3: "a", 15: "b" }), f({ 3: "a" })],
    merged("git revert --no-edit a"),
    "landed",
  ],
  "a rename is cherry-picked onto an edit": [
    ["git mv f g; git commit -qm move"],
    [f({ 2: "other" }), "git cherry-pick a"],
    "landed",
  ],
  "a renamed file is deleted": [["git mv f g; git commit -qm move"], merged({ g: null }), "landed"],
  "an inserted line is rewritten": [[appended("a")], merged(appended("better")), "landed"],
  "an inserted line is moved": [[appended("a")], merged({ f: `a\n${numbered()}` }), "landed"],
  "a binary file is changed again": [[{ bin: "\0lane" }], merged({ bin: "\0later" }), "landed"],
  "the target renamed the file before the merge": [
    [f({ 3: "a" })],
    ["git mv f g; git commit -qm move", ...merged()],
    "landed",
  ],
};

for (const [history, [commits, steps, state, restored]] of Object.entries(HISTORIES)) {
  test(`where ${history}, the lane is ${state}`, (box) => {
    const repo = box.repo("repo", { ...f(), bin: "\0old" });
    play(repo.lane("a"), commits);
    play(repo, steps);
    assertEquals(states(repo.json("verify", "a").json), { a: state });
    if (state === "landed") return;
    exits(restored === "conflict" ? 3 : 0, repo.json("land", "a", "--reapply", "--keep"));
    if (restored === "conflict") return;
    for (const [path, text] of Object.entries(restored)) assertEquals(repo.read(path), text);
    assertEquals(repo.files("main").length, 2);
    exits(0, repo.json("verify", "a"));
  });
}

const ENTRIES = {
  mode: "chmod +x f; git add f",
  symlink: "ln -sf new link; git add link",
  submodule: `git update-index --cacheinfo 160000,${"2".repeat(40)},lib`,
};

for (const [kind, script] of Object.entries(ENTRIES)) {
  test(`a reverted change of a ${kind} is lost, and comes back`, (box) => {
    const repo = box.repo("repo", f());
    repo.sh(`ln -s old link; git add link; mkdir lib
      git update-index --add --cacheinfo 160000,${"1".repeat(40)},lib; git commit -qm entries`);
    repo.lane("a").sh(`${script}; git commit -qm change`);
    play(repo, merged(REVERT));
    assertEquals(states(exits(1, repo.json("verify", "a")).json), { a: "reverted" });
    exits(0, repo.json("land", "a", "--reapply", "--keep"));
    assertEquals(repo.tip("main^{tree}"), repo.tip("a^{tree}"));
  });
}

test("a --reapply that conflicts ends only with the hunk back or blended, or with its loss accepted", (box) => {
  for (const resolved of [{ 10: "a and other" }, { 10: "other" }]) {
    const repo = box.repo(`repo-${resolved[10].length}`, f());
    repo.branch("a", f({ 10: "a" }));
    play(repo, merged(REVERT, f({ 10: "other" })));
    const { conflict } = exits(3, repo.json("land", "a", "--reapply", "--keep")).json;
    new Folder(box, conflict.worktree).write(f(resolved)).git("add", "f");
    if (resolved[10] === "other") {
      assertEquals(exits(3, repo.json("resume")).json.error.code, "content-lost");
      exits(0, repo.json("resume", "--accept-loss"));
    } else exits(0, repo.json("resume"));
    assertEquals(repo.read("f"), numbered(resolved));
    exits(0, repo.json("verify", "a"));
  }
});

test("a lane that was squashed in with a reviewer's edit names that commit and the file", (box) => {
  const repo = box.repo("repo", f());
  repo.branch("a", { ...f({ 3: "a" }), added: numbered({ 1: "new" }) });
  const squash = repo.commit({ ...f({ 3: "a" }), added: numbered({ 1: "reviewed" }) });
  repo.commit({ later: "x\n" });
  const [{ state, reason }] = exits(1, repo.json("verify", "a")).json.lanes;
  assertEquals(state, "ready");
  assertStringIncludes(reason, `${squash.slice(0, 7)} made most of its changes, but differs in added`);
});
