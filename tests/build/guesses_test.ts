// The builder guesses merges. Whatever it guesses, what lands is what `git merge` gives.
import { assertEquals } from "@std/assert";
import fs from "node:fs";
import { numbered, treeByGitMerge, treeByLanding } from "../support/landing.ts";
import { exits, STRATEGIES, test } from "../support/sandbox.ts";

const letters = (text) => [...text].map((letter) => `${letter}\n`).join("");
const latin1 = (text) => Uint8Array.from(text, (character) => character.charCodeAt(0));

/** A file's first version, those of two lanes, and whether git finds a conflict. */
const VERSIONS = {
  "line ends of CR LF, and none at the end": ["a\r\nb\r\nc\r\nd", "A\r\nb\r\nc\r\nd", "a\r\nb\r\nc\r\nD"],
  "bytes that are not UTF-8": ["\xe9\nb\nc\n\xff\n", "\xe8\nb\nc\n\xff\n", "\xe9\nb\nc\n\xc3"].map(latin1),
  "lines that are commands of fast-import": ["done\nb\nc\nd\n", "reset x\nb\nc\nd\n", "done\nb\nc\ndata 1\n"],
  "a large file": [{}, { 2: "one" }, { 18: "two" }].map((edits) =>
    numbered(edits) + "more\n".repeat(150_000)
  ),
  "repeated lines that git matches in another way": ["aabbbba", "aababba", "bcabbbbba"].map(letters),
  "repeated lines in which git finds a conflict": [...["cbbbca", "cbbbcac", "cbbcaaa"].map(letters), true],
  "neighbouring lines": [numbered(), numbered({ 2: "one" }), numbered({ 3: "two" }), true],
  "a binary file": [...[{}, { 2: "one" }, { 18: "two" }].map((edits) => `${numbered(edits)}\0`), true],
};

for (const [name, [base, one, two, conflicts = false]] of Object.entries(VERSIONS)) {
  test(`two lanes in one file land as git merges them: ${name}`, (sandbox) => {
    const repo = sandbox.repo("repo", { file: base });
    repo.branch("one", { file: one });
    repo.branch("two", { file: two });
    const expected = treeByGitMerge(repo, ["one", "two"]);
    assertEquals(expected === "conflict", conflicts);
    assertEquals(treeByLanding(repo, ["one", "two"]), expected);
  });
}

for (const ruler of ["main", "rules"]) {
  test(`lines far apart conflict in a file that ${ruler} says is not to be merged`, (sandbox) => {
    const repo = sandbox.repo("repo", { file: numbered() });
    repo.branch("rules", { ".gitattributes": "file -merge\n" });
    repo.branch("one", { file: numbered({ 2: "one" }) });
    repo.branch("two", { file: numbered({ 18: "two" }) });
    if (ruler === "main") repo.git("merge", "--quiet", "--ff-only", "rules");
    const lanes = [...ruler === "main" ? [] : ["rules"], "one", "two"];
    assertEquals([treeByGitMerge(repo, lanes), treeByLanding(repo, lanes)], ["conflict", "conflict"]);
  });
}

test.quick("a merge driver has its say on lines far apart, and runs only for the build and the verifier", (sandbox) => {
  const repo = sandbox.repo("repo", { ".gitattributes": "file merge=both\n", file: numbered() });
  repo.git("config", "merge.both.driver", `cat %B >>%A; echo ran >>'${sandbox.file("runs")}'`);
  repo.branch("one", { file: numbered({ 2: "one" }) });
  repo.branch("two", { file: numbered({ 18: "two" }) });
  exits(0, repo.json("land", "one", "two"));
  assertEquals(repo.read("file"), numbered({ 2: "one" }) + numbered({ 18: "two" }));
  assertEquals(sandbox.read("runs"), "ran\nran\n");
});

for (const strategy of STRATEGIES) {
  test(`${strategy}: modes and folders that the target or a lane has touched keep both changes`, (sandbox) => {
    const repo = sandbox.repo("repo", {
      "run": numbered(),
      "app/one/file": "0\n",
      "app/two/file": "0\n",
      "gone/file": "0\n",
      "lib/file": "0\n",
    });
    const one = repo.lane("one", { "app/one/file": "1\n", "new/deep/one": "1\n", gone: null });
    fs.chmodSync(one.file("run"), 0o755);
    one.commit({ run: numbered({ 2: "one" }), "lib/file": "1\n" });
    repo.branch("two", [{ "app/two/file": "2\n", "new/deep/two": "2\n" }, { run: numbered({ 18: "two" }) }]);
    repo.branch("three", [{ "app/one/more": "3\n" }, { "app/one/file": "3\n" }], "one");
    repo.commit({ "lib/more": "main\n", run: numbered({ 10: "main" }) });
    const lanes = ["one", "two", "three"];
    const expected = treeByGitMerge(repo, lanes);
    assertEquals(treeByLanding(repo, lanes, "--strategy", strategy), expected);
    assertEquals(repo.git("ls-files", "--format=%(objectmode)", "run"), "100755");
  });
}
