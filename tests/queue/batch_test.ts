import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import fs from "node:fs";
import { hasEnded } from "../../src/system/processes.ts";
import { PUBLISH, states, SYNC } from "../support/landing.ts";
import { codesOf, QueueScene, resultsOf } from "../support/queue.ts";
import { exits, test, until } from "../support/sandbox.ts";

const numbered = (amount, ...bad) =>
  Array.from({ length: amount }, (_, at) => `${bad.includes(at) ? "bad" : "ok"}${at}`);

test.quick("waiters share one check and one move, and each keeps its id, identity, strategy and undo", async (box) => {
  const scene = new QueueScene(box);
  const { repo } = scene;
  scene.branches("a", "b", "c");
  repo.script(".git/hooks/post-merge", `echo ran >>'${box.file("hook")}'`);
  const asBea = { env: { GIT_COMMITTER_NAME: "Bea", GIT_AUTHOR_NAME: "Bea" } };
  const callers = await scene.queueUp(["a", { args: ["b", "-m", "Bring b"], options: asBea }, [
    "c",
    "--strategy",
    "squash",
    "--keep",
  ]]);
  const [a, b, c] = (await resultsOf(callers)).map((result) => exits(0, result).json);

  assertEquals([scene.runs(), box.read("hook")], [["first", "a b c"], "ran\nran\n"]);
  assertEquals(
    repo.git("reflog", "--format=%gs", "main").split("\n").filter((line) => line.startsWith("holdfast"))
      .length,
    2,
  );
  assertEquals([a.id, b.id, c.id], callers.map(({ id }) => id));
  const landingOf = ({ after }) =>
    repo.git("log", "-1", "--format=%(trailers:key=Holdfast-Landing,valueonly)", after);
  assertEquals([a, b, c].map((one) => landingOf(one).trim()), [a.id, b.id, c.id]);
  assertEquals([b.before, c.before, repo.tip("main")], [a.after, b.after, c.after]);
  assertEquals([states(a), states(b), states(c)], [{ a: "landed" }, { b: "landed" }, { c: "landed" }]);
  assertEquals(repo.git("log", "-3", "--first-parent", "--format=%cn: %s").split("\n"), [
    "Test: Add c",
    "Bea: Bring b",
    "Test: Merge branch 'a'",
  ]);
  assertEquals([repo.branches(), repo.status()], [["c", "main"], ""]);

  exits(0, repo.json("undo", b.id));
  assertEquals([scene.landed(), repo.branches()], [["a", "c"], ["b", "c", "main"]]);
});

test.quick("a flaky check blames nobody, and the landing names the failed log", (box) => {
  const scene = new QueueScene(box);
  scene.branches("a");
  scene.flake(1);
  const [warning] = exits(0, scene.repo.json("land", "a")).json.warnings;
  assertEquals(fs.readFileSync(/flaky.* (\S+)$/.exec(warning)[1], "utf8"), "run 1\nflaked\n");
  assertEquals(scene.runs(), ["a", "a"]);
});

test("checkRetries sets how often a failure is tried again", (box) => {
  const scene = new QueueScene(box, { checkRetries: 0 });
  scene.branches("a", "b");
  scene.flake(1);
  exits(1, scene.repo.json("land", "a"));
  scene.repo.commit({
    "holdfast.jsonc": scene.repo.read("holdfast.jsonc").replace('"checkRetries":0', '"checkRetries":2'),
  });
  [3, 4].forEach((run) => scene.flake(run));
  exits(0, scene.repo.json("land", "b"));
  assertEquals(scene.runs(), ["a", "", "b", "b", "b"]);
});

test("a flake in the middle of a bisection does not blame that lane", (box) => {
  const scene = new QueueScene(box);
  scene.flake(2);
  const { json } = exits(4, scene.repo.json("land", ...scene.branches("a", "bad"), "--skip-failing"));
  assertEquals(states(json), { a: "landed", bad: "failed" });
});

test("a batch that fails by a flake lands whole", async (box) => {
  const scene = new QueueScene(box);
  scene.flake(2);
  const results = await resultsOf(await scene.queueUp(scene.branches("a", "b", "c")));
  assertEquals(results.map(({ code }) => code), [0, 0, 0]);
  assertMatch(results[2].json.warnings.join(), /flaky/);
});

