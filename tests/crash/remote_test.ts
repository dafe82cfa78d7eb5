// SIGKILL while holdfast fetches, loses a race, pushes, and deletes the remote's branches.
import { assert, assertEquals } from "@std/assert";
import { crashTest } from "../support/crash.ts";
import { recover } from "../support/crash_scene.ts";
import { team } from "../support/team.ts";

const quickly = { sample: 1, tortureSample: 20 };

crashTest("--push --delete-remote, on a target that is behind and with a lost race", (box) => {
  const { origin, repo } = team(box, ["a"]);
  box.at("seed").commit({ raced: "x\n" });
  box.at("seed").git("push", "-q", "../origin.git", "main:refs/next/main");
  const [before, theirs] = [repo.tip("main"), origin.tip("refs/next/main")];
  // The colleague's next commit arrives during the first check.
  const check = `git -C '${origin.path}' merge-base --is-ancestor refs/next/main main ||
    echo ${theirs} >'${box.file("tip")}'; mv '${box.file("tip")}' '${origin.file("refs/heads/main")}'; true`;
  const args = ["land", "a", "--push", "--delete-remote", "--check", check];
  const verify = (turn) => {
    const isUntouched = repo.tip("main") === before && origin.branches().includes("a") && box.has("lanes/a");
    assert(isUntouched || origin.files("main").includes("a"), "something went ahead of the push");
    recover(repo, turn, args);
    assertEquals([repo.tip("main"), repo.tip("main^"), repo.status()], [origin.tip("main"), theirs, ""]);
    assertEquals([repo.branches(), origin.branches()], [["main", "merged"], ["main", "merged"]]);
  };
  return { folder: repo, args, verify };
}, quickly);

crashTest("clean --fetch --delete-remote", (box) => {
  const { origin, repo } = team(box, ["open"]);
  const args = ["clean", "--fetch", "--delete-remote"];
  const before = repo.tip("main");
  const verify = (turn) => {
    recover(repo, turn, args);
    assertEquals([repo.branches(), origin.branches()], [["main", "open"], ["main", "open"]]);
    assertEquals([repo.tip("main"), repo.tip("origin/main")], [before, origin.tip("main")]);
    assertEquals(box.sh("find repo/.git -name '*.lock' -not -path '*/holdfast/*'"), "");
  };
  return { folder: repo, args, verify };
}, quickly);
