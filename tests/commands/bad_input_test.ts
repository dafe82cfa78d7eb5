import { assert, assertEquals, assertMatch } from "@std/assert";
import { BINARY, exits, REAL_GIT, test } from "../support/sandbox.ts";

function assertClearError(box, code, pattern, run) {
  const result = box.unchangedBy(() => exits(code, run()));
  const { schema, ok, error } = result.json;
  assertEquals([schema, ok], [1, false]);
  assertMatch(error.message, pattern);
  assert(error.remedies.length > 0 && error.code !== "internal");
  assert(
    result.stderr.includes(error.message.split("\n")[0]) && !/^\s+at /m.test(result.stderr),
    result.stderr,
  );
}

test.quick("no repository, no folder, no commits", (box) => {
  assertClearError(box, 1, /not in a git repository/, () => box.json("land", "a"));
  assertClearError(box, 1, /no folder/, () => box.json("-C", "nowhere", "land", "a"));
  box.git("init", "-q", "empty");
  assertClearError(box, 1, /target is not clear/, () => box.json("-C", "empty", "land", "a"));
});

test("no git, or one that is too old", (box) => {
  const repo = box.repo();
  assertClearError(
    box,
    1,
    /git could not be started/,
    () => repo.run(BINARY, ["land", "--json"], { env: { PATH: box.file("tmp") } }),
  );
  box.script("tools/bin/git", `[ "$1" = version ] && echo "git version 2.38.1" || exec '${REAL_GIT}' "$@"`);
  assertClearError(box, 1, /needs git 2.39.*2\.38\.1/, () => repo.json("land", "a"));
});

test.quick("an unknown lane, target, flag or value", (box) => {
  const repo = box.repo();
  repo.branch("feature", { a: "a\n" });
  const cases = [
    [1, /no branch featrue. Did you mean feature/, "feature", "featrue"],
    [1, /No branch matches x\/\*/, "x/*"],
    [1, /main is the target/],
    [1, /no branch mian.*Did you mean main/, "feature", "--target", "mian"],
    [1, /no branch nope/, "feature", "--exclude", "nope"],
    [2, /Unknown flag --stratgy. Did you mean --strategy/, "feature", "--stratgy", "merge"],
    [2, /one of merge, squash, rebase/, "feature", "--strategy", "octopus"],
    [2, /--target needs a value/, "feature", "--target"],
    [2, /--wait takes a number/, "feature", "--wait", "soon"],
    [2, /contradict/, "feature", "--check", "true", "--no-check"],
    [2, /contradict/, "feature", "--reapply", "--accept-loss"],
  ];
  for (const [code, pattern, ...args] of cases) {
    assertClearError(box, code, pattern, () => repo.json("land", ...args));
  }
});

test("unrelated histories", (box) => {
  const repo = box.repo();
  repo.git("branch", "stranger", repo.git("commit-tree", "main^{tree}", "-m", "another root"));
  assertClearError(box, 1, /unrelated histories/, () => repo.json("land", "stranger"));
});

test("no identity", (box) => {
  const repo = box.repo();
  repo.branch("a", { a: "a\n" });
  box.write({ "home/.gitconfig": "[user]\nuseConfigOnly = true\n" });
  assertClearError(box, 1, /user\.name/, () => repo.json("land", "a"));
});

test("a broken config is named, with what is wrong", (box) => {
  const repo = box.repo();
  repo.branch("a", { a: "a\n" });
  const cases = [
    ['{"strategy": ', /holdfast\.jsonc: it is not valid JSON/],
    ['{"stratgy": "squash"}', /unknown key "stratgy". Did you mean "strategy"/],
    ['{"protect": "main"}', /"protect" must be a list/],
    ['{"copy": ["../secrets"]}', /"copy" must be a list of paths inside/],
    ["[]", /one object/],
    [`{}${" ".repeat(17 * 1024 * 1024)}`, /limit of 16 MB/],
  ];
  for (const [text, pattern] of cases) {
    repo.commit({ "holdfast.jsonc": text });
    assertClearError(box, 1, pattern, () => repo.json("land", "a"));
  }
});

test("a config with a BOM, CRLF, comments and trailing commas is read", (box) => {
  const config =
    '\ufeff// ours\r\n{\r\n  "target": "stable", /* not main */\r\n  "strategy": "squash",\r\n}\r\n';
  const repo = box.repo("repo", { "holdfast.jsonc": config });
  repo.git("branch", "stable");
  repo.branch("a", { a: "a\n" });
  const { json } = exits(0, repo.json("land", "a"));
  assertEquals([json.target, json.strategy, repo.has("a")], ["stable", "squash", false]);
});

test("the config counts only as committed on the target, and a lane may not break it", (box) => {
  const repo = box.repo("repo", { "holdfast.jsonc": '{"check": "test ! -f bad"}' });
  const lane = repo.lane("a", { bad: "x\n", "holdfast.jsonc": '{"check": "true"}' });
  assertEquals(exits(1, lane.json("land")).json.error.code, "check-failed");
  repo.branch("breaks", { "holdfast.jsonc": '{"chek": "true"}' });
  assertClearError(box, 1, /on the lanes: unknown key "chek"/, () => repo.json("land", "breaks"));
  repo.branch("b", { b: "x\n" });
  repo.write({ "holdfast.jsonc": "{}" });
  assertClearError(box, 1, /uncommitted change/, () => repo.json("land", "b"));
  repo.git("rm", "-qf", "holdfast.jsonc");
  repo.commit({});
  repo.write({ "holdfast.jsonc": "{}" });
  assertClearError(box, 1, /uncommitted change/, () => repo.json("land", "b"));
});

test("the target is the remote's HEAD, else the only usual name, else unclear", (box) => {
  const origin = box.repo("origin");
  origin.git("branch", "-m", "stable");
  box.git("clone", "-q", "origin", "clone");
  const clone = box.at("clone");
  clone.git("branch", "master");
  clone.branch("a", { a: "a\n" }, "stable");
  const target = () => exits(0, clone.json("land", "a", "--dry-run")).json.target;
  assertEquals(target(), "stable");
  clone.git("remote", "remove", "origin");
  assertEquals(target(), "master");
  clone.git("branch", "main");
  assertClearError(box, 1, /any of main, master/, () => clone.json("land", "a"));
});

test("more than 10,000 lanes are refused by the limit", (box) => {
  const repo = box.repo();
  const tip = repo.tip("main");
  repo.write({
    ".git/packed-refs": Array.from({ length: 10_001 }, (_, at) => `${tip} refs/heads/x/${at}\n`).join(""),
  });
  assertClearError(box, 1, /limit of 10,000/, () => repo.json("land", "x/*"));
});
