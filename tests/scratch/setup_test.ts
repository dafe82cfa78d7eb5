// `copy`, `setup` and `setupInputs` in the check's checkout, and what they and the check may change.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import fs from "node:fs";
import { exits, test } from "../support/sandbox.ts";
import { checkFolder, configured, landNew, warned } from "../support/scratch.ts";

/** A repository whose setup counts its runs. `runs()` gives those since it was last called. */
function counting(box, config, files) {
  const repo = configured(box, { ...config, setup: `printf x >> "$TMPDIR/runs"; ${config.setup}` }, files);
  const runs = () => {
    const amount = box.has("tmp/runs") ? box.read("tmp/runs").length : 0;
    box.write({ "tmp/runs": "" });
    return amount;
  };
  return { repo, runs };
}

test("with setupInputs, setup runs again only for a reason, and what it made stays", (box) => {
  const { repo, runs } = counting(box, {
    setup: "mkdir -p deps empty; cat lock > deps/version; echo x > 'gen [1]*'; test ! -f broken",
    setupInputs: ["lock", "patches"],
    setupOutputs: ["deps", "empty", "gen *"],
    checkRetries: 0,
    check: "cmp lock deps/version && test -d empty -a -f 'gen [1]*' && mkdir litter && test ! -f red",
  }, { lock: "1\n", ".gitignore": "deps/\n" });
  const runsFor = (name, files) => (landNew(repo, name, files), runs());
  assertEquals([runsFor("first"), runsFor("unrelated")], [1, 0]);
  assertEquals([runsFor("bump", { lock: "2\n" }), runsFor("after-bump")], [1, 0]);
  assertEquals(runsFor("in-a-folder", { "patches/deep/one": "x\n" }), 1);
  assertEquals(runsFor("unignore", { ".gitignore": "" }), 0);

  landNew(repo, "wipe", undefined, "--check", "rm -r deps");
  repo.write({ ".git/holdfast/setups": null });
  assertEquals([runs(), runsFor("after-wipe")], [0, 1]);
  exits(0, repo.json("gc", "--all"));
  assertEquals(runsFor("after-gc"), 1);
  repo.commit({ "holdfast.jsonc": repo.read("holdfast.jsonc").replace("mkdir -p", "mkdir  -p") });
  assertEquals(runsFor("new-command"), 1);

  repo.write({ ".git/holdfast/setups": null }).branch("bad", { lock: "3\n", broken: "" });
  assertStringIncludes(exits(1, repo.json("land", "bad")).json.error.message, "setup exited with 1");
  assertEquals(runs(), 2, "once with the lane, and once for main alone");
});

test.quick("without setupInputs, setup runs before each check", (box) => {
  const { repo, runs } = counting(box, { setup: "mkdir made", check: "true" });
  for (const name of ["a", "b"]) landNew(repo, name);
  assertEquals(runs(), 2);
});

test("a setup that was killed runs again, also for the inputs of the last finished one", (box) => {
  const { repo, runs } = counting(box, {
    setup: 'cp lock deps; test ! -f kill || { kill -9 "$(cat "$TMPDIR/pid")"; sleep 600; }',
    setupInputs: ["lock"],
    setupOutputs: ["deps"],
    check: "cmp lock deps",
  }, { lock: "1\n", ".gitignore": "deps\n" });
  landNew(repo, "a");
  repo.branch("killer", { lock: "2\n", kill: "" });
  box.onGitCall("*reset*", 'echo $PPID > "$TMPDIR/pid"');
  assertEquals(repo.json("land", "killer").signal, "SIGKILL");
  runs();
  landNew(repo, "b");
  assertEquals(runs(), 1);
});

