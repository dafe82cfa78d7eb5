// A release stores queue entries, outcomes and the results of checks, and today's binary goes on from them.
import { assertEquals, assertStringIncludes } from "@std/assert";
import process from "node:process";
import { assertHas } from "../support/derive.ts";
import { killedAt, PUBLISH_MAIN, states } from "../support/landing.ts";
import { detach, pidOf, QueueScene } from "../support/queue.ts";
import { asRelease, assertHealthy, assertStored, releaseTest } from "../support/release.ts";
import { exits, until } from "../support/sandbox.ts";
import { clash, resolveIn } from "../support/scratch.ts";

const SINCE = { since: "f710df0" };

/** The release has detached a landing of each lane. The first is in its check, and the others wait. */
async function queued(box, ...lanes) {
  const scene = new QueueScene(box);
  const { repo } = scene;
  scene.branches(...lanes);
  scene.hold(1);
  const ids = [asRelease(box, () => detach(repo, lanes[0]))];
  await scene.reached(1);
  ids.push(...asRelease(box, () => lanes.slice(1).map((lane) => detach(repo, lane, "--strategy", "squash"))));
  assertStored(repo, "holdfast/locks/queue/*.waiting", "holdfast/locks/queue/*.check");
  return { scene, repo, ids };
}

const commitsOnMain = (repo) => Number(repo.git("rev-list", "--count", "--first-parent", "main")) - 1;

releaseTest(
  "its running landings are shown, found again, aborted, queued behind and waited for",
  async (box) => {
    const { scene, repo, ids: [a, b, c] } = await queued(box, "a", "b", "c");
    assertEquals(
      exits(0, repo.json("status")).json.queue.map(({ id, lanes, state }) => [id, ...lanes, state]),
      [
        [a, "a", "checking"],
        [b, "b", "waiting"],
        [c, "c", "waiting"],
      ],
    );
    assertEquals(exits(3, repo.json("wait", "b", "--timeout", "0")).json.error.code, "running");
    assertEquals(detach(repo, "b", "--strategy", "squash"), b);
    assertEquals(exits(1, repo.json("drop", "b")).json.error.code, "landing-open");
    exits(0, repo.json("abort", c));
    scene.branches("d");
    assertEquals(exits(1, repo.json("land", "d", "--wait", "0")).json.error.code, "lock-timeout");

    scene.release(1);
    assertEquals([a, b].map((id) => states(exits(0, repo.json("wait", id)).json)), [{ a: "landed" }, {
      b: "landed",
    }]);
    assertEquals(exits(1, repo.json("wait", c)).json.error.code, "aborted");
    assertEquals([scene.landed(), repo.branches()], [["a", "b"], ["c", "d", "main"]]);
  },
  SINCE,
);

releaseTest(
  "its detached landings that were killed in the queue are resumed, with their options",
  async (box) => {
    const { scene, repo, ids: [a, b, c] } = await queued(box, "a", "b", "c");
    for (const id of [c, b, a]) process.kill(pidOf(repo, id), "SIGKILL");
    scene.release(1);
    for (const id of [a, b, c]) assertEquals(exits(3, repo.json("wait", id)).json.error.code, "no-process");
    assertHas(exits(0, repo.json("resume", b)).json, { id: b, strategy: "squash" });
    assertEquals(detach(repo, "a"), a);
    exits(0, repo.json("wait", a));
    exits(0, repo.json("abort", c));
    assertEquals([scene.runs(), scene.landed(), repo.branches()], [["a", "b", "a"], ["a", "b"], [
      "c",
      "main",
    ]]);
    assertEquals(exits(0, repo.json("status")).json.queue, []);
  },
  SINCE,
);

for (const when of ["before", "after"]) {
  releaseTest(`its batch that was killed ${when} the target moved lands each lane once`, async (box) => {
    const scene = new QueueScene(box);
    const { repo } = scene;
    scene.branches("first", "a", "b");
    const [member, armed] = ["member", "armed"].map((name) => box.file(`tools/${name}`));
    // A hook kills both callers, as a detached landing outlives the command that a git shim would be set for.
    repo.script(
      ".git/hooks/reference-transaction",
      `[ $1 = ${when === "before" ? "prepared" : "committed"} ] && [ -e '${armed}' ] || exit 0
      grep -q ' refs/heads/main$' || exit 0
      rm '${armed}'; kill -9 $(cat '${member}'); exit 1`,
    );
    for (const run of [1, 2]) scene.hold(run);
    const first = asRelease(box, () => detach(repo, "first"));
    await scene.reached(1);
    const ids = asRelease(box, () => ["a", "b"].map((lane) => detach(repo, lane)));
    scene.release(1);
    await scene.reached(2);
    exits(0, repo.json("wait", first));
    box.write({ "tools/member": ids.map((id) => pidOf(repo, id)).reverse().join(" "), "tools/armed": "" });
    scene.release(2);
    await until(() => !box.has("tools/armed"), "the kill");
    for (const id of ids) assertEquals(exits(3, repo.json("wait", id)).json.error.code, "no-process");
    assertStored(repo, "holdfast/locks/queue/*.taken");
    assertEquals(scene.landed(), when === "before" ? [] : ["a", "b"]);

    for (const id of ids.toReversed()) assertEquals(exits(0, repo.json("resume", id)).json.id, id);
    assertEquals([scene.landed(), commitsOnMain(repo), repo.branches(), repo.status()], [["a", "b"], 3, [
      "main",
    ], ""]);
    exits(0, repo.json("undo", ids[0]));
    assertEquals(scene.landed(), ["b"]);
  }, SINCE);
}

