import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { codesOf, QueueScene } from "../support/queue.ts";
import { BINARY, exits, test, until, untilExists } from "../support/sandbox.ts";
import { terminal } from "../support/terminal.ts";
import { testWith } from "../support/tools.ts";

/** Starts `log --follow`. `shows(text)` waits until it has printed the text. */
function follow(box, repo, word) {
  box.write({ "tmp/followed": "" });
  const { done } = repo.spawn("/bin/sh", ["-c", '"$0" log "$1" --follow >"$TMPDIR/followed"', BINARY, word]);
  return {
    shows: (text) => until(() => box.read("tmp/followed").includes(text), text),
    end: async () => exits(0, await done) && box.read("tmp/followed"),
  };
}

test("status and log show who is being checked and who waits", async (box) => {
  const scene = new QueueScene(box);
  const { repo } = scene;
  scene.branches("a", "b");
  const lane = repo.lane("c", { c: "c\n" });
  scene.hold(2);
  const [a, b] = await scene.queueUp(["a", "b"]);
  await scene.reached(2);
  const c = await scene.join("c");

  const { queue, next, lanes } = box.unchangedBy(() => lane.json("status")).json;
  assertEquals(queue.map(({ id, state }) => [id, state]), [[a.id, "checking"], [b.id, "checking"], [
    c.id,
    "waiting",
  ]]);
  assertEquals([queue[1].check.ids, queue[2].check, next.action], [
    [a.id, b.id],
    null,
    `holdfast wait ${c.id}`,
  ]);
  assert(Date.parse(queue[0].since) <= Date.parse(queue[2].since));
  assertEquals(lanes.map(({ landing }) => landing), [a.id, b.id, c.id]);
  assertMatch(
    repo.holdfast("status").stdout,
    new RegExp(
      `Queue of main \\(3 callers\\):\n  ${a.id}  checking .* s +a\n.*\n  ${c.id}  waiting .* c\n.*-check-`,
    ),
  );
  assertMatch(repo.holdfast("log", "c").stdout, new RegExp(`^Landing ${c.id}: waiting \\(`));
  assertStringIncludes(repo.holdfast("completions", "fish", "--", "wait", "").stdout, c.id);

  scene.release(2);
  assertEquals(await codesOf([a, b, c]), [0, 0, 0]);
  const [shown] = repo.json("log", "b").json.landings;
  assertEquals([shown.id, shown.outcome, shown.exitCode, shown.batch], [b.id, "landed", 0, {
    leader: a.id,
    size: 2,
  }]);
  assertEquals([repo.json("log", b.id).json.landings, repo.json("status").json.queue], [[shown], []]);
});

test("log --follow streams a member's batch, then its own runs and their retries, until it is refused", async (box) => {
  const scene = new QueueScene(box);
  const { repo } = scene;
  scene.branches("a", "bad");
  scene.hold(2);
  const [a, bad] = await scene.queueUp(["a", "bad"]);
  const following = follow(box, repo, bad.id);
  await following.shows("run 2");
  scene.release(2);
  const text = await following.end();
  assertMatch(
    text,
    new RegExp(`^==> .*${a.id}-check-.*\nrun 2\nbad\n==> .*${bad.id}-.*-retry-1.log\nrun 4\nbad\n`),
  );
  assertMatch(text, /\nLanding \w+: refused\n[^]* bad .* failed [^]*bad fails the check: it exited with 1/);
  assertEquals(await codesOf([a, bad]), [0, 1]);

  const { json, stderr } = exits(0, repo.json("log", "bad", "--follow"));
  assertEquals([json.landings[0].exitCode, json.landings[0].error.code], [1, "check-failed"]);
  assertStringIncludes(stderr, "run 4");
  exits(2, repo.json("log", "--follow"));
  assertEquals(exits(1, repo.json("log", "nobody")).json.error.code, "unknown-landing");
});

test("a followed check cannot steer the terminal, and its last words are not lost when it passes", async (box) => {
  const repo = box.repo();
  repo.branch("a", { a: "a\n" });
  const check = `printf '\\033[31mred\\033[0m\\033]0;title\\007\\rnext'; ${
    untilExists(box.file("go"))
  }; echo ' end'`;
  exits(3, repo.json("land", "a", "--detach", "--check", check));
  const following = follow(box, repo, "a");
  await following.shows("next");
  box.write({ go: "" });
  assertMatch(await following.end(), /\nred\\x1b\]0;title\\x07\nnext end\nLanding \w+: landed\n/);
});

test("a bisection names the last lane of each run, and a lane that is left out shows its output", (box) => {
  const scene = new QueueScene(box);
  scene.branches("a", "bad", "c");
  const { stderr } = exits(4, scene.repo.json("land", "a", "bad", "c", "--skip-failing"));
  assertMatch(
    stderr,
    /with 3 lanes, up to c: exited[^]*with 1 lane, a: passed[^]*with 2 lanes, up to bad: exited/,
  );
  assertMatch(stderr, /bad fails the check[^\n]*\n {2}run \d\n {2}bad\n/);
});

test("upgrade refuses the queue's files from a newer holdfast, and passes over broken ones", (box) => {
  const repo = box.repo();
  const state = repo.at(".git/holdfast");
  for (
    const file of [
      "logs/x-outcome.json",
      "logs/result-0.json",
      "locks/queue/x.waiting",
      "locks/queue/0.check",
      "logs/failed-0.json",
    ]
  ) {
    state.write({ [file]: '{"format": 2}' });
    assertEquals(exits(1, repo.json("upgrade")).json.error.code, "newer-format", file);
    state.write({ [file]: "" });
  }
  assertEquals(exits(0, repo.json("status")).json.warnings, []);
});

testWith(["script"], "status --watch follows the queue, and gives the terminal back", async (box) => {
  const scene = new QueueScene(box);
  const { repo } = scene;
  scene.branches("a", "bad");
  const tty = terminal(repo, `stty -g >../before; '${BINARY}' status --watch; stty -g >../after`);
  await tty.shows("Ahead");
  scene.hold(1);
  const a = await scene.join("a");
  await tty.shows(`${a.id}  checking`);
  scene.release(1);
  await tty.shows("landed  main  a");
  exits(1, repo.json("land", "bad"));
  await tty.shows("refused (check-failed)");
  await tty.type("q");
  const { stdout } = exits(0, await tty.end());
  assert(stdout.startsWith("\x1b[?1049h") && stdout.endsWith("\x1b[?25h\x1b[?1049l"));
  assertEquals(box.read("after"), box.read("before"));
});

test("status --watch with no terminal shows the status once", (box) => {
  const repo = box.repo();
  const { json, stderr } = exits(0, repo.json("status", "--watch"));
  assertEquals(json, repo.json("status").json);
  assertStringIncludes(stderr, "shown once");
});
