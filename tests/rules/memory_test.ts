// Remembered resolutions.
import { assertEquals, assertMatch } from "@std/assert";
import { numbered } from "../support/landing.ts";
import { QueueScene, resultsOf } from "../support/queue.ts";
import { resolutionsOf } from "../support/rules.ts";
import { exits, test } from "../support/sandbox.ts";
import { stopAtConflict, warned } from "../support/scratch.ts";

const BOTH = numbered({ 2: "both" });

function scene(box) {
  const repo = box.repo("repo", { f: numbered(), caller: "old\n" });
  const [a, b] = ["a", "b"].map((name) => repo.lane(name, { f: numbered({ 2: name }) }));
  return { repo, a, b };
}

/** Lands both lanes with a resolution by hand, and takes that back. */
function resolveOnce(repo, files = { f: BOTH }, ...flags) {
  stopAtConflict(repo, "land", "a", "b", ...flags).checkout.write(files).git("add", "--all");
  exits(0, repo.json("resume"));
  exits(0, repo.json("undo"));
}

test("a resolution serves again after undo, in another order, and on a target that has moved", (box) => {
  const { repo } = scene(box);
  resolveOnce(repo, { f: BOTH, caller: "mended\n" }, "--strategy", "squash");
  repo.git("gc", "-q", "--prune=now");
  assertMatch(
    exits(0, repo.holdfast("land", "b", "a", "--yes")).stdout,
    /f in a +by a remembered resolution/,
  );
  assertEquals([repo.read("f"), repo.read("caller"), repo.branches()], [BOTH, "mended\n", ["main"]]);
  exits(0, repo.json("undo"));

  repo.commit({ f: numbered({ 18: "main" }) });
  const { json } = exits(0, repo.json("land", "a", "b", "--strategy", "rebase"));
  assertEquals(resolutionsOf(json), ["b caller remembered", "b f remembered"]);
  assertEquals(repo.read("f"), numbered({ 2: "both", 18: "main" }));
  exits(0, repo.json("undo"));

  // The edit that went with it no longer fits.
  repo.commit({ caller: "rewritten\n" });
  stopAtConflict(repo, "land", "a", "b");
});

test("a resolution that took one side is not carried to another conflict, and keeps the lane again", (box) => {
  const { repo } = scene(box);
  resolveOnce(repo, { f: numbered({ 2: "a" }) });
  repo.branch("c", { f: numbered({ 2: "c" }) });
  exits(1, repo.json("land", "c", "b", "--dry-run"));
  assertMatch(exits(0, repo.json("land", "a", "b")).json.lanes[1].reason, /took none of its changes to f/);
  assertEquals(repo.branches(), ["b", "c", "main"]);
});

test("a resolution is not used again after an abort, a failed check, --forget-resolutions or gc", (box) => {
  const { repo } = scene(box);
  const isRemembered = () => repo.json("land", "a", "b", "--dry-run").code === 0;
  stopAtConflict(repo, "land", "a", "b", "--check", "! grep -q both f").checkout.write({ f: BOTH }).git(
    "add",
    "f",
  );
  exits(3, repo.json("resume"));
  exits(0, repo.json("abort"));
  assertEquals(isRemembered(), false);

  resolveOnce(repo);
  box.unchangedBy(() => exits(1, repo.json("land", "a", "b", "--dry-run", "--forget-resolutions")));
  assertEquals(isRemembered(), true);
  resolveOnce(repo, { f: numbered({ 2: "anew" }) }, "--forget-resolutions");
  const failed = exits(1, repo.json("land", "a", "b", "--check", "! grep -q anew f")).json;
  assertMatch(warned(failed), /b failed the check with a remembered resolution of f, which is now forgotten/);
  assertEquals(isRemembered(), false);

  resolveOnce(repo);
  exits(0, repo.json("gc", "--all"));
  assertEquals(isRemembered(), false);
});

test("what was resolved in an update serves a landing, unless it was called off or has markers", (box) => {
  const { repo, b } = scene(box);
  const tip = b.tip("HEAD");
  exits(0, repo.json("land", "a"));
  for (const end of ["git merge --abort", `git commit -qam markers; git reset -q --hard ${tip}`]) {
    exits(3, b.json("update"));
    b.sh(end);
    exits(1, repo.json("land", "b", "--dry-run"));
  }
  exits(3, b.json("update"));
  b.write({ f: BOTH }).git("commit", "-qa", "--no-edit");
  repo.git("branch", "twin", tip);
  assertEquals(resolutionsOf(exits(0, repo.json("land", "twin", "--dry-run")).json), ["twin f remembered"]);

  // A rebase meets the conflict again, at the lane's first commit.
  b.commit({ f: numbered({ 2: "both", 10: "later" }) });
  exits(0, repo.json("land", "b", "--strategy", "rebase"));
  assertEquals([repo.read("f"), repo.git("log", "-p", "-G<<<<")], [numbered({ 2: "both", 10: "later" }), ""]);
});

