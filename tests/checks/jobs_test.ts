// `checkJobs`: runs side by side, and `holdfast check` beside the queue.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import fs from "node:fs";
import { openRepository } from "../../src/git/repository.ts";
import { slotLockName } from "../../src/records/locks.ts";
import { lockEntries } from "../../src/repo/lock.ts";
import { hasEnded } from "../../src/system/processes.ts";
import { PackagesScene } from "../support/packages.ts";
import { codesOf, QueueScene, resultsOf } from "../support/queue.ts";
import { BINARY, exits, test, until, untilExists } from "../support/sandbox.ts";
import { configured, landNew } from "../support/scratch.ts";

/** Every run waits until the test lets it go, by the name of its last lane. `main` is the target alone. */
class HeldScene extends QueueScene {
  constructor(box, config) {
    super(box, config);
    box.script(
      "tools/check",
      `tools='${box.file("tools")}'; last=$(echo main $HOLDFAST_LANES | sed 's/.* //')
      echo "$last $$ $HOLDFAST_PORT $PWD" >>"$tools/started"
      until [ -e "$tools/go-$$" ] || [ -e "$tools/go" ]; do sleep 0.02; done
      ! grep -q fail "$tools/go-$$" 2>/dev/null && ! ls bad* 2>/dev/null`,
    );
    box.write({ "tools/started": "" });
  }

  started() {
    return this.box.read("tools/started").split("\n").slice(0, -1).map((line) => line.split(" "))
      .map(([last, pid, port, folder]) => ({ last, pid, port, folder }));
  }

  running() {
    return this.started().filter(({ pid }) => !hasEnded(Number(pid)) && !this.box.has(`tools/go-${pid}`));
  }

  /** Waits until exactly these runs are under way. */
  async are(...names) {
    const now = () => this.running().map(({ last }) => last).sort().join();
    const giveUp = Date.now() + 60_000;
    await until(() => now() === names.toSorted().join() || Date.now() > giveUp);
    assertEquals(now(), names.toSorted().join());
  }

  /** Lets these runs end, or all that are under way. `fail` makes them fail. */
  end(names, verdict = "") {
    for (const { last, pid } of this.running()) {
      if (names === undefined || names.includes(last)) {
        this.box.sh(`echo ${verdict} >tools/draft; mv tools/draft tools/go-${pid}`);
      }
    }
  }

  async queue(...names) {
    const [first] = this.branches("first", ...names);
    const callers = [await this.join(first)];
    await this.are(first);
    for (const name of names) callers.push(await this.join(name));
    this.end();
    return callers.slice(1);
  }

  check(...words) {
    return this.repo.spawn(BINARY, ["check", ...words, "--json"]);
  }

  waitForQueue(length) {
    return until(() => this.repo.json("status").json.queue.length === length);
  }
}

test.quick("prefixes run beside the whole, each in its own checkout and ports, and end once it has passed", async (box) => {
  const scene = new HeldScene(box, { checkJobs: 3 });
  const landing = await scene.join(scene.branches("a", "b", "c", "d", "e", "f"));
  await scene.are("b", "d", "f");
  for (const key of ["port", "folder"]) assertEquals(new Set(scene.running().map((run) => run[key])).size, 3);
  scene.end(["f"]);
  exits(0, await landing.done);
  await scene.are();
  assertEquals(scene.repo.json("log", "a").json.landings[0].logs, []);

  exits(0, scene.repo.json("gc", "--all"));
  assert(scene.started().every(({ folder }) => !fs.existsSync(folder)));
});

test("a batch is searched in rounds, and the rest is checked beside the retry", async (box) => {
  const scene = new HeldScene(box, { checkJobs: 4 });
  const callers = await scene.queue("a", "b", "c", "d", "e", "bad", "g", "h", "i");
  await scene.are("b", "d", "bad", "i");
  assertEquals(scene.repo.json("status").json.queue.filter(({ state }) => state === "checking").length, 9);
  scene.end(["bad"]);
  await scene.are("b", "d");
  scene.end();
  await until(() => scene.running().some(({ last }) => last === "e"));
  scene.end(["e"]);
  // The base has passed since the failure, so the proof takes only the retry.
  await scene.are("bad", "g", "h", "i");
  box.write({ "tools/go": "" });
  assertEquals(await codesOf(callers), [0, 0, 0, 0, 0, 1, 0, 0, 0]);
  assertEquals(scene.landed(), ["a", "b", "c", "d", "e", "g", "h", "i"]);
});

