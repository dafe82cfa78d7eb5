import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { states } from "../support/landing.ts";
import { exits, test } from "../support/sandbox.ts";
import { configured } from "../support/scratch.ts";

const CHECK = { check: "! grep -rq --include=*.txt broken ." };

test.quick("diff --uncommitted shows what committing all and landing then changes, and touches nothing", (box) => {
  const repo = configured(box, {}, { ".gitignore": "*.log\n", gone: "x\n", run: "x\n", turns: "x\n" });
  const lane = repo.lane("a", { committed: "1\n" });
  const before = repo.commit({ theirs: "x\n" });
  lane.write({ staged: "1\n" }).git("add", "staged");
  lane.write({ staged: "2\n", f: "edited\n", gone: null, turns: null, "a b/:new*": "x\n", "out.log": "x\n" });
  lane.sh("chmod +x run; ln -s f link; mkdir turns; echo x >turns/inner");

  const objects = repo.git("count-objects", "-v");
  const shown = box.unchangedBy(() => exits(0, lane.at("turns").json("diff", "--uncommitted"))).json;
  assertEquals([shown.tip, shown.warnings], [repo.tip("a"), []]);
  assertEquals(repo.git("count-objects", "-v"), objects);
  assertStringIncludes(exits(0, lane.holdfast("diff")).stderr, "--uncommitted");

  lane.commit({});
  exits(0, repo.json("land", "a"));
  assertEquals(shown.text, repo.tryGit("diff", before, "main").stdout);
});

test.quick("check --uncommitted judges the files as they are, and touches nothing", (box) => {
  const repo = configured(box, CHECK);
  const lane = repo.lane("a", { "a.txt": "broken\n" });
  const check = (code, ...words) => box.unchangedBy(() => exits(code, lane.json("check", ...words))).json;
  lane.write({ "a.txt": "fine\n" });
  assertStringIncludes(check(1).error.remedies[0], "--uncommitted");
  const { tree } = check(0, "--uncommitted");
  // That pass says nothing of the lane's commits.
  assertEquals(exits(1, repo.json("land", "a", "--allow-dirty")).json.error.code, "check-failed");

  lane.write({ "new.txt": "broken\n" });
  assertEquals(check(1, "--uncommitted").check.lane, "a");
  check(2, "--uncommitted", "--allow-dirty");
  lane.commit({ "new.txt": null });
  exits(0, repo.json("land", "a"));
  assertEquals(repo.tip("main^{tree}"), tree);
});

test("--uncommitted takes a lane without commits, each lane of --all, and the target's own checkout", (box) => {
  const repo = configured(box, CHECK);
  repo.lane("idle");
  repo.branch("plain", { plain: "x\n" });
  const draft = repo.lane("draft").write({ "draft.txt": "broken\n" });
  assertEquals(exits(0, draft.holdfast("diff", "--uncommitted", "--name-only")).stdout, "draft.txt\n");
  const all = exits(1, repo.json("check", "--all", "plain", "--uncommitted")).json;
  assertEquals(states(all), { draft: "failed", plain: "ready", idle: "empty" });

  exits(0, repo.json("check", "--uncommitted"));
  repo.git("worktree", "add", "--quiet", "-b", "inner", "inside");
  repo.write({ "main.txt": "fine\n" });
  const { tree } = exits(0, repo.json("check", "--uncommitted")).json;
  assertEquals(repo.files(tree), ["f", "holdfast.jsonc", "main.txt"]);
  repo.write({ "main.txt": "broken\n" });
  assertEquals(
    box.unchangedBy(() => exits(1, repo.json("check", "--uncommitted"))).json.check.lane,
    repo.path,
  );
});

test("--uncommitted leaves out the links that setup made, and refuses a merge that is under way", (box) => {
  const repo = configured(box, { ...CHECK, setup: "ln -sfn /tmp packages" });
  const lane = box.at(exits(0, repo.json("start", "a")).json.path.slice(box.path.length));
  lane.write({ f: "lane\n" });
  assert(lane.has("packages"));
  assertEquals(exits(0, lane.holdfast("diff", "--uncommitted", "--name-only")).stdout, "f\n");

  lane.git("commit", "--quiet", "--all", "--message", "work");
  repo.commit({ f: "main\n" });
  lane.tryGit("merge", "main");
  for (const verb of ["check", "diff"]) {
    assertEquals(
      box.unchangedBy(() => exits(1, lane.json(verb, "--uncommitted"))).json.error.code,
      "dirty-lane",
    );
  }
});
