// `gc` never deletes the last copy of work, and still frees everything else.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import fs from "node:fs";
import { exits, STRATEGIES, test } from "../support/sandbox.ts";

const gcAll = (repo) => exits(0, repo.json("gc", "--all")).json;
const leftOver = (repo) => repo.sh("git for-each-ref refs/holdfast; ls .git/holdfast/trash 2>/dev/null || :");

/** `gc` keeps landing `id` and names `commit`. Once its first remedies are followed, it takes the landing. */
function assertKeptUntilRescued(repo, id, commit, store = repo) {
  const { kept, removed } = gcAll(repo);
  assertEquals([[...new Set(kept.map((row) => row.id))], removed.includes(id)], [[id], false]);
  assertStringIncludes(kept.map(({ reason }) => reason).join(), commit.slice(0, 7));
  for (const { remedies } of kept) repo.sh(remedies[0]);
  assertEquals([gcAll(repo).removed, leftOver(repo)], [[id], ""]);
  store.git("gc", "--quiet", "--prune=now");
  assert(store.git("for-each-ref", "--contains", commit) !== "");
}

for (const strategy of STRATEGIES) {
  test(`gc keeps a lane that undo could not restore, after a landing by ${strategy}`, (box) => {
    const repo = box.repo();
    const tip = repo.lane("a", { a: "a\n" }).tip("HEAD");
    const { id } = exits(0, repo.json("land", "a", "--strategy", strategy)).json;
    repo.git("branch", "a", "main^");
    exits(0, repo.json("undo", id));
    assertKeptUntilRescued(repo, id, tip);
  });

  test(`gc frees what landed by ${strategy}, and holdfast's own commits of aborted landings`, (box) => {
    const repo = box.repo("repo", { f: "0\n" });
    repo.lane("a", { f: "a\n" });
    repo.lane("b", { f: "b\n" });
    repo.lane("c", { f: "c\n" });
    const land = (code, ...args) => exits(code, repo.json("land", "--strategy", strategy, ...args)).json;
    land(3, "a", "b");
    exits(0, repo.json("abort"));
    box.at(land(3, "a", "b", "c").conflict.worktree.slice(box.path.length)).commit({ f: "a and b\n" });
    exits(3, repo.json("resume"));
    exits(4, repo.json("resume", "--skip"));
    const { kept, removed } = gcAll(repo);
    assertEquals([kept, removed.length, leftOver(repo)], [[], 2, ""]);
  });
}

test.quick("gc keeps a landed lane once the target was reset past it, and frees it after a mere rebase", (box) => {
  const repo = box.repo();
  const tip = repo.lane("a", { a: "a\n" }).tip("HEAD");
  const { id } = exits(0, repo.json("land", "a", "--strategy", "squash")).json;
  repo.git("reset", "--quiet", "--hard", "main^");
  assertKeptUntilRescued(repo, id, tip);

  repo.branch("upstream", { up: "up\n" });
  repo.lane("b", { b: "b\n" });
  exits(0, repo.json("land", "b"));
  repo.git("rebase", "--quiet", "upstream");
  assertEquals([gcAll(repo).kept, leftOver(repo)], [[], ""]);
});

test("gc keeps a deleted lane of an aborted landing, and --drop lets it go after saying so", (box) => {
  const repo = box.repo("repo", { f: "0\n" });
  const tip = repo.branch("a", { f: "a\n" });
  repo.commit({ f: "main\n" });
  const { id } = exits(3, repo.json("land", "a")).json;
  assertEquals(
    box.unchangedBy(() => exits(1, repo.json("gc", "--drop", id))).json.error.code,
    "landing-open",
  );
  exits(0, repo.json("abort"));
  repo.git("branch", "-D", "a");
  assertStringIncludes(exits(0, repo.holdfast("gc", "--all", "--yes")).stdout, `holdfast gc --drop ${id}`);
  assertStringIncludes(
    box.unchangedBy(() => exits(1, repo.holdfast("gc", "--drop", id))).stderr,
    tip.slice(0, 7),
  );
  assertEquals([exits(0, repo.json("gc", "--drop", id)).json.removed, leftOver(repo)], [[id], ""]);
});

test("gc keeps a resolution that was committed in the worktree of an aborted landing", (box) => {
  const repo = box.repo("repo", { f: "0\n" });
  repo.branch("a", { f: "a\n" });
  repo.commit({ f: "main\n" });
  const { id, conflict } = exits(3, repo.json("land", "a")).json;
  const resolution = box.at(conflict.worktree.slice(box.path.length)).commit({ f: "both\n" });
  exits(0, repo.json("abort"));
  assertKeptUntilRescued(repo, id, resolution);
});

