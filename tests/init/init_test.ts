// `init`: where it writes, what it leaves alone, and the trial of the check.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import fs from "node:fs";
import { BINARY, exits, test } from "../support/sandbox.ts";
import { needs } from "../support/tools.ts";

const CONFIG = "holdfast.jsonc";

function refusedWith(code, folder, ...flags) {
  const { error } = exits(1, folder.sandbox.unchangedBy(() => folder.json("init", ...flags))).json;
  assertEquals(error.code, code);
  return error;
}

test.quick("init writes a config, tries it on the target's tip, and commits nothing", (sandbox) => {
  const repo = sandbox.repo("repo", { ".gitignore": ".env\nholdfast.*\n", "sub/state": "good\n" });
  const tip = repo.tip("main");
  repo.write({ ".env": "KEY=1\n", "sub/state": "bad\n", staged: "" }).git("add", "staged");
  const check = 'grep -q good sub/state && grep -q "KEY" .env';
  const { json, stderr } = exits(0, repo.at("sub").json("init", "--check", check));
  assertEquals([json.path, json.text, json.written], [repo.file(CONFIG), repo.read(CONFIG), true]);
  assertStringIncludes(stderr, json.text);
  assertEquals([json.trial.passed, repo.tip("main")], [true, tip]);

  repo.at("sub").sh(json.next[0]);
  assertEquals(repo.git("diff", "--name-only", tip, "main"), CONFIG);
  repo.branch("red", { "sub/state": "worse\n" });
  repo.git("restore", "sub/state");
  assertEquals(exits(1, repo.json("land", "red")).json.error.code, "check-failed");
});

test("without a terminal, init shows the file and needs --yes; a dry run prints it", (sandbox) => {
  const repo = sandbox.repo();
  const { stdout } = exits(0, sandbox.unchangedBy(() => repo.holdfast("init", "--dry-run")));
  for (const key of ["check", "checkTimeout", "setup", "setupInputs", "copy", "disposable"]) {
    assertMatch(stdout, new RegExp(`^  (// )?"${key}": `, "m"));
  }
  const { stderr } = exits(1, sandbox.unchangedBy(() => repo.holdfast("init")));
  assertStringIncludes(stderr, stdout);
  assertStringIncludes(stderr, "--yes");
});

test("in a project of no known kind, init sets no check, and lanes lie beside the repository", (sandbox) => {
  const repo = sandbox.repo();
  const { trial, kinds } = exits(0, repo.json("init")).json;
  assertEquals([trial, kinds], [null, []]);
  // The examples in the comments are valid as they stand.
  const text = repo.read(CONFIG);
  repo.write({ [CONFIG]: text.replaceAll('// "', '"') });
  exits(0, repo.json("init", "--dry-run"));

  repo.commit({ [CONFIG]: text, "one.test.js": "" });
  assertEquals(exits(0, repo.json("start", "a")).json.path, sandbox.file("repo.worktrees/a"));
  assertEquals(repo.sh("find . -name '*.test.js'"), "./one.test.js");
  sandbox.at("repo.worktrees/a").commit({ "a.txt": "a\n" });
  exits(0, repo.json("land", "a"));
  assert(repo.has("a.txt") && !sandbox.has("repo.worktrees/a"));
});

test("a check that fails is reported with its output, and init tries the corrected file", (sandbox) => {
  const repo = sandbox.repo();
  const { trial, error, written } = exits(1, repo.json("init", "--check", "echo 3 failed; exit 7")).json;
  assertEquals([written, trial.outcome, error.code], [true, "exited with 7", "check-failed"]);
  assertStringIncludes(error.message, "3 failed");
  assertStringIncludes(fs.readFileSync(trial.log, "utf8"), "3 failed");

  const edited = '\ufeff{\r\n"setup": "touch made", "check": "test -e made"\r\n}\r\n';
  repo.write({ [CONFIG]: edited });
  const again = exits(0, repo.json("init")).json;
  assertEquals([again.written, again.trial.passed, repo.read(CONFIG)], [false, true, edited]);
  refusedWith("config-exists", repo, "--check", "true");
});

test("a build that fails is left out of the check only if the tests pass without it", (sandbox) => {
  const initWith = (name, Makefile) => {
    const repo = sandbox.repo(name, { Makefile });
    const { json } = repo.json("init");
    assertEquals(json.text, repo.read(CONFIG));
    return [/"check": "(.*)"/.exec(json.text)[1], json.trial.passed, json.warnings.length];
  };
  assertEquals(initWith("needed", "all:\n\ttouch made\ntest:\n\ttest -e made\n"), [
    "make all && make test",
    true,
    0,
  ]);
  assertEquals(initWith("failing", "all:\n\tfalse\ntest:\n\ttrue\n"), ["make test", true, 1]);
  assertEquals(initWith("both", "all:\n\tfalse\ntest:\n\tfalse\n"), ["make all && make test", false, 0]);
}, needs("make"));

