import { assertEquals } from "@std/assert";
import fs from "node:fs";
import { exits, test } from "../support/sandbox.ts";

test("clean --stale lists idle lanes that have not landed, and its commands drop just those", (box) => {
  const repo = box.repo();
  box.env.GIT_COMMITTER_DATE = "2001-01-01T00:00:00Z";
  const names = ["old", "edited", "abandoned", "landed", "locked"];
  const [, edited, abandoned, , locked] = names.map((name) => repo.lane(name, { [name]: "x\n" }));
  repo.git("worktree", "add", "--quiet", "--detach", "../codex");
  box.at("codex").commit({ codex: "x\n" });
  repo.git("merge", "--quiet", "landed");
  delete box.env.GIT_COMMITTER_DATE;
  repo.lane("recent", { recent: "x\n" });
  repo.git("branch", "just-made", "old");
  repo.git("worktree", "lock", locked.path);
  edited.write({ "notes/draft": "x\n" });
  fs.utimesSync(edited.file("notes"), 1, 1);
  fs.utimesSync(abandoned.write({ draft: "x\n" }).file("draft"), 1, 1);

  exits(2, repo.json("clean", "--stale", "soon"));
  const { lanes, commands } =
    box.unchangedBy(() => exits(0, repo.holdfast("clean", "--stale", "30", "--json"))).json;
  assertEquals(lanes.map(({ name }) => name), ["abandoned", "locked", "old", box.file("codex")]);
  assertEquals(commands, [
    `holdfast drop old ${box.file("codex")} --yes`,
    "holdfast drop --allow-dirty abandoned --yes",
  ]);
  for (const command of commands) exits(0, repo.json(...command.split(" ").slice(1)));
  assertEquals(repo.branches(), ["edited", "just-made", "landed", "locked", "main", "recent"]);
});