test("a commit under refs/worktree/ keeps its lane, or its trash if it has no other holder later", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { a: "a\n" });
  const idea = lane.commit({ idea: "idea\n" });
  lane.sh("git update-ref refs/worktree/idea HEAD; git reset -q --hard HEAD^");
  const [row] = exits(0, repo.json("land", "a")).json.lanes;
  assert(row.kept && row.reason.includes(idea.slice(0, 7)), row.reason);

  repo.git("tag", "idea", idea);
  const { id } = exits(0, repo.json("clean")).json;
  repo.git("tag", "-d", "idea");
  assertKeptUntilRescued(repo, id, idea);
});

function laneWithSubmodule(box) {
  const lib = box.repo("lib");
  lib.sh("git switch -q --detach; git commit -q --allow-empty -m release; git tag v1; git switch -q main");
  const repo = box.repo();
  repo.git("submodule", "--quiet", "add", lib.path, "vendor/lib");
  repo.commit({});
  const lane = repo.lane("a", { a: "a\n" });
  lane.git("submodule", "--quiet", "update", "--init");
  return { repo, lane, inner: lane.at("vendor/lib") };
}

test("gc frees a submodule's store that holds only what was fetched", (box) => {
  const { repo } = laneWithSubmodule(box);
  exits(0, repo.json("land", "a"));
  assertEquals([gcAll(repo).kept, leftOver(repo)], [[], ""]);
});

test("gc keeps a submodule's commit that only a local tag holds", (box) => {
  const { repo, inner } = laneWithSubmodule(box);
  const idea = inner.commit({ idea: "idea\n" });
  inner.sh("git tag idea; git checkout -q HEAD^");
  assertKeptUntilRescued(repo, exits(0, repo.json("land", "a")).json.id, idea, repo.at("vendor/lib"));
});

test("gc keeps the submodule's commit and stashes of a worktree whose folder was deleted", (box) => {
  const { repo, lane, inner } = laneWithSubmodule(box);
  const older = inner.sh(
    "echo 1 >README.md; git stash -q; echo 2 >README.md; git stash -q; git rev-parse stash@{1}",
  );
  const fix = inner.commit({ fix: "fix\n" });
  lane.commit({});
  fs.rmSync(lane.path, { recursive: true });
  assertKeptUntilRescued(repo, exits(0, repo.json("land", "a")).json.id, older, repo.at("vendor/lib"));
  assert(repo.at("vendor/lib").git("for-each-ref", "--contains", fix) !== "");
});

test("gc empties trash with files dated in the future, and keeps trash that was written to", (box) => {
  const repo = box.repo("repo", { ".gitignore": "cache\n" });
  const [untouched, written] = ["a", "b"].map((name) => {
    repo.lane(name, { [name]: "x\n" }).sh("mkdir cache; touch -t 209901010000 cache/old cache .");
    return exits(0, repo.json("land", name)).json.id;
  });
  repo.sh(`cd .git/holdfast/trash/${written}/*/files; echo late >>cache/old`);
  const { removed, kept } = gcAll(repo);
  assertEquals([removed, kept.map(({ id }) => id)], [[untouched], [written]]);
});

test("gc keeps an edit that a sync saved in the trash", (box) => {
  const repo = box.repo("repo", { "a.slow": "old\n", z: "old\n", ".gitattributes": "*.slow filter=slow\n" });
  repo.branch("a", { "a.slow": "new\n", z: "new\n" });
  repo.git("config", "filter.slow.smudge", `echo late >> '${repo.file("z")}'; cat`);
  exits(0, repo.json("land", "a"));
  assertStringIncludes(gcAll(repo).kept[0].reason, "written-late");
  assertEquals(repo.sh("cat .git/holdfast/trash/*/written-late-*/z"), "old\nlate");
});

test("gc --all takes as many git calls for 60 landings as for 6, and fewer than 30", (box) => {
  const [few, many] = [6, 60].map((count) => {
    const repo = box.repo(`repo-${count}`);
    for (let at = 0; at < count; at++) {
      repo.lane(`${count}-${at}`, { [at]: "x\n" });
      exits(0, repo.json("land", `${count}-${at}`, "--strategy", STRATEGIES[at % 3]));
    }
    const { stderr } = exits(0, repo.holdfast("gc", "--all", "--yes", "--verbose"));
    assertEquals(leftOver(repo), "");
    return stderr.match(/\bgit [a-z-]+/g).sort();
  });
  assertEquals(many, few);
  assert(many.length < 30, many.join("\n"));
});