test("where a config exists, a dry run shows what init would write today", (sandbox) => {
  const repo = sandbox.repo("repo", { Makefile: "test:\n" }, "--initial-branch=dev");
  const dryRun = () => exits(0, sandbox.unchangedBy(() => repo.holdfast("init", "--dry-run")));
  const today = dryRun().stdout;
  repo.write({ [CONFIG]: '{ "target": "dev", "check": "true" }' });
  assertEquals(dryRun().stdout, today);
  repo.commit({});
  assertEquals(dryRun().stdout, today);
  assertStringIncludes(dryRun().stderr, "would write today");
  assertStringIncludes(JSON.stringify(refusedWith("config-exists", repo)), "holdfast init --dry-run");
});

test("after a kill during the trial, the same command finishes it", (sandbox) => {
  const repo = sandbox.repo();
  const check = 'if mkdir "$HOME/once"; then kill -9 "$(cat "$HOME/pid")"; fi';
  const run = () => repo.run("/bin/sh", ["-c", 'echo $$ >"$HOME/pid"; exec "$@"', "sh", BINARY, ...words]);
  const words = ["init", "--yes", "--json", "--check", check];
  assertEquals(run().signal, "SIGKILL");
  assert(exits(0, run()).json.trial.passed);
});

test("init overwrites no config, wherever it is", (sandbox) => {
  const repo = sandbox.repo();
  const lane = repo.lane("a");
  fs.symlinkSync("../nowhere", repo.file(CONFIG));
  refusedWith("config-exists", repo);
  fs.unlinkSync(repo.file(CONFIG));

  repo.write({ [CONFIG]: "{ broken" });
  refusedWith("bad-config", repo);
  repo.write({ [CONFIG]: null });

  lane.write({ [CONFIG]: "{}" });
  refusedWith("config-exists", lane);
  lane.write({ [CONFIG]: null });

  repo.commit({ [CONFIG]: "{}" });
  repo.git("switch", "--quiet", "--detach", "HEAD~");
  for (const folder of [repo, lane]) refusedWith("config-exists", folder);
});

test("init writes into the target's checkout, or into the caller's if it has none", (sandbox) => {
  const repo = sandbox.repo("my repo");
  const lane = repo.lane("a", { "go.mod": "module a\n" });
  const fromLane = exits(0, lane.json("init")).json;
  assertEquals([fromLane.path, fromLane.kinds, lane.has(CONFIG)], [repo.file(CONFIG), [], false]);

  repo.write({ [CONFIG]: null }).git("switch", "--quiet", "--detach");
  const { path, next } = exits(0, lane.json("init")).json;
  assertEquals(path, lane.file(CONFIG));
  assertStringIncludes(next[1], "land that commit on main");
  lane.sh(next[0]);
  exits(0, lane.json("land"));
  assert(repo.files("main").includes(CONFIG));
});

test("where the target is not clear, init names it in the config, or asks for it", (sandbox) => {
  const targetIn = (repo, ...flags) =>
    /"target": "(.*)"/.exec(exits(0, repo.json("init", "--dry-run", ...flags)).json.text)?.[1];
  const repo = sandbox.repo("repo", undefined, "--initial-branch=dev");
  assertEquals(targetIn(repo), "dev");
  repo.git("branch", "other");
  refusedWith("no-target", repo);
  assertEquals(targetIn(repo, "--target", "other"), "other");
  repo.git("switch", "--quiet", "--create", "main");
  assertEquals([targetIn(repo), targetIn(repo, "--target", "main")], [undefined, undefined]);
  repo.git("branch", "master");
  assertEquals(targetIn(repo), "main");
});

test("init explains a repository with no commits, and a bare one with no worktree", (sandbox) => {
  sandbox.git("init", "--quiet", "empty");
  assertStringIncludes(refusedWith("no-target", sandbox.at("empty")).message, "no branch with a commit");
  sandbox.git("clone", "--quiet", "--bare", sandbox.repo("repo", { ".gitignore": "x\n" }).path, "bare.git");
  const bare = sandbox.at("bare.git");
  refusedWith("no-worktree", bare);
  bare.git("worktree", "add", "--quiet", "../main", "main");
  assert(exits(0, bare.json("init", "--check", "test -e .gitignore")).json.trial.passed);
  assert(sandbox.has(`main/${CONFIG}`));
});
