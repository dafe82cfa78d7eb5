import { assertEquals, assertMatch } from "@std/assert";
import { PUBLISH } from "../support/landing.ts";
import { BINARY, exits, test } from "../support/sandbox.ts";

function twoClones(box) {
  box.repo("seed");
  box.git("clone", "-q", "--bare", "seed", "origin.git");
  const clones = ["one", "two"].map((name) => {
    box.git("clone", "-q", "origin.git", name);
    box.at(name).lane(`from-${name}`, { [name]: "x\n" });
    return box.at(name);
  });
  return [box.at("origin.git"), ...clones];
}

test("--push pushes before teardown, and refuses when the remote is ahead", (box) => {
  const [origin, one, two] = twoClones(box);
  origin.script("hooks/pre-receive", `test -d '${box.file("lanes/from-one")}'`);
  assertEquals(exits(0, one.json("land", "from-one", "--push")).json.pushed, true);
  assertEquals([origin.tip("main"), one.tip("origin/main"), one.branches()], [
    one.tip("main"),
    one.tip("main"),
    ["main"],
  ]);
  assertEquals(
    box.unchangedBy(() => exits(1, two.json("land", "from-two", "--push"))).json.error.code,
    "remote-ahead",
  );
});

for (const pull of ["--no-rebase", "--rebase"]) {
  test(`the clone that loses a race stays open, and goes on after git pull ${pull}`, (box) => {
    const [origin, one, two] = twoClones(box);
    box.onGitCall(PUBLISH, `'${BINARY}' -C '${one.path}' land from-one --push --yes`, "after");
    const { json } = exits(3, two.json("land", "from-two", "--push"));
    assertMatch(json.error.remedies[0], /git pull --no-rebase origin main/);
    assertEquals([origin.tip("main"), two.branches()], [one.tip("main"), ["from-two", "main"]]);
    exits(3, two.json("resume"));
    two.git("pull", "-q", "--no-edit", pull, "origin", "main");
    exits(0, two.json("resume"));
    assertEquals([origin.files("main"), two.branches()], [["README.md", "one", "two"], ["main"]]);
  });
}

test("undo never touches the remote: it reverts what was pushed, and moves back what was not", (box) => {
  const [origin, one] = twoClones(box);
  const before = one.tip("main");
  origin.script("hooks/pre-receive", 'rm "$0"; exit 1');
  exits(3, one.json("land", "from-one", "--push"));
  assertEquals([exits(0, one.json("abort")).json.mode, one.tip("main")], ["moved-back", before]);

  exits(0, one.json("land", "from-one"));
  one.git("push", "-q");
  const pushed = origin.tip("main");
  assertEquals([exits(0, one.json("undo")).json.mode, one.tip("main^"), origin.tip("main")], [
    "reverted",
    pushed,
    pushed,
  ]);
});

test("--push after a finished landing pushes it, and a missing remote is refused", (box) => {
  const [origin, one] = twoClones(box);
  exits(0, one.json("land", "from-one"));
  exits(0, one.json("land", "from-one", "--push"));
  assertEquals(origin.tip("main"), one.tip("main"));
  const seed = box.at("seed");
  seed.branch("a", { a: "x\n" });
  assertEquals(
    box.unchangedBy(() => exits(1, seed.json("land", "a", "--push"))).json.error.code,
    "fetch-failed",
  );
});

test('"push": true pushes without the flag, and --no-push overrides it', (box) => {
  const [origin, one] = twoClones(box);
  one.commit({ "holdfast.jsonc": '{ "push": true }' });
  one.branch("local", { local: "x\n" });
  const before = origin.tip("main");
  exits(2, one.json("land", "local", "--push", "--no-push"));
  assertEquals([exits(0, one.json("land", "local", "--no-push")).json.pushed, origin.tip("main")], [
    false,
    before,
  ]);
  assertEquals([exits(0, one.json("land", "from-one")).json.pushed, origin.tip("main")], [
    true,
    one.tip("main"),
  ]);
});