test("a lane that fails alone is not blamed while the whole may pass", async (box) => {
  const scene = new HeldScene(box, { checkJobs: 2 });
  scene.branches("bad");
  scene.repo.branch("mends", { bad: null, mends: "x\n" }, "bad");
  const landing = await scene.join(["bad", "mends"]);
  await scene.are("bad", "mends");
  scene.end(["bad"]);
  await scene.are("mends");
  scene.end();
  exits(0, await landing.done);
});

test("the base starts only after the failure, and a service that comes back blames nobody", async (box) => {
  const scene = new HeldScene(box, { checkJobs: 4 });
  const landing = await scene.join(scene.branches("a"));
  await scene.are("a");
  scene.end(["a"], "fail");
  await scene.are("a", "main");
  scene.end(["main"], "fail");
  await until(() => scene.started().length === 4);
  scene.end(["a"], "fail");
  await scene.are("main");
  scene.end();
  await scene.are("a");
  scene.end();
  assertMatch(exits(0, await landing.done).json.warnings.join(), /flaky/);
});

test("named checks run side by side, and a failure ends the others", async (box) => {
  const scene = new PackagesScene(box, ["a", "b", "c"], { checkJobs: 2 });
  box.write({ "tools/hold-a": "", "tools/hold-b": "" });
  scene.repo.branch("lane", { "b/bad": "x\n" });
  const { done } = scene.repo.spawn(BINARY, ["land", "lane", "--yes", "--json"]);
  await scene.reached(2);
  box.write({ "tools/hold-b": null });
  assertEquals(exits(1, await done).json.check.name, "b");
  assertEquals(scene.runs().sort(), ["a: lane", "b:", "b: lane", "b: lane"]);
});

test("a landing goes before the checks that wait, and those then see the new target", async (box) => {
  const scene = new HeldScene(box, {});
  scene.branches("c1", "c2", "c3", "urgent");
  const checks = [scene.check("c1")];
  await scene.are("c1");
  for (const name of ["c2", "c3"]) {
    checks.push(scene.check(name));
    await scene.waitForQueue(checks.length);
  }
  assertEquals(scene.callers(), []);
  assertEquals(scene.repo.json("status").json.queue.map(({ state }) => state), [
    "checking",
    "waiting",
    "waiting",
  ]);
  const landing = await scene.join("urgent");
  for (const name of ["urgent", "c2", "c3"]) {
    scene.end();
    await scene.are(name);
  }
  const { after } = exits(0, await landing.done).json;
  scene.end();
  assertEquals((await resultsOf(checks)).map((one) => exits(0, one).json.before === after), [
    false,
    true,
    true,
  ]);
});

test("a check that has more runs to make gives way between them, and a landing without a check does not wait", async (box) => {
  const scene = new HeldScene(box, {});
  scene.branches("bad", "quick", "urgent");
  const check = scene.check("bad");
  await scene.are("bad");
  exits(0, scene.repo.json("land", "quick", "--no-check"));
  assertEquals(exits(1, scene.repo.json("check", "urgent", "--wait", "0")).json.error.code, "lock-timeout");
  const landing = await scene.join("urgent");
  scene.end();
  await scene.are("urgent");
  box.write({ "tools/go": "" });
  assertEquals(await codesOf([landing, check]), [0, 1]);
});

test("a landing that waited for a check is built on a commit that the target got meanwhile", async (box) => {
  const scene = new HeldScene(box, {});
  scene.branches("tried", "urgent");
  const check = scene.check("tried");
  await scene.are("tried");
  const landing = await scene.join("urgent");
  const repo = await openRepository(scene.repo.path);
  await until(
    () => lockEntries(repo, slotLockName("main", 0)).length === 2,
    "the landing to wait for the slot",
  );
  scene.repo.commit({ "meanwhile": "" });
  box.write({ "tools/go": "" });
  assertEquals(await codesOf([landing, check]), [0, 0]);
  assert(scene.repo.has("meanwhile"));
});

