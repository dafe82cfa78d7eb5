import { assertEquals, assertMatch } from "@std/assert";
import { exits, test } from "../support/sandbox.ts";

const PUSH = '*"push --porcelain"*';
/** A reference-transaction hook that kills the server once it has moved the branch. */
const LOSE_THE_ANSWER = 'test "$1" != committed || kill -9 $PPID';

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

const errorOf = (code, result) => exits(code, result).json.error;
const openLandings = (repo) => repo.git("for-each-ref", "refs/holdfast/open/");

test.quick("--push builds on the remote's tip, and pushes before the local target moves", (box) => {
  const [origin, one, two] = twoClones(box);
  origin.script("hooks/pre-receive", `cat '${one.file(".git/refs/heads/main")}' >>'${box.file("seen")}'`);
  const before = one.tip("main");
  assertEquals(exits(0, one.json("land", "from-one", "--push")).json.pushed, true);
  assertEquals([box.read("seen"), one.tip("origin/main")], [`${before}\n`, one.tip("main")]);

  const forecast = box.unchangedBy(() => exits(0, two.json("land", "from-two", "--push", "--dry-run"))).json;
  const { json } = exits(0, two.json("land", "from-two", "--push"));
  assertEquals([forecast.before, json.before, json.after], [
    one.tip("main"),
    one.tip("main"),
    origin.tip("main"),
  ]);
  assertEquals([two.tip("main"), two.read("one"), two.status(), two.branches()], [json.after, "x\n", "", [
    "main",
  ]]);
  const undone = exits(0, two.json("undo"));
  assertEquals(undone.json.mode, "reverted");
  assertMatch(undone.stderr, /The remote has the landing until you push main/);
  assertEquals([two.files("main"), origin.tip("main")], [["README.md", "one"], json.after]);
});

test.quick("a rejected push shows the server's words, and changes nothing", (box) => {
  const [origin, one] = twoClones(box);
  origin.script("hooks/pre-receive", "echo main is frozen; exit 1");
  const { message } = errorOf(1, one.json("land", "from-one", "--push"));
  assertMatch(message, /main has not moved[^]*main is frozen/);
  assertEquals([one.tip("main"), openLandings(one), one.json("log").json.landings], [
    origin.tip("main"),
    "",
    [],
  ]);
});

test("a target that has diverged is refused, and so is an obstacle to the remote's commits, before any push", (box) => {
  const [, one, two] = twoClones(box);
  exits(0, one.json("land", "from-one", "--push"));
  const refusal = () => errorOf(1, box.unchangedBy(() => two.json("land", "from-two", "--push")));
  two.write({ one: "mine\n" });
  assertMatch(refusal().message, /\bone\b/);
  two.commit({ one: null, local: "x\n" });
  assertEquals(refusal().code, "remote-ahead");
});

test("a lost race is built and checked again, by the gate of the new tip, until --wait is over", (box) => {
  const [origin, one, two] = twoClones(box);
  const race = (files) => {
    one.commit(files);
    box.onGitCall(PUSH, `git -C '${one.path}' push -q`);
  };
  const land = (...flags) => two.json("land", "from-two", "--push", ...flags);
  const before = two.tip("main");
  race({ first: "x\n" });
  assertMatch(errorOf(1, land("--wait", "0")).message, /origin has moved on/);
  race({ "holdfast.jsonc": '{ "check": "! test -e two" }' });
  assertEquals([errorOf(1, land()).code, two.tip("main"), openLandings(two)], ["check-failed", before, ""]);
  one.commit({ "holdfast.jsonc": null });
  one.git("push", "-q");
  race({ third: "x\n" });
  exits(0, land());
  assertEquals([origin.tip("main^"), two.tip("main")], [one.tip("main"), origin.tip("main")]);
});

test("a push that meets another's lock on the remote's branch is sent again", (box) => {
  const [origin, one] = twoClones(box);
  origin.write({ "refs/heads/main.lock": "" });
  box.onGitCall(PUSH, `rm '${origin.file("refs/heads/main.lock")}'`, "after");
  exits(0, one.json("land", "from-one", "--push"));
  assertEquals(origin.files("main"), ["README.md", "one"]);
});

test("where landings push, check builds on the remote's target too, and its pass counts", (box) => {
  const [, one, two] = twoClones(box);
  const config = { push: true, strategy: "squash", check: `echo >>'${box.file("runs")}'` };
  one.commit({ "holdfast.jsonc": JSON.stringify(config) });
  one.git("push", "-q");
  two.git("pull", "-q");
  exits(0, one.json("land", "from-one", "--no-check"));
  two.git("fetch", "-q");
  two.lane("a", { a: "a\n" }, "origin/main");
  assertEquals(exits(0, two.json("check", "a")).json.before, one.tip("main"));
  assertMatch(exits(0, two.json("land", "a")).stderr, /main is behind here/);
  assertEquals(box.read("runs"), "\n");
});

test("a push whose answer is lost is settled by looking at the remote", (box) => {
  const [origin, one] = twoClones(box);
  origin.script("hooks/reference-transaction", LOSE_THE_ANSWER);
  assertMatch(
    exits(0, one.json("land", "from-one", "--push")).stderr,
    /although git push reported a failure/,
  );
  assertEquals([one.tip("main"), one.tip("origin/main")], [origin.tip("main"), origin.tip("main")]);
});

for (const hasArrived of [true, false]) {
  for (const command of ["resume", "abort"]) {
    test(`${command} waits for the remote to say that a push has ${hasArrived ? "" : "not "}arrived`, (box) => {
      const [origin, one] = twoClones(box);
      const before = one.tip("main");
      origin.script(
        hasArrived ? "hooks/reference-transaction" : "hooks/pre-receive",
        hasArrived ? LOSE_THE_ANSWER : "kill -9 $PPID",
      );
      box.onGitCall(PUSH, `mv '${origin.path}' '${box.file("away")}'`, "after");
      assertMatch(errorOf(3, one.json("land", "from-one", "--push")).message, /may have arrived/);
      assertEquals([errorOf(3, one.json(command)).code, one.tip("main")], ["fetch-failed", before]);
      box.sh("rm -r away/hooks; mv away origin.git");
      const pushed = origin.tip("main");
      const { mode } = exits(0, one.json(command)).json;
      assertEquals([one.has("one"), one.status(), openLandings(one)], [command === "resume", "", ""]);
      if (command === "resume") {
        assertEquals([one.tip("main"), one.tip("main^")], [origin.tip("main"), before]);
      } else {
        assertEquals([mode, one.tip(hasArrived ? "main^" : "main")], [
          hasArrived ? "reverted" : "nothing",
          pushed,
        ]);
        assertEquals([origin.tip("main"), one.branches()], [pushed, ["from-one", "main"]]);
      }
    });
  }
}

test("a commit on the local target during the push leaves the landing open until a pull", (box) => {
  const [origin, one] = twoClones(box);
  box.onGitCall(PUSH, `git -C '${one.path}' commit -q --allow-empty -m mine`, "after");
  assertEquals(exits(3, one.json("land", "from-one", "--push")).json.pushed, true);
  const pushed = origin.tip("main");
  assertMatch(errorOf(3, one.json("resume")).remedies[0], /git pull --no-rebase origin main/);
  one.git("pull", "-q", "--no-rebase", "--no-edit");
  exits(0, one.json("resume"));
  assertEquals([origin.tip("main"), one.branches()], [pushed, ["main"]]);
});

test("undo reverts a landing that was pushed by hand, and never touches the remote", (box) => {
  const [origin, one] = twoClones(box);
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
