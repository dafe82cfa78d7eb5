// Conflicts in a lane's own worktree: in `update`, and for a caller who lands from there.
import { assert, assertEquals, assertMatch } from "@std/assert";
import { byRules, projectIn, projectWith, resolutionsOf, ruled } from "../support/rules.ts";
import { exits, test } from "../support/sandbox.ts";
import { resolveIn } from "../support/scratch.ts";
import { install } from "../support/tools.ts";

/** The lane y conflicts with main on the files that have rules, and on `others`. */
function scene(box, config, others = []) {
  const repo = ruled(box, config);
  const files = (name) => ({
    ...projectWith(name),
    ...Object.fromEntries(others.map((path) => [path, name])),
  });
  const lane = repo.lane("y", files("y"));
  repo.commit(files("x"));
  return { repo, lane };
}

test.quick("update applies the rules, with the target's lines first, and the lane can then be rebased in", (box) => {
  const { repo, lane } = scene(box);
  assertEquals(resolutionsOf(exits(0, lane.json("update")).json), byRules("y"));
  assertEquals([projectIn(lane), lane.status(), lane.tip("HEAD^2")], [
    projectWith("x", "y"),
    "",
    repo.tip("main"),
  ]);
  exits(0, repo.json("land", "y", "--strategy", "rebase"));
  assertEquals(projectIn(repo), projectWith("x", "y"));
});

test("update leaves only the rest open, tells it again, and concludes it with the regenerated file", (box) => {
  const { repo, lane } = scene(box, {}, ["f"]);
  assertEquals(exits(3, lane.json("update")).json.conflict.paths, ["f"]);
  assertEquals(lane.git("diff", "--name-only", "--diff-filter=U"), "f\nlock");
  assertMatch(box.unchangedBy(() => exits(3, lane.json("update"))).json.error.message, /unmerged paths: f\./);
  lane.git("add", "--all");
  assertMatch(box.unchangedBy(() => exits(3, lane.json("update"))).json.error.message, /markers in f\./);
  resolveIn(lane);
  repo.commit({ later: "" });
  repo.git("gc", "-q", "--prune=now");
  assert(resolutionsOf(exits(0, lane.json("update")).json).includes("y lock regenerate"));
  assertEquals([projectIn(lane), lane.read("f"), lane.status()], [projectWith("x", "y"), "both\n", ""]);
  assertEquals([lane.tip("HEAD^2"), lane.tryGit("rev-parse", "--verify", "MERGE_HEAD").code], [
    repo.tip("main"),
    128,
  ]);
});

test("update does not conclude a merge that the user began", (box) => {
  const { lane } = scene(box, {}, ["f"]);
  lane.sh("git merge main || git checkout --ours . && git add --all");
  box.unchangedBy(() => exits(1, lane.json("update")));
});

test("update hands the rest to the config's resolve, and verifies what that stages or commits", (box) => {
  const { lane } = scene(box, { resolve: `sh '${box.file("tools/resolve")}'` }, ["f"]);
  const tip = lane.tip("HEAD");
  for (const bad of ["git add f", "exit 1", "git commit -qam markers"]) {
    box.write({ "tools/resolve": bad });
    exits(3, lane.json("update"));
    lane.git("reset", "-q", "--hard", tip);
  }
  box.write({ "tools/resolve": `grep -c 'main: .* change' "$HOLDFAST_CONTEXT" > f; git add f` });
  assertEquals(resolutionsOf(exits(0, lane.json("update")).json), [...byRules("y"), "y f resolve"].sort());
  assertEquals([projectIn(lane), lane.read("f"), lane.status()], [projectWith("x", "y"), "1\n", ""]);
});

/** Follows the first remedies of a stopped landing, in the lane. */
function resolveWhereItStands(lane, { error: { remedies: [update, land, ...others] } }, exitCode) {
  assertEquals(others, []);
  const [conclude] =
    JSON.parse(exits(3, lane.run("/bin/sh", ["-c", `${update} --json`])).stdout).error.remedies;
  resolveIn(lane);
  lane.sh(conclude);
  return exits(exitCode, lane.run("/bin/sh", ["-c", `${land} --json`])).json;
}

test("a caller in the lane resolves there, and the same land takes the open landing's place", (box) => {
  install(box);
  const { repo, lane } = scene(box, {}, ["f"]);
  const { json } = exits(
    3,
    lane.json("land", "--strategy", "squash", "--check", `touch '${box.file("ran")}'`),
  );
  assertMatch(json.error.message, /\n {2}f\n {4}main: \w{7} change .*\n {4}y: \w{7} work of y\n/);
  assertEquals(exits(3, repo.json("resume")).json.error.remedies.filter((one) => one.includes("update")), []);
  // A commit that takes nothing of the other side in does not end the landing.
  lane.commit({ more: "" });
  assertEquals(exits(1, lane.json("land")).json.error.code, "landing-open");

  assertEquals(resolveWhereItStands(lane, json, 0).strategy, "squash");
  assertEquals([projectIn(repo), repo.read("f"), box.has("ran")], [projectWith("x", "y"), "both\n", true]);
  assertEquals([repo.json("status").json.landings, repo.git("worktree", "list").split("\n").length], [[], 2]);
});

