// What `git merge` takes from outside the commits: submodules' own repositories, and settings.
import { assertEquals, assertNotEquals } from "@std/assert";
import { numbered, treeByGitMerge, treeByLanding } from "../support/landing.ts";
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

const BOTH_EDIT = { base: { list: "0\n" }, lane: { list: "lane\n" }, main: { list: "main\n" } };
const UNION = "echo 'list merge=union'";
const RENAMED = {
  base: { old: numbered() },
  lane: { old: null, new: numbered({ 1: "lane" }) },
  main: { old: numbered({ 20: "main" }) },
};
const FOLDER_MOVED = {
  base: { "old/a": numbered() },
  lane: { "old/added": "x\n" },
  main: { old: null, "new/a": numbered() },
};
const LINE_ENDS_CHANGED = {
  base: { list: numbered().replaceAll("\n", "\r\n") },
  lane: { list: numbered({ 1: "lane" }).replaceAll("\n", "\r\n") },
  main: { list: numbered({ 20: "main" }), ".gitattributes": "list text\n" },
};
const FAR_APART = {
  base: { list: numbered() },
  lane: { list: numbered({ 1: "lane" }) },
  main: { list: numbered({ 20: "main" }) },
};

/** A history, and shell that changes how git merges it. */
const SETTINGS = {
  "a tracked core.attributesFile": [
    BOTH_EDIT,
    `${UNION} >rules; git add rules; git commit -qm rules; git config core.attributesFile ./rules`,
  ],
  "an untracked core.attributesFile": [
    BOTH_EDIT,
    `${UNION} >.git/rules; git config core.attributesFile .git/rules`,
  ],
  "a core.attributesFile above the checkout": [
    BOTH_EDIT,
    `${UNION} >../rules; git config core.attributesFile ../rules`,
  ],
  "a linked core.attributesFile": [
    BOTH_EDIT,
    `${UNION} >real; ln -s real rules; git add .; git commit -qm rules; git config core.attributesFile rules`,
  ],
  "info/attributes": [BOTH_EDIT, `mkdir -p .git/info; ${UNION} >.git/info/attributes`],
  "merge.default=union": [BOTH_EDIT, "git config merge.default union"],
  "merge.default=binary": [FAR_APART, "git config merge.default binary"],
  "merge.renames": [RENAMED, "git config merge.renames false"],
  "diff.renames": [RENAMED, "git config diff.renames false"],
  "merge.directoryRenames=true": [FOLDER_MOVED, "git config merge.directoryRenames true"],
  "merge.directoryRenames=false": [FOLDER_MOVED, "git config merge.directoryRenames false"],
  "merge.renormalize": [LINE_ENDS_CHANGED, "git config merge.renormalize true"],
};

function withHistory(sandbox, { base, lane, main }) {
  const repo = sandbox.repo("repo", base);
  const worktree = repo.lane("lane", lane);
  repo.commit(main);
  return [repo, worktree];
}

for (const [name, [history, configure]] of Object.entries(SETTINGS)) {
  test(`with ${name}, a landing from the lane gives what git merge gives on the target`, (sandbox) => {
    const [repo, worktree] = withHistory(sandbox, history);
    const without = treeByGitMerge(repo, ["lane"]);
    repo.sh(configure);
    const expected = treeByGitMerge(repo, ["lane"]);
    // Older versions of git merge detect renames whatever these settings say.
    if (history !== RENAMED) assertNotEquals(expected, without);
    assertEquals(treeByLanding(worktree, ["lane"]), expected);
  });
}

test("a lane's change to core.attributesFile rules the next lane's merge", (sandbox) => {
  const [repo] = withHistory(sandbox, BOTH_EDIT);
  repo.git("config", "core.attributesFile", "rules");
  repo.branch("rules", { rules: "list merge=union\n" });
  assertLandsAsGitMerges(repo, "rules", "lane");
});

for (const source of ["HEAD", "rules"]) {
  test(`attr.tree=${source} counts as it does for this git's merge, with the target in a linked worktree`, (sandbox) => {
    const [repo, worktree] = withHistory(sandbox, BOTH_EDIT);
    const rules = { ".gitattributes": "list merge=union\n" };
    if (source === "HEAD") repo.commit(rules);
    else repo.branch("rules", rules);
    repo.sh(
      `git switch --quiet --detach lane; git worktree add --quiet ../target main; git config attr.tree ${source}`,
    );
    const expected = treeByGitMerge(sandbox.at("target"), ["lane"]);
    assertEquals(treeByLanding(worktree, ["lane"]), expected);
  });
}

test("merge.conflictStyle shapes the markers of a conflict", (sandbox) => {
  const [repo] = withHistory(sandbox, BOTH_EDIT);
  repo.git("config", "merge.conflictStyle", "diff3");
  const { worktree } = repo.json("land", "lane").json.conflict;
  assertEquals(repo.sh(`grep -c '^|||||||' '${worktree}/list'`), "1");
});

test("a union merge does not make a lane look landed", (sandbox) => {
  const [repo] = withHistory(sandbox, {
    base: { list: numbered() },
    lane: { list: numbered().replace("line 5\n", "") },
    main: { list: numbered({ 5: "main" }) },
  });
  repo.git("config", "merge.default", "union");
  assertEquals(repo.json("verify", "lane").json.lanes[0].state, "ready");
});