test("when setup is skipped, copy brings changed files, and leaves alone what setup built on", (box) => {
  const { repo, runs } = counting(box, {
    copy: [".env", "local.conf", "deps", ".npmrc"],
    setup: "echo set-up >> local.conf; mkdir -p deps; echo ours > deps/package",
    setupInputs: [".npmrc"],
    setupOutputs: ["local.conf", "deps"],
    check: 'cat .env local.conf deps/package > "$TMPDIR/seen"',
  }, { ".gitignore": ".env\nlocal.conf\ndeps/\n.npmrc\n" });
  const seenAfter = (name, files) => {
    landNew(repo.write(files), name);
    return [box.read("tmp/seen").trim().split("\n").join(" "), runs()];
  };
  assertEquals(seenAfter("a", { ".env": "e1\n", "local.conf": "c1\n" }), ["e1 c1 set-up ours", 1]);
  assertEquals(seenAfter("b", { ".env": "e2\n" }), ["e2 c1 set-up ours", 0]);
  assertEquals(seenAfter("b2", { "deps/package": "main's\n" }), ["e2 c1 set-up ours", 1]);
  assertEquals(seenAfter("c", { "local.conf": "c2\n" }), ["e2 c2 set-up ours", 1]);
  assertEquals(seenAfter("d", { ".npmrc": "x\n" })[1], 1);
});

test("a moved submodule is an input of setup, named or not", (box) => {
  const { repo, runs } = counting(box, { setup: "true", setupInputs: ["lock"], check: "true" });
  landNew(repo, "a");
  repo.lane("b").sh(
    `mkdir sub; git update-index --add --cacheinfo 160000,${repo.tip("main")},sub; git commit -qm sub`,
  );
  exits(0, repo.json("land", "b"));
  assertEquals(runs(), 2);
});

test("tracked files that setup changes are named and put back, however it hides them", (box) => {
  const setup = "echo fixed > f; git rm -q g; git update-index --skip-worktree h; echo fixed > h";
  const repo = configured(box, { setup, check: 'cat f g h > "$TMPDIR/seen"' }, { g: "g\n", h: "h\n" });
  assertMatch(warned(landNew(repo, "a")), /Setup changed tracked files: f, g, h\./);
  assertEquals(box.read("tmp/seen"), "base\ng\nh\n");
});

test("tracked files that the check changes are named, and land as they were", (box) => {
  const repo = configured(box, {});
  const json = landNew(repo, "a", { untidy: "x  \n" }, "--check", "echo x > untidy; touch f");
  assertMatch(warned(json), /The check changed tracked files: untidy\./);
  assertEquals(repo.read("untidy"), "x  \n");
  assertEquals(landNew(repo, "b", undefined, "--check", "grep -q 'x  ' untidy").warnings, []);
});

test("a check that switches to a branch, or wrecks its checkout, harms neither that branch nor the next check", (box) => {
  const repo = configured(box, {});
  const tip = repo.branch("other", { other: "x\n" });
  for (
    const [at, check] of [
      "git checkout -q other",
      'rm -rf "$PWD"',
      'echo > "$(git rev-parse --git-dir)/index"',
    ].entries()
  ) {
    landNew(repo, `wrecker${at}`, undefined, "--check", check);
    landNew(repo, `next${at}`, undefined, "--check", `test -f next${at} -a ! -f other`);
  }
  assertEquals(repo.tip("other"), tip);
});

test("a file that the lane tracks is not replaced by copy", (box) => {
  const repo = configured(box, { copy: [".env"], check: "grep -q lane .env" }, { ".gitignore": ".env\n" });
  repo.git("branch", "next");
  repo.write({ ".env": "private\n" }).branch("a", { ".gitignore": "", ".env": "lane\n" });
  assertEquals(exits(0, repo.json("land", "a", "--target", "next")).json.warnings, []);
});

test("a hook that setup points at the check's checkout is put back, and other shared changes are named", (box) => {
  const setup =
    'cd "$(git rev-parse --git-common-dir)/hooks"; echo "$OLDPWD/lint" | tee pre-push > pre-rebase; ' +
    "echo lint > pre-commit";
  const repo = configured(box, { setup, check: "git config core.hooksPath .husky/_" });
  repo.script(".git/hooks/pre-push", "exit 0");
  const warnings = warned(landNew(repo, "a"));
  assertMatch(warnings, /were made to point into .*: pre-push, pre-rebase\. They were put back/);
  assertMatch(warnings, /While setup ran, hooks .*: pre-commit\./);
  assertEquals(repo.sh(".git/hooks/pre-push; ls .git/hooks"), "pre-commit\npre-push");
  repo.sh(
    /While the check ran, core\.hooksPath .*pre-push.*Only if none does: (git config .*)/.exec(warnings)[1],
  );
  assert(!repo.read(".git/config").includes("husky"));
});

