// No way round the check: not by undo, a change of the config, a waiver, or another caller's environment.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { codesOf, QueueScene, resultsOf } from "../support/queue.ts";
import { BINARY, exits, test, until, untilExists } from "../support/sandbox.ts";
import { clash, configured, landNew } from "../support/scratch.ts";

const config = (keys) => ({ "holdfast.jsonc": JSON.stringify(keys) });
const B_NEEDS_A = "test ! -e b || test -e a";

test("undo refuses a result that fails the check, unless it is told not to check", (box) => {
  const repo = configured(box, { check: B_NEEDS_A });
  const { id } = landNew(repo, "a");
  landNew(repo, "b");
  const { error } = exits(1, box.unchangedBy(() => repo.json("undo", id))).json;
  assertEquals(error.code, "check-failed");
  assertEquals(repo.json("status").json.failedCheck, null);
  exits(0, repo.json("undo", id, "--no-check"));
  assert(!repo.has("a"));
});

test("undo --lane checks the part that stays, and undo to an earlier tip checks nothing", (box) => {
  const repo = configured(box, { check: `echo >>${box.file("tmp/runs")}; test ! -e a || test -e b` });
  for (const name of ["a", "b"]) repo.branch(name, { [name]: "x\n" });
  const { id } = exits(0, repo.json("land", "a", "b")).json;
  assertEquals(exits(1, repo.json("undo", id, "--lane", "b")).json.error.code, "check-failed");
  const runs = box.read("tmp/runs");
  exits(0, repo.json("undo", id));
  assertEquals(box.read("tmp/runs"), runs);
});

test("undo of the last landing of a batch checks the tree below it, which was never the tip", async (box) => {
  const scene = new QueueScene(box);
  const [, last] = await resultsOf(await scene.queueUp(scene.branches("a", "b")));
  [3, 4].forEach((run) => scene.flake(run));
  assertEquals(exits(1, scene.repo.json("undo", last.json.id)).json.error.code, "check-failed");
});

for (const [what, keys] of [["check", { check: "./typo" }], ["setup", { check: "true", setup: "./typo" }]]) {
  test(`a lane that breaks the config's ${what} is refused, and blamed among others`, (box) => {
    const repo = configured(box, { check: "true" });
    for (const name of ["a", "z"]) repo.branch(name, { [name]: "x\n" });
    repo.branch("typo", config(keys));
    assertStringIncludes(exits(1, repo.json("land", "typo")).json.error.message, "new holdfast.jsonc");
    assertEquals(exits(4, repo.json("land", "a", "typo", "z", "--skip-failing")).json.leftOut, ["typo"]);
  });
}

test("the lane that brings the first check has to pass it", (box) => {
  const repo = box.repo();
  repo.branch("a", config({ check: "false" }));
  exits(1, repo.json("land", "a"));
  exits(1, repo.json("check", "a"));
});

test("a lane that mends a broken check is told of --new-gate, which a trailer records", (box) => {
  const repo = configured(box, { check: "./typo" });
  repo.branch("fix", config({ check: "test ! -e bad" }));
  repo.branch("bad", { bad: "x\n" });
  assertMatch(exits(1, repo.json("land", "fix")).json.error.remedies[0], /--new-gate/);
  exits(1, repo.json("land", "fix", "bad", "--new-gate"));
  exits(0, repo.json("land", "fix", "--new-gate"));
  assertEquals(repo.git("log", "-1", "--format=%(trailers:key=Holdfast-New-Gate,valueonly)").trim(), "true");
  exits(1, repo.json("land", "bad", "--new-gate"));
});

for (
  const [flags, keys] of [[["--no-check"], "false"], [["--check", "true"], "false"], [
    ["--check", "false"],
    "true",
  ]]
) {
  test(`land ${flags.join(" ")} waives the check "${keys}" for no later commit, and is not lost`, (box) => {
    const repo = clash(configured(box, { check: keys }));
    exits(3, repo.json("land", "a", ...flags));
    repo.sh(
      "git switch -q a; git merge -q main || true; echo both >f; git commit -qam both; git switch -q main",
    );
    assertEquals(repo.json("land", "a").json.error.code, "check-failed");
  });
}

test("holdfast check tries an edited config, in the target's checkout and in a lane", (box) => {
  const repo = configured(box, { check: "true" });
  const lane = repo.lane("a", { a: "a\n" });
  assertEquals(exits(0, lane.write(config({ check: "test -e a" })).json("check")).json.command, "test -e a");
  assertEquals(exits(1, lane.write({ other: "x\n" }).json("check")).json.error.code, "dirty-lane");
  assertEquals(
    exits(1, repo.write(config({ check: "false" })).json("check")).json.error.code,
    "check-failed",
  );
  assertEquals(repo.json("status").json.failedCheck, null);
});

