import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import fs from "node:fs";
import {
  assertNoAdviceToCommitOrDiscard,
  killedAfterPublish,
  killedAt,
  PUBLISH,
} from "../support/landing.ts";
import { exits, test } from "../support/sandbox.ts";

const codes = ({ json }) => [...new Set(json.findings.map(({ code }) => code))];

test.quick("doctor finds and mends a lag that another tool left, and land will not build on it", (box) => {
  const repo = box.repo();
  assertEquals(codes(exits(0, repo.json("doctor"))), []);
  repo.branch("b", { b: "b\n" });
  repo.git("update-ref", "refs/heads/main", repo.branch("a", { a: "a\n" }));
  assertEquals(codes(box.unchangedBy(() => exits(1, repo.json("doctor")))), ["lagging-checkout"]);
  const refused = box.unchangedBy(() => exits(1, repo.json("land", "b")));
  assertNoAdviceToCommitOrDiscard(refused);
  assertEquals(refused.json.error.remedies, ["holdfast doctor --fix --yes"]);

  repo.write({ "README.md": "mine\n" });
  box.unchangedBy(() => exits(1, repo.json("doctor", "--fix")));
  exits(0, repo.json("doctor", "--fix", "--keep-edits"));
  assertEquals([repo.has("a"), repo.status()], [true, " M README.md"]);
});

test("doctor mends what a killed landing left, and the landing can still be resumed", (box) => {
  for (
    const [name, kill, fault] of [
      ["after", (repo) => killedAfterPublish(repo, "a"), "lagging-checkout"],
      ["before", (repo) => killedAt(repo, PUBLISH, "before", "land", "a"), "unfinished-move"],
    ]
  ) {
    const repo = box.repo(name);
    repo.branch("a", { a: "a\n" });
    kill(repo);
    assertEquals(codes(exits(1, repo.json("doctor"))), ["dead-lock", fault, "open-landing"]);
    box.unchangedBy(() => exits(1, repo.holdfast("doctor", "--fix")));
    exits(0, repo.json("doctor", "--fix"));
    assertEquals([repo.status(), repo.has(".git/index.lock")], ["", false]);
    exits(0, repo.json("resume"));
  }
});

test("doctor clears a half-made worktree that breaks git", (box) => {
  const repo = box.repo();
  repo.lane("broken").write({ mine: "mine\n" });
  repo.write({ ".git/worktrees/broken/commondir": "" });
  assertEquals(exits(1, repo.json("land", "broken")).json.error.remedies, ["holdfast doctor --fix --yes"]);
  exits(0, repo.json("doctor", "--fix"));
  repo.git("worktree", "list");
  assertEquals([repo.branches(), box.sh("find . -name mine -exec cat {} +")], [["broken", "main"], "mine"]);
});

for (const command of [["doctor", "--fix"], ["start", "a", "--recover"]]) {
  test(`${command[0]} frees the folder of a worktree whose .git file git had made, but not filled`, (box) => {
    const repo = box.repo();
    const { path } = exits(0, repo.json("start", "a")).json;
    box.sh(`rm -r '${path}'; mkdir '${path}'; : >'${path}/.git'`);
    repo.sh("cd .git/worktrees/a; rm -r HEAD commondir index; echo 'holdfast is starting a' >locked");
    exits(0, repo.json(...command));
    assertEquals(exits(0, repo.json("start", "a", "--recover")).json.path, path);
    assertEquals(box.sh(`git -C '${path}' status --short --branch`), "## a");
  });
}

test("doctor deregisters a missing worktree, unless it is locked or still holds work", (box) => {
  const repo = box.repo();
  const lanes = ["gone", "staged", "detached", "locked"].map((name) => repo.lane(name, { [name]: "x\n" }));
  lanes[1].write({ wip: "wip\n" }).git("add", "wip");
  lanes[2].sh("git switch -q --detach; git commit -q --allow-empty -m loose");
  repo.git("worktree", "lock", lanes[3].path);
  for (const { path } of lanes) fs.rmSync(path, { recursive: true });
  const { json } = exits(1, repo.json("doctor", "--fix"));
  assertEquals(json.findings.map(({ state }) => state).sort(), ["fixed", "manual", "manual", "note"]);
  assert(!repo.git("worktree", "list").includes("gone") && repo.branches().includes("gone"));
  assertStringIncludes(json.error.remedies.join("\n"), "holdfast start staged --recover");
  exits(0, repo.json("start", "staged", "--recover"));
  assertEquals(lanes[1].status(), "A  wip");
});

test("doctor reports a config that land would refuse", (box) => {
  const repo = box.repo();
  for (
    const [text, words] of [['{ "chek": "true" }', "check"], ['{\n"batch": 1\n"check": "true" }', "line 3"], [
      '{ "target": "mian" }',
      "mian",
    ]]
  ) {
    repo.commit({ "holdfast.jsonc": text });
    const { findings } = exits(1, repo.json("doctor")).json;
    assertEquals(findings.map(({ state }) => state), ["manual"]);
    assertStringIncludes(findings[0].message, words);
  }
});

test("doctor finds no fault in a repository whose target has to be named", (box) => {
  const repo = box.repo();
  repo.git("branch", "-m", "develop");
  assertEquals(codes(exits(0, repo.json("doctor"))), []);
});