test("a caller in the lane gets no scratch checkout, and one outside hears of the conflict before setup", (box) => {
  const repo = box.repo("repo", {
    "holdfast.jsonc": JSON.stringify({ setup: `touch '${box.file("set-up")}'; exit 1` }),
  });
  const lane = repo.lane("y", { f: "y\n" });
  repo.commit({ f: "main\n" });
  const { id, conflict } = exits(3, lane.json("land")).json;
  assertEquals([conflict.worktree, box.has("set-up"), box.has("repo.holdfast")], [null, false, false]);
  assertMatch(lane.json("status").json.next.action, /update y/);

  const { json, stderr } = exits(3, repo.json("resume"));
  assertMatch(stderr, /y conflicts on f\. Setting up[^]*setup exited with 1/);
  assertEquals(json.error.remedies, [`holdfast resume ${id} --yes`, `holdfast abort ${id} --yes`]);
  assertEquals([typeof json.conflict.worktree, box.has("set-up")], ["string", true]);
});

for (const command of ["land", "resume"]) {
  test(`${command} goes on, once the target has lost the commit that the caller's lane conflicted with`, (box) => {
    const repo = box.repo("repo");
    const lane = repo.lane("y", { f: "y\n" });
    repo.commit({ f: "main\n" });
    const { id } = exits(3, lane.json("land")).json;
    repo.git("reset", "-q", "--hard", "HEAD^");
    assertEquals([exits(0, lane.json(command)).json.id, repo.read("f")], [id, "y\n"]);
  });
}

test("a resolution that conflicts with the target is mended in a scratch worktree, also from the lane", (box) => {
  const repo = box.repo("repo");
  const lane = repo.lane("y", { f: "y\n" });
  repo.commit({ f: "main\n" });
  box.sh(`cd '${exits(3, repo.json("land", "y")).json.conflict.worktree}'; echo both >f; git add f`);
  repo.git("reset", "-q", "--hard", "HEAD^");
  // The lane itself no longer conflicts, so `update` would find nothing to resolve.
  const { conflict, error } = exits(3, lane.json("resume")).json;
  assertEquals(error.remedies.filter((one) => one.includes("update")), []);
  box.sh(`cd '${conflict.worktree}'; echo anew >f; git add f`);
  exits(0, lane.json("resume"));
  assertEquals(repo.read("f"), "anew\n");
});

test("a caller in the lane hears of the conflict that the target has now", (box) => {
  const repo = box.repo("repo");
  const lane = repo.lane("y", { f: "y\n", g: "y\n" });
  repo.commit({ f: "main\n" });
  assertEquals(exits(3, lane.json("land")).json.conflict.paths, ["f"]);
  repo.commit({ f: "y\n", g: "main\n" });
  assertEquals(exits(3, lane.json("land")).json.conflict.paths, ["g"]);
});

test("a caller in the lane resolves a conflict with an earlier lane too", (box) => {
  install(box);
  const repo = ruled(box);
  repo.branch("x", { f: "x\n" });
  const lane = repo.lane("y", { f: "y\n" });
  resolveWhereItStands(lane, exits(3, lane.json("land", "x", "y")).json, 0);
  assertEquals(repo.read("f"), "both\n");
});

const NEWS = (...lines) => ["# Changelog", ...lines, "## 1.0.0", "- old"].join("\n\n") + "\n";

function withUnion(box, text) {
  const config = JSON.stringify({ conflicts: { "CHANGELOG.md": "union" } });
  return box.repo("repo", { "holdfast.jsonc": config, "CHANGELOG.md": text });
}

test("a lane goes on and lands after its squashed entry was released, but may not drop a newer one", (box) => {
  const repo = withUnion(box, NEWS("## Unreleased"));
  const lane = repo.lane("a", { "CHANGELOG.md": NEWS("## Unreleased", "- first") });
  exits(0, repo.json("land", "a", "--strategy", "squash", "--keep"));
  lane.commit({ "CHANGELOG.md": NEWS("## Unreleased", "- first\n- second") });
  const released = NEWS("## Unreleased", "## 2.0.0", "- first");
  repo.commit({ "CHANGELOG.md": released });
  const before = lane.tip("HEAD");
  lane.sh("git merge -q --no-commit -X theirs main; git checkout main CHANGELOG.md; git commit -qm merged");
  assertEquals(exits(1, repo.json("land", "a")).json.error.code, "taken-back");

  lane.git("reset", "--quiet", "--hard", before);
  exits(0, repo.json("update", "a"));
  exits(0, repo.json("land", "a"));
  assertEquals(repo.show("main", "CHANGELOG.md"), NEWS("## Unreleased", "- second", "## 2.0.0", "- first"));
});

test("an entry that both sides have does not also go into a release", (box) => {
  const repo = withUnion(box, NEWS("## Unreleased", "### Added", "- kept"));
  repo.lane("a", { "CHANGELOG.md": NEWS("## Unreleased", "### Added", "- kept\n- new") });
  const whole = NEWS("## Unreleased", "### Added", "- new", "## 2.0.0", "### Added", "- kept");
  repo.commit({ "CHANGELOG.md": whole, other: "x\n" });
  exits(0, repo.json("update", "a"));
  assertEquals(repo.show("a", "CHANGELOG.md"), whole);
});
