// Repositories whose files pass through a filter.
import { assertEquals, assertStringIncludes } from "@std/assert";
import { exits, test } from "../support/sandbox.ts";
import { clash, configured, resolveIn, stopAtConflict } from "../support/scratch.ts";
import { testWith } from "../support/tools.ts";

/** `secret` is stored in rot13. The filter looks for its key under `git rev-parse <where>`. */
function encrypted(box) {
  const filter = (where) =>
    box.script(
      "tools/crypt",
      `test -f "$(git rev-parse ${where})/key" || { echo no key >&2; exit 1; }; tr a-z n-za-m`,
    );
  const repo = configured(box, {}).write({ ".git/key": "" });
  for (const key of ["clean", "smudge"]) {
    repo.git("config", `filter.crypt.${key}`, filter("--git-common-dir"));
  }
  repo.git("config", "filter.crypt.required", "true");
  repo.commit({ ".gitattributes": "secret filter=crypt\n", secret: "plain\n" });
  return { repo, filter };
}

test("a filter that finds no key in another checkout is explained, and start leaves nothing", (box) => {
  const { repo, filter } = encrypted(box);
  clash(repo).branch("b", { b: "x\n" });
  filter("--git-dir");
  const commands = [[1, "start", "c"], [1, "land", "b", "--check", "grep -q plain secret"], [3, "land", "a"]];
  for (const [code, ...args] of commands) {
    const { error } = exits(code, repo.json(...args)).json;
    assertEquals(error.code, "filter-failed");
    assertStringIncludes(error.message, "no key");
    if (args[0] === "start") assertEquals(exits(0, repo.json("doctor")).json.findings, []);
  }
  assertEquals([repo.branches(), repo.has("../repo.worktrees/c")], [["a", "b", "main"], false]);

  filter("--git-common-dir");
  for (const [, ...args] of commands.slice(0, 2)) exits(0, repo.json(...args));
  resolveIn(stopAtConflict(repo, "land", "a").checkout);
  exits(0, repo.json("resume"));
});

test("markers that a filter hides are no resolution, unless a side had them", (box) => {
  const repo = configured(box, {});
  repo.git("config", "filter.hide.clean", "tr '<=>' '{~}'");
  repo.git("config", "filter.hide.smudge", "tr '{~}' '<=>'");
  repo.commit({ ".gitattributes": "f filter=hide\n" });
  repo.branch("a", { f: "lane\n<<<<<<< quoted\n" });
  repo.commit({ f: "main\n" });
  const { checkout } = stopAtConflict(repo, "land", "a");
  checkout.git("add", "f");
  assertStringIncludes(exits(3, repo.json("resume")).json.error.message, "conflict markers in f");
  checkout.write({ f: "both\n<<<<<<< quoted\n" }).git("add", "f");
  exits(0, repo.json("resume"));
});

testWith(["git-lfs"], "an LFS pointer with markers is no resolution", (box) => {
  const repo = configured(box, {});
  repo.sh("git lfs install --local; git lfs track '*.bin'");
  repo.commit({ "art.bin": "base\n" });
  const { checkout } = stopAtConflict(clash(repo, "art.bin"), "land", "a");
  checkout.git("add", "art.bin");
  assertStringIncludes(exits(3, repo.json("resume")).json.error.message, "conflict markers in art.bin");
  resolveIn(checkout, "art.bin");
  exits(0, repo.json("resume"));
  assertEquals(repo.read("art.bin"), "both\n");
});
