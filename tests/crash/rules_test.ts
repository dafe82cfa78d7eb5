// SIGKILL while rules settle a conflict, and while `update` opens or concludes a merge.
import { assertEquals } from "@std/assert";
import { crashTest } from "../support/crash.ts";
import { projectIn, projectWith, ruled } from "../support/rules.ts";
import { exits } from "../support/sandbox.ts";

const SETTLED = [projectWith("x", "y"), "both\n", ""];
const OPTIONS = { sample: 1 };

/** Rules settle three of the lane's conflicts, and the config's `resolve` the fourth. */
function scene(box) {
  const repo = ruled(box, { resolve: "echo both > f; git add f" });
  const lane = repo.lane("y", { ...projectWith("y"), f: "y\n" });
  repo.commit({ ...projectWith("x"), f: "x\n" });
  return { repo, lane };
}

const contentOf = (folder) => [projectIn(folder), folder.read("f"), folder.status()];

crashTest("land with rules and a resolve command", (box) => {
  const { repo } = scene(box);
  const verify = () => {
    exits(0, repo.json("land", "y"));
    assertEquals([contentOf(repo), repo.branches()], [SETTLED, ["main"]]);
  };
  return { folder: repo, args: ["land", "y"], verify };
}, OPTIONS);

crashTest("update with rules and a resolve command", (box) => {
  const { repo, lane } = scene(box);
  const parents = [lane.tip("HEAD"), repo.tip("main")];
  const verify = () => {
    // A lock that a killed git has written an index into cannot be told from another program's.
    const first = lane.json("update");
    const isLocked = first.code !== 0 && /index\.lock/.test(first.stderr);
    if (isLocked) repo.write({ ".git/worktrees/y/index.lock": null });
    // If it was the resolve command that met the lock, the conflict is left to the user.
    if (isLocked && first.json.error.code === "conflict") lane.write({ f: "both\n" }).git("add", "f");
    exits(0, isLocked ? lane.json("update") : first);
    assertEquals([contentOf(lane), lane.git("log", "-1", "--format=%P")], [SETTLED, parents.join(" ")]);
    assertEquals(lane.tryGit("rev-parse", "--verify", "MERGE_HEAD").code, 128);
  };
  return { folder: lane, args: ["update"], verify };
}, OPTIONS);
