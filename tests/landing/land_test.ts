import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { exits, STRATEGIES, test } from "../support/sandbox.ts";
import { needs } from "../support/tools.ts";
import { numbered, states } from "../support/landing.ts";

for (const strategy of STRATEGIES) {
  test(`${strategy}: lands lanes, brings the checkout along and removes them`, (box) => {
    const repo = box.repo("repo", { shared: numbered() });
    const a = repo.lane("a", { a: "a\n", shared: numbered({ 2: "a" }) });
    a.commit({ a2: "a2\n" });
    const b = repo.lane("b", { b: "b\n", shared: numbered({ 18: "b" }) });
    const before = repo.tip("main");

    const { json } = exits(0, repo.json("land", "a", "b", "--strategy", strategy));
    assertEquals([json.schema, json.ok, json.target, json.before, json.after], [
      1,
      true,
      "main",
      before,
      repo.tip("main"),
    ]);
    assertEquals(json.lanes.map(({ name, state, kept }) => [name, state, kept]), [["a", "landed", false], [
      "b",
      "landed",
      false,
    ]]);
    assertEquals(repo.files("main"), ["a", "a2", "b", "shared"]);
    assertEquals(repo.read("shared"), numbered({ 2: "a", 18: "b" }));
    assertEquals([repo.status(), repo.branches(), a.has(), b.has()], ["", ["main"], false, false]);
    const parents = repo.git("log", "--first-parent", "--format=%p", `${before}..`).split("\n").map((p) =>
      p.split(" ").length
    );
    assertEquals(parents, { merge: [2, 2], squash: [1, 1], rebase: [1, 1, 1] }[strategy]);
    const trailers = repo.git("log", "-1", "--format=%(trailers)");
    assertEquals(trailers, `Holdfast-Landing: ${json.id}\nOriginal: ${json.lanes[1].tip}\n`);
    repo.git("fsck", "--strict");
  });

  test(`${strategy}: stacked lanes land in any order`, (box) => {
    const repo = box.repo();
    repo.branch("low", { f: "1\n", gone: "x\n" });
    repo.branch("mid", { f: "2\n", gone: null }, "low");
    repo.branch("top", { f: "3\n" }, "mid");
    repo.commit({ other: "o\n" });
    const { json } = exits(0, repo.json("land", "top", "low", "mid", "--strategy", strategy));
    assertEquals(json.lanes.map(({ name }) => name), ["low", "mid", "top"]);
    assertEquals([repo.files("main"), repo.read("f")], [["README.md", "f", "other"], "3\n"]);
    exits(0, repo.json("land", "top", "low", "mid"));
  });

  for (const rival of ["lane", "hotfix"]) {
    test(`${strategy}: a conflict with a ${rival} lands nothing, and a dry run predicts it`, (box) => {
      const repo = box.repo("repo", { f: "base\n" });
      const lanes = ["l1", "l2", "l3", "l4", "l5"];
      for (const name of lanes) {
        repo.branch(
          name,
          name === "l3" || (name === "l1" && rival === "lane") ? { f: `${name}\n` } : { [name]: "x\n" },
        );
      }
      if (rival === "hotfix") repo.commit({ f: "hotfix\n" });
      const before = repo.tip("main");
      const objects = repo.git("count-objects", "-v");
      const dry = box.unchangedBy(() =>
        exits(1, repo.json("land", ...lanes, "--strategy", strategy, "--dry-run"))
      ).json;
      assertEquals(repo.git("count-objects", "-v"), objects);
      assertEquals(states(dry), { l1: "ready", l2: "ready", l3: "conflict", l4: "ready", l5: "ready" });
      assertEquals(dry.conflicts, [{ between: [rival === "lane" ? "l1" : "main", "l3"], paths: ["f"] }]);

      const { json } = exits(3, repo.json("land", ...lanes, "--strategy", strategy));
      assertEquals([json.error.code, json.conflict.lane, json.conflict.paths, json.after], [
        "conflict",
        "l3",
        ["f"],
        null,
      ]);
      assert(json.error.remedies.includes(`holdfast resume ${json.id} --yes`));
      assertEquals([repo.tip("main"), repo.status(), repo.branches().length], [before, "", 6]);
    });
  }

  test(`${strategy}: a lane that goes on after it landed does not conflict with itself`, (box) => {
    const repo = box.repo();
    const lane = repo.lane("a", { added: "1\n", edited: "1\n" });
    exits(0, repo.json("land", "a", "--strategy", strategy, "--keep"));
    lane.commit({ added: null, edited: "2\n" });
    exits(0, repo.json("land", "a", "--strategy", strategy));
    assertEquals([repo.files("main"), repo.read("edited")], [["README.md", "edited"], "2\n"]);
  });

  test(`${strategy}: commits are signed when git is set to sign`, (box) => {
    const repo = box.repo();
    repo.branch("a", [{ a: "1\n" }, { a: "2\n" }]);
    repo.commit({ other: "o\n" });
    const before = repo.tip("main");
    box.sh(`ssh-keygen -q -t ed25519 -N '' -f key; echo "test@example.com $(cat key.pub)" > signers`);
    const settings = {
      "gpg.format": "ssh",
      "user.signingKey": box.file("nothing"),
      "commit.gpgSign": "true",
    };
    for (const [key, value] of Object.entries(settings)) repo.git("config", key, value);
    const refused = box.unchangedBy(() => exits(1, repo.json("land", "a", "--strategy", strategy)));
    assertEquals(refused.json.error.code, "signing-failed");

    repo.git("config", "user.signingKey", box.file("key"));
    repo.git("config", "gpg.ssh.allowedSignersFile", box.file("signers"));
    exits(0, repo.json("land", "a", "--strategy", strategy));
    assertMatch(repo.git("log", "--first-parent", "--format=%G?", `${before}..`), /^G(\nG)?$/);
  }, needs("ssh-keygen"));
}