for (const bad of [0, 4, 7]) {
  test(`of 8 waiters, the bad one at place ${bad} fails alone, in 8 runs at most`, async (box) => {
    const scene = new QueueScene(box);
    const names = scene.branches(...numbered(8, bad));
    const results = await resultsOf(await scene.queueUp(names));
    assertEquals(results.map(({ code }) => code), names.map((_, at) => at === bad ? 1 : 0));
    const { error, check, id } = results[bad].json;
    assertEquals([error.code, check.lane, id], ["check-failed", `bad${bad}`, null]);
    assertStringIncludes(fs.readFileSync(check.log, "utf8"), `bad${bad}`);
    assertEquals([scene.landed(), scene.repo.branches()], [names.filter((_, at) => at !== bad), [
      `bad${bad}`,
      "main",
    ]]);
    assert(scene.runs().length <= 8, scene.runs().join("\n"));
    assertEquals(scene.repo.json("log").json.landings.map(({ outcome }) => outcome), Array(8).fill("landed"));
  });
}

test("a caller is all or nothing in a batch, unless it skips its failing lanes", async (box) => {
  const scene = new QueueScene(box);
  scene.branches("a", "b", "bad1", "c", "bad2", "d");
  const callers = await scene.queueUp(["a", ["b", "bad1"], ["c", "bad2", "--skip-failing"], "d"]);
  assertEquals([await codesOf(callers), scene.landed()], [[0, 1, 4, 0], ["a", "c", "d"]]);
});

test("a waiter that conflicts, is dirty or is in the way drops out alone", async (box) => {
  const scene = new QueueScene(box);
  const { repo } = scene;
  scene.branches("a", "blocked", "z");
  repo.branch("clash", { a: "another\n" });
  repo.lane("dirty", { dirty: "x\n" }).write({ more: "x\n" });
  repo.write({ blocked: "mine\n" });
  box.write({ "home/.config/git/ignore": "blocked\n" });
  const results = await resultsOf(await scene.queueUp(["a", "clash", "dirty", "blocked", "z"]));
  assertEquals(results.map(({ code, json }) => [code, json.error?.code]), [
    [0, undefined],
    [3, "conflict"],
    [1, "dirty-lane"],
    [1, "in-the-way"],
    [0, undefined],
  ]);
  assertEquals([scene.runs(), repo.read("blocked")], [["first", "a z"], "mine\n"]);
});

test("only callers with the same gate share a batch", async (box) => {
  const scene = new QueueScene(box);
  const { repo } = scene;
  scene.branches("a", "own", "signs", "b", "later");
  repo.branch("regate", { "holdfast.jsonc": '{"check": "test ! -e later"}' });
  const otherSettings = {
    env: { GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: "merge.renames", GIT_CONFIG_VALUE_0: "false" },
  };
  const callers = await scene.queueUp([
    "a",
    ["own", "--check", "false"],
    { args: "signs", options: otherSettings },
    "b",
    "regate",
    "later",
  ]);
  assertEquals(await codesOf(callers), [0, 1, 0, 0, 0, 1]);
  assertEquals(scene.runs(), ["first", "a b regate"]);
});

test("a lane that is stacked on one in the batch waits for the next", async (box) => {
  const scene = new QueueScene(box);
  scene.branches("low", "z");
  scene.repo.branch("top", { top: "x\n" }, "low");
  assertEquals(await codesOf(await scene.queueUp(["low", "top", "z"])), [0, 0, 0]);
  assertEquals(scene.runs(), ["first", "low z", "top"]);
});

for (const [batch, runs] of [[1, ["a", "b", "c"]], [2, ["a b", "c"]]]) {
  test(`"batch": ${batch} caps the batch`, async (box) => {
    const scene = new QueueScene(box, { batch });
    assertEquals(await codesOf(await scene.queueUp(scene.branches("a", "b", "c"))), [0, 0, 0]);
    assertEquals(scene.runs().slice(1), runs);
  });
}