test("the trial of init shows in status, and abort ends it", async (box) => {
  const repo = box.repo();
  const check = `touch ${box.file("tmp/running")}; ${untilExists(box.file("tmp/never"))}`;
  const init = repo.spawn(BINARY, ["init", "--yes", "--json", "--check", check]);
  await until(() => box.has("tmp/running"));
  assertEquals(repo.json("status").json.queue.map(({ kind, state }) => [kind, state]), [[
    "check",
    "checking",
  ]]);
  exits(0, repo.json("abort"));
  assertEquals(exits(1, await init.done).json.error.code, "aborted");
});

const withEnv = (args, env) => ({ args, options: { env } });

test("callers with other variables share no run, are told by which, and no value goes to disk", async (box) => {
  const scene = new QueueScene(box);
  scene.branches("a", "b", "c");
  const callers = await scene.queueUp(["a", withEnv("b", { SKIP_SLOW: "s3cr3t" }), "c"]);
  assertEquals(await codesOf(callers), [0, 0, 0]);
  assertEquals(scene.runs().slice(1), ["a c", "b"]);
  assertStringIncludes((await callers[1].done).stderr, "differ in SKIP_SLOW");
  exits(1, box.run("grep", ["-r", "s3cr3t", "repo/.git"]));
});

test("callers in two terminals and two lanes share a run, as do those that differ only in ignoreEnv", async (box) => {
  const scene = new QueueScene(box, { ignoreEnv: ["TASK_*"] });
  const callers = scene.branches("a", "b").map((name) => {
    const lane = scene.repo.lane(`elsewhere-${name}`).write({ "node_modules/.bin/x": "", ".venv/x": "" });
    const PATH = `${lane.file("node_modules/.bin")}:${box.env.PATH}:${box.file(`gone-${name}`)}`;
    const ofSession = { TMUX_PANE: name, CLAUDE_CODE_SESSION_ID: name, SSH_TTY: name, HOLDFAST_PORT: name };
    return withEnv(name, { ...ofSession, PATH, VIRTUAL_ENV: lane.file(".venv"), TASK_ID: name });
  });
  assertEquals(await codesOf(await scene.queueUp(callers)), [0, 0]);
  assertEquals(scene.runs().slice(1), ["a b"]);
});

for (const hasHook of [false, true]) {
  test(`a caller whose shell turns hooks off lands, in a batch only ${hasHook ? "if no hook is" : "as none is"} installed`, async (box) => {
    const scene = new QueueScene(box);
    scene.branches("a", "b");
    if (hasHook) scene.repo.script(".git/hooks/commit-msg", "true");
    const GIT_CONFIG = ["core.hooksPath", "credential.helper", "core.editor"]
      .flatMap((key, at) => [[`GIT_CONFIG_KEY_${at}`, key], [`GIT_CONFIG_VALUE_${at}`, ""]]);
    const gemini = withEnv("a", { GIT_CONFIG_COUNT: "3", ...Object.fromEntries(GIT_CONFIG) });
    assertEquals(await codesOf(await scene.queueUp([gemini, "b"])), [0, 0]);
    assertEquals(scene.runs().slice(1), hasHook ? ["a", "b"] : ["a b"]);
  });
}

test("a pass counts in the shells of Claude Code, Codex and Gemini CLI", (box) => {
  const repo = configured(box, { check: `echo >>'${box.file("tmp/runs")}'` });
  const withTools = (folder) => {
    box.write({ [`tools/${folder}/tool`]: "" });
    return `${box.file(`tools/${folder}`)}:${box.env.PATH}`;
  };
  const shells = {
    claude: { PATH: withTools(".claude/rm-guard/38a3d4d9"), CLAUDECODE: "1", GIT_EDITOR: "true" },
    codex: { PATH: withTools("vendor/codex-path"), CODEX_CI: "1", NO_COLOR: "1" },
    gemini: {
      DISPLAY: "",
      GCM_INTERACTIVE: "never",
      GH_PROMPT_DISABLED: "1",
      GIT_TERMINAL_PROMPT: "0",
      GIT_CONFIG_SYSTEM: "/dev/null",
      GIT_CONFIG_COUNT: "1",
      GIT_CONFIG_KEY_0: "core.pager",
      GIT_CONFIG_VALUE_0: "cat",
    },
  };
  for (const [name, env] of Object.entries(shells)) {
    repo.branch(name, { [name]: "x\n" });
    exits(0, repo.run(BINARY, ["check", name]));
    exits(0, repo.run(BINARY, ["land", name, "--yes"], { env }));
  }
  assertEquals(box.read("tmp/runs"), "\n".repeat(3));
});

test("the check finds no program in a worktree, and a pass in another environment does not count", (box) => {
  const repo = configured(box, { check: 'test -n "$SKIP" || tool' }, { ".gitignore": "bin\n" });
  repo.script("bin/tool", "true");
  repo.branch("a", { a: "a\n" });
  exits(0, repo.run(BINARY, ["check", "a"], { env: { SKIP: "1" } }));
  const { stderr } = exits(
    1,
    repo.run(BINARY, ["land", "a", "-y"], { env: { PATH: `${repo.file("bin")}:${box.env.PATH}` } }),
  );
  assertStringIncludes(stderr, "differ in SKIP");
  assertStringIncludes(stderr, "tool: not found");
});