test.quick("rebase and squash keep the authors", (box) => {
  for (const strategy of ["rebase", "squash"]) {
    const repo = box.repo(strategy);
    const lane = repo.lane(strategy);
    for (const who of ["One", "Two"]) {
      lane.write({ [who]: "x\n" }).git("add", who);
      lane.git(
        "commit",
        "-qm",
        `by ${who}`,
        `--author=${who} <${who}@example.com>`,
        "--date=@1000000000 +0230",
      );
    }
    exits(0, repo.json("land", strategy, "--strategy", strategy));
    const log = repo.git(
      "log",
      "--date=raw",
      "--format=%an %ad %cn %(trailers:key=Co-authored-by,valueonly,separator=%x2C)",
    );
    const expected = strategy === "rebase"
      ? ["Two 1000000000 +0230 Test ", "One 1000000000 +0230 Test "]
      : ["One 1000000000 +0230 Test Two <Two@example.com>"];
    assertEquals(log.split("\n").slice(0, -1), expected);
  }
});

test("a rebase that would not give the merge's tree is refused, with merge as the remedy", (box) => {
  const repo = box.repo("repo", { f: "base\n" });
  repo.branch("a", [{ f: "tried\n" }, { f: "base\n", a: "a\n" }]);
  repo.commit({ f: "target\n" });
  const { json } = box.unchangedBy(() => exits(1, repo.json("land", "a", "--strategy", "rebase")));
  assertStringIncludes(json.error.remedies[0], "--strategy merge");
  exits(0, repo.json("land", "a", "--strategy", "merge"));
});

test.quick("with no name the current branch lands, and its worktree is kept for the caller", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { "deep/a": "a\n" });
  const { json } = exits(0, lane.at("deep").json("land", "-m", "-- my own words"));
  assertEquals([json.lanes[0].kept, lane.has("deep/a"), repo.has("deep/a")], [true, true, true]);
  assertEquals(repo.git("log", "-1", "--format=%s"), "-- my own words");
});

test("globs and --all never take a protected branch, and nothing deletes one", (box) => {
  const repo = box.repo();
  for (const name of ["rel/b", "rel/a", "release/1", "develop"]) repo.lane(name, { [`${name}.txt`]: "x\n" });
  repo.branch("no-worktree", { n: "n\n" });
  assertEquals(Object.keys(states(exits(0, repo.json("land", "rel*", "--dry-run")).json)), [
    "rel/a",
    "rel/b",
  ]);
  assertEquals(Object.keys(states(exits(0, repo.json("land", "--all")).json)), ["rel/a", "rel/b"]);
  assertStringIncludes(exits(0, repo.json("land", "develop")).json.lanes[0].reason, "protected");
  assertEquals(repo.branches(), ["develop", "main", "no-worktree", "release/1"]);
});

