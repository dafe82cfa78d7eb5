// `land --first`, and how callers that wait are woken.
import { assert, assertEquals } from "@std/assert";
import fs from "node:fs";
import { Bell } from "../../src/system/bell.ts";
import { codesOf, detach, QueueScene } from "../support/queue.ts";
import { releaseTest } from "../support/release.ts";
import { BINARY, exits, test, until } from "../support/sandbox.ts";

const LOCKS = ".git/holdfast/locks";
const bells = (repo) => fs.readdirSync(repo.file(LOCKS)).filter((name) => /^bell-.*\.fifo$/.test(name));
const queueOf = (repo) => exits(0, repo.json("status")).json.queue.map(({ lanes }) => lanes.join());

/** A scene in which the landing of `holder` is in its check, run 1. */
async function heldScene(box, config, ...branches) {
  const scene = new QueueScene(box, config);
  scene.branches("holder", ...branches);
  scene.hold(1);
  const holder = await scene.join("holder");
  await scene.reached(1);
  return { scene, repo: scene.repo, holder };
}

async function joinAll(scene, ...lines) {
  const callers = [];
  for (const line of lines) callers.push(await scene.join(line.split(" ")));
  return callers;
}

test.quick("--first goes behind the holder and earlier such callers, and the rest keep their order", async (box) => {
  const { scene, repo, holder } = await heldScene(box, { batch: 1 }, "a", "b", "c", "d", "fix", "hot");
  const callers = await joinAll(scene, "a", "b", "fix --first", "c", "hot --first", "d");
  const order = ["holder", "fix", "hot", "a", "b", "c", "d"];
  assertEquals(queueOf(repo), order);
  scene.hold(2);
  scene.release(1);
  await scene.reached(2);
  assertEquals(queueOf(repo), order.slice(1));
  scene.release(2);
  assertEquals(await codesOf([holder, ...callers]), order.map(() => 0));
  assertEquals(
    [scene.runs(), fs.readdirSync(repo.file(LOCKS)).filter((name) => /\.(lock|fifo)$/.test(name))],
    [order, []],
  );
});

test("--first is checked alone, also when it is detached, and the others then share a run", async (box) => {
  const { scene, repo, holder } = await heldScene(box, {}, "a", "b", "fix");
  const callers = await joinAll(scene, "a", "b");
  const id = detach(repo, "fix", "--first");
  scene.release(1);
  assertEquals(await codesOf([holder, ...callers]), [0, 0, 0]);
  exits(0, repo.json("wait", id));
  assertEquals(scene.runs(), ["holder", "fix", "a b"]);
});

test("a killed caller with --first holds nobody up", async (box) => {
  const { scene, holder } = await heldScene(box, {}, "a", "fix");
  const [a, fix] = await joinAll(scene, "a", "fix --first");
  fix.child.kill("SIGKILL");
  await fix.done;
  scene.release(1);
  assertEquals([await codesOf([holder, a]), scene.runs()], [[0, 0], ["holder", "a"]]);
});

releaseTest(
  "callers with --first and those of the release never hold the lock together",
  async (box, { binary }) => {
    const repo = box.repo();
    const names = Array.from({ length: 12 }, (_, at) => `l${at}`);
    for (const name of names) repo.branch(name, { [name]: "x\n" });
    const [busy, clashed] = [box.file("tmp/busy"), box.file("tmp/clashed")];
    const runs = names.map((name, at) => {
      // A check of its own keeps each caller out of the others' batches.
      const check = `mkdir '${busy}' || touch '${clashed}'; sleep 0.2; rmdir '${busy}' # ${name}`;
      const args = ["land", name, "--yes", "--check", check];
      return repo.spawn(at % 3 === 0 ? binary : BINARY, at % 3 === 2 ? [...args, "--first"] : args).done;
    });
    for (const result of await Promise.all(runs)) exits(0, result);
    assertEquals([box.has("tmp/clashed"), repo.files("main").length], [false, 13]);
  },
);

/** Listens as the caller `id` does. The function that it returns says whether there has been a ring since. */
async function overhear(repo, id, bellsToClose) {
  const bell = new Bell(repo.file(LOCKS), id);
  bellsToClose.push(bell);
  while (!await bell.pause({ until: Infinity, place: 1 }));
  return async () => {
    for (let tries = 0; tries < 100; tries++) {
      if (await bell.pause({ until: Infinity, place: 1 })) return true;
    }
    return false;
  };
}

test(
  "a waiter is woken when it is aborted, is next, is checked, is published, and when it has ended",
  async (box) => {
    const names = ["a", "b", "c", "d", "e", "f"];
    const { scene, repo, holder } = await heldScene(box, {}, ...names);
    const callers = await joinAll(scene, ...names);
    const [next, member, aborted] = [callers[0], callers[4], callers[5]];
    const open = [];
    // A stopped process rings no bell itself.
    const hearStopped = async ({ id, child }, action) => {
      child.kill("SIGSTOP");
      const hasRung = await overhear(repo, id, open);
      await action();
      assert(await hasRung());
    };
    try {
      let abort;
      await hearStopped(aborted, async () => {
        abort = repo.spawn(BINARY, ["abort", aborted.id, "--yes"]);
        await until(() => repo.has(`${LOCKS}/queue/${aborted.id}.aborted`));
      });
      aborted.child.kill("SIGCONT");
      assertEquals(await codesOf([abort, aborted]), [0, 1]);
      scene.hold(2);
      await hearStopped(next, () => (scene.release(1), holder.done));
      await hearStopped(member, () => (next.child.kill("SIGCONT"), scene.reached(2)));
      // While these stay before the member, only the leader can have woken it.
      const between = callers.slice(1, 4);
      for (const { child } of between) child.kill("SIGSTOP");
      await hearStopped(member, () => (scene.release(2), next.done));
      for (const { child } of between) child.kill("SIGCONT");
      assertEquals(await codesOf(between), [0, 0, 0]);
      const hasRung = await overhear(repo, member.id, open);
      member.child.kill("SIGCONT");
      assertEquals([await codesOf([member]), await hasRung()], [[0], true]);
    } finally {
      for (const bell of open) {
        bell.close();
      }
    }
  },
  { sanitizeOps: false, sanitizeResources: false },
);

for (const [what, tools] of [["", []], [" with no named pipes", ["mkfifo"]], [" with no cat", ["cat"]]]) {
  test(`waiters${what} notice that the holder and those next to it were killed`, async (box) => {
    for (const tool of tools) box.script(`tools/bin/${tool}`, "exit 1");
    const { scene, repo, holder } = await heldScene(box, {}, "a", "b", "c", "last");
    const callers = await joinAll(scene, "a", "b", "c", "last");
    const waiter = repo.spawn(BINARY, ["wait", holder.id, "--json"]);
    if (!tools.includes("mkfifo")) await until(() => bells(repo).length === 5);
    for (const { child } of [...callers.slice(0, 3), holder]) child.kill("SIGKILL");
    assertEquals([(await waiter.done).json.error.code, (await callers[3].done).code], ["no-process", 0]);
    await codesOf([holder, ...callers]);
    exits(0, repo.json("land", "a"));
    assertEquals(bells(repo), []);
  });
}
