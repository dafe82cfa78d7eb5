// A file with a rule, where git merges without a conflict and breaks the rule.
import { assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { states } from "../support/landing.ts";
import { resolutionsOf } from "../support/rules.ts";
import { exits, STRATEGIES, test } from "../support/sandbox.ts";
import { configured, stopAtConflict } from "../support/scratch.ts";

const LOG = "docs/a [b]/CHANGELOG.md";
const CONFLICTS = { "*.md": "union", "*.json": "json" };
const log = (unreleased, released = "") =>
  `# Changes\n\n## Unreleased\n\n${unreleased}${released}## 1.0\n\n- first\n`;
const RELEASE = "## 1.1\n\n- one\n\n";

/** main cuts a release, and the lane a adds an entry that git would put into that release. */
function released(box, config) {
  const repo = configured(box, { conflicts: CONFLICTS, ...config }, { [LOG]: log("- one\n\n") });
  const lane = repo.lane("a", { [LOG]: log("- one\n- new\n\n") });
  repo.commit({ [LOG]: log("", RELEASE) });
  return { repo, lane };
}

const manifest = (first, last) =>
  `${
    JSON.stringify({ ...first && { qs: first }, a: 1, b: 1, c: 1, d: 1, ...last && { qs: last } }, null, 2)
  }\n`;

/** main and the lane a add one key, far apart and with different values. */
function keyTwice(box) {
  const repo = configured(box, { conflicts: CONFLICTS }, { "p.json": manifest() });
  const lane = repo.lane("a", { "p.json": manifest(null, 4) });
  repo.commit({ "p.json": manifest(3) });
  return { repo, lane };
}

for (const strategy of STRATEGIES) {
  test(`${strategy}: an entry stays out of a release, and its lane counts as landed until it is undone`, (box) => {
    const { repo } = released(box, { strategy });
    assertEquals(exits(0, repo.json("land", "a", "--dry-run")).json.conflicts, []);
    assertEquals(resolutionsOf(exits(0, repo.json("land", "a", "--keep")).json), [`a ${LOG} union`]);
    assertEquals(repo.read(LOG), log("- new\n\n", RELEASE));
    assertEquals(states(exits(0, repo.json("verify", "a")).json), { a: "landed" });
    repo.commit({ later: "" });
    exits(0, repo.json("undo"));
    assertEquals(repo.read(LOG), log("", RELEASE));
    assertEquals(states(exits(1, repo.json("verify", "a")).json), { a: "reverted" });
  });
}

test("update keeps the entry out of the release too", (box) => {
  const { repo, lane } = released(box);
  assertEquals(resolutionsOf(exits(0, lane.json("update")).json), [`a ${LOG} union`]);
  assertEquals([lane.read(LOG), lane.status()], [log("- new\n\n", RELEASE), ""]);
  exits(0, repo.json("land", "a"));
  assertEquals(repo.read(LOG), log("- new\n\n", RELEASE));
});

test("the rule holds for a file that was renamed, and over git's own union driver", (box) => {
  const { repo } = released(box);
  repo.git("mv", LOG, "NEWS.md");
  repo.commit({ ".gitattributes": "*.md merge=union\n" });
  exits(0, repo.json("land", "a"));
  assertEquals(repo.read("NEWS.md"), log("- new\n\n", RELEASE));
});

test("the rule holds where a merge has two bases", (box) => {
  const repo = configured(box, { conflicts: CONFLICTS }, { [LOG]: log("") });
  const lane = repo.lane("a", { [LOG]: log("- one\n\n") });
  const other = repo.commit({ other: "" });
  repo.git("merge", "-q", "--no-edit", "a");
  lane.git("merge", "-q", "--no-edit", other);
  lane.commit({ [LOG]: log("- one\n- new\n\n") });
  repo.commit({ [LOG]: log("", RELEASE) });
  exits(0, repo.json("land", "a"));
  assertEquals(repo.read(LOG), log("- new\n\n", RELEASE));
});

test("a merge that keeps its rule is git's own, and names no resolution", (box) => {
  const repo = configured(box, { conflicts: CONFLICTS }, { "p.json": manifest() });
  repo.branch("a", { "p.json": manifest(null, 4) });
  repo.commit({ "p.json": manifest().replace('"a"', '"z"') });
  assertEquals(exits(0, repo.json("land", "a")).json.resolutions, []);
  assertEquals(repo.read("p.json"), manifest(null, 4).replace('"a"', '"z"'));
});

test.quick("what the rule cannot mend is a conflict like any other: predicted, marked, resolved and remembered", (box) => {
  const { repo } = keyTwice(box);
  assertEquals(repo.json("status").json.lanes[0].conflicts, [{ with: "main", paths: ["p.json"] }]);
  const forecast = box.unchangedBy(() => exits(1, repo.json("land", "a", "--dry-run"))).json;
  assertEquals(forecast.conflicts, [{ between: ["main", "a"], paths: ["p.json"] }]);

  const { json, checkout } = stopAtConflict(repo, "land", "a");
  assertMatch(
    json.error.message,
    /git merges p.json without a conflict, but then the key "qs" would be there twice/,
  );
  assertEquals([checkout.status(), checkout.show(":3", "p.json")], ["UU p.json", manifest(null, 4)]);
  assertStringIncludes(
    checkout.read("p.json"),
    '<<<<<<< main\n  "d": 1\n=======\n  "d": 1,\n  "qs": 4\n>>>>>>> a\n',
  );
  checkout.git("add", "--all");
  assertMatch(exits(3, repo.json("resume")).json.error.message, /markers in p.json/);
  checkout.write({ "p.json": manifest(4) }).git("add", "--all");
  exits(0, repo.json("resume"));
  exits(0, repo.json("undo"));
  assertEquals(resolutionsOf(exits(0, repo.json("land", "a")).json), ["a p.json remembered"]);
  assertEquals(repo.read("p.json"), manifest(4));
});

test("update leaves such a conflict open in the lane, and concludes it", (box) => {
  const { repo, lane } = keyTwice(box);
  repo.git("branch", "twin", "a");
  assertEquals(exits(3, lane.json("update")).json.conflict.paths, ["p.json"]);
  assertEquals(lane.status(), "UU p.json");
  assertMatch(lane.read("p.json"), /<<<<<<< a\n[^=]*"qs": 4\n=======/);
  lane.write({ "p.json": manifest(4) }).git("add", "--all");
  assertEquals(resolutionsOf(exits(0, lane.json("update")).json), ["a p.json person"]);
  assertEquals(resolutionsOf(exits(0, repo.json("land", "twin", "--dry-run")).json), [
    "twin p.json remembered",
  ]);
});

test("status predicts such a conflict between two lanes, and one that union cannot settle", (box) => {
  const toml = (version) => ({ "a.toml": `[a]\n${version ? `qs = ${version}\n` : ""}` });
  const repo = configured(box, { conflicts: { ...CONFLICTS, "*.toml": "union" } }, {
    "p.json": manifest(),
    ...toml(),
  });
  repo.lane("a", { "p.json": manifest(3), ...toml(3) });
  repo.lane("b", { "p.json": manifest(null, 4), ...toml(4) });
  assertEquals(repo.json("status").json.lanes[0].conflicts, [{ with: "b", paths: ["a.toml", "p.json"] }]);
  assertEquals(exits(3, repo.json("land", "a", "b")).json.conflict.paths, ["a.toml", "p.json"]);
});

test("a revert does not bring a key back that later work has added elsewhere", (box) => {
  const repo = configured(box, { conflicts: CONFLICTS }, { "p.json": manifest(3) });
  repo.branch("a", { "p.json": manifest() });
  exits(0, repo.json("land", "a"));
  repo.commit({ "p.json": manifest(null, 4) });
  const { error } = box.unchangedBy(() => exits(1, repo.json("undo"))).json;
  assertMatch(error.message, /the key "qs" would be there twice/);
});

test("where a heading was renamed, whoever resolves the conflict may put the entry under the new one", (box) => {
  const file = (heading, more = "") => ({ [LOG]: `# Changes\n\n## ${heading}\n\n- one\n- two\n${more}` });
  const repo = configured(box, { conflicts: CONFLICTS }, file("Fixs"));
  repo.branch("a", file("Fixs", "- new\n"));
  repo.commit(file("Fixes"));
  const { json, checkout } = stopAtConflict(repo, "land", "a");
  assertMatch(json.error.message, /"- new" was added under "## Fixs", and would lie under "## Fixes"/);
  checkout.write(file("Fixes", "- new\n")).git("add", "--all");
  assertMatch(exits(3, repo.json("resume")).json.error.message, /would lie under "## Fixes"/);
  exits(0, repo.json("resume", "--accept-loss"));
  assertEquals(repo.read(LOG), file("Fixes", "- new\n")[LOG]);
});
