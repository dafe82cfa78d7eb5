// SIGKILL at git calls and at seeded times. With HOLDFAST_TORTURE set, at every git call.
import { assert, assertEquals } from "@std/assert";
import fs from "node:fs";
import { installShim, KILL, removeShim, runKilledAfter, TORTURE } from "../support/crash.ts";
import { deriveArgs, history, notesStep, sideRefs, STATE, takeRuns, TANGLE } from "../support/derive.ts";
import { BINARY, exits, GIVE_UP_SECONDS, test } from "../support/sandbox.ts";

const NAMES = Object.keys(TANGLE);

class Trial {
  kills = 0;

  constructor(sandbox, jobs) {
    Object.assign(this, { sandbox, jobs, pristine: history(sandbox, TANGLE) });
    this.args = deriveArgs(notesStep(sandbox), "--jobs", String(jobs));
    this.reset();
    const listCalls = installShim(sandbox);
    const began = Date.now();
    exits(0, this.repo.run(BINARY, this.args));
    this.milliseconds = Date.now() - began;
    this.calls = listCalls().length;
    this.expected = this.repo.tip("out");
    this.reset();
  }

  /** A new copy each time, as a killed run's git may still be finishing in the last. */
  reset() {
    this.repo = this.sandbox.at(`copy-${crypto.randomUUID()}`);
    fs.cpSync(this.pristine.path, this.repo.path, { recursive: true });
    takeRuns(this.sandbox);
    this.killsOfCopy = 0;
  }

  count({ signal }) {
    if (signal !== "SIGKILL") return;
    this.kills++;
    this.killsOfCopy++;
  }

  killAt(point) {
    const [when, number] = point.split(" ");
    installShim(this.sandbox, number, KILL[when]);
    this.count(this.repo.run(BINARY, this.args));
    removeShim(this.sandbox);
  }

  async killAfter(milliseconds) {
    this.count(await runKilledAfter(this.repo, this.args, milliseconds));
  }

  recover(what, { withoutState = false } = {}) {
    // Until the branch exists, only the state file tells a killed run from a wish to start again.
    if (withoutState && this.repo.branches().includes("out")) fs.rmSync(this.repo.file(STATE));
    const { json } = exits(0, this.repo.run(BINARY, this.args));
    assertEquals([this.repo.tip("out"), json.cost, json.warnings], [this.expected, 2.5, []], what);
    const ran = takeRuns(this.sandbox);
    assertEquals([...new Set(ran)].sort(), NAMES.toSorted(), what);
    assert(ran.length - NAMES.length <= this.killsOfCopy * this.jobs, `${what}: paid again for ${ran}`);
    assertEquals(sideRefs(this.repo), [], what);
    assertEquals(this.repo.sh("git fsck --no-dangling; find .git -name '*.lock'"), "", what);
    assertEquals(this.repo.status(), "", what);
    this.reset();
  }

  report(least) {
    assert(this.kills >= least, `only ${this.kills} runs were killed`);
    if (TORTURE) console.log(`kills: ${this.kills}`);
  }
}

for (const jobs of [1, 3]) {
  test(`a kill at a git call costs at most the running steps, with --jobs ${jobs}`, (sandbox) => {
    const trial = new Trial(sandbox, jobs);
    const every = Array.from({ length: trial.calls }, (_, at) => [`before ${at + 1}`, `after ${at + 1}`])
      .flat();
    // The last calls are the ones that write.
    const points = TORTURE ? every : every.slice(-36).filter((_, at) => at % 7 === jobs);
    for (const [at, point] of points.entries()) {
      for (const withoutState of TORTURE ? [false, true] : [at % 2 === 1]) {
        trial.killAt(point);
        trial.recover(point, { withoutState });
      }
    }
    trial.report(points.length);
  });
}

test("kills at seeded times, during recovery too, cost at most the running steps", async (sandbox) => {
  const trial = new Trial(sandbox, 2);
  let seed = 7;
  const random = () => (seed = seed * 48271 % 2147483647) / 2147483647;
  for (let round = 0; round < (TORTURE ? 40 : 3); round++) {
    await trial.killAfter(random() * trial.milliseconds);
    await trial.killAfter(random() * trial.milliseconds);
    trial.recover(`round ${round}`);
  }
  trial.report(1);
});

test("a killed run leaves no step running, and the next run clears its temporary folder", (sandbox) => {
  const repo = history(sandbox, { only: "" });
  const pidFile = sandbox.file("tools/pid");
  // The step holds a pipe open, so that its reader ends only when the step has.
  sandbox.write({
    "tools/hook":
      `exec 9>"$TOOLS/pipe"; kill -9 $(cat '${pidFile}'); sleep ${GIVE_UP_SECONDS}; echo survived >&9`,
  });
  const args = deriveArgs(notesStep(sandbox));
  const launcher = sandbox.script("tools/launch", `echo $$ >'${pidFile}'; exec '${BINARY}' "$@"`);
  const script = `mkfifo ../tools/pipe; '${launcher}' "$@" & cat ../tools/pipe`;
  assertEquals(repo.run("/bin/sh", ["-c", script, "sh", ...args]).stdout, "");
  assert(sandbox.sh("ls tmp").startsWith("holdfast-"));
  sandbox.write({ "tools/hook": null });
  exits(0, repo.run(BINARY, args));
  assertEquals(sandbox.sh("ls tmp"), "");
});