releaseTest("wait and log give each of its outcomes as it gave them", (box) => {
  const scene = new QueueScene(box);
  const { repo } = scene;
  scene.branches("landed", "bad", "some", "undone");
  repo.lane("dirty", { dirty: "x\n" }).write({ dirty: "y\n" });
  const answersFor = (id) => {
    const { code, json: { lanes, before, after, leftOut, error, check } } = repo.json("wait", id);
    const [{ outcome, exitCode, startedAt, endedAt }] = exits(0, repo.json("log", id)).json.landings;
    const result = { code, error: error?.code, lanes: states({ lanes }), before, after, leftOut };
    return { id, ...result, log: check?.log, outcome, exitCode, startedAt, endedAt };
  };
  const released = asRelease(box, () => {
    const ids = ["landed", "bad", "bad some --skip-failing", "dirty", "undone"].map((words) =>
      repo.json("wait", detach(repo, ...words.split(" "))).json.id
    );
    exits(0, repo.json("undo"));
    return ids.map(answersFor);
  });
  assertEquals(released.map(({ code, error }) => error ?? code), [
    0,
    "check-failed",
    4,
    "dirty-lane",
    "undone",
  ]);
  assertStored(repo, "holdfast/logs/*-outcome.json", "holdfast/logs/*-detached.log");
  assertEquals(released.map(({ id }) => answersFor(id)), released);
  assertEquals(exits(1, repo.json("wait", "dirty")).json.id, released[3].id);
  assertHealthy(repo);
  exits(0, repo.json("gc", "--all"));
  assertEquals(repo.sh("find .git -name '*-outcome.json' -o -name '*-detached.log'"), "");
}, SINCE);

releaseTest("its detached landing that stopped at a conflict is waited for, and lands", (box) => {
  const repo = clash(box.repo("repo", { f: "base\n" }));
  const { id, conflict } = asRelease(box, () => exits(3, repo.json("wait", detach(repo, "a"))).json);
  const { json } = exits(3, repo.json("wait", id));
  assertEquals([json.error.code, json.conflict], ["conflict", conflict]);
  assertStringIncludes(json.error.remedies.join("\n"), `holdfast resume ${id}`);
  resolveIn(box.at(conflict.worktree.slice(box.path.length)));
  exits(0, repo.json("resume", id));
  assertEquals([exits(0, repo.json("wait", id)).json.after, repo.read("f")], [repo.tip("main"), "both\n"]);
}, SINCE);

releaseTest("its landing that passed the check and was then killed lands", (box) => {
  const scene = new QueueScene(box);
  scene.branches("a");
  const id = asRelease(box, () => killedAt(scene.repo, PUBLISH_MAIN, "before", "land", "a"));
  assertEquals([exits(0, scene.repo.json("resume")).json.id, scene.landed()], [id, ["a"]]);
}, SINCE);

releaseTest(
  "its records of passed and failed checks are no obstacle, and let no failing lane in",
  async (box) => {
    const { scene, repo, ids } = await queued(box, "first", "a", "bad");
    scene.release(1);
    scene.branches("good");
    asRelease(box, () => {
      assertEquals(ids.map((id) => repo.json("wait", id).code), [0, 0, 1]);
      exits(0, repo.json("check", "good"));
    });
    assertStored(
      repo,
      "holdfast/logs/pass-*.json",
      "holdfast/logs/failed-*.json",
      "holdfast/locks/queue/*.history",
    );
    assertHealthy(repo);
    const { failedCheck } = exits(0, repo.json("status")).json.lanes.find(({ name }) => name === "bad");
    assertStringIncludes(box.sh(`cat '${failedCheck.log}'`), "bad");
    exits(0, repo.json("land", "good"));
    assertEquals(exits(1, repo.json("land", "bad")).json.error.code, "check-failed");
    assertEquals(scene.landed(), ["a", "good"]);
    exits(0, repo.json("gc", "--all"));
    assertEquals(repo.sh("find .git -name 'pass-*.json' -o -name 'failed-*.json'"), "");
  },
  SINCE,
);
