// What the remote has dropped does not go back there, neither as it was nor as a copy.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { forgeScene, openRequest, stopsWith } from "../support/forge.ts";
import { exits, test } from "../support/sandbox.ts";
import { landNew } from "../support/scratch.ts";
import { followRemedy } from "../support/stack.ts";
import { configuredTeam } from "../support/team.ts";

const REWINDS = {
  "the local target": () => {},
  "the local target, after a fetch": (repo) => repo.git("fetch", "--quiet"),
  "a lane alone": (repo) => repo.sh("git fetch -q; git reset -q --hard origin/main"),
};

for (const [holder, tidy] of Object.entries(REWINDS)) {
  for (const flag of ["--push", "--pr"]) {
    test(`land ${flag} does not bring back what the remote has dropped, from ${holder}`, (box) => {
      const { repo, origin, push } = configuredTeam(box, {});
      push({ secret: "x\n" });
      box.sh("rm -rf repo; git clone -q origin repo");
      repo.branch("b", { b: "b\n" });
      origin.git("update-ref", "refs/heads/main", "main~1");
      tidy(repo);
      const refs = origin.git("for-each-ref");
      assertEquals(exits(1, repo.json("land", "b", flag)).json.error.code, "remote-rewound");
      assertEquals(origin.git("for-each-ref"), refs);
      exits(flag === "--pr" ? 3 : 0, repo.json("land", "b", flag, "--allow-rewound"));
    });
  }
}

for (const flag of ["--push", "--pr"]) {
  test(`land ${flag} goes by the remote as it is, and not by a last fetch that had more`, (box) => {
    const { repo, origin, push } = configuredTeam(box, {});
    push({ dropped: "x\n" });
    repo.sh("git fetch -q; git branch --no-track b origin/main");
    origin.git("update-ref", "refs/heads/main", "main~1");
    const args = ["land", "b", flag, "--strategy", "rebase"];
    assertEquals(exits(1, repo.json(...args)).json.error.code, "remote-rewound");
    exits(flag === "--pr" ? 3 : 0, repo.json(...args, "--allow-rewound"));
  });
}

test("after a rewind, lanes without the dropped commits land, also on a remote that is only a URL", (box) => {
  const { repo, origin } = configuredTeam(box, { push: true });
  repo.sh(
    `git remote remove origin; git config branch.main.remote '${origin.path}'; git config branch.main.merge refs/heads/main`,
  );
  repo.branch("b", { b: "b\n" });
  landNew(repo, "secret");
  origin.git("update-ref", "refs/heads/main", "main~1");
  const { error } = exits(1, repo.json("land", "b")).json;
  repo.sh(/git rebase --onto \w+ \w+/.exec(error.remedies[0])[0] + " main");
  exits(0, repo.json("land", "b"));
  assertEquals(origin.files("main"), ["b", "f", "holdfast.jsonc"]);
});

function refused(repo, ...args) {
  const { error } = exits(1, repo.json(...args)).json;
  assertEquals(error.code, "remote-rewound", error.message);
  return error;
}

/** Runs the rebases that a remedy names, each in its branch's checkout. */
function takeOut(remedy, checkouts) {
  const ways = [...remedy.matchAll(/In a checkout of (\w+), run (git rebase --onto \w+ \w+)/g)];
  assertEquals(ways.map(([, name]) => name), Object.keys(checkouts));
  for (const [, name, command] of ways) checkouts[name].sh(command);
}

for (const strategy of ["squash", "rebase"]) {
  test(`a lane whose ${strategy} the remote has dropped does not bring that work back`, (box) => {
    const { repo, origin, push } = configuredTeam(box, { push: true, strategy });
    const lane = repo.lane("s", { secret: "x\n" });
    lane.commit({ second: "x\n" });
    push({ other: "x\n" });
    const before = origin.tip("main");
    exits(0, repo.json("land", "s", "--keep"));
    origin.git("update-ref", "refs/heads/main", before);
    lane.commit({ more: "x\n" });
    takeOut(refused(repo, "land", "s").remedies[0], { main: repo, s: lane });
    exits(0, repo.json("land", "s"));
    assertEquals(origin.files("main"), ["f", "holdfast.jsonc", "more", "other"]);
  });
}

test("nor does a lane whose squash by another tool was dropped, even after a rebase", (box) => {
  const { repo, origin, push } = configuredTeam(box, { push: true });
  const lane = repo.lane("s", { secret: "x\n" });
  lane.commit({ second: "x\n" });
  repo.sh("git merge -q --squash s; git commit -qm squashed; git push -q");
  lane.commit({ more: "x\n" });
  origin.git("update-ref", "refs/heads/main", "main~1");
  push({ other: "x\n" });
  repo.sh("git fetch -q; git reset -q --hard origin/main");
  assertStringIncludes(refused(repo, "land", "s").message, '"squashed". They are in s.');
  lane.git("rebase", "--quiet", "main");
  takeOut(refused(repo, "land", "s").remedies[0], { s: lane });
  exits(0, repo.json("land", "s"));
  assertEquals(origin.files("main"), ["f", "holdfast.jsonc", "more", "other"]);
});

