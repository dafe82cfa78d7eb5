// A release is killed at its push, and today's binary finishes the landing.
// c344379 moved the local target first, and pushed after. Later releases push first.
import { assertEquals, assertMatch } from "@std/assert";
import { killedAt } from "../support/landing.ts";
import { asRelease, releaseTest } from "../support/release.ts";
import { exits } from "../support/sandbox.ts";
import { team } from "../support/team.ts";

const LAND = ["land", "a", "--push"];

function killedAtPush(box, when) {
  const { origin, repo } = team(box, ["a"]);
  repo.git("pull", "-q");
  const id = asRelease(box, () => killedAt(repo, '*"push --porcelain"*', when, ...LAND));
  const colleaguePushes = () =>
    box.at("seed").sh(
      "git pull -q ../origin.git main; echo x >later; git add .; git commit -qm later; git push -q ../origin.git main",
    );
  return { origin, repo, id, colleaguePushes };
}

releaseTest("killed before its push, the same command pushes", (box) => {
  const { origin, repo, id } = killedAtPush(box, "before");
  const { json } = exits(0, repo.json(...LAND));
  assertEquals([json.id, json.pushed, json.after, box.has("lanes/a")], [id, true, origin.tip("main"), false]);
});

releaseTest(
  "killed before its push, with the remote moved since, it finishes after the pull that it names",
  (box) => {
    const { origin, repo, colleaguePushes } = killedAtPush(box, "before");
    colleaguePushes();
    assertMatch(exits(3, repo.json("resume")).json.error.remedies[0], /git pull --no-rebase origin main/);
    repo.git("pull", "-q", "--no-rebase", "--no-edit", "origin", "main");
    exits(0, repo.json("resume"));
    assertEquals([origin.files("main"), box.has("lanes/a")], [["README.md", "a", "later", "merged"], false]);
  },
  { only: "c344379" },
);

releaseTest("killed before its push, with the remote moved since, it builds on the new tip", (box) => {
  const { origin, repo, colleaguePushes } = killedAtPush(box, "before");
  colleaguePushes();
  exits(0, repo.json(...LAND));
  assertEquals([origin.files("main"), box.has("lanes/a")], [["README.md", "a", "later", "merged"], false]);
  assertEquals([repo.tip("main"), repo.status()], [origin.tip("main"), ""]);
}, { since: "f710df0" });

for (const [when, files] of [["before", []], ["after", ["a"]]]) {
  releaseTest(`killed ${when} its push, abort gives the lane back`, (box) => {
    const { origin, repo } = killedAtPush(box, when);
    const pushed = origin.tip("main");
    assertEquals(origin.files("main"), ["README.md", ...files, "merged"]);
    exits(0, repo.json("abort"));
    assertEquals([repo.files("main"), repo.status(), box.read("lanes/a/a")], [
      ["README.md", "merged"],
      "",
      "x\n",
    ]);
    exits(0, origin.tryGit("merge-base", "--is-ancestor", pushed, "main"));
  }, { since: "f710df0" });
}

releaseTest("killed after its push, it finishes although the remote has moved on", (box) => {
  const { origin, repo, colleaguePushes } = killedAtPush(box, "after");
  colleaguePushes();
  const theirs = origin.tip("main");
  assertEquals(exits(0, repo.json("resume")).json.pushed, true);
  assertEquals([origin.tip("main"), box.has("lanes/a")], [theirs, false]);
});
