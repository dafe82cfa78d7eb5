import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { numbered } from "../support/landing.ts";
import { BINARY, exits, test } from "../support/sandbox.ts";
import { terminal } from "../support/terminal.ts";
import { testWith } from "../support/tools.ts";

test.quick("diff prints what the landing then changes, without what was squashed in before", (box) => {
  const repo = box.repo("repo", { f: numbered(), old: numbered({ 1: "old" }) });
  const lane = repo.lane("a", { f: numbered({ 2: "a" }), first: "1\n" });
  exits(0, repo.json("land", "a", "--strategy", "squash", "--keep"));
  assertEquals(exits(0, lane.holdfast("diff")).stdout, "");
  lane.commit({
    f: numbered({ 2: "again" }),
    old: null,
    "dir/new": numbered({ 1: "old" }),
    "dir/blob": "\0",
  });
  const before = repo.commit({ f: numbered({ 2: "a", 18: "theirs" }) });
  lane.write({ draft: "x\n" });

  const objects = repo.git("count-objects", "-v");
  const patch = box.unchangedBy(() => exits(0, lane.holdfast("diff")));
  assertStringIncludes(patch.stderr, "draft");
  const stat = exits(0, repo.holdfast("diff", "a", "--stat")).stdout;
  const { files, text } = exits(0, repo.json("diff", "a")).json;
  assertEquals(files, [
    { path: "dir/blob", renamedFrom: null, added: null, deleted: null },
    { path: "dir/new", renamedFrom: "old", added: 0, deleted: 0 },
    { path: "f", renamedFrom: null, added: 1, deleted: 1 },
  ]);
  assertEquals(exits(0, lane.at("dir").holdfast("diff", "--name-only", "--", "blob")).stdout, "dir/blob\n");
  assertEquals(repo.git("count-objects", "-v"), objects);

  exits(0, repo.json("land", "a", "--allow-dirty"));
  const byGit = (...flags) => repo.tryGit("diff", ...flags, before, "main").stdout;
  assertEquals([patch.stdout, text, stat], [byGit(), byGit(), byGit("--stat")]);
});

test("diff names a conflict and a loss, and runs no command of the config", (box) => {
  const repo = box.repo("repo", { f: "0\n", "holdfast.jsonc": `{"check": "touch '${box.file("ran")}'"}` });
  repo.branch("clash", { f: "lane\n" });
  repo.branch("lost", { lost: "x\n" });
  repo.git("merge", "--quiet", "--no-ff", "--no-edit", "lost");
  repo.commit({ f: "main\n", lost: null });
  const { conflicts, text, warnings } = exits(0, repo.json("diff", "clash")).json;
  assertEquals([conflicts, text.endsWith("-0\n+lane\n"), warnings.length], [["f"], true, 1]);
  const lost = exits(0, repo.json("diff", "lost")).json;
  assertEquals([lost.files, lost.warnings[0].includes("--reapply")], [[], true]);
  assertEquals(exits(0, repo.holdfast("diff", "lost", "--reapply", "--name-only")).stdout, "lost\n");
  for (const [code, ...words] of [[1], [1, "nothing"], [2, "*"]]) exits(code, repo.json("diff", ...words));
  assert(!box.has("ran"));
});

testWith(["script"], "on a terminal, diff goes through git's pager", async (box) => {
  const repo = box.repo();
  repo.branch("a", { a: "a\n" });
  repo.git("config", "pager.diff", "sed 's/^/paged: /'");
  assertStringIncludes(
    exits(0, await terminal(repo, `'${BINARY}' diff a --name-only`).end()).stdout,
    "paged: a",
  );
});