/** The remote had a commit with the file `secret`, which the clone has pulled, and has gone on without it. */
function afterRemoval(box, makeLane) {
  const scene = configuredTeam(box, { push: true });
  scene.push({ secret: "x\n" });
  scene.repo.git("pull", "--quiet");
  const lane = makeLane(scene.repo);
  box.at("other").sh("git reset -q --hard HEAD^; git push -q --force");
  scene.push({ other: "x\n" });
  scene.repo.sh("git fetch -q; git reset -q --hard origin/main");
  return { ...scene, lane };
}

test("a plain rebase copies a dropped commit, and the copy is refused too", (box) => {
  const { repo, origin, lane } = afterRemoval(box, (repo) => repo.lane("b", { b: "b\n" }));
  lane.git("rebase", "--quiet", "origin/main");
  takeOut(refused(repo, "land", "b").remedies[0], { b: lane });
  exits(0, repo.json("land", "b"));
  assertEquals(origin.files("main"), ["b", "f", "holdfast.jsonc", "other"]);
});

test("the remedy for a copy above the lane's own work does not take that work out", (box) => {
  const { repo, origin } = afterRemoval(box, (repo) => repo.git("tag", "old"));
  const lane = repo.lane("b", { b: "b\n" });
  lane.git("cherry-pick", "old");
  assertMatch(refused(repo, "land", "b").remedies[0], /drop \w+ with git rebase --interactive \w+\.$/);
  exits(0, repo.json("land", "b", "--allow-rewound"));
  assert(origin.files("main").includes("secret"));
});

for (const strategy of ["squash", "rebase"]) {
  test(`a lane whose ${strategy} the remote has only rewritten goes on`, (box) => {
    const { repo, origin, push } = configuredTeam(box, { push: true, strategy });
    const lane = repo.lane("a", { a: "a\n" });
    push({ secret: "x\n" });
    exits(0, repo.json("land", "a", "--keep"));
    box.at("other").sh("git pull -q; git rebase -q --onto HEAD~2 HEAD~1; git push -q --force");
    repo.sh("git fetch -q; git reset -q --hard origin/main");
    lane.commit({ more: "x\n" });
    exits(0, repo.json("land", "a"));
    assertEquals(origin.files("main"), ["a", "f", "holdfast.jsonc", "more"]);
  });
}

test("a lane that was amended to leave the secret out lands", (box) => {
  const { repo, origin } = configuredTeam(box, { push: true, strategy: "squash" });
  const lane = repo.lane("s", { secret: "x\n", good: "x\n" });
  exits(0, repo.json("land", "s", "--keep"));
  origin.git("update-ref", "refs/heads/main", "main~1");
  repo.sh("git fetch -q; git reset -q --hard origin/main");
  lane.sh("git rm -q secret; git commit -q --amend --no-edit");
  exits(0, repo.json("land", "s"));
  assertEquals(origin.files("main"), ["f", "good", "holdfast.jsonc"]);
});

for (const isPulled of [true, false]) {
  test(`an open request that has a dropped commit stops wait and resume, ${isPulled ? "pulled" : "never fetched"}`, (box) => {
    const { repo, origin, work, merge } = forgeScene(box);
    work("main", "echo x > secret; git add secret; git commit -qm secret");
    if (isPulled) repo.git("pull", "--quiet", "origin", "main");
    const { pullRequest: { branch } } = openRequest(repo, "a");
    origin.git("update-ref", "refs/heads/main", "main~1");
    if (isPulled) repo.git("reset", "--quiet", "--hard", "HEAD^");
    stopsWith("remote-rewound", repo, "wait", "--timeout", "1");
    const { error } = stopsWith("remote-rewound", repo, "resume");
    assertMatch(error.message, /"secret"\. They are in the pull request\./);
    followRemedy(repo, `${error.remedies[0]} || [ $? = 3 ]`);
    merge(branch);
    exits(0, repo.json("wait"));
    assertEquals(origin.files("main"), ["holdfast.jsonc", "of-a", "shared"]);
  });
}

test("a request that was allowed its dropped commits waits for review", (box) => {
  const { repo, origin, work } = forgeScene(box);
  work("main", "echo x > secret; git add secret; git commit -qm secret");
  repo.git("pull", "--quiet", "origin", "main");
  origin.git("update-ref", "refs/heads/main", "main~1");
  openRequest(repo, "a", "--allow-rewound");
  stopsWith("in-review", repo, "resume");
});
