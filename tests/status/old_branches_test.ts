// Branches that were left behind long ago: `status` sums them up, and `clean --stale` dates them all at once.
import { assertEquals, assertMatch } from "@std/assert";
import { exits, test } from "../support/sandbox.ts";

const names = (rows) => rows.map(({ name }) => name);

/** Commits of 2001 on a branch, each after the one before. The first starts from `from`. */
function importCommits(repo, branch, from, amount, firstSecond) {
  const commit = (at) =>
    `commit refs/heads/${branch}\ncommitter T <t@example.com> ${1e9 + firstSecond + at} +0000\ndata 1\nx\n` +
    `${at === 0 ? `from ${from}^0\n` : ""}M 100644 inline ${branch}\ndata <<E\n${firstSecond + at}\nE\n\n`;
  repo.sandbox.write({ stream: Array.from({ length: amount }, (_, at) => commit(at)).join("") });
  repo.sh("git fast-import --quiet <../stream; git reset --quiet --hard");
}

test("status sums up old branches, says so, and looks into them with --all", (sandbox) => {
  const repo = sandbox.repo();
  for (const name of ["open", "held", "checked-out", "merged"]) importCommits(repo, name, "main", 1, 0);
  repo.git("merge", "--quiet", "merged");
  repo.git("worktree", "add", "--quiet", "../checked-out", "checked-out");
  exits(0, repo.json("hold", "held"));
  repo.branch("recent", { recent: "\n" });
  const report = (...flags) => exits(0, repo.json("status", ...flags)).json;
  importCommits(repo, "main", "main", 50, 10);
  assertEquals(report().oldBranches, []);

  importCommits(repo, "main", "main", 60, 100);
  const { lanes, oldBranches } = report();
  assertEquals(names(lanes), ["checked-out", "held", "recent"]);
  assertEquals(oldBranches.map(({ name, isMerged }) => [name, isMerged]), [["merged", true], [
    "open",
    false,
  ]]);
  assertMatch(
    repo.holdfast("status").stdout,
    /not looked into.*\n {2}1 merged: merged\n {2}1 not merged.*: open\n/,
  );
  const all = report("--all");
  assertEquals([all.lanes.length, all.oldBranches, all.lanes[3].state], [5, [], "ready"]);
  assertEquals(names(exits(0, repo.json("clean", "--stale", "0")).json.lanes).includes("open"), true);
});

test("clean --stale takes no more git calls for more branches", (sandbox) => {
  const repo = sandbox.repo();
  const callsWith = (...branches) => {
    for (const name of branches) repo.branch(name, { [name]: "\n" });
    return exits(0, repo.holdfast("clean", "--stale", "0", "--verbose")).stderr.match(/^\+ git/gm).length;
  };
  assertEquals(callsWith("a"), callsWith("b", "c", "d"));
});
