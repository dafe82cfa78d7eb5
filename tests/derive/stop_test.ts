// The ways a run stops, and what `status` can learn of it.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { progressLine } from "../../src/derive/summary.ts";
import {
  assertHas,
  assertMirrors,
  derive,
  deriveArgs,
  history,
  line,
  notesStep,
  STATE,
  stopAt,
  takeRuns,
} from "../support/derive.ts";
import { BINARY, exits, test, until } from "../support/sandbox.ts";

const FAN = { a: "", w: "a", x: "a", y: "a", z: "a", merge: "w x y z" };

/** Starts a run, in a process group of its own, whose step for c2 waits for the file `tools/go`. */
async function startHeld(sandbox, repo) {
  const step = notesStep(
    sandbox,
    '[ $name = c2 ] && touch "$TOOLS/held" && until [ -f "$TOOLS/go" ]; do sleep 0.02; done',
  );
  const running = repo.spawn(BINARY, deriveArgs(step), { detached: true });
  await until(() => sandbox.has("tools/held"), "the step to start");
  return { step, ...running, release: () => sandbox.write({ "tools/go": "" }) };
}

test.quick("a failed step stops with exit 3 and its output, and the printed command goes on", (sandbox) => {
  const repo = history(sandbox, line(3));
  sandbox.write({ "tools/hook": "[ $name = c2 ] && { echo out of cheese >&2; echo half >notes; exit 7; }" });
  notesStep(sandbox);
  const { json } = exits(3, derive(repo, "../tools/step"));
  assertMatch(json.error.message, /\(c2\) exited with 7[^]*out of cheese[^]*1 of 3 steps/);
  assertHas(json, { ok: false, done: 1, remaining: 2, cost: 0.5 });
  assertEquals(json.failed.commit, repo.oids.c2);
  sandbox.write({ "tools/hook": null }).script("tools/bin/holdfast", `exec '${BINARY}' --yes --json "$@"`);
  repo.git("switch", "--quiet", "--detach", "main~2");
  assertHas(JSON.parse(repo.at(".git").sh(json.error.remedies.at(-1))), { done: 3, cost: 1 });
  assertEquals(repo.show("out", "notes"), "c1\nc2\nc3\n");
});

test("a step that is running when another fails is finished and kept", (sandbox) => {
  const repo = history(sandbox, { a: "", x: "a", y: "a", merge: "x y" });
  const step = notesStep(
    sandbox,
    `[ $name = x ] && exit 1
[ $name = y ] && until ls "$HOLDFAST_REPO"/.git/holdfast/logs/*; do sleep 0.02; done`,
  );
  assertHas(exits(3, derive(repo, step)).json, { done: 2 });
});

test("a retry starts from clean artifacts, after a failure or a timeout", (sandbox) => {
  const repo = history(sandbox, line(1));
  const flaky = notesStep(sandbox, '[ $(wc -l <"$TOOLS/ran") -lt 3 ] && { touch litter; exit 1; }');
  assertHas(exits(0, derive(repo, flaky, "--retries", "2")).json, { cost: 0.75 });
  assertEquals(repo.files("out"), ["c1.txt", "notes"]);
  const { stderr } = exits(
    3,
    derive(repo, ["sleep", "600"], "--branch", "slow", "--timeout", "0.1", "--retries", "1"),
  );
  assertMatch(stderr, /Trying again[^]*timed out after 0.1 s/);
});

test("a result that cannot be read fails the step, and says why", (sandbox) => {
  const repo = history(sandbox, line(1));
  const writing = (text) => ["sh", "-c", 'printf %s "$0" >"$HOLDFAST_RESULT"', text];
  for (
    const [text, why] of [["{", "not JSON"], ["[]", "object"], ['{"cost":"1"}', '"cost"'], [
      '{"cost":-1}',
      '"cost"',
    ], ['{"message":1}', '"message"']]
  ) assertStringIncludes(exits(3, derive(repo, writing(text))).json.error.message, why);
  assertHas(exits(0, derive(repo, writing('\ufeff{"cost":1e-7,"message":null}\r\n'))).json, { cost: 1e-7 });
});

test("a script that is given to an interpreter by a relative path gets a hint", (sandbox) => {
  const repo = history(sandbox, line(1)).write({ "step.sh": "" });
  assertStringIncludes(
    exits(3, derive(repo, ["sh", "step.sh"])).json.error.remedies[0],
    repo.file("step.sh"),
  );
});

test("the budget holds for each run, however many jobs there are", (sandbox) => {
  const repo = history(sandbox, FAN);
  const step = notesStep(sandbox);
  assertHas(exits(3, derive(repo, step, "--budget", "0")).json, { done: 0 });
  const { json } = exits(3, derive(repo, step, "--budget", "0.8"));
  assertEquals([json.error.code, json.spent, takeRuns(sandbox).length], ["budget", 0.75, 3]);
  assertHas(exits(0, derive(repo, step, "--budget", "0.75")).json, { ran: 3, cost: 1.5 });
});

