// SIGKILL of the leader, or of a member, of a batch.
import { assert, assertEquals } from "@std/assert";
import { crashTest } from "../support/crash.ts";
import { recover } from "../support/crash_scene.ts";
import { QueueScene, resultsOf } from "../support/queue.ts";
import { BINARY, exits, until } from "../support/sandbox.ts";

const LANES = ["a", "b", "c"];
/** The other callers get the real git, without the shim that kills. */
const SPARED = { env: { PATH: Deno.env.get("PATH") } };

for (const [role, victim] of [["the leader", "a"], ["a member", "b"]]) {
  crashTest(`${role} of a batch`, (box) => {
    const scene = new QueueScene(box, { ignoreEnv: ["PATH"] });
    const { repo } = scene;
    for (const name of LANES) repo.lane(name, { [name]: `${name}\n` });
    const args = ["land", victim];

    // A check of the target holds up the queue until all three have joined the queue, or the victim has died.
    const among = async (start) => {
      scene.hold(1);
      const blocker = repo.spawn(BINARY, ["check"], SPARED);
      await scene.reached(1);
      const others = [];
      let run, hasEnded;
      for (const name of LANES) {
        const waiting = scene.callers().length;
        if (name !== victim) others.push(await scene.join(name, SPARED));
        else {
          run = start().finally(() => hasEnded = true);
          await until(() => hasEnded || scene.callers().length > waiting, "the victim to join the queue");
        }
      }
      scene.release(1);
      for (const result of await resultsOf([blocker, ...others])) exits(0, result);
      const result = await run;
      if (result.code === 0) assertEquals(scene.runs(), ["", "a b c"]);
      return result;
    };

    const verify = (turn) => {
      for (const name of LANES.filter((name) => name !== victim)) assert(scene.landed().includes(name));
      recover(repo, turn, args);
      assertEquals([scene.landed(), repo.branches(), repo.status()], [LANES, ["main"], ""]);
      assertEquals(repo.git("rev-list", "--count", "--first-parent", "main"), "4", "a lane has landed twice");
      assertEquals(repo.json("log").json.landings.filter(({ outcome }) => outcome === "open"), []);
      assertEquals(repo.json("doctor").json.findings.filter(({ code }) => code !== "dead-lock"), []);
    };
    return { folder: repo, args, verify, among };
  }, { sample: 1, tortureSample: 25 });
}