test("checks and a landing run at once up to checkJobs, and abort ends one check", async (box) => {
  const scene = new HeldScene(box, { checkJobs: 3 });
  scene.branches("a", "c1", "c2", "c3");
  const landing = await scene.join("a");
  await scene.are("a");
  const checks = [scene.check("c1"), scene.check("c2")];
  await scene.are("a", "c1", "c2");
  checks.push(scene.check("c3"));
  await scene.waitForQueue(4);
  const { id } = scene.repo.json("status").json.queue.find(({ lanes }) => lanes[0] === "c1");
  exits(0, scene.repo.json("abort", id));
  await scene.are("a", "c2", "c3");
  box.write({ "tools/go": "" });
  assertEquals(await codesOf([landing, ...checks]), [0, 1, 0, 0]);
});

test("a kill leaves no run, and the same command lands", async (box) => {
  const scene = new HeldScene(box, { checkJobs: 3 });
  const landing = await scene.join(scene.branches("a", "b", "c"));
  await scene.are("a", "b", "c");
  landing.child.kill("SIGKILL");
  await landing.done;
  await scene.are();
  box.write({ "tools/go": "" });
  exits(0, scene.repo.json("land", "a", "b", "c"));
});

test("a hook that two setups at once tie to their checkouts is put back as the user had it", async (box) => {
  const hook = box.file("repo/.git/hooks/pre-commit");
  const setup = `echo "# $PWD" >${hook}; touch ${box.file("tmp/tied")}; ${untilExists(box.file("tmp/go"))}`;
  const repo = configured(box, { check: "true", setup, checkJobs: 2 });
  repo.write({ ".git/hooks/pre-commit": "# mine\n" });
  const first = repo.spawn(BINARY, ["check"]);
  await until(() => box.has("tmp/tied"));
  const second = repo.spawn(BINARY, ["check"]);
  await until(() => repo.json("status").json.queue.filter(({ state }) => state === "checking").length === 2);
  await new Promise((done) => setTimeout(done, 1000));
  box.write({ "tmp/go": "" });
  assertEquals([await codesOf([first, second]), repo.read(".git/hooks/pre-commit")], [[0, 0], "# mine\n"]);
});

test.quick("check --each tries each lane alone, and gives its result, time and size", (box) => {
  const repo = configured(box, {
    check: "sleep 0.1; test ! -e bad && test ! -e one -o ! -e two",
    checkJobs: 2,
  });
  repo.branch("try-1", { one: "1\n2\n", f: null });
  repo.branch("try-2", { two: "1\n" });
  repo.branch("try-3", { bad: "1\n" });
  repo.branch("try-4", { clash: "lane\n" });
  repo.lane("try-5");
  repo.lane("try-6", { six: "x\n" }).write({ draft: "x\n" });
  landNew(repo, "other", { clash: "main\n" });

  const { each } = box.unchangedBy(() => exits(4, repo.json("check", "--each", "try-*"))).json;
  assertEquals(each.map(({ result }) => result), [
    "passed",
    "passed",
    "failed",
    "conflict",
    "empty",
    "refused",
  ]);
  assertEquals([each[0].change, each[3].change], [{ files: 2, added: 2, deleted: 1 }, null]);
  assert(each[0].seconds > 0 && fs.existsSync(each[2].log));
  const { stdout } = exits(0, repo.holdfast("check", "--each", "try-1", "try-6", "--uncommitted"));
  assertMatch(
    stdout,
    /^lane +result +time +change\ntry-1 +passed +[\d.]+ s +2 files, \+2 -1\ntry-6 +passed .* 2 files/,
  );
  assertStringIncludes(exits(1, repo.holdfast("check", "--each", "try-3", "try-5")).stdout, "try-3  failed");
  exits(2, repo.json("check", "--each"));
});