test("the first Ctrl-C lets the running step finish", async (sandbox) => {
  const repo = history(sandbox, line(3));
  const { child, done, release } = await startHeld(sandbox, repo);
  Deno.kill(-child.pid, "SIGINT");
  release();
  const { json } = exits(3, await done);
  assertEquals([json.error.code, json.done], ["interrupted", 2]);
  assertEquals(repo.show("out", "notes"), "c1\nc2\n");
});

test("the second Ctrl-C ends the running step", async (sandbox) => {
  const repo = history(sandbox, line(3));
  const { child, done } = await startHeld(sandbox, repo);
  const pressing = setInterval(() => repo.run("/bin/sh", ["-c", `kill -INT ${child.pid}`]), 200);
  const { json } = exits(3, await done.finally(() => clearInterval(pressing)));
  assertEquals([json.error.code, json.done], ["interrupted", 1]);
});

test("a second run on the branch waits, and repeats nothing", async (sandbox) => {
  const repo = history(sandbox, line(3));
  const { step, done, release } = await startHeld(sandbox, repo);
  assertEquals(exits(1, derive(repo, step, "--wait", "0")).json.error.code, "lock-timeout");
  const second = repo.spawn(BINARY, deriveArgs(step));
  await until(
    () => repo.sh("ls .git/holdfast/locks").match(/\.lock$/gm).length > 1,
    "the second run to queue",
  );
  release();
  exits(0, await done);
  assertHas(exits(0, await second.done).json, { ran: 0, done: 3 });
  assertEquals(takeRuns(sandbox), ["c1", "c2", "c3"]);
});

test("a branch that is checked out in mid-run is not moved, and the step is not lost", (sandbox) => {
  const repo = history(sandbox, line(3));
  const step = notesStep(sandbox, '[ $name = c2 ] && git -C "$HOLDFAST_REPO" worktree add ../there out');
  assertEquals(exits(3, derive(repo, step)).json.error.code, "checked-out");
  assertEquals(sandbox.at("there").status(), "");
  repo.git("worktree", "remove", "../there");
  exits(0, derive(repo, step));
  assertEquals(takeRuns(sandbox), ["c1", "c2", "c3"]);
  assertMirrors(repo, "out");
});

test("a commit on the branch in mid-run is kept, and the next run starts from it", (sandbox) => {
  const repo = history(sandbox, line(3));
  sandbox.write({
    "tools/hook":
      '[ $name = c2 ] && (cd "$HOLDFAST_REPO"; git branch -f out $(git commit-tree -p out -m fix out^{tree}))',
  });
  const step = notesStep(sandbox);
  assertEquals(exits(3, derive(repo, step)).json.error.code, "target-moved");
  sandbox.write({ "tools/hook": null });
  exits(0, derive(repo, step));
  assertEquals(repo.git("log", "--format=%s", "out"), "c3\nc2\nfix\nc1");
});

test("progress tells the time and the cost that are left", () => {
  assertEquals(
    progressLine({ done: 30, total: 100, cost: 7.5, ran: 10, spent: 2, elapsed: 60_000 }),
    "Derived 30 of 100, $7.50 so far; about 7 min and $14.00 left",
  );
});

test("runs are listed with their progress and owner, and nothing is written", async (sandbox) => {
  const repo = history(sandbox, line(3));
  const status = () => exits(0, sandbox.unchangedBy(() => repo.json("status"))).json;
  const list = () => status().derives;
  assertEquals(list(), []);
  const { step, child, done, release } = await startHeld(sandbox, repo);
  const command = `holdfast derive --branch out --ref main --yes -- ${step}`;
  const held = { branch: "out", done: 1, total: 3, cost: 0.25, unfinished: true, command, drift: null };
  assertEquals(list(), [{ ...held, owner: "alive" }]);
  child.kill("SIGKILL");
  await done;
  assertEquals(list(), [{ ...held, owner: "dead" }]);
  release();
  exits(0, derive(repo, step));
  assertEquals(list(), []);
  repo.commit({ later: "later\n" });
  const [{ drift, ...ended }] = list();
  assertEquals(drift.kind, "behind");
  assertEquals({ ...ended, drift: null }, { ...held, done: 3, cost: 0.75, unfinished: false, owner: null });

  stopAt(repo, step, "c3", "--branch", "with/slash");
  for (const content of ["{", '{"format": 9}']) {
    repo.write({ [STATE]: content });
    assertEquals(list().map(({ branch, done, unfinished }) => [branch, done, unfinished]), [[
      "with/slash",
      2,
      true,
    ]]);
    assert(status().warnings[0].startsWith(`${repo.file(STATE)} is unreadable`));
  }
});
