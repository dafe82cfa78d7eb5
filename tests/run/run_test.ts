// `run` with task files, and agents that succeed, fail, conflict, hang, crash and cut corners.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { Buffer } from "node:buffer";
import fs from "node:fs";
import process from "node:process";
import { numbered } from "../support/landing.ts";
import { isAlive, outcomes, RunScene } from "../support/run.ts";
import { BINARY, exits, test, until, untilExists } from "../support/sandbox.ts";
import { terminal } from "../support/terminal.ts";

const ON_FIRST = (first, later) => `if [ $HOLDFAST_ATTEMPT = 1 ]; then ${first}; else ${later}; fi`;
const HANG = "echo thinking; sleep 600";

test.quick("each task lands, whether its agent commits or not, and the same command repeats nothing", (box) => {
  const scene = new RunScene(box);
  const files = scene.tasks({
    left: "echo $HOLDFAST_LANE $HOLDFAST_ATTEMPT $HOLDFAST_PORT >left",
    committed: "echo c >c; git add c; git commit -qm 'Its own subject'",
    named: `echo n >n; echo '{"message": "Name it", "cost": 0.25}' >$HOLDFAST_RESULT`,
  });
  const { json } = exits(0, scene.repo.json("run", ...files));
  assertEquals([outcomes(json), json.cost], [
    { left: "landed 1", committed: "landed 1", named: "landed 1" },
    0.25,
  ]);
  assertMatch(scene.repo.read("left"), /^left 1 \d{5}\n$/);
  assertEquals(scene.prompt("left", 1), fs.readFileSync(files[0], "utf8"));
  const subjects = scene.repo.git("log", "--no-merges", "--format=%s", "main").split("\n");
  assertEquals(subjects.sort(), ["Do left", "Its own subject", "Name it", "first"]);
  assertEquals([scene.repo.branches(), scene.repo.status()], [["main"], ""]);

  assertEquals(exits(0, scene.repo.json("run", ...files)).json.spent, 0);
  assertEquals(scene.turns().length, 3);
  assertEquals(scene.repo.json("status").json.runs, []);
  assertEquals(outcomes(scene.repo.json("log").json.runs[0]), outcomes(json));
});

