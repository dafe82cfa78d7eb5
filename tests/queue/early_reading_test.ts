// A landing starts to read the target's checkout before it has the lock. That reading must never go stale unseen.
import { assertEquals } from "@std/assert";
import { QueueScene } from "../support/queue.ts";
import { BINARY, exits, test, until, untilExists } from "../support/sandbox.ts";

/** For each `git status` so far, whether it has ended. */
function statusCalls(box) {
  const events = box.read("tools/trace").split("\n").slice(0, -1).map((line) => JSON.parse(line));
  const ended = new Set(events.filter(({ event }) => event === "exit").map(({ sid }) => sid));
  return events.filter(({ event, name }) => event === "cmd_name" && name === "status")
    .map(({ sid }) => ended.has(sid));
}

/** Starts `land a`, and holds it before the lock once its `git status` has ended. Resolves to `{ done, go }`. */
async function heldAfterReading(box, repo) {
  box.write({ "tools/trace": "" });
  box.git("config", "--global", "trace2.eventTarget", box.file("tools/trace"));
  const isHeld = box.onGitCall("*cat-file*", untilExists(box.file("tools/go")));
  const { done } = repo.spawn(BINARY, ["land", "a", "--no-check", "--yes", "--json"]);
  await until(() => isHeld() && statusCalls(box)[0], "the early reading");
  return { done, go: () => box.write({ "tools/go": "" }) };
}

test("a landing that finds the lock free reads the checkout once", async (box) => {
  const repo = box.repo("repo", { shared: "old\n" });
  repo.branch("a", { shared: "a\n" });
  const { done, go } = await heldAfterReading(box, repo);
  go();
  exits(0, await done);
  assertEquals([statusCalls(box).length, repo.read("shared")], [1, "a\n"]);
});

test("a branch that another tool moves before the lock is seen to lag", async (box) => {
  const repo = box.repo("repo", { shared: "old\n" });
  repo.branch("a", { shared: "a\n" });
  const moved = repo.branch("b", { other: "b\n" });
  const { done, go } = await heldAfterReading(box, repo);
  repo.git("update-ref", "refs/heads/main", moved);
  go();
  assertEquals([exits(1, await done).json.error.code, repo.tip("main")], ["lagging-checkout", moved]);
});

test("an edit that is made while the landing waits for the lock refuses it", async (box) => {
  const scene = new QueueScene(box, { checkRetries: 0 }, { shared: "old\n" });
  const { repo } = scene;
  repo.branch("a", { shared: "a\n" });
  repo.branch("bad", { bad: "bad\n" });
  const before = repo.tip("main");
  const { done, go } = await heldAfterReading(box, repo);
  scene.hold(1);
  const ahead = await scene.join("bad");
  await scene.reached(1);
  go();
  await until(() => scene.callers().length === 2, "the landing to wait");
  repo.write({ shared: "mine\n" });
  scene.release(1);
  await ahead.done;
  assertEquals(exits(1, await done).json.error.code, "in-the-way");
  assertEquals([repo.tip("main"), repo.read("shared")], [before, "mine\n"]);
});
