// What `git merge` takes from outside the commits: submodules' own repositories, and settings.
import { assertEquals, assertNotEquals } from "@std/assert";
import { treeByGitMerge, treeByLanding } from "../support/landing.ts";
import { test } from "../support/sandbox.ts";

function assertLandsAsGitMerges(repo, ...lanes) {
  const expected = treeByGitMerge(repo, lanes);
  assertNotEquals(expected, "conflict");
  assertEquals(treeByLanding(repo, lanes), expected);
}

for (const layout of ["absorbed", "embedded"]) {
  test(`two lanes that advance an ${layout} submodule along one line land`, (sandbox) => {
    const library = sandbox.repo("library");
    const tips = [library.tip("main"), library.commit({ a: "1\n" }), library.commit({ a: "2\n" })];
    const repo = sandbox.repo();
    if (layout === "embedded") repo.git("clone", "--quiet", library.path, "vendor/lib");
    repo.git("submodule", "--quiet", "add", library.path, "vendor/lib");
    repo.git("-C", "vendor/lib", "checkout", "--quiet", tips[0]);
    repo.commit({}, "add the library");
    for (const at of [1, 2]) {
      repo.sh(`git switch --quiet --create lane-${at}
        git update-index --cacheinfo 160000,${tips[at]},vendor/lib
        git commit --quiet --message advance; git switch --quiet main`);
    }
    assertLandsAsGitMerges(repo, "lane-1", "lane-2");
  });
}

test("a merge driver that is an ignored file in the checkout runs", (sandbox) => {
  const repo = sandbox.repo("repo", {
    ".gitignore": "bin/\n",
    ".gitattributes": "list merge=both\n",
    list: "0\n",
  });
  repo.script("bin/both", 'cat "$2" >>"$1"');
  repo.git("config", "merge.both.driver", "bin/both %A %B");
  repo.branch("one", { list: "1\n" });
  repo.branch("two", { list: "2\n" });
  assertLandsAsGitMerges(repo, "one", "two");
});

test("files merge by the diff algorithm that this git's own merge would take", (sandbox) => {
  const lines = (letters) => ({ text: [...letters].map((letter) => `${letter}\n`).join("") });
  const repo = sandbox.repo("repo", lines("caaccab"));
  repo.git("config", "diff.algorithm", "patience");
  repo.branch("lane", lines("cabaccaab"));
  repo.commit(lines("aaccaab"));
  const expected = treeByGitMerge(repo, ["lane"]);
  assertEquals(treeByLanding(repo, ["lane"]), expected);
});