test("a failed check goes back to the agent with its output, until the attempts are spent", (box) => {
  const scene = new RunScene(box);
  const files = scene.tasks({
    mends: ON_FIRST("touch bad-one good", "rm bad-one"),
    never: "touch bad-$HOLDFAST_ATTEMPT",
  });
  const { json } = exits(4, scene.repo.json("run", ...files));
  assertEquals([outcomes(json), json.leftOut], [{ mends: "landed 2", never: "check-failed 3" }, ["never"]]);
  assertMatch(scene.prompt("mends", 2), /^# Do mends\n[^]*attempt 2 of 3[^]*exited with 1[^]*bad-one/);
  assertEquals(scene.repo.files("main"), ["good", "holdfast.jsonc"]);
  assertMatch(
    scene.repo.holdfast("status").stdout,
    /Run \(ended\): 1 landed, 1 check-failed\n.*mends.*\n +never +check-failed/,
  );

  assertEquals(outcomes(exits(4, scene.repo.json("run", ...files)).json).never, "check-failed 3");
  assertEquals(
    outcomes(exits(4, scene.repo.json("run", ...files, "--attempts", "4")).json).never,
    "check-failed 4",
  );
  scene.repo.at(`../repo.worktrees/never`).sh(
    "git rm -q bad-*; touch mended; git add -A; git commit -qm Mend",
  );
  assertEquals(outcomes(exits(0, scene.repo.json("run", ...files)).json).never, "landed 4");
  assertEquals(scene.turns().length, 6);
});

test("an agent that crashes, hangs or changes nothing is reported as that, and its work is kept on hold", async (box) => {
  const scene = new RunScene(box);
  const files = scene.tasks({
    crashes: "touch half; git add half; git commit -qm half; touch more; echo oops; exit 3",
    hangs: `touch begun; ${HANG}`,
    idle: "true",
    undoes: "touch x; git add x; git commit -qm x; git rm -q x",
    killed: "touch k; kill -9 0",
    lies: "touch l; echo nonsense >$HOLDFAST_RESULT",
  });
  const before = scene.repo.tip("main");
  const { json } = exits(
    4,
    scene.repo.json("run", ...files, "--attempts", "1", "--timeout", "5", "--jobs", "6"),
  );
  assertEquals(outcomes(json), {
    crashes: "agent-failed 1",
    hangs: "timed-out 1",
    idle: "unchanged 1",
    undoes: "unchanged 1",
    killed: "agent-failed 1",
    lies: "agent-failed 1",
  });
  assertEquals([json.tasks[0].reason, json.tasks[0].lastLine], ["The agent exited with 3.", "oops"]);
  await scene.untilNoAgentRuns();
  assertEquals(exits(1, scene.repo.json("land", "crashes", "--allow-dirty")).json.error.code, "on-hold");
  assertEquals([scene.repo.tip("main"), box.has("repo.worktrees/crashes/more")], [before, true]);
});

test("a conflict is opened in the lane, and a resolution that takes a side whole goes back again", (box) => {
  const scene = new RunScene(box, {}, { f: numbered() });
  const set = (line, text) => `sed 's/^line ${line}$/${text}/' f >g; mv g f`;
  const landed = `until git show main:f | grep -q distant; do sleep 0.05; done`;
  const files = scene.tasks({
    second: `case $HOLDFAST_ATTEMPT in 1) ${set(3, "B")}; touch $tools/edited; ${landed};; ` +
      `2) git checkout -q --ours f;; 3) ${set(15, "distant")};; esac`,
    first: `${untilExists(box.file("tools/edited"))}; ${set(3, "A")}; ${set(15, "distant")}`,
  });
  assertEquals(outcomes(exits(0, scene.repo.json("run", ...files)).json), {
    second: "landed 3",
    first: "landed 1",
  });
  assertMatch(scene.prompt("second", 2), /A merge is open[^]*second conflicts with main on f/);
  assertStringIncludes(scene.prompt("second", 3), 'f:15: "distant"');
  assert(!scene.prompt("second", 3).includes("--accept-loss"));
  assertEquals(scene.repo.read("f"), numbered({ 3: "B", 15: "distant" }));
  assertEquals([
    scene.repo.json("status").json.landings,
    scene.repo.git("worktree", "list").split("\n").length,
  ], [[], 1]);
});

test("with push, a conflict with a colleague's pushed commit is opened in the lane", (box) => {
  const scene = new RunScene(box, { push: true }, { f: "base\n" });
  scene.repo.sh("git clone -q --bare . ../origin; git remote add origin ../origin; git fetch -q origin");
  box.sh("git clone -q origin other; cd other; echo theirs >f; git commit -qam theirs; git push -q");
  const files = scene.tasks({ a: ON_FIRST("echo mine >f", "grep -v '^[<=>]' f >g; mv g f") });
  assertEquals(outcomes(exits(0, scene.repo.json("run", ...files)).json), { a: "landed 2" });
  assertEquals(box.at("origin").git("show", "main:f"), "mine\ntheirs");
});

test("a conflict that the agent leaves alone does not land, also in a file without markers", (box) => {
  const scene = new RunScene(box, {}, { image: "\0base" });
  const onMain = `printf '\\0main' >'${
    scene.repo.file("image")
  }'; git -C '${scene.repo.path}' commit -qam main`;
  const files = scene.tasks({ a: ON_FIRST(`printf '\\0lane' >image; ${onMain}`, "touch other") });
  assertEquals(outcomes(exits(4, scene.repo.json("run", ...files)).json), { a: "conflict 3" });
  assertEquals(scene.repo.read("image"), "\0main");
});

test("an agent that deletes a test is sent back under guard, and run says where guard is unset", (box) => {
  const scene = new RunScene(box, { guard: ["tests/"] }, { "tests/one": "[ ! -e broken ]" });
  const files = scene.tasks({ cheats: "touch broken; rm -f tests/one" });
  const { json, stderr } = exits(4, scene.repo.json("run", ...files, "--attempts", "2"));
  assertEquals([outcomes(json), scene.repo.has("tests/one")], [{ cheats: "guarded 2" }, true]);
  assert(!`${scene.prompt("cheats", 2)}${stderr}`.match(/--allow-guarded|No "guard"/));
  scene.repo.commit({ "holdfast.jsonc": "{}" });
  assertMatch(
    exits(0, scene.repo.holdfast("run", ...files, "--dry-run")).stderr,
    /No "check" is set[^]*No "guard" is set/,
  );
});

test("a failing target pauses the run, and costs no attempts", (box) => {
  const scene = new RunScene(box, {}, { bad: "" });
  const files = scene.tasks({ a: "touch a", b: "touch b" });
  const { json } = exits(3, scene.repo.json("run", ...files, "--jobs", "1"));
  assertEquals([outcomes(json), json.error.code], [{ a: "stopped 1", b: "waiting 0" }, "check-failed"]);
  scene.repo.commit({ bad: null });
  const { next } = scene.repo.json("status").json;
  assertEquals(next.action, `holdfast run ${files.join(" ")} --jobs 1 --yes`);
  assertEquals(outcomes(exits(0, scene.repo.json("run", ...files)).json), { a: "landed 1", b: "landed 1" });
});

test("a task that mends the target ends the pause", (box) => {
  const scene = new RunScene(box, {}, { bad: "" });
  const paused = `until '${BINARY}' status --json | grep -q '"state":"stopped"'; do sleep 0.1; done`;
  const files = scene.tasks({ a: "touch a", mends: `${paused}; rm bad`, later: "touch later" });
  const { json } = exits(0, scene.repo.json("run", ...files, "--jobs", "2"));
  assertEquals(outcomes(json), { a: "landed 1", mends: "landed 1", later: "landed 1" });
});

test("the budget stops the run before the turn that would pass it", (box) => {
  const scene = new RunScene(box);
  const paid = `touch $HOLDFAST_LANE; echo '{"cost": 1}' >$HOLDFAST_RESULT`;
  const files = scene.tasks({ a: paid, b: paid, c: paid });
  const { json } = exits(3, scene.repo.json("run", ...files, "--budget", "2.5"));
  assertEquals([json.error.code, json.spent, json.leftOut.length, scene.repo.branches()], ["budget", 2, 1, [
    "main",
  ]]);
  assertEquals(exits(0, scene.repo.json("run", ...files, "--budget", "2.5")).json.cost, 3);
});

test("--no-land stops at a lane that passes, and a later run lands it without a turn", (box) => {
  const scene = new RunScene(box);
  const files = scene.tasks({ a: ON_FIRST("touch bad", "mv bad good") });
  const before = scene.repo.tip("main");
  assertEquals(outcomes(exits(0, scene.repo.json("run", ...files, "--no-land")).json), { a: "passed 2" });
  assertEquals(scene.repo.tip("main"), before);
  assertEquals(outcomes(exits(0, scene.repo.json("run", ...files)).json), { a: "landed 2" });
});

for (const [signal, code] of [["SIGINT", 3], ["SIGKILL", 137]]) {
  test(`${signal} leaves no agent running, and the same command goes on`, async (box) => {
    const scene = new RunScene(box);
    const files = scene.tasks({
      a: `if [ -e begun ]; then touch ended; else touch begun $(git rev-parse --git-path index.lock); ${HANG}; fi`,
    });
    const { child, done } = scene.spawn(...files);
    const task = () => scene.repo.json("status").json.runs[0]?.tasks[0];
    await until(() => task()?.lastLine === "thinking");
    assertEquals([task().state, task().attempts], ["working", 1]);
    assertEquals(exits(1, scene.repo.json("run", ...files)).json.error.code, "running");
    assertMatch(scene.repo.json("status").json.lanes[0].hold.reason, /holdfast run/);
    child.kill(signal);
    exits(code, await done);
    await scene.untilNoAgentRuns();
    assertEquals(task().state, "stopped");
    assertEquals(outcomes(exits(0, scene.repo.json("run", ...files)).json), { a: "landed 1" });
    assertStringIncludes(scene.prompt("a", 1), "cut short");
    assert(scene.repo.has("begun") && scene.repo.has("ended"));
  });
}

for (const ending of ["the turn's end", "SIGINT", "SIGKILL"]) {
  test(`after ${ending}, no command of an agent runs in another session, but daemons and people go on`, async (box) => {
    const scene = new RunScene(box);
    const inSession = (file, script) =>
      `perl -MPOSIX -e 'setsid; exec @ARGV' sh -c '${script}; echo $$ >>"$0"; exec sleep 600' $tools/${file} &`;
    const files = scene.tasks({
      a: `mkdir sub; ${inSession("begun", "cd sub")} ${inSession("begun", 'trap "" TERM')} ` +
        `${inSession("daemon", "cd /")} ${untilExists(box.file("tools/go"))}; touch a`,
    });
    box.write({ "tools/daemon": "" });
    const { child, done } = scene.spawn(...files);
    await until(() => scene.lines("begun").length === 3 && scene.lines("daemon").length === 1);
    const [daemon] = scene.lines("daemon").map(Number);
    const person = scene.repo.spawn("sh", [
      "-c",
      `cd "$('${BINARY}' path a)" && touch "$0" && exec sleep 600`,
      box.file("tools/in"),
    ]);
    try {
      await until(() => box.has("tools/in"));
      if (ending.startsWith("SIG")) child.kill(ending);
      else box.write({ "tools/go": "" });
      await done;
      if (ending === "SIGKILL") await scene.untilNoAgentRuns();
      assertEquals(scene.lines("begun").map(Number).filter(isAlive), []);
      assert(isAlive(daemon) && isAlive(person.child.pid));
    } finally {
      [daemon, person.child.pid, ...scene.lines("begun").map(Number)].filter(isAlive)
        .forEach((pid) => process.kill(pid, "SIGKILL"));
      await person.done;
    }
  });
}

test("without its state, a run goes on from the branches", (box) => {
  const scene = new RunScene(box);
  const files = scene.tasks({ landed: "touch l", passed: "touch p", fresh: "touch f" });
  exits(0, scene.repo.json("run", files[0]));
  exits(0, scene.repo.json("run", files[1], "--no-land"));
  fs.rmSync(scene.repo.file(".git/holdfast"), { recursive: true });
  const { stderr } = exits(0, scene.repo.holdfast("run", ...files, "--yes"));
  assertStringIncludes(stderr, "Resuming from the branches: 1 done, 1 begun or waiting, 1 new");
  assertEquals(scene.turns(), ["agent landed 1", "agent passed 1", "agent fresh 1"]);
});

test("between runs, a task can be undone, landed by hand, dropped or edited", (box) => {
  const scene = new RunScene(box);
  const { repo } = scene;
  const files = scene.tasks({ undone: "touch u", byhand: "touch h", dropped: "touch d", edited: "true" });
  exits(0, repo.json("run", files[0]));
  exits(0, repo.json("undo"));
  exits(4, repo.json("run", ...files.slice(1), "--no-land"));
  exits(0, repo.json("land", "byhand"));
  exits(0, repo.json("drop", "dropped"));
  scene.tasks({ edited: "touch e" });
  const { json } = exits(4, repo.json("run", ...files));
  assertEquals(outcomes(json), {
    undone: "undone 1",
    byhand: "landed 1",
    dropped: "landed 1",
    edited: "landed 1",
  });
  assertEquals([repo.files("main"), scene.turns().length], [["d", "e", "h", "holdfast.jsonc"], 6]);

  exits(0, repo.json("gc", "--all"));
  assertEquals(
    repo.git("for-each-ref", "--format=%(refname:lstrip=3)", "refs/holdfast/tasks").match(/^\w+/gm),
    [
      "undone",
      "undone",
    ],
  );
  exits(0, repo.json("run", ...files.slice(1)));
  assertEquals(scene.turns().length, 6);
});

test("hooks judge the commit of what an agent left, and setup's files stay out of it", (box) => {
  const scene = new RunScene(box, { setup: "mkdir -p packages; touch packages/one" });
  scene.repo.script(".git/hooks/pre-commit", "! git diff --cached --name-only | grep secret");
  const files = scene.tasks({
    a: ON_FIRST("touch secret packages/two", "git rm -qf secret; touch work"),
    idle: "true",
  });
  const { json } = exits(4, scene.repo.json("run", ...files));
  assertEquals(outcomes(json), { a: "landed 2", idle: "unchanged 1" });
  assertMatch(scene.prompt("a", 2), /pre-commit hook refuses[^]*secret/);
  assertEquals(scene.repo.files("main"), ["holdfast.jsonc", "work"]);
});

test("an agent that cannot be started pauses the run, and costs no attempts", (box) => {
  const scene = new RunScene(box);
  const files = scene.tasks({ a: "touch a", b: "touch b" });
  const { json } = exits(3, scene.repo.json("run", ...files, "--jobs", "1", "--agent", "no-such-agent"));
  assertEquals([json.error.code, outcomes(json)], ["no-program", { a: "stopped 0", b: "waiting 0" }]);
  assertEquals(outcomes(exits(0, scene.repo.json("run", ...files)).json), { a: "landed 1", b: "landed 1" });
});

test("bad input is refused before anything is made", (box) => {
  const scene = new RunScene(box);
  const { repo } = scene;
  repo.lane("mine", { mine: "" });
  box.write({
    "tools/a.md": "one",
    "tools/a.txt": "two",
    "tools/empty.md": " \n",
    "tools/mine.md": "x",
    "tools/main.md": "x",
  });
  fs.writeFileSync(box.file("tools/wide.md"), Buffer.from("\ufeffwide", "utf16le"));
  const refusal = (code, ...args) =>
    exits(
      code,
      box.unchangedBy(() =>
        repo.json("run", ...args.map((one) => one.replace("@", box.file("tools/") + "/")))
      ),
    )
      .json.error.message;
  assertMatch(refusal(2), /task files, or else --mission/);
  assertMatch(refusal(2, "@a.md", "--jobs", "0"), /whole number/);
  assertMatch(refusal(2, "@a.md", "--agent", " "), /no agent/);
  assertMatch(refusal(2, "@a.md", "@a.txt"), /would both be the lane a/);
  assertMatch(refusal(1, "@a.md", "@none.md"), /does not exist/);
  assertMatch(refusal(1, "@empty.md"), /is empty/);
  assertMatch(refusal(1, "@wide.md"), /not UTF-8/);
  assertMatch(refusal(1, "@prompts"), /is no file/);
  assertMatch(refusal(1, "@mine.md", "@main.md"), /branch of that name already: mine, main/);
});

test("a task file's name and text stay text, and its line ends make no other task", (box) => {
  const scene = new RunScene(box);
  const text = "---\ntitle: x\n---\n\n## \x1b[32mFix\x1b[0m `$(touch pwned)`\x07\n$ touch done\n";
  const name = "tools/-fix $(it) now..é.md";
  box.write({ [name]: text });
  assertEquals(outcomes(exits(0, scene.repo.json("run", box.file(name))).json), {
    "fix-it-now-é": "landed 1",
  });
  assertEquals(scene.repo.git("log", "-1", "--format=%s", "main^2"), "Fix `$(touch pwned)`");
  box.write({ [name]: `\ufeff${text.replaceAll("\n", "\r\n").trimEnd()}` });
  exits(0, scene.repo.json("run", box.file(name)));
  assertEquals([scene.turns().length, scene.repo.files("main")], [1, ["done", "holdfast.jsonc"]]);
});

test("a terminal shows each task's state, attempt, time and last line", async (box) => {
  const scene = new RunScene(box);
  const [file] = scene.tasks({
    a: `printf 'step \\033]0;x\\007one\\n'; ${untilExists(box.file("tools/go"))}; touch a`,
  });
  const screen = terminal(scene.repo, `'${BINARY}' run '${file}'`);
  await screen.shows("Continue?");
  await screen.type("y\n");
  await screen.shows("one");
  box.write({ "tools/go": "" });
  const { stdout } = exits(0, await screen.end());
  assertMatch(stdout, /a {2}working {2}attempt 1 {2}\d+ s {2}step .*one[^]*a {2}landed/);
  assert(!stdout.includes("\x07"));
});