test("what was resolved in a landing serves an update", (box) => {
  const { repo, b } = scene(box);
  resolveOnce(repo);
  exits(0, repo.json("land", "a"));
  const tip = b.tip("HEAD");
  assertEquals(resolutionsOf(exits(0, b.json("update")).json), ["b f remembered"]);
  assertEquals([b.read("f"), b.status()], [BOTH, ""]);
  b.git("reset", "-q", "--hard", tip);
  exits(3, b.json("update", "--forget-resolutions"));
});

test("a resolution serves between the callers of a batch, and is forgotten if it fails there", async (box) => {
  const scene = new QueueScene(box, { checkRetries: 0 }, { f: numbered() });
  const { repo } = scene;
  for (const name of ["a", "b"]) repo.branch(name, { f: numbered({ 2: name }) });
  resolveOnce(repo, { f: BOTH, bad: "" }, "--no-check");
  const [a, b] = await resultsOf(await scene.queueUp(["a", "b"]));
  assertEquals([a.code, b.json.error.code, scene.runs()[1]], [0, "check-failed", "a b"]);
  assertEquals(exits(3, repo.json("land", "b")).json.conflict.paths, ["f"]);
});

test("each path has its own resolution, though their conflicts are alike", (box) => {
  const both = (text) => ({ "api/v": text, "web/v": text });
  const repo = box.repo("repo", both("1.0\n"));
  repo.branch("api", { "api/v": "1.0.1\n" });
  repo.branch("web", { "web/v": "1.0.1\n" });
  repo.commit(both("1.1\n"));
  for (const name of ["api", "web"]) {
    stopAtConflict(repo, "land", name).checkout.write({ [`${name}/v`]: `${name}\n` }).git("add", "--all");
    exits(0, repo.json("resume"));
    exits(0, repo.json("undo"));
  }
  exits(0, repo.json("land", "api", "web"));
  assertEquals([repo.read("api/v"), repo.read("web/v")], ["api\n", "web\n"]);
});

/** What the author of a resolution in b's update does next, and what a lane with the same conflict then gets. */
const AFTER_AN_UPDATE = {
  "a reset": [({ b }) => b.git("reset", "-q", "--hard", "HEAD~"), null],
  "a reset behind a backup": [({ b }) => b.sh("git branch backup; git reset -q --hard HEAD~"), null],
  "a drop": [({ repo }) => exits(0, repo.json("drop", "b")), null],
  "a commit that redoes the lines": [({ b }) => b.commit({ f: numbered({ 2: "anew" }) }), null],
  "an amend": [
    ({ b }) => b.write({ f: numbered({ 2: "anew" }) }).git("commit", "-qa", "--amend", "--no-edit"),
    numbered({ 2: "anew" }),
  ],
  "a commit elsewhere in the file": [({ b }) => b.commit({ f: numbered({ 2: "both", 18: "b" }) }), BOTH],
  "a rename of the lane": [({ b }) => b.git("branch", "-m", "c"), BOTH],
};

for (const [what, [act, wanted]] of Object.entries(AFTER_AN_UPDATE)) {
  test(`the resolution of an update is ${wanted ? "used as it stands" : "not used"} after ${what}`, (box) => {
    const { repo, b } = scene(box);
    repo.branch("twin", { f: b.read("f") });
    exits(0, repo.json("land", "a"));
    exits(3, b.json("update"));
    b.write({ f: BOTH }).git("add", "f");
    exits(0, b.json("update"));
    act({ repo, b });
    exits(wanted ? 0 : 3, repo.json("land", "twin"));
    assertEquals(repo.read("f"), wanted ?? numbered({ 2: "a" }));
  });
}

test("the resolution of a landing is not used after the target was reset to before it", (box) => {
  const { repo } = scene(box);
  exits(0, repo.json("land", "a"));
  stopAtConflict(repo, "land", "b", "--keep").checkout.write({ f: BOTH }).git("add", "f");
  exits(0, repo.json("resume"));
  repo.git("reset", "-q", "--hard", "HEAD~");
  stopAtConflict(repo, "land", "b");
});

test("the resolution of an update is not used where it took a hunk back, and git committed it", (box) => {
  const { repo, b } = scene(box);
  repo.branch("twin", { f: b.read("f") });
  repo.commit({ f: numbered({ 2: "main", 18: "far" }) });
  exits(3, b.json("update"));
  b.sh("git checkout -q --ours f; git commit -qa --no-edit");
  exits(3, repo.json("land", "twin"));
  assertEquals(repo.read("f"), numbered({ 2: "main", 18: "far" }));
});
