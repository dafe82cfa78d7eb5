// The checks that the sandbox adds to every test can fail.
import { assert, assertRejects } from "@std/assert";
import { BINARY, exits, REAL_GIT, test } from "../support/sandbox.ts";
import { alsoUnconfirmed } from "../support/unconfirmed.ts";

const fails = (action, text) => assertRejects(() => Promise.try(action), Error, text);

test.quick("a git shim that matched no call fails the test, also when another takes its place", async (box) => {
  const repo = box.repo();
  box.onGitCall("*rev-parse*", ":");
  await fails(() => box.assertShimFired(), "*rev-parse*");
  await fails(() => box.onGitCall("*other*", ":"), "*rev-parse*");
  exits(0, repo.json("status"));
});

test.quick("a refusal is run again without --yes, and may then change nothing", async (box) => {
  const repo = box.repo();
  const faulty = box.script("tools/faulty", '[ "$1" = --yes ] || git branch written; exit 1');
  const run = (args) => repo.run(faulty, args);
  await fails(() => alsoUnconfirmed(box, ["--yes", "--json", "land"], run), "refs/heads/written");

  const calls = box.file("tmp/calls");
  box.script("tools/counting/git", `echo >>'${calls}'; exec '${REAL_GIT}' "$@"`);
  const gitCallsOf = (...flags) => {
    exits(1, repo.run(BINARY, ["land", "nothing", ...flags], { env: { PATH: box.file("tools/counting") } }));
    return Number(box.sh(`wc -l <'${calls}'; rm '${calls}'`));
  };
  assert(gitCallsOf("--yes") >= 2 * gitCallsOf(), "the sandbox ran the binary only once");
});