test("where the target moves during a batch's check, only the leader stops, and the others are checked again", async (box) => {
  const scene = new QueueScene(box);
  scene.hold(2);
  const callers = await scene.queueUp(scene.branches("a", "b", "c"));
  await scene.reached(2);
  scene.repo.commit({ direct: "x\n" });
  scene.release(2);
  assertEquals(await codesOf(callers), [3, 0, 0]);
  exits(0, scene.repo.json("resume"));
  assertEquals(scene.runs(), ["first", "a b c", "b c", "a"]);
});

test("a pass of holdfast check is not paid for again, unless something that the check sees has changed", (box) => {
  const scene = new QueueScene(box, { copy: [".env"] }, { ".gitignore": ".env\n" });
  const { repo } = scene;
  const runsOfLanding = (name, between, ...flags) => {
    scene.branches(name);
    exits(0, repo.json("check", name));
    between?.();
    const before = scene.runs().length;
    exits(0, repo.json("land", name, ...flags));
    return scene.runs().length - before;
  };
  const age = () => {
    const folder = repo.at(".git/holdfast/logs");
    for (const file of fs.readdirSync(folder.path).filter((name) => name.startsWith("result-"))) {
      folder.write({
        [file]: JSON.stringify({ ...JSON.parse(folder.read(file)), endedAt: Date.now() - 3_601_000 }),
      });
    }
  };
  repo.write({ ".env": "A=1\n" });
  assertEquals({
    same: runsOfLanding("same"),
    copy: runsOfLanding("copy", () => repo.write({ ".env": "A=22\n" })),
    target: runsOfLanding("target", () => repo.commit({})),
    lane: runsOfLanding(
      "lane",
      () => repo.sh("git switch -q lane; git commit -q --amend -m other; git switch -q main"),
    ),
    strategy: runsOfLanding("strategy", null, "--strategy", "squash"),
    message: runsOfLanding("message", null, "-m", "Other words"),
    command: runsOfLanding("command", null, "--check", `${box.file("tools/check")} again`),
    old: runsOfLanding("old", age),
  }, { same: 0, copy: 1, target: 1, lane: 1, strategy: 1, message: 1, command: 1, old: 1 });
});

for (const [victim, rest] of [[0, "b c"], [1, "a c"]]) {
  test(`abort of the ${victim === 0 ? "leader" : "member"} of a batch ends the check, and the others go on`, async (box) => {
    const scene = new QueueScene(box);
    scene.hold(2);
    const callers = await scene.queueUp(scene.branches("a", "b", "c"));
    await until(() => scene.runs().length === 2 && box.read("tools/pid").endsWith("\n"));
    const pid = box.read("tools/pid").trim();
    assertEquals(exits(0, scene.repo.json("abort", callers[victim].id)).json.outcome, "aborted");
    const results = await resultsOf(callers);
    assertEquals(results.map(({ code }) => code), callers.map((_, at) => at === victim ? 1 : 0));
    assertEquals([results[victim].json.error.code, hasEnded(Number(pid))], ["aborted", true]);
    assertEquals([scene.runs(), scene.landed()], [["first", "a b c", rest], rest.split(" ")]);
    assertEquals(exits(1, scene.repo.json("resume")).json.error.code, "nothing-open");
  });
}

test("abort in a lane cancels that lane's waiting landing, and a waiter that gives up is not landed", async (box) => {
  const scene = new QueueScene(box);
  const lane = scene.repo.lane("mine", { mine: "x\n" });
  scene.branches("a", "hasty");
  scene.hold(1);
  const callers = [await scene.join("a"), await scene.join("mine")];
  assertEquals(exits(0, lane.json("abort")).json.id, callers[1].id);
  assertEquals(exits(1, scene.repo.json("land", "hasty", "--wait", "0")).json.error.code, "lock-timeout");
  scene.release(1);
  assertEquals([await codesOf(callers), scene.landed()], [[0, 1], ["a"]]);
});

test("an interrupted member stays open and out of the batch, and resumes", async (box) => {
  const scene = new QueueScene(box);
  scene.hold(2);
  const callers = await scene.queueUp(scene.branches("a", "b", "c"));
  await scene.reached(2);
  callers[1].child.kill("SIGINT");
  assertEquals([await codesOf(callers), scene.landed()], [[0, 3, 0], ["a", "c"]]);
  assertEquals(exits(0, scene.repo.json("land", "b")).json.id, callers[1].id);
});

