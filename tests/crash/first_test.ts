// SIGKILL of a waiter that lets `land --first` pass, and of that caller.
import { assertEquals } from "@std/assert";
import { crashTest } from "../support/crash.ts";
import { recover } from "../support/crash_scene.ts";
import { QueueScene, resultsOf } from "../support/queue.ts";
import { exits, until } from "../support/sandbox.ts";

const CALLERS = [["a"], ["b"], ["fix", "--first"]];
/** The other callers get the real git, without the shim that kills. */
const SPARED = { env: { PATH: Deno.env.get("PATH") } };

for (
  const [role, victim] of [["a waiter that lets another pass", CALLERS[0]], [
    "a caller with --first",
    CALLERS[2],
  ]]
) {
  crashTest(role, (box) => {
    const scene = new QueueScene(box, { batch: 1 });
    const { repo } = scene;
    scene.branches("first", "a", "b", "fix");
    const among = async (start) => {
      scene.hold(1);
      const others = [await scene.join("first", SPARED)];
      await scene.reached(1);
      let run, hasEnded;
      for (const words of CALLERS) {
        const before = scene.callers().length;
        if (words !== victim) others.push(await scene.join(words, SPARED));
        else run = start().finally(() => hasEnded = true);
        await until(() => hasEnded || scene.callers().length > before, "the victim to join the queue");
      }
      scene.release(1);
      for (const result of await resultsOf(others)) exits(0, result);
      const result = await run;
      if (result.code === 0) assertEquals(scene.runs(), ["first", "fix", "a", "b"]);
      return result;
    };
    const args = ["land", ...victim];
    const verify = (turn) => {
      recover(repo, turn, args);
      assertEquals([scene.landed(), repo.git("rev-list", "--count", "--first-parent", "main")], [[
        "a",
        "b",
        "fix",
      ], "5"]);
      assertEquals(repo.json("doctor").json.findings.filter(({ code }) => code !== "dead-lock"), []);
    };
    return { folder: repo, args, verify, among };
  }, { sample: 1, tortureSample: 25 });
}