test.quick("--all leaves out the dirty, the locked and those stacked on them, and exits 4", (box) => {
  const repo = box.repo();
  repo.lane("good", { good: "x\n" });
  repo.lane("dirty", { dirty: "x\n" }).write({ wip: "wip\n" });
  repo.lane("on-dirty", { more: "x\n" }, "dirty");
  repo.git("worktree", "lock", repo.lane("locked", { locked: "x\n" }).path);
  repo.lane("fresh");
  repo.lane("fresh-on-good", null, "good");
  const { json } = exits(4, repo.json("land", "--all"));
  assertEquals(states(json), {
    good: "landed",
    dirty: "dirty",
    "on-dirty": "skipped",
    locked: "skipped",
    fresh: "empty",
    "fresh-on-good": "empty",
  });
  assertEquals([repo.files("main"), repo.branches().length], [["README.md", "good"], 6]);
});

test("an empty lane is reported and kept, and nothing but empty lanes is refused", (box) => {
  const repo = box.repo();
  repo.lane("fresh");
  repo.lane("a", { a: "a\n" });
  assertEquals(states(box.unchangedBy(() => exits(1, repo.json("land", "fresh"))).json), { fresh: "empty" });
  assertEquals(states(exits(0, repo.json("land", "fresh", "a")).json), { a: "landed", fresh: "empty" });
  assertEquals(repo.branches(), ["fresh", "main"]);
});

test("the same land again verifies the finished landing, and changes nothing", (box) => {
  const repo = box.repo();
  repo.lane("x/a", { a: "a\n" });
  const { id } = exits(0, repo.json("land", "--all")).json;
  for (const words of [["--all"], ["x/a"], ["x/*"]]) {
    assertEquals(box.unchangedBy(() => exits(0, repo.json("land", ...words))).json.id, id);
  }
  repo.git("revert", "--no-edit", "-m1", "HEAD");
  assertEquals(states(exits(1, repo.json("land", "x/a")).json), { "x/a": "reverted" });
  exits(0, repo.json("land", "x/a", "--reapply"));
  assert(repo.has("a"));
});

test("a lane that exists only on the remote lands from there, with no new branch", (box) => {
  const origin = box.repo("origin");
  const tip = origin.branch("a", { a: "a\n" });
  box.git("clone", "-q", "origin", "clone");
  const clone = box.at("clone");
  assertEquals(exits(0, clone.json("land", "a")).json.lanes[0].tip, tip);
  assertEquals([clone.branches(), clone.tip("main^2")], [["main"], tip]);
});

test("the plan says that commit hooks do not run, and post-merge does", (box) => {
  const repo = box.repo();
  repo.branch("a", { a: "a\n" });
  const before = repo.tip("main");
  repo.script(".git/hooks/pre-commit", "exit 1");
  repo.script(".git/hooks/post-merge", `echo "$1 $(git rev-parse ORIG_HEAD) $(cat a)" > ../hook-saw; exit 7`);
  const { stderr } = exits(0, repo.json("land", "a"));
  assertMatch(stderr, /pre-commit.*do not run.*--check/);
  assertStringIncludes(stderr, "post-merge hook failed");
  assertEquals(box.read("hook-saw"), `0 ${before} a\n`);
});

test("log lists landings, newest first", (box) => {
  const repo = box.repo();
  const ids = ["a", "b"].map((name) => {
    repo.branch(name, { [name]: "x\n" });
    return exits(0, repo.json("land", name)).json.id;
  });
  exits(0, repo.json("undo"));
  const { landings } = exits(0, repo.json("log")).json;
  assertEquals(landings.map(({ id, outcome }) => [id, outcome]), [[ids[1], "undone"], [ids[0], "landed"]]);
  assertMatch(
    repo.holdfast("log").stdout,
    new RegExp(`^${ids[1]} .* undone .* b\n${ids[0]} .* landed .* a\n$`),
  );
});
