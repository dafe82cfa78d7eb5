// A command that runs for long says how it is doing.
import { assert, assertMatch } from "@std/assert";
import { BINARY, exits, test } from "../support/sandbox.ts";
import { clash, configured } from "../support/scratch.ts";
import { testWith } from "../support/tools.ts";

/** Prints a progress bar in colour, and runs until the test has seen that reported. */
const waiting = (name) =>
  `printf 'first\\n1%%\\r\\033[32m${name} at work\\033[0m\\n'; until grep -q '[0-9] s): ${name} at work' "$TMPDIR/said"; do sleep 0.1; done`;

test("setup, --resolve and the check report their time, last line and log", async (box) => {
  const repo = clash(configured(box, { setup: waiting("setup"), check: waiting("check") }));
  const resolve = `${waiting("resolver")}; echo both > f; git add f`;
  const args = ["-c", '"$0" land a --yes --resolve "$1" 2> "$TMPDIR/said"', BINARY, resolve];
  const { done } = repo.spawn("/bin/sh", args);
  exits(0, await done);
  const said = box.read("tmp/said");
  for (
    const [doing, name] of [["Running setup", "setup"], ["Resolving a", "resolver"], [
      "Checking main with 1 lane",
      "check",
    ]]
  ) {
    assertMatch(said, new RegExp(`^${doing}\\. While it runs, its output is in /.*\\.log$`, "m"));
    assertMatch(said, new RegExp(`^${doing} \\(\\d+ s\\): ${name} at work$`, "m"));
  }
  const seconds = [...said.matchAll(/^Checking.*\((\d+) s\)/gm)].map(([, number]) => Number(number));
  assert(seconds.every((second, at) => second >= 2 * (seconds[at - 1] ?? 1)), `reported at ${seconds}`);
});

testWith(["script"], "on a terminal, the report replaces itself on one line", (box) => {
  const repo = configured(box, { check: waiting("check") });
  repo.branch("a", { a: "x\n" });
  const command = `'${BINARY}' land a --yes`;
  repo.sh(
    Deno.build.os === "linux"
      ? `script -qec "${command}" /dev/null > "$TMPDIR/said"`
      : `script -q /dev/null ${command} > "$TMPDIR/said"`,
  );
  assert(/\[KChecking main with 1 lane \(\d+ s\): check at work\r\W\[K/.test(box.read("tmp/said")));
});

test("a check that hangs after its result is ended, with the line that it stopped at", (box) => {
  const repo = configured(box, { check: "test ! -f a || { echo 12 passing; sleep 600; }", checkTimeout: 3 });
  repo.branch("a", { a: "x\n" });
  const { stderr } = exits(1, repo.holdfast("land", "a", "--yes"));
  assertMatch(stderr, /printed nothing since: 12 passing\n.*kept it from exiting/);
  assertMatch(stderr, /a fails the check: it timed out after 3 s/);
});
