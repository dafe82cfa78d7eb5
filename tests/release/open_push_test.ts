// The last release moved the local target first, and pushed after. Today's binary finishes what it left open there.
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
);

releaseTest("killed after its push, it finishes although the remote has moved on", (box) => {
  const { origin, repo, colleaguePushes } = killedAtPush(box, "after");
  colleaguePushes();
  const theirs = origin.tip("main");
  assertEquals(exits(0, repo.json("resume")).json.pushed, true);
  assertEquals([origin.tip("main"), box.has("lanes/a")], [theirs, false]);
});