const KILLS = [
  // On top of b and c, the resumed leader builds the tree that has passed, but with another history.
  ["before the move", PUBLISH, "before", ["a b c", "b c", "a"]],
  ["after the move", PUBLISH, "after", ["a b c"]],
  ["after the sync", SYNC, "after", ["a b c"]],
];

for (const [moment, call, when, runs] of KILLS) {
  test(`with the leader killed ${moment}, the rest finish, and the hook runs once for each move`, async (box) => {
    const scene = new QueueScene(box);
    const { repo } = scene;
    // The shim has to be on the PATH before the callers start.
    box.onGitCall("never", ":", "before", { mayMiss: true });
    scene.hold(2);
    const callers = await scene.queueUp(scene.branches("a", "b", "c"));
    await scene.reached(2);
    repo.script(".git/hooks/post-merge", `echo ran >>'${box.file("hook")}'`);
    box.killAtGitCall(call, when);
    scene.release(2);
    assertEquals((await resultsOf(callers)).map(({ code, signal }) => signal ?? code), ["SIGKILL", 0, 0]);
    assertEquals(exits(0, repo.json("land", "a")).json.id, callers[0].id);
    assertEquals([scene.runs().slice(1), scene.landed(), repo.branches(), repo.status()], [
      runs,
      ["a", "b", "c"],
      ["main"],
      "",
    ]);
    assertEquals(box.read("hook"), when === "before" ? "ran\nran\n" : "ran\n");
  });
}

test("a member that is killed during the check lands with the batch, and its same command finishes", async (box) => {
  const scene = new QueueScene(box);
  scene.hold(2);
  const callers = await scene.queueUp(scene.branches("a", "b", "c"));
  await scene.reached(2);
  callers[1].child.kill("SIGKILL");
  await callers[1].done;
  scene.release(2);
  assertEquals(await codesOf([callers[0], callers[2]]), [0, 0]);
  assertEquals(exits(0, scene.repo.json("land", "b")).json.id, callers[1].id);
  assertEquals([scene.runs(), scene.repo.branches()], [["first", "a b c"], ["main"]]);
});

test("abort outside a lane stops the only running landing, asks where there are several, and takes a lane's name", async (box) => {
  const scene = new QueueScene(box);
  const { repo } = scene;
  scene.branches("a", "b");
  scene.hold(1);
  const first = await scene.join("a");
  await scene.reached(1);
  const second = await scene.join("b");
  assertEquals(exits(2, repo.json("abort")).json.ids.toSorted(), [first.id, second.id].toSorted());
  assertEquals(exits(0, repo.json("abort", "b")).json.id, second.id);
  assertEquals(exits(0, repo.json("abort")).json.id, first.id);
  assertEquals([await codesOf([first, second]), scene.landed()], [[1, 1], []]);
});

test("abort does not take a stopped landing for the one that runs", async (box) => {
  const scene = new QueueScene(box, {}, { shared: "old\n" });
  const { repo } = scene;
  repo.branch("clash", { shared: "lane\n" });
  repo.commit({ shared: "main\n" });
  const stopped = exits(3, repo.json("land", "clash")).json.id;
  scene.branches("a");
  scene.hold(1);
  const running = await scene.join("a");
  await scene.reached(1);
  assertEquals(exits(2, repo.json("abort")).json.ids.toSorted(), [stopped, running.id].toSorted());
  assertEquals(exits(0, repo.json("abort", "clash")).json.id, stopped);
  scene.release(1);
  assertEquals(await codesOf([running]), [0]);
});

test("wait takes a lane's name, but gives no old result for a lane that has gone on", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { a: "a\n" });
  const { id } = exits(0, repo.json("land", "a", "--keep")).json;
  assertEquals(exits(0, repo.json("wait", "a")).json.id, id);
  lane.commit({ more: "more\n" });
  assertEquals(exits(1, repo.json("wait", "a")).json.error.code, "nothing-open");
  assertEquals(exits(1, repo.json("wait", "b")).json.error.code, "unknown-landing");
});
