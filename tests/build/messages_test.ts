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