test("husky's core.hooksPath gets no warning, and one that points into the check's checkout does", (box) => {
  const repo = configured(box, { setup: "git config core.hooksPath .husky/_", check: "true" });
  assertEquals(landNew(repo, "a").warnings, []);
  repo.commit({ "holdfast.jsonc": JSON.stringify({ check: 'git config core.hooksPath "$PWD/hooks"' }) });
  repo.sh(/will break .*: (git config .*)/.exec(warned(landNew(repo, "b")))[1]);
  assertEquals(repo.git("config", "core.hooksPath"), ".husky/_");
});

test("copy neither deletes nor writes through a link that setup or a lane made", (box) => {
  const config = { copy: ["data/seed.db"], setup: `rm -rf data; ln -s '${box.file("repo/data")}' data` };
  const repo = configured(box, { ...config, check: "test -s data/seed.db" }, { ".gitignore": "data\n" });
  repo.write({ "data/seed.db": "only copy\n" });
  for (const name of ["a", "b"]) assertEquals(landNew(repo, name).warnings, []);
  assertEquals(repo.read("data/seed.db"), "only copy\n");

  repo.commit({ "holdfast.jsonc": JSON.stringify({ copy: ["data/seed.db"] }) });
  box.write({ "outside/seed.db": "theirs\n" });
  repo.lane("linked").sh(`ln -s '${box.file("outside")}' data; git add -f data; git commit -qm link`);
  repo.git("branch", "next");
  const { json } = exits(0, repo.json("land", "linked", "--target", "next", "--check", "true"));
  assertStringIncludes(warned(json), "data/seed.db was not copied");
  assertEquals(box.read("outside/seed.db"), "theirs\n");
  box.write({ "outside/seed.db": null });
  for (const [name, path] of [["c", "data/seed.db"], ["d", "data"]]) {
    repo.commit({ "holdfast.jsonc": JSON.stringify({ copy: [path] }) });
    exits(0, repo.json("start", name, "--base", "next"));
  }
  assertEquals(fs.readdirSync(box.file("outside")), []);
});

test("a copied link to a file outside the repository still leads there", (box) => {
  const repo = configured(box, { copy: [".env"] }, { ".gitignore": ".env\n" });
  fs.symlinkSync("../secrets", box.write({ secrets: "key\n" }).file("repo/.env"));
  assertEquals(checkFolder(repo, "a").read(".env"), "key\n");
});

test("disposable deletes nothing through a link", (box) => {
  const repo = configured(box, { disposable: ["dist"] }, { ".gitignore": "node_modules\n" });
  repo.write({ "node_modules/pkg/dist/index.js": "code\n" });
  fs.symlinkSync(repo.file("node_modules"), repo.lane("a", { a: "x\n" }).file("node_modules"));
  assertEquals(exits(0, repo.json("land", "a")).json.lanes[0].kept, false);
  assertEquals(repo.read("node_modules/pkg/dist/index.js"), "code\n");
});

test("links that setup made in a lane are not uncommitted work, and anything else in their place is", (box) => {
  const shared = box.file("repo/node_modules");
  const setup = `ln -s '${shared}' node_modules; mkdir web; ln -s '${shared}' web/node_modules`;
  const repo = configured(box, { setup }, { ".gitignore": "node_modules/\n" }).write({
    "node_modules/pkg": "",
  });
  exits(0, repo.json("start", "a"));
  const lane = box.at("repo.worktrees/a");
  lane.sh("touch a; git add a; git commit -qm a; touch web/mine; ln -sfn elsewhere node_modules");
  assertStringIncludes(exits(1, repo.json("land", "a")).json.error.message, "node_modules, web/");
  lane.sh(`rm web/mine; ln -sfn '${shared}' node_modules`);
  exits(0, repo.json("land", "a"));
  assertEquals([lane.has(), repo.has("node_modules/pkg"), repo.files("main").includes("node_modules")], [
    false,
    true,
    false,
  ]);
});
