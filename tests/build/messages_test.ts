import { assertEquals, assertStringIncludes } from "@std/assert";
import { exits, test } from "../support/sandbox.ts";

const lastMessage = (repo) => repo.git("log", "-1", "--format=%B").replace(/\s*Holdfast-Landing:.*/s, "");
const CREDIT = "Co-authored-by: Pair <pair@example.com>";

function laneOfThree(repo, name) {
  const lane = repo.lane(name);
  lane.commit({ [`${name}1`]: "x\n" }, `Add {target} $&\n\nBecause.\n\n${CREDIT}`);
  lane.commit({ [`${name}2`]: "x\n" }, `Test it\n\nAt length.\n\n${CREDIT}`);
  lane.commit({ [`${name}3`]: "x\n" }, "fix: a typo");
}

test.quick("a squash has its first commit's message, lists the others, and keeps their credits as trailers", (box) => {
  const repo = box.repo();
  laneOfThree(repo, "a");
  exits(0, repo.json("land", "a", "--strategy", "squash"));
  assertEquals(lastMessage(repo), `Add {target} $&\n\nBecause.\n\n* Test it\n* fix: a typo\n\n${CREDIT}`);
  assertStringIncludes(repo.git("log", "-1", "--format=%(trailers)"), CREDIT);
});

test("the key message is a template, which -m overrides and may use too", (box) => {
  const repo = box.repo("repo", { "holdfast.jsonc": '{"message": "{lane}: {subject} -> {target}"}' });
  const landed = (name, ...flags) => {
    laneOfThree(repo, name);
    exits(0, repo.json("land", name, ...flags));
    return lastMessage(repo);
  };
  assertEquals(landed("a"), "a: Add {target} $& -> main");
  assertStringIncludes(
    landed("b", "--strategy", "squash"),
    "b: Add {target} $& -> main\n\nBecause.\n\n* Test it\n",
  );
  assertEquals(landed("c", "--strategy", "squash", "-m", "Land {lane} {as is}"), "Land c {as is}");
  assertEquals(landed("d", "--strategy", "rebase"), "fix: a typo");

  repo.commit({ "holdfast.jsonc": '{"message": "Land {branch}"}' });
  assertStringIncludes(
    exits(1, repo.json("verify", "a")).json.error.message,
    "{lane}, {subject} and {target}",
  );
});

function squashed(repo, name, messages, ...flags) {
  const lane = repo.lane(name);
  for (const [at, message] of messages.entries()) lane.commit({ [`${name}${at}`]: "x\n" }, message);
  exits(0, repo.json("land", name, "--strategy", "squash", ...flags));
  return lastMessage(repo);
}

test("a squash keeps the footers of every commit once, and git reads its trailers", (box) => {
  const repo = box.repo();
  const breaking =
    "BREAKING CHANGE: the old call is gone,\nand so is its flag.\n\nBefore: old()\nAfter: fresh()";
  const folded = "Reviewed-by: One\n  and Two";
  const message = squashed(repo, "a", [
    "feat: add a call\n\nNote: this is prose.\n\nSo is this.\n\nFixes #12\nChange-Id: I1",
    `feat: drop the old call\n\nLeft out.\n\n${breaking}\n\nRefs: #7\n${CREDIT}`,
    `fix: mend it\r\n\r\nLeft out, but it closes o/r#3.\r\nFixes #12\r\nResolves: JIRA-4\r\n`,
    `refactor(api)!: rename the flag\n\n${folded}\nChange-Id: I2\nHoldfast-Landing: old`,
  ]);
  const trailers = `Change-Id: I1\nRefs: #7\n${CREDIT}\nResolves: JIRA-4\n${folded}`;
  assertEquals(message.split("\n\n"), [
    "feat: add a call",
    "Note: this is prose.",
    "So is this.",
    "* feat: drop the old call\n* fix: mend it\n* refactor(api)!: rename the flag",
    ...breaking.split("\n\n"),
    "BREAKING CHANGE: rename the flag",
    "Fixes #12\nCloses o/r#3",
    trailers,
  ]);
  assertStringIncludes(repo.git("log", "-1", "--format=%(trailers)"), `${trailers}\nHoldfast-Landing: `);
  exits(0, repo.json("verify", "a"));
  assertEquals(
    squashed(repo, "b", [`feat!: go\n\nFixes #1\n${CREDIT}`], "-m", "Land it"),
    "Land it\n\nBREAKING CHANGE: go\n\nFixes #1",
  );
});

test("a squash takes its subject from the first commit that is finished and amends no other", (box) => {
  const repo = box.repo();
  const unfinished = ["WIP: parser", "fixup! x\n\nFixes #1", "squash! x", "amend! x", "[wip]", "chore: wip"];
  assertEquals(
    squashed(repo, "a", [...unfinished, "Wipe the cache\n\nBecause.", "More"]),
    "Wipe the cache\n\nBecause.\n\n* WIP: parser\n* [wip]\n* chore: wip\n* More\n\nFixes #1",
  );
  assertEquals(squashed(repo, "b", ["fixup! x", "wip"]), "wip");
  assertEquals(squashed(repo, "c", ["fixup! x"]), "fixup! x");
});
